"""Every family against the oracle, over its whole range."""

import math

import mpmath as mp
import numpy as np
import pytest

from distlib import distributions
from distlib.dispatch.intake import to_host
from tests.helpers.derived import every_discrete_law, every_law
from tests.helpers.families import BY_NAME, FAMILIES, every_family
from tests.helpers.oracle import incomplete, laws
from tests.helpers.oracle.errors import Judge, interval_cases, relative_error, survey, worst_error
from tests.helpers.rows import Mild, Wild


def test_the_table_has_every_family():
    bases = {
        "CategoricalDistribution",
        "EmpiricalDistribution",
        "MixedDistribution",
        "MixtureDistribution",
        "Distribution",
        "UnivariateDistribution",
        "ContinuousDistribution",
        "DiscreteDistribution",
    }
    of_vectors = {name for name in distributions.__all__ if hasattr(getattr(distributions, name), "marginal")}
    assert {family.cls.__name__ for family in FAMILIES} == set(distributions.__all__) - bases - of_vectors


@pytest.mark.parametrize(
    ("a", "b", "x"), [(0.01, 3, 0.2), (30, 0.5, 0.99), (200, 300, 0.1), (12000, 11000, 0.52)]
)
def test_the_oracle_agrees_with_mpmath(a, b, x):
    with mp.workdps(40):
        a, b, x = map(mp.mpf, (a, b, x))
        expected = x**a * (1 - x) ** b / (a * mp.beta(a, b)) * mp.hyp2f1(a + b, 1, a + 1, x, maxterms=10**6)
        assert abs(incomplete.beta_tails(a, b, x, 1 - x)[0] / expected - 1) < 1e-22
        for point in (a * x, a + 2):
            assert (
                abs(incomplete.gamma_tails(a, point)[1] / mp.gammainc(a, point, regularized=True) - 1) < 1e-22
            )


@every_law
def test_functions_and_moments_hold_their_bound(family):
    for cases in survey(
        family, laws_count=60 if family in FAMILIES else 2 if family.is_users else 12, levels_count=4
    ):
        error, case = worst_error(family, cases)
        assert error <= family.bound, case


@pytest.mark.parametrize("n", [98, 100, 102, 1000, 10**4])
def test_binomial_at_every_count_across_the_switches_of_method(n):
    family, counts = BY_NAME["Binomial"], np.unique(np.linspace(0, n, 400).round())
    with mp.workdps(laws.DIGITS):
        for p in (0.5, 0.3):
            judge = Judge(family, (n, p))
            error, case = worst_error(family, (case for k in counts for case in judge.value_cases(k)))
            assert error <= family.bound, case


@every_law
def test_intervals_over_the_whole_range(family):
    uniform = np.random.default_rng(3).random
    with mp.workdps(laws.DIGITS):
        for parameters in (*family.edges, *(family.pick(kind(uniform)) for kind in [Mild] * 3 + [Wild] * 12)):
            error, case = worst_error(family, interval_cases(family, parameters, uniform))
            assert error < max(family.bound, 1e-13), case


@every_family
def test_subnormal_arguments(family):
    for parameters in (*family.samplers, *family.edges):
        with mp.workdps(laws.DIGITS):
            judge, law = Judge(family, parameters), family(parameters)
            points = (5e-324, 1.5e-323, -1.5e-323, 1e-310)
            inside = [
                x for x in points if not family.is_discrete and judge.exact.lower < x < judge.exact.upper
            ]
        error, case = worst_error(family, (case for x in inside for case in judge.value_cases(x)))
        assert error <= 1e-14, case
        for x in points:
            assert law.cdf(x) + law.sf(x) == pytest.approx(1, abs=3e-16)


