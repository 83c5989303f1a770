"""Fits of the Dirichlet and the multivariate normal law."""

import pickle

import mpmath as mp
import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy import stats

from distlib.dispatch.intake import to_host
from distlib.distributions import DirichletDistribution as Dirichlet
from distlib.distributions import MultivariateNormalDistribution as Normal
from tests.helpers.vectors import COVARIANCE

PROPORTIONS = np.random.default_rng(0).dirichlet([2, 0.5, 7], (40, 2))
VECTORS = np.random.default_rng(0).multivariate_normal([1, -2, 0], COVARIANCE, (40, 2))
both = pytest.mark.parametrize(
    ("family", "data"), [(Dirichlet, PROPORTIONS), (Normal, VECTORS)], ids=["Dirichlet", "Normal"]
)


def assert_same_fit(fit, other, read=np.asarray):
    for name in "parameters", "standard_errors":
        for key, value in getattr(other, name).items():
            np.testing.assert_allclose(read(getattr(fit, name)[key]), value, 1e-11)
    for name in "covariance", "log_likelihood", "bic":
        np.testing.assert_allclose(read(getattr(fit, name)), getattr(other, name), 1e-11)


@pytest.mark.parametrize(
    "alpha", [[2, 0.5, 7], [0.02, 0.03], [0.05, 1e4, 3, 200], [1e8, 3e8, 2e8], [1e15, 3e15]], ids=str
)
def test_the_dirichlet_fit_solves_the_likelihood_equations(alpha):
    data = Dirichlet(rng=1, alpha=alpha).sample(50)
    fit = Dirichlet.fit(data)
    with mp.workdps(60):
        logs = [sum(mp.log(row[i] / mp.fsum(row)) for row in data.tolist()) for i in range(len(alpha))]
        root = mp.findroot(
            lambda *a: [50 * (mp.digamma(sum(a)) - mp.digamma(x)) + s for x, s in zip(a, logs, strict=True)],
            fit.parameters["alpha"].tolist(),
        )
        information = 50 * (
            mp.diag([mp.psi(1, x) for x in root]) - mp.psi(1, sum(root)) * mp.ones(len(alpha))
        )
        covariance = np.array((information**-1).tolist(), float)
        greatest = 50 * (mp.loggamma(sum(root)) - sum(map(mp.loggamma, root))) + mp.fdot(
            [x - 1 for x in root], logs
        )
    # The data's own rounding shows in proportion to the root of the concentration.
    tolerance = 1e-11 + 2e-16 * sum(alpha) ** 0.5
    assert fit.converged is True
    np.testing.assert_allclose(fit.law.alpha, list(map(float, root)), tolerance)
    np.testing.assert_allclose(fit.covariance, covariance, 10 * tolerance)
    np.testing.assert_allclose(fit.standard_errors["alpha"], np.sqrt(covariance.diagonal()), 10 * tolerance)
    assert fit.aic == pytest.approx(2 * len(alpha) - 2 * float(greatest), 1e-12, 10 * tolerance)


def test_the_dirichlet_fit_converges_from_few_observations_of_any_law():
    for length in 2, 3, 30:
        alpha = 10 ** np.random.default_rng(length).uniform(-1.5, 6, (300, length))
        assert Dirichlet.fit(Dirichlet(rng=0, alpha=alpha).sample((3, 300))).converged.all()


def test_the_normal_fit_is_the_sample_mean_and_covariance():
    data = VECTORS[:, 0] + [1e9, 0, 0]
    fit, mu, matrix = Normal.fit(data, rng=3), data.mean(axis=0), np.cov((data - [1e9, 0, 0]).T, bias=True)
    np.testing.assert_allclose(fit.law.mu, mu, 1e-14)
    np.testing.assert_allclose(fit.law.covariance, matrix, 1e-12)
    assert fit.aic == pytest.approx(18 - 2 * stats.multivariate_normal(mu, matrix).logpdf(data).sum(), 1e-12)
    assert fit.law.sample().tolist() == Normal(rng=3, **fit.parameters).sample().tolist()


