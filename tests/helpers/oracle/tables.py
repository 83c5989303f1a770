"""Laws on tables of weights, in exact or many-digit arithmetic."""

import math

import mpmath as mp
import numpy as np
from scipy import stats

DIGITS = 60


def terms(form, row):
    """Return the weights that a row of parameters stands for."""
    row = [mp.mpf(float(x)) for x in row]
    return [mp.exp(x - max(row)) for x in row] if form == "logits" else row


def log_share(weights, chosen):
    """Return the logarithm of some categories' share, to full accuracy even near one."""
    inside = mp.fsum(w for i, w in enumerate(weights) if i in chosen)
    outside = mp.fsum(w for i, w in enumerate(weights) if i not in chosen)
    return -mp.log1p(outside / inside) if inside else -mp.inf


def multinomial(weights, x):
    """Return the logarithm of a multinomial mass."""
    powers = (k * log_share(weights, [i]) for i, k in enumerate(x) if k)
    return mp.fsum(powers) + (mp.loggamma(sum(x) + 1) - mp.fsum(mp.loggamma(k + 1) for k in x))


def hypergeometric(counts, x):
    """Return the logarithm of a multivariate hypergeometric mass."""

    def choices(n, k):
        return mp.loggamma(n + 1) - mp.loggamma(k + 1) - mp.loggamma(n - k + 1)

    return mp.fsum(map(choices, counts, x)) - choices(sum(counts), sum(x))


def assert_close(actual, expected, tolerance=1e-12):
    np.testing.assert_allclose(actual, np.array(expected, float), tolerance, 1e-320)


def p_value(observed, probabilities):
    """Test counts against their exact probabilities, with the rare ones pooled."""
    observed, expected = np.ravel(observed), np.sum(observed) * np.ravel(probabilities)
    assert math.isclose(expected.sum(), observed.sum(), rel_tol=1e-9)
    if observed[expected == 0].any():
        return 0.0
    is_rare = expected < 20
    pooled = stats.binomtest(
        int(observed[is_rare].sum()), int(observed.sum()), expected[is_rare].sum() / observed.sum()
    )
    statistic = np.sum((observed - expected)[~is_rare] ** 2 / expected[~is_rare])
    return 2 * min(pooled.pvalue, stats.chi2.sf(statistic, np.sum(~is_rare) - (not expected[is_rare].any())))
