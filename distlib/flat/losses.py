"""The means of a law's parts on each side of a point, as flat values that know how far they cancelled."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from distlib.core.arrays import Array
from distlib.flat.arrays import where

# As in kernels/losses.hpp: terms that are good to a few ulps may cancel this far, and leave 1e-12.
_MOST_CANCELLATION = 256


class Summed(NamedTuple):
    """A number, and the size of the terms that it was summed from, to which its error is in proportion.

    It mirrors the struct in kernels/losses.hpp, whose two planes the kernels give and take.
    """

    value: Array
    size: Array

    @classmethod
    def of(cls, x: Array) -> Summed:
        """Return a number that is right to its last few bits."""
        return cls(x, abs(x))

    def plus(self, other: Summed) -> Summed:
        """Add."""
        return Summed(self.value + other.value, self.size + other.size)

    def minus(self, other: Summed) -> Summed:
        """Subtract."""
        return Summed(self.value - other.value, self.size + other.size)

    def times(self, factor: Array) -> Summed:
        """Multiply."""
        return Summed(self.value * factor, self.size * abs(factor))

    def or_better(self, other: Summed) -> Summed:
        """Return whichever of two ways to one number cancels less."""
        is_better = np.isnan(self.value) | ((other.size < self.size) & ~np.isnan(other.value))
        better: Summed = where(is_better, other, self)
        return better

    def kept(self, floor: Array = 0.0) -> Array:
        """Return the value, or NaN where it is not right to 1e-12 of its own size plus a floor."""
        return where(self.size <= _MOST_CANCELLATION * (abs(self.value) + floor), self.value, np.nan)


class Losses(NamedTuple):
    """What a law's closed forms give at a point x. Each is NaN where they do not hold."""

    limited: Array
    """E min(X, x)."""
    below_value: Array
    below_size: Array
    above_value: Array
    above_size: Array
    mean: Array

    @classmethod
    def of(cls, limited: Array, below: Summed, above: Summed, mean: Array) -> Losses:
        """Return the losses, given `below` and `above` with the sizes of their terms."""
        return cls(limited, *below, *above, mean)

    @classmethod
    def of_areas(cls, x: Array, below: Array, above: Array, mean: Array) -> Losses:
        """Return the losses, given accurate areas below and above x, from which the limited mean follows."""
        limited = Summed.of(x).minus(Summed.of(below)).or_better(Summed.of(mean).minus(Summed.of(above)))
        return cls.of(limited.kept(), Summed.of(below), Summed.of(above), mean)

    @property
    def below(self) -> Summed:
        """E max(x - X, 0), the area under the cdf up to x."""
        return Summed(self.below_value, self.below_size)

    @property
    def above(self) -> Summed:
        """E max(X - x, 0), the area under the survival function from x on."""
        return Summed(self.above_value, self.above_size)

    def plus(self, term: Losses, weight: Array) -> Losses:
        """Add a multiple of another law's. A weight of zero drops it, whatever it is."""
        return Losses(*(a + where(weight == 0, 0.0, weight * b) for a, b in zip(self, term, strict=True)))

    def layer_to(self, later: Losses, width: Array) -> Summed:
        """Return the area under the survival function up to a point that is `width` further on.

        That is the mean of ``clip(X - x, 0, width)``, as whichever difference cancels least.
        """
        best = self.above.minus(later.above).or_better(
            Summed.of(later.limited).minus(Summed.of(self.limited))
        )
        return best.or_better(self.below.minus(later.below).plus(Summed.of(width)))


NO_LOSSES = Losses(0.0, 0.0, 0.0, 0.0, 0.0, 0.0)
"""Where a weighted sum starts."""
