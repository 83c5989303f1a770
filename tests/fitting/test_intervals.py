"""Intervals cover in small samples and at edges, and are the profile likelihood's."""

import copy
import math
import pickle

import numpy as np
import pytest
from scipy import optimize, sparse, stats

from distlib import distributions as d
from distlib.dispatch.intake import to_host
from distlib.random import Generator
from tests.helpers.coverage import CASES, SLOW, covered

Normal, Weibull, Poisson = d.NormalDistribution, d.WeibullDistribution, d.PoissonDistribution
FIVE = np.array([4.1, 5.3, 6.2, 4.8, 5.9])
LIVES = Weibull(Generator(5, device="cpu"), 1.5, 10).sample((30, 4))


def student(size, freedom, confidence=0.95):
    degrees = size - freedom + 1
    return size * math.log1p(stats.t.isf((1 - confidence) / 2, degrees) ** 2 / degrees)


def least(loss, start):
    options = {"xatol": 1e-9, "fatol": 1e-11}
    return optimize.minimize(loss, start, method="Nelder-Mead", options=options).fun


@pytest.mark.filterwarnings("ignore:an interval of the .* fit is NaN")
@pytest.mark.parametrize("case", CASES, ids=str)
def test_every_family_covers_from_ten_observations(case, long):
    if case.family.name in SLOW and not long:
        pytest.skip("it needs --long")
    count = 2000 if long else 100
    hits, _, fits = covered(case, 10, count)
    assert fits > count / 2
    assert min(hits) >= stats.binom.ppf(1e-4, fits, 0.92)


@pytest.mark.parametrize("trials", [10, 20, 100])
def test_a_binomials_exact_coverage_and_width(trials):
    k, p = np.arange(trials + 1), np.linspace(0.0005, 0.9995, 2000)[:, None]
    low, high = d.BinomialDistribution.fit(k[None], fixed={"n": trials}).interval()["p"]
    assert (stats.binom.pmf(k, trials, p) * ((low <= p) & (p <= high))).sum(1).min() > 0.92
    exact = np.array([stats.binomtest(x, trials).proportion_ci() for x in k.tolist()]).T
    assert (high - low <= (exact[1] - exact[0]) * 1.0001).all()
    np.testing.assert_allclose([high[0], low[-1]], [exact[1, 0], exact[0, -1]], rtol=1e-4)


@pytest.mark.parametrize("confidence", [0.5, 0.95, 1 - 1e-9])
@pytest.mark.parametrize("size", [2, 5])
def test_a_normal_mean_has_students_interval(size, confidence, device):
    x = FIVE[:size]
    expected = stats.t.interval(confidence, size - 1, x.mean(), stats.sem(x))
    fit = Normal.fit(device.put(x))
    np.testing.assert_allclose([*map(to_host, fit.interval(confidence)["mu"])], expected, rtol=1e-3)
    found = fit.interval(confidence, of=lambda law: law.mean)
    np.testing.assert_allclose([*map(to_host, found)], expected, rtol=1e-3)


def test_a_normal_regression_has_students_intervals():
    columns = Normal(Generator(1, device="cpu"), [1e6, 0, 3], [5, 1e-6, 1]).sample((12, 3))
    y = Normal(Generator(2, device="cpu"), columns[:, 2], 2).sample()
    design = np.c_[np.ones(12), (columns - columns.mean(0)) / columns.std(0)]
    coefficients, (squares,), *_ = np.linalg.lstsq(design, y, rcond=None)
    covariance = np.linalg.inv(design.T @ design) * squares / 8
    fit = Normal.fit(y, covariates={"mu": columns})
    origin = np.r_[1, -columns.mean(0) / columns.std(0)]
    for name, row in zip(fit.parameters, [origin, *np.eye(4)[1:] / columns.std(0)[:, None]], strict=False):
        expected = stats.t.interval(0.95, 8, row @ coefficients, math.sqrt(row @ covariance @ row))
        np.testing.assert_allclose(fit.interval()[name], expected, rtol=1e-5)
    errors = np.sqrt(np.einsum("ij,jk,ik->i", design[:3], covariance, design[:3]))
    expected = stats.t.interval(0.95, 8, design[:3] @ coefficients, errors)
    np.testing.assert_allclose(
        fit.interval(of=lambda law: law.mean, at={"mu": columns[:3]}), expected, rtol=1e-5
    )


