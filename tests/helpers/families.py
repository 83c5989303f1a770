"""The table that every shared suite runs on. A new family adds one row."""

import math

import numpy as np
import pytest
from scipy import stats

from tests.helpers.rows import Family, Wild, bessel, counts, extremes, flexible, skewed

INF = math.inf


def _urn(pick):
    population = pick.count()
    successes, draws = pick.count(population), pick.count(min(population, 10**8))
    return population, pick.choice(successes, population - successes), pick.choice(draws, population - draws)


def _waiting(pick):
    r = pick.shape()
    return r, max(pick.probability(), (r + 1000) / (r + 2.0**52))


def _window(pick):
    mu, sigma = pick.placed()
    wild = isinstance(pick, Wild)
    low = pick.between(-1, 1) * (pick.choice(1, 5, 50, 1e6) if wild else 4)
    width = 10 ** pick.between(-6 if wild else -1, 2)
    low, high = mu + sigma * low, mu + sigma * (low + width)
    shift = pick.choice(0, low, high)
    return (
        mu - shift,
        sigma,
        *pick.choice((low - shift, high - shift), (low - shift, INF), (-INF, high - shift)),
    )


def _range(pick):
    low = pick.count() * pick.choice(1, -1)
    return low, low + pick.count(2**53 - max(low, 0))


def _ratio(pick):
    low = pick.scale()
    return low, min(low * (1 + max(pick.scale(), 1e-14)), 1e308)


def _located(name, scipy):
    return Family(name, lambda pick: pick.placed(), scipy, [(1.5, 2.0)], ((1e308, 1e308), (0, 1e-300)))


