"""The log-uniform distribution."""

from collections.abc import Iterator
from typing import Any

from distlib.core.arrays import Array
from distlib.dispatch.domains import POSITIVE
from distlib.dispatch.formulas import call_in
from distlib.model.dtypes import FloatRule
from distlib.model.estimation import Estimate, Search
from distlib.model.kernel_family import ContinuousFamily
from distlib.model.points import Points
from distlib.model.support import Support
from distlib.parameters.declaration import Parameter, family, parameter
from distlib.parameters.parametrized import Constraint
from distlib.special.lengths import log_growth


@family
class LogUniformDistribution(ContinuousFamily, law="LogUniform"):
    """The log-uniform distribution, or reciprocal distribution: its logarithm is uniform.

    The density is ``1 / (x * log(high / low))`` from `low` to `high`.

    Parameters
    ----------
    low : array_like
        The lower bound, above 0.
    high : array_like
        The upper bound, above `low`.
    """

    low: Parameter = parameter(POSITIVE)
    high: Parameter = parameter(POSITIVE)

    _family_support = Support("low", "high")
    _search = Search(jumps=True)
    _dtypes = FloatRule(scales=("low", "high"))

    def _constraints(self, low: Array, high: Array) -> Iterator[Constraint]:
        yield low < high, "low must be below high", ("low", "high")

    @staticmethod
    def _mean(xp: Any, low: Array, high: Array) -> Array:
        return call_in(xp, "log_uniform_mean", low=low, high=high)

    @staticmethod
    def _standard_deviation(xp: Any, low: Array, high: Array) -> Array:
        return call_in(xp, "log_uniform_deviation", low=low, high=high)

    @staticmethod
    def _skewness(xp: Any, low: Array, high: Array) -> Array:
        return call_in(xp, "log_uniform_skewness_and_kurtosis", low=low, high=high)[0]

    @staticmethod
    def _excess_kurtosis(xp: Any, low: Array, high: Array) -> Array:
        return call_in(xp, "log_uniform_skewness_and_kurtosis", low=low, high=high)[1]

    @staticmethod
    def _entropy(xp: Any, low: Array, high: Array) -> Array:
        return (xp.log(low) + xp.log(high)) / 2 + xp.log(log_growth(xp, low, high))

    @staticmethod
    def _mode(xp: Any, low: Array, high: Array) -> Array:
        return low

    @staticmethod
    def _divergence(xp: Any, low: Array, high: Array, other_low: Array, other_high: Array) -> Array:
        margins = log_growth(xp, other_low, low) + log_growth(xp, high, other_high)
        covered = (other_low <= low) & (high <= other_high)
        return xp.where(covered, xp.log1p(margins / log_growth(xp, low, high)), xp.inf)

    @staticmethod
    def _estimate(data: Points) -> Estimate:
        return Estimate.exactly(low=data.least, high=data.greatest)
