"""Confidence intervals of a fit: what they are given as, and Wald's, which need only the covariance."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from distlib.core.arrays import Array
from distlib.dispatch.domains import Domain
from distlib.distributions.normal import NormalDistribution

if TYPE_CHECKING:
    from distlib.fitting.targets import Target

PROFILE, WALD = "profile likelihood", "Wald's method"
OF = "of"
"""The name under which `Intervals` hold that of a function of the law."""


class ChangedDataError(ValueError):
    """The caller's arrays no longer hold what was fitted."""


class Intervals(NamedTuple):
    """The lower and upper ends by name, on the host."""

    ends: dict[str, tuple[Array, Array]]
    method: str
    reason: str = ""
    """Why an end is NaN although its fit has converged. It is empty if none is."""


def normal_reach(confidence: float) -> float:
    """Return how many standard errors a normal estimate's interval reaches to either side."""
    return float(NormalDistribution().isf((1 - confidence) / 2))


def moved(domain: Domain, x: Array, step: Array) -> Array:
    """Return a parameter after a step on its logarithm, or its log odds, that is this long to first order."""
    low, high = domain.natural_ends
    if high < np.inf and low > -np.inf:
        odds = (high - x) / (x - low) * np.exp(-step / (x - low) - step / (high - x))
        x = low + (high - low) / (1 + odds)
    elif np.isfinite(end := low if low > -np.inf else high):
        x = end + (x - end) * np.exp(step / (x - end))
    else:
        x = x + step
    return np.clip(x, domain.low, domain.high)


def wald_interval_of(
    target: Target, domains: Sequence[Domain], covariance: Array, confidence: float
) -> Intervals:
    """Return the function's range along the line through Wald's parameters that the delta method picks.

    To first order that is the estimate with so many standard errors, but it stays in the function's range.
    There is a domain for each entry of the estimates, and a covariance for each fit along the first axis.
    """
    errors = np.sqrt(np.diagonal(covariance, axis1=1, axis2=2))
    is_known = np.isfinite(errors).all(1)
    correlation = np.nan_to_num(covariance / errors[:, :, None] / errors[:, None])
    sizes, axes = np.linalg.eigh(correlation)
    root = (np.nan_to_num(errors)[:, :, None] * axes * np.sqrt(sizes.clip(0))[:, None])[target.fits]
    elements, reach = np.flatnonzero(is_known[target.fits]), normal_reach(confidence)

    def after(elements: Array, steps: Array) -> Array:
        estimates = target.estimates[elements]
        columns = [moved(*given) for given in zip(domains, estimates.T, steps.T, strict=True)]
        return target(elements, np.array(columns).reshape(steps.T.shape).T)

    slopes = np.zeros(root.shape[:2])
    # A function that moves in steps, as a count's quantile does, shows its slope only over a long way.
    for length in 1e-4, reach:
        if (flat := elements[~slopes[elements].any(1)]).size:
            for j in range(len(domains)):
                ahead, behind = (after(flat, x * root[flat, :, j]) for x in (length, -length))
                slopes[flat, j] = ahead - behind
    slopes = slopes[elements] / np.hypot.reduce(slopes[elements], 1, initial=5e-324)[:, None]
    steps = reach * (root[elements] * slopes[:, None]).sum(2)
    ends = np.full((2, target.values.size), np.nan)
    ends[:, elements] = _range_along(
        lambda at, shares: after(elements[at], shares[:, None] * steps[at]), elements.size
    )
    is_lost = np.isnan(ends[0]) & ~np.isnan(target.values)
    reason = "Wald's method needs a smooth function, and no parameter on an edge" if is_lost.any() else ""
    return Intervals({OF: tuple(x.reshape(target.shape) for x in ends)}, WALD, reason)


def _range_along(function: Callable[[Array, Array], Array], count: int) -> Array:
    """Return the least and the greatest value of each of so many functions, from -1 to 1."""
    grid = np.linspace(-1, 1, 9)

    def on_grid(indices: Array, middles: Array, reach: float) -> tuple[Array, Array]:
        points = (middles[:, None] + reach * grid).clip(-1, 1)
        return points, function(np.repeat(indices, grid.size), points.reshape(-1)).reshape(points.shape)

    points, values = on_grid(np.arange(count), np.zeros(count), 1)
    ends, rises = np.array([values.min(1), values.max(1)]), np.diff(values)
    if (turning := np.flatnonzero((rises > 0).any(1) & (rises < 0).any(1))).size:
        width = (ends[1] - ends[0])[turning]
        for side, sign in enumerate((-1, 1)):
            near, found = points[turning], values[turning]
            # Each round closes in on the best point by a quarter, until doubles cannot.
            for rounds in range(1, 26):
                near, found = on_grid(
                    turning, near[np.arange(turning.size), (sign * found).argmax(1)], 0.25**rounds
                )
            best = sign * (sign * found).max(1)
            is_pole = abs(best - ends[side, turning]) > 1e6 * width
            ends[side, turning] = np.where(
                is_pole, sign * np.inf, np.where(abs(best) < 1e-12 * width, 0, best)
            )
    return ends
