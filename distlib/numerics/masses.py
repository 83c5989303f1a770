"""The probabilities of a law that has only a density, by adaptive integration of its logarithm."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from distlib.core.arrays import Array
from distlib.flat.arrays import patched, taken
from distlib.flat.chunks import in_chunks
from distlib.flat.law import FlatLaw
from distlib.flat.scaled import Tail
from distlib.numerics.panels import FARTHEST, LEAST_GRAINS, Nodes, Panels, grain, log_densities, ranks_within

# A table resolves each panel that holds more than exp(-70), and answers for tails above exp(-42), which is
# less than any uniform draw. Other integrals allow each panel an error of exp(-30) of the greatest.
_TABLE_DEPTH, _LEAST_TABLED, _DEPTH = 70, math.exp(-42), 30
_TOLERANCE, _NOISE = 1e-11, 1e-8
# Near a zero of the density, a formula that cancels may be all noise. A panel whose error is this slight is
# taken as it is once so many splits have helped neither half.
_SLIGHT, _MOST_STALLS = 1e-13, 5
_MOST_ROUNDS, _MOST_PANELS = 150, 2**14
# Panels of up to this many counts are summed in full: at first, and if the masses then do not add up.
_SUMMED, _MOST_SUMMED = 2**10, 2**20


def _distances(*exponents: Array) -> Array:
    powers = np.concatenate(exponents)
    return np.concatenate([-(2.0**powers), -(0.5**powers), 2.0**powers, 0.5**powers])


# Where the first panels end, about zero and the ends of the integral.
_FINE = _distances(np.arange(0, 32, 2), np.arange(40, 1001, 32))
_FINEST = _distances(np.arange(0, 32, 1 / 64))
_COARSE = _distances(np.array([0, 4, 8, 16, 24, 32, 44, 64, 128, 256, 512, 1000]))


class MassTable:
    """Panels that cover each support in a batch of laws, with the probability on each side of their ends."""

    def __init__(self, law: FlatLaw, smoothed: Callable[[FlatLaw, Array], FlatLaw]) -> None:
        found: list[tuple[Array, ...]] = []

        def work(_: Any, law: FlatLaw, indices: Array) -> None:
            indices = indices.astype(int)
            owner, *rest = _tabulated(smoothed(law, indices), indices.size)
            found.append((indices[owner], *rest))

        count = math.prod(law.batch_shape)
        in_chunks(work, (law, np.arange(count).reshape(law.batch_shape)), law.batch_shape, "cpu", 1, 32)
        owner, low, high, mass, is_noisy = map(np.concatenate, zip(*found, strict=True))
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
        self.total, self._is_noisy = self._after[:, 0].copy(), np.zeros(self._edges.shape, bool)
        self._is_noisy[owner, rank] = is_noisy[order]

    def drop(self, rows: Array) -> None:
        """Make these laws' probabilities NaN."""
        self._before[rows] = self._after[rows] = np.nan

    def side(self, law: FlatLaw, owner: Array, x: Array, upper: bool) -> Array:
        """Return one side of points within the support, or 0 where it is too small for the table."""

        def near(law: FlatLaw, x: Array, edge: Array, passed: Array, is_noisy: Array) -> Array:
            low, high = (x, edge) if upper else (edge, x)
            return passed + np.exp(log_masses(law, low, high, is_noisy))

        i = self._last_where(owner, lambda i: self._edges[owner, i] <= x)
        tails = self._after if upper else self._before
        passed, most = tails[owner, i + upper], tails[owner, i + (not upper)]
        given = law, x, self._edges[owner, i + upper], passed, self._is_noisy[owner, i]
        value = patched(0 * most, most >= _LEAST_TABLED, near, *given)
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


def _tabulated(law: FlatLaw, count: int) -> tuple[Array, ...]:
    """Return the panels of whole laws, with their masses and whether the density is noisy there."""

    def partition(panels: Panels, summed: int) -> tuple[tuple[Array, ...], Array]:
        panels, log_mass, is_noisy = _partition(law, panels, _TABLE_DEPTH, summed)
        return (*panels, np.exp(log_mass), is_noisy), abs(
            np.bincount(panels.owner, np.exp(log_mass), count) - 1
        )

    low, high = (np.broadcast_to(end, count) for end in law._support())
    first, error = partition(panels := first_panels(law, low, high), _SUMMED)
    if not (is_off := (error > (1e-10 if law._is_discrete else 1e-7)) & (error <= 1)).any():
        return first
    # Nodes can miss the odd count, as where masses are heaped at round numbers, or a narrow and distant peak
    # whose formula underflows all around it.
    if not law._is_discrete:
        panels = _spanning(law, low, high, np.append(_FINE, _FINEST))
    second, new_error = partition(panels.subset(is_off[panels.owner]), _MOST_SUMMED * law._is_discrete)
    is_mended = is_off & (new_error < error / 2)
    kept = ~is_mended[first[0]], is_mended[second[0]]
    return tuple(np.concatenate([a[kept[0]], b[kept[1]]]) for a, b in zip(first, second, strict=True))


