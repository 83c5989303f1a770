"""Run the CPU benchmarks: ``python -m benchmarks [--write] [part ...]``."""

import argparse
import os
import platform
import re
from importlib import metadata
from pathlib import Path

from benchmarks import (
    analytics,
    catalogue,
    categorical,
    compound,
    derived,
    fitting,
    frameworks,
    gradients,
    headline,
    loops,
    losses,
    multivariate,
    positions,
    regression,
    scaling,
    small_calls,
)
from distlib.cpu.instruction_sets import SUPPORTED
from tools import docs

PARTS = {
    "scaling": scaling.run,
    "headline": headline.run,
    "small": small_calls.run,
    "analytics": analytics.run,
    "derived": derived.run,
    "losses": losses.run,
    "compound": compound.run,
    "categories": categorical.run,
    "multivariate": multivariate.run,
    "positions": positions.run,
    "numba": loops.run,
    "fitting": fitting.run,
    "fit-scaling": fitting.run_scaling,
    "intervals": fitting.run_intervals,
    "regression": regression.run,
    "regression-scaling": regression.run_scaling,
    "gradients": gradients.run,
    "frameworks": frameworks.run,
    "samplers": catalogue.run_samplers,
    "functions": catalogue.run_functions,
}


def describe_machine() -> str:
    facts = dict(re.findall(r"(.+?)\s*: (.*)", Path("/proc/cpuinfo").read_text()))
    processor = f"{facts.get('model name')} (family {facts.get('cpu family')}, model {facts.get('model')})"
    peers = ("numpy", "scipy", "torch", "jax", "mkl", "aggregate")
    versions = [f"{name} {found.version}" for name in peers for found in metadata.distributions(name=name)]
    return (
        f"{processor}, {os.cpu_count()} cores, with {SUPPORTED[0]}; "
        f"Python {platform.python_version()}, {', '.join(versions)}."
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(PARTS), help=", ".join(PARTS))
    parser.add_argument("--write", action="store_true", help="update docs/performance.md")
    options = parser.parse_args()
    docs.publish("performance.md", "machine", describe_machine(), write=options.write)
    cores = os.sched_getaffinity(0)
    for part in options.parts:
        # Pinning is the one way to hold every peer, JAX included, to one core.
        os.sched_setaffinity(0, cores if part.endswith("scaling") else {max(cores)})
        PARTS[part](write=options.write)
