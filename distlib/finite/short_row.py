"""A few draws from one short row of weights in host memory, by the kernels that a `Table` would call.

Simulations build a law for each draw. Building a table and choosing a device would be most of its time.
"""

import numpy as np
from numpy import empty

from distlib._native import Positions
from distlib.core.arrays import Array, Shape
from distlib.cpu.instruction_sets import KERNELS, ROW_KERNELS
from distlib.dispatch.rows import unplaced
from distlib.finite.halving import MOST_IN_SCRATCH

LONGEST = MOST_IN_SCRATCH
"""Such a row is one block of a table, and its counts fit the scratch of halving.hpp."""

_COUNT = np.dtype(np.int64)
# This guide suits any thresholds, and leaves a bisection, which is less work than filling a longer one.
_ONE_CELL = np.zeros(1, np.uint32)
_UNIFORM = KERNELS["Uniform"]
_SUM, _SEARCH = ROW_KERNELS["sum_block"], ROW_KERNELS["category_by_blocks"]
_THRESHOLDS = ROW_KERNELS["block_thresholds"]
_SPLIT, _SHARE_OUT = ROW_KERNELS["split_weights"], ROW_KERNELS["draw_multinomial"]


def total_of(weights: Array, is_log: float) -> Array:
    """Return the row's `Table.totals`."""
    total = empty(3)
    _SUM.run_rows(unplaced, total, (weights, is_log), 0, 1)
    return total


def draw_categories(shape: Shape, positions: Positions, total: Array, is_log: float, weights: Array) -> Array:
    """Return a categorical law's draws."""
    u, out = empty(shape), empty(shape, _COUNT)
    rows, sums = weights[None], total.reshape(3, 1, 1)
    _UNIFORM.run(positions, u, (0.0, 1.0), 1)
    _SEARCH.run_rows(unplaced, out, (u, 0.0, rows, sums[0], sums[1], is_log, rows, 0.0), 0, 1)
    return out


def draw_counts(
    shape: Shape, positions: Positions, total: Array, is_log: float, n: float, weights: Array
) -> Array:
    """Return a multinomial law's draws."""
    size = len(weights)
    if n > size:
        splits = empty((2, size))
        _SPLIT.run_rows(unplaced, splits, (weights, total, is_log), size, 1)
        first, second = splits[0], splits[1]
    else:
        first, second = empty(size), _ONE_CELL
        _THRESHOLDS.run_rows(unplaced, first, (weights, total[0], 0.0, total[1], is_log), 0, 1)
    out = empty((*shape, size), _COUNT)
    # The kernel reads only the pair of tables that n needs.
    _SHARE_OUT.run_rows(positions, out, (n, first, second, first, second), size, 1)
    return out
