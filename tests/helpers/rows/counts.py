"""More laws of counts."""

import itertools
import sys

from scipy import stats

from tests.helpers.oracle import counts
from tests.helpers.rows import Family, Wild

LEAST = 5e-324


def _trials(pick):
    return pick.count(pick.choice(counts.MOST_LISTED, counts.MOST_LISTED, 10**5)), pick.shape(), pick.shape()


def _overdispersed(pick):
    if not isinstance(pick, Wild):
        return pick.scale(), 1 / pick.shape()
    mu = min(pick.scale(), pick.shape())
    return mu, pick.choice(1 / pick.shape(), 1 / pick.shape(), 10 ** pick.between(-40, -10))


def _scipy_gamma_poisson(mu, dispersion):
    return stats.nbinom(1 / dispersion, 1 / (1 + mu * dispersion)) if dispersion else stats.poisson(mu)


def _exponent(pick):
    # SciPy sums the masses, which takes too long for a heavier tail.
    return (1 + pick.shape() if isinstance(pick, Wild) else pick.between(2, 12),)


ROWS = [
    Family(
        "Bernoulli",
        lambda pick: (pick.probability(),),
        stats.bernoulli,
        [(0.3,), (0.999,)],
        ((0,), (1,), (0.5,), (LEAST,), (1 - 2**-53,)),
        bound=6e-16,
        oracle=counts.bernoulli,
        summaries=counts.bernoulli_summaries,
    ),
    Family(
        "BetaBinomial",
        _trials,
        stats.betabinom,
        [(10, 2.0, 3.0), (200, 0.3, 0.6), (1000, 400.0, 30.0), (10**7, 2.5, 40.0)],
        (
            (0, 2, 3),
            (1, 1, 1),
            (1000, 5e18, 5e18),
            (1000, 0.1, 20),
            (10**6, 1e-5, 1),
            (50, 1e-300, 1e-300),
            (50, 1e300, 1e300),
            (50, 1e15, 1e300),
            (50, 2, 1e-300),
        ),
        bound=5e-15,
        oracle=counts.beta_binomial,
        summaries=counts.beta_binomial_summaries,
        hard=(
            *((n, *shapes) for n in (2, 9) for shapes in itertools.product((1e-300, 1, 1e300), repeat=2)),
            (8, 1e30, 2e30),
            (8, 2e30, 1e30),
            (8, 2, 3),
        ),
    ),
    Family(
        "GammaPoisson",
        _overdispersed,
        _scipy_gamma_poisson,
        [(6.0, 0.4), (3.0, 0.0), (500.0, 0.0), (50.0, 4.0), (1e12, 1e-11)],
        (
            (0, 1),
            (700, 1e-15),
            (700, 1e-22),
            (1e15, 1e-30),
            (1e-300, 1e-9),
            (1e-20, 1e30),
            (1e20, 0.5),
            (1e17, 1e-18),
            (1e100, 3e-110),
        ),
        bound=1e-13,
        oracle=counts.gamma_poisson,
        summaries=counts.gamma_poisson_summaries,
        hard=((4, 0.25), (10, 0.1), (10, 0.3), (5, 1), (3, LEAST), (LEAST, 1), (1e40, 2), (1e300, 1e-10)),
    ),
    Family(
        "Logarithmic",
        lambda pick: (pick.probability(),),
        stats.logser,
        [(0.7,), (0.05,), (0.625,), (0.999,), (1 - 1e-13,)],
        ((LEAST,), (0.29,), (0.291,), (0.5,), (0.51,), (1 - 2**-53,)),
        bound=1e-14,
        oracle=counts.logarithmic,
        summaries=counts.logarithmic_summaries,
    ),
    Family(
        "Zeta",
        _exponent,
        stats.zipf,
        [(14.0,), (2.0,), (3.5,)],
        ((1 + 2**-52,), (1.001,), (1.5,), (1.73,), (3,), (1100,)),
        bound=1e-14,
        oracle=counts.zeta,
        summaries=counts.zeta_summaries,
        hard=((4,), (4.000001,), (5,), (5.000001,), (200,), (201,), (sys.float_info.max,)),
    ),
]
