"""The maps from the unit cube to each kind of law."""

import mpmath
import numpy as np
import pytest
from scipy import stats
from scipy.stats import qmc

from distlib import distributions as d
from distlib.dispatch.intake import to_host
from tests.helpers.goodness import THRESHOLD
from tests.helpers.vectors import CORRELATION, COVARIANCE, SINGULAR, VECTOR_LAWS, every_vector_law


class Ramp(d.ContinuousDistribution):
    support_lower_bound, support_upper_bound = 0.0, 1.0

    def density(self, x):
        return 2 * x

    def cumulative_probability(self, x):
        return x * x

    def inverse_cumulative_probability(self, q):
        return np.sqrt(q)


def cube(*shape):
    return np.random.default_rng(0).random(shape)


VECTORS = {
    **{x.name: lambda x=x: x(None, x.mixed(2)) for x in VECTOR_LAWS},
    "Multinomial": lambda: d.MultinomialDistribution(None, [9, 1000], [0.1, 0.5, 0, 0.15, 0.25]),
    "Hypergeometric": lambda: d.MultivariateHypergeometricDistribution(None, [0, 0, 4, 9, 2], [0, 7]),
    "Own marginal": lambda: d.CopulaDistribution(None, [Ramp()] * 3, CORRELATION, [3, np.inf]),
}
every_kind = pytest.mark.parametrize("name", VECTORS)


@pytest.mark.parametrize(
    ("law", "quantile"),
    [
        (d.GammaDistribution(None, [2, 5], 3), stats.gamma([2, 5], scale=3).ppf),
        (d.PoissonDistribution(None, 20), stats.poisson(20).ppf),
        (d.NormalDistribution().truncate(1, 2) * 2, stats.truncnorm(1, 2, scale=2).ppf),
        (d.CategoricalDistribution(None, [0.25, 0, 0.75]), lambda u: 2.0 * (u > 0.25)),
        (d.EmpiricalDistribution(None, [7.5, 1.5]), lambda u: np.where(u > 0.5, 7.5, 1.5)),
        (Ramp(), np.sqrt),
    ],
)
def test_one_number_is_its_quantile(device, law, quantile):
    assert law.uniform_size == 1
    np.testing.assert_allclose(device.call(law.from_uniform, cube(50, 1)), quantile(cube(50, 1)), rtol=1e-9)


def test_normal_and_t_vectors_are_the_factor_times_quantiles():
    u = cube(200, 4)
    z = stats.norm.ppf(u[:, :3]) @ np.linalg.cholesky(COVARIANCE).T
    normal = d.MultivariateNormalDistribution(None, [1, 2, 3], COVARIANCE)
    np.testing.assert_allclose(normal.from_uniform(u[:, :3]), np.add(z, [1, 2, 3]), atol=1e-12)
    t = d.MultivariateTDistribution(None, 3.5, [1, 2, 3], COVARIANCE)
    expected = z * np.sqrt(3.5 / stats.chi2(3.5).isf(u[:, 3:])) + [1, 2, 3]
    np.testing.assert_allclose(t.from_uniform(u), expected, atol=1e-10)


def test_a_singular_matrix_is_kept():
    law = d.MultivariateNormalDistribution(None, [0, 0, 0], SINGULAR)
    columns = law.from_uniform(stats.norm.cdf(np.eye(3)))
    np.testing.assert_allclose(columns.T @ columns, SINGULAR, atol=1e-13)


def test_a_radius_whose_chi_squared_underflows():
    (x,) = d.MultivariateTDistribution(None, 0.002, [0], [[1]]).from_uniform([stats.norm.cdf(1), 0.6])
    assert 1e170 < x < np.inf
    assert float(mpmath.gammainc(0.001, 0, 0.001 / mpmath.mpf(x) ** 2, regularized=True)) == pytest.approx(
        0.4, 1e-12
    )


@pytest.mark.parametrize("df", [np.inf, 4])
def test_a_copula_is_its_marginals_quantiles(df):
    marginals = [d.GammaDistribution(None, 2, 1), d.PoissonDistribution(None, 6), Ramp()]
    law = d.CopulaDistribution(None, marginals, CORRELATION, df)
    assert law.uniform_size == (3 if df == np.inf else 4)
    u = cube(200, law.uniform_size)
    z = stats.norm.ppf(u[:, :3]) @ np.linalg.cholesky(CORRELATION).T
    a, b, c = (
        stats.norm.cdf(z) if df == np.inf else stats.t.cdf(z * np.sqrt(df / stats.chi2.isf(u[:, 3:], df)), df)
    ).T
    expected = np.column_stack([stats.gamma.ppf(a, 2), stats.poisson.ppf(b, 6), np.sqrt(c)])
    np.testing.assert_allclose(law.from_uniform(u), expected, rtol=1e-8)


def test_a_copula_of_few_degrees_keeps_its_marginals():
    law = d.CopulaDistribution(None, [d.NormalDistribution()] * 3, CORRELATION, 1e-4)
    assert stats.kstest(law.from_uniform(cube(5000, 4))[:, 2], "norm").pvalue > THRESHOLD


