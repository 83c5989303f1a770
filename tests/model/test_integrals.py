"""Integrals, sums and searches that must not overlook a gap, a spike, an atom or a narrow function."""

import math

import numpy as np
import pytest
from scipy import special, stats

from distlib.dispatch.intake import to_host
from distlib.distributions import CategoricalDistribution, EmpiricalDistribution, MixtureDistribution
from tests.helpers.derived import Laws

INF, NAN, TURN = math.inf, math.nan, 2 * math.pi
laws, normal = Laws(), stats.norm()


def mixture(*components, weights=None):
    return MixtureDistribution(None, components, weights)


def table(*weights):
    return CategoricalDistribution(weights=weights)


def entropy(*p):
    return stats.entropy(p)


@pytest.mark.parametrize(
    ("ask", "expected"),
    [
        (lambda: mixture(*(laws.Uniform(a, a + 1) for a in (0, 5, 20, 50))).truncate(0).mean, 19.25),
        (
            lambda: mixture(laws.Normal(), laws.Normal(1000, 0.1), weights=[9, 1]).entropy,
            normal.entropy() + 0.1 * math.log(0.1) + entropy(9, 1),
        ),
        (
            lambda: mixture(laws.Normal(), laws.Normal(6000)).order_statistic(2, 2).mean,
            4500 + 0.5 / math.sqrt(math.pi),
        ),
        # A tenth of this pole's mass lies within an ulp of 3.
        (
            lambda: mixture(laws.Gamma(0.06, 1) + 3, laws.Normal(-100)).entropy,
            (stats.gamma(0.06).entropy() + normal.entropy()) / 2 + math.log(2),
        ),
        (lambda: laws.Beta(0.1, 0.1).kl_divergence(laws.Uniform()), -stats.beta(0.1, 0.1).entropy()),
        (
            lambda: laws.Uniform().kl_divergence(mixture(laws.Uniform(0, 0.3), laws.Uniform(0.3 + 1e-9, 1))),
            INF,
        ),
        (lambda: laws.Bernoulli(0.5).kl_divergence(EmpiricalDistribution(values=[0, 0.5, 1])), math.log(1.5)),
        (
            lambda: laws.UniformDiscrete(0, 364).kl_divergence(table(*[1] * 100, 0.5, 1.5, *[1] * 263)),
            -math.log(0.75) / 365,
        ),
        (lambda: laws.UniformDiscrete(0, 364).kl_divergence(table(*[1] * 100, 0, *[1] * 264)), INF),
        (
            lambda: (
                mixture(EmpiricalDistribution(values=10**9 * np.arange(1, 2001)), laws.Poisson(3)).entropy
            ),
            math.log(2) + (math.log(2000) + stats.poisson(3).entropy()) / 2,
        ),
        (lambda: (table(1, 0, 1, 0, 0, 0, 1, 0, 1) + 1).truncate(4, 8).ppf([0, 1]), [7, 7]),
        (lambda: (table(1, 0, 1, 1, 0, 1) + 1).truncate([3, 3], [4, 6]).is_support_connected, [True, False]),
        (lambda: mixture(table(1, 0, 1, 0, 1), laws.UniformDiscrete(1, [2, 3])).is_support_connected, [0, 1]),
        (lambda: mixture(laws.Normal(), laws.Normal(1, 1e-3), weights=[99, 1]).exp().mode, 2.718278783731723),
        (lambda: mixture(laws.Uniform(0, 4), laws.Uniform(50, 60), weights=[4, 1]).ppf(0.8), 4),
    ],
)
def test_gaps_spikes_and_atoms(ask, expected):
    np.testing.assert_allclose(ask(), expected, 1e-9)


