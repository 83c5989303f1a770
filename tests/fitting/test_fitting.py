"""Fits reach the maximum, know their errors, and say when there is none."""

import math

import attrs
import mpmath as mp
import numpy as np
import pytest
from scipy import optimize, special, stats

from distlib import distributions as d
from distlib.core.arrays import is_on_gpu
from distlib.dispatch.domains import FINITE, POSITIVE, PROBABILITY
from distlib.dispatch.intake import to_host
from distlib.model import Parameter, parameter
from distlib.model import family as declared
from distlib.parameters.tree import rebuilt
from distlib.random import Generator
from tests.helpers.families import BY_NAME, FAMILIES
from tests.helpers.oracle.likelihood import log_likelihood, newton

INF = math.inf
FITTED = [family for family in FAMILIES if not all(x.whole for x in family.cls._domains.values())]
# The parameters that are an end of the support, or a corner of the density.
IRREGULAR = {
    "Uniform": ("low", "high"),
    "LogUniform": ("low", "high"),
    "Pareto": ("scale",),
    "GeneralizedPareto": ("location",),
    "TruncatedNormal": ("low", "high"),
    "Laplace": ("location",),
    "Triangular": ("mode",),
    "Trapezoidal": ("b", "c"),
}
# With few observations, these often have no maximum unless one parameter is known.
WEAK = {"NoncentralF": "df1"}
# The table's first zeta law is nearly always 1.
CLEARER = {"Zeta": (2.0,)}


def named(families):
    return pytest.mark.parametrize("family", families, ids=lambda family: family.name)


def drawn(family, shape):
    """Return draws, and the parameters that must be fixed."""
    law = family(CLEARER.get(family.name), Generator(2026))
    known = [name for name, x in law._domains.items() if x.whole or name == WEAK.get(family.name)]
    return law.sample(shape), {name: getattr(law, name) for name in known}


def fit_on(device, cls, x, *arguments, **options):
    """Fit data that is on a device, and bring the result to the host."""
    if device.name == "cpu":
        return cls.fit(x, *arguments, **options)
    fit = cls.fit(device.put(x), *arguments, **options)
    assert is_on_gpu(fit.log_likelihood)
    return attrs.evolve(fit, law=rebuilt(fit.law, lambda x, _: to_host(x)), device="cpu")


def assert_is_maximum(family, fit, *observations, skipped=(), **options):
    assert fit.converged
    every = fit.law._parameters()
    names = [name for name, x in fit.standard_errors.items() if x > 0 and name not in skipped]

    def function(*values):
        parameters = every | dict(zip(names, values, strict=True))
        return log_likelihood(family, parameters.values(), *observations, **options)

    values, errors = ([given[name] for name in names] for given in (fit.parameters, fit.standard_errors))
    with mp.workdps(30):
        assert fit.log_likelihood == pytest.approx(float(function(*values)), rel=1e-10)
    if names:
        step, covariance = newton(function, values, errors)
        assert (abs(step) <= 1e-8 * np.maximum(np.abs(values), errors)).all()
        if not set(skipped) & set(family.cls._search.kinks):
            places = [list(fit.parameters).index(name) for name in names]
            scale = np.outer(errors, errors)
            # Along a ridge, the score is a difference of terms that are larger by the ridge's length.
            allowed = 1e-4 + 1e-8 * np.linalg.cond(covariance / scale) ** 0.5
            np.testing.assert_allclose(
                fit.covariance[np.ix_(places, places)] / scale, covariance / scale, atol=allowed
            )


