"""The Zipf distribution."""

from typing import Any

from distlib.core.arrays import Array
from distlib.dispatch.domains import NOT_NEGATIVE, POSITIVE_COUNT
from distlib.dispatch.kernels import call
from distlib.model.declaration import Parameter, family, parameter
from distlib.model.dtypes import CountRule
from distlib.model.kernel_family import DiscreteFamily


@family
class ZipfDistribution(DiscreteFamily, law="Zipf"):
    """Zipf's law: a rank from 1 to `n`, with probability in proportion to ``rank ** -exponent``.

    Parameters
    ----------
    n : array_like
        The number of ranks, a whole number from 1 to 2**53.
    exponent : array_like
        At least 0.
    """

    n: Parameter = parameter(POSITIVE_COUNT)
    exponent: Parameter = parameter(NOT_NEGATIVE)

    _dtypes = CountRule(lambda n, exponent: (1, n.greatest))

    @staticmethod
    def _mean(xp: Any, n: Array, exponent: Array) -> Array:
        return call("zipf_mean", n=n, exponent=exponent)

    @staticmethod
    def _variance(xp: Any, n: Array, exponent: Array) -> Array:
        return call("zipf_variance", n=n, exponent=exponent)

    @staticmethod
    def _standard_deviation(xp: Any, n: Array, exponent: Array) -> Array:
        return call("zipf_deviation", n=n, exponent=exponent)
