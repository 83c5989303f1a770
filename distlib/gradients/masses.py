"""The probabilities and densities of truncated, clipped and zero-inflated laws, with their slopes.

Each law is written over its base's primitives, on flat values or on symbols. Its parameters and points may be
duals. No probability is ever found by subtracting two others, so the far tails keep their digits.
"""

# The laws' methods are those that `Measure` describes.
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
_BOUNDS = "low", "high"
# A base's quantile that has kept less than this share of a level's digits is improved by Newton's method.
_LEAST_SHARE = 1 / 8
# The most relative error of an interval's slope.
_ROUNDING = 1e-11


class Mass(NamedTuple):
    """A probability or a density, and a dual whose slopes are those of its logarithm."""

    size: Scaled
    log: Array = 0.0

    def unless(self, condition: Array, other: Mass) -> Mass:
        """Take the other where the condition holds."""
        return Mass(where(condition, other.size, self.size), dual.where(condition, other.log, self.log))


class Measure:
    """The primitives of a law of one number.

    Attributes
    ----------
    like
        Has the length and the device of a call's values.
    end_places
        Those of the slopes in the family's parameters that are ends of its support.
    """

    is_discrete: bool
    like: Array
    end_places: list[int]

    def density(self, x: Array) -> Mass:
        """Return the mass at an atom, and the density elsewhere."""
        raise NotImplementedError

    def between(self, a: Array, b: Array) -> Mass:
        """Return P(a < X <= b), for a <= b."""
        raise NotImplementedError

    def quantile(self, level: Tail) -> Array:
        """Return the least x whose tail has reached a level, neither side of which is zero."""
        raise NotImplementedError

    def ends(self, window: Ends | None = None) -> Ends:
        """Return those of the support, or of its part within a closed window that has mass."""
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
        ends = (x for name, x in zip(law._names, parameters, strict=True) if name in law._family_support[:2])
        self.end_places = [place for x in ends for place in slopes_of(x)]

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

    def ends(self, window: Ends | None = None) -> Ends:
        low, high = filled(self.law._support(), self.like)
        if self.has_slopes and not self.is_discrete:
            low, high = (
                chained(x, *zip(of_draw(self.law, x, in_level=False), self.parameters, strict=True))
                for x in (low, high)
            )
        return (_within(low, *window), _within(high, *window)) if window else (low, high)

    def drawn(self, variates: Sequence[Array], storage: Storage) -> Array:
        return self._held(variates[0], storage)


class Made(Measure):
    """A law made of another."""

    def __init__(self, base: Measure) -> None:
        self.base, self.is_discrete, self.like = base, base.is_discrete, base.like
        self.end_places = base.end_places


class Bounded(Made):
    """A law made of another and two bounds.

    Attributes
    ----------
    bounds
        Their values, as they were given.
    low, high
        The same with their slopes, or for a discrete law the first and the last count between them.
    """

    def __init__(self, base: Measure, low: Array, high: Array) -> None:
        super().__init__(base)
        self.bounds = value_of(low), value_of(high)
        self.low = np.ceil(self.bounds[0]) if base.is_discrete else low
        self.high = np.floor(self.bounds[1]) if base.is_discrete else high

    def constraints(self) -> Iterator[Constraint]:
        yield self.bounds[0] <= self.bounds[1], "low must be at most high", _BOUNDS

    def _both_within(self, ends: Ends) -> Ends:
        return _within(ends[0], self.low, self.high), _within(ends[1], self.low, self.high)

    def _density_within(self, x: Array) -> Mass:
        """Return the base's between the bounds, and zero elsewhere."""
        (low, high), at = self.bounds, value_of(x)
        return self.base.density(x).unless((at < low) | (at > high), Mass(ZERO))


