"""The Levy distribution."""

import math
from typing import Any, Self

import numpy as np

from distlib.core.arrays import Array
from distlib.flat.arrays import where
from distlib.model.estimation import Estimate
from distlib.model.kernel_family import LocationScaleFamily
from distlib.model.points import Points
from distlib.model.support import Support


class LevyDistribution(LocationScaleFamily, law="Levy"):
    """The Levy distribution: ``location + scale / Z**2`` for a standard normal Z.

    The density is ``exp(-1 / (2 * z)) / (scale * sqrt(2 * pi * z**3))`` for ``z = (x - location) / scale``
    above 0.

    Parameters
    ----------
    location : array_like, default 0
        The lower end of the support.
    scale : array_like, default 1
        Above 0.
    """

    _family_support = Support("location", np.inf)

    @staticmethod
    def _mean(xp: Any, location: Array, scale: Array) -> Array:
        return math.inf

    @staticmethod
    def _variance(xp: Any, location: Array, scale: Array) -> Array:
        return math.inf

    @staticmethod
    def _skewness(xp: Any, location: Array, scale: Array) -> Array:
        return math.nan

    @staticmethod
    def _excess_kurtosis(xp: Any, location: Array, scale: Array) -> Array:
        return math.nan

    @staticmethod
    def _entropy(xp: Any, location: Array, scale: Array) -> Array:
        return (1 + 3 * xp.euler_gamma + math.log(16 * math.pi)) / 2 + xp.log(scale)

    @staticmethod
    def _mode(xp: Any, location: Array, scale: Array) -> Array:
        return location + scale / 3

    def _plus(self, other: Self) -> Self:
        return self._with(scale=(np.sqrt(self.scale) + np.sqrt(other.scale)) ** 2)

    def _copies(self, n: Array) -> Self:
        return self._with(scale=n * n * self.scale)

    def _scaled_by(self, factor: Array) -> Self:
        return self._with(scale=where(factor > 0, self.scale * factor, np.nan))

    @staticmethod
    def _estimate(data: Points) -> Estimate:
        gap = data.given("scale", data.quantile(0.25) - data.least) * np.array([[0.1], [0.01], [1.0]])
        location = data.given("location", data.least - np.where(gap > 0, gap, data.spread))
        return Estimate.near(location=location, scale=0.455 * (data.median - location))
