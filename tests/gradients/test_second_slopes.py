"""The second derivatives of every family's log-density and tails, against mpmath."""

import itertools
import math

import mpmath as mp
import numpy as np
import pytest

from distlib.dispatch.intake import to_host
from distlib.gradients.calls import Call
from distlib.gradients.work import Work, plan_of
from tests.helpers.families import BY_NAME, every_family
from tests.helpers.oracle.second_slopes import second_slopes_at

BOUND, INF = 1e-6, math.inf
MEMBERS = "log_prob", "log_cdf", "log_sf"
# A corner at an end has no second derivative. The last is so near its edge that no step is short enough.
BEYOND_REACH = {
    "Triangular": [(0, 0, 1)],
    "Trapezoidal": [(0, 0, 0.1, 1)],
    "Logarithmic": [(0.9999999999999,)],
}


def hessian(name, member, point, places):
    work = Work(Call(name, member), "float64", False, (), tuple(itertools.product(places, repeat=2)))
    return np.reshape(work.of_arrays([np.array(x, float) for x in point]), (len(places), len(places)))


def assert_matches_the_oracle(family, parameters, x):
    places, exact = second_slopes_at(family, parameters, x)
    for member, (true, floor) in exact.items() if places else ():
        found = hessian(family.name, member, (x, *parameters), places)
        assert (abs(found - true) <= BOUND * abs(true) + floor).all(), (member, parameters, x, found, true)


@every_family
def test_the_body_and_both_far_tails(family, long):
    for parameters in family.samplers if long else family.samplers[:1]:
        if parameters in BEYOND_REACH.get(family.name, ()):
            continue
        law = family(parameters)
        low, high = law.support_lower_bound, law.support_upper_bound
        for x in {*law.ppf([1e-30, 0.37]), law.isf(1e-100)} - {-INF, INF}:
            is_inside = x < high and (family.is_discrete or min(x - low, high - x) > 1e-6 * abs(x))
            if is_inside and not (family.is_discrete and x > 2**53):
                assert_matches_the_oracle(family, parameters, x)


@pytest.mark.parametrize(
    ("name", "parameters", "points"),
    [
        ("Gamma", (2.5, 1), (1e-100, 2000, 1e7)),
        ("Gamma", (1e-6, 1e-9), (1e-9,)),
        ("Gamma", (1e5, 1), (1e5 + 900,)),
        ("Normal", (0, 1), (-1e4, -40, -25.1, -24.9, 0, 1)),
        ("Normal", (1e6, 1e-3), (1e6 + 2e-3,)),
        ("Normal", (0, 1e20), (1e19,)),
        ("Beta", (0.01, 300), (1e-50, 0.5)),
        ("T", (1e4, 0, 1), (0.5, -60)),
        ("Weibull", (30, 2), (1.0, 2.5)),
        ("Weibull", (1, 2), (1e-20, 1e3)),
        ("LogNormal", (0.5, 2), (1e-60, 1e60)),
        ("Cauchy", (0, 1), (-1e9, 1e-9)),
        ("Exponential", (3,), (1e-12,)),
        ("FoldedNormal", (0.176, 0.042), (3e-10,)),
        ("Logistic", (0, 1), (-700, 18, 40)),
        ("Pareto", (2, 3), (2 + 1e-7,)),
        ("GeneralizedExtremeValue", (0, 1, 0), (-3, 0.5)),
        ("Binomial", (50, 1 - 1e-9), (0, 49)),
        ("NegativeBinomial", (1e7, 0.5), (0, 1)),
        ("Poisson", (1e-12,), (0, 3)),
        ("GammaPoisson", (3, 1e-9), (5,)),
    ],
    ids=str,
)
def test_edges_and_scales(name, parameters, points):
    for x in points:
        assert_matches_the_oracle(BY_NAME[name], parameters, x)


