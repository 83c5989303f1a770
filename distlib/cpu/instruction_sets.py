"""Chooses the build of the kernels that this processor runs."""

import os

from distlib import _native

SUPPORTED = _native.instruction_sets()
INSTRUCTION_SET = os.environ.get("DISTLIB_INSTRUCTION_SET") or SUPPORTED[0]
if INSTRUCTION_SET not in SUPPORTED:
    raise ImportError(f"DISTLIB_INSTRUCTION_SET must be one of {SUPPORTED} here, got {INSTRUCTION_SET!r}")

_ALL = _native.kernels(INSTRUCTION_SET)
KERNELS = {name: kernel for name, kernel in _ALL.items() if not name.startswith("RowKernel<")}
"""Every elementwise kernel, by the C++ type that its loop is instantiated with."""
ROW_KERNELS = {name[len("RowKernel<") : -1]: kernel for name, kernel in _ALL.items() if name not in KERNELS}
"""Every row kernel, by the name of its function."""
