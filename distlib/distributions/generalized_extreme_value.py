"""The generalized extreme value distribution."""

from typing import Any

import numpy as np

from distlib.core.arrays import Array
from distlib.dispatch.domains import FINITE, POSITIVE
from distlib.dispatch.formulas import call_in
from distlib.distributions.generalized_pareto import TAIL_SHAPE
from distlib.model.dtypes import FloatRule
from distlib.model.estimation import Estimate, Search
from distlib.model.kernel_family import ContinuousFamily
from distlib.model.points import Points
from distlib.model.support import Computed, Support
from distlib.parameters.declaration import Parameter, family, parameter


@family
class GeneralizedExtremeValueDistribution(ContinuousFamily, law="GeneralizedExtremeValue"):
    """The generalized extreme value distribution, of maxima.

    With ``t = (1 + shape * (x - location) / scale)**(-1 / shape)``, the density is
    ``t**(shape + 1) * exp(-t) / scale``, and ``P(X <= x) = exp(-t)``. The support has one end at
    ``location - scale / shape``, rounded outwards.

    Parameters
    ----------
    location : array_like, default 0
        The point at which ``P(X <= x)`` is 1/e.
    scale : array_like, default 1
        Above 0.
    shape : array_like
        From -1e100 to 1e100. A positive one gives a heavy upper tail, 0 the Gumbel distribution, and a
        negative one an upper end. It is the negative of the `c` of SciPy's ``genextreme``.
    """

    location: Parameter = parameter(FINITE, 0)
    scale: Parameter = parameter(POSITIVE, 1)
    shape: Parameter = parameter(TAIL_SHAPE)

    _family_support = Support(Computed(-np.inf), Computed(np.inf))
    _locations = ("location",)
    _search = Search(poles_below=(("shape", -1),))
    _dtypes = FloatRule(scales=("scale",))

    @staticmethod
    def _mean(xp: Any, location: Array, scale: Array, shape: Array) -> Array:
        return call_in(xp, "extreme_value_moments", location=location, scale=scale, shape=shape)[0]

    @staticmethod
    def _standard_deviation(xp: Any, location: Array, scale: Array, shape: Array) -> Array:
        return call_in(xp, "extreme_value_moments", location=location, scale=scale, shape=shape)[1]

    @staticmethod
    def _skewness(xp: Any, location: Array, scale: Array, shape: Array) -> Array:
        return call_in(xp, "extreme_value_moments", location=location, scale=scale, shape=shape)[2]

    @staticmethod
    def _excess_kurtosis(xp: Any, location: Array, scale: Array, shape: Array) -> Array:
        return call_in(xp, "extreme_value_moments", location=location, scale=scale, shape=shape)[3]

    @staticmethod
    def _entropy(xp: Any, location: Array, scale: Array, shape: Array) -> Array:
        return xp.log(scale) + (1 + xp.euler_gamma * (1 + shape))

    @staticmethod
    def _mode(xp: Any, location: Array, scale: Array, shape: Array) -> Array:
        return call_in(xp, "extreme_value_mode", location=location, scale=scale, shape=shape)

    @staticmethod
    def _estimate(data: Points) -> Estimate:
        shape = data.given("shape", np.array([[0.0], [-0.3], [0.3], [0.8], [2.0]]))
        standard = GeneralizedExtremeValueDistribution(shape=shape)
        low, middle, high = (standard.ppf(level) for level in (0.25, 0.5, 0.75))
        # The scale must take the support's end past the extreme observation.
        farthest = np.where(shape > 0, data.least, data.greatest)
        enough = 1.05 * shape * (data.median - farthest) / (1 + shape * middle)
        scale = data.given("scale", np.maximum(2 * data.spread / (high - low), enough))
        return Estimate.near(location=data.median - scale * middle, scale=scale, shape=shape)
