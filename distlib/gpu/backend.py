"""Launches kernels with CuPy, on the current stream."""

import functools
import math
import threading
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import Any, TypeAlias, TypeVar

import numpy as np

from distlib._native import Kernel
from distlib.core.arrays import Array, Shape, chunks_of, is_on_gpu, without_repeats
from distlib.core.backend import PLANES, Placement, event_ranks
from distlib.core.placement import part_of
from distlib.core.storage import FLOAT64, Storage, storage_of
from distlib.gpu.ordering import refuse_capture, working_on
from distlib.gpu.runtime import import_cupy, why_unsupported

THREADS_PER_BLOCK = 256  # mirrored in memory.hpp
# Several waves even out the blocks' finishing times, while each thread still repays its set-up.
BLOCKS_PER_MULTIPROCESSOR = 32
STAGING_BYTES = 2**26
SCRATCH_BYTES = 2**28
_MOST_KEPT_UPLOADS = 8
_PER_THREAD_STREAM = 2

T = TypeVar("T")
_Launcher: TypeAlias = Callable[[Array, tuple[Array, ...], Callable[[int], Placement]], None]
"""Takes an output and operands that are on the GPU, and what gives the placement."""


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
            out = self._cupy.empty((kernel.planes, *shape) if variant & PLANES else shape, np.float64)
            if out.size:
                operands = tuple(map(self.fetched, operands))
                first = out[0] if variant & PLANES else out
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
        """Fill an array on this GPU without waiting for it, or one in host memory chunk by chunk."""
        self._fill(functools.partial(self._sample, kernel, storage), kernel, out, storage, operands, place)

    def fill_rows(
        self,
        kernel: Kernel,
        out: Array,
        storage: Storage,
        operands: tuple[Array, ...],
        place: Callable[[int], Placement],
        scratch: int,
    ) -> None:
        """Fill an array with a row kernel's results, as `sample` does with draws."""
        launch = functools.partial(self._run_rows, kernel, storage, scratch)
        self._fill(launch, kernel, out, storage, operands, place, event_ranks(kernel))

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
        """Return the operands with their host arrays, which must never change, uploaded and put in `kept`."""

        def uploaded() -> tuple[Array, ...]:
            return tuple(
                self._cupy.broadcast_to(self.fetched(x), x.shape) if type(x) is np.ndarray else x
                for x in operands
            )

        with self._device:
            if np.ndarray not in map(type, operands) or self._cupy.cuda.get_current_stream().is_capturing():
                return operands
        return self.once_a_stream(uploaded, kept)

    def once_a_stream(self, make: Callable[[], T], kept: dict[Any, T]) -> T:
        """Return what `make` gives on this GPU, from `kept` if it has been made.

        Each stream has its own, so that none need wait for another's, or outlive its memory.
        """
        with self._device:
            stream = self._cupy.cuda.get_current_stream()
            # Work that is captured does not happen.
            if stream.is_capturing():
                return make()
            key = self._device.id, stream, stream.ptr == _PER_THREAD_STREAM and threading.current_thread()
            if (made := kept.get(key)) is None:
                if len(kept) >= _MOST_KEPT_UPLOADS:
                    kept.clear()
                made = kept[key] = make()
        return made

    def _fill(
        self,
        launch: _Launcher,
        kernel: Kernel,
        out: Array,
        storage: Storage,
        operands: tuple[Array, ...],
        place: Callable[[int], Placement],
        ranks: list[int] | None = None,
    ) -> None:
        *ranks, out_rank = ranks or [0] * (len(operands) + 1)
        if kernel.samples:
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
            events = [
                x.shape[x.ndim - rank :] if rank else () for x, rank in zip(operands, ranks, strict=True)
            ]
            operands = tuple(map(self.fetched, operands))
            if not is_on_gpu(out):
                batch = out.shape[: out.ndim - out_rank]
                whole = self._broadcast(operands, [batch + event for event in events])
                self._fill_host(launch, np.asarray(out).view(f"u{storage.itemsize}"), batch, whole, place)
                return
            operands = tuple(x.copy() if _may_overlap(x, out) else x for x in operands)
            if any(events):
                # An event axis keeps its length even where it only repeats.
                shapes = [
                    x.shape[: -len(e)] + e if e else None for x, e in zip(operands, events, strict=True)
                ]
                operands = self._broadcast(operands, shapes)
            launch(out, operands, place)

    def _broadcast(self, operands: tuple[Array, ...], shapes: Sequence[Shape | None]) -> tuple[Array, ...]:
        return tuple(
            x if type(x) is float or shape is None else self._cupy.broadcast_to(x, shape)
            for x, shape in zip(operands, shapes, strict=True)
        )

    def _sample(
        self,
        kernel: Kernel,
        storage: Storage,
        out: Array,
        operands: tuple[Array, ...],
        place: Callable[[int], Placement],
    ) -> None:
        from distlib.gpu.compiler import KEYED_LOOP, sampler_source

        arrays = _described(out, storage), _all_described(operands)

        def prepared(mode: Placement, *, has_keys: bool = False) -> tuple[Any, bytes, int]:
            launch, one_run, all_scalar = kernel.describe(mode, *arrays)
            packed = one_run and out.flags.c_contiguous and not has_keys
            loop = "with_strides" if not packed else "with_scalars" if all_scalar else "with_arrays"
            source = sampler_source(kernel, storage, KEYED_LOOP if has_keys else loop)
            return self._function(source), launch, out.nbytes // 16 if packed else out.size

        # Compile first, so that a failure takes no positions.
        prepared(((0, 0, 0), 0, None))
        placement = self._fetched_placement(place(out.size))
        self._launch(*prepared(_described_placement(placement), has_keys=is_on_gpu(placement[0])))

    def _run_rows(
        self,
        kernel: Kernel,
        storage: Storage,
        scratch: int,
        out: Array,
        operands: tuple[Array, ...],
        place: Callable[[int], Placement],
    ) -> None:
        from distlib.gpu.compiler import rows_source

        function = self._function(rows_source(kernel))
        size = math.prod(out.shape[: out.ndim - event_ranks(kernel)[-1]])
        workers, address = min(size, _most_blocks(self._device.id) * THREADS_PER_BLOCK), 0
        if scratch:
            workers = max(1, min(workers, SCRATCH_BYTES // (8 * scratch)))
            workspace = self._cupy.empty(workers * scratch, np.float64)
            address = workspace.data.ptr
        mode: Placement | int = 0
        if kernel.samples:
            placement = self._fetched_placement(place(size))
            mode = _described_placement(placement)
            if is_on_gpu(placement[0]):
                function = self._function(rows_source(kernel, has_keys=True))
        arrays = _described(out, storage), _all_described(operands)
        self._launch(function, kernel.describe_rows(mode, *arrays, (address, scratch, workers)), workers - 1)

    def _fetched_placement(self, placement: Placement) -> Placement:
        key, position, strides = placement
        return (
            key if isinstance(key, tuple) else self.fetched(key),
            position if isinstance(position, int) else self.fetched(position),
            strides,
        )

    def _fill_host(
        self,
        launch: _Launcher,
        raw: Array,
        batch: Shape,
        operands: tuple[Array, ...],
        place: Callable[[int], Placement],
    ) -> None:
        size = math.prod(batch)
        width = raw.size // size
        most = max(1, min(size, STAGING_BYTES // (width * raw.itemsize)))
        staging = self._cupy.empty(most * width, raw.dtype)
        placement = functools.cache(lambda: place(size))

        def place_of(chunk: tuple[Any, ...], _size: int) -> Placement:
            return part_of(placement(), batch, chunk)

        for chunk in chunks_of(batch, most):
            target = raw[chunk]
            staged = staging[: target.size].reshape(target.shape)
            sliced = tuple(x if type(x) is float else x[chunk] for x in operands)
            launch(staged, sliced, functools.partial(place_of, chunk))
            if target.flags.c_contiguous:
                staged.get(out=target)
            else:
                target[...] = staged.get()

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


def _described_placement(placement: Placement) -> Placement:
    key, position = (_described(x, storage_of(x.dtype)) if is_on_gpu(x) else x for x in placement[:2])
    return key, position, placement[2]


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
