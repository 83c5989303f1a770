"""The transformations, truncations and order statistics of a law that has atoms."""

from typing import Any, cast

import numpy as np

from distlib.core.arrays import Array
from distlib.core.cached import cached
from distlib.derived.affine import RealAffine
from distlib.derived.exp_log import Exponentiated, Logged
from distlib.derived.order_statistic import OrderStatistic, RealOrderStatistic
from distlib.derived.transformed import Transformed
from distlib.derived.truncated import Truncated
from distlib.dispatch.domains import require
from distlib.dispatch.kernels import in_doubles
from distlib.flat.arrays import filled, patched, where
from distlib.flat.chunks import elementwise
from distlib.flat.law import Ends
from distlib.flat.scaled import ZERO, Scaled
from distlib.flat.wide import Point, Span
from distlib.model.mixed import MixedDistribution
from distlib.model.univariate import UnivariateDistribution
from distlib.numerics.atoms import preimage_among_atoms
from distlib.parameters.declaration import family


class MixedTransformed(Transformed, MixedDistribution):
    """A transformed law whose atoms lie at the rounded images of its base's, as its draws do."""

    def _in_base(self, y: Point) -> Point:
        return preimage_among_atoms(self.base, super()._in_base(y), y, self._image, self._reverses)

    @property
    def _has_only_listed_atoms(self) -> bool:
        return self.base._has_only_listed_atoms

    def _beside(self, y: Array) -> Ends:
        """Return the base's atoms whose images are the last up to y, and the first past it."""
        atoms = filled(self.base._atoms_about(self._in_base(Point(y)).floor()), y)
        ordered: Ends = where(self._reverses, atoms[::-1], atoms)
        return ordered

    def _atoms_about(self, x: Array) -> Ends:
        before, after = self._beside(x)
        return (
            where(np.isinf(before), -np.inf, self._image(before)),
            where(np.isinf(after), np.inf, self._image(after)),
        )

    def _mass(self, x: Array) -> Scaled:
        atom = self._beside(x)[0]
        mass = self.base._mass(where(np.isnan(x), x, atom))
        kept: Scaled = where(self._image(atom) == x, mass, Scaled(0 * mass.factor))
        return kept


@family
class MixedAffine(RealAffine, MixedTransformed):
    """A shifted and scaled law with atoms."""

    def _summary(self, name: str) -> Array:
        # A mass is not per unit of length, so only a part of the entropy changes with the scale.
        return (
            MixedDistribution._summary(self, name) if name in ("entropy", "mode") else super()._summary(name)
        )


@family
class MixedExp(Exponentiated, MixedTransformed):
    """What `MixedDistribution.exp` gives."""

    def log(self) -> MixedDistribution:
        """Return the law that this is the exponential of."""
        return cast(MixedDistribution, self.base)


@family
class MixedLog(Logged, MixedTransformed):
    """What `MixedDistribution.log` gives."""

    def _check_whole(self) -> None:
        super()._check_whole()
        with in_doubles(mass := self.base.probability(0.0)) as (_, (p,)):
            require(~(p > 0), "log() needs a law that has no atom at 0", probability=mass)


@family
class MixedTruncated(Truncated, MixedDistribution):
    """A truncated law with atoms, which keeps any that lies on a bound."""

    @cached
    def _window(self) -> Ends:
        def window(base: UnivariateDistribution, low: Array, high: Array) -> Ends:
            return where(base._mass(low).is_zero(), low, np.nextafter(low, -np.inf)), high

        return elementwise(window, self.base, planes=2, low=self._operands[0], high=self._operands[1])  # type: ignore[no-any-return]

    def _mass(self, x: Array) -> Scaled:
        mass: Scaled = where((x < self.low) | (x > self.high), ZERO, self.base._mass(x))
        return mass.over(self._masses[0])

    def _atoms_about(self, x: Array) -> Ends:
        start, end = self._window
        before, after = self.base._atoms_about(np.minimum(np.maximum(x, start), end))
        return (
            where((before > start) & (before <= x), before, -np.inf),
            where((after <= end) & (after > x), after, np.inf),
        )

    def _support_intervals(self) -> list[Ends]:
        def cut(a: Array, b: Array) -> Any:
            a, b = np.maximum(a, self.low), np.minimum(b, self.high)
            # Where the window only touches an interval, there is mass only if an atom lies there.
            is_empty = (a == b) & self.base._mass(a).is_zero()
            return where(is_empty, (np.inf, -np.inf), (a, b))

        return [cut(*ends) for ends in self.base._support_intervals()]


@family
class MixedOrderStatistic(RealOrderStatistic, MixedDistribution):
    """An order statistic with atoms."""

    def _mass(self, x: Array) -> Scaled:
        def jump(law: OrderStatistic, x: Array) -> Scaled:
            return law._interval_at(Span.between(Point.before(x), Point(x)))

        mass = self.base._mass(x)
        return patched(mass, filled(mass.log(), x) > -np.inf, jump, self, x)

    def _atoms_about(self, x: Array) -> Ends:
        return self.base._atoms_about(x)
