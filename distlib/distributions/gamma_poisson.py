"""The gamma-Poisson distribution."""

import math
from collections.abc import Iterator
from typing import Any, Self

import numpy as np

from distlib.core.arrays import Array
from distlib.dispatch.domains import RATE
from distlib.dispatch.extents import Extent
from distlib.dispatch.kernels import call
from distlib.distributions.logarithmic import LogarithmicDistribution
from distlib.flat.arrays import where
from distlib.model.dtypes import CountRule
from distlib.model.estimation import FAR, Estimate, Limit, Search
from distlib.model.kernel_family import DiscreteFamily, KernelFamily
from distlib.model.points import Points
from distlib.model.support import COUNTS
from distlib.parameters.declaration import Parameter, family, parameter
from distlib.special.curvatures import Curvature, of_power
from distlib.special.entropy import entropy_of_counts, gamma_entropy


def _reach(mu: Extent, dispersion: Extent) -> tuple[float, float]:
    # Bernstein's inequality, for an upper tail that falls like that of a gamma law of this scale.
    scale = 1 + mu.greatest * dispersion.greatest
    return 0, mu.greatest + 12 * math.sqrt(mu.greatest * scale) + 70 * scale


class _ReachRule(CountRule):
    """A huge dispersion moves the mass back to zero, so the longest tail may lie between the extremes."""

    def sure_to_hold(self, law: KernelFamily, parameters: list[Extent], sizes: list[Extent]) -> Iterator[str]:
        return CountRule(self.reach).sure_to_hold(law, parameters, sizes)


def _root_of_variance_over_mean(xp: Any, mu: Array, dispersion: Array) -> Array:
    return xp.hypot(1.0, xp.sqrt(mu) * xp.sqrt(dispersion))


def _toward_log_series(data: Points) -> dict[str, Array]:
    return {"dispersion": FAR, "mu": data.centre / data.given("exposure", 1.0) / FAR}


@family
class GammaPoissonDistribution(DiscreteFamily, law="OverdispersedPoisson", name="GammaPoisson"):
    """The negative binomial distribution by its mean, with the variance ``mu + dispersion * mu**2``.

    It is a Poisson count whose rate has a gamma distribution. With ``r = 1 / dispersion`` and
    ``p = r / (r + mu)``, the mass is ``gamma(k + r) / (gamma(r) * k!) * p**r * (1 - p)**k`` for k from 0.

    Parameters
    ----------
    mu : array_like
        The mean, from 0 to 1e300.
    dispersion : array_like
        From 0, which gives the Poisson distribution, to 1e300.
    """

    mu: Parameter = parameter(RATE)
    dispersion: Parameter = parameter(RATE)

    _has_exact_mean = True
    _family_support = COUNTS
    _search = Search(
        exposed="mu",
        limits=(Limit({"dispersion": np.inf, "mu": 0}, _toward_log_series, needs_truncation=True),),
    )
    _dtypes = _ReachRule(_reach, unbounded=True)
    _partial = ("entropy",)

    @staticmethod
    def _mean(xp: Any, mu: Array, dispersion: Array) -> Array:
        return mu

    @staticmethod
    def _variance(xp: Any, mu: Array, dispersion: Array) -> Array:
        return mu + mu * dispersion * mu

    @staticmethod
    def _standard_deviation(xp: Any, mu: Array, dispersion: Array) -> Array:
        return xp.sqrt(mu) * _root_of_variance_over_mean(xp, mu, dispersion)

    @staticmethod
    def _skewness(xp: Any, mu: Array, dispersion: Array) -> Array:
        root = _root_of_variance_over_mean(xp, mu, dispersion)
        return xp.where(mu > 0, (2 * root - 1 / root) / xp.sqrt(mu), xp.nan)

    @staticmethod
    def _excess_kurtosis(xp: Any, mu: Array, dispersion: Array) -> Array:
        return xp.where(mu > 0, 6 * dispersion + 1 / (mu + mu * dispersion * mu), xp.nan)

    @staticmethod
    def _entropy(xp: Any, mu: Array, dispersion: Array) -> Array:
        law, parameters = GammaPoissonDistribution, (xp, mu, dispersion)
        deviation, shape = law._standard_deviation(*parameters), 1 / dispersion
        series = entropy_of_counts(
            xp, deviation, law._skewness(*parameters), law._excess_kurtosis(*parameters)
        )
        # The gamma law of the same shape and mean is off by about this power of its scale.
        log_scale = xp.log(mu) + xp.log(dispersion)
        smooth = log_scale * xp.minimum(shape, 1) > 37
        return xp.where(smooth, gamma_entropy(xp, shape) + log_scale, series)

    @staticmethod
    def _mode(xp: Any, mu: Array, dispersion: Array) -> Array:
        below = call("whole_below", a=(mu, 0.0), b=(1.0, -xp.minimum(dispersion, 1)), c=(1.0, 0.0))
        return xp.maximum(below, 0)

    def _plus(self, other: Self) -> Self:
        is_alike = self.mu * self.dispersion == other.mu * other.dispersion
        return self._copies(where(is_alike, 1 + other.mu / self.mu, np.nan))

    def _copies(self, n: Array) -> Self:
        return self._with(mu=n * self.mu, dispersion=self.dispersion / n)

    def _clusters(self) -> tuple[Array, LogarithmicDistribution | None]:
        if not (odds := self.mu * self.dispersion):
            return self.mu, None
        return np.log1p(odds) / self.dispersion, LogarithmicDistribution(None, odds / (1 + odds))

    def _thinned(self, p: Array) -> Self:
        return self._with(mu=p * self.mu)

    @staticmethod
    def _stein_factors(xp: Any, x: Array, mu: Array, dispersion: Array) -> tuple[Array, Array]:
        return mu, 1 + x * dispersion

    @staticmethod
    def _half_difference(xp: Any, mean: Array, mu: Array, dispersion: Array) -> Array:
        variance = mu * (1 + mu * dispersion)
        return call("count_half_difference", variance=variance, bend=4 * variance * dispersion)

    @staticmethod
    def _curvature(xp: Any, member: str, x: Array, mu: Array, dispersion: Array) -> Curvature:
        if member != "log_prob":
            return {}
        p = 1 / (1 + mu * dispersion)
        return {(1, 1): p * (dispersion * p + of_power(xp, x, mu) * (2 - p)), (1, 2): (mu - x) * p * p}

    @staticmethod
    def _estimate(data: Points) -> Estimate:
        exposure = data.known.get("exposure", 1.0)
        mu = data.given("mu", data.centre / data.given("exposure", 1.0))
        excess, squares = data.means(lambda x, mu, e: ((x - mu * e) ** 2 - x, (mu * e) ** 2), mu, exposure)
        return Estimate.near(mu=mu, dispersion=np.fmax(excess / squares, 0))
