"""The beta distribution."""

from typing import Any

from distlib.core.arrays import Array
from distlib.dispatch.domains import SHAPE
from distlib.model.declaration import Parameter, family, parameter
from distlib.model.kernel_family import ContinuousFamily


@family
class BetaDistribution(ContinuousFamily, law="Beta"):
    """The beta distribution on the unit interval.

    Parameters
    ----------
    alpha : array_like
        The shape at 0, from 1e-300 to 1e300.
    beta : array_like
        The shape at 1, from 1e-300 to 1e300.
    """

    alpha: Parameter = parameter(SHAPE)
    beta: Parameter = parameter(SHAPE)

    _finite_ends = (True, True)

    @staticmethod
    def _mean(xp: Any, alpha: Array, beta: Array) -> Array:
        return alpha / (alpha + beta)

    @staticmethod
    def _standard_deviation(xp: Any, alpha: Array, beta: Array) -> Array:
        total = alpha + beta
        return xp.sqrt(alpha) * xp.sqrt(beta) / total / xp.sqrt(total + 1)
