"""The inverse gamma distribution."""

import math
from typing import Any

from distlib.core.arrays import Array
from distlib.dispatch.domains import POSITIVE, SHAPE
from distlib.dispatch.formulas import call_in
from distlib.dispatch.kernels import call
from distlib.distributions.gamma import gamma_shape
from distlib.model.dtypes import FloatRule
from distlib.model.estimation import Estimate
from distlib.model.kernel_family import ContinuousFamily
from distlib.model.points import Points
from distlib.parameters.declaration import Parameter, family, parameter
from distlib.special.entropy import gamma_entropy


@family
class InverseGammaDistribution(ContinuousFamily, law="InverseGamma"):
    """The inverse gamma distribution: ``scale / G`` for a gamma variable G of scale one.

    The density is ``(scale / x)**shape * exp(-scale / x) / (x * gamma(shape))`` for x > 0.

    Parameters
    ----------
    shape : array_like
        The tail index, from 1e-300 to 1e300.
    scale : array_like, default 1
        Above 0. It is the rate of the gamma variable ``1 / X``.
    """

    shape: Parameter = parameter(SHAPE)
    scale: Parameter = parameter(POSITIVE, 1)

    _twin = "InverseGamma", lambda law: (law.concentration, law.rate)
    _dtypes = FloatRule(
        typical=("the mode, scale / (shape + 1),", lambda xp, shape, scale: scale / (shape + 1))
    )

    @staticmethod
    def _mean(xp: Any, shape: Array, scale: Array) -> Array:
        return xp.where(shape > 1, scale / (shape - 1), xp.inf)

    @staticmethod
    def _standard_deviation(xp: Any, shape: Array, scale: Array) -> Array:
        return xp.where(shape > 2, scale / (shape - 1) / xp.sqrt(shape - 2), xp.inf)

    @staticmethod
    def _skewness(xp: Any, shape: Array, scale: Array) -> Array:
        return xp.where(shape > 3, 4 * xp.sqrt(shape - 2) / (shape - 3), xp.where(shape > 2, xp.inf, xp.nan))

    @staticmethod
    def _excess_kurtosis(xp: Any, shape: Array, scale: Array) -> Array:
        finite = (30 * shape - 66) / (shape - 3) / (shape - 4)
        return xp.where(shape > 4, finite, xp.where(shape > 2, xp.inf, xp.nan))

    @staticmethod
    def _entropy(xp: Any, shape: Array, scale: Array) -> Array:
        return gamma_entropy(xp, shape) - 2 * call_in(xp, "digamma", x=shape) + xp.log(scale)

    @staticmethod
    def _mode(xp: Any, shape: Array, scale: Array) -> Array:
        return scale / (shape + 1)

    @staticmethod
    def _divergence(xp: Any, shape: Array, scale: Array, other_shape: Array, other_scale: Array) -> Array:
        of_means = call_in(
            xp, "deviance_of_products", x=other_shape, top=(shape, other_scale), bottom=(other_shape, scale)
        )
        return call_in(xp, "shape_divergence", a=shape, b=other_shape) + of_means

    @staticmethod
    def _stein_factors(xp: Any, x: Array, shape: Array, scale: Array) -> tuple[Array, Array]:
        return x, x / (shape - 1)

    @staticmethod
    def _half_difference(xp: Any, mean: Array, shape: Array, scale: Array) -> Array:
        return xp.where(shape > 1, mean * xp.exp(call("log_beta", a=0.5, b=shape - 0.5)) / math.pi, xp.inf)

    @staticmethod
    def _estimate(data: Points) -> Estimate:
        inverses = data.mapped(lambda x, least: least / x, data.least)
        shape = data.given("shape", gamma_shape(inverses))
        return Estimate.near(shape=shape, scale=shape * (data.least / inverses.centre))
