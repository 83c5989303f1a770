"""Random compositions against plain sums and piecewise integrals. `--long` tries twenty times as many."""

import numpy as np
import pytest
from scipy import special

from distlib.distributions import MixtureDistribution
from tests.helpers.compositions import COUNTS, counted, mixed, smooth, spotted


def generators(group, long):
    return (np.random.default_rng([group, i]) for i in range(100 if long else 5))


def assert_near(law, name, got, expected, size):
    assert got == expected or abs(got - expected) <= 1e-8 * size + 1e-11, (law, name, got, expected)


@pytest.mark.parametrize("group", range(4))
def test_discrete(group, long):
    for rng in generators(group, long):
        (law, p), other = counted(rng, rng.integers(1, 4)), counted(rng, rng.integers(2))
        cover, q = MixtureDistribution(None, [law, other.law]), (p + other.p) / 2
        mean, level, period = p @ COUNTS, rng.uniform(0.05, 0.95), rng.integers(2, 20)
        below = p.cumsum()
        quantile = COUNTS[np.searchsorted(below, level)]
        for name, got, terms in (
            ("mean", law.mean, p * COUNTS),
            ("variance", law.variance, p * (COUNTS - mean) ** 2),
            ("entropy", law.entropy, special.entr(p)),
            ("expect", law.expect(lambda k, period=period: k % period == 0), p * (COUNTS % period == 0)),
            ("limited", law.limited_mean(quantile), p * np.minimum(COUNTS, quantile)),
            (
                "shortfall",
                law.expected_shortfall(level),
                np.minimum(p, below - level).clip(0) * COUNTS / (1 - level),
            ),
            ("divergence", law.kl_divergence(cover), special.rel_entr(p * (q > 0), q)),
        ):
            assert_near(law, name, got, terms.sum(), abs(terms).sum())
        assert law.ppf(level) == quantile, law
        assert p[int(law.mode) - COUNTS[0]] >= p.max() * (1 - 1e-9), law
        for end in law.support_lower_bound, law.support_upper_bound:
            # A compound law's end may be too unlikely to resolve.
            assert np.isinf(end) or "compound" in repr(law) or law.logpmf(end) > -np.inf, law


@pytest.mark.parametrize("group", range(4))
def test_continuous(group, long):
    for rng in generators(group, long):
        case = smooth(rng, rng.integers(1, 4))
        law, pdf, cover = case.law, case.pdf, mixed([case, smooth(rng, rng.integers(2))], [0.5, 0.5])
        level = rng.uniform(0.05, 0.95)
        low, high = law.ppf([level, level + 1.01e-4])
        assert_near(law, "quantile", level, case.integral(lambda x, low=low: x < low, low), 1)
        mean = case.integral(lambda x: x)
        in_band = band(low, high)
        for name, got, f in (
            ("mean", law.mean, lambda x: x),
            ("variance", law.variance, lambda x, mean=mean: (x - mean) ** 2),
            ("entropy", law.entropy, lambda x, pdf=pdf: -np.log(pdf(x))),
            ("expect", 1e4 * law.expect(in_band), lambda x, f=in_band: 1e4 * f(x)),
            ("limited", law.limited_mean(low), lambda x, low=low: np.minimum(x, low)),
            ("shortfall", law.expected_shortfall(level) * (1 - level), lambda x, low=low: x * (x > low)),
            ("divergence", law.kl_divergence(cover.law), lambda x, p=pdf, q=cover.pdf: np.log(p(x) / q(x))),
        ):
            cuts = low, high, *cover.cuts
            size = case.integral(lambda x, f=f: abs(f(x)), *cuts)
            assert_near(law, name, got, case.integral(f, *cuts), size * (100 if name == "expect" else 1))
        edges = np.unique(case.cuts)
        assert law.pdf(law.mode) >= pdf((edges[1:] + edges[:-1])[np.diff(edges) > 1e-11] / 2).max() * (
            1 - 1e-6
        ), law


@pytest.mark.parametrize("group", range(4))
def test_with_atoms(group, long):
    for rng in generators(group, long):
        case, level = spotted(rng, rng.integers(1, 3)), rng.uniform(0.05, 0.95)
        law, atoms, masses, _ = case
        np.testing.assert_allclose(law.probability(atoms), masses, 1e-7, 1e-12, err_msg=repr(law))
        for atom in atoms[:4]:
            assert_near(law, "cdf", law.cdf(atom), case.integral(lambda x, atom=atom: x <= atom, atom), 1)
        quantile, mean = law.ppf(level), case.integral(lambda x: x)
        limit = quantile + 0.01
        below = case.integral(lambda x, quantile=quantile: x <= quantile, quantile)
        assert below - masses @ (atoms == quantile) - 1e-8 <= level <= below + 1e-8, law
        for name, got, f in (
            ("mean", law.mean, lambda x: x),
            ("variance", law.variance, lambda x, mean=mean: (x - mean) ** 2),
            ("expect", law.expect(np.arctan), np.arctan),
            ("limited", law.limited_mean(limit), lambda x, q=limit: np.minimum(x, q)),
            (
                "shortfall",
                law.expected_shortfall(level),
                lambda x, q=quantile, p=1 - level: q + (x - q).clip(0) / p,
            ),
        ):
            size = case.integral(lambda x, f=f: abs(f(x)), quantile)
            assert_near(law, name, got, case.integral(f, quantile, limit, *np.linspace(-20, 20, 81)), size)
        assert law.probability(law.mode) >= masses.max(initial=0) * (1 - 1e-7), law


def band(low, high):
    return lambda x: (x > low) & (x < high)
