"""Compound laws, against series of positive terms, Panjer's recursion and exact formulas."""

import hashlib
import struct
import tracemalloc

import numpy as np
import pytest
from scipy import special, stats

from distlib.cpu.instruction_sets import KERNELS
from distlib.distributions import EmpiricalDistribution
from distlib.flat.chunks import Place
from distlib.random import Generator
from tests.helpers.derived import Laws
from tests.helpers.oracle.compound import (
    LevyCopies,
    by_series,
    gamma_copies,
    irwin_hall,
    limited_exponentials,
    panjer,
)

laws = Laws()
LEVELS = np.array([1e-12, 1e-6, 0.05, 0.4])
COUNTS = {
    "rare": (laws.Poisson(1e-3), stats.poisson(1e-3)),
    "few": (laws.Poisson(3), stats.poisson(3)),
    "many": (laws.Poisson(3000), stats.poisson(3000)),
    "overdispersed": (laws.NegativeBinomial(0.5, 0.02), stats.nbinom(0.5, 0.02)),
    "bounded": (laws.Binomial(5, 0.9), stats.binom(5, 0.9)),
    "at least one": (laws.Poisson(2) + 1, stats.poisson(2, loc=1)),
}
TERMS = {
    "with a pole": (laws.Gamma(0.05, 1), gamma_copies(0.05)),
    "light": (laws.Gamma(2.5, 1e4), gamma_copies(2.5, 1e4)),
    "without a mean": (laws.Levy(0, 1), LevyCopies),
    "of both signs": (laws.Normal(-1, 1), lambda n: stats.norm(-n, np.sqrt(n))),
}


@pytest.mark.parametrize("count", COUNTS)
@pytest.mark.parametrize("term", TERMS)
def test_functions_and_quantiles_down_to_a_tail_of_1e_12(term, count):
    law = TERMS[term][0].compound(COUNTS[count][0])
    x, levels = np.append(law.ppf(LEVELS), law.isf(LEVELS)), np.tile(LEVELS, 2)
    is_upper = (np.arange(8) >= 4)[abs(x) > 1e-290]
    x, levels = x[abs(x) > 1e-290], levels[abs(x) > 1e-290]
    expected = by_series(TERMS[term][1], COUNTS[count][1], x)
    np.testing.assert_allclose([law.pdf(x), law.cdf(x), law.sf(x)], expected, 1e-7)
    np.testing.assert_allclose(np.where(is_upper, expected[2], expected[1]), levels, 1e-7)


def test_terms_that_are_nearly_equal_make_steps():
    law, x = laws.Gamma(2500, 1).compound(laws.Poisson(150)), np.array([3.3e5, 3.7575e5, 4.11e5])
    np.testing.assert_allclose(
        [law.pdf(x), law.cdf(x), law.sf(x)], by_series(gamma_copies(2500), stats.poisson(150), x), 1e-6
    )


def test_a_deductible_and_a_limit():
    law = (laws.Exponential(1) - 0.5).clip(0, 1.5).compound(laws.Poisson(3))
    x = np.array([1e-9, 1.4999, 1.500001, 2.9999999, 4.5001, 15.1, 22])
    np.testing.assert_allclose(
        [law.pdf(x), law.cdf(x), law.sf(x)], limited_exponentials(0.5, 1.5, 3, x, 45), 1e-7
    )
    paid, k = 3 * np.exp(-0.5), np.arange(4)
    masses = np.exp(-paid) * (paid * np.exp(-1.5)) ** k / special.factorial(k)
    np.testing.assert_allclose(law.probability(1.5 * k), masses, 1e-12)
    assert law.ppf(law.cdf(3) - masses[2] / 2) == 3
    np.testing.assert_allclose(
        law.probability(3 - 1e-7, 3 + 1e-7), masses[2] + 1e-7 * law.pdf([3 - 1e-8, 3 + 1e-8]).sum(), 1e-9
    )


