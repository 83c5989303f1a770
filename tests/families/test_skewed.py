"""Owen's T, and what is particular to the skew normal and the noncentral t and F laws."""

import itertools
import math

import mpmath as mp
import numpy as np
import pytest
from scipy import special, stats

from distlib.dispatch.intake import to_host
from distlib.special.owens_t import owens_t
from tests.helpers.families import BY_NAME, INF
from tests.helpers.oracle import skewed
from tests.helpers.oracle.errors import Judge, relative_error
from tests.helpers.rows import Mild, Wild

SKEW_NORMAL, T, F = (BY_NAME[name] for name in ("SkewNormal", "NoncentralT", "NoncentralF"))


@mp.workdps(100)
def test_owens_t_holds_its_bound(device):
    rng = np.random.default_rng(1)
    h = 10 ** rng.uniform(rng.choice([-300, -3, -0.5], 300), 1.6)
    a = np.where(rng.random(300) < 0.5, rng.uniform(0, 4, 300) / h, 10 ** rng.uniform(-3, 3, 300))
    for *arguments, result in zip(h, a, device.call(owens_t, h, device.put(a)), strict=True):
        assert relative_error(result, skewed.owens_t(*map(mp.mpf, arguments))) < 1e-15, arguments


def test_owens_t_signs_and_limits():
    h, a = np.meshgrid([-INF, -3, -0.2, 0, 1, INF], [-INF, -7, -1, -1e-200, 0, 0.4, 1e200, INF])
    np.testing.assert_allclose(owens_t(h, a), special.owens_t(h.clip(-50, 50), a), 1e-14)
    assert np.isnan([owens_t(math.nan, 1), owens_t(1, math.nan), owens_t(math.nan, 0)]).all()


@pytest.mark.parametrize(("h", "a"), [(0.3, 0.9), (2, 3), (5, 2.9), (20, 0.8)])
@mp.workdps(80)
def test_the_wedge_oracle_agrees_with_its_integral(h, a):
    h, a = mp.mpf(h), mp.mpf(a)
    result = skewed.wedge(h, a) * 2 * mp.pi * mp.exp(h * h * (1 + a * a) / 2)
    with mp.workdps(25):
        integral = mp.quad(lambda x: mp.exp(h * h * (a * a - x * x) / 2) / (1 + x * x), [a, a + 1, mp.inf])
    assert abs(result / integral - 1) < 1e-20


@pytest.mark.parametrize(("df", "shift", "x"), [(3, 2, -1.5), (3, 2, 0.7), (7, -1, -4)])
@mp.workdps(22)
def test_the_noncentral_t_oracle_agrees_with_its_definition(df, shift, x):
    def chi(v):
        return v ** (df - 1) * mp.exp(-v * v / 2) * mp.sqrt(2) ** (2 - df) / mp.gamma(df / 2)

    integral = mp.quad(lambda v: chi(v) * mp.ncdf(x * v / mp.sqrt(df) - shift), [0, 3, 14])
    assert abs(T.exact((df, shift)).tails(mp.mpf(x))[0] / integral - 1) < 1e-19


@pytest.mark.parametrize(
    ("family", "parameters", "name", "central"),
    [(SKEW_NORMAL, (1, 2, 0), "Normal", (1, 2)), (T, (2.5, 0), "T", (2.5,)), (F, (3, 8, 0), "F", (3, 8))],
    ids=["SkewNormal", "NoncentralT", "NoncentralF"],
)
def test_zero_gives_the_central_law(family, parameters, name, central):
    law, other = family(parameters), BY_NAME[name](central)
    x, q = [-1e200, -30, -1, 0, 1e-9, 2, 1e9], [1e-300, 0.01, 0.5, 0.7]
    for member, argument in ("logpdf", x), ("logcdf", x), ("logsf", x), ("ppf", q), ("isf", q):
        np.testing.assert_allclose(getattr(law, member)(argument), getattr(other, member)(argument), 1e-14)


def test_values_at_zero():
    np.testing.assert_allclose(F(([1, 2, 3], 7, 3)).pdf(0), [INF, math.exp(-1.5), 0], 1e-15)
    assert T((4, 30)).cdf(0) == BY_NAME["Normal"]((0, 1)).cdf(-30)
    assert SKEW_NORMAL((0, 1, 1e9)).cdf(0) == pytest.approx(1e-9 / math.pi, rel=1e-15, abs=0)


