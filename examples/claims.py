"""From claims with a deductible and a limit to the tail's cost: ``python examples/claims.py [losses]``."""

from statistics import NormalDist

import numpy as np
from harness import size, timed

from distlib.distributions import (
    GammaDistribution,
    LogLogisticDistribution,
    LogNormalDistribution,
    WeibullDistribution,
)
from distlib.fitting import compare
from distlib.random import Generator

LOSSES, DEDUCTIBLE, LIMIT, LEVEL = size(50_000), 1000, 100_000, 0.99
MU, SIGMA = 8, 1.5

# The insurer never hears of a loss below the deductible, and pays no more than the limit.
losses = LogNormalDistribution(Generator(1, device="cpu"), MU, SIGMA).sample(LOSSES)
claims = np.minimum(losses[losses >= DEDUCTIBLE], LIMIT)

families = [GammaDistribution, WeibullDistribution, LogLogisticDistribution, LogNormalDistribution]
ranked = timed(
    "compare",
    lambda: compare(claims, families, right_censored=claims == LIMIT, truncation=(DEDUCTIBLE, np.inf)),
)
best = ranked[0]
print(ranked, best, sep="\n\n")

# A log-normal law's shortfall has a closed form, which checks both the fit and the integral.
shortfall = best.law.expected_shortfall(LEVEL)
exact = np.exp(MU + SIGMA**2 / 2) * NormalDist().cdf(SIGMA - NormalDist().inv_cdf(LEVEL)) / (1 - LEVEL)
print(f"expected shortfall at {LEVEL:.0%}: {shortfall:,.0f} (true {exact:,.0f})")
assert isinstance(best.law, LogNormalDistribution)
assert abs(np.log(shortfall / exact)) < 20 / np.sqrt(LOSSES)
