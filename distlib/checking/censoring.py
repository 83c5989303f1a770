"""Estimates how one fit's values were censored, and censors simulated values likewise.

Each row is given censoring times, bins or visits that do not depend on its simulated value, so the likelihood
stays the right one. A row keeps whatever the data show of its own.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from distlib.core.arrays import Array

Uniforms = Callable[..., Array]
"""Gives a uniform variate for each simulated value, from the substream that its arguments name."""

# Bins may overlap by this share of their width, as those made by adding in float32 do.
_SLACK = 1e-3
# After so many visits, those of a row go on at an even pace.
_MOST_VISITS = 40


class Limits(NamedTuple):
    """Each row's time of right censoring: its own, or one from the Kaplan-Meier estimate of such times.

    That is drawn given that it came after the value (Davison and Hinkley 1997, algorithm 3.1).
    """

    times: Array
    hazards: Array
    """The cumulative hazard before each time, and after the last."""
    firsts: Array
    """The index of each row's earliest possible time."""
    is_own: Array

    @classmethod
    def of(cls, x: Array, is_censored: Array, entry: Array, weights: Array) -> Limits:
        """Return them, from the time until which each row was seen, and that after which it was."""
        times = np.unique(x[is_censored])
        firsts = np.searchsorted(times, x)

        def summed(places: Array, weights: Array) -> Array:
            return np.bincount(places, weights, times.size + 1)[:-1]

        # A value that equals a time hides whether it would have been censored then.
        exits = firsts + is_censored
        entries = np.minimum(np.searchsorted(times, entry), firsts)
        at_risk = np.cumsum(summed(entries, weights) - summed(exits, weights))
        shares = summed(firsts, weights * is_censored) / at_risk
        # A certain step is finite, so that rows which enter after it have steps of their own.
        hazards = np.append(0, np.cumsum(np.minimum(-np.log1p(-np.minimum(shares, 1)), 50)))
        return cls(np.append(times, np.inf), hazards, firsts, is_censored)

    @property
    def is_shared(self) -> bool:
        """Whether all rows have the same time, or none has one."""
        return self.times.size == 1 or (
            self.times.size == 2 and self.hazards[1] == 50 and not self.firsts.any()
        )

    def drawn(self, rows: Array, uniforms: Uniforms, side: str) -> Array:
        """Return a time for each simulated value."""
        if self.is_shared:
            return self.times[0]
        firsts = self.firsts[rows]
        later = np.searchsorted(self.hazards[1:], self.hazards[firsts] - np.log(uniforms(side)))
        return self.times[np.where(self.is_own[rows], firsts, np.maximum(later, firsts))]


class Bins(NamedTuple):
    """Intervals that all rows share, in order. Between and beyond them, values are exact or in like bins."""

    starts: Array
    ends: Array
    is_exact_elsewhere: bool

    @classmethod
    def of(cls, x: Array, upper: Array, exact: Array) -> Bins | None:
        """Return those of bounded intervals, unless two overlap or one holds an exact value."""
        starts, ends = np.unique(np.stack([x, upper]), axis=1)
        holds = np.searchsorted(starts, exact) > np.searchsorted(ends, exact)
        if holds.any() or (starts[1:] < (ends - _SLACK * (ends - starts))[:-1]).any():
            return None
        return cls(starts, ends, exact.size > 0)

    def around(self, x: Array) -> tuple[Array, Array]:
        """Return the ends of each value's bin."""
        if not self.starts.size:
            return x, x
        after = np.searchsorted(self.ends, x)
        own, before = after.clip(max=self.ends.size - 1), (after - 1).clip(0)
        is_inside = (after < self.ends.size) & (x > self.starts[own])
        others = x, x
        if not self.is_exact_elsewhere:
            width, gap = (self.ends - self.starts)[before], self.starts[own] - self.ends[before]
            width = np.where(gap > _SLACK * width, gap / np.maximum((gap / width).round(), 1), width)
            others = _on_lattice(x, np.where(after > 0, self.ends[before], self.starts[0]), width)
        return np.where(is_inside, self.starts[own], others[0]), np.where(
            is_inside, self.ends[own], others[1]
        )


