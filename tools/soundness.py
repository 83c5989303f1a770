"""The slow statistical suite: ``python -m tools.soundness [--write] [fits] [corners] [dieharder]``.

It exits with 1 if a sampler fails, or if a planted bias is not caught.
"""

import argparse
import contextlib
import re
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor

import numpy as np
from scipy import stats

from distlib.distributions import BinomialDistribution, UniformDistribution
from distlib.random import Generator
from tests.helpers.families import BY_NAME, FAMILIES
from tests.helpers.goodness import THRESHOLD, Histogram, corners
from tests.helpers.oracle.laws import ALL_DIGITS
from tools import docs

DRAWS, CORNER_DRAWS, CHUNK = 10**9, 3 * 10**7, 10**6
# With each family's first row, these reach every sampling algorithm and every precision that has its own.
OTHER_SAMPLERS = [
    ("Normal", (0.0, 1.0), "float32"),
    ("LogNormal", (0.2, 0.7), "float32"),
    ("Uniform", (0.0, 1.0), "float32"),
    ("Binomial", (39, 0.5), None),
    ("Binomial", (40, 0.5), None),
    ("Binomial", (10**12, 0.4), None),
    ("Poisson", (20.0,), None),
    ("Poisson", (1e15,), None),
    ("NegativeBinomial", (20.0, 0.5), None),
    ("Hypergeometric", (64, 32, 32), None),
    ("UniformDiscrete", (-(2**52), 2**53), None),
    ("Zipf", (10**12, 0.5), None),
    ("Zipf", (10**13, 0.0), None),
    ("Zipf", (2**52, 0.5), None),
    ("Zipf", (10**15, 1.0), None),
    ("Gamma", (0.05, 1.0), None),
    ("Beta", (0.2, 3.0), None),
    ("TruncatedNormal", (0.0, 1.0, 100.0, 115.0), None),
    ("BetaBinomial", (200, 0.3, 0.6), None),
    ("Logarithmic", (0.5,), None),
    ("Zeta", (2.0,), None),
    ("Skellam", (1000.5, 0.1), None),
    ("NoncentralChiSquared", (0.4, 1.5), None),
]
# All but those that dieharder itself marks as suspect (5, 6, 7, 14), and its three slowest (17, 200, 203).
DIEHARDER_TESTS = [(test,) for test in (0, 1, 2, 3, 4, 8, 9, 10, 11, 12, 13, 15, 16, 100, 101, 102)]
DIEHARDER_TESTS += [(201, "-n", 2), *((test,) for test in (202, 204, 205, 206, 207, 208, 209))]


def generator() -> Generator:
    return Generator(2026, device="cpu", threads=1)


