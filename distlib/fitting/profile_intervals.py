"""The profile-likelihood intervals of univariate fits, from a fit's source to the ends that users see."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, Any

import numpy as np

from distlib.core.arrays import Array
from distlib.cpu.backend import threads_for
from distlib.fitting.intervals import OF, PROFILE, Intervals
from distlib.fitting.regions import Regions
from distlib.fitting.rivals import BY_CHANCE, is_by_chance
from distlib.flat.chunks import computing_on, keep_freed_memory
from distlib.likelihood.means import likelihood_of
from distlib.likelihood.mixtures import mixture_in
from distlib.likelihood.observations import device_for
from distlib.optimization.followed import Followed
from distlib.optimization.holding import Function, slopes_of
from distlib.optimization.profile import Profile

if TYPE_CHECKING:
    from distlib.fitting.result import Fit
    from distlib.fitting.source import Source
    from distlib.fitting.targets import Target

# The observations that one pass reads. A user's function is called for the whole batch in each.
_PASS, _PASS_OF_FUNCTION, _GPU_PASS = 2**18, 2**21, 2**24
_LOST = "its profile likelihood could not be followed to the cutoff"

Work = Callable[[Regions, Array, Array], Array]
"""Takes some fits' regions, each task's fit among those, and the tasks. It gives rows of lows and highs."""


def parameter_intervals(source: Source, fit: Fit[Any], confidence: float) -> Intervals:
    """Return those of the free parameters."""
    entries = fit._entries(fit._estimates)
    count, rank = entries.shape[1], source.found.values.shape[-1]
    # Most estimates are one of the search's parameters, or a multiple of one, which can then be pinned.
    half = _entries_at(source, np.full((1, rank), 0.5))
    slopes = 4 * (_entries_at(source, 0.5 + np.eye(rank) / 4) - half)
    columns, is_pinned = abs(slopes).argmax(0) if rank else [], np.count_nonzero(slopes, 0) == 1

    def work(regions: Regions, fits: Array, tasks: Array) -> Array:
        own, found = tasks % count, np.empty((2, tasks.size))
        if (at := np.flatnonzero(is_pinned[own])).size:
            slope = slopes[columns[own[at]], own[at]]
            ends = half[0, own[at]] - slope / 2 + slope * _of_columns(regions, fits[at], columns[own[at]])
            found[:, at] = np.where(slope > 0, ends, ends[::-1])
        if (at := np.flatnonzero(~is_pinned[own])).size:
            found[:, at] = _of_function(
                regions,
                fits[at],
                lambda i, values: _entries_at(source, values)[np.arange(i.size), own[at[i]]],
            )
        return found

    fits = np.repeat(np.arange(fit._size.size), count)
    ends, reason = _found(source, fit, confidence, fits, entries.reshape(-1), work, source.model.has_scores)
    lows, highs = (fit._named(x.reshape(*fit.batch_shape, count)) for x in ends)
    return Intervals({name: (lows[name], highs[name]) for name in lows}, PROFILE, reason)


def function_interval(source: Source, fit: Fit[Any], confidence: float, target: Target) -> Intervals:
    """Return that of each element of a function of the law."""

    def work(regions: Regions, fits: Array, tasks: Array) -> Array:
        return _of_function(regions, fits, lambda i, values: target(tasks[i], _entries_at(source, values)))

    ends, reason = _found(source, fit, confidence, target.fits, target.values, work, False)
    return Intervals({OF: (ends[0].reshape(target.shape), ends[1].reshape(target.shape))}, PROFILE, reason)


def _found(
    source: Source,
    fit: Fit[Any],
    confidence: float,
    fits: Array,
    estimates: Array,
    work: Work,
    may_share: bool,
) -> tuple[Array, str]:
    """Return the ends of each task, which has a fit and an estimate, and why any are NaN."""
    model, ends = source.model, np.full((2, fits.size), np.nan)
    is_wanted = np.reshape(fit._converged, -1)[fits] & ~np.isnan(estimates) & (confidence == confidence)
    if confidence == 0 or not source.found.values.shape[-1]:
        return np.where(is_wanted, estimates, ends), ""
    tasks = np.flatnonzero(is_wanted)
    tasks = tasks[np.argsort(fits[tasks], kind="stable")]
    device = device_for(source.given, model)
    room = _GPU_PASS if device != "cpu" else _PASS if may_share else _PASS_OF_FUNCTION
    step, by_chance = max(room // (2 * source.length), 1), np.zeros(fits.size, bool)

    def solve(own: Array) -> None:
        members, local = np.unique(fits[own], return_inverse=True)
        places = fit._places.reshape(-1)[members]
        with computing_on(device, source.given.everything):
            likelihood = likelihood_of(model, source.observations(places, device))
            regions = Regions(likelihood, source.solution(places), confidence)
            for start in range(0, own.size, step):
                some = slice(start, start + step)
                ends[:, own[some]], by_chance[own[some]] = _over_peaks(regions, work, local[some], own[some])

    keep_freed_memory()
    groups = list(_groups(tasks, fits[tasks], step))
    workers = threads_for(tasks.size * source.length, source.threads) if may_share and device == "cpu" else 1
    with ThreadPoolExecutor(workers) as pool:
        list((pool.map if workers > 1 and len(groups) > 1 else map)(solve, groups))
    ends = np.array([np.minimum(ends[0], estimates), np.maximum(ends[1], estimates)])
    is_lost = (np.isnan(ends).any(0) & ~by_chance)[tasks].any()
    return ends, "; or ".join([_LOST] * bool(is_lost) + [BY_CHANCE] * bool(by_chance.any()))


def _over_peaks(regions: Regions, work: Work, fits: Array, tasks: Array) -> tuple[Array, Array]:
    """Return ends that span all the peaks within each region, and where those may only be chance."""
    by_chance = is_by_chance(regions.likelihood, regions.origin, regions.rivals)[fits]
    ends = np.full((2, tasks.size), np.nan)
    if (at := np.flatnonzero(~by_chance)).size:
        ends[:, at] = work(regions, fits[at], tasks[at])
    for rival in regions.rivals:
        if (at := np.flatnonzero((rival.deviance < 0.9 * regions.cutoffs.common)[fits] & ~by_chance)).size:
            low, high = work(regions.about(rival), fits[at], tasks[at])
            ends[:, at] = np.minimum(ends[0, at], low), np.maximum(ends[1, at], high)
    return ends, by_chance


def _groups(tasks: Array, fits: Array, step: int) -> Iterator[Array]:
    """Cut tasks that are sorted by their fits into runs of about so many, which keep each fit's together."""
    starts = np.unique(np.searchsorted(fits, fits[::step]))
    return iter(np.split(tasks, starts[1:]) if tasks.size else ())


