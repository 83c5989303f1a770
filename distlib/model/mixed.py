"""What all laws share that have atoms, and are not laws on the integers."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, ClassVar, cast

import numpy as np
from numpy.typing import ArrayLike

from distlib.core.arrays import Array, Values
from distlib.dispatch.kernels import in_doubles
from distlib.flat.arrays import filled, patched, where
from distlib.flat.law import Ends, FlatLaw
from distlib.flat.scaled import Tail
from distlib.flat.wide import Point
from distlib.model.dtypes import DtypeRule, RangeRule
from distlib.model.univariate import UnivariateDistribution


class MixedDistribution(UnivariateDistribution):
    """A distribution with atoms, which may have a density between them.

    `probability` gives an atom's mass. `density` gives that mass at an atom and the density elsewhere, as a
    likelihood needs. The `mode` is the heaviest atom. See `UnivariateDistribution` for the other members.

    Such laws come from `clip`, `zero_inflated`, `compound`, sums and mixtures.
    """

    _is_discrete = False
    _is_mixed = True
    _dtypes: ClassVar[DtypeRule] = RangeRule()

    def exp(self) -> MixedDistribution:
        """Return the law of ``exp(X)``."""
        from distlib.derived.with_atoms import MixedExp

        return MixedExp(self.rng, self)

    def log(self) -> MixedDistribution:
        """Return the law of ``log(X)``.

        Raises
        ------
        ValueError
            If X can be negative, or has an atom at 0.
        """
        from distlib.derived.with_atoms import MixedLog

        return MixedLog(self.rng, self)

    def pmf(self, x: ArrayLike) -> Values:
        """Return P(X = x), as `probability` does."""
        return self.probability(x)

    def logpmf(self, x: ArrayLike) -> Values:
        """Return log P(X = x), as `log_probability` does."""
        return self.log_probability(x)

    def _affine(self, **change: Any) -> MixedDistribution:
        from distlib.derived.with_atoms import MixedAffine

        return MixedAffine(self.rng, self, **change)

    def _truncated(self, low: ArrayLike, high: ArrayLike) -> MixedDistribution:
        from distlib.derived.with_atoms import MixedTruncated

        return MixedTruncated(self.rng, self, low, high)

    def _order_statistic(self, rank: ArrayLike, n: ArrayLike) -> MixedDistribution:
        from distlib.derived.with_atoms import MixedOrderStatistic

        return MixedOrderStatistic(self.rng, self, rank, n)

    def _between_atoms(self) -> FlatLaw:
        from distlib.derived.views import BetweenAtoms

        return cast(FlatLaw, BetweenAtoms(None, self, validate=False))

    def _point_probability(self, x: ArrayLike, variant: int) -> Values:
        return self._at("Mass", variant, x)

    def _quantile_beside(self, q: Array, lost: Array, side: int) -> Array:
        end = self.isf(q) if side else self.ppf(q)
        with in_doubles(end, self.density(end), self.log_probability(end), lost) as (xp, values):
            x, density, log_mass, excess = values
            shift = (-excess if side else excess) / density
            return xp.where(xp.isfinite(shift) & (log_mass == -np.inf), x + shift, x)[()]

    def _solved(self, level: Tail, start: Array, bracket: Ends | None = None) -> Array:
        def searched(law: MixedDistribution, level: Tail, start: Array, *bracket: Array) -> Array:
            x = UnivariateDistribution._solved(law, level, start, (bracket[0], bracket[1]))
            return law._onto_atom(level, x)

        # A search would close in on a jump only by bisection, so the atoms beside the start are tried first.
        found = filled(np.nan, start)
        for atom in filled(self._atoms_about(start), start):
            found = patched(
                found, np.isnan(found) & self._is_heavy(atom, level), _if_quantile, self, level, atom
            )
        return patched(found, np.isnan(found), searched, self, level, start, *(bracket or self._support()))

    def _onto_atom(self, level: Tail, x: Array) -> Array:
        """Return a quantile that a search has found, or the atom beside it if that is the true one."""
        for atom in filled(self._atoms_about(x), x):
            found = patched(filled(np.nan, x), self._is_heavy(atom, level), _if_quantile, self, level, atom)
            x = where(np.isnan(found), x, found)
        return x

    def _is_heavy(self, atom: Array, level: Tail) -> Array:
        """Return where a place that may be an atom has mass enough to show beside a level."""

        def share(law: MixedDistribution, atom: Array, level: Tail) -> Array:
            return law._mass(atom).over(level.small).value()

        return patched(filled(0.0, atom), np.isfinite(atom), share, self, atom, level) > 2.0**-60

    if TYPE_CHECKING:

        def _clipped(self, low: ArrayLike, high: ArrayLike) -> MixedDistribution: ...
        def _zero_inflated(self, probability: ArrayLike) -> MixedDistribution: ...


def _if_quantile(law: MixedDistribution, level: Tail, atom: Array) -> Array:
    """Return an atom where the level lies within its jump, and elsewhere NaN."""

    def excess(x: Point) -> Array:
        ratio = law._tail_at(x).side(level.is_upper).over(level.small).log()
        return where(level.is_upper, -ratio, ratio)

    return where((excess(Point(atom)) >= 0) & (excess(Point.before(atom)) < 0), atom, np.nan)
