"""The one interface that the CPU and the GPU offer."""

from collections.abc import Callable
from typing import Any, Protocol, TypeAlias

from distlib._native import Kernel
from distlib.core.arrays import Array, Shape
from distlib.core.storage import Storage

# The bits of a kernel's variant; mirrored in function.hpp.
UPPER, LOG, PLANES, SIGNED = 1, 2, 4, 8

Key: TypeAlias = tuple[int, ...]
Placement: TypeAlias = tuple[Any, Any, tuple[int, ...] | None]
"""A `Key`, the first position, and each axis's position stride (None for C order).

Either of the first two may be an array that has an axis for each of the sample's, and broadcasts against it.
Keys are on the host, with three uint32 words along one more axis. Positions are uint64, on the host or the
GPU that draws, and the strides count on from them.
"""


def event_ranks(kernel: Kernel) -> list[int]:
    """Return how many event axes each operand of a row kernel has, and then its output."""
    return list(map(int, kernel.parameters))


class Backend(Protocol):
    """Runs kernels on one device. Operands are floats or host arrays, or for a GPU any arrays."""

    def empty(self, shape: Shape, storage: Storage) -> Array:
        """Allocate an array on this device."""

    def evaluate(self, kernel: Kernel, variant: int, shape: Shape, operands: tuple[Array, ...]) -> Array:
        """Return a function's values as a new float64 array, with any `PLANES` along a first axis."""

    def sample(
        self,
        kernel: Kernel,
        out: Array,
        storage: Storage,
        operands: tuple[Array, ...],
        place: Callable[[int], Placement],
    ) -> None:
        """Fill `out` with draws. `place` takes its size, and is called once nothing can refuse any more."""

    def fill_rows(
        self,
        kernel: Kernel,
        out: Array,
        storage: Storage,
        operands: tuple[Array, ...],
        place: Callable[[int], Placement],
        scratch: int,
    ) -> None:
        """Run a row kernel with a workspace of `scratch` Reals. `place` takes the size of the batch."""
