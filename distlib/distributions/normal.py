"""The normal distribution."""

import math
from typing import Any, Self

import numpy as np

from distlib.core.arrays import Array
from distlib.core.backend import LOG
from distlib.dispatch.domains import FINITE, POSITIVE
from distlib.dispatch.formulas import call_in, with_slopes
from distlib.dispatch.intake import as_operand
from distlib.dispatch.kernels import call, evaluate
from distlib.flat.arrays import polynomial
from distlib.model.dtypes import FloatRule
from distlib.model.estimation import Estimate
from distlib.model.kernel_family import ContinuousFamily
from distlib.model.points import Points
from distlib.model.support import REAL_LINE
from distlib.parameters.declaration import Parameter, family, parameter
from distlib.special.curvatures import Curvature, located
from distlib.special.entropy import NORMAL_ENTROPY
from distlib.special.lengths import distance_over, unit_for


def _slopes_of_divergence(
    xp: Any, _: Array, mu: Array, sigma: Array, other_mu: Array, other_sigma: Array
) -> tuple[Array, ...]:
    """Return the divergence's slopes in a third of the steps of dual numbers, since VAEs ask so often."""
    unit = unit_for(xp, mu, other_mu)
    z, total = (mu * unit - other_mu * unit) / other_sigma / unit, (sigma / other_sigma + 1) / other_sigma
    in_mu, rise = z / other_sigma, sigma - other_sigma
    return in_mu, rise / sigma * total, -in_mu, -(z * in_mu + rise / other_sigma * total)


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

    _twin = "Normal", lambda law: (law.loc, law.scale)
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
    @with_slopes(_slopes_of_divergence)
    def _divergence(xp: Any, mu: Array, sigma: Array, other_mu: Array, other_sigma: Array) -> Array:
        z = distance_over(xp, mu, other_mu, other_sigma)
        return z / 2 * z + call_in(
            xp, "deviance_of_products", x=0.5, top=(sigma, sigma), bottom=(other_sigma, other_sigma)
        )

    def _plus(self, other: Self) -> Self:
        return self._with(sigma=np.hypot(self.sigma, other.sigma))

    def _copies(self, n: Array) -> Self:
        return self._with(sigma=np.sqrt(n) * self.sigma)

    def _scaled_by(self, factor: Array) -> Self:
        return self._with(sigma=abs(factor) * self.sigma)

    @staticmethod
    def _half_difference(xp: Any, mean: Array, mu: Array, sigma: Array) -> Array:
        return sigma / math.sqrt(math.pi)

    @staticmethod
    def _expected_shortfall(xp: Any, level: Array, mu: Array, sigma: Array) -> Array:
        return call("normal_shortfall", level=level, mu=mu, sigma=sigma)

    @staticmethod
    def _curvature(xp: Any, member: str, x: Array, mu: Array, sigma: Array) -> Curvature:
        z = (x - mu) / sigma
        return located(member, z, *NormalDistribution._standard_slopes(xp, member, z), sigma)

    @staticmethod
    def _standard_slopes(xp: Any, member: str, z: Array) -> tuple[Array, Array]:
        """Return two derivatives of a member of the standard law."""
        if member == "log_prob":
            return -z, -1.0
        sign = 1.0 if member == "log_cdf" else -1.0
        z = sign * z
        standard = as_operand(z, "x"), 0.0, 1.0
        log_tail = evaluate(NormalDistribution._kernels["Tail"], LOG, standard, ("x", "mu", "sigma"))
        rate = xp.exp(-z * z / 2 - log_tail) / math.sqrt(2 * math.pi)
        # Far out, the rate's excess over -z cancels, and has an asymptotic series.
        excess = xp.where(z < -25, polynomial(1 / z / z, (-1, 2, -10, 74, -706, 8162)) / z, z + rate)
        rate = xp.where(z < -25, excess - z, rate)
        return sign * rate, -rate * excess

    @staticmethod
    def _estimate(data: Points) -> Estimate:
        return Estimate.exactly(mu=data.centre, sigma=data.deviation)