@pytest.mark.parametrize(
    ("law", "f", "expected"),
    [
        (laws.UniformDiscrete(1, 365), lambda k: k % 7 == 0, 52 / 365),
        (laws.UniformDiscrete(1, 10**7), lambda k: k % 1000 == 0, 1e-3),
        (laws.UniformDiscrete(1, 10**9), lambda k: k > 123_456_789, 0.876543211),
        (laws.Zeta(3), lambda k: k % 2 == 0, 1 / 8),
        (laws.NegativeBinomial(2, 0.05), lambda k: k == 60, stats.nbinom(2, 0.05).pmf(60)),
        (table(*[1, *[0] * 99] * 10).zero_inflated(0.5), lambda k: k, 225),
        (mixture(laws.Poisson(3), laws.Poisson(1e9)).truncate(0), lambda k: k % 2, 0.5 - math.exp(-6) / 4),
        (laws.Normal(), lambda x: (x > 5) & (x < 5.1), normal.sf(5) - normal.sf(5.1)),
        (laws.Normal(), lambda x: np.floor(100 * x), -0.5),
        (mixture(laws.Normal(), laws.Cauchy(), weights=[[1, 0], [1, 1e-9]]), lambda x: x + 1, [1, NAN]),
        (laws.LogNormal(0, 0.1), np.exp, INF),
        (laws.Beta(2, 0.3), lambda x: np.log(1 - x), special.digamma(0.3) - special.digamma(2.3)),
        # The arithmetic of these breaks down where there is next to no mass.
        (laws.Gamma(2, 1), lambda x: x / (1 - np.exp(-x)), 2 * special.zeta(3)),
        (laws.Normal(), lambda x: np.log(normal.pdf(x) / normal.pdf(x - 3)), 4.5),
        (laws.T(4), lambda x: np.exp(x) / (1 + np.exp(x)), 0.5),
        (laws.Pareto(1, 2), lambda m: m**4 * np.exp(-m), 4 / math.e),
        (laws.Poisson(100), lambda k: 1 / k, INF),
    ],
)
def test_features_of_a_function(law, f, expected):
    np.testing.assert_allclose(law.expect(f), expected, 1e-9)


@pytest.mark.parametrize(
    ("law", "theirs"),
    [
        (laws.Normal(70, 15), stats.norm(70, 15)),
        (laws.Cauchy(), stats.cauchy()),
        (laws.Gamma(0.05, 1), stats.gamma(0.05)),
    ],
)
def test_any_band_of_a_ten_thousandth_of_the_mass_is_found(law, theirs):
    start = np.random.default_rng(0).uniform(0, 0.9999, 60)
    low, high = theirs.ppf([start, start + 1e-4])
    np.testing.assert_allclose(law.expect(lambda x: (x > low) & (x < high)), 1e-4, 1e-9)


def test_a_butterfly_on_a_log_normal_price():
    def call(strike):
        d = -np.log(strike) / 0.2
        return math.exp(0.02) * normal.cdf(d + 0.2) - strike * normal.cdf(d)

    strikes = np.array([0.7, 1.03, 1.5])
    price = laws.LogNormal(0, 0.2).expect(lambda s: np.maximum(0.01 - abs(s - strikes), 0))
    np.testing.assert_allclose(price, call(strikes - 0.01) - 2 * call(strikes) + call(strikes + 0.01), 1e-9)


def test_points_show_narrower_features(device):
    def band(x):
        return (to_host(x) > start) & (to_host(x) < start + 2**-30)

    start, law = np.array([0.5, 1.25]), laws.Normal(device.put([0.0, 0.0]))
    for points in [start, start + 2**-30], device.put([*start, *(start + 2**-30)]):
        np.testing.assert_allclose(to_host(law.expect(band, points=points)), normal.pdf(start) * 2**-30, 1e-8)
    assert laws.UniformDiscrete(1, 10**9).expect(lambda k: k == 10**8, points=10**8) == pytest.approx(1e-9)
    assert table(1, 3).expect(lambda k: k, points=[1]) == 0.75
    with pytest.raises(ValueError, match="points must be a number or an infinity, got nan at index 1"):
        law.expect(band, points=[0, NAN])
    with pytest.raises(ValueError, match="points"):
        law.expect(band, points=np.ones((2, 3)))


