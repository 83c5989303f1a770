"""A continuous law under a monotone map."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from distlib.core.arrays import Array
from distlib.derived.base import Derived
from distlib.dispatch.kernels import call
from distlib.flat.arrays import patched, where
from distlib.flat.chunks import Place
from distlib.flat.law import Ends
from distlib.flat.scaled import ZERO, Scaled, Tail
from distlib.model.continuous import ContinuousDistribution
from distlib.model.univariate import UnivariateDistribution

Neighbours = tuple[Array, Array, Array]
"""Two doubles, and the share of the way from the first to the second at which a point lies."""

# The five nodes on (0, 1), and their weights.
_GAUSS_RULE = [(0.5, 64 / 225)] + [
    (0.5 + side * math.sqrt(5 + sign * 2 * math.sqrt(10 / 7)) / 6, (322 - sign * 13 * math.sqrt(70)) / 1800)
    for sign in (-1, 1)
    for side in (-1, 1)
]


class Transformed(Derived, ContinuousDistribution):
    """Asks its base at a point's preimage.

    Rounding that to a double would cost a narrow law, or a far tail, many digits. So the base is asked at
    the doubles on each side of it, and its logarithms are interpolated.
    """

    def _image(self, x: Array) -> Array:
        raise NotImplementedError

    def _preimage(self, y: Array) -> tuple[Array, Array]:
        """Return it as a sum of two doubles."""
        raise NotImplementedError

    def _preimage_length(self, y0: Array, y1: Array) -> Array:
        raise NotImplementedError

    def _per_own_length(self, density: Scaled, y: Array) -> Scaled:
        """Multiply by the size of the inverse map's derivative."""
        raise NotImplementedError

    def _loses_digits(self, x: Array, y: Array) -> Array:
        """Return where the image y of a double x is less accurate than x."""
        raise NotImplementedError

    @property
    def _reverses(self) -> Array:
        return False

    def _density(self, x: Array) -> Scaled:
        return self._per_own_length(self._asked(_density_between, x), x)

    def _tail(self, x: Array) -> Tail:
        tail: Tail = self._asked(_tail_between, x)
        return tail.mirrored(self._reverses)

    def _side(self, x: Array, upper: Array) -> Scaled:
        return self._tail(x).side(upper)

    def _asked(self, between: Callable[[Any, Neighbours], Any], y: Array) -> Any:
        (hi, lo), (lower, upper) = self._preimage(y), self.base._support()
        # An end of the support is a rounded image, which must not fall outside it.
        for end, is_past in (lower, (hi - lower) + lo < 0), (upper, (hi - upper) + lo > 0):
            hi, lo = where(is_past & (y == self._image(end)), (end, 0.0), (hi, lo))
        return between(self.base, call("neighbours", x=(hi, lo), lower=lower, upper=upper))

    def _narrow_interval(self, x0: Array, x1: Array) -> Scaled:
        ends = self._preimage(x0), self._preimage(x1)
        (start, start_rest), (end, end_rest) = where(self._reverses, ends[::-1], ends)
        mean = self.base._interval(start, end).over(Scaled(end - start))

        def excess(rounded: Array, y: Array) -> Array:
            sliver = self.base._density(rounded).plus(self._asked(_density_between, y))
            return sliver.over(mean).value() / 2 - 1

        # The mean density between the rounded preimages, times the true length, corrected at each end.
        y0, y1 = where(self._reverses, (x1, x0), (x0, x1))
        slivers = excess(end, y1) * end_rest - excess(start, y0) * start_rest
        length = self._preimage_length(x0, x1)
        mass: Scaled = mean.times(Scaled(length + where(np.isfinite(slivers), slivers, 0.0)))
        return patched(
            mass, ~(end - start > abs(start) * 2.0**-50), _within_ulps, self.base, start, start_rest, length
        )

    def _support_intervals(self) -> list[Ends]:
        images = [(self._image(a), self._image(b), a > b) for a, b in self.base._support_intervals()]
        return [
            where(is_empty, (np.inf, -np.inf), where(self._reverses, (b, a), (a, b)))
            for a, b, is_empty in images
        ]

    def _quantile(self, level: Tail) -> Array:
        x = self.base._quantile(level.mirrored(self._reverses))
        y = self._image(x)
        return patched(y, self._loses_digits(x, y), Transformed._solved, self, level, y)

    def _draw(self, place: Place) -> Array:
        return self._image(self.base._draw(place))


def gauss_integral(density_at: Callable[[float], Scaled], length: Array) -> Scaled:
    """Integrate a density that changes little, given as a function of the share of the length."""
    total = ZERO
    for node, weight in _GAUSS_RULE:
        total = total.plus(density_at(node), weight)
    return total.times(Scaled(length))


def _within_ulps(base: UnivariateDistribution, start: Array, start_rest: Array, length: Array) -> Scaled:
    def density_at(share: float) -> Scaled:
        x = start, start_rest + share * length
        return _density_between(base, call("neighbours", x=x, support=base._support()))

    return gauss_integral(density_at, length)


def _density_between(base: UnivariateDistribution, neighbours: Neighbours) -> Scaled:
    def corrected(base: UnivariateDistribution, near: Scaled, second: Array, share: Array) -> Scaled:
        return near.towards(base._density(second), share)

    first, second, share = neighbours
    near = base._density(first)
    return patched(near, share != 0, corrected, base, near, second, share)


def _tail_between(base: UnivariateDistribution, neighbours: Neighbours) -> Tail:
    def corrected(base: UnivariateDistribution, near: Tail, second: Array, share: Array) -> Tail:
        return Tail(*near.small.towards(base._side(second, near.is_upper), share)).mirrored(near.is_upper)

    first, second, share = neighbours
    near = base._tail(first)
    return patched(near, share != 0, corrected, base, near, second, share)
