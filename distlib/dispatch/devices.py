"""Decides where a call runs."""

import re

from distlib._native import setting
from distlib.core.arrays import Array, is_on_gpu
from distlib.core.backend import Backend
from distlib.cpu.backend import Cpu
from distlib.gpu import runtime
from distlib.gpu.backend import Gpu


def parse_device(device: object, name: str = "device") -> str:
    """Return ``"auto"``, ``"cpu"``, ``"cuda"`` or ``"cuda:N"``."""
    if device == "auto" or device == "cpu":
        return str(device)
    if not re.fullmatch(r"(cuda|gpu)(:[0-9]+)?", str(device)):
        raise ValueError(f"{name} must be 'auto', 'cpu', 'cuda' or 'cuda:N', got {device!r}")
    return str(device).replace("gpu", "cuda")


def device_of(operands: tuple[Array, ...]) -> str | None:
    """Return the GPU that holds any of the arrays, if one does."""
    for operand in operands:
        if type(operand) is not float and is_on_gpu(operand):
            return f"cuda:{operand.device.id}"
    return None


def default_device() -> str:
    """Return what ``"auto"`` means when no array decides."""
    if (text := setting("DISTLIB_DEVICE")) and (device := parse_device(text, "DISTLIB_DEVICE")) != "auto":
        return device
    # The probe's answer is cached, so on a machine with no GPU a small call asks nothing more.
    return "cpu" if runtime._probe() or runtime.why_unusable() else "cuda"


def backend_for(device: str, threads: int | None = None) -> Backend:
    """Return the back end of a named device, or raise an error that says why it cannot be had."""
    return Cpu(threads) if device == "cpu" else gpu_named(device)


def gpu_named(device: str) -> Gpu:
    """Return the back end of ``"cuda"`` or ``"cuda:N"``."""
    _, _, index = device.partition(":")
    return Gpu(int(index) if index else None)
