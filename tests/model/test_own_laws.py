"""Laws that users write. The shared suites have two more, with declared parameters."""

import math
import pickle

import numpy as np
import pytest
from scipy import special, stats

from distlib.distributions import (
    ContinuousDistribution,
    DiscreteDistribution,
    LogNormalDistribution,
    NormalDistribution,
    TriangularDistribution,
)
from distlib.model import POSITIVE, Parameter, family, parameter
from distlib.random import Generator
from tests.helpers.derived import OwnGamma
from tests.helpers.goodness import THRESHOLD

LEVELS = np.array([1e-200, 1e-12, 0.01, 0.3, 0.5, 0.9])


def own(log_density, base=ContinuousDistribution, low=-math.inf, high=math.inf, **members):
    members |= {"support_lower_bound": low, "support_upper_bound": high}
    return type(
        "Own", (base,), {"log_density": lambda self, x: log_density(x), "__module__": __name__, **members}
    )


def by_density(density, low=-math.inf, high=math.inf):
    members = {"density": lambda self, x: density(x), "support_lower_bound": low, "support_upper_bound": high}
    return type("Own", (ContinuousDistribution,), members | {"__module__": __name__})(rng=0)


class Sech(ContinuousDistribution):
    def log_density(self, x):
        return -np.logaddexp(x, np.negative(x)) + math.log(2 / math.pi)


class Plain(ContinuousDistribution):
    def __init__(self, rate, rng=None):
        self.rate, self.rng = rate, rng

    @property
    def support_lower_bound(self):
        return 0.0

    def logpdf(self, x):
        return np.log(self.rate) - self.rate * x


def test_a_log_density_is_enough():
    law = Sech(rng=1)
    np.testing.assert_allclose(law.ppf(LEVELS), np.log(np.tan(math.pi / 2 * LEVELS)), 1e-11, 1e-12)
    np.testing.assert_allclose(
        [law.variance, law.excess_kurtosis, law.entropy, law.logsf(1e5), law.hazard(900)],
        [math.pi**2 / 4, 2, math.log(2 * math.pi), math.log(2 / math.pi) - 1e5, 1],
        1e-10,
    )
    assert abs(law.mode) < 1e-9
    assert (law.support_lower_bound, law.is_support_upper_bound_inclusive) == (-math.inf, False)
    assert stats.kstest(law.sample(100_000), stats.hypsecant.cdf).pvalue > THRESHOLD


@pytest.mark.parametrize(
    "theirs",
    [
        stats.norm(1e9, 1),
        stats.norm(0, 1e-30),
        stats.cauchy(3, 2),
        stats.t(0.2),
        stats.beta(0.3, 0.5),
        stats.uniform(-1, 3),
        stats.laplace(0.3),
        stats.lognorm(5),
        stats.levy(),
        stats.triang(0.3),
    ],
    ids=lambda law: f"{law.dist.name}{law.args}",
)
def test_hard_densities(theirs):
    law = own(theirs.logpdf, ContinuousDistribution, *theirs.support())(rng=0)
    levels = np.array([1e-4, 0.01, 0.3, 0.6])
    x = np.concatenate([theirs.ppf(levels), theirs.isf(levels)])
    np.testing.assert_allclose([law.cdf(x), law.sf(x)], [theirs.cdf(x), theirs.sf(x)], 1e-9)
    np.testing.assert_allclose(law.ppf(levels), theirs.ppf(levels), 1e-8)
    assert stats.kstest(law.sample(20_000), theirs.cdf).pvalue > THRESHOLD


def test_peaks_far_apart_and_gaps():
    two = own(lambda x: np.logaddexp(stats.norm.logpdf(x), stats.norm.logpdf(x, 700)) - math.log(2))()
    np.testing.assert_allclose([two.cdf(700), two.ppf(0.75), two.mean], [0.75, 700, 350], 1e-9)
    steps = own(lambda x: np.where((x < 1) | (x > 2.3), math.log(0.5), -math.inf), low=0, high=3.3)(rng=0)
    np.testing.assert_allclose(steps.ppf([0.4, 0.6]), [0.8, 2.5], 1e-9)
    assert not (abs(steps.sample(100_000) - 1.65) < 0.65 - 1e-9).any()


@pytest.mark.parametrize(
    "theirs", [stats.zipf(2.5), stats.skellam(3, 40), stats.geom(1e-9)], ids=lambda law: law.dist.name
)
def test_discrete_laws(theirs):
    law = own(theirs.logpmf, DiscreteDistribution, *theirs.support())(rng=0)
    k = theirs.ppf([0.001, 0.2, 0.8, 0.999])
    np.testing.assert_allclose([law.cdf(k), law.sf(k)], [theirs.cdf(k), theirs.sf(k)], 1e-9)
    np.testing.assert_array_equal(law.ppf(law.cdf(k)), k)
    np.testing.assert_allclose([law.mean, law.variance], theirs.stats(), 1e-9)
    assert law.probability(0.5) == 0
    draws = law.truncate(high=2**53).sample(3000)
    assert stats.binomtest(int((draws <= k[2]).sum()), draws.size, theirs.cdf(k[2])).pvalue > THRESHOLD


