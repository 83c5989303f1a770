"""One term of a compound law, given that it is not zero: its atoms, and nodes for the rest of it."""

import math
from typing import NamedTuple

import numpy as np

from distlib.core.arrays import Array
from distlib.flat.law import Ends, FlatLaw
from distlib.flat.scaled import Scaled, Tail
from distlib.flat.wide import Point
from distlib.numerics import anchored, decimals
from distlib.numerics.panels import FARTHEST

_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(8)
_SHARES, _WEIGHTS = (_NODES + 1) / 2, _WEIGHTS / 2
# Panels halve so many times towards a corner, where a density may have a pole.
_GRADES = 2.0 ** -np.arange(44)
_MOST_ROUNDS, _MOST_PANELS, _MOST_GRADED = 30, 2**13, 32
# So many counts of a lattice law on each side of zero are atoms. Past them its masses stand for a density.
_COUNTS = 2**16


class Measure(NamedTuple):
    """Masses at points, which are in order if they are atoms."""

    x: Array
    masses: Array

    def within(self, low: float, high: float) -> "Measure":
        """Return the atoms in ``(low, high]``."""
        start, end = np.searchsorted(self.x, [low, high], "right")
        return Measure(self.x[start:end], self.masses[start:end])

    def merged(self) -> "Measure":
        """Sort atoms, and join those that differ only by the order of their additions."""
        order = np.argsort(self.x, kind="stable")
        x, masses = self.x[order], self.masses[order]
        starts = np.flatnonzero(np.diff(x, prepend=-np.inf) > 2.0**-48 * abs(x))
        return Measure(x[starts], np.add.reduceat(masses, starts) if starts.size else masses)

    def plus(self, other: "Measure") -> "Measure":
        """Return the atoms of the sum of one from each."""
        sums = decimals.plus(self.x[:, None], other.x), self.masses[:, None] * other.masses
        return Measure(*(x.ravel() for x in sums)).merged()

    def sides(self) -> Ends:
        """Return the mass of the first so many atoms, and that of the rest."""
        return np.append(0, self.masses.cumsum()), np.append(self.masses[::-1].cumsum()[::-1], 0)


