"""The normal and t laws of vectors, and the matrices that they take."""

import mpmath as mp
import numpy as np
import pytest
from scipy import linalg, stats

from distlib.dispatch.intake import to_host
from distlib.distributions import MultivariateNormalDistribution as Normal
from distlib.distributions import MultivariateTDistribution as T
from tests.helpers.goodness import THRESHOLD
from tests.helpers.oracle import vectors
from tests.helpers.vectors import CORRELATION, COVARIANCE, SINGULAR, random_covariance

DRAWS = 100_000


def whitened(x, location, matrix):
    return linalg.solve_triangular(np.linalg.cholesky(matrix), (x - location).T, lower=True).T


@pytest.mark.parametrize("length", [1, 2, 7, 70])
def test_whitened_normal_draws_are_independent_normals(length, device):
    mu, matrix = np.arange(length), random_covariance(length, 1e4)
    z = whitened(to_host(Normal(device.rng(1), mu, matrix).sample(3 * DRAWS // length)), mu, matrix)
    assert stats.kstest(z.ravel(), "norm").pvalue > THRESHOLD
    assert stats.kstest((z * z).sum(axis=1), stats.chi2(length).cdf).pvalue > THRESHOLD
    # Neighbouring draws must be unrelated too, and so must the squares.
    columns = np.hstack([z[1:], z[:-1]])
    for values in columns, columns**2:
        scores = np.corrcoef(values.T)[np.triu_indices(2 * length, 1)] * np.sqrt(len(z))
        assert 2 * stats.norm.sf(abs(scores).max()) * scores.size > THRESHOLD


@pytest.mark.parametrize("df", [0.1, 1, 4.5, 1e15])
def test_a_t_vector_has_one_radius(df, device):
    z = whitened(to_host(T(device.rng(2), df, [1, 2, 3], COVARIANCE).sample(DRAWS)), [1, 2, 3], COVARIANCE)
    squares = (z * z).sum(axis=1)
    radius = stats.f(3, df).cdf(squares / 3) if df < 1e6 else stats.chi2(3).cdf(squares)
    # On a sphere in three dimensions, the height and the longitude are uniform.
    levels = radius, (z[:, 0] / np.sqrt(squares) + 1) / 2, np.arctan2(z[:, 1], z[:, 2]) / (2 * np.pi) + 0.5
    assert stats.kstest(radius, "uniform").pvalue > THRESHOLD
    assert stats.kstest(z[:, 2], stats.t(df).cdf).pvalue > THRESHOLD
    assert stats.chisquare(np.histogramdd(levels, 6, [(0, 1)] * 3)[0].ravel()).pvalue > THRESHOLD


def test_the_ends_of_the_degrees_of_freedom():
    normal = Normal(rng=0, mu=[1, 2, 3], covariance=COVARIANCE).sample(50)
    np.testing.assert_array_equal(
        T(rng=0, df=np.inf, location=[1, 2, 3], scale_matrix=COVARIANCE).sample(50), normal
    )
    x = T(rng=0, df=1e-300, location=[0, 7], scale_matrix=np.diag([1, 0])).sample(50)
    assert np.isinf(x[:, 0]).all()
    assert (x[:, 1] == 7).all()


@pytest.mark.parametrize("df", [1e-300, 1e-3, 3.5, 1e13, 1e300, np.inf])
@pytest.mark.parametrize(("length", "condition"), [(1, 1), (3, 5), (6, 2e3), (6, 1e13), (21, 1e6)])
def test_density_and_entropy_in_any_units(df, length, condition):
    rng = np.random.default_rng(length)
    units = 10 ** rng.uniform(-100, 100, length)
    standard = random_covariance(length, condition)
    matrix, location = standard * np.outer(units, units), units * rng.normal(size=length)
    law, direction = (
        T(None, df, location, matrix),
        units * (np.linalg.cholesky(standard) @ rng.normal(size=length)),
    )
    with mp.workdps(350 if 1e100 < df < np.inf else 50):
        for x in location + direction, location + 300 * direction, location + 1e200 * direction:
            exact = float(vectors.t_log_density(df, location, matrix, x))
            assert law.log_density(x) == pytest.approx(exact, 2e-13, 2e-13)
        assert law.entropy == pytest.approx(float(vectors.t_entropy(df, matrix)), 1e-13, 1e-13)
    if df == np.inf:
        assert Normal(None, location, matrix).log_density(location + direction) == law.log_density(
            location + direction
        )


@pytest.mark.parametrize("change", [1, 1e-3])
def test_divergence(change):
    others = [COVARIANCE + change * random_covariance(3, seed=seed) for seed in range(2)]
    own, other = Normal(None, [1, 2, 3], COVARIANCE), Normal(None, [1, 2 + change, 3], others)
    with mp.workdps(50):
        exact = [float(vectors.normal_divergence(own.mu, COVARIANCE, other.mu, x)) for x in others]
        back = [float(vectors.normal_divergence(other.mu, x, own.mu, COVARIANCE)) for x in others]
    np.testing.assert_allclose([own.kl_divergence(other), other.kl_divergence(own)], [exact, back], 1e-12)
    assert own.kl_divergence(own) == 0
    with pytest.raises(NotImplementedError, match="no closed form"):
        own.kl_divergence(T(None, 3, own.mu, COVARIANCE))
    with pytest.raises(ValueError, match="other must have 3 coordinates, got 1"):
        own.kl_divergence(Normal(None, [0], [[1]]))


def test_the_t_laws_moments():
    law = T(None, [0.5, 1.5, 4, np.inf], [1, 2, 3], COVARIANCE)
    np.testing.assert_array_equal(law.mean[:, 1], [np.nan, 2, 2, 2])
    np.testing.assert_array_equal(law.variance[:, 0], [np.nan, np.inf, 8, 4])
    np.testing.assert_array_equal(
        law.covariance[:, 0, 1], np.array([np.nan, np.nan, 2, 1]) * COVARIANCE[0, 1]
    )


@pytest.mark.parametrize(("length", "rank"), [(2, 1), (5, 3), (40, 7), (40, 39)])
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_a_singular_matrix_draws_within_its_range(length, rank, dtype):
    rng = np.random.default_rng(length)
    units = 10 ** rng.uniform(-8, 8, (length, 1))
    basis = rng.normal(size=(length, rank))
    root = (units * basis).astype(dtype)
    law = Normal(rng=0, mu=np.zeros(length), covariance=root @ root.T)
    x = law.sample(2000).T / units
    z = np.linalg.lstsq(basis, x, rcond=None)[0]
    assert abs(basis @ z - x).max() < (1e-11 if dtype is np.float64 else 0.05)
    assert stats.kstest(z.ravel(), "norm").pvalue > THRESHOLD
    if dtype is np.float64:
        assert law.entropy == -np.inf


@pytest.mark.ptx
def test_a_large_matrix_on_a_gpu(gpu):
    matrix = random_covariance(65)
    expected = Normal(rng=0, mu=np.ones(65), covariance=matrix).sample(2)
    np.testing.assert_array_equal(
        Normal(rng=0, mu=np.ones(65), covariance=gpu.put(matrix)).sample(2).get(), expected
    )
    with pytest.raises(ValueError, match=r"semidefinite, got an eigenvalue of -1 .* at index 1"):
        Normal(None, [0, 0], gpu.put([np.eye(2), [[1, 2], [2, 1]]]))


def test_a_singular_matrix_has_no_density():
    law = Normal(None, [0, 0, 0], [COVARIANCE, SINGULAR])
    with pytest.raises(ValueError, match=r"a density needs a covariance that is not singular.* at index 1"):
        law.log_density([0, 0, 0])
    assert np.isfinite(law[0].log_density([0, 0, 0]))
    constant = Normal(rng=0, mu=[1, 2], covariance=np.zeros((2, 2)))
    assert (constant.sample(3) == [1, 2]).all()
    with pytest.raises(ValueError, match="coordinate 1 has a law only if its variance is above 0"):
        constant.marginal(1)


def test_rounding_does_not_pass_for_asymmetry():
    lopsided = COVARIANCE * (1 + 1e-14 * np.triu(np.ones((3, 3)), 1))
    np.testing.assert_allclose(
        Normal(None, [0] * 3, lopsided).entropy, Normal(None, [0] * 3, COVARIANCE).entropy
    )


@pytest.mark.parametrize(
    ("mu", "matrix", "message"),
    [
        ([0, 0], [np.eye(2), [[1, 2], [2, 1]]], "semidefinite, got an eigenvalue of -1 .* at index 1"),
        ([0, 0], [[1e-40, 1.0001], [1.0001, 1e40]], "semidefinite, got an eigenvalue of -0.0001"),
        ([0, 0], [[1, 1 + 1e-10], [1 + 1e-10, 1]], "semidefinite"),
        ([0, 0], [[1e-300, 1e300], [1e300, 1e-300]], "semidefinite"),
        ([0, 0, 0], [[1, 1, 1], [1, 1, 0], [1, 0, 1]], "semidefinite"),
        ([0, 0], [[1, 0], [0, -1e-300]], "got -1e-300 on the diagonal of row 1"),
        ([0, 0], [[0, 1e-20], [1e-20, 1]], "got 0.0 on the diagonal of row 0, and 1e-20 in its column 1"),
        (
            [0, 0],
            [[[1e-30, 0], [5e-31, 1e-30]]],
            "symmetric, got 0.0 in row 0 and column 1, but 5e-31 .* index 0",
        ),
        ([0, 0], CORRELATION, r"must be 2 by 2 .* got the shape \(3, 3\)"),
        ([0, 0], [1, 1], "covariance must have at least 2 axes"),
        (0, np.eye(2), "mu must have at least 1 axis"),
        ([], np.eye(0), "at least one coordinate"),
        ([0, np.inf], np.eye(2), "mu must be finite, got inf at index 1"),
        (np.zeros((3, 2)), [np.eye(2)] * 2, r"mu \(3,\), covariance \(2,\)"),
    ],
)
def test_bad_parameters(mu, matrix, message):
    with pytest.raises(ValueError, match=message):
        Normal(None, mu, matrix)


def test_an_unchecked_indefinite_matrix_gives_nan():
    law = Normal(None, [0, 0], np.array([np.eye(2), [[1, 2], [2, 1]]]), validate=False)
    for values in law.sample()[:, 0], law.log_density([0, 0]), law.variance[:, 0]:
        assert np.isnan(values).tolist() == [False, True]


def test_a_narrow_type_must_hold_the_scales():
    with pytest.raises(ValueError, match=r"range of float16, got 100000\.0 at index 1"):
        Normal(None, [0, 0], np.diag([1, 1e10])).sample(dtype="float16")
