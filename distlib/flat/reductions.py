"""Sums and extremes along one axis, on either device.

CuPy gives each result of such a reduction to a single thread block, so a few long rows would leave nearly all
of a GPU idle. There a row is reduced in blocks first. Their length is fixed, so that a row's bits are the
same in any batch.
"""

from typing import Literal

from distlib.core.arrays import Array, is_on_gpu
from distlib.flat.arrays import module_of

BLOCK = 2**12


def reduced(how: Literal["sum", "min", "max", "any", "all"], array: Array, axis: int = -1) -> Array:
    """Return what the array's method of this name gives along an axis."""
    if not is_on_gpu(array) or array.shape[axis] <= BLOCK:
        return getattr(array, how)(axis=axis)
    xp = module_of(array)
    rows = xp.moveaxis(array, axis, -1)
    count, rest = divmod(rows.shape[-1], BLOCK)
    # The order in which CuPy adds depends on the layout.
    blocks = xp.ascontiguousarray(rows[..., : count * BLOCK]).reshape(*rows.shape[:-1], count, BLOCK)
    totals = reduced(how, blocks)
    if rest:
        totals = xp.concatenate(
            [totals, reduced(how, xp.ascontiguousarray(rows[..., -rest:]))[..., None]], -1
        )
    return reduced(how, totals)


def first_greatest(array: Array, axis: int = -1) -> Array:
    """Return ``argmax`` along an axis."""
    if not is_on_gpu(array) or (length := array.shape[axis]) <= BLOCK:
        return array.argmax(axis=axis)
    xp = module_of(array)
    rows = xp.moveaxis(array, axis, -1)
    is_greatest = (rows == reduced("max", rows)[..., None]) | (rows != rows)
    return reduced("min", xp.where(is_greatest, xp.arange(length), length))
