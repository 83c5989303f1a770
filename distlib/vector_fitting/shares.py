"""Intervals for the shares of categories. A share's profile is that of one count among the rest."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from distlib.core.arrays import Array
from distlib.dispatch.domains import RATE
from distlib.fitting.calibration import count_cutoff
from distlib.fitting.intervals import PROFILE, Intervals, normal_reach
from distlib.fitting.result import Fit
from distlib.likelihood.arguments import Named
from distlib.optimization.coordinates import Chart
from distlib.optimization.newton import Summit
from distlib.vector_fitting.inference import Inference, Region

_MOST_STEPS, _MOST_QUICK = 40, 2**18


class Shares(Inference):
    """Holds each fit's counts, along the last axis."""

    def __init__(self, counts: Array) -> None:
        self.counts = counts.reshape(-1, counts.shape[-1])

    @property
    def is_quick(self) -> bool:
        """Whether a printed fit may wait for its intervals."""
        return bool(self.counts.shape[1] <= _MOST_QUICK)

    def intervals(self, fit: Fit[Any], confidence: float) -> Intervals:
        """Return the profile's, or Clopper and Pearson's for a share of 0 or 1."""
        counts = np.where(fit._converged[..., None], self.counts[fit._places], np.nan)
        rest = counts.sum(-1, keepdims=True) - counts
        cut = count_cutoff(confidence, 1 / counts + 1 / rest)
        low, high = (_greatest_odds(a, b, cut, confidence) for a, b in ((rest, counts), (counts, rest)))
        return Intervals({"p": (1 / (1 + low), 1 / (1 + 1 / high))}, PROFILE)

    def region(self, fit: Fit[Any], confidence: float) -> Region:
        """Take the counts as independent, with free means. That changes no profile of the shares."""
        counts = self.counts[np.ravel(fit._places)]
        total, every = counts.sum(1, keepdims=True), np.arange(len(counts))
        cutoff = np.full(total.shape, normal_reach(confidence) ** 2)
        # A rare category's deviance counts for less, so it may rise as far as in its share's own interval.
        of_none = np.expm1(cutoff / (2 * total)) / _odds_of_none(total, confidence)
        prices = np.where(counts > 0, cutoff / count_cutoff(confidence, 1 / counts), of_none)
        chart = Chart.of(RATE, counts, 1.0, squared=False, has_edges=True)
        root = (np.sqrt(counts * total / prices) / chart.slope(counts))[:, None] * np.eye(counts.shape[1])
        summit = Summit(counts, np.zeros(every.size), np.ravel(fit._converged), root)

        def named(indices: Array, means: Array) -> Named:
            return {"p": means / means.sum(1, keepdims=True)}

        return Region(_Means(counts, prices, total), chart, summit, cutoff[:, 0], named, total[:, 0])


class _Means(NamedTuple):
    """The log-likelihood of independent counts, less its maximum and over their total."""

    counts: Array
    prices: Array
    total: Array

    def room(self, count: int) -> int:
        return max(2**16 // (count * self.counts.shape[1]), 1)

    def value(self, indices: Array, values: Array) -> Array:
        counts, rise = self.counts[indices], values - self.counts[indices]
        logs = np.where(counts > 0, counts * np.log1p(rise / counts), 0) - rise
        return (self.prices[indices] * logs / self.total[indices]).sum(1)

    def gradient(self, indices: Array, values: Array, chart: Chart) -> Array:
        slopes = np.where(self.counts[indices] > 0, self.counts[indices] / values, 0) - 1
        return self.prices[indices] * slopes * chart.slope(values) / self.total[indices]

    def is_at_pole(self, indices: Array, values: Array) -> Array:
        return np.zeros(indices.size, bool)


def _odds_of_none(total: Array, confidence: float) -> Array:
    """Return Clopper and Pearson's upper bound for a category that was never seen."""
    return np.expm1(-np.log((1 - confidence) / 2) / total)


def _greatest_odds(count: Array, rest: Array, cut: Array, confidence: float) -> Array:
    """Return the upper end for the odds of a count against the rest, where the deviance reaches the cut."""
    odds, is_inner = (
        np.where(rest == 0, np.inf, _odds_of_none(count + rest, confidence)),
        (count > 0) & (rest > 0),
    )
    count, rest, half = (np.broadcast_to(x, odds.shape)[is_inner] for x in (count, rest, cut / 2))
    p, q = count / (count + rest), rest / (count + rest)
    # The deviance is convex in the rise of the log odds, so Newton's steps close in from the far side.
    rise, live = np.minimum(np.sqrt(2 * half / (count * q)), 1 + np.log1p(half / count)), np.arange(p.size)
    for _ in range(_MOST_STEPS):
        a, b = q[live] * np.expm1(-rise[live]), p[live] * np.expm1(rise[live])
        excess = count[live] * np.log1p(a) + rest[live] * np.log1p(b) - half[live]
        step = excess * (1 + b) / (rest[live] * b)
        rise[live] = np.minimum(rise[live] - step, 700)
        if not (live := live[abs(step) > 1e-9 * rise[live]]).size:
            break
    # A fraction of a count must not narrow the interval of none.
    odds[is_inner] = np.fmax(odds[is_inner], count / rest * np.exp(rise))
    return odds
