"""Climbs a likelihood from several starts, on the scales that those suggest."""

from __future__ import annotations

import functools
import itertools
import math
from typing import NamedTuple

import numpy as np

from distlib.core.arrays import Array
from distlib.dispatch.domains import Domain
from distlib.likelihood.arguments import Named
from distlib.likelihood.guesses import typical
from distlib.likelihood.means import Likelihood, likelihood_of
from distlib.likelihood.observations import Observations
from distlib.likelihood.regression import RegressionModel
from distlib.likelihood.trends import Effect
from distlib.model.estimation import Search
from distlib.model.points import Points
from distlib.optimization.coordinates import Chart
from distlib.optimization.newton import Summit
from distlib.search.knots import Knots, climb_over_knots, inside
from distlib.search.plain import climb_plainly

# Where the starts are rough or rivals, they are climbed on this many observations first.
_ENOUGH = 2**12


class Climbs(NamedTuple):
    """The best end of each fit's climbs."""

    summit: Summit
    chart: Chart
    is_contested: Array
    """Whether any climb ended elsewhere."""


def climb_from(
    likelihood: Likelihood, starts: Array, has_many_peaks: Array = False, is_held: Array = None
) -> Climbs:
    """Return the best end of the climbs from `stacked` starts.

    Any start but the first may be NaN, for none. What is held keeps its value in the first.
    """
    data = likelihood.data
    if not data.is_complete and likelihood.search.support:
        starts = np.concatenate([starts, widened(likelihood, starts)])
    has_many_peaks = np.full(starts.shape[1], has_many_peaks)
    if data.x.shape[1] > 2 * _ENOUGH and (has_many_peaks.all() or not data.is_complete):
        few = likelihood_of(likelihood.model, data.thinned(_ENOUGH), likelihood.search)
        rough, _, is_contested = _best_climb(few, starts, has_many_peaks, is_held)
        starts = np.concatenate([np.where(rough.is_maximum[:, None], rough.values, starts[0])[None], starts])
        found = _best_climb(likelihood, starts, has_many_peaks & ~rough.is_maximum, is_held)
        return found._replace(is_contested=is_contested)
    return _best_climb(likelihood, starts, has_many_peaks, is_held)


def _best_climb(likelihood: Likelihood, starts: Array, has_many_peaks: Array, is_held: Array) -> Climbs:
    """Climb from the highest start, and from the others for as long as there is a reason to."""
    model, data, indices = likelihood.model, likelihood.data, np.arange(starts.shape[1])
    if len(starts) > 1 and not has_many_peaks.all():
        heights = np.array([likelihood.value(indices, start) for start in starts])
        order = np.argsort(np.where(has_many_peaks, 0, -heights), axis=0, kind="stable")
        starts = np.take_along_axis(starts, order[:, :, None], 0)
    search, chart = likelihood.search, chart_at(likelihood, starts[0])
    if is_held is not None:
        chart = chart.held(is_held, starts[0])
    # An end that no interval reaches belongs at the outermost observation.
    ends = list(itertools.compress(search.support or (), data.is_censored)) if search.jumps else []
    is_kinked = [name in (*search.kinks, *ends) for name in likelihood.names]
    knots = Knots(likelihood) if any(is_kinked) else None

    def climbed(indices: Array, chart: Chart, start: Array) -> Summit:
        if knots:
            found = climb_over_knots(likelihood, knots, indices, chart, start, np.array(is_kinked))
        else:
            found = climb_plainly(likelihood, indices, chart, start)
        is_degenerate = model.is_degenerate(data.points, likelihood.named(found.values), indices)
        return found._replace(is_maximum=found.is_maximum & ~is_degenerate)

    if len(starts) == 1:
        best = climbed(indices, chart, starts[0])
        return Climbs(best, chart, ~best.is_maximum & (best.height > -np.inf))
    # Where every start is wanted, several take their steps together.
    room = likelihood.room(indices.size) if has_many_peaks.all() else 1
    best, lowest = Summit(*[None] * 4), np.full(indices.size, np.inf)
    for first in range(0, len(starts), room):
        some = starts[first : first + room]
        which, each = np.nonzero(~np.isnan(some[..., 0]) & (not first or has_many_peaks | ~best.is_maximum))
        if not each.size:
            continue
        every = climbed(each, chart.picked(each), some[which, each])
        for i in dict.fromkeys(which.tolist()):
            found, live = every.picked(at := np.flatnonzero(which == i)), each[at]
            lowest[live] = np.minimum(lowest[live], np.where(found.is_maximum, found.height, -np.inf))
            if first + i:
                best.take(live, found, found.beats(best.picked(live), has_poles=not model.is_discrete))
            else:
                best = found
    return Climbs(best, chart, lowest < best.height - 1e-9)


