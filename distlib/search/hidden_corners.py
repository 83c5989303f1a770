"""Finds the corners that a user's own law has not shown beforehand, from its likelihood near the summit.

Differences take a corner for a curvature, which is the sharper the shorter they are.
"""

from __future__ import annotations

import numpy as np

from distlib.core.arrays import Array
from distlib.likelihood.means import Likelihood
from distlib.optimization.coordinates import Chart
from distlib.optimization.newton import Summit, climb
from distlib.search.knots import outer_product

# The lengths of differences, in standard errors of one observation.
_LENGTHS = np.array([1e-3, 3e-3, 1e-2, 1e-1])
# Over all but the last, a smooth likelihood's curvatures differ by far less than this share.
_DISAGREEMENT = 0.02
# A search that ends beside a corner may be this far below it, in the whole log-likelihood.
_SLACK = 0.01


def held_at_corners(likelihood: Likelihood, chart: Chart, found: Summit) -> Array:
    """Return which free parameters are at corners, and hold those in the summit's root, in place.

    A search that has stalled at one, or on the level stretch between two, has found a maximum too.
    """
    is_corner = np.zeros(found.values.shape, bool)
    if not (live := np.flatnonzero(np.isfinite(found.height))).size:
        return is_corner
    own, values, rank = chart.picked(live), found.values[live], is_corner.shape[1]
    errors = np.diagonal(outer_product(likelihood, live, values, own), axis1=1, axis2=2) ** -0.5
    is_free = (errors < 1e3) & ~np.isin(likelihood.names, likelihood.search.kinks)
    top, falls = likelihood.value(live, values), np.zeros((2, _LENGTHS.size, *values.shape))
    for side, i, j in np.ndindex(2, _LENGTHS.size, rank):
        step = (2 * side - 1) * _LENGTHS[i] * np.where(is_free, errors, 0) * (np.arange(rank) == j)
        moved = own.moved(values, step)
        is_free[:, j] &= ~own.is_on_edge(moved)[:, j] | (i == _LENGTHS.size - 1)
        falls[side, i, :, j] = top - likelihood.value(live, moved)
    curvatures = (falls.sum(0) / _LENGTHS[:, None, None] ** 2)[:-1]
    sizes = abs(curvatures).max(0)
    # Between two corners there may be no curvature at all, where the scores would have one of about 1.
    is_corner[live] = is_free & ((np.ptp(curvatures, axis=0) > _DISAGREEMENT * sizes) | (sizes < 1e-3))

    is_top = (falls * likelihood.data.size[live, None] > -_SLACK).all((0, 1, 3)) & is_free.all(1)
    is_top = found.is_maximum[live] | (is_top & (likelihood.model.components == 1))
    if (live := live[is_top & is_corner[live].any(1)]).size:
        is_held = is_corner[live] | np.isin(likelihood.names, likelihood.search.kinks)
        again = climb(
            likelihood, live, chart.picked(live).pinned(is_held, found.values[live]), found.values[live]
        )
        found.take(live, again, np.ones(live.size, bool))
    return is_corner
