"""The hypergeometric distribution."""

from collections.abc import Iterator
from typing import Any

from distlib.core.arrays import Array
from distlib.dispatch.domains import COUNT, require
from distlib.dispatch.kernels import in_doubles
from distlib.model.declaration import Parameter, family, parameter
from distlib.model.dtypes import CountRule
from distlib.model.kernel_family import DiscreteFamily
from distlib.model.parameters import Rule

_GREATEST_SUMMED_VARIANCE = 1e9


@family
class HypergeometricDistribution(DiscreteFamily, law="Hypergeometric"):
    """The number of successes in draws without replacement.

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

    _dtypes = CountRule(lambda population, successes, draws: (0, min(successes.greatest, draws.greatest)))

    def _rules(self, population: Array, successes: Array, draws: Array) -> Iterator[Rule]:
        yield successes <= population, "successes must be at most population", ("successes", "population")
        yield draws <= population, "draws must be at most population", ("draws", "population")

    def _check_tails(self) -> None:
        rule = "tails and quantiles are sums, and need a variance of at most 1e9"
        with in_doubles(self.variance) as (_, (variance,)):
            require(~(variance > _GREATEST_SUMMED_VARIANCE), rule, **self._parameters())

    @staticmethod
    def _mean(xp: Any, population: Array, successes: Array, draws: Array) -> Array:
        return draws * successes / xp.maximum(population, 1)

    @staticmethod
    def _variance(xp: Any, population: Array, successes: Array, draws: Array) -> Array:
        size = xp.maximum(population, 2)
        return successes * (population - successes) / size**2 * draws * (population - draws) / (size - 1)
