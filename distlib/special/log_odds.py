"""One trial by the log odds of its success, ``log(p / (1 - p))``, for formulas that must not round p."""

from typing import Any

from distlib.core.arrays import Array
from distlib.dispatch.formulas import call_in


def _odds_of_rarer(xp: Any, logits: Array) -> Array:
    # `abs` would have no slope at zero.
    return xp.exp(xp.where(logits > 0, -logits, logits))


def probability(xp: Any, logits: Array) -> Array:
    """Return that of success."""
    odds = _odds_of_rarer(xp, logits)
    return xp.where(logits > 0, 1.0, odds) / (1 + odds)


def log_probability(xp: Any, logits: Array) -> Array:
    """Return the logarithm of that."""
    return xp.where(logits > 0, 0.0, logits) - xp.log1p(_odds_of_rarer(xp, logits))


def lean(xp: Any, logits: Array) -> Array:
    """Return ``1 - 2 p``."""
    below, above = xp.expm1(logits), xp.expm1(-logits)
    return xp.where(logits > 0, above / (2 + above), -below / (2 + below))


def deviation(xp: Any, logits: Array) -> Array:
    """Return that of one trial."""
    return _odds_of_rarer(xp, logits / 2) / (1 + _odds_of_rarer(xp, logits))


def mean_of_trial(xp: Any, logits: Array, success: Array, failure: Array) -> Array:
    """Return the mean of a function of one trial, to which an impossible outcome adds nothing."""
    p, q = probability(xp, logits), probability(xp, -logits)
    return xp.where(p > 0, p * success, 0.0) + xp.where(q > 0, q * failure, 0.0)


def divergence_of_trial(xp: Any, logits: Array, other: Array) -> Array:
    """Return the Kullback-Leibler divergence of one trial from another."""
    p, q, other_p, other_q = (probability(xp, z) for z in (logits, -logits, other, -other))
    rise = p * other_q * xp.expm1(other - logits)
    near = call_in(xp, "deviance_by_rise", x=p, mean=other_p, rise=rise)
    near = near + call_in(xp, "deviance_by_rise", x=q, mean=other_q, rise=-rise)
    ratios = (log_probability(xp, sign * logits) - log_probability(xp, sign * other) for sign in (1, -1))
    return xp.where((abs(other - logits) < 1) & (abs(logits) < 700), near, mean_of_trial(xp, logits, *ratios))


def variance(xp: Any, trials: Array, logits: Array) -> Array:
    """Return that of the successes in so many trials, which is also the curvature of their log mass."""
    return trials * deviation(xp, logits) ** 2
