"""Fits of the categorical, the multinomial and the empirical law, and the empirical law's plots."""

import importlib

import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy import stats

from distlib.dispatch.intake import to_host
from distlib.distributions import CategoricalDistribution, EmpiricalDistribution, MultinomialDistribution
from tests.helpers.oracle.tables import assert_close

RNG = np.random.default_rng(0)
CODES, WEIGHTS = RNG.choice(4, (3, 40), p=[0.4, 0.3, 0, 0.3]), RNG.integers(0, 4, (3, 40))
COUNTS = RNG.multinomial(9, [0.5, 0.2, 0.3], (30, 2))


def test_a_categorical_fit_is_the_shares_of_its_repeated_data():
    data = np.where(WEIGHTS > 0, CODES, np.nan)
    fits = CategoricalDistribution.fit(data, axis=-1, weights=WEIGHTS, categories=5)
    for fit, codes, weights in zip(fits, CODES, WEIGHTS, strict=True):
        repeated = np.repeat(codes, weights)
        p, n = np.bincount(repeated, minlength=5) / repeated.size, repeated.size
        assert_close(fit.law.p, p)
        assert_close(fit.standard_errors["p"], np.where(p > 0, np.sqrt(p * (1 - p) / n), np.nan))
        assert_close(fit.covariance[0, 1], -p[0] * p[1] / n)
        assert_close(fit.aic, 8 - 2 * np.log(p[repeated]).sum())
        assert fit.converged
        low, high = fit.interval()["p"]
        assert 0 < low[0] < p[0] < high[0] < 1
    assert CategoricalDistribution.fit(np.ma.masked_equal([1, 99, 0, 1], 99)).parameters["p"].tolist() == [
        1 / 3,
        2 / 3,
    ]


def test_fixed_probabilities_leave_the_likelihood():
    p = np.array([0.5, 0.25, 0, 0.25])
    fits = CategoricalDistribution.fit(CODES.T, fixed={"p": p})
    assert_close([fit.aic for fit in fits], -2 * np.log(p[CODES]).sum(axis=1))
    assert CategoricalDistribution.fit([2], fixed={"p": p}).log_likelihood == -np.inf


def test_many_categories_keep_no_covariance():
    fit = CategoricalDistribution.fit([0, 99_999])
    assert_close(fit.standard_errors["p"][0], 0.125**0.5)
    with pytest.raises(ValueError, match="too many estimates"):
        _ = fit.covariance


@pytest.mark.parametrize("extra", [0, np.arange(30)[:, None, None] % 3], ids=["one n", "several"])
def test_a_multinomial_fit(extra):
    data, weights = COUNTS + extra, WEIGHTS[0, :30, None]
    fit = MultinomialDistribution.fit(data, weights=weights, fixed={"n": data.sum(axis=-1)})[1]
    repeated = np.repeat(data[:, 1], weights[:, 0], axis=0)
    p = repeated.sum(axis=0) / repeated.sum()
    assert_close(fit.parameters["p"], p)
    assert_close(fit.covariance, (np.diag(p) - np.outer(p, p)) / repeated.sum())
    assert_close(fit.log_likelihood, stats.multinomial.logpmf(repeated, repeated.sum(axis=1), p).sum())
    assert fit.law.batch_shape == np.shape(extra)[:1]
    given = MultinomialDistribution.fit(repeated, fixed={"p": [0.5, 0.25, 0.25]})
    assert_close(
        given.aic, -2 * stats.multinomial.logpmf(repeated, repeated.sum(axis=1), [0.5, 0.25, 0.25]).sum()
    )


def test_no_trials_have_no_maximum():
    assert MultinomialDistribution.fit([[[0, 0], [1, 2]]]).converged.tolist() == [False, True]
    with pytest.warns(RuntimeWarning, match="did not converge"):
        MultinomialDistribution.fit([[0, 0]])


@pytest.mark.parametrize(
    ("family", "data", "options"),
    [
        (CategoricalDistribution, CODES[:2].T, {}),
        (CategoricalDistribution, CODES[:2].T, {"fixed": {"p": [0.25] * 4}}),
        (EmpiricalDistribution, CODES[:2].T, {}),
        (MultinomialDistribution, COUNTS, {}),
        (MultinomialDistribution, COUNTS + np.arange(30)[:, None, None], {}),
    ],
)
def test_an_empty_fit_in_a_batch_has_no_maximum(family, data, options, device):
    fits = family.fit(device.put(data), weights=[[1, 0]], **options)
    alone = family.fit(data[:, 0], **options)
    assert fits.converged.tolist() == [True, False]
    assert_close(to_host(fits.aic), [alone.aic, np.nan])
    assert_close(to_host(fits[0].law.mean), alone.law.mean)
    assert all(np.isnan(to_host(x)).all() for x in (*fits[1].parameters.values(), fits[1].law.mean))


