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
    return (weight := np.exp(shape * y)), (first := weight * y), first * y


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
        logs = data.logs
        shape = data.given("shape", np.pi / 6**0.5 / logs.deviation) + 0 * logs.size
        # With the best scale for each shape, a tilt must raise the mean logarithm by 1 / shape.
        depths = logs.mapped(lambda y, top: y - top, logs.greatest)
        is_live = np.full(shape.shape, "shape" not in data.known)
        log_total: Array = 0
        for turn in range(20):
            total, first, second = depths.means(_tilted_moments, shape)
            mean = first / total
            rise = mean - (logs.centre - logs.greatest) - 1 / shape
            step = (-rise / (second / total - mean**2 + 1 / shape**2)).clip(-shape / 2, shape)
            step = np.where(is_live, step, 0)
            shape, log_total = (
                shape + step,
                np.where(is_live | (not turn), np.log(total) + step * mean, log_total),
            )
            is_live &= abs(step) > 3e-4 * shape
            if not is_live.any():
                break
        return Estimate.near(shape=shape, scale=data.centre * np.exp(logs.greatest + log_total / shape))
