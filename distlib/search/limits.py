"""Follows a likelihood out to the laws that a family approaches, where its greatest value may lie."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from distlib.core.arrays import Array
from distlib.likelihood.means import Likelihood, likelihood_of
from distlib.likelihood.models import FamilyModel
from distlib.model.estimation import Limit
from distlib.optimization.coordinates import Chart
from distlib.optimization.newton import Summit, climb
from distlib.search.starts import chart_at, climb_from, stacked, widened

# A sharp end may be worth rounding off, if its log-likelihood is within this of the best.
_WITHIN_REACH = 3.0


class Best(NamedTuple):
    """The best point so far. Each array has the fits along its first axis."""

    summit: Summit
    chart: Chart
    tends: Array
    """At a limit, what the parameters that go there stand for. NaN for the others."""

    def take(self, indices: Array, other: Best, wanted: Array) -> None:
        """Replace these fits by the other's, where wanted."""
        self.summit.take(indices, other.summit, wanted)
        for own, given in zip((*self.chart, self.tends), (*other.chart, other.tends), strict=True):
            own[indices[wanted]] = given[wanted]


def try_limits(likelihood: Likelihood, best: Best) -> None:
    """Move each fit to any limit that is as likely as its best point, in place."""
    is_open = ~best.summit.is_maximum
    for limit in likelihood.search.limits:
        if limit.needs_truncation and likelihood.data.low is None:
            continue
        if limit.held in likelihood.names and (indices := np.flatnonzero(is_open | limit.is_rival)).size:
            _try_limit(likelihood, limit, best, indices)
            is_open &= ~(limit.is_exact & best.summit.is_maximum)


def _try_limit(whole: Likelihood, limit: Limit, best: Best, indices: Array) -> None:
    likelihood, names = whole.picked(indices), whole.names
    current = likelihood.named(best.summit.values[indices])
    changed = whole.model.toward(limit, likelihood.data.points, current)
    starts, is_valid = stacked(likelihood, current | changed)
    # Another part of a mixture keeps any limit that it has reached.
    tends = np.where(np.isin(names, list(changed)), np.nan, best.tends[indices])
    is_held = np.equal(names, limit.held)
    for other in whole.search.limits:
        is_held = is_held | (np.equal(names, other.held) & ~np.isnan(tends))
    tends[:, np.isin(names, list(limit.tends))] = [limit.tends[x] for x in names if x in limit.tends]

    search = whole.search._replace(locations=tuple(x for x in whole.search.locations if x not in limit.tends))
    far = likelihood_of(
        whole.model,
        likelihood.data,
        search._replace(support=limit.support, jumps=True, is_logarithmic=limit.is_logarithmic)
        if limit.support
        else search,
    )
    live, heights = np.arange(indices.size), np.full(indices.size, -np.inf)
    floor = best.summit.height[indices] - (_WITHIN_REACH / far.data.size if limit.support else 1e-6)
    if limit.is_rival:
        heights, is_known = _heights(far, starts[0], is_held, floor)
        is_beaten = is_known & (heights < best.summit.height[indices] - 1e-6)
        live = live[~(is_beaten & best.summit.is_maximum[indices])]
    # The last bit of an end would make a peak of data that gives it no start, as equal points do.
    if (live := live[is_valid[0, live]] if limit.support else live).size:
        if (
            limit.is_exact
            and isinstance(whole.model, FamilyModel)
            and far.data.is_complete
            and not far.data.known
        ):
            chart = chart_at(far, starts[0]).held(is_held, starts[0]).picked(live)
            found = climb(far, live, chart, starts[0, live], stay=True)
            found = found._replace(is_maximum=found.is_maximum & is_valid[0, live])
        else:
            found, chart, _ = climb_from(far.picked(live), starts[:1, live], is_held=is_held[live])
        heights[live], here = found.height, best.summit.picked(indices[live])
        is_level = found.is_maximum | ~here.is_maximum
        # A peak that is less above the limit than this is too flat to be told from it.
        noise = np.where(here.is_maximum, 1e-10, 1e-8)
        wanted = np.where(is_level, ~here.is_above(found, noise), found.is_above(here))
        if whole.model.components > 1 and not whole.model.is_discrete:
            # What is higher than a mixture's peak, and is none itself, is on the way to a pole.
            wanted = np.where(found.is_maximum == here.is_maximum, wanted, found.is_maximum)
        best.take(indices[live], Best(found, chart, tends[live]), wanted)
    if limit.is_rival:
        # There may be a peak on the way to the limit, if that or a start on the way is promising.
        near = (likelihood.value(np.arange(indices.size), start) for start in starts[1:])
        if (live := np.flatnonzero(np.fmax.reduce([heights, *near]) > floor)).size:
            _try_near(likelihood.picked(live), starts[1:, live], best, indices[live])


def _heights(far: Likelihood, start: Array, is_held: Array, floor: Array) -> tuple[Array, Array]:
    """Return how high a limit is, or that it is below the floor, and where that could be told quickly."""
    indices, chart = np.arange(len(start)), chart_at(far, start)
    if far.data.is_complete and not far.data.known:
        # The start is then the best law of the limit, but for the last bit of an end.
        heights = far.value(indices, start.clip(chart.low, chart.high))
        return heights, ~np.isnan(heights)
    if far.search.support:
        # An end at a censoring time leaves that no probability, or too little to climb out of.
        wide = widened(far, start)
        own, other = (far.value(indices, x.clip(chart.low, chart.high)) for x in (start, wide))
        start = np.where((np.isfinite(own) & ~(other > own))[:, None], start, wide)
    found = climb(far, indices, chart.held(is_held, start), start, floor=floor)
    return found.height, np.isfinite(found.height) & (found.is_maximum | (found.height < floor))


def _try_near(likelihood: Likelihood, starts: Array, best: Best, indices: Array) -> None:
    found, chart, _ = climb_from(likelihood, starts, has_many_peaks=True)
    wanted = found.is_maximum & found.is_above(best.summit.picked(indices), 1e-10)
    best.take(indices, Best(found, chart, np.full(found.values.shape, np.nan)), wanted)
