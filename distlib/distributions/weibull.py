"""The Weibull distribution."""

from typing import Any

from distlib.core.arrays import Array
from distlib.dispatch.domains import POSITIVE
from distlib.dispatch.kernels import call
from distlib.model.declaration import Parameter, family, parameter
from distlib.model.dtypes import FloatRule
from distlib.model.kernel_family import ContinuousFamily


@family
class WeibullDistribution(ContinuousFamily, law="Weibull"):
    """The Weibull distribution, with ``P(X > x) = exp(-(x / scale) ** shape)``.

    The density is ``shape / x * y * exp(-y)`` for x >= 0, with ``y = (x / scale)**shape``.

    Parameters
    ----------
    shape : array_like
        Above 0. 1 gives the exponential.
    scale : array_like, default 1
        Above 0.
    """

    shape: Parameter = parameter(POSITIVE)
    scale: Parameter = parameter(POSITIVE, 1)

    _dtypes = FloatRule(scales=("scale",))

    @staticmethod
    def _mean(xp: Any, shape: Array, scale: Array) -> Array:
        return call("weibull_mean", shape=shape, scale=scale)

    @staticmethod
    def _standard_deviation(xp: Any, shape: Array, scale: Array) -> Array:
        return call("weibull_deviation", shape=shape, scale=scale)

    @staticmethod
    def _skewness(xp: Any, shape: Array, scale: Array) -> Array:
        return call("weibull_skewness_and_kurtosis", shape=shape)[0]

    @staticmethod
    def _excess_kurtosis(xp: Any, shape: Array, scale: Array) -> Array:
        return call("weibull_skewness_and_kurtosis", shape=shape)[1]

    @staticmethod
    def _entropy(xp: Any, shape: Array, scale: Array) -> Array:
        return xp.log(scale) - xp.log(shape) + (1 + xp.euler_gamma - xp.euler_gamma / shape)

    @staticmethod
    def _mode(xp: Any, shape: Array, scale: Array) -> Array:
        return xp.where(shape > 1, scale * ((shape - 1) / shape) ** (1 / shape), 0.0)
