"""The chi-squared distribution."""

from typing import Any

from distlib.core.arrays import Array
from distlib.dispatch.domains import SHAPE
from distlib.model.continuous import ContinuousDistribution
from distlib.model.parameters import Parameter, family, parameter


@family
class ChiSquaredDistribution(ContinuousDistribution, law="ChiSquared"):
    """The chi-squared distribution: the sum of the squares of `df` standard normal variables.

    Parameters
    ----------
    df : array_like
        The degrees of freedom, from 1e-300 to 1e300.
    """

    df: Parameter = parameter(SHAPE)

    _scales = ("df",)

    @staticmethod
    def _mean(xp: Any, df: Array) -> Array:
        return df

    @staticmethod
    def _variance(xp: Any, df: Array) -> Array:
        return 2 * df
