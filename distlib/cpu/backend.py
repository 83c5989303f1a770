"""Runs kernels on the CPU."""

import math
import os
from collections.abc import Callable

import numpy as np

from distlib._native import MOST_LANES, Kernel, setting
from distlib.core.arrays import Array, Shape
from distlib.core.backend import PLANES, Placement, event_ranks
from distlib.core.storage import Storage

# No kernel starts threads for this few elements, so such calls need not ask how many there may be.
SMALL = 1024
_MOST_THREADS = 4096


def default_threads() -> int:
    """Return ``DISTLIB_NUM_THREADS``, else the number of cores that the process may use."""
    if text := setting("DISTLIB_NUM_THREADS"):
        if not text.strip().isdecimal() or int(text) < 1:
            raise ValueError(f"DISTLIB_NUM_THREADS must be a whole number of at least 1, got {text!r}")
        return int(text)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Cpu:
    """The CPU's `distlib.core.backend.Backend`."""

    def __init__(self, threads: int | None) -> None:
        self._threads = threads

    def empty(self, shape: Shape, storage: Storage) -> Array:
        """Allocate a NumPy array."""
        return np.empty(shape, storage.dtype)

    def evaluate(self, kernel: Kernel, variant: int, shape: Shape, operands: tuple[Array, ...]) -> Array:
        """Return a function's values."""
        out = first = np.empty((kernel.planes, *shape) if variant & PLANES else shape)
        if variant & PLANES:
            first = out[0, ...]
        kernel.run(variant, first, operands, threads_for(first.size, self._threads))
        return out

    def sample(
        self,
        kernel: Kernel,
        out: Array,
        storage: Storage,
        operands: tuple[Array, ...],
        place: Callable[[int], Placement],
    ) -> None:
        """Fill a host array with draws."""
        if not isinstance(out, np.ndarray):
            raise ValueError("out is on a GPU, but the generator's device is the CPU")
        threads = threads_for(out.size, self._threads)
        kernel.run(place(out.size), (out, storage.code), operands, threads)

    def fill_rows(
        self,
        kernel: Kernel,
        out: Array,
        storage: Storage,
        operands: tuple[Array, ...],
        place: Callable[[int], Placement],
        scratch: int,
    ) -> None:
        """Fill a host array with a row kernel's results."""
        if not isinstance(out, np.ndarray):
            raise ValueError("out is on a GPU, but the generator's device is the CPU")
        threads = 1
        if out.size > MOST_LANES:
            packs = -(-math.prod(out.shape[: out.ndim - event_ranks(kernel)[-1]]) // MOST_LANES)
            # A few rows can be much work, so the clock alone decides whether threads start.
            threads = min(self._threads or default_threads(), packs, _MOST_THREADS) if packs > 1 else 1
        kernel.run_rows(place, (out, storage.code), operands, scratch, threads)


def threads_for(size: int, most: int | None) -> int:
    """Return how many threads a call on this many elements may use."""
    return 1 if size <= SMALL else min(most or default_threads(), _MOST_THREADS)
