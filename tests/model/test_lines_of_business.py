"""Sums of compound laws and layers of the claims themselves, against exact lattices and series."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats

from distlib.distributions import EmpiricalDistribution
from tests.helpers.derived import Laws

laws = Laws()
FEES, OTHERS = ([9.99, 24.99, 99.0], [0.7, 0.25, 0.05]), ([5.01, 12.0], [0.5, 0.5])
COUNTS = {
    "Poisson": (laws.Poisson(2), lambda z: np.exp(2 * (z - 1))),
    "negative binomial": (laws.NegativeBinomial(3, 0.7), lambda z: (0.7 / (1 - 0.3 * z)) ** 3),
    "gamma-Poisson": (laws.GammaPoisson(1, 0.25), lambda z: (1 + (1 - z) / 4) ** -4),
    "geometric": (laws.Geometric(0.8), lambda z: 0.8 / (1 - 0.2 * z)),
    "binomial": (laws.Binomial(30, 0.1), lambda z: (0.9 + 0.1 * z) ** 30),
}


def on_lattice(lines, per_unit, size):
    """The points and masses of a sum of compound laws, each as values, weights and generating function."""
    spectrum = 1
    for values, weights, generating in lines:
        steps = np.rint(np.multiply(values, per_unit)).astype(int) % size
        spectrum = spectrum * generating(np.fft.rfft(np.bincount(steps, weights, size)))
    first = -(size // 2) if min(min(values) for values, *_ in lines) < 0 else 0
    return np.arange(first, first + size) / per_unit, np.roll(np.fft.irfft(spectrum), -first)


def check_on_lattice(law, x, masses, points, levels, has_score=True):
    cdf, levels = masses.cumsum(), np.array(levels)
    assert_allclose(law.cdf(points), cdf[np.searchsorted(x, points, "right") - 1], 1e-6)
    quantiles = x[np.searchsorted(cdf, levels)]
    assert_allclose(law.ppf(levels), quantiles, 1e-6)
    shortfall = quantiles[-1] + np.maximum(x - quantiles[-1], 0) @ masses / (1 - levels[-1])
    assert_allclose(law.expected_shortfall(levels[-1]), shortfall, 1e-6)
    assert_allclose(law.limited_mean(points[0]), np.minimum(x, points[0]) @ masses, 1e-6)
    if has_score:
        assert_allclose(law.crps(points[0]), ((cdf - (x >= points[0])) ** 2).sum() * (x[1] - x[0]), 1e-6)


def fees(table=FEES):
    return EmpiricalDistribution(values=table[0], weights=table[1])


@pytest.mark.parametrize(
    ("first", "second", "table", "sign"),
    [
        ("Poisson", "Poisson", FEES, 1),
        ("Poisson", "Poisson", FEES, -1),
        ("negative binomial", "geometric", FEES, 1),
        ("binomial", "Poisson", FEES, 1),
        ("gamma-Poisson", "negative binomial", OTHERS, 1),
        ("Poisson", "geometric", OTHERS, -1),
        ("Poisson", "binomial", OTHERS, 1),
    ],
)
def test_two_lines_on_a_lattice(first, second, table, sign):
    a, b = fees().compound(COUNTS[first][0]), fees(table).compound(COUNTS[second][0])
    lines = [(*FEES, COUNTS[first][1]), (np.multiply(sign, table[0]), table[1], COUNTS[second][1])]
    law = pickle.loads(pickle.dumps(a + b if sign > 0 else a - b))
    has_score = (second, table) != ("binomial", OTHERS)
    check_on_lattice(law, *on_lattice(lines, 100, 2**19), [30.0, 19.98, 0], [0.3, 0.99], has_score)


def test_a_batch_of_three_lines_with_a_share_and_a_rate_of_zero():
    line = fees().compound(laws.Poisson(2))
    law = line + 2 * fees(OTHERS).compound(laws.Poisson([0, 2])) + line
    own, doubled = (*FEES, COUNTS["Poisson"][1]), ([10.02, 24], OTHERS[1], COUNTS["Poisson"][1])
    lattices = [on_lattice(lines, 100, 2**18) for lines in ([own, own], [own, doubled, own])]
    assert_allclose(law.limited_mean(80), [np.minimum(x, 80) @ masses for x, masses in lattices], 1e-6)


@pytest.mark.parametrize(
    ("count", "oracle"),
    [(laws.Poisson(2), stats.poisson(2)), (laws.NegativeBinomial(3, 0.7), stats.nbinom(3, 0.7))],
)
def test_two_lines_of_unequal_claims_with_a_density(count, oracle):
    law = laws.Gamma(2, 1).compound(count) + laws.Gamma(3, 1).compound(count)
    n, m = np.mgrid[:50, :50].reshape(2, -1)[:, 1:]
    shapes, weights = 2 * n + 3 * m, oracle.pmf(n) * oracle.pmf(m)
    x = law.ppf(0.99)
    assert_allclose(special.gammaincc(shapes, x) @ weights, 0.01, 1e-6)
    excess = (shapes * special.gammaincc(shapes + 1, x) - x * special.gammaincc(shapes, x)) @ weights
    assert_allclose(law.expected_shortfall(0.99), x + excess / 0.01, 1e-6)


def test_a_lattice_plus_noise():
    law = fees().compound(laws.Poisson(2)) + laws.Normal(0, 1)
    x, masses = on_lattice([(*FEES, COUNTS["Poisson"][1])], 100, 2**18)
    gap = x - (quantile := law.ppf(0.9))
    assert_allclose(stats.norm.cdf(gap) @ masses, 0.1, 1e-6)
    assert_allclose(law.pdf(quantile), stats.norm.pdf(gap) @ masses, 1e-6)
    excess = (gap * stats.norm.cdf(gap) + stats.norm.pdf(gap)) @ masses
    assert_allclose(law.expected_shortfall(0.9), quantile + excess / 0.1, 1e-6)
    assert_allclose(law.cdf(-20), np.exp(-2) * stats.norm.cdf(-20), 1e-6)
    with pytest.warns(RuntimeWarning, match="could not be resolved"):
        assert np.isnan(law.logsf(1e4))


def test_a_layer_of_the_claims_themselves():
    # Their step is binary, so that only the oracle knows of it.
    claims = np.rint((1 + np.random.default_rng(1).pareto(1.3, 1500)) * 2**13) / 2**13
    law = (EmpiricalDistribution(values=claims) - 5).clip(0, 20).compound(laws.Poisson(20))
    line = (claims - 5).clip(0, 20), np.full(claims.size, 1 / claims.size), lambda z: np.exp(20 * (z - 1))
    check_on_lattice(law, *on_lattice([line], 2**13, 2**21), [30.0, 20, 40, 60], [0.75, 0.9, 0.995])


def test_plots_of_a_lattice_and_of_a_pole_beside_an_atom():
    pyplot = pytest.importorskip("matplotlib.pyplot")
    figure, axes = pyplot.subplots(2)
    x, y = fees().compound(laws.Poisson(2)).plot(ax=axes[0]).lines[0].get_data()
    assert axes[0].get_ylabel() == "P(X = x)"
    assert_allclose(
        y, on_lattice([(*FEES, COUNTS["Poisson"][1])], 100, 2**18)[1][np.rint(x * 100).astype(int)]
    )
    # A few light atoms are hidden behind their neighbours.
    assert y.sum() > 0.98
    laws.Gamma(0.7, 8).zero_inflated(0.7).plot(ax=axes[1])
    assert axes[1].get_ylim()[1] < 0.2
    assert axes[1].get_xlim()[1] > 20
    pyplot.close(figure)
