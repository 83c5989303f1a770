"""The gamma distribution."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from distlib.core.arrays import Array
from distlib.dispatch.domains import POSITIVE, SHAPE, require
from distlib.dispatch.formulas import call_in
from distlib.dispatch.kernels import call
from distlib.flat.arrays import where
from distlib.model.dtypes import FloatRule
from distlib.model.estimation import Estimate
from distlib.model.kernel_family import ContinuousFamily
from distlib.model.moments import given_moments
from distlib.model.points import Points
from distlib.numerics.polygamma import log_gamma_derivative, trigamma_gap
from distlib.parameters.declaration import Parameter, family, parameter
from distlib.parameters.parametrized import labelled
from distlib.random.context import RngLike
from distlib.special.curvatures import Curvature
from distlib.special.entropy import gamma_entropy


def gamma_shape(data: Points) -> Array:
    """Return the shape of greatest likelihood: the root of ``log(shape) - digamma(shape) = gap``."""
    # The logarithm of the mean less the mean logarithm would cancel where the data are close together.
    gap = data.mean(lambda x, at: call("deviance_by_rise", x=at, mean=x, rise=x - at) / at, data.centre)
    # Minka's start is within 1.5%, and Newton's steps in the reciprocal then gain three digits or more.
    shape = (3 - gap + np.hypot(gap - 3, np.sqrt(24 * gap))) / (12 * gap)
    for _ in range(3):
        excess = 1 / shape - call("digamma_excess", x=shape) - gap
        # The slope is from a half to one, but for a huge shape it underflows on the way.
        shape = shape / (1 - excess * shape / np.fmax(trigamma_gap(shape) * shape * shape, 0.5))
    return shape


@family
class GammaDistribution(ContinuousFamily, law="Gamma"):
    """The gamma distribution.

    The density is ``(x / scale)**(shape - 1) * exp(-x / scale) / (scale * gamma(shape))`` for x >= 0.

    Parameters
    ----------
    shape : array_like
        The shape, from 1e-300 to 1e300.
    scale : array_like, default 1
        The scale, above 0. It is the reciprocal of the rate.
    """

    shape: Parameter = parameter(SHAPE)
    scale: Parameter = parameter(POSITIVE, 1)

    _twin = "Gamma", lambda law: (law.concentration, 1 / law.rate)
    _dtypes = FloatRule(
        scales=("scale",), typical=("the mean, shape * scale,", lambda xp, shape, scale: shape * scale)
    )

    @classmethod
    def from_moments(cls, rng: RngLike = None, *, mean: ArrayLike, standard_deviation: ArrayLike) -> Self:
        """Return the gamma distribution that has these moments.

        Parameters
        ----------
        rng : Generator, NumPy, CuPy or PyTorch generator, seed or None
            As for the constructor.
        mean, standard_deviation : array_like
            Both are above 0.
        """
        moments = {"mean": mean, "standard_deviation": standard_deviation}
        with given_moments(mean, standard_deviation, POSITIVE) as (centre, spread):
            ratio = centre / spread
            shape, scale = ratio * ratio, spread / ratio
            is_held = (shape >= SHAPE.low) & (shape <= SHAPE.high) & (scale > 0) & (scale < np.inf)
            rule = f"the moments must give a shape {SHAPE.description}, and a scale that a double can hold"
            require(is_held, rule, **moments)
        return labelled(cls(rng=rng, shape=shape, scale=scale), (), **moments)

    @staticmethod
    def _mean(xp: Any, shape: Array, scale: Array) -> Array:
        return shape * scale

    @staticmethod
    def _standard_deviation(xp: Any, shape: Array, scale: Array) -> Array:
        return xp.sqrt(shape) * scale

    @staticmethod
    def _variance(xp: Any, shape: Array, scale: Array) -> Array:
        return shape * scale * scale

    @staticmethod
    def _skewness(xp: Any, shape: Array, scale: Array) -> Array:
        return 2 / xp.sqrt(shape)

    @staticmethod
    def _excess_kurtosis(xp: Any, shape: Array, scale: Array) -> Array:
        return 6 / shape

    @staticmethod
    def _entropy(xp: Any, shape: Array, scale: Array) -> Array:
        return gamma_entropy(xp, shape) + xp.log(scale)

    @staticmethod
    def _mode(xp: Any, shape: Array, scale: Array) -> Array:
        return xp.maximum(shape - 1, 0) * scale

    @staticmethod
    def _divergence(xp: Any, shape: Array, scale: Array, other_shape: Array, other_scale: Array) -> Array:
        of_means = call_in(
            xp, "deviance_of_products", x=other_shape, top=(shape, scale), bottom=(other_shape, other_scale)
        )
        return call_in(xp, "shape_divergence", a=shape, b=other_shape) + of_means

    def _plus(self, other: Self) -> Self:
        return self._with(shape=where(self.scale == other.scale, self.shape + other.shape, np.nan))

    def _copies(self, n: Array) -> Self:
        return self._with(shape=n * self.shape)

    def _scaled_by(self, factor: Array) -> Self:
        return self._with(scale=where(factor > 0, self.scale * factor, np.nan))

    @staticmethod
    def _stein_factors(xp: Any, x: Array, shape: Array, scale: Array) -> tuple[Array, Array]:
        return x, scale

    @staticmethod
    def _size_biased(xp: Any, shape: Array, scale: Array) -> tuple[Array, ...]:
        return shape + 1, scale

    @staticmethod
    def _half_difference(xp: Any, mean: Array, shape: Array, scale: Array) -> Array:
        return scale * xp.exp(-call("log_beta", a=0.5, b=shape))

    @staticmethod
    def _curvature(xp: Any, member: str, x: Array, shape: Array, scale: Array) -> Curvature:
        if member != "log_prob":
            return {}
        in_scale = (shape - 2 * (x / scale)) / scale / scale
        return {(1, 1): -log_gamma_derivative(shape, 2), (1, 2): -1 / scale, (2, 2): in_scale}

    @staticmethod
    def _estimate(data: Points) -> Estimate:
        shape = data.given("shape", gamma_shape(data))
        return Estimate.exactly(shape=shape, scale=data.centre / shape)
