"""Mixtures that have both atoms and a density, and zero-inflated laws that are not counts."""

import functools

import numpy as np

from distlib.core.arrays import Array
from distlib.core.cached import cached
from distlib.derived.base import Derived
from distlib.derived.blend import Blend
from distlib.derived.mixture import Inflated, MixtureDistribution
from distlib.derived.views import on_line
from distlib.flat.arrays import filled, patched, where
from distlib.flat.law import Ends
from distlib.flat.scaled import Scaled, Tail
from distlib.model.mixed import MixedDistribution
from distlib.model.univariate import UnivariateDistribution
from distlib.parameters.declaration import family


class MixedBlend(Blend, MixedDistribution):
    """A subclass gives its discrete laws as `OnLine` views."""

    def _mass(self, x: Array) -> Scaled:
        return self._weighted(lambda law: law._mass(x))

    def _atoms_about(self, x: Array) -> Ends:
        pairs = zip(self._laws, self._shares, strict=True)
        atoms = (where(share == 0, (-np.inf, np.inf), law._atoms_about(x)) for law, share in pairs)
        befores, afters = zip(*atoms, strict=True)
        return functools.reduce(np.maximum, befores), functools.reduce(np.minimum, afters)

    @cached
    def _turn(self) -> float | None:
        return None


@family
class MixedMixture(MixtureDistribution, MixedBlend):
    """A mixture of laws of which some have atoms, and not all are on the integers."""

    @property
    def _laws(self) -> tuple[UnivariateDistribution, ...]:
        return self._on_line

    @cached
    def _on_line(self) -> tuple[UnivariateDistribution, ...]:
        return tuple(map(on_line, self.components))

    def _quantile(self, level: Tail) -> Array:
        return self._onto_atom(level, super()._quantile(level))


@family
class MixedZeroInflated(Inflated, MixedBlend):
    """What `UnivariateDistribution.zero_inflated` gives for a law that is not discrete."""

    _quantile = Derived._quantile

    @property
    def _laws(self) -> tuple[UnivariateDistribution, ...]:
        return _zero_on_line(), self.base

    def _rough_quantile(self, level: Tail) -> tuple[Array, Array]:
        """Ask the base for the level's share of its mass, with the zeros left out if they lie beyond."""

        def of_base(law: MixedZeroInflated, level: Tail, own: Scaled, rest: Array) -> tuple[Array, Array]:
            sides = (side.over(Scaled(law._weights[1])) for side in (own, Scaled(rest)))
            return law.base._rough_quantile(Tail.of_sides(*sides).mirrored(level.is_upper))

        p, small, sign = self._weights[0], level.small.value(), np.copysign(1.0, level.factor)
        at_zero, rest = filled((0 * p, 1.0), small), (1 - p) - small
        outer = patched(at_zero, rest > 0, of_base, self, level, level.small, rest)
        is_inner = (sign * outer[0] >= 0) & (small > p)
        inner = patched(at_zero, is_inner, of_base, self, level, Scaled(small - p), 1 - small)
        x, share = where(sign * outer[0] >= 0, inner, outer)
        return where(is_inner & (sign * x < 0), 0.0, x), share


@functools.cache
def _zero_on_line() -> UnivariateDistribution:
    return on_line(Inflated._zero())
