"""Owen's T function."""

from __future__ import annotations

from numpy.typing import ArrayLike

from distlib.core.arrays import Values
from distlib.dispatch.domains import NOT_NAN
from distlib.dispatch.kernels import call_checked


def owens_t(h: ArrayLike, a: ArrayLike) -> Values:
    """Return Owen's T: the integral of ``exp(-h**2 * (1 + x**2) / 2) / (2 * pi * (1 + x**2))`` from 0 to a.

    For positive arguments it is P(X > h and 0 < Y < a X), where X and Y are independent standard normals.

    Parameters
    ----------
    h, a : array_like
        Any numbers or infinities.
    """
    return call_checked("FunctionKernel<owens_t>", 0, h=(h, NOT_NAN), a=(a, NOT_NAN))
