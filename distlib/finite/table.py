"""Rows of weights or logits, and the tables that draws from them need. Each is built on first use."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from distlib.core.arrays import Array, Shape, is_on_gpu, without_repeats
from distlib.core.backend import Backend
from distlib.core.cached import cached
from distlib.core.storage import FLOAT64, STORAGES, Storage, storage_of
from distlib.cpu.instruction_sets import ROW_KERNELS
from distlib.dispatch.devices import backend_for, device_of, gpu_named
from distlib.dispatch.kernels import THREADS, call
from distlib.dispatch.rows import call_rows, unplaced
from distlib.finite.halving import SPLITS
from distlib.flat.arrays import module_of
from distlib.flat.chunks import UNIFORM, Index, Place, computing_on, in_chunks, moved_to
from distlib.flat.scaled import Scaled
from distlib.random.context import DrawContext

if TYPE_CHECKING:
    from distlib.finite.ranked import Ranked

_BLOCK_LENGTH = 496  # mirrored in categorical.hpp
# A guide with more cells is right more often. It gets this many, or up to four for each category if fewer.
_CELLS_IN_CACHE = 2**13
_CELLS_IN_A_RUN = 256
# On the CPU a chunk's uniforms stay in cache.
_CPU_CHUNK, _GPU_CHUNK = 2**17, 2**26


class Tables:
    """A law's arrays, with the categories along their last axis, and their `Table` on each device.

    Attributes
    ----------
    weights, labels
        The labels are the categories' values, or None if those are 0, 1, 2, ...
    batch
        The shape of the distinct rows. A table has them in C order.
    """

    def __init__(self, weights: Array, labels: Array, is_log: bool, threads: int | None) -> None:
        """Take None for the weights of labels that are equally likely."""
        self.is_even, self.is_log, self.threads, self.labels = weights is None, is_log, threads, labels
        self.weights = np.broadcast_to(1.0, labels.shape[-1:]) if weights is None else weights
        self.arrays = (self.weights,) if labels is None else (self.weights, labels)
        self.batch: Shape = ()
        for x in self.arrays:
            if x.ndim > 1:
                self.batch = np.broadcast_shapes(self.batch, without_repeats(x).shape[:-1])
        self.home = device_of(self.arrays) or "cpu"
        self._on_gpus: dict[Any, Table] = {}

    def on(self, device: str) -> Table:
        """Return the table on a device. Each is built there, with the same bits."""
        if device == "cpu":
            return self._on_host
        return gpu_named(device).once_a_stream(lambda: self._made(device), self._on_gpus)

    def batched(self, rows: Array) -> Array:
        """Give a matrix with a row for each of a table's the axes of `batch`."""
        return rows.reshape(*self.batch, rows.shape[-1]) if self.batch else rows[0]

    @cached
    def _on_host(self) -> Table:
        return self._made("cpu")

    def _made(self, device: str) -> Table:
        if device == self.home == "cpu":
            return self._table_of(*self.arrays)
        with computing_on(device, self.arrays):
            return self._table_of(*(moved_to(device, x) for x in self.arrays))

    def _table_of(self, weights: Array, labels: Array = None) -> Table:
        labels = None if labels is None else self._in_rows(labels)
        return Table(self._in_rows(weights), labels, self.is_log, self.threads, self.is_even)

    def _in_rows(self, array: Array) -> Array:
        if array.ndim == 1 and not self.batch:
            return array[None]
        size = array.shape[-1]
        if array.shape[:-1] != self.batch:
            array = module_of(array).broadcast_to(without_repeats(array), (*self.batch, size))
        return array.reshape(math.prod(self.batch), size)


