"""Calls an elementwise function on whichever device holds its operands."""

import contextlib
import sys
from collections.abc import Iterator
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any

import numpy as np

from distlib._native import DefaultMode, Kernel
from distlib.core.arrays import Array, Values, broadcast_shape, without_repeats
from distlib.core.backend import PLANES
from distlib.core.symbols import Symbol
from distlib.core.tracing import untraced
from distlib.cpu.instruction_sets import KERNELS
from distlib.dispatch.devices import backend_for, device_of, gpu_named
from distlib.dispatch.intake import as_operand
from distlib.dispatch.labels import labels_of, matched

if TYPE_CHECKING:
    from distlib.dispatch.domains import Domain

_PLAIN = frozenset((float, int, np.ndarray))
_NUMBERS = (float, bool, np.bool_)
THREADS: ContextVar[int | None] = ContextVar("threads", default=None)
"""The most threads for kernels that are called without a number of their own."""


def evaluate(
    kernel: Kernel,
    variant: int,
    operands: tuple[Array, ...],
    names: tuple[str, ...],
    threads: int | None = None,
) -> Array:
    """Return the kernel's float64 values over the broadcast operands, which errors call by their `names`.

    The `PLANES` of a result come as a tuple.
    """
    for operand in operands:
        if type(operand) is Symbol:
            if variant & PLANES:
                return operand.trace.planes(kernel.name, *operands, variant=variant, count=kernel.planes)
            return operand.trace.step(kernel.name, *operands, variant=variant)
        if type(operand) is not float:
            break
    else:
        if not variant & PLANES:
            return np.float64(kernel.run_on_scalars(variant, operands))
    backend = backend_for(device_of(operands) or "cpu", threads or THREADS.get())
    values = backend.evaluate(kernel, variant, broadcast_shape(operands, names), operands)
    return tuple(values[plane] for plane in range(kernel.planes)) if variant & PLANES else values


def call(function: str, /, **arguments: Any) -> Array:
    """Return the values of an exported C++ function, whose arguments are given in its order.

    A struct of several numbers is a tuple, as an argument and as a result.
    """
    names: tuple[str, ...] = ()
    operands: tuple[Array, ...] = ()
    for name, value in arguments.items():
        for plane in value if isinstance(value, tuple) else (value,):
            names += (name,)
            operands += (float(plane) if isinstance(plane, _NUMBERS) else as_operand(plane, name),)
    kernel = KERNELS[f"FunctionKernel<{function}>"]
    return evaluate(kernel, PLANES if kernel.planes > 1 else 0, operands, names)


@untraced
def call_checked(kernel: str, variant: int, /, **arguments: tuple[Any, "Domain"]) -> Values:
    """Return a kernel's values for a user's arguments, which are given in its order with their domains."""
    if not _PLAIN.issuperset([type(value) for value, _ in arguments.values()]):
        matched(*(labels_of(value, name) for name, (value, _) in arguments.items()))
    operands = tuple(domain.argument(name, value) for name, (value, domain) in arguments.items())
    values: Values = evaluate(KERNELS[kernel], variant, operands, tuple(arguments))
    return values


@contextlib.contextmanager
def in_doubles(*operands: Array) -> Iterator[tuple[Any, list[Array]]]:
    """Give NumPy or CuPy, and the operands as its float64 values without their repeats, on one device.

    All arithmetic on arrays that may be on a GPU goes in here. It may overflow quietly, and keeps
    subnormals.
    """
    if not (device := device_of(operands)):
        with np.errstate(all="ignore"), DefaultMode():
            yield np, [x if type(x) is Symbol else _host_doubles(x) for x in operands]
        return
    gpu, cupy = gpu_named(device), sys.modules["cupy"]
    with gpu.working_on(operands):
        here = [cupy.asarray(gpu.fetched(x)) for x in operands]
        yield cupy, [x if x.dtype == np.float64 else call("identity", x=x) for x in here]


def _host_doubles(x: Array) -> Array:
    return np.asarray(x if type(x) is float else without_repeats(x), float)[()]