def _entries_at(source: Source, values: Array) -> Array:
    """Return rows of the search's parameters as rows of the estimates that a fit reports."""
    values = source.model.reported(values)
    names = [name for name in source.model.domains if name not in source.given.fixed]
    if mixture := mixture_in(source.model):
        nothing = np.zeros((*values.shape, 1))
        named = mixture.with_weights(dict(zip(names, values.T, strict=True)), nothing, nothing[..., 0])[0]
        return np.column_stack(list(named.values()))
    return values


def _of_columns(regions: Regions, fits: Array, columns: Array) -> Array:
    """Return the ends of some of the search's parameters."""
    ends, found = regions.ends(fits, columns, None)
    at, chart = (np.arange(ends.sign.size), ends.target), ends.chart
    domains = [regions.likelihood.model.domains[name] for name in regions.likelihood.names]
    low, high = np.array([x.natural_ends for x in domains])[ends.target].T
    farthest = np.where(ends.sign > 0, np.fmin(high, chart.high_edge[at]), np.fmax(low, chart.low_edge[at]))
    values = chart.reported(found.values)[at]
    values = np.where(found.is_unbounded | np.isnan(values), farthest, values)
    values = (values + ends.sign * regions.blur[ends.problems, ends.target]).clip(low, high)
    return np.where(found.is_found, values, np.nan).reshape(2, -1)


def _of_function(regions: Regions, fits: Array, function: Function) -> Array:
    """Return the ends of the elements of a function, which has one for each of these fits."""
    elements, chart = np.arange(fits.size), regions.chart.picked(fits)
    followed = Followed(function, chart, regions.origin[fits], regions.root[fits])
    ends, found = regions.ends(fits, elements, followed)
    values, has_pole = followed.at_ends(Profile(regions.likelihood, followed), ends, found)
    if (blur := regions.blur[ends.problems]).any():
        slopes = slopes_of(followed, ends.target, ends.chart, found.values, ends.root)
        blurred = function(ends.target, found.values + ends.sign[:, None] * np.sign(slopes) * blur)
        values = np.where(ends.sign * (blurred - values) > 0, blurred, values)
    return np.where(has_pole.reshape(2, -1).any(0), [[-np.inf], [np.inf]], values.reshape(2, -1))
