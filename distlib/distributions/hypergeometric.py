"""The hypergeometric distribution."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from distlib.core.arrays import Array
from distlib.core.cached import cached
from distlib.dispatch.domains import COUNT, require
from distlib.dispatch.kernels import call, in_doubles
from distlib.model.dtypes import CountRule
from distlib.model.estimation import Estimate
from distlib.model.kernel_family import DiscreteFamily
from distlib.model.points import Points
from distlib.model.support import Computed, Support
from distlib.parameters.declaration import Parameter, family, parameter
from distlib.parameters.parametrized import Constraint
from distlib.special.entropy import entropy_of_counts


@family
class HypergeometricDistribution(DiscreteFamily, law="Hypergeometric"):
    """The number of successes in draws without replacement.

    The mass is ``comb(successes, k) * comb(population - successes, draws - k) / comb(population, draws)``.

    Tails, intervals and quantiles are sums of masses, and are refused where the variance is above 1e9,
    which takes a population above 1.6e10. Masses, moments and samples have no such limit.

    Parameters
    ----------
    population : array_like
        The number of items, a whole number from 0 to 2**53.
    successes : array_like
        How many of them are successes.
    draws : array_like
        How many of them are drawn.
    """

    population: Parameter = parameter(COUNT)
    successes: Parameter = parameter(COUNT)
    draws: Parameter = parameter(COUNT)

    _family_support = Support(Computed(0, is_always_finite=True), Computed(np.inf, is_always_finite=True))
    _dtypes = CountRule(lambda population, successes, draws: (0, min(successes.greatest, draws.greatest)))
    _partial = ("entropy",)

    def _constraints(self, population: Array, successes: Array, draws: Array) -> Iterator[Constraint]:
        yield successes <= population, "successes must be at most population", ("successes", "population")
        yield draws <= population, "draws must be at most population", ("draws", "population")

    def _check_tails(self) -> None:
        # Only checked parameters are sure not to change.
        if not (self.validate and self._is_summable):
            with in_doubles(self._too_wide()) as (_, (too_wide,)):
                rule = "tails and quantiles are sums, and need a variance of at most 1e9"
                require(too_wide == 0, rule, **self._parameters())

    @cached
    def _is_summable(self) -> bool:
        with in_doubles(self._too_wide()) as (_, (too_wide,)):
            return not too_wide.any()

    def _too_wide(self) -> Array:
        with self._in_doubles() as (_, (population, successes, draws)):
            return call("hypergeometric_is_too_wide", population=population, successes=successes, draws=draws)

    @staticmethod
    def _mean(xp: Any, population: Array, successes: Array, draws: Array) -> Array:
        return draws * successes / xp.maximum(population, 1)

    @staticmethod
    def _variance(xp: Any, population: Array, successes: Array, draws: Array) -> Array:
        size = xp.maximum(population, 2)
        return successes * (population - successes) / size**2 * draws * (population - draws) / (size - 1)

    @staticmethod
    def _skewness(xp: Any, population: Array, successes: Array, draws: Array) -> Array:
        variance = HypergeometricDistribution._variance(xp, population, successes, draws)
        lean = (
            (population - 2 * successes)
            * (population - 2 * draws)
            / (population * xp.maximum(population - 2, 1))
        )
        return xp.where(variance > 0, lean / xp.sqrt(variance), xp.nan)

    @staticmethod
    def _excess_kurtosis(xp: Any, population: Array, successes: Array, draws: Array) -> Array:
        variance = HypergeometricDistribution._variance(xp, population, successes, draws)
        margins = successes * (population - successes) + draws * (population - draws)
        cumulant = population * (population + 1) - 6 * margins + 6 * (5 * population - 6) * variance
        # Three items or fewer leave two outcomes, and would make that 0 / 0.
        lean = xp.where(population > 3, cumulant / ((population - 2) * (population - 3)), 1 - 6 * variance)
        return xp.where(variance > 0, lean / variance, xp.nan)

    @staticmethod
    def _entropy(xp: Any, population: Array, successes: Array, draws: Array) -> Array:
        law, parameters = HypergeometricDistribution, (xp, population, successes, draws)
        deviation = xp.sqrt(law._variance(*parameters))
        return entropy_of_counts(xp, deviation, law._skewness(*parameters), law._excess_kurtosis(*parameters))

    @staticmethod
    def _mode(xp: Any, population: Array, successes: Array, draws: Array) -> Array:
        return call("whole_below", a=(successes, 1.0), b=(draws, 1.0), c=(population, 2.0))

    @staticmethod
    def _estimate(data: Points) -> Estimate:
        # Every parameter is whole, and so fixed. But a mixture or a zero-inflated law still asks.
        return Estimate.exactly()
