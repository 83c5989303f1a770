"""Any law, given that it lies in an interval."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from distlib.core.arrays import Array
from distlib.core.cached import cached
from distlib.derived.base import Derived
from distlib.dispatch.domains import NOT_NAN, require
from distlib.dispatch.kernels import call, in_doubles
from distlib.flat.arrays import clipped, filled, patched, where
from distlib.flat.chunks import elementwise
from distlib.flat.law import Ends
from distlib.flat.scaled import ZERO, Scaled, Tail
from distlib.model.continuous import ContinuousDistribution
from distlib.model.discrete import DiscreteDistribution
from distlib.model.univariate import UnivariateDistribution
from distlib.parameters.declaration import Parameter, family, parameter
from distlib.parameters.parametrized import Constraint

# The base's level is the wanted mass plus all that lies beyond the bound. Where the first is less than this
# share of the sum, the sum has lost digits that matter.
_LEAST_SHARE = 2.0**-9


@family
class Truncated(Derived):
    """What `UnivariateDistribution.truncate` gives."""

    low: Parameter = parameter(NOT_NAN, -math.inf)
    high: Parameter = parameter(NOT_NAN, math.inf)

    _method = "truncate"
    _carried = ("_window", "_masses")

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

    def _density(self, x: Array) -> Scaled:
        start, end = self._window
        is_outside = (x < start + self._is_discrete) | (x > end)
        density: Scaled = where(is_outside, ZERO, self.base._density(x))
        return density.over(self._masses[0])

    def _side(self, x: Array, upper: Array) -> Scaled:
        return self._interval(*filled(where(upper, (x, math.inf), (-math.inf, x)), x))

    def _interval(self, x0: Array, x1: Array) -> Scaled:
        mass = self.base._interval(clipped(x0, *self._window), clipped(x1, *self._window))
        return mass.over(self._masses[0])

    def _support_intervals(self) -> list[Ends]:
        start, end = self._window
        intervals = [
            (np.maximum(a, start + self._is_discrete), np.minimum(b, end))
            for a, b in self.base._support_intervals()
        ]
        # A continuous law has no mass where the interval only touches it.
        return (
            intervals
            if self._is_discrete
            else [where(a == b, (math.inf, -math.inf), (a, b)) for a, b in intervals]
        )

    def _quantile(self, level: Tail) -> Array:
        mass, before, after = self._masses
        *outer, share = call("outer_level", level=level, mass=mass, before=before, after=after)
        x = clipped(self.base._quantile(Tail(*outer)), *self._support())
        return patched(x, share < _LEAST_SHARE, Truncated._polished, self, level, x, share)

    def _polished(self, level: Tail, x: Array, share: Array) -> Array:
        # So near a bound that the base's quantile is mostly rounding, the density is as good as constant.
        low, high = self._support()
        end = where(level.is_upper, high, low)
        from_end = end + np.copysign(level.small.over(self._density(end)).value(), level.factor)
        return self._solved(level, where((share < 2.0**-26) & np.isfinite(from_end), from_end, x))

    def _mode_candidates(self) -> list[Array]:
        return [self.base.mode]


@family
class ContinuousTruncated(Truncated, ContinuousDistribution):
    """A truncated law with a density."""


@family
class DiscreteTruncated(Truncated, DiscreteDistribution):
    """A truncated law on the integers."""
