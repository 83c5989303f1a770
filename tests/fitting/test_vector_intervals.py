"""The confidence intervals of fits of vectors and categories."""

import itertools

import numpy as np
import pytest
from scipy import optimize, stats

from distlib import distributions as d

PAIR = np.array([[1, 0.6], [0.6, 1]])
DATA = np.random.default_rng(0).multivariate_normal([1, 2], PAIR, 12)


def assert_covers(fits, truth, most=0.995):
    """The least share allowed is 92%, less three standard errors of the simulation."""
    converged = fits.converged
    assert converged.mean() > 0.95
    for name, (low, high) in fits.interval().items():
        shares = ((low <= truth[name]) & (truth[name] <= high))[converged].mean(0)
        assert np.min(shares) > 0.92 - 3 * np.sqrt(0.92 * 0.08 / converged.sum()), name
        # A df that may be infinite can be missed on one side only.
        assert name == "df" or np.min(shares) <= most, name


def test_a_normal_fit_has_the_exact_intervals():
    fit, variances = d.MultivariateNormalDistribution.fit(DATA), DATA.var(0, ddof=1)
    ends = fit.interval(0.9)
    np.testing.assert_allclose(ends["mu"], stats.t(11, DATA.mean(0), stats.sem(DATA)).interval(0.9), 1e-12)
    exact = 11 * variances / stats.chi2(11).isf([[0.05], [0.95]])
    np.testing.assert_allclose(np.diagonal(ends["covariance"], 0, 1, 2), exact, 1e-12)
    # Zero is on the end just where Pearson's test would reject it.
    assert fit.interval(1 - stats.pearsonr(*DATA.T).pvalue)["covariance"][0][0, 1] == pytest.approx(
        0, abs=1e-10
    )
    paired = stats.ttest_rel(*DATA.T).confidence_interval()
    np.testing.assert_allclose(fit.interval(of=lambda law: law.mu[..., 0] - law.mu[..., 1]), paired, 1e-5)


def test_what_is_known_narrows_a_normal_interval():
    fit = d.MultivariateNormalDistribution.fit(DATA, fixed={"covariance": PAIR})
    exact = stats.norm(DATA.mean(0), 12**-0.5).interval(0.95)
    np.testing.assert_allclose([fit.interval()["mu"], fit.interval(of=lambda law: law.mu)], [exact] * 2, 1e-5)
    ends = d.MultivariateNormalDistribution.fit(DATA, fixed={"mu": 0}).interval()["covariance"]
    np.testing.assert_allclose(
        np.array(ends)[:, 0, 0], sum(DATA[:, 0] ** 2) / stats.chi2(12).isf([0.025, 0.975])
    )


@pytest.mark.parametrize("rho", [0, 0.6, -0.99])
def test_normal_intervals_cover(rho):
    truth = {"mu": [0, 5], "covariance": np.array([[1, 2 * rho], [2 * rho, 4]])}
    law = d.MultivariateNormalDistribution(rng=0, **truth)
    assert_covers(law.fit(law.sample((10, 4000))), truth, most=0.965)


@pytest.mark.parametrize("alpha", [[0.05, 0.1], [2, 5, 1], [0.3, 3, 300], [50] * 20], ids=str)
def test_dirichlet_intervals_cover(alpha):
    law = d.DirichletDistribution(rng=0, alpha=alpha)
    assert_covers(law.fit(law.sample((10, 2000))), {"alpha": alpha}, most=0.97)


def test_a_function_of_a_dirichlet_law_has_its_profile():
    x = np.random.default_rng(0).dirichlet([2, 5], 30)
    fit = d.DirichletDistribution.fit(x)
    cutoff = 30 * np.log1p(stats.t(28).isf(0.025) ** 2 / 28)
    for mean in fit.interval(of=lambda law: law.mean[..., 0]):
        best = optimize.minimize_scalar(
            lambda total, m=mean: -stats.beta.logpdf(x[:, 0], m * total, (1 - m) * total).sum(),
            bounds=(1, 50),
        )
        assert 2 * (fit.log_likelihood + best.fun) == pytest.approx(cutoff, rel=1e-4)


def check_t(length, size, df, count):
    truth = {"df": df, "location": np.zeros(length), "scale_matrix": 0.6 + 0.4 * np.eye(length)}
    law = d.MultivariateTDistribution(rng=0, **truth)
    x = law.sample((size, count))
    assert_covers(law.fit(x), truth)
    assert_covers(law.fit(x, fixed={"df": df}), truth)


