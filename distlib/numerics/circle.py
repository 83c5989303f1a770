"""The densities of laws of angles, which take an angle from any turn.

A mixture or a divergence is one of angles where it involves a periodic family, and each of its other laws
lies within one turn.
"""

import functools
import math

import numpy as np

from distlib.core.arrays import Array
from distlib.flat.arrays import where
from distlib.flat.law import FlatLaw
from distlib.flat.scaled import ZERO, Scaled
from distlib.numerics.ladder import Ladder


def is_circular(turn: float, *laws: FlatLaw) -> Array:
    """Return where all of these laws can be wrapped around a circle."""
    # The ends of a turn are rounded, perhaps to float32.
    fits = (
        (share == 0) | (np.subtract(*part._support()[::-1]) <= turn * (1 + 1e-6))
        for law in laws
        for share, part in law._components()
        if not _repeats(part, turn)
    )
    return functools.reduce(np.logical_and, fits, True)


def density(law: FlatLaw, x: Array, turn: float, wanted: Array) -> Scaled:
    """Return the density on the circle where that is wanted, and elsewhere that on the line."""
    total = ZERO
    for share, part in law._components():
        if _repeats(part, turn):
            total = total.plus(part._periodic_density(x), share)
        else:
            low, high = part._support()
            inside = where((x < low) | (x > high), wrapped(x, low, turn), x)
            total = total.plus(part._density(where(np.isinf(x), x, inside)), share)
    result: Scaled = total if wanted is True else where(wanted, total, law._density(x))
    return result


def _repeats(law: FlatLaw, turn: float) -> bool:
    return math.isclose(law._turn or 0, turn)


def wrapped(x: Array, start: Array, turn: float) -> Array:
    """Return the same angle in the turn that begins at `start`."""
    return x - turn * np.floor((x - start) / turn)


def echoes(laws: Ladder, others: Ladder, turn: float) -> Array:
    """Return the features of the other laws, as they recur within the turn of each component of these."""
    points = others.features()
    starts = laws.columns([part._support()[0] for _, part in laws.law._components()])
    return wrapped(points[:, None], starts[..., None], turn).reshape(laws.count, -1)
