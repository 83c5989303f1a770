"""Modified Bessel functions of the first kind, scaled so that they do not overflow."""

from __future__ import annotations

from numpy.typing import ArrayLike

from distlib.core.arrays import Values
from distlib.dispatch.domains import HALF_LINE, RATE
from distlib.dispatch.kernels import call_checked


def scaled_bessel_i(order: ArrayLike, x: ArrayLike) -> Values:
    """Return ``exp(-x) * I(order, x)``, where I is the modified Bessel function of the first kind.

    Parameters
    ----------
    order : array_like
        From 0 to 1e300. It need not be whole.
    x : array_like
        At least 0.
    """
    return call_checked("FunctionKernel<scaled_bessel_i>", 0, order=(order, RATE), x=(x, HALF_LINE))


def log_scaled_bessel_i(order: ArrayLike, x: ArrayLike) -> Values:
    """Return the logarithm of `scaled_bessel_i`, which stays finite where that underflows."""
    return call_checked("FunctionKernel<log_scaled_bessel_i>", 0, order=(order, RATE), x=(x, HALF_LINE))
