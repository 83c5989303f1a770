"""A safeguarded Newton method for many small problems at once, each of which leaves when it is done.

The curvature comes from differences of the gradient, along directions that the last curvature has made
equally steep. That resolves a ridge 1e7 times longer than it is wide, as a gamma law of shape 1e14 has.
Every array is on the host and has the problems along its first axis. No problem's steps depend on another's.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple, Protocol

import numpy as np

from distlib.core.arrays import Array
from distlib.optimization.coordinates import Chart
from distlib.optimization.triangles import inverted, times

_MOST_STEPS, _MOST_FINE_STEPS, _MOST_STALLS, _MOST_TRIES = 200, 60, 6, 20
# After this many steps along a flat ridge, fine ones get further for their cost.
_MOST_CRAWLS = 30
# The length of a difference, in standard errors of one observation, and of the longest plain step.
PROBE, REACH = 1e-5, 2.0
# A step this short is the last. It leaves an error of about its square.
CLOSE = 1e-6
# A slope below this at an edge may be rounding, so the curvature decides there.
_LEVEL = 1e-9
# Far along a ridge, heights have this much error.
_RIDGE = 1e-10
# A forward difference's own error may hide a curvature below the first. Rounding hides one below the second.
FLAT, _FLATTEST = 1e-4, 1e-9
# A climb that still rises is asked, once in this many steps, whether it has fallen into a pole.
_PATIENCE = 4
# At a peak, two measures of the curvature differ by less than this share.
AGREEMENT = 1e-3
NOISE = 1e-13
"""Values closer than this share of their size are as good as equal."""


class Objective(Protocol):
    """The mean log-likelihood of each problem. `indices` says which problems the parameters belong to.

    It may also have ``hessian(indices, values, chart)``, the negative Hessian in the chart's coordinates.
    That takes the place of differences, for each problem for which it is finite.
    """

    def room(self, count: int) -> int:
        """Return how many points of each of this many problems are best asked about in one call."""

    def value(self, indices: Array, values: Array) -> Array:
        """Return it."""

    def gradient(self, indices: Array, values: Array, chart: Chart) -> Array:
        """Return its gradient in the chart's coordinates."""

    def is_at_pole(self, indices: Array, values: Array) -> Array:
        """Return where it can only rise without bound."""


class Summit(NamedTuple):
    """Where a search has ended."""

    values: Array
    height: Array
    is_maximum: Array
    root: Array
    """A square root of the inverse curvature, in the chart's coordinates. It is zero for what is held."""

    def picked(self, indices: Array) -> Summit:
        """Return some of the problems."""
        return Summit(*(x[indices] for x in self))

    def take(self, indices: Array, other: Summit, wanted: Array) -> None:
        """Replace these problems by the other's, where wanted."""
        for own, given in zip(self, other, strict=True):
            own[indices[wanted]] = given[wanted]

    def is_above(self, other: Summit, noise: Array = NOISE) -> Array:
        """Return where this is higher by more than rounding."""
        return self.height - noise * (1 + abs(self.height)) > other.height

    def beats(self, other: Summit, *, has_poles: bool = True) -> Array:
        """Return where this is to be preferred. A maximum is, to a point that is level or nears a pole."""
        wins = self.is_maximum
        if not has_poles:
            wins = np.where(wins, ~other.is_above(self, _RIDGE), self.is_above(other, _RIDGE))
        return np.where(self.is_maximum == other.is_maximum, self.is_above(other), wins)


def climb(
    objective: Objective,
    indices: Array,
    chart: Chart,
    start: Array,
    *,
    stay: bool = False,
    floor: Array = None,
) -> Summit:
    """Return the maximum that each start leads to.

    With `stay`, the start is one, and is only measured. A climb that will not reach its `floor` gives up.
    """
    found, is_flat = _climb(objective, indices, chart, start, stay, floor, is_fine=False)
    if (flat := np.flatnonzero(is_flat & ~found.is_maximum)).size:
        start, floor = found.values[flat], None if floor is None else floor[flat]
        again = _climb(objective, indices[flat], chart.picked(flat), start, stay, floor, is_fine=True)[0]
        found.take(flat, again, again.is_maximum | again.is_above(found.picked(flat)))
    return found


