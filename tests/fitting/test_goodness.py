"""Tests of fit: their statistics, their simulated data and their p-values."""

import numpy as np
import pytest
from scipy import stats

from distlib import distributions as d
from distlib.checking import simulation
from distlib.checking.records import Records, kept_rows
from distlib.fitting import compare
from distlib.flat.chunks import computing_on
from distlib.random import Generator
from tests.fitting.test_fitting import FITTED, drawn

Normal, Weibull, Poisson = d.NormalDistribution, d.WeibullDistribution, d.PoissonDistribution
INF = np.inf


def between(x, visits):
    """Return the options for values that are only known to lie between two visits."""
    visits = np.broadcast_to(visits, (len(visits), *x.shape))
    visits = np.concatenate([np.zeros((1, *x.shape)), visits, np.full((1, *x.shape), INF)])
    after = (visits < x).sum(0)[None]
    return {
        "data": np.take_along_axis(visits, after - 1, 0)[0],
        "upper": np.take_along_axis(visits, after, 0)[0],
    }


def until(x, end):
    return {"data": np.minimum(x, end), "right_censored": x > end}


def late(x, r):
    entry = r.uniform(0, 8, x.shape)
    return until(x, entry + r.exponential(15, x.shape)) | {"truncation": (entry, INF), "weights": x > entry}


def partly(x, r):
    is_exact = r.random(x.shape) < 0.4
    return {
        k: np.where(is_exact, x, a) for k, a in between(x, r.uniform(1, 6, (5, *x.shape)).cumsum(0)).items()
    }


def regression(x, r):
    column = r.normal(size=(len(x), 1))
    return until(x * np.exp(column), r.exponential(30, x.shape)) | {"covariates": {"scale": column}}


