"""A law under a monotone map."""

import numpy as np

from distlib.core.arrays import Array
from distlib.core.cached import cached
from distlib.derived.base import ROUGH, Derived
from distlib.flat.arrays import where
from distlib.flat.chunks import Place, elementwise
from distlib.flat.law import Ends
from distlib.flat.scaled import Scaled, Tail
from distlib.flat.wide import Point, Span


class Mapped(Derived):
    """A law whose values are the images of its base's under a monotone map."""

    def _image(self, x: Array) -> Array:
        raise NotImplementedError

    @property
    def _reverses(self) -> Array:
        return False

    def _image_of(self, ends: Ends) -> Ends:
        images = self._image(ends[0]), self._image(ends[1])
        image: Ends = where(ends[0] > ends[1], (np.inf, -np.inf), where(self._reverses, images[::-1], images))
        return image

    def _support_intervals(self) -> list[Ends]:
        return list(map(self._image_of, self.base._support_intervals()))

    @cached
    def _known_support(self) -> Ends:
        return self._image_of(self.base._support())

    def _atoms(self) -> list[Array]:
        return list(map(self._image, self.base._atoms()))

    def _corners(self) -> list[Array]:
        return list(map(self._image, self.base._corners()))

    def _landmarks(self, level: Tail) -> list[Array]:
        return list(map(self._image, self.base._landmarks(level)))

    def _peaks(self) -> list[Array]:
        return [elementwise(type(self)._image, self, mode=x) for x in super()._peaks()]

    def _draw(self, place: Place) -> Array:
        return self._image(self.base._draw(place))


class Transformed(Mapped):
    """A mapped law that asks its base at a point's preimage, which it does not round."""

    def _preimage(self, y: Array) -> tuple[Array, Array]:
        """Return the preimage of a double, as a sum of two doubles."""
        raise NotImplementedError

    def _preimage_length(self, y: Array, length: Array) -> Array:
        """Return the length of the preimage of an interval that starts at y."""
        raise NotImplementedError

    def _per_own_length(self, density: Scaled, y: Point) -> Scaled:
        """Multiply by the size of the inverse map's derivative."""
        raise NotImplementedError

    def _loses_digits(self, x: Array, y: Array) -> Array:
        """Return where the image y of a double x is less accurate than x."""
        raise NotImplementedError

    def _density_at(self, x: Point) -> Scaled:
        return self._per_own_length(self.base._density_at(self._in_base(x)), x)

    def _tail_at(self, x: Point) -> Tail:
        return self.base._tail_at(self._in_base(x)).mirrored(self._reverses)

    def _interval_at(self, span: Span) -> Scaled:
        ends = self._in_base(span.start), self._in_base(span.end)
        start, end = where(self._reverses, ends[::-1], ends)
        return self.base._interval_at(Span(start, end, self._preimage_length(span.start.hi, span.length)))

    def _in_base(self, y: Point) -> Point:
        x, (lower, upper) = Point(*self._preimage(y.hi)), self.base._support()
        lean = 0.0 if y.is_double else where(self._reverses, -y.lo, y.lo)
        if not y.is_double:
            x = x.plus(np.copysign(self._preimage_length(y.hi, y.lo), lean))
        # An end of the support is a rounded image, which must not fall outside it. A point just past it must.
        for end, is_past in (
            (lower, x.is_below(lower) & (lean >= 0)),
            (upper, x.is_above(upper) & (lean <= 0)),
        ):
            x = where(is_past & (y.hi == self._image(end)), Point(end, np.float64(0)), x)
        return x

    def _rough_quantile(self, level: Tail) -> tuple[Array, Array]:
        x, share = self.base._rough_quantile(level.mirrored(self._reverses))
        y = self._image(x)
        return y, where(self._loses_digits(x, y), np.minimum(share, ROUGH), share)
