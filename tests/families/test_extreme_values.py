"""What is particular to the laws of extremes, lifetimes and losses, and to the t law's location and scale."""

import math
import pickle

import mpmath as mp
import numpy as np
import pytest
from scipy import stats

from distlib.dispatch.intake import to_host
from distlib.distributions import TDistribution
from distlib.random import Generator
from tests.helpers.families import BY_NAME
from tests.helpers.goodness import THRESHOLD, Histogram
from tests.helpers.oracle import laws, summaries
from tests.helpers.oracle.errors import Judge, relative_error
from tests.stream.test_stream import philox

INF = math.inf
GENERALIZED = ("GeneralizedExtremeValue", "GeneralizedPareto")


@pytest.mark.parametrize(
    ("name", "parameters", "x", "expected"),
    [
        *[
            (name, (1, 2, shape), 1 - 2 / shape, density)
            for name in GENERALIZED
            for shape, density in ((-2, INF), (-1, 0.5), (-0.5, 0))
        ],
        ("GeneralizedExtremeValue", (1, 2, 2), 0, 0),
        ("GeneralizedPareto", (1, 2, 3), 1, 0.5),
        *[("Burr", (c, 3, 2), 0, density) for c, density in ((0.5, INF), (1, 1.5), (2, 0))],
        *[("LogLogistic", (shape, 2), 0, density) for shape, density in ((0.5, INF), (1, 0.5), (2, 0))],
        ("InverseGaussian", (1, 1), 0, 0),
        ("InverseGamma", (0.5, 1), 0, 0),
        ("Rayleigh", (1,), 0, 0),
    ],
)
def test_densities_at_the_ends(name, parameters, x, expected):
    assert BY_NAME[name](parameters).pdf(x) == pytest.approx(expected, rel=1e-15, abs=0)


@pytest.mark.parametrize(
    ("name", "parameters", "other", "others"),
    [
        *[("GeneralizedExtremeValue", (1, 2, shape), "Gumbel", (1, 2)) for shape in (0, 1e-25, -1e-310)],
        *[("GeneralizedPareto", (0, 2, shape), "Exponential", (2,)) for shape in (0, -1e-25, 1e-310)],
        ("GeneralizedPareto", (1, 2, -1), "Uniform", (1, 3)),
        ("GeneralizedPareto", (8, 1, 0.125), "Pareto", (8, 8)),
        ("InverseGaussian", (1e300, 3), "Levy", (0, 3)),
        ("InverseGamma", (0.5, 1.5), "Levy", (0, 3)),
        ("Burr", (7, 1, 2), "LogLogistic", (7, 2)),
        ("Burr", (2, 2.0**200, 2.0**100), "Weibull", (2, 1)),
        ("Rayleigh", (3,), "Nakagami", (1, 18)),
    ],
)
def test_special_cases_and_limits(name, parameters, other, others):
    law, limit = BY_NAME[name](parameters), BY_NAME[other](others)
    levels = [1e-12, 0.01, 0.3, 0.6, 0.999]
    x = limit.ppf(levels)
    for function, at in ("pdf", x), ("cdf", x), ("logsf", x), ("ppf", levels), ("isf", levels):
        np.testing.assert_allclose(getattr(law, function)(at), getattr(limit, function)(at), 2e-14)
    moments = () if other == "Levy" else ("mean", "variance", "skewness", "excess_kurtosis")
    for summary in ("entropy", "mode", *moments):
        assert getattr(law, summary) == pytest.approx(getattr(limit, summary), rel=1e-13, abs=1e-20), summary


@pytest.mark.parametrize("name", GENERALIZED)
@pytest.mark.parametrize("parameters", [(0, 1, -30), (0.1, 0.7, -3.3), (-1 / 3, 1, -3), (1e9, 1e-3, -7)])
@mp.workdps(laws.DIGITS)
def test_the_last_doubles_before_a_pole(name, parameters):
    family = BY_NAME[name]
    law, judge = family(parameters), Judge(family, parameters)
    x = float(law.support_upper_bound)
    assert x == pytest.approx(float(judge.exact.upper), rel=3e-16, abs=0)
    for _ in range(3):
        x = math.nextafter(x, -INF)
        assert relative_error(law.sf(x), judge.tails(x)[1]) < 1e-15


@pytest.mark.parametrize("name", GENERALIZED)
def test_the_ends_follow_each_shape(name):
    law = BY_NAME[name]((1, 2, [-0.5, 0, 0.5]))
    lower = [1, 1, 1] if name == "GeneralizedPareto" else [-INF, -INF, -3]
    assert (law.support_lower_bound.tolist(), law.support_upper_bound.tolist()) == (lower, [5, INF, INF])
    assert law.is_support_upper_bound_inclusive.tolist() == [True, False, False]
    with pytest.raises(ValueError, match=r"shape must be from -1e100 to 1e100, got 1e\+101"):
        BY_NAME[name]((0, 1, 1e101))


