"""The negative binomial distribution."""

import math
from typing import Any, Self

import numpy as np

from distlib.core.arrays import Array
from distlib.dispatch.domains import FINITE, POSITIVE_PROBABILITY, SHAPE, Domain
from distlib.dispatch.extents import Extent
from distlib.dispatch.formulas import call_in, only_at
from distlib.dispatch.kernels import call
from distlib.distributions.logarithmic import LogarithmicDistribution
from distlib.flat.arrays import where
from distlib.model.dtypes import CountRule
from distlib.model.estimation import FAR, Estimate, Limit, Search
from distlib.model.kernel_family import DiscreteFamily
from distlib.model.points import Points
from distlib.model.support import COUNTS
from distlib.numerics.polygamma import rise_of_gap
from distlib.parameters.declaration import Parameter, family, parameter
from distlib.special import log_odds
from distlib.special.curvatures import Curvature, of_power
from distlib.special.entropy import entropy_of_counts, gamma_entropy

POSSIBLE_LOGITS = Domain("a number, or inf", FINITE.low, math.inf)
"""The log odds of a success that must come in the end."""


def _reach(r: Extent, p: Extent) -> tuple[float, float]:
    # Bernstein's inequality, for an upper tail that falls like that of a gamma law of scale 1 / p.
    failures = r.greatest * (1 - p.least)
    return 0, (failures + 12 * math.sqrt(failures) + 70) / p.least


def _curvature_in_r(x: Array, r: Array) -> Array:
    """Return ``trigamma(r + x) - trigamma(r)``."""
    return rise_of_gap(r, r + x, x, 1) - x / (r + x) / r


def _toward_poisson(data: Points) -> dict[str, Array]:
    return {"p": 1 - 2.0**-53, "r": data.centre * 2.0**53}


def _toward_log_series(data: Points) -> dict[str, Array]:
    return {"r": 1 / FAR, "p": 1 / (1 + data.centre)}


@family
class NegativeBinomialDistribution(DiscreteFamily, law="NegativeBinomial"):
    """The number of failures before the `r`-th success.

    The mass is ``gamma(k + r) / (gamma(r) * k!) * p**r * (1 - p)**k`` for k from 0.

    Parameters
    ----------
    r : array_like
        The number of successes, from 1e-300 to 1e300. It need not be whole.
    p : array_like
        Each trial's probability of success, above 0 and at most 1.
    """

    r: Parameter = parameter(SHAPE)
    p: Parameter = parameter(POSITIVE_PROBABILITY)

    _twin = "NegativeBinomial", lambda law: (law.total_count, 1 - law.probs)
    _family_support = COUNTS
    _search = Search(
        limits=(
            Limit({"p": 1, "r": np.inf}, _toward_poisson),
            Limit({"r": 0}, _toward_log_series, needs_truncation=True),
        )
    )
    _dtypes = CountRule(_reach, unbounded=True)
    _partial = ("entropy", "divergence")

    @staticmethod
    def _mean(xp: Any, r: Array, p: Array) -> Array:
        return r * (1 - p) / p

    @staticmethod
    def _standard_deviation(xp: Any, r: Array, p: Array) -> Array:
        return xp.sqrt(r) * xp.sqrt(1 - p) / p

    @staticmethod
    def _variance(xp: Any, r: Array, p: Array) -> Array:
        return r * (1 - p) / p / p

    @staticmethod
    def _skewness(xp: Any, r: Array, p: Array) -> Array:
        return xp.where(p < 1, (2 - p) / xp.sqrt(1 - p) / xp.sqrt(r), xp.nan)

    @staticmethod
    def _excess_kurtosis(xp: Any, r: Array, p: Array) -> Array:
        return xp.where(p < 1, (6 + p * p / (1 - p)) / r, xp.nan)

    @staticmethod
    def _entropy(xp: Any, r: Array, p: Array) -> Array:
        law = NegativeBinomialDistribution
        deviation = law._standard_deviation(xp, r, p)
        series = entropy_of_counts(xp, deviation, law._skewness(xp, r, p), law._excess_kurtosis(xp, r, p))
        # The gamma law of the same shape and variance is off by about this power of p.
        smooth = p ** xp.minimum(r, 2) < 1e-16
        return xp.where(smooth, gamma_entropy(xp, r) + xp.log1p(-p) / 2 - xp.log(p), series)

    @staticmethod
    def _mode(xp: Any, r: Array, p: Array) -> Array:
        return xp.maximum(call("whole_below", a=(r, -1.0), b=(1.0, -p), c=(p, 0.0)), 0)

    @staticmethod
    def _divergence(xp: Any, r: Array, p: Array, other_r: Array, other_p: Array) -> Array:
        closed = NegativeBinomialDistribution._divergence_at(xp, r, p, other_p)
        return xp.where(r == other_r, only_at(xp, closed, r, other_r), xp.nan)

    @staticmethod
    def _divergence_at(xp: Any, r: Array, p: Array, other_p: Array) -> Array:
        successes = call_in(xp, "deviance_of_products", x=r, top=(other_p, 1.0), bottom=(p, 1.0))
        failures = call_in(xp, "deviance_by_rise", x=1 - p, mean=1 - other_p, rise=p - other_p)
        # Either of r / p and failures / p could overflow alone.
        return successes + failures / xp.sqrt(p) * r / xp.sqrt(p)

    def _plus(self, other: Self) -> Self:
        return self._with(r=where(self.p == other.p, self.r + other.r, np.nan))

    def _copies(self, n: Array) -> Self:
        return self._with(r=n * self.r)

    def _clusters(self) -> tuple[Array, LogarithmicDistribution | None]:
        return -self.r * np.log(self.p), LogarithmicDistribution(None, 1 - self.p) if self.p < 1 else None

    def _thinned(self, p: Array) -> Self:
        return self._with(p=self.p / (self.p + p * (1 - self.p)))

    @staticmethod
    def _stein_factors(xp: Any, x: Array, r: Array, p: Array) -> tuple[Array, Array]:
        return x + r, (1 - p) / p

    @staticmethod
    def _half_difference(xp: Any, mean: Array, r: Array, p: Array) -> Array:
        return call("count_half_difference", variance=mean / p, bend=4 * (1 - p) / p / p)

    @staticmethod
    def _curvature(xp: Any, member: str, x: Array, r: Array, p: Array) -> Curvature:
        if member != "log_prob":
            return {}
        return {
            (1, 1): _curvature_in_r(x, r),
            (1, 2): 1 / p,
            (2, 2): of_power(xp, r, p) + of_power(xp, x, 1 - p),
        }

    @staticmethod
    def _estimate(data: Points) -> Estimate:
        r = data.given("r", data.centre / np.maximum(data.deviation**2 / data.centre - 1, 0.01))
        return Estimate.near(r=r, p=r / (r + data.centre))