def ascend(
    objective: Objective, indices: Array, chart: Chart, start: Array, tolerance: Array
) -> tuple[Array, Array]:
    """Return the point at which each start stops gaining more than its tolerance, and the height there.

    That may be on a plateau or on the way to a limit, since unlike `climb` it gives no verdict.
    """
    values = start.clip(chart.low, chart.high)
    height = np.nan_to_num(objective.value(indices, values), nan=-np.inf, posinf=np.inf, neginf=-np.inf)
    basis, stalls = np.tile(np.eye(values.shape[1]), (len(values), 1, 1)), np.zeros(len(values), int)
    live = np.flatnonzero(np.isfinite(height) & (chart.low < chart.high).any(1))
    for taken in range(_MOST_FINE_STEPS):
        if not live.size:
            break
        here = _Point.at(objective, indices[live], chart.picked(live), values[live], basis[live], False)
        curvature, before = here.curvature(objective, 1), height[live]
        step = _step(here, curvature)
        basis[live] = _whitened(here.basis, curvature)
        values[live], height[live] = _along(objective, here, step, before, curvature)
        # What crawls on for long is content with less.
        is_level = height[live] - before < tolerance[live] * 2.0 ** max(taken - 4, 0) ** 0.8
        stalls[live] += is_level * (1 + (step.is_sound & (step.gain < tolerance[live]) & (taken > 0)))
        live = live[(stalls[live] < 2) & np.isfinite(height[live])]
    return values, height


def _climb(
    objective: Objective, indices: Array, chart: Chart, start: Array, stay: bool, floor: Array, is_fine: bool
) -> tuple[Summit, Array]:
    """Also return which have ended on a ridge so flat that only fine differences could show its peak."""
    count, rank = start.shape
    values = start.clip(chart.low, chart.high)
    height = np.nan_to_num(objective.value(indices, values), nan=-np.inf, posinf=np.inf, neginf=-np.inf)
    found = Summit(values, height, np.zeros(count, bool), np.full((count, rank, rank), np.nan))
    basis, stalls = np.tile(np.eye(rank), (count, 1, 1)), np.zeros(count, int)
    crawls = np.zeros(count, int)
    live, is_flat = np.flatnonzero(np.isfinite(height)), np.zeros(count, bool)
    found.is_maximum[live] = stay
    for taken in range(_MOST_FINE_STEPS if is_fine else _MOST_STEPS):
        if not live.size:
            break
        here = _Point.at(objective, indices[live], chart.picked(live), values[live], basis[live], is_fine)
        curvature = here.curvature(objective, 1)
        step = None if stay else _step(here, curvature)
        is_done = np.zeros(live.size, bool)
        if (close := np.flatnonzero(step.is_sound & step.is_short if step else ~is_done)).size:
            done, tolerance = live[close], np.where(stalls[live[close]] < 2, AGREEMENT, 0.3)
            top = _finished(objective, here.picked(close), height[done], curvature[close], tolerance, stay)
            is_done[close] = top.is_maximum
            found.take(done, top, top.is_maximum)
        if step and floor is not None:
            # That is four times what the step expects, where an exponential wall would give twice.
            is_done |= step.is_sound & ~step.is_cut & (height[live] + 2 * step.gain < floor[live])
        if step:
            is_flat[live] = ~is_done & (abs(step.least) < FLAT) & (step.gain < CLOSE)
            is_clear = abs(step.least) > _FLATTEST
            crawls[live] += is_flat[live] & is_clear & ~step.is_cut
            is_done |= ~is_clear if is_fine else crawls[live] > _MOST_CRAWLS
        going = np.flatnonzero(~is_done & np.isfinite(here.slopes).all(1))
        if not (live := live[going]).size:
            break
        before, here = height[live], here.picked(going)
        basis[live] = _whitened(here.basis, curvature[going])
        is_gaining = np.zeros(live.size, bool)
        if step:
            step, size = _Step(*(x[going] for x in step)), 1 + abs(before)
            values[live], height[live] = _along(objective, here, step, before, curvature[going])
            # A law that has shrunk below the spacing of doubles gains for ever.
            is_gaining = (height[live] - before > NOISE * size) & (step.rounding < size)
            if not (taken + 1) % _PATIENCE and (rising := live[height[live] - before > FLAT]).size:
                stalls[rising[objective.is_at_pole(indices[rising], values[rising])]] = _MOST_STALLS
        stalls[live] += ~is_gaining
        live = live[(stalls[live] < _MOST_STALLS) & np.isfinite(height[live])]
    # What is still rising after so many steps is crawling along a curved ridge.
    is_flat[live] = True
    return found, is_flat


