"""The probabilities of a law that has only a density, by adaptive integration of its logarithm."""

import math
from typing import Any

import numpy as np

from distlib.core.arrays import Array, at_index
from distlib.flat.arrays import patched, taken
from distlib.flat.chunks import in_chunks
from distlib.flat.law import FlatLaw
from distlib.flat.scaled import Tail
from distlib.numerics.panels import FARTHEST, LEAST_GRAINS, Nodes, Panels, grain, log_densities, ranks_within

# A table resolves each panel that holds more than exp(-70), and answers for tails above exp(-42), which is
# less than any uniform draw. Other integrals allow each panel an error of exp(-30) of the greatest.
_TABLE_DEPTH, _LEAST_TABLED, _DEPTH = 70, math.exp(-42), 30
_TOLERANCE, _NOISE, _NORMALISATION = 1e-11, 1e-8, 1e-7
_MOST_ROUNDS, _MOST_PANELS = 150, 2**14


def _distances(*exponents: Array) -> Array:
    powers = np.concatenate(exponents)
    return np.concatenate([-(2.0**powers), -(0.5**powers), 2.0**powers, 0.5**powers])


# Where the first panels end, about zero and the ends of the integral.
_FINE = _distances(np.arange(0, 32, 2), np.arange(40, 1001, 32))
_COARSE = _distances(np.array([0, 4, 8, 16, 24, 32, 44, 64, 128, 256, 512, 1000]))


class MassTable:
    """Panels that cover each support in a batch of laws, with the probability on each side of their ends."""

    def __init__(self, law: FlatLaw) -> None:
        found: list[tuple[Array, ...]] = []

        def work(_: Any, law: FlatLaw, owner: Array) -> None:
            low, high = (np.broadcast_to(end, owner.shape) for end in law._support())
            panels, log_mass = _partition(
                law, _spanning(law, low - law._is_discrete, high, _FINE), _TABLE_DEPTH
            )
            found.append((owner[panels.owner].astype(int), panels.low, panels.high, np.exp(log_mass)))

        count = math.prod(law.batch_shape)
        in_chunks(work, (law, np.arange(count).reshape(law.batch_shape)), law.batch_shape, "cpu", 1, 32)
        owner, low, high, mass = map(np.concatenate, zip(*found, strict=True))
        order = np.lexsort((low, owner))
        owner, rank = owner[order], ranks_within(owner[order])
        self._last = np.bincount(owner, minlength=count) - 1
        # Each row has an edge and a mass to spare, and is padded with empty panels at infinity.
        self._edges, masses = (
            np.full((count, self._last.max() + 3), np.inf),
            np.zeros((count, self._last.max() + 4)),
        )
        self._edges[owner, rank + 1], self._edges[owner, rank], masses[owner, rank + 1] = (
            high[order],
            low[order],
            mass[order],
        )
        self._before, self._after = masses.cumsum(axis=1)[:, :-1], masses[:, ::-1].cumsum(axis=1)[:, -2::-1]
        total = self._after[:, 0]
        is_wrong = ~(abs(total - 1) <= _NORMALISATION)
        if is_wrong.any() and law.validate:
            index = tuple(map(int, np.unravel_index(is_wrong.argmax(), law.batch_shape)))
            raise ValueError(
                f"the density of {law!r} must add up to 1, got {total[is_wrong][0].item()!r}"
                f"{at_index(index)}. Check its constant and its support bounds. If it has a narrow peak or "
                "noise that the integral cannot resolve, define cumulative_probability too"
            )
        self._before[is_wrong] = self._after[is_wrong] = np.nan

    def side(self, law: FlatLaw, owner: Array, x: Array, upper: bool) -> Array:
        """Return one side of points within the support, or 0 where it is too small for the table."""

        def near(law: FlatLaw, x: Array, edge: Array, passed: Array) -> Array:
            return passed + np.exp(log_masses(law, *((x, edge) if upper else (edge, x))))

        i = self._last_where(owner, lambda i: self._edges[owner, i] <= x)
        tails = self._after if upper else self._before
        passed, most = tails[owner, i + upper], tails[owner, i + (not upper)]
        value = patched(0 * most, most >= _LEAST_TABLED, near, law, x, self._edges[owner, i + upper], passed)
        return np.where(value < _LEAST_TABLED, 0, value)

    def bracket(
        self, owner: Array, level: Tail, low: Array, high: Array
    ) -> tuple[Array, tuple[Array, Array]]:
        """Return a guess at each quantile, and bounds on it within those of the support."""
        upper, wanted = level.is_upper, level.small.value()
        small = np.maximum(wanted, _LEAST_TABLED)

        def shortfall(i: Array) -> Array:
            return np.where(upper, self._after[owner, i] - small, small - self._before[owner, i])

        i = self._last_where(owner, lambda i: shortfall(i) > 0)
        start, end = self._edges[owner, i], self._edges[owner, i + 1]
        guess = start + (end - start) * (shortfall(i) / (shortfall(i) - shortfall(i + 1)))
        # A neighbour on each side allows for rounding, and for a level that a gap in the support sits at.
        first = self._last_where(owner, lambda i: shortfall(i) > 1e-6 * small)
        last = self._last_where(owner, lambda i: shortfall(i) > -1e-6 * small)
        is_tabled = wanted >= _LEAST_TABLED
        low = np.where(is_tabled, np.maximum(self._edges[owner, first], low), low)
        return np.where(np.isfinite(guess), guess, start), (
            low,
            np.where(is_tabled, self._edges[owner, last + 1], high),
        )

    def _last_where(self, owner: Array, holds: Any) -> Array:
        """Bisect for the last panel of each row at whose start something holds, or else the first."""
        found, last = np.zeros(owner.shape, int), self._last[owner]
        for bit in reversed(range(self._edges.shape[1].bit_length())):
            trial = np.minimum(found + (1 << bit), last)
            found = np.where(holds(trial), trial, found)
        return found


