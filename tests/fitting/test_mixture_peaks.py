"""Mixtures find the peak that a plain look at the data shows."""

import numpy as np
import pytest
from scipy import special, stats

from distlib import distributions as d
from tests.fitting.test_fitting import fit_on
from tests.fitting.test_limits import greatest

Mixture = d.MixtureDistribution
CLUSTERS = {
    d.NormalDistribution: lambda place, width: stats.norm(12 * place, 2 * width),
    d.PoissonDistribution: lambda place, _: stats.poisson((2.5 * place) ** 2),
    d.LogNormalDistribution: lambda place, width: stats.lognorm(0.3 * width, scale=6**place),
}


@pytest.mark.parametrize("family", CLUSTERS)
def test_separated_clusters_of_uneven_weight(family, long):
    for seed in range(30 if long else 3):
        rng = np.random.default_rng(seed)
        laws = list(map(CLUSTERS[family], np.cumsum(rng.uniform(1, 2, 5)), rng.uniform(0.2, 1, 5)))
        sizes = 6 + (400 * rng.dirichlet([0.5] * 5)).astype(int)
        x = np.concatenate([law.rvs(size, rng) for law, size in zip(laws, sizes, strict=True)])
        logs = [law.logpmf(x) if family._is_discrete else law.logpdf(x) for law in laws]
        truth = special.logsumexp(logs, 0, sizes[:, None] / x.size).sum()
        assert Mixture.fit(x, [family] * 5).log_likelihood >= truth, seed


def test_a_cluster_that_a_selection_of_the_data_would_miss():
    x = np.random.default_rng(0).normal(size=20_000)
    x[1:5] += 12
    fit = Mixture.fit(x, [d.NormalDistribution] * 2)
    assert sorted(fit.parameters["weights"]) == pytest.approx([4 / x.size, 1 - 4 / x.size])


@pytest.mark.parametrize(
    ("x", "weights", "rates"),
    [
        ([24, 47, 118, 157], [100, 10, 100, 100], [24, 47, 118, 157]),
        ([12, 17, 21, 29, 33, 64, 132, 215], [1, 3, 3, 3, 2, 8, 8, 8], [17, 30, 64, 132, 215]),
    ],
)
def test_counts_with_frequencies(x, weights, rates, device):
    shares, rates = np.full(len(rates), 1 / len(rates)), np.array(rates, float)
    for _ in range(3000):
        joint = shares * np.exp(np.c_[x] * np.log(rates) - rates - special.gammaln(np.c_[x] + 1))
        counts = np.c_[weights] * joint / joint.sum(1, keepdims=True)
        shares, rates = counts.sum(0) / sum(weights), x @ counts / counts.sum(0)
    fit = fit_on(device, Mixture, x, [d.PoissonDistribution] * rates.size, weights=weights)
    assert fit.log_likelihood == pytest.approx(weights @ np.log(joint.sum(1)), abs=1e-6)


@pytest.mark.parametrize(
    ("x", "weights", "start"),
    [
        ([1, 5, 6, 12, 12], [1, 6, 4, 5, 30], [12, 5.6, 2, 25, 0.2]),
        ([4, 14, 15, 17, 36, 36], [2, 5, 5, 2, 8, 50], [35, 14.7, 2, 78, 0.13]),
        ([4, 8, 10, 13, 14, 16, 27, 35, 35], [5, 3, 2, 6, 3, 5, 3, 2, 47], [9, 14.6, 0.9, 127, 0.16]),
    ],
)
def test_tied_and_censored_lives(x, weights, start):
    x, is_censored = np.array(x), np.arange(len(x)) == len(x) - 1

    def likelihood(shape, scale):
        return np.exp(-((x / scale) ** shape)) * np.where(is_censored, 1, shape / x * (x / scale) ** shape)

    best = greatest(
        lambda *v: weights @ np.log(v[4] * likelihood(*v[:2]) + (1 - v[4]) * likelihood(*v[2:4])), start
    )
    fit = Mixture.fit(x, [d.WeibullDistribution] * 2, weights=weights, right_censored=is_censored)
    assert fit.log_likelihood == pytest.approx(-best.fun, abs=1e-6)


def test_the_scale_of_the_weights_does_not_matter():
    x, weights = [12, 17, 21, 29, 33, 64, 132, 215], np.array([1, 3, 3, 3, 2, 8, 8, 8])
    plain, scaled = (
        Mixture.fit(x, [d.PoissonDistribution] * 5, weights=weights * unit) for unit in (1, 1e-6)
    )
    assert scaled.log_likelihood == pytest.approx(1e-6 * plain.log_likelihood)


def test_a_contested_fit_is_the_same_in_a_batch():
    rng = np.random.default_rng(0)
    x = np.stack([rng.normal(size=48), rng.normal(np.arange(48) % 3 * 8), rng.exponential(size=48)], axis=1)
    batch = Mixture.fit(x, [d.NormalDistribution] * 3)
    for fit, column in zip(batch, x.T, strict=True):
        alone = Mixture.fit(column[:, None], [d.NormalDistribution] * 3)[0]
        np.testing.assert_equal((fit.parameters, fit.covariance), (alone.parameters, alone.covariance))
