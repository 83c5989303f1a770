"""The Nakagami distribution."""

from typing import Any

from distlib.core.arrays import Array
from distlib.dispatch.domains import POSITIVE, SHAPE
from distlib.dispatch.kernels import call
from distlib.model.declaration import Parameter, family, parameter
from distlib.model.dtypes import FloatRule
from distlib.model.kernel_family import ContinuousFamily


@family
class NakagamiDistribution(ContinuousFamily, law="Nakagami"):
    """The Nakagami distribution: the square root of a gamma variable.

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
        return xp.sqrt(omega) * xp.exp(call("nakagami_log_mean_ratio", shape=shape))

    @staticmethod
    def _standard_deviation(xp: Any, shape: Array, omega: Array) -> Array:
        return xp.sqrt(omega) * xp.sqrt(-xp.expm1(2 * call("nakagami_log_mean_ratio", shape=shape)))
