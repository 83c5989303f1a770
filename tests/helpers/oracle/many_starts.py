"""Maximises likelihoods by brute force, with SciPy's laws and from many random starts."""

import itertools
from typing import NamedTuple

import numpy as np
from scipy import optimize, special, stats

# Each takes the centre m and size s of the data and numbers of about one, and gives a law and its arguments.
# The exponentials keep parameters positive. The t and the extreme-value law stop short of their poles.
e = np.exp
ON_THE_LINE = {
    "Normal": lambda m, s, a, b: (stats.norm, m + s * a, s * e(b)),
    "Logistic": lambda m, s, a, b: (stats.logistic, m + s * a, s * e(b)),
    "Gumbel": lambda m, s, a, b: (stats.gumbel_r, m + s * a, s * e(b)),
    "T": lambda m, s, a, b, c: (stats.t, 0.8 + e(2 * c), m + s * a, s * e(b)),
    "SkewNormal": lambda m, s, a, b, c: (stats.skewnorm, np.sinh(2 * c), m + s * a, s * e(b)),
    "GeneralizedExtremeValue": lambda m, s, a, b, c: (stats.genextreme, np.tanh(c / 2), m + s * a, s * e(b)),
}
POSITIVE = {
    "Weibull": lambda m, s, a, b: (stats.weibull_min, e(a), 0, m * e(b)),
    "Gamma": lambda m, s, a, b: (stats.gamma, e(2 * a), 0, m * e(b - 2 * a)),
    "LogNormal": lambda m, s, a, b: (stats.lognorm, e(a), 0, m * e(b)),
    "LogLogistic": lambda m, s, a, b: (stats.fisk, e(a), 0, m * e(b)),
    "InverseGamma": lambda m, s, a, b: (stats.invgamma, e(2 * a), 0, m * e(b + 2 * a)),
    "InverseGaussian": lambda m, s, a, b: (stats.invgauss, e(2 * a), 0, m * e(b - 2 * a)),
    "Burr": lambda m, s, a, b, c: (stats.burr12, e(a + 1), e(2 * c), 0, m * e(b + 2 * c / e(a + 1))),
    "F": lambda m, s, a, b: (stats.f, e(2 * a), e(2 * b)),
}
COUNTS = {
    "GammaPoisson": lambda m, s, a, b: (stats.nbinom, e(2 * a), 1 / (1 + (m + s) * e(b - 2 * a))),
    "NegativeBinomial": lambda m, s, a, b: (stats.nbinom, e(2 * a), 1 / (1 + (m + s) * e(b - 2 * a))),
}
LAWS = ON_THE_LINE | POSITIVE | COUNTS
# Further out, SciPy's formulas lose their digits.
_BOX = 6


class Found(NamedTuple):
    log_likelihood: float
    is_inner: bool
    """Whether it is a peak, well within the box, and not a point of a ridge or a wall."""


def best_of_family(name, x, is_censored, low, rng, starts, *, is_far=False):
    """Return the best of Nelder and Mead's searches, for data that may be censored above and cut below."""
    make, centre, size = LAWS[name], np.median(x), np.std(x)
    (exact, counts), censored = np.unique(x[~is_censored], return_counts=True), x[is_censored]

    def loss(numbers):
        law, *arguments = make(centre, size, *numbers)
        total = counts @ (law.logpmf if name in COUNTS else law.logpdf)(exact, *arguments)
        if censored.size:
            total += law.logsf(censored, *arguments).sum()
        if low is not None:
            seen = law.logsf(low - (name in COUNTS), *arguments)
            total -= x.size * seen if seen > -30 else np.inf
        return -total if np.isfinite(total) else 1e300

    rank, options = make.__code__.co_argcount - 2, {"xatol": 1e-4, "fatol": 1e-6, "maxfev": 600}
    with np.errstate(all="ignore"):
        tries = sorted(rng.normal(size=(10 * starts, rank)), key=loss)[: 2 * starts : 2]
        if is_far:
            tries = sorted(itertools.product((-5, 2, 5), repeat=rank), key=loss)[:starts]
        ends = [
            optimize.minimize(
                loss, start, method="Nelder-Mead", bounds=[(-_BOX, _BOX)] * rank, options=options
            )
            for start in np.clip(tries, -_BOX, _BOX)
        ]
    best = min(ends, key=lambda end: end.fun)
    return Found(-best.fun, best.success and abs(best.x).max() < _BOX / 2)


def best_of_mixture(x, count, is_discrete, rng, starts):
    """Return the best log-likelihood that EM reaches for normal or Poisson components, all starts at once.

    Ends at which a normal law is narrow or light are left out, since a search may well miss such a spike.
    """
    x, counts = np.unique(x, return_counts=True)
    means = rng.choice(x, (starts, count, 1), p=counts / counts.sum()) + 0.1 * rng.random((starts, count, 1))
    variances, shares = np.full(means.shape, x.var() / count), np.full(means.shape, 1 / count)
    with np.errstate(all="ignore"):
        whole = np.zeros((starts, 1, x.size))
        for _ in range(300):
            before = whole
            if is_discrete:
                logs = special.xlogy(x, means) - means - special.gammaln(x + 1)
            else:
                logs = -((x - means) ** 2 / variances + np.log(2 * np.pi * variances)) / 2
            whole = np.logaddexp.reduce(logs := logs + np.log(shares), axis=1, keepdims=True)
            parts = counts * np.exp(logs - whole)
            sizes = parts.sum(2, keepdims=True)
            shares, means = sizes / counts.sum(), (parts * x).sum(2, keepdims=True) / sizes
            variances = (parts * (x - means) ** 2).sum(2, keepdims=True) / sizes
        is_wide = ((sizes > 8) & (variances > 1e-2 * variances.max(1, keepdims=True))).all((1, 2))
        # One that still gains may be on its way to a spike.
        is_plain = is_discrete | (is_wide & ((whole - before)[:, 0] @ counts < 1e-5))
    return np.nanmax(np.where(is_plain, whole[:, 0] @ counts, -np.inf), initial=-np.inf)
