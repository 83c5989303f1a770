"""Points that lie between doubles, as the preimage of a double under a shift or a logarithm does."""

from typing import NamedTuple

import numpy as np

from distlib.core.arrays import Array
from distlib.flat.arrays import clipped, where

# Less than the distance between any two atoms, and yet not lost when it is scaled.
_HAIR = 2.0**-1000


class Point(NamedTuple):
    """The number ``hi + lo``, where `lo` is less than an ulp of `hi`."""

    hi: Array
    lo: Array = 0.0

    @classmethod
    def before(cls, x: Array) -> "Point":
        """Return a point so little below a double that only an atom there lies between the two."""
        return cls(x, np.float64(-_HAIR))

    @property
    def is_double(self) -> bool:
        """Whether `lo` was left out."""
        return type(self.lo) is float

    def in_two(self) -> "Point":
        """Return it with a `lo`, so that `where` can choose between it and another."""
        return Point(self.hi, np.float64(0)) if self.is_double else self

    def floor(self) -> Array:
        """Return the greatest double that is no greater."""
        return self.hi if self.is_double else where(self.lo < 0, np.nextafter(self.hi, -np.inf), self.hi)

    def plus(self, small: Array) -> "Point":
        """Add what is no greater than `hi`, unless that is zero."""
        rest = self.lo + where(np.isfinite(small), small, 0.0)
        hi = self.hi + rest
        return Point(hi, where(np.isfinite(hi), rest - (hi - self.hi), 0.0))

    def minus(self, other: "Point") -> "Point":
        """Subtract a point of any size."""
        rounded = self.hi - other.hi
        share = rounded - self.hi
        rest = ((self.hi - (rounded - share)) - (other.hi + share)) + (self.lo - other.lo)
        return Point(rounded).plus(rest)

    def is_below(self, bound: Array) -> Array:
        """Compare with a double."""
        return self.hi < bound if self.is_double else (self.hi - bound) + self.lo < 0

    def is_above(self, bound: Array) -> Array:
        """Compare with a double."""
        return self.hi > bound if self.is_double else (self.hi - bound) + self.lo > 0

    def within(self, low: Array, high: Array) -> "Point":
        """Hold it between two doubles."""
        hi = clipped(self.hi, low, high)
        if self.is_double:
            return Point(hi)
        return Point(hi, where(self.is_below(low) | self.is_above(high), 0.0, self.lo))


class Span(NamedTuple):
    """The interval ``(start, end]``. Its length is kept, since it may be far less than either's rounding."""

    start: Point
    end: Point
    length: Array

    @classmethod
    def of(cls, x0: Array, x1: Array) -> "Span":
        """Return the interval between two doubles."""
        return cls(Point(x0), Point(x1), x1 - x0)

    @classmethod
    def between(cls, start: Point, end: Point) -> "Span":
        """Return the interval between two points."""
        return cls(start, end, (end.hi - start.hi) + (end.lo - start.lo))

    @property
    def is_of_doubles(self) -> bool:
        """Whether both ends are doubles."""
        return self.start.is_double and self.end.is_double

    def within(self, low: Array, high: Array) -> "Span":
        """Return its part between two doubles."""
        held = Span.between(self.start.within(low, high), self.end.within(low, high))
        if self.is_of_doubles:
            return held
        is_cut = self.start.is_below(low) | self.end.is_above(high)
        return held._replace(length=where(is_cut, held.length, self.length))
