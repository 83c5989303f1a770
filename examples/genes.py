"""Which genes of a count matrix differ between two conditions: ``python examples/genes.py [genes]``."""

import numpy as np
from harness import size, timed

from distlib.distributions import GammaPoissonDistribution, LogNormalDistribution, LogUniformDistribution
from distlib.fitting import likelihood_ratio
from distlib.random import Generator

GENES, CELLS = size(2000), 1000

rng = Generator(1, device="cpu")
depth, is_treated = LogNormalDistribution(rng, 0, 0.5).sample(CELLS), np.arange(CELLS) >= CELLS // 2
# The treatment doubles one gene in ten, and leaves the others alone.
responds = np.arange(GENES) % 10 == 0
truth = {
    "mu.intercept": np.log(LogUniformDistribution(rng, 1, 100).sample(GENES)),
    "mu.x0": np.log(2) * responds,
    "dispersion": LogUniformDistribution(rng, 0.1, 2).sample(GENES),
}
means = np.exp(truth["mu.intercept"][:, None] + truth["mu.x0"][:, None] * is_treated) * depth
counts = GammaPoissonDistribution(rng, means, truth["dispersion"][:, None]).sample()

# Each cell was sequenced to its own depth, which scales its counts.
options = {"axis": 1, "exposure": depth}
alike = timed("alike", lambda: GammaPoissonDistribution.fit(counts, **options))
covariates = {"mu": is_treated[:, None]}
fit = timed("apart", lambda: GammaPoissonDistribution.fit(counts, covariates=covariates, **options))
print(fit)

assert fit.converged.all()
for name, (low, high) in fit.interval(0.95).items():
    covered = np.mean((low < truth[name]) & (truth[name] < high))
    print(f"the 95% intervals for {name} cover {covered:.1%}")
    assert abs(covered - 0.95) < 0.005 + 4 * np.sqrt(0.95 * 0.05 / GENES)

p_values = likelihood_ratio(alike, fit).p_value
false_alarms = np.mean(p_values[~responds] <= 0.05)
print(f"{false_alarms:.1%} of the genes that do not respond have a p-value of at most 0.05")
assert abs(false_alarms - 0.05) < 4 * np.sqrt(0.05 * 0.95 / np.sum(~responds))

# Benjamini and Hochberg's rule holds the expected share of false discoveries below 5%.
ordered = np.sort(p_values)
is_found = p_values <= ordered[ordered <= 0.05 * np.arange(1, GENES + 1) / GENES].max(initial=0)
print(f"{is_found.sum()} genes are found, of which {is_found[responds].sum()} truly respond")
assert is_found[responds].all()
