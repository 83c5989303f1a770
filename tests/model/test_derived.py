"""What is particular to derived laws. The shared suites have their functions and draws."""

import copy
import math
import pickle

import mpmath as mp
import numpy as np
import pytest

from distlib.dispatch.intake import to_host
from distlib.distributions import (
    ContinuousDistribution,
    CopulaDistribution,
    DiscreteDistribution,
    MixtureDistribution,
)
from distlib.random import Generator
from tests.helpers.derived import Laws, every_derived
from tests.helpers.kernels import assert_same_bits
from tests.helpers.oracle import derived

INF = math.inf
laws = Laws()


class LawsOn(Laws):
    """Puts each family's parameters on a device."""

    def __init__(self, device, rng=None, **options):
        super().__init__(rng, **options)
        self._put = device.put

    def __getattr__(self, name):
        make = super().__getattr__(name)
        # A default would stay on the host.
        return lambda *given: make(*map(self._put, given or make()._parameters().values()))


def apart(laws):
    return [laws.Uniform(0, 1), laws.Uniform(2, 3)]


@every_derived
def test_equality_pickles_and_empty_batches(family, device):
    law = family(list(map(device.put, family.mixed(4))), Generator(2))
    for twin in pickle.loads(pickle.dumps(law)), copy.deepcopy(law):
        assert (twin, hash(twin)) == (law, hash(law))
        assert_same_bits(twin.sample(), family(family.mixed(4), Generator(2)).sample())
    assert law != family()
    assert isinstance(law, DiscreteDistribution) != isinstance(law, ContinuousDistribution)
    empty = family(list(map(device.put, family.mixed(0))))
    assert empty.sample().shape == empty.cdf(1).shape == empty.mean.shape == empty.mode.shape == (0,)


def test_the_repr_reads_as_the_expression():
    law = (3 - 2 * laws.Gamma(2, 1).log()).truncate(high=4).order_statistic(1, 5)
    assert repr(law) == (
        "(GammaDistribution(shape=2.0, scale=1.0).log() * -2.0 + 3.0).truncate(low=-inf, high=4.0)"
        ".order_statistic(rank=1, n=5)"
    )


def test_transformed_draws_are_the_transforms_of_the_draws(device):
    def drawn(derive):
        return to_host(derive(Laws(device.rng()).Gamma(2, 1)).sample((1000, 2)))

    x, shift = drawn(lambda law: law), np.array([1.0, 2.0])
    assert_same_bits(drawn(lambda law: shift + np.float64(3) * law), shift + 3 * x)
    assert_same_bits(drawn(lambda law: (-law - 1) / 7), (-x - 1) / 7)
    np.testing.assert_allclose(drawn(lambda law: law.log()), np.log(x), 1e-15)
    np.testing.assert_allclose(drawn(lambda law: law.exp()), np.exp(x), 1e-15)


def test_a_derived_law_shares_its_bases_generator_and_a_mixture_may_have_its_own():
    inner, outer = Generator(0), Generator(1)
    law = Laws(inner).Normal().truncate(0)
    law.sample(5)
    MixtureDistribution(outer, [law, law.order_statistic(1, 2)]).sample(7)
    assert (inner.position, outer.position) == (5, 7)


def test_a_mixture_or_copula_without_a_generator_takes_its_first_parts():
    def parts():
        return [laws.Normal(), Laws(Generator(3)).Gamma(2, 1) + 1, Laws(Generator(4)).Normal()]

    for make in MixtureDistribution, lambda rng, parts: CopulaDistribution(rng, parts, np.eye(3)):
        assert_same_bits(make(None, given := parts()).sample(5), make(Generator(3), parts()).sample(5))
        assert (given[1].rng.position, given[2].rng.position) == (5, 0)


