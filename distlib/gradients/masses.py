"""The probabilities and densities of truncated, clipped and zero-inflated laws, with their slopes.

Each law is written over its base's primitives, on flat values or on symbols. Its parameters and points may be
duals. No probability is ever found by subtracting two others, so the far tails keep their digits.
"""

# The three laws' methods are those that `Measure` describes.
# ruff: noqa: D102

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from distlib.core.arrays import Array
from distlib.core.storage import Storage
from distlib.dispatch.kernels import call
from distlib.flat import dual
from distlib.flat.arrays import clipped, filled, patched, where
from distlib.flat.dual import chained, slopes_of, value_of
from distlib.flat.scaled import ZERO, Scaled, Tail
from distlib.gradients.rounding import held_within
from distlib.model.kernel_family import KernelFamily
from distlib.model.slopes import of_draw, of_interval
from distlib.parameters.parametrized import Constraint

Ends = tuple[Array, Array]
# A base's quantile that has kept less than this share of a level's digits is improved by Newton's method.
_LEAST_SHARE = 1 / 8


class Mass(NamedTuple):
    """A probability or a density, and a dual whose slopes are those of its logarithm."""

    size: Scaled
    log: Array = 0.0

    def over(self, other: Mass) -> Mass:
        """Divide."""
        return Mass(self.size.over(other.size), self.log - other.log)

    def unless(self, condition: Array, other: Mass) -> Mass:
        """Take the other where the condition holds."""
        return Mass(where(condition, other.size, self.size), dual.where(condition, other.log, self.log))


class Measure:
    """The primitives of a law of one number. `like` has the length and the device of a call's values."""

    is_discrete: bool
    like: Array

    def density(self, x: Array) -> Mass:
        """Return the mass at an atom, and the density elsewhere."""
        raise NotImplementedError

    def between(self, a: Array, b: Array) -> Mass:
        """Return P(a < X <= b), for a <= b."""
        raise NotImplementedError

    def quantile(self, level: Tail) -> Array:
        """Return the least x whose tail has reached a level, neither side of which is zero."""
        raise NotImplementedError

    def ends(self) -> Ends:
        """Return those of the support."""
        raise NotImplementedError

    def atoms(self) -> list[Array]:
        """Return the points that may have mass, beside a discrete law's counts."""
        return []

    def drawn(self, variates: Sequence[Array], storage: Storage) -> Array:
        """Return draws, given those of each substream. They stay in the support when rounded to the type."""
        raise NotImplementedError

    def constraints(self) -> Iterator[Constraint]:
        """Yield what this law asks of its own parameters, beside their domains."""
        return iter(())

    def is_atom(self, x: Array) -> Array:
        """Return where a point is one of the `atoms`."""
        return functools.reduce(operator.or_, (value_of(a) == value_of(x) for a in self.atoms()), False)

    def just_below(self, x: Array) -> Array:
        """Return the point up to which the law has the probability P(X < x)."""
        if self.is_discrete:
            return np.ceil(value_of(x)) - 1
        return chained(where(self.is_atom(x), np.nextafter(value_of(x), -math.inf), value_of(x)), (1.0, x))

    def sides(self, x: Array) -> tuple[Mass, Mass]:
        """Return P(X <= x) and P(X > x)."""
        return self.between(-math.inf, x), self.between(x, math.inf)

    def _held(self, x: Array, storage: Storage) -> Array:
        if self.is_discrete or self.atoms():
            return x
        low, high = value_of(self.ends())
        return held_within(x, storage, low, high, is_open=True)


class Plain(Measure):
    """A family's own law."""

    def __init__(self, law: KernelFamily, parameters: Sequence[Array], like: Array) -> None:
        self.law, self.parameters, self.is_discrete, self.like = law, parameters, law._is_discrete, like
        self.has_slopes = any(map(slopes_of, parameters))

    def density(self, x: Array) -> Mass:
        size = self.law._density(value_of(x))
        if not self.has_slopes:
            return Mass(size)
        scores = self.law._derivatives("log_density", value_of(x))
        return Mass(size, chained(0.0, *zip(scores, (x, *self.parameters), strict=True)))

    def between(self, a: Array, b: Array) -> Mass:
        ends = filled((value_of(a), value_of(b)), self.like)
        size = self.law._interval(*ends)
        if not self.has_slopes:
            return Mass(size)
        if self.is_discrete:
            partials = list(zip(of_interval(self.law, *ends), self.parameters, strict=True))
        else:
            rates = [where(np.isinf(x), 0.0, self.law._density(x).over(size).value()) for x in ends]
            partials = [(-rates[0], a), (rates[1], b)]
            partials += zip(self._in_parameters(size, ends, rates), self.parameters, strict=True)
        return Mass(size, dual.where(size.is_zero(), 0.0, chained(0.0, *partials)))

    def _in_parameters(self, size: Scaled, ends: Ends, rates: list[Array]) -> tuple[Array, ...]:
        """Return the share of an interval's mass that flows in at one end, less that out at the other."""
        inward, outward = (
            [rate * x for x in of_draw(self.law, end, in_level=False)]
            for end, rate in zip(ends, rates, strict=True)
        )
        flows = tuple(a - b for a, b in zip(inward, outward, strict=True))
        holds = [(abs(x) >= 1e-3 * abs(a)) & np.isfinite(x) for x, a in zip(flows, inward, strict=True)]
        # Otherwise they cancel, or meet a pole, or have lost their digits to a vast exponent.
        is_sure = functools.reduce(operator.and_, holds, size.hi > -1e5) | size.is_zero()
        return patched(flows, ~is_sure, of_interval, self.law, *ends)

    def quantile(self, level: Tail) -> Array:
        return self.law._quantile(filled(level, self.like))

    def ends(self) -> Ends:
        low, high = filled(self.law._support(), self.like)
        if self.is_discrete or not self.has_slopes:
            return low, high
        low, high = (
            chained(x, *zip(of_draw(self.law, x, in_level=False), self.parameters, strict=True))
            for x in (low, high)
        )
        return low, high

    def drawn(self, variates: Sequence[Array], storage: Storage) -> Array:
        return self._held(variates[0], storage)


