"""Finds how far a parameter, or a function of the parameters, goes while the deviance stays within a cutoff.

The deviance is twice the log-likelihood's fall from its maximum. Most ends are found by solving for the point
of that contour at which the likelihood's gradient is parallel to the target's, after Venzon and Moolgavkar
(1988). The others are found by a walk, which at each step climbs with the target held.

Every array is on the host and has the ends along its first axis. No end's steps depend on another's.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np

from distlib.core.arrays import Array
from distlib.fitting.coordinates import Chart
from distlib.fitting.newton import Objective, ascend

_MOST_SOLVES, _MOST_STEPS, _MOST_SEARCHES = 24, 80, 4
# The last step of a solution, in standard errors. It leaves an error far smaller.
_CLOSE = 1e-4
# A walk ends where the deviance is within this share of the cutoff.
_NEAR = 1e-5
# A function is held by a penalty, whose width is this share of its change from the origin.
_GIVE = 0.05

Function: TypeAlias = Callable[[Array, Array], Array]
"""Takes the numbers of some elements, which may repeat, and a row of parameters for each."""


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


class Found(NamedTuple):
    """The parameters at each end."""

    values: Array
    is_unbounded: Array
    """Whether the target still moves on beyond them, with a deviance that has stopped rising."""
    is_found: Array


class Profile:
    """The profiles of an objective in its parameters, or in the elements of a function.

    A subclass may know more of its likelihood: `corners`, `repaired`, `is_single_peaked` and `searched`.
    """

    corners: Array = False
    """The parameters in which the likelihood bends at each observation, where Newton's steps stall."""
    is_single_peaked = True
    """Whether a climb with the target held always ends at the highest point."""

    def __init__(self, objective: Objective, function: Function | None = None) -> None:
        self.objective, self.function = objective, function

    def found(self, ends: Ends) -> Found:
        """Return where each profile reaches its cutoff, or its domain's edge."""
        values, is_found = self._solved(ends)
        found = Found(values, np.zeros(is_found.size, bool), is_found)
        live = np.flatnonzero(~is_found)
        self._walk(ends, live, ends.origin[live], found)
        live = np.flatnonzero(~found.is_unbounded)
        for _ in range(0 if self.is_single_peaked else _MOST_SEARCHES):
            if not live.size:
                break
            own, at = ends.picked(live), found.values[live]
            before, held = self.deviance(own, at), self._held(own, at)
            # The profile's slope is about that of a parabola through this point.
            better = self.searched(own, held.leaning(before / self._gain(own, own.origin, at) * own.sign), at)
            deviance, reach = self.deviance(own, better), self._gain(own, own.origin, better)
            is_better = (
                deviance
                < (np.minimum(before, own.cutoff) - 1e-2)
                * (reach / self._gain(own, own.origin, at)).clip(0, 1) ** 2
            )
            self._walk(ends, live := live[is_better], better[is_better], found)
            live = live[~found.is_unbounded[live]]
        return found

    def deviance(self, ends: Ends, values: Array) -> Array:
        """Return that at a point for each end."""
        return ends.deviance(self.objective.value(ends.problems, values))

    def slopes(self, ends: Ends, values: Array) -> Array:
        """Return the gradient of the target, times its sign, in the chart's coordinates."""
        if self.function is None:
            return self._is_target(ends) * ends.sign[:, None]
        return ends.sign[:, None] * slopes_of(self.function, ends.target, ends.chart, values, ends.root)

    def repaired(self, ends: Ends, values: Array, is_held: Array) -> Array:
        """Return starts that meet the constraints among the parameters, which keep those that are held."""
        return values

    def searched(self, ends: Ends, held: Held, start: Array) -> Array:
        """Return the best point with the target held, wherever that may be."""
        return self.climbed(ends, held, start)[0]

    def climbed(
        self, ends: Ends, held: Held, start: Array, *, moves_corners: bool = True
    ) -> tuple[Array, Array]:
        """Return the best point near each start with the target held, and its height less any penalty."""
        objective, indices = Penalised(self.objective, ends, held), np.arange(len(start))
        values, tolerance = self.repaired(ends, start, held.is_pinned), _NEAR / ends.size
        if moves_corners and not self.is_single_peaked and np.any(self.corners):
            values = ascend(
                objective, indices, ends.chart.pinned(held.is_pinned, values), values, 100 * tolerance
            )[0]
        return ascend(
            objective, indices, ends.chart.pinned(held.is_pinned | self.corners, values), values, tolerance
        )

    def _is_target(self, ends: Ends) -> Array:
        return (np.arange(ends.origin.shape[1]) == ends.target[:, None]) & (self.function is None)

    def _solved(self, ends: Ends) -> tuple[Array, Array]:
        """Take quasi-Newton steps, in units of the standard errors. Also return where those have settled."""
        (count, rank), values = ends.origin.shape, ends.origin.copy()
        root = np.where(np.reshape(self.corners, (-1, 1)), 0, ends.root)
        inverse, is_found = np.tile(np.eye(rank), (count, 1, 1)), np.zeros(count, bool)
        live, own = np.arange(count), ends
        gap, gradient = ends.cutoff / 2, np.zeros((count, rank))
        step = before = turned = pull = np.zeros((count, rank))
        for taken in range(_MOST_SOLVES):
            here, slopes = values[live], self.slopes(own, values[live])
            aim = _times(root.swapaxes(1, 2), slopes)
            aim /= (length := np.hypot.reduce(aim, 1, keepdims=True))
            rise = _times(root.swapaxes(1, 2), gradient)
            if taken:
                inverse = _updated(inverse, step, before - rise + pull * (turned - aim))
            # The step to the point of the quadratic model's contour that is furthest along the aim.
            climb, along = _times(inverse, rise), _times(inverse, aim)
            pull = np.sqrt(((2 * gap + (rise * climb).sum(1)) / (aim * along).sum(1)).clip(0))[:, None]
            step = climb + pull * along
            stride = np.hypot.reduce(step, 1)
            step /= np.maximum(stride / np.sqrt(own.cutoff), 1)[:, None]
            values[live] = own.chart.moved(here, _times(root, step))
            # No edge may stop a free parameter, or hold one that would rather leave it.
            is_free, urge = root.any(2), gradient + pull / length * slopes
            is_stuck = (is_free & own.chart.is_on_edge(values[live])).any(1) | ~np.isfinite(stride)
            inward = np.where(here <= own.chart.low, urge, np.where(here >= own.chart.high, -urge, abs(urge)))
            is_pulled = (~is_free & ~np.asarray(self.corners) & ~(inward <= _CLOSE)).any(1)
            is_found[live] = (stride < _CLOSE) & ~is_stuck & ~is_pulled
            going = np.flatnonzero((stride >= _CLOSE) & ~is_stuck)
            if going.size < live.size:
                live, own, root, inverse = live[going], own.picked(going), root[going], inverse[going]
                step, rise, aim, pull = step[going], rise[going], aim[going], pull[going]
            if not live.size:
                break
            before, turned = rise, aim
            gap = (own.cutoff - self.deviance(own, values[live])) / 2
            gradient = own.size[:, None] * self.objective.gradient(own.problems, values[live], own.chart)
        return values, is_found

    def _walk(self, whole: Ends, indices: Array, start: Array, found: Found) -> None:
        """Go outward until past the cutoff, and then close in on it. The results are put in `found`."""
        if not indices.size:
            return
        ends, inside = whole.picked(indices), start.copy()
        chart, count = ends.chart, indices.size
        way, is_linear = self._first_steps(ends)
        # A deviance is about the square of the distance, but leaves an edge in a straight line.
        power = np.where(is_linear, 1, 0.5)

        def excess(at: Array, values: Array) -> Array:
            own = ends.picked(at)
            share = (self.deviance(own, values) / own.cutoff).clip(0)
            return np.nan_to_num(share ** power[at] - 1, nan=np.inf, posinf=np.inf)

        live = np.arange(count)
        below, above, outside = excess(live, inside), np.full(count, np.nan), inside.copy()
        is_unbounded, is_found = np.zeros((2, count), bool)
        # Regula falsi, with the Illinois rule: an end of the bracket counts for less while it stays.
        weights, side = np.ones((count, 2)), np.zeros(count, int)
        leans = np.zeros((count, 2))
        least, gains = 1e-7 * abs(way).max(1), np.zeros(count)
        for _ in range(_MOST_STEPS):
            if not live.size:
                break
            own, here, is_bracketed = ends.picked(live), inside[live], ~np.isnan(above[live])
            low, high = -below[live] * weights[live, 0], above[live] * weights[live, 1]
            share = np.where(is_bracketed, np.maximum(low / (low + high), np.minimum(low, 0.1) ** 2), 1)
            step = share[:, None] * way[live]
            tried = own.chart.moved(here, step)
            is_blocked = ~(self._gain(own, here, tried) > 0)
            inner, outer = leans[live].T
            held = self._held(own, tried).leaning(
                np.where(is_bracketed, inner + share * (outer - inner), inner)
            )
            point = self.climbed(own, held, tried)[0]
            new, gain = excess(live, point), self._gain(own, here, point)
            # A step has failed if it has left the support, or the target has not followed it.
            has_failed = is_blocked | (new == np.inf) | ~(gain > 0) | ((gain == np.inf) & (new > 0))
            is_in, is_out = ~has_failed & (new <= _NEAR), ~has_failed & (new > _NEAR)
            rise, taken = new - below[live], own.chart.between(here, point)
            weights[live] = np.where(
                np.c_[is_in, is_out], 1, weights[live] / (1 + (side[live] == is_in * 2 - 1))[:, None]
            )
            side[live] = is_in * 2 - 1
            inside[live[is_in]], below[live[is_in]] = point[is_in], new[is_in]
            outside[live[is_out]], above[live[is_out]] = point[is_out], new[is_out]
            leans[live] = np.where(
                np.c_[is_in, is_out], held.lean_at(own.target, point)[:, None], leans[live]
            )
            span = own.chart.between(inside[live], outside[live])
            far = self._length(own, own.chart.between(own.origin, inside[live]))
            # A bracket that closes on a cliff shows only that a climb outside it had lost the ridge.
            is_lost = is_in & (self._length(own, span) < 1e-3 * far) & (above[live] - below[live] > 0.05)
            above[live[has_failed | is_lost]] = np.nan
            growth = np.where(rise > 0, np.clip(-1.2 * new / rise, 0.05, 4), 4)[:, None]
            onward = np.where(
                has_failed[:, None], step / 4, growth * np.where(np.isfinite(taken), taken, step)
            )
            way[live] = np.where(np.isnan(above[live, None]), onward, span)
            weights[live[np.isnan(above[live])]] = 1
            is_level = is_in & np.isnan(above[live]) & (abs(rise) < -1e-3 * new)
            is_far = is_level & (far > 8) & (self._length(own, taken) > far / 3)
            is_unbounded[live] = is_far & ((gain >= gains[live]) | (self.function is None)) | (
                is_in & (gain == np.inf)
            )
            gains[live] = np.where(is_in, gain, gains[live])
            is_at_side = is_blocked & (held.is_pinned & own.chart.is_on_edge(here)).any(1)
            is_found[live] = is_unbounded[live] | is_at_side | (is_in & (new >= -_NEAR))
            is_found[live] |= ~(abs(way[live]).max(1) > np.maximum(least[live], 1e-7 * far))
            live = live[~is_found[live]]
        # Where steps have grown too short to matter, the last point within the region will do.
        is_found[live] = below[live] > -1e-2
        found.values[indices], found.is_unbounded[indices], found.is_found[indices] = (
            inside,
            is_unbounded,
            is_found,
        )

    def _first_steps(self, ends: Ends) -> tuple[Array, Array]:
        """Return steps from the origin that lead about to the cutoff, and which of them leave an edge."""
        slopes, gradient = self.slopes(ends, ends.origin), self.gradient(ends)
        aim = _times(ends.root.swapaxes(1, 2), slopes)
        length = np.hypot.reduce(aim, 1, keepdims=True)
        smooth = np.nan_to_num(_times(ends.root, aim / length)) * np.sqrt(ends.cutoff)[:, None]
        lengths = np.fmin(ends.cutoff[:, None] / abs(2 * gradient), 0.5)
        step = smooth / np.maximum(abs(smooth).max(1, keepdims=True) / 2, 1)
        step += np.where(ends.root.any(2), 0, np.sign(slopes) * lengths)
        return step, (length[:, 0] == 0) & ((slopes != 0) & (lengths < 0.5)).any(1)

    def gradient(self, ends: Ends) -> Array:
        """Return that of the whole log-likelihood at the origin."""
        return ends.size[:, None] * self.objective.gradient(ends.problems, ends.origin, ends.chart)

    def _gain(self, ends: Ends, start: Array, end: Array) -> Array:
        """Return how far outward the target moves from one point to another."""
        if self.function is None:
            return ends.sign * (end - start)[self._is_target(ends)]
        return ends.sign * (self.function(ends.target, end) - self.function(ends.target, start))

    def _length(self, ends: Ends, step: Array) -> Array:
        return abs(step).max(1) if self.function else abs(step[self._is_target(ends)])

    def _held(self, ends: Ends, values: Array) -> Held:
        """Return what holds each target at its value for these parameters."""
        if self.function is None:
            return Held(self._is_target(ends), None, *np.zeros((2, len(values))))
        goal, back = self.function(ends.target, values), ends.chart.between(values, ends.origin)
        near, far = (
            abs(self.function(ends.target, ends.chart.moved(values, x * back)) - goal) / x for x in (1e-2, 1)
        )
        width = np.maximum(_GIVE * np.where(near > 0, np.fmin(near, far), far), 1e-12 * abs(goal))
        return Held(self._is_target(ends), self.function, goal, width)


