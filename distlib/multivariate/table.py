"""Rows of weights or logits, and the tables that draws from them need. Each is built on first use."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from distlib.core.arrays import Array, Shape, without_repeats
from distlib.core.cached import cached
from distlib.core.storage import STORAGES, Storage
from distlib.dispatch.devices import backend_for, device_of, gpu_named
from distlib.dispatch.kernels import call
from distlib.dispatch.rows import call_rows, sample_rows
from distlib.model.flat import module_of
from distlib.model.pieces import computing_on, moved
from distlib.model.scaled import Scaled
from distlib.multivariate.halving import halves
from distlib.random.sources import Source

if TYPE_CHECKING:
    from distlib.multivariate.ranked import Ranked

_BLOCK_LENGTH = 496  # mirrored in categorical.hpp
# A guide with more cells is right more often. It gets this many, or up to four for each category if fewer.
_CELLS_IN_CACHE = 2**13


class Tables:
    """A law's arrays, with the categories along their last axis, and their `Table` on each device.

    Attributes
    ----------
    weights, labels
        The second are the categories' values, or None if those are 0, 1, 2, ...
    batch
        The shape of the distinct rows. A table has them in C order.
    """

    def __init__(self, weights: Array, labels: Array, is_log: bool, threads: int | None) -> None:
        """Take None for the weights of labels that are equally likely."""
        self.is_even, self.is_log, self.threads, self.labels = weights is None, is_log, threads, labels
        self.weights = np.broadcast_to(1.0, labels.shape[-1:]) if weights is None else weights
        self.arrays = (self.weights,) if labels is None else (self.weights, labels)
        self.batch: Shape = np.broadcast_shapes(*(without_repeats(x).shape[:-1] for x in self.arrays))
        self.home = device_of(self.arrays) or "cpu"
        self._on_gpus: dict[Any, Table] = {}

    def on(self, device: str) -> Table:
        """Return the table on a device. Each is built there, with the same bits."""
        if device == "cpu":
            return self._on_host
        return gpu_named(device).once_a_stream(lambda: self._made(device), self._on_gpus)

    @cached
    def _on_host(self) -> Table:
        return self._made("cpu")

    def _made(self, device: str) -> Table:
        def in_rows(array: Array) -> Array:
            here, size = moved(device, array), array.shape[-1]
            if here.shape[:-1] != self.batch:
                here = module_of(here).broadcast_to(without_repeats(here), (*self.batch, size))
            return here.reshape(math.prod(self.batch), size)

        with computing_on(device, self.arrays):
            labels = None if self.labels is None else in_rows(self.labels)
            return Table(in_rows(self.weights), labels, self.is_log, self.threads, self.is_even)


class Table:
    """A matrix of weights on one device, with a row for each law."""

    def __init__(
        self, weights: Array, labels: Array, is_log: bool, threads: int | None, is_even: bool = False
    ) -> None:
        self.weights, self.labels, self.is_log = weights, labels, float(is_log)
        self.rows, self.size = weights.shape
        self.xp, self.device = module_of(weights), device_of((weights,)) or "cpu"
        self.no_weight = -np.inf if is_log else 0.0
        self.threads, self._is_even, self._drawn = threads, is_even, 0

    @property
    def totals(self) -> Array:
        """Each row's level, and its sum in that level's unit as two doubles: NaN if a weight is invalid."""
        return self._running_blocks[:, -1]

    def shares(self) -> Scaled:
        """Return each category's probability."""
        total = tuple(self.totals[:, i, None] for i in range(3))
        return Scaled(*call("weight_share", weight=self.weights, total=total, is_log=self.is_log))

    @cached
    def ranked(self) -> Ranked:
        """The same laws with their categories in order, and no two of any weight at one value."""
        from distlib.multivariate.ranked import ranked

        return ranked(self)

    @cached
    def halves(self) -> tuple[Array, Array]:
        """The probabilities of each node's halves, with the nodes along the first axis."""
        shares = self.shares().value()
        with computing_on(self.device):
            return halves(self.xp, shares.T)

    @cached
    def guided(self) -> tuple[Array, Array]:
        """Each category's threshold, and the guide to those."""
        backend, sums = backend_for(self.device), self._running_blocks
        blocks, length = sums.shape[1], min(self.size, _BLOCK_LENGTH)
        cells = 1 << (self.size - 1).bit_length()
        cells = max(cells, min(4 * cells, _CELLS_IN_CACHE >> self.rows.bit_length() - 1))
        with computing_on(self.device):
            starts = self.xp.concatenate([self.xp.zeros((self.rows, 1)), sums[:, :-1, 1]], axis=1)
            targets = self.xp.arange(cells + 1.0) / cells * self.totals[:, 1, None]
            rows = self.xp.arange(float(self.rows))[:, None]
        padded = backend.empty((self.rows, blocks, length), STORAGES["float64"])
        for at, weights in self._blocks():
            bounds = {"level": sums[:, at, 0], "before": starts[:, at], "end": sums[:, at, 1]}
            self._fill("block_thresholds", padded[:, at, : weights.shape[-1]], weights=weights, **bounds)
        thresholds = padded.reshape(self.rows, blocks * length)[:, : self.size]
        guide = backend.empty(targets.shape, STORAGES["uint32"])
        call_rows("count_below", out=guide, threads=self.threads, row=rows, target=targets, table=thresholds)
        return thresholds, guide

    def draw(self, out: Array, storage: Storage, source: Source, row: Array) -> None:
        """Fill an array with draws from these rows. All three ways give the same."""
        labels = (self.weights, 0.0) if self.labels is None else (self.labels, 1.0)
        self._drawn += out.size
        if self._is_even:
            sample_rows("draw_evenly", out, storage, source, row, self.labels)
        # Once scanning a block for each draw would have cost more than the guide does.
        elif self.rows and self._drawn * min(self.size, _BLOCK_LENGTH) > 8 * self.weights.size + 2**14:
            sample_rows("draw_by_guide", out, storage, source, row, *self.guided, *labels)
        else:
            blocks = self._running_blocks[..., 0], self._running_blocks[..., 1]
            sample_rows(
                "draw_by_blocks", out, storage, source, row, self.weights, *blocks, self.is_log, *labels
            )

    @cached
    def _running_blocks(self) -> Array:
        """The sum up to the end of each block. Blocks give a GPU many threads for a few long rows."""
        sums = backend_for(self.device).empty(
            (self.rows, -(-self.size // _BLOCK_LENGTH), 3), STORAGES["float64"]
        )
        for at, weights in self._blocks():
            self._fill("sum_block", sums[:, at], weights=weights)
        if self.size <= _BLOCK_LENGTH:
            return sums
        return call_rows("join_blocks", sums.shape[1:], threads=self.threads, blocks=sums, is_log=self.is_log)

    def _blocks(self) -> Iterator[tuple[slice, Array]]:
        """Yield the whole blocks, and then any short one, along a middle axis."""
        whole, rest = divmod(self.size, _BLOCK_LENGTH)
        if whole:
            yield slice(whole), self.weights[:, : self.size - rest].reshape(self.rows, whole, _BLOCK_LENGTH)
        if rest:
            yield slice(whole, None), self.weights[:, None, -rest:]

    def _fill(self, function: str, out: Array, **arguments: Array) -> None:
        call_rows(function, out=out, threads=self.threads, **arguments, is_log=self.is_log)
