"""Solves for the point of a likelihood's contour at which a target is greatest.

There the two gradients are parallel (Venzon and Moolgavkar 1988). The steps are in units of the standard
errors, in which the curvature starts as the identity, and the BFGS formula corrects it on the way.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from distlib.core.arrays import Array
from distlib.optimization.triangles import times

if TYPE_CHECKING:
    from distlib.optimization.profile import Ends, Profile

_MOST_STEPS = 24
# A step this short is the last. It leaves an error that is far smaller.
_CLOSE = 3e-4


def on_contour(profile: Profile, ends: Ends) -> tuple[Array, Array]:
    """Return the point for each end, and where that has been found. Nothing leaves an edge."""
    (count, rank), values, is_corner = ends.origin.shape, ends.origin.copy(), np.asarray(profile.corners)
    root = np.where((is_corner & ~profile.is_target(ends))[:, :, None], 0, ends.root)
    inverse, is_found = np.tile(np.eye(rank), (count, 1, 1)), np.zeros(count, bool)
    live, gap, gradient = np.arange(count), ends.cutoff / 2, np.zeros((count, rank))
    last: list[Array] = []
    for _ in range(_MOST_STEPS):
        here, chart = values[live], ends.chart
        slopes = profile.slopes(ends, here)
        # With an aim of unit length, the steps are the same for any increasing function of the target.
        length = np.hypot.reduce(aim := times(root.swapaxes(1, 2), slopes), 1, keepdims=True)
        aim, rise = aim / length, times(root.swapaxes(1, 2), gradient)
        if last:
            step, last_rise, last_aim, pull = last
            inverse = _updated(inverse, step, last_rise - rise + pull * (last_aim - aim))
        climb, along = times(inverse, rise), times(inverse, aim)
        pull = np.sqrt(((2 * gap + (rise * climb).sum(1)) / (aim * along).sum(1)).clip(0))[:, None]
        stride = np.hypot.reduce(step := climb + pull * along, 1)
        step /= np.maximum(stride / np.sqrt(ends.cutoff), 1)[:, None]
        values[live] = chart.moved(here, times(root, step))

        # No edge may have stopped a free parameter, or hold one that would rather leave it.
        is_free, urge = root.any(2), gradient + pull / length * slopes
        is_sound = np.isfinite(stride) & ~(is_free & chart.is_on_edge(values[live])).any(1)
        inward = np.where(here <= chart.low, urge, np.where(here >= chart.high, -urge, abs(urge)))
        is_found[live] = is_sound & (stride < _CLOSE) & (is_free | is_corner | (inward <= _CLOSE)).all(1)
        going, last = np.flatnonzero(is_sound & (stride >= _CLOSE)), [step, rise, aim, pull]
        if not going.size:
            break
        if going.size < live.size:
            ends, (live, root, inverse, *last) = (
                ends.picked(going),
                (x[going] for x in (live, root, inverse, *last)),
            )
        gap = (ends.cutoff - profile.deviance(ends, values[live])) / 2
        gradient = profile.gradient(ends, values[live])
    return values, is_found


def _updated(inverse: Array, step: Array, change: Array) -> Array:
    """Return the inverse curvature after the BFGS update, wherever that keeps it positive."""
    product, image = (step * change).sum(1)[:, None, None], times(inverse, change)
    across = step[:, :, None] * image[:, None]
    own = (1 + (change * image).sum(1)[:, None, None] / product) * step[:, :, None] * step[:, None]
    return np.where(product > 0, inverse + (own - across - across.swapaxes(1, 2)) / product, inverse)
