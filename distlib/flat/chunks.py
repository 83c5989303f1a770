"""Runs a law that is written in Python over any shape and on any device, a flat chunk at a time."""

import contextlib
import math
import struct
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from distlib._native import DefaultMode, Kernel
from distlib.core.arrays import Array, Shape, broadcast_named, chunks_of, is_on_gpu, without_repeats
from distlib.core.backend import Placement
from distlib.core.placement import part_of
from distlib.core.storage import FLOAT64
from distlib.core.symbols import trace_of
from distlib.cpu.backend import threads_for
from distlib.cpu.instruction_sets import KERNELS
from distlib.dispatch.devices import backend_for, device_of, gpu_named
from distlib.dispatch.intake import as_operand, to_host
from distlib.dispatch.kernels import THREADS, call
from distlib.flat.arrays import each, is_array
from distlib.gpu.runtime import import_cupy
from distlib.parameters.parametrized import Parametrized

# On the CPU a chunk's temporaries stay in cache. On a GPU it is long enough to repay its launches.
_CPU_CHUNK, _GPU_CHUNK = 2**16, 2**22

Index = tuple[Any, ...]
UNIFORM = KERNELS["Uniform"]
"""The sampler of the variates that a law made of others draws for itself."""


class Place(NamedTuple):
    """A chunk of a sample: its shape, and where it lies in the stream."""

    shape: Shape
    placement: Placement
    device: str

    @classmethod
    def of(cls, placement: Placement, whole: Shape, index: Index, device: str) -> "Place":
        """Return the place of one of the `chunks_of` a sample."""
        return cls(_shape_of(whole, index), part_of(placement, whole, index), device)

    def substream(self, number: int) -> "Place":
        """Return the same positions under another key, for one independent variate of each draw."""
        key, position, strides = self.placement
        if isinstance(key, tuple):
            key = struct.unpack("<3I", _digest((*key, number)))
        else:
            key = substream_keys(np.insert(key.reshape(-1, 3), 3, number, axis=1)).reshape(key.shape)
        return self._replace(placement=(key, position, strides))

    def drawn(self, sampler: Kernel, *parameters: Array) -> Array:
        """Return a sampler's draws here, as flat float64 values."""
        backend = backend_for(self.device, 1)
        out = backend.empty(self.shape, FLOAT64)
        backend.sample(sampler, out, FLOAT64, self.shaped(parameters), lambda _: self.placement)
        return out.reshape(-1)

    def shaped(self, values: Sequence[Array]) -> tuple[Array, ...]:
        """Return flat values as operands of this shape."""
        return tuple(x.reshape(self.shape) if getattr(x, "ndim", 0) else as_operand(x, "") for x in values)


def substream_keys(rows: Array) -> Array:
    """Return a key for each row of a key's three words and a substream's number."""
    return np.frombuffer(b"".join(map(_digest, rows.tolist())), "<u4").astype(np.uint32).reshape(-1, 3)


def _digest(words: Sequence[int]) -> bytes:
    import hashlib  # Not at import, since it loads OpenSSL.

    return hashlib.blake2s(struct.pack("<4I", *words), digest_size=12).digest()


@contextlib.contextmanager
def computing_on(device: str, arrays: Sequence[Array] = ()) -> Iterator[None]:
    """Compute quietly on a device, in this thread alone, after any work of others on these arrays."""
    token = THREADS.set(1)
    try:
        ordered = contextlib.nullcontext() if device == "cpu" else gpu_named(device).working_on(tuple(arrays))
        with np.errstate(all="ignore"), DefaultMode(), ordered:
            yield
    finally:
        THREADS.reset(token)


def keep_freed_memory() -> None:
    """Have the allocator keep the temporaries of a loop over chunks, for reuse."""
    # Once glibc has freed a block this large, it keeps smaller ones. Otherwise it gives their pages back each
    # time, and faulting them in again takes as long as the arithmetic.
    np.empty(2**24, np.uint8)


def arrays_in(things: Sequence[Any]) -> tuple[Array, ...]:
    """Return the arrays among these laws and operands."""
    return tuple(x for thing in things for x in getattr(thing, "_arrays", (thing,)) if is_array(x))


