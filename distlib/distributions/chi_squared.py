"""The chi-squared distribution."""

import math
from typing import Any

from distlib.core.arrays import Array
from distlib.dispatch.domains import SHAPE
from distlib.distributions.gamma import GammaDistribution
from distlib.distributions.noncentral_chi_squared import NoncentralChiSquaredDistribution
from distlib.model.dtypes import FloatRule
from distlib.model.estimation import Estimate
from distlib.model.kernel_family import ContinuousFamily, KernelFamily
from distlib.model.points import Points
from distlib.parameters.declaration import Parameter, family, parameter
from distlib.special.entropy import gamma_entropy


@family
class ChiSquaredDistribution(ContinuousFamily, law="ChiSquared"):
    """The chi-squared distribution: the sum of the squares of `df` standard normal variables.

    The density is ``(x / 2)**(df / 2 - 1) * exp(-x / 2) / (2 * gamma(df / 2))`` for x >= 0.

    Parameters
    ----------
    df : array_like
        The degrees of freedom, from 1e-300 to 1e300.
    """

    df: Parameter = parameter(SHAPE)

    _twin = "Chi2", lambda law: (law.df,)
    _dtypes = FloatRule(scales=("df",))

    @staticmethod
    def _mean(xp: Any, df: Array) -> Array:
        return df

    @staticmethod
    def _variance(xp: Any, df: Array) -> Array:
        return 2 * df

    @staticmethod
    def _skewness(xp: Any, df: Array) -> Array:
        return xp.sqrt(8 / df)

    @staticmethod
    def _excess_kurtosis(xp: Any, df: Array) -> Array:
        return 12 / df

    @staticmethod
    def _entropy(xp: Any, df: Array) -> Array:
        return gamma_entropy(xp, df / 2) + math.log(2)

    @staticmethod
    def _mode(xp: Any, df: Array) -> Array:
        return xp.maximum(df - 2, 0)

    @staticmethod
    def _divergence(xp: Any, df: Array, other_df: Array) -> Array:
        return GammaDistribution._divergence(xp, df / 2, 2.0, other_df / 2, 2.0)

    def _equivalents(self) -> list[KernelFamily]:
        return [
            GammaDistribution(None, self.df / 2, 2.0, validate=False),
            NoncentralChiSquaredDistribution(None, self.df, 0.0, validate=False),
        ]

    @staticmethod
    def _stein_factors(xp: Any, x: Array, df: Array) -> tuple[Array, Array]:
        return x, 2.0

    @staticmethod
    def _size_biased(xp: Any, df: Array) -> tuple[Array, ...]:
        return (df + 2,)

    @staticmethod
    def _half_difference(xp: Any, mean: Array, df: Array) -> Array:
        return GammaDistribution._half_difference(xp, mean, df / 2, 2.0)

    @staticmethod
    def _estimate(data: Points) -> Estimate:
        return Estimate.near(df=data.centre)