def test_a_scale_beside_many_slopes_covers():
    rng = Generator(3, device="cpu")
    fit = Normal.fit(Normal(rng).sample((40, 500)), covariates={"mu": Normal(rng).sample((40, 8))})
    low, high = fit.interval()["sigma"]
    assert (
        stats.binom.ppf(1e-4, 500, 0.92)
        <= np.sum((low <= 1) & (high >= 1))
        <= stats.binom.isf(1e-4, 500, 0.97)
    )


def test_exact_ends():
    x = np.array([1, 2, 4, 3, 2.5, 1.5, 3.5, 2.2, 2.8, 3.1])
    found = d.UniformDistribution.fit(x, fixed={"low": 0}).interval()["high"]
    np.testing.assert_allclose(found, [4, 4 / 0.05**0.1], rtol=1e-5)
    np.testing.assert_allclose(Poisson.fit([0] * 8).interval()["rate"], [0, -math.log(0.025) / 8], rtol=1e-4)
    found = d.GammaDistribution.fit(x, zero_inflated=True).interval()["zero_probability"]
    np.testing.assert_allclose(found, [0, 1 - 0.025**0.1], rtol=1e-4)
    known = Normal.fit(FIVE, fixed={"sigma": 2}).interval()["mu"]
    np.testing.assert_allclose(known, stats.norm.interval(0.95, FIVE.mean(), 2 / math.sqrt(5)))


def test_a_censored_quantile_is_at_the_cutoff(device):
    x, is_open = np.minimum(LIVES[:, 0], 12), LIVES[:, 0] > 12
    fit = Weibull.fit(device.put(x), right_censored=device.put(is_open))

    def loss(shape, quantile):
        law = stats.weibull_min(shape, scale=quantile / (-math.log(0.9)) ** (1 / shape))
        return -2 * np.where(is_open, law.logsf(x), law.logpdf(x)).sum()

    top = least(lambda v: loss(*np.exp(v)), [0, 0])
    for end in fit.interval(of=lambda law: law.ppf(0.1)):
        deviance = least(lambda v, end=end: loss(math.exp(v[0]), float(end)), [0]) - top
        assert deviance == pytest.approx(student((~is_open).sum(), 2), rel=1e-6)


def test_a_profile_passes_an_edge():
    """The Rice law's nu comes to rest at 0 on the way to sigma's upper end."""
    x = d.RiceDistribution(Generator(1, device="cpu"), 0.8, 1).sample(200)
    found = d.RiceDistribution.fit(x).interval()
    top = least(lambda v: -2 * stats.rice.logpdf(x, abs(v[0] / v[1]), scale=v[1]).sum(), [1, 1])
    assert found["nu"][0] == 0
    for end in found["sigma"]:
        deviance = least(lambda v, end=end: -2 * stats.rice.logpdf(x, abs(v[0]), scale=end).sum(), [1]) - top
        assert deviance == pytest.approx(student(200, 2), rel=1e-3)


def test_a_limit_law_leaves_one_end_open():
    x = np.array([4, 5, 3, 6, 5, 4, 7, 3, 5, 4])
    fit = d.NegativeBinomialDistribution.fit(x)
    low, high = fit.interval()["r"]
    assert (fit.parameters["r"], high) == (math.inf, math.inf)
    logs = stats.poisson.logpmf(x, x.mean()) - stats.nbinom.logpmf(x, low, low / (low + x.mean()))
    assert 2 * logs.sum() == pytest.approx(student(10, 2), rel=1e-3)


