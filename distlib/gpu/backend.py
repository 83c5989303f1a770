"""Launches kernels with CuPy, on the current stream."""

import functools
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

import numpy as np

from distlib._native import Kernel
from distlib.core.arrays import Array, Shape, is_on_gpu, pieces_of, without_repeats
from distlib.core.backend import PARTS, Placement
from distlib.core.storage import FLOAT64, Storage, storage_of
from distlib.gpu.ordering import refuse_capture, working_on
from distlib.gpu.runtime import import_cupy, why_unsupported

THREADS_PER_BLOCK = 256  # mirrored in memory.hpp
# Several waves even out the blocks' finishing times, while each thread still repays its set-up.
BLOCKS_PER_MULTIPROCESSOR = 32
STAGING_BYTES = 2**26
_MOST_KEPT_UPLOADS = 8
_PER_THREAD_STREAM = 2


class Gpu:
    """A GPU's `distlib.core.backend.Backend`; with no index, the current one's."""

    def __init__(self, index: int | None) -> None:
        self._cupy = import_cupy()
        if index is not None and index >= (count := self._cupy.cuda.runtime.getDeviceCount()):
            raise RuntimeError(f"device 'cuda:{index}' does not exist: CUDA sees {count}, numbered from 0")
        self._device = self._cupy.cuda.Device(index)
        if reason := why_unsupported(self._device.id):
            raise RuntimeError(f"no GPU can be used: {reason}")

    def empty(self, shape: Shape, storage: Storage) -> Array:
        """Allocate a CuPy array."""
        with self._device:
            return self._cupy.empty(shape, storage.dtype)

    def evaluate(self, kernel: Kernel, variant: int, shape: Shape, operands: tuple[Array, ...]) -> Array:
        """Return a function's values."""
        from distlib.gpu.compiler import function_source

        with self.working_on(operands):
            out = self._cupy.empty((kernel.planes, *shape) if variant & PARTS else shape, np.float64)
            if out.size:
                operands = tuple(map(self.fetched, operands))
                first = out[0] if variant & PARTS else out
                launch, _, _ = kernel.describe(variant, _described(first, FLOAT64), _all_described(operands))
                self._launch(self._function(function_source(kernel)), launch, first.size // 2)
        return out

    def sample(
        self,
        kernel: Kernel,
        out: Array,
        storage: Storage,
        operands: tuple[Array, ...],
        place: Callable[[int], Placement],
    ) -> None:
        """Fill an array on this GPU without waiting for it, or one in host memory piece by piece."""
        with self._device:
            refuse_capture()
        if is_on_gpu(out) and out.device.id != self._device.id:
            raise ValueError(
                f"out is on cuda:{out.device.id}, but the generator's device is cuda:{self._device.id}"
            )
        if out.size == 0:
            place(0)
            return
        with self.working_on((out, *operands)):
            operands = tuple(map(self.fetched, operands))
            if is_on_gpu(out):
                apart = tuple(x.copy() if _may_overlap(x, out) else x for x in operands)
                self._sample(kernel, out, storage, apart, place)
            else:
                self._sample_to_host(kernel, out, storage, operands, place)

    def working_on(self, operands: tuple[Array, ...]) -> AbstractContextManager[None]:
        """Make this GPU current, with its stream ordered against those of the operands' owners."""
        return working_on(self._device, filter(is_on_gpu, operands))

    def fetched(self, operand: Array) -> Array:
        """Return a float as it is, and an array on this GPU without its repeats. Call it in `working_on`."""
        if type(operand) is float:
            return operand
        compact = without_repeats(operand)
        if not is_on_gpu(compact):
            # The copy from the host is asynchronous, so it reads memory that the caller cannot change.
            return self._cupy.asarray(compact.copy() if compact.flags.writeable else compact)
        if compact.device.id == self._device.id:
            return compact
        # CuPy copies only contiguous arrays between devices, and orders nothing.
        with working_on(compact.device, [compact]):
            compact = compact if compact.flags.c_contiguous else compact.copy()
        with self.working_on((compact,)):
            return compact.copy()

    def uploaded_once(self, operands: tuple[Array, ...], kept: dict[Any, Any]) -> tuple[Array, ...]:
        """Return the operands with their host arrays, which must never change, uploaded and put in `kept`.

        Each stream has its own upload, so that none need wait for another's, or outlive its memory.
        """
        with self._device:
            stream = self._cupy.cuda.get_current_stream()
            # An upload that is captured does not happen.
            if np.ndarray not in map(type, operands) or stream.is_capturing():
                return operands
            key = self._device.id, stream, stream.ptr == _PER_THREAD_STREAM and threading.current_thread()
            if (uploaded := kept.get(key)) is None:
                if len(kept) >= _MOST_KEPT_UPLOADS:
                    kept.clear()
                uploaded = kept[key] = tuple(
                    self._cupy.broadcast_to(self.fetched(x), x.shape) if type(x) is np.ndarray else x
                    for x in operands
                )
        return tuple(uploaded)

    def _sample(
        self,
        kernel: Kernel,
        out: Array,
        storage: Storage,
        operands: tuple[Array, ...],
        place: Callable[[int], Placement],
    ) -> None:
        from distlib.gpu.compiler import sampler_source

        arrays = _described(out, storage), _all_described(operands)

        def prepared(placement: Placement) -> tuple[Any, bytes, int]:
            launch, one_run, all_scalar = kernel.describe(placement, *arrays)
            packed = one_run and out.flags.c_contiguous
            loop = "with_strides" if not packed else "with_scalars" if all_scalar else "with_arrays"
            items = out.nbytes // 16 if packed else out.size
            return self._function(sampler_source(kernel, storage, loop)), launch, items

        # Compile first, so that a failure takes no positions.
        prepared(((0, 0, 0), 0, None))
        self._launch(*prepared(place(out.size)))

    def _sample_to_host(
        self,
        kernel: Kernel,
        out: Array,
        storage: Storage,
        operands: tuple[Array, ...],
        place: Callable[[int], Placement],
    ) -> None:
        raw = np.asarray(out).view(f"u{storage.itemsize}")
        staging = self._cupy.empty(min(raw.size, STAGING_BYTES // raw.itemsize), raw.dtype)
        whole: list[Array] = [
            x if type(x) is float else self._cupy.broadcast_to(x, raw.shape) for x in operands
        ]
        placement = functools.cache(lambda: place(raw.size))

        def place_from(done: int, _size: int) -> Placement:
            key, position, strides = placement()
            return key, position + done, strides

        done = 0
        for piece in pieces_of(raw.shape, staging.size):
            target = raw[piece]
            staged = staging[: target.size].reshape(target.shape)
            parts = tuple(x if type(x) is float else x[piece] for x in whole)
            self._sample(kernel, staged, storage, parts, functools.partial(place_from, done))
            if target.flags.c_contiguous:
                staged.get(out=target)
            else:
                target[...] = staged.get()
            done += target.size

    def _function(self, source: str) -> Any:
        return _load(source, self._device.id)

    def _launch(self, function: Any, launch: bytes, items: int) -> None:
        # The loops stride over the grid, so any number of blocks covers the work.
        blocks = min(items // THREADS_PER_BLOCK + 1, _most_blocks(self._device.id))
        # CuPy passes an array of one structured element by value.
        argument = np.frombuffer(launch, [("bytes", np.uint8, len(launch))]).copy()
        function((blocks,), (THREADS_PER_BLOCK,), (argument,))


@functools.cache
def _load(source: str, device: int) -> Any:
    from distlib.gpu.compiler import ENTRY, cached_cubin

    cupy = import_cupy()
    path = cached_cubin(source, f"sm_{cupy.cuda.Device(device).compute_capability}")
    return cupy.RawModule(path=str(path)).get_function(ENTRY)


@functools.cache
def _most_blocks(device: int) -> int:
    return (
        int(import_cupy().cuda.Device(device).attributes["MultiProcessorCount"]) * BLOCKS_PER_MULTIPROCESSOR
    )


def _described(array: Array, storage: Storage) -> tuple[int, int, Shape, Shape]:
    return array.data.ptr, storage.code, array.shape, array.strides


def _all_described(operands: tuple[Array, ...]) -> tuple[Any, ...]:
    return tuple(x if type(x) is float else _described(x, storage_of(x.dtype)) for x in operands)


def _may_overlap(operand: Array, out: Array) -> bool:
    """Compare addresses: CuPy's own test takes two imports of one tensor for two allocations."""

    def bounds(array: Array) -> tuple[int, int]:
        spans = [stride * (length - 1) for stride, length in zip(array.strides, array.shape, strict=True)]
        start = array.data.ptr + sum(span for span in spans if span < 0)
        return start, start + sum(map(abs, spans)) + array.itemsize

    return (
        type(operand) is not float
        and bounds(operand)[0] < bounds(out)[1]
        and bounds(out)[0] < bounds(operand)[1]
    )