class Truncated(Bounded):
    """The law of X, given that low <= X <= high. That event is ``start < X <= high``, and has the `mass`."""

    def __init__(self, base: Measure, low: Array, high: Array) -> None:
        super().__init__(base, low, high)
        self.start = base.just_below(self.low)
        self.mass = base.between(self.start, self.high)

    def constraints(self) -> Iterator[Constraint]:
        yield from super().constraints()
        yield ~self.mass.size.is_zero(), "the law must have mass from low to high", _BOUNDS

    def density(self, x: Array) -> Mass:
        return self._share(self._density_within(x))

    def between(self, a: Array, b: Array) -> Mass:
        return self._share(self.base.between(*(_within(x, self.start, self.high) for x in (a, b))))

    def ends(self, window: Ends | None = None) -> Ends:
        return self.base.ends(self._both_within(window) if window else (self.low, self.high))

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

    def _share(self, part: Mass) -> Mass:
        """Divide by the `mass`."""
        log, of_whole = part.log - self.mass.log, slopes_of(self.mass.log)
        # An end that the bounds hide may scale both alike. What is left of its slope is then only rounding.
        for place in of_whole.keys() & self.end_places:
            slope = log.slopes[place]
            log.slopes[place] = where(abs(slope) < _ROUNDING * abs(of_whole[place]), 0.0, slope)
        return Mass(part.size.over(self.mass.size), log)

    def _excess(self, x: Array, level: Tail) -> Array:
        """Return by what share of the level's smaller side the probability up to x exceeds the level."""
        side = self.between(where(level.is_upper, x, -math.inf), where(level.is_upper, math.inf, x)).size
        ratio = side.over(level.small).value()
        if self.is_discrete:
            # A level that is a rounded tail is to give that tail's own count.
            ratio = where(side.value() == level.small.value(), 1.0, ratio)
        return where(level.is_upper, 1 - ratio, ratio - 1)


class Clipped(Bounded):
    """The law of min(max(X, low), high)."""

    def constraints(self) -> Iterator[Constraint]:
        yield from super().constraints()
        low, high = self.bounds
        yield (low < math.inf) & (high > -math.inf), "low and high must allow a finite value", _BOUNDS
        if self.is_discrete:
            yield (self.low == low) & (self.high == high), "counts need whole bounds", _BOUNDS

    def density(self, x: Array) -> Mass:
        (low, high), at = self.bounds, value_of(x)
        start = dual.where(at == low, -math.inf, self.base.just_below(self.high))
        end = dual.where(at == high, math.inf, self.low)
        is_bound = ((at == low) | (at == high)) & np.isfinite(at)
        return self._density_within(x).unless(is_bound, self.base.between(start, end))

    def between(self, a: Array, b: Array) -> Mass:
        low, high = self.bounds
        return self.base.between(
            *(dual.where(x < low, -math.inf, dual.where(x >= high, math.inf, x)) for x in (a, b))
        )

    def ends(self, window: Ends | None = None) -> Ends:
        if window:
            # A window that holds a bound holds all that is clipped to it.
            (a, b), (low, high) = window, self.bounds
            window = (
                dual.where(value_of(a) <= low, -math.inf, a),
                dual.where(value_of(b) >= high, math.inf, b),
            )
        return self._both_within(self.base.ends(window))

    def atoms(self) -> list[Array]:
        return [*self.base.atoms(), self.low, self.high]

    def quantile(self, level: Tail) -> Array:
        return clipped(self.base.quantile(level), *self.bounds)

    def drawn(self, variates: Sequence[Array], storage: Storage) -> Array:
        return clipped(self.base.drawn(variates, storage), *self.bounds)


