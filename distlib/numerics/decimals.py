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
_UNITS = 10.0**PLACES


def in_units(x: Array) -> Array:
    """Return a whole number of units of the last place, or NaN."""
    units = np.rint(x * _UNITS)
    return where((abs(x * _UNITS - units) <= NEAR * abs(units)) & (abs(units) < 2.0**48), units, np.nan)


def of_units(units: Array, otherwise: Array) -> Array:
    """Return the number that has so many, if they have been counted exactly."""
    return where(abs(units) < 2.0**53, units / _UNITS, otherwise)


def plus(a: Array, b: Array) -> Array:
    """Add."""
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
