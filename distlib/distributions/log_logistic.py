"""The log-logistic distribution."""

from typing import Any

import numpy as np

from distlib.core.arrays import Array
from distlib.dispatch.domains import POSITIVE, SHAPE
from distlib.dispatch.formulas import call_in
from distlib.model.dtypes import FloatRule
from distlib.model.estimation import Estimate
from distlib.model.kernel_family import ContinuousFamily
from distlib.model.points import Points
from distlib.parameters.declaration import Parameter, family, parameter


@family
class LogLogisticDistribution(ContinuousFamily, law="LogLogistic"):
    """The log-logistic, or Fisk, distribution, with ``P(X > x) = 1 / (1 + (x / scale)**shape)``.

    The density is ``shape / x * y / (1 + y)**2`` for x >= 0, with ``y = (x / scale)**shape``.

    Parameters
    ----------
    shape : array_like
        The tail index, from 1e-300 to 1e300.
    scale : array_like, default 1
        The median, above 0.
    """

    shape: Parameter = parameter(SHAPE)
    scale: Parameter = parameter(POSITIVE, 1)

    _dtypes = FloatRule(scales=("scale",))

    @staticmethod
    def _mean(xp: Any, shape: Array, scale: Array) -> Array:
        return call_in(xp, "burr_moments", c=shape, k=1.0, scale=scale)[0]

    @staticmethod
    def _standard_deviation(xp: Any, shape: Array, scale: Array) -> Array:
        return call_in(xp, "burr_moments", c=shape, k=1.0, scale=scale)[1]

    @staticmethod
    def _skewness(xp: Any, shape: Array, scale: Array) -> Array:
        return call_in(xp, "burr_moments", c=shape, k=1.0, scale=scale)[2]

    @staticmethod
    def _excess_kurtosis(xp: Any, shape: Array, scale: Array) -> Array:
        return call_in(xp, "burr_moments", c=shape, k=1.0, scale=scale)[3]

    @staticmethod
    def _entropy(xp: Any, shape: Array, scale: Array) -> Array:
        return xp.log(scale) - xp.log(shape) + 2

    @staticmethod
    def _mode(xp: Any, shape: Array, scale: Array) -> Array:
        return xp.where(shape > 1, scale * ((shape - 1) / (shape + 1)) ** (1 / shape), 0.0)

    @staticmethod
    def _quick_mean(xp: Any, shape: Array, scale: Array) -> Array:
        angle = np.pi / shape * xp.minimum(shape - 1, 1.0)
        return xp.where(shape > 1, scale * (np.pi / shape / xp.sin(angle)), xp.inf)

    @staticmethod
    def _half_difference(xp: Any, mean: Array, shape: Array, scale: Array) -> Array:
        return mean / shape

    @staticmethod
    def _estimate(data: Points) -> Estimate:
        return Estimate.near(
            shape=np.pi / 3**0.5 / data.logs.deviation, scale=data.centre * np.exp(data.logs.centre)
        )
