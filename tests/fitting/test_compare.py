"""Families ranked on the same data."""

import pickle

import numpy as np
import pytest
from scipy import stats

from distlib import distributions as d
from distlib.fitting import compare

Normal, Weibull, Gamma = d.NormalDistribution, d.WeibullDistribution, d.GammaDistribution
LIVES = 10 * np.random.default_rng(0).weibull(1.5, 500)


def names(ranked):
    return [type(fit.law) for fit in ranked]


def test_the_best_aic_comes_first():
    ranked = compare(LIVES, [d.ExponentialDistribution, Normal, Weibull], weights=2)
    assert ranked[0].aic == Weibull.fit(LIVES, weights=2).aic < ranked[1].aic < ranked[2].aic
    assert [line.split()[0] for line in repr(ranked).splitlines()[:2]] == ["parameters", "Weibull"]
    assert not ranked.set_aside
    with pytest.warns(UserWarning, match="cannot be compared"):
        compare([1, 2], [d.PoissonDistribution, Weibull])


def test_a_family_that_cannot_give_the_data_is_set_aside():
    x = np.append(LIVES, [-1, 0])
    ranked = compare(x, [Weibull, d.VonMisesDistribution, Normal, d.BetaDistribution])
    assert names(ranked) == [Normal]
    assert list(ranked.set_aside) == ["Weibull", "VonMises", "Beta"]
    assert "Weibull is set aside: data must be within the support" in repr(ranked)
    assert ranked.set_aside["Weibull"].endswith("got -1.0 at index 500")
    assert "one turn" in ranked.set_aside["VonMises"]
    assert repr(pickle.loads(pickle.dumps(ranked))) == repr(ranked)
    assert list(compare(abs(x), [d.LogNormalDistribution, Normal]).set_aside) == ["LogNormal"]


def test_angles_within_a_turn_are_compared():
    x = np.append(np.random.default_rng(0).vonmises(3, 2, 200), [-np.pi, np.pi, 99]).astype(np.float32)
    assert names(compare(x, [Normal, d.VonMisesDistribution], weights=x < 9))[0] is d.VonMisesDistribution


def test_bad_input_is_still_an_error():
    with pytest.raises(TypeError, match="For laws of vectors, call each one's fit"):
        compare(np.eye(3), [d.MultivariateNormalDistribution])
    with pytest.raises(ValueError, match=r"^data must not be NaN"):
        compare([1, 2, np.nan], [Normal, Weibull])
    with pytest.raises(ValueError, match=r"^data must be within the truncation"):
        compare([1, 2, 3], [Normal, Weibull], truncation=(2, np.inf))
    with pytest.raises(ValueError, match=r"no family fits the data: .*support.*; Normal has no maximum"):
        compare([-1, -1], [Normal, Weibull])


def test_a_failed_fit_is_never_first():
    # A zero is a pole of the gamma's density.
    x = np.stack([LIVES, np.append(LIVES[1:], 0), LIVES], axis=1)
    assert names(compare(x[:, 0], [Normal, Gamma])) == [Gamma, Normal]
    assert names(compare(x[:, 1], [Gamma, Normal])) == [Normal, Gamma]
    ranked = compare(x, [Gamma, Normal], weights=np.ones((500, 1)) * [1, 1, 0])
    assert names(ranked) == [Normal, Gamma]
    expected = stats.norm.logpdf(LIVES, LIVES.mean(), LIVES.std()).sum()
    assert repr(ranked).splitlines()[1].split()[2] == f"{expected:.2f}"


@pytest.mark.parametrize(
    ("family", "free"),
    [
        (d.ParetoDistribution, 1),
        (d.GeneralizedParetoDistribution, 2),
        (d.LaplaceDistribution, 1),
        (d.UniformDistribution, 1),
        (d.LogNormalDistribution, 2),
    ],
)
def test_a_parameter_that_truncation_hides_is_not_charged_for(family, free):
    x = np.round(5 + np.random.default_rng(0).exponential(3, 200), 1)
    (fit,) = compare(x, [family], truncation=(5, np.inf))
    assert fit.aic == pytest.approx(2 * free - 2 * fit.log_likelihood)
    # From further down, the same end or corner can be seen.
    fit = family.fit(x, truncation=(4, np.inf))
    assert fit.aic == pytest.approx(2 * len(fit.parameters) - 2 * fit.log_likelihood)
