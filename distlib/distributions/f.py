"""The F distribution."""

from typing import Any

from distlib.core.arrays import Array
from distlib.dispatch.domains import SHAPE
from distlib.model.declaration import Parameter, family, parameter
from distlib.model.kernel_family import ContinuousFamily


@family
class FDistribution(ContinuousFamily, law="FisherF"):
    """The F distribution: the ratio of two chi-squared variables, each over its degrees of freedom.

    Parameters
    ----------
    df1 : array_like
        The numerator's degrees of freedom, from 1e-300 to 1e300.
    df2 : array_like
        The denominator's, from 1e-300 to 1e300.
    """

    df1: Parameter = parameter(SHAPE)
    df2: Parameter = parameter(SHAPE)

    @staticmethod
    def _mean(xp: Any, df1: Array, df2: Array) -> Array:
        return xp.where(df2 > 2, df2 / (df2 - 2), xp.inf)

    @staticmethod
    def _standard_deviation(xp: Any, df1: Array, df2: Array) -> Array:
        relative = xp.sqrt(2 * ((df1 + (df2 - 2)) / (df2 - 4))) / xp.sqrt(df1)
        return xp.where(df2 > 4, df2 / (df2 - 2) * relative, xp.inf)
