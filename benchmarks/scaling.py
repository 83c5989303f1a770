"""Threads, size, memory and import time. Each is measured in a process of its own, on all cores."""

import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np

from benchmarks.race import race, wall_seconds
from distlib.distributions import BinomialDistribution
from distlib.random import Generator
from tools import docs


def _law(threads: int, n: int = 1000) -> BinomialDistribution:
    return BinomialDistribution(Generator(0, device="cpu", threads=threads), n, 0.3)


def thread_gain(size: int) -> str:
    times = race({str(threads): partial(_law(threads).sample, size) for threads in (1, 2)}, budget=1)
    return f"{times['1'] / times['2']:.2f}x"


def flatness() -> str:
    out = np.ones(10**9, np.int8)
    times = [
        min(wall_seconds(partial(_law(1, 10).sample, out=out[:size])) for _ in range(3)) / size
        for size in (10**7, 10**8, 10**9)
    ]
    return ", ".join(f"{time * 1e9:.2f}" for time in times) + " ns"


def _peak_bytes() -> int:
    # Unlike getrusage's figure, this one is not inherited from the parent.
    return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) * 1024


def extra_memory() -> str:
    law, before = _law(2), _peak_bytes()
    size = law.sample(10**8).nbytes
    return f"{(_peak_bytes() - before - size) / 1e6:.1f} MB"


def import_time() -> str:
    statement = "from distlib.distributions import BinomialDistribution"
    timed = f"import numpy, timeit; print(timeit.timeit({statement!r}, number=1))"
    # Isolated, so that this is the installed package with its bytecode, and not a checkout's bare sources.
    seconds = min(float(subprocess.check_output([sys.executable, "-I", "-c", timed])) for _ in range(9))
    return f"{seconds * 1e3:.0f} ms"


def run(*, write: bool) -> None:
    measures = {
        "two threads over one, 2^23 draws of Binomial(1000, 0.3)": partial(thread_gain, 2**23),
        "the same on 2,000 draws": partial(thread_gain, 2000),
        "a sample of Binomial(10, 0.3) into an int8 `out` of 1e7, 1e8, 1e9": flatness,
        "peak memory beyond the output, 1e8 draws": extra_memory,
        "importing one family after NumPy": import_time,
    }
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        rows = [[label, pool.submit(measure).result()] for label, measure in measures.items()]
    docs.publish("performance.md", "scaling", docs.table(["", "measured"], rows), write=write)
