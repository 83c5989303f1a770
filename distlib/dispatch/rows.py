"""Calls a row kernel, whose operands and results have event axes after those of the batch."""

import math
from collections.abc import Callable
from typing import Protocol

from distlib.core.arrays import Array, Shape, broadcast_named
from distlib.core.backend import Placement, event_ranks
from distlib.core.storage import FLOAT64, Storage, storage_of
from distlib.core.symbols import trace_of
from distlib.cpu.instruction_sets import ROW_KERNELS
from distlib.dispatch.devices import backend_for, device_of
from distlib.dispatch.intake import as_operand
from distlib.dispatch.kernels import THREADS


class _Context(Protocol):
    @property
    def device(self) -> str: ...
    @property
    def threads(self) -> int | None: ...
    @property
    def place(self) -> Callable[[int], Placement]: ...


def call_rows(
    function: str,
    event: Shape = (),
    /,
    *,
    out: Array = None,
    scratch: int = 0,
    threads: int | None = None,
    **arguments: Array,
) -> Array:
    """Return the float64 results of an exported C++ function, on the device of its arguments.

    Parameters
    ----------
    function : str
        Its name.
    event : tuple of int
        The shape of one result.
    out : array, optional
        Takes the results instead, in its own element type.
    scratch : int
        The length of its workspace.
    threads : int, optional
        The most that it may use.
    **arguments
        In its order. Their batch axes broadcast together. The caller checks the lengths of the others.
    """
    kernel = ROW_KERNELS[function]
    if trace := trace_of(*arguments.values()):
        return trace.step(kernel.name, *arguments.values(), width=math.prod(event), scratch=scratch)
    operands = tuple(_readable(x, name) for name, x in arguments.items())
    backend = backend_for(device_of(operands) or "cpu", threads or THREADS.get())
    if out is None:
        batches = [
            (name, x.shape[: x.ndim - rank])
            for name, x, rank in zip(arguments, operands, event_ranks(kernel), strict=False)
            if type(x) is not float and x.ndim > rank
        ]
        out = backend.empty(
            (batches[0][1] if len(batches) == 1 else broadcast_named(batches)) + event, FLOAT64
        )
    backend.fill_rows(kernel, out, storage_of(out.dtype), operands, unplaced, scratch)
    return out


def sample_rows(
    function: str, out: Array, storage: Storage, context: _Context, *operands: Array, scratch: int = 0
) -> None:
    """Fill `out` with the draws of an exported C++ function, each of which takes one position.

    For the CPU the operands must be in host memory.
    """
    readable = tuple(_readable(x, "an operand") for x in operands)
    backend = backend_for(context.device, context.threads)
    backend.fill_rows(ROW_KERNELS[function], out, storage, readable, context.place, scratch)


def unplaced(_size: int) -> Placement:
    """Stand in for the placement of a kernel that draws nothing."""
    return (0, 0, 0), 0, None


def _readable(value: Array, name: str) -> Array:
    """Unlike the elementwise kernels, these read a host array of bfloat16 as it is."""
    is_bfloat16 = getattr(value, "ndim", 0) and value.dtype.kind == "V" and value.dtype.name == "bfloat16"
    return value if is_bfloat16 else as_operand(value, name)
