"""The distribution of censored and truncated data, without a model."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from distlib.core.arrays import Array

_MOST_STEPS, _MOST_WORK = 1000, 5 * 10**7
_LEAST = 1e-12


def masses(x: Array, upper: Array, weights: Array, low: Array, high: Array) -> tuple[Array, Array, Array]:
    """Return the ends of the places that hold probability, and how much each holds, within the widest window.

    The arguments are flat host arrays, as in `Observations`, but each exact value is above its `low`. A place
    is one value, or an interval within which the data cannot tell where the probability lies.
    """
    if suits_kaplan_meier(x, upper, high):
        return _kaplan_meier(x, x == upper, weights, low, high[0])
    return _turnbull(x, upper, weights, low, high)


def suits_kaplan_meier(x: Array, upper: Array, high: Array) -> bool:
    """Return whether any censoring is on the right, and any truncation that differs is on the left."""
    return bool(np.all((x == upper) | (upper >= high)) and np.all(high == high[0]))


def collapses(x: Array, upper: Array, low: Array, high: Array) -> Array:
    """Return the entries before which the risk set has emptied with an event, so that no survival is left."""
    order, is_censored = np.argsort(low, kind="stable"), (x < upper) & (upper >= high)
    events, losses = (
        np.maximum.accumulate(np.where(own, ends, -np.inf)[order])[:-1]
        for own, ends in ((~is_censored, upper), (is_censored, x))
    )
    entries = low[order][1:]
    is_empty = (losses < events) & (events <= entries)
    return entries[is_empty]


def _kaplan_meier(
    x: Array, is_exact: Array, weights: Array, low: Array, high: float
) -> tuple[Array, Array, Array]:
    times = np.unique(x[is_exact])

    def summed(places: Array, weights: Array) -> Array:
        return np.bincount(places, weights, times.size + 1)[:-1]

    events = summed(np.searchsorted(times, x[is_exact]), weights[is_exact])
    entries = np.searchsorted(times, low, "right")
    at_risk = np.cumsum(summed(entries, weights) - summed(np.searchsorted(times, x, "right"), weights))
    surviving = np.append(1, np.cumprod(1 - np.minimum(events / at_risk, 1)))
    return np.append(times, x.max()), np.append(times, high), -np.diff(surviving, append=0)


def _turnbull(x: Array, upper: Array, weights: Array, low: Array, high: Array) -> tuple[Array, Array, Array]:
    """Alternate Turnbull's steps, which alone are slow to converge, with Newton's (Wellner and Zhan 1997)."""
    opens = np.where(x == upper, np.nextafter(x, -np.inf), x)
    # Probability can only lie from an interval's lower end to an upper end that follows it directly.
    starts, ends = np.unique(np.append(opens, high)), np.unique(np.append(upper, low))
    ends = np.unique(ends[np.searchsorted(ends, starts[starts < ends[-1]], "right")])
    starts = starts[np.searchsorted(starts, ends) - 1]
    seen, window = (
        (np.searchsorted(starts, a), np.searchsorted(ends, b, "right"))
        for a, b in ((opens, upper), (low, high))
    )

    likelihood, mass = _Likelihood(seen, window, weights), np.full(ends.size, 1 / ends.size)
    for _ in range(min(_MOST_STEPS, max(_MOST_WORK // x.size, 20))):
        before, mass = mass, likelihood.after_newton(likelihood.after_sharing(mass))
        if abs(mass - before).sum() < 1e-10:
            break
    mass = np.where(mass > 1e-11, mass, 0)
    return np.where(np.nextafter(starts, np.inf) == ends, ends, starts), ends, mass / mass.sum()


class _Likelihood(NamedTuple):
    """That of the places' masses. An observation and its window each hold a range of their indices."""

    seen: tuple[Array, Array]
    window: tuple[Array, Array]
    weights: Array

    def after_sharing(self, mass: Array) -> Array:
        """Take a step of Turnbull's equations, which share each observation among the places in it."""
        below = np.append(0, np.cumsum(mass))
        own, hidden = (np.cumsum(-self._slopes(below, x))[:-1] for x in (self.seen, self.window))
        mass = mass * np.maximum(own, 0) / np.maximum(hidden, 1e-300)
        return mass / mass.sum()

    def after_newton(self, mass: Array) -> Array:
        """Take one of Newton's in each cumulative mass, and restore their order, if that gains."""
        below = np.append(0, np.cumsum(mass))
        slopes = self._slopes(below, self.seen) - self._slopes(below, self.window)
        squares = self.weights / _within(below, self.seen) ** 2
        curvatures = sum(np.bincount(x, squares, below.size) for x in self.seen) + squares.min()
        aim = _increasing((below + slopes / curvatures)[1:-1], curvatures[1:-1]).clip(0, 1)
        aim, height = np.diff(aim, prepend=0, append=1), self._height(mass)
        trials = (mass + (aim - mass) / 4**i for i in range(3))
        return next((x for x in trials if self._height(x) > height), mass)

    def _height(self, mass: Array) -> float:
        inner, outer = (_within(np.append(0, np.cumsum(mass)), x) for x in (self.seen, self.window))
        return float((self.weights * np.log(inner / outer)).sum()) if inner.min() > _LEAST else -np.inf

    def _slopes(self, below: Array, ranges: tuple[Array, Array]) -> Array:
        """Return those of the ranges' log-probabilities in the cumulative masses."""
        shares = self.weights / _within(below, ranges)
        return np.bincount(ranges[1], shares, below.size) - np.bincount(ranges[0], shares, below.size)


def _within(below: Array, ranges: tuple[Array, Array]) -> Array:
    return np.maximum(below[ranges[1]] - below[ranges[0]], _LEAST)


def _increasing(values: Array, weights: Array) -> Array:
    """Return the nearest sequence that never falls, by pooling neighbours that do."""
    lengths = np.ones(values.size, np.intp)
    while (falls := values[1:] < values[:-1]).any():
        starts = np.flatnonzero(np.append(True, ~falls))
        totals, weights, lengths = (np.add.reduceat(x, starts) for x in (values * weights, weights, lengths))
        values = totals / weights
    return np.repeat(values, lengths)
