"""A continuous law's functions at points that lie between doubles.

Rounding such a point would cost a narrow law, or a far tail, many digits. So the law is asked at the doubles
on each side of it, and its logarithms are interpolated. Derived laws hand their points down unrounded, so
that this happens once, however deep they are nested.
"""

import math
from collections.abc import Callable

import numpy as np

from distlib.core.arrays import Array
from distlib.dispatch.kernels import call
from distlib.flat.arrays import patched, where
from distlib.flat.law import FlatLaw
from distlib.flat.scaled import ZERO, Scaled, Tail
from distlib.flat.wide import Point, Span

# The five nodes on (0, 1), and their weights.
_GAUSS = [(0.5, 64 / 225)] + [
    (0.5 + side * math.sqrt(5 + sign * 2 * math.sqrt(10 / 7)) / 6, (322 - sign * 13 * math.sqrt(70)) / 1800)
    for sign in (-1, 1)
    for side in (-1, 1)
]


def density(law: FlatLaw, x: Point) -> Scaled:
    """Interpolate the density."""

    def corrected(law: FlatLaw, near: Scaled, second: Array, share: Array) -> Scaled:
        return near.towards(law._density(second), share)

    first, second, share = call("neighbours", x=x, support=law._support())
    near = law._density(first)
    return patched(near, share != 0, corrected, law, near, second, share)


def tail(law: FlatLaw, x: Point) -> Tail:
    """Interpolate the smaller side."""

    def corrected(law: FlatLaw, near: Tail, second: Array, share: Array) -> Tail:
        return Tail(*near.small.towards(law._side(second, near.is_upper), share)).mirrored(near.is_upper)

    first, second, share = call("neighbours", x=x, support=law._support())
    near = law._tail(first)
    return patched(near, share != 0, corrected, law, near, second, share)


def from_tails(law: FlatLaw, span: Span, narrow: Callable[..., Scaled]) -> Scaled:
    """Return the difference of the tails, or where that cancels ``narrow(law, span)``."""
    mass, cancels = law._tail_at(span.start).mass_to(law._tail_at(span.end))
    held: Scaled = where(span.length == 0, Scaled(0 * mass.factor), mass)
    return patched(held, cancels & (span.length > 0), narrow, law, span)


def narrow_interval(law: FlatLaw, span: Span) -> Scaled:
    """Return the mean density between the rounded ends, times the true length, corrected at each end."""
    start, end, length = span
    mean = law._interval(start.hi, end.hi).over(Scaled(end.hi - start.hi))

    def excess(x: Point) -> Array:
        return (law._density(x.hi).plus(density(law, x)).over(mean).value() / 2 - 1) * x.lo

    slivers = excess(end) - excess(start)
    mass = mean.times(Scaled(length + where(np.isfinite(slivers), slivers, 0.0)))
    return patched(mass, ~(end.hi - start.hi > abs(start.hi) * 2.0**-50), _within_ulps, law, span)


def gauss_integral(density_at: Callable[[float], Scaled], length: Array) -> Scaled:
    """Integrate a density that changes little, given as a function of the share of the length."""
    total = ZERO
    for node, weight in _GAUSS:
        total = total.plus(density_at(node), weight)
    return total.times(Scaled(length))


def _within_ulps(law: FlatLaw, span: Span) -> Scaled:
    (hi, lo), _, length = span
    return gauss_integral(lambda share: density(law, Point(hi, lo + share * length)), length)
