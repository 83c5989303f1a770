"""Finds out whether a GPU can be had, and says why not."""

import functools
import os
from typing import Any

_INSTALL = "install distlib-stats with its [cuda13] extra, or [cuda12] for a CUDA 12 driver"
_FORKED = (
    "CUDA cannot be used in a process forked after its parent used it: start workers with the 'spawn' or "
    "'forkserver' method, or use device='cpu'"
)
_cuda_owner: int | None = None


def why_unusable() -> str | None:
    """Return the cause and the cure if the current GPU cannot be used, else None."""
    return _why_no_cuda() or why_unsupported(import_cupy().cuda.Device().id)


def import_cupy() -> Any:
    """Return CuPy, or raise RuntimeError if it has no GPU to work with."""
    if reason := _why_no_cuda():
        raise RuntimeError(f"no GPU can be used: {reason}")
    import cupy

    return cupy


@functools.cache
def why_unsupported(index: int) -> str | None:
    """Return the cause and the cure if the kernels cannot be compiled for a GPU that exists, else None."""
    try:
        from cuda.bindings import nvrtc

        _, *version = nvrtc.nvrtcVersion()
        _, architectures = nvrtc.nvrtcGetSupportedArchs()
    except (ImportError, RuntimeError) as error:
        return f"NVRTC could not be loaded ({error}); {_INSTALL}"
    # The kernels need __builtin_bit_cast and __grid_constant__.
    if version < [12, 3]:
        return f"NVRTC {version[0]}.{version[1]} is older than 12.3; {_INSTALL}"
    if (capability := int(import_cupy().cuda.Device(index).compute_capability)) < 70:
        return f"cuda:{index} is an sm_{capability} card, and the kernels need sm_70 or later"
    if capability not in architectures:
        return (
            f"the installed NVRTC does not compile for cuda:{index} (sm_{capability}); older cards need the "
            "[cuda12] extra, and newer ones a newer nvidia-cuda-nvrtc"
        )
    return None


def _why_no_cuda() -> str | None:
    return _probe() or (_FORKED if _cuda_owner != os.getpid() else None)


@functools.cache
def _probe() -> str | None:
    global _cuda_owner
    try:
        import cupy
    except ImportError as error:
        return f"CuPy could not be imported ({error}); {_INSTALL}"
    try:
        cupy.cuda.runtime.getDeviceCount()
    except RuntimeError as error:
        if "InitializationError" in str(error):
            return f"CUDA failed to start ({error}). {_FORKED}"
        return (
            f"CUDA found no device ({error}); check the driver with nvidia-smi, and that "
            "CUDA_VISIBLE_DEVICES leaves one, or use device='cpu'"
        )
    _cuda_owner = os.getpid()
    return None
