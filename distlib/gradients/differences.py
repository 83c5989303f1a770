"""Derivatives from differences of a function that is itself exact, with a step for each element.

A family states only its score and its velocity. Their differences, of the eighth order, give its second
slopes. Each element's step shrinks until two orders agree, and then grows while rounding is the greater
error. Beside an edge, a bound or a corner the points lie on one side. The work is done on the host.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from distlib._native import DefaultMode
from distlib.core.arrays import Array
from distlib.dispatch.intake import to_host
from distlib.dispatch.warnings import warn
from distlib.gradients.family import Family

_OFFSETS = np.arange(-4.0, 5)[:, None]
_CHUNK, _MOST_ROUNDS = 2**13, 24
# The relative errors that a step aims at, and that a result may have.
_AIM, _BOUND = 1e-9, 1e-7
# How many times its usual noise a function may have. A step that is too short is then off by as much more.
_NOISIEST = 256


def _weights(offsets: Sequence[int]) -> Array:
    """Return those of the slope at zero of the polynomial through these points, for each of `_OFFSETS`."""
    weights = np.zeros(_OFFSETS.size)
    for own in offsets:
        others = [x for x in offsets if x != own]
        slope = sum(math.prod(-x for x in others if x != dropped) for dropped in others)
        weights[own + 4] = slope / math.prod(own - x for x in others)
    return weights


def _rule(offsets: Sequence[int], fewer: Sequence[int]) -> tuple[Array, Array]:
    """Return a rule's weights, and their excess over those of a lower order."""
    return _weights(offsets), _weights(offsets) - _weights(fewer)


_RULES = [_rule(range(-4, 5), range(-3, 4)), _rule(range(5), range(4)), _rule(range(-4, 1), range(-3, 1))]
# At a corner of a density its slope jumps, and has the mean of both sides. These leave that point out.
_RULES_AT_A_JUMP = [_rule(range(1, 5), range(1, 4)), _rule(range(-4, 0), range(-3, 0))]


class _Estimate(NamedTuple):
    """The slope of each function at each element, and how far it may be off through its step and rounding."""

    slope: Array
    truncation: Array
    rounding: Array

    @property
    def error(self) -> Array:
        return self.truncation + self.rounding

    @property
    def share(self) -> Array:
        return np.nan_to_num(self.error / abs(self.slope), nan=np.inf, posinf=np.inf)

    @property
    def is_settled(self) -> Array:
        return self.truncation <= np.maximum(_AIM * abs(self.slope), self.rounding)

    def at(self, indices: Array) -> "_Estimate":
        return _Estimate(*(x[:, indices] for x in self))

    def take(self, indices: Array, other: "_Estimate", wanted: Array) -> None:
        for own, given in zip(self, other, strict=True):
            own[:, indices] = np.where(wanted, given, own[:, indices])


