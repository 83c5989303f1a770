"""Laws that show another as the code around it needs to see it."""

import math

import numpy as np

from distlib.core.arrays import Array
from distlib.core.cached import cached
from distlib.derived.base import Derived
from distlib.flat.arrays import filled, module_of, patched, where
from distlib.flat.chunks import Place
from distlib.flat.law import Ends, FlatLaw
from distlib.flat.losses import Losses
from distlib.flat.scaled import ZERO, Scaled, Tail
from distlib.flat.wide import Point, Span
from distlib.model.continuous import ContinuousDistribution
from distlib.model.mixed import MixedDistribution
from distlib.model.univariate import UnivariateDistribution
from distlib.numerics import doubt
from distlib.parameters.declaration import family

# The most counts that are listed as atoms. An integral is unresolved if the others have mass to speak of.
_MOST_LISTED = 2**16


@family
class View(Derived):
    """A law with the support and the quantiles of its base."""

    def __repr__(self) -> str:
        return repr(self.base)

    def _support_intervals(self) -> list[Ends]:
        return self.base._support_intervals()

    def _tail_indices(self) -> Ends:
        return self.base._tail_indices()

    def _rough_quantile(self, level: Tail) -> tuple[Array, Array]:
        return self.base._quantile(level), 1.0


@family
class OnLine(View, MixedDistribution):
    """A discrete law, as one that has atoms among the real numbers, and a density of zero."""

    def _density_at(self, x: Point) -> Scaled:
        return Scaled(where(np.isnan(x.hi) | np.isnan(self._support()[0]), np.nan, 0.0))

    def _mass(self, x: Array) -> Scaled:
        return self.base._density(x)

    def _tail_at(self, x: Point) -> Tail:
        return self.base._tail(x.floor())

    def _interval_at(self, span: Span) -> Scaled:
        return self.base._interval(span.start.floor(), span.end.floor())

    def _atoms_about(self, x: Array) -> Ends:
        return self.base._atoms_about(x)

    def _atoms(self) -> list[Array]:
        if self.base._is_table:
            return self.base._atoms()
        xp = module_of(*self._arrays)
        ones = xp.ones(math.prod(self.batch_shape))
        first, middle, last = (
            self.base._quantile(Tail(factor * ones, depth))
            for factor, depth in ((1, -690), (0.5, 0), (-1, -690))
        )
        start = np.maximum(first, np.minimum(middle - _MOST_LISTED // 2, last + 1 - _MOST_LISTED))
        count = min(float(xp.nan_to_num(last - start).max(initial=0)) + 1, _MOST_LISTED)
        counts = start + xp.arange(count)[:, None]
        if (last - first >= _MOST_LISTED).any() and doubt.is_shaken():
            # What depends on a list that is incomplete is left unresolved.
            counts = counts[::2]
        return [xp.where(counts <= last, counts, np.nan)]

    @cached
    def _has_losses(self) -> bool:
        return self.base._has_losses

    def _losses(self, x: Array) -> Losses:
        return self.base._losses(x)

    def _rough_spots(self) -> list[Array]:
        return self.base._rough_spots()

    def _components(self) -> list[tuple[Array, FlatLaw]]:
        return self.base._components()

    def _draw(self, place: Place) -> Array:
        return self.base._draw(place)

    def _summary(self, name: str) -> Array:
        return getattr(self.base, name)


def on_line(law: UnivariateDistribution) -> UnivariateDistribution:
    """Return any law as one whose `_density` is a density, and whose points may lie between doubles."""
    return OnLine(law.rng, law, validate=law.validate) if law._is_discrete else law


@family
class BetweenAtoms(View, ContinuousDistribution):
    """The part of a mixed law that has a density, for integrals whose panels end at every atom.

    An interval leaves out the atoms at its ends, and a side those at its point and at the support's end.
    """

    def _density_at(self, x: Point) -> Scaled:
        return self.base._density_at(x)

    def _interval(self, x0: Array, x1: Array) -> Scaled:
        def inside(base: UnivariateDistribution, x0: Array, x1: Array) -> Scaled:
            ends_at_atom = base._atoms_about(x1)[0] == x1
            end = where(ends_at_atom & np.isfinite(x1), Point.before(x1), Point(x1, np.float64(0)))
            return base._interval_at(Span(Point(x0), end, x1 - x0))

        x0, x1 = np.broadcast_arrays(x0, x1)
        return patched(ZERO, ~(x0 >= x1), inside, self.base, x0, x1)

    def _side(self, x: Array, upper: Array) -> Scaled:
        low, high = self._support()
        return self._interval(*filled(where(upper, (x, high), (low, x)), x))

    def _atoms(self) -> list[Array]:
        return []