@pytest.mark.parametrize(
    "derive",
    [
        lambda law: law - 1,
        lambda law: -law,
        lambda law: law.truncate(2),
        lambda law: law.zero_inflated(0.2),
        lambda law: law.order_statistic(3, 3),
    ],
)
def test_derived_zeta_laws_draw(derive, device):
    for exponent, dtype in (2, None), (1.5, "float64"):
        law = derive(Laws(device.rng()).Zeta(exponent))
        share = (to_host(law.sample(4000, dtype=dtype)) <= law.median).mean()
        assert abs(share - law.cdf(law.median)) < 5 * math.sqrt(0.25 / 4000)
    with pytest.raises(ValueError, match="ask for dtype='float64'"):
        law.sample()


@mp.workdps(130)
def test_quantiles_at_and_beside_the_plateaus_of_a_mixture():
    rng = np.random.default_rng(6)
    for _ in range(12):
        weights, mus = rng.integers(1, 5, 4).tolist(), rng.uniform(5, 40, 4).cumsum().tolist()
        law, exact = (x.Mixture([x.Normal(mu, 1) for mu in mus], weights) for x in (laws, derived.Laws()))
        levels = np.outer(np.cumsum(weights)[:-1] / sum(weights), [1, 1 + 2**-50, 1 - 1e-9, 1.001]).ravel()
        for side, q in (0, levels), (1, 1 - levels):
            for level, x in zip(q.tolist(), (law.isf if side else law.ppf)(q).tolist(), strict=True):
                ends = sorted(exact.tails(x * (1 + mp.mpf(step)))[side] for step in (-1e-12, 1e-12))
                assert ends[0] <= level <= ends[1], (weights, mus, side, level)


def test_a_nested_mixtures_choices_are_independent(device):
    def point(k):
        return laws.UniformDiscrete(k, k)

    inner = MixtureDistribution(None, [point(0), point(1)])
    counts = np.bincount(to_host(MixtureDistribution(device.rng(), [inner, inner + 2]).sample(40_000)))
    np.testing.assert_allclose(counts, 10_000, atol=5 * math.sqrt(7500))


