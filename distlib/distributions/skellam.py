"""The Skellam distribution."""

from typing import Any, Self

import numpy as np

from distlib.core.arrays import Array
from distlib.core.storage import INT64, Storage
from distlib.dispatch.domains import Domain
from distlib.dispatch.kernels import call
from distlib.flat.arrays import where
from distlib.model.dtypes import TailRule
from distlib.model.estimation import Estimate
from distlib.model.kernel_family import DiscreteFamily
from distlib.model.points import Points
from distlib.model.support import Computed, Support
from distlib.parameters.declaration import Parameter, family, parameter
from distlib.special.entropy import entropy_of_counts

# A greater rate's counts could pass 2**53, and their difference would lose its last bits.
_RATE = Domain("from 0 to 2**52", 0, 2.0**52)


class _DifferenceRule(TailRule):
    """Both tails are unbounded, but at any rates they fit int64."""

    def needs_check(self, storage: Storage) -> bool:
        return storage is not INT64


@family
class SkellamDistribution(DiscreteFamily, law="Skellam"):
    """The Skellam distribution: one Poisson count less another that is independent of it.

    The mass is ``exp(-rate1 - rate2) * (rate1 / rate2)**(k / 2) * I(abs(k), 2 * sqrt(rate1 * rate2))`` for
    every integer k, where I is the modified Bessel function of the first kind.

    Parameters
    ----------
    rate1, rate2 : array_like
        The means of the first count and of the one that is subtracted, from 0 to 2**52.
    """

    rate1: Parameter = parameter(_RATE)
    rate2: Parameter = parameter(_RATE)

    _family_support = Support(Computed(-np.inf), Computed(np.inf))
    _dtypes = _DifferenceRule()
    _partial = ("entropy",)

    @staticmethod
    def _mean(xp: Any, rate1: Array, rate2: Array) -> Array:
        return rate1 - rate2

    @staticmethod
    def _variance(xp: Any, rate1: Array, rate2: Array) -> Array:
        return rate1 + rate2

    @staticmethod
    def _skewness(xp: Any, rate1: Array, rate2: Array) -> Array:
        return (rate1 - rate2) / (rate1 + rate2) / xp.sqrt(rate1 + rate2)

    @staticmethod
    def _excess_kurtosis(xp: Any, rate1: Array, rate2: Array) -> Array:
        return xp.where(rate1 + rate2 > 0, 1 / (rate1 + rate2), xp.nan)

    @staticmethod
    def _entropy(xp: Any, rate1: Array, rate2: Array) -> Array:
        skewness = SkellamDistribution._skewness(xp, rate1, rate2)
        return entropy_of_counts(xp, xp.sqrt(rate1 + rate2), skewness, 1 / (rate1 + rate2))

    @staticmethod
    def _mode(xp: Any, rate1: Array, rate2: Array) -> Array:
        return call("skellam_mode", rate1=rate1, rate2=rate2)

    def _plus(self, other: Self) -> Self:
        return self._with(rate1=self.rate1 + other.rate1, rate2=self.rate2 + other.rate2)

    def _copies(self, n: Array) -> Self:
        return self._with(rate1=n * self.rate1, rate2=n * self.rate2)

    def _scaled_by(self, factor: Array) -> Self:
        rate1, rate2 = where(factor > 0, (self.rate1, self.rate2), (self.rate2, self.rate1))
        return self._with(rate1=rate1, rate2=rate2)

    @staticmethod
    def _estimate(data: Points) -> Estimate:
        variance = np.maximum(data.deviation**2, 1.1 * abs(data.centre))
        return Estimate.near(rate1=(variance + data.centre) / 2, rate2=(variance - data.centre) / 2)