@pytest.mark.parametrize(
    ("name", "member", "point", "places", "true"),
    [
        # On the edge of a domain or of the support, and at a corner.
        ("Poisson", "log_prob", (0, 0), (1,), [0]),
        ("Binomial", "log_prob", (0, 5, 0), (1, 2), [0, 0, 0, -5]),
        ("Exponential", "log_prob", (0, 2), (0, 1), [0, 0.25, 0.25, 0.25]),
        ("Uniform", "log_prob", (3, 1, 3), (1, 2), [0.25, -0.25, -0.25, 0.25]),
        ("Laplace", "log_prob", (1, 1, 2), (1, 2), [0, 0, 0, 0.25]),
        ("TruncatedNormal", "log_prob", (1, 0, 2, -INF, INF), (0, 3), [-0.25, 0, 0, 0]),
        ("Gamma", "log_prob", (-1, 2, 1), (1, 2), [0] * 4),
        ("Gamma", "log_sf", (INF, 2, 1), (0, 1), [0] * 4),
        ("Gamma", "log_sf", (0, 2, 1), (1, 2), [0] * 4),
        ("Gamma", "log_sf", (1, -2, 1), (1,), [math.nan]),
        ("Exponential", "sf", (2, 1), (0,), [math.exp(-2)]),
        # At an atom, the point moves with its bound.
        ("Exponential.clip", "log_prob", (3, 2, 0, 3), (0, 1, 3), [0, 0, 0, 0, -0.75, 0.25, 0, 0.25, 0]),
        ("Exponential.zero_inflated", "log_prob", (0, 2, 0.5), (0, 1, 2), [0] * 8 + [-4]),
        ("Exponential.truncate", "log_prob", (3, 2, 3, INF), (1, 2), [0.25, -0.25, -0.25, 0]),
    ],
    ids=str,
)
def test_known_values(name, member, point, places, true):
    np.testing.assert_allclose(hessian(name, member, point, places).ravel(), true, BOUND, 1e-9)


@pytest.mark.parametrize("z", [-60, -6, 0, 0.3, 9.3, 60])
@mp.workdps(120)
def test_curvatures_that_fade_keep_their_digits(z):
    def log_p(z):
        return -mp.log1p(mp.exp(-z))

    for name, member, point, exact in [
        ("Logistic", "log_prob", (0, z, 1), lambda z: log_p(z) + log_p(-z)),
        ("Logistic", "log_sf", (0, z, 1), log_p),
        ("Gumbel", "log_prob", (0, z, 1), lambda z: z - mp.exp(z)),
        ("Gumbel", "log_sf", (0, -abs(z) + 1, 1), lambda z: mp.log(-mp.expm1(-mp.exp(z)))),
        ("Bernoulli logits", "log_cdf", (0, z), lambda z: log_p(-z)),
        ("Binomial logits", "log_prob", (2, 7, z), lambda z: 2 * log_p(z) + 5 * log_p(-z)),
        ("Geometric logits", "log_sf", (2, z), lambda z: 3 * log_p(-z)),
        ("NegativeBinomial logits", "log_prob", (2, 0.5, z), lambda z: log_p(z) / 2 + 2 * log_p(-z)),
    ]:
        place = len(point) - 1 if "logits" in name else 1
        true = float(mp.diff(exact, point[place], 2))
        assert hessian(name, member, point, (place,)).item() == pytest.approx(true, rel=1e-9, abs=0)


def test_no_element_depends_on_another():
    x, work = np.geomspace(1e-9, 1e4, 9000), Work(Call("Gamma", "log_sf"), "float64", False, (), ((1, 1),))
    (whole,) = work.of_arrays([x, np.array(2.5), np.array(1.0)])
    assert whole[::1000].tolist() == [hessian("Gamma", "log_sf", (y, 2.5, 1), (1,)).item() for y in x[::1000]]


def matrix_of(planes):
    diagonal, *rest = planes
    return np.diag(diagonal) + sum(np.outer(a, b) for a, b in zip(rest[::2], rest[1::2], strict=True))


def log_shares(form, row):
    weights = [mp.exp(x) for x in row] if form == "logits" else row
    return [mp.log(w / mp.fsum(weights)) for w in weights]


@pytest.mark.parametrize(
    ("form", "row"),
    [
        ("p", (0.125, 0.5, 0.375)),
        ("weights", (3, 1e-9, 1e-12)),
        ("logits", (0.3, -1, 2)),
        ("logits", (0, 60, 1)),
    ],
)
@mp.workdps(120)
def test_laws_of_vectors(form, row):
    def log_density(*alpha):
        powers = mp.fdot([a - 1 for a in alpha], map(mp.log, (0.5, 0.25, 0.25)))
        return mp.loggamma(mp.fsum(alpha)) - mp.fsum(map(mp.loggamma, alpha)) + powers

    cases = [
        (f"Categorical {form}", "log_prob", [k], lambda *x, k=k: log_shares(form, x)[k]) for k in range(3)
    ]
    cases += [
        (f"Categorical {form}", "log_cdf", [0], lambda *x: log_shares(form, x)[0]),
        (
            f"Multinomial {form}",
            "log_prob",
            [(5, 2, 0), 7],
            lambda *x: mp.fdot((5, 2, 0), log_shares(form, x)),
        ),
    ]
    cases += [("Dirichlet", "log_prob", [(0.5, 0.25, 0.25)], log_density)] * (form != "logits")
    for name, member, given, exact in cases:
        work = Work(Call(name, member), "float64", False, (), ((len(given), len(given)),))
        found = matrix_of(work.of_arrays([np.array(x, float) for x in (*given, row)]))
        orders = [np.bincount(pair, minlength=3).tolist() for pair in itertools.product(range(3), repeat=2)]
        true = np.array([mp.diff(exact, row, order) for order in orders], float)
        np.testing.assert_allclose(found.ravel(), true, 1e-9, 1e-15 * (member == "log_cdf"))


