"""Truncated, clipped and zero-inflated laws, against mpmath and `distlib.distributions`."""

import math

import mpmath as mp
import numpy as np
import pytest

from distlib import distributions
from distlib.dispatch.intake import to_host
from distlib.gradients.calls import Call
from distlib.gradients.family import FUNCTIONS
from distlib.gradients.work import Work, check
from tests.gradients.test_programs import both_ways
from tests.helpers.families import BY_NAME
from tests.helpers.oracle.differences import partial

INF, TINY = math.inf, mp.mpf(2) ** -200
COUNTS = {"truncate": 2, "clip": 2, "zero_inflated": 1}
# A law's key, its parameters, and points.
CASES = [
    ("Gamma.truncate", (2.5, 1.5, 1, 6), (1.001, 3, 5.9)),
    ("Gamma.truncate", (2.5, 1, 2000, INF), (2000.5, 2090)),
    ("Gamma.truncate", (2.5, 1, 3, 3 + 2.0**-20), (3 + 2.0**-22,)),
    ("Normal.truncate", (0.5, 2, -INF, -80), (-80.01, -95)),
    ("Weibull.truncate", (1.5, 2, -3, 1), (1e-40, 0.5)),
    ("Poisson.truncate", (3, 0.5, INF), (1, 4, 200)),
    ("Poisson.truncate", (3, 300, 310), (300, 305)),
    ("Normal.clip", (0.5, 2, -90, 70), (-90, -3, 69, 70)),
    ("Gamma.clip", (2.5, 1, -INF, 3), (1e-30, 3)),
    ("Poisson.clip", (3, 2, 40), (2, 3, 39, 40)),
    ("Poisson.zero_inflated", (3, 0.3), (0, 1, 150)),
    ("Poisson.zero_inflated", (1e-20, 0.3), (0, 1)),
    ("Gamma.zero_inflated", (2.5, 1, 1e-30), (0, 1e-20, 900)),
    ("Normal.zero_inflated", (0.5, 2, 0.3), (-80, -1, 0, 2)),
    ("Poisson.truncate.zero_inflated", (3, 0.5, INF, 0.3), (0, 1, 7)),
    ("Gamma.truncate.clip", (2.5, 1, 1, INF, 0.5, 4), (2, 4)),
    ("Normal.clip.truncate", (0.5, 2, -1, 3, -2, 2), (-1, 0.3)),
    ("Gamma.clip.zero_inflated", (2.5, 1, 1, 4, 0.2), (0, 1, 2, 4)),
]
every_case = pytest.mark.parametrize(("key", "parameters", "points"), CASES, ids=str)


def split(key, parameters):
    """Return the family, its parameters, and each method with its own."""
    name, *methods = key.split(".")
    given = iter(parameters)
    own = [next(given) for _ in BY_NAME[name].parameter_names]
    return BY_NAME[name], own, [(method, [next(given) for _ in range(COUNTS[method])]) for method in methods]


def exact(key, parameters):
    """Return the function P(a < X <= b)."""
    family, own, changes = split(key, parameters)
    law = family.exact(own)

    def tails(x):
        if mp.isinf(x) or (x <= -family.is_discrete * TINY and family.name != "Normal"):
            return mp.mpf(x > 0), mp.mpf(x <= 0)
        if family.is_discrete:
            above = mp.gammainc(mp.floor(x) + 1, 0, own[0], regularized=True)
            return 1 - above, above
        if family.name == "Gamma":
            above = mp.gammainc(own[0], x / own[1], regularized=True)
            return 1 - above if above < 0.9 else mp.gammainc(own[0], 0, x / own[1], regularized=True), above
        return law.tails(x)

    def between(a, b):
        start, end = tails(a), tails(b)
        return end[0] - start[0] if start[0] < 0.5 else start[1] - end[1]

    def changed(between, method, given):
        low, high = given[0], given[-1]
        if method == "truncate":
            mass = between(low - TINY, high)
            return lambda *ends: between(*(min(max(x, low - TINY), high) for x in ends)) / mass
        if method == "clip":
            return lambda *ends: between(*(-mp.inf if x < low else mp.inf if x >= high else x for x in ends))
        return lambda a, b: (1 - low) * between(a, b) + low * (a < 0 <= b)

    for change in changes:
        between = changed(between, *change)
    return between


