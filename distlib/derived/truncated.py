"""Any law, given that it lies in an interval."""

import math
from collections.abc import Iterator
from typing import Any, ClassVar

import numpy as np

from distlib.core.arrays import GREATEST_COUNT, Array
from distlib.core.cached import cached
from distlib.derived.base import Derived
from distlib.dispatch.domains import NOT_NAN, require
from distlib.dispatch.kernels import call, in_doubles
from distlib.flat.arrays import clipped, filled, patched, where
from distlib.flat.chunks import elementwise
from distlib.flat.law import Ends
from distlib.flat.scaled import ZERO, Scaled, Tail
from distlib.flat.wide import Point, Span
from distlib.model.continuous import ContinuousDistribution
from distlib.model.discrete import DiscreteDistribution
from distlib.model.univariate import UnivariateDistribution
from distlib.numerics import solver
from distlib.parameters.declaration import Parameter, family, parameter
from distlib.parameters.parametrized import Constraint


@family
class Truncated(Derived):
    """What `UnivariateDistribution.truncate` gives."""

    low: Parameter = parameter(NOT_NAN, -math.inf)
    high: Parameter = parameter(NOT_NAN, math.inf)

    _method = "truncate"
    _carried: ClassVar[tuple[str, ...]] = ("_window", "_masses")

    def _constraints(self, low: Array, high: Array) -> Iterator[Constraint]:
        yield low <= high, "low must be at most high", ("low", "high")

    def _check_whole(self) -> None:
        self._check_tails()
        with in_doubles(*self._masses[0]) as (_, mass):
            require(~Scaled(*mass).is_zero(), "the law must have mass from low to high", **self._parameters())

    @cached
    def _window(self) -> Ends:
        """The interval as doubles, open at its lower end."""

        def window(_: Any, low: Array, high: Array) -> Ends:
            return (np.ceil(low) - 1, np.floor(high)) if self._is_discrete else (low, high)

        return elementwise(window, self.base, planes=2, low=self._operands[0], high=self._operands[1])  # type: ignore[no-any-return]

    @cached
    def _masses(self) -> tuple[Scaled, Array, Array]:
        """The base's probability within the interval, and in units of that before it and after it."""

        def masses(base: UnivariateDistribution, start: Array, end: Array) -> tuple[Array, ...]:
            mass = base._interval(start, end)
            return (
                *mass,
                base._side(start, False).over(mass).value(),
                base._side(end, True).over(mass).value(),
            )

        *mass, before, after = elementwise(
            masses, self.base, planes=5, low=self._window[0], high=self._window[1]
        )
        return Scaled(*mass), before, after

    def _density_at(self, x: Point) -> Scaled:
        start, end = self._window
        is_outside = x.is_below(start + self._is_discrete) | x.is_above(end)
        density: Scaled = where(is_outside, ZERO, self.base._density_at(x))
        return density.over(self._masses[0])

    def _tail_at(self, x: Point) -> Tail:
        first, last = (Point(filled(end, x.hi)) for end in (-math.inf, math.inf))
        below, above = (self._interval_at(Span.between(*ends)) for ends in ((first, x), (x, last)))
        return Tail.of_sides(below, above)

    def _side(self, x: Array, upper: Array) -> Scaled:
        return self._interval(*filled(where(upper, (x, math.inf), (-math.inf, x)), x))

    def _interval_at(self, span: Span) -> Scaled:
        return self.base._interval_at(span.within(*self._window)).over(self._masses[0])

    def _rough_quantile(self, level: Tail) -> tuple[Array, Array]:
        # The base's level is the wanted mass plus all that lies beyond the bound, which may swamp it.
        mass, before, after = self._masses
        *outer, share = call("outer_level", level=level, mass=mass, before=before, after=after)
        x, kept = self.base._rough_quantile(Tail(*outer))
        return clipped(x, *self._support()), share * kept

    def _tail_indices(self) -> Ends:
        low, high = (
            where(np.isinf(end), index, math.inf)
            for end, index in zip(self._window, self.base._tail_indices(), strict=True)
        )
        return low, high


@family
class ContinuousTruncated(Truncated, ContinuousDistribution):
    """A truncated law with a density."""

    def _support_intervals(self) -> list[Ends]:
        start, end = self._window
        cut = [(np.maximum(a, start), np.minimum(b, end)) for a, b in self.base._support_intervals()]
        # There is no mass where the window only touches an interval.
        return [where(a == b, (math.inf, -math.inf), (a, b)) for a, b in cut]


@family
class DiscreteTruncated(Truncated, DiscreteDistribution):
    """A truncated law on the integers."""

    _carried = (*Truncated._carried, "_live_ends")

    def _check_whole(self) -> None:
        super()._check_whole()
        # Found now, each nested law's are at hand for the next, with no deep recursion.
        _ = self._live_ends

    def _support_intervals(self) -> list[Ends]:
        first, last = self._live_ends
        return [(np.maximum(a, first), np.minimum(b, last)) for a, b in self.base._support_intervals()]

    @cached
    def _live_ends(self) -> Ends:
        """The first and the last count in the window that has any mass."""
        return elementwise(_live_ends, self.base, planes=2, low=self._window[0], high=self._window[1])  # type: ignore[no-any-return]


def _live_ends(base: UnivariateDistribution, start: Array, end: Array) -> Ends:
    def first_live(base: UnivariateDistribution, first: Array, last: Array) -> Array:
        def has_mass(x: Array, base: UnivariateDistribution, first: Array) -> Array:
            return ~base._interval(first - 1, x).is_zero()

        return solver.least_count(has_mass, (base, first), first, first, last)

    def last_live(base: UnivariateDistribution, first: Array, last: Array) -> Array:
        def is_past(x: Array, base: UnivariateDistribution, last: Array) -> Array:
            return base._interval(x, last).is_zero()

        return solver.least_count(is_past, (base, last), last, first, last)

    low, high = base._support()
    ends = np.maximum(start + 1, low), np.minimum(end, high)
    first, last = (
        patched(
            x, (abs(x) < GREATEST_COUNT) & (ends[0] < ends[1]) & base._density(x).is_zero(), find, base, *ends
        )
        for x, find in zip(ends, (first_live, last_live), strict=True)
    )
    return first, last
