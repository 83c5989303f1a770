"""The real CuPy on a GPU that is made of the host, for ``pytest --mock-gpu``.

Only what lies under CuPy is replaced:

| Module | Stands for |
| --- | --- |
| `cuda_api` | CUDA's runtime and driver: one device, with the host's memory, that does its work at once |
| `cupy_kernels` | NVRTC, for the kernels that CuPy generates. g++ compiles their source instead |
| `libraries` | What CuPy ships as machine code, and the libraries that the extras do not install |
| `own_kernels` | distlib's kernels: their executed PTX, or sooner the CPU's |

So the argument checks, dtypes, shapes, launches, waits and orders of summation are CuPy's own. This reaches
into its internals, which is why its version is pinned. `tests.helpers.gpu_double` has two devices, and races.
"""

import contextlib
import sys

from tests.helpers.mock_gpu import cuda_api, cupy_kernels, libraries, own_kernels


def install():
    """Import CuPy over the mock, for the rest of the process."""
    assert "cupy" not in sys.modules, "CuPy has already bound itself to the real runtime"
    cuda_api.install()
    import cupy

    libraries.install(cupy)
    cupy_kernels.install(cupy)
    # Without the pool each array is an allocation of its own, which starts with junk in it.
    cupy.cuda.set_allocator(None)


@contextlib.contextmanager
def running(monkeypatch, cache, *, ptx):
    """Let distlib launch its kernels, and fail afterwards if the device has met a fault."""
    cuda_api.faults.clear()
    with (own_kernels.as_ptx if ptx else own_kernels.on_the_cpu)(monkeypatch, cache):
        yield
    if cuda_api.faults:
        raise cuda_api.faults[0]
