"""The generalized Pareto distribution."""

from typing import Any

import numpy as np

from distlib.core.arrays import Array
from distlib.dispatch.domains import FINITE, POSITIVE, Domain
from distlib.dispatch.formulas import call_in
from distlib.model.dtypes import FloatRule
from distlib.model.estimation import Estimate, Search
from distlib.model.kernel_family import ContinuousFamily
from distlib.model.points import Points
from distlib.model.support import Computed, Support
from distlib.parameters.declaration import Parameter, family, parameter

TAIL_SHAPE = Domain("from -1e100 to 1e100", -1e100, 1e100)


@family
class GeneralizedParetoDistribution(ContinuousFamily, law="GeneralizedPareto"):
    """The generalized Pareto distribution, of the excesses over a threshold.

    With ``z = (x - location) / scale``, the density is ``(1 + shape * z)**(-1 / shape - 1) / scale`` for
    z >= 0, and ``P(X > x) = (1 + shape * z)**(-1 / shape)``.

    Parameters
    ----------
    location : array_like, default 0
        The lower end of the support.
    scale : array_like, default 1
        Above 0.
    shape : array_like
        From -1e100 to 1e100. A positive one gives a heavy tail, and 0 the exponential. A negative one ends
        the support at ``location - scale / shape``, rounded up. It is the `c` of SciPy's ``genpareto``.
    """

    location: Parameter = parameter(FINITE, 0)
    scale: Parameter = parameter(POSITIVE, 1)
    shape: Parameter = parameter(TAIL_SHAPE)

    _family_support = Support("location", Computed(np.inf))
    _locations = ("location",)
    _search = Search(jumps=True, poles_below=(("shape", -1),))
    _dtypes = FloatRule(scales=("scale",))

    @staticmethod
    def _mean(xp: Any, location: Array, scale: Array, shape: Array) -> Array:
        return xp.where(shape < 1, location + scale / (1 - shape), xp.inf)

    @staticmethod
    def _standard_deviation(xp: Any, location: Array, scale: Array, shape: Array) -> Array:
        return xp.where(shape < 0.5, scale / ((1 - shape) * xp.sqrt(1 - 2 * shape)), xp.inf)

    @staticmethod
    def _skewness(xp: Any, location: Array, scale: Array, shape: Array) -> Array:
        # This is 1 - 3 * shape, without a rounded product beside its zero.
        room = 1 - 2 * shape - shape
        finite = 2 * (1 + shape) * xp.sqrt(1 - 2 * shape) / room
        return xp.where(room > 0, finite, xp.where(shape < 0.5, xp.inf, xp.nan))

    @staticmethod
    def _excess_kurtosis(xp: Any, location: Array, scale: Array, shape: Array) -> Array:
        cubic = 1 + shape * (1 - shape * (6 + 2 * shape))
        finite = 6 * cubic / ((1 - 3 * shape) * (1 - 4 * shape))
        return xp.where(shape < 0.25, finite, xp.where(shape < 0.5, xp.inf, xp.nan))

    @staticmethod
    def _entropy(xp: Any, location: Array, scale: Array, shape: Array) -> Array:
        return xp.log(scale) + (1 + shape)

    @staticmethod
    def _mode(xp: Any, location: Array, scale: Array, shape: Array) -> Array:
        return call_in(xp, "generalized_pareto_mode", location=location, scale=scale, shape=shape)

    @staticmethod
    def _half_difference(xp: Any, mean: Array, location: Array, scale: Array, shape: Array) -> Array:
        return scale / (xp.maximum(1 - shape, 0.0) * abs(2 - shape))

    @staticmethod
    def _mean_minimum(xp: Any, mean: Array, location: Array, scale: Array, shape: Array) -> Array:
        return location + scale / xp.maximum(2 - shape, 0.0)

    @staticmethod
    def _expected_shortfall(xp: Any, level: Array, location: Array, scale: Array, shape: Array) -> Array:
        # A shape this small changes no digit, and spares zero a case of its own.
        bend, unit = xp.where(abs(shape) < 1e-100, 1e-100, shape), scale / xp.where(shape < 1, 1 - shape, 1.0)
        return xp.expm1(xp.log1p(-level) * -bend) / bend * unit + xp.where(shape < 1, location + unit, xp.inf)

    @staticmethod
    def _estimate(data: Points) -> Estimate:
        shape = data.given("shape", np.array([[0.0], [-0.3], [0.5], [2.0]]))
        location = data.given("location", data.least)
        by_median = (data.median - location) / GeneralizedParetoDistribution(shape=shape).median
        scale = np.maximum(
            np.where(by_median > 0, by_median, data.spread), -1.05 * shape * (data.greatest - location)
        )
        return Estimate.near(location=location, scale=scale, shape=shape)
