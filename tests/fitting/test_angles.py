"""Fits of angles do not depend on where the circle is cut."""

import numpy as np
import pytest
from scipy import special, stats

from distlib import distributions as d
from tests.fitting.test_fitting import fit_on
from tests.fitting.test_limits import greatest

TURN, VonMises = 2 * np.pi, d.VonMisesDistribution
ANGLES = np.random.default_rng(0).vonmises(0.2, 1.5, 60) % TURN
NODES, SHARES = np.polynomial.legendre.leggauss(60)


def log_arcs(mu, kappa, low, high):
    low, high = np.broadcast_arrays(low, high)
    x = np.multiply.outer(high - low, (NODES + 1) / 2) + low[..., None]
    return np.log(np.exp(kappa * np.cos(x - mu)) @ SHARES * (high - low) / (2 * TURN * special.i0(kappa)))


def assert_is_the_peak(fit, log_likelihood):
    best = greatest(log_likelihood, [0.2, 1.5])
    assert fit.log_likelihood == pytest.approx(-best.fun, rel=1e-10)
    assert [np.sin(fit.law.mu - best.x[0]), fit.law.kappa] == pytest.approx([0, best.x[1]], abs=1e-6)


@pytest.mark.parametrize("turns", [0, -1, np.arange(60) % 3])
@pytest.mark.parametrize("window", [None, (0, TURN), (-1, 99)])
def test_arcs_wrap(turns, window, device):
    low = np.floor(ANGLES / 0.7) * 0.7 + TURN * turns
    fit = fit_on(device, VonMises, low, upper=low + 0.7, truncation=window)
    assert_is_the_peak(fit, lambda *values: log_arcs(*values, low, low + 0.7).sum())


@pytest.mark.parametrize("window", [(0, TURN), (-1.0, 3.9), (TURN - 1, TURN + 3.9)])
def test_windows_wrap(window, device):
    x = ANGLES[(ANGLES - window[0]) % TURN < window[1] - window[0]]
    assert_is_the_peak(
        fit_on(device, VonMises, x, truncation=window),
        lambda mu, kappa: (stats.vonmises.logpdf(x, kappa, mu) - log_arcs(mu, kappa, *window)).sum(),
    )


def test_censoring_needs_the_turn_in_which_it_was_read(device):
    is_censored = np.arange(60) % 4 == 0
    with pytest.raises(ValueError, match=r"ambiguous for VonMises.*truncation=\(start, end\)"):
        fit_on(device, VonMises, ANGLES, right_censored=is_censored)

    def log_likelihood(mu, kappa):
        exact = stats.vonmises.logpdf(ANGLES, kappa, mu)
        return np.where(is_censored, log_arcs(mu, kappa, ANGLES, TURN), exact).sum()

    fit = fit_on(device, VonMises, ANGLES, right_censored=is_censored, truncation=(0, TURN))
    assert_is_the_peak(fit, log_likelihood)


def test_a_known_law_takes_angles_from_any_turn():
    fit = VonMises.fit(ANGLES, fixed={"mu": 0, "kappa": 2})
    assert fit.log_likelihood == pytest.approx(stats.vonmises.logpdf(ANGLES, 2).sum())


@pytest.mark.parametrize("start", [0, -np.pi, 2])
def test_a_mixture_of_angles(start, device):
    rng, truth = np.random.default_rng(0), [(0, 30, 100), (2, 40, 15), (np.pi, 60, 45)]
    x = (np.concatenate([rng.vonmises(*own) for own in truth]) - start) % TURN + start
    fit = fit_on(device, d.MixtureDistribution, x, [VonMises] * 3)
    expected = np.log(sum(n / 160 * stats.vonmises.pdf(x, kappa, mu) for mu, kappa, n in truth)).sum()
    assert 0 <= 2 * (fit.log_likelihood - expected) < stats.chi2.isf(1e-5, 8)
    assert fit.law.logpdf(x).sum() == pytest.approx(fit.log_likelihood)
