"""The terms of entropy that several families share, for formulas on NumPy or CuPy."""

import math
from typing import Any

from distlib.core.arrays import Array
from distlib.dispatch.formulas import call_in

NORMAL_ENTROPY = (math.log(2 * math.pi) + 1) / 2


def log_gamma_law(xp: Any, shape: Array) -> tuple[Array, Array]:
    """Return the small parts of the entropy and the mean of log G, for a gamma variable G of scale one.

    The entropy is ``NORMAL_ENTROPY - log(shape) / 2`` plus the first, and the mean is
    ``log(shape) - 1 / shape`` plus the second. Callers cancel the large parts on paper.
    """
    excess = call_in(xp, "digamma_excess", x=shape)
    return call_in(xp, "stirling_error", n=shape) + (0.5 - shape * excess), excess


def gamma_entropy(xp: Any, shape: Array) -> Array:
    """Return the entropy of the gamma law of scale one."""
    entropy, mean = log_gamma_law(xp, shape)
    return NORMAL_ENTROPY + xp.log(shape) / 2 + (entropy + mean - 1 / shape)


def entropy_of_counts(xp: Any, deviation: Array, skewness: Array, kurtosis: Array) -> Array:
    """Return the entropy of a sum of many counts by Edgeworth's series, or NaN where that errs by 1e-13."""
    lean = skewness**2
    shortfall = lean / 12 + (kurtosis**2 - 6 * lean * kurtosis + 7 * lean**2) / 48
    holds = (deviation >= 100) & (kurtosis <= 1e-3)
    return xp.where(
        holds, NORMAL_ENTROPY + xp.log(deviation) - shortfall, xp.where(deviation == 0, 0.0, xp.nan)
    )