def test_scalar_parameters_draw_from_a_prepared_inverse():
    asked = []
    law = own(lambda x: asked.append(x.size) or Sech().log_density(x))(rng=0)
    law.sample(1)
    asked.clear()
    law.sample(100_000)
    assert sum(asked) < 100_000


def test_whatever_else_it_defines_is_used():
    def unused(x):
        raise AssertionError

    given = own(
        unused, low=0, cdf=lambda self, x: -np.expm1(-x), ppf=lambda self, q: -np.log1p(-q), variance=4.0
    )(rng=0)
    assert (given.sf(1), given.isf(0.25), given.standard_deviation) == pytest.approx(
        (math.exp(-1), math.log(4), 2)
    )
    assert ((3 * given).variance, (given + 1).cdf(2)) == pytest.approx((36, 1 - math.exp(-1)))
    assert stats.kstest(given.sample(1000), "expon").pvalue > THRESHOLD
    # Where its own cdf has no digits left, the density takes over.
    rounded = own(stats.norm.logpdf, cumulative_probability=lambda self, x: special.ndtr(x))()
    np.testing.assert_allclose([rounded.logsf(50), rounded.logcdf(-50)], special.log_ndtr(-50), 1e-12)
    np.testing.assert_allclose(rounded.isf(LEVELS), -special.ndtri(LEVELS), 1e-10, 1e-12)


def test_members_may_ask_the_base_class_and_aliases_follow_them():
    class Asking(Sech):
        def cumulative_probability(self, x):
            return super().cumulative_probability(x)

        def sf(self, x):
            return 1 - self.cdf(x)

    class Halved(NormalDistribution):
        def cumulative_probability(self, x):
            return super().cumulative_probability(x) / 2

    assert Asking().sf(1) == pytest.approx(stats.hypsecant.sf(1))
    assert Halved().cdf(0) == 0.25


def test_a_plain_class_with_its_own_constructor():
    law = Plain(2.0, rng=3)
    assert law.mean == pytest.approx(0.5)
    assert pickle.loads(pickle.dumps(law)).sample(3).tolist() == law.sample(3).tolist()
    assert Plain(2.0) == law != Plain(3.0)
    law.rate = 4.0
    assert (law.mean, law.median) == pytest.approx((0.25, math.log(2) / 4))


def test_declared_parameters_are_checked():
    @family
    class Wide(Sech):
        scale: Parameter = parameter(POSITIVE)

        def log_density(self, x):
            return super().log_density(x / self.scale) - np.log(self.scale)

    np.testing.assert_allclose(Wide(scale=[[1], [3]]).standard_deviation, [[math.pi / 2], [1.5 * math.pi]])
    assert OwnGamma(None, 2).log().mean == pytest.approx(special.digamma(2), 1e-9)
    with pytest.raises(ValueError, match="scale must be positive and finite, got -1 at index 1"):
        Wide(scale=[1, -1])
    assert np.isnan(OwnGamma(None, [1, np.nan], validate=False).cdf(1)).tolist() == [False, True]


@pytest.mark.parametrize(
    ("law", "error", "message"),
    [
        (own(lambda x: -x * x), ValueError, r"must add up to 1, got 1\.772"),
        (own(lambda x: -x), ValueError, "must add up to 1"),
        (own(lambda x: -np.log1p(abs(x))), ValueError, "must add up to 1"),
        (own(lambda x: np.full_like(x, np.nan)), ValueError, "must add up to 1, got 0"),
        (own(lambda x: x[:, None] * [1, 2]), ValueError, "arrays must be declared"),
        (ContinuousDistribution, TypeError, "must define log_density"),
    ],
)
def test_a_faulty_law_is_refused_before_it_takes_a_position(law, error, message):
    rng = Generator(0)
    with pytest.raises(error, match=message):
        (law(rng) + 1).sample(3)
    assert rng.position == 0


@pytest.mark.parametrize(
    ("density", "theirs"),
    [
        (lambda x: 1 - abs(x - 1), stats.triang(0.5, 0, 2)),
        (lambda x: (1 + np.cos(x)) / (2 * math.pi), stats.cosine()),
        (lambda x: 12 * x * x - 12 * x**3, stats.beta(3, 2)),
        (lambda x: 3 - 6 * x + 3 * x * x, stats.beta(1, 3)),
        (lambda x: 2 * (np.exp(-x) - np.exp(-2 * x)), stats.exponweib(2, 1)),
    ],
    ids=["tent", "cosine", "cubic", "square", "difference"],
)
def test_densities_that_round_to_zero_near_an_end(density, theirs):
    law = by_density(density, *theirs.support())
    np.testing.assert_allclose(
        [law.mean, law.variance, law.entropy, *law.ppf([1e-6, 0.4])],
        [*theirs.stats(), theirs.entropy(), *theirs.ppf([1e-6, 0.4])],
        1e-8,
        1e-12,
    )
    assert stats.kstest(law.sample(20_000), theirs.cdf).pvalue > THRESHOLD


