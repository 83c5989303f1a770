"""Confidence intervals of a fit: what they are given as, and Wald's, which need only the covariance."""

from __future__ import annotations

from collections.abc import Sequence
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
    """Return the function's values where the delta method puts its extremes among Wald's parameters.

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
    found = [after(elements, -steps), target.values[elements], after(elements, steps)]
    ends[:, elements] = np.min(found, 0), np.max(found, 0)
    is_lost = np.isnan(ends[0]) & ~np.isnan(target.values)
    reason = "Wald's method needs a smooth function, and no parameter on an edge" if is_lost.any() else ""
    return Intervals({OF: tuple(x.reshape(target.shape) for x in ends)}, WALD, reason)
