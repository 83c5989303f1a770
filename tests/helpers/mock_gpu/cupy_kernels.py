"""Compiles the CUDA C++ that CuPy generates for this machine, and keeps it in the build folder."""

import ctypes
import functools
import re
import sys
from pathlib import Path

from tests.helpers.compiled import shared_library
from tests.helpers.mock_gpu import cuda_api

HERE = Path(__file__).parent
OPTIONS = "-std=c++17", "-O1", "-fwrapv", "-fno-exceptions", "-w", "-shared", "-fPIC", "-pipe"
# Parsing CuPy's complex numbers, and linking libstdc++, would take most of the time.
COMPLEX, LINKED = "#include <cupy/complex.cuh>", ("-nodefaultlibs", "-lgcc")


@functools.cache
def _headers():
    """Return what decides the headers: the text of those here, and CuPy's version."""
    return [path.read_text() for path in sorted(HERE.glob("*.h*"))], sys.modules["cupy"].__version__


def _library(source, *options, mode=ctypes.RTLD_LOCAL):
    command = ["g++", *OPTIONS, f"-I{HERE}", "-xc++", "-", *options]
    # It keeps the interpreter's lock, since a grid's state is global.
    return ctypes.PyDLL(shared_library(command, source, _headers()), mode)


def module_of(source, options):
    """Return a source's kernels, as `cuda_api.handle_of` takes them."""
    names = re.findall(r"__global__\s+void\s+(\w+)", source)
    traits = {
        "has_barriers": re.search("__sync|__shfl", source),
        "has_atomics": re.search(r"atomic[A-Z]", source),
        "has_floats": "CArray<float," in source,
        # Such a loop strides over the grid, and is quickest in a single thread.
        "needs_one_thread": "CUPY_FOR" in source and not re.search(r"Idx|__sync|atomic[A-Z]", source),
    }
    flags = " | ".join(["0", *(f"mock::{name}" for name, holds in traits.items() if holds)])
    body = re.sub(
        r"extern __shared__ (.+) (\w+)\[\];", r"__shared__ \1 \2[4096];", source.replace(COMPLEX, "")
    )
    entries = "".join(f"\nMOCK_EXPORT({name}, {flags})" for name in names)
    includes = [x for x in options if x.startswith(("-I", "-D"))]
    library = _library(f'#include "device.hpp"\n{body}{entries}', *includes, "-fwhole-program", *LINKED)
    is_by_axis = bool(re.search(r"CIndexer<[1-9][^>]*> _out_ind", source))
    launcher = ctypes.PYFUNCTYPE(None, ctypes.c_uint, ctypes.c_uint, ctypes.c_void_p)
    return {name: (launcher((f"launch_{name}", library)), is_by_axis) for name in names}


def install(cupy):
    def compile_module(source, options=(), **_):
        # Only these need CUDA's headers, which the extras must bring, and which are imitated here.
        if "float16.cuh" in source:
            cupy.cuda.compiler._compile_using_nvrtc_no_warning(source, options)
        module = cupy.cuda.function.Module()
        module.load(b"%d" % cuda_api.handle_of(module_of(source, options)))
        return module

    _library((HERE / "grid.cpp").read_text(), "-O2", "-fcf-protection=none", "-lm", mode=ctypes.RTLD_GLOBAL)
    cupy.cuda.compiler._compile_module_with_cache = compile_module
