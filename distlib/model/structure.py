"""What a law knows of its own shape, so that integrals and searches overlook none of it.

The defaults are those of a law that has no parts. A derived law carries its parts' over to itself.
"""

from __future__ import annotations

import functools
import math
from typing import ClassVar, cast

import numpy as np

from distlib.core.arrays import Array
from distlib.core.cached import cached
from distlib.flat.arrays import where
from distlib.flat.law import Ends, FlatLaw
from distlib.flat.scaled import Tail
from distlib.model.distribution import Distribution


class Structure(Distribution):
    """A law's support, atoms, corners and components. All but `_peaks` take and give flat values."""

    # For a family of angles, the length of a turn.
    _period: ClassVar[float | None] = None
    _is_discrete: ClassVar[bool]
    # Whether it is discrete, and its values are sure to be whole.
    _is_on_integers: ClassVar[bool] = False
    # Whether it has atoms, although `_density` is a density.
    _is_mixed: ClassVar[bool] = False
    # Whether `_atoms` hold all of the mass.
    _is_table: ClassVar[bool] = False

    def _support_intervals(self) -> list[Ends]:
        """Return intervals whose union holds the support, and outside which there is no mass."""
        raise NotImplementedError

    def _support(self) -> Ends:
        return hull(self._support_intervals())

    def _atoms(self) -> list[Array]:
        """Return the values of each table within the law, along a first axis. NaN stands for none.

        A mixed law lists all its atoms. Some may be repeated, or have no mass.
        """
        return []

    @property
    def _has_only_listed_atoms(self) -> bool:
        """Whether a mixed law is known to have no mass but at its `_atoms`, and in slight tails past them."""
        return False

    def _atoms_about(self, x: Array) -> Ends:
        """Return the last place up to x that may be an atom and the first past it, or infinities for none."""
        if not self._is_discrete:
            return -math.inf, math.inf
        count, (low, high) = np.floor(x), self._support()
        before = where(count < low, -np.inf, np.minimum(count, high))
        return before, where(count >= high, np.inf, np.maximum(count + 1, low))

    def _between_atoms(self) -> FlatLaw:
        """Return the part of a mixed law that has a density, as an integral sees it."""
        raise NotImplementedError

    def _corners(self) -> list[Array]:
        """Return the points at which the density is known to jump, to bend or to have a pole."""
        return [end for ends in self._support_intervals() for end in ends]

    def _rough_spots(self) -> list[Array]:
        """Return the corners and the atoms, but for those of a lattice."""
        return self._corners() + self._atoms()

    def _components(self) -> list[tuple[Array, FlatLaw]]:
        """Return the shares and the laws of a mixture, with any mixtures among those taken apart."""
        return [(1.0, cast(FlatLaw, self))]

    def _landmarks(self, level: Tail) -> list[Array]:
        """Return the points at which each of the innermost laws has this level."""
        return [cast(FlatLaw, self)._quantile(level)]

    def _peaks(self) -> list[Array]:
        """Return arrays of the batch's shape, which are the mode wherever a search ends beside one."""
        return []

    def _tail_indices(self) -> Ends:
        """Return each side's least order of a divergent moment, where no integral could see that."""
        return math.inf, math.inf

    @cached
    def _turn(self) -> float | None:
        """The period of this family, or of a mixture that has one, which may be shifted or scaled."""
        return self._period

    @cached
    def _is_approximate(self) -> bool:
        """Whether this is, or is made of, a sum or a compound law, whose primitives may be in doubt."""
        return any(law._is_approximate for _, law in self._parts())

    @cached
    def _mixture_depth(self) -> int:
        """How many mixtures lie within each other here."""
        return max((law._mixture_depth for _, law in self._parts()), default=0)


def hull(intervals: list[Ends]) -> Ends:
    """Return the least interval that holds all of these."""
    if len(intervals) == 1:
        return intervals[0]
    lows, highs = zip(*(where(a > b, (np.inf, -np.inf), (a, b)) for a, b in intervals), strict=True)
    return functools.reduce(np.minimum, lows), functools.reduce(np.maximum, highs)
