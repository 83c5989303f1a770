"""What keeps a framework's narrow types from rounding a draw, a point or a probability onto an edge."""

import math

import numpy as np

from distlib.core.arrays import Array
from distlib.core.storage import Storage
from distlib.core.symbols import trace_of
from distlib.dispatch.devices import device_of
from distlib.dispatch.kernels import in_doubles
from distlib.flat.arrays import clipped, module_of, where
from distlib.flat.chunks import computing_on


def hold_within(draws: Array, storage: Storage, low: Array, high: Array, is_open: bool) -> None:
    """Move each draw that has rounded past an end of its support, or onto an open one, just inside."""
    xp, least = module_of(draws), _least_normal(storage)
    with computing_on(device_of((draws,)) or "cpu", (draws, low, high)):
        # A bfloat16 is the upper half of a float32, and may have no dtype here.
        halves = draws.view(np.uint16) if storage.name == "bfloat16" else None
        reals = draws if halves is None else xp.asarray(halves.astype(np.uint32) << 16).view(np.float32)
        # Few need it, but to pick them out would wait for a GPU.
        chosen: Array = ...
        if xp is np:
            chosen = (reals <= low + least) | (reals >= high - least)
            if not chosen.any():
                return
            low, high = (np.broadcast_to(x, reals.shape)[chosen] for x in (low, high))
        reals[chosen] = reals[chosen].clip(*_bounds(low, high, storage, is_open))
        if halves is not None:
            halves[...] = reals.view(np.uint32) >> 16


def held_within(draws: Array, storage: Storage, low: Array, high: Array, is_open: bool) -> Array:
    """Return float64 draws that `hold_within` would leave as they are, once they are rounded to a type."""
    held = clipped(draws, *_bounds(low, high, storage, is_open))
    if not trace_of(low, high):
        return held
    # A program then finds the bounds of ends that move only for the tiles that need them.
    margin = abs(draws) * (4 / storage.greatest_whole) + _least_normal(storage)
    is_near = (draws - low <= margin) | (high - draws <= margin) | (abs(draws) >= storage.greatest)
    return where(is_near, held, draws)


def onto_end(x: Array, end: Array, side: int | None, storage: Storage) -> Array:
    """Return the low (0) or high (1) end for a point that is past it only by the end's own rounding.

    With no side, the end is an atom, which takes the points on both.
    """
    with in_doubles(x, end) as (_, (x, end)):
        excess = abs(x - end) if side is None else x - end if side else end - x
        return where((excess > 0) & (excess < np.inf) & (excess <= abs(end) / storage.greatest_whole), end, x)


def off_edges(p: Array, storage: Storage, is_probability: bool) -> Array:
    """Put the nearest number inside for each 0, and for each probability of 1."""
    with in_doubles(p) as (_, (p,)):
        p = where(p == 0, _least_normal(storage), p)
        return where(p == 1, 1 - 1 / storage.greatest_whole, p) if is_probability else p


def _bounds(low: Array, high: Array, storage: Storage, is_open: bool) -> tuple[Array, Array]:
    with in_doubles(low, high) as (_, (low, high)):
        low, high = _first_from(low, storage, is_open), -_first_from(-high, storage, is_open)
        # The type may have no number between them.
        return where(low <= high, low, -math.inf), where(low <= high, high, math.inf)


def _first_from(end: Array, storage: Storage, is_open: bool) -> Array:
    """Return the least finite number of a type that is above a low end, or else at it if that is closed."""
    if is_open:
        end = np.maximum(np.nextafter(end, math.inf), -storage.greatest)
    fraction, exponent = np.frexp(end)
    first = np.ldexp(np.ceil(fraction * storage.greatest_whole) / storage.greatest_whole, exponent)
    # XLA takes a subnormal for zero, and its reciprocal overflows anywhere.
    least = _least_normal(storage)
    return where(abs(first) < least, least, first) if is_open else first


def _least_normal(storage: Storage) -> float:
    # Not from the least subnormal, which is zero on a thread of XLA's.
    return math.ldexp(1.0, 2 - math.frexp(storage.greatest)[1])
