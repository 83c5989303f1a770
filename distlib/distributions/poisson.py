"""The Poisson distribution."""

import math
from typing import Any, Self

from distlib.core.arrays import Array
from distlib.dispatch.domains import RATE
from distlib.dispatch.extents import Extent
from distlib.dispatch.formulas import call_in
from distlib.dispatch.kernels import call
from distlib.distributions.skellam import SkellamDistribution
from distlib.model.dtypes import CountRule
from distlib.model.estimation import Estimate, Search
from distlib.model.kernel_family import DiscreteFamily, KernelFamily
from distlib.model.points import Points
from distlib.model.support import COUNTS
from distlib.parameters.declaration import Parameter, family, parameter
from distlib.special.curvatures import Curvature, of_power
from distlib.special.entropy import entropy_of_counts


def _reach(rate: Extent) -> tuple[float, float]:
    # Bernstein's inequality.
    return 0, rate.greatest + 12 * math.sqrt(rate.greatest) + 47


@family
class PoissonDistribution(DiscreteFamily, law="Poisson"):
    """The Poisson distribution: the number of events that occur independently at a constant rate.

    The mass is ``rate**k * exp(-rate) / k!`` for k from 0.

    Parameters
    ----------
    rate : array_like
        The mean, from 0 to 1e300. Sampling needs it below about 2**53.
    """

    rate: Parameter = parameter(RATE)

    _twin = "Poisson", lambda law: (law.rate,)
    _has_exact_mean = True
    _has_unit_clusters = True
    _family_support = COUNTS
    _search = Search(exposed="rate")
    _dtypes = CountRule(_reach, unbounded=True)
    _partial = ("entropy",)

    @staticmethod
    def _mean(xp: Any, rate: Array) -> Array:
        return rate

    @staticmethod
    def _variance(xp: Any, rate: Array) -> Array:
        return rate

    @staticmethod
    def _skewness(xp: Any, rate: Array) -> Array:
        return xp.where(rate > 0, 1 / xp.sqrt(rate), xp.nan)

    @staticmethod
    def _excess_kurtosis(xp: Any, rate: Array) -> Array:
        return xp.where(rate > 0, 1 / rate, xp.nan)

    @staticmethod
    def _entropy(xp: Any, rate: Array) -> Array:
        return entropy_of_counts(xp, xp.sqrt(rate), 1 / xp.sqrt(rate), 1 / rate)

    @staticmethod
    def _mode(xp: Any, rate: Array) -> Array:
        return xp.maximum(xp.ceil(rate) - 1, 0)

    @staticmethod
    def _divergence(xp: Any, rate: Array, other_rate: Array) -> Array:
        return call_in(xp, "deviance_by_rise", x=rate, mean=other_rate, rise=other_rate - rate)

    def _equivalents(self) -> list[KernelFamily]:
        return [self, SkellamDistribution(None, self.rate, 0.0, validate=False)]

    def _plus(self, other: Self) -> Self:
        return self._with(rate=self.rate + other.rate)

    def _copies(self, n: Array) -> Self:
        return self._with(rate=n * self.rate)

    def _clusters(self) -> tuple[Array, None]:
        return self.rate, None

    def _thinned(self, p: Array) -> Self:
        return self._with(rate=p * self.rate)

    @staticmethod
    def _stein_factors(xp: Any, x: Array, rate: Array) -> tuple[Array, Array]:
        return rate, 1.0

    @staticmethod
    def _half_difference(xp: Any, mean: Array, rate: Array) -> Array:
        return call("count_half_difference", variance=rate, bend=0.0)

    @staticmethod
    def _curvature(xp: Any, member: str, x: Array, rate: Array) -> Curvature:
        return {(1, 1): of_power(xp, x, rate)} if member == "log_prob" else {}

    @staticmethod
    def _estimate(data: Points) -> Estimate:
        return Estimate.exactly(rate=data.centre / data.given("exposure", 1.0))
