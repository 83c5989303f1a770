"""Cuts one sample into chunks, each of which knows its positions in the stream."""

import functools
import itertools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from distlib.core.arrays import Array, Shape, is_lazy, without_repeats
from distlib.core.backend import Key
from distlib.core.extras import import_extra
from distlib.core.placement import strides_of
from distlib.core.storage import storage_of
from distlib.dispatch.intake import to_host
from distlib.gpu.runtime import import_cupy
from distlib.model.distribution import Distribution
from distlib.parameters.tree import has_lazy_leaves, leaves, rebuilt
from distlib.random.context import DrawContext, context_of


def sample(
    distribution: Distribution,
    shape: int | Sequence[int],
    *,
    chunks: Any = "auto",
    dtype: DTypeLike | None = None,
) -> Any:
    """Return a lazy Dask array that equals ``distribution.sample(shape)``, bit for bit, for any chunks.

    The generator advances once, now. Each chunk is drawn when a worker needs it, and a lost one is drawn
    again the same. Workers use their GPUs if the generator's device is ``"cuda"``, else their CPUs.

    Parameters
    ----------
    distribution : Distribution
        Its parameters may be Dask arrays. Those are checked chunk by chunk as they are computed, and an
        error then gives the index within the chunk.
    shape : int or tuple of int
        The shape of the whole sample but for the law's `event_shape`, which follows it.
    chunks : optional
        In any form that Dask takes. A vector stays in one chunk unless its axis is given chunks of its own.
    dtype : dtype, optional
        As for `Distribution.sample`.

    Returns
    -------
    dask.array.Array
    """
    da = import_extra("dask.array", "dask")
    if not isinstance(distribution, Distribution):
        raise TypeError(f"distribution must be a distlib distribution, got {distribution!r}")
    arrays = [(value, rank) for value, rank in leaves(distribution) if _is_chunked(value, rank)]
    whole, event_shape = distribution._sample_shape(shape), distribution.event_shape
    if has_lazy_leaves(distribution):
        storage = distribution._dtypes.default if dtype is None else storage_of(dtype)
        distribution._dtypes.needs_check(storage)
    else:
        storage = distribution._storage(dtype)
    wanted = _normalized(da, chunks, whole, event_shape, storage.dtype)
    chunks = wanted[: len(whole)] or ((1,),)
    lengths, axes = whole or (1,), tuple(range(len(chunks)))

    # Each task gets its start and length along every axis, and then its chunk of every parameter.
    arguments: list[Any] = []
    for axis, sizes in enumerate(chunks):
        extents = list(zip(itertools.accumulate(sizes, initial=0), sizes, strict=False))
        arguments += da.from_array(np.array(extents, "i8,i8"), chunks=1), (axis,)
    spare_axes = itertools.count(len(axes))
    event_axes = {next(spare_axes): length for length in event_shape}
    for value, rank in arrays:
        # A parameter's event axes are its own, and are never cut.
        event = tuple(itertools.islice(spare_axes, rank))
        arguments += _aligned(da, value, rank, chunks), axes + event

    context = context_of(distribution.rng)
    device = "cpu" if context.device == "auto" else context.device
    meta = (np if device == "cpu" else import_cupy()).empty((0,) * len(axes) + event_shape, storage.dtype)
    key, position, _ = context.place(math.prod(whole))
    # Dask runs tasks side by side, so each takes one thread unless the generator asks for more.
    outline = rebuilt(distribution, _emptied, rng=None)
    plan = _Plan(outline, storage.name, device, context.threads or 1, key, position, lengths)
    drawn = da.blockwise(
        functools.partial(_draw_chunk, plan),
        (*axes, *event_axes),
        *arguments,
        new_axes=event_axes,
        align_arrays=False,
        concatenate=True,
        adjust_chunks=dict(enumerate(chunks)),
        dtype=storage.dtype,
        meta=meta,
        token="distlib-sample",
    )
    drawn = drawn if whole else drawn[0]
    return drawn.rechunk(wanted) if event_shape else drawn


class _Plan(NamedTuple):
    outline: Distribution
    """The law, with empty arrays in the places of those that are cut into chunks."""
    dtype: str
    device: str
    threads: int
    key: Key
    position: int
    shape: Shape


def _normalized(da: Any, chunks: Any, whole: Shape, event_shape: Shape, dtype: Any) -> Any:
    """Return the chunks' lengths along every axis, from a request that may leave out the event's."""
    if event_shape and not isinstance(chunks, dict):
        if not isinstance(chunks, tuple | list):
            chunks = (chunks,) * len(whole)
        if len(chunks) == len(whole):
            chunks = (*chunks, *event_shape)
    return da.core.normalize_chunks(chunks, whole + event_shape, dtype=dtype)


def _is_chunked(value: Array, event_rank: int) -> bool:
    return is_lazy(value) or getattr(value, "ndim", 0) > event_rank


def _emptied(value: Array, event_rank: int) -> Array:
    if not _is_chunked(value, event_rank):
        return to_host(value)
    return np.empty((0, *value.shape[value.ndim - event_rank :]))


def _aligned(da: Any, value: Array, event_rank: int, chunks: tuple[Shape, ...]) -> Any:
    """Chunk a parameter like the sample, leaving its broadcast axes at length one."""
    event = value.shape[value.ndim - event_rank :]
    if not is_lazy(value):
        value = to_host(without_repeats(value))
        value = np.broadcast_to(value, value.shape[: value.ndim - event_rank] + event)
    value = value.reshape((1,) * (len(chunks) + event_rank - value.ndim) + value.shape)
    own = tuple((1,) if length == 1 else sizes for length, sizes in zip(value.shape, chunks, strict=False))
    own += tuple((length,) for length in event)
    return value.rechunk(own) if is_lazy(value) else da.from_array(value, chunks=own)


def _draw_chunk(plan: _Plan, *arguments: Any) -> Array:
    rank = len(plan.shape)
    starts, lengths = zip(*(extent.item() for extent in arguments[:rank]), strict=True)
    strides = strides_of(plan.shape)
    first = plan.position + sum(start * stride for start, stride in zip(starts, strides, strict=True))
    context = DrawContext(plan.device, plan.threads, lambda _: (plan.key, first, strides))
    arrays = iter(arguments[rank:])
    law = rebuilt(plan.outline, lambda value, event: next(arrays) if _is_chunked(value, event) else value)
    return law._sample(context, lengths, plan.dtype, None)