@pytest.mark.parametrize(
    ("name", "parameters", "ask", "exact"),
    [
        ("Laplace", (0, 1), lambda law: law.probability(-1e-8, 1e-8), lambda: -mp.expm1(-1e-8)),
        (
            "Weibull",
            (1e-6, 1),
            lambda law: law.probability(1, 100),
            lambda: mp.exp(-1) - mp.exp(-mp.power(100, 1e-6)),
        ),
        ("Normal", (0, 1), lambda law: law.interval(1e-20)[1], lambda: mp.sqrt(2) * mp.erfinv(1e-20)),
        ("Normal", (0, 1), lambda law: law.interval(1e-9)[0], lambda: -mp.sqrt(2) * mp.erfinv(1e-9)),
        ("Cauchy", (0, 3), lambda law: law.interval(1e-300)[1], lambda: 3 * mp.tan(mp.pi / 2 * 1e-300)),
        ("Binomial", (1, 0.5), lambda law: law.interval(1e-20)[1], lambda: 1),
        ("T", (math.inf,), lambda law: law.logsf(1e152), lambda: -(mp.mpf(1e152) ** 2) / 2),
        (
            "T",
            (1e305,),
            lambda law: law.logpdf(-1e160),
            lambda: -1e305 * mp.log1p(mp.mpf(1e160) ** 2 / 1e305) / 2,
        ),
        ("Zipf", (10, 1100), lambda law: law.standard_deviation, lambda: mp.mpf(2) ** -550),
        (
            "Hypergeometric",
            (1022452511, 304565451, 511226255),
            lambda law: law.cdf(152282725),
            lambda: laws.hypergeometric(*map(mp.mpf, (1022452511, 304565451, 511226255))).tails(
                mp.mpf(152282725)
            )[0],
        ),
    ],
)
def test_where_rounding_or_underflow_would_show(name, parameters, ask, exact):
    with mp.workdps(laws.DIGITS):
        assert relative_error(ask(BY_NAME[name](parameters)), mp.mpf(exact())) < 3e-15


@pytest.mark.parametrize(
    ("name", "parameters", "around"),
    [
        ("Zipf", (2**53, 0.5), 5464089307389366),
        ("Zipf", (2**53, 1), 2**52),
        ("Zipf", (10**15, 1.2), 9 * 10**14),
        ("UniformDiscrete", (-1, 2**53), 2**52 - 1),
        ("UniformDiscrete", (-(2**53), 2**53), 0),
        ("Geometric", (1e-16,), 7 * 10**15),
        ("NegativeBinomial", (0.5, 1e-15), 2 * 10**14),
    ],
)
def test_quantiles_where_a_step_is_below_the_tails_rounding(name, parameters, around):
    law, k = BY_NAME[name](parameters), np.arange(around - 300, around + 300)
    assert (law.ppf(law.cdf(k)) <= k).all()
    assert (law.isf(law.sf(k)) <= k).all()


@every_discrete_law
def test_quantiles_return_the_least_count_with_that_tail(family, device):
    rng = np.random.default_rng(4)
    for parameters in (family.pick(pick(rng.random)) for pick in (Mild, Wild) for _ in range(10)):
        law = family(parameters)
        k = np.concatenate([law.ppf(10 ** -rng.uniform(0, 20, 20)), law.isf(10 ** -rng.uniform(0, 20, 20))])
        for tail, quantile in (law.cdf, law.ppf), (law.sf, law.isf):
            level = tail(k[k < 2**53])
            level = level[(level > 0) & (level < 1)]
            found = device.call(quantile, level)
            np.testing.assert_array_equal(tail(found), level)
            assert (tail(found - 1) != level)[found > -(2**53)].all(), parameters


@pytest.mark.parametrize(
    ("name", "parameters", "x", "expected"),
    [
        *[("Gamma", (shape, 2), 0, density) for shape, density in ((0.5, math.inf), (1, 0.5), (2, 0))],
        *[("Weibull", (shape, 2), 0, density) for shape, density in ((0.5, math.inf), (1, 0.5), (2, 0))],
        ("Beta", (1, 3), 0, 3),
        ("Beta", (3, 1), 1, 3),
        ("Beta", (2, 0.5), 1, math.inf),
        ("F", (2, 7), 0, 1),
        ("Nakagami", (0.5, 1), 0, math.sqrt(2 / math.pi)),
        ("FoldedNormal", (0, 1), 0, math.sqrt(2 / math.pi)),
        ("T", (1,), 0, 1 / math.pi),
        ("T", (math.inf,), 0, 1 / math.sqrt(2 * math.pi)),
        ("Levy", (1, 1), 1, 0),
        ("LogNormal", (0, 1), 0, 0),
        ("Pareto", (2, 3), 2, 1.5),
        ("Uniform", (0, 1), 1, 1),
        ("Triangular", (0, 0, 1), 0, 2),
        ("Triangular", (0, 1, 1), 1, 2),
        ("Triangular", (0, 1, 2), 2, 0),
    ],
)
def test_densities_at_special_points(name, parameters, x, expected):
    assert BY_NAME[name](parameters).pdf(x) == pytest.approx(expected, rel=1e-13, abs=0)


