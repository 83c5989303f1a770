"""The areas under a compound law's tails, which give its limited means, its shortfalls and its scores.

They need no density, which is rougher and costlier, and nothing on the other side of a point.
"""

from collections.abc import Callable

import numpy as np

from distlib.aggregate.law import Aggregate
from distlib.core.arrays import Array
from distlib.numerics import anchored, doubt
from distlib.numerics.estimates import Estimate, refined, row_means
from distlib.numerics.panels import Panels, mean_at_nodes

_DEPTHS = np.array([0.7, 2, 4, 8, 14, 22, 32])
# An open end is followed until the tail has fallen by a factor of exp(_FALL), and is a power from there on.
_FALL, _MOST_DOUBLINGS = 36.0, 60
_MOST_STEPS, _NEAR_STEPS, _MOST_ATOMS, _GRID = 2**22, 2**15, 2**12, 3 * 2**15

_LogTail = Callable[[Array], Array]


def area(law: Aggregate, starts: Array, ends: Array, upper: bool, power: int = 1) -> Array:
    """Return the integrals of a power of a tail. They may be open only where that tail vanishes."""
    # Past the sum of the most terms that there can be, the tail is zero.
    least, most = (x * law.counts.last if law.counts.last else 0.0 for x in law.severity.ends)
    starts, ends = (
        (starts, np.minimum(ends, max(most, 0))) if upper else (np.maximum(starts, min(least, 0)), ends)
    )
    sign, total = 1.0 if upper else -1.0, np.where(starts >= ends, 0.0, np.nan)
    if not (at := np.flatnonzero(starts < ends)).size:
        return total

    def tail(x: Array) -> Array:
        found = law.side(x.ravel(), np.full(x.size, upper), for_area=True)
        return power * doubt.doubted(*found).reshape(x.shape)

    inner, outer = (starts[at], ends[at]) if upper else (ends[at], starts[at])
    logs = np.nan_to_num(tail(inner) / power, neginf=-700)
    far = sign * law.guess(np.minimum(logs, -1) - _FALL / power, np.full(at.size, upper))
    far = sign * np.maximum(np.maximum(far, sign * inner + (far - sign * law.middle) / 8), sign * inner)
    for _ in range(_MOST_DOUBLINGS):
        is_open = sign * outer > sign * far
        if not (is_near := is_open & (tail(far) > power * logs - _FALL + 8)).any():
            break
        far = np.where(is_near, far + sign * np.maximum(abs(far - law.middle), law.size) / 2, far)
    is_open = sign * outer > sign * far
    edge = np.where(is_open, far, outer)
    low, high = np.sort([inner, edge], axis=0)
    total[at] = _between(law, tail, low, high, upper, power)
    if is_open.any():
        total[at[is_open]] += _past(tail, edge[is_open], outer[is_open], law.middle, total[at[is_open]])
    return total


def _between(law: Aggregate, tail: _LogTail, low: Array, high: Array, upper: bool, power: int) -> Array:
    """Return the areas over finite ranges, by the rule that suits the tail's jumps."""
    is_lattice, is_table = law.severity.is_lattice, not law.severity.share
    if is_lattice and high.max() - low.min() < (_MOST_STEPS if is_table else 2 * _NEAR_STEPS):
        return _by_steps(tail, low, high)
    if is_table:
        return np.array([_by_grid(law, *ends, upper, power) for ends in zip(low, high, strict=True)])
    if not is_lattice:
        return _by_panels(law, tail, low, high)
    # Far from zero the steps are slight, and a line through their middles has the same area.
    start, end = (np.clip(x, low, high) for x in (-_NEAR_STEPS, _NEAR_STEPS))
    near = _by_steps(tail, *(x.clip(-_NEAR_STEPS, _NEAR_STEPS) for x in (start, end)))
    return near + _by_panels(law, _joined(tail), low, start) + _by_panels(law, _joined(tail), end, high)


def _by_steps(tail: _LogTail, low: Array, high: Array) -> Array:
    """Sum the tail over each step of a lattice, on which it is constant."""
    steps = np.arange(np.floor(low.min()), np.floor(high.max()) + 1)
    heights, totals = np.exp(tail(steps)), np.empty(low.size)
    for i, (start, end) in enumerate(zip(low, high, strict=True)):
        own = np.s_[int(np.floor(start) - steps[0]) : int(np.floor(end) - steps[0]) + 1]
        totals[i] = (heights[own] * (np.minimum(steps[own] + 1, end) - np.maximum(steps[own], start))).sum()
    return totals


