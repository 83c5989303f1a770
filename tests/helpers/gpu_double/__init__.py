"""Two GPUs made of the host: the real launch code drives NVRTC's real output, which `ptx` executes.

It is for what `tests.helpers.mock_gpu` cannot show: a second device, and races between streams and libraries.
"""

import contextlib
import os
import sys

from distlib.gpu import backend, compiler, runtime
from tests.helpers.compiled import compiled
from tests.helpers.gpu_double import cupy, streams


@contextlib.contextmanager
def install(monkeypatch, cache):
    """Put the stand-in in CuPy's place, and fail afterwards if any two uses of its memory could race."""

    def compile_to_ptx(*arguments):
        result = compiled(*arguments)
        return result._replace(cubin=result.ptx.encode())

    monkeypatch.setitem(sys.modules, "cupy", cupy)
    monkeypatch.setenv("DISTLIB_CACHE_DIR", str(cache))
    monkeypatch.setattr(compiler, "compile_source", compile_to_ptx)
    monkeypatch.setattr(runtime, "_probe", lambda: None)
    monkeypatch.setattr(runtime, "_cuda_owner", os.getpid())
    # So few blocks that threads must stride over the grid.
    monkeypatch.setattr(backend, "BLOCKS_PER_MULTIPROCESSOR", 1)
    caches = backend._load, backend._most_blocks, runtime.why_unsupported
    for function in caches:
        function.cache_clear()
    streams.races.clear()
    cupy.launched.clear()
    yield
    for function in caches:
        function.cache_clear()
    assert streams.races == []
