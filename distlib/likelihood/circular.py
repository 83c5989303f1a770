"""Intervals and windows for laws of angles, on which a whole number of turns changes nothing.

A law's own tails cover one turn. An arc with two finite ends may begin in any turn, and pass that one's end.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from distlib.core.arrays import Array
from distlib.flat.arrays import module_of
from distlib.model.univariate import UnivariateDistribution

Interval = tuple[Array, Array]


def intervals_of(law: UnivariateDistribution, period: float, low: Array, high: Array) -> list[Interval]:
    """Return each arc as two intervals of the law's own turn. The second is empty unless the arc wraps."""
    xp, start = module_of(low), law.support_lower_bound
    is_arc = np.isfinite(low) & np.isfinite(high)
    is_whole = is_arc & (high - low >= period)
    shift = xp.where(is_arc, np.floor((low - start) / period) * period, 0.0)
    low, high = low - shift, high - shift
    wraps = is_arc & ~is_whole & (high >= start + period)
    first = xp.where(is_whole, -np.inf, low), xp.where(is_whole | wraps, np.inf, high)
    return [first, (xp.full(low.shape, -np.inf), xp.where(wraps, high - period, -np.inf))]


def into_window(
    x: Array, upper: Array, low: Array, high: Array, period: float, check: Callable[[Array, str], None]
) -> Interval:
    """Turn each angle, or each arc, to where its window is. `check` takes what must hold, and its words."""
    xp, end = module_of(x), x if upper is None else upper
    is_arc = np.isfinite(low) & np.isfinite(high) & np.isfinite(x) & np.isfinite(end)
    # An angle may lie on the window's lower bound, but an arc that ends there belongs a turn later.
    turns = xp.where(x == end, np.floor((end - low) / period), np.ceil((end - low) / period) - 1)
    shift = xp.where(is_arc & ((x < low) | (end > high)), turns * period, 0.0)
    x, end = x - shift, end - shift
    if upper is not None:
        is_split = is_arc & (x + period < high) & (x < low) & (high - low < period)
        check(~is_split, "an arc of data must not reach into the truncation from both its ends")
    return x, None if upper is None else end
