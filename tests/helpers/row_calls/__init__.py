"""Calls of every row kernel, recorded while laws are used on the CPU.

Each module here has `WORKLOADS`: functions that take nothing, and use laws in a few small, awkward ways.
"""

import functools
import importlib
import pkgutil
from collections import defaultdict
from typing import Any, NamedTuple
from unittest import mock

import numpy as np

from distlib.core.backend import event_ranks
from distlib.core.storage import Storage
from distlib.cpu.backend import Cpu
from distlib.dispatch.intake import to_host
from distlib.gpu.runtime import import_cupy
from tests.helpers.launches import KEY, MARGIN


class RowCall(NamedTuple):
    """What a back end was asked for."""

    shape: tuple[int, ...]
    storage: Storage
    operands: tuple[Any, ...]
    scratch: int

    def run(self, backend, kernel, *, strided=False):
        """Return the output and its margins. Its results are the same if every array is `strided`."""
        size, unsigned = int(np.prod(self.shape)), f"u{self.storage.itemsize}"
        memory = np.full((size + 2 * MARGIN) * self.storage.itemsize, 0x5A, np.uint8).view(unsigned)
        memory = memory if isinstance(backend, Cpu) else import_cupy().asarray(memory)
        run, operands = memory[MARGIN:-MARGIN], self.operands
        out = run.reshape(self.shape[::-1]).T if strided else run.reshape(self.shape)
        if strided:
            operands = tuple(x if type(x) is float else np.flip(np.flip(x).copy("F")) for x in operands)
        backend.fill_rows(kernel, out, self.storage, operands, lambda _: (KEY, 2**32 - 5, None), self.scratch)
        memory = to_host(memory)
        return np.concatenate([memory[:MARGIN], to_host(out).ravel(), memory[-MARGIN:]]).view(
            self.storage.dtype
        )

    def alone(self, kernel, index):
        """Return the call for one element of the batch."""
        *ranks, out_rank = event_ranks(kernel)
        batch = self.shape[: len(self.shape) - out_rank]
        operands = tuple(
            x if type(x) is float else np.broadcast_to(x, batch + x.shape[x.ndim - rank :])[(*index, ...)]
            for x, rank in zip(self.operands, ranks, strict=True)
        )
        return self._replace(shape=self.shape[len(batch) :], operands=operands)

    def __str__(self):
        listed = ", ".join(
            repr(x) if type(x) is float else f"{x.dtype}{list(x.shape)}" for x in self.operands
        )
        return f"{listed} to {self.storage.name}{list(self.shape)}"


@functools.cache
def recorded():
    """Return the calls of each kernel, by its name."""
    calls, fill_rows = defaultdict(list), Cpu.fill_rows

    def record(backend, kernel, out, storage, operands, place, scratch):
        if out.size:
            kept = tuple(x if type(x) is float or not x.flags.writeable else x.copy() for x in operands)
            calls[kernel.name].append(RowCall(out.shape, storage, kept, scratch))
        fill_rows(backend, kernel, out, storage, operands, place, scratch)

    with mock.patch.object(Cpu, "fill_rows", record):
        for module in pkgutil.iter_modules(__path__):
            for workload in importlib.import_module(f"{__name__}.{module.name}").WORKLOADS:
                workload()
    return calls