@pytest.mark.parametrize(
    "count",
    [laws.NegativeBinomial(2, 0.1), laws.GammaPoisson(5, 0.3), laws.Binomial(9, 0.4), laws.Geometric(0.2)],
)
def test_a_familys_own_thinning_is_the_general_one(count):
    term, x = laws.Gamma(2, 1).zero_inflated(0.7), [0, 1, 20]
    np.testing.assert_allclose(term.compound(count).sf(x), term.compound(count.truncate()).sf(x), 1e-9)


def test_the_chance_of_no_claim_keeps_its_logarithm():
    assert laws.Gamma(2, 1).zero_inflated(0.75).compound(laws.Poisson(1e5)).log_probability(
        0
    ) == pytest.approx(-25_000, 1e-14)


@pytest.mark.parametrize(
    ("law", "masses", "recursion", "step"),
    [
        (
            laws.Poisson(3).compound(laws.NegativeBinomial(2, 0.1)),
            stats.poisson(3).pmf(np.arange(80)),
            (0.9, 0.9, (0.1 / (1 - 0.9 * np.exp(-3))) ** 2),
            1,
        ),
        (
            EmpiricalDistribution(values=[3000, 5000]).compound(laws.Poisson(2)),
            [0, 0, 0, 0.5, 0, 0.5],
            (0, 2, np.exp(-2)),
            1000,
        ),
        (
            EmpiricalDistribution(values=[0.75, 1.25]).compound(laws.Poisson(200)),
            [0, 0, 0, 0.5, 0, 0.5],
            (0, 200, np.exp(-200)),
            0.25,
        ),
    ],
)
def test_lattices(law, masses, recursion, step):
    p = panjer(np.array(masses), *recursion, 2500)
    above = np.append(p[::-1].cumsum()[-2::-1], 0)
    k = np.flatnonzero(np.minimum(p.cumsum(), above) > 1e-12)
    np.testing.assert_allclose(
        [law.pmf(k * step), law.cdf(k * step), law.sf(k * step)], [p[k], p.cumsum()[k], above[k]], 1e-7
    )
    quantile = np.searchsorted(p.cumsum(), 0.995)
    assert law.ppf(0.995) == quantile * step
    np.testing.assert_allclose(
        law.expected_shortfall(0.995), (quantile + above[quantile:].sum() / 0.005) * step, 1e-9
    )
    np.testing.assert_allclose(law.probability(k[9] * step, k[12] * step), p[k[10:13]].sum(), 1e-9)


def test_a_count_that_starts_at_one_keeps_its_lone_terms():
    law = EmpiricalDistribution(values=[1, np.pi, 5]).compound(laws.Bernoulli(0.25) + 1)
    np.testing.assert_allclose(law.pmf([1, 2, np.pi, 1 + np.pi]), [0.25, 0.25 / 9, 0.25, 0.5 / 9], 1e-12)
    lattice = EmpiricalDistribution(values=[1, 2, 5]).compound(laws.Bernoulli(0.25) + 1)
    np.testing.assert_allclose(lattice.pmf([1, 2]), [0.25, 0.25 + 0.25 / 9], 1e-12)


def test_an_interval_that_only_touches_the_support():
    law = laws.Uniform(1, 1.5).compound(laws.Poisson(1))
    np.testing.assert_allclose(law.probability(0.1, 1 + 2**-10), np.exp(-1) * 2**-9, 1e-9)


def test_a_heavy_lattice():
    law, p = (
        laws.Zeta(2.5).compound(laws.Poisson(5)),
        panjer(np.append(0, stats.zipf(2.5).pmf(np.arange(1, 900))), 0, 5, np.exp(-5), 900),
    )
    np.testing.assert_allclose(law.pmf(np.arange(900)), p, 1e-7)
    np.testing.assert_allclose(law.sf(1e12), 5 * special.zeta(2.5, 1e12 + 1) / special.zeta(2.5), 1e-7)
    limited = p @ np.minimum(np.arange(900), 72) + 72 * (1 - p.sum())
    np.testing.assert_allclose(law.expected_shortfall(0.995), 72 + (law.mean - limited) / 0.005, 1e-7)


