"""Summaries to differentiate in place of a family's own.

A family's formula may be one kernel, or take a shortcut at a single point, or have a slope that cancels. Each
function here takes the summary's name and the parameters, as duals, and gives None to leave that summary be.
Only the slopes of what it returns are used.
"""

import math
from collections.abc import Callable

import numpy as np

from distlib.core.arrays import Array
from distlib.distributions.inverse_gaussian import _scaled_exponential_integral
from distlib.distributions.negative_binomial import NegativeBinomialDistribution
from distlib.distributions.truncated_normal import TruncatedNormalDistribution
from distlib.flat.arrays import module_of
from distlib.gradients import dual
from distlib.gradients.dual import chained, exp, expm1_ratio, log, log1p, polynomial, sqrt, value_of, where
from distlib.gradients.influence import influence
from distlib.gradients.polygamma import GammaMoments, rise_of_gap
from distlib.gradients.rules import unknown
from distlib.special.lengths import log_growth

_STANDARDISED = ("skewness", "excess_kurtosis")
_GAUSS_RULE = np.transpose(np.polynomial.legendre.leggauss(12)).tolist()


def _beta(name: str, alpha: Array, beta: Array) -> Array:
    return 1 / (1 + beta / alpha) if name == "mean" else None


def _beta_binomial(name: str, n: Array, alpha: Array, beta: Array) -> Array:
    return n * _beta(name, alpha, beta) if name == "mean" else None


def _power_of_gammas(name: str, power: Array, scale: Array, *factors: tuple[Array, int]) -> Array:
    moments = GammaMoments(power, factors)
    if name == "mean":
        return scale * moments.mean_of_base()
    if name == "standard_deviation":
        return scale * power * moments.standard_deviation()
    return getattr(moments, name)() if name in _STANDARDISED else None


def _weibull(name: str, shape: Array, scale: Array) -> Array:
    return _power_of_gammas(name, 1 / shape, scale, (1.0, 1))


def _burr(name: str, c: Array, k: Array, scale: Array) -> Array:
    return _power_of_gammas(name, 1 / c, scale, (1.0, 1), (k, -1))


def _log_logistic(name: str, shape: Array, scale: Array) -> Array:
    return _burr(name, shape, 1.0, scale)


def _extreme_value(name: str, location: Array, scale: Array, shape: Array) -> Array:
    moments = GammaMoments(-shape, [(1.0, 1)])
    if name == "mean":
        return location - scale * moments.mean()
    if name == "standard_deviation":
        return scale * moments.standard_deviation()
    if name == "mode":
        depth = log1p(shape)
        return location - scale * where(shape > -1, depth * expm1_ratio(-shape * depth), 1 / shape)
    if name == "skewness":
        return -moments.skewness()
    return moments.excess_kurtosis() if name == "excess_kurtosis" else None


def _generalized_pareto(name: str, location: Array, scale: Array, shape: Array) -> Array:
    if name != "mode":
        return None
    return location + scale * where(shape < -1, -1 / shape, where(shape == -1, 0.5, 0.0))


def _log_normal(name: str, mu: Array, sigma: Array) -> Array:
    square = sigma * sigma
    if name == "standard_deviation":
        return exp(mu + square) * sigma * sqrt(expm1_ratio(-square))
    return exp(mu + square / 2) if name == "mean" else exp(mu - square) if name == "mode" else None


def _log_uniform(name: str, low: Array, high: Array) -> Array:
    if name not in ("mean", "standard_deviation", *_STANDARDISED):
        return None
    # The draw is high exp(-depth U). A narrow law's raw moments cancel, so it is integrated instead.
    depth = log_growth(dual, low, high)
    mean = expm1_ratio(-depth)
    if name == "mean":
        return high * mean
    nodes = [(-(1 + t) / 2 * expm1_ratio(-(1 + t) / 2 * depth), w / 2) for t, w in _GAUSS_RULE]
    middle = sum(w * x for x, w in nodes)

    def central(order: int) -> Array:
        raw = (
            math.comb(order, j) * expm1_ratio(-j * depth) * (-mean) ** (order - j) for j in range(order + 1)
        )
        return where(depth < 2, sum(w * (x - middle) ** order for x, w in nodes), sum(raw) / depth**order)

    if name == "standard_deviation":
        return high * depth * sqrt(central(2))
    order = 3 if name == "skewness" else 4
    return central(order) / central(2) ** (order / 2)


