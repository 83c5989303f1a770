"""The triangular distribution."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from distlib.core.arrays import Array
from distlib.dispatch.domains import FINITE
from distlib.distributions.trapezoidal import TrapezoidalDistribution
from distlib.model.estimation import Estimate, Search
from distlib.model.kernel_family import ContinuousFamily
from distlib.model.points import Points
from distlib.model.support import Support
from distlib.parameters.declaration import Parameter, family, parameter
from distlib.parameters.parametrized import Constraint
from distlib.special.lengths import log_distance


@family
class TriangularDistribution(ContinuousFamily, law="Triangular"):
    """The triangular distribution.

    The density is ``2 / (high - low)`` at `mode`, and falls in straight lines to 0 at `low` and `high`.

    Parameters
    ----------
    low : array_like
        The lower bound.
    mode : array_like
        The peak, from `low` to `high`.
    high : array_like
        The upper bound, above `low`.
    """

    low: Parameter = parameter(FINITE)
    mode: Parameter = parameter(FINITE)
    high: Parameter = parameter(FINITE)

    _family_support = Support("low", "high")
    _locations = ("low", "mode", "high")
    _search = Search(kinks=("mode",))

    def _constraints(self, low: Array, mode: Array, high: Array) -> Iterator[Constraint]:
        yield low < high, "low must be below high", ("low", "high")
        yield (low <= mode) & (mode <= high), "mode must be from low to high", self._names

    @staticmethod
    def _mean(xp: Any, low: Array, mode: Array, high: Array) -> Array:
        return (low / 4 + high / 4 + mode / 4) / 0.75

    @staticmethod
    def _standard_deviation(xp: Any, low: Array, mode: Array, high: Array) -> Array:
        # In quarters, so that no length overflows.
        rise, fall = mode / 4 - low / 4, high / 4 - mode / 4
        return xp.hypot(xp.hypot(rise, fall), rise + fall) / 1.5

    @staticmethod
    def _skewness(xp: Any, low: Array, mode: Array, high: Array) -> Array:
        return TrapezoidalDistribution._skewness(xp, low, mode, mode, high)

    @staticmethod
    def _excess_kurtosis(xp: Any, low: Array, mode: Array, high: Array) -> Array:
        return -3 / 5

    @staticmethod
    def _entropy(xp: Any, low: Array, mode: Array, high: Array) -> Array:
        return log_distance(xp, low, high) + (0.5 - math.log(2))

    @staticmethod
    def _estimate(data: Points) -> Estimate:
        margin = (data.greatest - data.least) / np.sqrt(1 + data.size)
        return Estimate.near(low=data.least - margin, mode=data.median, high=data.greatest + margin)
