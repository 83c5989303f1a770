"""A law that a family only approaches is an edge of its fits."""

import mpmath as mp
import numpy as np
import pytest
from scipy import optimize, stats

from distlib import distributions as d
from distlib.likelihood.means import Likelihood
from distlib.likelihood.models import FamilyModel
from distlib.likelihood.observations import Observations
from distlib.search.starts import climb_from
from tests.fitting.test_fitting import fit_on

INF = np.inf
LEVELS = (np.arange(40) + 0.5) / 40
TWO_HUMPS = [1.7, 2.0, 2.2, 2.3, 3.9, 4.1, 4.1, 4.8, 4.9, 4.9]
SKEWED = np.array([0, 0.1, 0.2, 0.5, 1, 3])
HEAVY = stats.lognorm.ppf(LEVELS, 1.3)
# The family, the data, what is fixed, where the parameters go, and SciPy's limit with where to start it.
CASES = [
    ("Burr", TWO_HUMPS, {}, {"k": INF, "scale": INF}, lambda c, s: stats.weibull_min(c, scale=s), [3, 4]),
    ("Burr", TWO_HUMPS, {"c": 3}, {"k": INF, "scale": INF}, lambda s: stats.weibull_min(3, scale=s), [4]),
    ("Burr", 1 + SKEWED, {}, {"c": INF, "k": 0, "scale": 1}, stats.pareto, [2]),
    ("BetaBinomial", [2, 3, 3, 1], {"n": 5}, {"alpha": INF, "beta": INF}, lambda p: stats.binom(5, p), [0.5]),
    ("BetaBinomial", [0, 1, 1], {"n": 1}, {}, stats.bernoulli, [0.5]),
    ("NegativeBinomial", [2, 3, 3, 4], {}, {"r": INF, "p": 1}, stats.poisson, [2]),
    ("F", 2 * LEVELS, {}, {"df2": INF}, lambda df: stats.chi2(df, scale=1 / df), [3]),
    ("F", 0.5 / LEVELS, {}, {"df1": INF}, lambda df: stats.invgamma(df / 2, scale=df / 2), [3]),
    ("NoncentralT", 2 * LEVELS, {}, {"df": INF}, stats.norm, [0.5]),
    ("NoncentralF", 1 + 3 * LEVELS, {}, {"df2": INF}, lambda df, c: stats.ncx2(df, c, scale=1 / df), [9, 13]),
    ("NoncentralF", 1.5 / LEVELS, {}, {"df1": INF}, lambda a, s: stats.invgamma(a, scale=s), [2, 5]),
    ("SkewNormal", SKEWED, {}, {"location": 0, "shape": INF}, lambda s: stats.halfnorm(0, s), [1]),
    ("GeneralizedGamma", 1 + SKEWED, {}, {"mu": 0, "sigma": 0, "q": -INF}, stats.pareto, [2]),
    ("GeneralizedGamma", 1 / (1 + SKEWED), {}, {"mu": 0, "sigma": 0, "q": INF}, stats.powerlaw, [2]),
    ("JohnsonSU", stats.gamma.ppf(LEVELS, 3), {}, {"scale": 0, "gamma": -INF}, stats.lognorm, [0.4, -1, 3]),
    ("JohnsonSU", LEVELS, {"gamma": 0}, {"scale": INF, "delta": INF}, stats.norm, [0.4, 0.3]),
    ("TruncatedNormal", HEAVY, {"low": 0, "high": INF}, {"mu": -INF}, lambda s: stats.expon(0, s), [1]),
]


def greatest(log_likelihood, start):
    options = {"xatol": 1e-8, "fatol": 1e-12}
    return optimize.minimize(lambda x: -log_likelihood(*x), start, method="Nelder-Mead", options=options)


def logs(law, x):
    return law.logpdf(x) if hasattr(law, "logpdf") and not hasattr(law.dist, "pmf") else law.logpmf(x)


