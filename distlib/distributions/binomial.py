"""The binomial distribution."""

from typing import Any, Self

import numpy as np

from distlib.core.arrays import Array
from distlib.dispatch.domains import COUNT, NOT_NAN, PROBABILITY
from distlib.dispatch.formulas import call_in
from distlib.dispatch.kernels import call
from distlib.flat.arrays import where
from distlib.model.estimation import Estimate
from distlib.model.kernel_family import DiscreteFamily
from distlib.model.points import Points
from distlib.model.support import Support
from distlib.parameters.declaration import Parameter, family, parameter
from distlib.special import log_odds
from distlib.special.curvatures import Curvature, of_power
from distlib.special.entropy import entropy_of_counts


@family
class BinomialDistribution(DiscreteFamily, law="Binomial"):
    """The number of successes in `n` independent trials.

    The mass is ``comb(n, k) * p**k * (1 - p)**(n - k)`` for k from 0 to `n`.

    Parameters
    ----------
    n : array_like
        The number of trials, a whole number from 0 to 2**53.
    p : array_like
        Each trial's probability of success, from 0 to 1.

    Examples
    --------
    >>> float(BinomialDistribution(n=1000, p=0.3).inverse_survival_probability(1e-17))
    427.0
    """

    n: Parameter = parameter(COUNT)
    p: Parameter = parameter(PROBABILITY)

    _twin = "Binomial", lambda law: (law.total_count, law.probs)
    _family_support = Support(0, "n")
    _partial = ("entropy", "divergence")

    @staticmethod
    def _mean(xp: Any, n: Array, p: Array) -> Array:
        return n * p

    @staticmethod
    def _variance(xp: Any, n: Array, p: Array) -> Array:
        return n * p * (1 - p)

    @staticmethod
    def _skewness(xp: Any, n: Array, p: Array) -> Array:
        variance = BinomialDistribution._variance(xp, n, p)
        return xp.where(variance > 0, (1 - 2 * p) / xp.sqrt(variance), xp.nan)

    @staticmethod
    def _excess_kurtosis(xp: Any, n: Array, p: Array) -> Array:
        variance = BinomialDistribution._variance(xp, n, p)
        return xp.where(variance > 0, (1 - 6 * p * (1 - p)) / variance, xp.nan)

    @staticmethod
    def _entropy(xp: Any, n: Array, p: Array) -> Array:
        law, parameters = BinomialDistribution, (xp, n, p)
        deviation = xp.sqrt(law._variance(*parameters))
        return entropy_of_counts(xp, deviation, law._skewness(*parameters), law._excess_kurtosis(*parameters))

    @staticmethod
    def _mode(xp: Any, n: Array, p: Array) -> Array:
        return xp.maximum(call("whole_below", a=(n, 1.0), b=(p, 0.0), c=(1.0, 0.0)), 0)

    @staticmethod
    def _divergence(xp: Any, n: Array, p: Array, other_n: Array, other_p: Array) -> Array:
        return xp.where(n == other_n, BinomialDistribution._divergence_at(xp, n, p, other_p), xp.nan)

    @staticmethod
    def _divergence_at(xp: Any, n: Array, p: Array, other_p: Array) -> Array:
        rise = n * (other_p - p)
        successes = call_in(xp, "deviance_by_rise", x=n * p, mean=n * other_p, rise=rise)
        failures = call_in(xp, "deviance_by_rise", x=n * (1 - p), mean=n * (1 - other_p), rise=-rise)
        return successes + failures

    def _plus(self, other: Self) -> Self:
        return self._with(n=self.n + other.n, p=where(self.p == other.p, self.p, np.nan))

    def _copies(self, n: Array) -> Self:
        return self._with(n=n * self.n)

    def _thinned(self, p: Array) -> Self:
        return self._with(p=p * self.p)

    @staticmethod
    def _stein_factors(xp: Any, x: Array, n: Array, p: Array) -> tuple[Array, Array]:
        return n - x, p

    @staticmethod
    def _half_difference(xp: Any, mean: Array, n: Array, p: Array) -> Array:
        return call("count_half_difference", variance=mean * (1 - p), bend=-4 * p * (1 - p))

    @staticmethod
    def _curvature(xp: Any, member: str, x: Array, n: Array, p: Array) -> Curvature:
        return {(2, 2): of_power(xp, x, p) + of_power(xp, n - x, 1 - p)} if member == "log_prob" else {}

    @staticmethod
    def _estimate(data: Points) -> Estimate:
        return Estimate.exactly(p=data.centre / data.given("n", None))


@family
class BinomialByLogits(DiscreteFamily, law="BinomialByLogits"):
    """The same law with ``logits`` in the place of `p`, for PyTorch and JAX."""

    n: Parameter = parameter(COUNT)
    logits: Parameter = parameter(NOT_NAN)

    _form_of = BinomialDistribution
    _twin = "Binomial", lambda law: (law.total_count, law.logits)
    _family_support = Support(0, "n")
    _partial = ("entropy", "divergence")

    @staticmethod
    def _mean(xp: Any, n: Array, logits: Array) -> Array:
        return n * log_odds.probability(xp, logits)

    @staticmethod
    def _variance(xp: Any, n: Array, logits: Array) -> Array:
        return log_odds.variance(xp, n, logits)

    @staticmethod
    def _curvature(xp: Any, member: str, x: Array, n: Array, logits: Array) -> Curvature:
        return {(2, 2): -log_odds.variance(xp, n, logits)} if member == "log_prob" else {}

    @staticmethod
    def _skewness(xp: Any, n: Array, logits: Array) -> Array:
        deviation = xp.sqrt(n) * log_odds.deviation(xp, logits)
        return xp.where(deviation > 0, log_odds.lean(xp, logits) / deviation, xp.nan)

    @staticmethod
    def _excess_kurtosis(xp: Any, n: Array, logits: Array) -> Array:
        variance = log_odds.variance(xp, n, logits)
        return xp.where(variance > 0, 1 / variance - 6 / n, xp.nan)

    @staticmethod
    def _entropy(xp: Any, n: Array, logits: Array) -> Array:
        law, parameters = BinomialByLogits, (xp, n, logits)
        deviation = xp.sqrt(law._variance(*parameters))
        return entropy_of_counts(xp, deviation, law._skewness(*parameters), law._excess_kurtosis(*parameters))

    @staticmethod
    def _mode(xp: Any, n: Array, logits: Array) -> Array:
        return BinomialDistribution._mode(xp, n, log_odds.probability(xp, logits))

    @staticmethod
    def _divergence(xp: Any, n: Array, logits: Array, other_n: Array, other: Array) -> Array:
        total = xp.where(n == 0, 0.0, n * log_odds.divergence_of_trial(xp, logits, other))
        return xp.where(n == other_n, total, xp.nan)
