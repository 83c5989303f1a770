"""What of CuPy is not run: Thrust, CUB and NVIDIA's libraries, which are machine code, and one slow scan."""

import functools

import numpy as np

from tests.helpers.mock_gpu.views import host_array

# The cuda13 extra brings these. Others may be on the machine, as PyTorch's cuBLAS is, but not on a user's.
INSTALLED = {"nvrtc", "cudart"}


def _sort(dtype, data, _keys, shape, descending=False):
    assert not descending
    host_array(data, shape, dtype).sort(kind="stable")


def _argsort(dtype, indices, data, _keys, shape, descending=False):
    assert not descending
    host_array(indices, shape, np.intp)[...] = host_array(data, shape, dtype).argsort(kind="stable")


def _flatnonzero(cupy, by_scan, array):
    """Spare a long array CuPy's scan, which would take most of the suite's time. This too waits once."""
    return by_scan(array) if array.size <= 512 else cupy.asarray(np.flatnonzero(array.get()))


def install(cupy):
    from cuda import pathfinder

    load = pathfinder.load_nvidia_dynamic_lib

    def load_if_installed(name):
        if name not in INSTALLED:
            raise pathfinder.DynamicLibNotFoundError(f"distlib's extras do not install {name}")
        return load(name)

    pathfinder.load_nvidia_dynamic_lib = load_if_installed
    cupy.cuda.thrust.sort, cupy.cuda.thrust.argsort = _sort, _argsort
    cupy.flatnonzero = functools.partial(_flatnonzero, cupy, cupy.flatnonzero)
    # CuPy has kernels of its own for all that it would give to CUB.
    cupy._core.set_routine_accelerators([])
    cupy._core.set_reduction_accelerators([])
