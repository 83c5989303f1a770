"""The Bessel functions, and what is particular to the laws that stand on them."""

import math
import sys

import mpmath as mp
import numpy as np
import pytest
from scipy import stats

from distlib.dispatch.intake import to_host
from distlib.distributions import ChiSquaredDistribution, PoissonDistribution
from distlib.special.bessel import log_scaled_bessel_i, scaled_bessel_i
from tests.helpers.families import BY_NAME
from tests.helpers.goodness import THRESHOLD
from tests.helpers.oracle import bessel, laws
from tests.helpers.oracle.errors import Judge, relative_error

NONCENTRAL, RICE, SKELLAM, VON_MISES = (
    BY_NAME[name] for name in ("NoncentralChiSquared", "Rice", "Skellam", "VonMises")
)


@pytest.mark.parametrize("order", [0, 1e-9, 0.5, 1, 7.3, 24, 39.9, 40, 250.5])
@mp.workdps(40)
def test_scaled_bessel_functions(order, device):
    points = [
        5e-324,
        1e-200,
        1e-9,
        *np.geomspace(0.01, 3000, 40),
        31.9,
        32,
        39.9,
        40,
        1e15,
        sys.float_info.max,
    ]
    values, logs = (
        device.call(lambda x, f=f: f(order, x), points) for f in (scaled_bessel_i, log_scaled_bessel_i)
    )
    for x, value, log in zip(points, values, logs, strict=True):
        exact = mp.besseli(order, x) * mp.exp(-mp.mpf(x))
        assert relative_error(value, exact) < 4e-15, x
        assert relative_error(log, mp.log(exact), size=1) < 2e-15, x


@pytest.mark.parametrize(("order", "x"), [(1e4, 1e6), (1e8, 1e14), (1e100, 3e198), (1e300, 1e300)])
@mp.workdps(400)
def test_huge_orders(order, x):
    exact = bessel.marcum_density(mp.mpf(order) + 1, mp.mpf(x) / 2, mp.mpf(x) / 2)
    assert relative_error(scaled_bessel_i(order, x), exact) < 4e-15
    assert relative_error(log_scaled_bessel_i(order, x), mp.log(exact)) < 2e-15


def test_the_ends_of_the_bessel_functions():
    order, x = [0, 2, 0, np.nan, 1], [0, 0, np.inf, 1, np.nan]
    np.testing.assert_array_equal(scaled_bessel_i(order, x), [1, 0, 0, np.nan, np.nan])
    np.testing.assert_array_equal(log_scaled_bessel_i(order, x), [0, -np.inf, -np.inf, np.nan, np.nan])
    with pytest.raises(ValueError, match="order must be from 0"):
        scaled_bessel_i(-1, 1)
    with pytest.raises(ValueError, match="x must be at least 0"):
        log_scaled_bessel_i(1, -1)


@mp.workdps(40)
def test_the_oracles_agree_with_other_formulas():
    shape, x = mp.mpf(2.5), mp.mpf(7)

    def density(y):
        return mp.exp(-x - y) * (y / x) ** ((shape - 1) / 2) * mp.besseli(shape - 1, 2 * mp.sqrt(x * y))

    for y in map(mp.mpf, (3, 20)):
        assert abs(bessel.marcum_density(shape, x, y) / density(y) - 1) < 1e-22
        assert abs(bessel.marcum_tails(shape, x, y)[0] / mp.quad(density, [0, y]) - 1) < 1e-22
    for y in map(mp.mpf, (9e4, 1e5, 1.001e5)):
        upper = y > shape + 1e5
        summed = bessel.marcum_tails(shape, mp.mpf(1e5), y)[int(upper)]
        assert abs(bessel._inverted(shape, mp.mpf(1e5), y, upper) / summed - 1) < 1e-22
    series = mp.fsum(mp.besseli(j, 9) * mp.sin(2 * j) / j for j in range(1, 60)) / mp.besseli(0, 9)
    assert abs(bessel.von_mises(0, mp.mpf(9)).tails(mp.mpf(2))[1] / (0.5 - (1 + series) / mp.pi) - 1) < 1e-22


