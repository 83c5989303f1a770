"""The Dirichlet law, against mpmath and the beta laws of its parts."""

import mpmath as mp
import numpy as np
import pytest
from scipy import stats

from distlib.dispatch.intake import to_host
from distlib.distributions import DirichletDistribution
from tests.helpers.goodness import THRESHOLD
from tests.helpers.oracle import vectors

DRAWS = 100_000


@pytest.mark.parametrize(
    "alpha", [[1, 1], [2, 0.5, 7], [0.2, 0.3, 1, 40, 0.9], [1e12, 3e12, 2e12, 1e6]], ids=str
)
def test_each_share_of_the_rest_is_an_independent_beta_variable(alpha, device):
    x = to_host(DirichletDistribution(device.rng(1), alpha).sample(DRAWS))
    assert abs(x.sum(axis=1) - 1).max() <= 2**-51
    levels = (
        [
            stats.beta.cdf(x[:, i] / x[:, i:].sum(axis=1), alpha[i], sum(alpha[i + 1 :]))
            for i in range(len(alpha) - 1)
        ]
        if max(alpha) < 1e6
        else [
            # These are normal to a thousandth of a deviation, and SciPy's beta is slow here.
            stats.norm.cdf(
                x[:, i] / x[:, i:].sum(axis=1), *_beta_mean_and_deviation(alpha[i], sum(alpha[i + 1 :]))
            )
            for i in range(len(alpha) - 1)
        ]
    )
    assert min(stats.kstest(u, "uniform").pvalue for u in levels) > THRESHOLD
    cells = np.histogramdd(levels, 5, [(0, 1)] * len(levels))[0]
    assert stats.chisquare(cells.ravel()).pvalue > THRESHOLD


def _beta_mean_and_deviation(a, b):
    return a / (a + b), np.sqrt(a * b / (a + b + 1)) / (a + b)


