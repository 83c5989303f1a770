"""Fits whose likelihood has corners, against linear programmes and simulations, and fits with no maximum."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, special, stats

from distlib import distributions as d
from distlib.dispatch.intake import to_host
from distlib.likelihood.means import Likelihood
from distlib.likelihood.regression_means import RegressionLikelihood
from distlib.model import FINITE, POSITIVE, Parameter, family, parameter

Laplace = d.LaplaceDistribution
RNG, N = np.random.default_rng(0), 101
X = RNG.normal(size=(N, 2))
DESIGN, GROUPS = np.c_[np.ones(N), X], np.c_[np.arange(N) % 2, np.arange(N) % 4 > 1]
NOISE, WEIGHTS = RNG.laplace(size=N), RNG.integers(0, 4, N)
Y = DESIGN @ [1, 2, -1] + NOISE


@family
class OwnLaplace(d.ContinuousDistribution):
    location: Parameter = parameter(FINITE)
    scale: Parameter = parameter(POSITIVE)

    def log_density(self, x):
        return -abs(x - self.location) / self.scale - np.log(2 * self.scale)


@family
class LogLaplace(d.ContinuousDistribution):
    location: Parameter = parameter(FINITE)
    scale: Parameter = parameter(POSITIVE)
    support_lower_bound = 0

    def log_density(self, x):
        return -abs(np.log(x) - self.location) / self.scale - np.log(2 * self.scale * x)


@family
class Skewed(d.ContinuousDistribution):
    location: Parameter = parameter(FINITE)
    left: Parameter = parameter(POSITIVE)
    right: Parameter = parameter(POSITIVE)

    def log_density(self, x):
        z = x - self.location
        return np.minimum(z / self.left, -z / self.right) - np.log(self.left + self.right)


def estimates(fit):
    return np.array([to_host(x) for x in fit.parameters.values()])


def errors(fit):
    return np.array([to_host(x) for x in fit.standard_errors.values()])


def programme(y, columns, weights=1, level=0.5):
    """The coefficients of a quantile's regression, from the dual of its linear programme."""
    design, weights = np.c_[np.ones(len(y)), columns], weights * np.ones(len(y))
    bounds = np.c_[(level - 1) * weights, level * weights]
    return -optimize.linprog(-y, A_eq=design.T, b_eq=0 * design[0], bounds=bounds).eqlin.marginals


def assert_covers(fit, truth):
    """The share that cover is at most 3.5 of its standard errors below 95%."""
    assert fit.converged.all()
    for (low, high), value in zip(fit.interval().values(), truth, strict=True):
        assert ((low <= value) & (value <= high)).mean() > 0.95 - 3.5 * (0.95 * 0.05 / low.size) ** 0.5


@pytest.mark.parametrize(
    ("y", "columns", "weights"),
    [
        (Y, X, None),
        (Y, X, WEIGHTS),
        (Y[:5], X[:5], None),
        (np.r_[1e12, Y[1:]], X, None),
        (Y + 1e5 * X[:, 0], X, None),
        (np.r_[2e5, Y[1:]], np.r_[[[1e5, 0]], X[1:]], None),
        (NOISE.round(), X, None),
    ],
)
def test_median_regression_solves_the_linear_programme(y, columns, weights):
    fit = Laplace.fit(y, weights=weights, covariates={"location": columns})
    expected = programme(y, columns, 1 if weights is None else weights)
    assert_allclose(estimates(fit)[:3], expected, atol=1e-9, rtol=1e-12)
    scale = np.average(abs(y - expected[0] - columns @ expected[1:]), weights=weights)
    assert fit.parameters["scale"] == pytest.approx(scale, rel=1e-9)


@pytest.mark.parametrize("y", [Y, Y.round()])
def test_among_equally_good_lines_one_is_given(y):
    fit, expected = Laplace.fit(y, covariates={"location": GROUPS}), programme(y, GROUPS)
    assert abs(y - fit.law.median).sum() == pytest.approx(
        abs(y - expected[0] - GROUPS @ expected[1:]).sum(), 1e-12
    )