@pytest.mark.parametrize(
    ("family", "parameters", "points"),
    [
        *((NONCENTRAL, (df, c), np.linspace(1, 260, 70)) for df, c in ((0.1, 20), (30, 9), (47, 1), (49, 0))),
        (NONCENTRAL, (1e300, 1e150), [1e299, 1e300, 1e301]),
        (NONCENTRAL, (1e-300, 1e300), [1e-300, 1, 1e300, 1.5e300]),
        (NONCENTRAL, (1e-300, 1e-300), [1e-300, 1, 1e30]),
        (RICE, (2.0**59, 1), [1e-30, 2.0**59, 2.0**59 + 128, 2.0**61]),
        (RICE, (3, 1), np.linspace(0.1, 14, 70)),
        (SKELLAM, (14, 9), np.arange(-50.0, 60)),
    ],
)
@mp.workdps(400)
def test_across_the_switches_of_method_and_at_extremes(family, parameters, points):
    judge, law = Judge(family, parameters), family(parameters)
    for case in (case for x in points for case in judge.value_cases(x)):
        assert case.error_of(case.ask(law)) <= 1e-14, case[:3]


def test_special_cases():
    x = np.array([1e-5, 0.5, 3, 40, 900])
    for name in ("logpdf", "logcdf", "logsf"):
        for law, special, points in (
            (NONCENTRAL((3.5, 0)), ChiSquaredDistribution(None, 3.5), x),
            (SKELLAM((30, 0)), PoissonDistribution(None, 30), x // 1),
        ):
            np.testing.assert_allclose(getattr(law, name)(points), getattr(special, name)(points), 1e-14)
    np.testing.assert_allclose(RICE((0, 2)).logsf(x), -x * x / 8, 1e-14)
    np.testing.assert_allclose(VON_MISES((1, 0)).cdf([-1, 1, 3]), 0.5 + np.array([-1, 0, 1]) / np.pi, 1e-14)


def test_densities_at_zero():
    np.testing.assert_allclose(NONCENTRAL(([1, 2, 3], 4)).pdf(0), [np.inf, math.exp(-2) / 2, 0], 1e-15)
    assert RICE(([0, 1, 1e30], 1)).logpdf(0).tolist() == [-np.inf] * 3


def test_a_rate_of_zero_ends_skellams_support(device):
    law = SKELLAM(([0, 0, 2, 2], [0, 2, 0, 2]), device.rng())
    assert law.support_lower_bound.tolist() == [0, -np.inf, 0, -np.inf]
    assert law.support_upper_bound.tolist() == [0, 0, np.inf, np.inf]
    assert (law.pmf(to_host(law.sample((1000, 4)))) > 0).all()


def test_skellams_types_must_hold_both_tails():
    assert SKELLAM((3, 3)).sample(5, dtype="int8").dtype == np.int8
    for parameters, dtype in ((3, 3), "uint8"), ((3, 100), "int8"), ((100, 3), "int8"):
        with pytest.raises(ValueError, match=f"draws must fit {dtype}"):
            SKELLAM(parameters).sample(5, dtype=dtype)


def test_a_difference_of_huge_counts_keeps_its_last_bits(device):
    draws = to_host(SKELLAM((2.0**52, 2.0**52), device.rng()).sample(200_000))
    assert stats.chisquare(np.bincount(draws % 64, minlength=64)).pvalue > THRESHOLD


@pytest.mark.parametrize("mu", [0, -2.5, 1e22])
@mp.workdps(laws.ALL_DIGITS)
def test_the_von_mises_density_is_periodic(mu, device):
    points = [4, -7, 2 * math.pi, 100.0, 1e9, -1e17, 1e100, sys.float_info.max]
    law = VON_MISES((mu, 300))
    for x, found in zip(points, device.call(law.pdf, points), strict=True):
        exact = mp.exp(300 * mp.cos(mp.mpf(x) - mu)) / (2 * mp.pi * mp.besseli(0, 300))
        assert relative_error(found, exact) < 4e-15, x
        assert relative_error(law.logpdf(x), mp.log(exact)) < 4e-15, x


def test_laws_made_of_the_von_mises_law_have_no_mass_off_its_support():
    law = VON_MISES((1, 2))
    assert (law.cdf(-3), law.sf(5), law.probability(5, 9)) == (0, 0, 0)
    for derived in (law + 1, law.truncate(-10, 10), law.order_statistic(1, 2)):
        assert derived.pdf([-4, 8]).tolist() == [0, 0]
