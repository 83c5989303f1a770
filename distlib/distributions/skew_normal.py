"""The skew normal distribution."""

import math
from typing import Any

from distlib.core.arrays import Array
from distlib.dispatch.domains import FINITE, POSITIVE
from distlib.dispatch.kernels import call
from distlib.model.declaration import Parameter, family, parameter
from distlib.model.dtypes import FloatRule
from distlib.model.kernel_family import ContinuousFamily


def _standard_mean(xp: Any, shape: Array) -> Array:
    return math.sqrt(2 / math.pi) * (shape / xp.hypot(1.0, shape))


def _mean_in_deviations(xp: Any, shape: Array) -> Array:
    mean = _standard_mean(xp, shape)
    return mean / xp.sqrt(1 - mean * mean)


@family
class SkewNormalDistribution(ContinuousFamily, law="SkewNormal"):
    """Azzalini's skew normal distribution.

    The density is ``2 * phi(z) * Phi(shape * z) / scale``, with ``z = (x - location) / scale``, where phi
    and Phi are the standard normal density and cdf.

    Parameters
    ----------
    location : array_like, default 0
        The mean of the normal before it is skewed.
    scale : array_like, default 1
        Its standard deviation, above 0.
    shape : array_like, default 0
        Any finite number. A positive one makes the right tail the longer, and 0 gives the normal.
    """

    location: Parameter = parameter(FINITE, 0)
    scale: Parameter = parameter(POSITIVE, 1)
    shape: Parameter = parameter(FINITE, 0)

    _dtypes = FloatRule(locations=("location",), scales=("scale",))
    _finite_ends = (False, False)

    @staticmethod
    def _mean(xp: Any, location: Array, scale: Array, shape: Array) -> Array:
        return location + scale * _standard_mean(xp, shape)

    @staticmethod
    def _standard_deviation(xp: Any, location: Array, scale: Array, shape: Array) -> Array:
        return scale * xp.sqrt(1 - _standard_mean(xp, shape) ** 2)

    @staticmethod
    def _skewness(xp: Any, location: Array, scale: Array, shape: Array) -> Array:
        return (2 - math.pi / 2) * _mean_in_deviations(xp, shape) ** 3

    @staticmethod
    def _excess_kurtosis(xp: Any, location: Array, scale: Array, shape: Array) -> Array:
        return 2 * (math.pi - 3) * _mean_in_deviations(xp, shape) ** 4

    @staticmethod
    def _entropy(xp: Any, location: Array, scale: Array, shape: Array) -> Array:
        return call("skew_normal_entropy", shape=shape) + xp.log(scale)

    @staticmethod
    def _mode(xp: Any, location: Array, scale: Array, shape: Array) -> Array:
        return location + scale * call("skew_normal_mode", shape=shape)