def fit(name: str, parameters: tuple, dtype: str | None, drawn_from: tuple | None = None) -> float:
    histogram = Histogram(BY_NAME[name], parameters, DRAWS, dtype)
    law = BY_NAME[name](drawn_from or parameters, generator())
    for _ in range(DRAWS // CHUNK):
        histogram.add(law.sample(CHUNK, dtype=dtype))
    return histogram.p_value()


def fit_corners(name: str) -> list[float]:
    family, p_values = BY_NAME[name], []
    for parameters in corners(family):
        histogram = Histogram(family, parameters, CORNER_DRAWS, digits=ALL_DIGITS)
        law = family(parameters, generator())
        for _ in range(CORNER_DRAWS // CHUNK):
            histogram.add(law.sample(CHUNK))
        p_values.append(histogram.p_value())
    return p_values


def run_corners(pool: ProcessPoolExecutor, *, write: bool) -> bool:
    results = dict(zip(sorted(BY_NAME), pool.map(fit_corners, sorted(BY_NAME)), strict=True))
    rows = [[name, len(p_values), f"{min(p_values):.2g}"] for name, p_values in results.items()]
    docs.publish(
        "soundness.md", "corners", docs.table(["family", "laws", "least p-value"], rows), write=write
    )
    return min(map(min, results.values())) > THRESHOLD


def greatest_binomial() -> tuple[float, float]:
    """Return p-values for the parity and the variance at n = 2^53."""
    law, odd, squares = BinomialDistribution(generator(), 2**53, 0.5), 0, 0.0
    for _ in range(DRAWS // CHUNK):
        offsets = law.sample(CHUNK) - 2**52
        odd += np.count_nonzero(offsets & 1)
        squares += float(np.square(offsets, dtype=float).sum()) / 2**51
    scores = (odd - DRAWS / 2) / np.sqrt(DRAWS / 4), (squares - DRAWS) / np.sqrt(2 * DRAWS)
    return tuple(2 * stats.norm.sf(np.abs(scores)))


def run_fits(pool: ProcessPoolExecutor, *, write: bool) -> bool:
    rows = [(family.name, family.samplers[0], None) for family in FAMILIES] + OTHER_SAMPLERS
    planted = pool.submit(fit, "Binomial", (10, 0.3), None, (10, 0.30005))
    greatest = pool.submit(greatest_binomial)
    labels = [
        f"{name}({', '.join(f'{x:g}' for x in given)}) {dtype or ''}".strip() for name, given, dtype in rows
    ]
    results = dict(sorted(zip(labels, pool.map(fit, *zip(*rows, strict=True)), strict=True)))
    results |= zip(
        ("Binomial(2^53, 0.5), parity", "Binomial(2^53, 0.5), variance"), greatest.result(), strict=True
    )
    cells = [[label, f"{p:.2g}"] for label, p in results.items()]
    cells.append(["planted bias: Binomial(10, 0.30005) held against p = 0.3", f"{planted.result():.2g}"])
    docs.publish("soundness.md", "fits", docs.table(["a billion draws of", "p-value"], cells), write=write)
    return min(results.values()) > THRESHOLD > planted.result()


def words(kind: str) -> Iterator[np.ndarray]:
    """Yield the top 32 bits of float64 uniforms."""
    generators = generator().spawn(8) if kind == "eight children, interleaved" else [generator()]
    laws = [UniformDistribution(rng, 0, 2**32) for rng in generators]
    block = np.empty((2**16 // len(laws), len(laws)))
    while True:
        for column, law in enumerate(laws):
            law.sample(out=block[:, column])
        bits = block.astype(np.int64).astype(np.uint32).ravel()
        if kind.startswith("planted"):
            bits[::64] |= 1
        yield bits


def dieharder(kind: str, test: tuple) -> list[str]:
    """Return the verdicts. A weak one is tried again on more data until it passes or fails."""
    command = ["dieharder", "-g", "200", "-k", "2", "-Y", "1", "-d", *map(str, test)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as process:
        with contextlib.suppress(BrokenPipeError):
            for bits in words(kind):
                process.stdin.write(bits)
        found = re.findall(r"(\d+)\|[\d.]+\|\s*(PASSED|WEAK|FAILED)", process.stdout.read().decode())
    return [verdict for samples, verdict in found if samples == found[-1][0]]


def run_dieharder(pool: ProcessPoolExecutor, *, write: bool) -> bool:
    kinds = {
        "one generator": DIEHARDER_TESTS,
        "eight children, interleaved": DIEHARDER_TESTS,
        "planted bias: one bit set in every 64th word (monobit test only)": [(100,)],
    }
    pending = {kind: [pool.submit(dieharder, kind, test) for test in tests] for kind, tests in kinds.items()}
    tallies = {kind: Counter(x for job in jobs for x in job.result()) for kind, jobs in pending.items()}
    rows = [[kind, tally["PASSED"], tally["WEAK"], tally["FAILED"]] for kind, tally in tallies.items()]
    docs.publish(
        "soundness.md", "dieharder", docs.table(["stream", "passed", "weak", "failed"], rows), write=write
    )
    return all(
        tally and bool(tally["FAILED"]) == kind.startswith("planted") for kind, tally in tallies.items()
    )


if __name__ == "__main__":
    parts = {"fits": run_fits, "corners": run_corners, "dieharder": run_dieharder}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--write", action="store_true", help="update docs/soundness.md")
    options = parser.parse_args()
    with ProcessPoolExecutor() as workers:
        verdicts = [parts[part](workers, write=options.write) for part in options.parts]
    sys.exit(not all(verdicts))
