"""NVRTC's output, kept in the build folder, since several suites compile the same kernels."""

import gzip
import pickle
from pathlib import Path

from distlib.gpu import compiler

FOLDER = Path(__file__).parents[2] / "build" / "nvrtc"
# The stand-in for CuPy replaces the module's own.
_compile_source = compiler.compile_source


def compiled(source, architecture):
    path = FOLDER / f"{compiler.fingerprint(source, architecture)}.gz"
    if not path.exists():
        result = _compile_source(source, architecture)
        compiler.write_whole(path, gzip.compress(pickle.dumps(result), compresslevel=1))
    return pickle.loads(gzip.decompress(path.read_bytes()))
