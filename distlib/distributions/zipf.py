"""The Zipf distribution."""

from typing import Any

from distlib.core.arrays import Array
from distlib.dispatch.domains import NOT_NEGATIVE, POSITIVE_COUNT
from distlib.dispatch.formulas import call_in, only_at
from distlib.model.estimation import Estimate
from distlib.model.kernel_family import DiscreteFamily
from distlib.model.points import Points
from distlib.model.support import Support
from distlib.parameters.declaration import Parameter, family, parameter

# Beyond this exponent only the ranks 1 and 2 count, and the variance may underflow.
_STEEP = 200


@family
class ZipfDistribution(DiscreteFamily, law="Zipf"):
    """Zipf's law: a rank from 1 to `n`, with probability in proportion to ``rank ** -exponent``.

    The mass is ``k**-exponent / sum(j**-exponent for j in range(1, n + 1))``.

    Parameters
    ----------
    n : array_like
        The number of ranks, a whole number from 1 to 2**53.
    exponent : array_like
        At least 0.
    """

    n: Parameter = parameter(POSITIVE_COUNT)
    exponent: Parameter = parameter(NOT_NEGATIVE)

    _family_support = Support(1, "n")
    _partial = ("skewness", "excess_kurtosis")

    @staticmethod
    def _mean(xp: Any, n: Array, exponent: Array) -> Array:
        return call_in(xp, "zipf_mean", n=n, exponent=exponent)

    @staticmethod
    def _variance(xp: Any, n: Array, exponent: Array) -> Array:
        return call_in(xp, "zipf_variance", n=n, exponent=exponent)

    @staticmethod
    def _standard_deviation(xp: Any, n: Array, exponent: Array) -> Array:
        return call_in(xp, "zipf_deviation", n=n, exponent=exponent)

    @staticmethod
    def _skewness(xp: Any, n: Array, exponent: Array) -> Array:
        of_uniform = xp.where(exponent == 0, only_at(xp, 0.0, exponent), xp.nan)
        known = xp.where(exponent > _STEEP, xp.exp2(exponent / 2), of_uniform)
        return xp.where(n > 1, known, xp.nan)

    @staticmethod
    def _excess_kurtosis(xp: Any, n: Array, exponent: Array) -> Array:
        return xp.where((n > 1) & (exponent > _STEEP), xp.exp2(exponent), xp.nan)

    @staticmethod
    def _mode(xp: Any, n: Array, exponent: Array) -> Array:
        return 1.0

    @staticmethod
    def _estimate(data: Points) -> Estimate:
        return Estimate.near(exponent=1.0)
