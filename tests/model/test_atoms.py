"""Clipped laws, zero-inflated ones and mixed mixtures, against mpmath."""

import mpmath as mp
import numpy as np
import pytest

from distlib.distributions import (
    CopulaDistribution,
    DiscreteDistribution,
    EmpiricalDistribution,
    GammaDistribution,
    LogNormalDistribution,
    MixedDistribution,
    MixtureDistribution,
    ParetoDistribution,
    VonMisesDistribution,
    WeibullDistribution,
)
from distlib.random import Generator
from tests.helpers.derived import Laws

laws = Laws()


def assert_exact(got, expected, bound=1e-12):
    np.testing.assert_allclose(got, np.array(expected, float), bound)


@pytest.fixture(autouse=True)
def _digits():
    with mp.workdps(60):
        yield


def test_a_clipped_normal_far_into_its_tails():
    law = laws.Normal(0, 1).clip(-45, 30)
    assert_exact(law.log_probability([-45, 30]), [mp.log(mp.ncdf(-45)), mp.log(mp.ncdf(-30))])
    assert_exact(law.pdf([29, 30, 31]), [mp.npdf(29), mp.ncdf(-30), 0])
    assert_exact(
        law.probability([29, 29, -50], [30, 29.5, -45]), [mp.ncdf(-29), mp.ncdf(-29) - mp.ncdf(-29.5), 0]
    )
    assert law.ilogcdf([-2000, -1000]).tolist() == [-45, laws.Normal(0, 1).ilogcdf(-1000)]
    assert law.hazard(30) == 1
    # Nearly all the mass is on one bound, and the logarithm has what is not.
    assert_exact(laws.Normal(0, 1).clip(10).log_probability(10), mp.log1p(-mp.ncdf(-10)))


@pytest.mark.parametrize(("deductible", "limit"), [(2, 20), (1e4, 1), (0.001, np.inf), (3, 1e-6)])
def test_a_layers_moments(deductible, limit):
    law, end = (laws.LogNormal(1, 0.75) - deductible).clip(0, limit), min(limit, 1e5)

    def moment(order):
        def term(x):
            return order * x ** (order - 1) * mp.ncdf((1 - mp.log(x + deductible)) / 0.75)

        with mp.workdps(25):
            return mp.quad(term, [0, *np.geomspace(end * 1e-9, end, 28)])

    assert_exact([law.mean, law.variance], [moment(1), moment(2) - moment(1) ** 2])


def test_losses_and_scores_of_a_payment():
    def below(x):
        return mp.ncdf((mp.log(x + 2) - 1) / 0.75)

    with mp.workdps(25):
        score = mp.quad(lambda x: below(x) ** 2, [0, 3]) + mp.quad(lambda x: (1 - below(x)) ** 2, [3, 8, 20])
        limited, mean = (mp.quad(lambda x: 1 - below(x), [0, 1, end]) for end in (3, 20))
        beyond = mp.quad(lambda x: below(x) ** 2, [0, 3, 8, 20]) + 5
    # A truncation that cuts nothing hides the closed forms.
    for severity in laws.LogNormal(1, 0.75), laws.LogNormal(1, 0.75).truncate():
        law = (severity - 2).clip(0, 20)
        assert_exact(law.crps([3, 25]), [score, beyond], 1e-10)
        assert_exact(law.limited_mean([-1, 0, 3, 20, np.inf]), [-1, 0, limited, mean, mean])
        assert_exact(law.expected_shortfall([0, 0.25, 0.999, 1]), [mean, mean / 0.75, 20, 20])


def test_a_limit_tames_a_heavy_tail():
    assert_exact(laws.Pareto(1, 0.5).clip(high=1e12).mean, 2e6 - 1)
    assert laws.Pareto(1, 0.5).clip(low=3).mean == np.inf


@pytest.mark.parametrize("p", [1e-30, 0.25, 1 - 2**-40])
def test_zero_inflation(p):
    law, kept = laws.Normal(1, 1).zero_inflated(p), 1 - mp.mpf(p)
    assert_exact(
        law.cdf([-30, -1e-300, 0]), [kept * mp.ncdf(-31), kept * mp.ncdf(-1), p + kept * mp.ncdf(-1)]
    )
    assert_exact(law.logpdf([0, 50]), [mp.log(p), mp.log(kept * mp.npdf(49))])
    assert_exact(law.isf(float(kept * mp.ncdf(-20))), 21)
    assert_exact(law.ppf(float(kept * mp.ncdf(-3))), -2)
    assert_exact(law.variance, kept * 2 - kept**2)
    assert_exact(law.entropy, -p * mp.log(p) + kept * (mp.log(2 * mp.pi * mp.e) / 2 - mp.log(kept)), 1e-10)


