"""The inverse Gaussian distribution."""

import math
from typing import Any, Self

import numpy as np

from distlib.core.arrays import Array
from distlib.dispatch.domains import POSITIVE
from distlib.dispatch.formulas import with_slopes
from distlib.flat.arrays import where
from distlib.model.dtypes import FloatRule
from distlib.model.estimation import FAR, Estimate, Limit, Search
from distlib.model.kernel_family import ContinuousFamily
from distlib.model.points import Points
from distlib.parameters.declaration import Parameter, family, parameter
from distlib.special.entropy import NORMAL_ENTROPY
from distlib.special.gamma import regularized_gamma_q


def _scaled_exponential_integral(xp: Any, x: Array) -> Array:
    """Return ``exp(x) * E1(x)``: the limit of Q(a, x) / a, or before that underflows a continued fraction."""
    near = regularized_gamma_q(1e-30, x) * 1e30 * xp.exp(x)
    return xp.where(x < 500, near, 1 / (x + 1 - 1 / (x + 3 - 4 / (x + 5))))


def _slopes_of_entropy(xp: Any, entropy: Array, mu: Array, shape: Array) -> tuple[Array, Array]:
    x = xp.minimum(2 * shape / mu, 1e20)
    pull = 1.5 * x * _scaled_exponential_integral(xp, x)
    return pull / mu, (1 - pull) / shape


def _toward_levy(data: Points) -> dict[str, Array]:
    return {"mu": FAR * data.greatest, "shape": 0.455 * data.median}


@family
class InverseGaussianDistribution(ContinuousFamily, law="InverseGaussian"):
    """The inverse Gaussian, or Wald, distribution, with mean `mu` and variance ``mu**3 / shape``.

    The density is ``sqrt(shape / (2 * pi * x**3)) * exp(-shape * (x - mu)**2 / (2 * mu**2 * x))`` for x > 0.

    Parameters
    ----------
    mu : array_like
        The mean, above 0.
    shape : array_like
        Above 0, in the units of x. It is often written lambda, and is the `scale` of NumPy's ``wald``.
    """

    mu: Parameter = parameter(POSITIVE)
    shape: Parameter = parameter(POSITIVE)

    _search = Search(limits=(Limit({"mu": np.inf}, _toward_levy),))

    _dtypes = FloatRule(typical=("the lesser of mu and shape", lambda xp, mu, shape: xp.minimum(mu, shape)))

    @staticmethod
    def _mean(xp: Any, mu: Array, shape: Array) -> Array:
        return mu

    @staticmethod
    def _standard_deviation(xp: Any, mu: Array, shape: Array) -> Array:
        return mu * (xp.sqrt(mu) / xp.sqrt(shape))

    @staticmethod
    def _skewness(xp: Any, mu: Array, shape: Array) -> Array:
        return 3 * (xp.sqrt(mu) / xp.sqrt(shape))

    @staticmethod
    def _excess_kurtosis(xp: Any, mu: Array, shape: Array) -> Array:
        return 15 * (mu / shape)

    @staticmethod
    @with_slopes(_slopes_of_entropy)
    def _entropy(xp: Any, mu: Array, shape: Array) -> Array:
        # Below this ratio the law is Levy's, whose entropy does not depend on mu.
        ratio = xp.maximum(shape / mu, 1e-20)
        log_mu = xp.minimum(xp.log(mu), xp.log(shape) - math.log(1e-20))
        return (
            NORMAL_ENTROPY + 1.5 * (log_mu - _scaled_exponential_integral(xp, 2 * ratio)) - xp.log(shape) / 2
        )

    @staticmethod
    def _mode(xp: Any, mu: Array, shape: Array) -> Array:
        lean = 1.5 * (mu / shape)
        return xp.where(
            lean < 1, mu / (xp.hypot(1, lean) + lean), shape / (1.5 * (xp.hypot(1, 1 / lean) + 1))
        )

    def _plus(self, other: Self) -> Self:
        is_alike = self.shape / self.mu / self.mu == other.shape / other.mu / other.mu
        return self._copies(where(is_alike, 1 + other.mu / self.mu, np.nan))

    def _copies(self, n: Array) -> Self:
        return self._with(mu=n * self.mu, shape=n * n * self.shape)

    def _scaled_by(self, factor: Array) -> Self:
        return self._with(mu=factor * self.mu, shape=factor * self.shape)

    @staticmethod
    def _estimate(data: Points) -> Estimate:
        mu = data.given("mu", data.centre)
        return Estimate.exactly(mu=mu, shape=mu / data.mean(lambda x, mu: (x - mu) / mu * ((x - mu) / x), mu))
