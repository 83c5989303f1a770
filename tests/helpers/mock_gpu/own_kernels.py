"""Runs distlib's kernels when CuPy launches them."""

import contextlib
import ctypes
import functools

import numpy as np

from distlib.core.arrays import is_on_gpu
from distlib.core.storage import READABLE
from distlib.cpu.backend import Cpu
from distlib.gpu import backend, compiler
from distlib.gpu.backend import Gpu
from tests.helpers.compiled import compiled
from tests.helpers.mock_gpu.views import host_view
from tests.helpers.ptx.kernel import Kernel

_CPU = Cpu(1)
# Each test loads its kernels anew, and neighbouring tests use the same ones.
_translated = functools.lru_cache(64)(Kernel)


def module_of(ptx, allocations):
    """Return the module of a kernel that may touch these arrays. Without any PTX it does nothing."""
    if not ptx:
        return {compiler.ENTRY: (lambda *_: None, False)}
    kernel = _translated(ptx)

    def run(blocks, threads, arguments):
        assert threads <= backend.THREADS_PER_BLOCK
        argument = ctypes.string_at(ctypes.c_void_p.from_address(arguments).value, kernel.argument_size)
        kernel.launch(blocks, threads, argument, [(start, x.size) for start, x in list(allocations.items())])

    return {compiler.ENTRY: (run, False)}


@contextlib.contextmanager
def _compiling_to(ptx_of, monkeypatch, cache):
    monkeypatch.setenv("DISTLIB_CACHE_DIR", str(cache))
    monkeypatch.setattr(compiler, "compile_source", lambda *x: compiler.Compiled(ptx_of(*x).encode(), "", ""))
    monkeypatch.setattr(backend, "BLOCKS_PER_MULTIPROCESSOR", 1)
    try:
        yield
    finally:
        backend._load.cache_clear()
        backend._most_blocks.cache_clear()


def as_ptx(monkeypatch, cache):
    """Have NVRTC compile each kernel, and `tests.helpers.ptx` execute it."""
    return _compiling_to(lambda *source: compiled(*source).ptx, monkeypatch, cache / "ptx")


def on_the_cpu(monkeypatch, cache):
    """Launch an empty kernel, and then have the CPU's fill the same memory, which is far sooner."""
    launch_function, launch_sampler, launch_rows = Gpu.evaluate, Gpu._sample, Gpu._run_rows

    def evaluate(gpu, kernel, variant, shape, operands):
        out = launch_function(gpu, kernel, variant, shape, operands)
        host_view(out)[...] = _CPU.evaluate(kernel, variant, shape, tuple(map(_readable, operands)))
        return out

    def sample(gpu, kernel, storage, out, operands, place):
        launch_sampler(gpu, kernel, storage, out, operands, place := functools.cache(place))
        _CPU.sample(kernel, host_view(out), storage, tuple(map(_readable, operands)), _on_host(place))

    def run_rows(gpu, kernel, storage, scratch, out, operands, place):
        launch_rows(gpu, kernel, storage, scratch, out, operands, place := functools.cache(place))
        _CPU.fill_rows(
            kernel, host_view(out), storage, tuple(map(_readable, operands)), _on_host(place), scratch
        )

    for name, method in ("evaluate", evaluate), ("_sample", sample), ("_run_rows", run_rows):
        monkeypatch.setattr(Gpu, name, method)
    return _compiling_to(lambda *_: "", monkeypatch, cache / "empty")


def _on_host(place):
    return lambda size: tuple(map(_readable, place(size)))


def _readable(operand):
    if not is_on_gpu(operand):
        return operand
    return host_view(operand) if operand.dtype in READABLE else host_view(operand).astype(np.float32)
