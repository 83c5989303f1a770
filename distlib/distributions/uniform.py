"""The continuous uniform distribution."""

import math
from collections.abc import Iterator
from typing import Any

from distlib.core.arrays import Array
from distlib.dispatch.domains import FINITE
from distlib.model.estimation import Estimate, Search
from distlib.model.kernel_family import ContinuousFamily
from distlib.model.points import Points
from distlib.model.support import Support
from distlib.parameters.declaration import Parameter, family, parameter
from distlib.parameters.parametrized import Constraint
from distlib.special.lengths import log_distance, unit_for


@family
class UniformDistribution(ContinuousFamily, law="Uniform"):
    """The uniform distribution on an interval.

    The density is ``1 / (high - low)`` from `low` to `high`.

    Draws lie strictly between the bounds in every dtype. Where a dtype has no such value, they are the
    one nearest to `low`.

    Parameters
    ----------
    low : array_like, default 0
        The lower bound.
    high : array_like, default 1
        The upper bound, above `low`.
    """

    low: Parameter = parameter(FINITE, 0)
    high: Parameter = parameter(FINITE, 1)

    _twin = "Uniform", lambda law: (law.low, law.high)
    _family_support = Support("low", "high")
    _locations = ("low", "high")
    _search = Search(jumps=True)

    def _constraints(self, low: Array, high: Array) -> Iterator[Constraint]:
        yield low < high, "low must be below high", ("low", "high")

    @staticmethod
    def _mean(xp: Any, low: Array, high: Array) -> Array:
        return low / 2 + high / 2

    @staticmethod
    def _standard_deviation(xp: Any, low: Array, high: Array) -> Array:
        return (high / 2 - low / 2) / math.sqrt(3)

    @staticmethod
    def _variance(xp: Any, low: Array, high: Array) -> Array:
        return (high - low) * ((high - low) / 12)

    @staticmethod
    def _skewness(xp: Any, low: Array, high: Array) -> Array:
        return 0.0

    @staticmethod
    def _excess_kurtosis(xp: Any, low: Array, high: Array) -> Array:
        return -6 / 5

    @staticmethod
    def _entropy(xp: Any, low: Array, high: Array) -> Array:
        return log_distance(xp, low, high)

    @staticmethod
    def _mode(xp: Any, low: Array, high: Array) -> Array:
        return low / 2 + high / 2

    @staticmethod
    def _divergence(xp: Any, low: Array, high: Array, other_low: Array, other_high: Array) -> Array:
        unit = unit_for(xp, other_low, other_high)
        growth = ((low * unit - other_low * unit) + (other_high * unit - high * unit)) / (
            high * unit - low * unit
        )
        far = log_distance(xp, other_low, other_high) - log_distance(xp, low, high)
        covered = (other_low <= low) & (high <= other_high)
        return xp.where(covered, xp.where(xp.isinf(growth), far, xp.log1p(growth)), xp.inf)

    @staticmethod
    def _estimate(data: Points) -> Estimate:
        return Estimate.exactly(low=data.least, high=data.greatest)
