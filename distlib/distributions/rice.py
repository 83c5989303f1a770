"""The Rice distribution."""

from typing import Any

import numpy as np

from distlib.core.arrays import Array
from distlib.dispatch.domains import NOT_NEGATIVE, POSITIVE
from distlib.dispatch.kernels import call
from distlib.model.dtypes import FloatRule
from distlib.model.estimation import Estimate, Search
from distlib.model.kernel_family import ContinuousFamily
from distlib.model.points import Points
from distlib.parameters.declaration import Parameter, family, parameter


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
        variance, _, _ = call("rice_moments", nu=nu / sigma)
        return xp.hypot(nu, sigma * xp.sqrt(2 - variance))

    @staticmethod
    def _standard_deviation(xp: Any, nu: Array, sigma: Array) -> Array:
        variance, _, _ = call("rice_moments", nu=nu / sigma)
        return sigma * xp.sqrt(variance)

    @staticmethod
    def _skewness(xp: Any, nu: Array, sigma: Array) -> Array:
        _, skewness, _ = call("rice_moments", nu=nu / sigma)
        return skewness

    @staticmethod
    def _excess_kurtosis(xp: Any, nu: Array, sigma: Array) -> Array:
        _, _, kurtosis = call("rice_moments", nu=nu / sigma)
        return kurtosis

    @staticmethod
    def _entropy(xp: Any, nu: Array, sigma: Array) -> Array:
        return call("rice_entropy", nu=nu / sigma) + xp.log(sigma)

    @staticmethod
    def _mode(xp: Any, nu: Array, sigma: Array) -> Array:
        return call("rice_mode", nu=nu, sigma=sigma)

    @staticmethod
    def _estimate(data: Points) -> Estimate:
        sigma = np.array([data.deviation, data.root_mean_square / 2**0.5])
        return Estimate({"nu": np.array([data.centre, data.centre / 4]), "sigma": sigma}, has_many_peaks=True)