@pytest.mark.parametrize(
    ("ask", "expected"),
    [
        (lambda laws: laws.Mixture([laws.Normal(), laws.Normal(100, 2)], [1, 1]).median, 100 / 3),
        (lambda laws: laws.Mixture([laws.Normal(), laws.Normal(1e6, 1)], [1e300, 1e300]).isf(0.5), 5e5),
        (
            lambda laws: laws.Mixture([laws.Laplace(), laws.Laplace(100, 1)], [1, 3]).ppf(0.25),
            50 - math.log(3) / 2,
        ),
        (lambda laws: laws.Mixture(apart(laws), [1, 1]).ppf([0.5, 0.5 + 2**-40]), [1, 2 + 2**-39]),
        (lambda laws: laws.Mixture(apart(laws), [1, 1]).isf(0.5), 1),
        (lambda laws: laws.Mixture(apart(laws), [1, 1]).truncate(1.5).support_lower_bound, 2),
        (lambda laws: laws.Mixture(apart(laws), [1, [0, 1]]).support_upper_bound, [1, 3]),
        (lambda laws: laws.Mixture(apart(laws), [1, [0, 1]]).is_support_connected, [True, False]),
        (lambda laws: laws.Mixture(apart(laws), [1, 1]).entropy, math.log(2)),
        (lambda laws: laws.Mixture(apart(laws), [1, 1]).mode, 0.5),
        (lambda laws: laws.Mixture([laws.Normal(), laws.Cauchy()], [1, [0, 1]]).variance, [1, math.nan]),
        (lambda laws: laws.Mixture([laws.Normal(), laws.T(3)], [1, 1]).excess_kurtosis, INF),
        (lambda laws: laws.Mixture([laws.Normal(), laws.Levy()], [1, 1]).variance, INF),
        (
            lambda laws: laws.Mixture([laws.Normal(1, 1), laws.Gamma(0.5, 1)], [1, 0]).pdf(0),
            laws.Normal(1, 1).pdf(0),
        ),
        (lambda laws: laws.Mixture([laws.Normal(), laws.Normal(50, 1e-9)], [1, 1e-6]).mode, 50),
        (lambda laws: laws.UniformDiscrete([1, 5], 9).zero_inflated(0.1).is_support_connected, [True, False]),
        (lambda laws: laws.UniformDiscrete(5, 9).zero_inflated(0.1).truncate(1).ppf([0, 0.3]), [5, 6]),
        (lambda laws: (-laws.Poisson(3)).mode, -3),
        (lambda laws: (-laws.Beta(0.5, 0.5)).mode, -1),
        (lambda laws: laws.Trapezoidal(0, 1, 5, 9).truncate(3).mode, 4),
        (lambda laws: laws.Normal().truncate([-1, 0, 2]).mode, [0, 0, 2]),
        (lambda laws: laws.Normal().truncate(0).ppf(1e-200), 1e-200 * math.sqrt(math.pi / 2)),
        (lambda laws: laws.Normal().truncate(1e6).mean, 1e6 + 1e-6),
        (lambda laws: laws.Uniform().log().isf(1e-30), -1e-30),
        (lambda laws: laws.Uniform().log().logcdf(-1e5), -1e5),
        (lambda laws: laws.Pareto(1, 2).log().ilogsf(-1e5), 5e4),
        (lambda laws: laws.LogNormal(0, 1000).log().cdf(-2000), laws.Normal().cdf(-2)),
        (lambda laws: (0.1 + laws.Uniform() / 3).pdf([0.1, 0.1 + 1 / 3]), [3, 3]),
        (lambda laws: laws.Uniform().order_statistic(1, 4).pdf([0, 1]), [4, 0]),
        (lambda laws: laws.Uniform().order_statistic(2**52, 2**53).standard_deviation, 2**-27.5),
    ],
)
def test_known_values(ask, expected, device):
    np.testing.assert_allclose(np.asarray(to_host(ask(LawsOn(device))), float), expected, 1e-9)


@pytest.mark.parametrize(
    ("make", "error", "message"),
    [
        (
            lambda laws: laws.Gamma(2, 1).truncate([1, -2], [2, -1]),
            ValueError,
            r"mass .* low=-2\.0 and high=-1\.0 at index 1",
        ),
        (lambda laws: laws.Normal().truncate(1, 1), ValueError, "must have mass"),
        (lambda laws: laws.Poisson(3).truncate(1.2, 1.8), ValueError, "must have mass"),
        (lambda laws: laws.Mixture(apart(laws), [1, 1]).truncate(1, 2), ValueError, "must have mass"),
        (lambda laws: laws.Normal().truncate(2, 1), ValueError, "low must be at most high"),
        (lambda laws: laws.Normal().truncate(math.nan), ValueError, "low must be"),
        (lambda laws: laws.Normal([1, 2]).truncate([1, 2, 3]), ValueError, r"base \(2,\), low \(3,\)"),
        (lambda laws: laws.Normal() * [1, 0], ValueError, r"scale must not be 0, got 0\.0 at index 1"),
        (lambda laws: laws.Normal() / 0, ValueError, "divisor must not be 0"),
        (lambda laws: laws.Normal() + INF, ValueError, "shift must be finite"),
        (lambda laws: laws.Normal() + "1", TypeError, "shift must hold real numbers"),
        (lambda laws: laws.Normal() * laws.Normal(), TypeError, "unsupported operand"),
        (lambda laws: laws.Poisson(3) + 0.5, ValueError, "shift must be a whole number"),
        (lambda laws: 2 * laws.Poisson(3), ValueError, "scale must be 1 or -1"),
        (lambda laws: laws.Normal().log(), ValueError, "support starts at 0 or above"),
        (lambda laws: laws.Poisson(3).exp(), AttributeError, "exp"),
        (
            lambda laws: laws.Poisson(3).zero_inflated(1.5),
            ValueError,
            r"probability must be from 0 to 1, got 1\.5",
        ),
        (lambda laws: laws.Normal().order_statistic(0, 3), ValueError, "rank must be a whole number from 1"),
        (
            lambda laws: laws.Normal().order_statistic(4, 3),
            ValueError,
            "rank must be at most n, got rank=4 and n=3",
        ),
        (lambda laws: MixtureDistribution(apart(laws)), TypeError, r"write MixtureDistribution\(components="),
        (lambda laws: MixtureDistribution(), TypeError, "missing .* 'components'"),
        (lambda laws: MixtureDistribution(None, []), ValueError, "must not be empty"),
        (lambda laws: MixtureDistribution(None, [laws.Normal(), 3]), TypeError, "got 3 at index 1"),
        (
            lambda laws: MixtureDistribution(None, apart(laws), [1, 2, 3]),
            ValueError,
            "weights must have 2 .* got 3",
        ),
        (lambda laws: MixtureDistribution(None, apart(laws), 1), ValueError, "weights must have"),
        (
            lambda laws: MixtureDistribution(None, apart(laws), [1, -1]),
            ValueError,
            "weights must be .* got -1 at index 1",
        ),
        (
            lambda laws: MixtureDistribution(None, apart(laws), [[1, 1], [0, 0]]),
            ValueError,
            "above 0, .* at index 1",
        ),
    ],
)
def test_errors(make, error, message, device):
    with pytest.raises(error, match=message):
        make(LawsOn(device))


