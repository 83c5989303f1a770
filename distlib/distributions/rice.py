"""The Rice distribution."""

import math
from typing import Any

import numpy as np

from distlib.core.arrays import Array
from distlib.dispatch.domains import NOT_NEGATIVE, POSITIVE
from distlib.dispatch.formulas import call_in, with_slopes
from distlib.dispatch.kernels import call
from distlib.flat.arrays import polynomial
from distlib.model.dtypes import FloatRule
from distlib.model.estimation import Estimate, Search
from distlib.model.kernel_family import ContinuousFamily
from distlib.model.points import Points
from distlib.parameters.declaration import Parameter, family, parameter
from distlib.special.bessel import scaled_bessel_i


def _slope_of_variance(xp: Any, variance: Array, z: Array) -> tuple[Array]:
    bessels = scaled_bessel_i(0, z * z / 4) + scaled_bessel_i(1, z * z / 4)
    near = z * (2 - math.sqrt(math.pi / 2) * xp.sqrt(2 + z * z - variance) * bessels)
    # The variance is 2 + z**2 less the square of the mean, which is z times this series in 1 / z**2.
    mean = np.cumprod([1, *(2 * (k - 1.5) ** 2 / k for k in range(1, 14))])
    square = np.convolve(mean, mean)[: mean.size].tolist()
    far = 2 / z**3 * polynomial(1 / z / z, [k * term for k, term in enumerate(square[2:], 1)])
    return (xp.where(z < 12, near, far),)


@with_slopes(_slope_of_variance)
def _standard_variance(xp: Any, z: Array) -> Array:
    return call("rice_moments", nu=z)[0]


@family
class RiceDistribution(ContinuousFamily, law="Rice"):
    """The Rice distribution: the distance from the origin of a point whose two coordinates are normal.

    The density is ``x / sigma**2 * exp(-(x**2 + nu**2) / (2 * sigma**2)) * I(0, x * nu / sigma**2)`` for
    x >= 0, where I is the modified Bessel function of the first kind.

    Parameters
    ----------
    nu : array_like
        The distance of the point's mean from the origin, at least 0. 0 gives the Rayleigh law.
    sigma : array_like, default 1
        The standard deviation of each coordinate, above 0.
    """

    nu: Parameter = parameter(NOT_NEGATIVE)
    sigma: Parameter = parameter(POSITIVE, 1)

    _search = Search(squared=("nu",))
    _dtypes = FloatRule(offsets=("nu",), scales=("sigma",))

    @staticmethod
    def _mean(xp: Any, nu: Array, sigma: Array) -> Array:
        # The second moment is nu**2 + 2 * sigma**2.
        return xp.hypot(nu, sigma * xp.sqrt(2 - _standard_variance(xp, nu / sigma)))

    @staticmethod
    def _standard_deviation(xp: Any, nu: Array, sigma: Array) -> Array:
        return sigma * xp.sqrt(_standard_variance(xp, nu / sigma))

    @staticmethod
    def _skewness(xp: Any, nu: Array, sigma: Array) -> Array:
        _, skewness, _ = call_in(xp, "rice_moments", nu=nu / sigma)
        return skewness

    @staticmethod
    def _excess_kurtosis(xp: Any, nu: Array, sigma: Array) -> Array:
        _, _, kurtosis = call_in(xp, "rice_moments", nu=nu / sigma)
        return kurtosis

    @staticmethod
    def _entropy(xp: Any, nu: Array, sigma: Array) -> Array:
        return call_in(xp, "rice_entropy", nu=nu / sigma) + xp.log(sigma)

    @staticmethod
    def _mode(xp: Any, nu: Array, sigma: Array) -> Array:
        return call_in(xp, "rice_mode", nu=nu, sigma=sigma)

    @staticmethod
    def _estimate(data: Points) -> Estimate:
        sigma = np.array([data.deviation, data.root_mean_square / 2**0.5])
        return Estimate({"nu": np.array([data.centre, data.centre / 4]), "sigma": sigma}, has_many_peaks=True)
