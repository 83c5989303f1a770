"""Fits with covariates, against least squares, separate fits of groups, and SciPy's densities."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, special, stats

from distlib import distributions as d
from distlib.dispatch.intake import to_host
from distlib.fitting import compare
from distlib.model import FINITE, POSITIVE, Parameter, family, parameter

Normal, Weibull, Poisson = d.NormalDistribution, d.WeibullDistribution, d.PoissonDistribution
GammaPoisson, Bernoulli = d.GammaPoissonDistribution, d.BernoulliDistribution
RNG, N = np.random.default_rng(0), 120
X = np.column_stack([RNG.normal(3, 2, N), np.arange(N) % 2])
GROUP, DESIGN = X[:, 1] == 1, np.column_stack([np.ones(N), X])
TREND = DESIGN @ [0.2, 0.25, -0.5]
REALS, LIVES = 3 * TREND + RNG.normal(size=N), np.exp(TREND) * RNG.weibull(1.5, N)
COUNTS = RNG.poisson(np.exp(TREND)[:, None] * RNG.gamma(2, 0.5, (N, 4)))
EXPOSURE, WEIGHTS = RNG.uniform(0.5, 2, N), RNG.integers(0, 3, N)


def estimates(fit):
    return np.array([to_host(x) for x in fit.parameters.values()])


def errors(fit):
    return np.array([to_host(x) for x in fit.standard_errors.values()])


def assert_same(fit, other, rtol=1e-7):
    assert np.all(to_host(fit.converged))
    assert_allclose(estimates(fit), estimates(other), rtol)
    assert_allclose(errors(fit), errors(other), 1e-4)
    assert_allclose(to_host(fit.log_likelihood), to_host(other.log_likelihood), 1e-10)


def assert_peak(fit, log_likelihood):
    """The estimates are the peak of this function, and the errors follow from its curvature."""
    at, steps = estimates(fit), np.linalg.cholesky(fit.covariance).T * 1e-2
    assert fit.log_likelihood == pytest.approx(log_likelihood(at), abs=1e-8)
    for step in [*steps, steps.sum(0) / len(steps) ** 0.5]:
        up, down = (log_likelihood(at + sign * step) - log_likelihood(at) for sign in (1, -1))
        assert abs(up - down) < 2e-6
        assert up + down == pytest.approx(-1e-4, rel=1e-3)


@pytest.mark.parametrize("rows", [N, 70_001])
def test_a_normal_mean_is_least_squares(rows):
    rng = np.random.default_rng(1)
    design = np.column_stack([np.ones(rows), rng.normal(3, 2, (rows, 2))])
    y = design @ [1, 2, -0.1] + rng.normal(size=rows)
    fit = Normal.fit(y, covariates={"mu": design[:, 1:]})
    slopes, (squares,), *_ = np.linalg.lstsq(design, y, rcond=None)
    assert list(fit.parameters) == ["mu.intercept", "mu.x0", "mu.x1", "sigma"]
    assert_allclose(estimates(fit), [*slopes, (squares / rows) ** 0.5], 1e-9)
    assert_allclose(fit.covariance[:3, :3], squares / rows * np.linalg.inv(design.T @ design), 1e-4, 1e-11)
    assert_allclose(fit.law.mean, design @ slopes, atol=1e-9)
    assert fit.aic == pytest.approx(8 - 2 * fit.log_likelihood)


def test_censoring_truncation_and_weights_combine():
    entry, is_right, is_left = (
        LIVES * (np.arange(N) % 3) / 4,
        LIVES > 4,
        (LIVES < 0.5) & (np.arange(N) % 3 == 0),
    )
    time = np.where(is_left, 0.5, np.where(is_right, np.maximum(4, entry + 0.1), LIVES))
    options = {"right_censored": is_right, "left_censored": is_left, "truncation": (entry, None)}
    fit = Weibull.fit(time, covariates={"scale": X, "shape": GROUP}, weights=WEIGHTS, **options)

    def log_likelihood(b):
        law = stats.weibull_min(np.exp(b[0] + b[1] * GROUP), scale=np.exp(DESIGN @ b[2:]))
        terms = np.select([is_right, is_left], [law.logsf(time), law.logcdf(time)], law.logpdf(time))
        return WEIGHTS @ (terms - law.logsf(entry))

    assert_peak(fit, log_likelihood)


def test_extra_zeros_and_an_exposure_combine():
    y = np.where(np.arange(N) % 3 < 1 + GROUP, 0, RNG.poisson(3 * EXPOSURE * np.exp(TREND)))
    covariates = {"rate": X, "zero_probability": GROUP}
    fit = Poisson.fit(y, exposure=EXPOSURE, zero_inflated=True, covariates=covariates)

    def log_likelihood(b):
        p = special.expit(b[3] + b[4] * GROUP)
        return np.log(p * (y == 0) + (1 - p) * stats.poisson.pmf(y, EXPOSURE * np.exp(DESIGN @ b[:3]))).sum()

    assert_peak(fit, log_likelihood)
    assert_allclose(fit.law.base.rate, np.exp(DESIGN @ estimates(fit)[:3]))


def test_an_outcome_against_very_long_odds_keeps_its_logarithm():
    x = np.append(np.linspace(-2, 2, 999), 40)
    y = np.append(np.random.default_rng(5).random(999) < special.expit(3 * x[:-1]), False)
    fit = Bernoulli.fit(y, covariates={"p": x})
    assert_peak(fit, lambda b: special.log_expit((2 * y - 1) * (b[0] + b[1] * x)).sum())


def test_amounts_with_zeros_are_two_regressions():
    is_zero = np.arange(N) % 5 < 1 + GROUP
    covariates = {"scale": X, "zero_probability": X}
    fit = Weibull.fit(LIVES * ~is_zero, zero_inflated=True, covariates=covariates)
    parts = (
        Weibull.fit(LIVES[~is_zero], covariates={"scale": X[~is_zero]}),
        Bernoulli.fit(is_zero, covariates={"p": X}),
    )
    assert_allclose(estimates(fit), np.concatenate([estimates(x) for x in parts]), 1e-7)


def test_a_mixture_finds_lines_that_cross():
    x = X[:, 0] - 3
    y = np.where(np.arange(N) % 3, 2 * x, -2 * x) + REALS - 3 * TREND
    fit = d.MixtureDistribution.fit(y, [Normal, Normal], covariates={"mu": x})
    found = sorted((fit.parameters[f"components[{i}].mu.x0"], fit.parameters["weights"][i]) for i in (0, 1))
    assert_allclose(found, [(-2, 1 / 3), (2, 2 / 3)], atol=0.2)
    assert_allclose(fit.predict({"mu": x}).log_density(y).sum(), fit.log_likelihood)


@family
class Gumbel(d.ContinuousDistribution):
    location: Parameter = parameter(FINITE)
    scale: Parameter = parameter(POSITIVE)

    def log_density(self, x):
        z = (x - self.location) / self.scale
        return -z - np.exp(-z) - np.log(self.scale)


def test_a_users_own_law_takes_covariates():
    covariates = {"location": X, "scale": GROUP}
    own, known = (x.fit(1e3 * REALS, covariates=covariates) for x in (Gumbel, d.GumbelDistribution))
    assert_same(own, known, 1e-6)


@pytest.mark.parametrize(("unit", "offset"), [(1e-9, 0), (1e3, 1.7e9), (-1e200, 0), (1e-200, 1e-198)])
def test_units_and_offsets_change_only_the_coefficients(unit, offset):
    moved = X * [unit, 1] + [offset, 0]
    fit, plain = (GammaPoisson.fit(COUNTS[:, 0], covariates={"mu": x}) for x in (moved, X))
    assert_allclose(estimates(fit)[1:] * [unit, 1, 1], estimates(plain)[1:], 1e-8)
    assert_allclose(errors(fit)[1:] * [abs(unit), 1, 1], errors(plain)[1:], 1e-4)
    assert_allclose(fit.predict({"mu": moved}).mean, plain.law.mean, 1e-8)


def test_a_cubic_in_the_year_is_that_in_its_offset():
    year = np.arange(1900, 1900 + N)
    fit, plain = (
        Poisson.fit(COUNTS[:, 0], covariates={"rate": x[:, None] ** [1, 2, 3]}) for x in (year, year - 1960)
    )
    assert_allclose(fit.law.mean, plain.law.mean, 1e-8)
    assert_allclose([estimates(fit)[3], errors(fit)[3]], [estimates(plain)[3], errors(plain)[3]], 1e-6)
    assert_allclose(np.exp(year[:, None] ** np.arange(4) @ estimates(fit)), fit.law.mean, 1e-8)


def test_fixed_coefficients():
    y = COUNTS[:, 0]
    null = Poisson.fit(y, covariates={"rate": X}, fixed={"rate.x0": 0})
    assert_same(null, Poisson.fit(y, covariates={"rate": GROUP}))
    offset = Poisson.fit(y, covariates={"rate": np.c_[X, np.log(EXPOSURE)]}, fixed={"rate.x2": 1})
    assert_same(offset, Poisson.fit(y, covariates={"rate": X}, exposure=EXPOSURE))
    own_ones = Poisson.fit(y, covariates={"rate": DESIGN}, fixed={"rate.intercept": 0})
    full = Poisson.fit(y, covariates={"rate": X})
    assert_same(own_ones, full)
    known = Poisson.fit(y, covariates={"rate": X}, fixed=full.parameters)
    assert known.log_likelihood == pytest.approx(full.log_likelihood)
    grid = Poisson.fit(y[:, None], covariates={"rate": X}, fixed={"rate.x0": [0, full.parameters["rate.x0"]]})
    assert_allclose(grid.log_likelihood, [null.log_likelihood, full.log_likelihood])
    assert_allclose(grid[1].predict({"rate": X}).mean, full.law.mean)


def test_a_dropped_row_may_hold_anything():
    is_kept = np.arange(N) >= 70
    wanted = Weibull.fit(LIVES[is_kept], covariates={"scale": X[is_kept]})
    for filler in np.nan, np.inf, 1e300, -999:
        holed = np.where(is_kept[:, None], X, filler)
        assert_same(Weibull.fit(LIVES, weights=is_kept, covariates={"scale": holed}), wanted)
        assert_same(Weibull.fit(np.ma.array(LIVES, mask=~is_kept), covariates={"scale": holed}), wanted)
    fit = Weibull.fit(LIVES, covariates={"scale": np.ma.array(X, mask=np.outer(~is_kept, [1, 0]))})
    assert_same(fit, wanted)
    assert_array_equal(np.isnan(fit.law.mean), ~is_kept)


@pytest.mark.parametrize("rows", [N, 70_001])
def test_a_fit_has_the_same_bits_in_any_batch(rows):
    rng = np.random.default_rng(2)
    x, weights = rng.normal(size=(rows, 2)), rng.integers(0, 3, (rows, 3))
    y = rng.poisson(np.exp(1 + x[:, :1] / 2) * rng.gamma(1, 1, (rows, 3)) ** [0, 0.5, 1])
    batch = GammaPoisson.fit(y.T, axis=1, weights=weights.T, covariates={"mu": x})
    for i in range(3):
        alone = GammaPoisson.fit(y[:, i], weights=weights[:, i], covariates={"mu": x})
        assert alone.converged
        assert_array_equal([estimates(batch[i]), errors(batch[i])], [estimates(alone), errors(alone)])


def test_sparse_counts_get_no_dense_law_until_it_is_asked_for():
    fit = GammaPoisson.fit(sparse.csc_array(COUNTS), covariates={"mu": sparse.csr_array(X)})
    assert fit[1].law.batch_shape == (N,)
    assert "law" not in vars(fit) | vars(pickle.loads(pickle.dumps(fit)))
    assert_array_equal(estimates(fit), estimates(GammaPoisson.fit(COUNTS, covariates={"mu": X})))


@pytest.mark.parametrize("where", ["data", "covariates"])
def test_on_a_device(device, where):
    lives = np.column_stack([LIVES, LIVES[::-1]])
    options = {"right_censored": lives > 4, "weights": WEIGHTS, "shifted": where == "data"}
    data, x = (device.put(lives), X) if where == "data" else (lives, device.put(X))
    fit, wanted = (Weibull.fit(a, covariates={"scale": b}, **options) for a, b in ((data, x), (lives, X)))
    assert_same(fit, wanted)
    means = fit.predict({"scale": x[:3]}).mean
    assert type(means) is type(device.put(X))
    assert_allclose(to_host(means), wanted.law.mean[:3], 1e-7)
    assert_allclose(to_host(fit.law.mean), wanted.law.mean, 1e-7)


def test_new_rows_take_the_place_of_the_observations():
    batch = GammaPoisson.fit(COUNTS.T.reshape(2, 2, N).swapaxes(1, 2), axis=1, covariates={"mu": X})
    assert batch.law.batch_shape == (2, N, 2)
    for fit in batch, pickle.loads(pickle.dumps(batch)):
        assert_allclose(fit.predict({"mu": X[:5]}).variance, batch.law.variance[:, :5])
        assert_allclose(fit[1].predict({"mu": X[:5]}).variance, batch.law.variance[1, :5])
        assert_allclose(fit[1, 0].predict({"mu": X[:1]}).variance, batch.law.variance[1, :1, 0])


def test_a_new_row_beyond_the_range_of_doubles_is_refused():
    with pytest.raises(ValueError, match="scale must be positive and finite, got inf at index 1"):
        Weibull.fit(LIVES, covariates={"scale": X}).predict({"scale": [[1, 0], [1e6, 0]]})


def test_new_rows_are_found_by_name_and_checked():
    trials = COUNTS[:, 0] + COUNTS[:, 1]
    covariates = {"p": {"dose": X[:, 0], "treated": GROUP}}
    fit = d.BinomialDistribution.fit(COUNTS[:, 0], fixed={"n": trials}, covariates=covariates)
    law = fit.predict({"p": {"other": ["a"], "treated": False, "dose": [X[0, 0]] * 2}, "n": [1, 10]})
    assert_allclose(law.mean, fit.law.p[0] * np.array([1, 10]))
    for wrong, message in (
        ({"p": X}, "n differed by observation"),
        ({"p": {"dose": [1]}, "n": 1}, "must have the column 'treated'"),
        ({"p": [1, 0], "n": 1}, r"shape \(rows, 2\)"),
        ({"p": [[1, 0], [np.nan, 0]], "n": 1}, "column 'x0' .* must be finite, got nan at index 1"),
        ({"p": X, "n": [1, 2]}, "equally many rows"),
        ({"p": X, "n": 0.5}, "n must be a whole number"),
    ):
        with pytest.raises(ValueError, match=message):
            fit.predict(wrong)


@pytest.mark.parametrize(
    ("columns", "error", "message"),
    [
        ({"a": X[:, 0], "b": GROUP, "c": 1.7e9 + X[:, 0] / 3}, ValueError, "'c' .* collinear with 'a' and"),
        ({"a": GROUP, "b": ~GROUP}, ValueError, "'b' .* collinear with 'a' and the intercept"),
        (np.c_[X, X.sum(1)].astype(np.float32), ValueError, "'x2' .* collinear with 'x0', 'x1'"),
        ({"a": GROUP, "b": np.full(N, 0.1)}, ValueError, "'b' .* is constant"),
        ({"a": GROUP, "b": np.arange(N) > 5}, ValueError, "'b' .* is constant"),
        ({"a": GROUP, "b": ["x", "y"] * (N // 2)}, TypeError, "'b' .* must hold real numbers.* Encode"),
        ([[x, "y"] for x in range(N)], TypeError, "'x1' .* must hold real numbers"),
        ({"a": np.arange(N).astype("M8[D]")}, TypeError, "'a' .* must hold real numbers"),
        ({"a": GROUP, "b": [*X[1:, 0], None]}, ValueError, f"scale.b must be finite.* at index {N - 1}"),
        ({"a": GROUP[1:]}, ValueError, f"each of the {N} observations, got {N - 1} in the column 'a'"),
        ({"a": GROUP, "b": GROUP[1:]}, ValueError, "equally long.* in 'b'"),
        ({"intercept": GROUP}, ValueError, "must not have a column 'intercept'"),
        (X[:, :0], ValueError, "must have a column"),
        (X[:, :, None], ValueError, r"shape \(observations, columns\)"),
    ],
)
def test_bad_columns_are_named(columns, error, message):
    with pytest.raises(error, match=message):
        Weibull.fit(LIVES, weights=np.arange(N) > 9, covariates={"scale": columns})


@pytest.mark.parametrize(
    ("law", "options", "message"),
    [
        (Weibull, {"covariates": {"mu": X}}, r"among \(shape, scale\), got 'mu'"),
        (Weibull, {"covariates": {"scale": X}, "fixed": {"scale": 1}}, "cannot be fixed and have covariates"),
        (Weibull, {"covariates": {"scale": X}, "fixed": {"scale.age": 1}}, "got 'scale.age'"),
        (d.ParetoDistribution, {"covariates": {"scale": X}}, "an end of the support"),
        (d.LaplaceDistribution, {"covariates": {"location": X}, "truncation": (-99, None)}, "has a corner"),
        (d.TriangularDistribution, {"covariates": {"mode": X}}, "has a corner"),
        (d.ExponentialDistribution, {"covariates": {"shift": X}, "shifted": True}, "an end of the support"),
        (d.BinomialDistribution, {"covariates": {"n": X}}, "a whole number"),
    ],
)
def test_what_cannot_have_covariates_is_refused(law, options, message):
    with pytest.raises(ValueError, match=message):
        law.fit(LIVES, **options)


@pytest.mark.parametrize(
    ("law", "name", "y", "options"),
    [
        (Bernoulli, "p", X[:, 0] > 3, {}),
        (Bernoulli, "p", (COUNTS[:, 0] > 1) | GROUP, {}),
        (Bernoulli, "p", (COUNTS[:, 0] > 1) & GROUP, {}),
        (Poisson, "rate", COUNTS[:, 0] * GROUP, {}),
        (GammaPoisson, "mu", COUNTS[:, 0] * ~GROUP, {}),
        (Weibull, "scale", LIVES, {"right_censored": GROUP}),
        (d.LogNormalDistribution, "mu", LIVES, {"left_censored": GROUP}),
        (Normal, "mu", TREND, {}),
    ],
)
def test_separated_data_have_no_maximum(law, name, y, options):
    with pytest.warns(RuntimeWarning, match="covariates separate"):
        fit = law.fit(y, covariates={name: X}, **options)
    assert not fit.converged
    assert np.isnan([*estimates(fit), *fit.law.mean, *fit.predict({name: X}).mean]).all()


def test_a_fit_whose_rows_leave_a_column_constant_spares_the_batch():
    weights = np.column_stack([GROUP, np.ones(N), ~GROUP, np.zeros(N)])
    assert Poisson.fit(COUNTS, weights=weights, covariates={"rate": X}).converged.tolist() == [0, 1, 0, 0]


def test_other_parameters_may_end_on_an_edge():
    even = np.round(3 * np.exp(TREND))
    poisson = Poisson.fit(even, covariates={"rate": X})
    for fit, edge in (
        (GammaPoisson.fit(even, covariates={"mu": X}), 0),
        (Poisson.fit(even, covariates={"rate": X}, zero_inflated=True), 0),
    ):
        assert_allclose(estimates(fit), [*estimates(poisson), edge], 1e-7)
        assert_allclose(errors(fit), [*errors(poisson), np.nan], 1e-4)
    y = TREND + np.cos(np.arange(N))
    normal = estimates(Normal.fit(y, covariates={"mu": X}))
    assert_allclose(estimates(d.TDistribution.fit(y, covariates={"location": X})), [np.inf, *normal], 1e-7)


def test_ends_and_corners_stand_beside_covariates():
    y = 2 * np.exp(LIVES / 10)
    fit = d.ParetoDistribution.fit(y, covariates={"shape": GROUP})
    shapes = [-np.log(np.log(y[rows] / y.min()).mean()) for rows in (~GROUP, GROUP)]
    assert_allclose(estimates(fit), [y.min(), shapes[0], shapes[1] - shapes[0]], 1e-7)
    fit = d.LaplaceDistribution.fit(REALS, covariates={"scale": GROUP})
    best = max(
        sum(-N / 2 * np.log(2 * np.e * abs(REALS[x] - at).mean()) for x in (GROUP, ~GROUP)) for at in REALS
    )
    assert fit.log_likelihood == pytest.approx(best)


def test_a_limit_law_keeps_its_slopes():
    y = np.exp(TREND) * (1.05 + np.cos(np.arange(N)))
    burr, weibull = (x.fit(y, covariates={"scale": X}) for x in (d.BurrDistribution, Weibull))
    shape, _, *slopes = estimates(weibull)
    assert_allclose(estimates(burr), [shape, np.inf, np.inf, *slopes], 1e-6)
    assert_allclose(burr.predict({"scale": X}).median, weibull.law.median, 1e-6)


def test_an_extreme_value_trend_is_the_peak_of_scipys_density():
    y = 50 * TREND + stats.genextreme.rvs(-0.2, size=N, random_state=np.random.default_rng(3))
    fit = d.GeneralizedExtremeValueDistribution.fit(y, covariates={"location": X})
    assert_peak(fit, lambda b: stats.genextreme.logpdf(y, -b[4], DESIGN @ b[:3], b[3]).sum())


def test_compare_gives_each_family_its_own_covariates():
    covariates, fixed = {"scale": X, "mu": X}, {"scale.x1": 0}
    first, second = compare(LIVES, [d.LogNormalDistribution, Weibull], covariates=covariates, fixed=fixed)
    assert_same(first, Weibull.fit(LIVES, covariates={"scale": X}, fixed=fixed))
    assert_same(second, d.LogNormalDistribution.fit(LIVES, covariates={"mu": X}))


def test_a_shift_is_the_peak_short_of_the_pole():
    y = 100 + 3 * np.random.default_rng(4).weibull(2, N)
    is_right, entry = y > 104, np.where(GROUP, y - 0.5, 0)
    time = np.where(is_right, np.maximum(104, entry + 0.1), y)
    fit = Weibull.fit(time, shifted=True, right_censored=is_right, truncation=(entry, None))

    def log_likelihood(b):
        law = stats.weibull_min(b[0], b[2], b[1])
        return (np.where(is_right, law.logsf(time), law.logpdf(time)) - law.logsf(entry)).sum()

    assert_peak(fit, log_likelihood)
    assert fit.law.support_lower_bound == fit.parameters["shift"]
    assert repr(fit).startswith("shifted Weibull fit")


def test_a_shift_beside_covariates_and_extra_zeros():
    y = np.where(np.arange(N) % 7, 5 + np.exp(TREND + (REALS - 3 * TREND) / 2), 0)
    fit = d.LogNormalDistribution.fit(y, shifted=True, zero_inflated=True, covariates={"mu": X})

    def log_likelihood(b):
        logs = stats.lognorm.logpdf(y, b[3], b[4], np.exp(DESIGN @ b[:3]))
        return np.where(y == 0, np.log(b[5]), np.log1p(-b[5]) + logs).sum()

    assert_peak(fit, log_likelihood)
    assert_allclose(pickle.loads(pickle.dumps(fit)).predict({"mu": X}).mean, fit.law.mean)


def test_a_shift_on_an_edge_at_a_pole_and_fixed():
    y = 7 + LIVES
    fit = d.ExponentialDistribution.fit(y, shifted=True)
    assert_allclose(estimates(fit), [y.mean() - y.min(), y.min()], 1e-9)
    assert np.isnan(fit.standard_errors["shift"])
    with pytest.warns(RuntimeWarning, match="did not converge"):
        assert not d.GammaDistribution.fit(7 + LIVES**3, shifted=True).converged
    assert_same(Weibull.fit(y, shifted=True, fixed={"shift": 7}), Weibull.fit(LIVES))
    for law in Normal, Poisson, d.BetaDistribution, d.ParetoDistribution:
        with pytest.raises(ValueError, match="shifted needs a family with a density from 0 to infinity"):
            law.fit(y, shifted=True)
