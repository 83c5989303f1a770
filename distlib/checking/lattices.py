"""Finds the steps to which tied values were rounded, and measures the ties that a step leaves unexplained.

Values are distinct and in order, and each has a count.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from distlib.core.arrays import Array

# A value may be this share of a step from where rounding puts it, as one kept in float32 is.
_SLACK, _MOST_DIGITS = 0.02, 4
# This share of the observations may have been read more finely than the rest.
_STRAYS = 0.1
# A step is first sought within about so many steps of the commonest value.
_REACH = 10


class Lattice(NamedTuple):
    """Rounding to an even step, or to so many significant digits where that is coarser."""

    step: float
    origin: float = 0.0
    digits: int = 0

    def cells(self, x: Array) -> Array:
        """Return the two ends of what rounds as each number does, along a new first axis."""
        if not self.digits:
            index = ((x - self.origin) / self.step).round()
            return self.origin + np.stack([index - 0.5, index + 0.5]) * self.step
        middles = abs(self.rounded(x))
        # A power of ten has the finer step on its inner side.
        inner, outer = self.steps(middles, -1e-6), self.steps(middles)
        return np.sort(np.copysign(1, x) * np.stack([middles - inner / 2, middles + outer / 2]), 0)

    def steps(self, x: Array, nudge: float = 1e-6) -> Array:
        """Return the step of the last digit."""
        return np.maximum(10 ** (np.floor(np.log10(abs(x)) + nudge) + 1 - self.digits), self.step or 1e-300)

    def rounded(self, x: Array) -> Array:
        """Return numbers with only those digits."""
        return (x / self.steps(x)).round() * self.steps(x)


def exact_lattice(values: Array) -> Lattice | None:
    """Return one that holds every value."""
    step = _even_step(values) or _decimal_step(values, np.ones(values.size), 0)
    for own in (Lattice(step, 0, digits) for digits in range(1, _MOST_DIGITS + 1)):
        steps = own.steps(values)
        if _is_whole(values / steps).all() and np.count_nonzero(steps > 2 * step) > 2:
            return own
    return Lattice(step, values[0]) if step else None


def coarser_lattices(values: Array, counts: Array) -> Iterator[Lattice]:
    """Yield those that hold all but a few strays, or that were rounded again in other units."""
    unit = _decimal_step(values, counts, _STRAYS)
    for own in (Lattice(unit, 0, digits) for digits in range(1, _MOST_DIGITS + 1)):
        if np.average(_is_whole(values / own.steps(values)), weights=counts) >= 1 - _STRAYS:
            yield own
            break
    centre = values[counts.argmax()]
    for step, origin in _periods(values - centre, counts):
        own = _followed(Lattice(step, centre + origin), values, counts)
        middles = own.cells(values).mean(0)
        is_near = abs(values - middles) <= _SLACK * own.step + 0.6 * unit * (unit < 0.9 * own.step)
        if np.average(is_near & _is_commonest(middles, counts), weights=counts) >= 1 - _STRAYS:
            yield own


def spikes(lattice: Lattice | None, values: Array, counts: Array) -> tuple[float, float]:
    """Return about what unexplained ties add to Cramér and von Mises's statistic, and their normal score.

    Over the cells, a count's rise from one neighbour times its rise from the other has a mean of at most the
    count itself wherever the density is monotone, whatever the family. Heaps and empty cells make it greater.
    """
    size, before, after = counts.sum(), np.zeros(counts.size), np.zeros(counts.size)
    is_inner = np.ones(counts.size, bool)
    if lattice is not None:
        cells = lattice.cells(values)
        firsts = np.flatnonzero(np.diff(cells[0], prepend=-np.inf))
        (start, end), counts = cells[:, firsts], np.add.reduceat(counts, firsts)
        widths = end - start
        touches = start[1:] - end[:-1] < _SLACK * widths[1:]
        before, after = np.append(0, counts[:-1] * touches), np.append(counts[1:] * touches, 0)
        # A density may jump at either end, and a count does where the step changes.
        is_even = ~touches | (abs(np.diff(widths)) < _SLACK * widths[1:])
        is_inner = np.append(False, is_even) & np.append(is_even, False)
        top = counts.argmax()
        # The mode is a peak too.
        is_inner[top] &= max(before[top], after[top]) < np.delete(counts, top).max(initial=0)
    counts, before, after = counts[is_inner], before[is_inner], after[is_inner]
    terms, total = (counts - before) * (counts - after) - counts, before + counts + after
    variance = 7 / 9 * (total * (total - 1)).sum()
    return float(terms @ counts / (12 * size**2)), float(terms.sum() / np.sqrt(variance + 1))


def _periods(values: Array, counts: Array) -> Iterator[tuple[float, float]]:
    """Yield the step and the origin of each peak in the periodogram of the values near 0, coarsest first."""
    order = np.argsort(-counts, kind="stable")
    common = np.sort(values[order[: max(np.searchsorted(counts[order].cumsum(), 0.7 * counts.sum()) + 1, 3)]])
    gap = np.quantile(np.diff(common), 0.25)
    near = order[abs(values[order]) <= _REACH * gap][:200]
    frequencies = np.linspace(0.5, 2.2, 600) / gap
    waves = np.exp(2j * np.pi * frequencies[:, None] * values[near]) @ counts[near] / counts[near].sum()
    power = abs(waves)
    for i in 1 + np.flatnonzero((power[1:-1] > power[:-2].clip(0.2)) & (power[1:-1] >= power[2:])):
        yield 1 / frequencies[i], np.angle(waves[i]) / (2 * np.pi * frequencies[i])


def _followed(lattice: Lattice, values: Array, counts: Array) -> Lattice:
    """Refine it by least squares over a range that doubles, so that far values get the right index."""
    step, origin, _ = lattice
    doublings = np.log2(np.clip(abs(values - origin).max() / (_REACH * step), 1, 2**30))
    for reach in _REACH * 2.0 ** np.arange(doublings + 3):
        index = ((values - origin) / step).round()
        misses = abs(values - origin - index * step)
        weights = np.sqrt(counts) * ((abs(index) <= reach) & _is_commonest(index, counts))
        weights *= misses <= 4 * (misses @ weights) / weights.sum() + 1e-9 * step
        if np.count_nonzero(weights) > 1:
            centred = index - np.average(index, weights=weights)
            step = (weights * centred) @ (values - origin) / (weights @ centred**2)
            origin += np.average(values - origin - index * step, weights=weights)
    return Lattice(float(step), float(origin))


def _is_commonest(cells: Array, counts: Array) -> Array:
    """Return a flag for one value in each cell."""
    order, flags = np.lexsort((-counts, cells)), np.zeros(cells.size, bool)
    flags[order] = np.diff(cells[order], prepend=-np.inf) > 0
    return flags


def _even_step(values: Array) -> float:
    """Return the step of which all the gaps are multiples, or 0."""
    gaps = np.diff(values)
    # Sums of decimals differ in their last bits.
    if not (gaps := gaps[gaps > 2.0**-44 * abs(values[1:])]).size:
        return 0.0
    step = gaps[gaps < 1.25 * gaps.min()].mean()
    step = gaps.sum() / (gaps / step).round().sum()
    return float(step) if _is_whole((values - values[0]) / step).all() else 0.0


def _decimal_step(values: Array, counts: Array, strays: float) -> float:
    """Return the greatest power of ten of which all but a share of the values are multiples, or 0."""
    for step in 10 ** (np.floor(np.log10(np.median(np.diff(values)))) - np.arange(-1, 4)):
        if counts @ ~_is_whole(values / step) <= strays * counts.sum():
            return float(step)
    return 0.0


def _is_whole(x: Array) -> Array:
    return abs(x - x.round()) < _SLACK