def check_copula(size, df, fixed, count):
    truth = {"df": df, "correlation": PAIR, "marginals[0].shape": 2, "marginals[0].scale": 3}
    truth |= {"marginals[1].mu": 0, "marginals[1].sigma": 1}
    marginals = [d.GammaDistribution(rng=0, shape=2, scale=3), d.NormalDistribution()]
    x = d.CopulaDistribution(None, marginals, PAIR, df).sample((size, count))
    assert_covers(
        d.CopulaDistribution.fit(x, list(map(type, marginals)), fixed={"df": df} if fixed else {}), truth
    )


def test_t_intervals_cover(long):
    check_t(5, 10, 4, 120)
    for (length, size), df in itertools.product([(2, 10), (2, 30), (10, 30)] * long, [1, 4, np.inf]):
        check_t(length, size, df, 1000)


def test_copula_intervals_cover(long):
    check_copula(10, 4, True, 300)
    for size, df in itertools.product([10, 40] * long, [2, 6, np.inf]):
        check_copula(size, df, False, 400)


def test_the_t_intervals_of_a_large_sample_are_the_profiles():
    fit = d.MultivariateTDistribution.fit(stats.multivariate_t([0, 0], PAIR, 4).rvs(2000, random_state=0))
    for name, ends in fit.interval().items():
        profile = fit.interval(of=lambda law, name=name: getattr(law, name))
        assert (abs(np.subtract(ends, profile)) < 0.15 * fit.standard_errors[name]).all()


@pytest.mark.parametrize("size", [10, 15, 50, 100, 1000])
def test_a_share_has_a_binomials_interval_which_covers(size):
    k = np.arange(size + 1)
    fits = d.MultinomialDistribution.fit(np.c_[k, (size - k) // 2, (size - k + 1) // 2][None])
    low, high = (x[:, 0] for x in fits.interval()["p"])
    np.testing.assert_allclose([high[0], 1 - low[-1]], stats.beta(1, size).isf(0.025), 1e-12)
    binomial = d.BinomialDistribution.fit(k[None], fixed={"n": size})
    np.testing.assert_allclose([low, high], binomial.interval()["p"], 1e-4)
    p = np.r_[np.geomspace(1e-5, 0.5, 500), np.linspace(0.01, 0.99, 500)][:, None]
    coverage = (stats.binom.pmf(k, size, p) * ((low <= p) & (p <= high))).sum(1)
    assert coverage.min() > 0.92
    exact = stats.beta.isf(0.025, k + 1, size - k)[1:-1] - stats.beta.ppf(0.025, k, size - k + 1)[1:-1]
    assert (high - low)[1:-1].mean() < 1.01 * exact.mean()


def test_the_shares_of_very_many_trials():
    low, high = d.MultinomialDistribution.fit([[1, 10**15, 3 * 10**15]]).interval()["p"]
    reach = stats.norm.isf(0.025) * np.sqrt(0.25 * 0.75 / 4e15)
    np.testing.assert_allclose([0.25 - low[1], high[1] - 0.25], reach, 1e-5)
    np.testing.assert_allclose(
        [low[0] * 4e15, high[0] * 4e15], *d.PoissonDistribution.fit([1]).interval().values(), 1e-4
    )


def test_a_function_of_shares():
    fits = d.CategoricalDistribution.fit([[0], [1], [2]], weights=[[5, 300], [0, 100], [15, 600]])
    assert fits[0].interval(of=lambda law: law.p[..., 1]) == pytest.approx((0, 1 - 0.025**0.05), 1e-2)
    # The ratio of two shares is the odds of a binomial law, whatever the third.
    odds = [p / (1 - p) for p in d.BinomialDistribution.fit([300], fixed={"n": 400}).interval()["p"]]
    np.testing.assert_allclose(fits[1].interval(of=lambda law: law.p[..., 0] / law.p[..., 1]), odds, 1e-3)


@pytest.mark.parametrize(
    "family", [d.MultivariateNormalDistribution, d.MultivariateTDistribution, d.DirichletDistribution]
)
def test_weights_that_sum_to_one_give_no_interval(family):
    x = np.exp(DATA) / np.exp(DATA).sum(1, keepdims=True) if family is d.DirichletDistribution else DATA
    with pytest.warns(RuntimeWarning, match="too few observations"):
        ends = family.fit(x, weights=np.full(12, 1 / 16)).interval()
    assert all(np.isnan(pair).all() for pair in ends.values())
