"""The derivatives of the special functions that several families' summaries call.

Each takes its kernel's result and arguments, and returns that result with its slopes.
"""

from collections.abc import Callable

import numpy as np

from distlib.core.arrays import Array
from distlib.dispatch.kernels import call
from distlib.flat.dual import chained, log, value_of, where
from distlib.numerics import polygamma
from distlib.numerics.polygamma import log_gamma_derivative, rise_of_gap, trigamma_gap

Pair = tuple[Array, Array]


def _log_ratio(top: Array, bottom: Array, rise: Array) -> Array:
    """Return ``log(top / bottom)``, given their difference more exactly."""
    return where(abs(rise) < bottom / 2, np.log1p(rise / bottom), np.log(top) - np.log(bottom))


def _deviance_by_rise(result: Array, x: Array, mean: Array, rise: Array) -> Array:
    own, other, gap = value_of((x, mean, rise))
    in_own = where(other == 0, np.inf, -_log_ratio(other, own, gap))
    return chained(result, (in_own, x), (where(own == 0, 1.0, np.divide(gap, other)), mean))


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


def _shape_divergence(result: Array, a: Array, b: Array) -> Array:
    own, other = value_of((a, b))
    return chained(result, ((own - other) * trigamma_gap(own), a), (rise_of_gap(own, other, other - own), b))


def slopes_of_beta_divergence(a: Array, b: Array, c: Array, d: Array, growth: Array) -> Pair:
    """Return the slopes in a and in c of the divergence from Beta(a, b) to Beta(c, d = b + growth)."""
    total, other_total = a + b, c + d
    # This is (a d - b c) / (a + b).
    is_near = (abs(c - a) < a / 2) & (abs(growth) < b / 2)
    cross = where(is_near, a / total * growth - b / total * (c - a), a / total * d - b / total * c)
    in_own = cross / a + (c - a) * rise_of_gap(a, total, b, 1) + growth * trigamma_gap(total)
    # Four gaps are added, in whichever two pairs cancel less.
    across = rise_of_gap(a, c, c - a), rise_of_gap(total, other_total, (c - a) + growth)
    within = rise_of_gap(a, total, b), rise_of_gap(c, other_total, d)
    gaps = where(sum(map(abs, across)) < sum(within), across[0] - across[1], within[0] - within[1])
    return in_own, _log_ratio(c / other_total, a / total, -cross / other_total) + gaps


def _beta_divergence(result: Array, own: Pair, other: Pair) -> Array:
    (a, b), (c, d) = value_of((own, other))
    slopes = *slopes_of_beta_divergence(a, b, c, d, d - b), *slopes_of_beta_divergence(b, a, d, c, c - a)
    return chained(result, *zip(slopes, (own[0], other[0], own[1], other[1]), strict=True))


SPECIAL_SLOPES: dict[str, Callable[..., Array]] = {
    "digamma": lambda result, x: chained(result, (log_gamma_derivative(x.value, 2), x)),
    "trigamma": lambda result, x: chained(result, (log_gamma_derivative(x.value, 3), x)),
    "digamma_excess": lambda result, x: chained(result, (polygamma.digamma_excess_slope(x.value), x)),
    "stirling_error": lambda result, n: chained(result, (polygamma.stirling_error(n.value, 1), n)),
    "deviance_by_rise": _deviance_by_rise,
    "deviance_of_products": _deviance_of_products,
    "shape_divergence": _shape_divergence,
    "beta_divergence": _beta_divergence,
}
