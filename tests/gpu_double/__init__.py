"""A GPU made of the host: g++ compiles the real entry points, and the real launch code drives them."""

import contextlib
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from distlib.gpu import backend, compiler, runtime

SANITIZERS = ["-fsanitize=address,undefined,float-cast-overflow", "-fno-sanitize-recover=all"]


def compile_for_host(source, _architecture):
    options = [
        "-std=c++17",
        "-shared",
        "-fPIC",
        "-ffp-contract=off",
        "-DDISTLIB_TARGET=cuda",
        "-fvisibility=hidden",
    ]
    options += SANITIZERS if os.environ.get("DISTLIB_TEST_SANITIZE") else []
    with tempfile.NamedTemporaryFile() as library:
        command = [
            "g++",
            *options,
            f"-I{compiler.SOURCE_ROOT}",
            "-include",
            Path(__file__).with_name("grid.hpp"),
        ]
        subprocess.run(
            [*command, "-o", library.name, "-xc++", "-"],
            input=source.encode(),
            check=True,
            env=os.environ | {"LD_PRELOAD": ""},
        )
        return compiler.Compiled(Path(library.name).read_bytes(), "", "")


@contextlib.contextmanager
def install(monkeypatch, cache):
    from tests.gpu_double import cupy

    caches = (backend._load, backend._most_blocks)
    monkeypatch.setitem(sys.modules, "cupy", cupy)
    monkeypatch.setenv("DISTLIB_CACHE_DIR", str(cache))
    monkeypatch.setattr(compiler, "compile_source", compile_for_host)
    monkeypatch.setattr(runtime, "_probe", lambda: None)
    monkeypatch.setattr(runtime, "_cuda_owner", os.getpid())
    # So few blocks that threads must stride over the grid.
    monkeypatch.setattr(backend, "BLOCKS_PER_MULTIPROCESSOR", 1)
    for function in caches:
        function.cache_clear()
    yield
    for function in caches:
        function.cache_clear()