class _Point(NamedTuple):
    problems: Array
    chart: Chart
    values: Array
    gradient: Array
    grain: Array
    """How finely doubles can place each coordinate."""
    basis: Array
    """Directions, in the columns of an upper triangle. Only a parameter's own takes it off an edge."""
    slopes: Array
    stated: Array
    """The curvature that the objective has given, or None."""
    is_fine: bool
    """Whether differences are of the second order and steps follow a ridge, at a few times the cost."""

    @classmethod
    def at(
        cls, objective: Objective, indices: Array, chart: Chart, values: Array, basis: Array, is_fine: bool
    ) -> _Point:
        is_pinned, own = chart.low == chart.high, np.eye(values.shape[1], dtype=bool)
        gradient = values * 0 if is_pinned.all() else objective.gradient(indices, values, chart)
        gradient = np.where(is_pinned, 0, gradient)
        grain = np.where(is_pinned, 0, 2 * np.spacing(abs(values)) / chart.slope(values))
        lengths = np.diagonal(basis, axis1=1, axis2=2)
        sign = np.where(values - chart.low > chart.high - values, -1, 1) * np.sign(lengths)
        basis = basis * (sign * np.maximum(1, grain / (PROBE * abs(lengths))))[:, None]
        basis = np.where(~own & (chart.is_on_edge(values)[:, :, None] | is_pinned[:, None]), 0, basis)
        slopes = times(basis.swapaxes(1, 2), gradient)
        stated = None
        if hasattr(objective, "hessian") and not (is_fine or is_pinned.all()):
            is_unused = is_pinned[:, None] | is_pinned[:, :, None]
            stated = (
                basis.swapaxes(1, 2)
                @ np.where(is_unused, 0, objective.hessian(indices, values, chart))
                @ basis
            )
        return cls(indices, chart, values, gradient, grain, basis, slopes, stated, is_fine)

    def picked(self, indices: Array) -> _Point:
        if indices.size == self.problems.size:
            return self
        values, gradient, grain, basis, slopes = (x[indices] for x in self[2:-2])
        problems, chart = self.problems[indices], self.chart.picked(indices)
        stated = None if self.stated is None else self.stated[indices]
        return _Point(problems, chart, values, gradient, grain, basis, slopes, stated, self.is_fine)

    def curvature(self, objective: Objective, factor: int) -> Array:
        """Return the negative Hessian in the basis, by forward differences."""
        if self.is_fine:
            return 2 * self._differences(objective, 4 * factor) - self._differences(objective, 8 * factor)
        if self.stated is None:
            return self._differences(objective, factor)
        curvature = self.stated.copy()
        if (rest := np.flatnonzero(~np.isfinite(curvature).all((1, 2)))).size:
            curvature[rest] = self.picked(rest)._differences(objective, factor)
        return curvature

    def _differences(self, objective: Objective, factor: int) -> Array:
        is_pinned, steps, changes = self.chart.low == self.chart.high, self.basis.copy(), 0 * self.basis
        free = np.flatnonzero(~is_pinned.all(0))
        probes = [self.chart.moved(self.values, factor * PROBE * self.basis[:, :, j]) for j in free]
        for j, probe, gradient in zip(free, probes, self._gradients(objective, probes), strict=True):
            # The step as it was rounded, which may be far from the one that was meant.
            steps[:, :, j] = np.where(is_pinned, steps[:, :, j], self.chart.between(self.values, probe))
            changes[:, :, j] = np.where(is_pinned | is_pinned[:, j, None], 0, self.gradient - gradient)
        skewed = self.basis.swapaxes(1, 2) @ changes @ (inverted(steps) @ self.basis)
        return (skewed + skewed.swapaxes(1, 2)) / 2

    def _gradients(self, objective: Objective, probes: list[Array]) -> Iterator[Array]:
        if len(probes) < 2 or (room := objective.room(self.problems.size)) < 2:
            yield from (objective.gradient(self.problems, probe, self.chart) for probe in probes)
            return
        for first in range(0, len(probes), room):
            some = probes[first : first + room]
            each = np.arange(len(some) * self.problems.size) % self.problems.size
            gradients = objective.gradient(self.problems[each], np.concatenate(some), self.chart.picked(each))
            yield from gradients.reshape(len(some), *self.values.shape)


class _Step(NamedTuple):
    change: Array
    gain: Array
    """Twice what the step is expected to gain."""
    rounding: Array
    """What rounding the parameters may lose."""
    least: Array
    """The least curvature along any free direction."""
    is_cut: Array
    is_short: Array
    is_sound: Array
    """Whether the curvature is that of a maximum."""


