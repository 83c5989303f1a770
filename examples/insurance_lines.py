"""The aggregate loss of dependent insurance lines: ``python examples/insurance_lines.py [years]``."""

import numpy as np
from harness import size, timed
from scipy import integrate, special, stats

from distlib.distributions import (
    CopulaDistribution,
    GammaDistribution,
    LogNormalDistribution,
    ParetoDistribution,
    WeibullDistribution,
)
from distlib.random import Generator

YEARS, LEVEL, DF = size(1_000_000), 0.995, 4
# A year's losses in millions: motor, property, liability and catastrophe.
LINES = [
    GammaDistribution(shape=25, scale=4),
    LogNormalDistribution(mu=4, sigma=0.35),
    WeibullDistribution(shape=1.5, scale=45),
    ParetoDistribution(scale=20, shape=4.5),
]
THEIR_LINES = [
    stats.gamma(25, scale=4),
    stats.lognorm(0.35, scale=np.exp(4)),
    stats.weibull_min(1.5, scale=45),
    stats.pareto(4.5, scale=20),
]
CORRELATION = np.array([[1, 0.3, 0.4, 0.1], [0.3, 1, 0.2, 0.6], [0.4, 0.2, 1, 0.1], [0.1, 0.6, 0.1, 1]])
portfolio = CopulaDistribution(Generator(1, device="cpu"), LINES, CORRELATION, DF)


def with_scipy() -> np.ndarray:
    t = stats.multivariate_t(shape=CORRELATION, df=DF, seed=1).rvs(YEARS)
    return np.stack([line.isf(special.stdtr(DF, -x)) for line, x in zip(THEIR_LINES, t.T, strict=True)], -1)


def chance_of_both(rho: float) -> float:
    """Return the exact probability that two lines pass their own quantiles together."""
    bar = stats.t(DF).ppf(LEVEL)

    def given_first(t: float) -> float:
        spread = np.sqrt((DF + t * t) * (1 - rho * rho) / (DF + 1))
        return stats.t.pdf(t, DF) * special.stdtr(DF + 1, (rho * t - bar) / spread)

    return integrate.quad(given_first, bar, np.inf)[0]


losses = timed("distlib", portfolio.sample, YEARS)
timed("SciPy", with_scipy)

total = losses.sum(axis=1)
worst = np.quantile(total, LEVEL)
shortfall, apart = total[total > worst].mean(), sum(line.expected_shortfall(LEVEL) for line in LINES)
both = np.mean((losses[:, 1] > LINES[1].ppf(LEVEL)) & (losses[:, 3] > LINES[3].ppf(LEVEL)))
exact = chance_of_both(CORRELATION[1, 3])
print(f"99.5% aggregate loss: {worst:.1f}; shortfall {shortfall:.1f}, against {apart:.1f} line by line")
print(f"property and catastrophe both have a 200-year loss with probability {both:.5f} (exactly {exact:.5f})")

squares = (total - sum(line.mean() for line in THEIR_LINES)) ** 2
assert abs(total.mean() - portfolio.mean.sum()) < 5 * total.std() / np.sqrt(YEARS)
assert abs(squares.mean() - portfolio.covariance.sum()) < 5 * squares.std() / np.sqrt(YEARS)
assert abs(both - exact) < 5 * np.sqrt(exact / YEARS)
assert shortfall < apart