# How lives of about 9 are recorded.
RECORDS = {
    "complete": lambda x, r: {"data": x},
    "one end": lambda x, r: until(x, 14),
    "random ends": lambda x, r: until(x, r.exponential(15, x.shape)),
    "detection limits": lambda x, r: {
        "data": np.maximum(x, c := r.choice([2, 5], x.shape)),
        "left_censored": x <= c,
    },
    "late entry": late,
    "window": lambda x, r: {"data": x, "truncation": (2, 25), "weights": (x > 2) & (x < 25)},
    "even bins": lambda x, r: {"data": x // 3 * 3, "upper": x // 3 * 3 + 3},
    "uneven bins": lambda x, r: between(x, np.array([2, 5, 7.5, 12, 20])[:, None, None]),
    "one visit": lambda x, r: between(x, r.uniform(0, 20, (1, *x.shape))),
    "two visits": lambda x, r: between(x, r.uniform(0, 12, (2, *x.shape)).cumsum(0)),
    "many visits": lambda x, r: between(x, r.exponential(3, (8, *x.shape)).cumsum(0)),
    "partly exact": partly,
    "regression": regression,
}


def lives(kind, r, shape, is_wrong):
    x = 10 * r.weibull(1.5, shape)
    # The wrong law is that of a weak and a strong population.
    x = np.where(r.random(shape) < 0.4, 4, 16) * r.weibull(6, shape) if is_wrong else x
    return Weibull.fit(**RECORDS[kind](x, r))


def counts(kind, r, shape, is_wrong):
    exposure = r.lognormal(0, 1, shape) if kind == "exposure" else np.ones(shape)
    x = r.poisson(3 * exposure * (r.gamma(2, 0.5, shape) if is_wrong else 1))
    if kind == "cut counts":
        return Poisson.fit(**until(x, 5), truncation=(1, INF), weights=x > 0)
    if kind == "extra zeros":
        return Poisson.fit(x * (r.random(shape) < 0.7), zero_inflated=True)
    return Poisson.fit(x, exposure=exposure)


def amounts(kind, r, shape, is_wrong):
    x = r.exponential(2, shape) if is_wrong else r.normal(0, 2, shape)
    if kind == "digits":
        return d.LogNormalDistribution.fit(np.vectorize(lambda a: float(f"{a:.1g}"))(np.exp(x / 2)))
    if kind == "ends":
        return d.UniformDistribution.fit(stats.norm.cdf(x / 2))
    if kind == "angles":
        return d.VonMisesDistribution.fit((x / 2 if is_wrong else r.vonmises(3, 2, shape)) % (2 * np.pi))
    return Normal.fit(x.round())


CASES = dict.fromkeys(RECORDS, lives) | dict.fromkeys(
    ["counts", "exposure", "cut counts", "extra zeros"], counts
)
CASES |= dict.fromkeys(["rounded", "digits", "ends", "angles"], amounts)


@pytest.mark.parametrize("name", ["ad", "ks", "cvm"])
def test_complete_data_give_the_textbook_statistic(name):
    r = np.random.default_rng(0)
    for x in r.normal(size=50), r.normal(size=50).round(1), np.append(r.normal(size=50), [60, -45]):
        fit = Normal.fit(x, fixed={"sigma": 1})
        known = {"loc": x.mean(), "scale": 1}
        expected = stats.goodness_of_fit(stats.norm, x, known_params=known, statistic=name, n_mc_samples=1)
        assert fit.goodness_of_fit(name, count=1, rng=0).statistic == pytest.approx(
            expected.statistic, rel=1e-9
        )
    values, repeats = np.unique(x := x[:50].round(), return_counts=True)
    tests = (
        own.goodness_of_fit(name, count=1) for own in (Normal.fit(x), Normal.fit(values, weights=repeats))
    )
    assert next(tests).statistic == pytest.approx(next(tests).statistic)


@pytest.mark.parametrize("kind", ["many visits", "late entry"])
def test_ranges_of_levels_give_the_integrals_of_their_definition(kind):
    r = np.random.default_rng(0)
    options = RECORDS[kind](10 * r.weibull(1.5, (30, 1)), r)
    fit = Weibull.fit(**options)[0]
    law, is_kept = stats.weibull_min(fit.law.shape, scale=fit.law.scale), options.get("weights", True)
    x, entry = options["data"], options.get("truncation", [0])[0]
    upper = np.where(options.get("right_censored", False), INF, options.get("upper", x))
    x, upper, entry, is_kept = np.broadcast_arrays(x, upper, entry, is_kept)
    first, last, start = (
        1 - law.sf(a[is_kept, None]) / law.sf(entry[is_kept].min()) for a in (x, upper, entry)
    )
    u = (np.arange(10**5) + 0.5) / 10**5

    def spread(first, last):
        return ((u - first) / np.maximum(last - first, 1e-300)).clip(0, 1).mean(0)

    gap = spread(first, last) - spread(start, 1)
    expected = len(first) * np.mean(gap**2 / (u * (1 - u))), len(first) * np.mean(gap**2), abs(gap).max()
    found = [fit.goodness_of_fit(name, count=1, rng=0).statistic for name in ("ad", "cvm", "ks")]
    assert found == pytest.approx(expected, rel=1e-3)


def test_known_laws_give_the_exact_p_value():
    x, count = np.random.default_rng(1).normal(size=25), 4000
    found = Normal.fit(x, fixed={"mu": 0, "sigma": 1}).goodness_of_fit("ks", count=count, rng=0).p_value
    assert abs(found - stats.kstest(x, "norm").pvalue) < 2 / np.sqrt(count)
    # Ties count as at least as far, which makes this the binomial test.
    fit = d.BernoulliDistribution.fit([0, 1], weights=[13, 7], fixed={"p": 0.5})
    assert abs(fit.goodness_of_fit(count=count, rng=0).p_value - stats.binomtest(7, 20).pvalue) < 2 / np.sqrt(
        count
    )


@pytest.mark.parametrize("kind", RECORDS)
def test_simulated_data_are_recorded_as_the_real_data_were(kind):
    def features(data):
        x, upper = np.broadcast_arrays(data.x, data.upper)
        first, last = np.exp(np.array(data.levels(real.named(values)))[:, 0])
        return [a.mean() for a in (x == upper, upper >= data.high, first == 0, last - first)]

    source = lives(kind, np.random.default_rng(0), (4000, 1), False)._source
    with computing_on("cpu"):
        given, values = kept_rows(source, 0), source.found.values
        real = Records.of(source.model, given)
        (block,) = simulation.Simulation(given, real, values[0], Generator(0)).blocks(2)
        if "weights" in block.arrays:
            rows = np.repeat(np.arange(block.shape[1]), block.arrays["weights"][0])
            block = block.each(lambda x: x[:1, rows] if x.shape[1] > 1 else x)._replace(shape=(1, rows.size))
        assert features(Records.of(source.model, block)) == pytest.approx(
            features(real), abs=2 / np.sqrt(4000)
        )


def test_p_values_are_uniform_under_the_null(long):
    for kind in CASES if long else ("late entry", "exposure"):
        check_uniform(kind, 240 if long else 40)


def check_uniform(kind, fits):
    p = (
        CASES[kind](kind, np.random.default_rng(0), (100, fits), False)
        .goodness_of_fit(count=19, rng=1)
        .p_value
    )
    # By the Dvoretzky-Kiefer-Wolfowitz inequality, chance leaves this gap once in a thousand at most.
    levels = np.arange(1, 21) / 20
    assert abs((p[:, None] <= levels).mean(0) - levels).max() < 1.95 / np.sqrt(fits), kind
    assert stats.binomtest(int((p <= 0.05).sum()), fits, 0.05).pvalue > 1e-3, kind


@pytest.mark.parametrize("kind", CASES)
def test_a_wrong_family_is_rejected(kind):
    test = CASES[kind](kind, np.random.default_rng(0), (600, 1), True)[0].goodness_of_fit(count=19, rng=1)
    assert (test.p_value, test.count) == (0.05, 19)
    assert bool(test.resolution) == (kind in ("rounded", "digits"))


def test_short_follow_up_from_many_ages_shows_a_wrong_hazard():
    r = np.random.default_rng(0)
    entry, law = r.uniform(0, 15, 500), stats.lognorm(0.4, scale=7)
    x = law.isf(law.sf(entry) * r.random(500))
    fit = Weibull.fit(**until(x, entry + 2), truncation=(entry, INF))
    assert fit.goodness_of_fit(count=19, rng=1).p_value == 0.05


def test_every_family_can_be_tested(long):
    for family in FITTED if long else (x for x in FITTED if len(x.cls._names) < 3):
        x, fixed = drawn(family, 60)
        test = family.cls.fit(x, fixed=fixed).goodness_of_fit(count=4, rng=1)
        assert 0 <= test.statistic < 5, family.name
        assert test.count >= 3, family.name


def test_a_table_of_a_billion_is_simulated_by_its_cells():
    r, edges = np.random.default_rng(0), np.array([0, 1, 2, 5, 10, INF])
    table = r.multinomial(10**9, np.diff(stats.lognorm(1, scale=3).cdf(edges)))
    for change, is_rejected in (0, False), (200_000, True):
        fit = d.LogNormalDistribution.fit(
            edges[:-1], upper=edges[1:], weights=table + change * (edges[1:] == 5)
        )
        assert (fit.goodness_of_fit(count=199, rng=1).p_value == 0.005) == is_rejected


def test_a_seed_gives_the_same_test_in_any_blocks(monkeypatch):
    fit = lives("partly exact", np.random.default_rng(0), (40, 2), False)
    whole = fit.goodness_of_fit(count=30, rng=3).p_value
    monkeypatch.setattr(simulation, "_BLOCK", 500)
    assert fit[1].goodness_of_fit(count=30, rng=Generator(3, threads=2)).p_value == whole[1]


def test_only_refits_with_a_maximum_count():
    # Many simulated trials have no failure.
    test = d.ExponentialDistribution.fit([0.5] + [1] * 9, right_censored=[0] + [1] * 9).goodness_of_fit(rng=1)
    assert stats.binomtest(int(test.count), 999, 1 - np.exp(-10 / 9.5)).pvalue > 1e-3
    batch = Normal.fit([[1, 1], [1, 2], [1, 4]]).goodness_of_fit(count=9, rng=1)
    assert np.isnan(batch.p_value).tolist() == [True, False]


def in_digits(r, shape):
    x = np.vectorize(lambda a: float(f"{a:.1g}"))(r.lognormal(0, 1, shape))
    x[0] = 1.27
    return d.LogNormalDistribution.fit(x)


def with_strays(r, shape):
    x = r.normal(50, 3, shape).round()
    x[:3] += [[0.5], [0.3], [-0.17]]
    return Normal.fit(x)


def claims(r, shape, is_rounded_first):
    x = (true := r.lognormal(7, 0.6, shape)).round(-2)
    seen = x if is_rounded_first else true
    options = {"right_censored": seen >= 2000, "weights": seen >= 500, "truncation": (500, INF)}
    return d.LogNormalDistribution.fit(x.clip(max=2000), **options)


# Each has the step that should be found.
ROUNDINGS = {
    "inches in mm": (2.54, lambda r, n: Normal.fit((r.normal(68, 3, n).round() * 2.54).round(1))),
    "inches in cm": (2.54, lambda r, n: Normal.fit((r.normal(68, 3, n).round() * 2.54).round())),
    "Celsius in Fahrenheit": (1.8, lambda r, n: Normal.fit((r.normal(15, 4, n).round() * 1.8 + 32).round())),
    "months in years": (
        1 / 12,
        lambda r, n: Weibull.fit(((20 * r.weibull(3, n)).round().clip(1) / 12).round(2)),
    ),
    "strays": (1, with_strays),
    "stray digits": (None, in_digits),
    "bounds after rounding": (100, lambda r, n: claims(r, n, True)),
    "bounds before rounding": (100, lambda r, n: claims(r, n, False)),
}


@pytest.mark.parametrize("kind", ROUNDINGS)
def test_the_true_family_is_not_rejected_for_its_rounding(kind, long):
    (step, fit), fits = ROUNDINGS[kind], 200 if long else 8
    test = fit(np.random.default_rng(0), (1000, fits)).goodness_of_fit(count=19, rng=1)
    assert stats.binomtest(int((~(test.p_value > 0.05)).sum()), fits, 0.05, "greater").pvalue > 1e-3
    assert step is None or test.resolution == pytest.approx(step, rel=0.02)


def test_ties_without_a_rounding_give_no_p_value():
    r = np.random.default_rng(0)
    x = r.normal(50, 8, 600)
    heaped = np.where(r.random(600) < 0.4, (x / 5).round() * 5, x.round())
    for tied in [0, 1, 1] * 30, heaped, np.log((x / 4).round()), np.append(x, [50] * 60):
        with pytest.warns(RuntimeWarning, match="ties that a continuous law cannot give"):
            assert np.isnan(Normal.fit(tied).goodness_of_fit(count=19, rng=1).p_value)


def test_a_long_tail_of_bins_is_refitted_by_its_cells():
    x = np.random.default_rng(0).lognormal(7.5, 1.2, 3000) // 100 * 100
    source = d.LogNormalDistribution.fit(x, upper=x + 100)._source
    with computing_on("cpu"):
        given = kept_rows(source, 0)
        own = simulation.Simulation(given, Records.of(source.model, given), source.found.values, Generator(0))
        (block,) = own.blocks(3)
    assert block.shape[1] < 400
    assert block.arrays["weights"].sum(1).tolist() == [3000] * 3


def test_a_row_that_says_nothing_changes_no_p_value():
    x = np.random.default_rng(0).weibull(2, 50)
    fits = Weibull.fit(x), Weibull.fit(np.append(x, 0), right_censored=np.arange(51) == 50)
    assert abs(np.diff([fit.goodness_of_fit(rng=1).p_value for fit in fits])[0]) < 3 / np.sqrt(999)


def test_data_too_large_to_copy_that_have_changed_are_refused():
    fit = Normal.fit(x := np.linspace(1, 2, 2**20 + 1))
    x[0] = 0
    for check in fit.goodness_of_fit, lambda: fit.bootstrap(2), lambda: fit.empirical:
        with pytest.raises(ValueError, match="the data have changed since the fit"):
            check()


def test_bad_calls_leave_the_generator_alone():
    x, rng = [1.0, 2.0, 4.0], Generator(1)
    with pytest.raises(ValueError, match="statistic must be one of 'ad', 'ks', 'cvm', got 'chi'"):
        Normal.fit(x).goodness_of_fit("chi", rng=rng)
    with pytest.raises(ValueError, match=r"weights must be whole numbers .* got 0.5 at index 1"):
        Normal.fit(x, weights=[1, 0.5, 2]).goodness_of_fit(rng=rng)
    with pytest.raises(TypeError, match="needs a fit of a family on the line"):
        d.CategoricalDistribution.fit(x).goodness_of_fit(rng=rng)
    with pytest.raises(ValueError, match="weights must sum to at most"):
        Poisson.fit(x, exposure=x, weights=1e9).goodness_of_fit(rng=rng)
    assert rng.position == 0


def test_compare_shows_p_values_and_shares_out_covariates():
    r = np.random.default_rng(0)
    column = r.normal(size=(100, 1))
    x, families = r.lognormal(column[:, 0]), [d.ExponentialDistribution, d.LogNormalDistribution]
    with pytest.raises(ValueError, match=r"ExponentialDistribution has none: add .* for one of \['scale'\]"):
        compare(x, families, covariates={"mu": column})
    ranked = compare(x, families, covariates={"mu": column, "scale": column}, p_values=True, rng=1)
    assert [list(fit.parameters)[1] for fit in ranked] == ["mu.x0", "scale.x0"]
    assert ranked.p_values[0] == families[1].fit(x, covariates={"mu": column}).goodness_of_fit(rng=1).p_value
    assert [line.split()[-1] for line in repr(ranked).splitlines()[::2]] == [
        "p-value",
        f"{ranked.p_values[1]:.3f}",
    ]
    with pytest.raises(ValueError, match="covariates must name parameters"):
        compare(x, families, covariates={"mean_life": column})
