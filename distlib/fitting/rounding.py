"""Finds the step to which continuous data were rounded, which a test of fit must not take for a misfit."""

from __future__ import annotations

import numpy as np

from distlib.core.arrays import Array
from distlib.fitting.arguments import Arguments
from distlib.fitting.records import Records

# Cramér and von Mises's statistic is about 0.06 by chance. Ties that add less to it change nothing.
_NEGLIGIBLE = 1e-3


def tied_values(data: Records) -> tuple[Array, float]:
    """Return a continuous fit's distinct exact values, and about what their ties add to its statistic."""
    x, upper, weights = np.broadcast_arrays(data.x, data.upper, data.weights)
    values, inverse = np.unique(x[x == upper], return_inverse=True)
    counts = np.bincount(inverse, weights[x == upper])[(values != 0) | (not data.has_atom)]
    return values, float((counts**3 - counts).sum() / (12 * weights.sum() ** 2))


def resolution_of(data: Records) -> float:
    """Return the step between the values that could have been recorded, or 0 if none shows that matters."""
    if data.model.is_discrete:
        return 0.0
    values, excess = tied_values(data)
    if excess < _NEGLIGIBLE or values.size < 3:
        return 0.0
    gaps = np.diff(values)
    # Sums of decimals differ in their last bits.
    if not (gaps := gaps[gaps > 2.0**-44 * abs(values[1:])]).size:
        return 0.0
    step = gaps[gaps < 1.25 * gaps.min()].mean()
    step = gaps.sum() / (gaps / step).round().sum()
    places = (values - values[0]) / step
    return float(step) if abs(places - places.round()).max() < 0.02 else 0.0


def as_intervals(given: Arguments, data: Records, step: float) -> Arguments:
    """Return one fit's arrays, with each exact value as the interval that rounds to it."""
    x, upper = np.broadcast_arrays(data.x, data.upper)
    is_exact = x == upper
    origin = x[is_exact].min()
    places = ((x - origin) / step).round()
    start, end = (origin + (places + half) * step for half in (-0.5, 0.5))
    is_right, is_left = ~is_exact & (upper >= data.high), ~is_exact & (x <= data.low)
    # No value that was read lay past a limit that all share.
    if is_right.any() and (last := x[is_right].max()) >= x[is_exact].max():
        end = np.minimum(end, last)
    if is_left.any() and (first := upper[is_left].min()) < origin:
        start = np.maximum(start, first)
    arrays = {name: a for name, a in given.arrays.items() if not name.endswith("_censored")}
    arrays["data"] = np.where(is_exact, start, np.where(is_left, -np.inf, x))
    arrays["upper"] = np.where(is_exact, end, np.where(is_right, np.inf, upper))
    return given._replace(arrays=arrays)
