"""The exponential and the logarithm of a continuous law."""

from typing import Any, cast

import numpy as np

from distlib.core.arrays import Array
from distlib.cpu.instruction_sets import KERNELS
from distlib.derived.transformed import Transformed, gauss_integral
from distlib.dispatch.domains import require
from distlib.dispatch.kernels import call, in_doubles
from distlib.flat.arrays import filled, patched, where
from distlib.flat.chunks import Place
from distlib.flat.scaled import ZERO, Scaled, Tail
from distlib.model.continuous import ContinuousDistribution
from distlib.parameters.declaration import family

# Past this, the exponential nears the end of the doubles.
_FAR = 693.0


@family
class Exp(Transformed):
    """What `ContinuousDistribution.exp` gives."""

    _method = "exp"

    def log(self) -> ContinuousDistribution:
        """Return the law that this is the exponential of."""
        return cast(ContinuousDistribution, self.base)

    def _image(self, x: Array) -> Array:
        return call("exp_in_one", x=x)

    def _preimage(self, y: Array) -> Any:
        return call("log_in_two", x=y)

    def _preimage_length(self, y0: Array, y1: Array) -> Array:
        return call("log_span", start=y0, end=y1)

    def _per_own_length(self, density: Scaled, y: Array) -> Scaled:
        return density.over(Scaled(where(y > 0, y, 1.0)))

    def _loses_digits(self, x: Array, y: Array) -> Array:
        return (abs(x) > 64) & (y > 0) & (y < np.inf)


@family
class Log(Transformed):
    """What `ContinuousDistribution.log` gives.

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

    def _preimage_length(self, y0: Array, y1: Array) -> Array:
        return call("exp_span", start=y0, end=y1)

    def _per_own_length(self, density: Scaled, y: Array) -> Scaled:
        return where(np.isinf(y), ZERO, density.times(Scaled(1.0, y)))  # type: ignore[no-any-return]

    def _loses_digits(self, x: Array, y: Array) -> Array:
        return (abs(y) < 1 / 256) | (abs(y) > _FAR)

    def _density(self, x: Array) -> Scaled:
        def continued(law: Log, y: Array) -> Scaled:
            beyond, rate = law._continued(y)
            return Scaled(1.0, beyond).times(Scaled(rate))

        return patched(super()._density(x), self._is_far(x), continued, self, x)

    def _tail(self, x: Array) -> Tail:
        def continued(law: Log, y: Array) -> Tail:
            return Tail.of_log(law._continued(y)[0], False).mirrored(y > 0)

        return patched(super()._tail(x), self._is_far(x), continued, self, x)

    def _narrow_interval(self, x0: Array, x1: Array) -> Scaled:
        def far(law: Log, y0: Array, y1: Array) -> Scaled:
            return gauss_integral(lambda share: law._density(y0 + share * (y1 - y0)), y1 - y0)

        return patched(super()._narrow_interval(x0, x1), np.maximum(-x0, x1) > _FAR, far, self, x0, x1)

    def _continued(self, y: Array) -> tuple[Array, Array]:
        """Return the logarithm of the tail beyond y and its rate of fall, if it is straight at the edge."""

        def log_tail(distance: float) -> Array:
            return Transformed._tail(self, np.copysign(distance, y)).probability(y > 0, log=True)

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
        def redrawn(law: Log, y: Array, u: Array) -> Array:
            # The base's draw says only that it lies past the edge, so it is drawn again from that tail.
            edge = np.copysign(filled(_FAR, y), y)
            beyond = law._side(edge, y > 0).times(Scaled(u))
            return law._solved(Tail(*beyond).mirrored(y > 0), 2 * edge)

        y = super()._draw(place)
        if not (is_far := abs(y) > _FAR).any():
            return y
        return patched(y, is_far, redrawn, self, y, place.substream(3).drawn(KERNELS["Uniform"], 0.0, 1.0))