class ZeroInflated(Made):
    """The law that is 0 with some probability, and otherwise that of X.

    Attributes
    ----------
    share
        That probability, as a double.
    zero, kept
        The same in full, and what it leaves to X.
    has_zero, is_zero
        Where the first is above 0, and where the second is 0.
    """

    def __init__(self, base: Measure, probability: Array) -> None:
        super().__init__(base)
        self.parameter, self.share = probability, value_of(probability)
        self.zero, self.kept = Scaled(self.share), Scaled(1 - self.share)
        self.has_zero, self.is_zero = self.share > 0, self.share == 1

    def density(self, x: Array) -> Mass:
        is_zero, mass = value_of(x) == 0, self.base.density(x)
        if not self.is_discrete:
            # At the atom, only a mass of the base's counts, and the point has no slope.
            at_zero = Mass(ZERO).unless(self.base.is_atom(x), self.base.density(value_of(x)))
            mass = mass.unless(is_zero, at_zero)
        return self._mixed(mass, is_zero)

    def between(self, a: Array, b: Array) -> Mass:
        return self._mixed(self.base.between(a, b), (value_of(a) < 0) & (value_of(b) >= 0))

    def ends(self, window: Ends | None = None) -> Ends:
        low, high = self.base.ends(window)
        has_zero, is_zero = self.has_zero, self.is_zero
        if window:
            # It may end in the gap between zero and the base's support.
            a, b = value_of(window)
            has_zero = has_zero & (a <= 0) & (b >= 0)
            is_zero = is_zero | self.base.between(self.base.just_below(a), b).size.is_zero()
        return (
            dual.where(is_zero | (has_zero & (low > 0)), 0.0, low),
            dual.where(is_zero | (has_zero & (high < 0)), 0.0, high),
        )

    def atoms(self) -> list[Array]:
        return [*self.base.atoms(), 0.0]

    def quantile(self, level: Tail) -> Array:
        zero = filled(0.0, self.like)
        is_negative, is_positive = ~self._is_past(self.just_below(zero), level), self._is_past(zero, level)
        below, above = level.side(False), level.side(True)
        below, above = (
            where(is_own | (self.share == 0), side.over(self.kept), self._without_atom(side, other))
            for is_own, side, other in ((is_negative, below, above), (is_positive, above, below))
        )
        x = self.base.quantile(where(is_negative | is_positive, Tail.of_sides(below, above), Tail(0.5)))
        return where(is_negative, np.minimum(x, 0), where(is_positive, np.maximum(x, 0), 0.0))

    def drawn(self, variates: Sequence[Array], storage: Storage) -> Array:
        return where(variates[0] < self.share, 0.0, self.base.drawn(variates[1:], storage))

    def _is_past(self, x: Array, level: Tail) -> Array:
        """Return where a level's quantile is above x, by its smaller side. A rounded tail of x is not."""
        below, above = (side.size for side in self.sides(x))
        return where(level.is_upper, above.over(level.small), level.small.over(below)).value() > 1 + 2.0**-50

    def _without_atom(self, side: Scaled, other: Scaled) -> Scaled:
        """Return the base's side of a level, given the side that holds zero and the other."""
        # The loss of the atom's share may leave only rounding.
        return Scaled(np.maximum(side.value() - self.share, self.share / 2**53)).over(self.kept)

    def _mixed(self, mass: Mass, has_zero: Array) -> Mass:
        """Return the mass of an event, given the base's and whether it holds zero."""
        kept, rest = mass.size.times(self.kept), -np.expm1(mass.size.log())
        total = kept.plus(self.zero, where(has_zero, 1.0, 0.0))
        # Near one, the logarithm comes from what is missing.
        missing = self.kept.value() * rest
        total = where(has_zero & (missing < 0.25), Scaled(1.0, np.log1p(-missing)), total)
        in_own, in_base = where(has_zero, *self._slopes(Scaled(rest).over(total))), kept.over(total).value()
        log = chained(0.0, (where(has_zero, in_base, 1.0), mass.log), (in_own, self.parameter))
        return Mass(total, dual.where(total.is_zero(), 0.0, log))

    def _slopes(self, in_share: Scaled) -> tuple[Array, Array]:
        """Return a log mass's slope in the parameter if the event holds zero, and if it does not."""
        return in_share.value(), -1 / (1 - self.share)


class ZeroInflatedByLogits(ZeroInflated):
    """The same law by the log odds of a zero, so that neither probability rounds to 0 or 1."""

    def __init__(self, base: Measure, logits: Array) -> None:
        Made.__init__(self, base)
        self.parameter, z = logits, value_of(logits)
        greater = 1 / (1 + np.exp(-abs(z)))
        self.zero, self.kept = (Scaled(greater, np.minimum(x, 0)) for x in (z, -z))
        self.share, self.has_zero, self.is_zero = self.zero.value(), z > -math.inf, z == math.inf

    def _without_atom(self, side: Scaled, other: Scaled) -> Scaled:
        rest = Scaled(np.maximum(1 - other.over(self.kept).value(), 2.0**-53))
        chosen: Scaled = where(self.share > 0.5, rest, super()._without_atom(side, other))
        return chosen

    def _slopes(self, in_share: Scaled) -> tuple[Array, Array]:
        return in_share.times(self.zero).times(self.kept).value(), -self.share


def _within(x: Array, low: Array, high: Array) -> Array:
    """Hold x within bounds. At a tie it is the bound, whose slopes then cancel those of the whole mass."""
    at = value_of(x)
    if type(at) is float and math.isinf(at):
        # A program then shares the steps at that bound.
        return low if at < 0 else high
    return dual.where(at <= value_of(low), low, dual.where(at >= value_of(high), high, x))
