"""The logistic distribution."""

import math
from typing import Any

import numpy as np

from distlib.core.arrays import Array
from distlib.model.estimation import Estimate
from distlib.model.kernel_family import LocationScaleFamily
from distlib.model.points import Points
from distlib.special.curvatures import Curvature, located


class LogisticDistribution(LocationScaleFamily, law="Logistic"):
    """The logistic distribution.

    The density is ``exp(-z) / (scale * (1 + exp(-z))**2)``, with ``z = (x - location) / scale``.

    Parameters
    ----------
    location : array_like, default 0
        The mean.
    scale : array_like, default 1
        Above 0.
    """

    @staticmethod
    def _mean(xp: Any, location: Array, scale: Array) -> Array:
        return location

    @staticmethod
    def _standard_deviation(xp: Any, location: Array, scale: Array) -> Array:
        return math.pi / math.sqrt(3) * scale

    @staticmethod
    def _curvature(xp: Any, member: str, x: Array, location: Array, scale: Array) -> Curvature:
        z = (x - location) / scale
        odds = xp.exp(-abs(z))
        below, above = (xp.where(side > 0, 1.0, odds) / (1 + odds) for side in (z, -z))
        if member == "log_prob":
            first = xp.sign(z) * xp.expm1(-abs(z)) / (1 + odds)
            return located(member, z, first, -2 * below * above, scale)
        return located(member, z, above if member == "log_cdf" else -below, -below * above, scale)

    @staticmethod
    def _skewness(xp: Any, location: Array, scale: Array) -> Array:
        return 0.0

    @staticmethod
    def _excess_kurtosis(xp: Any, location: Array, scale: Array) -> Array:
        return 6 / 5

    @staticmethod
    def _entropy(xp: Any, location: Array, scale: Array) -> Array:
        return 2 + xp.log(scale)

    @staticmethod
    def _mode(xp: Any, location: Array, scale: Array) -> Array:
        return location

    @staticmethod
    def _half_difference(xp: Any, mean: Array, location: Array, scale: Array) -> Array:
        return scale

    @staticmethod
    def _expected_shortfall(xp: Any, level: Array, location: Array, scale: Array) -> Array:
        rest = 1 - level
        lower = xp.where(level > 0, level * xp.log(level) / rest, 0.0)
        return location - scale * (xp.log1p(-level) + xp.where(rest > 0, lower, 0.0))

    @staticmethod
    def _estimate(data: Points) -> Estimate:
        return Estimate.near(location=data.median, scale=data.deviation * (3**0.5 / np.pi))