@pytest.mark.parametrize(
    ("family", "parameters"),
    [(F, (2.3, 40.1, 1e6)), (F, (1e7, 1e9, 1e6)), (T, (1e7, -1000.1)), (T, (0.3, 700.7))],
    ids=lambda x: getattr(x, "name", str(x)),
)
@mp.workdps(50)
def test_a_large_noncentrality(family, parameters):
    law, judge = family(parameters), Judge(family, parameters)
    for x in law.ppf(1e-250), law.median, law.isf(1e-30):
        for case in judge.value_cases(float(x)):
            assert case.error_of(case.ask(law)) <= family.bound, case[:3]


@pytest.mark.parametrize("df", [0.7, 30])
def test_the_greatest_noncentralities_leave_only_the_denominator(df):
    q, inverse = np.array([1e-3, 0.3, 0.9]), stats.invgamma(df / 2, scale=df / 2)
    np.testing.assert_allclose(T((df, 1e7)).ppf(q), 1e7 * np.sqrt(inverse.ppf(q)), 1e-12)
    np.testing.assert_allclose(F((2, df, 1e15)).cdf(5e14 * inverse.ppf(q)), q, 1e-12)


@pytest.mark.parametrize(
    ("family", "parameters"), [(T, (6, 2)), (T, (40, -9)), (F, (5, 12, 3))], ids=["T", "far T", "F"]
)
def test_the_integrated_entropy(family, parameters):
    law, exact = family(parameters), family.exact(parameters)
    # The trapezoid rule, in a variable in which the tails fall exponentially.
    if family is F:
        x = np.exp(np.arange(-48, 30) / 4)
        widths = x / 4
    else:
        scale = 2 * float(law.standard_deviation)
        t = np.arange(-40, 41) / 8
        x, widths = float(law.median) + scale * np.sinh(t), scale * np.cosh(t) / 8
    density = np.array([float(exact.density(mp.mpf(point))) for point in x])
    assert law.entropy == pytest.approx(special.entr(density) @ widths, rel=1e-9)


@pytest.mark.parametrize("family", [T, F], ids=lambda family: family.name)
@mp.workdps(60)
def test_the_density_falls_on_both_sides_of_the_mode(family, device):
    uniform = np.random.default_rng(2).random
    hard = [(1e-10, 1), (1e-10, 3), (0.1, -1.5)] if family is T else [(2, 5, 2), (2, 5, 2.1), (5, 1e-10, 3)]
    rows = [*family.edges, *hard, *(family.pick(kind(uniform)) for kind in (Mild, Wild) for _ in range(8))]
    modes = to_host(family([device.put(column) for column in np.array(rows, float).T]).mode)
    for row, mode in zip(rows, map(mp.mpf, modes.tolist()), strict=True):
        density = family.exact(row).density
        if family is F and mode == 0:
            assert density(mp.mpf(1e-30)) > max(density(mp.mpf(x)) for x in (1e-9, 0.01, 1)) or row[0] < 2
        elif abs(mode) < 1e-3 and row[0] > 1e-3 and family is T:
            # The peak is too flat for the oracle's digits, but is known to the first order.
            df, shift = map(mp.mpf, row)
            slope = mp.sqrt(2 * df) / (df + 1) * mp.gammaprod([df / 2 + 1], [(df + 1) / 2])
            assert relative_error(float(mode), shift * slope) <= shift**2 + 1e-14, row
        else:
            assert (
                density(mode * (1 - mp.mpf(1e-12))) < density(mode) > density(mode * (1 + mp.mpf(1e-12)))
            ), row


@pytest.mark.parametrize(
    ("family", "parameters", "ends"),
    [
        (T, (1e-6, 0.7), [-1e300, -1e40, -2, 1e-3, 1e9, 1e200]),
        (T, (1e-10, -7), [-1e10, -3e-5, 0, 1e-5, 1e100]),
        (F, (1e-6, 1e-7, 0.5), [1e-300, 1e-40, 3, 1e30, 1e300]),
    ],
    ids=["T", "steep T", "F"],
)
@mp.workdps(60)
def test_intervals_of_many_decades_that_hold_little(family, parameters, ends):
    law, judge = family(parameters), Judge(family, parameters)
    for x0, x1 in itertools.combinations(ends, 2):
        exact = judge.tails(x1)[0] - judge.tails(x0)[0]
        assert relative_error(law.probability(x0, x1), exact) < family.bound, (x0, x1)
