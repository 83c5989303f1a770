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


def usual_trip(sass: str) -> int:
    """Return the instructions in the shortest way from a 16-byte store back to it, in the longest such loop.

    The branches that this leaves out are those for tiny uniforms, ragged ends and extreme operands.
    """
    labels = {label: int(at, 16) // 16 for label, at in re.findall(r"(\.L\w+):\s+/\*(\w+)\*/", sass)}
    code = re.findall(r"/\*[0-9a-f]{4,}\*/\s+([^;]+);", sass)

    def successors(at: int) -> list[int]:
        jump = re.search(r"BRA .*\((\.L\w+)\)", code[at])
        ends = re.match(r"BRA `|EXIT|RET", code[at])
        return ([labels[jump[1]]] if jump else []) + ([] if ends else [at + 1])

    def trip(store: int) -> int:
        front, seen, length = {store}, set(), 0
        while front and store not in seen:
            front = {following for at in front for following in successors(at)} - seen
            seen, length = seen | front, length + 1
        return length if front else 0

    return max(trip(at) for at, text in enumerate(code) if "STG.E.128" in text)


if __name__ == "__main__":
    rows = []
    for name, dtype in CORE_SAMPLERS:
        compiled, sass = disassemble(name, dtype, "with_scalars")
        registers, local = (
            re.search(pattern, compiled.log)[1] for pattern in (r"(\d+) registers", r"(\d+) bytes stack")
        )
        # A count's loops have no usual trip; tools.ptx_counts runs them.
        trip = f"{usual_trip(sass) * STORAGES[dtype].itemsize / 16:.1f}" if dtype != "int64" else ""
        rows.append([f"{name} {dtype}", registers, local, trip])
    text = docs.table(["sampler", "registers", "local bytes", "loop instructions a sample"], rows)
    docs.publish("performance.md", "machine code", text, write="--write" in sys.argv)