@family
class NegativeBinomialByLogits(DiscreteFamily, law="NegativeBinomialByLogits"):
    """The same law with ``logits`` in the place of `p`, for PyTorch and JAX."""

    r: Parameter = parameter(SHAPE)
    logits: Parameter = parameter(POSSIBLE_LOGITS)

    _form_of = NegativeBinomialDistribution
    _twin = "NegativeBinomial", lambda law: (law.total_count, -law.logits)
    _family_support = COUNTS
    _partial = ("entropy", "divergence")

    @staticmethod
    def _mean(xp: Any, r: Array, logits: Array) -> Array:
        return r * xp.exp(-logits)

    @staticmethod
    def _variance(xp: Any, r: Array, logits: Array) -> Array:
        return r * xp.exp(-logits) / log_odds.probability(xp, logits)

    @staticmethod
    def _curvature(xp: Any, member: str, x: Array, r: Array, logits: Array) -> Curvature:
        if member != "log_prob":
            return {}
        across, in_logits = log_odds.probability(xp, -logits), -log_odds.variance(xp, r + x, logits)
        return {(1, 1): _curvature_in_r(x, r), (1, 2): across, (2, 2): in_logits}

    @staticmethod
    def _skewness(xp: Any, r: Array, logits: Array) -> Array:
        q = log_odds.probability(xp, -logits)
        return xp.where(q > 0, (1 + q) / xp.sqrt(q) / xp.sqrt(r), xp.nan)

    @staticmethod
    def _excess_kurtosis(xp: Any, r: Array, logits: Array) -> Array:
        return xp.where(logits < xp.inf, (6 + log_odds.probability(xp, logits) * xp.exp(logits)) / r, xp.nan)

    @staticmethod
    def _entropy(xp: Any, r: Array, logits: Array) -> Array:
        # The series that this takes are for wide laws, to which a rounded p does no harm.
        return xp.where(
            logits < 0, NegativeBinomialDistribution._entropy(xp, r, log_odds.probability(xp, logits)), xp.nan
        )

    @staticmethod
    def _mode(xp: Any, r: Array, logits: Array) -> Array:
        return xp.maximum(xp.ceil((r - 1) * xp.exp(-logits)) - 1, 0)

    @staticmethod
    def _divergence(xp: Any, r: Array, logits: Array, other_r: Array, other: Array) -> Array:
        closed = r * NegativeBinomialByLogits._divergence_to_success(xp, logits, other)
        return xp.where(r == other_r, only_at(xp, closed, r, other_r), xp.nan)

    @staticmethod
    def _divergence_to_success(xp: Any, logits: Array, other: Array) -> Array:
        # Each success takes 1 / p trials on average.
        return log_odds.divergence_of_trial(xp, logits, other) / log_odds.probability(xp, logits)