def stacked(likelihood: Likelihood, values: Named) -> tuple[Array, Array]:
    """Return starts by fits by parameters, all within their domains, and which were so to begin with."""
    columns = [values[name] for name in likelihood.names]
    starts = np.empty((*np.broadcast(likelihood.data.size[None], *columns).shape, len(columns)))
    for j, column in enumerate(columns):
        starts[..., j] = column
    low, high, otherwise = _bounds(*[likelihood.model.domains[name] for name in likelihood.names])
    is_valid = (starts >= low) & (starts <= high)
    return np.where(is_valid, starts, otherwise), is_valid.all(-1)


@functools.lru_cache
def _bounds(*domains: Domain) -> tuple[Array, ...]:
    """Return the least, the greatest and a typical value of each."""
    return tuple(np.array([(x.low, x.high, typical(x)) for x in domains]).T)


def widened(likelihood: Likelihood, starts: Array) -> Array:
    """Return starts with a wider support, since an end at a censoring time leaves that no probability."""
    widened, data = starts.copy(), likelihood.data.points
    for sign, end in zip((-1, 1), likelihood.search.support or (), strict=True):
        if end in likelihood.names:
            column = widened[..., likelihood.names.index(end)]
            is_positive = likelihood.model.domains[str(end)].low > 0
            step = 1.0 if likelihood.search.is_logarithmic else data.spread
            column[...] = column * 2.0**sign if is_positive else column + sign * step
    return widened


def chart_at(likelihood: Likelihood, start: Array, *, is_exact: bool = False) -> Chart:
    """Return the scales on which to move from a start, which may be known to be the maximum."""
    model, data, search = likelihood.model, likelihood.data, likelihood.search
    columns, starts = [], dict(zip(likelihood.names, start.T, strict=True))
    for name, x in starts.items():
        domain, squared = model.domains[name], name in search.squared
        # The distance from a least value needs no unit.
        length = _length(likelihood, name, starts, is_exact) if squared or not 0 <= domain.low <= 1 else 1.0
        column = Chart.compact(domain, x, length, squared=squared, has_edges=model.has_scores)
        if search.support and name in search.support:
            column = _with_end(column, data, search.support.index(name), search)
            if name == search.support[0] and model.search.jumps and model.has_scores and data.low is not None:
                column = _within_window(column, data.widest_window[0])
        columns.append(column)
    return Chart.of_columns(columns, len(start))


def _length(likelihood: Likelihood, name: str, starts: Named, is_exact: bool) -> Array:
    """Return how far a parameter that has no natural zero must move to change the law."""
    search, data, plain = likelihood.search, likelihood.data.points, np.maximum(abs(starts[name]), 1)
    if isinstance(model := likelihood.model, RegressionModel) and (owner := model.owners.get(name)):
        has_units = owner.parameter in (*search.locations, *search.squared) and owner.link.is_identity
        return data.spread if has_units or model.trends.effects.get(owner.parameter) is Effect.SHIFTS else 1.0
    if not likelihood.model.has_scores:
        # A user's law has only its start or its support to show that a parameter is a location.
        return np.where((starts[name] == data.median) | (name in (search.support or ())), data.spread, plain)
    if name not in (*search.locations, *search.squared):
        return plain
    prefix = name[: name.rfind(".") + 1]
    if is_exact and (scale := starts.get("scale", starts.get("sigma"))) is not None:
        # It is then the data's own, which spares sorting them.
        return scale
    scales: Array = (starts.get(prefix + x, data.given(prefix + x, 0.0)) for x in ("scale", "sigma"))
    return functools.reduce(np.maximum, scales, data.spread)


def _with_end(column: Chart, data: Observations, side: int, search: Search) -> Chart:
    """Keep an end of the support outside the exact observations, and outside any fixed corner."""
    edge = data.exact_range[side]
    for name in data.known.keys() & search.kinks:
        corners = Points(data.x * 0 + data.known[name], data.weights)
        edge = np.maximum(edge, corners.greatest) if side else np.minimum(edge, corners.least)
    if search.is_logarithmic:
        edge = np.log(np.maximum(edge, 0))
    bound = inside(edge, np.where(np.isinf(column.below), column.unit, 0), 1 if side else -1)
    bound, edge = bound.clip(column.low, column.high), np.where(abs(edge) < math.inf, edge, np.nan)
    return column._replace(low=bound, low_edge=edge) if side else column._replace(high=bound, high_edge=edge)


def _within_window(column: Chart, low: Array) -> Chart:
    """Keep a jump from going below every window, where it changes nothing that the others could not."""
    is_cut = low > column.low
    bound, edge = np.minimum(low, column.high), np.fmin(low, column.high_edge)
    return column._replace(
        low=np.where(is_cut, bound, column.low), low_edge=np.where(is_cut, edge, column.low_edge)
    )