@pytest.mark.parametrize("family", [Dirichlet, Normal])
def test_the_stated_covariance_is_the_spread_of_the_estimates(family):
    law = (
        Dirichlet(rng=2, alpha=[2, 0.5, 7])
        if family is Dirichlet
        else Normal(rng=2, mu=[1, 2, 3], covariance=COVARIANCE)
    )
    count = 1500
    fits = family.fit(law.sample((300, count)))
    estimates, errors = (
        np.hstack([x.reshape(count, -1) for x in named.values()])
        for named in (fits.parameters, fits.standard_errors)
    )
    stated = fits.covariance
    np.testing.assert_allclose(np.diagonal(stated, 0, 1, 2), errors**2, 1e-13)
    scale = np.outer(errors.mean(axis=0), errors.mean(axis=0))
    assert abs((np.cov(estimates.T) - stated.mean(axis=0)) / scale).max() < 5 * np.sqrt(2 / count)


def test_walds_interval_of_a_variance_stays_positive():
    fit = Normal.fit([[1, 2], [2, 5], [0, 1], [4, 4]])
    low, high = fit.interval(method="wald")["covariance"]
    reach = stats.norm.isf(0.025) * np.sqrt(2 / 4)
    np.testing.assert_allclose([low[1, 1], high[1, 1]], 2.5 * np.exp([-reach, reach]), 1e-14)
    assert low[0, 1] < 0
    assert low[0, 1] + high[0, 1] == pytest.approx(2 * 1.75)


def test_fixed_parameters():
    data = VECTORS[:, 0]
    centred = Normal.fit(data, fixed={"mu": 0})
    assert list(centred.parameters) == ["covariance"]
    np.testing.assert_allclose(centred.law.covariance, data.T @ data / 40, 1e-13)
    for fit, freedom in (centred, 6), (Normal.fit(data, fixed={"covariance": COVARIANCE}), 3):
        exact = stats.multivariate_normal(fit.law.mu, fit.law.covariance).logpdf(data).sum()
        assert fit.aic == pytest.approx(2 * freedom - 2 * exact, 1e-13)
    np.testing.assert_allclose(fit.covariance, COVARIANCE / 40)
    with pytest.raises(ValueError, match=r"among \(mu, covariance\), got 'sigma'"):
        Normal.fit(data, fixed={"sigma": 1})
    for mu in data, [1, 2]:
        with pytest.raises(ValueError, match=r"a fixed mu must have the shape \(3,\), got"):
            Normal.fit(data, fixed={"mu": mu})
    with pytest.raises(ValueError, match=r"shape \(3,\), or \(2, 3\) for one in each fit, got \(2,\)"):
        Normal.fit(VECTORS, fixed={"mu": [1, 2]})


@both
def test_weights_are_frequencies_and_masks_drop(family, data):
    one, weights = data[:, 0], np.arange(40) % 4
    repeated = family.fit(np.repeat(one, weights, axis=0))
    holed = np.where(weights[:, None] > 0, one, [np.nan, -1, np.inf])
    for given in weights, weights[:, None], weights.tolist():
        assert_same_fit(family.fit(holed, weights=given), repeated)
    assert_same_fit(family.fit(np.ma.masked_invalid(holed)), family.fit(one[weights > 0]))


@both
def test_other_axes_are_independent_fits(family, data):
    weights = np.random.default_rng(1).random((40, 2))
    fits = family.fit(data, weights=weights)
    assert fits.batch_shape == fits.law.batch_shape == (2,)
    assert_same_fit(fits[1], family.fit(data[:, 1], weights=weights[:, 1]))
    assert_same_fit(family.fit(data.swapaxes(0, 1), axis=-2, weights=weights.T), fits)
    assert_same_fit(pickle.loads(pickle.dumps(fits)), fits)
    assert "2 of 2 converged" in repr(fits)
    assert "std. error" in repr(fits[0])
    grid = family.fit(data)[1].plot(Figure().subplots(3, 3))
    np.testing.assert_array_equal(grid[1, 0].collections[0].get_offsets(), data[:, 1, :2])


