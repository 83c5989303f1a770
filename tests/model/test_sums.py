"""Sums of independent laws, against mpmath."""

import itertools
from collections import Counter
from fractions import Fraction

import mpmath as mp
import numpy as np
import pytest

from distlib.distributions import EmpiricalDistribution, MultivariateNormalDistribution
from distlib.random import Generator
from tests.helpers.derived import Laws
from tests.helpers.oracle import derived
from tests.helpers.oracle.compound import irwin_hall

laws, exact = Laws(), derived.Laws()

# Two laws, and the oracle of their sum.
CLOSED = {
    "normal": (lambda: (laws.Normal(1, 3), -2 * laws.Normal(0.5, 2)), lambda: exact.Normal(0, 5)),
    "normal far from zero": (
        lambda: (laws.Normal(1e9, 3), laws.Normal(0.1, 4)),
        lambda: exact.Normal(0, 5) + 1e9 + 0.1,
    ),
    "gamma": (lambda: (laws.Gamma(0.25, 2), laws.Gamma(0.125, 2)), lambda: exact.Gamma(0.375, 2)),
    "exponential": (lambda: (laws.Exponential(2) + 1, laws.ChiSquared(3)), lambda: exact.Gamma(2.5, 2) + 1),
    "noncentral": (
        lambda: (laws.ChiSquared(2), laws.NoncentralChiSquared(3, 4)),
        lambda: exact.NoncentralChiSquared(5, 4),
    ),
    "Cauchy": (lambda: (laws.Cauchy(1, 2**-20), -laws.Cauchy(3, 1)), lambda: exact.Cauchy(-2, 1 + 2**-20)),
    "Levy": (lambda: (laws.Levy(0, 1), laws.Levy(0, 4)), lambda: exact.Levy(0, 9)),
    "inverse Gaussian": (
        lambda: (laws.InverseGaussian(1, 2), laws.InverseGaussian(2, 8)),
        lambda: exact.InverseGaussian(3, 18),
    ),
    "Poisson": (lambda: (laws.Poisson(1e3), laws.Poisson(0.5)), lambda: exact.Poisson(1000.5)),
    "shifted counts": (lambda: (laws.Poisson(2) + 3, 1 - laws.Poisson(5)), lambda: exact.Skellam(2, 5) + 4),
    "Skellam": (lambda: (laws.Poisson(30), -laws.Poisson(3)), lambda: exact.Skellam(30, 3)),
    "binomial": (lambda: (laws.Binomial(400, 0.25), laws.Bernoulli(0.25)), lambda: exact.Binomial(401, 0.25)),
    "negative binomial": (
        lambda: (laws.NegativeBinomial(2.5, 0.125), laws.Geometric(0.125)),
        lambda: exact.NegativeBinomial(3.5, 0.125),
    ),
    "gamma-Poisson": (
        lambda: (laws.GammaPoisson(2, 1), laws.GammaPoisson(6, 1 / 3)),
        lambda: exact.GammaPoisson(8, 0.25),
    ),
}


@pytest.mark.parametrize("name", CLOSED)
def test_closed_forms_and_the_same_sums_by_convolution(name):
    (first, second), oracle = (make() for make in CLOSED[name])
    levels = np.array([1e-100, 1e-12, 0.3])
    x = np.append((first + second).ppf(levels), (first + second).isf(levels))
    x = x[x != 0]
    with mp.workdps(60):
        expected = np.array([[oracle.density(k), *oracle.tails(k)] for k in map(mp.mpf, x)], float).T
    # A truncation that cuts nothing hides the family.
    for law, bound in (first + second, 1e-12), (first + second.truncate(), 1e-10):
        np.testing.assert_allclose([law.pdf(x), law.cdf(x), law.sf(x)], expected, bound)


def test_a_closed_form_serves_only_the_elements_that_have_it():
    law = laws.Gamma(1, [1, 2]) + laws.Exponential(1)
    np.testing.assert_allclose(law.sf(30), [31 * np.exp(-30), 2 * np.exp(-15) - np.exp(-30)], 1e-12)


def test_tails_keep_their_logarithms():
    law, x = laws.Exponential(2) - laws.Exponential(1), np.array([1e3, 1e8, 1e200])
    np.testing.assert_allclose(law.logsf(x), np.log(2 / 3) - x / 2, 1e-12)
    np.testing.assert_allclose(law.ilogcdf(np.log(1 / 3) - x[:2]), -x[:2], 1e-12)
    np.testing.assert_allclose(
        (laws.Cauchy(0, 1) + laws.Normal(0, 1)).logpdf(1e200), -np.log(np.pi) - 400 * np.log(10), 1e-12
    )


def test_the_difference_of_two_rates():
    with mp.workdps(30):
        # Miller's finite sum, for a whole first parameter.
        better = mp.fsum(
            mp.beta(25 + i, 75 + 70) / (70 + i) / mp.beta(1 + i, 70) / mp.beta(25, 75) for i in range(30)
        )
    law = laws.Beta(30, 70) - laws.Beta(25, 75)
    np.testing.assert_allclose(law.sf(0), float(better), 1e-12)
    np.testing.assert_allclose([law.mean, law.variance], [0.05, (0.21 + 0.1875) / 101], 1e-14)
    assert repr(law) == "(BetaDistribution(alpha=30.0, beta=70.0) - BetaDistribution(alpha=25.0, beta=75.0))"


