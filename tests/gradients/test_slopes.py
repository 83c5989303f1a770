"""The derivatives of every family's density, tails and draws."""

import math

import mpmath as mp
import numpy as np
import pytest

from distlib.dispatch.intake import to_host
from distlib.model.slopes import KINDS
from distlib.random import Generator
from tests.helpers import kernels
from tests.helpers.families import BY_NAME, every_family
from tests.helpers.oracle.slopes import slopes_at
from tests.helpers.rows import Mild, Wild

BOUND = 1e-9
INF = math.inf


def assert_matches_the_oracle(family, parameters, x):
    law = family(parameters)
    for of, expected in slopes_at(family, parameters, x).items():
        for place, result in enumerate(law._derivatives(of, x)):
            slope = expected.get(place)
            assert slope.admits(result, BOUND) if slope else result == 0, (
                of,
                place,
                parameters,
                x,
                result,
                slope,
            )


@every_family
def test_the_body_and_both_far_tails(family):
    uniform = np.random.default_rng(0).random
    for parameters in family.samplers[0], family.pick(Mild(uniform)):
        law = family(parameters)
        low, high = law.support_lower_bound, law.support_upper_bound
        for x in {*law.ppf([1e-30, 0.37]), *law.isf([1e-100, 0.03])}:
            if (low < x or family.is_discrete) and x < min(high, 2**53 if family.is_discrete else INF):
                assert_matches_the_oracle(family, parameters, x)


@pytest.mark.parametrize(
    ("name", "parameters", "points"),
    [
        # Each method of the gamma and beta velocities, and their seams.
        ("Gamma", (1e-8, 1), (1e-300, 4.9, 5.1, 2000)),
        ("Gamma", (99.9, 1), (100.5, 134.8, 135)),
        ("Gamma", (100, 1), (64.9, 65.1, 99, 134.9, 135.1)),
        ("Gamma", (1e14, 1), (1e14 + 2e7,)),
        ("Gamma", (2, 1), (1e-320, 1e5, 1e30)),
        ("Nakagami", (1e9, 1), (1.00001,)),
        ("Beta", (0.001, 0.001), (1e-300, 0.3, 0.9999)),
        ("Beta", (1e-9, 300), (1e-5, 0.004, 0.5)),
        ("Beta", (3, 1), (0.2, 0.9)),
        ("Beta", (199, 199), (0.5001,)),
        ("Beta", (130, 500), (0.14, 0.2, 0.26, 0.27)),
        ("F", (3, 1e7), (0.5, 40)),
        ("F", (1e7, 0.5), (0.01, 40)),
        ("T", (1e7, 0, 1), (0.5, -3, 50)),
        ("T", (0.5, 0, 1e-300), (1e99,)),
        ("NegativeBinomial", (0.3, 0.01), (0, 50)),
        ("GammaPoisson", (3, 0), (0, 1, 4, 60)),
        ("GammaPoisson", (300, 1e-4), (290, 800)),
        ("GammaPoisson", (1e-9, 2), (0, 1, 2)),
        ("GeneralizedExtremeValue", (0, 1, 0), (-3, 0.5, 900)),
        ("GeneralizedExtremeValue", (0, 1, 1e-12), (2,)),
        ("GeneralizedPareto", (0, 1, 0), (1e-9, 900)),
        ("GeneralizedPareto", (0, 2, -1), (0.5,)),
        ("GeneralizedPareto", (0, 1, 1e9), (3,)),
        ("GeneralizedPareto", (0, 1e-118, 400), (1e225,)),
        ("NoncentralChiSquared", (3, 0), (0.1, 90)),
        ("NoncentralChiSquared", (0.01, 0.5), (1e-5, 3)),
        ("NoncentralChiSquared", (7, 900), (500, 910)),
        ("NoncentralF", (3, 8, 0), (2,)),
        ("NoncentralF", (3, 8, 500), (200,)),
        ("NoncentralT", (0.1, 2), (-5, 1e20)),
        ("NoncentralT", (4, 30), (25,)),
        ("NoncentralT", (1e4, 0), (1.5,)),
        ("Rice", (0, 1), (0.5, 50)),
        ("Rice", (1e4, 1), (10001.5,)),
        ("Skellam", (3, 0), (0, 5)),
        ("Skellam", (300, 500), (-190, 3)),
        ("VonMises", (0.5, 0), (0.6, 3)),
        ("VonMises", (0, 1e6), (1e-9, 0.01)),
        ("TruncatedNormal", (2, 0.02, 0, 1), (0.9995,)),
        ("TruncatedNormal", (1e6, 1, 0, 1000), (1e-6, 999.999999)),
        ("TruncatedNormal", (0, 1, -1e-9, 2e-9), (1.5e-9,)),
        ("InverseGaussian", (1, 1e12), (1.000001,)),
        ("Zipf", (10**12, 1), (1, 10**6)),
        ("Zipf", (30, 0), (7,)),
        ("Zeta", (300,), (1, 20)),
        ("Zeta", (1 + 1e-9,), (1, 10**9)),
        ("BetaBinomial", (40, 1e-6, 1e6), (0, 3)),
        ("Binomial", (50, 1 - 1e-12), (0, 49)),
        # Tails whose exponents are too large to be subtracted.
        ("Gumbel", (0, 1), (-100, 1e20)),
        ("Weibull", (30, 2), (1e3,)),
        ("Normal", (0, 1), (-1e4, 1e9)),
        ("Poisson", (1e15,), (1e14, 3e15)),
    ],
    ids=str,
)
def test_edges_and_seams(name, parameters, points):
    for x in points:
        assert_matches_the_oracle(BY_NAME[name], parameters, x)


