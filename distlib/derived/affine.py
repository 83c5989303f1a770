"""A law that is shifted and scaled."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from distlib.core.arrays import Array
from distlib.core.cached import cached
from distlib.core.tracing import untraced
from distlib.derived.transformed import Mapped, Transformed
from distlib.dispatch.domains import FINITE, INTEGER
from distlib.dispatch.intake import as_operand, to_host
from distlib.dispatch.kernels import call
from distlib.flat.arrays import patched, where
from distlib.flat.chunks import elementwise
from distlib.flat.law import Ends
from distlib.flat.losses import Losses, Summed
from distlib.flat.scaled import Scaled, Tail
from distlib.flat.wide import Point, Span
from distlib.model.continuous import ContinuousDistribution
from distlib.model.discrete import DiscreteDistribution
from distlib.model.primitives import Form
from distlib.parameters.declaration import Parameter, family, parameter
from distlib.parameters.parametrized import Constraint, labelled, negated, shortly


def _both_sides(law: Any, x: Array) -> tuple[Array, Array]:
    tail = law._tail(x)
    return tail.probability(False), tail.probability(True)


@family
class Affine(Mapped):
    """The law of ``shift + scale * X / divisor``. A divisor's reciprocal would be rounded."""

    shift: Parameter = parameter(FINITE, 0)
    scale: Parameter = parameter(FINITE, 1)
    divisor: Parameter = parameter(FINITE, 1)

    def __repr__(self) -> str:
        text = repr(self.base)
        for sign, name, neutral in ("*", "scale", 1), ("/", "divisor", 1), ("+", "shift", 0):
            if not self._is_just(name, neutral):
                text += f" {sign} {shortly(getattr(self, name))}"
        return f"({text})"

    def __neg__(self) -> Any:
        change = {name: negated(getattr(self, name), name) for name in ("shift", "scale")}
        return labelled(self._with_parameters(change), self._labels)

    def _is_just(self, name: str, number: int) -> bool:
        return isinstance(value := getattr(self, name), int | float) and value == number

    @property
    def _is_negation(self) -> bool:
        return self._is_just("shift", 0) and self._is_just("scale", -1) and self._is_just("divisor", 1)

    def _affine(self, **change: ArrayLike) -> Any:
        # So that ``a + b * law`` is one law, whose point is rounded once.
        if "shift" in change and self._is_just("shift", 0):
            return self._with_parameters(change)
        return super()._affine(**change)

    def _image(self, x: Array) -> Array:
        return self.shift + self._scaled(x)

    def _scaled(self, x: Array) -> Array:
        return self.scale * x if self._is_just("divisor", 1) else self.scale * x / self.divisor

    def _closed_forms(self) -> list[Form]:
        forms = self.base._closed_forms()
        if not (self._is_just("scale", 1) and self._is_just("divisor", 1)):
            forms = [
                (law._scaled_by(self._scaled(1.0)), Point(self._scaled(shift.hi), self._scaled(shift.lo)))
                for law, shift in forms
                if hasattr(law, "_scaled_by")
            ]
        return [(law, shift.minus(Point(-1.0 * self.shift))) for law, shift in forms]

    @property
    def _reverses(self) -> Array:
        return (self.scale < 0) != (self.divisor < 0)

    @untraced
    def _summary(self, name: str) -> Array:
        def moved(law: Affine, value: Array) -> Array:
            match name:
                case "mean":
                    return law._image(value)
                case "variance":
                    return law._scaled(law._scaled(value))
                case "standard_deviation":
                    return abs(law._scaled(value))
                case "skewness":
                    return where(law._reverses, 0 - value, value)
                case "entropy":
                    return value + Scaled(abs(law.scale)).over(Scaled(abs(law.divisor))).log()
            return value

        if name == "mode":
            return self._mode()
        if name == "entropy" and self.base._turn and self._mixture_depth and not self._turn:
            # The base's is that on the circle.
            return super()._summary(name)
        return elementwise(moved, self, value=as_operand(getattr(self.base, name), name))

    def _mode(self) -> Array:
        # A reversed law's least mode is the image of its base's greatest, which only a search can tell.
        reverses = elementwise(lambda law: where(law._reverses, 1.0, 0.0), self)
        # The image of a mixture's may round over the edge of its component.
        if np.any(to_host(reverses)) or self._mixture_depth:
            return super()._summary("mode")
        return elementwise(Affine._image, self, mode=as_operand(self.base.mode, "mode"))

    @cached
    def _has_losses(self) -> bool:
        return self.base._has_losses

    def _losses(self, y: Array) -> Losses:
        x, rest = call("affine_preimage", y=y, shift=self.shift, scale=self.scale, divisor=self.divisor)
        # Where the preimage overflows, the base has nothing to say.
        x = where(np.isinf(x) & np.isfinite(y), np.nan, x)
        base, slope, shift = self.base._losses(x), self._scaled(1.0), Summed.of(self.shift)
        # The areas grow by the tails times what rounding took from the preimage.
        lower, upper = patched((0.0, 0.0), rest != 0, _both_sides, self.base, x)
        less, more = base.below.plus(Summed.of(rest * lower)), base.above.minus(Summed.of(rest * upper))
        below, above = (side.times(abs(slope)) for side in where(self._reverses, (more, less), (less, more)))
        mean = Summed.of(self._image(base.mean))
        limited = (
            Summed.of(where(self._reverses, np.nan, base.limited + rest * upper)).times(slope).plus(shift)
        )
        limited = limited.or_better(Summed.of(y).minus(below)).or_better(mean.minus(above))
        # A mean that passes through zero is as accurate as the law is wide.
        kept = limited.kept(np.minimum(below.value, above.value))
        return Losses.of(
            where((y == np.inf) & (above.value == 0), mean.value, kept), below, above, mean.value
        )

    def _pair_means(self) -> tuple[Summed, Array]:
        def moved(law: Affine, half: Array, size: Array, least: Array) -> tuple[Array, ...]:
            image = Summed.of(law._scaled(least)).plus(Summed.of(law.shift))
            least = where(law._reverses | (image.size > 8 * abs(image.value)), np.nan, image.value)
            return abs(law._scaled(half)), abs(law._scaled(size)), least

        (half, size), least = self.base._pair_means()
        given = {"half": half, "size": size, "least": least}
        half, size, least = elementwise(
            moved, self, planes=3, **{k: as_operand(x, k) for k, x in given.items()}
        )
        return Summed(half, size), least

    def _tail_indices(self) -> Ends:
        indices = self.base._tail_indices()
        ordered: Ends = where(self._reverses, indices[::-1], indices)
        return ordered


