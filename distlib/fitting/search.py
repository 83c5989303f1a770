"""Finds the maximum for a group of fits: the starts, the climbs, and the verdict."""

from __future__ import annotations

import functools
import itertools
import math
from typing import NamedTuple

import numpy as np

from distlib.core.arrays import Array
from distlib.fitting.arguments import Named
from distlib.fitting.coordinates import Chart
from distlib.fitting.knots import Knots, climb_over_knots, inside, with_corners
from distlib.fitting.likelihood import Likelihood
from distlib.fitting.models import Model, typical
from distlib.fitting.newton import Summit, climb
from distlib.fitting.observations import Observations
from distlib.model.points import Points

# Where the starts are rough or rivals, they are climbed on this many observations first.
_ENOUGH = 2**12


class Solution(NamedTuple):
    """Host arrays that begin with the axes of the fits."""

    values: Array
    root: Array
    """A square root of the covariance."""
    has_error: Array
    log_likelihood: Array
    size: Array
    converged: Array


def solve(model: Model, data: Observations) -> Solution:
    """Find the maximum of each fit."""
    likelihood, indices = Likelihood(model, data), np.arange(data.x.shape[0])
    if not likelihood.names:
        nothing, root = np.empty((indices.size, 0)), np.empty((indices.size, 0, 0))
        height = likelihood.value(indices, nothing)
        return Solution(nothing, root, nothing > 0, height * data.size, data.size, np.isfinite(height))
    found, chart = _highest(likelihood)
    values = chart.reported(found.values)
    converged = found.is_maximum & ~np.isnan(values).any(1)
    height = found.height.copy()
    if (moved := np.flatnonzero(converged & (values != found.values).any(1))).size:
        height[moved] = likelihood.value(moved, values[moved])
    converged &= np.isfinite(height)
    if data.upper is not None and not model.is_discrete:
        # With nothing exact, a law that is sure of every interval lies on a plateau, and not on a peak.
        converged &= (data.exact_range[0] < np.inf) | (height < -1e-12)
    values, height = (
        np.where(converged[:, None], values, found.values),
        np.where(converged, height, found.height),
    )
    root = found.root
    if (is_corner := np.isin(likelihood.names, model.search.kinks) & converged[:, None]).any():
        if model.search.support:
            is_corner &= (data.points.least[:, None] < values) & (values < data.points.greatest[:, None])
        root = with_corners(likelihood, indices, chart, found, is_corner)
    has_error = converged[:, None] & (root != 0).any(2)
    root = (chart.slope(found.values) / np.sqrt(data.size)[:, None])[:, :, None] * root
    return Solution(
        values, np.where(has_error[:, :, None], root, 0), has_error, height * data.size, data.size, converged
    )


def _highest(likelihood: Likelihood) -> tuple[Summit, Chart]:
    model, data, names = likelihood.model, likelihood.data, likelihood.names
    estimate, indices = model.estimate(data.points), np.arange(data.x.shape[0])
    starts, is_valid = _stacked(likelihood, estimate.values)
    is_corner = np.isin(names, model.search.kinks)
    is_all_free = all(model.domains[name].whole for name in data.known if name in model.domains)
    if estimate.is_exact and data.is_complete and is_all_free:
        chart = _chart(likelihood, start := starts[0])
        found = climb(likelihood, indices, chart.pinned(is_corner, start), start, stay=True)
        return found._replace(is_maximum=found.is_maximum & is_valid[0]), chart
    if not data.is_complete and model.search.support:
        starts = np.concatenate([starts, _widened(likelihood, starts)])
    has_many_peaks = np.broadcast_to(estimate.has_many_peaks, indices.shape)
    if (has_many_peaks.all() or not data.is_complete) and data.x.shape[1] > 2 * _ENOUGH:
        rough = _best_climb(Likelihood(model, data.thinned(_ENOUGH)), starts, has_many_peaks)[0]
        starts = np.concatenate([np.where(rough.is_maximum[:, None], rough.values, starts[0])[None], starts])
        has_many_peaks = has_many_peaks & ~rough.is_maximum
    found, chart = _best_climb(likelihood, starts, has_many_peaks)
    for limit in _stacked(likelihood, estimate.limits)[0] if estimate.limits else ():
        far = Summit(limit, likelihood.value(indices, limit), np.zeros(indices.size, bool), found.root)
        found.take(indices, far, far.is_above(found))
    return found, chart


