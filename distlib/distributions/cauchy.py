"""The Cauchy distribution."""

import math
from typing import Any, Self

import numpy as np

from distlib.core.arrays import Array
from distlib.model.estimation import Estimate
from distlib.model.kernel_family import LocationScaleFamily
from distlib.model.points import Points
from distlib.special.curvatures import Curvature, located
from distlib.special.lengths import distance_over, log_distance


class CauchyDistribution(LocationScaleFamily, law="Cauchy"):
    """The Cauchy distribution, which has no mean.

    The density is ``1 / (pi * scale * (1 + z**2))``, with ``z = (x - location) / scale``.

    Parameters
    ----------
    location : array_like, default 0
        The median.
    scale : array_like, default 1
        Half the distance between the quartiles, above 0.
    """

    _twin = "Cauchy", lambda law: (law.loc, law.scale)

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

    @staticmethod
    def _divergence(
        xp: Any, location: Array, scale: Array, other_location: Array, other_scale: Array
    ) -> Array:
        wide, narrow = xp.sqrt(xp.maximum(scale, other_scale)), xp.sqrt(xp.minimum(scale, other_scale))
        gap = xp.hypot(distance_over(xp, location, other_location, wide), (scale - other_scale) / wide) / (
            2 * narrow
        )
        # Where the gap's square would overflow, the one beside it no longer counts.
        log_length = xp.logaddexp(
            2 * log_distance(xp, location, other_location), 2 * log_distance(xp, scale, other_scale)
        )
        far = log_length - xp.log(scale) - xp.log(other_scale) - math.log(4)
        return xp.where(gap < 1e150, xp.log1p(gap * gap), far)

    def _plus(self, other: Self) -> Self:
        return self._with(scale=self.scale + other.scale)

    def _copies(self, n: Array) -> Self:
        return self._with(scale=n * self.scale)

    def _scaled_by(self, factor: Array) -> Self:
        return self._with(scale=abs(factor) * self.scale)

    @staticmethod
    def _curvature(xp: Any, member: str, x: Array, location: Array, scale: Array) -> Curvature:
        if member != "log_prob":
            return {}
        z = (x - location) / scale
        share = 1 / (1 + z * z)
        first = xp.where(share > 1e-290, -2 * z * share, xp.nan)
        return located(member, z, first, 2 * share * (1 - 2 * share), scale)

    @staticmethod
    def _estimate(data: Points) -> Estimate:
        # With both parameters free there is one peak. A narrow fixed scale has one at each cluster.
        is_narrow = data.given("scale", np.inf) < data.spread
        levels = (0.5, *np.linspace(0.01, 0.99, 16)) if "scale" in data.known else (0.5,)
        locations = np.array([data.quantile(level) for level in levels])
        return Estimate({"location": locations, "scale": data.spread}, has_many_peaks=is_narrow)
