"""The exponential distribution."""

from typing import Any

from distlib.core.arrays import Array
from distlib.dispatch.domains import POSITIVE
from distlib.dispatch.formulas import call_in
from distlib.distributions.gamma import GammaDistribution
from distlib.model.dtypes import FloatRule
from distlib.model.estimation import Estimate
from distlib.model.kernel_family import ContinuousFamily, KernelFamily
from distlib.model.points import Points
from distlib.parameters.declaration import Parameter, family, parameter
from distlib.special.curvatures import Curvature


@family
class ExponentialDistribution(ContinuousFamily, law="Exponential"):
    """The exponential distribution.

    The density is ``exp(-x / scale) / scale`` for x >= 0.

    Parameters
    ----------
    scale : array_like, default 1
        The mean, above 0. It is the reciprocal of the rate.
    """

    scale: Parameter = parameter(POSITIVE, 1)

    _twin = "Exponential", lambda law: (1 / law.rate,)
    _dtypes = FloatRule(scales=("scale",))

    @staticmethod
    def _mean(xp: Any, scale: Array) -> Array:
        return scale

    @staticmethod
    def _standard_deviation(xp: Any, scale: Array) -> Array:
        return scale

    @staticmethod
    def _skewness(xp: Any, scale: Array) -> Array:
        return 2.0

    @staticmethod
    def _excess_kurtosis(xp: Any, scale: Array) -> Array:
        return 6.0

    @staticmethod
    def _entropy(xp: Any, scale: Array) -> Array:
        return 1 + xp.log(scale)

    @staticmethod
    def _mode(xp: Any, scale: Array) -> Array:
        return 0.0

    @staticmethod
    def _divergence(xp: Any, scale: Array, other_scale: Array) -> Array:
        return call_in(xp, "deviance_of_products", x=1.0, top=(scale, 1.0), bottom=(other_scale, 1.0))

    def _equivalents(self) -> list[KernelFamily]:
        return [GammaDistribution(None, 1.0, self.scale, validate=False)]

    @staticmethod
    def _half_difference(xp: Any, mean: Array, scale: Array) -> Array:
        return scale / 2

    @staticmethod
    def _expected_shortfall(xp: Any, level: Array, scale: Array) -> Array:
        return scale * (1 - xp.log1p(-level))

    @staticmethod
    def _curvature(xp: Any, member: str, x: Array, scale: Array) -> Curvature:
        in_scale = (float(member == "log_prob") - 2 * x / scale) / scale / scale
        return {} if member == "log_cdf" else {(0, 0): 0.0, (0, 1): 1 / scale / scale, (1, 1): in_scale}

    @staticmethod
    def _estimate(data: Points) -> Estimate:
        return Estimate.exactly(scale=data.centre)
