"""The derivatives of each family's moments, entropy, mode and divergence against mpmath."""

import mpmath as mp
import numpy as np
import pytest

from distlib.core.storage import FLOAT64, STORAGES
from distlib.dispatch.intake import to_host
from distlib.gradients.calls import Call
from tests.helpers.families import BY_NAME, INF, every_family
from tests.helpers.oracle import summaries
from tests.helpers.oracle.differences import partial

BOUND = 1e-8
MOMENTS = ("mean", "variance", "standard_deviation", "skewness", "excess_kurtosis")
# The ends of domains, ties, and both sides of each seam between methods.
HARD = {
    "Beta": [(1e-3, 1e-3), (2, 2), (1e6, 1e-3)],
    "BetaBinomial": [(5, 2, 2)],
    "Binomial": [(0, 0.5), (10**6, 0.2)],
    "Burr": [(5, 1, 2), (100, 0.05, 1), (2, 1e4, 1), (1e4, 3, 1), (1e12, 3, 1)],
    "F": [(10, 10), (1e5, 1e6)],
    "FoldedNormal": [(-2, 1), (4, 1)],
    "Gamma": [(1e-4, 2), (15.9, 1), (1e9, 2)],
    "GammaPoisson": [(3, 0)],
    "GeneralizedExtremeValue": [(0, 1, 0), (1, 2, 1e-9), (1, 2, -3), (1, 2, 0.24), (0, 1, -0.06)],
    "GeneralizedPareto": [(0, 1, 0), (1, 2, -3)],
    "InverseGamma": [(1e-3, 1), (1e7, 2)],
    "InverseGaussian": [(1, 1e-9), (1, 240), (1, 260), (1, 1e8)],
    "Logarithmic": [(1e-9,), (0.049,)],
    "LogLogistic": [(4.01, 1), (1e4, 2)],
    "LogNormal": [(1, 1e-6), (-3, 5)],
    "LogUniform": [(1, 1 + 1e-9), (1, 1.0001), (1, 7), (1, 8), (1e-10, 1e10)],
    "Nakagami": [(0.01, 2), (7, 1), (9, 1), (1e5, 3), (1e12, 3)],
    "NegativeBinomial": [(1e6, 0.3)],
    "NoncentralT": [(5, 0)],
    "Poisson": [(1e6,)],
    "Rice": [(11.9, 1), (12.1, 1)],
    "SkewNormal": [(0, 1, 0), (0, 1, -100)],
    "T": [(1e9, 1, 2), (0.5, 0, 1), (4.01, 0, 1)],
    "TruncatedNormal": [(2, 0.02, 0, 1), (0, 1, -9, 12), (0, 1, 0, INF), (1e6, 1, 1e6 - 1, 1e6 + 2)],
    "VonMises": [(0, 299), (0, 301)],
    "Weibull": [(0.05, 2), (15, 1), (17, 1), (1e6, 3), (1e12, 3)],
    "Zeta": [(1.01,), (5.1,), (25,)],
    "Zipf": [(20, 0)],
}
# The oracle integrates these to about twenty digits, so their differences need long steps.
INTEGRATED = ("FoldedNormal", "JohnsonSU", "Noncentral", "Rice", "Skellam", "SkewNormal", "VonMises")


def slopes(family, member, row, places, put=np.asarray):
    call = Call(",".join([family.name] * (1 + (member == "kl_divergence"))), member)
    found = call.slopes([put(np.array([x], float)) for x in row], places, "float64")
    return [np.ravel(to_host(x))[0] for x in found]


def real_places(family, row):
    domains = [*family.cls._domains.values()] * 2
    return [
        i for i, (x, domain) in enumerate(zip(row, domains, strict=False)) if not domain.whole and x < INF
    ]


def exact_summaries(family, row):
    return (family.summaries or getattr(summaries, family.snake_name))(*row)


def compare(family, row, members, exact, step=1e-25, floor=1e-30):
    places, domains = real_places(family, row), [*family.cls._domains.values()] * 2
    found = {member: slopes(family, member, row, places) for member in members}
    for k, i in enumerate(places):
        side = {domains[i].low: 1, domains[i].high: -1}.get(row[i], 0)
        for member, true in zip(members, partial(exact, row, i, step, side), strict=True):
            if mp.isfinite(true):
                assert abs(found[member][k] - true) <= BOUND * abs(true) + floor, (row, member, i)
            else:
                assert np.isnan(found[member][k]), (row, member, i)


