"""What is particular to the Bernoulli, mixed, logarithmic and zeta laws, and Hurwitz's zeta function."""

import math
import sys

import mpmath as mp
import numpy as np
import pytest
from scipy import stats

from distlib.dispatch.intake import to_host
from distlib.special.zeta import hurwitz_zeta
from tests.helpers.families import BY_NAME
from tests.helpers.goodness import THRESHOLD, Histogram
from tests.helpers.oracle import counts, summaries
from tests.helpers.oracle.errors import Judge, relative_error
from tests.helpers.oracle.laws import DIGITS

BERNOULLI, BETA_BINOMIAL, GAMMA_POISSON, LOGARITHMIC, ZETA = (
    BY_NAME[name] for name in ("Bernoulli", "BetaBinomial", "GammaPoisson", "Logarithmic", "Zeta")
)


def assert_values_hold(family, parameters, points):
    with mp.workdps(DIGITS):
        judge, law = Judge(family, parameters), family(parameters)
        for case in (case for k in points for case in judge.value_cases(k)):
            assert case.error_of(case.ask(law)) <= family.bound, case[:3]


@pytest.mark.parametrize(("s", "a"), [(1.001, 0.3), (2, 1), (7.5, 3.25), (3, 1e5)])
@mp.workdps(60)
def test_the_zeta_oracle_agrees_with_mpmath(s, a):
    assert abs(counts.hurwitz_zeta(mp.mpf(s), a) / mp.zeta(s, a) - 1) < 1e-40


def test_hurwitz_zeta(device):
    rng = np.random.default_rng(0)
    s = 1 + 10 ** rng.uniform(rng.choice([-15, -1], 400), 2.5)
    a = 10 ** (rng.uniform(-1, 1, 400) * rng.choice([1, 3, 20, 300], 400))
    edges = [(1 + 2**-52, 1e-20), (1 + 2**-52, sys.float_info.max), (1.001, 5e-324), (1e15, 1 + 1e-13)]
    s, a = np.concatenate([[s, a], np.transpose(edges)], axis=1)
    for *point, result in zip(s, a, to_host(hurwitz_zeta(device.put(s), device.put(a))), strict=True):
        assert relative_error(result, counts.hurwitz_zeta(*map(mp.mpf, point))) < 1e-14, point


def test_hurwitz_zeta_at_the_ends_of_its_domain():
    np.testing.assert_array_equal(
        hurwitz_zeta([2, 1e308, 1e308, 1e308, np.nan, 2], [np.inf, 0.5, 1, 2, 1, np.nan]),
        [0, np.inf, 1, 0, np.nan, np.nan],
    )
    with pytest.raises(ValueError, match="s must be finite and above 1, got 1"):
        hurwitz_zeta(1, 2)
    with pytest.raises(ValueError, match="a must be positive, got 0"):
        hurwitz_zeta(2, 0)


@pytest.mark.parametrize(
    ("family", "parameters", "only"),
    [(BERNOULLI, (0,), 0), (BERNOULLI, (1,), 1), (BETA_BINOMIAL, (0, 2, 3), 0), (GAMMA_POISSON, (0, 2), 0)],
)
def test_degenerate_laws(family, parameters, only, device):
    law = family(parameters, device.rng())
    assert law.ppf([0, 0.3, 1]).tolist() == [only] * 3
    assert (law.pmf(only), law.logpmf(only), law.cdf(only - 1), law.sf(only)) == (1, 0, 0, 0)
    assert (law.mean, law.variance, law.entropy, law.mode) == (only, 0, 0, only)
    assert (to_host(law.sample(1000)) == only).all()


@pytest.mark.parametrize(("p", "other"), [(0.3, 0.8), (0.3, 0.3 + 1e-12), (0, 0.5), (1e-200, 1e-100)])
@mp.workdps(300)
def test_bernoulli_divergence(p, other):
    exact = summaries.DIVERGENCES["Binomial"](1, mp.mpf(p), 1, mp.mpf(other))
    assert relative_error(BERNOULLI((p,)).kl_divergence(BERNOULLI((other,))), exact) < 1e-14


@pytest.mark.parametrize("shapes", [(2, 3), (1e-3, 0.7), (40.5, 1e-6), (1e9, 3e8)])
@mp.workdps(60)
def test_the_beta_binomial_series_agrees_with_the_sum_of_masses(shapes):
    parameters = tuple(map(mp.mpf, (counts.MOST_LISTED, *shapes)))
    law = counts.beta_binomial(*parameters)
    for k in (0, 1, 100, 230, 299):
        assert abs(counts.beta_binomial_series(*parameters, k) / law.tails(k)[0] - 1) < 1e-35


