"""Genetic drift through fixation, resumed from a checkpoint: ``python examples/wright_fisher.py [loci]``."""

import json
from collections.abc import Callable

import numpy as np
from harness import size, timed

from distlib.distributions import BinomialDistribution
from distlib.random import Generator

LOCI, COPIES, START = size(100_000), 200, 0.3


def drift(draw: Callable, counts: np.ndarray, generations: int = 10**6) -> np.ndarray:
    counts = counts.copy()
    varying = np.flatnonzero(counts % COPIES)
    while varying.size and generations:
        counts[varying] = drawn = draw(COPIES, counts[varying] / COPIES)
        varying, generations = varying[drawn % COPIES > 0], generations - 1
    return counts


def drawing_from(rng: Generator) -> Callable:
    return lambda n, p: BinomialDistribution(rng, n, p).sample()


founders = np.full(LOCI, round(START * COPIES))
final = timed("distlib", drift, drawing_from(Generator(7, device="cpu")), founders)
timed("NumPy", drift, np.random.default_rng(7).binomial, founders)

rng = Generator(7, device="cpu")
counts = drift(drawing_from(rng), founders, generations=50)
checkpoint = json.dumps({"counts": counts.tolist(), "rng": rng.state})

saved = json.loads(checkpoint)
resumed = drift(drawing_from(Generator.from_state(saved["rng"], device="cpu")), np.array(saved["counts"]))
assert np.array_equal(resumed, final)

# A neutral allele fixes with the probability of its starting frequency.
fixed = np.mean(final == COPIES)
print(f"fixed at {fixed:.4f} of the loci (theory {START}); the resumed run is identical")
assert abs(fixed - START) < 5 * np.sqrt(START * (1 - START) / LOCI)
