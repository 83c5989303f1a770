"""Adds numbers of up to six decimal places as decimals, so that 0.1 + 0.2 is the atom at 0.3.

Doubles would put the same sum at several places, by the order of its terms. Each step here is exactly
rounded, and so serves draws too.
"""

import numpy as np

from distlib.core.arrays import Array
from distlib.flat.arrays import where

PLACES = 6
NEAR = 1e-15
"""A number that is within this share of a decimal stands for it."""
ROUNDING = 2.0**-44
"""A sum of other atoms is rounded at each term, so a draw may lie this share of its size from its atom."""
_UNITS = 10.0**PLACES


def in_units(x: Array) -> Array:
    """Return x as a whole number of millionths, or NaN if it is no such decimal."""
    units = np.rint(x * _UNITS)
    return where((abs(x * _UNITS - units) <= NEAR * abs(units)) & (abs(units) < 2.0**48), units, np.nan)


def of_units(units: Array, otherwise: Array) -> Array:
    """Return the decimal that has so many units, or `otherwise` where they were not counted exactly."""
    return where(abs(units) < 2.0**53, units / _UNITS, otherwise)


def plus(a: Array, b: Array) -> Array:
    """Add as decimals where both are, and otherwise as doubles."""
    return of_units(in_units(a) + in_units(b), a + b)


def times(count: Array, x: Array) -> Array:
    """Return the sum of so many equal terms."""
    return of_units(count * in_units(x), count * x)


def step_of(x: Array) -> tuple[float, float] | None:
    """Return the greatest decimal fraction of which all these numbers are multiples, if there is one."""
    if x.size == 1:
        return float(abs(x[0])), 1.0
    for denominator in 10.0 ** np.arange(PLACES + 1):
        wholes = np.rint(x * denominator)
        if (abs(wholes) < 2.0**40).all() and (abs(x * denominator - wholes) <= NEAR * abs(wholes)).all():
            return float(np.gcd.reduce(wholes.astype(np.int64))), denominator
    return None
