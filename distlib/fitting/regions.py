"""The confidence regions of a group of univariate fits, and what their profiles must know of the model."""

from __future__ import annotations

import copy
import functools
import itertools

import numpy as np

from distlib.core.arrays import Array
from distlib.fitting.calibration import cutoffs_of
from distlib.fitting.rivals import Rival, rivals_of
from distlib.fitting.rounding import smoothed, step_of
from distlib.likelihood.corners import corner_of
from distlib.likelihood.means import Likelihood
from distlib.optimization.coordinates import Chart
from distlib.optimization.holding import Function, Held
from distlib.optimization.newton import ascend
from distlib.optimization.profile import Ends, Profile
from distlib.optimization.walk import POLE, Found
from distlib.search.knots import Knots
from distlib.search.starts import chart_at, stacked, widened
from distlib.search.verdict import Solution

# A member of the family that is within this deviance of a limit serves as the origin of its profiles.
_NEAR_LIMIT, _MOST_APPROACHES = 0.5, 24
_GRID = 24


class Regions:
    """Those of fits that have converged. Use it within `computing_on`."""

    def __init__(self, likelihood: Likelihood, found: Solution, confidence: float) -> None:
        self.likelihood, self.found = likelihood, found
        model, data, search, names = likelihood.model, likelihood.data, likelihood.search, likelihood.names
        self.top = likelihood.value(np.arange(found.size.size), found.values)
        self.origin, self.is_at_limit = found.values.copy(), np.zeros(found.size.size, bool)
        for limit in search.limits:
            if limit.held in names:
                self._approach(names.index(limit.held), limit.tends[limit.held])
        self.chart = self._chart_at(likelihood, self.origin)
        self.cutoffs = cutoffs_of(likelihood, found, self.chart, confidence)
        self.origin = self.origin.clip(self.chart.low, self.chart.high)
        if corner_of(likelihood):
            self.likelihood, self.origin = smoothed(likelihood, self.chart, self.origin)
            self.top = self.likelihood.value(np.arange(found.size.size), self.origin)
        is_free = found.has_error & np.isfinite(found.root).all(2) & ~self.is_at_limit[:, None]
        self.root = np.where(is_free[:, :, None], found.root / self.chart.slope(self.origin)[:, :, None], 0)
        moving_ends = [x for x, is_on in zip(search.support or (), data.is_censored, strict=False) if is_on]
        self.corners = np.isin(names, [*search.kinks, *(map(str, moving_ends) if search.jumps else ())])
        self.has_limits = any(data.low is not None or not x.needs_truncation for x in search.limits)
        self.has_rival_peaks = (
            any(x.is_rival for x in search.limits) or bool(search.squared) or model.components > 1
        )

    @functools.cached_property
    def starts(self) -> Array:
        """The family's own starts, by fits by parameters."""
        return stacked(self.likelihood, self.likelihood.model.estimate(self.likelihood.data.points).values)[0]

    @functools.cached_property
    def knots(self) -> Knots:
        """The places at which the likelihood bends."""
        return Knots(self.likelihood)

    @functools.cached_property
    def blur(self) -> Array:
        """How far rounding may have moved each parameter that follows single observations.

        Ties show that data are rounded. The blur is then half of their least gap.
        """
        data, search = self.likelihood.data, self.likelihood.search
        follows = np.isin(self.likelihood.names, [*search.kinks, *map(str, search.support or ())])
        if not follows.any():
            return np.zeros(self.origin.shape)
        return step_of(data)[:, None] / 2 * follows

    @functools.cached_property
    def rivals(self) -> list[Rival]:
        """The other peaks of a mixture."""
        return (
            rivals_of(self.likelihood, self.starts, self.top) if self.likelihood.model.components > 1 else []
        )

    def about(self, rival: Rival) -> Regions:
        """Return the same regions, to be followed from another peak."""
        other = copy.copy(self)
        other.origin = np.where(rival.deviance[:, None] < np.inf, rival.values, self.origin)
        other.chart = self._chart_at(self.likelihood, other.origin)
        other.root = np.nan_to_num(rival.root / other.chart.slope(other.origin)[:, :, None])
        return other

    def ends(self, fits: Array, targets: Array, function: Function | None) -> tuple[Ends, Found]:
        """Return the lower end of each target, and then the upper ones."""
        fits, sign = np.tile(fits, 2), np.repeat([-1.0, 1.0], fits.size)
        own = self.origin[fits], self.root[fits], self.top[fits], self.found.size[fits]
        ends = Ends(fits, self.chart.picked(fits), *own, self.cutoffs.common[fits], sign, np.tile(targets, 2))
        profile = _FitProfile(self, function)
        if function is None:
            ends = ends._replace(cutoff=self.cutoffs.of_parameter(fits, ends.target, sign))
        else:
            ends = ends._replace(cutoff=self.cutoffs.of_function(fits, _correlations(profile, ends)))
        return ends, profile.found(ends)

    def _chart_at(self, likelihood: Likelihood, values: Array) -> Chart:
        chart, search = chart_at(likelihood, values), likelihood.search
        if search.support and search.support[0] in likelihood.names:
            # A fit keeps a jump within the truncation, but the data allow it to be anywhere below.
            j = likelihood.names.index(str(search.support[0]))
            chart.low[:, j] = likelihood.model.domains[likelihood.names[j]].low
            chart.low_edge[:, j] = np.nan
            if not (search.jumps or search.kinks) and chart.below[0, j] == -np.inf:
                # As such an end recedes, the others go as powers of its distance, so it moves on a logarithm.
                chart.below[:, j], chart.above[:, j] = -1e100, chart.high[:, j] / chart.unit[:, j] + 1
        for name, bound in search.poles_below:
            if name in likelihood.names:
                j = likelihood.names.index(name)
                chart.low[:, j] = np.where(
                    values[:, j] > bound,
                    np.minimum(bound + 0.05, values[:, j] / 2 + bound / 2),
                    chart.low[:, j],
                )
        return chart

    def _approach(self, j: int, tends: float) -> None:
        """Find an origin for the fits at a limit, which is too far out for any slope to lead back from it."""
        estimates = self.found.estimates[:, j]
        is_there = (abs(estimates) == tends) & ~self.found.has_error[:, j] & ~self.is_at_limit
        if not (live := np.flatnonzero(is_there)).size:
            return
        self.is_at_limit[live], values, names = True, self.starts[0, live], self.likelihood.names
        if self.likelihood.search.support and not self.likelihood.data.is_complete:
            values = widened(self.likelihood.picked(live), values)
        if tends == np.inf:
            values[:, j] = np.copysign(np.maximum(abs(values[:, j]), 1), estimates[live])
        for _ in range(_MOST_APPROACHES):
            likelihood, size = self.likelihood.picked(live), self.found.size[live]
            chart = chart_at(likelihood, values)
            chart = chart.pinned(
                (np.arange(len(names)) == j) | np.isin(names, likelihood.search.kinks), values
            )
            values, height = ascend(likelihood, np.arange(live.size), chart, values, 1e-4 / size)
            is_near = 2 * size * (self.top[live] - height) < _NEAR_LIMIT
            self.origin[live[is_near]], live, values = values[is_near], live[~is_near], values[~is_near]
            if not live.size:
                break
            values[:, j] = values[:, j] * 3 if tends == np.inf else tends + (values[:, j] - tends) / 3


