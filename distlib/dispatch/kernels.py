"""Calls an elementwise function on whichever device holds its operands."""

import contextlib
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from distlib._native import DefaultMode, Kernel
from distlib.core.arrays import Array, broadcast_shape, without_repeats
from distlib.core.tracing import untraced
from distlib.cpu.instruction_sets import KERNELS
from distlib.dispatch.devices import backend_for, device_of, gpu_named
from distlib.dispatch.intake import as_operand

if TYPE_CHECKING:
    from distlib.dispatch.domains import Domain

# The bits of a kernel's variant; mirrored in special/tail.hpp.
UPPER = 1
LOG = 2


def evaluate(
    kernel: Kernel,
    variant: int,
    operands: tuple[Array, ...],
    names: tuple[str, ...],
    threads: int | None = None,
) -> Array:
    """Return the kernel's float64 values over the broadcast operands, which errors call by their `names`."""
    for operand in operands:
        if type(operand) is not float:
            shape = broadcast_shape(operands, names)
            return backend_for(device_of(operands) or "cpu", threads).evaluate(
                kernel, variant, shape, operands
            )
    return np.float64(kernel.run_on_scalars(variant, operands))


def call(function: str, /, **arguments: Any) -> Array:
    """Return the values of an exported C++ function, whose arguments are given in its order."""
    operands = tuple(as_operand(value, name) for name, value in arguments.items())
    return evaluate(KERNELS[f"FunctionKernel<{function}>"], 0, operands, tuple(arguments))


@untraced
def call_checked(kernel: str, variant: int, /, **arguments: tuple[Any, "Domain"]) -> Array:
    """Return a kernel's values for a user's arguments, which are given in its order with their domains."""
    operands = tuple(domain.argument(name, value) for name, (value, domain) in arguments.items())
    return evaluate(KERNELS[kernel], variant, operands, tuple(arguments))


@contextlib.contextmanager
def in_doubles(*operands: Array) -> Iterator[tuple[Any, list[Array]]]:
    """Give NumPy or CuPy, and the operands as its float64 values without their repeats, on one device.

    All arithmetic on arrays that may be on a GPU goes in here. It may overflow quietly, and keeps
    subnormals.
    """
    if not (device := device_of(operands)):
        with np.errstate(all="ignore"), DefaultMode():
            yield np, [np.asarray(x if type(x) is float else without_repeats(x), float)[()] for x in operands]
        return
    gpu, cupy = gpu_named(device), sys.modules["cupy"]
    with gpu.working_on(operands):
        here = [cupy.asarray(gpu.fetched(x)) for x in operands]
        yield cupy, [x if x.dtype == np.float64 else call("identity", x=x) for x in here]