def test_an_empirical_fit():
    fits = EmpiricalDistribution.fit(np.ma.masked_invalid([[0.5, 2], [0.5, 3], [np.nan, 4], [7, 5]]))
    assert_close(fits.law.mean, [8 / 3, 3.5])
    assert_close(fits.log_likelihood, np.log([4 / 27, 1 / 256]))
    assert_close([fit.aic for fit in fits], [2, 6] - 2 * fits.log_likelihood)
    assert "3 observations" in repr(fits[0])


@pytest.mark.parametrize(
    ("family", "data", "options", "message"),
    [
        (CategoricalDistribution, [0, 1.5], {}, r"whole numbers .* got 1\.5 at index 1$"),
        (CategoricalDistribution, [0, 1e12], {}, "unless categories is given"),
        (CategoricalDistribution, [[0, 3]], {"categories": 3}, r"from 0 to 2, got 3\.0 at index \(0, 1\)$"),
        (CategoricalDistribution, [0, np.nan], {}, "finite, got nan at index 1$"),
        (CategoricalDistribution, [0], {"fixed": {"p": np.eye(2)}}, "must broadcast to the fits"),
        (CategoricalDistribution, [], {}, "got none"),
        (CategoricalDistribution, [0], {"weights": [-1]}, "weights must be"),
        (EmpiricalDistribution, [0.5], {"axis": 1}, "axis must be"),
        (MultinomialDistribution, [[1, 2], [3, -1]], {}, r"at least 0, got -1\.0 at index \(1, 1\)"),
        (MultinomialDistribution, [[1, 2], [3, 1]], {"fixed": {"n": 3}}, r"the sum n, got 4\.0 at index 1"),
        (MultinomialDistribution, [[2**53, 1]], {}, r"at most 2\*\*53"),
        (MultinomialDistribution, [[1, 2]], {"fixed": {"q": 3}}, r"among \(n, p\), got"),
    ],
)
def test_bad_data(family, data, options, message):
    with pytest.raises(ValueError, match=message):
        family.fit(data, **options)


@pytest.mark.ptx
def test_data_on_a_gpu(gpu):
    for family, data in (
        (CategoricalDistribution, CODES),
        (EmpiricalDistribution, CODES),
        (MultinomialDistribution, COUNTS),
    ):
        here, there = (family.fit(put(data)) for put in (np.asarray, gpu.put))
        assert isinstance(there.law.mean, gpu.xp.ndarray)
        assert_close(to_host(there.law.mean), here.law.mean)
        assert_close(to_host(there.bic), here.bic)


@pytest.mark.parametrize("scale", ["linear", "log"])
def test_plots_show_the_values_themselves(scale):
    values = [0.25, 0.25, 0.3, 1.75]
    for kind, heights in (
        ("density", [0.5, 0.25, 0.25]),
        ("cumulative", [0.5, 0.75, 1]),
        ("hazard", [0.5, 0.5, 1]),
    ):
        axes = EmpiricalDistribution(values=values).plot(kind, Figure().subplots(), values, xscale=scale)
        assert_close(axes.lines[0].get_xydata().T, [values[1:], heights])
        assert set(heights) <= set(axes.patches[0].get_data().values)
    axes = CategoricalDistribution.fit([0, 2, 2, 2]).plot(Figure().subplots())
    assert axes.lines[0].get_ydata().tolist() == [0.25, 0, 0.75]
    axes = MultinomialDistribution.fit([[1, 2], [1, 4]]).plot(Figure().subplots())
    assert axes.lines[0].get_ydata().tolist() == [0.25, 0.75]


@pytest.mark.interop
def test_a_column_of_named_categories_points_to_its_codes():
    column = importlib.import_module("pandas").Series(list("abab"), dtype="category")
    with pytest.raises(TypeError, match=r"pass column\.cat\.codes, with categories=2"):
        CategoricalDistribution.fit(column)