@family
class RealAffine(Affine, Transformed):
    """A law that may be shifted and scaled by any numbers."""

    def _constraints(self, shift: Array, scale: Array, divisor: Array) -> Iterator[Constraint]:
        yield scale != 0, "scale must not be 0", ("scale",)
        yield divisor != 0, "divisor must not be 0", ("divisor",)

    def _preimage(self, y: Array) -> Any:
        return call("affine_preimage", y=y, shift=self.shift, scale=self.scale, divisor=self.divisor)

    def _preimage_length(self, y: Array, length: Array) -> Array:
        return abs(length / self.scale * self.divisor)

    def _per_own_length(self, density: Scaled, y: Point) -> Scaled:
        return density.times(Scaled(np.abs(self.divisor)).over(Scaled(np.abs(self.scale))))

    @cached
    def _turn(self) -> float | None:
        # A lone family is one turn, and the same law on the line. A mixture would not be.
        if not (self.base._turn and self._mixture_depth) or np.ndim(self.scale) or np.ndim(self.divisor):
            return None
        return float(to_host(abs(self._scaled(self.base._turn))))

    def _periodic_density(self, x: Array) -> Scaled:
        if not self._turn:
            return self._density(x)
        return self._per_own_length(self.base._periodic_density(self._in_base(Point(x)).hi), Point(x))

    def _loses_digits(self, x: Array, y: Array) -> Array:
        return 256 * abs(y) < np.abs(self.shift)


@family
class ContinuousAffine(RealAffine, ContinuousDistribution):
    """A shifted and scaled law with a density."""


@family
class DiscreteAffine(Affine, DiscreteDistribution):
    """A law on the integers, shifted and perhaps reversed."""

    shift: Parameter = parameter(INTEGER, 0)

    def _constraints(self, scale: Array, divisor: Array, shift: Array) -> Iterator[Constraint]:
        yield abs(scale) == 1, "a discrete law's scale must be 1 or -1", ("scale",)
        yield abs(divisor) == 1, "a discrete law's divisor must be 1 or -1", ("divisor",)

    def _cut(self, y: Array) -> Array:
        """Return the x for which the base's draws up to x are those on one side of y."""
        x = np.floor(y) - self.shift
        return where(self._reverses, -1 - x, x)

    def _density_at(self, x: Point) -> Scaled:
        # Taking a large shift from a fraction could leave a whole number.
        is_whole = (x.hi == np.floor(x.hi)) | np.isnan(x.hi)
        return self.base._density(where(is_whole, self._scaled(x.hi - self.shift), 0.5))

    def _tail_at(self, x: Point) -> Tail:
        return self.base._tail(self._cut(x.hi)).mirrored(self._reverses)

    def _interval_at(self, span: Span) -> Scaled:
        cuts = self._cut(span.start.hi), self._cut(span.end.hi)
        return self.base._interval(*where(self._reverses, cuts[::-1], cuts))

    def _rough_quantile(self, level: Tail) -> tuple[Array, Array]:
        x, share = self.base._rough_quantile(level.mirrored(self._reverses))
        return self._image(x), share
