"""The exponential distribution."""

from typing import Any

from distlib.core.arrays import Array
from distlib.dispatch.domains import POSITIVE
from distlib.model.continuous import ContinuousDistribution
from distlib.model.parameters import Parameter, family, parameter


@family
class ExponentialDistribution(ContinuousDistribution, law="Exponential"):
    """The exponential distribution.

    Parameters
    ----------
    scale : array_like, default 1
        The mean, above 0. It is the reciprocal of the rate.
    """

    scale: Parameter = parameter(POSITIVE, 1)

    _scales = ("scale",)

    @staticmethod
    def _mean(xp: Any, scale: Array) -> Array:
        return scale

    @staticmethod
    def _standard_deviation(xp: Any, scale: Array) -> Array:
        return scale