def first_panels(law: FlatLaw, low: Array, high: Array) -> Panels:
    """Return panels that look at every scale of a whole support."""
    return _spanning(law, low - law._is_discrete, high, _FINE)


def log_masses(law: FlatLaw, low: Array, high: Array, is_noisy: Array = False) -> Array:
    """Return the log probability of intervals that hold no peak too narrow for one panel to notice."""
    low, high = np.broadcast_arrays(low, high)
    breaks = np.column_stack(
        [low, high, *(np.clip(x, low, high) for x in (0, -FARTHEST, FARTHEST, *law._support()))]
    )
    is_final = np.broadcast_to(is_noisy, low.size)
    return _totals(*_partition(law, Panels.between(breaks), _DEPTH, 0, is_final)[:2], low.size)


def log_tails(law: FlatLaw, x: Array, upper: bool) -> Array:
    """Return the logarithm of one side of each point, however far out."""
    results = np.empty(x.size)
    for owner in np.array_split(np.arange(x.size), x.size // 512 + 1):
        some = taken(law, owner)
        low, high = (np.broadcast_to(end, owner.shape) for end in some._support())
        start, end = (x[owner], high) if upper else (low - law._is_discrete, x[owner])
        results[owner] = _totals(
            *_partition(some, _spanning(some, start, end, _COARSE), _DEPTH, _SUMMED)[:2], owner.size
        )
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


def _partition(
    law: FlatLaw, panels: Panels, depth: float, summed: int, is_final: Array = None
) -> tuple[Panels, Array, Array]:
    """Split panels until each is resolved or negligible.

    Those of at most `summed` counts are split until each count is a node, and those of an owner that
    `is_final` not at all. The result has their log masses, and whether the density is noisy there.
    """
    count = panels.owner.max(initial=-1) + 1
    anchors = np.column_stack(
        [np.zeros(count), *(np.broadcast_to(x, max(np.size(x), count))[:count] for x in law._support())]
    )
    done: list[tuple[Array, ...]] = [(*panels.subset(slice(0)), np.empty(0), np.empty(0, bool))]
    sure, earlier = np.full(count, -np.inf), np.full(panels.owner.size, np.inf)
    stalls, most_panels = np.zeros(panels.owner.size, int), max(_MOST_PANELS, summed // 4)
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
        is_smooth = error <= _TOLERANCE + np.minimum(2e-14 * abs(top), 1e-3)
        # An error that splitting no longer shrinks is the density's own. A jump's is in one half only,
        # and a steep slope leaves one far below the other.
        has_stalled = ~is_smooth & (error > earlier / 8)
        if number:
            are_alike = has_stalled[::2] & has_stalled[1::2] & (abs(top[::2] - top[1::2]) < 2)
            stalls += np.repeat(are_alike, 2)
        is_noisy = has_stalled & (
            (error <= _NOISE) | ((stalls >= _MOST_STALLS) & (doubt < math.log(_SLIGHT)))
        )
        # Masses that are jagged, and not just noisy, can be summed.
        is_resolved = is_smooth | (is_noisy & ((error <= 1e-3) | (doubt < -50) | (not law._is_discrete)))
        is_resolved |= is_final is not None and is_final[panels.owner]
        if law._is_discrete:
            are_summed = panels.are_blocks(summed)
            is_resolved &= ~are_summed
            # Where some counts have no mass, the nodes say nothing of the others.
            is_negligible &= ~are_summed | (heights.min(axis=1) > -np.inf)
        is_end, from_end = _power_law_ends(law, panels, anchors)
        splits = ~(is_negligible | is_resolved | is_end) & panels.can_split(law._is_discrete)
        is_hopeless = (np.bincount(panels.owner, splits, count) > most_panels)[panels.owner] | (
            number + 1 == _MOST_ROUNDS
        )
        log_mass = np.where(splits & is_hopeless, np.nan, np.where(is_end, from_end, log_mass))
        splits &= ~is_hopeless
        done.append((*panels.subset(~splits), log_mass[~splits], is_noisy[~splits]))
        stalls = np.repeat(stalls[splits], 2)
        panels, earlier = (
            panels.subset(splits).halves(anchors, law._is_discrete, number),
            np.repeat(error[splits], 2),
        )
    *columns, log_mass, is_noisy = map(np.concatenate, zip(*done, strict=True))
    return Panels(*columns), log_mass, is_noisy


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
