"""The facts that a bug report needs."""

import platform

from distlib.cpu.backend import default_threads
from distlib.cpu.instruction_sets import INSTRUCTION_SET, SUPPORTED
from distlib.dispatch.devices import default_device
from distlib.gpu import runtime
from distlib.random.state import STREAM_VERSION

_PACKAGES = (
    "distlib-stats",
    "numpy",
    "attrs",
    "ml_dtypes",
    "cupy-cuda12x",
    "cupy-cuda13x",
    "cuda-bindings",
    "torch",
    "jax",
    "dask",
)


def show_config() -> None:
    """Print the versions, the processor's instruction set, the threads and the GPU that distlib uses."""
    from importlib import metadata

    from distlib.gpu.compiler import cache_directory

    facts = {name: found.version for name in _PACKAGES for found in metadata.distributions(name=name)}
    facts |= {
        "python": f"{platform.python_version()} on {platform.platform()}",
        "stream version": str(STREAM_VERSION),
        "instruction set": f"{INSTRUCTION_SET} (of {', '.join(SUPPORTED)})",
        "threads": str(default_threads()),
        "default device": default_device(),
        "gpu": _describe_gpus(),
        "kernel cache": str(cache_directory()),
    }
    for name, value in facts.items():
        print(f"{name + ':':17}{value}")


def _describe_gpus() -> str:
    if reason := runtime.why_unusable():
        return f"none: {reason}"
    cuda = runtime.import_cupy().cuda.runtime
    names = [cuda.getDeviceProperties(i)["name"].decode() for i in range(cuda.getDeviceCount())]
    return f"{', '.join(names)} (driver {cuda.driverGetVersion()})"
