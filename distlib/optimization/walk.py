"""Follows a profile outward until it is past its cutoff, and then closes in on that by regula falsi.

Each step moves the target, and then climbs with it held. That is slower than solving for the contour, but it
also passes edges, follows ridges that bend, and finds where the data set no bound at all.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import attrs
import numpy as np

from distlib.core.arrays import Array
from distlib.optimization.holding import GIVE, Held

if TYPE_CHECKING:
    from distlib.optimization.profile import Ends, Profile

NEAR = 1e-5
"""An end's deviance is within about this share of its cutoff."""
POLE = -1e-2
"""A deviance below this is above the maximum itself, and so on its way to a pole."""
_MOST_STEPS, _MOST_POLES, _LEAST_TUG = 80, 4, 1e-3
# Past this distance in the chart, a profile whose rise has all but stopped is taken to have no end.
_FAR = 6


class Found(NamedTuple):
    """The parameters at each end."""

    values: Array
    is_unbounded: Array
    """Whether the target goes on beyond them for ever, within the cutoff."""
    is_found: Array


@attrs.define
class _Walks:
    """Those that are still going. An excess is a deviance over its cutoff, to a `power`, less one."""

    places: Array
    power: Array
    inside: Array
    """The furthest point that is known to be within the cutoff."""
    outside: Array
    """The nearest that is known to be beyond it."""
    excess: Array
    """That of those two, in columns, and NaN if nothing is outside yet."""
    stays: Array
    """How many steps each of the two has outlasted. By the Illinois rule, each after the first halves it."""
    leans: Array
    way: Array
    """The next step, or that across the bracket."""
    rise: Array
    gain: Array
    """How much the excess and the target rose in the last step that stayed inside."""
    poles: Array
    """How many steps have shown signs of a pole."""
    tug: Array
    """Where steps get nowhere, the spring alone moves a function: by this share of its way so far."""
    is_tugged: Array

    def picked(self, indices: Array) -> _Walks:
        return _Walks(*(x[indices] for x in attrs.astuple(self, recurse=False)))


class _Step(NamedTuple):
    """What a step has shown. Its rise and its gain are those of the excess and of the target."""

    meant: Array
    taken: Array
    is_pinned: Array
    excess: Array
    rise: Array
    gain: Array
    is_inside: Array
    has_failed: Array
    """Whether it has left the support or the ridge, or the target has not followed it."""
    is_at_side: Array
    """Whether it could not move its parameter, which is on a side of the box."""
    distance: Array
    whole_gain: Array
    """How far the walk has now come from the origin, in the chart and in the target."""

    def length(self, step: Array) -> Array:
        """Return that of a step in the pinned parameter, or without one in that which moves most."""
        return _length(step, self.is_pinned)


def walked(profile: Profile, ends: Ends, start: Array) -> Found:
    """Return the ends that walks from these points within their regions lead to."""
    count, (way, power) = len(start), _first_steps(profile, ends)
    found = Found(start.copy(), np.zeros(count, bool), np.zeros(count, bool))
    excess = np.c_[_excess(ends, profile.deviance(ends, start), power), np.full(count, np.nan)]
    (stays, leans), (rise, gain, poles) = np.zeros((2, count, 2)), np.zeros((3, count))
    tugs = np.full(count, float(profile.function is not None)), np.zeros(count, bool)
    walks = _Walks(np.arange(count), power, start, start, excess, stays, leans, way, rise, gain, poles, *tugs)
    least, tolerance = 1e-6 * abs(way).max(1), np.full(count, NEAR / 16)
    for _ in range(_MOST_STEPS):
        step = _stepped(profile, ends, walks)
        _plan(profile, ends, walks, step)
        is_unbounded, is_done = _verdict(profile, ends, walks, step)
        # Along a ridge that climbs only crawl up, the deviance is not known as closely.
        tolerance[walks.places] *= 1 + (walks.excess[:, 0] > -0.02)
        is_done |= walks.excess[:, 0] >= -np.maximum(tolerance[walks.places], NEAR)
        is_done |= is_unbounded | (~(abs(walks.way).max(1) > least[walks.places]) & (walks.tug < _LEAST_TUG))
        found.values[walks.places], found.is_unbounded[walks.places] = walks.inside, is_unbounded
        found.is_found[walks.places] = is_done & ~np.isnan(least[walks.places])
        if not (going := np.flatnonzero(~is_done)).size:
            break
        ends, walks = ends.picked(going), walks.picked(going)
    return found


