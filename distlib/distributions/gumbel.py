"""The Gumbel distribution."""

import math
from typing import Any

from distlib.core.arrays import Array
from distlib.model.declaration import family
from distlib.model.kernel_family import LocationScaleFamily


@family
class GumbelDistribution(LocationScaleFamily, law="Gumbel"):
    """The Gumbel distribution of maxima, whose long tail is on the right.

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