@pytest.mark.parametrize(
    ("name", "parameters", "of", "x", "expected"),
    [
        ("Poisson", (0,), "log_density", 0, (0, -1)),
        ("Poisson", (0,), "log_cdf", 0, (0, -1)),
        ("Poisson", (0,), "cdf", 1, (0, 0)),
        ("Binomial", (5, 0), "log_density", 0, (0, 0, -5)),
        ("Binomial", (5, 1), "log_density", 5, (0, 0, 5)),
        ("Binomial", (5, 0), "cdf", 0.5, (0, 0, -5)),
        ("Binomial", (5, 1), "log_sf", 4, (0, 0, 5)),
        ("Bernoulli", (1,), "cdf", 0, (0, -1)),
        ("Geometric", (1,), "log_density", 0, (0, 1)),
        ("NegativeBinomial", (3, 1), "log_density", 0, (0, 0, 3)),
        ("NegativeBinomial", (3, 1), "cdf", 0, (0, 0, 3)),
        ("GammaPoisson", (0, 2), "log_density", 0, (0, -1, 0)),
        ("GammaPoisson", (0, 2), "cdf", 0, (0, -1, 0)),
        ("Skellam", (0, 0), "log_density", 0, (0, -1, -1)),
        ("Skellam", (0, 0), "cdf", -1, (0, 0, 1)),
        ("T", (INF, 1, 2), "log_density", 5, (-1, 0, 1, 1.5)),
        ("Gamma", (2, 1), "draw", 3, (math.exp(3) / 3, 1.3217985181779629, 3)),
        ("TruncatedNormal", (2, 0.02, 0, 1), "draw", 0, (INF, 0, 0, 1, 0)),
        # Draws that have rounded to an end.
        ("Gamma", (0.001, 1), "draw", 0, (0, 0, 0)),
        ("Beta", (0.001, 0.001), "draw", 1, (0, 0, 0)),
        # Ends, kinks, and points off the support.
        ("Uniform", (1, 3), "log_density", 3, (0, 0.5, -0.5)),
        ("Uniform", (1, 3), "cdf", 1, (0.5, -0.5, 0)),
        ("Uniform", (1, 3), "log_sf", 3, (0, 0, 0)),
        ("Uniform", (1, 3), "log_density", 4, (0, 0, 0)),
        ("Pareto", (2, 3), "log_density", 2, (-2, 1.5, 1 / 3)),
        ("Weibull", (1, 2), "log_density", 0, (-0.5, -INF, -0.5)),
        ("NoncentralF", (2, 5, 3), "log_density", 0, (0.7, -INF, 0, -0.5)),
        ("Weibull", (0.5, 2), "log_sf", 0, (-INF, 0, 0)),
        ("GeneralizedPareto", (0, 2, -0.5), "draw", 4, (INF, 1, 2, 8)),
        ("Laplace", (1, 2), "log_density", 1, (0, 0, -0.5)),
        ("Triangular", (0, 1, 3), "log_density", 1, (0.25, 1 / 3, -0.25, -1 / 3)),
        ("Triangular", (0, 2, 2), "log_density", 2, (0.5, 0.5, -0.5, -0.5)),
        ("Normal", (0, 1), "log_cdf", INF, (0, 0, 0)),
        ("Poisson", (3,), "log_density", 0.5, (0, 0)),
        ("Poisson", (3,), "draw", 2, (0, 0)),
    ],
    ids=str,
)
def test_limits(name, parameters, of, x, expected):
    assert BY_NAME[name](parameters)._derivatives(of, x) == pytest.approx(expected, rel=1e-12, abs=1e-15)