def results(key, member, *inputs, wanted=()):
    found, true = both_ways(Work(Call(key, member), "float64", True, tuple(wanted)), *map(np.float64, inputs))
    if found is not None:
        np.testing.assert_allclose(found, true, 1e-9)
    return true


@every_case
def test_values_and_slopes(key, parameters, points):
    family = Call(key, "cdf").family
    places = [
        i
        for i, x in enumerate(parameters, 1)
        if abs(x) < INF and not (family.is_discrete and i - 1 in family.bounds)
    ]
    for x in points:
        tied = [i + 1 for i in family.atoms if parameters[i] == x]
        is_atom = family.is_discrete or bool(tied) or (x == 0 and "zero" in key)
        wanted = places if is_atom else [0, *places]

        def logs(*point, tied=tied, is_atom=is_atom):
            between, at = exact(key, point[1:]), point[tied[0] if tied else 0]
            density = between(at - TINY, at) / (1 if is_atom else TINY)
            below, above = between(-mp.inf, point[0]), between(point[0], mp.inf)
            pairs = (below, above), (above, below)
            return [mp.log(density), *(mp.log(a) if a < b else mp.log1p(-b) for a, b in pairs)]

        with mp.workdps(120):
            point = [mp.mpf(y) for y in (x, *parameters)]
            true = np.array([logs(*point), *(partial(logs, point, i, 1e-16) for i in wanted)], float)
        for k, member in enumerate(("log_prob", "log_cdf", "log_sf")):
            found = np.array(results(key, member, x, *parameters, wanted=wanted))
            np.testing.assert_allclose(found[0], true[0, k], 1e-12)
            # A tail jumps as its atom moves.
            kept = [1 + j for j, i in enumerate(wanted) if not (k and i in tied) and true[0, k] > -INF]
            np.testing.assert_allclose(
                found[kept], true[kept, k], 1e-8, 1e-14 * abs(found[1:]).max() + 1e-30 * (not k)
            )


@every_case
def test_quantiles_and_their_slopes(key, parameters, points):
    q, places = np.array([1e-12, 0.02, 0.4, 0.77]), range(1 + len(parameters))
    for member, tail in ("icdf", "cdf"), ("isf", "sf"):
        x, *slopes = results(key, member, q, *parameters, wanted=places)
        sign, before = 1 if member == "icdf" else -1, np.nextafter(x - 4e-15 * abs(x), -INF)
        reached, short = (results(key, tail, y, *parameters)[0] for y in (x + 4e-15 * abs(x), before))
        assert (sign * (reached - q) >= -1e-13 * q).all()
        assert (sign * (short - q) <= 1e-13 * q).all()
        for i, value in enumerate((q, *parameters)):
            if np.isfinite(value).all() and not Call(key, member).family.is_discrete:
                h = 1e-5 * np.minimum(abs(value), abs(parameters[-1] - parameters[-2]) if i > 2 else INF)
                moved = ([y + k * h * (i == j) for j, y in enumerate((q, *parameters))] for k in (1, -1))
                rise = results(key, member, *next(moved))[0] - results(key, member, *next(moved))[0]
                assert (abs(2 * h * slopes[i] - rise) <= 1e-4 * abs(rise) + 1e-14 * abs(x)).all(), (member, i)