@pytest.mark.parametrize("y", [Y, NOISE.round()])
def test_the_errors_come_from_the_scores(y):
    fit = Laplace.fit(y, weights=WEIGHTS, covariates={"location": X})
    inverse = np.linalg.inv(DESIGN.T * WEIGHTS @ DESIGN)
    expected = fit.parameters["scale"] * np.sqrt([*np.diag(inverse), 1 / WEIGHTS.sum()])
    assert_allclose(errors(fit), expected, 1e-5)


def test_a_scale_with_covariates_weighs_the_rows():
    y = Y + NOISE * np.expm1(X[:, 0])
    fit = Laplace.fit(y, covariates={"location": X, "scale": X[:, 0]})
    assert_allclose(estimates(fit)[:3], programme(y, X, 1 / fit.law.scale), atol=1e-9)
    assert_allclose(DESIGN[:, :2].T @ (abs(y - fit.law.location) / fit.law.scale - 1), 0, atol=1e-6)


def test_no_search_betters_a_censored_fit():
    is_right, y = Y > 2, np.minimum(Y, 2)
    fit = Laplace.fit(y, right_censored=is_right, covariates={"location": X})

    def loss(b):
        at = y, DESIGN @ b[:3], b[3]
        return -np.where(is_right, stats.laplace.logsf(*at), stats.laplace.logpdf(*at)).sum()

    assert fit.log_likelihood == pytest.approx(-loss(estimates(fit)), abs=1e-9)
    found = optimize.minimize(loss, [1, 2, -1, 1], method="Nelder-Mead", options={"xatol": 1e-6})
    assert -1e-9 < fit.log_likelihood + found.fun < 0.05


def test_extra_zeros_and_fixed_slopes_leave_a_smaller_programme():
    is_kept = WEIGHTS > 0
    fit = Laplace.fit(Y * is_kept, zero_inflated=True, covariates={"location": X}, fixed={"location.x1": -1})
    assert_allclose(estimates(fit)[:2], programme(Y + X[:, 1], X[:, 0], is_kept), atol=1e-9)


def test_a_batch_gives_each_fit_its_own_bits(device):
    data = np.c_[Y, DESIGN @ [1, 2, 3], Y.round()]
    fits, alone = (Laplace.fit(device.put(y), covariates={"location": X}) for y in (data, Y.round()))
    assert to_host(fits.converged).tolist() == [True, False, True]
    assert_array_equal(estimates(fits)[:, 2], estimates(alone))
    assert_allclose(estimates(fits)[:3, 0], programme(Y, X), atol=1e-9)
    low, high = map(to_host, alone.interval()["location.x0"])
    assert 1.5 < low < 2 < high < 2.5


def test_a_group_that_is_all_censored_has_no_median():
    with pytest.warns(RuntimeWarning, match="separate"):
        fit = Laplace.fit(Y, right_censored=GROUPS[:, 0], covariates={"location": GROUPS})
    assert not fit.converged


@pytest.mark.parametrize("step", [1e-12, 1, 2])
def test_the_intervals_of_a_median_regression_cover(step):
    columns, truth = np.c_[X[:, 0], GROUPS[:, 0]], [0.3, 0.25, 0.45, 1]
    y = (truth[0] + columns @ truth[1:3])[:, None] + np.random.default_rng(1).laplace(size=(N, 300))
    fits = Laplace.fit((y / step).round() * step, covariates={"location": columns})
    assert_covers(fits, truth)
    # Nor are they much wider than those of a large sample.
    assert (
        np.median(np.diff(fits.interval()["location.x0"], axis=0))
        < (1.25 + step / 4) * 3.92 / X[:, 0].std() / N**0.5
    )


@pytest.mark.parametrize(("law", "change"), [(OwnLaplace, np.positive), (LogLaplace, np.exp)])
@pytest.mark.parametrize("rows", [30, 201])
def test_a_users_corner_has_its_error_from_the_scores(law, change, rows):
    y = np.random.default_rng(2).laplace(size=(rows, 60))
    fits, scale = law.fit(change(y)), abs(y - np.median(y, 0)).mean(0)
    assert_allclose(fits.parameters["scale"], scale, 1e-3)
    assert_allclose(errors(fits) * rows**0.5, [scale, scale], 2 / rows**0.5)
    assert np.median(errors(fits)[0] * rows**0.5 / scale) == pytest.approx(1, abs=0.1 / rows**0.5)
    assert_covers(fits, [0, 1])


