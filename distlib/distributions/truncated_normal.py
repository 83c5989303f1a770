"""The truncated normal distribution."""

import math
from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from distlib.core.arrays import Array
from distlib.dispatch.domains import FINITE, NOT_NAN, POSITIVE
from distlib.dispatch.formulas import with_slopes
from distlib.dispatch.kernels import call
from distlib.flat.arrays import polynomial, where
from distlib.model.dtypes import FloatRule
from distlib.model.estimation import FAR, Estimate, Limit, Search
from distlib.model.kernel_family import ContinuousFamily
from distlib.model.points import Points
from distlib.model.support import Support
from distlib.numerics.influence import influence
from distlib.parameters.declaration import Parameter, family, parameter
from distlib.parameters.parametrized import Constraint


class _Summaries(NamedTuple):
    mean: Array
    deviation: Array
    skewness: Array
    excess_kurtosis: Array
    entropy: Array


def _summaries(mu: Array, sigma: Array, low: Array, high: Array) -> _Summaries:
    return _Summaries(*call("truncated_normal_summaries", mu=mu, sigma=sigma, low=low, high=high))


def _slopes(
    name: str, xp: Any, summary: Array, mu: Array, sigma: Array, low: Array, high: Array
) -> list[Array]:
    """Return a summary's partial derivatives, from the density at the bounds and the higher moments."""
    # In deviations from the peak, where no digits are lost to a distant or a narrow window.
    peak = xp.minimum(xp.maximum(mu, low), high)
    centre, a, b = ((x - peak) / sigma for x in (mu, low, high))
    law = TruncatedNormalDistribution(None, centre, 1.0, a, b, validate=False)

    def at(x: Array) -> Array:
        """Return the summary's slope in the mass that a bound lets in."""
        if name == "entropy":
            return 1 - law.entropy - law.log_density(x)
        mean, unit, coefficients = influence(law, name)
        return polynomial((x - mean) / unit, coefficients)

    in_low, in_high = (
        where(law.density(x) > 0, sign * law.density(x) * at(x), 0.0) for sign, x in ((-1, a), (1, b))
    )
    if name in ("skewness", "excess_kurtosis"):
        # Neither changes under a shift or a scaling. That cancels in a narrow or distant window.
        is_sound = (b - a > 0.1) & (abs(centre) < 10)
        scaling = sum(
            where(xp.isinf(x), 0.0, (x - centre) * slope) for x, slope in ((a, in_low), (b, in_high))
        )
        in_mu, in_sigma = (where(is_sound, -x, xp.nan) for x in (in_low + in_high, scaling))
    else:
        # These are covariances with X and with (X - mu)**2.
        offset, deviation = law.mean - centre, law.standard_deviation
        second, third = deviation**2, law.skewness * deviation**3
        with_square = third + 2 * offset * second
        of_variance = (law.excess_kurtosis + 2) * second**2 + 2 * offset * third
        in_mu, in_sigma = {
            "mean": (second, with_square),
            "standard_deviation": (third / (2 * deviation), of_variance / (2 * deviation)),
            "entropy": (with_square / 2, of_variance / 2 + offset * with_square),
        }[name]
        # Far in a tail the influence of the nearer bound cancels, but a shift of everything is known.
        rest = (name == "mean") - in_mu
        in_low, in_high = (
            where(centre < -1, rest - in_high, in_low),
            where(centre > 1, rest - in_low, in_high),
        )
    unit = 1.0 if name in ("mean", "standard_deviation") else sigma
    return [x / unit for x in (in_mu, in_sigma, in_low, in_high)]


def _toward_exponential(data: Points) -> dict[str, Array]:
    """Return a law whose log-density is straight between the bounds, with the slope mu / sigma**2."""
    low, high = data.given("low", data.least), data.given("high", data.greatest)
    slope = 1 / (high - data.centre) - 1 / (data.centre - low)
    slope = np.copysign(np.maximum(abs(slope), 1e-3 / data.deviation), slope)
    sigma = data.deviation * FAR**0.5
    return {"sigma": sigma, "mu": slope * sigma * sigma, "low": low, "high": high}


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
    _search = Search(jumps=True, limits=(Limit({"sigma": np.inf, "mu": np.inf}, _toward_exponential),))
    _dtypes = FloatRule(scales=("sigma",))

    def _constraints(self, mu: Array, sigma: Array, low: Array, high: Array) -> Iterator[Constraint]:
        yield low < high, "low must be below high", ("low", "high")
        yield (
            high - low >= sigma * 1e-100,
            "high - low must be at least 1e-100 sigma",
            ("low", "high", "sigma"),
        )
        near = ((low - mu) * 1e-100 <= sigma) & ((mu - high) * 1e-100 <= sigma)
        yield near, "mu must be within 1e100 sigma of the interval", self._names

    @staticmethod
    @with_slopes(partial(_slopes, "mean"))
    def _mean(xp: Any, mu: Array, sigma: Array, low: Array, high: Array) -> Array:
        return _summaries(mu, sigma, low, high).mean

    @staticmethod
    @with_slopes(partial(_slopes, "standard_deviation"))
    def _standard_deviation(xp: Any, mu: Array, sigma: Array, low: Array, high: Array) -> Array:
        return _summaries(mu, sigma, low, high).deviation

    @staticmethod
    @with_slopes(partial(_slopes, "skewness"))
    def _skewness(xp: Any, mu: Array, sigma: Array, low: Array, high: Array) -> Array:
        return _summaries(mu, sigma, low, high).skewness

    @staticmethod
    @with_slopes(partial(_slopes, "excess_kurtosis"))
    def _excess_kurtosis(xp: Any, mu: Array, sigma: Array, low: Array, high: Array) -> Array:
        return _summaries(mu, sigma, low, high).excess_kurtosis

    @staticmethod
    @with_slopes(partial(_slopes, "entropy"))
    def _entropy(xp: Any, mu: Array, sigma: Array, low: Array, high: Array) -> Array:
        return _summaries(mu, sigma, low, high).entropy

    @staticmethod
    def _mode(xp: Any, mu: Array, sigma: Array, low: Array, high: Array) -> Array:
        return xp.minimum(xp.maximum(mu, low), high)

    @staticmethod
    def _estimate(data: Points) -> Estimate:
        return Estimate.near(mu=data.centre, sigma=data.deviation, low=data.least, high=data.greatest)
