"""The 99.9% loss of a one-factor credit portfolio: ``python examples/credit_portfolio.py [scenarios]``."""

import numpy as np
from harness import size, timed
from scipy import special

from distlib.distributions import BinomialDistribution, LogNormalDistribution, NormalDistribution
from distlib.random import Generator

SCENARIOS = size(1_000_000)
LOANS, DEFAULT_RATES = np.array([4000, 2000, 500]), np.array([0.001, 0.005, 0.03])
CORRELATION = 0.15
rng = Generator(1, device="cpu")
severity = LogNormalDistribution.from_moments(rng, mean=0.45, standard_deviation=0.2)


def shifted(thresholds: np.ndarray, economy: np.ndarray) -> np.ndarray:
    return (thresholds - np.sqrt(CORRELATION) * economy) / np.sqrt(1 - CORRELATION)


def totals(defaults: np.ndarray, severities: np.ndarray) -> np.ndarray:
    """Sum each scenario's run of severities."""
    running, ends = severities.cumsum(out=severities), defaults.cumsum()
    return np.diff(np.where(ends, running[ends - 1], 0), prepend=0)


def with_distlib() -> np.ndarray:
    normal = NormalDistribution(rng)
    rates = normal.cdf(shifted(normal.ppf(DEFAULT_RATES), normal.sample((SCENARIOS, 1))))
    defaults = BinomialDistribution(rng, LOANS, rates).sample().sum(axis=1)
    return totals(defaults, severity.sample(defaults.sum()))


def with_numpy() -> np.ndarray:
    rng = np.random.default_rng(1)
    rates = special.ndtr(shifted(special.ndtri(DEFAULT_RATES), rng.standard_normal((SCENARIOS, 1))))
    defaults = rng.binomial(LOANS, rates).sum(axis=1)
    return totals(defaults, rng.lognormal(severity.mu, severity.sigma, defaults.sum()))


losses = timed("distlib", with_distlib)
timed("NumPy", with_numpy)

# Vasicek's formula is the limit for many small loans; a real portfolio's loss is a little higher.
limit = 0.45 * LOANS @ special.ndtr(shifted(special.ndtri(DEFAULT_RATES), special.ndtri(0.001)))
worst = np.quantile(losses, 0.999)
print(f"99.9% loss: {worst:.1f} (large-portfolio limit {limit:.1f})")
assert abs(losses.mean() - 0.45 * LOANS @ DEFAULT_RATES) < 5 * losses.std() / np.sqrt(SCENARIOS)
assert abs(worst / limit - 1.01) < 0.01 + 40 / np.sqrt(SCENARIOS)
