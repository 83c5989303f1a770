"""Runs kernels on the CPU."""

import os
from collections.abc import Callable

import numpy as np

from distlib._native import Kernel
from distlib.core.arrays import Array, Shape, to_host, without_repeats
from distlib.core.backend import Placement
from distlib.core.storage import FLOAT64, Storage, storage_of

# No kernel starts threads for this few elements, so such calls need not ask how many there may be.
_SMALL = 1024
_MOST_THREADS = 4096


def default_threads() -> int:
    """Return ``DISTLIB_NUM_THREADS``, else the number of cores that the process may use."""
    if setting := os.environ.get("DISTLIB_NUM_THREADS"):
        if not setting.strip().isdecimal() or int(setting) < 1:
            raise ValueError(f"DISTLIB_NUM_THREADS must be a whole number of at least 1, got {setting!r}")
        return int(setting)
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
        out = np.empty(shape)
        kernel.run(variant, (out, FLOAT64.code), _described(operands), self._threads_for(out.size))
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
        described, threads = _described(operands), self._threads_for(out.size)
        kernel.run(place(out.size), (out, storage.code), described, threads)

    def _threads_for(self, size: int) -> int:
        return 1 if size <= _SMALL else min(self._threads or default_threads(), _MOST_THREADS)


def _described(operands: tuple[Array, ...]) -> tuple[float | tuple[object, int], ...]:
    return tuple(
        [
            x
            if type(x) is float
            else (x if type(x) is np.ndarray else to_host(without_repeats(x)), storage_of(x.dtype).code)
            for x in operands
        ]
    )
