"""The geometric distribution."""

from typing import Any

from distlib.core.arrays import Array
from distlib.dispatch.domains import POSITIVE_PROBABILITY
from distlib.distributions.negative_binomial import (
    POSSIBLE_LOGITS,
    NegativeBinomialByLogits,
    NegativeBinomialDistribution,
)
from distlib.model.dtypes import CountRule
from distlib.model.estimation import Estimate
from distlib.model.kernel_family import DiscreteFamily, KernelFamily
from distlib.model.points import Points
from distlib.model.support import COUNTS
from distlib.parameters.declaration import Parameter, family, parameter
from distlib.special import log_odds
from distlib.special.curvatures import Curvature, of_power


@family
class GeometricDistribution(DiscreteFamily, law="Geometric"):
    """The number of failures before the first success. It starts at 0, where NumPy's and SciPy's start at 1.

    The mass is ``p * (1 - p)**k`` for k from 0.

    Parameters
    ----------
    p : array_like
        Each trial's probability of success, above 0 and at most 1.
    """

    p: Parameter = parameter(POSITIVE_PROBABILITY)

    _twin = "Geometric", lambda law: (law.probs,)
    _family_support = COUNTS
    _dtypes = CountRule(lambda p: (0, 70 / p.least), unbounded=True)

    @staticmethod
    def _mean(xp: Any, p: Array) -> Array:
        return (1 - p) / p

    @staticmethod
    def _standard_deviation(xp: Any, p: Array) -> Array:
        return xp.sqrt(1 - p) / p

    @staticmethod
    def _variance(xp: Any, p: Array) -> Array:
        return (1 - p) / p / p

    @staticmethod
    def _skewness(xp: Any, p: Array) -> Array:
        return xp.where(p < 1, (2 - p) / xp.sqrt(1 - p), xp.nan)

    @staticmethod
    def _excess_kurtosis(xp: Any, p: Array) -> Array:
        return xp.where(p < 1, 6 + p * p / (1 - p), xp.nan)

    @staticmethod
    def _entropy(xp: Any, p: Array) -> Array:
        return xp.where(p < 1, -xp.log(p) - (1 - p) * (xp.log1p(-p) / p), 0.0)

    @staticmethod
    def _mode(xp: Any, p: Array) -> Array:
        return 0.0

    @staticmethod
    def _divergence(xp: Any, p: Array, other_p: Array) -> Array:
        return NegativeBinomialDistribution._divergence_at(xp, 1.0, p, other_p)

    def _equivalents(self) -> list[KernelFamily]:
        return [NegativeBinomialDistribution(None, 1.0, self.p, validate=False)]

    @staticmethod
    def _half_difference(xp: Any, mean: Array, p: Array) -> Array:
        return mean / (2 - p)

    @staticmethod
    def _mean_minimum(xp: Any, mean: Array, p: Array) -> Array:
        return mean * (1 - p) / (2 - p)

    @staticmethod
    def _expected_shortfall(xp: Any, level: Array, p: Array) -> Array:
        # The quantile plus the area beyond it, which is the same on both sides of a step.
        log_rest, log_failure = xp.log1p(-level), xp.log1p(-p)
        steps = xp.maximum(xp.ceil(log_rest / log_failure), 1.0)
        return xp.where(
            p == 1, 0 * level, steps - 1 + xp.exp(steps * log_failure - xp.maximum(log_rest, -40.0)) / p
        )

    @staticmethod
    def _curvature(xp: Any, member: str, x: Array, p: Array) -> Curvature:
        if member == "log_prob":
            return {(1, 1): of_power(xp, x, 1 - p) - 1 / p / p}
        return {(1, 1): of_power(xp, xp.floor(x) + 1, 1 - p)} if member == "log_sf" else {}

    @staticmethod
    def _estimate(data: Points) -> Estimate:
        return Estimate.exactly(p=1 / (1 + data.centre))


@family
class GeometricByLogits(DiscreteFamily, law="GeometricByLogits"):
    """The same law with ``logits`` in the place of `p`, for PyTorch and JAX."""

    logits: Parameter = parameter(POSSIBLE_LOGITS)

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
    def _curvature(xp: Any, member: str, x: Array, logits: Array) -> Curvature:
        trials = xp.maximum(xp.floor(x) + 1, 0)
        return {} if member == "log_cdf" else {(1, 1): -log_odds.variance(xp, trials, logits)}

    @staticmethod
    def _skewness(xp: Any, logits: Array) -> Array:
        return NegativeBinomialByLogits._skewness(xp, 1.0, logits)

    @staticmethod
    def _excess_kurtosis(xp: Any, logits: Array) -> Array:
        return NegativeBinomialByLogits._excess_kurtosis(xp, 1.0, logits)

    @staticmethod
    def _entropy(xp: Any, logits: Array) -> Array:
        of_failures = -xp.exp(-logits) * log_odds.log_probability(xp, -logits)
        of_failures = xp.where(logits < -700, 1.0, xp.where(logits < xp.inf, of_failures, 0.0))
        return of_failures - log_odds.log_probability(xp, logits)

    @staticmethod
    def _mode(xp: Any, logits: Array) -> Array:
        return 0.0

    @staticmethod
    def _divergence(xp: Any, logits: Array, other: Array) -> Array:
        return NegativeBinomialByLogits._divergence_to_success(xp, logits, other)
