"""Calls an elementwise function on whichever device holds its operands."""

from typing import Any

import numpy as np

from distlib._native import Kernel
from distlib.core.arrays import Array, as_operand, broadcast_shape
from distlib.core.devices import backend_for, device_of
from distlib.core.domains import Domain
from distlib.cpu.instruction_sets import KERNELS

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


def call_checked(kernel: str, variant: int, /, **arguments: tuple[Any, Domain]) -> Array:
    """Return a kernel's values for a user's arguments, which are given in its order with their domains."""
    operands = tuple(domain.argument(name, value) for name, (value, domain) in arguments.items())
    return evaluate(KERNELS[kernel], variant, operands, tuple(arguments))
