"""What kind of array a value is, and its shape, without importing the library that made it."""

import math
import sys
from collections.abc import Iterator, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = Any
"""A NumPy or CuPy array, or a scalar."""
Values: TypeAlias = NDArray[np.float64]
"""A result's public type. Scalars and CuPy arrays, which also occur, have the same operations."""
Shape: TypeAlias = tuple[int, ...]

GREATEST_COUNT = 2**53
PLAIN_NUMBERS = {float, int, bool}


def is_on_gpu(array: object) -> bool:
    """Return whether this is a CuPy array, without importing CuPy."""
    cupy = sys.modules.get("cupy")
    return cupy is not None and isinstance(array, cupy.ndarray)


def is_tensor(array: object) -> bool:
    """Return whether this is a PyTorch tensor, without importing PyTorch."""
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(array, torch.Tensor)


def is_sparse(value: object) -> bool:
    """Return whether this is one of SciPy's sparse arrays or matrices, without importing SciPy."""
    sparse = sys.modules.get("scipy.sparse")
    return sparse is not None and bool(sparse.issparse(value))


def is_lazy(value: object) -> bool:
    """Return whether this is a Dask array, without importing Dask."""
    dask_array = sys.modules.get("dask.array")
    return dask_array is not None and isinstance(value, getattr(dask_array, "Array", ()))


def without_repeats(array: Array) -> Array:
    """Return the view that has length one along each broadcast axis."""
    # NumPy gives every axis of an empty array the stride 0.
    if 0 not in array.strides or not array.size:
        return array
    return array[tuple(slice(None) if stride else slice(1) for stride in array.strides)]


def broadcast_shape(operands: Sequence[Array], names: tuple[str, ...]) -> Shape:
    """Return the shape that the operands broadcast to, or raise an error that names them."""
    shape: Shape = ()
    try:
        for operand in operands:
            if type(operand) is not float and operand.shape != shape and operand.shape != (1,) * len(shape):
                shape = np.broadcast_shapes(shape, operand.shape) if shape else operand.shape
    except ValueError:
        return broadcast_named(
            [(name, getattr(x, "shape", ())) for name, x in zip(names, operands, strict=True)]
        )
    return shape


def broadcast_named(shapes: Sequence[tuple[str, Shape]]) -> Shape:
    """Return the shape that these broadcast to, or raise an error that names them."""
    whole: Shape = ()
    try:
        for _, shape in shapes:
            if shape and shape != whole:
                whole = np.broadcast_shapes(whole, shape) if whole else tuple(shape)
    except ValueError:
        listed = ", ".join(f"{name} {shape}" for name, shape in shapes)
        raise ValueError(f"the shapes do not broadcast together: {listed}") from None
    return whole


def at_index(index: Shape) -> str:
    """Return the words that place an element in an error message."""
    return f" at index {index[0] if len(index) == 1 else index}" if index else ""


def chunks_of(shape: Shape, limit: int) -> Iterator[tuple[Any, ...]]:
    """Yield indices that cover an array in C order, each with at most `limit` elements."""
    if math.prod(shape) <= limit:
        yield (...,)
    elif rows := limit // math.prod(shape[1:]):
        yield from ((slice(start, start + rows),) for start in range(0, shape[0], rows))
    else:
        yield from ((row, *rest) for row in range(shape[0]) for rest in chunks_of(shape[1:], limit))
