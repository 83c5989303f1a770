"""The Nakagami distribution."""

from typing import Any

from distlib.core.arrays import Array
from distlib.dispatch.domains import POSITIVE, SHAPE
from distlib.dispatch.formulas import call_in
from distlib.distributions.gamma import gamma_shape
from distlib.model.dtypes import FloatRule
from distlib.model.estimation import Estimate
from distlib.model.kernel_family import ContinuousFamily
from distlib.model.points import Points
from distlib.parameters.declaration import Parameter, family, parameter
from distlib.special.entropy import NORMAL_ENTROPY, log_gamma_law


@family
class NakagamiDistribution(ContinuousFamily, law="Nakagami"):
    """The Nakagami distribution: the square root of a gamma variable.

    The density is ``2 * y**shape * exp(-y) / (x * gamma(shape))`` for x >= 0, with
    ``y = shape * x**2 / omega``.

    Parameters
    ----------
    shape : array_like
        The gamma variable's shape, from 1e-300 to 1e300.
    omega : array_like, default 1
        The mean of the square, above 0.
    """

    shape: Parameter = parameter(SHAPE)
    omega: Parameter = parameter(POSITIVE, 1)

    _dtypes = FloatRule(typical=("sqrt(omega)", lambda xp, shape, omega: xp.sqrt(omega)))

    @staticmethod
    def _mean(xp: Any, shape: Array, omega: Array) -> Array:
        return xp.sqrt(omega) * xp.exp(call_in(xp, "nakagami_log_mean_ratio", shape=shape))

    @staticmethod
    def _standard_deviation(xp: Any, shape: Array, omega: Array) -> Array:
        return xp.sqrt(omega) * xp.sqrt(-xp.expm1(2 * call_in(xp, "nakagami_log_mean_ratio", shape=shape)))

    @staticmethod
    def _skewness(xp: Any, shape: Array, omega: Array) -> Array:
        return call_in(xp, "nakagami_skewness_and_kurtosis", shape=shape)[0]

    @staticmethod
    def _excess_kurtosis(xp: Any, shape: Array, omega: Array) -> Array:
        return call_in(xp, "nakagami_skewness_and_kurtosis", shape=shape)[1]

    @staticmethod
    def _entropy(xp: Any, shape: Array, omega: Array) -> Array:
        entropy, mean = log_gamma_law(xp, shape)
        return NORMAL_ENTROPY + entropy + (xp.log(omega) - xp.log(4 * shape) + (mean - 1 / shape)) / 2

    @staticmethod
    def _mode(xp: Any, shape: Array, omega: Array) -> Array:
        return xp.sqrt(omega) * xp.sqrt(xp.maximum(shape - 0.5, 0) / shape)

    @staticmethod
    def _divergence(xp: Any, shape: Array, omega: Array, other_shape: Array, other_omega: Array) -> Array:
        of_means = call_in(
            xp, "deviance_of_products", x=other_shape, top=(omega, 1.0), bottom=(other_omega, 1.0)
        )
        return call_in(xp, "shape_divergence", a=shape, b=other_shape) + of_means

    @staticmethod
    def _estimate(data: Points) -> Estimate:
        squares = data.mapped(lambda x, unit: (x / unit) ** 2, data.root_mean_square)
        return Estimate.near(shape=gamma_shape(squares), omega=data.root_mean_square**2)
