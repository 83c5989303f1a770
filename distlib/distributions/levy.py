"""The Levy distribution."""

import math
from typing import Any

from distlib.core.arrays import Array
from distlib.dispatch.domains import FINITE, POSITIVE
from distlib.model.continuous import ContinuousDistribution
from distlib.model.parameters import Parameter, family, parameter


@family
class LevyDistribution(ContinuousDistribution, law="Levy"):
    """The Levy distribution: ``location + scale / Z**2`` for a standard normal Z.

    Parameters
    ----------
    location : array_like, default 0
        The lower end of the support.
    scale : array_like, default 1
        Above 0.
    """

    location: Parameter = parameter(FINITE, 0)
    scale: Parameter = parameter(POSITIVE, 1)

    _locations = ("location",)
    _scales = ("scale",)

    @staticmethod
    def _mean(xp: Any, location: Array, scale: Array) -> Array:
        return math.inf

    @staticmethod
    def _variance(xp: Any, location: Array, scale: Array) -> Array:
        return math.inf
