"""Where the header is, and how to compile it."""

import zlib
from pathlib import Path

from distlib import _native

EXACT_ARITHMETIC = {
    "g++": ("-ffp-contract=off",),
    "clang++": ("-ffp-contract=off",),
    "nvcc": ("--fmad=false", "-Xcompiler=-ffp-contract=off"),
    "nvrtc": ("--fmad=false",),
}
"""What keeps each compiler from fusing a product into a sum, which would round it differently."""


def include_dir() -> str:
    """Return the folder that holds ``distlib/distlib.hpp``, and nothing else."""
    return str(Path(_native.__file__).parent / "native/include")


def options(compiler: str) -> tuple[str, ...]:
    """Return the options that a file which includes the header must be compiled with.

    They name `include_dir`, ask for C++17, and have each operation rounded as it is written. Others may
    follow, a later standard among them.

    Parameters
    ----------
    compiler : {"g++", "clang++", "nvcc", "nvrtc"}
        ``"nvrtc"`` is what ``cupy.RawKernel`` compiles with.
    """
    if compiler not in EXACT_ARITHMETIC:
        raise ValueError(f"compiler must be one of {tuple(EXACT_ARITHMETIC)}, got {compiler!r}")
    # CuPy's cache of kernels looks at their options, but not at what they include.
    checksum = zlib.crc32(Path(include_dir(), "distlib/distlib.hpp").read_bytes())
    return (
        f"-I{include_dir()}",
        "-std=c++17",
        *EXACT_ARITHMETIC[compiler],
        f"-DDISTLIB_EXACT_ARITHMETIC={checksum}",
    )
