"""The beta-binomial distribution."""

import functools
from typing import Any

import numpy as np

from distlib.core.arrays import Array
from distlib.dispatch.domains import SHAPE, Domain
from distlib.dispatch.formulas import with_slopes
from distlib.dispatch.kernels import call
from distlib.distributions.beta import slopes_of_mean
from distlib.model.estimation import FAR, Estimate, Limit, Search
from distlib.model.kernel_family import DiscreteFamily
from distlib.model.points import Points
from distlib.model.support import Support
from distlib.parameters.declaration import Parameter, family, parameter


def _slopes_of_mean(xp: Any, mean: Array, n: Array, alpha: Array, beta: Array) -> tuple[Array, ...]:
    return 0.0, *(n * slope for slope in slopes_of_mean(xp, alpha / (alpha + beta), alpha, beta))


def _toward(total: float, data: Points) -> dict[str, Array]:
    """Return the binomial law for a great total of the shapes, and for a small one that of all or nothing."""
    p = data.centre / data.given("n", None)
    return {"alpha": p * total, "beta": (1 - p) * total}


@family
class BetaBinomialDistribution(DiscreteFamily, law="BetaBinomial"):
    """The number of successes in `n` trials that share one probability, which has a beta distribution.

    The mass is ``comb(n, k) * B(k + alpha, n - k + beta) / B(alpha, beta)`` for k from 0 to `n`.

    Parameters
    ----------
    n : array_like
        The number of trials, a whole number from 0 to 1e8. A tail's cost grows at most with its root.
    alpha : array_like
        The beta distribution's shape at 0, from 1e-300 to 1e300.
    beta : array_like
        Its shape at 1, from 1e-300 to 1e300.
    """

    n: Parameter = parameter(Domain("a whole number from 0 to 1e8", 0, 10**8, whole=True))
    alpha: Parameter = parameter(SHAPE)
    beta: Parameter = parameter(SHAPE)

    _family_support = Support(0, "n")
    _search = Search(
        limits=(
            Limit({"alpha": np.inf, "beta": np.inf}, functools.partial(_toward, FAR**2)),
            Limit({"alpha": 0, "beta": 0}, functools.partial(_toward, FAR**-2)),
        )
    )

    @staticmethod
    @with_slopes(_slopes_of_mean)
    def _mean(xp: Any, n: Array, alpha: Array, beta: Array) -> Array:
        return n * alpha / (alpha + beta)

    @staticmethod
    def _variance(xp: Any, n: Array, alpha: Array, beta: Array) -> Array:
        total, least, most = alpha + beta, xp.minimum(alpha, beta), xp.maximum(alpha, beta)
        return n * least / total * (most / total) * ((total + n) / (total + 1))

    @staticmethod
    def _standard_deviation(xp: Any, n: Array, alpha: Array, beta: Array) -> Array:
        total = alpha + beta
        return xp.sqrt(n * ((total + n) / (total + 1))) * (xp.sqrt(alpha) * xp.sqrt(beta) / total)

    @staticmethod
    def _skewness(xp: Any, n: Array, alpha: Array, beta: Array) -> Array:
        total, lean = alpha + beta, (beta - alpha) / (xp.sqrt(alpha) * xp.sqrt(beta))
        skewness = lean * ((total + 2 * n) / (total + 2) * xp.sqrt((total + 1) / (total + n) / n))
        return xp.where(n > 0, skewness, xp.nan)

    @staticmethod
    def _excess_kurtosis(xp: Any, n: Array, alpha: Array, beta: Array) -> Array:
        total = alpha + beta
        # Every quotient is bounded, and the normal law's 3 has been subtracted on paper.
        per_trial, ratio = total / (total + n) / n, (total + 1) / (total + 2)
        gain = ratio * (per_trial * ((total - 1) / (total + 3)) + 6 / (total + 3))
        loss = ratio * per_trial * (total / (total + 3)) + (5 * total + 6) / (total + 2) / (total + 3)
        kurtosis = gain * total / xp.minimum(alpha, beta) * (total / xp.maximum(alpha, beta)) - 6 * loss
        return xp.where(n > 0, kurtosis, xp.nan)

    @staticmethod
    def _mode(xp: Any, n: Array, alpha: Array, beta: Array) -> Array:
        return call("beta_binomial_mode", n=n, alpha=alpha, beta=beta)

    @staticmethod
    def _estimate(data: Points) -> Estimate:
        n, trials = data.known["n"], data.given("n", None)
        p = data.centre / trials
        squares, pairs = data.means(lambda x, n, p: ((x - n * p) ** 2, n * (n - 1)), n, p)
        correlation = np.nan_to_num((squares / (p * (1 - p)) - trials) / pairs).clip(0.01 / trials, 0.9)
        total = 1 / correlation - 1
        return Estimate.near(alpha=p * total, beta=(1 - p) * total)