def tallied(x):
    """Round to a few values with their frequencies, which the oracle can afford."""
    ordered = np.sort(x)
    ranks = np.unique((stats.beta(0.5, 0.5).ppf((np.arange(16) + 0.5) / 16) * x.size).astype(int))
    edges = np.concatenate([[0], (ranks[1:] + ranks[:-1]) // 2, [x.size]])
    return ordered[ranks], np.diff(edges)


def binned(family, size):
    """Return exact, right-, left- and interval-censored observations, with weights, and a window."""
    draws, fixed = drawn(family, size)
    low, high = np.quantile(draws, [0.01, 0.995], method="nearest")
    x, weights = tallied(draws[(draws >= low) & (draws <= high)].astype(float))
    lower, upper = x.copy(), x.copy()
    lower[2], upper[-3] = -INF, INF
    lower[6], upper[6] = x[5] - family.is_discrete, x[7]
    lower[-3] -= family.is_discrete
    return lower, upper, weights, (low, high), fixed


@named(FITTED)
def test_the_estimates_are_the_maximum(family, device):
    draws, fixed = drawn(family, 4000)
    x, weights = tallied(draws)
    fit = fit_on(device, family.cls, x, weights=weights, fixed=fixed)
    assert_is_maximum(family, fit, x, weights=weights, skipped=IRREGULAR.get(family.name, ()))
    assert fit.log_likelihood >= weights @ family(CLEARER.get(family.name)).log_density(x)
    repeated = fit_on(device, family.cls, np.repeat(x, weights), fixed=fixed)
    for name, value in fit.parameters.items():
        assert repeated.parameters[name] == pytest.approx(value, rel=1e-8)
        assert repeated.standard_errors[name] == pytest.approx(
            fit.standard_errors[name], rel=1e-4, nan_ok=True
        )
    assert repeated.bic == pytest.approx(len(fit.parameters) * math.log(4000) - 2 * fit.log_likelihood)


@named([family for family in FITTED if family.name not in ("Bernoulli", "Trapezoidal")])
def test_censored_and_truncated(family, device):
    lower, upper, weights, (low, high), fixed = binned(family, 4000)
    # Truncation hides the ends of a support.
    window = None if family.name in IRREGULAR or family.name == "VonMises" else (low, high)
    fit = fit_on(device, family.cls, lower, upper=upper, weights=weights, truncation=window, fixed=fixed)
    if window:
        window = (low - family.is_discrete, high)
        lower, upper = np.where(lower == upper, lower, np.maximum(lower, window[0])), np.minimum(upper, high)
    skipped = IRREGULAR.get(family.name, ())
    assert_is_maximum(family, fit, lower, upper, weights=weights, window=window, skipped=skipped)


@named(FITTED)
def test_a_fit_in_a_batch_is_the_same_fit_alone(family, device):
    x, fixed = drawn(family, (40, 2, 2))
    x[:, 0, 1] = x[0, 0, 1]
    batch = fit_on(device, family.cls, x, fixed=fixed)
    assert batch.law.batch_shape == batch.converged.shape == (2, 2)
    alone = fit_on(device, family.cls, x[:, 1, :1], fixed=fixed)[0]
    for own, other in ((batch[1, 0], alone), (batch[1][0], alone)):
        np.testing.assert_equal((own.parameters, own.covariance), (other.parameters, other.covariance))
        np.testing.assert_equal(own.law._parameters(), other.law._parameters())
        np.testing.assert_equal((own.log_likelihood, own.converged), (other.log_likelihood, other.converged))
    # These have no scale, with which to close in on the constant.
    is_tied = "noncentrality" in batch.parameters or family.name == "F"
    if not family.is_discrete and len(batch.parameters) > 1 and not is_tied:
        assert not batch.converged[0, 1]


@pytest.mark.parametrize(
    ("name", "offset", "unit"),
    [
        (name, 0, unit)
        for name in ("Weibull", "Gamma", "Burr", "Rice", "Pareto")
        for unit in (2.0**-700, 2.0**700)
    ]
    + [
        (name, offset, unit)
        for name in ("Normal", "T", "Gumbel", "GeneralizedExtremeValue", "SkewNormal", "Triangular", "Levy")
        for offset, unit in ((2.0**33, 1), (0, 2.0**-700), (-(2.0**740), 2.0**707))
    ],
)
def test_units_and_offsets_do_not_matter(name, offset, unit, device):
    x = np.round(drawn(family := BY_NAME[name], 300)[0] * 2**16) / 2**16
    plain, moved = fit_on(device, family.cls, x), fit_on(device, family.cls, offset + unit * x)
    assert plain.converged
    assert moved.converged
    for key, value in plain.parameters.items():
        shift = offset if key in ("mu", "location", "low", "mode", "high") else 0
        factor = 1 if key in ("shape", "df", "c", "k") else unit
        assert moved.parameters[key] == pytest.approx(
            shift + factor * value, rel=1e-15 if shift else 1e-9, abs=0
        )
        assert moved.standard_errors[key] / factor == pytest.approx(
            plain.standard_errors[key], rel=1e-3, nan_ok=True
        )


@pytest.mark.parametrize(
    ("name", "x"),
    [
        ("Gamma", [1e-12, 1e-7, 0.003, 0.2, 1.5]),
        ("Gamma", [9999999, 10000000, 10000001]),
        ("Weibull", [1e9 + 1, 1e9 + 2, 1e9 + 7]),
        ("LogNormal", [1e9 + 1, 1e9 + 2, 1e9 + 7]),
        ("InverseGaussian", [1e9 + 1, 1e9 + 2, 1e9 + 7]),
        ("Nakagami", [99999, 100000, 100002]),
        ("InverseGamma", [99999, 100000, 100002]),
        ("Weibull", [1e-200, 1e-30, 1.0, 1e100]),
        ("Beta", [1e-250, 1e-20, 0.5, 1 - 1e-15]),
        ("Beta", [0.299999, 0.3, 0.300002]),
        ("VonMises", [3.14, -3.14, 3.1415]),
        ("Logistic", [0, 1, 2, 3, 1e12]),
        ("Cauchy", [0, 1, 2, 4, 1e100]),
        ("GammaPoisson", [0, 0, 0, 1, 10**12]),
    ],
)
def test_hard_data(name, x, device):
    fit = fit_on(device, BY_NAME[name].cls, x)
    if name == "VonMises":
        x = np.array(x) + 2 * np.pi * np.round((fit.law.mu - np.array(x)) / (2 * np.pi))
    assert_is_maximum(BY_NAME[name], fit, x)


@pytest.mark.parametrize("width", [1e-3, 1e-9])
def test_narrow_intervals_do_not_cancel(width, device):
    x = np.array([0.3, 1.1, 1.7, 2.9, 6.0])
    assert_is_maximum(BY_NAME["Gamma"], fit_on(device, d.GammaDistribution, x, upper=x + width), x, x + width)


def test_intervals_whose_probability_underflows(device):
    fit = fit_on(device, d.NormalDistribution, [40], upper=[41], fixed={"mu": 0, "sigma": 1})
    assert fit.log_likelihood == pytest.approx(float(mp.log(mp.ncdf(-40) - mp.ncdf(-41))), rel=1e-14)
    assert (fit.parameters, fit.converged, fit.covariance.shape) == ({}, True, (0, 0))
    x = np.array([2000.5, 2001, 2004])
    fit = fit_on(device, d.ExponentialDistribution, x, right_censored=[0, 0, 1], truncation=(2000, INF))
    assert fit.law.scale == pytest.approx(5.5 / 2, rel=1e-10)


@pytest.mark.parametrize(
    ("name", "x", "options", "expected"),
    [
        ("Poisson", [0, 0, 0], {}, {"rate": 0}),
        ("Bernoulli", [True, True], {}, {"p": 1}),
        ("Binomial", [3, 5], {"fixed": {"n": [3, 5]}}, {"p": 1}),
        ("Geometric", [0, 0], {}, {"p": 1}),
        ("Poisson", [0, 2], {"left_censored": [0, 1]}, {"rate": 0}),
        ("GammaPoisson", [2, 3, 3, 4], {}, {"dispersion": 0}),
        ("Poisson", [0, 1, 1, 2, 2], {"zero_inflated": True}, {"zero_probability": 0}),
        ("T", [-1, -0.5, 0, 0.6, 1], {}, {"df": INF}),
        ("Rice", [0.1, 0.2, 0.3, 0.5, 4], {}, {"nu": 0}),
        ("FoldedNormal", [0.1, 0.2, 0.3, 0.5, 4], {}, {"mu": 0}),
        ("Skellam", [0, 1, 2, 2, 3], {}, {"rate2": 0}),
        ("Zipf", [2, 3, 3], {"fixed": {"n": 3}}, {"exponent": 0}),
        ("Uniform", [3, 1, 2], {}, {"low": 1, "high": 3}),
        ("Pareto", [3, 1.5, 2], {"right_censored": [1, 0, 0]}, {"scale": 1.5}),
        ("Triangular", [0, 0.01, 0.1, 0.3, 1], {}, {"low": 0, "mode": 0}),
    ],
)
def test_a_maximum_on_an_edge_is_converged_and_has_no_error(name, x, options, expected, device):
    fit = fit_on(device, BY_NAME[name].cls, x, **options)
    assert fit.converged is True
    assert {key: fit.parameters[key] for key in expected} == expected
    assert {key for key, error in fit.standard_errors.items() if np.isnan(error)} == set(expected)


@pytest.mark.parametrize(
    ("name", "x", "options"),
    [
        ("Normal", [2, 2, 2], {}),
        ("Normal", [2], {}),
        ("Uniform", [2, 2], {}),
        ("Gamma", [0.3, 0.3, 0.3], {"weights": [1, 2, 0.7], "right_censored": False}),
        ("Gamma", [0, 1, 2], {}),
        ("Weibull", [1, 2, 3], {"right_censored": True}),
        ("Weibull", [1, 2, 3], {"right_censored": [1, 1, 0]}),
        ("Exponential", [1, 2, 3], {"right_censored": True}),
        ("Exponential", [1, 2, 3], {"left_censored": True}),
        ("Exponential", [0, 0], {}),
        ("Poisson", [1, 2, 3], {"right_censored": True}),
        ("Uniform", [1, 2, 3], {"right_censored": True}),
        ("Laplace", [1, 2, 3], {"right_censored": True}),
        ("Normal", [1, 1], {"right_censored": [1, 0], "left_censored": [0, 1]}),
        ("Normal", [1, 1.5], {"upper": [2, 3]}),
        ("Poisson", [1, 2], {"right_censored": True, "zero_inflated": True}),
        ("Burr", [2, 2, 2], {}),
        ("Zeta", [1, 1], {}),
        ("Logarithmic", [1, 1], {}),
        ("SkewNormal", [2, 2], {}),
        ("GeneralizedPareto", [1, 2, 2.9, 2.99, 3], {"fixed": {"location": 0}}),
    ],
)
def test_without_a_maximum_a_fit_says_so(name, x, options, device):
    with pytest.warns(RuntimeWarning, match="did not converge") as caught:
        fit = fit_on(device, BY_NAME[name].cls, x, **options)
    assert caught[0].filename == __file__
    assert fit.converged is False
    assert np.isnan([*fit.parameters.values(), *fit.standard_errors.values()]).all()
    assert np.isnan([fit.log_likelihood, fit.aic, fit.bic]).all()
    assert np.isnan([fit.law.mean, fit.law.pdf(2), fit.law.cdf(2), fit.law.ppf(0.5), fit.law.entropy]).all()
    assert "NOT CONVERGED" in repr(fit)


@pytest.mark.parametrize("name", ["Normal", "Weibull", "Triangular", "Poisson"])
def test_an_empty_fit_in_a_batch_has_no_maximum(name, device):
    x = drawn(family := BY_NAME[name], (30, 3))[0]
    weights = np.ones((30, 1)) * [1, 0, 1]
    batch = fit_on(device, family.cls, np.where(weights, x, np.nan), weights=weights)
    assert batch.converged.tolist() == [True, False, True]
    assert np.isnan([*batch[1].parameters.values(), batch[1].aic, batch[1].bic, batch.law.mean[1]]).all()
    assert batch[2].parameters == fit_on(device, family.cls, x[:, 2], weights=weights[:, 2]).parameters
    assert fit_on(device, family.cls, x[:0]).converged.tolist() == [False] * 3


def test_kinks_are_searched_in_full():
    x = drawn(BY_NAME["Triangular"], 120)[0]

    def best_at(mode):
        def loss(gaps):
            low, high = x.min() - np.exp(gaps[0]), x.max() + np.exp(gaps[1])
            return -stats.triang.logpdf(x, (mode - low) / (high - low), low, high - low).sum()

        return -optimize.minimize(loss, [-2, -2]).fun

    assert d.TriangularDistribution.fit(x).log_likelihood >= max(map(best_at, np.sort(x)[:70:2])) - 1e-9


def test_a_trapezoids_corners_are_searched_together():
    # Here, moving one corner at a time from a start by quantiles stops 0.2 short.
    lines = (
        "-1.5 -1.2 -1.1 -1.0 -0.9 -0.9 -0.7 -0.4 -0.3 -0.3 0.2 0.2 0.3 0.4 0.5 0.7 0.8 1.0 1.2 1.4",
        "1.4 1.6 1.8 2.3 2.7 2.9 3.2 3.3 3.3 3.5 3.5 3.7 4.1 4.2 4.3 4.4 4.9 5.2 5.3 5.8",
    )
    x = np.array(" ".join(lines).split(), float)
    b, c = (x[places][:, None, None, None] for places in np.triu_indices(x.size))
    margins = np.append(1e-9, np.geomspace(0.02, 2, 14))[:, None]
    a, end = x[0] - margins[:, None], x[-1] + margins
    heights = np.minimum(np.minimum((x - a) / (b - a), (end - x) / (end - c)), 1) * 2 / (end + c - b - a)
    assert d.TrapezoidalDistribution.fit(x).log_likelihood >= np.log(heights).sum(-1).max()


def test_sums_that_overflow(device):
    for x in np.array([1, 1.5, 1.7]), np.array([-1.7, 1.7, 1.6]):
        fit = fit_on(device, d.NormalDistribution, x * 1e308)
        assert fit.parameters == pytest.approx({"mu": x.mean() * 1e308, "sigma": x.std() * 1e308}, rel=1e-14)


def test_laplace(device):
    fit = fit_on(device, d.LaplaceDistribution, [1, 2, 4, 9, 20])
    assert fit.parameters == {"location": 4, "scale": 5.2}
    assert list(fit.standard_errors.values()) == pytest.approx([5.2 / 5**0.5] * 2)
    assert fit_on(device, d.LaplaceDistribution, [1, 2, 10], weights=[1, 1, 3]).law.location == 10
    assert fit_on(device, d.LaplaceDistribution, [1, 2, 4, 9]).law.location == 3
    # Censoring above the median leaves it, and the scale is that of exponential lifetimes.
    fit = fit_on(device, d.LaplaceDistribution, [1, 2, 4, 9, 20], right_censored=[0, 0, 0, 0, 1])
    assert fit.parameters == pytest.approx({"location": 4, "scale": 26 / 4}, rel=1e-10)


def test_an_end_that_censoring_puts_between_observations(device):
    # The likelihood (high - 3) / high**3 is greatest at 4.5.
    fit = fit_on(device, d.UniformDistribution, [1, 2, 3], right_censored=[0, 0, 1], fixed={"low": 0})
    assert fit.parameters["high"] == pytest.approx(4.5, rel=1e-10)
    assert fit.standard_errors["high"] == pytest.approx((1 / 1.5**2 - 3 / 4.5**2) ** -0.5, rel=1e-6)


def test_the_highest_of_several_peaks(device):
    x, grid = np.array([-30, -29.9, -29.8, 0, 5, 9, 20.0]), np.linspace(-40, 30, 7001)
    best = grid[stats.cauchy.logpdf(x[:, None], grid, 0.1).sum(0).argmax()]
    assert fit_on(device, d.CauchyDistribution, x, fixed={"scale": 0.1}).law.location == pytest.approx(
        best, abs=0.01
    )


@pytest.mark.parametrize("name", ["Normal", "Weibull", "Gamma", "T", "GammaPoisson", "Laplace"])
@pytest.mark.parametrize("is_censored", [False, True])
def test_intervals_cover(name, is_censored):
    fits = 150 if name == "Laplace" and is_censored else 600
    family, (x, _) = BY_NAME[name], drawn(BY_NAME[name], (400, fits))
    limit = family().ppf(0.85)
    options = {"right_censored": x > limit} if is_censored else {}
    fit = family.cls.fit(np.minimum(x, limit) if is_censored else x, **options)
    assert fit.converged.all()
    for key, (low, high) in fit.interval(0.95).items():
        truth = getattr(family(), key)
        covered = np.count_nonzero((low <= truth) & (truth <= high))
        # The intervals are exact only in the limit, which is given one and a half points.
        assert stats.binom.ppf(1e-4, fits, 0.935) <= covered <= stats.binom.isf(1e-4, fits, 0.965)
        assert not (low < family.cls._domains[key].low).any()


def test_exposure_and_zero_inflation(device):
    rng = Generator(2026)
    exposure = d.UniformDistribution(rng, 0.2, 5).sample(500)
    x = d.GammaPoissonDistribution(rng, 2 * exposure, 0.5).zero_inflated(0.3).sample()
    assert fit_on(device, d.PoissonDistribution, x, exposure=exposure).law.rate == pytest.approx(
        x.sum() / exposure.sum()
    )
    fit = fit_on(device, d.GammaPoissonDistribution, x, exposure=exposure, zero_inflated=True)

    def loss(values):
        mu, dispersion, zeros = values
        mass = stats.nbinom.pmf(x, 1 / dispersion, 1 / (1 + mu * exposure * dispersion))
        return -np.log((1 - zeros) * mass + zeros * (x == 0)).sum()

    best = optimize.minimize(
        loss, [2, 0.5, 0.3], method="Nelder-Mead", options={"xatol": 1e-8, "fatol": 1e-12}
    )
    assert fit.parameters == pytest.approx(
        dict(zip(("mu", "dispersion", "zero_probability"), best.x, strict=True))
    )
    assert fit.log_likelihood == pytest.approx(-best.fun, rel=1e-12)
    assert fit.law.mean == pytest.approx(best.x[0] * (1 - best.x[2]))


@named([family for family in FITTED if family.is_discrete])
def test_a_window_that_hides_nothing_changes_nothing(family):
    x, fixed = drawn(family, 200)
    low = min(family().support_lower_bound, x.min())
    plain, windowed = (family.cls.fit(x, fixed=fixed, truncation=window) for window in (None, (low, INF)))
    assert windowed.log_likelihood == pytest.approx(plain.log_likelihood, rel=1e-12)


def test_counts_that_are_only_known_to_be_zero_or_not(device):
    fit = fit_on(device, d.PoissonDistribution, [0, 0, 0, 0], right_censored=[0, 0, 0, 1])
    assert fit.law.rate == pytest.approx(-math.log(3 / 4), rel=1e-10)


def test_truncation_and_fixed_values_by_observation(device):
    x, entry, n = np.array([3.0, 5, 9]), np.array([1, 0, 4]), np.array([4, 10, 30])
    assert fit_on(device, d.ExponentialDistribution, x, truncation=(entry, INF)).law.scale == pytest.approx(
        4, rel=1e-12
    )
    fit = fit_on(device, d.BinomialDistribution, np.stack([x, n - x]), axis=1, fixed={"n": n})
    np.testing.assert_allclose(fit.parameters["p"], [17 / 44, 27 / 44])
    np.testing.assert_allclose(fit.standard_errors["p"], (17 * 27 / 44**3) ** 0.5, rtol=1e-7)
    np.testing.assert_allclose(fit[0].law.mean, n * 17 / 44)
    fit = fit_on(device, d.NormalDistribution, x, fixed={"sigma": n})
    assert fit.parameters == pytest.approx({"mu": np.average(x, weights=1 / n**2)}, rel=1e-12)


class TestMixtures:
    NORMALS = (d.NormalDistribution, d.NormalDistribution)

    @staticmethod
    def draws(size, *laws, weights=None):
        return d.MixtureDistribution(Generator(2026), laws, weights).sample(size)

    def test_two_normals_against_mpmath(self, device):
        x = self.draws(80, d.NormalDistribution(), d.NormalDistribution(mu=4, sigma=2), weights=[2, 1])
        fit = fit_on(device, d.MixtureDistribution, x, self.NORMALS)

        def function(a, s, b, t, w):
            return mp.fsum(mp.log(w * mp.npdf(y, a, s) + (1 - w) * mp.npdf(y, b, t)) for y in x)

        values, errors = (
            np.hstack(list(given.values()))[:5] for given in (fit.parameters, fit.standard_errors)
        )
        step, covariance = newton(function, values, errors)
        assert (abs(step) < 1e-8 * errors).all()
        np.testing.assert_allclose(fit.covariance[:5, :5], covariance, atol=1e-6)
        assert fit.covariance[5, 4] == pytest.approx(-covariance[4, 4], rel=1e-5)
        assert fit.aic == pytest.approx(10 - 2 * fit.law.log_density(x).sum())
        assert fit_on(device, d.MixtureDistribution, x, self.NORMALS).law == fit.law

    @pytest.mark.parametrize(
        ("laws", "weights", "size"),
        [
            ([d.NormalDistribution(), d.NormalDistribution(sigma=6)], [0.8, 0.2], 600),
            ([d.NormalDistribution(), d.NormalDistribution(mu=9, sigma=0.3)], [0.98, 0.02], 10_000),
            ([d.NormalDistribution(mu=mu) for mu in (0, 5, 30)], [0.6, 0.3, 0.1], 600),
            ([d.LogNormalDistribution(mu=3, sigma=0.3), d.ExponentialDistribution()], [0.4, 0.6], 600),
            ([d.PoissonDistribution(rate=1), d.PoissonDistribution(rate=9)], [0.5, 0.5], 600),
            ([d.NormalDistribution(mu=5, sigma=0.2), d.LaplaceDistribution(scale=2)], [0.7, 0.3], 60),
        ],
    )
    def test_the_fit_is_at_least_as_likely_as_the_truth(self, laws, weights, size):
        x = self.draws(size, *laws, weights=weights)
        fit = d.MixtureDistribution.fit(x, [type(law) for law in laws])
        gain = fit.log_likelihood - d.MixtureDistribution(None, laws, weights).log_density(x).sum()
        assert fit.converged
        assert 0 <= 2 * gain < stats.chi2.isf(1e-5, 3 * len(laws))

    def test_a_bare_name_is_fixed_in_every_component(self, device):
        x = self.draws(200, *(d.BinomialDistribution(n=10, p=p) for p in (0.2, 0.7)))
        fit = fit_on(device, d.MixtureDistribution, x, [d.BinomialDistribution] * 2, fixed={"n": 10})
        assert [(law.n, round(law.p, 1)) for law in fit.law.components] == [(10, 0.2), (10, 0.7)]

    def test_with_extra_zeros(self, device):
        laws = d.PoissonDistribution(rate=4), d.PoissonDistribution(rate=30)
        x = d.MixtureDistribution(Generator(2026), laws, [3, 1]).zero_inflated(0.2).sample(500)
        fit = fit_on(device, d.MixtureDistribution, x, [d.PoissonDistribution] * 2, zero_inflated=True)
        assert list(fit.parameters)[2:] == ["zero_probability", "weights"]
        assert (abs(fit.parameters["weights"] - [0.75, 0.25]) < 5 * fit.standard_errors["weights"]).all()

    def test_a_component_does_not_collapse(self, device):
        x = np.append(self.draws(100, d.NormalDistribution(), d.NormalDistribution(mu=6)), [14, 14])
        fit = fit_on(device, d.MixtureDistribution, x, self.NORMALS)
        assert fit.converged
        assert min(law.sigma for law in fit.law.components) > 0.5
        with pytest.warns(RuntimeWarning, match="did not converge"):
            law = fit_on(device, d.MixtureDistribution, [1, 1, 1, 5, 5], self.NORMALS).law
        assert np.isnan([law.mean, law.pdf(1), law.cdf(1), law.ppf(0.5)]).all()

    def test_censored_in_a_batch_with_fixed_parts(self, device):
        x = self.draws((300, 2), d.NormalDistribution(), d.NormalDistribution(mu=5))
        options = {"fixed": {"components[0].mu": 0, "weights": [1, 1]}}
        batch = fit_on(
            device, d.MixtureDistribution, np.minimum(x, 6), self.NORMALS, right_censored=x > 6, **options
        )
        alone = fit_on(
            device,
            d.MixtureDistribution,
            np.minimum(x[:, 1], 6),
            self.NORMALS,
            right_censored=x[:, 1] > 6,
            **options,
        )
        assert batch[1].parameters == alone.parameters
        assert list(alone.parameters) == ["components[0].sigma", "components[1].mu", "components[1].sigma"]
        assert abs(alone.parameters["components[1].mu"] - 5) < 5 * alone.standard_errors["components[1].mu"]


@declared
class OwnLogistic(d.ContinuousDistribution):
    centre: Parameter = parameter(FINITE)
    width: Parameter = parameter(POSITIVE)

    def log_density(self, x):
        z = abs(x - self.centre) / self.width
        return -z - 2 * np.log1p(np.exp(-z)) - np.log(self.width)


@pytest.mark.parametrize(("unit", "options"), [(1, {"right_censored": np.arange(30) < 2}), (1e6, {})])
def test_a_users_own_law(unit, options):
    x = unit * drawn(BY_NAME["Logistic"], 30)[0]
    own, known = OwnLogistic.fit(x, **options), d.LogisticDistribution.fit(x, **options)
    assert list(own.parameters.values()) == pytest.approx(list(known.parameters.values()), rel=1e-8)
    np.testing.assert_allclose(own.covariance / unit**2, known.covariance / unit**2, atol=1e-5)


@declared
class OwnShiftedGamma(d.ContinuousDistribution):
    start: Parameter = parameter(FINITE)
    scale: Parameter = parameter(POSITIVE)
    shape: Parameter = parameter(POSITIVE)

    @property
    def support_lower_bound(self):
        return self.start

    def log_density(self, x):
        z = (x - self.start) / self.scale
        return special.xlogy(self.shape - 1, z) - z - special.gammaln(self.shape) - np.log(self.scale)


@declared
class OwnParabola(d.ContinuousDistribution):
    width: Parameter = parameter(POSITIVE)

    @property
    def support_lower_bound(self):
        return -self.width / 2

    @property
    def support_upper_bound(self):
        return self.width / 2

    def log_density(self, x):
        return np.log(1.5 / self.width) + np.log1p(-((2 * x / self.width) ** 2))


def test_a_users_own_law_whose_support_moves():
    x = np.random.default_rng(0).gamma(3, 2, 40) - 6
    fit = OwnShiftedGamma.fit(x, fixed={"shape": 1})
    assert fit.parameters == pytest.approx({"start": x.min(), "scale": x.mean() - x.min()})
    expected = stats.gamma.logpdf(x, *stats.gamma.fit(x, f0=3)).sum()
    assert OwnShiftedGamma.fit(x, fixed={"shape": 3}).log_likelihood == pytest.approx(expected, abs=1e-6)
    best = optimize.minimize_scalar(
        lambda width: -stats.beta.logpdf(x, 2, 2, -width / 2, width).sum(), bounds=(2 * abs(x).max(), 99)
    )
    assert OwnParabola.fit(x).parameters["width"] == pytest.approx(best.x, rel=1e-5)


@declared
class OwnTrials(d.DiscreteDistribution):
    p: Parameter = parameter(PROBABILITY)
    support_lower_bound = 1

    def log_density(self, x):
        return np.log(self.p) + (x - 1) * np.log1p(-self.p)


def test_a_users_density_is_not_read_outside_its_support():
    fit = OwnTrials.fit([0, 0, 0, 1, 2, 2, 3, 7], zero_inflated=True)
    assert fit.parameters == pytest.approx({"p": 1 / 3, "zero_probability": 3 / 8})
    x = np.append(np.linspace(-60, -40, 20), 2 + stats.expon.ppf(np.arange(20) / 20))
    fit = d.MixtureDistribution.fit(
        x, [d.NormalDistribution, OwnShiftedGamma], fixed={"shape": 1, "start": 2}
    )
    assert fit.parameters["components[1].scale"] == pytest.approx(x[20:].mean() - 2)


@declared
class Gompertz(d.ContinuousDistribution):
    shape: Parameter = parameter(POSITIVE)
    rate: Parameter = parameter(POSITIVE)
    support_lower_bound = 0

    def log_density(self, x):
        return np.log(self.shape * self.rate) + self.rate * x - self.shape * np.expm1(self.rate * x)


@pytest.mark.parametrize("unit", [1e-3, 1, 12, 365])
def test_a_users_rate_in_any_unit(unit):
    years = stats.gompertz.rvs(0.001, scale=12.5, size=300, random_state=1)
    shape, _, scale = stats.gompertz.fit(years, 0.001, floc=0, scale=12.5)
    assert Gompertz.fit(years * unit).parameters == pytest.approx(
        {"shape": shape, "rate": 1 / scale / unit}, rel=1e-3
    )