def rows_of(family):
    return [family.samplers[0], *HARD.get(family.name, [])]


@every_family
@mp.workdps(160)
def test_moments(family):
    def exact(*row):
        mean, variance = family.exact(row).moments()
        return mean, variance, mp.sqrt(variance), *exact_summaries(family, row).skewness_and_kurtosis()

    for row in rows_of(family):
        compare(family, row, MOMENTS, exact, *((1e-6, 1e-17) if family.name == "VonMises" else (1e-20,)))


# The oracle has no entropy for these two, which take the same integral as the noncentral chi-squared.
@pytest.mark.parametrize("name", sorted(set(BY_NAME) - {"NoncentralF", "NoncentralT"}))
@mp.workdps(80)
def test_entropy(name):
    family = BY_NAME[name]
    for row in rows_of(family):
        options = (1e-6, 1e-11) if name.startswith(INTEGRATED) else (1e-12, 1e-22)
        # A step must be short beside the narrowest law's width.
        options = (1e-20, 1e-22) if name == "LogUniform" else options
        compare(family, row, ["entropy"], lambda *row: [exact_summaries(family, row).entropy()], *options)


@pytest.mark.parametrize(
    "name",
    [
        "Beta",
        "Burr",
        "Gamma",
        "GeneralizedExtremeValue",
        "GeneralizedPareto",
        "InverseGaussian",
        "LogNormal",
        "Weibull",
    ],
)
@mp.workdps(100)
def test_modes(name):
    family = BY_NAME[name]
    for row in rows_of(family):
        compare(family, row, ["mode"], lambda *row: [exact_summaries(family, row).mode], 1e-20, 1e-20)


def test_a_mode_that_is_a_root_is_refused():
    with pytest.raises(NotImplementedError, match="mode of RiceDistribution"):
        slopes(BY_NAME["Rice"], "mode", (2, 1), [0])


@pytest.mark.parametrize("name", sorted(set(summaries.DIVERGENCES) - {"UniformDiscrete"}))
@mp.workdps(160)
def test_divergences_of_near_and_far_laws(name):
    family = BY_NAME[name]
    own = np.array(family.samplers[0], float)
    # Each support grows, and a count's first parameter stays.
    ways = np.array([0, -1] if "Binomial" in name else [-1, 2][: own.size], float)
    has_moving_ends = name in ("Uniform", "LogUniform", "Pareto")

    def exact(*row):
        return [summaries.DIVERGENCES[name](*row)]

    for growth in (1, 1 + 1e-12, 1.01, 3, 1e12)[has_moving_ends:]:
        other = own + (growth - 1) * ways if name == "Uniform" else own * growth**ways
        for row in [(*own, *other), (*other, *own)]:
            if name == "NegativeBinomial":
                true = partial(exact, row, 1, 1e-40)
                assert slopes(family, "kl_divergence", row, [1]) == pytest.approx(true, BOUND, 1e-40)
            else:
                compare(family, row, ["kl_divergence"], exact, 1e-40, 1e-40)


@pytest.mark.parametrize(
    ("name", "row"),
    [
        ("NegativeBinomial", (2.5, 0.7, 2.5, 0.8)),
        ("NegativeBinomial", (2, 0.7, 3, 0.8)),
        ("Binomial", (4, 0.3, 6, 0.5)),
    ],
)
@mp.workdps(40)
def test_divergences_that_are_sums(name, row):
    family = BY_NAME[name]

    def exact(*row):
        own, other = family.exact(row[:2]), family.exact(row[2:])
        masses = ((own.density(k), other.density(k)) for k in map(mp.mpf, range(int(min(own.upper, 40)) + 1)))
        return [mp.fsum(p * mp.log(p / q) for p, q in masses)]

    compare(family, row, ["kl_divergence"], exact, 1e-12)


