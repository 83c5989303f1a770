"""How many terms of a compound law are not zero: the masses of that count, and their generating function."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from distlib.core.arrays import Array
from distlib.flat.law import FlatLaw
from distlib.flat.scaled import Tail

COUNT_DEPTH = 125.0
"""Counts are left out where their tail is below ``exp(-COUNT_DEPTH)``."""
FEW_COUNTS = 2**12
"""A run of counts that would start below this starts at the lower end of their support instead."""
_MOST_COUNTS, _MOST_THINNING = 2**23, 2**26
# A plan needs the generating function only roughly, so it takes the counts in so many groups.
_GROUPS = 256


class Counts(NamedTuple):
    """The logarithms of the masses of a run of counts, and the mass that is left out."""

    first: int
    logs: Array
    lost: float = 0.0

    @classmethod
    def of(cls, law: FlatLaw) -> "Counts":
        """Return the counts of one discrete law."""
        first, last = law._quantile(Tail(np.array([1.0, -1.0]), -COUNT_DEPTH))
        # The least counts give atoms, which should be right however light they are.
        first = float(law._support()[0]) if first < FEW_COUNTS else first
        last = min(last, first + _MOST_COUNTS)
        lost = law._side(np.array([first - 1, last]), np.array([False, True])).value().sum()
        return cls(int(first), law._density(np.arange(first, last + 1)).log(), float(lost))

    @classmethod
    def mixed(cls, parts: list[tuple[float, "Counts"]]) -> "Counts":
        """Return the counts of a mixture, given each component's share and counts."""
        first, last = min(x.first for _, x in parts), max(x.last for _, x in parts)
        if last - first > _MOST_COUNTS:
            return parts[0][1]._replace(lost=1.0)
        logs = np.full(last + 1 - first, -np.inf)
        for share, part in parts:
            own = logs[part.first - first : part.last + 1 - first]
            np.logaddexp(own, part.logs + math.log(share), out=own)
        return cls(first, logs, sum(share * part.lost for share, part in parts))

    @property
    def last(self) -> int:
        """The greatest count."""
        return self.first + len(self.logs) - 1

    @property
    def counts(self) -> Array:
        """Every count of the run."""
        return np.arange(self.first, self.last + 1.0)

    def log_mass(self, counts: Array) -> Array:
        """Return the log masses of any whole numbers, which are -inf outside the run."""
        index = np.asarray(counts, np.intp) - self.first
        return np.where((index >= 0) & (index < self.logs.size), self.logs.take(index, mode="clip"), -np.inf)

    def from_count(self, least: int) -> "Counts":
        """Return the run without the counts below `least`."""
        skipped = max(least - self.first, 0)
        return self._replace(first=self.first + skipped, logs=self.logs[skipped:])

    def thinned(self, kept: float, log_binomial: Callable[[Array, Array], Array]) -> "Counts":
        """Return the counts of the events that are each kept with a probability, by binomial thinning."""
        n = self.counts[self.logs > -np.inf]
        reach = math.ceil(16 * math.sqrt(self.last * kept * (1 - kept)) + 90)
        width = min(2 * reach + 1, self.last + 1)
        if n.size * width > _MOST_THINNING:
            return self._replace(lost=1.0)
        starts = np.clip(np.rint(n * kept) - reach, 0, self.last + 1 - width)
        first = int(starts[0])
        logs = np.full(int(starts[-1]) + width - first, -np.inf)
        for rows in np.array_split(np.arange(n.size), n.size * width // 2**18 + 1):
            k = starts[rows, None] + np.arange(width)
            terms = log_binomial(n[rows, None], k) + self.log_mass(n[rows, None])
            np.logaddexp.at(logs, k.astype(np.intp).ravel() - first, terms.ravel())
        return Counts(first, logs, self.lost + math.exp(-COUNT_DEPTH))

    def grouped(self) -> tuple[Array, Array]:
        """Return a few counts, each with the logarithm of the mass of those about it."""
        if self.logs.size <= _GROUPS:
            return self.counts, self.logs
        # The least counts decide the lower tail, so their groups are the smallest.
        starts = np.unique((np.linspace(0, 1, _GROUPS, endpoint=False) ** 2 * self.logs.size).astype(np.intp))
        logs = np.logaddexp.reduceat(self.logs, starts)
        shares = np.nan_to_num(np.exp(self.logs - np.repeat(logs, np.diff(starts, append=self.logs.size))))
        return np.maximum(np.add.reduceat(shares * self.counts, starts), self.first), logs

    def generating(self, log_scale: float, z: Array) -> tuple[float, Array, float]:
        """Return the mean of ``(exp(log_scale) * z)**count`` for z in the unit disc.

        The results are the logarithm of its value at 1, its values in units of that, and the mean count
        under the same weights.
        """
        logs = self.logs + self.counts * log_scale
        if (top := logs.max(initial=-np.inf)) == -np.inf:
            return -np.inf, np.zeros_like(z), 0.0
        start, end = np.flatnonzero(logs > top - 50)[[0, -1]]
        weights = np.exp(logs[start : end + 1] - top)
        total, least = weights.sum(), self.first + start
        # Most values lie well within the disc, where the high powers vanish.
        needed = np.minimum(45 / np.maximum(-np.log(abs(z)), 1e-300) - least, weights.size)
        values, done = np.zeros_like(z), 0
        while done < weights.size:
            length = min(max(8 * done, 64), weights.size)
            for some in np.array_split(
                at := np.flatnonzero((needed > done) & (needed <= length)), at.size // 2**13 + 1
            ):
                values[some] = _polynomial(weights[:length] / total, z[some]) * z[some] ** least
            done = length
        return top + math.log(total), values, least + weights @ np.arange(weights.size) / total


def _polynomial(coefficients: Array, z: Array) -> Array:
    """Evaluate a polynomial of n terms in blocks of sqrt(n), so that most of the work is a matrix product."""
    width = math.isqrt(coefficients.size - 1) + 1
    blocks = np.zeros(-(-coefficients.size // width) * width)
    blocks[: coefficients.size] = coefficients
    powers = np.empty((width + 1, z.size), complex)
    powers[0], powers[1:] = 1, z
    np.cumprod(powers, axis=0, out=powers)
    total = np.zeros_like(z)
    for block in (blocks.reshape(-1, width) @ powers[:-1].view(float)).view(complex)[::-1]:
        total = total * powers[-1] + block
    return total