class Visits(NamedTuple):
    """The next inspection after any time, which is like that of the rows that were inspected about then.

    A long interval is more likely to hold a value, and so to be in the data. Each counts by the inverse of
    its probability, which undoes that.
    """

    starts: Array
    ends: Array
    totals: Array

    @classmethod
    def of(cls, x: Array, upper: Array, weights: Array) -> Visits:
        """Return them. An interval without an end is that after a row's last visit."""
        order = np.flatnonzero(np.isfinite(x))
        order = order[np.argsort(x[order], kind="stable")]
        return cls(x[order], upper[order], np.append(0, np.cumsum(weights[order])))

    def around(self, x: Array, visit: Array, uniforms: Uniforms, side: str) -> tuple[Array, Array]:
        """Return the visits on either side of each value, where that is after the given one."""
        before, after = np.full(x.shape, -np.inf), visit.copy()
        for step in range(_MOST_VISITS):
            if not (is_open := after < x).any():
                break
            before[is_open] = after[is_open]
            after[is_open] = self._next(after[is_open], uniforms(side, step)[is_open])
        late = _on_lattice(x, after, after - before)
        return np.where(after < x, late[0], before), np.where(after < x, late[1], after)

    def _next(self, time: Array, u: Array) -> Array:
        count = self.starts.size
        if not count:
            return np.full(time.shape, np.inf)
        first: Array
        last: Array
        first, last = np.searchsorted(self.starts, time), np.searchsorted(self.starts, time, "right")
        # Several rows that share the time are on a schedule. Otherwise its neighbours stand in.
        reach = np.where(last - first > 1, 0, math.isqrt(count) // 2 + 1)
        first, last = (first - reach).clip(0), (last + reach).clip(max=count)
        level = self.totals[first] + u * (self.totals[last] - self.totals[first])
        chosen = (np.searchsorted(self.totals, level) - 1).clip(first, last - 1)
        return self.ends[chosen] + (time - self.starts[chosen])


class Censoring(NamedTuple):
    """A row is watched between two limits, and read exactly or in bins. Or it is only visited."""

    x: Array
    upper: Array
    right: Limits
    left: Limits
    """These and the earlier visits are those of the values' negatives."""
    bins: Bins
    visits: tuple[Visits, Visits] | None
    watched: Array
    """The chance that each row was watched."""

    @classmethod
    def of(
        cls, x: Array, upper: Array, weights: Array, window: Array, chances: Callable[[], Array]
    ) -> Censoring:
        """Return that of flat arrays, in which a censored value has an infinite end.

        `chances` gives the fitted probability of each row's interval.
        """
        is_exact, is_right, is_left = x == upper, upper == np.inf, x == -np.inf
        is_bounded = ~(is_exact | is_right | is_left)
        bins = Bins.of(x[is_bounded], upper[is_bounded], x[is_exact])
        watched, visits = np.ones(x.size), None
        if bins is None or (is_right | is_left).all():
            share = weights[is_exact].sum() / weights[~(is_right | is_left)].sum() if is_exact.any() else 0
            watched, bins = np.where(is_bounded, 0, np.where(is_exact, 1, share)), Bins(x[:0], x[:0], True)
            own = ~is_exact
            counts = (weights * (1 - watched) / np.maximum(chances(), 1e-9))[own]
            visits = Visits.of(x[own], upper[own], counts), Visits.of(-upper[own], -x[own], counts)
        counts = weights * np.maximum(watched, 1e-9)
        right = Limits.of(np.where(is_right, x, upper), is_right, window[0], counts)
        # A value that is read has passed its limit, where on the right it may equal that.
        passed = np.where(is_exact, np.nextafter(x, -np.inf), x)
        left = Limits.of(-np.where(is_left, upper, passed), is_left, -window[1], counts)
        return cls(x, upper, right, left, bins, visits, watched)

    @property
    def is_shared(self) -> bool:
        """Whether what is recorded of a value is the same in every row."""
        return self.visits is None and self.right.is_shared and self.left.is_shared

    def recorded(self, values: Array, rows: Array, uniforms: Uniforms) -> tuple[Array, Array]:
        """Return the interval that would be recorded of each value in its row, or twice the value."""
        last, first = self.right.drawn(rows, uniforms, "right"), -self.left.drawn(rows, uniforms, "left")
        x, upper = self.bins.around(values)
        is_right, is_left = values > last, values <= first
        x = np.where(is_right, last, np.where(is_left, -np.inf, np.maximum(x, first)))
        upper = np.where(is_right, np.inf, np.where(is_left, first, np.minimum(upper, last)))
        if self.visits is None:
            return x, upper
        # A value that equals a visit's time is before it.
        inner = np.nextafter(values, -np.inf)
        start, end = (np.broadcast_to(a[rows], values.shape) for a in (self.x, self.upper))
        later = self.visits[0].around(inner, end, uniforms, "later")
        earlier = self.visits[1].around(-inner, -start, uniforms, "earlier")
        is_later, is_earlier = values > end, values <= start
        start = np.where(is_later, later[0], np.where(is_earlier, -earlier[1], start))
        end = np.where(is_later, later[1], np.where(is_earlier, -earlier[0], end))
        is_watched = uniforms("watched") < self.watched[rows]
        return np.where(is_watched, x, start), np.where(is_watched, upper, end)


def _on_lattice(x: Array, origin: Array, width: Array) -> tuple[Array, Array]:
    """Return the ends of each value's cell. Far out, where doubles cannot tell those apart, it is exact."""
    steps = np.ceil((x - origin) / width)
    start, end = origin + (steps - 1) * width, origin + steps * width
    return np.minimum(start, np.nextafter(x, -np.inf)), np.maximum(end, x)
