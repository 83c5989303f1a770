"""The beta distribution."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from distlib.core.arrays import Array
from distlib.dispatch.domains import POSITIVE, SHAPE, Domain, require
from distlib.dispatch.formulas import call_in, with_slopes
from distlib.dispatch.kernels import call
from distlib.model.estimation import Estimate
from distlib.model.kernel_family import ContinuousFamily
from distlib.model.moments import given_moments
from distlib.model.points import Points
from distlib.model.support import Support
from distlib.numerics.polygamma import log_gamma_derivative, rise_of_gap
from distlib.parameters.declaration import Parameter, family, parameter
from distlib.parameters.parametrized import labelled
from distlib.random.context import RngLike
from distlib.special.curvatures import Curvature
from distlib.special.entropy import NORMAL_ENTROPY, log_gamma_law

_INSIDE = Domain("above 0 and below 1", POSITIVE.low, 1 - 2.0**-53)


def slopes_of_mean(xp: Any, mean: Array, alpha: Array, beta: Array) -> tuple[Array, Array]:
    """Return those of ``alpha / (alpha + beta)``, of which the quotient rule would cancel the first."""
    total = alpha + beta
    return beta / total / total, -mean / total


@family
class BetaDistribution(ContinuousFamily, law="Beta"):
    """The beta distribution on the unit interval.

    The density is ``x**(alpha - 1) * (1 - x)**(beta - 1) / B(alpha, beta)``.

    Parameters
    ----------
    alpha : array_like
        The shape at 0, from 1e-300 to 1e300.
    beta : array_like
        The shape at 1, from 1e-300 to 1e300.
    """

    alpha: Parameter = parameter(SHAPE)
    beta: Parameter = parameter(SHAPE)

    _twin = "Beta", lambda law: (law.concentration1, law.concentration0)
    _family_support = Support(0, 1)
    _mirror = ("beta", "alpha")

    @classmethod
    def from_moments(cls, rng: RngLike = None, *, mean: ArrayLike, standard_deviation: ArrayLike) -> Self:
        """Return the beta distribution that has these moments.

        Parameters
        ----------
        rng : Generator, NumPy, CuPy or PyTorch generator, seed or None
            As for the constructor.
        mean : array_like
            Above 0 and below 1.
        standard_deviation : array_like
            Above 0 and below ``sqrt(mean * (1 - mean))``, which a law on just 0 and 1 would have.
        """
        moments = {"mean": mean, "standard_deviation": standard_deviation}
        with given_moments(mean, standard_deviation, _INSIDE) as (centre, spread):
            # The variance itself may underflow.
            total = centre / spread * ((1 - centre) / spread) - 1
            require(total > 0, "standard_deviation must be below sqrt(mean * (1 - mean))", **moments)
            alpha, beta = centre * total, (1 - centre) * total
            is_held = (np.minimum(alpha, beta) >= SHAPE.low) & (np.maximum(alpha, beta) <= SHAPE.high)
            require(is_held, f"the moments must give shapes {SHAPE.description}", **moments)
        return labelled(cls(rng=rng, alpha=alpha, beta=beta), (), **moments)

    @staticmethod
    @with_slopes(slopes_of_mean)
    def _mean(xp: Any, alpha: Array, beta: Array) -> Array:
        return alpha / (alpha + beta)

    @staticmethod
    def _standard_deviation(xp: Any, alpha: Array, beta: Array) -> Array:
        total = alpha + beta
        return xp.sqrt(alpha) * xp.sqrt(beta) / total / xp.sqrt(total + 1)

    @staticmethod
    def _skewness(xp: Any, alpha: Array, beta: Array) -> Array:
        total = alpha + beta
        return 2 * ((beta - alpha) / (xp.sqrt(alpha) * xp.sqrt(beta))) * (xp.sqrt(total + 1) / (total + 2))

    @staticmethod
    def _excess_kurtosis(xp: Any, alpha: Array, beta: Array) -> Array:
        total, lean = alpha + beta, (beta - alpha) / (xp.sqrt(alpha) * xp.sqrt(beta))
        return 6 * (lean * (lean / (total + 3)) * ((total + 1) / (total + 2)) - 1 / (total + 3))

    @staticmethod
    def _entropy(xp: Any, alpha: Array, beta: Array) -> Array:
        total = alpha + beta
        logarithms = (
            xp.log(xp.minimum(alpha, beta)) / 2 + xp.log(xp.maximum(alpha, beta) / total) / 2 - xp.log(total)
        )
        entropy, mean = log_gamma_law(xp, total)
        rest = sum(log_gamma_law(xp, alpha)) + sum(log_gamma_law(xp, beta)) - entropy - 2 * mean
        return NORMAL_ENTROPY + logarithms + (rest - (1 / alpha + 1 / beta - 2 / total))

    @staticmethod
    def _mode(xp: Any, alpha: Array, beta: Array) -> Array:
        rise, fall = alpha - 1, beta - 1
        at_end = xp.where((rise < 0) | (fall > 0), 0.0, xp.where(rise == fall, 0.5, 1.0))
        return xp.where((rise > 0) & (fall > 0), rise / (rise + fall), at_end)

    @staticmethod
    def _divergence(xp: Any, alpha: Array, beta: Array, other_alpha: Array, other_beta: Array) -> Array:
        return call_in(xp, "beta_divergence", own=(alpha, beta), other=(other_alpha, other_beta))

    @staticmethod
    def _stein_factors(xp: Any, x: Array, alpha: Array, beta: Array) -> tuple[Array, Array]:
        return x, (1 - x) / (alpha + beta)

    @staticmethod
    def _size_biased(xp: Any, alpha: Array, beta: Array) -> tuple[Array, ...]:
        return alpha + 1, beta

    @staticmethod
    def _half_difference(xp: Any, mean: Array, alpha: Array, beta: Array) -> Array:
        both, first, second = (call("log_beta", a=0.5, b=x) for x in (alpha + beta, alpha, beta))
        return xp.exp(both - first - second) / (alpha + beta)

    @staticmethod
    def _curvature(xp: Any, member: str, x: Array, alpha: Array, beta: Array) -> Curvature:
        if member != "log_prob":
            return {}
        total = alpha + beta
        # The trigamma function's rise from one shape to the total, which cancels if the other is small.
        first, second = (
            rise_of_gap(a, total, b, 1) - b / total / a for a, b in ((alpha, beta), (beta, alpha))
        )
        return {(1, 1): first, (1, 2): log_gamma_derivative(total, 2), (2, 2): second}

    @staticmethod
    def _estimate(data: Points) -> Estimate:
        total = data.centre / data.deviation * (1 - data.centre) / data.deviation - 1
        return Estimate.near(alpha=data.centre * total, beta=(1 - data.centre) * total)
