"""The beta function, its regularized incomplete forms and their inverses."""

from __future__ import annotations

from numpy.typing import ArrayLike

from distlib.core.arrays import Values
from distlib.core.backend import LOG, UPPER
from distlib.dispatch.domains import POSITIVE, PROBABILITY, SHAPE
from distlib.dispatch.kernels import call_checked


def regularized_beta(x: ArrayLike, a: ArrayLike, b: ArrayLike) -> Values:
    """Return the regularized incomplete beta function I_x(a, b).

    Parameters
    ----------
    x : array_like
        From 0 to 1.
    a, b : array_like
        From 1e-300 to 1e300.
    """
    return _tail(0, x, a, b)


def regularized_beta_complement(x: ArrayLike, a: ArrayLike, b: ArrayLike) -> Values:
    """Return 1 - I_x(a, b), accurate however small it is. The arguments are `regularized_beta`'s."""
    return _tail(UPPER, x, a, b)


def log_regularized_beta(x: ArrayLike, a: ArrayLike, b: ArrayLike) -> Values:
    """Return the logarithm of `regularized_beta`, accurate where that underflows or is near one."""
    return _tail(LOG, x, a, b)


def log_regularized_beta_complement(x: ArrayLike, a: ArrayLike, b: ArrayLike) -> Values:
    """Return the logarithm of `regularized_beta_complement`, with the same care."""
    return _tail(UPPER | LOG, x, a, b)


def inverse_regularized_beta(q: ArrayLike, a: ArrayLike, b: ArrayLike) -> Values:
    """Return the x at which I_x(a, b) = q.

    Parameters
    ----------
    q : array_like
        From 0 to 1.
    a, b : array_like
        From 1e-300 to 1e300.
    """
    return _inverse(0, q, a, b)


def inverse_regularized_beta_complement(q: ArrayLike, a: ArrayLike, b: ArrayLike) -> Values:
    """Return the x at which 1 - I_x(a, b) = q. The arguments are `inverse_regularized_beta`'s."""
    return _inverse(UPPER, q, a, b)


def log_beta(a: ArrayLike, b: ArrayLike) -> Values:
    """Return log B(a, b), without the cancellation of three log-gammas.

    Parameters
    ----------
    a, b : array_like
        Above 0.
    """
    return call_checked("FunctionKernel<log_beta>", 0, a=(a, POSITIVE), b=(b, POSITIVE))


def _tail(variant: int, x: ArrayLike, a: ArrayLike, b: ArrayLike) -> Values:
    return call_checked("TailKernel<Beta>", variant, x=(x, PROBABILITY), a=(a, SHAPE), b=(b, SHAPE))


def _inverse(variant: int, q: ArrayLike, a: ArrayLike, b: ArrayLike) -> Values:
    return call_checked("QuantileKernel<Beta>", variant, q=(q, PROBABILITY), a=(a, SHAPE), b=(b, SHAPE))