def _step(here: _Point, curvature: Array) -> _Step:
    """Return Newton's step for the parameters that no edge holds."""
    chart, slopes = here.chart, here.slopes
    is_finite = np.isfinite(curvature).all((1, 2)) & np.isfinite(slopes).all(1)
    curvature, slopes = (
        np.where(is_finite[:, None, None], curvature, 0),
        np.where(is_finite[:, None], slopes, 0),
    )
    is_pinned, is_on_edge = chart.low == chart.high, chart.is_on_edge(here.values)

    def solved(is_free: Array) -> tuple[Array, Array, Array]:
        sizes, axes = _principal(curvature, is_free)
        # An edge that is a saddle has no slope to say which way is in.
        along, bias = (times(axes.swapaxes(1, 2), x * is_free) for x in (slopes, _LEVEL * is_on_edge))
        reach = REACH / abs(here.basis @ axes).max(1)
        lengths = np.where(along == 0, 0, abs(along / sizes))
        lengths = np.where(sizes < -1e-4, np.maximum(lengths, 0.1 / np.sqrt(abs(sizes))), lengths)
        shares = np.copysign(np.minimum(lengths, reach), np.where(sizes < 0, along + bias, along))
        return times(axes, shares) * is_free, sizes.min(1), (lengths > reach).any(1)

    def solved_again(is_free: Array, wanted: Array) -> None:
        for own, other in zip((shares, least, is_cut), solved(is_free), strict=True):
            own[wanted] = other[wanted]

    is_free = ~(is_pinned | (is_on_edge & (slopes <= _LEVEL)))
    shares, least, is_cut = solved(is_free)
    pull = slopes - times(curvature, shares)
    if (is_loose := ~is_free & ~is_pinned & (pull > -_LEVEL)).any():
        is_saddle = _principal(curvature, is_free | is_loose)[0].min(1) < -1e-4
        is_let_go = is_loose.any(1) & (is_saddle | (is_loose & (pull > _LEVEL)).any(1))
        is_free = is_free | (is_loose & is_let_go[:, None])
        solved_again(is_free, is_let_go)
    is_sound = is_finite & (least > 0)
    if (is_outward := is_on_edge & (shares < 0)).any():
        solved_again(is_free & ~is_outward, is_outward.any(1))
    change, gain, inverse = times(here.basis, shares), (slopes * shares).sum(1), inverted(here.basis)
    rounding = (here.grain**2 * abs((inverse * (curvature @ inverse)).sum(1))).sum(1)
    # Along a flat ridge, the rounding of the slope alone makes a longer step.
    close = 100 * CLOSE if here.is_fine else CLOSE
    is_short = (abs(change) <= close + here.grain).all(1) & (gain <= CLOSE**2 + rounding) & (rounding < 1e-3)
    is_short &= (least > _FLATTEST) | (not here.is_fine)
    return _Step(change, gain, rounding, least, is_cut, is_short, is_sound)


def _finished(
    objective: Objective, here: _Point, height: Array, first: Array, tolerance: Array, stay: bool
) -> Summit:
    """Measure the curvature again. Along a flat ridge, the two disagree: each is only its own error."""
    second, chart, values = here.curvature(objective, 2), here.chart, here.values
    curvature = (4 * first - second) / 3 if here.is_fine else 2 * first - second
    is_free, is_sound = ~chart.is_on_edge(values), True
    if not stay:
        step = _step(here, curvature)
        values = chart.moved(values, np.where(abs(step.change) > 1e-14, step.change, 0))
        is_sound, height = (
            step.is_sound & (is_free != chart.is_on_edge(values)).all(1),
            height + step.gain / 2,
        )
        if (rough := np.flatnonzero(step.rounding > NOISE)).size:
            height[rough] = objective.value(here.problems[rough], values[rough])
    if here.is_fine:
        is_sound = is_sound & _falls_both_ways(objective, here, curvature, height)
    root = inverse_root(curvature, is_free)
    disagreement = root @ np.where(is_free[:, None] & is_free[:, :, None], first - second, 0) @ root
    return Summit(values, height, is_sound & (abs(disagreement).max((1, 2)) < tolerance), here.basis @ root)


def _falls_both_ways(objective: Objective, here: _Point, curvature: Array, height: Array) -> Array:
    """Look some way along the flattest direction, since just short of an inflection all else shows a peak."""
    is_free = ~here.chart.is_on_edge(here.values) & np.isfinite(curvature).all((1, 2))[:, None]
    direction = times(here.basis, _principal(curvature, is_free)[1][:, :, 0] * is_free)
    direction = np.nan_to_num(direction / abs(direction).max(1, keepdims=True))
    sides = (here.chart.moved(here.values, length * direction) for length in (-0.1, 0.1))
    heights = [objective.value(here.problems, _onto_ridge(objective, here, curvature, x)) for x in sides]
    return ~(np.fmax(*heights) > height + NOISE * (1 + abs(height)))


