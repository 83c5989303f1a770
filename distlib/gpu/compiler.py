"""Compiles kernels with NVRTC, which needs no GPU, and keeps them on disk.

CuPy's own compiler is not used: it forces flush-to-zero, and its cache ignores included headers.
"""

import hashlib
import os
import re
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

from distlib._native import Kernel
from distlib.core.storage import Storage

SOURCE_ROOT = Path(__file__).parent.parent
ENTRY = "distlib_kernel"
OPTIONS = (
    "--std=c++17",
    "--device-as-default-execution-space",
    "-DDISTLIB_TARGET=cuda",
    # Equal bits need every operation rounded as it is written.
    "--ftz=false",
    "--fmad=false",
    "--prec-div=true",
    "--prec-sqrt=true",
)
SAMPLER_LOOPS = ("with_scalars", "with_arrays", "with_strides")
KEYED_LOOP = "with_keys"
"""The loop that stands in for those when the elements have keys of their own."""
_INCLUDE = re.compile(r'#include "(?:\.\./)?(.+)"')


class Compiled(NamedTuple):
    """What NVRTC made of a source."""

    cubin: bytes
    ptx: str
    log: str


def function_source(kernel: Kernel) -> str:
    """Return the translation unit of an elementwise function."""
    return _source(kernel, f"evaluate<{kernel.name}>")


def sampler_source(kernel: Kernel, storage: Storage, loop: str) -> str:
    """Return the translation unit of a sampler, for one element type and one loop."""
    return _source(kernel, f"SampleLoops<{kernel.name}, {storage.cpp_type}>::{loop}")


def rows_source(kernel: Kernel, *, has_keys: bool = False) -> str:
    """Return the translation unit of a row kernel, which serves every element type and layout."""
    loop = f"each_row<{kernel.name}{', true' * has_keys}>"
    return '#include "gpu/rows.hpp"\n' + _source(kernel, loop, "RowLaunch")


def compile_source(source: str, architecture: str, *options: str) -> Compiled:
    """Compile for an architecture such as ``"sm_90"``."""
    from cuda.bindings import nvrtc

    def read(part: str) -> bytes:
        buffer = bytearray(_checked(getattr(nvrtc, f"nvrtcGet{part}Size")(program)))
        _checked(getattr(nvrtc, f"nvrtcGet{part}")(program, buffer))
        return bytes(buffer)

    arguments = [os.fsencode(x) for x in (*OPTIONS, *options, f"-arch={architecture}", f"-I{SOURCE_ROOT}")]
    program = _checked(nvrtc.nvrtcCreateProgram(source.encode(), b"distlib.cu", 0, [], []))
    try:
        (status,) = nvrtc.nvrtcCompileProgram(program, len(arguments), arguments)
        log = read("ProgramLog").decode().rstrip("\0")
        if status:
            raise RuntimeError(f"NVRTC could not compile for {architecture} ({status.name}):\n{log}")
        return Compiled(read("CUBIN"), read("PTX").decode().rstrip("\0"), log)
    finally:
        nvrtc.nvrtcDestroyProgram(program)


def cache_directory() -> Path:
    """Return ``DISTLIB_CACHE_DIR``, else ``distlib`` in the user's cache."""
    if chosen := os.environ.get("DISTLIB_CACHE_DIR"):
        return Path(chosen)
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "distlib"


def fingerprint(source: str, architecture: str) -> str:
    """Return a digest of all that decides what NVRTC makes of a source."""
    from cuda.bindings import nvrtc

    return _digest(
        repr((source, _headers_digest(source), OPTIONS, architecture, nvrtc.nvrtcVersion()[1:])).encode()
    )


def cached_cubin(source: str, architecture: str) -> Path:
    """Return the path of the source's cubin, compiling it unless a whole one is there."""
    path = cache_directory() / f"{fingerprint(source, architecture)}.cubin"
    checksum = path.with_suffix(".sha256")
    if not (
        path.exists() and checksum.exists() and checksum.read_bytes() == _digest(path.read_bytes()).encode()
    ):
        cubin = compile_source(source, architecture).cubin
        try:
            write_whole(path, cubin)
            write_whole(checksum, _digest(cubin).encode())
        except OSError as error:
            error.add_note("Set DISTLIB_CACHE_DIR to a folder where compiled kernels can be written.")
            raise
    return path


def _source(kernel: Kernel, loop: str, launch: str = "Launch") -> str:
    return (
        f'#include "{kernel.header}"\n#define DISTLIB_ENTRY {ENTRY}\n#define DISTLIB_LOOP {loop}\n'
        f'#define DISTLIB_LAUNCH {launch}\n#include "gpu/entry.cu"\n'
    )


def _checked(result: tuple[Any, ...]) -> Any:
    if result[0]:
        raise RuntimeError(f"NVRTC failed with {result[0].name}")
    return result[-1]


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _headers_digest(source: str) -> str:
    """Digest what a source includes, directly or not, whatever the conditions around each include."""
    texts: dict[str, str] = {}
    pending = _INCLUDE.findall(source)
    while pending:
        if (name := pending.pop()) not in texts:
            texts[name] = (SOURCE_ROOT / name).read_text("utf-8")
            pending += _INCLUDE.findall(texts[name])
    return _digest(repr(sorted(texts.items())).encode())


def write_whole(path: Path, data: bytes) -> None:
    """Write so that other processes see the old file or the whole new one."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        draft = Path(folder) / path.name
        draft.write_bytes(data)
        draft.replace(path)
