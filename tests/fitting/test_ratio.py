"""Likelihood-ratio tests."""

import pickle

import numpy as np
import pytest
from scipy import stats

from distlib import distributions as d
from distlib.fitting import likelihood_ratio
from distlib.random import Generator
from tests import frozen

Normal, Weibull, Poisson = d.NormalDistribution, d.WeibullDistribution, d.PoissonDistribution
Exponential, GammaPoisson = d.ExponentialDistribution, d.GammaPoissonDistribution
R = np.random.default_rng(0)
LIVES, COUNTS, COLUMNS = R.weibull(1.2, 200), R.negative_binomial(9, 0.75, 200), R.normal(size=(200, 3))


def test_a_large_sample_has_the_chi_squared_law_far_into_its_tail():
    x = COLUMNS[:, 0]
    null, full = Normal.fit(x[:, None], fixed={"mu": [[0.1, 9.0]]}), Normal.fit(x)
    expected = 200 * np.log1p((x.mean() - np.array([0.1, 9.0])) ** 2 / x.var())
    test = likelihood_ratio(null, full)
    assert test.statistic == pytest.approx(expected)
    assert test.df.tolist() == [1, 1]
    assert test.p_value == pytest.approx(stats.chi2.sf(expected, 1), rel=1e-8, abs=0)
    assert 0 < test.p_value[1] < 1e-150


def test_a_small_normal_sample_has_students_and_fishers_tests():
    x, groups = COLUMNS[:9, 0], np.eye(3)[np.arange(9) % 3, 1:]
    assert likelihood_ratio(Normal.fit(x, fixed={"mu": 1}), Normal.fit(x)).p_value == pytest.approx(
        stats.ttest_1samp(x, 1).pvalue
    )
    test = likelihood_ratio(Normal.fit(x), Normal.fit(x, covariates={"mu": groups}))
    assert (test.df, test.p_value) == (2, pytest.approx(stats.f_oneway(*x.reshape(3, 3).T).pvalue))


def test_a_null_on_an_edge_halves_the_p_value_even_when_pickled():
    for null, full in [
        (Poisson.fit(COUNTS), GammaPoisson.fit(COUNTS)),
        (Poisson.fit(COUNTS), d.NegativeBinomialDistribution.fit(COUNTS)),
        (GammaPoisson.fit(COUNTS, fixed={"dispersion": 0}), GammaPoisson.fit(COUNTS)),
        (Poisson.fit(COUNTS), Poisson.fit(COUNTS, zero_inflated=True)),
        (
            Poisson.fit(COUNTS, covariates={"rate": COLUMNS}),
            GammaPoisson.fit(COUNTS, covariates={"mu": COLUMNS}),
        ),
    ]:
        test = likelihood_ratio(*pickle.loads(pickle.dumps((null, full))))
        assert test.p_value == pytest.approx(stats.chi2.sf(null.aic - full.aic + 2, 1) / 2)
    assert likelihood_ratio(Poisson.fit([2, 3] * 9), GammaPoisson.fit([2, 3] * 9)).p_value == 1


@pytest.mark.parametrize(
    ("law", "null", "family", "full", "size"),
    [
        (Exponential(None, 2), {}, Weibull, {}, 8),
        (Exponential(None, 2), {}, d.GammaDistribution, {}, 100),
        (Poisson(None, 3), {}, GammaPoisson, {}, 300),
        (Poisson(None, 2), {}, Poisson, {"zero_inflated": True}, 200),
        (Poisson(None, 30), {"fixed": {"rate": 30}}, Poisson, {}, 3),
        (d.UniformDistribution(None, 0, 1), {"fixed": {"low": 0}}, d.UniformDistribution, {}, 30),
        (Weibull(None, 2, 1), {}, Weibull, {"covariates": {"scale": COLUMNS[:12, :2]}}, 12),
    ],
)
def test_p_values_are_uniform_under_the_null(law, null, family, full, size, long):
    fits = 8000 if long else 500
    x = law.with_rng(Generator(0)).sample((size, fits))
    p = likelihood_ratio(type(law).fit(x, **null), family.fit(x, **full)).p_value
    # On an edge, half of them are 1.
    for level in 0.01, 0.05, 0.25:
        assert abs(np.mean(p <= level) - level) < level / 10 + 4 * np.sqrt(level / fits)


