"""Laws that are nested deep ask their innermost law no more often than shallow ones."""

import copy
import functools
import pickle

import numpy as np
import pytest
from scipy import stats

from distlib.distributions import MixtureDistribution, NormalDistribution, PoissonDistribution
from distlib.model.kernel_family import KernelFamily
from distlib.parameters.parametrized import DEEPEST

STEPS = {
    "affine": lambda law, i: 1.05 * law + 100,
    "mixture": lambda law, i: MixtureDistribution(None, [law, NormalDistribution(mu=i)], [9, 1]),
    "truncation": lambda law, i: law.truncate(i / 100 - 3, 4 - i / 100),
    "all": lambda law, i: STEPS["mixture"](1.01 * law + 0.1, i / 10).truncate(-5, 50),
}


def nested(step, depth):
    return functools.reduce(STEPS[step], range(depth), NormalDistribution(rng=0))


@pytest.mark.parametrize("step", STEPS)
def test_calls_grow_as_the_depth_does(step, monkeypatch):
    def count_calls(depth):
        law, calls = nested(step, depth), []
        with monkeypatch.context() as patch:
            patch.setattr(KernelFamily, "_run_flat", lambda *given: calls.append(1) or run(*given))
            x = law.ppf(np.array([1e-9, 0.3, 0.9]))
            law.pdf(x), law.sf(x), law.probability(x, x + 1e-6), law.sample(3), law.skewness
        return len(calls)

    run = KernelFamily._run_flat
    assert count_calls(32) < 8 * count_calls(8)


def test_a_hundred_years_of_interest():
    law, growth = nested("affine", 100), 1.05**100
    theirs = stats.norm(2000 * (growth - 1), growth)
    x = theirs.ppf([1e-100, 0.2, 0.999])
    np.testing.assert_allclose([law.pdf(x), law.cdf(x)], [theirs.pdf(x), theirs.cdf(x)], 1e-9)


def test_a_hundred_mixtures_and_truncations():
    law, x = nested("mixture", 100), np.array([-3.0, 50, 97])
    means, weights = np.append(0, np.arange(100)), np.append(0.9**100, 0.1 * 0.9 ** np.arange(99, -1, -1))
    below = stats.norm.cdf(x[:, None] - means) @ weights
    np.testing.assert_allclose([law.cdf(x), law.ppf(below)], [below, x], 1e-12)
    assert law.variance == pytest.approx(1 + np.cov(means, aweights=weights, ddof=0), 1e-12)
    law, theirs = nested("truncation", 100), stats.truncnorm(-2.01, 3.01)
    np.testing.assert_allclose(
        [law.mean, *law.ppf([1e-9, 0.7])], [theirs.mean(), *theirs.ppf([1e-9, 0.7])], 1e-9
    )


@pytest.mark.parametrize("step", ["affine", "mixture"])
def test_the_deepest_law_works_and_a_deeper_one_is_refused(step):
    law = nested(step, DEEPEST)
    assert pickle.loads(pickle.dumps(law)) == copy.deepcopy(law) == law != nested(step, DEEPEST - 1)
    assert law.cdf(law.median) == pytest.approx(0.5)
    assert law.sample() < law.mean + 10 * law.standard_deviation
    with pytest.raises(ValueError, match=f"nested {DEEPEST} deep, got a depth of {DEEPEST + 1}"):
        STEPS[step](law, 0)


def test_deep_discrete_laws():
    law, p = PoissonDistribution(rate=3), stats.poisson(3).pmf(np.arange(100))
    for _ in range(60):
        law, p = (law + 1).zero_inflated(0.01).truncate(0, 99), np.append(0.01, 0.99 * p[:-1])
        p /= p.sum()
    assert (law.mean, law.median) == pytest.approx((p @ np.arange(100), np.searchsorted(p.cumsum(), 0.5)))