class Made(Measure):
    """A law made of another."""

    def __init__(self, base: Measure) -> None:
        self.base, self.is_discrete, self.like = base, base.is_discrete, base.like


class Truncated(Made):
    """The law of X, given that low <= X <= high."""

    def __init__(self, base: Measure, low: Array, high: Array) -> None:
        super().__init__(base)
        self.low, self.high = (
            (np.ceil(value_of(low)), np.floor(value_of(high))) if base.is_discrete else (low, high)
        )
        self.given, self.start = (value_of(low), value_of(high)), base.just_below(self.low)
        self.mass = base.between(self.start, self.high)

    def constraints(self) -> Iterator[Constraint]:
        yield self.given[0] <= self.given[1], "low must be at most high", ("low", "high")
        yield ~self.mass.size.is_zero(), "the law must have mass from low to high", ("low", "high")

    def density(self, x: Array) -> Mass:
        is_outside = (value_of(x) < value_of(self.low)) | (value_of(x) > value_of(self.high))
        return self.base.density(x).over(self.mass).unless(is_outside, Mass(ZERO))

    def between(self, a: Array, b: Array) -> Mass:
        return self.base.between(*(_within(x, self.start, self.high) for x in (a, b))).over(self.mass)

    def ends(self) -> Ends:
        low, high = (_within(x, self.low, self.high) for x in self.base.ends())
        return low, high

    def atoms(self) -> list[Array]:
        return self.base.atoms()

    def quantile(self, level: Tail) -> Array:
        # The base's level is the wanted mass plus all that lies beyond the bound, which may swamp it.
        mass, sides = self.mass.size, (self.base.sides(self.start)[0], self.base.sides(self.high)[1])
        before, after = (x.size.over(mass).value() for x in sides)
        *outer, share = call("outer_level", level=level, mass=mass, before=before, after=after)
        low, high = map(value_of, self.ends())
        x = clipped(self.base.quantile(Tail(*outer)), low, high)
        if self.is_discrete:
            is_late, is_early = self._excess(x - 1, level) >= 0, self._excess(x, level) < 0
            return clipped(where(is_late, x - 1, where(is_early, x + 1, x)), low, high)
        # So near a bound that the base's quantile is mostly rounding, the step starts from the bound.
        start = where((share < 2.0**-26) & np.isfinite(end := where(level.is_upper, high, low)), end, x)
        better = start - self._excess(start, level) * level.small.over(self.density(start).size).value()
        better = where(self.is_atom(x) | self.is_atom(start) | ~np.isfinite(better), x, better)
        return where(share < _LEAST_SHARE, clipped(better, low, high), x)

    def drawn(self, variates: Sequence[Array], storage: Storage) -> Array:
        return self._held(self.quantile(Tail.of_probability(variates[0], False)), storage)

    def _excess(self, x: Array, level: Tail) -> Array:
        """Return by what share of the level's smaller side the probability up to x exceeds the level."""
        side = self.between(where(level.is_upper, x, -math.inf), where(level.is_upper, math.inf, x)).size
        ratio = side.over(level.small).value()
        if self.is_discrete:
            # A level that is a rounded tail is to give that tail's own count.
            ratio = where(side.value() == level.small.value(), 1.0, ratio)
        return where(level.is_upper, 1 - ratio, ratio - 1)


