"""Compiles a translated kernel for this machine, and launches it."""

import ctypes
import re
from pathlib import Path

import numpy as np

from tests.helpers.compiled import shared_library
from tests.helpers.ptx.operands import UnsupportedError
from tests.helpers.ptx.translation import Translation

HERE = Path(__file__).parent
READ, WRITTEN = 1, 2
FUSIBLE = re.compile(r"\b(?:mul|add|sub|mad)(?:\.ftz)?\.f(?:32|64)")
"""Without a rounding mode, the assembler may fuse a product into a sum."""
# Without optimisation, the C compiler has no opinion of its own about the arithmetic.
OPTIONS = "-O0", "-ffp-contract=off", "-frounding-math", "-fwrapv", "-w", "-shared", "-fPIC", "-pipe"
# A stack of 1 MiB for each of 256 threads, and their records. Few of its pages are ever touched.
_WORKSPACE = np.empty(260 << 20, np.uint8)


class TrapError(Exception):
    """A thread did what would stop a GPU."""


class Kernel:
    """A PTX kernel. Host addresses stand in for the device's."""

    def __init__(self, ptx):
        if fusible := FUSIBLE.search(ptx):
            raise UnsupportedError(f"the assembler may fuse {fusible[0]}, which has no rounding mode")
        translation = Translation(ptx)
        self.blocks, self.argument_size = translation.blocks, translation.argument_size
        command = ["gcc", *OPTIONS, f"-I{HERE}", "-xc", "-", "-lm"]
        headers = [path.read_text() for path in sorted(HERE.glob("*.h"))]
        self._library = ctypes.CDLL(shared_library(command, translation.source, headers))
        self.visits = (ctypes.c_uint64 * len(self.blocks)).in_dll(self._library, "visits")
        """How often each basic block has been run, by any thread of any launch."""
        self.tracing = ctypes.c_int.in_dll(self._library, "tracing")

    def launch(self, blocks, threads, argument, allocations):
        """Run a grid that may touch these (address, size) pairs. Return READ and WRITTEN flags for each."""
        if len(argument) != self.argument_size:
            raise TrapError(f"the argument has {len(argument)} bytes, the parameter {self.argument_size}")
        regions = np.array([(*extent, 0) for extent in allocations], np.uint64).reshape(-1, 3)
        if self._library.run_grid(blocks, threads, argument, regions.ctypes, len(regions), _WORKSPACE.ctypes):
            raise TrapError(ctypes.c_char_p.in_dll(self._library, "fault").value.decode())
        return regions[:, 2].tolist()

    def trace(self, thread):
        """Return the basic blocks that a thread of the last grid's last block ran, if `tracing` was set."""
        size = (ctypes.c_int * 256).in_dll(self._library, "trace_sizes")[thread]
        return (ctypes.POINTER(ctypes.c_int) * 256).in_dll(self._library, "traces")[thread][:size]
