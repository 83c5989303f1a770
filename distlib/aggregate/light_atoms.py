"""A severity of many atoms, such as a layer of the claims themselves, in which the light ones are the rest.

Sums of all the atoms can be listed for only two or three terms, yet any number of a heavy one leaves a large
jump. With the light atoms in the place of a density, the direct terms hold every number of the heavy ones.
"""

import math

import numpy as np

from distlib.aggregate.severity import Measure, Severity
from distlib.core.arrays import Array

_FEWEST, _MOST, _MOST_HEAVY = 9, 2**12, 3
_MOST_PAIRS, _PAIRS_AT_ONCE, _MOST_LISTED = 2**23, 2**18, 5


class LightAtoms(Severity):
    """A severity whose light atoms stand in for a density. It gives only tails.

    Its points are measured in the whole severity's steps, but need not be whole numbers.

    Attributes
    ----------
    light
        The atoms that make up the rest.
    listed
        The most of them whose sums there is room to list.
    """

    def __init__(self, whole: Severity) -> None:
        (x, masses), self._whole = whole.atoms, whole
        is_heavy = masses > max(4 * np.median(masses), 0.01, np.sort(masses)[-_MOST_HEAVY - 1])
        self.atoms, self.light = (Measure(x[at], masses[at]) for at in (is_heavy, ~is_heavy))
        self.ends, self.is_lattice, self.share = whole.ends, False, self.light.masses.sum()
        self._atom_sides, self._sums = self.atoms.sides(), [(self.light, self.light.sides())]
        n = self.light.x.size
        self.listed = 1 + sum(math.comb(n + j - 1, j) * n <= _MOST_PAIRS for j in range(1, _MOST_LISTED))

    @staticmethod
    def suits(whole: Severity) -> bool:
        """Return whether a severity has only atoms, and neither few nor very many."""
        return not whole.share and _FEWEST <= whole.atoms.x.size <= _MOST

    def sum_side(self, count: int, x: Array, upper: Array) -> Array:
        """Return a tail of the sum of so many light atoms, which may be one more than are listed."""
        if count <= self.listed:
            while len(self._sums) < count:
                more = self._sums[-1][0].plus(self.light)
                self._sums.append((more, more.sides()))
            sums, (below, above) = self._sums[count - 1]
            passed = np.searchsorted(sums.x, x, "right")
            return np.where(upper, above[passed], below[passed])
        (points, masses), (low, high) = self.light, count * self.light.x[[0, -1]]
        found = np.where(upper, x < low, x >= high) * self.share**count
        inside = np.flatnonzero((x >= low) & (x < high))
        for at in np.array_split(inside, inside.size * points.size // _PAIRS_AT_ONCE + 1):
            found[at] = (self.sum_side(count - 1, x[at, None] - points, upper[at, None]) * masses).sum(axis=1)
        return found

    def rest_side(self, x: Array, upper: Array) -> Array:
        """Return the light atoms' share of a tail."""
        return self.sum_side(1, x, upper)

    def panels(self, low: float, high: float) -> tuple[Array, Measure]:
        """Return no panels, and the light atoms as slivers."""
        return np.empty(0), self.light.within(low, high)

    def log_far(self, x: Array, upper: Array, is_density: bool) -> Array:
        """Ask the whole severity, as the next three do."""
        return self._whole.log_far(x, upper, is_density)

    def cuts(self, depth: float) -> tuple[float, float]:  # noqa: D102
        return self._whole.cuts(depth)

    def typical(self, level: float) -> float:  # noqa: D102
        return self._whole.typical(level)

    def may_echo(self) -> bool:  # noqa: D102
        return self._whole.may_echo()