class Held(NamedTuple):
    """How each target is held: a parameter is pinned, and a function is tied to a goal by a spring.

    The spring costs half the square of the function's miss, in widths. Whatever its goal and width, the
    gradients of the likelihood and the function are parallel where it comes to rest, which is on the profile.
    """

    is_pinned: Array
    function: Function | None
    goal: Array
    width: Array

    def picked(self, indices: Array) -> Held:
        """Return what holds some of the targets."""
        return Held(self.is_pinned[indices], self.function, self.goal[indices], self.width[indices])

    def leaning(self, lean: Array) -> Held:
        """Return the spring that rests at this one's goal, if the log-likelihood falls so fast in the target."""
        return self._replace(goal=self.goal + np.nan_to_num(lean * self.width).clip(-1, 1) * self.width)

    def lean_at(self, elements: Array, values: Array) -> Array:
        """Return how fast the log-likelihood falls in the target, where the spring has come to rest."""
        if self.function is None:
            return self.goal
        return (self.goal - self.function(elements, values)) / self.width / self.width


class Penalised:
    """An objective with a problem for each end, less the cost of any spring that holds it."""

    def __init__(self, objective: Objective, ends: Ends, held: Held) -> None:
        self._objective, self._ends, self._held = objective, ends, held

    def room(self, count: int) -> int:
        """Return how many points of each of this many problems are best asked about in one call."""
        return self._objective.room(count)

    def value(self, indices: Array, values: Array) -> Array:
        """Return the mean log-likelihood, less that cost."""
        heights = self._objective.value(self._ends.problems[indices], values)
        if self._held.function is None:
            return heights
        held = self._held.picked(indices)
        miss = held.lean_at(self._ends.target[indices], values) * held.width
        return heights - miss * miss / (2 * self._ends.size[indices])

    def gradient(self, indices: Array, values: Array, chart: Chart) -> Array:
        """Return its gradient in the chart's coordinates."""
        ends = self._ends
        gradient = self._objective.gradient(ends.problems[indices], values, chart)
        if (function := self._held.function) is None:
            return gradient
        lean = self._held.picked(indices).lean_at(ends.target[indices], values) / ends.size[indices]
        return gradient + lean[:, None] * slopes_of(
            function, ends.target[indices], chart, values, ends.root[indices]
        )

    def is_at_pole(self, indices: Array, values: Array) -> Array:
        """Return where it can only rise without bound."""
        return self._objective.is_at_pole(self._ends.problems[indices], values)


