"""The Burr distribution."""

import math
from typing import Any

import numpy as np

from distlib.core.arrays import Array
from distlib.dispatch.domains import POSITIVE, SHAPE
from distlib.dispatch.formulas import call_in
from distlib.dispatch.kernels import call
from distlib.distributions.weibull import WeibullDistribution
from distlib.model.dtypes import FloatRule
from distlib.model.estimation import FAR, Estimate, Limit, Search
from distlib.model.kernel_family import ContinuousFamily
from distlib.model.points import Points
from distlib.parameters.declaration import Parameter, family, parameter


def _median(xp: Any, c: Array, k: Array, scale: Array) -> Array:
    depth = math.log(2) / k
    return xp.exp(xp.log(scale) + (depth + xp.log(-xp.expm1(-depth))) / c)


def _digamma_from_one(xp: Any, k: Array) -> Array:
    """Return ``digamma(k) - digamma(1)``. Where that cancels, Gauss's two-point rule integrates trigamma."""
    middle, offset = (k + 1) / 2, (k - 1) / math.sqrt(12)
    slope = (call_in(xp, "trigamma", x=middle - offset) + call_in(xp, "trigamma", x=middle + offset)) / 2
    return xp.where(abs(k - 1) < 1e-3, (k - 1) * slope, call_in(xp, "digamma", x=k) + xp.euler_gamma)


def _toward_weibull(data: Points) -> dict[str, Array]:
    weibull = WeibullDistribution._estimate(Points(data.x, data.weights, run=data.run)).values
    c, k = data.given("c", weibull["shape"]), np.array([[FAR], [20.0]])
    return {"c": c, "k": k, "scale": weibull["scale"] * k ** (1 / c)}


def _toward_pareto(data: Points) -> dict[str, Array]:
    # The first is so steep that it rises within the last bit of the scale.
    steepness = np.array([[FAR**2], [60.0], [12.0]])
    scale = data.given("scale", np.array([data.least, data.quantile(0.02), data.quantile(0.1)]))
    index = 1 / (np.log(data.centre / scale) + data.logs.centre)
    return {"c": index * steepness, "k": 1 / steepness, "scale": scale}


@family
class BurrDistribution(ContinuousFamily, law="Burr"):
    """The Burr distribution of type XII, with ``P(X > x) = (1 + (x / scale)**c)**-k``.

    The density is ``c * k / x * y / (1 + y)**(k + 1)`` for x >= 0, with ``y = (x / scale)**c``. It is SciPy's
    ``burr12``, and is also named after Singh and Maddala.

    Parameters
    ----------
    c : array_like
        From 1e-300 to 1e300. 1 gives the Lomax distribution.
    k : array_like
        From 1e-300 to 1e300. 1 gives the log-logistic. The tail index is ``c * k``.
    scale : array_like, default 1
        Above 0.
    """

    c: Parameter = parameter(SHAPE)
    k: Parameter = parameter(SHAPE)
    scale: Parameter = parameter(POSITIVE, 1)

    _dtypes = FloatRule(typical=("the median", _median))
    _search = Search(
        limits=(
            Limit({"k": np.inf, "scale": np.inf}, _toward_weibull, is_rival=True),
            Limit({"c": np.inf, "k": 0}, _toward_pareto, is_rival=True, support=("scale", np.inf)),
        )
    )

    @staticmethod
    def _mean(xp: Any, c: Array, k: Array, scale: Array) -> Array:
        return call_in(xp, "burr_moments", c=c, k=k, scale=scale)[0]

    @staticmethod
    def _standard_deviation(xp: Any, c: Array, k: Array, scale: Array) -> Array:
        return call_in(xp, "burr_moments", c=c, k=k, scale=scale)[1]

    @staticmethod
    def _skewness(xp: Any, c: Array, k: Array, scale: Array) -> Array:
        return call_in(xp, "burr_moments", c=c, k=k, scale=scale)[2]

    @staticmethod
    def _excess_kurtosis(xp: Any, c: Array, k: Array, scale: Array) -> Array:
        return call_in(xp, "burr_moments", c=c, k=k, scale=scale)[3]

    @staticmethod
    def _entropy(xp: Any, c: Array, k: Array, scale: Array) -> Array:
        rest = 1 + xp.euler_gamma + call_in(xp, "digamma_excess", x=k) - _digamma_from_one(xp, k) / c
        return xp.log(scale) - xp.log(c) + rest

    @staticmethod
    def _mode(xp: Any, c: Array, k: Array, scale: Array) -> Array:
        return xp.where(c > 1, scale * ((c - 1) / c / (k + 1 / c)) ** (1 / c), 0.0)

    @staticmethod
    def _quick_mean(xp: Any, c: Array, k: Array, scale: Array) -> Array:
        rest = call("burr_spare_shape", c=c, k=k)
        return xp.where(rest <= 0, xp.inf, scale * xp.exp(call("log_beta", a=1 / c, b=rest) - xp.log(c)))

    @staticmethod
    def _half_difference(xp: Any, mean: Array, c: Array, k: Array, scale: Array) -> Array:
        # In a narrow law this cancels, and so do the other terms of a score.
        return xp.where(mean == xp.inf, mean, mean - BurrDistribution._quick_mean(xp, c, 2 * k, scale))

    @staticmethod
    def _mean_minimum(xp: Any, mean: Array, c: Array, k: Array, scale: Array) -> Array:
        return BurrDistribution._quick_mean(xp, c, 2 * k, scale)

    @staticmethod
    def _estimate(data: Points) -> Estimate:
        # The mean and the variance of the logarithm, for a few values of k.
        k = data.given("k", np.array([[1.0], [0.25], [4.0]]))
        c = data.given("c", np.sqrt(np.pi**2 / 6 + call("trigamma", x=k)) / data.logs.deviation)
        shift = (np.euler_gamma + call("digamma", x=k)) / c
        return Estimate.near(c=c, k=k, scale=data.centre * np.exp(data.logs.centre + shift))
