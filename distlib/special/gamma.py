"""The gamma function, its regularized incomplete forms and their inverses."""

from __future__ import annotations

from numpy.typing import ArrayLike

from distlib.core.arrays import Values
from distlib.core.backend import LOG, UPPER
from distlib.dispatch.domains import HALF_LINE, POSITIVE, PROBABILITY, SHAPE
from distlib.dispatch.kernels import call_checked

_UNIT_SCALE = (1.0, POSITIVE)


def regularized_gamma_p(a: ArrayLike, x: ArrayLike) -> Values:
    """Return the regularized lower incomplete gamma function P(a, x).

    Parameters
    ----------
    a : array_like
        From 1e-300 to 1e300.
    x : array_like
        At least 0.
    """
    return _tail(0, a, x)


def regularized_gamma_q(a: ArrayLike, x: ArrayLike) -> Values:
    """Return Q(a, x) = 1 - P(a, x), accurate however small. The arguments are `regularized_gamma_p`'s."""
    return _tail(UPPER, a, x)


def log_regularized_gamma_p(a: ArrayLike, x: ArrayLike) -> Values:
    """Return the logarithm of `regularized_gamma_p`, accurate where that underflows or is near one."""
    return _tail(LOG, a, x)


def log_regularized_gamma_q(a: ArrayLike, x: ArrayLike) -> Values:
    """Return the logarithm of `regularized_gamma_q`, with the same care."""
    return _tail(UPPER | LOG, a, x)


def inverse_regularized_gamma_p(a: ArrayLike, q: ArrayLike) -> Values:
    """Return the x at which P(a, x) = q.

    Parameters
    ----------
    a : array_like
        From 1e-300 to 1e300.
    q : array_like
        From 0 to 1.
    """
    return _inverse(0, a, q)


def inverse_regularized_gamma_q(a: ArrayLike, q: ArrayLike) -> Values:
    """Return the x at which Q(a, x) = q. The arguments are `inverse_regularized_gamma_p`'s."""
    return _inverse(UPPER, a, q)


def log_gamma(x: ArrayLike) -> Values:
    """Return log Gamma(x).

    Parameters
    ----------
    x : array_like
        At least 0, which gives infinity.
    """
    return call_checked("FunctionKernel<log_gamma>", 0, x=(x, HALF_LINE))


def digamma(x: ArrayLike) -> Values:
    """Return the derivative of `log_gamma`, to a few ulps even beside its zero at 1.46.

    Parameters
    ----------
    x : array_like
        At least 0, which gives minus infinity.
    """
    return call_checked("FunctionKernel<digamma>", 0, x=(x, HALF_LINE))


def trigamma(x: ArrayLike) -> Values:
    """Return the second derivative of `log_gamma`.

    Parameters
    ----------
    x : array_like
        At least 0, which gives infinity.
    """
    return call_checked("FunctionKernel<trigamma>", 0, x=(x, HALF_LINE))


def _tail(variant: int, a: ArrayLike, x: ArrayLike) -> Values:
    return call_checked("TailKernel<Gamma>", variant, x=(x, HALF_LINE), a=(a, SHAPE), scale=_UNIT_SCALE)


def _inverse(variant: int, a: ArrayLike, q: ArrayLike) -> Values:
    return call_checked("QuantileKernel<Gamma>", variant, q=(q, PROBABILITY), a=(a, SHAPE), scale=_UNIT_SCALE)