def test_poles_away_from_zero():
    # The difference of two arcsine laws has the density 2 K(1 - x**2) / pi**2.
    law, x = laws.Beta(0.5, 0.5) - laws.Beta(0.5, 0.5), [1e-10, 0.3, 1 - 1e-12]
    with mp.workdps(40):
        np.testing.assert_allclose(
            law.pdf(x), [float(2 * mp.ellipk(1 - mp.mpf(y) ** 2) / mp.pi**2) for y in x], 1e-9
        )
    assert law.pdf(0) == np.inf


def test_a_count_plus_a_real():
    law = laws.Poisson(2) + laws.Normal(0, 0.01)
    expected = mp.fsum(
        mp.exp(-2) * 2**k / mp.factorial(k) * mp.ncdf((k - mp.mpf(40.01)) / 0.01) for k in range(39, 99)
    )
    np.testing.assert_allclose(law.sf(40.01), float(expected), 1e-10)


def test_atoms_add():
    payment = laws.Uniform(-1, 3).clip(0, 1)
    law = payment + payment
    np.testing.assert_allclose(law.probability([0, 1, 2, 0.5]), [1 / 16, 1 / 4, 1 / 4, 0], 1e-13)
    np.testing.assert_allclose(
        [law.pdf(0.5), law.cdf(1)], [1 / 8 + 1 / 32, 1 / 16 + 1 / 4 + 1 / 8 + 1 / 32], 1e-12
    )
    tenths = EmpiricalDistribution(values=[0.1, 0.2])
    assert (tenths + tenths).ppf(0.6) == 0.3
    np.testing.assert_allclose((tenths + tenths).cdf([np.nextafter(0.3, 0), 0.3]), [0.25, 0.75])


def test_longer_sums():
    law = sum(laws.Uniform(0, 1) for _ in range(6))
    np.testing.assert_allclose(law.cdf([0.03, 1.5, 4]), [irwin_hall(6, x) for x in (0.03, 1.5, 4)], 1e-8)
    np.testing.assert_allclose(law.sf(6 - 2**-5), irwin_hall(6, 2**-5), 1e-8)
    heavy = laws.T(1) + laws.T(1) + laws.T(1)
    np.testing.assert_allclose(heavy.sf([8, 1e12]), np.arctan(3 / np.array([8, 1e12])) / np.pi, 1e-8)
    chances, masses = np.linspace(0.02, 0.9, 20), np.ones(1)
    for p in chances:
        masses = np.convolve(masses, [1 - p, p])
    np.testing.assert_allclose(sum(map(laws.Bernoulli, chances)).pmf(np.arange(21)), masses, 1e-10)


def test_a_law_is_independent_of_itself():
    law = Laws(rng := Generator(0)).Normal(0, 1)
    assert (law - law).variance == 2
    assert abs((law - law).sample(10_000).var() - 2) < 0.15
    assert rng.position == 10_000
    assert (laws.Normal(0, 1) + law).rng is rng


def test_moments_that_diverge():
    law = laws.Pareto(1, [0.5, 1.5, 3]) + laws.Normal(0, 1)
    assert law.mean.tolist() == [np.inf, 3, 1.5]
    assert law.variance.tolist()[1:] == [np.inf, 1.75]
    assert np.isnan((laws.Levy(0, 1) - laws.Levy(0, 1)).mean)


def test_refusals():
    with pytest.raises(ValueError, match="broadcast"):
        laws.Normal([0, 1], 1) + laws.Normal([0, 1, 2], 1)
    with pytest.raises(TypeError):
        laws.Normal(0, 1) + MultivariateNormalDistribution(None, [0, 0], np.eye(2))


@pytest.mark.parametrize("values", [("0.1", "0.2", "0.7"), ("9.99", "24.99", "99"), ("-0.3", "0.1", "1.1")])
@pytest.mark.parametrize("total", [lambda x: x + x + x, lambda x: x.compound(3)], ids=["sum", "compound"])
def test_decimal_atoms_add_as_decimals(values, total):
    law = total(EmpiricalDistribution(Generator(1), list(map(float, values))))
    ways = Counter(map(sum, itertools.product(map(Fraction, values), repeat=3)))
    atoms, masses = np.array([(float(x), n / 27) for x, n in sorted(ways.items())]).T
    np.testing.assert_allclose(law.probability(atoms), masses, 1e-10)
    np.testing.assert_allclose(law.cdf(atoms), masses.cumsum(), 1e-10)
    assert law.ppf(masses.cumsum() - masses / 2).tolist() == atoms.tolist()
    assert np.unique(law.sample(2000)).tolist() == atoms.tolist()


@pytest.mark.parametrize(("shape", "limit"), [(0.5, 1 / np.pi), (0.75, 0), (0.25, np.inf)])
def test_two_poles_that_meet_at_an_end(shape, limit):
    law = laws.Beta(shape, shape) - laws.Beta(shape, shape)
    np.testing.assert_allclose(law.density([-1, 1]), limit, 1e-8)
    assert shape == 0.25 or abs(law.mode) < 1e-6