@pytest.mark.parametrize(
    ("derive", "dtype", "error"),
    [
        (lambda laws: laws.Poisson(3) - 1, "uint8", ValueError),
        (lambda laws: laws.Poisson(3) + 2**53, "int64", ValueError),
        (lambda laws: laws.Normal() * 1e9, "float16", ValueError),
        (lambda laws: laws.Normal() * 2, "int32", TypeError),
    ],
)
def test_a_refused_dtype_touches_nothing(derive, dtype, error, device):
    rng, out = device.rng(), device.xp.zeros(5, dtype)
    with pytest.raises(error):
        derive(Laws(rng)).sample(out=out)
    assert (rng.position, out.any()) == (0, False)


def test_a_narrow_type_holds_a_truncated_law_within_its_bounds(device):
    draws = Laws(device.rng()).Normal().truncate(0.1, 0.1003).sample(10_000, dtype="float16").astype(float)
    assert 0.1 <= draws.min() < draws.max() <= 0.1003
    assert Laws(device.rng()).Poisson(500).truncate(high=127).sample(100, dtype="int8").max() == 127


def test_an_unchecked_base_may_change_or_be_invalid():
    sigma = np.array([1.0, -1.0])
    law = Laws(Generator(0), validate=False).Normal(0, sigma).truncate(0)
    assert (
        np.isnan([law.cdf(1), law.median, law.sample(), law.mean, law.mode]).tolist() == [[False, True]] * 5
    )
    sigma[1] = 2
    np.testing.assert_allclose(law.median, laws.Normal(0, sigma).ppf(0.75))
    expected = Laws(Generator(0).advance(2)).Normal(0, sigma).truncate(0).sample()
    assert_same_bits(law.sample(out=sigma), expected)
    unchecked = MixtureDistribution(None, apart(laws), [[1, 1], [1, -1], [0, 0]], validate=False)
    assert (
        np.isnan([unchecked.cdf(1), unchecked.median, unchecked.sample()]).tolist()
        == [[False, True, True]] * 3
    )


def test_a_law_whose_tails_are_refused_still_draws_when_shifted():
    law = Laws(Generator(0)).Hypergeometric(10**12, 5 * 10**11, 10**11) - 5 * 10**10
    assert abs(law.sample(9)).max() < 10 * law.standard_deviation
    with pytest.raises(ValueError, match="variance of at most 1e9"):
        law.cdf(0)
