"""Takes in what a law is given. A tensor is converted at each use, since an optimiser changes it in place."""

from collections.abc import Sequence
from typing import Any

import numpy as np

import torch
from distlib.core.arrays import GREATEST_COUNT
from distlib.dispatch.intake import as_array
from torch import Tensor


def tensor_if_typed(value: Any, name: str) -> Any:
    """Return a tensor for whatever has a dtype, within lists too, and plain numbers as they are."""
    if isinstance(value, Tensor):
        if value.is_complex():
            raise TypeError(f"{name} must hold real numbers, got {value.dtype} values")
        return value
    if isinstance(value, int | float):
        return value
    if isinstance(value, list | tuple):
        return [tensor_if_typed(x, name) for x in value]
    if type(value) is np.ndarray and torch.compiler.is_compiling():
        x = torch.as_tensor(value)
        # NumPy's float64 is a Python float, but torch.compile shows it as an array of no axes.
        return value if x.dtype == torch.float64 and not x.dim() else tensor_if_typed(x.clone(), name)
    array = as_array(value, name)
    if isinstance(array, np.ndarray):
        array = np.array(array, float if array.dtype.char in "Og" else array.dtype.newbyteorder("="))
    return torch.as_tensor(array)


def tensors_in(values: list[Any]) -> list[Tensor]:
    """Return the tensors in lists of any depth."""
    found = []
    for x in values:
        if isinstance(x, Tensor):
            found.append(x)
        elif isinstance(x, list):
            found += tensors_in(x)
    return found


def device_among(tensors: Sequence[Tensor]) -> Any:
    """Return the device that these compute on, or None. As elsewhere, one number on the CPU goes with any."""
    for x in tensors:
        if x.dim() or not x.is_cpu:
            return x.device
    return tensors[0].device if tensors else None


def converted(value: Any, name: str, dtype: Any, device: Any) -> Tensor:
    """Return a tensor on this device, of this dtype, or for None of one that rounds nothing."""
    if isinstance(value, Tensor):
        is_there = device is None or value.device == device
        if is_there and (dtype is None or value.dtype == dtype):
            return value
        if value.dim() and not is_there:
            raise ValueError(f"{name} is on {value.device}, but the law is on {device}")
        return value.to(device=device, dtype=dtype)
    is_compiling = torch.compiler.is_compiling()
    if isinstance(value, list) and value and (is_compiling or tensors_in(value)):
        return torch.stack([converted(x, name, dtype or torch.float64, device) for x in value])
    if isinstance(value, np.ndarray):
        return torch.as_tensor(value).to(device=device, dtype=dtype, copy=True)
    if is_compiling and isinstance(value, float):
        # A factor stays an input of the graph, where torch.tensor would have it compiled for each value.
        return (torch.ones((), dtype=torch.float64, device=device) * value).to(dtype=dtype)
    is_whole = isinstance(value, int) and abs(value) <= GREATEST_COUNT + 1
    return torch.tensor(value, dtype=dtype or (torch.int64 if is_whole else torch.float64), device=device)
