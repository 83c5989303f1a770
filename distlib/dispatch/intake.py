"""Takes in numbers and arrays as users hold them."""

import collections
import math
import numbers
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from distlib._native import DefaultMode
from distlib.core.arrays import (
    GREATEST_COUNT,
    PLAIN_NUMBERS,
    Array,
    Shape,
    at_index,
    is_lazy,
    is_on_gpu,
    is_tensor,
    without_repeats,
)
from distlib.core.storage import READABLE
from distlib.gpu.ordering import borrowed, working_on
from distlib.gpu.runtime import import_cupy

_DLPACK_CUDA_DEVICES = (2, 13)  # kDLCUDA and kDLCUDAManaged


def to_host(array: Array) -> Array:
    """Return a GPU array's copy in host memory, and anything else as it is."""
    if not is_on_gpu(array):
        return array
    with working_on(array.device, [array]):
        return array.get()


def foreign_gpu_array(value: Any) -> Array | None:
    """Return a CuPy view of another library's GPU array, ordered after that library's work on it."""
    try:
        is_on_cuda = (
            hasattr(value, "__dlpack_device__") and value.__dlpack_device__()[0] in _DLPACK_CUDA_DEVICES
        )
    except BufferError:
        # A JAX array that is spread over several devices, which only a copy can gather.
        return None
    if is_on_cuda:
        return borrowed(import_cupy().from_dlpack(value), from_tensor=is_tensor(value))
    if hasattr(value, "__cuda_array_interface__"):
        return borrowed(import_cupy().asarray(value), from_tensor=False)
    return None


def as_array(value: Any, name: str) -> Array:
    """Return real numbers as a NumPy or CuPy array, in their own dtype. What is missing becomes NaN."""
    if type(value) is not np.ndarray and not is_on_gpu(value):
        with DefaultMode():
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
    with DefaultMode():
        return _readable(as_array(value, name), name)


def _readable(array: Array, name: str) -> Array:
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


def _foreign_array(value: Any, name: str) -> Array:
    if isinstance(value, list | tuple | collections.deque):
        return _array_of_items(value, name)
    if is_lazy(value):
        # Dask's own conversion would drop a mask.
        return as_array(value.compute(), name)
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
    return _rectangular(value, name)


def _array_of_items(items: Sequence[Any], name: str) -> Array:
    kinds = set(map(type, items))
    if not kinds <= PLAIN_NUMBERS:
        # NumPy would read a row's data and drop its mask.
        items = [x if x is None or np.isscalar(x) else to_host(as_array(x, name))[()] for x in items]
    array = _rectangular(items, name)
    # Among floats, NumPy rounds 2**53 + 1 onto the greatest count.
    if kinds != {float} and array.dtype == np.float64 and (abs(array) == GREATEST_COUNT).any():
        return np.asarray(items, object)
    return array


def _rectangular(value: Any, name: str) -> Array:
    try:
        return np.asarray(value)
    except ValueError as error:
        raise ValueError(f"{name} is not a rectangular array: {error}") from None


def _to_float(item: Any, name: str, index: Shape = ()) -> float:
    is_real = isinstance(item, (np.bool_, numbers.Real, getattr(sys.modules.get("decimal"), "Decimal", ())))
    # To NumPy, a duration is an integer.
    if is_real and not isinstance(item, np.timedelta64):
        try:
            rounded = float(item)
        except OverflowError:
            return -math.inf if item < 0 else math.inf
        # What lies past the greatest count must not round back onto it.
        is_past = abs(rounded) == GREATEST_COUNT and not -GREATEST_COUNT <= item <= GREATEST_COUNT
        return math.copysign(GREATEST_COUNT + 2, rounded) if is_past else rounded
    missing = (
        getattr(sys.modules.get(module), mark, None)
        for module, mark in (("pandas", "NA"), ("numpy.ma", "masked"))
    )
    # None stands for a missing element, but is no array by itself.
    is_missing = bool(index) if item is None else any(item is mark for mark in missing)
    if is_missing:
        return math.nan
    raise TypeError(f"{name} must hold real numbers, got {item!r}{at_index(index)}")
