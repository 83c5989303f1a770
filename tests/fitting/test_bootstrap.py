"""Fits to resampled observations."""

import pickle
import tracemalloc

import numpy as np
import pytest

from distlib import distributions as d
from distlib.checking import bootstrap
from distlib.dispatch.intake import to_host
from distlib.random import Generator

Normal, Weibull, Poisson = d.NormalDistribution, d.WeibullDistribution, d.PoissonDistribution
X = np.random.default_rng(0).weibull(2, (60, 3))


def drawn_rows(fits, place=0):
    weights = fits._source.arguments(np.array([place])).arrays["weights"][0]
    return np.repeat(np.arange(weights.size), weights.astype(int))


@pytest.mark.parametrize("weights", [None, np.arange(60) % 4, np.full(60, 1e9), np.full(60, 0.45)])
def test_a_mean_varies_as_that_of_the_observations_that_are_counted(weights):
    x, count = X[:, 0], 2000
    means = Normal.fit(x, weights=weights).bootstrap(count, rng=1).parameters["mu"]
    mean = np.average(x, weights=weights)
    error = np.sqrt(np.average((x - mean) ** 2, weights=weights) / (60 if weights is None else weights.sum()))
    assert abs(means.mean() - mean) < 4 * error / np.sqrt(count)
    assert abs(means.std() / error - 1) < 4 / np.sqrt(2 * count)


def test_a_row_is_drawn_whole():
    x, entry, column = X[:, 0], X[:, 0] * X[:, 1] / 4, X[:, 2:]

    def fitted(rows):
        options = {"truncation": (entry[rows], None), "covariates": {"scale": column[rows]}}
        return Weibull.fit(x[rows], right_censored=x[rows] > 1, fixed={"shape": 1 + rows % 2}, **options)

    fits = fitted(np.arange(60)).bootstrap(3, rng=1)
    expected = fitted(drawn_rows(fits, 2))
    assert fits[2].parameters == pytest.approx(expected.parameters, rel=1e-6)
    assert fits[2].interval()["scale.x0"] == pytest.approx(expected.interval()["scale.x0"], rel=1e-4)
    at = {"scale": column, "shape": 1}
    assert fits.predict(at).scale[2] == pytest.approx(expected.predict(at).scale, rel=1e-6)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(fits)).law.scale, fits.predict(at).scale)


def test_dropped_rows_are_not_drawn():
    x = np.ma.masked_invalid(np.where(X > 1, np.nan, X))
    fits = Weibull.fit(x).bootstrap(5, rng=1)
    assert fits.converged.all()
    assert (x[drawn_rows(fits, 4), 1] <= 1).sum() == drawn_rows(fits, 4).size == x[:, 1].count()
    assert Weibull.fit(X, weights=[[1, 0, 1]]).bootstrap(2).converged.tolist() == [[True, False, True]] * 2


def test_a_seed_gives_the_same_fits_in_any_blocks(monkeypatch):
    fit = Weibull.fit(X.T, axis=1)
    whole = fit.bootstrap(6, rng=7).aic
    assert whole.shape == (6, 3)
    monkeypatch.setattr(bootstrap, "_BLOCK", 250)
    assert np.array_equal(fit.bootstrap(4, rng=Generator(7, threads=2)).aic, whole[:4])
    assert np.array_equal(fit[1].bootstrap(6, rng=7).aic, whole[:, 1])
    assert np.array_equal(Weibull.fit(X, rng=7).bootstrap(6).aic, whole)
    # Equal columns are independent fits, and a generator moves on.
    twins, rng = Weibull.fit(X[:, [0, 0]]), Generator(7)
    assert np.unique([twins.bootstrap(2, rng=x).aic for x in (rng, rng, None, None)]).size == 16


def test_the_data_may_be_on_a_gpu(device):
    x = Weibull(device.rng(), 2, 1).sample((40, 2))
    fit, on_host = (Weibull.fit(a, weights=(a > 0.2) * 2.0, right_censored=a > 1) for a in (x, to_host(x)))
    aic = fit.bootstrap(3, rng=1).aic
    assert type(aic) is type(x)
    assert to_host(aic) == pytest.approx(on_host.bootstrap(3, rng=1).aic)
    tests = [own.goodness_of_fit(count=5, rng=1) for own in (fit, on_host)]
    assert to_host(tests[0].statistic) == pytest.approx(tests[1].statistic, rel=1e-5)
    assert type(d.MultivariateNormalDistribution.fit(x).bootstrap(2, rng=1).aic) is type(x)
    np.testing.assert_array_equal(fit.empirical.survival, on_host.empirical.survival)


def test_memory_does_not_grow_with_the_count(monkeypatch):
    monkeypatch.setattr(bootstrap, "_BLOCK", 2**12)
    monkeypatch.setattr("distlib.search.batches.keep_freed_memory", lambda: None)
    x = np.random.default_rng(0).normal(size=(2**12, 2))
    fit, peaks = Normal.fit(x[:, 0], covariates={"mu": x[:, 1:]}, fixed={"sigma": 1}), []
    for count in 2, 22:
        tracemalloc.start()
        repr(fit.bootstrap(count, rng=1)[1:])
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] - peaks[0] < 8 * x[:, 0].nbytes


def test_vectors_and_categories():
    count = 1000
    shares = d.CategoricalDistribution.fit([0, 1], weights=[30, 70], categories=3).bootstrap(count, rng=1)
    assert shares.parameters["p"].std(0) == pytest.approx([0.0458, 0.0458, 0], rel=4 / np.sqrt(2 * count))
    means = d.EmpiricalDistribution.fit(X[:, 0]).bootstrap(count, rng=1).law.mean
    assert means.std() == pytest.approx(X[:, 0].std() / np.sqrt(60), rel=4 / np.sqrt(2 * count))
    fits = d.MultivariateNormalDistribution.fit(X, fixed={"covariance": np.eye(3)}).bootstrap(count, rng=1)
    assert list(fits.parameters) == ["mu"]
    assert fits.parameters["mu"].std(0) == pytest.approx(X.std(0) / np.sqrt(60), rel=4 / np.sqrt(2 * count))
    assert d.MultivariateTDistribution.fit(X, fixed={"df": 5}).bootstrap(2, rng=1).law.df.flat[0] == 5


def test_bad_calls_leave_the_generator_alone():
    fit, rng = Weibull.fit(X), Generator(1)
    for count, error in (0, ValueError), (10**9, ValueError), (2.5, TypeError):
        with pytest.raises(error, match=r"^count must be"):
            fit.bootstrap(count, rng=rng)
    with pytest.raises(ValueError, match="bootstrap needs the data"):
        pickle.loads(pickle.dumps(fit)).bootstrap(2, rng=rng)
    assert rng.position == 0


def test_progress(capsys):
    Weibull.fit(X).bootstrap(4, progress=True)
    assert "12/12" in capsys.readouterr().err
    Weibull.fit(X).goodness_of_fit(count=5, progress=True)
    assert "15/15" in capsys.readouterr().err
