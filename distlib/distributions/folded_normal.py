"""The folded normal distribution."""

import math
from typing import Any

import numpy as np

from distlib.core.arrays import Array
from distlib.dispatch.domains import FINITE, POSITIVE
from distlib.dispatch.formulas import call_in, with_slopes
from distlib.dispatch.kernels import call
from distlib.model.dtypes import FloatRule
from distlib.model.estimation import Estimate, Search
from distlib.model.kernel_family import ContinuousFamily
from distlib.model.points import Points
from distlib.parameters.declaration import Parameter, family, parameter
from distlib.special.gamma import regularized_gamma_q


@with_slopes(lambda xp, gain, z: (-regularized_gamma_q(0.5, z * z / 2),))
def _gain(xp: Any, z: Array) -> Array:
    return call("folding_gain", z=z)


def _slope_of_entropy(xp: Any, entropy: Array, z: Array) -> tuple[Array]:
    # This is z exp(-z**2 / 2) E sech(z N), by the trapezoid rule, which converges geometrically here.
    step = 0.25 / xp.maximum(z, 1)
    nodes = (j * step for j in range(1, 121))
    total = 1 + 2 * sum(xp.exp(-t * t / 2) / xp.cosh(z * t) for t in nodes)
    return (xp.where(z < 40, z * xp.exp(-z * z / 2) * step * total / math.sqrt(2 * math.pi), 0.0),)


@with_slopes(_slope_of_entropy)
def _standard_entropy(xp: Any, z: Array) -> Array:
    return call("folded_normal_entropy", z=z)


def _fold(xp: Any, mu: Array, sigma: Array) -> tuple[Array, Array, Array, Array]:
    """Return |mu| and what folding adds to the mean, the density at zero, and the variance, for sigma = 1."""
    # Folding keeps the second moment. Past 40 deviations the gain is zero.
    z = xp.minimum(abs(mu) / sigma, 40)
    gain = _gain(xp, z)
    return z, gain, math.sqrt(2 / math.pi) * xp.exp(-z * z / 2), 1 - gain * (2 * z + gain)


@family
class FoldedNormalDistribution(ContinuousFamily, law="FoldedNormal"):
    """The folded normal distribution: the absolute value of a normal variable.

    The density is ``(phi((x - mu) / sigma) + phi((x + mu) / sigma)) / sigma`` for x >= 0, where phi is the
    standard normal density.

    Parameters
    ----------
    mu : array_like, default 0
        The mean before folding. 0 gives the half-normal.
    sigma : array_like, default 1
        The standard deviation before folding, above 0.
    """

    mu: Parameter = parameter(FINITE, 0)
    sigma: Parameter = parameter(POSITIVE, 1)

    _search = Search(squared=("mu",))
    _dtypes = FloatRule(offsets=("mu",), scales=("sigma",))

    @staticmethod
    def _mean(xp: Any, mu: Array, sigma: Array) -> Array:
        return abs(mu) + sigma * _gain(xp, abs(mu) / sigma)

    @staticmethod
    def _standard_deviation(xp: Any, mu: Array, sigma: Array) -> Array:
        *_, variance = _fold(xp, mu, sigma)
        return sigma * xp.sqrt(variance)

    @staticmethod
    def _skewness(xp: Any, mu: Array, sigma: Array) -> Array:
        z, gain, at_zero, variance = _fold(xp, mu, sigma)
        return (2 * gain * (z + gain) * (2 * z + gain) - at_zero) / variance**1.5

    @staticmethod
    def _excess_kurtosis(xp: Any, mu: Array, sigma: Array) -> Array:
        z, gain, at_zero, variance = _fold(xp, mu, sigma)
        cubic = 4 * z**3 + gain * (14 * z * z + gain * (12 * z + 3 * gain))
        return (4 * at_zero * (z + gain) - 2 * gain * cubic) / variance**2

    @staticmethod
    def _entropy(xp: Any, mu: Array, sigma: Array) -> Array:
        return _standard_entropy(xp, abs(mu) / sigma) + xp.log(sigma)

    @staticmethod
    def _mode(xp: Any, mu: Array, sigma: Array) -> Array:
        return call_in(xp, "folded_normal_mode", mu=mu, sigma=sigma)

    @staticmethod
    def _estimate(data: Points) -> Estimate:
        mu = np.array([data.centre, data.root_mean_square / 4])
        return Estimate(
            {"mu": mu, "sigma": np.array([data.deviation, data.root_mean_square])}, has_many_peaks=True
        )
