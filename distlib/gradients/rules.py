"""The derivative of each kernel that a summary's formula calls.

A rule is named after its kernel. It takes the kernel's result and its arguments, and returns that result with
its slopes. A kernel that has no rule leaves them unknown, and they are then integrated.
"""

import functools
import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from distlib.core.arrays import Array
from distlib.dispatch.kernels import call
from distlib.distributions.normal import NormalDistribution
from distlib.gradients import polygamma
from distlib.gradients.dual import chained, log, polynomial, value_of, where
from distlib.gradients.polygamma import GammaMoments, digamma_gap, rise_of_gap
from distlib.special import regularized_gamma_q, scaled_bessel_i

Pair = tuple[Array, Array]

_RULES: dict[str, Callable[..., Any]] = {}


def differentiated(function: str, arguments: dict[str, Any]) -> Any:
    """Return a kernel's result with its slopes."""
    result = call(function, **{name: value_of(x) for name, x in arguments.items()})
    if function in _RULES:
        return _RULES[function](result, **arguments)
    return unknown(result, *arguments.values())


def unknown(result: Any, *arguments: Array) -> Any:
    """Return a value, or a tuple of them, that depends on these duals in a way that is not known."""
    if isinstance(result, tuple):
        return tuple(unknown(part, *arguments) for part in result)
    return chained(result, *((np.nan, x) for x in arguments))


def _rule(function: Callable[..., Any]) -> None:
    _RULES[function.__name__.removeprefix("_")] = function


def _of_one_argument(slope: Callable[[Array, Array], Array]) -> Callable[..., Array]:
    """Make a rule from a function of the result and the argument's value."""

    @functools.wraps(slope)
    def rule(result: Array, **argument: Array) -> Array:
        (x,) = argument.values()
        return chained(result, (slope(result, x.value), x))

    return rule


@_rule
def _digamma(result: Array, x: Array) -> Array:
    return polygamma.log_gamma(x, 1)


@_rule
def _trigamma(result: Array, x: Array) -> Array:
    return polygamma.log_gamma(x, 2)


@_rule
@_of_one_argument
def _digamma_excess(result: Array, x: Array) -> Array:
    return polygamma.digamma_excess_slope(x)


@_rule
@_of_one_argument
def _stirling_error(result: Array, n: Array) -> Array:
    return polygamma.stirling_error(n, 1)


def _log_ratio(top: Array, bottom: Array, rise: Array) -> Array:
    """Return ``log(top / bottom)``, given their difference more exactly."""
    return where(abs(rise) < bottom / 2, np.log1p(rise / bottom), np.log(top) - np.log(bottom))


@_rule
def _deviance_by_rise(result: Array, x: Array, mean: Array, rise: Array) -> Array:
    own, other, gap = value_of((x, mean, rise))
    in_own = where(other == 0, np.inf, -_log_ratio(other, own, gap))
    return chained(result, (in_own, x), (where(own == 0, 1.0, np.divide(gap, other)), mean))


@_rule
def _deviance_of_products(result: Array, x: Array, top: Pair, bottom: Pair) -> Array:
    (a, b), (c, d) = value_of((top, bottom))
    excess = (a - c) / c * (b / d) + (b - d) / d
    is_near = (abs(a - c) < c / 2) & (abs(b - d) < d / 2)
    excess = where(is_near, excess, a / c * (b / d) - 1)
    log_ratio = log(top[0] / bottom[0]) + log(top[1] / bottom[1])
    per_unit = call("deviance_of_products", x=1.0, top=(a, b), bottom=(c, d))
    near = chained(result, (per_unit, x), (value_of(x) * excess, log_ratio))
    # Where x is also the first divisor, this order cancels it exactly.
    far = x / bottom[0] * top[0] * (top[1] / bottom[1]) - x * (1 + log_ratio)
    return where(excess < 1, near, far)


@_rule
def _shape_divergence(result: Array, a: Array, b: Array) -> Array:
    own, other = value_of((a, b))
    return chained(
        result, ((own - other) * digamma_gap(own, 1), a), (rise_of_gap(own, other, other - own), b)
    )


def slopes_of_beta_divergence(a: Array, b: Array, c: Array, d: Array, growth: Array) -> Pair:
    """Return the slopes in a and in c of the divergence from Beta(a, b) to Beta(c, d = b + growth)."""
    total, other_total = a + b, c + d
    # This is (a d - b c) / (a + b).
    is_near = (abs(c - a) < a / 2) & (abs(growth) < b / 2)
    cross = where(is_near, a / total * growth - b / total * (c - a), a / total * d - b / total * c)
    in_own = cross / a + (c - a) * rise_of_gap(a, total, b, 1) + growth * digamma_gap(total, 1)
    # Four gaps are added, in whichever two pairs cancel less.
    across = rise_of_gap(a, c, c - a), rise_of_gap(total, other_total, (c - a) + growth)
    within = rise_of_gap(a, total, b), rise_of_gap(c, other_total, d)
    gaps = where(sum(map(abs, across)) < sum(within), across[0] - across[1], within[0] - within[1])
    return in_own, _log_ratio(c / other_total, a / total, -cross / other_total) + gaps


