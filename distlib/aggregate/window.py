"""A compound law whose terms are all within two cuts, with bounds on its tails and its Fourier transform.

Such a law has every exponential moment, however heavy the severity's tails are. What the cuts leave out is a
sum with a term so large that it is known on which side of a point it lies.
"""

import math

import numpy as np

from distlib.aggregate.counts import Counts
from distlib.aggregate.severity import Measure, Severity
from distlib.core.arrays import Array
from distlib.core.cached import cached
from distlib.numerics.estimates import log_sums

# The terms of Taylor's series for a wave within a cell, of which there are four for each frequency.
_ORDERS, _CELLS = 13, 4
# Chernoff's bounds are kept close down to exp(-_DEEPEST).
_DEEPEST, _MOST_ROUNDS = 450.0, 12
_FIRST_TILTS = 4.0 ** np.arange(-3, 11)


class Window:
    """The severity within ``(low, high]``, and the sums of the counts that are given."""

    def __init__(self, severity: Severity, counts: Counts, low: float, high: float) -> None:
        self.severity, self.counts, self.low, self.high = severity, counts, low, high
        self._edges, self._slivers = severity.panels(low, high)
        self._atoms = severity.atoms.within(low, high)
        ends = np.array([low, high]), np.array([False, True])
        self.outside = severity.rest_side(*ends), severity.atom_side(*ends)
        """The masses below and above, of the density and of the atoms."""
        nodes = severity.nodes(self._edges)
        self._rough = _joined(nodes, self._slivers, _coarse(self._atoms))
        found, exact = nodes.masses.sum() + self._slivers.masses.sum(), self._dense_mass()
        # The sum's own mass would be off by this error times the count.
        self._correction = exact / found if found > 0 and exact > 1e-3 else 1.0
        self.is_complete = abs(found - exact) <= 1e-7 * exact + 1e-14
        """Whether the nodes have found all of the severity's mass."""

    def _dense_mass(self) -> float:
        below, above = self.outside[0]
        if above <= 0.5:
            return float(self.severity.share - below - above)
        return float(self.severity.rest_side(np.array([self.high]), False)[0] - below)

    def cumulants(self, tilts: Array) -> Array:
        """Return about the logarithm of the mean of ``exp(tilt * sum)``."""
        x, masses = self._rough
        counts, logs = self._groups
        of_term = log_sums(tilts[:, None] * x[masses > 0] + np.log(masses[masses > 0]))
        return log_sums(logs + counts * of_term[:, None])

    @cached
    def _groups(self) -> tuple[Array, Array]:
        return self.counts.grouped()

    @cached
    def table(self) -> tuple[Array, Array]:
        """Rising tilts and their `cumulants`, so close together that a line between them is nearly right."""
        tilts = np.concatenate([-_FIRST_TILTS[::-1], [0], _FIRST_TILTS]) / max(self.high, -self.low)
        values = self.cumulants(tilts)
        for _ in range(_MOST_ROUNDS):
            steps = np.diff(tilts)
            slopes = np.diff(values) / steps
            padded = np.concatenate([slopes[:1], slopes, slopes[-1:]])
            # The bound at the point that an interval's inner end suits.
            depth = np.where(
                tilts[1:] > 0, tilts[:-1] * padded[:-2] - values[:-1], tilts[1:] * padded[2:] - values[1:]
            )
            at = np.flatnonzero((steps * (padded[2:] - padded[:-2]) > 12) & (depth < _DEEPEST))
            if not at.size:
                break
            added = (tilts[at, None] + steps[at, None] * [0.25, 0.5, 0.75]).ravel()
            order = np.argsort(tilts := np.append(tilts, added))
            tilts, values = tilts[order], np.append(values, self.cumulants(added))[order]
        return tilts, values

    def log_bound(self, x: float, upper: bool) -> float:
        """Return the logarithm of Chernoff's bound on a tail."""
        if (x < 0 <= self.severity.ends[0] and not upper) or (x > 0 >= self.severity.ends[1] and upper):
            return -math.inf
        tilts, values = self.table
        return float((values - tilts * x)[tilts >= 0 if upper else tilts <= 0].min())

    def transforms(self, tilt: float, period: float, frequencies: int) -> tuple[float, Array, Array]:
        """Return the means of ``exp((tilt + 2 pi i k / period) X)`` for the density and for the atoms.

        They come after the logarithm of their unit, which makes their sum 1 at k = 0.
        """
        cells = _CELLS * frequencies
        width, edges = period / cells, self._edges
        if edges.size:
            grid = np.arange(math.ceil(edges[0] / width - 0.5), edges[-1] / width - 0.5) + 0.5
            edges = np.union1d(edges, grid * width)
        nodes = self.severity.nodes(edges)
        parts = [nodes, *(Measure(x[:, None], masses[:, None]) for x, masses in (self._slivers, self._atoms))]
        logs = [tilt * x + np.log(abs(masses)) for x, masses in parts]
        top = max(x.max(initial=-np.inf) for x in logs)
        moments = np.zeros((2, _ORDERS, cells))
        for i, ((x, masses), log) in enumerate(zip(parts, logs, strict=True)):
            weights = np.copysign(np.exp(log - top), masses) * (self._correction if i < 2 else 1)
            cell = np.rint(x.mean(axis=1) / width)
            offsets, index = x / width - cell[:, None], (cell % cells).astype(np.intp)
            for order in range(_ORDERS if x.size else 0):
                moments[i // 2, order] += np.bincount(index, weights.sum(axis=1), cells)
                weights = weights * offsets
        turns, results = 2j * np.pi / cells * np.arange(frequencies), []
        for own, is_any in zip(
            moments, (nodes.x.size + self._slivers.x.size, self._atoms.x.size), strict=True
        ):
            total = np.zeros(frequencies, complex)
            for order in range(_ORDERS)[::-1] if is_any else ():
                total = total * turns / (order + 1) + np.fft.rfft(own[order])[:frequencies].conj()
            results.append(total)
        whole = (results[0][0] + results[1][0]).real
        return top + math.log(whole), results[0] / whole, results[1] / whole

    def lattice_transform(self, tilt: float, period: int) -> tuple[float, Array]:
        """Return what `transforms` does, for a lattice law and up to the frequency of its own steps."""
        x, masses = self.severity.every_count(self.low, self.high)
        logs = tilt * x + np.log(masses)
        values = np.fft.rfft(
            np.bincount((x % period).astype(np.intp), np.exp(logs - logs.max()), period)
        ).conj()
        return logs.max() + math.log(values[0].real), values / values[0].real

    @property
    def is_empty(self) -> bool:
        """Whether no term lies within it."""
        return not (self._rough.masses > 0).any() or not (self.counts.logs > -np.inf).any()


def _joined(*parts: Measure) -> Measure:
    return Measure(*(np.concatenate([x.ravel() for x in column]) for column in zip(*parts, strict=True)))


def _coarse(atoms: Measure) -> Measure:
    """Return at most a few thousand atoms that have about the same exponential moments."""
    if atoms.x.size <= 2**11:
        return atoms
    # The outermost decide the far tails, so their groups are the smallest.
    starts = np.unique(
        ((1 - np.cos(np.linspace(0, np.pi, 2**11, endpoint=False))) / 2 * atoms.x.size).astype(np.intp)
    )
    masses = np.add.reduceat(atoms.masses, starts)
    return Measure(np.add.reduceat(atoms.masses * atoms.x, starts) / masses, masses)