def test_a_users_corner_moves_with_the_profile_of_its_shape():
    fit = Skewed.fit(NOISE)

    def profile(left):
        below, above = (np.maximum(sign * (NOISE[:, None] - NOISE), 0).sum(0) for sign in (-1, 1))
        right = (above + np.sqrt(above * (above + 4 * N * left))) / (2 * N) + 1e-300
        return (-below / left - above / right - N * np.log(left + right)).max()

    cutoff = N * np.log1p(stats.t.isf(0.025, N - 2) ** 2 / (N - 2))
    for end in fit.interval()["left"]:
        assert 2 * (fit.log_likelihood - profile(end)) == pytest.approx(cutoff, abs=0.1)


def test_a_users_corner_takes_covariates():
    fit = Skewed.fit(Y, covariates={"location": X}, fixed={"left": 3, "right": 1})
    assert_allclose(estimates(fit), programme(Y, X, level=0.75), atol=1e-9)
    own, built_in = (law.fit(Y, covariates={"location": X}) for law in (OwnLaplace, Laplace))
    assert_allclose(errors(own), errors(built_in), 0.03)
    found, expected = (np.array(list(x.interval().values())) for x in (own, built_in))
    assert_allclose(found[1:3], expected[1:3], atol=1e-4)
    # The allowance for the scale's bias comes from slopes, which differences blur at a corner.
    assert_allclose(found, expected, atol=5e-3)


@pytest.fixture
def passes(monkeypatch):
    """A list that grows with each height that is computed."""
    calls = []
    for kind in Likelihood, RegressionLikelihood:
        monkeypatch.setattr(kind, "value", lambda *given, f=kind.value: calls.append(0) or f(*given))
    return calls


@pytest.mark.parametrize("law", [d.WeibullDistribution, d.GammaDistribution, d.LogNormalDistribution])
def test_a_shift_that_recedes_is_given_up_early(law, passes):
    x = np.random.default_rng(3).gamma(2, 3, 300)
    with pytest.warns(RuntimeWarning, match="skewed to the left"):
        assert not law.fit(100 - x, shifted=True).converged
    assert len(passes) < 150
    fits = law.fit(np.c_[100 - x, x], shifted=True)
    assert fits.converged.tolist() == [False, True]
    assert_array_equal(estimates(fits)[:, 1], estimates(law.fit(x, shifted=True)))


def test_a_distant_shift_is_still_found():
    x = stats.gamma.ppf((np.arange(300) + 0.5) / 300, 3000)
    fit = d.GammaDistribution.fit(x, shifted=True)
    assert fit.log_likelihood >= stats.gamma.logpdf(x, 3000).sum()


@pytest.mark.parametrize(
    ("law", "y", "options"),
    [
        (d.BernoulliDistribution, X[:, 0] > 0, {"covariates": {"p": X}}),
        (
            d.WeibullDistribution,
            np.exp(NOISE),
            {"covariates": {"scale": GROUPS}, "right_censored": GROUPS[:, 0]},
        ),
    ],
)
def test_separated_data_are_given_up_early(law, y, options, passes):
    with pytest.warns(RuntimeWarning, match="separate"):
        assert not law.fit(y, **options).converged
    assert len(passes) < 50


@pytest.mark.parametrize("wild", [1e5, 1e7, -1e7])
def test_one_wild_covariate_leaves_the_slope_of_the_others(wild):
    x, y = X[:, 0], X[:, 0] + NOISE > 0
    fit = d.BernoulliDistribution.fit(np.r_[wild > 0, y], covariates={"p": np.r_[wild, x]})
    assert_allclose(DESIGN[:, :2].T @ (y - special.expit(DESIGN[:, :2] @ estimates(fit))), 0, atol=1e-7)
