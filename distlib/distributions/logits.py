"""The laws of trials by the log odds of success, ``log(p / (1 - p))``, for PyTorch and JAX.

Each is another form of the family that it names as its ``_form_of``, with ``logits`` in the place of ``p``.
"""

import math
from typing import Any

from distlib.core.arrays import Array
from distlib.dispatch.domains import COUNT, FINITE, NOT_NAN, SHAPE, Domain
from distlib.dispatch.formulas import call_in, only_at
from distlib.distributions.bernoulli import BernoulliDistribution
from distlib.distributions.binomial import BinomialDistribution
from distlib.distributions.geometric import GeometricDistribution
from distlib.distributions.negative_binomial import NegativeBinomialDistribution
from distlib.model.kernel_family import DiscreteFamily
from distlib.model.support import COUNTS, Support
from distlib.parameters.declaration import Parameter, family, parameter
from distlib.special.entropy import entropy_of_counts

_POSSIBLE = Domain("a number, or inf", FINITE.low, math.inf)


def _odds_of_rarer(xp: Any, logits: Array) -> Array:
    # `abs` would have no slope at zero.
    return xp.exp(xp.where(logits > 0, -logits, logits))


def _p(xp: Any, logits: Array) -> Array:
    odds = _odds_of_rarer(xp, logits)
    return xp.where(logits > 0, 1.0, odds) / (1 + odds)


def _log_p(xp: Any, logits: Array) -> Array:
    return xp.where(logits > 0, 0.0, logits) - xp.log1p(_odds_of_rarer(xp, logits))


def _lean(xp: Any, logits: Array) -> Array:
    """Return ``1 - 2 p``."""
    below, above = xp.expm1(logits), xp.expm1(-logits)
    return xp.where(logits > 0, above / (2 + above), -below / (2 + below))


def _deviation(xp: Any, logits: Array) -> Array:
    """Return that of one trial."""
    return _odds_of_rarer(xp, logits / 2) / (1 + _odds_of_rarer(xp, logits))


def _mean_of_trial(xp: Any, logits: Array, success: Array, failure: Array) -> Array:
    """Return the mean of a function of one trial, to which an impossible outcome adds nothing."""
    p, q = _p(xp, logits), _p(xp, -logits)
    return xp.where(p > 0, p * success, 0.0) + xp.where(q > 0, q * failure, 0.0)


def _divergence_of_trial(xp: Any, logits: Array, other: Array) -> Array:
    p, q, other_p, other_q = (_p(xp, z) for z in (logits, -logits, other, -other))
    rise = p * other_q * xp.expm1(other - logits)
    near = call_in(xp, "deviance_by_rise", x=p, mean=other_p, rise=rise)
    near = near + call_in(xp, "deviance_by_rise", x=q, mean=other_q, rise=-rise)
    ratios = (_log_p(xp, sign * logits) - _log_p(xp, sign * other) for sign in (1, -1))
    return xp.where(
        (abs(other - logits) < 1) & (abs(logits) < 700), near, _mean_of_trial(xp, logits, *ratios)
    )


@family
class BinomialByLogits(DiscreteFamily, law="BinomialByLogits"):
    """The binomial distribution."""

    n: Parameter = parameter(COUNT)
    logits: Parameter = parameter(NOT_NAN)

    _form_of = BinomialDistribution
    _twin = "Binomial", lambda law: (law.total_count, law.logits)
    _family_support = Support(0, "n")
    _partial = ("entropy", "divergence")

    @staticmethod
    def _mean(xp: Any, n: Array, logits: Array) -> Array:
        return n * _p(xp, logits)

    @staticmethod
    def _variance(xp: Any, n: Array, logits: Array) -> Array:
        return n * _deviation(xp, logits) ** 2

    @staticmethod
    def _curvature(xp: Any, member: str, x: Array, n: Array, logits: Array) -> dict[tuple[int, int], Array]:
        return {(2, 2): -BinomialByLogits._variance(xp, n, logits)} if member == "log_prob" else {}

    @staticmethod
    def _skewness(xp: Any, n: Array, logits: Array) -> Array:
        deviation = xp.sqrt(n) * _deviation(xp, logits)
        return xp.where(deviation > 0, _lean(xp, logits) / deviation, xp.nan)

    @staticmethod
    def _excess_kurtosis(xp: Any, n: Array, logits: Array) -> Array:
        variance = BinomialByLogits._variance(xp, n, logits)
        return xp.where(variance > 0, 1 / variance - 6 / n, xp.nan)

    @staticmethod
    def _entropy(xp: Any, n: Array, logits: Array) -> Array:
        law, parameters = BinomialByLogits, (xp, n, logits)
        deviation = xp.sqrt(law._variance(*parameters))
        return entropy_of_counts(xp, deviation, law._skewness(*parameters), law._excess_kurtosis(*parameters))

    @staticmethod
    def _mode(xp: Any, n: Array, logits: Array) -> Array:
        return BinomialDistribution._mode(xp, n, _p(xp, logits))

    @staticmethod
    def _divergence(xp: Any, n: Array, logits: Array, other_n: Array, other: Array) -> Array:
        total = xp.where(n == 0, 0.0, n * _divergence_of_trial(xp, logits, other))
        return xp.where(n == other_n, total, xp.nan)


