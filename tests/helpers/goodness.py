"""Goodness of fit against the exact law, with each tail binned by decades, and a count's low bits."""

import math

import numpy as np
from scipy import stats

from tests.helpers.oracle import laws
from tests.helpers.oracle.errors import bin_probabilities

THRESHOLD = 1e-6
"""A sound sampler fails one test in a million, whatever the number of draws."""
LOW_BITS = 64
"""The residues of a count that must be equally likely where its masses are flat."""


class Histogram:
    """Counts draws in bins of known probability. The library's functions only place the edges."""

    def __init__(self, family, parameters, draws, dtype=None, digits=laws.DIGITS):
        law, dtype = family(parameters), np.dtype(dtype or float)
        tails = 10.0 ** -np.arange(2.5, np.log10(draws / 20), 0.5)
        edges = np.concatenate([law.ppf(np.linspace(0.01, 0.99, 99)), law.ppf(tails), law.isf(tails)])
        if family.is_discrete:
            edges = np.unique([edges[0] - 1, *edges])
            self.flat = _flat_range(law, edges)
        else:
            edges, self.flat = _with_room(law, edges, dtype), None
        self.edges, self.counts = edges, np.zeros(edges.size + 1, np.int64)
        self.residues = np.zeros(LOW_BITS, np.int64)
        self.probabilities = np.clip(bin_probabilities(family, parameters, edges, digits), 0, 1)

    def add(self, draws):
        draws = draws.astype(self.edges.dtype, copy=False).ravel()
        for start in range(0, draws.size, 2**14):
            # Sorting what fits the cache is several times quicker than searching for each draw.
            piece = np.sort(draws[start : start + 2**14])
            assert not np.isnan(piece[-1])
            self.counts += np.diff(np.searchsorted(piece, self.edges, "right"), prepend=0, append=piece.size)
            if self.flat is not None:
                flat = piece[slice(*np.searchsorted(piece, self.flat))].astype(np.int64)
                self.residues += np.bincount(flat % LOW_BITS, minlength=LOW_BITS)
        return self

    def p_value(self):
        """Combine a chi-square test over all bins, an exact test of the worst, and one of the low bits."""
        assert self.edges.size
        total = self.counts.sum()
        expected = total * self.probabilities
        each = stats.binom(total, np.where(self.probabilities < 1e-100, 0, self.probabilities))
        tests = [2 * np.minimum(each.cdf(self.counts), each.sf(self.counts - 1)).min() * self.counts.size]
        if (full := expected >= 10).sum() > 1:
            tests.append(
                stats.chi2.sf(np.sum((self.counts - expected)[full] ** 2 / expected[full]), full.sum() - 1)
            )
        if self.residues.sum() >= 10 * LOW_BITS:
            tests.append(stats.chisquare(self.residues).pvalue)
        return min(1.0, len(tests) * min(tests))


def _with_room(law, quantiles, dtype):
    """Return edges between which rounding does not show. A law that is too narrow gets one on each side."""
    limits = np.finfo(dtype)
    least, greatest = limits.tiny * 2**27, limits.max / 2**27
    edges, repeats = np.unique(quantiles.clip(-greatest, greatest).astype(dtype), return_counts=True)
    with np.errstate(over="ignore", invalid="ignore"):
        gaps = np.diff([law.support_lower_bound, *edges, law.support_upper_bound])
    needed = np.maximum(2**12 * np.spacing(abs(edges)), least)
    roomy = (np.minimum(gaps[:-1], gaps[1:]) > needed) & ((repeats == 1) | (abs(edges) == greatest))
    return edges[roomy] if roomy.any() else np.unique([edges - 2 * needed, edges + 2 * needed])[[0, -1]]


def _flat_range(law, edges):
    """Return whole blocks of counts, in each of which a billion draws cannot tell the masses apart."""
    starts = edges // LOW_BITS * LOW_BITS
    with np.errstate(invalid="ignore"):
        flat = starts[abs(law.logpmf(starts + (LOW_BITS - 1)) - law.logpmf(starts)) < 2e-5]
    return flat[[0, -1]] if flat.size else None


def corners(family):
    """Return parameters that are each ordinary, or as near an end of their domain as the others allow."""

    def is_accepted(row):
        try:
            family(row).sample(0)
        except ValueError:
            return False
        return True

    def pushed(row, place, end, whole):
        # Bisect on the doubles' order, in which a whole domain takes 64 steps.
        def at(rank):
            value = math.copysign(np.int64(abs(rank)).view(float), rank)
            return (*row[:place], math.trunc(value) if whole else value, *row[place + 1 :])

        near, far = (int(np.float64(abs(x)).view(np.int64)) * (-1 if x < 0 else 1) for x in (row[place], end))
        while abs(far - near) > 1 and not is_accepted(at(far)):
            middle = (near + far) // 2
            near, far = (middle, far) if is_accepted(at(middle)) else (near, middle)
        return at(far if is_accepted(at(far)) else near)

    rows = [family.samplers[0]]
    for place, domain in enumerate(family.cls._domains.values()):
        # With more than two parameters, every combination would be too many.
        starts = rows if len(rows[0]) <= 2 or family.is_discrete else rows[:1]
        rows += [pushed(row, place, end, domain.whole) for row in starts for end in (domain.low, domain.high)]
    return list(dict.fromkeys(rows))[1:]
