"""What the compiler makes of the core GPU samplers: ``python -m tools.machine_code [--write]``."""

import re
import subprocess
import sys
import tempfile
from importlib import metadata

from distlib.core.storage import STORAGES
from distlib.cpu.instruction_sets import KERNELS
from distlib.gpu import compiler
from tools import docs

CORE_SAMPLERS = [
    (name, dtype) for name in ("Uniform", "Normal", "LogNormal") for dtype in ("float64", "float32")
] + [("Binomial", "int64")]


def disassemble(name: str, dtype: str, loop: str) -> tuple[compiler.Compiled, str]:
    """Return a sampler compiled for sm_90, and its SASS."""
    source = compiler.sampler_source(KERNELS[name], STORAGES[dtype], loop)
    compiled = compiler.compile_source(source, "sm_90", "--ptxas-options=-v")
    nvdisasm = next(
        file for file in metadata.files("nvidia-cuda-nvdisasm") if file.name == "nvdisasm"
    ).locate()
    with tempfile.NamedTemporaryFile(buffering=0) as cubin:
        cubin.write(compiled.cubin)
        return compiled, subprocess.check_output([nvdisasm, "-c", cubin.name], text=True)


def longest_loop(sass: str) -> int:
    """Return the number of instructions that the longest backward branch spans."""
    labels = {label: int(at, 16) for label, at in re.findall(r"(\.L\w+):\s+/\*(\w+)\*/", sass)}
    branches = re.findall(r"/\*(\w+)\*/.*BRA.*\((\.L\w+)\)", sass)
    return max(int(at, 16) - labels[label] for at, label in branches if label in labels) // 16 + 1


if __name__ == "__main__":
    rows = []
    for name, dtype in CORE_SAMPLERS:
        compiled, sass = disassemble(name, dtype, "with_scalars")
        registers, local = (
            re.search(pattern, compiled.log)[1] for pattern in (r"(\d+) registers", r"(\d+) bytes stack")
        )
        rows.append(
            [f"{name} {dtype}", registers, local, longest_loop(sass) * STORAGES[dtype].itemsize // 16]
        )
    text = docs.table(["sampler", "registers", "local bytes", "loop instructions a sample"], rows)
    docs.publish("performance.md", "machine code", text, write="--write" in sys.argv)
