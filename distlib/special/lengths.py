"""Differences and their logarithms, for formulas on NumPy or CuPy, with no early overflow."""

from typing import Any

from distlib.core.arrays import Array


def unit_for(xp: Any, low: Array, high: Array) -> Array:
    """Return a factor that keeps the ends' difference finite: one, or else a half."""
    return xp.where(xp.isinf(high - low), 0.5, 1.0)


def distance_over(xp: Any, x: Array, y: Array, scale: Array) -> Array:
    """Return ``|x - y| / scale``."""
    unit = unit_for(xp, x, y)
    return abs(x * unit - y * unit) / scale / unit


def log_distance(xp: Any, x: Array, y: Array) -> Array:
    """Return ``log |x - y|``."""
    unit = unit_for(xp, x, y)
    return xp.log(abs(x * unit - y * unit)) - xp.log(unit)


def log_growth(xp: Any, low: Array, high: Array) -> Array:
    """Return ``log(high / low)`` for ``0 < low <= high``, without cancellation."""
    growth = (high - low) / low
    return xp.where(xp.isinf(growth), xp.log(high) - xp.log(low), xp.log1p(growth))
