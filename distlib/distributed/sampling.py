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
from distlib.core.storage import storage_of
from distlib.dispatch.intake import to_host
from distlib.gpu.runtime import import_cupy
from distlib.model.distribution import Distribution
from distlib.random.sources import Source, source_of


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
        The shape of the whole sample.
    chunks : optional
        In any form that Dask takes.
    dtype : dtype, optional
        As for `Distribution.sample`.

    Returns
    -------
    dask.array.Array
    """
    da = import_extra("dask.array", "dask")
    if not isinstance(distribution, Distribution):
        raise TypeError(f"distribution must be a distlib distribution, got {distribution!r}")
    parameters = list(distribution._parameters().values())
    whole = distribution._sample_shape(shape)
    if any(map(is_lazy, parameters)):
        storage = distribution._dtypes.default if dtype is None else storage_of(dtype)
        distribution._dtypes.needs_check(storage)
    else:
        storage = distribution._storage(dtype)
    chunks = da.core.normalize_chunks(chunks, whole, dtype=storage.dtype) or ((1,),)
    lengths, axes = whole or (1,), tuple(range(len(chunks)))

    # Each task gets its start and length along every axis, and then its piece of every parameter.
    arguments: list[Any] = []
    for axis, sizes in enumerate(chunks):
        extents = list(zip(itertools.accumulate(sizes, initial=0), sizes, strict=False))
        arguments += da.from_array(np.array(extents, "i8,i8"), chunks=1), (axis,)
    for value in parameters:
        arguments += (value, None) if isinstance(value, int | float) else (_aligned(da, value, chunks), axes)

    source = source_of(distribution.rng)
    device = "cpu" if source.device == "auto" else source.device
    meta = (np if device == "cpu" else import_cupy()).empty((0,) * len(axes), storage.dtype)
    key, position, _ = source.place(math.prod(whole))
    # Dask runs tasks side by side, so each takes one thread unless the generator asks for more.
    plan = _Plan(
        type(distribution),
        distribution._fields() | dict.fromkeys(("rng", *distribution._names)),
        storage.name,
        device,
        source.threads or 1,
        key,
        position,
        lengths,
    )
    drawn = da.blockwise(
        functools.partial(_draw_chunk, plan),
        axes,
        *arguments,
        align_arrays=False,
        adjust_chunks=dict(enumerate(chunks)),
        dtype=storage.dtype,
        meta=meta,
        token="distlib-sample",
    )
    return drawn if whole else drawn[0]


class _Plan(NamedTuple):
    family: type[Any]
    fields: dict[str, Any]
    dtype: str
    device: str
    threads: int
    key: Key
    position: int
    shape: Shape


def _aligned(da: Any, value: Array, chunks: tuple[Shape, ...]) -> Any:
    """Chunk a parameter like the sample, leaving its broadcast axes at length one."""
    value = value if is_lazy(value) else to_host(without_repeats(value))
    value = value.reshape((1,) * (len(chunks) - value.ndim) + value.shape)
    own = tuple((1,) if length == 1 else sizes for length, sizes in zip(value.shape, chunks, strict=True))
    return value.rechunk(own) if is_lazy(value) else da.from_array(value, chunks=own)


def _draw_chunk(plan: _Plan, *pieces: Any) -> Array:
    rank = len(plan.shape)
    starts, lengths = zip(*(extent.item() for extent in pieces[:rank]), strict=True)
    strides = tuple(math.prod(plan.shape[axis + 1 :]) for axis in range(rank))
    first = plan.position + sum(start * stride for start, stride in zip(starts, strides, strict=True))
    source = Source(plan.device, plan.threads, lambda _: (plan.key, first, strides))
    fields = plan.fields | dict(zip(plan.family._names, pieces[rank:], strict=True))
    return plan.family._restored(object.__new__(plan.family), fields)._sample(
        source, lengths, plan.dtype, None
    )