@pytest.mark.parametrize("n", [1, 2, 3, 6, 60])
def test_a_fixed_count_to_both_ends(n):
    law = laws.Uniform(2, 3).compound(n)
    x = law.ppf([1e-12, 0.3]) - 2 * n
    x = np.round(x * 2**42) / 2**42
    expected = [irwin_hall(n, y) for y in x]
    np.testing.assert_allclose([law.cdf(2 * n + x), law.sf(3 * n - x)], [expected, expected], 1e-7)


def test_shortfalls_and_limited_means():
    law, n = laws.Gamma(0.5, 1).compound(laws.Poisson(6)), np.arange(1, 200)
    levels = np.array([0.5, 0.995, 1 - 2**-36])
    x = law.ppf(levels)[:, None]
    excess = (n / 2 * special.gammaincc(n / 2 + 1, x) - x * special.gammaincc(n / 2, x)) @ stats.poisson(
        6
    ).pmf(n)
    np.testing.assert_allclose(law.expected_shortfall(levels), x[:, 0] + excess / (1 - levels), 1e-8)
    np.testing.assert_allclose(law.limited_mean(x[:, 0]), 3 - excess, 1e-8)
    np.testing.assert_allclose((law - x[0, 0]).clip(0, x[1, 0] - x[0, 0]).mean, excess[0] - excess[1], 1e-7)
    assert law.expected_shortfall([0, 1]).tolist() == [3, np.inf]
    heavy = laws.Pareto(1, [1.05, 1]).compound(laws.Poisson(10))
    np.testing.assert_allclose(heavy.limited_mean(np.inf), [210, np.inf], 1e-7)


def test_a_layer_of_a_total_whose_atoms_are_too_many_to_list():
    total = EmpiricalDistribution(values=[1234.57, 7000.01, 25000]).compound(laws.Poisson(6))
    counts = np.meshgrid(*[np.arange(30)] * 3)
    sums, masses = (
        np.tensordot([1234.57, 7000.01, 25000], counts, 1),
        stats.poisson(2).pmf(counts).prod(axis=0),
    )
    np.testing.assert_allclose(
        (total - 1e5).clip(0, 5e4).mean, (masses * (sums - 1e5).clip(0, 5e4)).sum(), 1e-6
    )


def test_scores():
    # A geometric sum of exponentials is 0, or else exponential.
    law, y = laws.Exponential(1).compound(laws.Geometric(0.25)), np.array([-2, 0, 3, 200])
    expected = abs(y) - 6 * -np.expm1(-y.clip(0) / 4) + 0.75**2 * 2
    np.testing.assert_allclose(law.crps(y), expected, 1e-9)
    closed, whole = laws.Gamma(2, 1).compound(3), laws.Gamma(6, 1)
    for member in "crps", "limited_mean", "expected_shortfall":
        np.testing.assert_allclose(getattr(closed, member)(0.9), getattr(whole, member)(0.9), 1e-12)


@pytest.mark.parametrize(
    "term",
    [
        3 - 2 * laws.Normal(1, 2),
        laws.Cauchy(1, 2) / 4,
        2 * laws.Levy(1, 2),
        laws.Exponential(2) * 3 + 1,
        laws.NoncentralChiSquared(3, 2),
        laws.InverseGaussian(1, 2) * 2,
        laws.Poisson(2) + 1,
        2 - laws.Skellam(1, 3),
        laws.Bernoulli(0.3) - 1,
        laws.Geometric(0.3),
        laws.GammaPoisson(2, 0.5),
    ],
    ids=repr,
)
def test_each_familys_rule_for_copies_is_its_convolution(term):
    x = 2 * term.ppf([0.1, 0.5, 0.99])
    np.testing.assert_allclose(term.compound(2).cdf(x), (term + term.truncate()).cdf(x), 1e-10)