@both
def test_a_fit_without_a_maximum_harms_no_other(family, data):
    flat = data.copy()
    flat[:, 1] = [0.1, 0.2, 0.7]
    for spoiled in flat, np.where(np.arange(2)[:, None] == 1, data[..., :1] * [1, -1, 0] + [0, 1, 0], data):
        fits = family.fit(spoiled)
        assert fits.converged.tolist() == [True, False]
        assert_same_fit(fits[0], family.fit(data[:, 0]))
        assert all(np.isnan(x[1]).all() for x in (*fits.parameters.values(), *fits.standard_errors.values()))
        assert all(np.isnan(x[1]).all() for x in (fits.law.mean, fits.law.logpdf(data[0]), fits.aic))
        with pytest.warns(RuntimeWarning, match="did not converge"):
            family.fit(spoiled[:, 1])


@both
def test_an_empty_fit_in_a_batch_has_no_maximum(family, data, device):
    fits = family.fit(device.put(data), weights=[[1, 0]])
    assert fits.converged.tolist() == [True, False]
    assert_same_fit(fits[0], family.fit(data[:, 0]), to_host)
    assert all(np.isnan(to_host(x)[1]).all() for x in (*fits.parameters.values(), fits.law.mean, fits.bic))
    assert not family.fit(data[:0]).converged.any()


@both
def test_bad_data(family, data):
    holed = data.copy()
    holed[5, 1, 2] = np.nan
    for arguments, message in [
        ({"data": holed}, r"data must be finite, got nan at index \(5, 1, 2\)"),
        ({"data": data[0, 0]}, "an axis of observations"),
        ({"data": data[:0, 0]}, "an observation that is kept, got none"),
        ({"weights": [1, -1]}, "weights must be finite and at least 0, got -1 at index 1"),
        ({"weights": np.ones(7)}, r"weights \(7,\)"),
        ({"axis": -1}, "but the last"),
    ]:
        with pytest.raises(ValueError, match=message):
            family.fit(**{"data": data} | arguments)


def test_proportions_must_lie_on_the_simplex():
    with pytest.raises(ValueError, match=r"must sum to 1, got 0\.75 at index 1"):
        Dirichlet.fit([[0.5, 0.5], [0.5, 0.25]])
    with pytest.raises(ValueError, match=r"at least 0, got -0\.5 at index \(1, 0\)"):
        Dirichlet.fit([[0.5, 0.5], [-0.5, 1.5]])


@both
@pytest.mark.ptx
def test_data_on_a_gpu_gives_results_there(family, data, gpu):
    weights = np.arange(40)[:, None] % 4
    fit, expected = family.fit(gpu.put(data), weights=weights), family.fit(data, weights=weights)
    assert_same_fit(fit, expected, lambda x: x.get())
    np.testing.assert_allclose(
        fit.law.kl_divergence(expected.law[::-1]).get(), expected.law.kl_divergence(expected.law[::-1]), 1e-9
    )


@pytest.mark.parametrize(("dtype", "offset"), [("f2", 0), ("f4", 0), ("f4", 1e3), ("f8", 0), ("f8", 1e11)])
def test_rounding_does_not_hide_a_singular_covariance(dtype, offset):
    x = np.random.default_rng(0).gamma(9, size=(150, 5))
    totals, shares = np.c_[x[:, :4], x[:, :4].sum(1)], x / x.sum(1, keepdims=True)
    fits = Normal.fit((np.stack([x, totals, shares], axis=1) + offset).astype(dtype))
    assert fits.converged.tolist() == [True, False, False]
    assert np.isnan(fits.log_likelihood[1:]).all()