@every_case
def test_they_match_the_plain_laws(key, parameters, points):
    family, own, changes = split(key, parameters)
    law = getattr(distributions, f"{family.name}Distribution")(None, *own)
    for method, given in changes:
        law = getattr(law, method)(*given)
    x, q = [*points, -1e3, 0.25, INF], [0, 1e-30, 0.3, 0.9, 1]
    for member, name in FUNCTIONS.items():
        np.testing.assert_allclose(results(key, member, x, *parameters)[0], getattr(law, name)(x), 1e-12)
    np.testing.assert_allclose(results(key, "icdf", q, *parameters)[0], law.ppf(q), 1e-12)
    np.testing.assert_allclose(results(key, "isf", q, *parameters)[0], law.isf(q), 1e-12)


@mp.workdps(40)
def test_a_summarys_slopes():
    def mean(shape, scale, low, high):
        first, second = (mp.gammainc(a, low / scale, high / scale) for a in (shape, shape + 1))
        return [scale * second / first]

    point = 2.5, 1.5, 1, 6
    true = [mean(*point), *(partial(mean, point, i, 1e-12) for i in range(4))]
    found = results("Gamma.truncate", "mean", *point, wanted=range(4))
    np.testing.assert_allclose(found, np.array(true, float).ravel(), 1e-7)
    np.testing.assert_allclose(
        results("Poisson.zero_inflated", "mean", 3, 0, wanted=(0, 1)), [3, 1, -3], 1e-7
    )


@pytest.mark.parametrize(
    ("key", "parameters", "error"),
    [
        (
            "Gamma.truncate",
            (2, 1, [1, 5], 3),
            r"low must be at most high, got low=5.0 and high=3.0 at index 1",
        ),
        ("Gamma.truncate", (2, 1, -2, -1), "must have mass"),
        ("Poisson.truncate", (2, 1.2, 1.7), "must have mass"),
        ("Gamma.clip", (2, 1, math.nan, 3), "low must be a number"),
        ("Gamma.clip", (2, 1, INF, INF), "must allow a finite value"),
        ("Poisson.clip", (2, 0.5, 3), "whole bounds"),
        ("Poisson.zero_inflated", (2, 1.5), "probability must be from 0 to 1, got 1.5"),
    ],
)
def test_an_invalid_law_is_refused_or_gives_nan(key, parameters, error):
    with pytest.raises(ValueError, match=error):
        check(key, "check").of_arrays([np.array(x, float) for x in parameters])
    for member in "log_prob", "cdf", "icdf":
        assert np.isnan(np.ravel(results(key, member, 0.5, *parameters)[0])[-1])


@pytest.mark.ptx
@pytest.mark.parametrize("member", ["log_prob", "log_sf", "icdf", "sample"])
def test_a_gpu_gives_the_same(gpu, member):
    def found(put):
        work = Work(Call("Exponential.truncate.zero_inflated", member, (2,)), "float64", True, (1, 2, 3, 4))
        x = np.arange(6) if member == "sample" else put(np.array([0.3, 0.9]))
        values = work.values([x, *(put(np.array([y, y])) for y in (2.0, 0.1, 4.0, 0.5))])
        return [np.broadcast_to(to_host(y), 2) for y in values]

    np.testing.assert_allclose(found(gpu.put), found(np.asarray), 1e-12)


@pytest.mark.parametrize(
    ("key", "parameters", "true"),
    [
        # A bound in the gap between zero and the rest.
        ("Uniform.zero_inflated.truncate", (2, 5, 0.3, 1, INF), [2, 2, 5]),
        ("Uniform.zero_inflated.clip.truncate", (2, 5, 0.3, -1, 4, 1, INF), [2, 2, 4]),
        ("UniformDiscrete.zero_inflated.truncate", (2, 5, 0.3, 0, 1), [0, 0, 0]),
        # A level that is above the atom's mass, though one less either rounds to one.
        ("Uniform.zero_inflated", (2, 5, 1e-40), [0, 2, 5]),
        ("UniformDiscrete.zero_inflated", (2, 5, 0), [2, 2, 5]),
    ],
    ids=str,
)
def test_no_quantile_lies_where_there_is_no_mass(key, parameters, true):
    assert results(key, "icdf", [0, 1e-30, 1], *parameters)[0].tolist() == true