def test_a_function_that_becomes_infinite():
    x = d.ParetoDistribution(Generator(4, device="cpu"), 1, 1.3).sample(15)
    fit = d.ParetoDistribution.fit(x, fixed={"scale": 1})
    low, high = fit.interval()["shape"]
    assert low < 1 < fit.parameters["shape"]
    assert fit.interval(of=lambda law: law.mean) == (pytest.approx(high / (high - 1), rel=1e-4), math.inf)


@pytest.mark.parametrize("name", ["Laplace", "Uniform"])
def test_rounded_data(name):
    family = getattr(d, f"{name}Distribution")
    law = family(Generator(6, device="cpu"), 0.3, 4.2)
    low, high = family.fit(law.sample((2000, 50)).round()).interval()[first := law._names[0]]
    assert np.sum((low <= 0.3) & (high >= 0.3)) >= stats.binom.ppf(1e-4, 50, 0.92), first
    assert np.median(high - low) < 1.2


def test_a_mixtures_weights():
    parts = [Normal(), Normal(mu=30), Normal(mu=60)]
    x = d.MixtureDistribution(Generator(8, device="cpu"), parts, [5, 3, 2]).sample(200)
    low, high = d.MixtureDistribution.fit(x, [Normal] * 3).interval()["weights"]
    for count, *ends in zip(np.bincount((x / 30).round().astype(int)), low, high, strict=True):
        deviance = 2 * (stats.binom.logpmf(count, 200, count / 200) - stats.binom.logpmf(count, 200, ends))
        assert deviance[0] == pytest.approx(deviance[1], rel=1e-4)
        assert student(200, 8) < deviance[0] < stats.chi2.isf(0.05, 2)


@pytest.mark.parametrize(
    "function",
    [
        lambda law: law.sf([2.0, 30.0]),
        lambda law: np.array([law.sf(2.0), law.sf(30.0)]),
        lambda law: [math.exp(law.logsf(x)) for x in (2.0, 30.0)],
        lambda law: np.cumsum([law.sf(2.0), law.sf(30.0) - law.sf(2.0)]),
    ],
)
def test_a_function_may_be_written_in_any_way(function):
    fit = Weibull.fit(LIVES[:, 0])
    expected = [fit.interval(of=lambda law, x=x: law.sf(x)) for x in (2.0, 30.0)]
    np.testing.assert_allclose(fit.interval(of=function), np.transpose(expected), rtol=1e-5)


def test_functions_without_a_slope_or_with_a_least_value():
    fit = Poisson.fit([3, 5, 4, 7, 2, 4])
    assert fit.interval(of=lambda law: law.ppf(0.99)) == tuple(
        stats.poisson.ppf(0.99, fit.interval()["rate"])
    )
    low, high = Normal.fit(FIVE).interval(of=lambda law: (law.mean - 5.2) ** 2)
    assert low < 1e-4
    assert high == pytest.approx((stats.t.isf(0.025, 4, FIVE.mean(), stats.sem(FIVE)) - 5.2) ** 2)


@pytest.mark.parametrize("axis", [0, 1])
def test_a_fit_in_a_batch_has_its_own_intervals(axis):
    x = np.c_[LIVES, np.ones(30)]
    fits = Weibull.fit(x.T if axis else x, axis=axis)
    levels = np.array([[0.1], [0.5]])
    whole, quantiles = fits.interval(), fits.interval(of=lambda law: law.ppf(levels))
    assert np.isnan([*whole["shape"], *quantiles[0]])[:, 4].all()
    for i in range(4):
        alone = Weibull.fit(x[:, i])
        for found in fits[i].interval(), {name: (low[i], high[i]) for name, (low, high) in whole.items()}:
            assert found == alone.interval()
        expected = alone.interval(of=lambda law: law.ppf(levels[:, 0]))
        np.testing.assert_allclose(np.array(quantiles)[..., i], expected, rtol=1e-9)


