"""Hurwitz's zeta function."""

from __future__ import annotations

import math

from numpy.typing import ArrayLike

from distlib.core.arrays import Values
from distlib.dispatch.domains import POSITIVE, Domain
from distlib.dispatch.kernels import call_checked

ABOVE_ONE = Domain("finite and above 1", 1 + 2**-52, POSITIVE.high)
_ABOVE_ZERO = Domain("positive", POSITIVE.low, math.inf)


def hurwitz_zeta(s: ArrayLike, a: ArrayLike) -> Values:
    """Return the sum of ``(a + j)**-s`` over all whole j from 0. Riemann's zeta function has ``a=1``.

    Parameters
    ----------
    s : array_like
        Finite and above 1.
    a : array_like
        Positive.
    """
    return call_checked("FunctionKernel<hurwitz_zeta>", 0, s=(s, ABOVE_ONE), a=(a, _ABOVE_ZERO))
