"""The noncentral chi-squared distribution."""

import math
from typing import Any, Self

import numpy as np

from distlib.core.arrays import Array
from distlib.dispatch.domains import RATE, SHAPE
from distlib.dispatch.formulas import call_in
from distlib.model.dtypes import FloatRule
from distlib.model.estimation import FAR, Estimate, Limit, Search
from distlib.model.kernel_family import ContinuousFamily
from distlib.model.points import Points
from distlib.parameters.declaration import Parameter, family, parameter
from distlib.special.entropy import entropy_of_counts, gamma_entropy


def _toward_no_degrees(data: Points) -> dict[str, Array]:
    return {"df": FAR**-2, "noncentrality": data.centre}


@family
class NoncentralChiSquaredDistribution(ContinuousFamily, law="NoncentralChiSquared"):
    """The sum of the squares of `df` normal variables of variance one, whose means need not be zero.

    With ``c = noncentrality`` and ``v = df / 2 - 1``, the density is
    ``exp(-(x + c) / 2) * (x / c)**(v / 2) * I(v, sqrt(c * x)) / 2`` for x >= 0, where I is the modified
    Bessel function of the first kind.

    Parameters
    ----------
    df : array_like
        The degrees of freedom, from 1e-300 to 1e300.
    noncentrality : array_like
        The sum of the squares of the means, from 0 to 1e300. 0 gives the chi-squared law.
    """

    df: Parameter = parameter(SHAPE)
    noncentrality: Parameter = parameter(RATE)

    _search = Search(limits=(Limit({"df": 0}, _toward_no_degrees),))

    _dtypes = FloatRule(
        typical=("the mean, df + noncentrality,", lambda xp, df, noncentrality: df + noncentrality)
    )

    @staticmethod
    def _mean(xp: Any, df: Array, noncentrality: Array) -> Array:
        return df + noncentrality

    @staticmethod
    def _variance(xp: Any, df: Array, noncentrality: Array) -> Array:
        return 2 * df + 4 * noncentrality

    @staticmethod
    def _skewness(xp: Any, df: Array, noncentrality: Array) -> Array:
        spread = df + 2 * noncentrality
        return (1 + noncentrality / spread) * xp.sqrt(8 / spread)

    @staticmethod
    def _excess_kurtosis(xp: Any, df: Array, noncentrality: Array) -> Array:
        spread = df + 2 * noncentrality
        return (1 + 2 * noncentrality / spread) * 12 / spread

    @staticmethod
    def _entropy(xp: Any, df: Array, noncentrality: Array) -> Array:
        law, rate = NoncentralChiSquaredDistribution, noncentrality / 2
        shape = law._skewness(xp, df, noncentrality), law._excess_kurtosis(xp, df, noncentrality)
        series = entropy_of_counts(xp, xp.sqrt(law._variance(xp, df, noncentrality)), *shape)
        # The weight is in two factors, since the entropy beside a pole can outweigh its underflow.
        root_weight = xp.exp(-rate / 2)
        first_term = xp.where(df < 2, root_weight * (gamma_entropy(xp, df / 2) + rate) * root_weight, 0)
        rest = call_in(xp, "noncentral_chi_squared_entropy", df=df, noncentrality=noncentrality)
        return xp.where(df + noncentrality > 1e5, series, first_term + rest + math.log(2))

    @staticmethod
    def _mode(xp: Any, df: Array, noncentrality: Array) -> Array:
        return call_in(xp, "noncentral_chi_squared_mode", df=df, noncentrality=noncentrality)

    def _plus(self, other: Self) -> Self:
        return self._with(df=self.df + other.df, noncentrality=self.noncentrality + other.noncentrality)

    def _copies(self, n: Array) -> Self:
        return self._with(df=n * self.df, noncentrality=n * self.noncentrality)

    @staticmethod
    def _estimate(data: Points) -> Estimate:
        # The mean is the sum of the two parameters, and half the variance counts the noncentrality twice.
        share = (data.deviation**2 / (2 * data.centre) - 1).clip(0.05, 0.95)
        df = data.given("df", np.array([(1 - share) * data.centre, np.minimum(data.centre / 2, 2)]))
        return Estimate.near(df=df, noncentrality=np.maximum(data.centre - df, 0.05 * data.centre))
