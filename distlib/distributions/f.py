"""The F distribution."""

import functools
from typing import Any

import numpy as np

from distlib.core.arrays import Array
from distlib.dispatch.domains import SHAPE
from distlib.model.estimation import FAR, Estimate, Limit, Search
from distlib.model.kernel_family import ContinuousFamily
from distlib.model.points import Points
from distlib.parameters.declaration import Parameter, family, parameter
from distlib.special.entropy import NORMAL_ENTROPY, log_gamma_law


def _degrees(log_variance: Array) -> Array:
    """Return the degrees of freedom that give the logarithm this variance, of about 2 / df + 2 / df**2."""
    return 2 / (np.sqrt(1 + 2 * log_variance) - 1)


def _toward(far: str, other: str, data: Points) -> dict[str, Array]:
    return {far: FAR**2, other: _degrees(data.logs.deviation**2)}


@family
class FDistribution(ContinuousFamily, law="FisherF", name="F"):
    """The F distribution: the ratio of two chi-squared variables, each over its degrees of freedom.

    The density is ``r**(df1 / 2) * (1 + r)**(-(df1 + df2) / 2) / (x * B(df1 / 2, df2 / 2))`` for x >= 0,
    with ``r = df1 * x / df2``.

    Parameters
    ----------
    df1 : array_like
        The numerator's degrees of freedom, from 1e-300 to 1e300.
    df2 : array_like
        The denominator's, from 1e-300 to 1e300.
    """

    df1: Parameter = parameter(SHAPE)
    df2: Parameter = parameter(SHAPE)

    _search = Search(
        limits=(
            Limit({"df2": np.inf}, functools.partial(_toward, "df2", "df1")),
            Limit({"df1": np.inf}, functools.partial(_toward, "df1", "df2")),
        )
    )

    @staticmethod
    def _mean(xp: Any, df1: Array, df2: Array) -> Array:
        return xp.where(df2 > 2, df2 / (df2 - 2), xp.inf)

    @staticmethod
    def _standard_deviation(xp: Any, df1: Array, df2: Array) -> Array:
        relative = xp.sqrt(2 * ((df1 + (df2 - 2)) / (df2 - 4))) / xp.sqrt(df1)
        return xp.where(df2 > 4, df2 / (df2 - 2) * relative, xp.inf)

    @staticmethod
    def _skewness(xp: Any, df1: Array, df2: Array) -> Array:
        total = df1 + (df2 - 2)
        finite = (df1 + total) / xp.sqrt(total) / xp.sqrt(df1) * (xp.sqrt(8 * (df2 - 4)) / (df2 - 6))
        return xp.where(df2 > 6, finite, xp.where(df2 > 4, xp.inf, xp.nan))

    @staticmethod
    def _excess_kurtosis(xp: Any, df1: Array, df2: Array) -> Array:
        of_numerator = (df2 - 4) / (df2 - 6) * ((df2 - 2) / (df2 - 8)) * ((df2 - 2) / (df1 + (df2 - 2))) / df1
        finite = 12 * ((5 * df2 - 22) / (df2 - 6) / (df2 - 8) + of_numerator)
        return xp.where(df2 > 8, finite, xp.where(df2 > 4, xp.inf, xp.nan))

    @staticmethod
    def _entropy(xp: Any, df1: Array, df2: Array) -> Array:
        a, b = df1 / 2, df2 / 2
        (entropy_a, mean_a), (entropy_b, mean_b) = log_gamma_law(xp, a), log_gamma_law(xp, b)
        rest = entropy_a + entropy_b - log_gamma_law(xp, a + b)[0] + (mean_a - mean_b)
        # The last term is 1/b - 1/a, which would cancel for small shapes.
        return (
            NORMAL_ENTROPY + xp.log(1 / a + 1 / b) / 2 + rest + (a - b) / xp.maximum(a, b) / xp.minimum(a, b)
        )

    @staticmethod
    def _mode(xp: Any, df1: Array, df2: Array) -> Array:
        return xp.maximum(df1 - 2, 0) / df1 * (df2 / (df2 + 2))

    @staticmethod
    def _estimate(data: Points) -> Estimate:
        share = np.array([[0.5], [0.9], [0.1]])
        df1, df2 = (_degrees(x * data.logs.deviation**2) for x in (share, 1 - share))
        return Estimate.near(df1=df1, df2=df2)
