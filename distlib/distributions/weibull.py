"""The Weibull distribution."""

import math
from typing import Any

import numpy as np

from distlib.core.arrays import Array
from distlib.dispatch.domains import POSITIVE
from distlib.dispatch.formulas import call_in
from distlib.model.dtypes import FloatRule
from distlib.model.estimation import Estimate
from distlib.model.kernel_family import ContinuousFamily
from distlib.model.points import Points
from distlib.parameters.declaration import Parameter, family, parameter
from distlib.special.curvatures import Curvature, in_log_hazard
from distlib.special.gamma import regularized_gamma_q


def _tilted_moments(y: Array, shape: Array) -> tuple[Array, ...]:
    return (weight := np.exp(shape * y)), (first := weight * y), (second := first * y), second * y


@family
class WeibullDistribution(ContinuousFamily, law="Weibull"):
    """The Weibull distribution, with ``P(X > x) = exp(-(x / scale) ** shape)``.

    The density is ``shape / x * y * exp(-y)`` for x >= 0, with ``y = (x / scale)**shape``.

    Parameters
    ----------
    shape : array_like
        Above 0. 1 gives the exponential.
    scale : array_like, default 1
        Above 0.
    """

    shape: Parameter = parameter(POSITIVE)
    scale: Parameter = parameter(POSITIVE, 1)

    _dtypes = FloatRule(scales=("scale",))

    @staticmethod
    def _mean(xp: Any, shape: Array, scale: Array) -> Array:
        return call_in(xp, "weibull_mean", shape=shape, scale=scale)

    @staticmethod
    def _standard_deviation(xp: Any, shape: Array, scale: Array) -> Array:
        return call_in(xp, "weibull_deviation", shape=shape, scale=scale)

    @staticmethod
    def _skewness(xp: Any, shape: Array, scale: Array) -> Array:
        return call_in(xp, "weibull_skewness_and_kurtosis", shape=shape)[0]

    @staticmethod
    def _excess_kurtosis(xp: Any, shape: Array, scale: Array) -> Array:
        return call_in(xp, "weibull_skewness_and_kurtosis", shape=shape)[1]

    @staticmethod
    def _entropy(xp: Any, shape: Array, scale: Array) -> Array:
        return xp.log(scale) - xp.log(shape) + (1 + xp.euler_gamma - xp.euler_gamma / shape)

    @staticmethod
    def _mode(xp: Any, shape: Array, scale: Array) -> Array:
        return xp.where(shape > 1, scale * ((shape - 1) / shape) ** (1 / shape), 0.0)

    @staticmethod
    def _half_difference(xp: Any, mean: Array, shape: Array, scale: Array) -> Array:
        return -mean * xp.expm1(-math.log(2) / shape)

    @staticmethod
    def _hazard(log_sf: Array, x: Array, shape: Array, scale: Array) -> Array:
        return -log_sf * shape / x

    @staticmethod
    def _mean_minimum(xp: Any, mean: Array, shape: Array, scale: Array) -> Array:
        return mean * xp.exp2(-1 / shape)

    @staticmethod
    def _expected_shortfall(xp: Any, level: Array, shape: Array, scale: Array) -> Array:
        share = regularized_gamma_q(xp.where(shape > 1e-3, 1 + 1 / shape, xp.nan), -xp.log1p(-level))
        return WeibullDistribution._mean(xp, shape, scale) * xp.where(level == 1, xp.inf, share / (1 - level))

    @staticmethod
    def _curvature(xp: Any, member: str, x: Array, shape: Array, scale: Array) -> Curvature:
        span = xp.where(abs(x - scale) < scale / 2, xp.log1p((x - scale) / scale), xp.log(x) - xp.log(scale))
        hazard, is_density = xp.exp(shape * span), member == "log_prob"
        first, second = in_log_hazard(xp, member, hazard)
        in_point = (1 - shape) * (1 + shape * hazard) if is_density else shape * (shape * second - first)
        across = shape * span * second + first
        return {
            (0, 0): in_point / x / x,
            (0, 1): across / x,
            (0, 2): -shape * second / x * shape / scale,
            (1, 1): span * span * second - float(is_density) / shape / shape,
            (1, 2): -across / scale,
            (2, 2): shape * (shape * second + first) / scale / scale,
        }

    @staticmethod
    def _estimate(data: Points) -> Estimate:
        depths = data.logs_over(data.greatest)
        centre, square = depths.means(lambda y: (y, y * y))
        shape = data.given("shape", np.pi / np.sqrt(6 * (square - centre * centre))) + 0 * depths.size
        is_live = np.full(shape.shape, "shape" not in data.known)
        log_total: Array = 0
        # With the best scale for each shape, a tilt must raise the mean logarithm by 1 / shape.
        for turn in range(20):
            moments = depths.means(_tilted_moments, shape)
            (mean, second, third), inverse = moments[1:] / moments[0], 1 / shape
            variance, squared = second - mean * mean, inverse * inverse
            slope, bend = variance + squared, third - mean * (second + 2 * variance) - 2 * squared * inverse
            step = (centre - mean + inverse) / slope
            # Halley's correction, with which two turns are usually enough.
            step /= np.maximum(1 + step * bend / (2 * slope), 0.5)
            step = np.where(is_live, np.minimum(np.maximum(step, -shape / 2), shape), 0)
            there = np.log(moments[0]) + step * (mean + step * variance / 2)
            shape, log_total = shape + step, np.where(is_live, there, log_total) if turn else there
            is_live &= abs(step) > 4e-3 * shape
            if not is_live.any():
                break
        return Estimate.near(shape=shape, scale=data.greatest * np.exp(log_total / shape))
