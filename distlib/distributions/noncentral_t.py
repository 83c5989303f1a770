"""The noncentral t distribution."""

from typing import Any

import numpy as np

from distlib.core.arrays import Array
from distlib.dispatch.domains import Domain
from distlib.dispatch.formulas import call_in
from distlib.model.dtypes import FloatRule
from distlib.model.estimation import FAR, Estimate, Limit, Search
from distlib.model.kernel_family import ContinuousFamily
from distlib.model.points import Points
from distlib.model.support import REAL_LINE
from distlib.parameters.declaration import Parameter, family, parameter

# The moments are those of (Z + noncentrality) R, with R the reciprocal of the denominator. Scaled to a mean
# square of one, R has the mean and the variance of a Nakagami variable of shape df / 2 - 1. Its higher
# cumulants are that variable's plus positive terms, so they do not cancel for a large df.


def _mean_and_variance_of_reciprocal(xp: Any, df: Array) -> tuple[Array, Array]:
    log_mean = call_in(xp, "nakagami_log_mean_ratio", shape=df / 2 - 1)
    return xp.exp(log_mean), -xp.expm1(2 * log_mean)


def _toward_normal(data: Points) -> dict[str, Array]:
    return {"df": FAR**2, "noncentrality": data.centre}


@family
class NoncentralTDistribution(ContinuousFamily, law="NoncentralT"):
    """The noncentral t distribution: that of ``(Z + noncentrality) / S``.

    Z is a standard normal and ``df * S**2`` an independent chi-squared variable. The density is the mean of
    ``S * phi(x * S - noncentrality)``, where phi is the standard normal density.

    Parameters
    ----------
    df : array_like
        The degrees of freedom, from 1e-10 to 1e300.
    noncentrality : array_like
        The numerator's mean, from -1e7 to 1e7. 0 gives Student's t distribution.
    """

    df: Parameter = parameter(Domain("from 1e-10 to 1e300", 1e-10, 1e300))
    noncentrality: Parameter = parameter(Domain("from -1e7 to 1e7", -1e7, 1e7))

    _family_support = REAL_LINE
    _search = Search(limits=(Limit({"df": np.inf}, _toward_normal),))
    _dtypes = FloatRule(offsets=("noncentrality",))

    @staticmethod
    def _mean(xp: Any, df: Array, noncentrality: Array) -> Array:
        factor = xp.sqrt(df / (df - 1)) * xp.exp(-call_in(xp, "nakagami_log_mean_ratio", shape=(df - 1) / 2))
        return xp.where(df > 1, noncentrality * factor, xp.nan)

    @staticmethod
    def _variance(xp: Any, df: Array, noncentrality: Array) -> Array:
        _, variance = _mean_and_variance_of_reciprocal(xp, df)
        finite = df / (df - 2) * (1 + noncentrality**2 * variance)
        return xp.where(df > 2, finite, xp.where(df > 1, xp.inf, xp.nan))

    @staticmethod
    def _skewness(xp: Any, df: Array, noncentrality: Array) -> Array:
        mean, variance = _mean_and_variance_of_reciprocal(xp, df)
        skewness, _ = call_in(xp, "nakagami_skewness_and_kurtosis", shape=df / 2 - 1)
        third, square = skewness * variance**1.5 + mean / (df - 2) / (df - 3), noncentrality**2
        finite = noncentrality * (square * third + 3 * mean / (df - 3)) / (1 + square * variance) ** 1.5
        return xp.where(df > 3, finite, xp.nan)

    @staticmethod
    def _excess_kurtosis(xp: Any, df: Array, noncentrality: Array) -> Array:
        _, variance = _mean_and_variance_of_reciprocal(xp, df)
        _, kurtosis = call_in(xp, "nakagami_skewness_and_kurtosis", shape=df / 2 - 1)
        mixed, square = (1 / (df - 4) + variance) / (df - 3), noncentrality**2
        fourth = kurtosis * variance**2 + 4 * mixed / (df - 2)
        finite = (square * (square * fourth + 12 * mixed) + 6 / (df - 4)) / (1 + square * variance) ** 2
        return xp.where(df > 4, finite, xp.where(df > 2, xp.inf, xp.nan))

    @staticmethod
    def _mode(xp: Any, df: Array, noncentrality: Array) -> Array:
        return call_in(xp, "noncentral_t_mode", df=df, noncentrality=noncentrality)

    @staticmethod
    def _estimate(data: Points) -> Estimate:
        return Estimate.near(df=np.array([[8.0], [1.5], [50.0]]), noncentrality=data.median)
