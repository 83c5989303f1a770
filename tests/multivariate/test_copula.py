"""Copulas: their marginals, their dependence and their far tails."""

import mpmath as mp
import numpy as np
import pytest
from scipy import integrate, stats

from distlib.dispatch.intake import to_host
from distlib.distributions import (
    BernoulliDistribution,
    CauchyDistribution,
    ContinuousDistribution,
    CopulaDistribution,
    EmpiricalDistribution,
    ExponentialDistribution,
    GammaDistribution,
    LogNormalDistribution,
    MixtureDistribution,
    MultivariateNormalDistribution,
    MultivariateTDistribution,
    NormalDistribution,
    ParetoDistribution,
    PoissonDistribution,
    TDistribution,
    UniformDiscreteDistribution,
    UniformDistribution,
)
from distlib.multivariate import elliptical
from distlib.random import Generator
from tests.helpers.goodness import THRESHOLD
from tests.helpers.oracle import vectors
from tests.helpers.vectors import CORRELATION

DRAWS = 50_000
EXPONENTIAL = ExponentialDistribution(None, 1)


def pair(first, second, rho, df=np.inf, rng=None):
    return CopulaDistribution(rng, [first, second], [[1, rho], [rho, 1]], df)


@pytest.mark.parametrize("df", [0.5, 4, np.inf])
def test_the_ranks_are_those_of_a_t_vector(df, device):
    marginals = [GammaDistribution(None, 2.5), ParetoDistribution(None, 1, 3), -EXPONENTIAL]
    x = to_host(CopulaDistribution(device.rng(1), marginals, CORRELATION, df).sample(DRAWS))
    levels = np.array([stats.gamma(2.5).cdf(x[:, 0]), stats.pareto(3).cdf(x[:, 1]), np.exp(x[:, 2])])
    assert min(stats.kstest(u, "uniform").pvalue for u in levels) > THRESHOLD
    z = np.linalg.solve(np.linalg.cholesky(CORRELATION), stats.t(df).ppf(levels))
    squares = (z * z).sum(axis=0)
    radius = stats.f(3, df).cdf(squares / 3) if df < np.inf else stats.chi2(3).cdf(squares)
    sphere = radius, (z[0] / np.sqrt(squares) + 1) / 2, np.arctan2(z[1], z[2]) / (2 * np.pi) + 0.5
    assert stats.chisquare(np.histogramdd(sphere, 6, [(0, 1)] * 3)[0].ravel()).pvalue > THRESHOLD


@pytest.mark.parametrize("df", [1e-300, 1e-3])
def test_the_marginals_hold_where_the_t_vector_overflows(df):
    x = pair(UniformDistribution(), EXPONENTIAL, 0.5, df, Generator(2)).sample(DRAWS)
    assert min(stats.kstest(x[:, 0], "uniform").pvalue, stats.kstest(x[:, 1], "expon").pvalue) > THRESHOLD
    # Sheppard's formula holds for any radius.
    together = np.count_nonzero((x[:, 0] > 0.5) & (x[:, 1] > np.log(2)))
    assert stats.binomtest(int(together), DRAWS, 1 / 3).pvalue > THRESHOLD


def test_counts():
    law = pair(BernoulliDistribution(None, 0.5), PoissonDistribution(None, np.log(2)), 0.5, rng=Generator(3))
    x = law.sample(DRAWS)
    assert (x.dtype, law.sample(dtype=np.uint8).dtype) == (np.int64, np.uint8)
    cells = np.bincount(2 * x[:, 0] + (x[:, 1] > 0))
    assert stats.chisquare(cells, DRAWS * np.array([2, 1, 1, 2]) / 6).pvalue > THRESHOLD
    assert pair(law.marginals[1], EXPONENTIAL, 0.5).sample().dtype == np.float64
    with pytest.raises(ValueError, match=r"for marginals\[1\], draws must fit bool"):
        law.sample(dtype=bool)
    with pytest.raises(NotImplementedError, match=r"a density needs continuous marginals.* at index 0"):
        law.log_density([0, 1])


