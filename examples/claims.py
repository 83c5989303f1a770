"""From claims with a deductible and a limit to a bad year's cost: ``python examples/claims.py [losses]``."""

import numpy as np
from harness import size, timed

from distlib.distributions import (
    GammaDistribution,
    LogLogisticDistribution,
    LogNormalDistribution,
    NegativeBinomialDistribution,
    WeibullDistribution,
)
from distlib.fitting import compare
from distlib.random import Generator

LOSSES, DEDUCTIBLE, LIMIT, LEVEL = size(50_000), 1000, 100_000, 0.995
rng = Generator(1, device="cpu")
truth, frequency = LogNormalDistribution(rng, mu=8, sigma=1.5), NegativeBinomialDistribution(r=5, p=0.2)

# The insurer never hears of a loss below the deductible, and pays no more than the limit.
payments = (truth - DEDUCTIBLE).clip(0, LIMIT).sample(LOSSES)
paid = payments[payments > 0]

families = [GammaDistribution, WeibullDistribution, LogLogisticDistribution, LogNormalDistribution]
ranked = timed(
    "compare",
    lambda: compare(
        paid + DEDUCTIBLE, families, right_censored=paid == LIMIT, truncation=(DEDUCTIBLE, np.inf)
    ),
)
severity = ranked[0].law.with_rng(rng)
print(ranked, ranked[0], sep="\n\n")

payment = (severity - DEDUCTIBLE).clip(0, LIMIT)
print(
    f"\n{payment.probability(0):.1%} of losses cost nothing, and {payment.probability(LIMIT):.2%} the limit"
)

year = payment.compound(frequency)
shortfall = timed("shortfall", lambda: year.expected_shortfall(LEVEL))
exact = (truth - DEDUCTIBLE).clip(0, LIMIT).compound(frequency).expected_shortfall(LEVEL)
print(f"a year costs {year.mean:,.0f} on average, and over {year.ppf(LEVEL):,.0f} once in 200 years")
print(f"expected shortfall at {LEVEL:.1%}: {shortfall:,.0f} (with the true severity {exact:,.0f})")

# Simulated years check the computed tail.
worst = np.sort(year.sample(4 * LOSSES))[-max(round(4 * LOSSES * (1 - LEVEL)), 1) :]
print(f"the worst {worst.size:,} of {4 * LOSSES:,} simulated years: {worst.mean():,.0f}")
assert isinstance(severity, LogNormalDistribution)
assert abs(np.log(shortfall / exact)) < 20 / np.sqrt(LOSSES)
assert abs(np.log(worst.mean() / shortfall)) < 1 / np.sqrt(worst.size)
