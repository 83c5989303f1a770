"""The Bernoulli distribution."""

from typing import Any

from distlib.core.arrays import Array
from distlib.dispatch.domains import NOT_NAN, PROBABILITY
from distlib.distributions.binomial import BinomialByLogits, BinomialDistribution
from distlib.model.estimation import Estimate
from distlib.model.kernel_family import DiscreteFamily, KernelFamily
from distlib.model.points import Points
from distlib.model.support import Support
from distlib.parameters.declaration import Parameter, family, parameter
from distlib.special import log_odds
from distlib.special.curvatures import Curvature, of_power


@family
class BernoulliDistribution(DiscreteFamily, law="Bernoulli"):
    """The outcome of one trial: 1 for a success, and 0 for a failure.

    The mass is ``p`` at 1 and ``1 - p`` at 0.

    Parameters
    ----------
    p : array_like
        The probability of success, from 0 to 1.
    """

    p: Parameter = parameter(PROBABILITY)

    _twin = "Bernoulli", lambda law: (law.probs,)
    _family_support = Support(0, 1)

    @staticmethod
    def _mean(xp: Any, p: Array) -> Array:
        return p

    @staticmethod
    def _variance(xp: Any, p: Array) -> Array:
        return p * (1 - p)

    @staticmethod
    def _skewness(xp: Any, p: Array) -> Array:
        return BinomialDistribution._skewness(xp, 1.0, p)

    @staticmethod
    def _excess_kurtosis(xp: Any, p: Array) -> Array:
        return BinomialDistribution._excess_kurtosis(xp, 1.0, p)

    @staticmethod
    def _entropy(xp: Any, p: Array) -> Array:
        return xp.where((p > 0) & (p < 1), -p * xp.log(p) - (1 - p) * xp.log1p(-p), 0.0)

    @staticmethod
    def _mode(xp: Any, p: Array) -> Array:
        return xp.where(p > 0.5, 1.0, 0.0)

    @staticmethod
    def _divergence(xp: Any, p: Array, other_p: Array) -> Array:
        return BinomialDistribution._divergence_at(xp, 1.0, p, other_p)

    def _equivalents(self) -> list[KernelFamily]:
        return [BinomialDistribution(None, 1, self.p, validate=False)]

    @staticmethod
    def _curvature(xp: Any, member: str, x: Array, p: Array) -> Curvature:
        return {(1, 1): of_power(xp, x, p) + of_power(xp, 1 - x, 1 - p)} if member == "log_prob" else {}

    @staticmethod
    def _estimate(data: Points) -> Estimate:
        return Estimate.exactly(p=data.centre)


@family
class BernoulliByLogits(DiscreteFamily, law="BernoulliByLogits"):
    """The same law with ``logits`` in the place of `p`, for PyTorch and JAX."""

    logits: Parameter = parameter(NOT_NAN)

    _form_of = BernoulliDistribution
    _twin = "Bernoulli", lambda law: (law.logits,)
    _family_support = Support(0, 1)

    _mean = staticmethod(log_odds.probability)
    _divergence = staticmethod(log_odds.divergence_of_trial)

    @staticmethod
    def _variance(xp: Any, logits: Array) -> Array:
        return log_odds.variance(xp, 1.0, logits)

    @staticmethod
    def _curvature(xp: Any, member: str, x: Array, logits: Array) -> Curvature:
        has_slope = 1.0 if member == "log_prob" else xp.where((x >= 0) & (x < 1), 1.0, 0.0)
        return {(1, 1): -log_odds.variance(xp, has_slope, logits)}

    @staticmethod
    def _skewness(xp: Any, logits: Array) -> Array:
        return BinomialByLogits._skewness(xp, 1.0, logits)

    @staticmethod
    def _excess_kurtosis(xp: Any, logits: Array) -> Array:
        return BinomialByLogits._excess_kurtosis(xp, 1.0, logits)

    @staticmethod
    def _entropy(xp: Any, logits: Array) -> Array:
        return log_odds.mean_of_trial(
            xp, logits, -log_odds.log_probability(xp, logits), -log_odds.log_probability(xp, -logits)
        )

    @staticmethod
    def _mode(xp: Any, logits: Array) -> Array:
        return xp.where(logits > 0, 1.0, 0.0)
