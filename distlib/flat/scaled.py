"""Probabilities and densities that keep their logarithm, as flat values. The arithmetic is in scaled.hpp."""

from typing import NamedTuple

import numpy as np

from distlib.core.arrays import Array
from distlib.dispatch.kernels import call
from distlib.flat.arrays import where


class Scaled(NamedTuple):
    """The number ``factor * exp(hi + lo)``, which neither underflows nor overflows."""

    factor: Array
    hi: Array = 0.0
    lo: Array = 0.0

    def value(self) -> Array:
        """Round to a double."""
        return call("scaled_value", x=self)

    def log(self) -> Array:
        """Return the logarithm."""
        return call("scaled_log", x=self)

    def is_zero(self) -> Array:
        """Return where even the logarithm has nothing left."""
        return (self.factor == 0) | (self.hi == -np.inf)

    def times(self, other: "Scaled") -> "Scaled":
        """Multiply."""
        return Scaled(*call("scaled_product", a=self, b=other))

    def over(self, other: "Scaled") -> "Scaled":
        """Divide. Equal exponents cancel exactly."""
        return Scaled(*call("scaled_quotient", a=self, b=other))

    def plus(self, term: "Scaled", weight: Array = 1.0) -> "Scaled":
        """Add a multiple of a term. A weight of zero drops it, whatever it is."""
        return Scaled(*call("scaled_sum", total=self, term=term, weight=weight))

    def towards(self, other: "Scaled", share: Array) -> "Scaled":
        """Interpolate or extrapolate the logarithm."""
        return Scaled(*call("scaled_between", a=self, b=other, t=share))


ZERO = Scaled(0.0)


class Tail(NamedTuple):
    """Both P(X <= x) and P(X > x), held as the smaller: a `Scaled` whose factor is negated for the upper."""

    factor: Array
    hi: Array = 0.0
    lo: Array = 0.0

    @classmethod
    def of_sides(cls, below: Scaled, above: Scaled) -> "Tail":
        """Keep the smaller."""
        return cls(*call("tail_of_sides", below=below, above=above))

    @classmethod
    def of_probability(cls, q: Array, upper: bool) -> "Tail":
        """Return the tail whose lower or upper side is q."""
        return cls(np.copysign(np.minimum(q, 1 - q), 0.5 - q)).mirrored(upper)

    @classmethod
    def of_log(cls, log_q: Array, upper: bool) -> "Tail":
        """Return the tail whose lower or upper side has this logarithm."""
        return cls(*call("tail_of_log", log_above=log_q)).mirrored(not upper)

    @property
    def is_upper(self) -> Array:
        """Where the smaller side is the upper."""
        return np.signbit(self.factor)

    @property
    def small(self) -> Scaled:
        """The smaller side."""
        return Scaled(abs(self.factor), self.hi, self.lo)

    def signed_value(self) -> Array:
        """Return the smaller side as a double, negated if it is the upper."""
        return self.factor if type(self.hi) is float and self.hi == 0 else Scaled(*self).value()

    def side(self, upper: Array) -> Scaled:
        """Return the lower or the upper side."""
        return Scaled(*call("tail_side", tail=self, upper=upper))

    def probability(self, upper: Array, log: bool = False) -> Array:
        """Return a side, or its logarithm, as a double."""
        return call("tail_log_probability" if log else "tail_probability", tail=self, upper=upper)

    def mirrored(self, wanted: Array = True) -> "Tail":
        """Swap the sides."""
        return self._replace(factor=where(wanted, -self.factor, self.factor))

    def mass_to(self, later: "Tail") -> tuple[Scaled, Array]:
        """Return the probability between two points' tails, and where it cancels too much to be used."""
        *mass, cancels = call("tail_difference", start=self, end=later)
        return Scaled(*mass), cancels != 0
