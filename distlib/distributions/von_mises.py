"""The von Mises distribution."""

from typing import Any

import numpy as np

from distlib.core.arrays import Array
from distlib.dispatch.domains import FINITE, RATE
from distlib.dispatch.formulas import call_in, with_slopes
from distlib.flat.arrays import polynomial
from distlib.model.dtypes import FloatRule
from distlib.model.estimation import Estimate
from distlib.model.kernel_family import ContinuousFamily
from distlib.model.points import Points
from distlib.model.support import Computed, Support
from distlib.parameters.declaration import Parameter, family, parameter
from distlib.special.bessel import scaled_bessel_i


def _slopes_of_entropy(xp: Any, entropy: Array, mu: Array, kappa: Array) -> tuple[Array, Array]:
    # This is -kappa times the variance of the cosine.
    cosine = scaled_bessel_i(1, kappa) / scaled_bessel_i(0, kappa)
    far = -polynomial(1 / kappa, (1 / 2, 1 / 4, 3 / 8, 25 / 32, 65 / 32)) / kappa
    return 0.0, xp.where(kappa < 300, cosine - kappa * (1 - cosine * cosine), far)


@family
class VonMisesDistribution(ContinuousFamily, law="VonMises"):
    """The von Mises distribution of an angle in radians, from ``mu - pi`` to ``mu + pi``.

    The density is ``exp(kappa * cos(x - mu)) / (2 * pi * I(0, kappa))``, where I is the modified Bessel
    function of the first kind. `density` and `log_density` are periodic, so they take an angle from any turn.
    So are a mixture's, and divergences are those on the circle. Every other member is that of the draws, on
    that one interval: the cdf is 0 below it and 1 above, and the variance is the ordinary one.

    Parameters
    ----------
    mu : array_like
        The mean direction, and the middle of the support.
    kappa : array_like
        The concentration, from 0 to 1e300. 0 gives the uniform law.
    """

    mu: Parameter = parameter(FINITE)
    kappa: Parameter = parameter(RATE)

    _family_support = Support(
        Computed(-np.inf, is_always_finite=True), Computed(np.inf, is_always_finite=True)
    )
    _dtypes = FloatRule(offsets=("mu",))
    _period = 2 * np.pi

    @staticmethod
    def _mean(xp: Any, mu: Array, kappa: Array) -> Array:
        return mu

    @staticmethod
    def _variance(xp: Any, mu: Array, kappa: Array) -> Array:
        variance, _, _ = call_in(xp, "von_mises_summaries", kappa=kappa)
        return variance

    @staticmethod
    def _skewness(xp: Any, mu: Array, kappa: Array) -> Array:
        return 0.0

    @staticmethod
    def _excess_kurtosis(xp: Any, mu: Array, kappa: Array) -> Array:
        _, kurtosis, _ = call_in(xp, "von_mises_summaries", kappa=kappa)
        return kurtosis

    @staticmethod
    @with_slopes(_slopes_of_entropy)
    def _entropy(xp: Any, mu: Array, kappa: Array) -> Array:
        _, _, entropy = call_in(xp, "von_mises_summaries", kappa=kappa)
        return entropy

    @staticmethod
    def _mode(xp: Any, mu: Array, kappa: Array) -> Array:
        return mu

    @staticmethod
    def _estimate(data: Points) -> Estimate:
        sine, cosine = data.means(lambda x, at: (np.sin(x - at), np.cos(x - at)), data.centre)
        mu = data.centre + np.arctan2(sine, cosine)
        # Angles that keep to one turn stay in it. Those that straddle its end get the usual one.
        mu = data.given("mu", np.where(cosine > 0, mu, np.arctan2(np.sin(mu), np.cos(mu))))
        gap = data.mean(lambda x, mu: 2 * np.sin((x - mu) / 2) ** 2, mu)
        length = np.maximum(1 - gap, 0)
        return Estimate.near(mu=mu, kappa=length * (2 - length**2) / (gap * (1 + length)))
