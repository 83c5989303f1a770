"""Goodness of fit against the exact law, with each tail binned by decades."""

import itertools

import mpmath as mp
import numpy as np
from scipy import stats

from tests.oracle import laws
from tests.oracle.errors import Judge

THRESHOLD = 1e-6
"""A sound sampler fails one test in a million, whatever the number of draws."""


class Histogram:
    """Counts draws in bins of known probability. The library's quantiles only place the edges."""

    def __init__(self, family, parameters, draws, dtype=None):
        law, dtype = family(parameters), np.dtype(dtype or float)
        tails = 10.0 ** -np.arange(2.5, np.log10(draws / 20), 0.5)
        edges = np.concatenate([law.ppf(np.linspace(0.01, 0.99, 99)), law.ppf(tails), law.isf(tails)])
        edges = np.unique(edges[edges < law.support_upper_bound].astype(dtype))
        if not family.is_discrete:
            # Where a bin spans few values of the dtype, rounding is what it would measure.
            ends = np.concatenate([[law.support_lower_bound], edges, [law.support_upper_bound]])
            room = np.minimum(np.diff(ends)[:-1], np.diff(ends)[1:])
            edges = edges[room > 2**12 * np.spacing(abs(edges))]
        self.edges, self.counts = edges, np.zeros(edges.size + 1, np.int64)
        with mp.workdps(laws.DIGITS):
            judge = Judge(family, parameters)
            cumulative = [0, *(judge.tails(float(edge))[0] for edge in edges), 1]
            self.probabilities = np.array([float(b - a) for a, b in itertools.pairwise(cumulative)])

    def add(self, draws):
        draws = draws.astype(self.edges.dtype, copy=False).ravel()
        for start in range(0, draws.size, 2**14):
            # Sorting what fits the cache is several times quicker than searching for each draw.
            piece = np.sort(draws[start : start + 2**14])
            assert np.isfinite(piece[[0, -1]]).all()
            self.counts += np.diff(np.searchsorted(piece, self.edges, "right"), prepend=0, append=piece.size)
        return self

    def p_value(self):
        """Combine a chi-square test over all bins with an exact test of the worst one."""
        assert self.edges.size
        total = self.counts.sum()
        expected = total * self.probabilities
        full = expected >= 10
        overall = stats.chi2.sf(np.sum((self.counts - expected)[full] ** 2 / expected[full]), full.sum() - 1)
        each = stats.binom(total, self.probabilities)
        worst = 2 * np.minimum(each.cdf(self.counts), each.sf(self.counts - 1)).min() * self.counts.size
        return min(1.0, 2 * min(overall, worst))