@pytest.mark.parametrize(("name", "x", "fixed", "tends", "limit", "start"), CASES, ids=[x[0] for x in CASES])
def test_a_limit_law_is_an_edge(name, x, fixed, tends, limit, start, device):
    fit = fit_on(device, getattr(d, f"{name}Distribution"), x, fixed=fixed)
    best = greatest(lambda *values: logs(limit(*values), x).sum(), start)
    assert fit.converged
    assert fit.log_likelihood == pytest.approx(-best.fun, rel=1e-10)
    assert fit.law.logpdf(x).sum() == pytest.approx(-best.fun, rel=1e-10)
    np.testing.assert_allclose(fit.law.ppf([0.1, 0.5, 0.99]), limit(*best.x).ppf([0.1, 0.5, 0.99]), 1e-6)
    assert {key: fit.parameters[key] for key in tends} == tends
    assert np.isnan([fit.standard_errors[key] for key in tends]).all()


def test_the_other_parameters_keep_the_limits_own_errors():
    fit = d.NoncentralTDistribution.fit(2 * LEVELS)
    assert fit.standard_errors["noncentrality"] == pytest.approx(40**-0.5, rel=1e-6)
    fit = d.SkewNormalDistribution.fit(-SKEWED)
    scale = np.mean(SKEWED**2) ** 0.5
    assert fit.parameters == pytest.approx({"location": 0, "scale": scale, "shape": -INF})
    assert fit.standard_errors["scale"] == pytest.approx(scale / 12**0.5, rel=1e-5)


@pytest.mark.parametrize(
    ("name", "x", "limit", "start"),
    [
        ("Burr", LEVELS[::4], lambda c, s: stats.weibull_min(c, scale=s), [2, 1]),
        ("Burr", 1 + SKEWED, stats.pareto, [2]),
        ("InverseGaussian", [1, 2, 3, 5, 500], lambda s: stats.levy(0, s), [3]),
    ],
)
def test_a_limit_of_censored_data(name, x, limit, start):
    is_censored = np.equal(x, max(x))
    fit = getattr(d, f"{name}Distribution").fit(x, right_censored=is_censored)
    best = greatest(lambda *v: np.where(is_censored, limit(*v).logsf(x), limit(*v).logpdf(x)).sum(), start)
    assert fit.log_likelihood == pytest.approx(-best.fun, rel=1e-10)


def test_all_or_nothing():
    fit = d.BetaBinomialDistribution.fit([0, 5, 5, 0, 0], fixed={"n": 5})
    assert fit.parameters == {"alpha": 0, "beta": 0}
    np.testing.assert_allclose(fit.law.pmf([0, 2, 5]), [0.6, 0, 0.4], atol=1e-12)


def test_the_parts_of_a_law_reach_their_limits():
    x = np.array([0, 0, 0, 0, 2, 3, 3, 4])
    fit = d.NegativeBinomialDistribution.fit(x, zero_inflated=True)
    best = greatest(
        lambda rate, p: np.log(p * (x == 0) + (1 - p) * stats.poisson.pmf(x, rate)).sum(), [3, 0.5]
    )
    assert (fit.parameters["r"], fit.log_likelihood) == (INF, pytest.approx(-best.fun, rel=1e-10))
    x = np.array([2, 3, 3, 4, 3, 3, 60, 61, 59, 60])
    fit = d.MixtureDistribution.fit(x, [d.NegativeBinomialDistribution] * 2)
    expected = np.log(0.6 * stats.poisson.pmf(x, 3) + 0.4 * stats.poisson.pmf(x, 60)).sum()
    assert fit.log_likelihood == pytest.approx(expected, rel=1e-10)


def test_a_batch_holds_limits_beside_ordinary_maxima():
    x = np.stack([TWO_HUMPS, stats.fisk.ppf(LEVELS[2::4], 3), 1 / (1 - LEVELS[::4]) ** 0.5], axis=1)
    batch = d.BurrDistribution.fit(x)
    assert np.isinf([batch.parameters["k"], batch.parameters["c"]]).tolist() == [[1, 0, 0], [0, 0, 1]]
    for fit, column in zip(batch, x.T, strict=True):
        alone = d.BurrDistribution.fit(column)
        np.testing.assert_equal((fit.parameters, fit.covariance), (alone.parameters, alone.covariance))
        assert fit.law == alone.law


