"""Maximises a likelihood that has a corner wherever one of its parameters passes an observation.

Those places are the knots. The search pins such a parameter at a grid of them, climbs in the others, and
narrows the grid around the best. Newton's method then tries the smooth cells on either side.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator

import numpy as np

from distlib.core.arrays import Array
from distlib.dispatch.intake import to_host
from distlib.flat.arrays import module_of
from distlib.flat.reductions import reduced
from distlib.likelihood.arguments import Named
from distlib.likelihood.means import Block, Likelihood
from distlib.likelihood.regression import RegressionModel
from distlib.optimization.coordinates import Chart
from distlib.optimization.newton import Summit, climb, inverse_root

_GRID, _MOST_ROUNDS = 24, 12
_ASIDE, _SHORT = 1e-3, 1e-6


def inside(values: Array, unit: Array, sign: int) -> Array:
    """Return values just beside these, where a score is that of one side."""
    return np.where(
        np.isfinite(values), values + sign * np.maximum(np.spacing(abs(values)), 1e-30 * unit), values
    )


class Knots:
    """Each fit's finite observations and fixed corners, in order, on the data's device."""

    def __init__(self, likelihood: Likelihood) -> None:
        data, search, xp = likelihood.data, likelihood.search, module_of(likelihood.data.x)
        fixed = [a for name, a in data.known.items() if name in (*search.kinks, *(search.support or ()))]
        places = [
            data.kept(xp.broadcast_to(a, data.x.shape), np.inf)
            for a in (data.x, data.upper, *fixed)
            if a is not None
        ]
        knots = xp.concatenate(places, axis=1).astype(np.float64)
        knots = np.log(knots) if search.is_logarithmic else knots
        knots = xp.sort(xp.where(np.isfinite(knots), knots, np.inf), axis=1)
        # Ties would use up the grid, so they go to the end.
        knots[:, 1:] = xp.where(knots[:, 1:] > knots[:, :-1], knots[:, 1:], np.inf)
        self._knots, self._xp = xp.sort(knots, axis=1), xp
        self._counts = to_host(reduced("sum", self._knots < np.inf))

    def at(self, indices: Array, places: Array) -> Array:
        """Return the knots at these places, and infinities beyond the first and the last."""
        found = self._knots[
            self._xp.asarray(indices), self._xp.asarray(places.clip(0, self._knots.shape[1] - 1))
        ]
        return np.where(places < 0, -np.inf, np.where(places < self._counts[indices], to_host(found), np.inf))

    def below(self, indices: Array, values: Array) -> Array:
        """Return how many knots lie below each value."""
        low, high = np.zeros(indices.size, int), self._counts[indices]
        while (low < high).any():
            is_below = self.at(indices, middle := (low + high) // 2) < values
            low, high = np.where(is_below, middle + 1, low), np.where(is_below, high, middle)
        return low

    def hold(self, indices: Array, values: Array) -> Array:
        """Return which values are knots."""
        return np.stack([self.at(indices, self.below(indices, x)) == x for x in values.T], 1)


def climb_over_knots(
    likelihood: Likelihood, knots: Knots, indices: Array, chart: Chart, start: Array, is_kinked: Array
) -> Summit:
    """Return the maximum near the best knots. The parameters at kinks and on knots are held in its root."""
    start = start.clip(chart.low, chart.high)
    best, live = climb(likelihood, indices, chart.pinned(is_kinked, start), start), np.arange(indices.size)
    for _ in range(_MOST_ROUNDS):
        here, some = chart.picked(live), best.picked(live)
        for j in np.flatnonzero(is_kinked).tolist():
            _over_grids(likelihood, knots, indices[live], here, start[live], is_kinked, j, some)
        has_moved = (is_kinked & (some.values != best.values[live])).any(1) & (is_kinked.sum() > 1)
        has_moved |= _within_cells(likelihood, knots, indices[live], here, is_kinked, some)
        best.take(live, some, np.ones(live.size, bool))
        if not (live := live[has_moved & some.is_maximum]).size:
            break
    best.is_maximum[live] = False
    is_corner = np.isin(likelihood.names, likelihood.search.kinks)
    is_held = is_corner | (
        is_kinked & (knots.hold(indices, best.values) | (chart.reported(best.values) != best.values))
    )
    final = climb(likelihood, indices, chart.pinned(is_held, best.values), best.values)
    return final._replace(is_maximum=final.is_maximum & best.is_maximum)


def with_corners(
    likelihood: Likelihood, indices: Array, chart: Chart, found: Summit, is_corner: Array
) -> Array:
    """Return the root of the covariance with the corners', which no curvature gives, from the scores."""
    model, beside = likelihood.model, inside(found.values, chart.unit, 1)
    if isinstance(model, RegressionModel):
        # A sum of coefficients carries more rounding. Unequal steps keep their changes from cancelling.
        size = abs(np.where(is_corner, found.values, 0)).max(1, keepdims=True)
        steps = np.maximum(1e-8 * chart.unit, 64 * np.spacing(size)) * np.log(3 + np.arange(beside.shape[1]))
        model, beside = model.base, found.values + steps
    values = np.where(is_corner, beside, found.values)
    is_smooth = (found.root != 0).any(2)
    is_used = is_corner | is_smooth
    outer = np.where(
        is_used[:, None] & is_used[:, :, None], outer_product(likelihood, indices, values, chart), 0
    )
    # In complete data from a built-in family, a corner is independent of the rest, and this term is noise.
    is_apart = likelihood.data.is_complete and hasattr(model, "family") and model.has_scores
    across = np.where(is_smooth[:, :, None] & is_corner[:, None] & (not is_apart), outer, 0)
    following = found.root @ found.root.swapaxes(1, 2) @ across
    own = inverse_root(outer - across.swapaxes(1, 2) @ following, is_corner)
    root = found.root + own - following @ own
    # In a small sample, the curvature and the scores may disagree too much to be combined.
    return np.where(np.isfinite(root).all((1, 2), keepdims=True), root, inverse_root(outer, is_used))