def _first_steps(profile: Profile, ends: Ends) -> tuple[Array, Array]:
    """Return steps from the origin to about the cutoff, and the deviance's power that is linear in them."""
    slopes = profile.slopes(ends, ends.origin)
    aim = (ends.root * slopes[:, :, None]).sum(1)
    length = np.hypot.reduce(aim, 1, keepdims=True)
    step = np.nan_to_num((ends.root * (aim / length)[:, None]).sum(2)) * np.sqrt(ends.cutoff)[:, None]
    step /= np.maximum(abs(step).max(1, keepdims=True) / 2, 1)
    # A deviance is about the square of the distance, but it leaves an edge in a straight line.
    lengths = np.fmin(ends.cutoff[:, None] / abs(2 * profile.gradient(ends, ends.origin)), 0.5)
    is_straight = (length[:, 0] == 0) & ((slopes != 0) & (lengths < 0.5)).any(1)
    off_edges = np.sign(slopes) * np.maximum(lengths, 0.1 / ends.size[:, None])
    return np.where(ends.root.any(2), step, off_edges), np.where(is_straight, 1, 0.5)


def _excess(ends: Ends, deviance: Array, power: Array) -> Array:
    """Return it, but far out no more than would still leave regula falsi a useful step."""
    return np.minimum((deviance / ends.cutoff).clip(0) ** power - 1, 4)


def _trial(profile: Profile, ends: Ends, walks: _Walks) -> tuple[Array, Held, Array]:
    """Return where the next climb starts, what holds it, and the step that was meant."""
    here, is_bracketed = walks.inside, ~np.isnan(walks.excess[:, 1])
    low, high = (abs(walks.excess) / 2 ** np.maximum(walks.stays - 1, 0)).T
    share = np.where(is_bracketed, low / (low + high), 1)
    tried = ends.chart.moved(here, step := share[:, None] * walks.way)
    inner, outer = walks.leans.T
    lean = np.where(is_bracketed, inner + share * (outer - inner), inner)
    if profile.function is None:
        # Where the ridge bends, the others are better left where they were.
        held = profile.held(ends, tried)
        kept = np.where(held.is_pinned, tried, here)
        is_worse = ~(profile.deviance(ends, tried) <= np.nan_to_num(profile.deviance(ends, kept), nan=np.inf))
        return np.where(is_worse[:, None], kept, tried), held, step
    held = profile.held(ends, tried)
    if (at := np.flatnonzero(walks.is_tugged)).size:
        own, tried[at] = ends.picked(at), here[at]
        way = np.maximum(profile.gain(own, own.origin, here[at]), _probe(profile, own, here[at]))
        change = walks.tug[at] * way * np.minimum(1 / (1 + walks.excess[at, 0]) - 1, 1)
        across = share[at] * profile.gain(own, here[at], walks.outside[at])
        held.goal[at] = profile.function(own.target, here[at]) + own.sign * np.where(
            is_bracketed[at], across, change
        )
        held.width[at] = GIVE * way
    return tried, held.leaning(lean), step


def _probe(profile: Profile, ends: Ends, values: Array) -> Array:
    """Return about the least change of a function that a standard error would make."""
    return abs(profile.slopes(ends, values)).max(1) / ends.size


def _length(step: Array, is_pinned: Array) -> Array:
    return abs(step[is_pinned]) if is_pinned.any() else abs(step).max(1)


def _stepped(profile: Profile, ends: Ends, walks: _Walks) -> _Step:
    """Take a step, and make it an end of the bracket unless it has failed."""
    chart, here, (tried, held, meant) = ends.chart, walks.inside, _trial(profile, ends, walks)
    point = profile.climbed(ends, held, tried)[0]
    deviance, gain = profile.deviance(ends, point), profile.gain(ends, here, point)
    excess, is_at_pole = _excess(ends, deviance, walks.power), deviance < POLE
    has_failed = is_at_pole | ~(deviance < np.inf) | ~(gain > 0) | ((gain == np.inf) & (excess > 0))
    is_new = ~has_failed[:, None] & np.c_[excess <= NEAR, excess > NEAR]
    is_inside, rise = is_new[:, 0], excess - walks.excess[:, 0]

    walks.inside, walks.outside = np.where(is_new.T[:, :, None], point, [here, walks.outside])
    walks.excess, walks.stays = np.where(is_new, excess[:, None], walks.excess), (walks.stays + 1) * ~is_new
    walks.leans = np.where(is_new, (held.miss(ends.target, point) / held.width)[:, None], walks.leans)
    # A deviance that has nearly reached its cutoff, and falls again, is on its way to a pole too.
    has_turned = is_inside & (rise < -0.01) & (excess > -0.4) & (profile.function is None)
    walks.poles = walks.poles + (is_at_pole | has_turned)

    taken = chart.between(here, point)
    return _Step(
        meant=meant,
        taken=np.where(np.isfinite(taken), taken, meant),
        is_pinned=held.is_pinned,
        excess=excess,
        rise=rise,
        gain=gain,
        is_inside=is_inside,
        has_failed=has_failed,
        is_at_side=has_failed & (held.is_pinned & chart.is_on_edge(here) & (tried == here)).any(1),
        distance=_length(chart.between(ends.origin, walks.inside), held.is_pinned),
        whole_gain=profile.gain(ends, ends.origin, walks.inside),
    )


