"""The derivatives of a family's tails and draws, from the drifts that slopes.hpp describes."""

from typing import Any

import numpy as np

from distlib.core.arrays import Array
from distlib.core.backend import LOG, PARTS
from distlib.dispatch.kernels import call
from distlib.model.flat import patched, where
from distlib.model.scaled import ZERO, Scaled

KINDS = ("log_density", "cdf", "log_cdf", "log_sf", "draw")

# Where a tail's logarithm is below minus this, it has the slopes of the density's to one part in as many.
# Rounding may by then have moved the two exponents apart by as much.
_REMOTE = 3e9


def of_draw(law: Any, x: Array) -> tuple[Array, ...]:
    """Return the derivatives of a quantile in its level and in each parameter, at flat values of it."""
    unit, *drifts = law._run_flat("Slope", PARTS, x)
    if law._is_discrete:
        return (0 * unit,) * (1 + len(drifts))
    density = law._density(x)
    per_level = Scaled(1 / density.factor, -density.hi, -density.lo).value()
    return per_level, *(unit * drift for drift in drifts)


def of_tail(of: str, law: Any, x: Array) -> tuple[Array, ...]:
    """Return the derivatives of the cdf or of a tail's logarithm, at flat points."""
    first, *drifts = law._run_flat("Slope", PARTS, x)
    unit, upper = 1.0 if law._is_discrete else first, of == "log_sf"
    weight = law._density(first if law._is_discrete else x)
    if of != "cdf":
        side = law._side(x, upper)
        weight = where(side.is_zero(), ZERO, weight.over(side))
    sign = -1.0 if upper else 1.0
    slopes = (
        0 * first if law._is_discrete else sign * weight.value(),
        *(call("scaled_multiple", x=weight, unit=unit, multiple=-sign * drift) for drift in drifts),
    )
    if of == "cdf":
        return slopes
    return patched(slopes, side.hi < -_REMOTE, _of_remote_tail, law, x, slopes, upper)


def _of_remote_tail(law: Any, x: Array, slopes: tuple[Array, ...], upper: bool) -> tuple[Array, ...]:
    scores: tuple[Array, ...] = law._run_flat(
        "Slope", LOG | PARTS, np.floor(x) + upper if law._is_discrete else x
    )
    if law._is_discrete:
        return scores
    # The density must have room to fall before the support ends.
    chosen: tuple[Array, ...] = where(abs(scores[0] * (law._support()[upper] - x)) > _REMOTE, scores, slopes)
    return chosen
