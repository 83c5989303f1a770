"""The skew normal distribution."""

import functools
import math
from typing import Any

import numpy as np

from distlib.core.arrays import Array
from distlib.dispatch.domains import FINITE, POSITIVE
from distlib.dispatch.formulas import call_in, with_slopes
from distlib.dispatch.kernels import call
from distlib.distributions.normal import NormalDistribution
from distlib.model.dtypes import FloatRule
from distlib.model.estimation import FAR, Estimate, Limit, Search
from distlib.model.kernel_family import ContinuousFamily
from distlib.model.points import Points
from distlib.model.support import REAL_LINE
from distlib.parameters.declaration import Parameter, family, parameter


def _standard_mean(xp: Any, shape: Array) -> Array:
    return math.sqrt(2 / math.pi) * (shape / xp.hypot(1.0, shape))


def _mean_in_deviations(xp: Any, shape: Array) -> Array:
    mean = _standard_mean(xp, shape)
    return mean / xp.sqrt(1 - mean * mean)


def _slope_of_entropy(xp: Any, entropy: Array, shape: Array) -> tuple[Array]:
    # By parts, this is a mean of the normal's hazard. The trapezoid rule converges geometrically on it.
    length, hazard = xp.hypot(1.0, shape), NormalDistribution().hazard
    total = sum(math.exp(-j * j / 8) * hazard(j / 2 * (shape / length)) for j in range(-17, 18))
    return (-(shape / length) / length / length * total / (2 * math.pi),)


@with_slopes(_slope_of_entropy)
def _standard_entropy(xp: Any, shape: Array) -> Array:
    return call("skew_normal_entropy", shape=shape)


def _toward_half_normal(sign: int, data: Points) -> dict[str, Array]:
    end = data.least if sign > 0 else data.greatest
    location = np.array([end, data.quantile(0.5 - sign * 0.48), data.quantile(0.5 - sign * 0.4)])
    # The first is so steep that it rises within the last bit of the location.
    shape = sign * np.array([[FAR**2], [40.0], [8.0]])
    return {"location": location, "scale": np.hypot(data.centre - location, data.deviation), "shape": shape}


@family
class SkewNormalDistribution(ContinuousFamily, law="SkewNormal"):
    """Azzalini's skew normal distribution.

    The density is ``2 * phi(z) * Phi(shape * z) / scale``, with ``z = (x - location) / scale``, where phi
    and Phi are the standard normal density and cdf.

    Parameters
    ----------
    location : array_like, default 0
        The mean of the normal before it is skewed.
    scale : array_like, default 1
        Its standard deviation, above 0.
    shape : array_like, default 0
        Any finite number. A positive one makes the right tail the longer, and 0 gives the normal.
    """

    location: Parameter = parameter(FINITE, 0)
    scale: Parameter = parameter(POSITIVE, 1)
    shape: Parameter = parameter(FINITE, 0)

    _family_support = REAL_LINE
    _locations = ("location",)
    _search = Search(
        limits=tuple(
            Limit(
                {"shape": np.inf}, functools.partial(_toward_half_normal, sign), is_rival=True, support=ends
            )
            for sign, ends in ((1, ("location", np.inf)), (-1, (-np.inf, "location")))
        )
    )
    _dtypes = FloatRule(scales=("scale",))

    @staticmethod
    def _mean(xp: Any, location: Array, scale: Array, shape: Array) -> Array:
        return location + scale * _standard_mean(xp, shape)

    @staticmethod
    def _standard_deviation(xp: Any, location: Array, scale: Array, shape: Array) -> Array:
        return scale * xp.sqrt(1 - _standard_mean(xp, shape) ** 2)

    @staticmethod
    def _skewness(xp: Any, location: Array, scale: Array, shape: Array) -> Array:
        return (2 - math.pi / 2) * _mean_in_deviations(xp, shape) ** 3

    @staticmethod
    def _excess_kurtosis(xp: Any, location: Array, scale: Array, shape: Array) -> Array:
        return 2 * (math.pi - 3) * _mean_in_deviations(xp, shape) ** 4

    @staticmethod
    def _entropy(xp: Any, location: Array, scale: Array, shape: Array) -> Array:
        return _standard_entropy(xp, shape) + xp.log(scale)

    @staticmethod
    def _mode(xp: Any, location: Array, scale: Array, shape: Array) -> Array:
        return location + scale * call_in(xp, "skew_normal_mode", shape=shape)

    @staticmethod
    def _estimate(data: Points) -> Estimate:
        skewness = data.mean(lambda x, at, unit: ((x - at) / unit) ** 3, data.centre, data.deviation)
        # The mean's distance from the location, in standard deviations, is at most 1.32.
        by_moments = np.cbrt(skewness * (2 / (4 - np.pi))).clip(-1.3, 1.3)
        ratio = np.array([by_moments, np.copysign(1.2, skewness), np.copysign(0.8, -skewness)])
        lean = ratio * np.sqrt(np.pi / 2 / (1 + ratio**2))
        starts = {
            "location": data.centre - ratio * data.deviation,
            "scale": data.deviation * np.hypot(1, ratio),
            "shape": lean / np.sqrt(1 - lean**2),
        }
        return Estimate(starts)