@pytest.mark.parametrize("alpha", [[2, 0.5], [0.3, 4, 1, 9, 2.5], [1, 2, 3, 4, 5, 6, 7]])
def test_dirichlet_vectors_break_a_stick_into_independent_beta_shares(alpha):
    x = d.DirichletDistribution(None, alpha).from_uniform(cube(5000, len(alpha) - 1))
    np.testing.assert_allclose(x.sum(axis=1), 1, rtol=1e-15)
    rests, later = np.cumsum(x[:, ::-1], axis=1)[:, :0:-1], np.cumsum(alpha[::-1])[-2::-1]
    levels = stats.beta.cdf(x[:, :-1] / rests, alpha[:-1], later)
    assert stats.kstest(levels, "uniform").pvalue.min() > THRESHOLD
    assert abs(np.corrcoef(levels.T) - np.eye(len(alpha) - 1)).max() < 5 / np.sqrt(5000)


def test_a_tiny_proportion_keeps_its_digits_on_either_side():
    # With a concentration of 1 the beta law's quantile is a power.
    for alpha, u, tiny in ([0.01, 1], 0.25, 0), ([1, 0.01], 0.75, 1):
        x = d.DirichletDistribution(None, alpha).from_uniform([u])
        assert x[tiny] == pytest.approx(0.25**100, rel=1e-11, abs=0)
    assert d.DirichletDistribution(None, [1e300] * 4).from_uniform([0.3] * 3) == pytest.approx([0.25] * 4)
    assert d.DirichletDistribution(None, [2]).from_uniform(np.empty((2, 0))).tolist() == [[1], [1]]


@pytest.mark.parametrize(
    ("law", "oracle"),
    [
        (
            d.MultinomialDistribution(None, 3, weights=[3, 1, 0, 2, 4]),
            stats.multinomial(3, [0.3, 0.1, 0, 0.2, 0.4]),
        ),
        (d.MultinomialDistribution(None, 4, weights=[0, 0, 1, 3]), stats.multinomial(4, [0, 0, 0.25, 0.75])),
        (
            d.MultivariateHypergeometricDistribution(None, [0, 0, 3, 2, 1, 4], 4),
            stats.multivariate_hypergeom([0, 0, 3, 2, 1, 4], 4),
        ),
    ],
)
def test_counts_have_their_law(law, oracle):
    vectors, counts = np.unique(law.from_uniform(cube(20_000, law.uniform_size)), axis=0, return_counts=True)
    assert stats.chisquare(counts, 20_000 * oracle.pmf(vectors.astype(int))).pvalue > THRESHOLD


@every_kind
def test_a_vector_has_the_same_bits_alone_and_on_any_device(device, name):
    law = VECTORS[name]()
    u = cube(5, 1, law.uniform_size).astype(np.float32)
    whole = law.from_uniform(device.put(u))
    assert (type(whole), whole.shape) == (device.xp.ndarray, (5, 2, *law.event_shape))
    alone = [[one.from_uniform(point[: one.uniform_size].tolist()) for one in law] for point in u[:, 0]]
    assert np.array_equal(to_host(whole), alone)
    assert law.from_uniform(device.put(u[:0])).shape == (0, 2, *law.event_shape)


@every_vector_law
def test_parameters_on_a_gpu_take_the_points_there(gpu, family):
    law = family(None, [gpu.put(x) for x in family.mixed(2)])
    u = cube(4, 1, law.uniform_size)
    assert np.array_equal(law.from_uniform(u).get(), family(None, family.mixed(2)).from_uniform(u))


def test_chunks_change_no_bit():
    law, u = VECTORS["MultivariateT"](), cube(12_000, 2, 4)
    assert np.array_equal(law.from_uniform(u)[-9:], law.from_uniform(u[-9:]))


@every_kind
def test_faces_are_finite_and_nan_spreads_over_its_vector(device, name):
    law = VECTORS[name]()
    u = np.array([0, 1, 0.5])[:, None, None] * np.ones(law.uniform_size)
    u[2, 0, -1] = np.nan
    x = device.call(law.from_uniform, u)
    assert np.isfinite(x[:2]).all()
    assert np.isnan(x[2]).all()


def test_an_unchecked_invalid_law_gives_nan(device):
    for law in (
        d.DirichletDistribution(None, [[1, 2], [1, -2]], validate=False),
        d.MultinomialDistribution(None, [3, 2.5], [0.5, 0.5], validate=False),
        d.MultivariateHypergeometricDistribution(None, [2, 2], [1, 5], validate=False),
        d.MultivariateTDistribution(None, [3, -1], [0, 0], np.eye(2), validate=False),
    ):
        x = device.call(law.from_uniform, cube(law.uniform_size))
        assert np.isnan(x).tolist() == [[False, False], [True, True]]


def test_sobol_points_beat_random_ones():
    law = d.DirichletDistribution(None, [2, 3, 5])
    x = law.from_uniform(qmc.Sobol(law.uniform_size, rng=0).random(4096))
    assert np.all(abs(x.mean(axis=0) - [0.2, 0.3, 0.5]) < 0.05 * x.std(axis=0) / np.sqrt(4096))


def test_bad_points_are_named():
    with pytest.raises(ValueError, match=r"u must be from 0 to 1, got 1.5 at index 1"):
        d.NormalDistribution().from_uniform([0.5, 1.5])
    law = VECTORS["Dirichlet"]()
    with pytest.raises(ValueError, match=r"u must be from 0 to 1, got -0.5 at index \(0, 1\)"):
        law.from_uniform([[0.5, -0.5]])
    with pytest.raises(ValueError, match=r"u must have 2 coordinates .* \(3,\)"):
        law.from_uniform([0.5] * 3)
    with pytest.raises(ValueError, match="the points of u"):
        law.from_uniform(cube(3, 2))
