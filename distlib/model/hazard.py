"""The hazard of any law."""

from typing import Any

import numpy as np

from distlib.core.arrays import Array
from distlib.model.flat import patched
from distlib.model.scaled import Scaled

# Past this logarithm of the tail, two doubles no longer hold what parts it from the density's.
_DEEPEST_RATIO = 1e15


def hazard(law: Any, x: Array) -> Array:
    """Return the hazard at flat points."""
    density, above = law._density(x), law._side(x, True)
    if law._is_discrete:
        return density.over(density.plus(above)).value()
    depth = -above.log()
    return patched(
        density.over(above).value(), (depth > _DEEPEST_RATIO) & (depth < np.inf), _slope, law, x, above
    )


def _slope(law: Any, x: Array, above: Scaled) -> Array:
    """Differentiate -log P(X > x), over steps that change it by a thousandth."""

    def drop(before: Array, after: Array) -> Array:
        return law._side(before, True).over(law._side(after, True)).log()

    low, high = law._support()
    room = np.minimum(np.minimum(x - low, high - x), np.maximum(abs(x), 1e-290))
    probe = np.maximum(room * 2.0**-30, abs(x) * 2.0**-52)
    step = np.minimum(room, probe * (-above.log() / drop(x - probe, x))) * 1e-3
    step = (x + np.maximum(step, abs(x) * 2.0**-52)) - x
    return (drop(x - step, x + step) * (2 / 3) - drop(x - 2 * step, x + 2 * step) / 12) / step