class Severity:
    """A law without its zeros. One on a lattice is measured in the lattice's steps.

    Attributes
    ----------
    kept
        The probability that the law is not zero.
    step
        A fraction, as its numerator and denominator. It is 1 unless the law is on a lattice.
    atoms
        Its atoms, whose masses are in units of `kept`.
    rest
        What they leave of it, as a flat law.
    """

    def __init__(self, law: FlatLaw) -> None:
        self.law, self.step, self.is_lattice = law, (1.0, 1.0), law._is_discrete and not law._is_table
        self._signs = law._side(np.array([-5e-324, 0.0]), np.array([False, True])).value()
        has_zeros = (law._is_discrete or law._is_mixed) and not law._mass(np.zeros(1)).is_zero()[0]
        self.kept = float(self._signs.sum()) if has_zeros else 1.0
        x, masses = self._every_atom()
        self.zeros_too = Measure(x, masses)
        self.atoms = Measure(x[x != 0], masses[x != 0] / self.kept)
        left = 1 - self.atoms.masses.sum()
        if self.is_lattice:
            left = law._side(x[[0, -1]] - [1, 0], np.array([False, True])).value().sum() / self.kept
        self.share = (
            0.0 if law._is_table or (self.atoms.x.size and self._lacks_density(left)) else max(left, 0.0)
        )
        """The mass of `rest`."""
        if not self.share and not self.is_lattice and (step := decimals.step_of(self.atoms.x)):
            self.step, self.is_lattice = step, True
            self.atoms = self.atoms._replace(x=np.rint(self.atoms.x * step[1] / step[0]))
        self._atom_sides, self._zero_sides = self.atoms.sides(), self.zeros_too.sides()
        self.rest = _Rest(self)
        self.ends = self._ends()

    def _every_atom(self) -> Measure:
        law = self.law
        if self.is_lattice:
            low, high = law._quantile(Tail(np.array([1.0, -1.0]), -200.0))
            nearest = min(max(low, 0), high)
            x = np.arange(max(low, nearest - _COUNTS), min(high, nearest + _COUNTS) + 1)
        else:
            x = anchored.distinct_columns(law._atoms() if law._is_table or law._is_mixed else [], 1)[0]
        masses = law._mass(x).value() if x.size else x
        return Measure(x[masses > 0], masses[masses > 0])

    def _lacks_density(self, left: float) -> bool:
        if self.is_lattice:
            return left < 1e-80
        return left < 1e-13 and bool(self.law._density(anchored.rungs_of(self.law, 1)[0]).is_zero().all())

    def _ends(self) -> tuple[float, float]:
        if not self.share:
            return (self.atoms.x[0], self.atoms.x[-1]) if self.atoms.x.size else (0.0, 0.0)
        low, high = map(float, self.law._support())
        # The zeros may lie apart from the rest.
        ends = np.array([end for a, b in self.law._support_intervals() if a <= b for end in (a, b) if a or b])
        low, high = (ends.min() if low == 0 else low), (ends.max() if high == 0 else high)
        return max(low, 1.0) if self.is_lattice and low == 0 else low, high

    def side(self, x: Array, upper: Array) -> Array:
        """Return P(X <= x), or where `upper` P(X > x)."""
        return self.atom_side(x, upper) + self.rest_side(x, upper)

    def atom_side(self, x: Array, upper: Array) -> Array:
        """Return the atoms' share of `side`."""
        count = np.searchsorted(self.atoms.x, x, "right")
        return np.where(upper, self._atom_sides[1][count], self._atom_sides[0][count])

    def rest_side(self, x: Array, upper: Array) -> Array:
        """Return the share of `side` that is not in atoms."""
        if not self.share:
            return np.zeros(np.shape(x))
        count = np.searchsorted(self.zeros_too.x, x, "right")
        whole = self.law._side(x, upper).value()
        rest = whole - np.where(upper, self._zero_sides[1][count], self._zero_sides[0][count])
        return np.where(rest > 1e-15 * whole, rest / self.kept, 0.0)

    def density(self, x: Array) -> Array:
        """Return the density of the rest. A lattice law's is a line between the masses that are not atoms."""
        if not self.share:
            return np.zeros(np.shape(x))
        if not self.is_lattice:
            return self.law._density(x).value() / self.kept
        (first, last), count = self.zeros_too.x[[0, -1]], np.floor(x)
        before, after = (
            self.law._density(k).value() * ((k < first) | (k > last)) for k in (count, count + 1)
        )
        return (before + (after - before) * (x - count)) / self.kept

    def log_far(self, x: Array, upper: Array, is_density: bool) -> Array:
        """Return the logarithm of a tail or of the density, past the atoms."""
        if not self.share:
            return np.full(x.shape, -np.inf)
        x = np.floor(x) if self.is_lattice else x
        return (self.law._density(x) if is_density else self.law._side(x, upper)).log() - math.log(self.kept)

    def quantile(self, logs: Array, upper: Array) -> Array:
        """Return about the points at which the tails have these logarithms."""
        level = Tail(np.where(upper, -1.0, 1.0), np.minimum(logs + math.log(self.kept), -1))
        return self.law._rough_quantile(level)[0]

    def cuts(self, depth: float) -> tuple[float, float]:
        """Return the points past which each tail is below ``exp(-depth)``."""
        if not self.share:
            return self.ends
        levels = Tail(np.array([1.0, -1.0]), math.log(self.kept) - depth)
        low, high = self.law._quantile(levels).clip(-FARTHEST / 2**40, FARTHEST / 2**40)
        # An end that is near is as good a cut, and leaves nothing out.
        reach = high - low
        return (
            self.ends[0] if self.ends[0] >= low - reach else low,
            self.ends[1] if self.ends[1] <= high + reach else high,
        )

    def typical(self, level: float) -> float:
        """Return the size that a term exceeds with the probability `level`."""
        if not self.share:
            order = np.argsort(-abs(self.atoms.x))
            return float(abs(self.atoms.x[order[np.searchsorted(self.atoms.masses[order].cumsum(), level)]]))
        sizes = abs(self.law._quantile(Tail(np.array([1.0, -1.0]) * min(level * self.kept, 0.5))))
        return float(sizes[self._signs > 0].max())

    def may_echo(self) -> bool:
        """Return whether the terms could crowd about the multiples of a step. A wide family's cannot."""
        if self.law._depth or not self.share:
            return True
        first, middle, third = self.law._quantile(Tail(np.array([0.25, 0.5, -0.25])))
        return bool(third - first < abs(middle) or self.is_lattice)

    def every_count(self, low: float, high: float) -> Measure:
        """Return a lattice law's masses in ``(low, high]``."""
        if not self.share:
            return self.atoms.within(low, high)
        x = np.arange(math.floor(low) + 1.0, math.floor(high) + 1)
        return Measure(x, self.law._density(x).value() * (x != 0) / self.kept)

    def panels(self, low: float, high: float) -> tuple[Array, Measure]:
        """Return edges between which Gauss's rule suits the rest in ``(low, high]``, and its slivers.

        A sliver is a panel beside a corner, which is so narrow that its mass may be put at its middle.
        """
        low, high = max(low, self.ends[0] - self.is_lattice), min(high, self.ends[1] + self.is_lattice)
        if not self.share or low >= high:
            return np.empty(0), Measure(np.empty(0), np.empty(0))
        corners = anchored.distinct_columns(
            [*self.law._corners(), 0.0, *self.zeros_too.x[[0, -1]][: 2 * self.is_lattice]]
            if self.is_lattice
            else [*self.law._corners(), 0.0],
            1,
        )[0]
        corners = corners[(corners >= low) & (corners <= high)]
        offsets = np.maximum((high - low) * _GRADES, 2.0**-46 * abs(corners[:_MOST_GRADED, None]))
        graded = corners[:_MOST_GRADED, None] + np.stack([-offsets, offsets])
        marks = [
            corners - self.is_lattice,
            corners,
            corners + self.is_lattice,
            graded.ravel(),
            self.rest.rungs,
            np.linspace(low, high, 17),
        ]
        edges = np.unique(np.concatenate(marks).clip(low, high))
        edges = np.union1d(np.rint(edges).clip(low, high), [low, high]) if self.is_lattice else edges
        least = 0.0 if self.is_lattice else offsets[:, -1].max(initial=(high - low) * _GRADES[-1]) * 1.5
        starts, ends, found = edges[:-1], edges[1:], [edges]
        for _ in range(_MOST_ROUNDS):
            middles = starts / 2 + ends / 2
            whole, first, second = (
                self._gauss(np.r_[starts, starts, middles], np.r_[ends, middles, ends])
                .masses.sum(axis=1)
                .reshape(3, -1)
            )
            is_rough = (
                abs(first + second - whole)
                > (1e-9 if self.is_lattice or self.law._is_approximate else 1e-11) * whole + 1e-70
            )
            is_rough &= ends - starts > max(2 * least, self.is_lattice)
            if not 0 < is_rough.sum() < _MOST_PANELS:
                break
            middles = np.rint(middles) if self.is_lattice else middles
            found.append(middles[is_rough])
            starts, ends = (
                np.r_[starts[is_rough], middles[is_rough]],
                np.r_[middles[is_rough], ends[is_rough]],
            )
        edges = np.unique(np.concatenate(found))
        at = np.flatnonzero(np.diff(edges) <= 2 * least)
        starts, ends = edges[at], edges[at + 1]
        rough = self._gauss(starts, ends).masses.sum(axis=1)
        sides = self.rest_side(np.r_[starts, ends], False).reshape(2, -1)
        # Only what the rule misses there is added, and only where that is more than rounding.
        missed = (sides[1] - sides[0]) - rough
        is_pole = abs(missed) > 1e-14 * (
            sides[1] + (1 - self.kept) / self.kept + (sides[1] > 0) * (1 - self.share)
        )
        return edges, Measure((starts / 2 + ends / 2)[is_pole], missed[is_pole])

    def nodes(self, edges: Array) -> Measure:
        """Return a row of nodes for each panel between these edges."""
        return self._gauss(edges[:-1], edges[1:])

    def _gauss(self, starts: Array, ends: Array) -> Measure:
        widths = (ends - starts)[:, None]
        x = starts[:, None] + widths * _SHARES
        heights = self.density(x.ravel()).reshape(x.shape) if x.size else x
        return Measure(x, np.where(heights < np.inf, heights, 0) * widths * _WEIGHTS)


class _Rest:
    """What a convolution asks of the part of a severity that has a density."""

    _is_discrete = _is_mixed = _is_table = _has_arrays = _has_only_listed_atoms = False

    def __init__(self, severity: Severity) -> None:
        self._severity, law = severity, severity.law
        self._is_approximate, self._mixture_depth = law._is_approximate, law._mixture_depth
        self._support, self._rough_quantile, self._landmarks = (
            law._support,
            law._rough_quantile,
            law._landmarks,
        )
        self._rough_spots = law._corners
        self.rungs = anchored.rungs_of(law, 1)[0] if severity.share else np.empty(0)

    def _density_at(self, x: Point) -> Scaled:
        return self._severity.law._density_at(x).over(Scaled(self._severity.kept))

    def _side(self, x: Array, upper: Array) -> Scaled:
        return Scaled(self._severity.rest_side(x, upper))

    def _tail_at(self, x: Point) -> "_Sides":
        return _Sides(self, x.floor())


class _Sides(NamedTuple):
    """Stands in for a `Tail` whose two sides do not add up to one."""

    rest: _Rest
    x: Array

    def side(self, upper: Array) -> Scaled:
        return self.rest._side(self.x, upper)
