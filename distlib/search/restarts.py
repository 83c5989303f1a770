"""Looks for the highest of a mixture's many peaks."""

from __future__ import annotations

import numpy as np

from distlib.core.arrays import Array
from distlib.likelihood.means import Likelihood, likelihood_of
from distlib.search.limits import Best, try_limits
from distlib.search.starts import climb_from, stacked

_ENOUGH, _MOST_ROUNDS = 2**9, 4
_LEAST_ROUGH, _MOST_ROUGH, _ROUGH_POINTS = 12, 48, 2**12


def climb_mixture(likelihood: Likelihood, starts: Array) -> Best:
    """Return the best peak that the starts lead to, or the model's alternatives where those leave a doubt."""
    heights, is_at_pole = _heights(likelihood, starts)
    best, is_contested = _climbed(likelihood, _worth_climbing(likelihood, starts, heights, heights.max(0)))
    is_contested |= is_at_pole.any(0) | ~best.summit.is_maximum
    # The highest starts may only have been on the way to a pole. Then the low ones get their turn.
    is_low = (heights > -np.inf) & (heights <= heights.max(0) - _margin(likelihood))
    if (failed := np.flatnonzero(is_low.any(0) & ~best.summit.is_maximum)).size:
        some, low = likelihood.picked(failed), np.where(is_low, heights, -np.inf)[:, failed]
        other = _climbed(some, _worth_climbing(some, starts[:, failed], low, -np.inf))[0]
        has_poles = not likelihood.model.is_discrete
        best.take(failed, other, other.summit.beats(best.summit.picked(failed), has_poles=has_poles))
    # With more than two components, the first starts often agree on the wrong peak.
    indices = np.flatnonzero(is_contested | (likelihood.model.components > 2))
    for _ in range(_MOST_ROUNDS):
        if not indices.size:
            break
        has_gained = _gains(likelihood, best, indices, steps=10, climbs=4)
        # Refining a start draws it to any ties nearby, which are poles, and misjudges censored data.
        # So rough starts get their turn, where such data is short or nothing has been found.
        climbs = min(_ROUGH_POINTS // likelihood.data.x.shape[1], _MOST_ROUGH)
        wants_rough = climbs >= _LEAST_ROUGH and not likelihood.data.is_complete
        if (rough := np.flatnonzero(~best.summit.is_maximum[indices] | wants_rough)).size:
            has_gained[rough] |= _gains(
                likelihood, best, indices[rough], 0, climbs if wants_rough else _LEAST_ROUGH
            )
        indices = indices[has_gained]
    return best


def _climbed(likelihood: Likelihood, starts: Array) -> tuple[Best, Array]:
    found, chart, is_contested = climb_from(likelihood, starts, has_many_peaks=True)
    try_limits(likelihood, best := Best(found, chart, np.full(found.values.shape, np.nan)))
    return best, is_contested


def _gains(whole: Likelihood, best: Best, indices: Array, steps: int, climbs: int) -> Array:
    """Climb from the highest few alternatives, in place, and return where that has found a new maximum."""
    likelihood, here = whole.picked(indices), best.summit.picked(indices)
    few = likelihood_of(whole.model, likelihood.data.thinned(_ENOUGH))
    current = few.named(here.values)
    others = stacked(few, current | whole.model.alternatives(few.data.guesses, current, steps))[0]
    heights = _heights(few, others)[0]
    own = np.where(here.is_maximum, _heights(few, here.values[None])[0][0], -np.inf)
    order = np.argsort(-heights, axis=0, kind="stable")
    # A start that is level with the current peak has only come back to it.
    heights = np.take_along_axis(np.where(abs(heights - own) < 0.05, -np.inf, heights), order, 0)
    others, has_gained = np.take_along_axis(others, order[..., None], 0), np.zeros(indices.size, bool)
    if (live := np.flatnonzero(heights.max(0) > own - _margin(few))).size:
        starts = _worth_climbing(few, others, heights, own)[:climbs, live]
        other, here = _climbed(likelihood.picked(live), starts)[0], here.picked(live)
        wanted = other.summit.beats(here, has_poles=not whole.model.is_discrete)
        wanted &= other.summit.is_above(here, 1e-9) | ~here.is_maximum
        best.take(indices[live], other, wanted)
        has_gained[live] = wanted & other.summit.is_maximum
    return has_gained


def _margin(likelihood: Likelihood) -> Array:
    """Return how far below the best a start may be, and still be worth a climb."""
    data = likelihood.data
    if data.is_complete:
        return 5 + data.counted.size / 50
    # Starts are refined as though the data were complete, so a low one may still do well.
    return np.inf if data.x.shape[1] * _LEAST_ROUGH <= _ROUGH_POINTS else 5 + data.counted.size / 20


def _worth_climbing(likelihood: Likelihood, starts: Array, heights: Array, best: Array) -> Array:
    """Return the starts in their order, less those that are far below the best or level with an earlier one.

    The heights are log-likelihoods. A fit that has fewer starts left than another is filled up with NaN.
    """
    is_repeat = (abs(heights[:, None] - heights) < 0.02) & np.tri(len(starts), k=-1, dtype=bool)[..., None]
    is_left = ~is_repeat.any(1) & (heights > best - _margin(likelihood))
    order = np.argsort(~is_left, axis=0, kind="stable")[: max(is_left.sum(0).max(), 1), :, None]
    is_left[order[0, :, 0], np.arange(starts.shape[1])] = True
    return np.take_along_axis(np.where(is_left[..., None], starts, np.nan), order, 0)


def _heights(likelihood: Likelihood, starts: Array) -> tuple[Array, Array]:
    """Return about each start's log-likelihood, or minus infinity for an artefact, and which are at poles."""
    count, fits, rank = starts.shape
    each, flat = np.tile(np.arange(fits), count), starts.reshape(-1, rank)
    heights, room = np.empty(each.size), likelihood.room(fits) * fits
    is_at_pole = np.empty(each.size, bool)
    for some in (slice(i, i + room) for i in range(0, each.size, room)):
        named = likelihood.named(flat[some])
        is_degenerate = likelihood.model.is_degenerate(likelihood.data.points, named, each[some])
        heights[some] = np.where(is_degenerate, -np.inf, likelihood.value(each[some], flat[some]))
        is_at_pole[some] = likelihood.is_at_pole(each[some], flat[some]) & ~is_degenerate
    kept = np.where(np.isfinite(heights) & ~is_at_pole, heights, -np.inf).reshape(count, fits)
    return kept * likelihood.data.counted.size, is_at_pole.reshape(count, fits)
