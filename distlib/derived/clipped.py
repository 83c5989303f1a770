"""Any law, with what lies beyond two bounds moved onto them."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from distlib.core.arrays import Array, is_lazy
from distlib.core.cached import cached
from distlib.core.tracing import untraced
from distlib.derived.base import Derived
from distlib.derived.views import on_line
from distlib.dispatch.domains import NOT_NAN
from distlib.dispatch.kernels import in_doubles
from distlib.flat.arrays import clipped, filled, patched, where
from distlib.flat.chunks import Place
from distlib.flat.law import Ends
from distlib.flat.losses import Losses, Summed
from distlib.flat.scaled import ZERO, Scaled, Tail
from distlib.flat.wide import Point, Span
from distlib.model import losses, summaries
from distlib.model.discrete import DiscreteDistribution
from distlib.model.mixed import MixedDistribution
from distlib.model.univariate import UnivariateDistribution
from distlib.parameters.declaration import Parameter, family, parameter
from distlib.parameters.parametrized import Constraint, taken_in


def clip(law: UnivariateDistribution, low: Any, high: Any) -> UnivariateDistribution:
    """Do the work of `UnivariateDistribution.clip`."""
    if law._is_discrete and _is_whole("low", low) and _is_whole("high", high):
        return DiscreteClipped(law.rng, law, low, high)
    return MixedClipped(law.rng, on_line(law), low, high)


def _is_whole(name: str, bound: Any) -> bool:
    if is_lazy(bound):
        return bound.dtype.kind in "iub"
    with in_doubles(taken_in(name, bound, NOT_NAN)) as (_, (x,)):
        return bool((np.floor(x) == x).all())


@family
class Clipped(Derived):
    """What `UnivariateDistribution.clip` gives."""

    low: Parameter = parameter(NOT_NAN, -math.inf)
    high: Parameter = parameter(NOT_NAN, math.inf)

    _method = "clip"

    def _constraints(self, low: Array, high: Array) -> Iterator[Constraint]:
        yield low <= high, "low must be at most high", ("low", "high")
        yield (low < np.inf) & (high > -np.inf), "low and high must allow a finite value", ("low", "high")

    def _held(self, x: Array) -> Array:
        return clipped(x, self.low, self.high) + self._blank

    @property
    def _blank(self) -> Array:
        """Zero, or NaN where the bounds are invalid."""
        return where((self.low <= self.high) & (self.low < np.inf) & (self.high > -np.inf), 0.0, np.nan)

    def _mass(self, x: Array) -> Scaled:
        def at_bound(law: Clipped, x: Array) -> Scaled:
            first, last = x == law.low, x == law.high
            side = law.base._side(x, ~first).plus(law.base._mass(x), where(first, 0.0, 1.0))
            whole: Scaled = where(first & last, Scaled(1 + 0 * side.factor), side)
            return whole

        mass = self._within(self.base._mass(x), Point(x))
        return patched(mass, (x == self._held(x)) & ((x == self.low) | (x == self.high)), at_bound, self, x)

    def _within(self, value: Scaled, x: Point) -> Scaled:
        """Return the base's mass or density between the bounds, and zero elsewhere."""
        is_outside = x.is_below(self.low) | x.is_above(self.high) | (self.low == self.high)
        kept: Scaled = where(is_outside & ~np.isnan(value.factor), ZERO, value)
        return kept._replace(factor=kept.factor + self._blank)

    def _tail_at(self, x: Point) -> Tail:
        tail = self.base._tail_at(self._extended(x))
        return tail._replace(factor=tail.factor * (1 + self._blank))

    def _interval_at(self, span: Span) -> Scaled:
        ends = self._extended(span.start), self._extended(span.end)
        length = where(ends[0].hi == ends[1].hi, 0.0, np.inf)
        mass = self.base._interval_at(
            Span(*ends, where(np.isinf(ends[0].hi) | np.isinf(ends[1].hi), length, span.length))
        )
        return mass._replace(factor=mass.factor + self._blank)

    def _extended(self, x: Point) -> Point:
        """Return the point at which the base has the same tails."""
        is_before, is_past = x.is_below(self.low), ~x.is_below(self.high) & (x.hi == x.hi)
        hi = where(is_before, -np.inf, where(is_past, np.inf, x.hi))
        return Point(hi) if x.is_double else Point(hi, where(is_before | is_past, 0.0, x.lo))

    @cached
    def _has_losses(self) -> bool:
        return self.base._has_losses

    def _losses(self, x: Array) -> Losses:
        low, held, high = filled((self.low, self._held(x), self.high), x)
        first, own, last = map(self.base._losses, (low, held, high))

        def limited(at: Losses, x: Array) -> Summed:
            layer = first.layer_to(at, x - low).plus(Summed.of(low))
            found: Summed = where(
                low == -np.inf, Summed.of(at.limited), where(x == low, Summed.of(low), layer)
            )
            return found

        nothing = Summed(0 * self._blank, 0.0)
        below = where(low == -np.inf, own.below, where(held == low, nothing, own.below.minus(first.below)))
        above = where(
            high == np.inf, own.above, where(held == high, nothing, own.layer_to(last, high - held))
        )
        return Losses.of(
            where(x < low, x, limited(own, held).kept()),
            below.plus(Summed.of(where(x > high, x - high, 0.0))),
            above.plus(Summed.of(where(x < low, low - x, 0.0))),
            limited(last, high).kept(),
        )

    @untraced
    def _summary(self, name: str) -> Array:
        if name == "mean" and self._has_losses:
            return summaries.kept(self, name, lambda law, _: losses.limited_mean(law, math.inf))
        return super()._summary(name)

    def _rough_quantile(self, level: Tail) -> tuple[Array, Array]:
        x, share = self.base._rough_quantile(level)
        return self._held(x), share

    def _support_intervals(self) -> list[Ends]:
        return [
            where(a > b, (np.inf, -np.inf), (self._held(a), self._held(b)))
            for a, b in self.base._support_intervals()
        ]

    def _landmarks(self, level: Tail) -> list[Array]:
        return list(map(self._held, self.base._landmarks(level)))

    def _atoms(self) -> list[Array]:
        bounds = [where(np.isfinite(x), x + self._blank, np.nan) for x in (self.low, self.high)]
        return [*map(self._held, self.base._atoms()), *bounds]

    def _tail_indices(self) -> Ends:
        low, high = self.base._tail_indices()
        return where(np.isinf(self.low), low, np.inf), where(np.isinf(self.high), high, np.inf)

    def _draw(self, place: Place) -> Array:
        return self._held(self.base._draw(place))


@family
class MixedClipped(Clipped, MixedDistribution):
    """A clipped law that may have a density between its atoms."""

    def _density_at(self, x: Point) -> Scaled:
        return self._within(self.base._density_at(x), x)

    def _atoms_about(self, x: Array) -> Ends:
        low, high = filled((self.low, self.high), x)
        before, after = self.base._atoms_about(x)
        before = where(x < low, -np.inf, where(x >= high, high, np.maximum(before, low)))
        return before, where(x < low, low, where(x >= high, np.inf, np.minimum(after, high)))


@family
class DiscreteClipped(Clipped, DiscreteDistribution):
    """A law on the integers, clipped at whole numbers."""

    def _density_at(self, x: Point) -> Scaled:
        return Clipped._mass(self, x.hi)