def test_sparse_masked_and_weighted_data():
    counts = Poisson(Generator(9, device="cpu"), [0.5, 2.0]).sample((20, 2))
    expected = Poisson.fit(counts).interval()["rate"]
    masked = np.ma.masked_invalid(np.r_[counts, [[np.nan] * 2]])
    tally = (counts[:, None] == np.arange(12)[:, None]).sum(0)
    for fit in (
        Poisson.fit(sparse.csr_array(counts)),
        Poisson.fit(masked),
        Poisson.fit(np.c_[:12], weights=tally),
    ):
        np.testing.assert_allclose(fit.interval()["rate"], expected, rtol=1e-7)


def test_walds_intervals():
    fit = Weibull.fit(LIVES[:, 0])
    stored, reach = pickle.loads(pickle.dumps(fit)), stats.norm.isf(0.025) * np.array([-1, 1])
    for name, x in fit.parameters.items():
        expected = x * np.exp(reach * fit.standard_errors[name] / x)
        np.testing.assert_allclose(
            [stored.interval()[name], fit.interval(method="wald")[name]], [expected] * 2
        )
        np.testing.assert_allclose(stored.interval(of=lambda law, name=name: getattr(law, name)), expected)
    assert repr(stored).endswith("intervals by Wald's method")
    assert repr(fit).endswith("intervals by profile likelihood")
    with pytest.raises(ValueError, match="profile likelihood needs the data"):
        stored.interval(method="profile")
    with pytest.warns(RuntimeWarning, match="no parameter on an edge"):
        assert np.isnan(
            d.UniformDistribution.fit(FIVE).interval(of=lambda law: law.mean, method="wald")
        ).all()


def test_data_that_change_after_the_fit():
    fit = Normal.fit(x := FIVE.copy())
    x += 1
    assert fit.interval() == Normal.fit(FIVE).interval()
    fit = Normal.fit(x := Normal(Generator(0, device="cpu")).sample(2**20 + 1))
    assert repr(fit).endswith("Wald's method")
    x[7] += 5
    with pytest.raises(ValueError, match="data have changed"):
        fit.interval()