def test_a_density_that_rounds_to_zero_still_covers_its_family():
    assert (
        TriangularDistribution(low=0, mode=1, high=2).kl_divergence(
            by_density(lambda x: 1 - abs(x - 1), 0, 2)
        )
        < 1e-12
    )
    assert NormalDistribution(sigma=2).kl_divergence(by_density(stats.norm.pdf)) == pytest.approx(
        1.5 - math.log(2), 1e-9
    )


def test_a_power_law_tail_outlasts_its_formula():
    law, x = by_density(lambda x: 1.05 / (1 + x) ** 2.05, 0), np.array([1e100, 1e149, 1e200])
    np.testing.assert_allclose([law.mean, *law.logsf(x)], [20, *(-1.05 * np.log(x))], 1e-9)


def test_the_quantile_at_a_gap_is_its_start():
    law = by_density(lambda x: np.where((x < 1) | (x > 2.3), 0.5, 0), 0, 3.3)
    np.testing.assert_allclose([law.ppf(law.cdf(2)), law.isf(law.sf(2)), law.ppf(0.5)], 1, 1e-9)


@pytest.mark.parametrize(
    ("place", "point"),
    [
        (lambda k: k / 2, lambda j: 2 * j),
        (lambda k: (k - 3) / 5000, lambda j: 5000 * j + 3),
        (np.sqrt, np.square),
    ],
    ids=["even", "sparse", "squares"],
)
def test_masses_at_some_counts_only(place, point):
    theirs, j = stats.poisson(30.5), np.array([10, 30, 80])
    law = own(lambda k: theirs.logpmf(place(k)), DiscreteDistribution, 0)(rng=0)
    np.testing.assert_allclose([law.cdf(point(j) + 1), law.sf(point(j))], [theirs.cdf(j), theirs.sf(j)], 1e-9)
    np.testing.assert_allclose([law.mean, law.entropy], [theirs.expect(point), theirs.entropy()], 1e-9)
    assert [law.mode, law.median, law.truncate(point(3) + 1).ppf(0)] == [point(30), point(30), point(4)]
    assert not law.is_support_connected
    assert np.isin(law.sample(1000), point(np.arange(100))).all()


def test_masses_heaped_at_round_numbers():
    smooth, heaps = stats.geom(1e-3), stats.geom(0.1)
    law = own(lambda k: np.log(0.9 * smooth.pmf(k) + 0.1 * heaps.pmf(k / 100)), DiscreteDistribution, 1)()
    np.testing.assert_allclose(
        [law.mean, law.sf(9000)], [1000, 0.9 * smooth.sf(9000) + 0.1 * heaps.sf(90)], 1e-9
    )


def test_equal_laws_in_a_batch_are_integrated_once():
    asked = []

    @family
    class Counted(OwnGamma):
        def log_density(self, x):
            asked.append(x.size)
            return super().log_density(x)

    x = np.linspace(1, 5, 100)
    np.testing.assert_allclose(Counted(None, [2, 3] * 50).sf(x), stats.gamma([2, 3] * 50).sf(x), 1e-10)
    assert sum(asked) < 30_000


@pytest.mark.parametrize(
    ("formula", "theirs"),
    [
        (lambda x: np.log(3 * x**2 / (1 + x**3) ** 2), stats.fisk(3)),
        (lambda x: np.log(6 / x * x**6 / (x**3 + 1) ** 3), stats.burr(3, 2)),
        (lambda x: np.log(stats.norm.pdf(x, 25.4, 0.02)), stats.norm(25.4, 0.02)),
        (
            lambda k: np.log(special.gamma(k + 3) / special.gamma(k + 1) * 0.5 ** (k + 4)),
            stats.nbinom(3, 0.5),
        ),
        (
            lambda k: math.log(3.5 * math.gamma(4.5)) + special.gammaln(k) - special.gammaln(k + 4.5),
            stats.yulesimon(3.5),
        ),
    ],
    ids=["log-logistic", "Dagum", "narrow", "factorials", "Yule-Simon"],
)
def test_formulas_whose_arithmetic_fails_far_out(formula, theirs):
    is_discrete = hasattr(theirs.dist, "pmf")
    law = own(formula, DiscreteDistribution if is_discrete else ContinuousDistribution, *theirs.support())()
    entropy = stats.entropy(theirs.pmf(np.arange(10**5))) if is_discrete else theirs.entropy()
    np.testing.assert_allclose(
        [law.mean, law.entropy, law.median], [theirs.mean(), entropy, theirs.median()], 1e-8
    )


def test_a_divergence_that_outlasts_the_formula_is_not_taken_for_infinite():
    with pytest.warns(RuntimeWarning, match="could not be resolved"):
        assert np.isnan(LogNormalDistribution().kl_divergence(by_density(lambda x: np.exp(-x), 0)))