@family
class BernoulliByLogits(DiscreteFamily, law="BernoulliByLogits"):
    """The outcome of one trial."""

    logits: Parameter = parameter(NOT_NAN)

    _form_of = BernoulliDistribution
    _twin = "Bernoulli", lambda law: (law.logits,)
    _family_support = Support(0, 1)

    _mean = staticmethod(_p)
    _divergence = staticmethod(_divergence_of_trial)

    @staticmethod
    def _variance(xp: Any, logits: Array) -> Array:
        return BinomialByLogits._variance(xp, 1.0, logits)

    @staticmethod
    def _curvature(xp: Any, member: str, x: Array, logits: Array) -> dict[tuple[int, int], Array]:
        has_slope = 1.0 if member == "log_prob" else xp.where((x >= 0) & (x < 1), 1.0, 0.0)
        return {(1, 1): -BinomialByLogits._variance(xp, has_slope, logits)}

    @staticmethod
    def _skewness(xp: Any, logits: Array) -> Array:
        return BinomialByLogits._skewness(xp, 1.0, logits)

    @staticmethod
    def _excess_kurtosis(xp: Any, logits: Array) -> Array:
        return BinomialByLogits._excess_kurtosis(xp, 1.0, logits)

    @staticmethod
    def _entropy(xp: Any, logits: Array) -> Array:
        return _mean_of_trial(xp, logits, -_log_p(xp, logits), -_log_p(xp, -logits))

    @staticmethod
    def _mode(xp: Any, logits: Array) -> Array:
        return xp.where(logits > 0, 1.0, 0.0)


@family
class NegativeBinomialByLogits(DiscreteFamily, law="NegativeBinomialByLogits"):
    """The number of failures before the `r`-th success."""

    r: Parameter = parameter(SHAPE)
    logits: Parameter = parameter(_POSSIBLE)

    _form_of = NegativeBinomialDistribution
    _twin = "NegativeBinomial", lambda law: (law.total_count, -law.logits)
    _family_support = COUNTS
    _partial = ("entropy", "divergence")

    @staticmethod
    def _mean(xp: Any, r: Array, logits: Array) -> Array:
        return r * xp.exp(-logits)

    @staticmethod
    def _variance(xp: Any, r: Array, logits: Array) -> Array:
        return r * xp.exp(-logits) / _p(xp, logits)

    @staticmethod
    def _curvature(xp: Any, member: str, x: Array, r: Array, logits: Array) -> dict[tuple[int, int], Array]:
        of_mass = {(1, 2): _p(xp, -logits), (2, 2): -BinomialByLogits._variance(xp, r + x, logits)}
        return of_mass if member == "log_prob" else {}

    @staticmethod
    def _skewness(xp: Any, r: Array, logits: Array) -> Array:
        q = _p(xp, -logits)
        return xp.where(q > 0, (1 + q) / xp.sqrt(q) / xp.sqrt(r), xp.nan)

    @staticmethod
    def _excess_kurtosis(xp: Any, r: Array, logits: Array) -> Array:
        return xp.where(logits < xp.inf, (6 + _p(xp, logits) * xp.exp(logits)) / r, xp.nan)

    @staticmethod
    def _entropy(xp: Any, r: Array, logits: Array) -> Array:
        # The series that this takes are for wide laws, to which a rounded p does no harm.
        return xp.where(logits < 0, NegativeBinomialDistribution._entropy(xp, r, _p(xp, logits)), xp.nan)

    @staticmethod
    def _mode(xp: Any, r: Array, logits: Array) -> Array:
        return xp.maximum(xp.ceil((r - 1) * xp.exp(-logits)) - 1, 0)

    @staticmethod
    def _divergence(xp: Any, r: Array, logits: Array, other_r: Array, other: Array) -> Array:
        closed = r * GeometricByLogits._divergence(xp, logits, other)
        return xp.where(r == other_r, only_at(xp, closed, r, other_r), xp.nan)


@family
class GeometricByLogits(DiscreteFamily, law="GeometricByLogits"):
    """The number of failures before the first success."""

    logits: Parameter = parameter(_POSSIBLE)

    _form_of = GeometricDistribution
    _twin = "Geometric", lambda law: (law.logits,)
    _family_support = COUNTS

    @staticmethod
    def _mean(xp: Any, logits: Array) -> Array:
        return NegativeBinomialByLogits._mean(xp, 1.0, logits)

    @staticmethod
    def _variance(xp: Any, logits: Array) -> Array:
        return NegativeBinomialByLogits._variance(xp, 1.0, logits)

    @staticmethod
    def _curvature(xp: Any, member: str, x: Array, logits: Array) -> dict[tuple[int, int], Array]:
        trials = xp.maximum(xp.floor(x) + 1, 0)
        return {} if member == "log_cdf" else {(1, 1): -BinomialByLogits._variance(xp, trials, logits)}

    @staticmethod
    def _skewness(xp: Any, logits: Array) -> Array:
        return NegativeBinomialByLogits._skewness(xp, 1.0, logits)

    @staticmethod
    def _excess_kurtosis(xp: Any, logits: Array) -> Array:
        return NegativeBinomialByLogits._excess_kurtosis(xp, 1.0, logits)

    @staticmethod
    def _entropy(xp: Any, logits: Array) -> Array:
        of_failures = -xp.exp(-logits) * _log_p(xp, -logits)
        return xp.where(logits < -700, 1.0, xp.where(logits < xp.inf, of_failures, 0.0)) - _log_p(xp, logits)

    @staticmethod
    def _mode(xp: Any, logits: Array) -> Array:
        return 0.0

    @staticmethod
    def _divergence(xp: Any, logits: Array, other: Array) -> Array:
        # There are 1 / p trials on average.
        return _divergence_of_trial(xp, logits, other) / _p(xp, logits)


BY_LOGITS = BernoulliByLogits, BinomialByLogits, GeometricByLogits, NegativeBinomialByLogits