class _FitProfile(Profile):
    def __init__(self, regions: Regions, function: Function | None) -> None:
        super().__init__(regions.likelihood, function)
        self._regions, self._likelihood, self.corners = regions, regions.likelihood, regions.corners
        search, names = self._likelihood.search, self._likelihood.names
        line = (
            (search.support[0], *search.kinks, search.support[1]) if search.support and search.kinks else ()
        )
        self._ordered = list(itertools.combinations([names.index(x) for x in line if x in names], 2))
        # In complete data, a lone corner stays where it is whatever the scale, but not whatever else may be.
        is_alone = function is None and self._likelihood.data.is_complete and not search.support
        is_alone = is_alone and len(names) <= 2
        self.are_corners_still = is_alone or not regions.corners.any()

    def is_doubtful(self, is_solved: Array) -> Array:
        """Return which ends may not be on the highest ridge. A walk may have been stranded near a limit."""
        regions = self._regions
        return (~is_solved & regions.has_limits) | regions.has_rival_peaks | (not self.are_corners_still)

    def repaired(self, ends: Ends, values: Array, is_kept: Array) -> Array:
        """Keep the ends of the support and the corners between them in their order."""
        values = values.copy()
        for earlier, later in self._ordered:
            is_past = values[:, earlier] > values[:, later]
            is_raised = is_past & is_kept[:, earlier]
            values[is_raised, later] = values[is_raised, earlier]
            is_lowered = is_past & ~is_raised
            values[is_lowered, earlier] = values[is_lowered, later]
        return values

    def boxed(self, chart: Chart, values: Array, is_pinned: Array) -> Chart:
        """Let none of those pass one that is pinned."""
        chart = chart.pinned(is_pinned, values)
        for i, j in self._ordered:
            chart.high[:, i] = np.where(
                is_pinned[:, j], np.minimum(chart.high[:, i], values[:, j]), chart.high[:, i]
            )
            chart.low[:, j] = np.where(
                is_pinned[:, i], np.maximum(chart.low[:, j], values[:, i]), chart.low[:, j]
            )
        return chart

    def searched(self, ends: Ends, held: Held, start: Array) -> Array:
        """Also climb from the family's own starts, and with each corner at knots all over its range."""
        regions, best = self._regions, start
        if regions.has_rival_peaks or regions.has_limits:
            # A mixture's starts may have its components in another order.
            others = regions.starts[:, ends.problems] if self._likelihood.model.components == 1 else []
            best = self._best_of(ends, held, np.array([start, ends.origin, *others]))
        for j in np.flatnonzero(self.corners):
            middle = regions.knots.below(ends.problems, ends.origin[:, j])
            # A corner's standard error spans about the root of the number of knots.
            gap = np.ceil(
                8 * np.sqrt(regions.knots.below(ends.problems, np.full(middle.size, np.inf))) / _GRID
            )
            starts = np.repeat(best[None], _GRID + 1, 0)
            for i in range(_GRID):
                knot = regions.knots.at(ends.problems, middle + (i - _GRID // 2) * gap.astype(int))
                starts[1 + i, :, j] = np.where(held.is_pinned[:, j], np.nan, knot)
            best = self._best_of(ends, held, starts, np.arange(best.shape[1]) == j)
        return self.climbed(ends, held, best)[0] if self.corners.any() else best

    def _best_of(self, ends: Ends, held: Held, starts: Array, is_kept: Array = False) -> Array:
        """Return the best end of the climbs from starts by ends. One that is not finite is left out."""
        starts = np.where(held.is_pinned & ~np.isnan(starts), starts[0], starts)
        which, each = np.nonzero(np.isfinite(starts).all(2))
        tiled, every, heights = ends.picked(each), held.picked(each), np.full(starts.shape[:2], -np.inf)
        tried = self.repaired(tiled, starts[which, each], is_kept & ~every.is_pinned.any(1, keepdims=True))
        starts[which, each], found = self.climbed(tiled, every, tried, moves_corners=False)
        # What is higher than the maximum itself is on its way to a pole.
        heights[which, each] = np.where(tiled.deviance(found) > POLE, found, -np.inf)
        return starts[heights.argmax(0), np.arange(starts.shape[1])]


def _correlations(profile: Profile, ends: Ends) -> Array:
    """Return about that of each target, times its sign, with each parameter."""
    slopes, chart = profile.slopes(ends, ends.origin), ends.chart
    aim = (ends.root * slopes[:, :, None]).sum(1)
    smooth = np.hypot.reduce(aim, 1, keepdims=True)
    correlations = np.nan_to_num((ends.root * aim[:, None]).sum(2) / smooth / np.hypot.reduce(ends.root, 2))
    # A parameter on an edge moves only inward, by about as much as costs one and a half in log-likelihood.
    is_inward = np.where(slopes > 0, ends.origin <= chart.low, ends.origin >= chart.high)
    sharp = np.where(is_inward, np.nan_to_num(1.5 * abs(slopes / profile.gradient(ends, ends.origin))), 0)
    total = smooth + sharp.sum(1, keepdims=True)
    return np.nan_to_num(correlations * np.sqrt(smooth / total) + (sharp > 0) * np.sqrt(1 - smooth / total))