def _joined(tail: _LogTail) -> _LogTail:
    def between_steps(x: Array) -> Array:
        step = np.floor(x - 0.5)
        return np.logaddexp(tail(step) + np.log1p(step + 0.5 - x), tail(step + 1) + np.log(x - 0.5 - step))

    return between_steps


def _by_grid(law: Aggregate, low: float, high: float, upper: bool, power: int) -> float:
    """Average a tail that has more jumps than panels could follow. Its cells end at the heaviest."""
    heaviest = law.jumps.x[np.argsort(-law.jumps.masses * ((law.jumps.x > low) & (law.jumps.x < high)))]
    means, terms = [], law.terms(0)
    for cells in _GRID // 3, _GRID:
        edges = np.union1d(np.linspace(low, high, cells + 1), heaviest[: cells // 6].clip(low, high))
        x, shares = edges[:-1] / 2 + edges[1:] / 2, np.diff(edges) / (high - low)
        logs, errors = law.side(x, sides := np.full(x.size, upper), for_area=True)
        heights, exact = np.exp(power * logs), 0.0
        # What a series misses at a point is a quick ripple, of which little is left in an area.
        error = power * np.nan_to_num(heights * np.minimum(errors, 1e3)) @ shares / 32
        if power == 1:
            held = terms.shifts.x.clip(low, high)
            exact = terms.shifts.masses @ (held - low if upper else high - held) / (high - low)
            heights = heights - terms.side(law.severity, x, sides)[0]
        means.append(heights @ shares + exact)
    error += abs(means[1] - means[0]) / 4
    return float(np.exp(doubt.doubted(np.log(means[1:]), error / means[1]))[0] * (high - low))


def _by_panels(law: Aggregate, tail: _LogTail, low: Array, high: Array) -> Array:
    shifts, masses = law.terms(0).shifts
    atoms = shifts[np.argsort(-masses)[: min((masses > 1e-30).sum(), _MOST_ATOMS)]]
    rungs = law.guess(-np.tile(_DEPTHS, 2), np.repeat([False, True], _DEPTHS.size))
    marks = np.concatenate([atoms, rungs, np.outer([1, 2], law.severity.ends).ravel(), [0]])
    cuts = np.column_stack([low, high, marks.clip(low[:, None], high[:, None])])
    # Each integral has an arm on each side of zero.
    arms = np.stack([-cuts, cuts], axis=1).clip(0).reshape(-1, cuts.shape[1])

    def estimate(panels: Panels) -> tuple[Array, Array, Array]:
        distances, widths = anchored.nodes_of(panels)
        # The tail jumps at an atom, so a panel's ends are left out by a hair.
        inside = distances.clip(panels.low[:, None] * (1 + 2.0**-44), panels.high[:, None] * (1 - 2.0**-44))
        return row_means(tail(np.where(panels.owner[:, None] % 2, inside, -inside)) + widths, mean_at_nodes)

    def can_split(panels: Panels) -> Array:
        return panels.high - panels.low > panels.high * 2.0**-36

    found = refined(
        Panels.between(arms), lambda x: x.owner // 2, estimate, can_split, anchored.halves, low.size, True
    )
    return np.exp(doubt.doubted(*found))


def _past(tail: _LogTail, edge: Array, end: Array, middle: float, rest: Array) -> Array:
    """Return the area from an edge to an end, beyond which the tail is slight, or else a power."""
    reach = abs(edge - middle)
    logs = tail(middle + (edge - middle)[:, None] * [1, 0.9, 0.81])
    areas = []
    for fall in (np.diff(logs) / np.log(1 / 0.9)).T:
        growth, span = np.where(abs(1 - fall) < 1e-7, 1e-300, 1 - fall), np.log(abs(end - middle) / reach)
        areas.append(
            np.where(logs[:, 0] > -np.inf, np.exp(logs[:, 0]) * reach * np.expm1(growth * span) / growth, 0)
        )
    # The two powers are measured close together, so the true one may differ by far more than they do.
    errors = np.where(areas[0] == areas[1], 0, 30 * abs(areas[1] - areas[0]) / (areas[0] + rest))
    found = Estimate(np.log(areas[0] + rest), errors)
    return areas[0] + (
        np.exp(doubt.doubted(*found)) - np.exp(found.logs) if np.isfinite(found.logs).all() else 0
    )