@pytest.mark.parametrize(
    ("null", "full", "says"),
    [
        (
            lambda: Weibull.fit(LIVES),
            lambda: Exponential.fit(LIVES),
            "fewer free parameters than full, got 2 and 1",
        ),
        (
            lambda: Exponential.fit(LIVES),
            lambda: d.LogNormalDistribution.fit(LIVES),
            "no LogNormal law is the Expo",
        ),
        (lambda: Exponential.fit(LIVES), lambda: Weibull.fit(LIVES[1:]), "got 200 and 199 observations"),
        (lambda: Exponential.fit(LIVES), lambda: Weibull.fit(LIVES * 2), "their values differ"),
        (
            lambda: Exponential.fit(LIVES),
            lambda: Weibull.fit(LIVES, right_censored=LIVES > 2),
            "censored values",
        ),
        (lambda: Poisson.fit(COUNTS), lambda: GammaPoisson.fit(COUNTS, exposure=LIVES), "exposures differ"),
        (lambda: Poisson.fit(COUNTS), lambda: Normal.fit(COUNTS), "is discrete"),
        (lambda: Weibull.fit(LIVES), lambda: Weibull.fit(LIVES, zero_inflated=True), "a mass and a density"),
        (
            lambda: Normal.fit(LIVES, fixed={"mu": 1, "sigma": 1}),
            lambda: Normal.fit(LIVES, fixed={"sigma": 2}),
            "fix sigma at different values",
        ),
        (
            lambda: Normal.fit(LIVES, covariates={"mu": COLUMNS[:, :1]}),
            lambda: Normal.fit(LIVES, covariates={"mu": COLUMNS[:, 1:]}),
            "mu.x0 is no combination",
        ),
        (
            lambda: Normal.fit(LIVES),
            lambda: d.MixtureDistribution.fit(LIVES, [Normal, Normal]),
            "as many components",
        ),
    ],
)
def test_what_is_not_nested_is_refused(null, full, says):
    with pytest.raises(ValueError, match=says):
        likelihood_ratio(null(), full())


def test_the_same_data_may_come_in_another_form():
    values, repeats = np.unique(COUNTS, return_counts=True)
    tests = [
        likelihood_ratio(null, GammaPoisson.fit(COUNTS))
        for null in (Poisson.fit(COUNTS), Poisson.fit(values, weights=repeats))
    ]
    assert tests[0].p_value == pytest.approx(tests[1].p_value)
    summed = Normal.fit(LIVES, covariates={"mu": COLUMNS.sum(1, keepdims=True)})
    assert likelihood_ratio(summed, Normal.fit(LIVES, covariates={"mu": COLUMNS})).df == 2
    peaks = Exponential.fit(LIVES + 5, shifted=True, fixed={"shift": 5})
    assert (
        likelihood_ratio(peaks, d.GeneralizedParetoDistribution.fit(LIVES + 5, fixed={"location": 5})).df == 1
    )


def test_a_fit_without_a_maximum_gives_nan():
    x = np.stack([LIVES, np.ones(200)], 1)
    assert np.isnan(likelihood_ratio(Exponential.fit(x), Weibull.fit(x)).p_value).tolist() == [False, True]


def test_categories_give_the_g_test():
    counts, fit = [18, 25, 40], d.CategoricalDistribution.fit
    test = likelihood_ratio(
        fit([0, 1, 2], weights=counts, fixed={"p": [1 / 3] * 3}), fit([0, 1, 2], weights=counts)
    )
    assert [test.statistic, test.p_value] == pytest.approx(list(stats.power_divergence(counts, lambda_=0)))


def test_saved_results_keep_their_numbers():
    saved = pickle.loads((frozen.FOLDER / "checks-1.pkl").read_bytes())
    assert len(saved) == 4
    for result, attributes in saved:
        np.testing.assert_equal({name: getattr(result, name) for name in attributes}, attributes)
