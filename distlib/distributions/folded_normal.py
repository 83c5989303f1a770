"""The folded normal distribution."""

from typing import Any

from distlib.core.arrays import Array
from distlib.dispatch.domains import FINITE, POSITIVE
from distlib.dispatch.kernels import call
from distlib.model.declaration import Parameter, family, parameter
from distlib.model.dtypes import FloatRule
from distlib.model.kernel_family import ContinuousFamily


@family
class FoldedNormalDistribution(ContinuousFamily, law="FoldedNormal"):
    """The folded normal distribution: the absolute value of a normal variable.

    Parameters
    ----------
    mu : array_like, default 0
        The mean before folding. 0 gives the half-normal.
    sigma : array_like, default 1
        The standard deviation before folding, above 0.
    """

    mu: Parameter = parameter(FINITE, 0)
    sigma: Parameter = parameter(POSITIVE, 1)

    _dtypes = FloatRule(locations=("mu",), scales=("sigma",))

    @staticmethod
    def _mean(xp: Any, mu: Array, sigma: Array) -> Array:
        return abs(mu) + sigma * call("folding_gain", z=abs(mu) / sigma)

    @staticmethod
    def _standard_deviation(xp: Any, mu: Array, sigma: Array) -> Array:
        # Folding keeps the second moment. Past 40 deviations the gain is zero.
        z = xp.minimum(abs(mu) / sigma, 40)
        gain = call("folding_gain", z=z)
        return sigma * xp.sqrt(1 - gain * (2 * z + gain))