def _inverse_gaussian(name: str, mu: Array, shape: Array) -> Array:
    if name != "entropy":
        return None
    x = np.minimum(2 * value_of(shape) / value_of(mu), 1e20)
    pull = 1.5 * x * _scaled_exponential_integral(module_of(x), x)
    return chained(0.0, (pull, log(mu)), (1 - pull, log(shape)))


def _student_t(name: str, df: Array, location: Array, scale: Array) -> Array:
    if name != "entropy":
        return None
    shape = np.minimum(value_of(df), 1e300) / 2
    return chained(0.0, ((shape + 0.5) / 2 * rise_of_gap(shape, shape + 0.5, 0.5, 1), df)) + log(scale)


def _negative_binomial_divergence(*parameters: Array) -> Array:
    # The closed form holds only while the two shapes stay equal.
    r, _, other_r, _ = parameters
    is_closed = r == other_r
    closed = NegativeBinomialDistribution._divergence(dual, *parameters) + unknown(0.0, r, other_r)
    return where(is_closed, closed, unknown(0.0, *parameters))


def _zipf(name: str, n: Array, exponent: Array) -> Array:
    return unknown(0.0, exponent) if name == "skewness" else None


def _truncated_normal(name: str, *parameters: Array) -> Array:
    if name == "mode":
        return None
    # In deviations from the peak, where no digits are lost to a distant or a narrow window.
    mu, sigma, low, high = value_of(parameters)
    peak = np.minimum(np.maximum(mu, low), high)
    centre, a, b = ((x - peak) / sigma for x in (mu, low, high))
    law = TruncatedNormalDistribution(None, centre, 1.0, a, b, validate=False)

    def at(x: Array) -> Array:
        """Return the summary's slope in the mass that a bound lets in."""
        if name == "entropy":
            return 1 - law.entropy - law.log_density(x)
        mean, unit, coefficients = influence(law, name)
        return polynomial((x - mean) / unit, coefficients)

    in_low, in_high = (
        where(law.density(x) > 0, sign * law.density(x) * at(x), 0.0) for sign, x in ((-1, a), (1, b))
    )
    if name in _STANDARDISED:
        # Neither changes under a shift or a stretch. That cancels in a narrow or distant window.
        is_sound = (b - a > 0.1) & (abs(centre) < 10)
        stretch = sum(
            where(np.isinf(x), 0.0, (x - centre) * slope) for x, slope in ((a, in_low), (b, in_high))
        )
        in_mu, in_sigma = (where(is_sound, -x, np.nan) for x in (in_low + in_high, stretch))
    else:
        # These are covariances with X and with (X - mu)**2.
        offset, deviation = law.mean - centre, law.standard_deviation
        second, third = deviation**2, law.skewness * deviation**3
        with_square = third + 2 * offset * second
        of_variance = (law.excess_kurtosis + 2) * second**2 + 2 * offset * third
        in_mu, in_sigma = {
            "mean": (second, with_square),
            "standard_deviation": (third / (2 * deviation), of_variance / (2 * deviation)),
            "entropy": (with_square / 2, of_variance / 2 + offset * with_square),
        }[name]
        # Far in a tail the influence of the nearer bound cancels, but a shift of everything is known.
        rest = (name == "mean") - in_mu
        in_low, in_high = (
            where(centre < -1, rest - in_high, in_low),
            where(centre > 1, rest - in_low, in_high),
        )
    unit = 1.0 if name in ("mean", "standard_deviation") else sigma
    slopes = (x / unit for x in (in_mu, in_sigma, in_low, in_high))
    return chained(0.0, *zip(slopes, parameters, strict=True))


_FORMULAS: dict[str, Callable[..., Array]] = {
    "BetaDistribution": _beta,
    "BetaBinomialDistribution": _beta_binomial,
    "BurrDistribution": _burr,
    "GeneralizedExtremeValueDistribution": _extreme_value,
    "GeneralizedParetoDistribution": _generalized_pareto,
    "InverseGaussianDistribution": _inverse_gaussian,
    "LogLogisticDistribution": _log_logistic,
    "LogNormalDistribution": _log_normal,
    "LogUniformDistribution": _log_uniform,
    "TDistribution": _student_t,
    "TruncatedNormalDistribution": _truncated_normal,
    "WeibullDistribution": _weibull,
    "ZipfDistribution": _zipf,
}


def replacement(cls: type, name: str, parameters: list[Array]) -> Array:
    """Return what to differentiate in place of a family's summary, or None."""
    if name == "divergence":
        return _negative_binomial_divergence(*parameters) if cls is NegativeBinomialDistribution else None
    return _FORMULAS[cls.__name__](name, *parameters) if cls.__name__ in _FORMULAS else None