def outer_product(likelihood: Likelihood, indices: Array, values: Array, chart: Chart) -> Array:
    """Return the mean product of each observation's gradient with itself, also for a law without scores."""
    if likelihood.model.has_scores:
        return likelihood.outer_product(indices, values, chart)
    data, rank = likelihood.data, values.shape[1]
    # These differences are short, and are taken well to one side of any corner.
    here = chart.moved(values, _ASIDE * np.where(values - chart.low > chart.high - values, -1, 1))
    probes = [
        likelihood.named(chart.moved(here, sign * _SHORT * x)) for x in np.eye(rank) for sign in (1, -1)
    ]

    def products(x: Array, upper: Array, low: Array, high: Array, *probes: Named) -> Iterator[Array]:
        block = Block(np.broadcast_to(x, (indices.size, x.shape[1])), upper, low, high)
        logs = (block.terms(lambda *given: [likelihood.model.logs(*given)], x)[0] for x in probes)
        scores = [(up - next(logs)) / (2 * _SHORT) for up in logs]
        return (a * b for a, b in itertools.product(scores, repeat=2))

    return data.means(products, data.upper, data.low, data.high, *probes, indices=indices).T.reshape(
        -1, rank, rank
    )


def _over_grids(
    likelihood: Likelihood,
    knots: Knots,
    indices: Array,
    chart: Chart,
    start: Array,
    is_kinked: Array,
    j: int,
    best: Summit,
) -> None:
    """Move one parameter to its best knot, in place."""
    low, high = (
        np.maximum(knots.below(indices, chart.low[:, j]) - 1, 0),
        knots.below(indices, chart.high[:, j]),
    )
    live = np.arange(indices.size)
    while live.size:
        gap = -((low - high) // (_GRID - 1))[live].clip(max=-1)
        places = low[live, None] + gap[:, None] * np.arange(_GRID)
        is_wanted = places < (high[live] + gap)[:, None]
        each, places = live[np.nonzero(is_wanted)[0]], np.minimum(places, high[live, None])[is_wanted]
        here, tried = chart.picked(each), best.values[each]
        # What the best knot has pushed to an edge would be a poor start for the others.
        tried = np.where(is_kinked | ((here.low < tried) & (tried < here.high)), tried, start[each])
        tried[:, j] = knots.at(indices[each], places).clip(here.low[:, j], here.high[:, j])
        found = climb(likelihood, indices[each], here.pinned(is_kinked, tried), tried)
        _keep_best(best, each, found)
        middle = knots.below(indices[live], best.values[live, j])
        low[live], high[live] = (
            np.maximum(middle - 2 * gap, low[live]),
            np.minimum(middle + 2 * gap, high[live]),
        )
        live = live[(gap > 1) & (low[live] <= high[live])]


def _within_cells(
    likelihood: Likelihood, knots: Knots, indices: Array, chart: Chart, is_kinked: Array, best: Summit
) -> Array:
    """Climb in each cell beside the best point, in place. Return where that has reached another knot."""
    columns, values = np.flatnonzero(is_kinked), best.values.copy()
    before, after = values.copy(), values.copy()
    for j in columns:
        before[:, j] = knots.at(indices, knots.below(indices, values[:, j]) - 1)
        after[:, j] = knots.at(indices, knots.below(indices, np.nextafter(values[:, j], np.inf)))
    for sides in itertools.product((False, True), repeat=columns.size):
        is_after: Array = np.zeros(is_kinked.size, bool)
        is_after[columns] = sides
        first: Array = np.where(is_after, values, before)
        last: Array = np.where(is_after, after, values)
        low = np.clip(np.where(is_kinked, inside(first, chart.unit, 1), -np.inf), chart.low, chart.high)
        high = np.clip(np.where(is_kinked, inside(last, chart.unit, -1), np.inf), low, chart.high)
        found = climb(likelihood, indices, chart._replace(low=low, high=high), values)
        on_knots = np.where(found.values <= low, first, np.where(found.values >= high, last, found.values))
        snapped = np.where(is_kinked, on_knots.clip(chart.low, chart.high), found.values)
        found = found._replace(values=snapped, height=likelihood.value(indices, snapped))
        best.take(np.arange(indices.size), found, found.is_above(best))
    return (is_kinked & (best.values != values) & ((best.values == before) | (best.values == after))).any(1)


def _keep_best(best: Summit, owners: Array, found: Summit) -> None:
    order = np.lexsort((-found.height, ~found.is_maximum, owners))
    indices, firsts = np.unique(owners[order], return_index=True)
    winners = found.picked(order[firsts])
    best.take(indices, winners, winners.beats(best.picked(indices)))
