"""Gene expression as arrays, in Numba and in CUDA: ``python examples/tau_leaping.py [cells]``.

In each leap of time tau a cell makes transcripts at a fixed rate, makes proteins in proportion to its
transcripts, and loses some of both. All three programs give a draw the same position, and so the same cells.
"""

from pathlib import Path

import numba
import numpy as np
from harness import size, timed

from distlib import native
from distlib.distributions import BinomialDistribution, PoissonDistribution
from distlib.numba import Binomial, Poisson
from distlib.random import Generator

CELLS, LEAPS, TAU = size(20_000), 200, 0.1
# For transcripts and for proteins, in one leap. Proteins are born for each transcript.
BIRTH, SURVIVAL = TAU * np.array([10.0, 5.0]), np.exp(-TAU * np.array([1.0, 0.2]))


def as_arrays(rng: Generator, cells: int) -> np.ndarray:
    counts = np.zeros((cells, 2), np.int64)
    for _ in range(LEAPS):
        mean_births = BIRTH * np.column_stack([np.ones(cells), counts[:, 0]])
        births = PoissonDistribution(rng, mean_births).sample()
        counts = births + BinomialDistribution(rng, counts, SURVIVAL).sample()
    return counts


@numba.njit(parallel=True)
def in_numba(rng: Generator, cells: int) -> np.ndarray:
    counts = np.zeros((cells, 2), np.int64)
    for _ in range(LEAPS):
        for cell in numba.prange(cells):
            mean_births = BIRTH[0], BIRTH[1] * counts[cell, 0]
            for kind in range(2):
                at = 2 * cell + kind
                births = Poisson(mean_births[kind]).sample_at(rng, at)
                survivors = Binomial(counts[cell, kind], SURVIVAL[kind]).sample_at(rng, at + 2 * cells)
                counts[cell, kind] = births + survivors
        rng.advance(4 * cells)
    return counts


def in_cuda(rng: Generator, cells: int) -> np.ndarray:
    import cupy

    source = Path(__file__).with_suffix(".cu").read_text()
    kernel = cupy.RawKernel(source, "leap", options=native.options("nvrtc"))
    counts, rates = cupy.zeros((cells, 2), np.int64), cupy.asarray([BIRTH, SURVIVAL])
    arguments = native.reserve(rng, 4 * cells * LEAPS), counts, rates, np.int32(cells), np.int32(LEAPS)
    kernel((-(-cells // 128),), (128,), arguments)
    return counts.get()


def exact_moments() -> tuple[np.ndarray, np.ndarray]:
    """Return the means and the variances. The rates are linear in the counts, so their recursions close."""
    drift = np.array([[SURVIVAL[0], 0], [BIRTH[1], SURVIVAL[1]]])
    mean, covariance = np.zeros(2), np.zeros((2, 2))
    for _ in range(LEAPS):
        births = BIRTH * [1, mean[0]]
        covariance = drift @ covariance @ drift.T + np.diag(births + SURVIVAL * (1 - SURVIVAL) * mean)
        mean = births + SURVIVAL * mean
    return mean, covariance.diagonal()


programs = {"arrays": as_arrays, "Numba": in_numba}
try:
    Generator(device="cuda")
    programs["CUDA"] = in_cuda
except RuntimeError as error:
    print(f"CUDA is left out: {error}")

results = []
for name, program in programs.items():
    program(Generator(0, device="cpu"), 1)  # compiles it
    results.append(timed(name, program, Generator(2026, device="cpu"), CELLS))
counts = results[0]
assert all(np.array_equal(counts, other) for other in results)
print(f"{' and '.join(programs)} give identical cells")

mean, variance = exact_moments()
squares = (counts - mean) ** 2
print(f"proteins: mean {counts[:, 1].mean():.1f} and variance {squares[:, 1].mean():.0f}")
print(f" exactly: mean {mean[1]:.1f} and variance {variance[1]:.0f}")
assert np.all(abs(counts.mean(0) - mean) < 5 * np.sqrt(variance / CELLS))
assert np.all(abs(squares.mean(0) - variance) < 5 * squares.std(0) / np.sqrt(CELLS))
