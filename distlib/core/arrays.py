"""Takes in numbers and arrays as users hold them."""

import decimal
import math
import numbers
import sys
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from distlib.core.storage import READABLE
from distlib.gpu.ordering import borrowed, working_on
from distlib.gpu.runtime import import_cupy

Array: TypeAlias = Any
"""A NumPy or CuPy array, or a scalar."""
Shape: TypeAlias = tuple[int, ...]

GREATEST_COUNT = 2**53
_DLPACK_CUDA_DEVICES = (2, 13)


def is_on_gpu(array: object) -> bool:
    """Return whether this is a CuPy array, without importing CuPy."""
    cupy = sys.modules.get("cupy")
    return cupy is not None and isinstance(array, cupy.ndarray)


def is_tensor(array: object) -> bool:
    """Return whether this is a PyTorch tensor, without importing PyTorch."""
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(array, torch.Tensor)


def to_host(array: Array) -> Array:
    """Return a GPU array's copy in host memory, and anything else as it is."""
    if not is_on_gpu(array):
        return array
    with working_on(array.device, [array]):
        return array.get()


def foreign_gpu_array(value: Any) -> Array | None:
    """Return a CuPy view of another library's GPU array, ordered after that library's work on it."""
    if hasattr(value, "__dlpack_device__") and value.__dlpack_device__()[0] in _DLPACK_CUDA_DEVICES:
        return borrowed(import_cupy().from_dlpack(value), from_tensor=is_tensor(value))
    if hasattr(value, "__cuda_array_interface__"):
        return borrowed(import_cupy().asarray(value), from_tensor=False)
    return None


def as_array(value: Any, name: str) -> Array:
    """Return real numbers as a NumPy or CuPy array, in their own dtype. What is missing becomes NaN."""
    if type(value) is not np.ndarray and not is_on_gpu(value):
        value = _foreign_array(value, name)
    if value.dtype.kind in "biufO":
        return value
    if value.dtype.type.__module__ == "ml_dtypes":
        return value if is_on_gpu(value) else value.astype(np.float32)
    raise TypeError(f"{name} must hold real numbers, got {value.dtype} values: {value!r}")


def as_operand(value: Any, name: str) -> Array:
    """Return what a kernel can read: a float for a scalar in host memory, else an array."""
    if type(value) is float:
        return value
    if type(value) is int:
        return float(value) if -GREATEST_COUNT <= value <= GREATEST_COUNT else _to_float(value, name)
    if type(value) is np.ndarray and value.ndim and value.dtype in READABLE:
        return value
    array = as_array(value, name)
    if array.ndim == 0 and not is_on_gpu(array):
        return _to_float(array.item(), name)
    if array.dtype in READABLE or is_on_gpu(array):
        return array
    source = without_repeats(array)
    if array.dtype.kind == "O":
        converted = np.empty(source.shape)
        for index, item in np.ndenumerate(source):
            converted[index] = _to_float(item, name, index)
    else:
        with np.errstate(over="ignore"):
            converted = source.astype(
                np.float64 if array.dtype.kind == "f" else array.dtype.newbyteorder("=")
            )
    return np.broadcast_to(converted, array.shape)


def without_repeats(array: Array) -> Array:
    """Return the view that has length one along each broadcast axis."""
    if 0 not in array.strides:
        return array
    return array[tuple(slice(None) if stride else slice(1) for stride in array.strides)]


def broadcast_shape(operands: Sequence[Array], names: tuple[str, ...]) -> Shape:
    """Return the shape that the operands broadcast to, or raise an error that names them."""
    shape: Shape = ()
    try:
        for operand in operands:
            if type(operand) is not float and operand.shape != shape:
                shape = np.broadcast_shapes(shape, operand.shape) if shape else operand.shape
    except ValueError:
        listed = ", ".join(
            f"{name} {getattr(x, 'shape', ())}" for name, x in zip(names, operands, strict=True)
        )
        raise ValueError(f"the shapes do not broadcast together: {listed}") from None
    return shape


def at_index(index: Shape) -> str:
    """Return the words that place an element in an error message."""
    return f" at index {index[0] if len(index) == 1 else index}" if index else ""


def _foreign_array(value: Any, name: str) -> Array:
    if is_tensor(value):
        value = value.detach().resolve_neg()
        if value.is_floating_point() and str(value.dtype) not in (
            "torch.float64",
            "torch.float32",
            "torch.float16",
        ):
            value = value.float()
    if hasattr(value, "mask") and isinstance(value, np.ma.MaskedArray) and np.ma.is_masked(value):
        return np.where(value.mask, np.nan, value.data)
    if (view := foreign_gpu_array(value)) is not None:
        return view
    try:
        return np.asarray(value)
    except ValueError as error:
        raise ValueError(f"{name} is not a rectangular array: {error}") from None


def _to_float(item: Any, name: str, index: Shape = ()) -> float:
    if isinstance(item, int | np.integer) and abs(int(item)) == GREATEST_COUNT + 1:
        # This would round back onto the greatest valid count.
        return math.copysign(GREATEST_COUNT + 2, item)
    if isinstance(item, int | float | np.bool_ | numbers.Real | decimal.Decimal):
        try:
            return float(item)
        except OverflowError:
            return -math.inf if item < 0 else math.inf
    if index and (item is None or item is getattr(sys.modules.get("pandas"), "NA", None)):
        return math.nan
    raise TypeError(f"{name} must hold real numbers, got {item!r}{at_index(index)}")
