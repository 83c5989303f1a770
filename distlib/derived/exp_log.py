"""The exponential and the logarithm of a law."""

import math
from typing import Any, cast

import numpy as np

from distlib.core.arrays import Array
from distlib.derived.transformed import Transformed
from distlib.dispatch.domains import require
from distlib.dispatch.kernels import call, in_doubles
from distlib.flat.arrays import filled, patched, where
from distlib.flat.chunks import UNIFORM, Place
from distlib.flat.law import Ends
from distlib.flat.scaled import ZERO, Scaled, Tail
from distlib.flat.wide import Point, Span
from distlib.model.continuous import ContinuousDistribution
from distlib.model.univariate import UnivariateDistribution
from distlib.numerics.decay import decay
from distlib.numerics.interpolation import from_tails, gauss_integral
from distlib.parameters.declaration import family

# Past this, the exponential nears the end of the doubles.
_FAR = 693.0
# Rates of decay that differ by less than this share are the same.
_TIE = 1e-12


@family
class Exponentiated(Transformed):
    """The law of ``exp(X)``."""

    _method = "exp"

    def _image(self, x: Array) -> Array:
        return call("exp_in_one", x=x)

    def _preimage(self, y: Array) -> Any:
        return call("log_in_two", x=y)

    def _preimage_length(self, y: Array, length: Array) -> Array:
        return call("log_length", start=y, length=length)

    def _per_own_length(self, density: Scaled, y: Point) -> Scaled:
        inside = density.over(Scaled(where(y.hi > 0, y.hi, 1.0)))
        return patched(inside, filled(y.hi, density.factor) == 0, _density_at_zero, self.base, y.hi)

    def _tail_indices(self) -> Ends:
        rate, power = decay(self.base, np.ones(math.prod(self.batch_shape)))
        # At the rate itself, the power decides.
        return np.inf, rate * where(power < -1.01, 1 + _TIE, 1 - _TIE)

    def _loses_digits(self, x: Array, y: Array) -> Array:
        return (abs(x) > 64) & (y > 0) & (y < np.inf)


@family
class Exp(Exponentiated, ContinuousDistribution):
    """What `ContinuousDistribution.exp` gives."""

    def log(self) -> ContinuousDistribution:
        """Return the law that this is the exponential of."""
        return cast(ContinuousDistribution, self.base)


def _density_at_zero(base: UnivariateDistribution, zero: Array) -> Scaled:
    """Return the limit of the base's density over exp(x), as x falls."""
    rate, power = decay(base, zero - 1)
    growth = where(abs(rate - 1) > _TIE, 1 - rate, where(abs(power) > 1e-3, power, 0.0))
    limit = base._density(zero - 4096).times(Scaled(1.0, 4096.0))
    return where(growth == 0, limit, Scaled(where(growth > 0, np.inf, 0 * limit.factor)))  # type: ignore[no-any-return]


@family
class Logged(Transformed):
    """The law of ``log(X)``.

    Beyond the doubles, the base's tails and density are continued as the powers that they are at the last of
    them. Where they are no powers, they are 0 if they fall faster, and otherwise NaN.
    """

    _method = "log"

    def _check_whole(self) -> None:
        with in_doubles(lower := self.base._end(0)) as (_, (end,)):
            require(~(end < 0), "log() needs a law whose support starts at 0 or above", start=lower)

    def _image(self, x: Array) -> Array:
        return call("log_in_one", x=x)

    def _preimage(self, y: Array) -> Any:
        return call("exp_in_two", x=y)

    def _preimage_length(self, y: Array, length: Array) -> Array:
        return call("exp_length", start=y, length=length)

    def _per_own_length(self, density: Scaled, y: Point) -> Scaled:
        return where(np.isinf(y.hi), ZERO, density.times(Scaled(1.0, *y)))  # type: ignore[no-any-return]

    def _loses_digits(self, x: Array, y: Array) -> Array:
        return (abs(y) < 1 / 256) | (abs(y) > _FAR)

    def _density_at(self, x: Point) -> Scaled:
        def continued(law: Logged, y: Array) -> Scaled:
            beyond, rate = law._continued(y)
            return Scaled(1.0, beyond).times(Scaled(rate))

        return patched(super()._density_at(x), self._is_far(x.hi), continued, self, x.hi)

    def _tail_at(self, x: Point) -> Tail:
        def continued(law: Logged, y: Array) -> Tail:
            return Tail.of_log(law._continued(y)[0], False).mirrored(y > 0)

        return patched(super()._tail_at(x), self._is_far(x.hi), continued, self, x.hi)

    def _interval_at(self, span: Span) -> Scaled:
        def narrow(law: Logged, span: Span) -> Scaled:
            return gauss_integral(
                lambda share: law._density(span.start.hi + share * span.length), span.length
            )

        start, end = (np.isfinite(y) & (abs(y) > _FAR) for y in (span.start.hi, span.end.hi))
        return patched(super()._interval_at(span), start | end, from_tails, self, span, narrow)

    def _continued(self, y: Array) -> tuple[Array, Array]:
        """Return the logarithm of the tail beyond y and its rate of fall, if it is straight at the edge."""

        def log_tail(distance: float) -> Array:
            return Transformed._tail_at(self, Point(np.copysign(distance, y))).probability(y > 0, log=True)

        last, result = log_tail(_FAR), filled((np.nan, np.nan), y)
        # A long baseline is the more accurate, but may reach back to where the law has its mass.
        for step in 16.0, 256.0:
            near, far = ((log_tail(_FAR - k * step) - last) / (k * step) for k in (1, 2))
            line = last - far * (abs(y) - _FAR)
            vanishes = (last == -np.inf) | ((near > far) & (line < -750) & np.isnan(result[0]))
            is_straight = abs(near - far) <= 2e-15 * abs(last) / step + 1e-14 * far
            result = where(is_straight, (line, far), where(vanishes, (-np.inf, 0.0), result))
        return result[0], result[1]

    def _is_far(self, y: Array) -> Array:
        low, high = self.base._support()
        return np.isfinite(y) & (((y < -_FAR) & (low == 0)) | ((y > _FAR) & (high == np.inf)))

    def _draw(self, place: Place) -> Array:
        def redrawn(law: Logged, y: Array, u: Array) -> Array:
            # The base's draw says only that it lies past the edge, so it is drawn again from that tail.
            edge = np.copysign(filled(_FAR, y), y)
            beyond = law._side(edge, y > 0).times(Scaled(u))
            return law._solved(Tail(*beyond).mirrored(y > 0), 2 * edge)

        y = super()._draw(place)
        if not (is_far := abs(y) > _FAR).any():
            return y
        return patched(y, is_far, redrawn, self, y, place.substream(3).drawn(UNIFORM, 0.0, 1.0))


@family
class Log(Logged, ContinuousDistribution):
    """What `ContinuousDistribution.log` gives."""