@_rule
def _beta_divergence(result: Array, own: Pair, other: Pair) -> Array:
    (a, b), (c, d) = value_of((own, other))
    slopes = *slopes_of_beta_divergence(a, b, c, d, d - b), *slopes_of_beta_divergence(b, a, d, c, c - a)
    return chained(result, *zip(slopes, (own[0], other[0], own[1], other[1]), strict=True))


@_rule
@_of_one_argument
def _nakagami_log_mean_ratio(result: Array, shape: Array) -> Array:
    growth = 0.5 / shape
    return rise_of_gap(shape, shape + 0.5, 0.5) - call(
        "deviance_by_rise", x=1.0, mean=1 + growth, rise=growth
    )


@_rule
def _nakagami_skewness_and_kurtosis(result: Pair, shape: Array) -> Pair:
    moments = GammaMoments(0.5, [(shape, 1)])
    return moments.skewness(), moments.excess_kurtosis()


@_rule
@_of_one_argument
def _log_series_rest(result: Array, p: Array) -> Array:
    return where(p < 0.05, polynomial(p, [k / (k + 2) for k in range(1, 13)]), (1 / (1 - p) - 2 * result) / p)


@_rule
@_of_one_argument
def _folding_gain(result: Array, z: Array) -> Array:
    return -regularized_gamma_q(0.5, z * z / 2)


@_rule
@_of_one_argument
def _folded_normal_entropy(result: Array, z: Array) -> Array:
    # This is z exp(-z**2 / 2) E sech(z N), by the trapezoid rule, which converges geometrically here.
    step = 0.25 / np.maximum(z, 1)
    nodes = (j * step for j in range(1, 121))
    total = 1 + 2 * sum(np.exp(-t * t / 2) / np.cosh(z * t) for t in nodes)
    return where(z < 40, z * np.exp(-z * z / 2) * step * total / math.sqrt(2 * math.pi), 0.0)


@_rule
@_of_one_argument
def _skew_normal_entropy(result: Array, shape: Array) -> Array:
    # By parts, this is a mean of the normal's hazard. The trapezoid rule again.
    length, hazard = np.hypot(1.0, shape), NormalDistribution().hazard
    total = sum(math.exp(-j * j / 8) * hazard(j / 2 * (shape / length)) for j in range(-17, 18))
    return -(shape / length) / length / length * total / (2 * math.pi)


@_rule
def _rice_moments(result: tuple[Array, ...], nu: Array) -> tuple[Array, ...]:
    z, variance = nu.value, result[0]
    bessels = scaled_bessel_i(0, z * z / 4) + scaled_bessel_i(1, z * z / 4)
    near = z * (2 - math.sqrt(math.pi / 2) * np.sqrt(2 + z * z - variance) * bessels)
    # The variance is 2 + z**2 less the square of the mean, which is z times this series in 1 / z**2.
    mean = np.cumprod([1, *(2 * (k - 1.5) ** 2 / k for k in range(1, 14))])
    square = np.convolve(mean, mean)[: mean.size].tolist()
    far = 2 / z**3 * polynomial(1 / z / z, [k * term for k, term in enumerate(square[2:], 1)])
    return chained(variance, (where(z < 12, near, far), nu)), *unknown(result[1:], nu)


@_rule
def _von_mises_summaries(result: tuple[Array, ...], kappa: Array) -> tuple[Array, ...]:
    # The entropy's slope is -kappa times the variance of the cosine.
    k = kappa.value
    cosine = scaled_bessel_i(1, k) / scaled_bessel_i(0, k)
    far = -polynomial(1 / k, (1 / 2, 1 / 4, 3 / 8, 25 / 32, 65 / 32)) / k
    slope = where(k < 300, cosine - k * (1 - cosine * cosine), far)
    return *unknown(result[:2], kappa), chained(result[2], (slope, kappa))


def _zeta_terms(s: Array, a: float) -> Iterator[tuple[Array, Array, Array]]:
    """Yield the terms of Euler and Maclaurin's sum, with two derivatives in s of the logarithm of each."""
    # Past this every term but one underflows.
    s, end = np.minimum(s, 2000), a + 12
    for k in range(12):
        yield (a + k) ** -s, -math.log(a + k), 0.0
    term, first, second = end**-s, -math.log(end), 0.0
    yield term * end / (s - 1), first - 1 / (s - 1), 1 / (s - 1) ** 2
    yield term / 2, first, second
    for k in range(2, max(polygamma.BERNOULLI_NUMBERS) + 1):
        factor = s + (k - 2)
        term, first, second = term * factor / (end * k), first + 1 / factor, second - 1 / factor**2
        if k in polygamma.BERNOULLI_NUMBERS:
            yield polygamma.BERNOULLI_NUMBERS[k] * term, first, second


@_rule
def _hurwitz_zeta(result: Array, s: Array, a: float) -> Array:
    return chained(result, (sum(term * first for term, first, _ in _zeta_terms(s.value, a)), s))


@_rule
@_of_one_argument
def _zeta_entropy(result: Array, exponent: Array) -> Array:
    # The exponent times the variance of log X.
    terms = list(_zeta_terms(exponent, 1.0))
    total = sum(term for term, _, _ in terms)
    mean = sum(term * first for term, first, _ in terms) / total
    return -exponent * (sum(term * ((first - mean) ** 2 + second) for term, first, second in terms) / total)