_CLASSICAL = [
    Family(
        "Binomial",
        lambda pick: (pick.count(), pick.probability()),
        stats.binom,
        [
            (10, 0.3),
            (39, 0.5),
            (40, 0.5),
            (60, 0.9),
            (1000, 0.3),
            (1000, 0.97),
            (2**53, 1e-15),
            (10**12, 0.4),
        ],
        (
            (0, 0.5),
            (10, 0),
            (4, 1),
            (1, 0.5),
            (1000, 1e-20),
            (1541096362225563, 1.0477878413173978e-18),
            (10**8, 0.3),
            (2**53, 0.5),
            (2**53, 1 - 2**-53),
            (2**53, 1e-300),
            (5000, 0.998575),
            (99, 0.5),
            (101, 0.5),
        ),
    ),
    Family(
        "Normal",
        lambda pick: pick.placed(),
        stats.norm,
        [(0.8, 2.3)],
        ((0, 1), (1e308, 1e308), (0, 1e-308)),
    ),
    Family(
        "LogNormal",
        lambda pick: (
            pick.between(-1, 1) * pick.choice(0, 3, 10 * pick.decades[1] + 600 * isinstance(pick, Wild)),
            10 ** pick.between(-2, 1),
        ),
        lambda mu, sigma: stats.lognorm(sigma, scale=np.exp(mu)),
        [(0.2, 0.7), (5.0, 0.05)],
        ((0, 0.149), (0, 0.25), (700, 0.01)),
    ),
    Family(
        "Uniform",
        lambda pick: pick.ordered(2),
        lambda low, high: stats.uniform(low, high - low),
        [(0.0, 1.0), (-3.0, 5.0)],
        ((-1.79769313e308, 1.79769313e308), (0, 1e-308)),
    ),
    Family(
        "Poisson",
        lambda pick: (pick.shape(),),
        stats.poisson,
        [(4.0,), (0.01,), (19.9,), (20.0,), (1000.5,), (1e15,)],
        ((0,), (5,), (1000,), (1e-300,), (2.0**52,)),
    ),
    Family(
        "Geometric",
        lambda pick: (pick.probability(),),
        lambda p: stats.geom(p, loc=-1),
        [(0.3,), (0.99,), (1e-9,)],
        ((1,), (0.5,), (1e-300,)),
    ),
    Family(
        "NegativeBinomial",
        _waiting,
        stats.nbinom,
        [(5.0, 0.4), (0.3, 0.01), (20.0, 0.5), (1e6, 0.2)],
        ((3, 1), (40, 0.5), (1, 0.3), (1e15, 1 - 1e-14)),
    ),
    Family(
        "Hypergeometric",
        _urn,
        lambda population, successes, draws: stats.hypergeom(population, successes, draws),
        [
            (500, 50, 100),
            (62, 31, 31),
            (64, 32, 32),
            (100, 90, 30),
            (100, 30, 90),
            (1000, 700, 800),
            (10**12, 10**11, 10**5),
        ],
        (
            (0, 0, 0),
            (1, 1, 1),
            (10, 4, 0),
            (10, 10, 3),
            (10, 4, 10),
            (1600, 300, 50),
            (10**12, 10**5, 10),
            (390000, 370000, 12000),
            (2**53, 2**52, 1000),
            (15 * 10**9, 75 * 10**8, 75 * 10**8),
        ),
    ),
    Family(
        "UniformDiscrete",
        _range,
        lambda low, high: stats.randint(low, high + 1),
        [(1, 6), (-5, 1000), (0, 3 * 2**46), (-(2**52), 2**53)],
        ((3, 3), (-(2**53), 2**53)),
    ),
    Family(
        "Zipf",
        lambda pick: (max(pick.count(), 1), pick.choice(pick.between(0, 3), min(pick.shape(), 30))),
        lambda n, exponent: stats.zipfian(exponent, n),
        [
            (1000, 1.2),
            (5, 0.0),
            (30, 1.0),
            (10, 6.0),
            (10**12, 0.5),
            (2**52, 0.5),
            (10**15, 1.0),
            (2**53, 1.1),
        ],
        ((1, 2), (2, 100), (2**53, 0), (2**53, 1), (2**53, 1 + 1e-12), (10**6, 3), (50, 300)),
    ),
    Family(
        "Gamma",
        lambda pick: (pick.shape(), pick.scale()),
        lambda shape, scale: stats.gamma(shape, scale=scale),
        [(2.5, 2.0), (0.05, 1.0), (0.999, 1.0), (1.0, 3.0), (1e12, 1e-12)],
        ((100, 1), (1, 1), (1e-3, 1), (2.0**53, 1), (49.9, 1), (50, 1)),
    ),
    Family("ChiSquared", lambda pick: (pick.shape(),), stats.chi2, [(5.0,), (1.0,)], ((1,), (2,))),
    Family(
        "Nakagami",
        lambda pick: (pick.shape(), pick.scale()),
        lambda shape, omega: stats.nakagami(shape, scale=np.sqrt(omega)),
        [(2.0, 3.0), (0.3, 1.0)],
        ((0.5, 1), (1e15, 1)),
    ),
    Family(
        "Beta",
        lambda pick: (pick.shape(), pick.shape()),
        stats.beta,
        [(2.0, 5.0), (0.5, 0.5), (0.2, 3.0), (1.0, 1.0), (1e6, 1e9)],
        (
            (1, 1),
            (75, 66334470),
            (0.014453211685708007, 100.6210159043856),
            (1e-3, 1e-3),
            (1e-10, 1e-10),
            (1e-10, 2.0**53),
            (2.0**53, 2.0**53),
            (50, 50),
            (49.9, 1e4),
        ),
    ),
    Family(
        "T",
        lambda pick: (pick.shape(), *pick.choice((0, 1), pick.placed())),
        stats.t,
        [(5.0, 0.0, 1.0), (0.5, 0.0, 1.0), (1e9, 0.0, 1.0), (3.0, 1.5, 2.0), (0.002, 0.0, 1e-30)],
        (*((df, 0, 1) for df in (1, 2, 3, 1e20)), (3, 1e308, 1e308), (0.5, 0, 1e-300), (1e-20, 1e8, 1)),
    ),
    Family(
        "F",
        lambda pick: (pick.shape(), pick.shape()),
        stats.f,
        [(5.0, 12.0), (1.0, 1.0), (1e6, 3.0)],
        ((2, 2), (1, 4), (1e15, 1e15)),
    ),
    Family(
        "TruncatedNormal",
        _window,
        lambda mu, sigma, low, high: stats.truncnorm((low - mu) / sigma, (high - mu) / sigma, mu, sigma),
        [
            (0.5, 2.0, -1.0, 4.0),
            (0.0, 1.0, 0.0, INF),
            (0.0, 1.0, 100.0, 115.0),
            (3.0, 1.0, -INF, 1.0),
            (0.0, 1.0, 1.0, 1.1),
            (0.0, 1.0, -INF, 0.5),
        ],
        (
            (1e6, 1, 0, 1000),
            (0, 1, 100, 115),
            (0, 1, 9, 10),
            (0, 1, -INF, INF),
            (0, 1, -10, INF),
            (1, 1, 0, INF),
            (0, 1, -1e-9, 2e-9),
            (0, 1, 0, 1e-30),
        ),
    ),
    Family(
        "FoldedNormal",
        lambda pick: pick.placed(),
        lambda mu, sigma: stats.foldnorm(abs(mu) / sigma, scale=sigma),
        [(1.0, 2.0)],
        ((0, 1), (-30, 1), (44, 1), (46, 1)),
    ),
    _located("Levy", stats.levy),
    Family(
        "Exponential",
        lambda pick: (pick.scale(),),
        lambda scale: stats.expon(scale=scale),
        [(2.0,)],
        ((1e308,), (1e-308,)),
    ),
    _located("Cauchy", stats.cauchy),
    _located("Gumbel", stats.gumbel_r),
    _located("Laplace", stats.laplace),
    _located("Logistic", stats.logistic),
    Family("LogUniform", _ratio, stats.loguniform, [(0.01, 100.0)], ((1e-308, 1e308), (1, 1 + 1e-12))),
    Family(
        "Pareto",
        lambda pick: (pick.scale(), pick.shape()),
        lambda scale, shape: stats.pareto(shape, scale=scale),
        [(2.0, 3.0), (1.0, 0.5)],
        ((1, 1), (1, 2), (1e-300, 0.01)),
    ),
    Family(
        "Weibull",
        lambda pick: (pick.shape(), pick.scale()),
        lambda shape, scale: stats.weibull_min(shape, scale=scale),
        [(1.5, 2.0), (0.3, 1.0)],
        ((1, 1), (1e9, 1), (0.02, 1)),
    ),
    Family(
        "Triangular",
        lambda pick: pick.ordered(3),
        lambda low, mode, high: stats.triang((mode - low) / (high - low), low, high - low),
        [(0.0, 1.0, 4.0), (0.0, 0.0, 1.0), (-1.0, 2.0, 2.0)],
        ((0, 0, 1), (-1, 0, 0), (-1.7e308, 1e308, 1.7e308), (1e9, 1e9 + 1, 1e9 + 3)),
    ),
    Family(
        "Trapezoidal",
        lambda pick: pick.ordered(4),
        lambda a, b, c, d: stats.trapezoid((b - a) / (d - a), (c - a) / (d - a), a, d - a),
        [(0.0, 1.0, 2.0, 5.0), (0.0, 0.0, 0.1, 1.0)],
        ((0, 0, 1, 1), (0, 1, 1, 1), (-1.7e308, -1.6e308, 1.6e308, 1.7e308)),
    ),
]
# Each family's greatest error in the tests may be about twice what is measured.
_BOUNDS = {
    name: bound
    for bound, names in {
        6e-16: "Uniform Geometric UniformDiscrete Exponential Laplace",
        1e-15: "Normal LogNormal Poisson Hypergeometric Cauchy Logistic LogUniform Pareto",
        2e-15: "Binomial Levy Gumbel Weibull Triangular Trapezoidal",
        5e-15: "NegativeBinomial Nakagami",
        1e-14: "Gamma ChiSquared Beta T F TruncatedNormal",
        2e-14: "Zipf",
        5e-14: "FoldedNormal",
    }.items()
    for name in names.split()
}
FAMILIES = [
    *(row._replace(bound=_BOUNDS[row.name]) for row in _CLASSICAL),
    *(row for group in (counts, extremes, bessel, skewed, flexible) for row in group.ROWS),
]
BY_NAME = {family.name: family for family in FAMILIES}

every_family = pytest.mark.parametrize("family", FAMILIES, ids=lambda family: family.name)
every_continuous = pytest.mark.parametrize(
    "family", [family for family in FAMILIES if not family.is_discrete], ids=lambda family: family.name
)