@pytest.mark.parametrize("z", [0.3, -2.5, 30])
def test_the_t_laws_slopes_in_df_keep_their_digits_up_to_the_normal_law(z):
    """Fisher's expansion in 1 / df gives their limits."""
    df = 1e15
    law = BY_NAME["T"]((df, 0, 1))
    assert law._derivatives("log_density", z)[1] * df**2 == pytest.approx(
        (1 + 2 * z**2 - z**4) / 4, rel=1e-11
    )
    assert law._derivatives("draw", z)[1] * df**2 == pytest.approx(-(z + z**3) / 4, rel=1e-11)


def test_the_mass_at_a_dispersion_near_zero():
    mu, dispersion, k = map(mp.mpf, (7.5, 1e-13, 12))
    with mp.workdps(80):
        exact = mp.diff(
            lambda d: mp.log(mp.rf(1 / d, k) * (d * mu) ** k / (1 + d * mu) ** (k + 1 / d)), dispersion
        )
    result = BY_NAME["GammaPoisson"]((7.5, 1e-13))._derivatives("log_density", 12)[2]
    assert result == pytest.approx(float(exact), rel=1e-14)


@every_family
def test_draws_have_no_nan_and_invalid_parameters_nothing_else(family):
    uniform = np.random.default_rng(1).random
    columns = np.array([*family.edges, *(family.pick(Wild(uniform)) for _ in range(100))], float).T
    columns = columns[:, columns[0] < 1e7] if family.name == "Hypergeometric" else columns
    law = family(columns)
    x = law.ppf(uniform(columns.shape[1]))
    spoilt = family([np.array([math.nan]), *family.samplers[0][1:]], validate=False)
    for of in KINDS:
        wrong = np.isnan(law._derivatives(of, x)).any(axis=0)
        assert not wrong.any(), (of, x[wrong][:3], columns.T[wrong][:3])
        assert np.isnan(spoilt._derivatives(of, 1)).all(), of
        assert np.isnan(family()._derivatives(of, math.nan)).all(), of


def test_shapes_types_and_threads():
    shape, x = np.array([[0.5], [2], [300]], ">f4"), np.arange(1, 60_000)[::-2]
    alone, shared = (BY_NAME["Gamma"]((shape, 2), Generator(0, threads=threads)) for threads in (1, 3))
    for of in KINDS:
        results = shared._derivatives(of, x)
        kernels.assert_same_bits(np.array(results), np.array(alone._derivatives(of, x.tolist())))
        assert tuple(result[1, -1] for result in results) == BY_NAME["Gamma"]((2, 2))._derivatives(of, x[-1])
        assert [result.shape for result in shared._derivatives(of, [])] == [(3, 0)] * 3
    with pytest.raises(ValueError, match="of must be one of"):
        alone._derivatives("mean", 1)


@pytest.mark.parametrize("name", ["Normal", "Bernoulli"])
def test_a_gpu_gives_the_cpus_bits(name, gpu):
    family, x = BY_NAME[name], np.array([[0], [3], [4e11]], "f4")
    parameters = family.mixed(8)
    for of in KINDS:
        results = family(list(map(gpu.put, parameters)))._derivatives(of, x)
        assert all(isinstance(result, gpu.xp.ndarray) for result in results)
        kernels.assert_same_bits(
            np.array(list(map(to_host, results))), np.array(family(parameters)._derivatives(of, x))
        )
