"""The Pareto distribution."""

from typing import Any

import numpy as np

from distlib.core.arrays import Array
from distlib.dispatch.domains import POSITIVE
from distlib.dispatch.formulas import call_in
from distlib.flat.arrays import module_of
from distlib.model.dtypes import FloatRule
from distlib.model.estimation import Estimate, Search
from distlib.model.kernel_family import ContinuousFamily
from distlib.model.points import Points
from distlib.model.support import Support
from distlib.parameters.declaration import Parameter, family, parameter
from distlib.special.lengths import log_growth


@family
class ParetoDistribution(ContinuousFamily, law="Pareto"):
    """The Pareto distribution, with ``P(X > x) = (scale / x) ** shape``.

    The density is ``shape / x * (scale / x)**shape`` for x >= `scale`.

    Parameters
    ----------
    scale : array_like
        The lower end of the support, above 0.
    shape : array_like
        The tail index, above 0.
    """

    scale: Parameter = parameter(POSITIVE)
    shape: Parameter = parameter(POSITIVE)

    _twin = "Pareto", lambda law: (law.scale, law.alpha)
    _family_support = Support("scale", np.inf)
    _search = Search(jumps=True)
    _dtypes = FloatRule(scales=("scale",))

    @staticmethod
    def _mean(xp: Any, scale: Array, shape: Array) -> Array:
        return xp.where(shape > 1, scale * (shape / (shape - 1)), xp.inf)

    @staticmethod
    def _standard_deviation(xp: Any, scale: Array, shape: Array) -> Array:
        return xp.where(shape > 2, scale / (shape - 1) * xp.sqrt(shape / (shape - 2)), xp.inf)

    @staticmethod
    def _skewness(xp: Any, scale: Array, shape: Array) -> Array:
        finite = 2 * ((shape + 1) / (shape - 3)) * xp.sqrt((shape - 2) / shape)
        return xp.where(shape > 3, finite, xp.where(shape > 2, xp.inf, xp.nan))

    @staticmethod
    def _excess_kurtosis(xp: Any, scale: Array, shape: Array) -> Array:
        finite = 6 * ((shape + 1 - (6 + 2 / shape) / shape) / (shape - 4)) * (shape / (shape - 3))
        return xp.where(shape > 4, finite, xp.where(shape > 2, xp.inf, xp.nan))

    @staticmethod
    def _entropy(xp: Any, scale: Array, shape: Array) -> Array:
        return xp.log(scale) - xp.log(shape) + (1 + 1 / shape)

    @staticmethod
    def _mode(xp: Any, scale: Array, shape: Array) -> Array:
        return scale

    @staticmethod
    def _divergence(xp: Any, scale: Array, shape: Array, other_scale: Array, other_shape: Array) -> Array:
        of_shapes = call_in(xp, "deviance_of_products", x=1.0, top=(other_shape, 1.0), bottom=(shape, 1.0))
        return xp.where(
            other_scale <= scale, of_shapes + other_shape * log_growth(xp, other_scale, scale), xp.inf
        )

    @staticmethod
    def _half_difference(xp: Any, mean: Array, scale: Array, shape: Array) -> Array:
        return mean / abs(2 * shape - 1)

    @staticmethod
    def _mean_minimum(xp: Any, mean: Array, scale: Array, shape: Array) -> Array:
        return xp.where(shape > 0.5, scale * (shape / (shape - 0.5)), xp.inf)

    @staticmethod
    def _expected_shortfall(xp: Any, level: Array, scale: Array, shape: Array) -> Array:
        return ParetoDistribution._mean(xp, scale, shape) * xp.exp(xp.log1p(-level) / -shape)

    @staticmethod
    def _estimate(data: Points) -> Estimate:
        scale = data.given("scale", data.least)
        mean_log = data.mean(lambda x, scale: log_growth(module_of(x), scale, x), scale)
        return Estimate.exactly(scale=scale, shape=1 / mean_log)
