"""The truncated normal distribution."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

from distlib.core.arrays import Array
from distlib.dispatch.domains import FINITE, NOT_NAN, POSITIVE
from distlib.dispatch.kernels import call
from distlib.model.dtypes import FloatRule
from distlib.model.estimation import Estimate, Search
from distlib.model.kernel_family import ContinuousFamily
from distlib.model.points import Points
from distlib.model.support import Support
from distlib.parameters.declaration import Parameter, family, parameter
from distlib.parameters.parametrized import Rule


class _Summaries(NamedTuple):
    mean: Array
    deviation: Array
    skewness: Array
    excess_kurtosis: Array
    entropy: Array


def _summaries(mu: Array, sigma: Array, low: Array, high: Array) -> _Summaries:
    return _Summaries(*call("truncated_normal_summaries", mu=mu, sigma=sigma, low=low, high=high))


@family
class TruncatedNormalDistribution(ContinuousFamily, law="TruncatedNormal"):
    """The truncated normal distribution: a normal variable, given that it lies in an interval.

    The density is ``exp(-((x - mu) / sigma)**2 / 2)`` from `low` to `high`, over its integral there.

    Parameters
    ----------
    mu : array_like, default 0
        The mean before truncation, within 1e100 sigma of the interval.
    sigma : array_like, default 1
        The standard deviation before truncation, above 0.
    low : array_like, default -inf
        The lower bound, in the units of the draws and not in deviations.
    high : array_like, default inf
        The upper bound, at least 1e-100 sigma above `low`.
    """

    mu: Parameter = parameter(FINITE, 0)
    sigma: Parameter = parameter(POSITIVE, 1)
    low: Parameter = parameter(NOT_NAN, -math.inf)
    high: Parameter = parameter(NOT_NAN, math.inf)

    _family_support = Support("low", "high")
    _locations = ("mu", "low", "high")
    _search = Search(jumps=True)
    _dtypes = FloatRule(scales=("sigma",))

    def _rules(self, mu: Array, sigma: Array, low: Array, high: Array) -> Iterator[Rule]:
        yield low < high, "low must be below high", ("low", "high")
        yield (
            high - low >= sigma * 1e-100,
            "high - low must be at least 1e-100 sigma",
            ("low", "high", "sigma"),
        )
        near = ((low - mu) * 1e-100 <= sigma) & ((mu - high) * 1e-100 <= sigma)
        yield near, "mu must be within 1e100 sigma of the interval", self._names

    @staticmethod
    def _mean(xp: Any, mu: Array, sigma: Array, low: Array, high: Array) -> Array:
        return _summaries(mu, sigma, low, high).mean

    @staticmethod
    def _standard_deviation(xp: Any, mu: Array, sigma: Array, low: Array, high: Array) -> Array:
        return _summaries(mu, sigma, low, high).deviation

    @staticmethod
    def _skewness(xp: Any, mu: Array, sigma: Array, low: Array, high: Array) -> Array:
        return _summaries(mu, sigma, low, high).skewness

    @staticmethod
    def _excess_kurtosis(xp: Any, mu: Array, sigma: Array, low: Array, high: Array) -> Array:
        return _summaries(mu, sigma, low, high).excess_kurtosis

    @staticmethod
    def _entropy(xp: Any, mu: Array, sigma: Array, low: Array, high: Array) -> Array:
        return _summaries(mu, sigma, low, high).entropy

    @staticmethod
    def _mode(xp: Any, mu: Array, sigma: Array, low: Array, high: Array) -> Array:
        return xp.minimum(xp.maximum(mu, low), high)

    @staticmethod
    def _estimate(data: Points) -> Estimate:
        return Estimate.near(mu=data.centre, sigma=data.deviation, low=data.least, high=data.greatest)
