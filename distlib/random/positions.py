"""Takes in the positions that a caller asks for."""

import numbers
from typing import Any, NoReturn

import numpy as np

from distlib.core.arrays import Array, at_index, is_on_gpu, without_repeats
from distlib.dispatch.intake import as_array, to_host
from distlib.gpu.ordering import working_on
from distlib.gpu.runtime import import_cupy
from distlib.random.state import POSITION_LIMIT

_FARTHEST = 2**63


def as_offsets(positions: Any) -> Array:
    """Return positions as a NumPy or CuPy array, which is still to be checked."""
    offsets = as_array(positions, "positions")
    # NumPy makes floats of a list that has both signed and unsigned integers.
    may_be_integers = isinstance(positions, list | tuple) and offsets.dtype.kind == "f"
    return np.array(positions, object) if may_be_integers and not np.isnan(offsets).any() else offsets


def counted_from(start: int, offsets: Array) -> Array:
    """Return ``start + offsets`` as new uint64 values without their repeats, on the offsets' device."""
    offsets = without_repeats(offsets)
    if not is_on_gpu(offsets):
        return _added(np, start, offsets)
    with working_on(offsets.device, [offsets]):
        return _added(import_cupy(), start, offsets)


def _added(xp: Any, start: int, offsets: Array) -> Array:
    if not offsets.size:
        return xp.empty(offsets.shape, np.uint64)
    greatest = min(_FARTHEST, POSITION_LIMIT - 1 - start)
    if offsets.dtype.kind in "iu":
        unsigned = (
            offsets.view(np.uint64) if offsets.dtype == np.int64 else offsets.astype(np.uint64, copy=False)
        )
        # Negative numbers have become 2**63 or more, so one pass checks both ends.
        if int(unsigned.max()) <= min(greatest, _FARTHEST - (offsets.dtype.kind == "i")):
            return xp.asarray(unsigned + np.uint64(start))
    elif offsets.dtype.kind == "O" and all(_is_integer(x) and 0 <= x <= greatest for x in offsets.flat):
        return _added(xp, start, offsets.astype(np.uint64))
    _refuse(to_host(offsets), start, greatest)


def _is_integer(item: object) -> bool:
    return isinstance(item, numbers.Integral) and not isinstance(item, bool)


def _refuse(offsets: Array, start: int, greatest: int) -> NoReturn:
    def first(is_bad: Any) -> str:
        index = tuple(map(int, np.unravel_index(np.argmax(is_bad), offsets.shape)))
        return f"{offsets.item(*index)!r}{at_index(index)}"

    if offsets.dtype.kind == "O":
        if not (is_integer := np.vectorize(_is_integer)(offsets)).all():
            raise TypeError(f"positions must be integers, got {first(~is_integer)}")
    elif offsets.dtype.kind not in "iu":
        is_fraction = np.floor(offsets) != offsets if offsets.dtype.kind == "f" else True
        raise TypeError(f"positions must be integers, got the {offsets.dtype} value {first(is_fraction)}")
    if np.any(is_outside := (offsets < 0) | (offsets > _FARTHEST)):
        raise ValueError(f"positions must be from 0 to 2**63, got {first(is_outside)}")
    raise ValueError(
        f"positions must be below {greatest + 1}, where the stream of a generator at position {start} ends, "
        f"got {first(offsets > greatest)}"
    )
