"""The discrete uniform distribution."""

from collections.abc import Iterator
from typing import Any

from distlib.core.arrays import Array
from distlib.dispatch.domains import INTEGER
from distlib.model.estimation import Estimate
from distlib.model.kernel_family import DiscreteFamily
from distlib.model.points import Points
from distlib.model.support import Support
from distlib.parameters.declaration import Parameter, family, parameter
from distlib.parameters.parametrized import Constraint


@family
class UniformDiscreteDistribution(DiscreteFamily, law="UniformDiscrete"):
    """The discrete uniform distribution on the integers from `low` to `high`, both included.

    The mass of each is ``1 / (high - low + 1)``.

    Parameters
    ----------
    low : array_like
        The least value, a whole number of at least -2**53.
    high : array_like
        The greatest value, from `low` to 2**53.
    """

    low: Parameter = parameter(INTEGER)
    high: Parameter = parameter(INTEGER)

    _family_support = Support("low", "high")

    def _constraints(self, low: Array, high: Array) -> Iterator[Constraint]:
        yield low <= high, "low must be at most high", ("low", "high")

    @staticmethod
    def _mean(xp: Any, low: Array, high: Array) -> Array:
        return (low + high) / 2

    @staticmethod
    def _variance(xp: Any, low: Array, high: Array) -> Array:
        return (high - low) * (high - low + 2) / 12

    @staticmethod
    def _skewness(xp: Any, low: Array, high: Array) -> Array:
        return xp.where(low < high, 0.0, xp.nan)

    @staticmethod
    def _excess_kurtosis(xp: Any, low: Array, high: Array) -> Array:
        return xp.where(low < high, -6 / 5 * (1 + 2 / ((high - low) * (high - low + 2))), xp.nan)

    @staticmethod
    def _entropy(xp: Any, low: Array, high: Array) -> Array:
        return xp.log1p(high - low)

    @staticmethod
    def _mode(xp: Any, low: Array, high: Array) -> Array:
        return low

    @staticmethod
    def _divergence(xp: Any, low: Array, high: Array, other_low: Array, other_high: Array) -> Array:
        growth = ((low - other_low) + (other_high - high)) / (high - low + 1)
        return xp.where((other_low <= low) & (high <= other_high), xp.log1p(growth), xp.inf)

    @staticmethod
    def _stein_factors(xp: Any, x: Array, low: Array, high: Array) -> tuple[Array, Array]:
        return high - x, (x - low + 1) / 2

    @staticmethod
    def _half_difference(xp: Any, mean: Array, low: Array, high: Array) -> Array:
        return (high - low) * ((high - low + 2) / (high - low + 1)) / 6

    @staticmethod
    def _estimate(data: Points) -> Estimate:
        # Every parameter is whole, and so fixed. But a mixture or a zero-inflated law still asks.
        return Estimate.exactly()