class Clipped(Made):
    """The law of min(max(X, low), high)."""

    def __init__(self, base: Measure, low: Array, high: Array) -> None:
        super().__init__(base)
        self.bounds = value_of(low), value_of(high)
        self.low, self.high = self.bounds if base.is_discrete else (low, high)

    def constraints(self) -> Iterator[Constraint]:
        (low, high), names = self.bounds, ("low", "high")
        yield low <= high, "low must be at most high", names
        yield (low < math.inf) & (high > -math.inf), "low and high must allow a finite value", names
        if self.is_discrete:
            yield (np.floor(low) == low) & (np.floor(high) == high), "counts need whole bounds", names

    def density(self, x: Array) -> Mass:
        (low, high), at = self.bounds, value_of(x)
        start = dual.where(at == low, -math.inf, self.base.just_below(self.high))
        end = dual.where(at == high, math.inf, self.low)
        inside = self.base.density(x).unless((at < low) | (at > high), Mass(ZERO))
        return inside.unless(((at == low) | (at == high)) & np.isfinite(at), self.base.between(start, end))

    def between(self, a: Array, b: Array) -> Mass:
        low, high = self.bounds
        return self.base.between(
            *(dual.where(x < low, -math.inf, dual.where(x >= high, math.inf, x)) for x in (a, b))
        )

    def ends(self) -> Ends:
        low, high = (_within(x, self.low, self.high) for x in self.base.ends())
        return low, high

    def atoms(self) -> list[Array]:
        return [*self.base.atoms(), self.low, self.high]

    def quantile(self, level: Tail) -> Array:
        return clipped(self.base.quantile(level), *self.bounds)

    def drawn(self, variates: Sequence[Array], storage: Storage) -> Array:
        return clipped(self.base.drawn(variates, storage), *self.bounds)


class ZeroInflated(Made):
    """The law that is 0 with some probability, and otherwise that of X."""

    def __init__(self, base: Measure, probability: Array) -> None:
        super().__init__(base)
        self.probability, self.share = probability, value_of(probability)

    def density(self, x: Array) -> Mass:
        is_zero, mass = value_of(x) == 0, self.base.density(x)
        if not self.is_discrete:
            mass = mass.unless(
                is_zero, Mass(ZERO).unless(self.base.is_atom(x), self.base.density(value_of(x)))
            )
        return self._mixed(mass, is_zero)

    def between(self, a: Array, b: Array) -> Mass:
        return self._mixed(self.base.between(a, b), (value_of(a) < 0) & (value_of(b) >= 0))

    def ends(self) -> Ends:
        low, high = self.base.ends()
        has_zero, is_zero = self.share > 0, self.share == 1
        return (
            dual.where(is_zero | (has_zero & (low > 0)), 0.0, low),
            dual.where(is_zero | (has_zero & (high < 0)), 0.0, high),
        )

    def atoms(self) -> list[Array]:
        return [*self.base.atoms(), 0.0]

    def quantile(self, level: Tail) -> Array:
        zero, kept = filled(0.0, self.like), Scaled(1 - self.share)
        negative, positive = self.sides(self.just_below(zero))[0].size, self.sides(zero)[1].size
        below, above = level.side(False), level.side(True)
        is_negative, is_positive = below.over(negative).value() <= 1, above.over(positive).value() < 1
        below, above = (
            where(is_own, side, Scaled(np.maximum(side.value() - self.share, 1e-290))).over(kept)
            for is_own, side in ((is_negative, below), (is_positive, above))
        )
        x = self.base.quantile(where(is_negative | is_positive, Tail.of_sides(below, above), Tail(0.5)))
        return where(is_negative, np.minimum(x, 0), where(is_positive, np.maximum(x, 0), 0.0))

    def drawn(self, variates: Sequence[Array], storage: Storage) -> Array:
        return where(variates[0] < self.share, 0.0, self.base.drawn(variates[1:], storage))

    def _mixed(self, mass: Mass, has_zero: Array) -> Mass:
        """Return the mass of an event, given the base's and whether it holds zero."""
        kept, rest = mass.size.times(Scaled(1 - self.share)), -np.expm1(mass.size.log())
        total = kept.plus(Scaled(1.0), where(has_zero, self.share, 0.0))
        # Near one, the logarithm comes from what is missing.
        missing = (1 - self.share) * rest
        total = where(has_zero & (missing < 0.25), Scaled(1.0, np.log1p(-missing)), total)
        in_share = where(has_zero, Scaled(rest).over(total).value(), -1 / (1 - self.share))
        in_base = kept.over(total).value()
        log = chained(0.0, (where(has_zero, in_base, 1.0), mass.log), (in_share, self.probability))
        return Mass(total, dual.where(total.is_zero(), 0.0, log))


def _within(x: Array, low: Array, high: Array) -> Array:
    """Hold x within bounds. At a tie it is the bound, whose slopes then cancel those of the whole mass."""
    at = value_of(x)
    if type(at) is float and math.isinf(at):
        # A program then shares the steps at that bound.
        return low if at < 0 else high
    return dual.where(at <= value_of(low), low, dual.where(at >= value_of(high), high, x))
