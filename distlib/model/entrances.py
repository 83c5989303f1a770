"""The ways into the stream besides its next positions: any positions, a part of a sample, a batch of keys."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from distlib.core.arrays import Array, Shape, broadcast_named
from distlib.core.backend import Placement
from distlib.core.placement import index_within, part_of
from distlib.core.storage import Storage
from distlib.dispatch.devices import backend_for, device_of
from distlib.dispatch.intake import to_host
from distlib.dispatch.labels import labels_of, matched, of_batch
from distlib.dispatch.output import Output, in_byte_order
from distlib.dispatch.shards import Block, as_slice, blocks_of, is_sharded, picks_of
from distlib.flat.chunks import computing_on
from distlib.random.batch import GeneratorBatch
from distlib.random.context import DrawContext, context_of
from distlib.random.generator import Generator
from distlib.random.positions import as_offsets, counted_from

if TYPE_CHECKING:
    from distlib.model.distribution import Distribution


def sample_at(law: Distribution, positions: Any, dtype: Any, out: Any) -> Array:
    """Do the work of `Distribution.sample_at`."""
    rng = law.rng
    if not isinstance(rng, Generator | GeneratorBatch):
        raise TypeError(f"sample_at needs a distlib generator or a seed, but the law's rng is {rng!r}")
    if is_sharded(out) or is_sharded(positions):
        raise TypeError("sample_at takes no DTensor: pass its to_local(), or use sample(out=...)")
    matched(labels_of(positions, "positions"), of_batch(law._labels))
    offsets = as_offsets(positions)
    shape = broadcast_named([("positions", offsets.shape), ("the law", law.batch_shape)])
    if isinstance(rng, GeneratorBatch):
        shape = rng._widened(shape, "positions and parameters")
    key = rng._key if isinstance(rng, Generator) else rng._keys_for(shape)
    listed = counted_from(rng.position, offsets)

    context = DrawContext(rng._device, rng._threads, lambda _: placement, device_of((offsets,)))
    if out is None:
        device = law._device(context)
    else:
        output = Output(out)
        _check_shape(output.shape, shape + law.event_shape, "the draws at these positions")
        device = output.device_for(context.device)
    if device == "cpu" or law._is_host_only:
        listed = to_host(listed)
    listed = listed[(None,) * (len(shape) - listed.ndim)] if listed.ndim else int(listed)
    placement: Placement = key, listed, (0,) * len(shape)
    return law._sample(context._replace(device=device), shape, dtype, out)


def sample_part(law: Distribution, shape: Any, index: Any, dtype: Any, out: Any) -> Array:
    """Do the work of `Distribution.sample` with an index, a DTensor or a batch of generators."""
    rng, event = law.rng, law.event_shape
    output = None if out is None else Output(out)
    if shape is None and index is None and output:
        shape = output.draws_of(event)
    elif shape is None and isinstance(rng, GeneratorBatch):
        shape = rng._widened(law.batch_shape, "the parameters")
    whole = law._sample_shape(shape)
    if isinstance(rng, GeneratorBatch):
        context = DrawContext(rng._device, rng._threads, rng._placer(whole))
    else:
        context = context_of(rng)
    picks = picks_of(() if index is None else index, whole + event)
    part = tuple(len(pick) for pick in picks if isinstance(pick, range))
    blocks: list[Block] = [((slice(None),) * len(part),) * 2]

    def fill(array: Array, storage: Storage, device: str, place: Callable[[int], Placement]) -> None:
        reserved = functools.cache(lambda: place(math.prod(whole)))
        for local, within in blocks:
            slices = iter(within)
            ranges = [x[next(slices)] if isinstance(x, range) else range(x, x + 1) for x in picks]
            if all(ranges):
                # An integer keeps its axis while it is drawn.
                axes = (slice(None) if isinstance(x, range) else None for x in picks)
                block, at = array[(*local, ...)][(*axes, ...)], tuple(map(as_slice, ranges))
                _fill_block(law, whole, at, block, storage, device, context.threads, reserved)
        # An empty part moves the generator too, or the ranks of a job would drift apart.
        reserved()

    if output is None:
        storage, device = law._storage(dtype), law._device(context)
        array = backend_for(device).empty(part, storage)
        fill(array, storage, device, context.place)
        return in_byte_order(array, dtype)
    _check_shape(output.shape, part, "the sample" if index is None else "the part that index takes")
    if is_sharded(out):
        if rng is None:
            raise TypeError(
                "a DTensor needs a generator or a seed that is the same on every rank, got rng=None"
            )
        blocks = blocks_of(out, output.array.shape)
    storage = law._storage_of(output, dtype)
    with output.filling(context.place) as place:
        fill(output.array, storage, output.device_for(context.device), place)
    return out


def _fill_block(
    law: Distribution,
    whole: Shape,
    index: Sequence[slice],
    block: Array,
    storage: Storage,
    device: str,
    threads: int | None,
    reserved: Callable[[], Placement],
) -> None:
    """Write what these slices take from a sample, whose draws have the shape `whole`."""
    of_draws, of_event = tuple(index[: len(whole)]), tuple(index[len(whole) :])
    context = DrawContext(device, threads, lambda _: part_of(reserved(), whole, of_draws))
    batch, event = law.batch_shape, law.event_shape
    # A law that is kept whole keeps its tables.
    if not _takes_all(own := index_within(batch, of_draws[len(whole) - len(batch) :]), batch):
        law = law._at_index(own)
    if _takes_all(of_event, event):
        return law._fill(block, storage, context)
    # No coordinate can be drawn without the others.
    home, bits = device_of((block,)) or "cpu", f"u{storage.itemsize}"
    vectors = backend_for(home).empty(block.shape[: len(whole)] + event, storage)
    law._fill(vectors, storage, context)
    with computing_on(home, (block,)):
        block.view(bits)[...] = vectors.view(bits)[(..., *of_event)]


def _takes_all(index: Sequence[slice], shape: Shape) -> bool:
    return all(range(n)[i] == range(n) for i, n in zip(index, shape, strict=True))


def _check_shape(given: Shape, wanted: Shape, what: str) -> None:
    if given != wanted:
        raise ValueError(f"out must have the shape of {what}, {wanted}, got {given}")