def test_zero_inflation_at_its_edges():
    law = laws.Gamma(0.5, 1).zero_inflated([0, 1, 0.5])
    assert law.pdf(0).tolist() == [np.inf, 1, 0.5]
    assert law.ppf(0.5).tolist() == [laws.Gamma(0.5, 1).median, 0, 0]
    assert_exact(law.ppf(0.5 + 2**-40)[2], laws.Gamma(0.5, 1).ppf(2**-39))


def test_a_mixture_of_counts_and_reals():
    law = laws.Mixture([laws.Poisson(6), laws.Normal(0, 1)], [1, 3])
    mass = mp.exp(-6) * mp.mpf(6) ** 2 / 2 / 4
    assert isinstance(law, MixedDistribution)
    assert_exact(law.pdf([2, 2.5]), [mass, 0.75 * mp.npdf(2.5)])
    assert_exact(law.probability([2, 2.5]), [mass, 0])
    assert_exact(law.logsf(300), mp.log(mp.gammainc(301, 0, 6, regularized=True) / 4))
    assert law.ppf(law.cdf(k := np.arange(20.0))).tolist() == k.tolist()
    assert law.mode == 5
    assert_exact(law.expect(lambda x: x == np.floor(x)), 0.25, 1e-9)
    uneven = MixtureDistribution(None, [EmpiricalDistribution(values=[0.5]), laws.Poisson(1)])
    assert_exact(uneven.pmf([0.5, 1]), [0.5, mp.exp(-1) / 2])


def test_atoms_lie_where_their_draws_do():
    base = Laws(Generator(0)).Mixture([laws.Poisson(4), laws.Normal(0, 1).clip(-0.3, 0.7)], [1, 1])
    atoms = np.array([-0.3, 0, 0.7, 1, 3, 7])
    masses, below = base.probability(atoms), base.cdf(atoms)
    for scale, shift in np.random.default_rng(0).normal(size=(12, 2)):
        law, images = shift + scale * base / 3, shift + scale * atoms / 3
        assert_exact(law.probability(images), masses)
        assert_exact(law.cdf(images), below if scale > 0 else 1 - below + masses)
        assert_exact(law.sf(np.nextafter(images, -np.inf)) - law.sf(images), masses, 1e-9)
        assert np.isin(images, law.sample(2000)).all()
        assert law.ppf(law.cdf(images)).tolist() == images.tolist()


def test_truncation_keeps_an_atom_on_its_bound():
    payment = (laws.Exponential(1) - 1).clip(0, 2)
    assert_exact(payment.truncate(0, 1).probability(0), (1 - mp.exp(-1)) / (1 - mp.exp(-2)))
    assert_exact(payment.truncate(1e-300).mean, 1 - mp.exp(-2))
    assert payment.truncate(2).sample(3).tolist() == [2, 2, 2]
    assert_exact(
        payment.order_statistic(3, 3).probability([0, 2]), [(1 - mp.exp(-1)) ** 3, 1 - (1 - mp.exp(-3)) ** 3]
    )


def test_divergences():
    law, other = laws.Exponential(1).zero_inflated(0.3), laws.Exponential(2).zero_inflated(0.5)
    assert_exact(law.kl_divergence(other), 0.3 * mp.log(0.6) + 0.7 * (mp.log(2.8) - 0.5), 1e-9)
    assert_exact(laws.Exponential(2).kl_divergence(other), mp.log(2), 1e-9)
    assert law.kl_divergence(laws.Exponential(1)) == law.kl_divergence(laws.Poisson(1)) == np.inf


def test_a_clipped_count_stays_one_at_whole_bounds():
    assert laws.Poisson(3).clip(high=4).sample(3).dtype == np.int64
    assert not isinstance(laws.Poisson(3).clip(high=2.5), DiscreteDistribution)
    assert_exact(laws.Poisson(3).clip(high=2.5).mean, 2.5 - mp.exp(-3) * (2.5 + 1.5 * 3 + 0.5 * 4.5))
    assert EmpiricalDistribution(values=[0.5, 1.5, 9]).clip(1, 2).pmf([1, 1.5, 2]).tolist() == [1 / 3] * 3


