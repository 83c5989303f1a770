"""The mean and the dispersion of each gene in a count matrix: ``python examples/genes.py [genes]``."""

import numpy as np
from harness import size, timed

from distlib.distributions import GammaPoissonDistribution, LogNormalDistribution, LogUniformDistribution
from distlib.random import Generator

GENES, CELLS = size(2000), 1000

rng = Generator(1, device="cpu")
depth = LogNormalDistribution(rng, 0, 0.5).sample(CELLS)
truth = {
    "mu": LogUniformDistribution(rng, 1, 100).sample(GENES),
    "dispersion": LogUniformDistribution(rng, 0.1, 2).sample(GENES),
}
counts = GammaPoissonDistribution(rng, truth["mu"][:, None] * depth, truth["dispersion"][:, None]).sample()

# Each cell was sequenced to its own depth, which scales its counts.
fit = timed("distlib", lambda: GammaPoissonDistribution.fit(counts, axis=1, exposure=depth))
print(fit)

assert fit.converged.all()
for name, (low, high) in fit.interval(0.95).items():
    covered = np.mean((low < truth[name]) & (truth[name] < high))
    print(f"the 95% intervals for {name} cover {covered:.1%}")
    assert abs(covered - 0.95) < 0.005 + 4 * np.sqrt(0.95 * 0.05 / GENES)