class _Variable(NamedTuple):
    """One input of some functions, which take flat arrays and give NaN where they are not defined."""

    functions: Callable[..., Sequence[Array]]
    inputs: Sequence[Array]
    place: int
    noise: float
    """The functions' relative error."""
    carries_point: Array = False
    """Where the first input is an atom that moves with this one."""
    cancelled: Array = None
    """The size of any terms that cancel in each function at each element, and leave it their rounding."""

    def estimate(
        self, indices: Array, step: Array, rules: Sequence[tuple[Array, Array]] = _RULES
    ) -> _Estimate:
        points = [np.tile(x[indices], (_OFFSETS.size, 1)) for x in self.inputs]
        points[self.place] += _OFFSETS * step
        if np.any(self.carries_point):
            points[0] = np.where(self.carries_point[indices], points[self.place], points[0])
        values = np.array(self.functions(*(x.reshape(-1) for x in points))).reshape(-1, *points[0].shape)
        estimates = []
        for weights, excess in rules:
            used = np.flatnonzero(weights)
            # A constant has no rises. They are added in a fixed order, whatever the number of elements.
            rises = [(k, values[:, k] - values[:, used[0]]) for k in used]
            slope, truncation = (sum(w[k] * rise for k, rise in rises) / step for w in (weights, excess))
            size = abs(values[:, used]).max(1) + (0 if self.cancelled is None else self.cancelled[:, indices])
            rounding = self.noise * abs(weights).sum() * size / step
            is_known = np.isfinite(slope + truncation + rounding)
            estimates.append(
                _Estimate(slope, np.where(is_known, abs(truncation), np.inf), np.where(is_known, rounding, 0))
            )
        best, everywhere = estimates[0], np.arange(indices.size)
        for other in estimates[1:]:
            # One side alone may agree with itself only because the step has passed over all that changes.
            best.take(everywhere, other, ~best.is_settled & (other.error < best.error / 16))
        return best

    def slopes(self, scale: Array, room: Array, reach: Array) -> _Estimate:
        """Start from a share of the scale, go on from within the room, and never grow to the reach."""
        x, everywhere = self.inputs[self.place], np.arange(scale.size)
        least = 16 * np.spacing(abs(x))
        first = _power_of_two(np.maximum(scale / 128, least))
        best, step = self.estimate(everywhere, first), first.copy()
        is_open = ~best.is_settled
        for count in range(_MOST_ROUNDS):
            # What a few shorter steps do not settle has a pole at the end of its room.
            step = step / 8 if count < 4 else _power_of_two(np.minimum(step / 8, room / 128))
            if not (live := np.flatnonzero(is_open.any(0) & (step >= least))).size:
                break
            old, new = best.at(live), self.estimate(live, step[live])
            # Past the best step the function's own noise takes over.
            is_wanted = is_open[:, live] & ~((old.share < 1e-4) & (new.error > old.error))
            best.take(live, new, is_wanted & (new.is_settled | (new.share < old.share)))
            is_open[:, live] = is_wanted & ~new.is_settled
        if (live := np.flatnonzero((is_open & (best.share > 1e-4)).any(0))).size:
            new = self.estimate(live, np.maximum(first / 16, least)[live], _RULES_AT_A_JUMP)
            best.take(live, new, is_open[:, live] & (new.is_settled | (new.share < _BOUND)))
        is_open, step = best.rounding > _AIM * abs(best.slope), first
        for _ in range(_MOST_ROUNDS):
            step = step * 4 ** np.clip(np.floor(np.log2(reach / step) / 6), 1, 8)
            if not (live := np.flatnonzero(is_open.any(0) & (step <= reach / 4))).size:
                break
            old, new = best.at(live), self.estimate(live, step[live])
            agrees = abs(new.slope - old.slope) <= old.truncation + _NOISIEST * old.rounding
            is_better = is_open[:, live] & (new.error < old.error) & agrees
            best.take(live, new, is_better)
            is_open[:, live] = is_better & (new.rounding > _AIM * abs(new.slope))
        return best