@pytest.mark.parametrize(
    ("name", "parameters"),
    [
        *[(name, (0, 1e-300, 300)) for name in GENERALIZED],
        ("T", (0.002, 0, 1e-300)),
        ("InverseGamma", (0.002, 1e-300)),
        ("InverseGaussian", (1e300, 1e-250)),
    ],
)
def test_draws_whose_standard_form_overflows(name, parameters, device):
    draws = to_host(BY_NAME[name](parameters, device.rng()).sample(200_000))
    assert Histogram(BY_NAME[name], parameters, draws.size).add(draws).p_value() > THRESHOLD


@pytest.mark.parametrize(("mu", "dtype"), [(1e9, "f8"), (1e17, "f8"), (1e308, "f8"), (1e308, "f4")])
def test_inverse_gaussian_draws_are_positive_for_a_huge_mean(mu, dtype, device):
    draws = to_host(BY_NAME["InverseGaussian"]((mu, 1), device.rng()).sample(200_000, dtype=dtype))
    assert draws.min() > 0
    assert stats.kstest(draws, stats.levy.cdf).pvalue > THRESHOLD


@pytest.mark.parametrize("place", [0.02, 0.5, 0.98])
@mp.workdps(40)
def test_the_inverse_gaussians_coin_is_finer_than_its_first_bits(place, device):
    """Each law is chosen so that the chance of its greater root lies within the coin's first cell."""
    key = np.random.SeedSequence(0).generate_state(3).tolist()

    def fields(position, sub_draw):
        a, b, c, d = philox((position, 0, 37 << 24 | sub_draw << 16, key[2]), key)
        return a << 32 | b, c << 32 | d

    count = 200
    cells = np.array([(a & 4095) << 10 | (b >> 2 & 1023) for a, b in (fields(i, 2) for i in range(count))])
    finer = np.array([fields(i, 4)[0] / 2**64 for i in range(count)])
    family = BY_NAME["InverseGaussian"]
    x = family((1, 1), Generator(0)).sample(count)
    chance = (cells + place) / 2**22
    factor, possible = 1 / chance - 1, chance < 0.49
    shapes = np.where(possible, (x - 1) ** 2 / x * factor / (factor - 1) ** 2, 1)
    draws = to_host(family((1, shapes), device.rng()).sample())
    assert possible.sum() > 50
    np.testing.assert_array_equal((draws > 1)[possible], (finer < place)[possible])


@pytest.mark.parametrize(
    ("name", "own", "other"),
    [
        *[("Rayleigh", (3.0,), (scale,)) for scale in (3 + 1e-12, 0.1, 1e200)],
        *[("InverseGamma", (2.5, 3.0), row) for row in ((2.5 + 1e-9, 3.0), (0.1, 7.0), (1e9, 1e-200))],
    ],
)
@mp.workdps(laws.DIGITS)
def test_divergences_are_those_of_the_gamma_laws_behind_them(name, own, other):
    def as_gamma(row):
        scale = mp.mpf(row[-1])
        return (mp.mpf(1), scale**2) if name == "Rayleigh" else (mp.mpf(row[0]), 1 / scale)

    exact = summaries.DIVERGENCES["Gamma"](*as_gamma(own), *as_gamma(other))
    assert relative_error(BY_NAME[name](own).kl_divergence(BY_NAME[name](other)), exact) < 1e-12


def test_the_t_laws_location_and_scale_go_by_keyword_and_move_its_draws(device):
    standard = to_host(TDistribution(device.rng(), 3).sample(1000))
    moved = to_host(TDistribution(device.rng(), 3, location=-1.5, scale=4).sample(1000))
    np.testing.assert_array_equal(moved, standard * 4 - 1.5)
    with pytest.raises(TypeError, match="positional arguments"):
        TDistribution(None, 3, 1)
    with pytest.raises(TypeError, match="write location="):
        TDistribution(df=3, loc=1)


def test_a_pickle_without_the_t_laws_location_and_scale_takes_their_defaults():
    saved = TDistribution(df=[3, 4]).__getstate__()
    del saved["parameters"]["location"], saved["parameters"]["scale"]
    law = TDistribution.__new__(TDistribution)
    law.__setstate__(saved)
    assert pickle.loads(pickle.dumps(law)) == TDistribution(df=[3, 4], location=0, scale=1)