def test_a_function_that_needs_more_counts_than_are_summed_is_not_guessed():
    with pytest.warns(RuntimeWarning, match="could not be resolved"):
        assert np.isnan(laws.UniformDiscrete(1, 10**9).expect(lambda k: k % 1000 == 0))


@pytest.mark.parametrize(
    "base",
    [1e-6 * laws.T(1000), laws.LogNormal(0, 0.01), laws.Weibull(0.99, 1e-3), laws.Gamma(0.5, 1)],
    ids=repr,
)
def test_moments_of_an_exponential_diverge_however_far_out(base):
    law = base.exp()
    assert law.mean == law.variance == law.expected_shortfall(0.9) == law.truncate(1).mean == INF
    assert mixture(-law, laws.Normal()).truncate(high=5).mean == -INF
    assert law.limited_mean(3) < 3


def test_only_the_moments_past_the_rate_diverge():
    law = laws.Gamma(2, [0.3, 0.4]).exp()
    np.testing.assert_allclose(law.variance, [0.4**-2 - 0.7**-4, 0.2**-2 - 0.6**-4], 1e-9)
    assert np.isinf([law.skewness, law.excess_kurtosis]).tolist() == [[False, True], [True, True]]


def test_a_moment_that_reaches_past_the_doubles_is_not_guessed():
    np.testing.assert_allclose(laws.Gamma(2, 0.97).exp().mean, 0.03**-2, 1e-9)
    with pytest.warns(RuntimeWarning, match="could not be resolved"):
        assert np.isnan(laws.Gamma(2, 0.99).exp().mean)


def test_the_density_of_an_exponential_at_zero_is_its_limit(device):
    at_zero = to_host(laws.Laplace(1, device.put([0.5, 1, 2])).exp().pdf(0))
    np.testing.assert_allclose(at_zero, [0, 0.5 / math.e, INF], 1e-12)
    assert [law.exp().pdf(0) for law in (laws.Logistic(), laws.Normal(0, 1e4), laws.T(5))] == [1, 0, INF]


def test_mixtures_and_divergences_of_angles_are_circular():
    x = np.linspace(0, TURN, 20_000, endpoint=False)
    law = mixture(laws.VonMises(3, 2e4), laws.VonMises(-3, 5), laws.Uniform(-math.pi, math.pi))
    p = (stats.vonmises(2e4, 3).pdf(x) + stats.vonmises(5, -3).pdf(x) + 1 / TURN) / 3
    other, q = laws.VonMises(6, 1), stats.vonmises(1, 6).pdf(x)
    np.testing.assert_allclose(law.pdf(x - 2 * TURN), p, 1e-10)
    np.testing.assert_allclose(
        [law.entropy, law.kl_divergence(other), other.kl_divergence(law)],
        TURN * np.mean([special.entr(p), special.rel_entr(p, q), special.rel_entr(q, p)], axis=1),
        1e-9,
    )
    assert law.mode == pytest.approx(3, abs=1e-5)
    degrees = 90 - law * (360 / TURN)
    np.testing.assert_allclose(degrees.pdf(90 - np.degrees(x)), np.radians(p), 1e-9)
    assert degrees.kl_divergence(90 - other * (360 / TURN)) == pytest.approx(law.kl_divergence(other), 1e-9)
    pull = 2 * special.i1(2) / special.i0(2)
    assert laws.VonMises(0, 2).kl_divergence(laws.VonMises(0.1, 2)) == pytest.approx(
        pull * (1 - math.cos(0.1))
    )
    # Beside a law that is wider than a turn, an angle is a number.
    assert mixture(other, laws.Normal(20)).pdf(20) == pytest.approx(normal.pdf(0) / 2)
    assert laws.Normal().kl_divergence(other) == INF
