"""The Laplace distribution."""

import math
from typing import Any

from distlib.core.arrays import Array
from distlib.dispatch.formulas import call_in
from distlib.model.estimation import Estimate, Search
from distlib.model.kernel_family import LocationScaleFamily
from distlib.model.points import Points
from distlib.special.curvatures import Curvature, located
from distlib.special.lengths import distance_over


class LaplaceDistribution(LocationScaleFamily, law="Laplace"):
    """The Laplace distribution, or double exponential.

    The density is ``exp(-abs(x - location) / scale) / (2 * scale)``.

    Parameters
    ----------
    location : array_like, default 0
        The mean.
    scale : array_like, default 1
        The mean distance from it, above 0.
    """

    _search = Search(kinks=("location",))

    _twin = "Laplace", lambda law: (law.loc, law.scale)

    @staticmethod
    def _mean(xp: Any, location: Array, scale: Array) -> Array:
        return location

    @staticmethod
    def _standard_deviation(xp: Any, location: Array, scale: Array) -> Array:
        return math.sqrt(2) * scale

    @staticmethod
    def _variance(xp: Any, location: Array, scale: Array) -> Array:
        return 2 * scale * scale

    @staticmethod
    def _skewness(xp: Any, location: Array, scale: Array) -> Array:
        return 0.0

    @staticmethod
    def _excess_kurtosis(xp: Any, location: Array, scale: Array) -> Array:
        return 3.0

    @staticmethod
    def _entropy(xp: Any, location: Array, scale: Array) -> Array:
        return 1 + math.log(2) + xp.log(scale)

    @staticmethod
    def _mode(xp: Any, location: Array, scale: Array) -> Array:
        return location

    @staticmethod
    def _divergence(
        xp: Any, location: Array, scale: Array, other_location: Array, other_scale: Array
    ) -> Array:
        # The locations add their distance, in the other's scales, times 1 - (1 - e^-t) / t.
        t = distance_over(xp, location, other_location, scale)
        series = t / 2 * (1 - t / 3 * (1 - t / 4 * (1 - t / 5 * (1 - t / 6 * (1 - t / 7 * (1 - t / 8))))))
        share = xp.where(t < 0.03, series, 1 + xp.expm1(-t) / t)
        of_scales = call_in(xp, "deviance_of_products", x=1.0, top=(scale, 1.0), bottom=(other_scale, 1.0))
        return (
            xp.where(t > 0, share * distance_over(xp, location, other_location, other_scale), 0.0) + of_scales
        )

    @staticmethod
    def _half_difference(xp: Any, mean: Array, location: Array, scale: Array) -> Array:
        return 0.75 * scale

    @staticmethod
    def _expected_shortfall(xp: Any, level: Array, location: Array, scale: Array) -> Array:
        small = xp.minimum(level, 1 - level)
        depth = 1 - xp.log(2 * small)
        return location + scale * xp.where(
            level == 0, 0.0, xp.where(level < 0.5, depth * level / (1 - level), depth)
        )

    @staticmethod
    def _curvature(xp: Any, member: str, x: Array, location: Array, scale: Array) -> Curvature:
        z = (x - location) / scale
        return located(member, z, -xp.sign(z), 0.0, scale) if member == "log_prob" else {}

    @staticmethod
    def _estimate(data: Points) -> Estimate:
        location = data.given("location", data.quantile(0.5, exactly=True))
        return Estimate.exactly(location=location, scale=data.mean(lambda x, at: abs(x - at), location))