def in_chunks(
    work: Callable[..., None],
    things: Sequence[Any],
    shape: Shape,
    device: str,
    threads: int | None,
    limit: int = 0,
) -> None:
    """Call ``work(index, *things)`` for each chunk, with the laws and operands made flat and float64."""
    things = tuple(x._settled() if hasattr(x, "_settled") else x for x in things)
    arrays, xp = arrays_in(things), np if device == "cpu" else import_cupy()

    def run(index: Index) -> None:
        def flat(x: Array, rank: int) -> Array:
            if x.ndim == rank:
                return x
            event = x.shape[x.ndim - rank :]
            return xp.broadcast_to(x, shape + event)[index].reshape(-1, *event)

        with computing_on(device):
            size = math.prod(_shape_of(shape, index))
            work(index, *(_spread(x, size, xp) for x in each(flat, things)))

    with computing_on(device, arrays):
        if device != "cpu" or device_of(arrays):
            things = each(lambda x, _: moved_to(device, x), things)
        indices = list(chunks_of(shape, limit or (_CPU_CHUNK if device == "cpu" else _GPU_CHUNK)))
        if len(indices) > 1:
            keep_freed_memory()
        # A user's own code is never run in threads that it did not ask for.
        alone = (
            device != "cpu" or len(indices) == 1 or any(getattr(x, "_is_host_only", False) for x in things)
        )
        if alone or (workers := threads_for(math.prod(shape), threads)) == 1:
            for index in indices if math.prod(shape) else ():
                run(index)
            return
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(workers) as pool:
        list(pool.map(run, indices))


def elementwise(
    function: Callable[..., Any], law: Any, /, *, planes: int = 0, host_chunk: int = 0, **named: Any
) -> Array:
    """Return ``function(law, *named.values())`` over their broadcast shape, on the device of their arrays.

    Parameters
    ----------
    function : callable
        Takes flat values, of which the operands are always arrays.
    law, **named
        A law, and operands or other laws.
    planes : int
        If the function gives a tuple, its length.
    host_chunk : int
        If not 0, the function runs on the CPU, for at most this many elements at a time.
    """
    things = (law, *named.values())
    if trace_of(*law._operands):
        return function(*things)
    shapes = [(name, getattr(x, "batch_shape", getattr(x, "shape", ()))) for name, x in named.items()]
    shape = (
        broadcast_named([*shapes, ("the law", law.batch_shape)])
        if any(x for _, x in shapes)
        else law.batch_shape
    )
    home = device_of(arrays_in(things)) or "cpu"
    device = "cpu" if host_chunk or any(getattr(x, "_is_host_only", False) for x in things) else home
    outs = [backend_for(device).empty(shape, FLOAT64) for _ in range(planes or 1)]

    def work(index: Index, *flat: Any) -> None:
        results = function(*flat)
        for out, values in zip(outs, results if planes else (results,), strict=True):
            out[index] = values.reshape(_shape_of(shape, index)) if getattr(values, "ndim", 0) else values

    in_chunks(work, things, shape, device, 1 if host_chunk else law._threads, host_chunk)
    if home != device:
        with computing_on(home):
            outs = [import_cupy().asarray(out) for out in outs]
    return tuple(out[()] for out in outs) if planes else outs[0][()]


def _shape_of(whole: Shape, index: Index) -> Shape:
    if index[0] is ...:
        return whole
    length, *rest = whole[len(index) - 1 :]
    return (len(range(*index[-1].indices(length))), *rest) if isinstance(index[-1], slice) else tuple(rest)


def moved_to(device: str, array: Array) -> Array:
    """Return the array on a device, with its broadcast axes still broadcast."""
    if device != "cpu":
        return import_cupy().broadcast_to(gpu_named(device).fetched(array), array.shape)
    if not is_on_gpu(array):
        return array
    return np.broadcast_to(as_operand(to_host(without_repeats(array)), ""), array.shape)[()]


def _spread(operand: Any, size: int, xp: Any) -> Any:
    """Return an operand as float64 values, one for each element."""
    if isinstance(operand, Parametrized):
        return operand
    if is_array(operand) and operand.dtype != np.float64:
        operand = call("identity", x=operand)
    return operand if getattr(operand, "ndim", 0) else xp.broadcast_to(xp.asarray(operand), (size,))