def test_narrow_types_take_a_law_that_is_mostly_zero():
    assert laws.Gamma(2, 1).zero_inflated(0.99).sample(3, dtype="float16").dtype == np.float16
    with pytest.raises(ValueError, match="within the range of float16"):
        laws.Gamma(2, 1e-20).zero_inflated(0.99).sample(3, dtype="float16")


def test_a_marginal_with_atoms():
    law = CopulaDistribution(
        Generator(0), [laws.Normal(0, 1).clip(0), laws.Normal(0, 1)], [[1, 0.6], [0.6, 1]]
    )
    assert abs((law.sample(4000)[:, 0] == 0).mean() - 0.5) < 0.04
    # Stein's lemma.
    assert_exact(law.covariance[0, 1], 0.3, 1e-7)
    with pytest.raises(NotImplementedError, match="continuous marginals"):
        law.log_density([0.0, 0.0])


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: laws.Normal().clip([0, 3], 2), r"low must be at most high.*index 1"),
        (lambda: laws.Poisson(1).clip(np.nan), "low must"),
        (lambda: laws.Normal().clip(np.inf), "must allow a finite value"),
        (lambda: EmpiricalDistribution(values=[1, 2]).clip(3, 2), "low must be at most high"),
        (lambda: laws.Normal().zero_inflated(1.5), "probability must"),
        (lambda: laws.Normal().clip(0).log(), "no atom at 0"),
        (lambda: VonMisesDistribution.fit([0, 1, 2], zero_inflated=True), "a family on the line"),
    ],
)
def test_refusals(make, message):
    with pytest.raises(ValueError, match=message):
        make()


@pytest.mark.parametrize(
    "family", [GammaDistribution, LogNormalDistribution, WeibullDistribution, ParetoDistribution]
)
def test_a_zero_inflated_fit_is_that_of_the_rest_and_the_share_of_zeros(family, device):
    rain = Laws(Generator(1, device="cpu")).Gamma(0.7, 8).zero_inflated(0.6).sample(600)
    wet, share = rain[rain > 0], (rain == 0).mean()
    for options in lambda x: {}, lambda x: {"right_censored": device.put(x > 20), "truncation": (0, np.inf)}:
        fit = family.fit(device.put(rain), zero_inflated=True, **options(rain))
        rest = family.fit(device.put(wet), **options(wet))
        expected = {name: float(x) for name, x in rest.parameters.items()} | {"zero_probability": share}
        assert {name: float(x) for name, x in fit.parameters.items()} == pytest.approx(expected, 1e-6)
        zeros = rain.size * (share * np.log(share) + (1 - share) * np.log1p(-share))
        assert_exact(float(fit.log_likelihood), float(rest.log_likelihood) + zeros, 1e-10)
        assert_exact(
            float(fit.standard_errors["zero_probability"]), np.sqrt(share * (1 - share) / rain.size), 1e-5
        )
        assert_exact(float(fit.law.probability(0)), share, 1e-6)


def test_plots_show_the_atoms():
    pyplot = pytest.importorskip("matplotlib.pyplot")
    law = (Laws(Generator(0)).LogNormal(8, 1.2) - 1000).clip(0, 2e4)
    figure, axes = pyplot.subplots(3)
    curve, stems = law.plot(ax=axes[0], samples=500).lines[:2]
    assert stems.get_xydata().tolist() == [[0, law.probability(0)], [2e4, law.probability(2e4)]]
    assert_exact(curve.get_ydata()[0], laws.LogNormal(8, 1.2).pdf(1000), 1e-6)
    x, y = law.plot("cumulative", ax=axes[1]).lines[0].get_data()
    assert_exact(np.diff(y)[np.diff(x) < 1e-9], law.probability([0, 2e4]), 1e-9)
    lattice = EmpiricalDistribution(values=[1000, 5000]).compound(laws.Poisson(1))
    assert_exact(
        lattice.plot(ax=axes[2]).lines[0].get_xydata()[:2], [[0, mp.exp(-1)], [1000, mp.exp(-1) / 2]], 1e-9
    )
    pyplot.close(figure)