def second_slopes_by_differences(
    family: Family[Any],
    member: str,
    results: Callable[[str, tuple[int, ...], Sequence[Array]], list[Array]],
    operands: Sequence[Array],
    pairs: Sequence[tuple[int, int]],
) -> list[Array]:
    """Return second slopes of a function of a point.

    `results` takes a member, some places and the inputs. It gives the value, and its slope in each place.
    """
    places = tuple(sorted({i for pair in pairs for i in pair}))

    def slopes(*inputs: Array) -> list[Array]:
        value, *found = results(member, places, inputs)
        is_smooth = np.isfinite(value)
        if member != "log_prob" and not family.is_discrete:
            # A tail has a corner where the support ends. No step may pass that, from either side.
            is_outside = (results("log_prob", (), inputs)[0] == -np.inf).reshape(_OFFSETS.size, -1)
            is_smooth &= (is_outside == is_outside[_OFFSETS.size // 2]).reshape(-1)
        return [np.where(is_smooth, x, np.nan) for x in found]

    def compute(*inputs: Array) -> list[Array]:
        x, (value, *own) = inputs[0], results(member, places, inputs)
        atoms = [1 + i for i in family.atoms if member == "log_prob"]
        is_atom = np.any([x == inputs[i] for i in atoms], axis=0)
        is_atom = is_atom | ((x == 0) & (member == "log_prob" and "zero_inflated" in family.methods))
        columns, units, moving = {}, {}, {}
        cancelled = _cancelled(family, member, inputs, places)
        for place, (unit, room, reach) in zip(places, _scales(family, x, inputs[1:], places), strict=True):
            # The logarithm of zero has no slopes.
            moving[place] = np.isfinite(value) & np.isfinite(inputs[place]) & ~(is_atom & (place == 0))
            moving[place] &= _moves(family, place)
            columns[place], units[place] = _Estimate(*np.zeros((3, len(places), x.size))), unit
            if (at := np.flatnonzero(moving[place])).size:
                carries = (x == inputs[place])[at] & (place in atoms)
                variable = _Variable(
                    slopes, [y[at] for y in inputs], place, 2.0**-50, carries, cancelled[:, at]
                )
                start = np.fmin(unit, _span(member, value, own[places.index(place)]))
                columns[place].take(at, variable.slopes(start[at], room[at], reach[at]), True)

        def entry(i: int, j: int) -> Array:
            a, b = places.index(i), places.index(j)
            one, other = (_Estimate(*(x[row] for x in columns[k])) for row, k in ((a, j), (b, i)))
            slope = np.where(other.error < one.error, other.slope, one.slope)
            # One that vanishes is judged beside the function, its slopes and the diagonal.
            sizes = [
                (1.0 if member == "log_prob" else np.minimum(abs(value), 1)) / units[i] / units[j],
                *(abs(own[a]) / units[j], abs(own[b]) / units[i]),
                np.sqrt(abs(columns[i].slope[a])) * np.sqrt(abs(columns[j].slope[b])),
            ]
            # An infinite slope has none that is known.
            is_known = moving[i] & moving[j] & np.isfinite(own[a] + own[b])
            error = np.where(is_known, np.fmin(one.error, other.error), 0)
            judged = np.where(is_known, _judged(slope, error, np.fmax.reduce(sizes), member), np.nan)
            return np.where(moving[i] & moving[j], judged, np.where(np.isnan(value), np.nan, 0.0))

        return [entry(*pair) for pair in pairs]

    return _in_chunks(compute, operands, len(pairs))


def slopes_by_differences(
    family: Family[Any],
    member: str,
    summary: Callable[..., list[Array]],
    operands: Sequence[Array],
    wanted: Sequence[int],
) -> dict[int, Array]:
    """Return a summary's slopes in these parameters. It is an integral, with more error than a kernel has."""

    def compute(*parameters: Array) -> list[Array]:
        (value,), found = summary(*parameters), []
        scales = _scales(family, np.zeros(value.size), parameters, [i + 1 for i in wanted], has_point=False)
        for place, (scale, room, reach) in zip(wanted, scales, strict=True):
            found.append(np.where(np.isfinite(value), 0.0, np.nan))
            at = np.flatnonzero(
                np.isfinite(value) & np.isfinite(parameters[place]) & _moves(family, place + 1)
            )
            if at.size:
                variable = _Variable(summary, [x[at] for x in parameters], place, 2.0**-46)
                best = variable.slopes(scale[at], room[at], reach[at])
                found[-1][at] = _judged(
                    best.slope[0], best.error[0], (1 + abs(value[at])) / scale[at], member
                )
        return found

    return dict(zip(wanted, _in_chunks(compute, operands, len(wanted)), strict=True))


def _in_chunks(compute: Callable[..., list[Array]], operands: Sequence[Array], count: int) -> list[Array]:
    with np.errstate(all="ignore"), DefaultMode():
        arrays = np.broadcast_arrays(*(np.asarray(to_host(x), float) for x in operands))
        results = np.empty((count, arrays[0].size))
        for start in range(0, arrays[0].size, _CHUNK):
            results[:, start : start + _CHUNK] = compute(*(x.flat[start : start + _CHUNK] for x in arrays))
    return list(results.reshape(count, *arrays[0].shape))


def _moves(family: Family[Any], place: int) -> bool:
    """Return whether a function changes smoothly with an input, of which the point is the first."""
    if not place or place - 1 in family.bounds:
        return not family.is_discrete
    return not family.domains[place - 1].whole


def _cancelled(family: Family[Any], member: str, inputs: Sequence[Array], places: Sequence[int]) -> Array:
    """Return the size of what may have cancelled in each slope.

    As a rate vanishes, the score of a truncated law's least count and that of its bounds' mass share a pole.
    """
    sizes, plain = np.zeros((1 + len(family.names), inputs[0].size)), family.plain
    if family.is_discrete and "truncate" in family.methods and member == "log_prob":
        law = plain.law(None, inputs[1 : 1 + len(plain.names)], False)
        for size, score in zip(sizes, plain.slopes_at_point(member, law, inputs[0]), strict=False):
            size[:] = np.nan_to_num(abs(score), posinf=0)
    return sizes[list(places)]


def _scales(
    family: Family[Any], x: Array, parameters: Sequence[Array], places: Sequence[int], has_point: bool = True
) -> list[tuple[Array, Array, Array]]:
    """Return each input's natural unit, its distance from a likely pole, and the most that it may move."""
    plain = family.plain
    law = plain.law(None, parameters[: len(plain.names)], False)
    # The point shares its unit with these.
    lengths = {0, *(1 + i for i in family.bounds)}
    lengths |= {1 + plain.names.index(name) for name in (*law._locations, *(x for _, x in plain.named_ends))}
    if not family.is_discrete and lengths & set(places):
        low, first, third, high = (plain.value("icdf", law, q) for q in (0.0, 0.25, 0.75, 1.0))
        spread = np.where(
            (third > first) & np.isfinite(third - first), third - first, np.fmax(abs(x), 1e-100)
        )
    scales = []
    for place in places:
        own = (x, *parameters)[place]
        ends = family.domains[place - 1].natural_ends if place else (-math.inf, math.inf)
        room = _nearest(own - ends[0], ends[1] - own)
        if place in lengths and not family.is_discrete:
            point = x if has_point and place - 1 not in family.bounds else own
            # Far from its quartiles, a law changes on the scale of that distance, or sooner.
            reach = np.fmax(spread, np.nan_to_num(abs(point - first), posinf=0))
            unit = np.minimum(np.where(reach > 1e6 * spread, reach, spread), room)
            scales.append((unit, _nearest(room, abs(point - low), abs(point - high)), reach))
        else:
            scales.append((np.where(room < np.inf, room, 1.0), room, np.fmax(abs(own), 1)))
    return [(a, b, c) for a, b, c, _ in (np.broadcast_arrays(*each, x) for each in scales)]


def _span(member: str, value: Array, slope: Array) -> Array:
    """Return a move that changes a function by a few times its own size, or NaN.

    A narrow law changes far sooner than its parameters' units say. A longer step could pass over all of that,
    and agree with itself beyond.
    """
    if member == "log_prob":
        size = np.maximum(abs(value), 1)
    else:
        size = -value if member.startswith("log_") else np.minimum(value, 1 - value)
    span = 4 * size / abs(slope)
    return np.where(span > 0, span, np.nan)


def _nearest(*distances: Array) -> Array:
    """Return the least that is not zero."""
    return np.min([np.where(x > 0, x, np.inf) for x in distances], axis=0)


def _power_of_two(x: Array) -> Array:
    return np.ldexp(0.5, np.frexp(x)[1])


def _judged(slope: Array, error: Array, size: Array, member: str) -> Array:
    is_lost = (error > 0) & ~(error <= 10 * _BOUND * abs(slope) + _AIM * size)
    if is_lost.any():
        warn(
            f"a derivative of {member} is NaN, since its differences do not settle at any step",
            RuntimeWarning,
        )
    # What is far below its own error is only rounding.
    return np.where(is_lost, np.nan, np.where(abs(slope) < error / 4, 0.0, slope))
