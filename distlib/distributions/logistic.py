"""The logistic distribution."""

import math
from typing import Any

from distlib.core.arrays import Array
from distlib.model.declaration import family
from distlib.model.kernel_family import LocationScaleFamily


@family
class LogisticDistribution(LocationScaleFamily, law="Logistic"):
    """The logistic distribution.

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
