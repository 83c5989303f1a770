"""Turns rounded data into intervals, since a test of fit must not take rounding for a misfit."""

from __future__ import annotations

import numpy as np

from distlib.checking.lattices import Lattice, coarser_lattices, exact_lattice, spikes
from distlib.checking.records import Records
from distlib.core.arrays import Array
from distlib.likelihood.arguments import Arguments

# Cramér and von Mises's statistic is about 0.06 by chance. Ties that add less than the first change nothing,
# and those that add the second raise the rate of false alarms by a fifth.
_NEGLIGIBLE, _HEAVY = 1e-3, 5e-3
# The normal scores of ties that call for a coarser step, and of those that cannot be chance.
_SUSPECT, _SURE = 1.0, 4.5


def lattice_of(data: Records) -> Lattice | None:
    """Return the rounding that best explains one fit's ties, if they matter."""
    values, counts = _tied_values(data)
    if values.size < 3 or (counts**3 - counts).sum() < 12 * _NEGLIGIBLE * _size(data) ** 2:
        return None
    best = exact_lattice(values)
    score = spikes(best, values, counts)[1]
    for own in coarser_lattices(values, counts) if best is None or score > _SUSPECT else ():
        if (other := spikes(own, values, counts)[1]) < score - 0.5:
            best, score = own, other
            # A finer one could do better only by chance.
            if score < _SURE:
                break
    return best


def explains_ties(lattice: Lattice | None, data: Records) -> bool:
    """Return whether any ties that are left are chance, or too few to matter."""
    values, counts = _tied_values(data)
    if not values.size:
        return True
    excess, score = spikes(lattice, values, counts)
    return score < _SURE or excess * (counts.sum() / _size(data)) ** 2 < _HEAVY


def unrounded(given: Arguments, data: Records, lattice: Lattice) -> tuple[Arguments, float]:
    """Return one fit's arrays with each exact value as the interval that rounds to it, and the least step.

    A bound or a limit may have been applied before the rounding or after it. Only the cell that it cuts would
    differ, so that cell is truncated or censored too.
    """
    x, upper = np.broadcast_arrays(data.x, data.upper)
    is_exact, (start, end) = x == upper, lattice.cells(x)
    step = float((end - start)[is_exact].min())
    is_right, is_left = (x < upper) & (upper >= data.high), (x < upper) & (x <= data.low)
    first, last = x[is_exact].min(), x[is_exact].max()
    start, end = np.where(is_exact, start, x), np.where(is_exact, end, upper)
    # No value that was read lay past a limit that all share.
    if is_right.any() and (limit := x[is_right].max()) >= last:
        edge = _edge(lattice, limit, 0)
        start, is_right = np.minimum(start, edge), is_right | (is_exact & (end > edge))
    if is_left.any() and (limit := upper[is_left].min()) <= first:
        edge = _edge(lattice, limit, 1)
        end, is_left = np.maximum(end, edge), is_left | (is_exact & (start < edge))
    arrays = {name: a for name, a in given.arrays.items() if not name.endswith("_censored")}
    arrays |= {"data": np.where(is_left, -np.inf, start), "upper": np.where(is_right, np.inf, end)}
    if data.is_truncated and not data.model.period:
        # Amounts that begin at zero have not been cut there.
        is_natural = (abs(data.low) < 1e-300) & (data.has_atom | (data.model.support(data.known)[0] >= 0))
        low, high = np.where(is_natural, data.low, _edge(lattice, data.low, 1)), _edge(lattice, data.high, 0)
        is_kept = ((arrays["upper"] > low) & (arrays["data"] < high) & (low < high))[0]
        given = given._replace(arrays=arrays | {"truncation[0]": low, "truncation[1]": high})
        given = given.each(lambda a: a[:, is_kept] if a.shape[1] == is_kept.size else a)
        return given._replace(shape=(1, int(is_kept.sum()))), step
    return given._replace(arrays=arrays), step


def _edge(lattice: Lattice, bound: Array, side: int) -> Array:
    """Return the nearest edge of a cell at or below each bound for side 0, and at or above it for side 1."""
    step = np.diff(lattice.cells(bound), axis=0)[0]
    return np.where(np.isfinite(bound), lattice.cells(bound + (0.5 - side) * 1e-6 * step)[side], bound)


def _tied_values(data: Records) -> tuple[Array, Array]:
    """Return the distinct exact values at which the law has no mass, and their counts."""
    x, upper, weights = np.broadcast_arrays(data.x, data.upper, data.weights)
    is_read = (x == upper) & (not data.model.is_discrete)
    values, inverse = np.unique(x[is_read], return_inverse=True)
    is_kept = (values != 0) | (not data.has_atom)
    return values[is_kept], np.bincount(inverse, weights[is_read])[is_kept]


def _size(data: Records) -> float:
    return float(np.broadcast_to(data.weights, data.x.shape).sum())
