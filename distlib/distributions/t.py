"""The Student t distribution."""

from typing import Any

import numpy as np

from distlib.core.arrays import Array
from distlib.dispatch.domains import DEGREES, FINITE, POSITIVE
from distlib.dispatch.formulas import with_slopes
from distlib.dispatch.kernels import call
from distlib.model.dtypes import FloatRule
from distlib.model.estimation import Estimate
from distlib.model.kernel_family import ContinuousFamily
from distlib.model.points import Points
from distlib.model.support import REAL_LINE
from distlib.numerics.polygamma import rise_of_gap
from distlib.parameters.declaration import Parameter, family, parameter
from distlib.special.entropy import NORMAL_ENTROPY, log_gamma_law


def _standard_variance(xp: Any, df: Array) -> Array:
    return xp.where(df > 2, 1 + 2 / (df - 2), xp.where(df > 1, xp.inf, xp.nan))


def _slopes_of_entropy(
    xp: Any, entropy: Array, df: Array, location: Array, scale: Array
) -> tuple[Array, ...]:
    shape = xp.minimum(df, 1e300) / 2
    return (shape + 0.5) / 2 * rise_of_gap(shape, shape + 0.5, 0.5, 1), 0.0, 1 / scale


@family
class TDistribution(ContinuousFamily, law="StudentT", name="T"):
    """Student's t distribution.

    The density is ``(1 + z**2 / df)**(-(df + 1) / 2) / (scale * sqrt(df) * B(df / 2, 1 / 2))``, with
    ``z = (x - location) / scale``.

    Parameters
    ----------
    df : array_like
        The degrees of freedom, at least 1e-300. Infinity gives the normal.
    location : array_like, default 0
        The median. By keyword only.
    scale : array_like, default 1
        Above 0. By keyword only.
    """

    df: Parameter = parameter(DEGREES)
    location: Parameter = parameter(FINITE, 0, kw_only=True)
    scale: Parameter = parameter(POSITIVE, 1, kw_only=True)

    _has_exact_mean = True
    _family_support = REAL_LINE
    _locations = ("location",)
    _dtypes = FloatRule(scales=("scale",))

    @staticmethod
    def _mean(xp: Any, df: Array, location: Array, scale: Array) -> Array:
        return xp.where(df > 1, location, xp.nan)

    @staticmethod
    def _variance(xp: Any, df: Array, location: Array, scale: Array) -> Array:
        return _standard_variance(xp, df) * scale * scale

    @staticmethod
    def _standard_deviation(xp: Any, df: Array, location: Array, scale: Array) -> Array:
        return xp.sqrt(_standard_variance(xp, df)) * scale

    @staticmethod
    def _skewness(xp: Any, df: Array, location: Array, scale: Array) -> Array:
        return xp.where(df > 3, 0.0, xp.nan)

    @staticmethod
    def _excess_kurtosis(xp: Any, df: Array, location: Array, scale: Array) -> Array:
        return xp.where(df > 4, 6 / (df - 4), xp.where(df > 2, xp.inf, xp.nan))

    @staticmethod
    @with_slopes(_slopes_of_entropy)
    def _entropy(xp: Any, df: Array, location: Array, scale: Array) -> Array:
        shape = xp.minimum(df, 1e300) / 2
        entropy, mean = log_gamma_law(xp, shape)
        rest = entropy - log_gamma_law(xp, shape + 0.5)[0] + (xp.log1p(1 / df) - mean) / 2
        return NORMAL_ENTROPY + (rest + 1 / df) + xp.log(scale)

    @staticmethod
    def _mode(xp: Any, df: Array, location: Array, scale: Array) -> Array:
        return location

    @staticmethod
    def _stein_factors(xp: Any, x: Array, df: Array, location: Array, scale: Array) -> tuple[Array, Array]:
        z = (x - location) / scale
        return scale, scale * (1 + (1 + z * z) / (df - 1))

    @staticmethod
    def _half_difference(xp: Any, mean: Array, df: Array, location: Array, scale: Array) -> Array:
        df = xp.minimum(df, 1e20)
        ratio = xp.exp(call("log_beta", a=0.5, b=df - 0.5) - 2 * call("log_beta", a=0.5, b=df / 2))
        return xp.where(df > 1, scale * (2 * xp.sqrt(df) / (df - 1) * ratio), xp.inf)

    @staticmethod
    def _estimate(data: Points) -> Estimate:
        # This ratio is 2.44 for the normal. Its logarithm gives 1 / df to a few percent, down to df = 1/2.
        ratio = (data.quantile(0.95) - data.quantile(0.05)) / (2 * data.spread)
        excess = np.fmax(np.log(ratio / 2.44), 0.01)
        weight = np.fmin(excess * (0.7 + 1.05 / (1 + 1.9 * excess)), 4)
        # Few observations may suit both a normal law and one with heavy tails.
        is_small = data.size < 100
        if is_small.any():
            weight = np.where(is_small & np.array([[False], [True], [True]]), [[0.0], [0.01], [1.0]], weight)
        weight = 1 / data.given("df", 1 / weight)
        scale = data.spread / (0.6745 + weight * (0.25 + 0.08 * weight))
        return Estimate({"df": 1 / weight, "location": data.median, "scale": scale}, has_many_peaks=is_small)