def _along(
    objective: Objective, here: _Point, step: _Step, before: Array, curvature: Array
) -> tuple[Array, Array]:
    """Return a point along the step that is no lower, and its height."""
    values, height, share = here.values.copy(), before.copy(), np.ones(before.size)
    sides = np.where(step.change > 0, here.chart.high, here.chart.low)
    to_edge = here.chart.between(here.values, sides) / step.change
    to_edge = (1 + 1e-9) * np.where(to_edge > 0, to_edge, np.inf).min(1)
    slack = 100 * NOISE * (1 + abs(before)) + step.rounding
    live, is_growing = np.flatnonzero(step.change.any(1)), np.zeros(before.size, bool)
    for attempt in range(_MOST_TRIES):
        if not live.size:
            break
        tried = here.chart.picked(live).moved(here.values[live], share[live, None] * step.change[live])
        if here.is_fine:
            tried = _onto_ridge(objective, here.picked(live), curvature[live], tried)
        reached = objective.value(here.problems[live], tried)
        rise = reached - before[live]
        is_better = rise > np.where(is_growing, height - before + slack, -slack)[live]
        values[live[is_better]], height[live[is_better]] = tried[is_better], reached[is_better]
        if not attempt:
            # Far up an exponential wall, each of Newton's steps would only gain a constant factor.
            is_growing[live] = (rise > 0.6 * step.gain[live]) & (step.is_cut | (step.gain > 1))[live]
        shorter = np.where(to_edge < share, np.maximum(share / 4, to_edge), share / 4)
        share = np.where(is_growing, 2 * share, shorter)
        live = live[(is_better == is_growing[live]) & (share[live] <= 2**10)]
    return values, height


def _onto_ridge(objective: Objective, here: _Point, curvature: Array, values: Array) -> Array:
    """Climb in the steep directions alone, since any but a tiny step leaves a curved ridge."""
    is_free = ~here.chart.is_on_edge(here.values) & np.isfinite(curvature).all((1, 2))[:, None]
    sizes, axes = _principal(curvature, is_free)
    axes = here.basis @ (axes * is_free[:, :, None])
    inverse = (axes * np.where(sizes > 100 * FLAT, 1 / sizes, 0)[:, None]) @ axes.swapaxes(1, 2)
    values, live = values.copy(), np.arange(len(values))
    for _ in range(_MOST_TRIES // 2):
        chart = here.chart.picked(live)
        gradient = np.where(is_free[live], objective.gradient(here.problems[live], values[live], chart), 0)
        change = np.nan_to_num(times(inverse[live], gradient), posinf=0, neginf=0)
        values[live] = chart.moved(values[live], change)
        if not (live := live[(abs(change) > _FLATTEST).any(1)]).size:
            break
    return values


def inverse_root(matrix: Array, is_free: Array) -> Array:
    """Return the symmetric root of the inverse of the free rows and columns, with zeros in the others."""
    is_finite: Array = np.isfinite(np.where(is_free[:, None] & is_free[:, :, None], matrix, 0)).all((1, 2))
    sizes, axes = _principal(matrix, is_free & is_finite[:, None])
    root = axes / np.sqrt(np.where(is_finite[:, None], sizes, np.nan))[:, None] @ axes.swapaxes(1, 2)
    return np.where(is_free[:, None] & is_free[:, :, None], root, 0)


def _whitened(basis: Array, curvature: Array) -> Array:
    """Return the basis in which this curvature is one, with no direction longer than one."""
    is_finite = np.isfinite(curvature).all((1, 2), keepdims=True)
    # A difference that has left the support is tried again, much shorter.
    sizes, axes = np.linalg.eigh(np.where(is_finite, curvature, 1e6 * np.eye(basis.shape[1])))
    stacked = np.concatenate([np.sqrt(abs(sizes))[:, :, None] * axes.swapaxes(1, 2), basis], axis=1)
    return basis @ inverted(np.linalg.qr(stacked, mode="r"))


def _principal(matrix: Array, is_free: Array) -> tuple[Array, Array]:
    pairs = is_free[:, None] & is_free[:, :, None]
    sizes, axes = np.linalg.eigh(np.where(pairs, matrix, np.eye(matrix.shape[1])))
    return sizes, axes
