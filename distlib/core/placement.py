"""Where the parts of a sample lie in the stream."""

import math
from typing import Any

from distlib.core.arrays import Shape
from distlib.core.backend import Placement


def strides_of(shape: Shape) -> tuple[int, ...]:
    """Return the position strides of C order."""
    return tuple(math.prod(shape[axis + 1 :]) for axis in range(len(shape)))


def part_of(placement: Placement, whole: Shape, index: tuple[Any, ...]) -> Placement:
    """Return the placement of ``sample[index]``, for a lone Ellipsis or for integers and slices."""
    if index == (...,):
        return placement
    key, position, strides = placement
    picks: list[Any] = [
        range(n)[index[axis] if axis < len(index) else slice(None)] for axis, n in enumerate(whole)
    ]
    axes = list(zip(picks, strides or strides_of(whole), strict=True))
    if not isinstance(key, tuple):
        key = key[index_within(key.shape, index)]
    # Kernels add modulo 2**64, which serves a step backwards too.
    if isinstance(position, int):
        position = (position + sum(getattr(x, "start", x) * stride for x, stride in axes)) % 2**64
    else:
        position = position[index_within(position.shape, index)]
    return key, position, tuple(x.step * stride % 2**64 for x, stride in axes if isinstance(x, range))


def index_within(shape: Shape, index: tuple[Any, ...]) -> tuple[Any, ...]:
    """Return the index for an array that is broadcast along its axes of length one."""
    return tuple(
        i if n != 1 else slice(None) if isinstance(i, slice) else 0
        for n, i in zip(shape, index, strict=False)
    )
