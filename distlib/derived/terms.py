"""Draws and adds the terms of compound draws, in bounded memory.

Term j of the draw at position p is its law's draw at position ``(p mod 2**36) * 2**28 + j``, under the
substream whose number is ``p div 2**36``. The terms are added in that order, and as decimals if the law has
atoms and they all are.
"""

from typing import Any

import numpy as np

from distlib.core.arrays import Array
from distlib.core.placement import strides_of
from distlib.dispatch.intake import to_host
from distlib.dispatch.rows import call_rows
from distlib.flat.arrays import filled, taken
from distlib.flat.chunks import Place, keep_freed_memory, substream_keys
from distlib.gpu.runtime import import_cupy
from distlib.numerics import decimals

_BITS = 28
MOST_TERMS = 2**_BITS
# On the CPU a block of terms stays in cache.
_CPU_BLOCK, _GPU_BLOCK = 2**16, 2**23


def sum_of_terms(law: Any, counts: Array, place: Place) -> Array:
    """Return the sum of so many draws of a flat law at each place. Past the limit it is NaN."""
    xp, block = (np, _CPU_BLOCK) if place.device == "cpu" else (import_cupy(), _GPU_BLOCK)
    lengths = to_host(counts)
    lengths = np.where((lengths >= 0) & (lengths <= MOST_TERMS), lengths, np.nan)
    if np.nansum(lengths) > block:
        keep_freed_memory()
    keys, firsts = _first_terms(place)
    totals = filled(xp.asarray(0 * lengths), counts)
    units = totals.copy() if (law._is_discrete or law._is_mixed) and not law._is_on_integers else None
    # Draws with about as many terms go together, so that a block wastes few.
    order = np.argsort(np.minimum(np.nan_to_num(lengths), 2**16 - 1).astype(np.uint16), kind="stable")
    order = order[lengths[order] > 0]
    rising = np.minimum(lengths[order], 2**16 - 1)
    while order.size:
        limit = np.searchsorted(rising, 1.25 * rising[0] + 1, "right")
        rows = order[: min(limit, max(block // int(rising[limit - 1]), 1))]
        order, rising, longest = order[rows.size :], rising[rows.size :], int(lengths[rows].max())
        there = xp.asarray(rows)
        key = keys if isinstance(keys, tuple) else keys[rows, None]
        for start in range(0, longest, step := max(block // rows.size, 1)):
            shape = rows.size, min(step, longest - start)
            own = taken(law, xp.repeat(there, shape[1])) if law._has_arrays else law
            terms = own._draw(
                Place(shape, (key, firsts[rows, None] + np.uint64(start), (0, 1)), place.device)
            )
            count, terms = counts[there] - start, terms.reshape(shape)
            totals[there] = call_rows("add_terms", total=totals[there], count=count, terms=terms)
            if units is not None:
                units[there] = call_rows(
                    "add_terms", total=units[there], count=count, terms=decimals.in_units(terms)
                )
    return totals if units is None else decimals.of_units(units, totals)


def _first_terms(place: Place) -> tuple[Any, Array]:
    """Return the key of each draw's terms, or one for all, and the position of its first."""
    (key, position, strides), shape = place.placement, place.shape
    positions = np.broadcast_to(np.asarray(to_host(position), np.uint64), shape)
    for axis, stride in enumerate(strides or strides_of(shape)):
        steps = np.arange(shape[axis], dtype=np.uint64) * np.uint64(stride)
        positions = positions + steps.reshape(-1, *[1] * (len(shape) - 1 - axis))
    positions = positions.reshape(-1)
    numbers = (positions >> np.uint64(64 - _BITS)).astype(np.uint32)
    if isinstance(key, tuple) and numbers.min() == numbers.max():
        return place.substream(int(numbers[0])).placement[0], positions << np.uint64(_BITS)
    words = np.broadcast_to(np.asarray(key, np.uint32), (*shape, 3)).reshape(-1, 3)
    distinct, which = np.unique(np.column_stack([words, numbers]), axis=0, return_inverse=True)
    return substream_keys(distinct)[which.reshape(-1)], positions << np.uint64(_BITS)