class Table:
    """A matrix of weights on one device, with a row for each law."""

    def __init__(
        self, weights: Array, labels: Array, is_log: bool, threads: int | None, is_even: bool = False
    ) -> None:
        self.weights, self.labels, self.is_log = weights, labels, float(is_log)
        self.row_count, self.size = weights.shape
        self.xp, self.device = np, "cpu"
        if type(weights) is not np.ndarray:
            self.xp, self.device = module_of(weights), device_of((weights,)) or "cpu"
        self.no_weight = -np.inf if is_log else 0.0
        self.threads, self._is_even, self._drawn = threads, is_even, 0

    @property
    def totals(self) -> Array:
        """Each row's `WeightSum` (weights.hpp): an exponent and two doubles, or NaN for an invalid weight."""
        return self._running_blocks[:, -1]

    def shares(self) -> Scaled:
        """Return each category's probability."""
        total = tuple(self.totals[:, i, None] for i in range(3))
        return Scaled(*call("weight_share", weight=self.weights, total=total, is_log=self.is_log))

    def entropies(self) -> Array:
        """Return each row's entropy. Call it in `computing_on`."""
        of_blocks = self.xp.empty(self._running_blocks.shape[:2])
        for at, weights in self._blocks():
            self._fill("block_entropy", of_blocks[:, at], weights, self.totals[:, None], self.is_log)
        return self.xp.sum(of_blocks, axis=1)

    @cached
    def ranked(self) -> Ranked:
        """The same laws with their categories in order, and no two of any weight at one value."""
        from distlib.finite.ranked import ranked

        return ranked(self)

    @cached
    def splits(self) -> tuple[Array, Array]:
        """At each node of halves.hpp, the lighter half's share, and the left's excess over the right."""
        return SPLITS.nodes(self._backend(), self.weights, self.no_weight, self.totals, self.is_log)

    @cached
    def guided(self) -> tuple[Array, Array]:
        """Each category's threshold, and the guide to those."""
        thresholds, cells = self._thresholds(), 1 << (self.size - 1).bit_length()
        cells = max(cells, min(4 * cells, _CELLS_IN_CACHE >> self.row_count.bit_length() - 1))
        guide = self._backend().empty((self.row_count, cells), STORAGES["uint32"])
        if cells <= _CELLS_IN_A_RUN:
            self._fill("fill_guide", guide, thresholds, 0.0, float(cells))
            return thresholds, guide
        with computing_on(self.device):
            firsts = self.xp.arange(0.0, cells, _CELLS_IN_A_RUN)
        runs = guide.reshape(self.row_count, firsts.size, _CELLS_IN_A_RUN)
        self._fill("fill_guide", runs, thresholds[:, None], firsts, float(cells))
        return thresholds, guide

    def draw(
        self, out: Array, storage: Storage, context: DrawContext, row: Array, *, at_once: bool = False
    ) -> None:
        """Fill an array with draws from these rows: a chunk at a time, unless it may overlap the table."""
        backend = backend_for(context.device, context.threads if at_once or out.size <= _CPU_CHUNK else 1)
        (search, tables), on_host = self._search_for(out.size), context.device == "cpu"
        rows: Array = row if type(row) is float else module_of(row).broadcast_to(row, out.shape)

        def write(target: Array, u: Array, own: Array) -> None:
            if search != "category_by_blocks":
                target, u, own = _in_runs(target, u, own, on_host)
            backend.fill_rows(ROW_KERNELS[search], target, storage, (u, own, *tables), unplaced, 0)

        # Whatever would refuse the call does so here, before any position is taken.
        if not on_host or is_on_gpu(out):
            backend.sample(UNIFORM, out[None][:0], storage, (0.0, 1.0), unplaced)
        chunk = out.size if at_once else _CPU_CHUNK if on_host else _GPU_CHUNK
        if on_host and 0 < out.size <= chunk:
            u = np.empty(out.shape)
            backend_for("cpu", 1).sample(UNIFORM, u, FLOAT64, (0.0, 1.0), context.place)
            return write(out, u, rows)
        placement = context.place(out.size)

        def work(index: Index) -> None:
            at = Place.of(placement, out.shape, index, context.device)
            u = at.drawn(UNIFORM, 0.0, 1.0).reshape(at.shape)
            write(out[index], u, rows if type(rows) is float else rows[index])

        in_chunks(work, (), out.shape, context.device, context.threads, chunk)

    def _search_for(self, draws: int) -> tuple[str, tuple[Array, ...]]:
        """Return a kernel and its tables. All three give the same draws."""
        if self._is_even:
            return "even_category", (self.labels,)
        labels = (self.weights, 0.0) if self.labels is None else (self.labels, 1.0)
        self._drawn += draws
        # Once scanning a block for each draw would have cost more than the guide does.
        if self._drawn * min(self.size, _BLOCK_LENGTH) > 8 * self.weights.size + 2**14:
            return "category_by_guide", (*self.guided, *labels)
        sums = self._running_blocks
        return "category_by_blocks", (self.weights, sums[..., 0], sums[..., 1], self.is_log, *labels)

    @cached
    def _running_blocks(self) -> Array:
        """The sum up to the end of each block. Blocks give a GPU many threads for a few long rows."""
        sums = self._backend().empty((self.row_count, -(-self.size // _BLOCK_LENGTH), 3), FLOAT64)
        if self.size <= _BLOCK_LENGTH:
            self._fill("sum_block", sums, self.weights[:, None], self.is_log)
            return sums
        for at, weights in self._blocks():
            self._fill("sum_block", sums[:, at], weights, self.is_log)
        return call_rows("join_blocks", sums.shape[1:], threads=self.threads, blocks=sums, is_log=self.is_log)

    def _thresholds(self) -> Array:
        sums = self._running_blocks
        if self.size <= _BLOCK_LENGTH:
            thresholds = self._backend().empty(self.weights.shape, FLOAT64)
            bounds: tuple[Array, ...] = sums[:, 0, 0], 0.0, sums[:, 0, 1]
            self._fill("block_thresholds", thresholds, self.weights, *bounds, self.is_log)
            return thresholds
        with computing_on(self.device):
            starts = self.xp.concatenate([self.xp.zeros((self.row_count, 1)), sums[:, :-1, 1]], axis=1)
        padded = self._backend().empty((*starts.shape, _BLOCK_LENGTH), FLOAT64)
        for at, weights in self._blocks():
            bounds = sums[:, at, 0], starts[:, at], sums[:, at, 1]
            self._fill("block_thresholds", padded[:, at, : weights.shape[-1]], weights, *bounds, self.is_log)
        return padded.reshape(self.row_count, starts.shape[1] * _BLOCK_LENGTH)[:, : self.size]

    def _blocks(self) -> Iterator[tuple[slice, Array]]:
        """Yield the whole blocks, and then any short one, along a middle axis."""
        whole, rest = divmod(self.size, _BLOCK_LENGTH)
        if whole:
            yield (
                slice(whole),
                self.weights[:, : self.size - rest].reshape(self.row_count, whole, _BLOCK_LENGTH),
            )
        if rest:
            yield slice(whole, None), self.weights[:, None, -rest:]

    def _backend(self) -> Backend:
        return backend_for(self.device, self.threads or THREADS.get())

    def _fill(self, function: str, out: Array, *operands: Array) -> None:
        self._backend().fill_rows(ROW_KERNELS[function], out, storage_of(out.dtype), operands, unplaced, 0)


def _in_runs(out: Array, u: Array, row: Array, on_host: bool) -> tuple[Array, Array, Array]:
    """Put last an axis of draws that share their row. A GPU thread takes only one."""
    lengths = [n if type(row) is float or not row.strides[i] else 0 for i, n in enumerate(out.shape)]
    if not (on_host and any(lengths)):
        return out[..., None], u[..., None], row
    axis = lengths.index(max(lengths))
    return (
        out.swapaxes(axis, -1),
        u.swapaxes(axis, -1),
        row if type(row) is float else row.swapaxes(axis, -1)[..., 0],
    )
