"""Count the PTX instructions that the core samplers execute: ``python -m tools.ptx_counts [--write]``."""

import itertools
import re
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pytest

from distlib.cpu.instruction_sets import KERNELS
from distlib.gpu import backend
from tests.helpers import gpu_double
from tests.helpers.gpu_double import cupy
from tests.helpers.launches import CPU, Draw, difference
from tests.helpers.ptx.kernel import Kernel
from tests.helpers.ptx.opcodes import RETURNED
from tools import docs

WARP = 32
SAMPLES_PER_THREAD = 256
"""About what each thread draws when an H100 fills 2^28 elements."""
SAMPLES = SAMPLES_PER_THREAD * backend.THREADS_PER_BLOCK
CLASSES = {
    # The first pattern that matches decides. The assembler folds most moves into their users.
    "moves": r"mov|cvta|ld\.param|cvt\.[su]\d+\.[su]\d+|sh[lr]\.[bu]64 .* 32$|ld\.const\S* [^[]*\[[^%]",
    "div/sqrt": r"div|rem|rcp|sqrt",
    "convert": r"cvt",
    "memory": r"ld|st",
    "branch": r"bra|call|ret|bar",
    "fp64": r"(?!selp)\S*f64",
    "fp32": r"(?!selp)\S*f32",
    "int mul": r"mul|mad",
    "int/logic": r"",
}
COLUMNS = ("fp64", "fp32", "int mul", "int/logic", "convert", "div/sqrt", "memory", "branch")


def counted_draws() -> Iterator[tuple[str, str, str, tuple[Any, ...]]]:
    """Yield a title, a kernel, a dtype and parameters for each row of the table."""
    for name, dtype in itertools.product(("Uniform", "Normal", "LogNormal"), ("float64", "float32")):
        yield f"{name} {dtype}", name, dtype, (0.0, 1.0)
    yield "Normal bfloat16", "Normal", "bfloat16", (0.0, 1.0)
    for n in 10, 1000:
        yield f"Binomial({n}, 0.3)", "Binomial", "int64", (float(n), 0.3)
    for n in 10, 1000:
        yield (
            f"Binomial({n}, p[i])",
            "Binomial",
            "int64",
            (float(n), np.random.default_rng(0).random(SAMPLES)),
        )


def issues_of(kernel: Kernel) -> list[int]:
    """Return how often a warp would issue each basic block, in the launch that was traced.

    A warp's lanes move in lockstep. Where they disagree at a branch, each side is issued in turn, and they
    join again at the branch's immediate post-dominator.
    """
    issues = [0] * len(kernel.blocks)

    def replay(lanes: list[Iterator[int]], number: int, stop: int) -> None:
        while number != stop:
            issues[number] += 1
            block = kernel.blocks[number]
            if block.calls:
                (callee,) = {next(lane) for lane in lanes}
                replay(lanes, callee, RETURNED)
            sides: dict[int, list[Iterator[int]]] = {}
            for lane in lanes:
                sides.setdefault(next(lane), []).append(lane)
            if len(sides) == 1:
                (number,) = sides
            else:
                for start, side in sides.items():
                    replay(side, start, block.reunion)
                number = block.reunion

    for first in range(0, backend.THREADS_PER_BLOCK, WARP):
        warp = [iter(kernel.trace(thread)) for thread in range(first, first + WARP)]
        (entry,) = {next(lane) for lane in warp}
        replay(warp, entry, RETURNED)
    return issues


def counted(name: str, dtype: str, parameters: tuple[Any, ...]) -> list[str]:
    """Return the issue slots that a sample takes in each class, their sum, and the share that does work."""
    draw, gpu = Draw(parameters, 0, 0, SAMPLES), backend.Gpu(None)
    draw._replace(size=2, operands=tuple(x[:2] if np.ndim(x) else x for x in parameters)).run(
        gpu, KERNELS[name], dtype
    )
    kernel = cupy.launched[-1]
    kernel.tracing.value, before = True, list(kernel.visits)
    if fault := difference(draw.run(gpu, KERNELS[name], dtype), draw.run(CPU, KERNELS[name], dtype)):
        sys.exit(f"{name} {dtype} does not give the CPU's bits: {fault}")
    slots, worked = Counter(), 0
    for block, issued, visits in zip(
        kernel.blocks, issues_of(kernel), np.subtract(kernel.visits, before), strict=True
    ):
        for _, opcode, operands in block.instructions:
            text = f"{opcode} {', '.join(operands)}"
            kind = next(kind for kind, pattern in CLASSES.items() if re.match(pattern, text))
            slots[kind] += issued * WARP / SAMPLES
            worked += (kind != "moves") * visits / SAMPLES
    total = sum(slots[kind] for kind in COLUMNS)
    return [*(f"{slots[kind]:.1f}" for kind in COLUMNS), f"{total:.0f}", f"{worked / total:.0%}"]


if __name__ == "__main__":
    with (
        tempfile.TemporaryDirectory() as cache,
        pytest.MonkeyPatch.context() as patch,
        gpu_double.install(patch, Path(cache)),
    ):
        patch.setattr(backend, "_most_blocks", lambda _: 1)
        rows = [[title, *counted(*draw)] for title, *draw in counted_draws()]
    text = docs.table(["instructions a sample", *COLUMNS, "total", "lanes busy"], rows)
    docs.publish("performance.md", "ptx counts", text, write="--write" in sys.argv)
