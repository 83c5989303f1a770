"""The Rayleigh distribution."""

import math
from typing import Any

from distlib.core.arrays import Array
from distlib.dispatch.domains import POSITIVE
from distlib.dispatch.formulas import call_in
from distlib.model.dtypes import FloatRule
from distlib.model.estimation import Estimate
from distlib.model.kernel_family import ContinuousFamily
from distlib.model.points import Points
from distlib.parameters.declaration import Parameter, family, parameter


@family
class RayleighDistribution(ContinuousFamily, law="Rayleigh"):
    """The Rayleigh distribution: the length of a pair of independent normal variables with mean 0.

    The density is ``x / scale**2 * exp(-(x / scale)**2 / 2)`` for x >= 0.

    Parameters
    ----------
    scale : array_like, default 1
        The mode, and the standard deviation of each normal variable. Above 0.
    """

    scale: Parameter = parameter(POSITIVE, 1)

    _dtypes = FloatRule(scales=("scale",))

    @staticmethod
    def _mean(xp: Any, scale: Array) -> Array:
        return math.sqrt(math.pi / 2) * scale

    @staticmethod
    def _standard_deviation(xp: Any, scale: Array) -> Array:
        return math.sqrt(2 - math.pi / 2) * scale

    @staticmethod
    def _skewness(xp: Any, scale: Array) -> Array:
        return 2 * math.sqrt(math.pi) * (math.pi - 3) / (4 - math.pi) ** 1.5

    @staticmethod
    def _excess_kurtosis(xp: Any, scale: Array) -> Array:
        return (8 - 6 * (math.pi - 2) ** 2) / (4 - math.pi) ** 2

    @staticmethod
    def _entropy(xp: Any, scale: Array) -> Array:
        return 1 + (xp.euler_gamma - math.log(2)) / 2 + xp.log(scale)

    @staticmethod
    def _mode(xp: Any, scale: Array) -> Array:
        return scale

    @staticmethod
    def _divergence(xp: Any, scale: Array, other_scale: Array) -> Array:
        return call_in(
            xp, "deviance_of_products", x=1.0, top=(scale, scale), bottom=(other_scale, other_scale)
        )

    @staticmethod
    def _half_difference(xp: Any, mean: Array, scale: Array) -> Array:
        return mean * (1 - math.sqrt(0.5))

    @staticmethod
    def _estimate(data: Points) -> Estimate:
        return Estimate.exactly(scale=data.root_mean_square / 2**0.5)