def test_a_far_draw_passes_through_no_uniform(monkeypatch):
    def far(out, *_):
        out[...] = [[9, -9], [50, -30]]

    monkeypatch.setattr(elliptical, "draw", far)
    exact = [[-stats.norm.logsf(z) for z in row] for row in ([9, -9], [50, -30])]
    np.testing.assert_allclose(pair(EXPONENTIAL, EXPONENTIAL, 0.5).sample(2), exact, 1e-12)


def test_a_users_own_law_and_a_batch_as_marginals():
    class Own(ContinuousDistribution):
        support_lower_bound = 0

        def log_density(self, x):
            return -x

    own, expected = (pair(x, EXPONENTIAL, 0.5, 3, Generator(0)) for x in (Own(), EXPONENTIAL))
    np.testing.assert_allclose(own.sample(20), expected.sample(20), 1e-9)
    np.testing.assert_allclose(own.log_density([1, 2]), expected.log_density([1, 2]), 1e-9)
    assert CopulaDistribution(None, ExponentialDistribution(None, [1, 1]), own.correlation, 3) == expected


@pytest.mark.parametrize("df", [0.01, 4, np.inf])
@pytest.mark.parametrize("x", [[0.3, 2], [50, 45], [2000, 1e-300], [1e-200, 1e-190]], ids=str)
def test_density(df, x):
    with mp.workdps(40):
        t = [
            vectors.latent_at(-v, df) if v > np.log(2) else -vectors.latent_at(mp.log(-mp.expm1(-v)), df)
            for v in map(mp.mpf, x)
        ]
        joint = vectors.t_log_density(df, [0, 0], [[1, 0.6], [0.6, 1]], t)
        exact = joint - sum(vectors.t_log_density(df, [0], [[1]], [v]) for v in t) - sum(map(mp.mpf, x))
    assert pair(EXPONENTIAL, EXPONENTIAL, 0.6, df).log_density(x) == pytest.approx(float(exact), 1e-12, 1e-12)


def test_the_ends_of_the_support():
    x = [[-1, 1], [0, 1], [1, np.inf], [np.nan, -1]]
    np.testing.assert_array_equal(
        pair(EXPONENTIAL, EXPONENTIAL, 0.6).log_density(x), [-np.inf] * 3 + [np.nan]
    )
    np.testing.assert_allclose(
        pair(EXPONENTIAL, EXPONENTIAL, 0).log_density(x), [-np.inf, -1, -np.inf, np.nan]
    )


def test_its_own_marginals_give_the_elliptical_law():
    x = [[0.5, -1, 2], [30, 40, -20]]
    normal = MultivariateNormalDistribution(None, [0] * 3, CORRELATION)
    gaussian = CopulaDistribution(None, [NormalDistribution()] * 3, CORRELATION)
    t = CopulaDistribution(None, [TDistribution(None, 6)] * 3, CORRELATION, 6)
    for law, same in (gaussian, normal), (t, MultivariateTDistribution(None, 6, [0] * 3, CORRELATION)):
        np.testing.assert_allclose(law.log_density(x), same.log_density(x), 1e-13)
        np.testing.assert_allclose(law.entropy, same.entropy, 1e-13)
        np.testing.assert_allclose(law.covariance, same.covariance, atol=1e-6)
    independent = CopulaDistribution(None, gaussian.marginals, np.eye(3))
    assert gaussian.kl_divergence(independent) == pytest.approx(-np.linalg.slogdet(CORRELATION)[1] / 2, 1e-13)
    with pytest.raises(NotImplementedError, match="no closed form"):
        gaussian.kl_divergence(t)


