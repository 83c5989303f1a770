"""The Cauchy distribution."""

import math
from typing import Any

from distlib.core.arrays import Array
from distlib.dispatch.domains import FINITE, POSITIVE
from distlib.model.continuous import ContinuousDistribution
from distlib.model.parameters import Parameter, family, parameter


@family
class CauchyDistribution(ContinuousDistribution, law="Cauchy"):
    """The Cauchy distribution, which has no mean.

    Parameters
    ----------
    location : array_like, default 0
        The median.
    scale : array_like, default 1
        Half the distance between the quartiles, above 0.
    """

    location: Parameter = parameter(FINITE, 0)
    scale: Parameter = parameter(POSITIVE, 1)

    _locations = ("location",)
    _scales = ("scale",)
    _finite_ends = (False, False)

    @staticmethod
    def _mean(xp: Any, location: Array, scale: Array) -> Array:
        return math.nan

    @staticmethod
    def _variance(xp: Any, location: Array, scale: Array) -> Array:
        return math.nan
