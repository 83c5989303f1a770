"""The logarithmic distribution."""

import math
from typing import Any

import numpy as np

from distlib.core.arrays import Array
from distlib.dispatch.domains import POSITIVE, Domain
from distlib.dispatch.formulas import with_slopes
from distlib.dispatch.kernels import call
from distlib.flat.arrays import polynomial
from distlib.model.dtypes import CountRule
from distlib.model.estimation import Estimate
from distlib.model.kernel_family import DiscreteFamily
from distlib.model.points import Points
from distlib.model.support import Support
from distlib.parameters.declaration import Parameter, family, parameter


def _slope_of_rest(xp: Any, rest: Array, p: Array) -> tuple[Array]:
    series = polynomial(p, [k / (k + 2) for k in range(1, 13)])
    return (xp.where(p < 0.05, series, (1 / (1 - p) - 2 * rest) / p),)


@with_slopes(_slope_of_rest)
def _rest(xp: Any, p: Array) -> Array:
    return call("log_series_rest", p=p)


def _masses(xp: Any, p: Array) -> tuple[Array, Array]:
    """Return the mass at one, and the rest over p. Moments in these two do not cancel for a small p."""
    rest = _rest(xp, p)
    first = 1 / (1 + p * rest)
    return first, rest * first


@family
class LogarithmicDistribution(DiscreteFamily, law="Logarithmic"):
    """The logarithmic distribution, or Fisher's log series.

    The mass is ``-p**k / (k * log(1 - p))`` for k from 1.

    Parameters
    ----------
    p : array_like
        Above 0 and below 1. Sampling needs it below about 1 - 7e-15.
    """

    p: Parameter = parameter(Domain("above 0 and below 1", POSITIVE.low, 1 - 2**-53))

    _family_support = Support(1, np.inf)
    _dtypes = CountRule(lambda p: (1, 1 + 70 / (1 - min(p.greatest, 1))), unbounded=True)
    _partial = ("entropy",)

    @staticmethod
    def _mean(xp: Any, p: Array) -> Array:
        return _masses(xp, p)[0] / (1 - p)

    @staticmethod
    def _variance(xp: Any, p: Array) -> Array:
        first, rest = _masses(xp, p)
        return first * rest / (1 - p) ** 2 * p

    @staticmethod
    def _standard_deviation(xp: Any, p: Array) -> Array:
        first, rest = _masses(xp, p)
        return xp.sqrt(first * rest) * xp.sqrt(p) / (1 - p)

    @staticmethod
    def _skewness(xp: Any, p: Array) -> Array:
        first, rest = _masses(xp, p)
        return (1 / rest - 1 + 2 * p * rest) / xp.sqrt(first * rest) / xp.sqrt(p)

    @staticmethod
    def _excess_kurtosis(xp: Any, p: Array) -> Array:
        first, rest = _masses(xp, p)
        return (1 + p * (4 + 1 / rest)) / (first * rest) / p - 6

    @staticmethod
    def _entropy(xp: Any, p: Array) -> Array:
        # Here only the counts 1 and 2 matter.
        return xp.where(p < 1e-17, (1 + math.log(2) - xp.log(p)) / 2 * p, xp.nan)

    @staticmethod
    def _mode(xp: Any, p: Array) -> Array:
        return 1.0

    @staticmethod
    def _estimate(data: Points) -> Estimate:
        odds = (data.centre - 1) * (2 + np.log(data.centre))
        return Estimate.near(p=odds / (1 + odds))
