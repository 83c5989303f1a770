"""The Cauchy distribution."""

import math
from typing import Any

from distlib.core.arrays import Array
from distlib.model.declaration import family
from distlib.model.kernel_family import LocationScaleFamily


@family
class CauchyDistribution(LocationScaleFamily, law="Cauchy"):
    """The Cauchy distribution, which has no mean.

    Parameters
    ----------
    location : array_like, default 0
        The median.
    scale : array_like, default 1
        Half the distance between the quartiles, above 0.
    """

    @staticmethod
    def _mean(xp: Any, location: Array, scale: Array) -> Array:
        return math.nan

    @staticmethod
    def _variance(xp: Any, location: Array, scale: Array) -> Array:
        return math.nan

    @staticmethod
    def _skewness(xp: Any, location: Array, scale: Array) -> Array:
        return math.nan

    @staticmethod
    def _excess_kurtosis(xp: Any, location: Array, scale: Array) -> Array:
        return math.nan

    @staticmethod
    def _entropy(xp: Any, location: Array, scale: Array) -> Array:
        return math.log(4 * math.pi) + xp.log(scale)

    @staticmethod
    def _mode(xp: Any, location: Array, scale: Array) -> Array:
        return location
