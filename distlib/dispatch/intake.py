"""Takes in numbers and arrays as users hold them."""

import collections
import math
import numbers
import operator
import sys
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy import asarray, ndarray

from distlib._native import DefaultMode
from distlib.core.arrays import (
    GREATEST_COUNT,
    PLAIN_NUMBERS,
    Array,
    Shape,
    at_index,
    is_lazy,
    is_on_gpu,
    is_sparse,
    is_tensor,
    without_repeats,
)
from distlib.core.storage import READABLE
from distlib.core.symbols import Symbol
from distlib.gpu.ordering import borrowed, working_on
from distlib.gpu.runtime import import_cupy

_DLPACK_CUDA_DEVICES = (2, 13)  # kDLCUDA and kDLCUDAManaged
_SEQUENCES = (list, tuple, collections.deque)
_DOUBLES = frozenset((float, np.float64))


def _widened(number: Any) -> float:
    # Where subnormals are flushed, a narrow one would become zero.
    with DefaultMode():
        return float(number)


AS_PYTHON: dict[type, Callable[[Any], float]] = {
    **{np.dtype(letter).type: operator.index for letter in np.typecodes["AllInteger"]},
    np.bool_: bool,
    np.float16: _widened,
    np.float32: _widened,
    np.float64: float,
}
"""What turns each type of NumPy scalar into the equal Python number, many times sooner than its ``item``."""
_NUMBERS = PLAIN_NUMBERS.union(AS_PYTHON)


def to_host(array: Array) -> Array:
    """Return a GPU array's copy in host memory, and anything else as it is."""
    if not is_on_gpu(array):
        return array
    with working_on(array.device, [array]):
        return array.get()


def require_known_shape(lazy: Array, name: str) -> None:
    """Raise ValueError for a Dask array whose shape only a computation could tell."""
    if any(map(math.isnan, lazy.shape)):
        raise ValueError(
            f"{name} is a Dask array of unknown chunk sizes, with the shape {lazy.shape}: call its "
            "compute_chunk_sizes() first"
        )


def as_shape(value: Any, name: str) -> Shape:
    """Return a length or a sequence of them as a shape."""
    try:
        shape = tuple(map(operator.index, value if np.iterable(value) else [value]))
    except TypeError:
        raise TypeError(f"{name} must be an integer or a tuple of integers, got {value!r}") from None
    if shape and min(shape) < 0:
        raise ValueError(f"{name} must not be negative, got {value!r}")
    return shape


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
    if type(value) is list and _DOUBLES.issuperset(map(type, value)):
        return asarray(value)
    if type(value) is not ndarray and not is_on_gpu(value):
        with DefaultMode():
            value = _foreign_array(value, name)
    if value.dtype.kind in "biufO":
        return value
    if value.dtype.type.__module__ == "ml_dtypes":
        return value if is_on_gpu(value) else value.astype(np.float32)
    raise TypeError(f"{name} must hold real numbers, got {value.dtype} values: {value!r}")


def plain_number(value: Any, kind: Callable[[float], float]) -> float:
    """Return a Python or NumPy number as the equal of this kind, int or float. In any doubt, return NaN."""
    number: float = AS_PYTHON[type(value)](value) if type(value) in AS_PYTHON else value
    if type(number) is kind:
        return number
    if type(number) is int or type(number) is bool:
        return kind(number) if -GREATEST_COUNT <= number <= GREATEST_COUNT else math.nan
    # Where subnormals are flushed, they seem to be the whole number zero.
    return int(number) if type(number) is float and number and number.is_integer() else math.nan


def array_of_numbers(items: Sequence[Any]) -> Array | None:
    """Return what `as_array` does if these are all Python's or NumPy's numbers, and otherwise None."""
    if _DOUBLES.issuperset(map(type, items)):
        return asarray(items)
    if not _NUMBERS.issuperset(map(type, items)):
        return None
    with DefaultMode():
        return _array_of_items(items, "")


def as_operand(value: Any, name: str) -> Array:
    """Return what a kernel can read: a float for a scalar in host memory, else an array."""
    if type(value) is float:
        return value
    if type(value) is int:
        return float(value) if -GREATEST_COUNT <= value <= GREATEST_COUNT else _to_float(value, name)
    if type(value) is ndarray and value.ndim and value.dtype in READABLE:
        return value
    if type(value) in AS_PYTHON:
        return as_operand(AS_PYTHON[type(value)](value), name)
    if type(value) is Symbol:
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
    if isinstance(value, _SEQUENCES):
        return _array_of_items(value, name)
    if is_lazy(value):
        # Dask's own conversion would drop a mask.
        return as_array(value.compute(), name)
    if is_sparse(value):
        return value.toarray()
    if is_tensor(value):
        torch = sys.modules["torch"]
        if value.requires_grad and torch.is_grad_enabled():
            raise TypeError(
                f"{name} requires grad, but no gradient would flow to it: use the laws of distlib.torch. "
                "If none is meant to, detach it, or work under torch.no_grad()"
            )
        # Forward mode goes on under torch.no_grad().
        if torch.autograd.forward_ad.unpack_dual(value).tangent is not None:
            raise TypeError(
                f"{name} has a tangent, but no gradient would flow from it: use the laws of distlib.torch. "
                "If none is meant to, detach it"
            )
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
    if not kinds <= _NUMBERS:
        # NumPy would read a row's data and drop its mask.
        items = [x if x is None or np.isscalar(x) else to_host(as_array(x, name))[()] for x in items]
    array = _rectangular(items, name)
    # Among floats, NumPy rounds an integer past 2**53, perhaps onto the greatest count.
    if not kinds <= _DOUBLES and array.dtype == np.float64 and _may_be_rounded(items, array):
        return np.asarray(items, object)
    return array


def _may_be_rounded(items: Sequence[Any], array: Array) -> bool:
    is_far = abs(array) >= GREATEST_COUNT
    return bool(is_far.any()) and not all(isinstance(x, float) for x in np.asarray(items, object)[is_far])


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