@pytest.mark.parametrize(
    ("name", "parameters"),
    [
        ("Gamma", (1e12, 1e-12)),
        ("Poisson", (1e15,)),
        ("Binomial", (10**12, 0.4)),
        ("VonMises", (0, 1e12)),
        ("T", (0.002, 0, 1e-30)),
    ],
    ids=str,
)
def test_no_step_passes_over_a_narrow_law(name, parameters):
    assert_matches_the_oracle(BY_NAME[name], parameters, BY_NAME[name](parameters).ppf(0.37))


@pytest.mark.parametrize("member", ["log_prob", "log_cdf", "log_sf", "cdf"])
def test_an_end_that_a_truncation_hides_has_no_curvature(member):
    for x, mu, sigma in (0.7, 0.2, 1.3), (1.9, 0, 1):
        found = hessian("TruncatedNormal.truncate", member, (x, mu, sigma, -1, 3, 0, 2), range(7))
        assert not found[3:5].any()
        shown = np.delete(np.delete(found, [3, 4], 0), [3, 4], 1)
        true = hessian("Normal.truncate", member, (x, mu, sigma, 0, 2), range(5))
        np.testing.assert_allclose(shown, true, BOUND, 1e-10)
    assert not hessian("Pareto.truncate", member, (5, 1.3, 2.5, 3, INF), range(4))[1].any()


@pytest.mark.parametrize(
    ("name", "parameters", "members"),
    [
        *((name, (0.3, 1.7), MEMBERS) for name in ("Normal", "LogNormal", "Logistic", "Gumbel", "Weibull")),
        *((name, (3, 0.4), MEMBERS[:1]) for name in ("Cauchy", "Laplace", "Binomial", "NegativeBinomial")),
        *((name, (0.4,), MEMBERS[:1]) for name in ("Exponential", "Poisson", "Bernoulli", "Geometric")),
    ],
    ids=str,
)
def test_closed_forms_are_programs(name, parameters, members):
    family = BY_NAME[name]
    places = range(family.is_discrete + (name == "Binomial"), 1 + len(parameters))
    for member in members:
        work = Work(Call(name, member), "float64", False, (), tuple(itertools.product(places, repeat=2)))
        inputs = [np.array([-INF, -1, 0.5, 1, 1e5, INF]), *(np.array(x, float) for x in parameters)]
        plan = plan_of(work, tuple(x.shape for x in inputs), ("float64",) * len(inputs))
        outputs = [np.empty(shape) for shape, _ in plan.results]
        assert plan.run(inputs, outputs, 1)
        assert np.isfinite(outputs).all()


@pytest.mark.parametrize("name", ["LogNormal", "Weibull", "Gumbel", "NegativeBinomial"])
def test_a_gpu_gives_the_same(name, gpu):
    def found(put, member):
        work = Work(Call(name, member), "float64", False, (2,), ((1, 1), (1, 2), (2, 2)))
        values = work.values([put(np.array(x)) for x in ([0.0, 2.0, 90.0], [1.5] * 3, [0.5] * 3)])
        return [np.broadcast_to(to_host(x), 3) for x in values]

    for member in "log_prob", "log_sf":
        np.testing.assert_allclose(found(gpu.put, member), found(np.asarray, member), 1e-9)


@pytest.mark.parametrize("dispersion", [1e-4, 1e-6, 1e-7, 1e-9, 1e-14])
@mp.workdps(100)
def test_a_step_grows_away_from_an_edge_where_the_law_is_smooth(dispersion):
    def log_sf(d):
        return mp.log(1 - (1 + 3 * d) ** (-1 / d))

    def log_prob(d):
        return mp.log(4.5 * (1 + d) * (1 + 3 * d) ** (-1 / d - 2)) - log_sf(d)

    for name, exact, point in [
        ("GammaPoisson", log_sf, (0, 3, dispersion)),
        ("GammaPoisson.truncate", log_prob, (2, 3, dispersion, 1, INF)),
    ]:
        true = float(mp.diff(exact, dispersion, 2))
        assert hessian(name, exact.__name__, point, (2,)).item() == pytest.approx(true, rel=BOUND)


@pytest.mark.parametrize("rate", [1e-3, 1e-5, 1e-6])
def test_a_step_grows_where_a_truncation_cancels_a_pole(rate):
    # The log mass is -log((exp(rate) - 1) / rate), or -rate / 2 - rate^2 / 24 + rate^4 / 2880 - ...
    found = hessian("Poisson.truncate", "log_prob", (1, rate, 1, INF), (1,)).item()
    assert found == pytest.approx(-1 / 12 + rate**2 / 240, rel=BOUND)