def test_confidences_at_the_ends_and_in_arrays():
    fit = Normal.fit(FIVE)
    low, high = fit.interval([0, 0.9, np.nan])["mu"]
    expected = stats.t.interval(np.array([0, 0.9, np.nan]), 4, FIVE.mean(), stats.sem(FIVE))
    np.testing.assert_allclose([low, high], expected)
    assert fit.interval(1) == {"mu": (-math.inf, math.inf), "sigma": (0, math.inf)}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"confidence": 95}, "confidence must be from 0 to 1, got 95"),
        ({"method": "bootstrap"}, "method must be 'profile' or 'wald', got 'bootstrap'"),
        ({"of": "mean"}, "of must be a function of the law"),
        (
            {"of": lambda law: law.mean.sum()},
            r"of must give a number for each fit.*\(4,\), got the shape \(\)",
        ),
        ({"of": lambda law: law.mean - law.mean[2]}, "of must treat each fit of a batch alone"),
        ({"of": lambda law: {"mean": law.mean}}, "of must give a number or an array"),
        ({"at": {"scale": [1]}}, "at needs a function"),
        ({"at": {"scale": [1]}, "of": lambda law: law.mean}, "needs a fit with covariates"),
    ],
)
def test_bad_requests(options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        Weibull.fit(LIVES).interval(**options)


@pytest.mark.interop
def test_to_frame():
    import pandas as pd

    fits = Weibull.fit(pd.DataFrame(LIVES, columns=pd.Index(list("abcd"), name="batch")))
    frame, alone = fits.to_frame(0.9), Weibull.fit(LIVES[:, 2])
    expected = alone.parameters["scale"], alone.standard_errors["scale"], *alone.interval(0.9)["scale"]
    assert frame.loc[("c", "scale")].to_dict() == dict(zip(frame.columns, expected, strict=True))
    assert (frame.index.names, frame.attrs) == (["batch", "parameter"], {"method": "profile likelihood"})
    pd.testing.assert_frame_equal(alone.to_frame(0.9), frame.loc["c"])


def test_a_function_of_a_shifted_law():
    x = 300 + Weibull(Generator(1, device="cpu"), 2.5, 80).sample(200)
    fit = Weibull.fit(x, shifted=True)

    def loss(shape, shift, median):
        return (
            -2
            * stats.weibull_min.logpdf(x, shape, shift, (median - shift) / math.log(2) ** (1 / shape)).sum()
        )

    top = least(lambda v: loss(*v), [2.5, 300, 370])
    for end in (ends := fit.interval(of=lambda law: law.ppf(0.5))):
        deviance = least(lambda v, end=end: loss(*v, end), [2.5, 300]) - top
        assert deviance == pytest.approx(student(200, 3), rel=0.02)
    np.testing.assert_allclose(
        fit.interval(of=lambda law: law.ppf(0.5), method="wald"), ends, atol=np.ptp(ends) / 20
    )


def test_a_regressions_sigma_has_about_the_chi_squared_interval():
    rng = Generator(3, device="cpu")
    fit = Normal.fit(Normal(rng).sample(32), covariates={"mu": Normal(rng).sample((32, 10))})
    exact = fit.parameters["sigma"] * np.sqrt(32 / stats.chi2.isf([0.025, 0.975], 21))
    np.testing.assert_allclose(fit.interval()["sigma"], exact, rtol=0.04)


def test_a_function_with_a_pole_in_the_region_has_no_ends():
    fit = d.BinomialDistribution.fit([15, 22], fixed={"n": 100}, covariates={"p": [0, 1]})
    low, high = fit.interval(of=lambda law: law.p[1] - law.p[0], at={"p": [0, 1]})
    assert low < 0 < high
    assert fit.interval(of=lambda law: 1 / (law.p[1] - law.p[0]), at={"p": [0, 1]}) == (-math.inf, math.inf)


def test_a_quantile_from_two_failures():
    x, is_open = np.r_[159, 172, [200] * 98], np.arange(100) >= 2
    fit = Weibull.fit(x, right_censored=is_open)
    for end in fit.interval(of=lambda law: law.ppf(0.1)):

        def loss(v, end=end):
            hazard = -math.log(0.9) * (x / end) ** (shape := math.exp(v[0]))
            return -2 * (np.log(shape * hazard / x)[~is_open].sum() - hazard.sum())

        assert least(loss, [0]) + 2 * fit.log_likelihood == pytest.approx(student(2, 2), rel=1e-2)


def test_corners_that_have_met():
    x = d.TrapezoidalDistribution(Generator(1, device="cpu"), 0, 1, 2, 5).sample((100, 40))[:, 1]
    fit = d.TrapezoidalDistribution.fit(x)
    assert fit.parameters["b"] == fit.parameters["c"]
    assert 2 * (fit.log_likelihood - d.TrapezoidalDistribution.fit(x, fixed={"c": 2}).log_likelihood) < 3
    assert fit.interval()["c"][1] > 2


def test_a_chance_cluster_has_no_interval():
    first, second = (stats.norm.ppf((np.arange(n) + 0.5) / n) for n in (36, 20))
    x = np.r_[first, 2.5 + second, 3.5 + np.arange(4) / 200]
    fit = d.MixtureDistribution.fit(x, [Normal] * 2)
    assert fit.parameters["weights"].min() * 60 < 10
    with pytest.warns(RuntimeWarning, match="may be chance"):
        assert np.isnan(fit.interval()["weights"]).all()
    assert "may be chance" in repr(fit)


def test_a_copy_keeps_the_data():
    fit = Weibull.fit(LIVES[:, 0], covariates={"scale": LIVES[:, 1]})
    assert copy.copy(fit).interval() == copy.deepcopy(fit).interval() == fit.interval()


def test_walds_interval_of_a_function_that_turns():
    fit = Normal.fit(FIVE)
    low, high = np.subtract(fit.interval(method="wald")["mu"], 5.1)
    assert low < 0 < -low < high
    assert fit.interval(of=lambda law: abs(law.mean - 5.1), method="wald") == (0, pytest.approx(high))
    assert fit.interval(of=lambda law: 1 / (law.mean - 5.1), method="wald") == (-math.inf, math.inf)