def test_moments():
    law = laws.Gamma(2.5, 2).compound(laws.Poisson(6))
    cumulants = 6 * np.cumprod(2 * (2.5 + np.arange(4)))
    expected = *cumulants[:2], cumulants[2] / cumulants[1] ** 1.5, cumulants[3] / cumulants[1] ** 2
    np.testing.assert_allclose([law.mean, law.variance, law.skewness, law.excess_kurtosis], expected, 1e-13)
    # A geometric sum of at least one exponential is exponential.
    law = laws.Exponential(1).compound(laws.Geometric(0.25) + 1)
    np.testing.assert_allclose(
        [law.mean, law.variance, law.skewness, law.excess_kurtosis], [4, 16, 2, 6], 1e-13
    )
    assert laws.Cauchy(0, 1).compound(0).mean == 0


def test_totals_compose():
    part, whole = (laws.Gamma(2, 1).compound(laws.Poisson(rate)) for rate in (3, 6))
    for law in part + part, part.compound(2):
        np.testing.assert_allclose(law.sf([0, 3, 80]), whole.sf([0, 3, 80]), 1e-7)


def test_what_is_not_resolved_is_nan_and_only_where_it_matters():
    law = laws.Gamma(2, 1).compound(laws.Poisson(3))
    with pytest.warns(RuntimeWarning, match="tail probability could not be resolved at index 1"):
        assert np.isnan(law.logsf([100, 300])).tolist() == [False, True]
    with pytest.warns(RuntimeWarning, match="quantile could not be resolved"):
        assert np.isnan(law.isf(1e-200))
    with pytest.warns(RuntimeWarning, match="could not be resolved"):
        assert np.isnan(law.truncate(300).sf(301))
    assert law.cdf([300, 1e300]).tolist() == [1, 1]
    np.testing.assert_allclose(
        laws.Mixture([law, laws.Exponential(100)], [1, 1]).sf(300), np.exp(-3) / 2, 1e-12
    )


def test_a_result_does_not_depend_on_what_else_is_asked():
    def law():
        return (laws.LogNormal(0, 1) - 1).clip(0, 5).compound(laws.Poisson(4))

    x = np.array([0.01, 4.999, 7, 40])
    assert law().sf(x).tolist() == [law().sf(y) for y in x]


def test_a_draw_is_its_terms_added_in_order():
    def substream(key, number):
        return struct.unpack(
            "<3I", hashlib.blake2s(struct.pack("<4I", *key, number), digest_size=12).digest()
        )

    rng, position = Generator(4, device="cpu"), 3 * 2**36 + 17
    count = Place((1,), (substream(rng._key, 0), position, None), "cpu").drawn(KERNELS["Poisson"], 1e5)
    place = Place((int(count[0]),), (substream(substream(rng._key, 1), 3), 17 * 2**28, None), "cpu")
    law = Laws(rng).LogNormal(0, 1).compound(laws.Poisson(1e5))
    assert law.sample_at(position) == place.drawn(KERNELS["LogNormal"], 0.0, 1.0).cumsum()[-1]


def test_draws_take_bounded_memory():
    law = Laws(Generator(0, device="cpu", threads=1)).LogNormal(0, 1).compound(laws.Poisson(5e6))
    tracemalloc.start()
    law.sample(2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20e6


@pytest.mark.parametrize(
    ("count", "error", "message"),
    [
        (2.5, ValueError, "count must"),
        ([1, -1], ValueError, "count must.*index 1"),
        (2**28 + 1, ValueError, r"count must be a whole number from 0 to 2\*\*28"),
        (laws.Poisson([1, 1e9]), ValueError, r"count must be at most 2\*\*28.*index 1"),
        (laws.Zeta(2), ValueError, r"count must be at most 2\*\*28"),
        (laws.Skellam(1, 1), ValueError, "count must not be negative"),
        (EmpiricalDistribution(values=[1, 1.5]), ValueError, "whole numbers to be a count"),
        (laws.Gamma(2, 1), TypeError, "count must be a discrete distribution"),
    ],
)
def test_refusals(count, error, message):
    with pytest.raises(error, match=message):
        laws.Gamma(2, 1).compound(count)
