"""The derivatives and the differences of log-gamma, in the forms that do not cancel."""

import math
from collections.abc import Sequence

import numpy as np

from distlib.core.arrays import Array
from distlib.dispatch.kernels import call
from distlib.gradients.dual import chained, exp, expm1, expm1_ratio, polynomial, sqrt, value_of, where

BERNOULLI_NUMBERS = {2: 1 / 6, 4: -1 / 30, 6: 1 / 42, 8: -1 / 30, 10: 5 / 66, 12: -691 / 2730, 14: 7 / 6}
# From here on Stirling's series is exact to a double.
_LARGE = 16
# A step of less than this share of its start takes a series or a quadrature, since its difference cancels.
_SHORT = 1 / 16
_GAUSS_RULE = np.transpose(np.polynomial.legendre.leggauss(5)).tolist()
_SINH_RATIO = [1 / (4**j * math.factorial(2 * j + 1)) for j in range(8)]


def log_gamma(x: Array, order: int = 0) -> Array:
    """Return that derivative of log-gamma, of a dual or a constant."""

    def derivative(n: int) -> Array:
        if n < 3:
            return call(("log_gamma", "digamma", "trigamma")[n], x=value_of(x))
        return (-1.0) ** n * math.factorial(n - 1) * call("hurwitz_zeta", s=float(n), a=value_of(x))

    return derivative(order) if value_of(x) is x else chained(derivative(order), (derivative(order + 1), x))


def stirling_error(x: Array, order: int) -> Array:
    """Return the first, second or third derivative of the error of Stirling's formula."""
    coefficients = [b * math.perm(k - 2 + order, order) / (k * (k - 1)) for k, b in BERNOULLI_NUMBERS.items()]
    series = (-1 / x) ** order / x * polynomial(1 / x / x, coefficients)
    formula = (np.log(x) + 0.5 / x, (1 - 0.5 / x) / x, (1 / x - 1) / x / x)[order - 1]
    return where(x < _LARGE, log_gamma(x + 1, order) - formula, series)


def digamma_excess_slope(x: Array) -> Array:
    """Return the derivative of ``digamma(x + 1) - log(x)``."""
    return where(x < _LARGE, log_gamma(x + 1, 2) - 1 / x, stirling_error(x, 2) - 0.5 / x / x)


def digamma_gap(x: Array, order: int = 0) -> Array:
    """Return ``digamma(x) - log(x)``, or its first or second derivative."""
    return stirling_error(x, order + 1) + math.factorial(order) / 2 * (-1 / x) ** (order + 1)


def rise_of_gap(start: Array, end: Array, step: Array, order: int = 0) -> Array:
    """Return the change in `digamma_gap` between two points, whose difference is known more exactly."""
    slope = sum(w / 2 * digamma_gap(start + (1 + t) / 2 * step, order + 1) for t, w in _GAUSS_RULE)
    return where(
        abs(step) < _SHORT * start, step * slope, digamma_gap(end, order) - digamma_gap(start, order)
    )


class GammaMoments:
    """The law of ``(Y - 1) / step``, where E Y**j is a product of ``Gamma(x + sign j step) / Gamma(x)``.

    As in gamma_moments.hpp, the central moments come from the forward differences of log E Y**j. Here each is
    divided by its power of the step, so that they are smooth where the step passes zero.

    Parameters
    ----------
    step : dual or array
    factors : sequence
        Pairs of an x and a sign.
    """

    def __init__(self, step: Array, factors: Sequence[tuple[Array, int]]) -> None:
        self._step, self._factors = step, factors

    def mean(self) -> Array:
        """Return the mean."""
        first = self._difference(1)
        return first * expm1_ratio(self._step * first)

    def mean_of_base(self) -> Array:
        """Return the mean of Y."""
        return exp(self._step * self._difference(1))

    def standard_deviation(self) -> Array:
        """Return the standard deviation."""
        return self.mean_of_base() * sqrt(self._growth(2)[1])

    def skewness(self) -> Array:
        """Return the skewness."""
        step = self._step
        (d2, second), (d3, third) = map(self._growth, (2, 3))
        a = expm1(d2)
        narrow = (step * second * (3 + a) + exp(3 * d2) * third / second) / sqrt(second)
        wide = (exp(3 * d2 + d3) - 3 * a - 1) / (a * step * sqrt(second))
        return where(d2 < 0.5, narrow, wide)

    def excess_kurtosis(self) -> Array:
        """Return the excess kurtosis."""
        (d2, second), (d3, third), (d4, fourth) = map(self._growth, (2, 3, 4))
        a, b, lean = expm1(d2), expm1(d3), exp(3 * d2) * self._step * third / second
        narrow = (
            polynomial(a, (0, 16, 15, 6, 1))
            + lean * (polynomial(a, (12, 12, 4)) + lean * polynomial(b, (6, 4, 1)))
            + exp(6 * d2 + 4 * d3) * fourth / second**2
        )
        wide = (exp(6 * d2 + 4 * d3 + d4) - 4 * exp(3 * d2 + d3) + 6 * a + 3) / a**2 - 3
        return where(d2 < 0.5, narrow, wide)

    def _growth(self, order: int) -> tuple[Array, Array]:
        """Return a forward difference, and its ``expm1`` over that power of the step."""
        divided = self._difference(order)
        difference = divided * self._step**order
        return difference, divided * expm1_ratio(difference)

    def _difference(self, order: int) -> Array:
        return sum(
            sign**order * _divided_difference(x, sign * self._step, order) for x, sign in self._factors
        )


def _divided_difference(x: Array, step: Array, order: int) -> Array:
    """Return that forward difference of log-gamma, over that power of the step."""
    terms = ((-1) ** (order - j) * math.comb(order, j) * log_gamma(x + j * step) for j in range(order + 1))
    # About its middle, a difference is 2 sinh(step D / 2), where D differentiates.
    weights = np.polynomial.polynomial.polypow(_SINH_RATIO, order)[: len(_SINH_RATIO)].tolist()
    middle = x + order / 2 * step
    series = polynomial(step * step, [w * log_gamma(middle, order + 2 * j) for j, w in enumerate(weights)])
    return where(abs(step) < _SHORT * x, series, sum(terms) / step**order)