def _plan(profile: Profile, ends: Ends, walks: _Walks, step: _Step) -> None:
    """Set the way of the next step: across the bracket, onward, or again but shorter."""
    span = ends.chart.between(walks.inside, walks.outside)
    is_narrow = step.length(span) < 1e-3 * step.distance
    if profile.function:
        is_near = ~(profile.gain(ends, walks.inside, walks.outside) > 1e-3 * step.whole_gain)
        is_narrow = is_near & (is_narrow | step.is_inside)
    # A bracket that closes on a cliff shows only that a climb outside it had lost the ridge.
    is_lost = is_narrow & (np.ptp(walks.excess, axis=1) > 0.05)
    is_open = step.has_failed | is_lost | np.isnan(walks.excess[:, 1])
    walks.excess[is_open, 1], walks.stays[is_open] = np.nan, 0
    # An open walk aims a little past the cutoff, but at most doubles its distance.
    growth = np.where(step.rise > 0, np.clip(-1.2 * step.excess / step.rise, 0.05, 4), 4)
    growth = np.minimum(growth, np.maximum(step.distance, 2) / step.length(step.taken))
    onward = np.where(step.is_inside[:, None], growth[:, None] * step.taken, step.meant / 4)
    walks.way = np.where(is_open[:, None], onward, span)
    if profile.function:
        little = -0.05 * step.excess
        is_slow = step.has_failed | (is_open & (step.gain < little * step.whole_gain) & (step.rise < little))
        walks.tug = walks.tug / np.where(walks.is_tugged & is_slow, 8, 1)
        walks.is_tugged = (walks.is_tugged != is_slow) & (walks.tug >= _LEAST_TUG)


def _verdict(profile: Profile, ends: Ends, walks: _Walks, step: _Step) -> tuple[Array, Array]:
    """Return which profiles have no end, and which can go no further."""
    is_onward, length = step.is_inside & np.isnan(walks.excess[:, 1]), step.length(step.taken)
    is_level = is_onward & (step.rise < -0.02 * step.excess) & (step.rise <= np.maximum(walks.rise, 0))
    is_far = is_level & (step.distance > _FAR) & (length > step.distance / 3)
    if profile.function:
        # One that gains less and less out there is closing in on a bound of its own.
        is_unbounded = is_far & (step.gain >= walks.gain) & (step.gain > step.whole_gain / 3)
        # Only at a pole does a function that has come so far gain so much in so short a step.
        is_steep = (
            (length < 1e-3 * step.distance) & (step.gain > step.whole_gain / 50) & (step.whole_gain > 3)
        )
        is_unbounded |= (is_onward & is_steep) | (step.is_inside & (step.gain == np.inf))
    else:
        # Many decades out, a ridge is too narrow for its heights to show whether it is level.
        is_remote = (step.is_pinned & (ends.chart.below > -np.inf)).any(1) & (step.distance > 2 * _FAR)
        is_unbounded = is_far | (step.is_inside & is_remote & ((step.excess < -0.5) | (step.rise < 0.02)))
    walks.rise, walks.gain = np.where(step.is_inside, [step.rise, step.gain], [walks.rise, walks.gain])
    is_short = step.length(walks.way) < 1e-6 * step.distance
    is_stalled = (walks.tug < _LEAST_TUG) & (is_short | (is_far & (step.gain < 10 * NEAR * step.whole_gain)))
    return is_unbounded | (walks.poles >= _MOST_POLES), step.is_at_side | is_stalled
