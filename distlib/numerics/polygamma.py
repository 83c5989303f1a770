"""The derivatives and the differences of log-gamma, in the forms that do not cancel."""

import math

import numpy as np

from distlib.core.arrays import Array
from distlib.dispatch.kernels import call
from distlib.flat.arrays import polynomial, where

_BERNOULLI_NUMBERS = {2: 1 / 6, 4: -1 / 30, 6: 1 / 42, 8: -1 / 30, 10: 5 / 66, 12: -691 / 2730, 14: 7 / 6}
# From here on Stirling's series is exact to a double.
_LARGE = 16
# A step of less than this share of its start takes a quadrature, since its difference cancels.
_SHORT = 1 / 16
_GAUSS_NODES = np.transpose(np.polynomial.legendre.leggauss(5)).tolist()


def log_gamma_derivative(x: Array, order: int) -> Array:
    """Return the first derivative of log-gamma, or a higher one."""
    if order < 3:
        return call(("digamma", "trigamma")[order - 1], x=x)
    return (-1.0) ** order * math.factorial(order - 1) * call("hurwitz_zeta", s=float(order), a=x)


def stirling_error(x: Array, order: int) -> Array:
    """Return the first, second or third derivative of the error of Stirling's formula."""
    coefficients = [
        b * math.perm(k - 2 + order, order) / (k * (k - 1)) for k, b in _BERNOULLI_NUMBERS.items()
    ]
    series = (-1 / x) ** order / x * polynomial(1 / x / x, coefficients)
    formula = (np.log(x) + 0.5 / x, (1 - 0.5 / x) / x, (1 / x - 1) / x / x)[order - 1]
    return where(x < _LARGE, log_gamma_derivative(x + 1, order) - formula, series)


def digamma_excess_slope(x: Array) -> Array:
    """Return the derivative of ``digamma(x + 1) - log(x)``."""
    return where(x < _LARGE, log_gamma_derivative(x + 1, 2) - 1 / x, stirling_error(x, 2) - 0.5 / x / x)


def digamma_gap(x: Array, order: int = 0) -> Array:
    """Return ``digamma(x) - log(x)``, or its first or second derivative."""
    return stirling_error(x, order + 1) + math.factorial(order) / 2 * (-1 / x) ** (order + 1)


def rise_of_gap(start: Array, end: Array, step: Array, order: int = 0) -> Array:
    """Return the change in `digamma_gap` between two points, whose difference is known more exactly."""
    slope = sum(w / 2 * digamma_gap(start + (1 + t) / 2 * step, order + 1) for t, w in _GAUSS_NODES)
    return where(
        abs(step) < _SHORT * start, step * slope, digamma_gap(end, order) - digamma_gap(start, order)
    )