def _best_climb(likelihood: Likelihood, starts: Array, has_many_peaks: Array) -> tuple[Summit, Chart]:
    """Climb from the highest start, and from the others for as long as there is a reason to."""
    model, data, indices = likelihood.model, likelihood.data, np.arange(starts.shape[1])
    if len(starts) > 1 and not has_many_peaks.all():
        heights = np.array([likelihood.value(indices, start) for start in starts])
        order = np.argsort(np.where(has_many_peaks, 0, -heights), axis=0, kind="stable")
        starts = np.take_along_axis(starts, order[:, :, None], 0)
    search, chart = model.search, _chart(likelihood, starts[0])
    # An end that no interval reaches belongs at the outermost observation.
    ends = list(itertools.compress(search.support or (), data.is_censored)) if search.jumps else []
    is_kinked = np.array([name in (*search.kinks, *ends) for name in likelihood.names])
    knots = Knots(likelihood) if is_kinked.any() else None

    def climbed(indices: Array, start: Array) -> Summit:
        if knots:
            found = climb_over_knots(likelihood, knots, indices, chart.picked(indices), start, is_kinked)
        else:
            found = climb(likelihood, indices, chart.picked(indices), start)
        is_degenerate = model.is_degenerate(data.points, likelihood.named(found.values), indices)
        return found._replace(is_maximum=found.is_maximum & ~is_degenerate)

    if has_many_peaks.all() and 1 < len(starts) <= likelihood.room(indices.size):
        # Every start is wanted, so they take their steps together.
        every = climbed(np.tile(indices, len(starts)), np.concatenate(starts))
        best, *others = (every.picked(indices + i * indices.size) for i in range(len(starts)))
        for found in others:
            best.take(indices, found, found.beats(best))
        return best, chart
    best = climbed(indices, starts[0])
    for start in starts[1:]:
        if (live := np.flatnonzero(has_many_peaks | ~best.is_maximum)).size:
            found = climbed(live, start[live])
            best.take(live, found, found.beats(best.picked(live)))
    return best, chart


def _stacked(likelihood: Likelihood, values: Named) -> tuple[Array, Array]:
    """Return starts by fits by parameters, all within their domains, and which were so to begin with."""
    domains = [likelihood.model.domains[name] for name in likelihood.names]
    *columns, _ = np.broadcast_arrays(
        *(values[name] for name in likelihood.names), likelihood.data.size[None]
    )
    starts = np.stack(columns, -1).astype(float)
    is_valid = (starts >= [x.low for x in domains]) & (starts <= [x.high for x in domains])
    return np.where(is_valid, starts, [typical(x) for x in domains]), is_valid.all(-1)


def _widened(likelihood: Likelihood, starts: Array) -> Array:
    """Return starts with a wider support, since an end at a censoring time leaves that no probability."""
    widened, data = starts.copy(), likelihood.data.points
    for sign, end in zip((-1, 1), likelihood.model.search.support or (), strict=True):
        if end in likelihood.names:
            column = widened[..., likelihood.names.index(end)]
            is_positive = likelihood.model.domains[str(end)].low > 0
            column[...] = column * 2.0**sign if is_positive else column + sign * data.spread
    return widened


def _chart(likelihood: Likelihood, start: Array) -> Chart:
    model, data, search = likelihood.model, likelihood.data, likelihood.model.search
    columns, starts = [], dict(zip(likelihood.names, start.T, strict=True))
    for name, x in starts.items():
        length = _length(likelihood, name, starts)
        column = Chart.of(
            model.domains[name], x, length, squared=name in search.squared, has_edges=model.has_scores
        )
        if search.support and name in search.support:
            column = _with_end(column, data, search.support.index(name), search.kinks)
        columns.append(column)
    return Chart(*(np.stack(fields, 1) for fields in zip(*columns, strict=True)))


def _length(likelihood: Likelihood, name: str, starts: Named) -> Array:
    """Return how far a parameter that has no natural zero must move to change the law."""
    search, data, plain = likelihood.model.search, likelihood.data.points, np.maximum(abs(starts[name]), 1)
    if not likelihood.model.has_scores:
        # A user's law has only its start to show that a parameter is a location.
        return np.where(starts[name] == data.median, data.spread, plain)
    if name not in (*search.locations, *search.squared):
        return plain
    prefix = name[: name.rfind(".") + 1]
    scales: Array = (starts.get(prefix + x, data.given(prefix + x, 0.0)) for x in ("scale", "sigma"))
    return functools.reduce(np.maximum, scales, data.spread)


def _with_end(column: Chart, data: Observations, side: int, kinks: tuple[str, ...]) -> Chart:
    """Keep an end of the support outside the exact observations, and outside any fixed corner."""
    edge = data.exact_range[side]
    for name in data.known.keys() & kinks:
        corners = Points(data.x * 0 + data.known[name], data.weights)
        edge = np.maximum(edge, corners.greatest) if side else np.minimum(edge, corners.least)
    bound = inside(edge, np.where(np.isinf(column.below), column.unit, 0), 1 if side else -1)
    bound, edge = bound.clip(column.low, column.high), np.where(abs(edge) < math.inf, edge, np.nan)
    return column._replace(low=bound, low_edge=edge) if side else column._replace(high=bound, high_edge=edge)
