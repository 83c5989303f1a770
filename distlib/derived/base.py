"""What the laws that are made of others share."""

from typing import Any, ClassVar

import numpy as np

from distlib.core.arrays import Array
from distlib.core.cached import cached
from distlib.core.tracing import untraced
from distlib.dispatch.intake import as_operand
from distlib.flat.arrays import filled, patched, where
from distlib.flat.law import Ends
from distlib.flat.scaled import Scaled, Tail
from distlib.flat.wide import Point, Span
from distlib.model.structure import hull
from distlib.model.univariate import UnivariateDistribution
from distlib.parameters.declaration import family, part
from distlib.parameters.parametrized import shortly
from distlib.parameters.tree import has_lazy_leaves

# A quantile that has kept less than this share of its level's digits is solved for.
_LEAST_SHARE = 2.0**-9
ROUGH = _LEAST_SHARE / 2
"""The share of digits that `_rough_quantile` reports for a quantile that is only a good first guess."""


class Composite(UnivariateDistribution):
    """A law with parts. It asks each of them once, so that time grows only as their number does."""

    _carried: ClassVar[tuple[str, ...]] = ()

    @untraced
    def __attrs_post_init__(self, may_be_traced: bool = True) -> None:
        super().__attrs_post_init__(False)
        if self.validate and not has_lazy_leaves(self):
            self._check_whole()

    def _check_whole(self) -> None:
        """Raise ValueError if the parameters, each of which is valid, do not suit the parts."""

    def _check_tails(self) -> None:
        for _, law in self._parts():
            law._check_tails()

    def _evaluate(self, kind: str, variant: int, arguments: tuple[Any, ...], names: tuple[str, ...]) -> Any:
        if kind != "Density":
            self._check_tails()
        return super()._evaluate(kind, variant, arguments, names)

    def _density(self, x: Array) -> Scaled:
        return self._density_at(Point(x))

    def _tail(self, x: Array) -> Tail:
        return self._tail_at(Point(x))

    def _side(self, x: Array, upper: Array) -> Scaled:
        return self._tail(x).side(upper)

    def _interval(self, x0: Array, x1: Array) -> Scaled:
        return self._interval_at(Span.of(x0, x1))

    def _corners(self) -> list[Array]:
        return [*super()._corners(), *(x for _, law in self._parts() for x in law._corners())]

    @property
    def _threads(self) -> int | None:
        # Doubts are noted for the calling thread.
        return 1 if self._is_approximate else super()._threads

    def _support(self) -> Ends:
        return self._known_support

    @cached
    def _known_support(self) -> Ends:
        return hull(self._support_intervals())


@family
class Derived(Composite):
    """What one of a law's methods gives. It shares that law's generator."""

    base: UnivariateDistribution = part()

    _method: ClassVar[str]

    def __repr__(self) -> str:
        listed = ", ".join(f"{name}={shortly(value)}" for name, value in self._parameters().items())
        return f"{self.base!r}.{self._method}({listed})"

    def _quantile(self, level: Tail) -> Array:
        # Only the outermost of nested laws solves.
        x, share = self._rough_quantile(level)
        return patched(x, filled(share, x) < _LEAST_SHARE, Derived._polished, self, level, x, share)

    def _polished(self, level: Tail, x: Array, share: Array) -> Array:
        # So near a bound that the base's quantile is mostly rounding, the density is as good as constant.
        low, high = self._support()
        end = where(level.is_upper, high, low)
        from_end = end + np.copysign(level.small.over(self._density(end)).value(), level.factor)
        return self._solved(level, where((share < 2.0**-26) & np.isfinite(from_end), from_end, x))

    def _atoms(self) -> list[Array]:
        return self.base._atoms()

    def _landmarks(self, level: Tail) -> list[Array]:
        return self.base._landmarks(level)

    def _peaks(self) -> list[Array]:
        return peaks_of(self.base)


def peaks_of(law: UnivariateDistribution) -> list[Array]:
    """Return the peaks of a part, without a search where it has parts itself."""
    is_whole = law._is_table or not law._part_names
    return [as_operand(law.mode, "mode")] if is_whole else law._peaks()
