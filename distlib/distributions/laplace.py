"""The Laplace distribution."""

import math
from typing import Any

from distlib.core.arrays import Array
from distlib.dispatch.domains import FINITE, POSITIVE
from distlib.model.continuous import ContinuousDistribution
from distlib.model.parameters import Parameter, family, parameter


@family
class LaplaceDistribution(ContinuousDistribution, law="Laplace"):
    """The Laplace distribution, or double exponential.

    Parameters
    ----------
    location : array_like, default 0
        The mean.
    scale : array_like, default 1
        The mean distance from it, above 0.
    """

    location: Parameter = parameter(FINITE, 0)
    scale: Parameter = parameter(POSITIVE, 1)

    _locations = ("location",)
    _scales = ("scale",)
    _finite_ends = (False, False)

    @staticmethod
    def _mean(xp: Any, location: Array, scale: Array) -> Array:
        return location

    @staticmethod
    def _standard_deviation(xp: Any, location: Array, scale: Array) -> Array:
        return math.sqrt(2) * scale

    @staticmethod
    def _variance(xp: Any, location: Array, scale: Array) -> Array:
        return 2 * scale * scale
