"""The Gumbel distribution."""

import math
from typing import Any

import numpy as np

from distlib.core.arrays import Array
from distlib.model.estimation import Estimate
from distlib.model.kernel_family import LocationScaleFamily
from distlib.model.points import Points
from distlib.special.curvatures import Curvature, in_log_hazard, located

_ZETA_OF_THREE = 1.2020569031595942


class GumbelDistribution(LocationScaleFamily, law="Gumbel"):
    """The Gumbel distribution of maxima, whose long tail is on the right.

    The density is ``exp(-z - exp(-z)) / scale``, with ``z = (x - location) / scale``.

    Parameters
    ----------
    location : array_like, default 0
        The mode.
    scale : array_like, default 1
        Above 0.
    """

    @staticmethod
    def _mean(xp: Any, location: Array, scale: Array) -> Array:
        return location + xp.euler_gamma * scale

    @staticmethod
    def _standard_deviation(xp: Any, location: Array, scale: Array) -> Array:
        return math.pi / math.sqrt(6) * scale

    @staticmethod
    def _curvature(xp: Any, member: str, x: Array, location: Array, scale: Array) -> Curvature:
        # The standard law is that of -log E, so its tails change sides.
        z, mirrored = (x - location) / scale, {"log_cdf": "log_sf", "log_sf": "log_cdf"}.get(member, member)
        first, second = in_log_hazard(xp, mirrored, xp.exp(-z))
        return located(member, z, -first, second, scale)

    @staticmethod
    def _skewness(xp: Any, location: Array, scale: Array) -> Array:
        return 2 * _ZETA_OF_THREE / (math.pi**2 / 6) ** 1.5

    @staticmethod
    def _excess_kurtosis(xp: Any, location: Array, scale: Array) -> Array:
        return 12 / 5

    @staticmethod
    def _entropy(xp: Any, location: Array, scale: Array) -> Array:
        return 1 + xp.euler_gamma + xp.log(scale)

    @staticmethod
    def _mode(xp: Any, location: Array, scale: Array) -> Array:
        return location

    @staticmethod
    def _estimate(data: Points) -> Estimate:
        scale = data.given("scale", data.deviation * (6**0.5 / np.pi))
        # The best location for that scale. Taken from the least point, no exponential overflows.
        mean = data.mean(lambda x, least, scale: np.exp((least - x) / scale), data.least, scale)
        return Estimate.near(location=data.least - scale * np.log(mean), scale=scale)
