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


def test_vectors_and_categories_of_other_data_are_refused():
    fit, x, zero = d.MultivariateNormalDistribution.fit, COLUMNS[:, :2], {"mu": [0, 0]}
    for other in 100 * x, COLUMNS[:, 1:], x[:, ::-1], np.c_[x[:, 0], x[::-1, 1]], COLUMNS:
        with pytest.raises(ValueError, match="fits of the same data"):
            likelihood_ratio(fit(x, fixed=zero), fit(other))
    assert likelihood_ratio(fit(x[::-1].astype("f4"), fixed=zero), fit(np.stack([x, x], 1))).df.tolist() == [
        2,
        2,
    ]
    fit = d.CategoricalDistribution.fit
    null = fit([0, 1, 2], weights=[30, 30, 40], fixed={"p": [0.3, 0.3, 0.4]})
    with pytest.raises(ValueError, match="their values or their weights differ"):
        likelihood_ratio(null, fit([0, 1, 2], weights=[10, 20, 70]))
    assert likelihood_ratio(null, fit(np.repeat([2, 1, 0], [40, 30, 30]))).p_value == 1


def test_only_an_exposure_that_the_columns_span_may_differ():
    full, logs = Poisson.fit(COUNTS, exposure=LIVES, covariates={"rate": COLUMNS}), np.log(LIVES)[:, None]
    exposed = Poisson.fit(COUNTS, exposure=LIVES)
    for pair in [
        (Poisson.fit(COUNTS), full),
        (Poisson.fit(COUNTS, exposure=LIVES[::-1]), full),
        (exposed, Poisson.fit(COUNTS, covariates={"rate": COLUMNS})),
        (
            exposed,
            GammaPoisson.fit(
                COUNTS, covariates={"mu": COLUMNS, "dispersion": logs}, fixed={"dispersion.intercept": -2}
            ),
        ),
    ]:
        with pytest.raises(ValueError, match="give both the same exposure"):
            likelihood_ratio(*pair)
    assert likelihood_ratio(Poisson.fit(COUNTS, exposure=12 * LIVES), full).statistic == pytest.approx(
        likelihood_ratio(exposed, full).statistic
    )
    assert likelihood_ratio(exposed, Poisson.fit(COUNTS, covariates={"rate": logs})).df == 1


def test_a_column_must_explain_the_same_parameter():
    null = Normal.fit(LIVES, covariates={"mu": COLUMNS[:, :1]})
    with pytest.raises(ValueError, match="x0 is no combination"):
        likelihood_ratio(null, Normal.fit(LIVES, covariates={"mu": COLUMNS[:, 1:], "sigma": COLUMNS[:, :1]}))


def test_laws_need_only_agree_within_the_truncation():
    x, window = 10 + stats.genpareto(0.2).rvs(200, random_state=0), (10, np.inf)
    full = d.GeneralizedParetoDistribution.fit(x, truncation=window, fixed={"location": 10})
    gain = sum(
        sign * law.logpdf(x, *law.fit(x, floc=10)).sum()
        for sign, law in ((2, stats.genpareto), (-2, stats.expon))
    )
    test = likelihood_ratio(Exponential.fit(x, truncation=window), full)
    assert (test.statistic, test.p_value) == pytest.approx((gain, stats.chi2.sf(gain, 1)), rel=1e-4)
    with pytest.raises(ValueError, match="no Gamma law is the Exponential"):
        likelihood_ratio(
            *(
                own.fit(x, truncation=window, **k)
                for own, k in [
                    (Exponential, {"fixed": {"scale": 1}}),
                    (d.GammaDistribution, {"fixed": {"shape": 5}}),
                ]
            )
        )


def test_a_normal_vector_is_on_the_edge_of_the_t_vectors():
    x = stats.multivariate_t([0, 0], df=8).rvs(200, random_state=0)
    null, full = d.MultivariateNormalDistribution.fit(x), d.MultivariateTDistribution.fit(x)
    assert likelihood_ratio(null, full).p_value == pytest.approx(
        stats.chi2.sf(null.aic - full.aic + 2, 1) / 2
    )
    with pytest.raises(ValueError, match="they fix df at different values"):
        likelihood_ratio(type(null.law).fit(x, fixed={"mu": [0, 0]}), type(full.law).fit(x, fixed={"df": 8}))


def test_the_marginals_of_copulas_must_be_nested_too():
    def fit(family, **fixed):
        return d.CopulaDistribution.fit(LIVES.reshape(-1, 2), [family, Weibull], fixed={"df": np.inf} | fixed)

    assert likelihood_ratio(fit(Exponential), fit(Weibull)).df == 1
    with pytest.raises(ValueError, match="no LogNormal law is the Exponential"):
        likelihood_ratio(fit(Exponential), fit(d.LogNormalDistribution))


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