@pytest.mark.parametrize(
    ("name", "member", "row", "true"),
    [
        ("Poisson", "entropy", (0,), [INF]),
        ("Poisson", "standard_deviation", (0,), [INF]),
        ("Poisson", "kl_divergence", (0, 2), [-INF, 1]),
        ("Bernoulli", "entropy", (0,), [INF]),
        ("Bernoulli", "entropy", (1,), [-INF]),
        ("Bernoulli", "kl_divergence", (1, 0.25), [INF, -4]),
        ("Binomial", "variance", (5, 0), [0, 5]),
        ("Binomial", "kl_divergence", (5, 0, 5, 0.5), [0, -INF, 0, 10]),
        ("Binomial", "kl_divergence", (0, 0, 0, 0.5), [0, 0, 0, 0]),
        ("Geometric", "entropy", (1,), [-INF]),
        ("GammaPoisson", "entropy", (0, 2), [INF, 0]),
        ("GammaPoisson", "standard_deviation", (4, 0), [0.25, 4]),
        ("Skellam", "entropy", (0, 0), [INF, INF]),
        ("FoldedNormal", "mean", (0, 2), [0, (2 / np.pi) ** 0.5]),
        ("Rice", "mean", (0, 2), [0, (np.pi / 2) ** 0.5]),
        ("T", "variance", (INF, 0, 3), [0, 0, 6]),
        ("TruncatedNormal", "mean", (1, 2, -INF, INF), [1, 0, 0, 0]),
        ("Triangular", "variance", (0, 0, 3), [-1 / 6, -1 / 6, 1 / 3]),
        ("Pareto", "mean", (1, 0.5), [np.nan, np.nan]),
    ],
)
def test_edges(name, member, row, true):
    np.testing.assert_allclose(slopes(BY_NAME[name], member, row, range(len(row))), true, 1e-14)


@pytest.mark.ptx
@pytest.mark.parametrize(
    ("name", "member"),
    [
        ("Gamma", "entropy"),
        ("Gamma", "kl_divergence"),
        ("Poisson", "entropy"),
    ],
)
def test_a_gpu_gives_the_same(gpu, name, member):
    family = BY_NAME[name]
    row = family.samplers[0] + family.samplers[-1] * (member == "kl_divergence")
    places = range(len(row))
    np.testing.assert_allclose(
        slopes(family, member, row, places, gpu.put), slopes(family, member, row, places), 1e-12
    )


@pytest.mark.ptx
def test_draws_and_quantiles_stay_on_a_gpu(gpu):
    def results(xp):
        parameters, key = [xp.asarray([1e9, 2.0]), xp.asarray([3.0, 4.0])], np.array([[[1, 2, 3]]])
        call, draws = Call("Logistic", "sample", (3, 2)), xp.empty((3, 2))
        call.fill([key, *parameters], draws, FLOAT64)
        of_quantiles = Call("Uniform", "icdf").slopes([1e-20, parameters[1], 5.0], [2], "float64")
        return draws, *call.slopes([key, *parameters], [2], "float64"), *of_quantiles

    for found, true in zip(results(gpu.xp), results(np), strict=True):
        assert isinstance(found, gpu.xp.ndarray)
        np.testing.assert_array_equal(to_host(found), true)


@pytest.mark.parametrize("q", [1e-20, 1e-31, 1e-40, 1e-200])
def test_a_quantile_beside_an_end_where_the_density_vanishes(q):
    # These are 1 + sqrt(3 q), and 2 - 2 sqrt(q).
    assert slopes(BY_NAME["Triangular"], "icdf", (q, 1, 2, 4), [0]) == pytest.approx(
        [(0.75 / q) ** 0.5], BOUND
    )
    assert slopes(BY_NAME["GeneralizedPareto"], "isf", (q, 0, 1, -0.5), [0]) == pytest.approx(
        [-(q**-0.5)], BOUND
    )


@pytest.mark.parametrize("dtype", ["float64", "float32", "float16"])
def test_a_gpu_holds_the_same_draws_inside(gpu, dtype):
    def draws(xp, name, *parameters):
        out, given = xp.empty((50, 2), dtype), [xp.asarray(x) for x in parameters]
        Call(name, "sample", (50, 2)).fill([np.array([[[1, 2, 3]]]), *given], out, STORAGES[dtype])
        return to_host(out)

    for law in ("Beta", [1e-3] * 2, [1e-3] * 2), ("Pareto", [1.0, 2.0], [1e-3, 1e20]):
        np.testing.assert_array_equal(draws(gpu.xp, *law), found := draws(np, *law))
        assert 0 < found.min() < found.max() < np.inf
