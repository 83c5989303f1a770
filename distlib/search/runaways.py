"""Tells early that a likelihood rises for ever, which a climb takes hundreds of steps to give up on."""

from __future__ import annotations

from collections.abc import Callable

import attrs
import numpy as np

from distlib.core.arrays import Array
from distlib.flat.arrays import module_of
from distlib.likelihood.means import Likelihood, likelihood_of
from distlib.likelihood.models import FamilyModel
from distlib.likelihood.regression_means import RegressionLikelihood
from distlib.likelihood.shifted import GAPS
from distlib.optimization.coordinates import Chart
from distlib.optimization.newton import Summit
from distlib.optimization.triangles import cholesky_root, times

UNTOLD = 1e5
"""One observation's standard error for a coefficient, on its own scale, past which only rounding has ended a
climb: the data are separated, or a column is constant in the rows of this fit."""
# On separated data, each of Newton's steps leaves 1/e of what there is to gain, so 40 of them leave nothing.
_LENGTHS = (1 / 64, 1 / 8, 1, 40)
_MOST_STEPS = 40
# Shifts beyond those of the starts. A climb would not reach a peak past the last.
_FAR_GAPS = (100.0, 700.0, 5e3, 3e4)


def is_separated(likelihood: RegressionLikelihood, indices: Array, chart: Chart, values: Array) -> Array:
    """Return where long steps rise to a plateau, on which some coefficients have no effect."""
    is_level, live, values = np.zeros(indices.size, bool), np.arange(indices.size), values.copy()
    own = np.flatnonzero(np.isin(likelihood.names, list(likelihood.model.owners)))
    # Extra zeros can vanish from a group on the way to a peak elsewhere.
    if not (own.size and isinstance(likelihood.model.base, FamilyModel)):
        return is_level
    height = likelihood.value(indices, values)
    for _ in range(_MOST_STEPS):
        gradient, hessian = likelihood.derivatives(indices[live], values[live], here := chart.picked(live))
        is_finite = np.isfinite(hessian).all((1, 2), keepdims=True)
        sizes, axes = np.linalg.eigh(np.where(is_finite, hessian[:, own[:, None], own], np.eye(own.size)))
        slopes = times(axes.swapaxes(1, 2), gradient[:, own])
        is_level[live] = (np.maximum(abs(sizes), abs(slopes)) < 1e-2 / UNTOLD**2).any(1)
        root = cholesky_root(hessian)
        step, start, before = times(root, times(root.swapaxes(1, 2), gradient)), values[live], height[live]
        for length in _LENGTHS:
            reached = likelihood.value(indices[live], tried := here.moved(start, length * step))
            is_higher = reached > height[live]
            values[live[is_higher]], height[live[is_higher]] = tried[is_higher], reached[is_higher]
        if not (live := live[~is_level[live] & (height[live] > before) & (abs(step).max(1) > 1e-2)]).size:
            break
    return is_level


def is_receding(likelihood: Likelihood, starts: Array, highest: Callable[[Likelihood], Summit]) -> Array:
    """Return where the maximum for a known shift rises all the way, as that shift leaves the data."""
    data, indices, names = likelihood.data, np.arange(starts.shape[1]), likelihood.names
    is_rising = np.zeros(indices.size, bool)
    if likelihood.search.support != ("shift", np.inf) or "shift" not in names:
        return is_rising
    heights = np.fmax([likelihood.value(indices, x) for x in starts], -np.inf)
    gaps = (data.points.least - starts[heights.argmax(0), indices, names.index("shift")]) / data.points.spread
    live, before = np.flatnonzero(gaps > GAPS[-1] / 3), np.full(indices.size, np.inf)
    for gap in reversed((*GAPS, *_FAR_GAPS)):
        if not live.size:
            break
        own, shift = data.picked(live), (data.points.least - gap * data.points.spread)[live, None]
        own = attrs.evolve(own, known=own.known | {"shift": module_of(own.x).asarray(shift)})
        found = highest(likelihood_of(likelihood.model, own))
        is_lower, before[live] = found.is_maximum & (found.height < before[live]), found.height
        live = live[is_lower]
    is_rising[live] = True
    return is_rising
