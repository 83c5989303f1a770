"""The normal distribution."""

from typing import Any

from distlib.core.arrays import Array
from distlib.dispatch.domains import FINITE, POSITIVE
from distlib.dispatch.formulas import call_in
from distlib.model.dtypes import FloatRule
from distlib.model.estimation import Estimate
from distlib.model.kernel_family import ContinuousFamily
from distlib.model.points import Points
from distlib.model.support import REAL_LINE
from distlib.parameters.declaration import Parameter, family, parameter
from distlib.special.entropy import NORMAL_ENTROPY
from distlib.special.lengths import distance_over


@family
class NormalDistribution(ContinuousFamily, law="Normal"):
    """The normal, or Gaussian, distribution.

    The density is ``exp(-z**2 / 2) / (sigma * sqrt(2 * pi))``, with ``z = (x - mu) / sigma``.

    Parameters
    ----------
    mu : array_like, default 0
        The mean.
    sigma : array_like, default 1
        The standard deviation, above 0.
    """

    mu: Parameter = parameter(FINITE, 0)
    sigma: Parameter = parameter(POSITIVE, 1)

    _family_support = REAL_LINE
    _locations = ("mu",)
    _dtypes = FloatRule(scales=("sigma",))

    @staticmethod
    def _mean(xp: Any, mu: Array, sigma: Array) -> Array:
        return mu

    @staticmethod
    def _standard_deviation(xp: Any, mu: Array, sigma: Array) -> Array:
        return sigma

    @staticmethod
    def _skewness(xp: Any, mu: Array, sigma: Array) -> Array:
        return 0.0

    @staticmethod
    def _excess_kurtosis(xp: Any, mu: Array, sigma: Array) -> Array:
        return 0.0

    @staticmethod
    def _entropy(xp: Any, mu: Array, sigma: Array) -> Array:
        return NORMAL_ENTROPY + xp.log(sigma)

    @staticmethod
    def _mode(xp: Any, mu: Array, sigma: Array) -> Array:
        return mu

    @staticmethod
    def _divergence(xp: Any, mu: Array, sigma: Array, other_mu: Array, other_sigma: Array) -> Array:
        z = distance_over(xp, mu, other_mu, other_sigma)
        return z / 2 * z + call_in(
            xp, "deviance_of_products", x=0.5, top=(sigma, sigma), bottom=(other_sigma, other_sigma)
        )

    @staticmethod
    def _estimate(data: Points) -> Estimate:
        return Estimate.exactly(mu=data.centre, sigma=data.deviation)
