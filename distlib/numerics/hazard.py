"""The hazard of any law.

It is a density over a tail. Far out, both are exponentials of large numbers whose rounding errors may not
cancel, and it is then taken from the slope of the tail's logarithm.
"""

import numpy as np

from distlib.core.arrays import Array
from distlib.flat.arrays import patched, where
from distlib.flat.law import FlatLaw
from distlib.flat.scaled import ZERO, Tail


def hazard(law: FlatLaw, x: Array) -> Array:
    """Return the hazard at flat points."""
    density, above = law._density(x), law._side(x, True)
    ratio = density.over(density.plus(above) if law._is_discrete else above).value()
    if law._is_mixed:
        mass = law._mass(x)
        ratio = where(mass.is_zero(), ratio, mass.over(mass.plus(above)).value())
        density = where(mass.is_zero(), density, ZERO)
    # A kernel's density and tail share one exponent, but a mass has its own, and a user's has one double.
    deepest = 1e3 if law._is_host_only else 1e6 if law._is_discrete or law._is_approximate else 1e15
    low, high = law._support()
    depth, room = -above.log(), np.minimum(np.minimum(x - low, high - x), np.maximum(abs(x), 1e-290))
    is_far = (depth > deepest) & (depth < np.inf) & ~density.is_zero() & (room > 2000 * law._is_discrete)
    return patched(ratio, is_far, _from_slope, law, x, depth, room)


def _from_slope(law: FlatLaw, x: Array, depth: Array, room: Array) -> Array:
    def slope(before: Array, after: Array) -> Array:
        return law._side(before, True).over(law._side(after, True)).log() / (after - before)

    # The step changes the logarithm by about a thousandth. A count's own step is from x - 1 to x.
    unit, ulp = float(law._is_discrete), abs(x) * 2.0**-52
    probe = np.maximum(room * 2.0**-30, ulp + unit)
    step = np.maximum(np.minimum(room, depth / slope(x - probe, x)) * 1e-3, ulp + unit)
    step = (x + (np.floor(step) if unit else step)) - x
    half = step + unit / 2
    near, far = (slope(x - unit - reach, x + reach) for reach in (step, 3 * step + unit))
    rate = near - (far - near) * (1 - (unit / 2 / half) ** 2) / 8
    return Tail.of_log(-rate, True).probability(False) if unit else rate