@pytest.mark.parametrize(
    ("name", "parameters", "only"),
    [
        ("Binomial", (0, 0.5), 0),
        ("Binomial", (7, 0), 0),
        ("Binomial", (7, 1), 7),
        ("Poisson", (0,), 0),
        ("Geometric", (1,), 0),
        ("NegativeBinomial", (2.5, 1), 0),
        ("Hypergeometric", (9, 4, 0), 0),
        ("Hypergeometric", (9, 4, 9), 4),
        ("Hypergeometric", (0, 0, 0), 0),
        ("UniformDiscrete", (-3, -3), -3),
        ("Zipf", (1, 2), 1),
    ],
)
def test_degenerate_laws(name, parameters, only, device):
    law = BY_NAME[name](parameters, device.rng())
    assert law.ppf([0, 0.3, 1]).tolist() == law.isf([0, 0.3, 1]).tolist() == [only] * 3
    assert (law.pmf(only), law.logpmf(only), law.cdf(only - 1), law.sf(only)) == (1, 0, 0, 0)
    assert (law.mean, law.variance, law.is_support_upper_bound_inclusive) == (only, 0, True)
    assert (to_host(law.sample(1000)) == only).all()


@pytest.mark.parametrize("sigma", [1e-3, 1e-6, 1e-12])
@mp.workdps(60)
def test_log_normal_tails_below_the_guaranteed_sigma(sigma):
    rng = np.random.default_rng(9)
    for mu, z in zip(rng.uniform(-30, 30, 200), rng.uniform(1, 36, 200), strict=True):
        x = math.exp(mu + sigma * z)
        result = distributions.LogNormalDistribution(mu=mu, sigma=sigma).sf(x)
        assert relative_error(result, mp.ncdf((mu - mp.log(x)) / sigma)) < 4e-15 + 4e-20 * z / sigma


def test_a_symmetric_laws_median_is_the_lower_middle_count():
    half = np.arange(200)
    odd = 2 * half + 1
    for law in (
        distributions.BinomialDistribution(None, odd, 0.5),
        distributions.NegativeBinomialDistribution(None, half + 1, 0.5),
        distributions.HypergeometricDistribution(None, 1000, 500, odd),
        distributions.HypergeometricDistribution(None, 1000, odd, 500),
        distributions.UniformDiscreteDistribution(None, 0, odd),
    ):
        assert law.median.tobytes() == half.astype(float).tobytes()


def test_log_normal_moments_at_a_tiny_sigma():
    assert distributions.LogNormalDistribution(sigma=1e-9).variance == pytest.approx(1e-18, rel=4e-15, abs=0)
    law = distributions.LogNormalDistribution.from_moments(
        mean=[3, 1e-200], standard_deviation=[1e-9, 5e-200]
    )
    np.testing.assert_allclose([law.mean, law.standard_deviation], [[3, 1e-200], [1e-9, 5e-200]], rtol=1e-13)


def test_hypergeometric_sums_are_refused_past_their_limit():
    law = distributions.HypergeometricDistribution(None, [10, 10**12], [5, 5 * 10**11], [5, 10**11])
    for ask in (lambda: law.cdf(3), lambda: law.isf(0.1), lambda: law.probability(1, 2), lambda: law.median):
        with pytest.raises(ValueError, match=r"variance of at most 1e9.*population=1000000000000.*index 1"):
            ask()
    assert law.support_upper_bound.tolist() == [5, 10**11]
    assert (law.pmf(law.sample()) > 0).all()
