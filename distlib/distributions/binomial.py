"""The binomial distribution."""

from typing import Any

from distlib.core.arrays import Array
from distlib.dispatch.domains import COUNT, PROBABILITY
from distlib.model.declaration import Parameter, family, parameter
from distlib.model.dtypes import CountRule
from distlib.model.kernel_family import DiscreteFamily


@family
class BinomialDistribution(DiscreteFamily, law="Binomial"):
    """The number of successes in `n` independent trials.

    Parameters
    ----------
    n : array_like
        The number of trials, a whole number from 0 to 2**53.
    p : array_like
        Each trial's probability of success, from 0 to 1.

    Examples
    --------
    >>> float(BinomialDistribution(n=1000, p=0.3).inverse_survival_probability(1e-17))
    427.0
    """

    n: Parameter = parameter(COUNT)
    p: Parameter = parameter(PROBABILITY)

    _dtypes = CountRule(lambda n, p: (0, n.greatest))

    @staticmethod
    def _mean(xp: Any, n: Array, p: Array) -> Array:
        return n * p

    @staticmethod
    def _variance(xp: Any, n: Array, p: Array) -> Array:
        return n * p * (1 - p)
