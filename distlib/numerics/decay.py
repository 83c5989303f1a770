"""How a density falls at distances that no integral reaches, which decides whether E exp(t X) is finite."""

import math

import numpy as np

from distlib.core.arrays import Array
from distlib.flat.arrays import where
from distlib.flat.law import FlatLaw


def decay(law: FlatLaw, sign: Array) -> tuple[Array, Array]:
    """Return the rate and the power with which it falls on one side, as ``|x|**power * exp(-rate |x|)``.

    The rate is 0 if it falls more slowly than any such, and infinite if faster.
    """

    def height(distance: Array) -> Array:
        return law._density(sign * distance).log()

    near, far = (-height(distance) / distance for distance in (1e150, 1e300))
    rate = where(far < near * (1 - 1e-9), 0.0, where(far <= near * (1 + 1e-9), far, np.inf))
    return rate, (height(2.0**24 / rate) - height(2.0**20 / rate) + (2.0**24 - 2.0**20)) / math.log(16)
