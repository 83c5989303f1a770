"""The noncentral F distribution."""

from typing import Any

import numpy as np

from distlib.core.arrays import Array
from distlib.dispatch.domains import Domain
from distlib.dispatch.formulas import call_in
from distlib.model.dtypes import FloatRule
from distlib.model.estimation import FAR, Estimate, Limit, Search
from distlib.model.kernel_family import ContinuousFamily
from distlib.model.points import Points
from distlib.parameters.declaration import Parameter, family, parameter

_DF = Domain("from 1e-10 to 1e300", 1e-10, 1e300)


class _Factors:
    """The numerator and the denominator's reciprocal, each scaled to a mean of one.

    The cumulants of their product are sums of positive terms in these. A `lean` is the third cumulant over
    the variance, a `share` is a variance over the product's, and a `kurtosis` is the excess.
    """

    def __init__(self, df1: Array, df2: Array, noncentrality: Array) -> None:
        total = df1 + noncentrality
        second, third, fourth = (1 + order * (noncentrality / total) for order in (1, 2, 3))
        self.top_variance, self.bottom_variance = 2 * second / total, 2 / (df2 - 4)
        self.top_lean, self.bottom_lean = 4 * third / second / total, 8 / (df2 - 6)
        self.top_kurtosis = 12 * fourth / second**2 / total
        self.bottom_kurtosis = 12 * (5 * df2 - 22) / (df2 - 6) / (df2 - 8)
        self.variance = self.bottom_variance + self.top_variance * (1 + self.bottom_variance)
        self.top_share = self.top_variance / self.variance
        self.bottom_share = self.bottom_variance / self.variance


def _toward_chi_squared(data: Points) -> dict[str, Array]:
    df1 = data.given("df1", 2 * np.fmax(2 * data.centre - 1, 1) / data.deviation**2)
    return {"df1": df1, "df2": FAR**2, "noncentrality": df1 * np.maximum(data.centre - 1, 0.01)}


def _toward_inverse_gamma(data: Points) -> dict[str, Array]:
    # The noncentrality grows along with df1, and its domain ends at 1e15.
    ratio = np.maximum(data.median - 0.8, 0.1)
    df1 = 1e13 / (1 + ratio)
    return {"df1": df1, "df2": 1 + 2 / data.logs.deviation**2, "noncentrality": df1 * ratio}


@family
class NoncentralFDistribution(ContinuousFamily, law="NoncentralF"):
    """The noncentral F distribution: the F distribution with a noncentral chi-squared numerator.

    The density is the sum over j >= 0 of ``w[j] * r**a * (1 + r)**(-a - b) / (x * B(a, b))`` for x >= 0,
    with ``r = df1 * x / df2``, ``a = df1 / 2 + j`` and ``b = df2 / 2``, where w is the Poisson mass of rate
    ``noncentrality / 2``.

    Parameters
    ----------
    df1 : array_like
        The numerator's degrees of freedom, from 1e-10 to 1e300.
    df2 : array_like
        The denominator's, from 1e-10 to 1e300.
    noncentrality : array_like
        The sum of the squared means of the numerator's normals, from 0 to 1e15. 0 gives the F distribution.
    """

    df1: Parameter = parameter(_DF)
    df2: Parameter = parameter(_DF)
    noncentrality: Parameter = parameter(Domain("from 0 to 1e15", 0, 1e15))

    _search = Search(
        limits=(
            Limit({"df2": np.inf}, _toward_chi_squared),
            Limit({"df1": np.inf, "noncentrality": np.inf}, _toward_inverse_gamma),
        )
    )

    _dtypes = FloatRule(
        typical=("1 + noncentrality / df1", lambda xp, df1, df2, noncentrality: 1 + noncentrality / df1)
    )

    @staticmethod
    def _mean(xp: Any, df1: Array, df2: Array, noncentrality: Array) -> Array:
        return xp.where(df2 > 2, (1 + noncentrality / df1) * (df2 / (df2 - 2)), xp.inf)

    @staticmethod
    def _standard_deviation(xp: Any, df1: Array, df2: Array, noncentrality: Array) -> Array:
        mean = NoncentralFDistribution._mean(xp, df1, df2, noncentrality)
        return xp.where(df2 > 4, mean * xp.sqrt(_Factors(df1, df2, noncentrality).variance), xp.inf)

    @staticmethod
    def _skewness(xp: Any, df1: Array, df2: Array, noncentrality: Array) -> Array:
        f = _Factors(df1, df2, noncentrality)
        of_bottom = f.bottom_share * (f.bottom_lean + 3 * f.top_variance * (2 + f.bottom_lean))
        of_top = f.top_share * f.top_lean * (1 + f.bottom_variance * (3 + f.bottom_lean))
        finite = (of_bottom + of_top) / xp.sqrt(f.variance)
        return xp.where(df2 > 6, finite, xp.where(df2 > 4, xp.inf, xp.nan))

    @staticmethod
    def _excess_kurtosis(xp: Any, df1: Array, df2: Array, noncentrality: Array) -> Array:
        f = _Factors(df1, df2, noncentrality)
        variance, lean = f.bottom_variance, f.bottom_lean
        fourth = variance * (f.bottom_kurtosis + 3)
        of_both = 6 * (2 * lean + fourth - variance) + 4 * f.top_lean * (3 + 3 * lean + fourth)
        of_top = f.top_kurtosis * (1 + variance * (6 + 4 * lean + fourth))
        of_top = of_top + 3 * variance * (4 + 4 * lean + fourth - variance)
        finite = f.bottom_share**2 * f.bottom_kurtosis + f.top_share * (
            f.bottom_share * of_both + f.top_share * of_top
        )
        return xp.where(df2 > 8, finite, xp.where(df2 > 4, xp.inf, xp.nan))

    @staticmethod
    def _mode(xp: Any, df1: Array, df2: Array, noncentrality: Array) -> Array:
        return call_in(xp, "noncentral_f_mode", df1=df1, df2=df2, noncentrality=noncentrality)

    @staticmethod
    def _estimate(data: Points) -> Estimate:
        df1 = data.given("df1", np.array([[2.0], [2.0], [10.0], [10.0]]))
        df2 = np.array([[4.0], [20.0], [4.0], [20.0]])
        return Estimate.near(df1=df1, df2=df2, noncentrality=df1 * np.maximum(data.median - 0.8, 0.1))