def log_masses(law: FlatLaw, low: Array, high: Array) -> Array:
    """Return the log probability of intervals that hold no peak too narrow for one panel to notice."""
    low, high = np.broadcast_arrays(low, high)
    breaks = np.column_stack(
        [low, high, *(np.clip(x, low, high) for x in (0, -FARTHEST, FARTHEST, *law._support()))]
    )
    return _totals(*_partition(law, Panels.between(breaks), _DEPTH), low.size)


def log_tails(law: FlatLaw, x: Array, upper: bool) -> Array:
    """Return the logarithm of one side of each point, however far out."""
    results = np.empty(x.size)
    for owner in np.array_split(np.arange(x.size), x.size // 512 + 1):
        some = taken(law, owner)
        low, high = (np.broadcast_to(end, owner.shape) for end in some._support())
        start, end = (x[owner], high) if upper else (low - law._is_discrete, x[owner])
        results[owner] = _totals(*_partition(some, _spanning(some, start, end, _COARSE), _DEPTH), owner.size)
    return results


def _spanning(law: FlatLaw, low: Array, high: Array, distances: Array) -> Panels:
    points = [np.broadcast_to([0, -FARTHEST, FARTHEST, *distances], (low.size, distances.size + 3))]
    for end in low[:, None], high[:, None]:
        offsets = distances * abs(end)
        points.append(
            np.where(
                (abs(offsets) >= LEAST_GRAINS * grain(end)) & (abs(distances) < 2), end + offsets, np.nan
            )
        )
    inner = np.concatenate(points, axis=1)
    inner = (np.floor(inner) if law._is_discrete else inner).clip(low[:, None], high[:, None])
    return Panels.between(np.column_stack([low, inner, high]))


def _totals(panels: Panels, log_mass: Array, count: int) -> Array:
    top = np.full(count, -np.inf)
    np.maximum.at(top, panels.owner, log_mass)
    shares = np.where(log_mass == -np.inf, 0, np.exp(log_mass - top[panels.owner]))
    return top + np.log(np.bincount(panels.owner, shares, count))


def _heights(law: FlatLaw, owner: Array, x: Array) -> Array:
    """Return log densities. Far out, a formula may well overflow where the density is as good as zero."""
    heights = log_densities(law, owner, x)
    return np.where(heights < np.inf, heights, -np.inf)


def _partition(law: FlatLaw, panels: Panels, depth: float) -> tuple[Panels, Array]:
    """Split panels until each is resolved or negligible, and return them with their log masses."""
    count = panels.owner.max(initial=-1) + 1
    anchors = np.column_stack(
        [np.zeros(count), *(np.broadcast_to(x, max(np.size(x), count))[:count] for x in law._support())]
    )
    done: list[tuple[Array, ...]] = [(*panels.subset(slice(0)), np.empty(0))]
    sure, earlier = np.full(count, -np.inf), np.full(panels.owner.size, np.inf)
    for number in range(_MOST_ROUNDS):
        if not panels.owner.size:
            break
        nodes, log_width = Nodes(panels, law._is_discrete), np.log(panels.high - panels.low)
        heights = _heights(law, panels.owner, nodes.x)
        top = heights.max(axis=1)
        mean, error = nodes.mean(np.exp(heights - top[:, None]))
        log_mass = np.where(top > -np.inf, top + log_width + np.log(np.maximum(mean, 1e-300)), -np.inf)
        error = np.where(nodes.is_rough, np.inf, error / abs(mean))

        # Between two nodes, a density with one peak is no lower than at either.
        least = (np.minimum(heights[:, 1:], heights[:, :-1]) + np.log(np.diff(nodes.x))).max(axis=1)
        np.fmax.at(sure, panels.owner, np.fmax(least, top) if law._is_discrete else least)
        # However low a hump is at the nodes, it may be a high peak between them.
        has_hump = (top > heights[:, [0, -1]].max(axis=1) + 1 + 1e-9 * abs(top)) & (number < 40)
        doubt = top + log_width + np.log(np.fmin(error, 1))
        is_negligible = (top == -np.inf) | ((doubt < sure[panels.owner] - depth) & ~has_hump)
        # An error that splitting no longer shrinks is the density's own.
        is_resolved = (error <= _TOLERANCE + np.minimum(2e-14 * abs(top), 1e-3)) | (
            (error <= _NOISE) & (error > earlier / 8)
        )
        is_end, from_end = _power_law_ends(law, panels, anchors)
        splits = ~(is_negligible | is_resolved | is_end) & nodes.can_split
        is_hopeless = (np.bincount(panels.owner, splits, count) > _MOST_PANELS)[panels.owner] | (
            number + 1 == _MOST_ROUNDS
        )
        log_mass = np.where(splits & is_hopeless, np.nan, np.where(is_end, from_end, log_mass))
        splits &= ~is_hopeless
        done.append((*panels.subset(~splits), log_mass[~splits]))
        panels, earlier = (
            panels.subset(splits).halves(anchors, law._is_discrete, number),
            np.repeat(error[splits], 2),
        )
    *columns, log_mass = map(np.concatenate, zip(*done, strict=True))
    return Panels(*columns), log_mass


def _power_law_ends(law: FlatLaw, panels: Panels, anchors: Array) -> tuple[Array, Array]:
    """Find the panels that reach infinity, or lie in the last doubles before an anchor, and their log masses.

    There the density is taken to be a power of the distance, which may be a pole.
    """
    owner, low, high = panels
    origin = np.where(np.isinf(low) | np.isinf(high), 0, np.nan)
    if not law._is_discrete:
        for anchor in anchors[owner].T:
            is_last = ((low == anchor) | (high == anchor)) & (
                high - low <= np.maximum(2 * LEAST_GRAINS * grain(anchor), 2.0**-1000)
            )
            origin = np.where(is_last, anchor, origin)

    def log_mass(owner: Array, origin: Array, low: Array, high: Array) -> Array:
        is_far = np.isinf(high - low)
        edge = np.where((low == origin) | (low == -np.inf), high, low)
        x = np.column_stack([edge, origin + (edge - origin) * np.where(is_far, 0.5, 2)])
        distances = np.log(abs(x - origin[:, None]))
        per_log = _heights(law, owner, x) + distances
        power = np.diff(per_log)[:, 0] / abs(np.log(abs(x[:, 1] - origin) / abs(edge - origin)))
        return np.where(
            per_log[:, 0] > -np.inf,
            per_log[:, 0] - np.log(np.maximum(power, 1e-15 * abs(per_log[:, 0]))),
            -np.inf,
        )

    return origin == origin, patched(origin, origin == origin, log_mass, owner, origin, low, high)
