"""The Student t distribution."""

from typing import Any

from distlib.core.arrays import Array
from distlib.dispatch.domains import DEGREES
from distlib.model.declaration import Parameter, family, parameter
from distlib.model.kernel_family import ContinuousFamily


@family
class TDistribution(ContinuousFamily, law="StudentT"):
    """Student's t distribution.

    Parameters
    ----------
    df : array_like
        The degrees of freedom, at least 1e-300. Infinity gives the standard normal.
    """

    df: Parameter = parameter(DEGREES)

    _finite_ends = (False, False)

    @staticmethod
    def _mean(xp: Any, df: Array) -> Array:
        return xp.where(df > 1, 0.0, xp.nan)

    @staticmethod
    def _variance(xp: Any, df: Array) -> Array:
        return xp.where(df > 2, 1 + 2 / (df - 2), xp.where(df > 1, xp.inf, xp.nan))
