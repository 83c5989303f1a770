"""The compilers' output, kept in the build folder, since several suites compile the same kernels."""

import gzip
import hashlib
import pickle
import subprocess
import tempfile
from pathlib import Path

from distlib.gpu import compiler

FOLDER = Path(__file__).parents[2] / "build"
# The stand-in for CuPy replaces the module's own.
_compile_source = compiler.compile_source


def compiled(source, architecture):
    path = FOLDER / "nvrtc" / f"{compiler.fingerprint(source, architecture)}.gz"
    if not path.exists():
        result = _compile_source(source, architecture)
        compiler.write_whole(path, gzip.compress(pickle.dumps(result), compresslevel=1))
    return pickle.loads(gzip.decompress(path.read_bytes()))


def shared_library(command, source, depends_on):
    """Return the path of what a compiler makes of a source on its standard input."""
    path = FOLDER / "host" / f"{hashlib.sha256(repr((source, command, depends_on)).encode()).hexdigest()}.so"
    if not path.exists():
        with tempfile.NamedTemporaryFile() as out:
            done = subprocess.run([*command, "-o", out.name], input=source, text=True, capture_output=True)
            assert not done.returncode, f"{source[:20000]}\n{done.stderr[:4000]}"
            compiler.write_whole(path, Path(out.name).read_bytes())
    return str(path)
