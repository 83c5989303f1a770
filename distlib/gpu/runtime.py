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
    """Return the cause and the cure if no GPU can be used, else None."""
    return _probe() or (_FORKED if _cuda_owner != os.getpid() else None)


def import_cupy() -> Any:
    """Return CuPy, or raise RuntimeError if it has no GPU to work with."""
    if reason := why_unusable():
        raise RuntimeError(f"no GPU can be used: {reason}")
    import cupy

    return cupy


def refuse_capture(capturing: bool) -> None:
    """Raise RuntimeError if a stream is being captured."""
    if capturing:
        raise RuntimeError("cannot sample during CUDA graph capture: each replay would repeat the same draws")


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
    try:
        from cuda.bindings import nvrtc

        _, architectures = nvrtc.nvrtcGetSupportedArchs()
    except (ImportError, RuntimeError) as error:
        return f"NVRTC could not be loaded ({error}); {_INSTALL}"
    if (capability := int(cupy.cuda.Device().compute_capability)) not in architectures:
        return (
            f"the installed NVRTC does not compile for this GPU (sm_{capability}); older cards need the "
            "[cuda12] extra, and newer ones a newer nvidia-cuda-nvrtc"
        )
    return None