@pytest.mark.parametrize("rho", [-1, -0.7, 0, 0.3, 0.999, 1])
def test_covariances_with_closed_forms(rho):
    coin, uniform = BernoulliDistribution(None, 0.5), UniformDistribution()
    for first, second, exact in [
        (
            LogNormalDistribution(None, 0, 1),
            LogNormalDistribution(None, 0, 2),
            np.exp(2.5) * np.expm1(2 * rho),
        ),
        (uniform, uniform, np.arcsin(rho / 2) / (2 * np.pi)),
        (coin, coin, np.arcsin(rho) / (2 * np.pi)),
    ]:
        law = pair(first, second, rho)
        assert law.covariance[0, 1] == pytest.approx(exact, abs=1e-8 * law.standard_deviation.prod())
    if abs(rho) != 0.999:
        assert pair(coin, coin, rho, 3).covariance[0, 1] == pytest.approx(exact, abs=1e-6 / 4)


def test_covariances_of_marginals_with_a_gap_or_a_rare_jump():
    # With a normal partner, the covariance is rho times the mean of x z, for the normal score z of x.
    apart = MixtureDistribution(None, [UniformDistribution(), UniformDistribution(None, 9, 10)], [0.3, 0.7])
    of_apart = sum(
        integrate.quad(lambda u, a=a, b=b, x=x: (x + (u - a) / (b - a)) * stats.norm.ppf(u), a, b)[0]
        for a, b, x in ((0, 0.3, 0), (0.3, 1, 9))
    )
    for law, product in (
        (apart, of_apart),
        (BernoulliDistribution(None, 1e-20), stats.norm.pdf(stats.norm.isf(1e-20))),
    ):
        covariance = pair(law, NormalDistribution(), 0.5).covariance[0, 1]
        assert covariance == pytest.approx(product / 2, abs=1e-10 * law.standard_deviation)


@pytest.mark.parametrize("df", [1e-25, 1e-6])
def test_entropy_for_few_degrees_of_freedom(df):
    with mp.workdps(50):
        exact = 2 + vectors.t_entropy(df, [[1, 0.5], [0.5, 1]]) - 2 * vectors.t_entropy(df, [[1]])
    assert pair(EXPONENTIAL, EXPONENTIAL, 0.5, df).entropy == pytest.approx(float(exact), 1e-13)


def test_covariances_that_cannot_be_had():
    assert np.isnan(pair(CauchyDistribution(), EXPONENTIAL, 0.5).covariance[0, 1])
    with pytest.warns(RuntimeWarning, match="could not be resolved"):
        matrix = pair(ParetoDistribution(None, 1, 2.001), EXPONENTIAL, 0.5).covariance
    assert np.isnan(matrix).tolist() == [[False, True], [True, False]]


@pytest.mark.parametrize(
    ("marginals", "correlation", "error", "message"),
    [
        (
            [EXPONENTIAL] * 2,
            [[1, 0], [0, 2]],
            ValueError,
            "diagonal of correlation must be 1, got 2.0 at index 1",
        ),
        (
            [EXPONENTIAL] * 2,
            [np.eye(2), [[1, 2], [2, 1]]],
            ValueError,
            "correlation must be positive .* index 1",
        ),
        ([EXPONENTIAL] * 2, CORRELATION, ValueError, "correlation must be 2 by 2"),
        ([], np.eye(0), ValueError, "at least one coordinate"),
        ([EXPONENTIAL, stats.norm()], np.eye(2), TypeError, "univariate distributions, got .* at index 1"),
        (EXPONENTIAL, np.eye(1), TypeError, "marginals must be a list"),
    ],
)
def test_bad_parameters(marginals, correlation, error, message):
    with pytest.raises(error, match=message):
        CopulaDistribution(None, marginals, correlation)


def test_the_covariance_of_marginals_with_many_steps():
    # These are a normal and a uniform law to within the tolerance, whose covariance is rho / (2 sqrt(pi)).
    levels = (np.arange(50_000) + 0.5) / 50_000
    first = EmpiricalDistribution(values=stats.norm.ppf(levels))
    for second, width in (
        (EmpiricalDistribution(values=levels), 1),
        (UniformDiscreteDistribution(low=1, high=10**6), 10**6),
    ):
        covariance = CopulaDistribution(None, [first, second], [[1, 0.5], [0.5, 1]]).covariance[0, 1]
        assert covariance / width == pytest.approx(0.25 / np.sqrt(np.pi), 2e-5)