@pytest.mark.parametrize(
    "counts", [[5, 19, 21, 19, 20, 9, 4, 2, 1], [51, 149, 223, 224, 168, 101, 50, 22, 8, 3, 1]]
)
def test_a_peak_close_to_the_poisson_limit(counts):
    x = np.repeat(np.arange(len(counts)), counts)
    mean = mp.mpf(int(x.sum())) / x.size

    def score(r):
        return sum(n * (mp.digamma(k + r) - mp.digamma(r) - mp.log1p(mean / r)) for k, n in enumerate(counts))

    with mp.workdps(40):
        r = float(mp.findroot(lambda r: score(r) * r**3, (100, 1e5), solver="anderson"))
    fit = d.NegativeBinomialDistribution.fit(x)
    assert fit.parameters["r"] == pytest.approx(r, rel=1e-4)
    assert fit.log_likelihood == pytest.approx(stats.nbinom.logpmf(x, r, r / (r + x.mean())).sum(), abs=1e-7)


def test_counts_on_either_side_of_the_poisson_limit_all_have_a_fit():
    x = np.random.default_rng(1).poisson(3, (100, 4000))
    x = x[:, abs(x.var(0) - x.mean(0)) < 0.006]
    batch = d.NegativeBinomialDistribution.fit(x)
    assert (batch.log_likelihood > stats.poisson.logpmf(x, x.mean(0)).sum(0) - 1e-9).all()
    for i in np.argsort(np.nan_to_num(batch.parameters["r"], posinf=0))[-2:]:
        np.testing.assert_equal(batch[i].parameters, d.NegativeBinomialDistribution.fit(x[:, i]).parameters)


@pytest.mark.parametrize(
    ("name", "tends"), [("NegativeBinomial", {"r": 0}), ("GammaPoisson", {"mu": 0, "dispersion": INF})]
)
def test_counts_without_their_zeros_reach_the_log_series(name, tends):
    x = np.repeat([1, 2, 3, 5, 9], [40, 8, 2, 1, 2])
    fit = getattr(d, f"{name}Distribution").fit(x, truncation=(1, INF))
    best = greatest(lambda p: stats.logser.logpmf(x, p).sum(), [0.5])
    assert fit.log_likelihood == pytest.approx(-best.fun, rel=1e-10)
    assert {key: fit.parameters[key] for key in tends} == tends
    np.testing.assert_allclose(fit.law.pmf([1, 4]) / fit.law.sf(0), stats.logser.pmf([1, 4], *best.x), 1e-6)


@pytest.mark.parametrize("is_censored", [False, True])
def test_a_threshold_with_data_on_it(is_censored, device):
    x = 4 + stats.genpareto.ppf(LEVELS, -0.2).round(1)
    is_last = (x == x.max()) & is_censored
    options = {"right_censored": is_last} if is_censored else {}
    fit = fit_on(device, d.GeneralizedParetoDistribution, x, truncation=(4, INF), **options)

    def log_likelihood(scale, shape):
        law = stats.genpareto(shape, 4, scale)
        return np.where(is_last, law.logsf(x), law.logpdf(x)).sum()

    scale, shape = greatest(log_likelihood, [1, -0.1]).x
    assert fit.parameters == pytest.approx({"location": 4, "scale": scale, "shape": shape}, rel=1e-5)
    assert fit.aic == pytest.approx(4 - 2 * log_likelihood(scale, shape))


def test_an_inflection_is_not_a_peak():
    # Every skew normal likelihood is level at a shape of 0, and a climb from the wrong side ends there.
    x = stats.skewnorm.ppf(LEVELS, -3)
    likelihood = Likelihood(FamilyModel(d.SkewNormalDistribution), Observations(x[None]))
    with np.errstate(all="ignore"):
        found = climb_from(likelihood, np.array([[[x.mean() - 0.3, 0.7, 0.6]]])).summit
    assert not found.is_maximum[0] or found.values[0, 2] < -1