@pytest.mark.parametrize("length", [37, 256, 257, 1000])
def test_long_vectors(length, device):
    alpha = np.resize([1, 1, 0.3, 1, 6], length)
    x = to_host(DirichletDistribution(device.rng(6), alpha).sample(2 * DRAWS // length))
    # An independent total turns proportions back into independent gamma variables.
    u = stats.gamma.cdf(x * np.random.default_rng(0).gamma(alpha.sum(), size=(len(x), 1)), alpha)
    assert stats.kstest(u.ravel(), "uniform").pvalue > THRESHOLD
    assert 2 * stats.norm.sf(abs(u.mean(axis=0) - 0.5).max() * np.sqrt(12 * len(x))) * length > THRESHOLD
    for lag in 1, 16, (length + 1) // 2:
        assert stats.pearsonr(u[:, lag:].ravel(), u[:, :-lag].ravel()).pvalue > THRESHOLD
    assert stats.pearsonr(u[1:].ravel(), u[:-1].ravel()).pvalue > THRESHOLD


def test_the_least_concentrations_choose_a_vertex(device):
    x = to_host(DirichletDistribution(device.rng(2), [1e-300, 3e-300, 4e-300]).sample(DRAWS))
    assert (np.sort(x) == [0, 0, 1]).all()
    assert stats.chisquare(x.sum(axis=0), DRAWS * np.array([1, 3, 4]) / 8).pvalue > THRESHOLD


def test_a_small_proportion_keeps_its_logarithm():
    # For Beta(a, 1), -a log x is exponential.
    x = DirichletDistribution(rng=3, alpha=[0.02, 0.25, 0.75]).sample(DRAWS)[:, 0]
    assert 0 < x.min() < 1e-200
    assert stats.kstest(-0.02 * np.log(x), "expon").pvalue > THRESHOLD


@pytest.mark.parametrize("alpha", [[1e300] * 3, [1e300, 1e-300], [5], [1e-3] * 1001, [1e-300] * 64])
def test_rows_sum_to_one_at_the_extremes(alpha):
    x = DirichletDistribution(rng=4, alpha=alpha).sample(200)
    assert (x >= 0).all()
    assert abs(x.sum(axis=1) - 1).max() <= 2**-50


@pytest.mark.parametrize("size", [1e-300, 1e-8, 0.3, 3, 1e3, 1e9, 1e15])
@pytest.mark.parametrize("length", [2, 3, 40])
def test_density_entropy_and_divergence(size, length):
    rng = np.random.default_rng(length)
    alpha = size * rng.uniform(1, 10, length)
    law = DirichletDistribution(None, alpha)
    remote = np.array([1e-310, *rng.dirichlet(np.ones(length - 1))])
    with mp.workdps(60):
        for x in rng.dirichlet(alpha + 1), rng.dirichlet(np.ones(length)), remote:
            assert law.log_density(x) == pytest.approx(
                float(vectors.dirichlet_log_density(alpha, x)), 1e-13, 1e-13
            )
        entropy = vectors.dirichlet_cross_entropy(alpha, alpha)
        assert law.entropy == pytest.approx(float(entropy), 1e-13, 1e-13)
    with mp.workdps(360 if size < 1e-100 else 60):
        entropy = vectors.dirichlet_cross_entropy(alpha, alpha)
        for other in alpha * rng.uniform(1, 2, length), alpha * (1 + 1e-3 * rng.random(length)):
            exact = float(vectors.dirichlet_cross_entropy(alpha, other) - entropy)
            assert law.kl_divergence(DirichletDistribution(None, other)) == pytest.approx(exact, 1e-11, 0)


def test_the_faces_of_the_simplex_and_beyond():
    law = DirichletDistribution(None, [1, 0.5, 3])
    exact = float(vectors.dirichlet_log_density(law.alpha, [0, 0.25, 0.75]))
    x = [[0, 0.25, 0.75], [0.5, 0, 0.5], [0.5, 0.5, 0], [-0.25, 0.5, 0.75], [0.3, 0.3, 0.3], [0, 0, 0]]
    np.testing.assert_allclose(law.log_density(x), [exact, np.inf, *[-np.inf] * 4], 1e-14)
    assert DirichletDistribution(None, [2.5]).log_density([1]) == pytest.approx(0, abs=1e-15)


@pytest.mark.parametrize("dtype", ["float32", "float16", "bfloat16"])
def test_rounded_draws_stay_in_the_support(dtype):
    law = DirichletDistribution(rng=5, alpha=np.full(30, 4))
    assert np.isfinite(law.log_density(law.sample(1000, dtype=dtype))).all()


def test_moments():
    law, theirs = DirichletDistribution(None, [2, 0.5, 7]), stats.dirichlet([2, 0.5, 7])
    np.testing.assert_allclose(law.mean, theirs.mean(), 1e-15)
    np.testing.assert_allclose(law.covariance, theirs.cov(), 1e-14)
    # The total less the first would be zero.
    lopsided = DirichletDistribution(None, [1e20, 1])
    np.testing.assert_allclose(lopsided.covariance, [[1e-40, -1e-40], [-1e-40, 1e-40]], 1e-14)
    assert lopsided.marginal(0).beta == 1


@pytest.mark.parametrize(
    ("alpha", "message"),
    [
        ([[1, 2], [3, 0]], r"alpha must be from 1e-300 to 1e300, got 0 at index \(1, 1\)"),
        (2.0, "alpha must have at least 1 axis"),
        ([], "alpha must not be empty"),
        ([[1, 2], [3]], "alpha is not a rectangular array"),
    ],
)
def test_bad_concentrations(alpha, message):
    with pytest.raises(ValueError, match=message):
        DirichletDistribution(None, alpha)


@pytest.mark.parametrize("dtype", ["float32", "float16"])
def test_an_unchecked_law_draws_in_a_narrow_type(dtype, device):
    draws = [
        DirichletDistribution(device.rng(), [1, 2], validate=x).sample(5, dtype=dtype) for x in (True, False)
    ]
    assert (draws[0] == draws[1]).all()