@pytest.mark.parametrize("n", [10**7, 10**8])
@pytest.mark.parametrize("beta", [1e-8, 0.5, 1, 30, 1e9])
@mp.workdps(60)
def test_beta_binomial_tails_for_many_trials(n, beta):
    """With an alpha of one, the upper tail is a product."""
    law, mirror = BETA_BINOMIAL((n, 1, beta)), BETA_BINOMIAL((n, beta, 1))
    for k in (0, 7, 3000, n // 3, n - 3000, n - 1):
        b = mp.mpf(beta)
        log_above = mp.loggamma(n + 1) - mp.loggamma(n - k) + mp.loggamma(n - k + b) - mp.loggamma(n + 1 + b)
        for result in law.logsf(k), mirror.logcdf(n - 1 - k):
            assert relative_error(result, log_above) < 1e-13, k
        assert relative_error(law.cdf(k), -mp.expm1(log_above)) < 1e-13, k
        assert relative_error(law.sf(k), mp.exp(log_above)) < 1e-13, k


def test_beta_binomial_reaches_the_binomial_law():
    law, limit = BETA_BINOMIAL((10**8, 2.0**300, 3 * 2.0**300)), BY_NAME["Binomial"]((10**8, 0.25))
    k = limit.ppf([1e-200, 1e-5, 0.4, 0.5, 0.9])
    np.testing.assert_allclose([law.pmf(k), law.cdf(k)], [limit.pmf(k), limit.cdf(k)], 1e-13)


def test_a_symmetric_beta_binomials_median_is_the_lower_middle_count():
    half = np.arange(200)
    assert (BETA_BINOMIAL((2 * half + 1, [[0.1], [7]], [[0.1], [7]])).median == half).all()


def test_too_many_trials_are_refused():
    with pytest.raises(ValueError, match="n must be a whole number from 0 to 1e8"):
        BETA_BINOMIAL((10**8 + 1, 2, 3))


@pytest.mark.parametrize("dispersion", [0, 5e-324, 1e-300, 1e-100])
def test_no_dispersion_gives_the_poisson_law(dispersion):
    mu, k = [[0.01], [30], [1e6]], [0, 1, 25, 999_000, 10**7]
    law, limit = GAMMA_POISSON((mu, dispersion)), BY_NAME["Poisson"]((mu,))
    for name in ("logpmf", "logcdf", "logsf"):
        np.testing.assert_array_equal(getattr(law, name)(k), getattr(limit, name)(k))


@pytest.mark.parametrize("dispersion", 10.0 ** np.arange(-26, -7, 2))
def test_the_poisson_law_is_approached_without_loss(dispersion):
    assert_values_hold(GAMMA_POISSON, (600, dispersion), (0, 1, 590, 1500))


def test_a_dispersion_between_two_harmless_ones_is_refused(device):
    law = GAMMA_POISSON((1, device.put(np.array([1, 1e20, 1e100]))), device.rng())
    with pytest.raises(ValueError, match=r"2\*\*53.*index 1"):
        law.sample()


@pytest.mark.parametrize("p", [0.55, 0.7, 0.99, 1 - 1e-9])
def test_logarithmic_tails_across_the_switch_of_method(p):
    seam = math.floor(1.5 / (1 - p))
    assert_values_hold(LOGARITHMIC, (p,), range(max(seam - 4, 1), seam + 1))


@pytest.mark.parametrize("exponent", [1.01, 1.1, 1.5])
def test_heavy_zeta_tails_are_drawn_whole_as_doubles(exponent, device):
    law = ZETA((exponent,), device.rng())
    draws = to_host(law.sample(1_000_000, dtype="float64"))
    for x in (1, 2, 3, 100, 1e6, 2.0**53, 1e100, sys.float_info.max):
        above = float(ZETA.exact((exponent,)).tails(mp.mpf(x))[1])
        assert stats.binomtest(int((draws > x).sum()), draws.size, above).pvalue > THRESHOLD, x
    large = draws[(draws > 1e6) & (draws < 2**53)].astype(np.int64)
    assert stats.chisquare(np.bincount(large % 16)).pvalue > THRESHOLD


def test_zeta_draws_that_may_not_fit_are_refused(device):
    law = ZETA((device.put(np.array([3, 1.99])),), device.rng())
    with pytest.raises(ValueError, match=r"int64 needs an exponent of at least 2 .*float64.*index 1"):
        law.sample()
    with pytest.raises(ValueError, match="draws must fit int32"):
        ZETA((3,)).sample(dtype="int32")
    draws = ZETA((6,), device.rng()).sample(10_000, dtype="int32")
    assert Histogram(ZETA, (6,), 10_000).add(to_host(draws)).p_value() > THRESHOLD
