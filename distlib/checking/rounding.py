"""Finds how continuous data were rounded, which a test of fit must not take for a misfit."""

from __future__ import annotations

import numpy as np

from distlib.checking.records import Records
from distlib.core.arrays import Array
from distlib.likelihood.arguments import Arguments

# Cramér and von Mises's statistic is about 0.06 by chance. Ties that add less to it change nothing.
_NEGLIGIBLE = 1e-3
# A value may be this share of a step from where rounding puts it, as one kept in float32 is.
_SLACK, _MOST_DIGITS = 0.02, 4


def tied_values(data: Records) -> tuple[Array, float]:
    """Return a continuous fit's distinct exact values, and about what their ties add to its statistic."""
    x, upper, weights = np.broadcast_arrays(data.x, data.upper, data.weights)
    values, inverse = np.unique(x[x == upper], return_inverse=True)
    counts = np.bincount(inverse, weights[x == upper])[(values != 0) | (not data.has_atom)]
    return values, float((counts**3 - counts).sum() / (12 * weights.sum() ** 2))


def unrounded(given: Arguments, data: Records) -> tuple[Arguments, float] | None:
    """Return one fit's arrays with each exact value as the interval that rounds to it, and the least step.

    Without ties that matter, or a rounding that explains them, return None.
    """
    if data.model.is_discrete:
        return None
    values, excess = tied_values(data)
    if excess < _NEGLIGIBLE or values.size < 3 or (cells := _cells(values)) is None:
        return None
    x, upper = np.broadcast_arrays(data.x, data.upper)
    start, end = cells[:, np.searchsorted(values, x).clip(max=values.size - 1)]
    is_exact = x == upper
    is_right, is_left = ~is_exact & (upper >= data.high), ~is_exact & (x <= data.low)
    # No value that was read lay past a limit that all share.
    if is_right.any() and (last := x[is_right].max()) >= values[-1]:
        end = np.minimum(end, last)
    if is_left.any() and (first := upper[is_left].min()) < values[0]:
        start = np.maximum(start, first)
    arrays = {name: a for name, a in given.arrays.items() if not name.endswith("_censored")}
    arrays["data"] = np.where(is_exact, start, np.where(is_left, -np.inf, x))
    arrays["upper"] = np.where(is_exact, end, np.where(is_right, np.inf, upper))
    return given._replace(arrays=arrays), float((cells[1] - cells[0]).min())


def _cells(values: Array) -> Array:
    """Return the two ends of what rounds to each value, at an even step or to so many significant digits."""
    step, size = _even_step(values), abs(values)
    for digits in range(1, _MOST_DIGITS + 1):
        # A power of ten has the finer step on its inner side.
        inner, outer = (10 ** (np.floor(np.log10(size) + x) + 1 - digits) for x in (-1e-6, 1e-6))
        inner, outer = np.maximum(inner, step), np.maximum(outer, step)
        if _is_whole(values / outer) and np.count_nonzero(outer > 2 * step) > 2:
            middles = (size / outer).round() * outer
            return np.sort(np.copysign(1, values) * np.stack([middles - inner / 2, middles + outer / 2]), 0)
    return values[0] + (((values - values[0]) / step).round() + np.c_[[-0.5, 0.5]]) * step if step else None


def _even_step(values: Array) -> float:
    """Return the step of which all the gaps are multiples, or 0."""
    gaps = np.diff(values)
    # Sums of decimals differ in their last bits.
    if not (gaps := gaps[gaps > 2.0**-44 * abs(values[1:])]).size:
        return 0.0
    step = gaps[gaps < 1.25 * gaps.min()].mean()
    step = gaps.sum() / (gaps / step).round().sum()
    return float(step) if _is_whole((values - values[0]) / step) else 0.0


def _is_whole(x: Array) -> bool:
    return bool(abs(x - x.round()).max() < _SLACK)
