"""Finds how far a parameter, or a function of the parameters, goes while the deviance stays within a cutoff.

The deviance is twice the log-likelihood's fall from its maximum. contour.py finds most ends, and walk.py the
others. Every array is on the host and has the ends along its first axis. No end's steps depend on another's.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from distlib.core.arrays import Array
from distlib.optimization.contour import on_contour
from distlib.optimization.coordinates import Chart
from distlib.optimization.holding import GIVE, Function, Held, HeldObjective, slopes_of
from distlib.optimization.newton import Objective, ascend
from distlib.optimization.walk import NEAR, Found, walked

_MOST_SEARCHES = 4


class Ends(NamedTuple):
    """The ends that are sought, each within the confidence region of one problem of an objective."""

    problems: Array
    chart: Chart
    origin: Array
    """A point well within the region: the maximum, unless that is a limit."""
    root: Array
    """A square root of the covariance in the chart's coordinates. It is zero for what is on an edge."""
    top: Array
    """The objective's greatest value."""
    size: Array
    """The number of observations that the objective is a mean over."""
    cutoff: Array
    sign: Array
    """1 for an upper end, and -1 for a lower one."""
    target: Array
    """The parameter's column, or with a function the number of its element."""

    def picked(self, indices: Array) -> Ends:
        """Return some of the ends."""
        return Ends(self.problems[indices], self.chart.picked(indices), *(x[indices] for x in self[2:]))

    def deviance(self, heights: Array) -> Array:
        """Return that of these values of the objective."""
        return 2 * self.size * (self.top - heights)


class Profile:
    """The profiles of an objective in its parameters, or in the elements of a function.

    A subclass may know more of its likelihood: where it has corners, rival peaks and constraints.
    """

    corners: Array = False
    """The parameters in which the likelihood bends at each observation, where Newton's steps stall."""
    are_corners_still = True
    """Whether those stay at their best wherever the other parameters go."""

    def __init__(self, objective: Objective, function: Function | None = None) -> None:
        self.objective, self.function = objective, function

    def found(self, ends: Ends) -> Found:
        """Return where each profile reaches its cutoff, or its domain's edge."""
        values, is_found = on_contour(self, ends)
        # A function may have come back through a pole.
        is_found &= self.gain(ends, ends.origin, values) > 0
        is_doubtful = self.is_doubtful(is_found)
        found = Found(values, np.zeros(is_found.size, bool), is_found)

        def walk(indices: Array, start: Array) -> None:
            if indices.size:
                for own, given in zip(found, walked(self, ends.picked(indices), start), strict=True):
                    own[indices] = given

        walk(lost := np.flatnonzero(~is_found), ends.origin[lost])
        live = np.flatnonzero(is_doubtful)
        for _ in range(_MOST_SEARCHES):
            if not (live := live[~found.is_unbounded[live]]).size:
                break
            better, is_better = self._improved(ends.picked(live), found.values[live])
            walk(live := live[is_better], better[is_better])
        return found

    def deviance(self, ends: Ends, values: Array) -> Array:
        """Return that at a point for each end."""
        return ends.deviance(self.objective.value(ends.problems, values))

    def gradient(self, ends: Ends, values: Array) -> Array:
        """Return that of the whole log-likelihood, in the chart's coordinates."""
        return ends.size[:, None] * self.objective.gradient(ends.problems, values, ends.chart)

    def slopes(self, ends: Ends, values: Array) -> Array:
        """Return the gradient of the target, times its sign."""
        if self.function is None:
            return self.is_target(ends) * ends.sign[:, None]
        return ends.sign[:, None] * slopes_of(self.function, ends.target, ends.chart, values, ends.root)

    def gain(self, ends: Ends, start: Array, end: Array) -> Array:
        """Return how far outward the target moves from one point to another."""
        if self.function is None:
            return ends.sign * (end - start)[self.is_target(ends)]
        both = self.function(np.tile(ends.target, 2), np.concatenate([end, start])).reshape(2, -1)
        return ends.sign * (both[0] - both[1])

    def held(self, ends: Ends, values: Array) -> Held:
        """Return what holds each target at its value for these parameters."""
        if self.function is None:
            return Held(self.is_target(ends), None, np.zeros(len(values)), np.ones(len(values)))
        goal, back = self.function(ends.target, values), ends.chart.between(values, ends.origin)
        near, far = (abs(self.gain(ends, ends.chart.moved(values, x * back), values)) / x for x in (1e-2, 1))
        width = np.maximum(GIVE * np.where(near > 0, np.fmin(near, far), far), 1e-12)
        return Held(self.is_target(ends), self.function, goal, width)

    def climbed(
        self, ends: Ends, held: Held, start: Array, *, moves_corners: bool = True
    ) -> tuple[Array, Array]:
        """Return the best point near each start with the target held, and the height less any spring's."""
        objective, indices = HeldObjective(self.objective, ends, held), np.arange(len(start))
        values, tolerance = self.repaired(ends, start, held.is_pinned), NEAR / ends.size
        if moves_corners and not self.are_corners_still:
            chart = self.boxed(ends.chart, values, held.is_pinned)
            values = ascend(objective, indices, chart, values, 100 * tolerance)[0]
        chart = self.boxed(ends.chart, values, held.is_pinned | self.corners)
        return ascend(objective, indices, chart, values, tolerance)

    def is_doubtful(self, is_solved: Array) -> Array:
        """Return which ends may not be on the highest ridge, given those that needed no walk."""
        return np.zeros_like(is_solved)

    def searched(self, ends: Ends, held: Held, start: Array) -> Array:
        """Return the best point with the target held, wherever that may be."""
        return self.climbed(ends, held, start)[0]

    def repaired(self, ends: Ends, values: Array, is_kept: Array) -> Array:
        """Return starts that meet the constraints among the parameters, and do not move those kept."""
        return values

    def boxed(self, chart: Chart, values: Array, is_pinned: Array) -> Chart:
        """Return the chart in which some parameters are pinned, with the bounds that they set on others."""
        return chart.pinned(is_pinned, values)

    def is_target(self, ends: Ends) -> Array:
        """Return which parameter of each end is its target, if one is."""
        return (np.arange(ends.origin.shape[1]) == ends.target[:, None]) & (self.function is None)

    def _improved(self, ends: Ends, values: Array) -> tuple[Array, Array]:
        """Search with each target held at its end. Also return where that shows room to go further."""
        before, reach = self.deviance(ends, values), self.gain(ends, ends.origin, values)
        # The profile is taken for a parabola through the end.
        better = self.searched(ends, self.held(ends, values).leaning(ends.sign * before / reach), values)
        share = np.nan_to_num(self.gain(ends, ends.origin, better) / reach, nan=1).clip(0, 1)
        return better, self.deviance(ends, better) < (np.minimum(before, ends.cutoff) - 1e-2) * share**2
