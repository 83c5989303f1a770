"""The Gumbel distribution."""

import math
from typing import Any

from distlib.core.arrays import Array
from distlib.dispatch.domains import FINITE, POSITIVE
from distlib.model.continuous import ContinuousDistribution
from distlib.model.parameters import Parameter, family, parameter


@family
class GumbelDistribution(ContinuousDistribution, law="Gumbel"):
    """The Gumbel distribution of maxima, whose long tail is on the right.

    Parameters
    ----------
    location : array_like, default 0
        The mode.
    scale : array_like, default 1
        Above 0.
    """

    location: Parameter = parameter(FINITE, 0)
    scale: Parameter = parameter(POSITIVE, 1)

    _locations = ("location",)
    _scales = ("scale",)
    _finite_ends = (False, False)

    @staticmethod
    def _mean(xp: Any, location: Array, scale: Array) -> Array:
        return location + xp.euler_gamma * scale

    @staticmethod
    def _standard_deviation(xp: Any, location: Array, scale: Array) -> Array:
        return math.pi / math.sqrt(6) * scale