def slopes_of(function: Function, elements: Array, chart: Chart, values: Array, root: Array) -> Array:
    """Return a function's gradient in the chart's coordinates, by differences that stay within the box."""
    errors, rank = np.hypot.reduce(root, 2), values.shape[1]
    lengths = np.where(errors > 0, (1e-3 * errors).clip(1e-9, 1e-4), 1e-5)
    # Each parameter moves by itself, so one step in all of them gives every probe's.
    ahead, behind = chart.moved(values, lengths), chart.moved(values, -lengths)
    probes = np.where(np.eye(rank, dtype=bool)[:, None], np.stack([ahead, behind])[:, None], values)
    found = function(np.tile(elements, 2 * rank), probes.reshape(-1, rank)).reshape(2, rank, -1)
    runs = chart.between(behind, ahead)
    return np.where(runs > 0, (found[0] - found[1]).T / runs, 0)


def _updated(inverse: Array, step: Array, change: Array) -> Array:
    """Return the inverse curvature after the BFGS update, wherever that keeps it positive."""
    product, image = (step * change).sum(1)[:, None, None], _times(inverse, change)
    across = step[:, :, None] * image[:, None]
    own = (1 + (change * image).sum(1)[:, None, None] / product) * step[:, :, None] * step[:, None]
    return np.where(product > 0, inverse + (own - across - across.swapaxes(1, 2)) / product, inverse)


def _times(matrix: Array, vector: Array) -> Array:
    return (matrix * vector[:, None]).sum(2)
