"""The derivatives and the differences of log-gamma, in the forms that do not cancel."""

import math

import numpy as np

from distlib.core.arrays import Array
from distlib.dispatch.kernels import call
from distlib.flat.arrays import polynomial, where

_BERNOULLI_NUMBERS = {2: 1 / 6, 4: -1 / 30, 6: 1 / 42, 8: -1 / 30, 10: 5 / 66, 12: -691 / 2730, 14: 7 / 6}
# From here on Stirling's series is exact to a double.
_LARGE = 16


def log_gamma_derivative(x: Array, order: int) -> Array:
    """Return the first derivative of log-gamma, or a higher one."""
    if order < 3:
        return call(("digamma", "trigamma")[order - 1], x=x)
    return (-1.0) ** order * math.factorial(order - 1) * call("hurwitz_zeta", s=float(order), a=x)


def stirling_error(x: Array, order: int) -> Array:
    """Return the first or second derivative of the error of Stirling's formula."""
    coefficients = [
        b * math.perm(k - 2 + order, order) / (k * (k - 1)) for k, b in _BERNOULLI_NUMBERS.items()
    ]
    series = (-1 / x) ** order / x * polynomial(1 / x / x, coefficients)
    formula = (np.log(x) + 0.5 / x, (1 - 0.5 / x) / x)[order - 1]
    return where(x < _LARGE, log_gamma_derivative(x + 1, order) - formula, series)


def digamma_excess_slope(x: Array) -> Array:
    """Return the derivative of ``digamma(x + 1) - log(x)``."""
    return where(x < _LARGE, log_gamma_derivative(x + 1, 2) - 1 / x, stirling_error(x, 2) - 0.5 / x / x)


def trigamma_gap(x: Array) -> Array:
    """Return ``trigamma(x) - 1 / x``."""
    return call("trigamma_gap", x=x)


def rise_of_gap(start: Array, end: Array, step: Array, order: int = 0) -> Array:
    """Return the change in ``digamma(x) - log(x)``, or in its derivative, given the exact ``end - start``."""
    return call(("rise_of_digamma_gap", "rise_of_trigamma_gap")[order], start=start, end=end, step=step)
