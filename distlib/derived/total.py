"""What sums and compound laws share: closed forms where there are any, and otherwise estimates on the CPU."""

import functools
from collections.abc import Callable, Iterator
from typing import Any, ClassVar, Self, TypeVar, cast

import numpy as np

from distlib.core.arrays import Array
from distlib.core.cached import cached
from distlib.core.tracing import untraced
from distlib.derived.base import ROUGH, Composite
from distlib.derived.blend_moments import NEEDS
from distlib.derived.closed_forms import law_of
from distlib.dispatch.devices import device_of
from distlib.dispatch.intake import as_operand
from distlib.flat.arrays import clipped, each, filled, module_of, patched, taken, where
from distlib.flat.chunks import arrays_in, computing_on, elementwise, moved_to
from distlib.flat.losses import NO_LOSSES, Losses
from distlib.flat.scaled import Scaled, Tail
from distlib.flat.wide import Point, Span
from distlib.model import summaries
from distlib.model.univariate import UnivariateDistribution
from distlib.numerics.decimals import ROUNDING
from distlib.parameters.tree import leaves, nodes

T = TypeVar("T")
# What has been prepared is kept for so many laws of a batch.
_MOST_KEPT = 512


class Total(Composite):
    """A law of a sum. Its subclasses estimate what has no closed form, at finite points of the support."""

    _carried: ClassVar[tuple[str, ...]] = ("_prepared",)
    _is_approximate = True

    def _estimated_density(self, x: Point, is_mass: bool) -> Scaled:
        raise NotImplementedError

    def _estimated_tail(self, x: Point) -> Tail:
        raise NotImplementedError

    def _estimated_interval(self, span: Span) -> Scaled:
        raise NotImplementedError

    def _guess(self, level: Tail) -> Array:
        """Return about a quantile, without asking for a tail."""
        raise NotImplementedError

    def _cumulants(self, *parts: tuple[Array, ...]) -> tuple[Array, list[Array]]:
        """Return a unit, and the first cumulants in it, from the first of each part's `NEEDS`."""
        raise NotImplementedError

    @cached
    def _closed(self) -> UnivariateDistribution | None:
        """An equal law with formulas of its own, which is invalid for the elements that have none."""
        return law_of(self._closed_forms())

    def _either(
        self, closed: Callable[..., T], estimated: Callable[..., T], like: Array, *arguments: Any
    ) -> T:
        """Return ``closed(equal law, *arguments)``, or without one ``estimated(self, *arguments)``."""
        if not np.ndim(like):
            # A law's own bound is asked about as a number.
            like = module_of(*self._arrays).empty(self.batch_shape or 1)
            found = self._either(closed, estimated, like, *(filled(x, like) for x in arguments))
            return found if self.batch_shape else cast(T, each(lambda x, _: x[0] if x.ndim else x, found))
        if self._closed is None:
            return _on_host(estimated, self, *arguments)
        is_open = np.isnan(filled(self._closed._support()[0], like))
        return patched(closed(self._closed, *arguments), is_open, _on_host, estimated, self, *arguments)

    def _density_at(self, x: Point) -> Scaled:
        return self._at_point(x, self._is_discrete)

    def _mass(self, x: Array) -> Scaled:
        return self._at_point(Point(x), True) if self._is_mixed else super()._mass(x)

    def _at_point(self, x: Point, is_mass: bool) -> Scaled:
        def estimated(law: Total, x: Point) -> Scaled:
            low, high = law._support()
            if is_mass:
                # An end is a rounded sum too, and may fall just short of its atom.
                low, high = low - abs(low) * ROUNDING, high + abs(high) * ROUNDING
            is_inside = ~x.is_below(low) & ~x.is_above(high) & (low == low) & np.isfinite(x.hi)
            is_inside &= x.hi == np.floor(x.hi) if law._is_discrete else True
            outside = Scaled(where(np.isnan(x.hi) | np.isnan(low), np.nan, 0.0))
            return patched(outside, is_inside, type(law)._estimated_density, law, x, is_mass)

        return self._either(lambda law, x: law._density_at(x), estimated, x.hi, x)

    def _tail_at(self, x: Point) -> Tail:
        def estimated(law: Total, x: Point) -> Tail:
            low, high = law._support()
            is_before = x.is_below(low) | (x.hi == -np.inf)
            outside = Tail(where(np.isnan(x.hi) | np.isnan(low), np.nan, where(is_before, 0.0, -0.0)))
            is_inside = ~is_before & x.is_below(high) & np.isfinite(x.hi)
            return patched(outside, is_inside, type(law)._estimated_tail, law, x)

        x = Point(np.floor(x.hi)) if self._is_discrete else x
        return self._either(lambda law, x: law._tail_at(x), estimated, x.hi, x)

    def _interval_at(self, span: Span) -> Scaled:
        if self._is_discrete:
            span = Span.of(np.floor(span.start.hi), np.floor(span.end.hi))
        if np.ndim(span.start.hi) != np.ndim(span.end.hi):
            span = filled(span, span.start.hi + span.end.hi)
        return self._either(
            lambda law, x: law._interval_at(x), type(self)._estimated_interval, span.end.hi, span
        )

    def _rough_quantile(self, level: Tail) -> tuple[Array, Array]:
        def guessed(law: Total, level: Tail) -> tuple[Array, Array]:
            x = clipped(law._guess(level), *law._support())
            return np.rint(x) if law._is_discrete else x, ROUGH

        return self._either(lambda law, x: (law._quantile(x), 1.0), guessed, level.factor, level)

    def _quantile(self, level: Tail) -> Array:
        def solved(law: Total, level: Tail) -> Array:
            return law._solved(level, filled(law._guess(level), level.factor))

        return self._either(lambda law, level: law._quantile(level), solved, level.factor, level)

    def _losses_by(self, of_one: Callable[..., Any], x: Array) -> Losses:
        """Return the losses of the closed form, or else ``of_one(one law, its store, its points)``."""

        def closed(law: UnivariateDistribution, x: Array) -> Losses:
            return law._losses(x) if law._has_losses else Losses(*[x * np.nan] * len(NO_LOSSES))

        return self._either(closed, lambda law, x: Losses(*law._by_law(len(NO_LOSSES), of_one, x, x)), x, x)

    def _landmarks(self, level: Tail) -> list[Array]:
        return [self._rough_quantile(level)[0]]

    @untraced
    def _summary(self, name: str) -> Array:
        return summaries.kept(self, name, Total._moment) if name in NEEDS else super()._summary(name)

    def _moment(self, name: str) -> Array:
        def moment(law: Total, *values: Array) -> Array:
            length = len(NEEDS[name])
            unit, cumulants = law._cumulants(*(values[i : i + length] for i in range(0, len(values), length)))
            return _standardised(name, unit, cumulants)

        # These keep their moments, so that the recursion below stays shallow.
        for inner in self._deep_parts():
            for need in NEEDS[name]:
                getattr(inner, need)
        own = {
            f"{need} of {part}": as_operand(getattr(law, need), need)
            for part, law in self._parts()
            for need in NEEDS[name]
        }
        return elementwise(moment, self, **own)

    @cached
    def _prepared(self) -> dict[bytes, dict[str, Any]]:
        """What is costly to make for one law, by its parameters. All chunks of a batch share it."""
        return {} if self._shares_tables_with is None else self._shares_tables_with._prepared

    def _each_law(self, count: int) -> Iterator[tuple[Self, dict[str, Any], Array]]:
        """Yield each distinct law of a flat batch, a store for what is made for it, and its indices."""
        if not self._has_arrays:
            yield self, self._prepared.setdefault(b"", {}), np.arange(count)
            return
        varying = [x.reshape(count, -1) for x, rank in leaves(self) if getattr(x, "ndim", 0) > rank]
        rows = np.column_stack([np.empty((count, 0)), *varying])
        heads = np.flatnonzero(np.r_[True, (rows[1:] != rows[:-1]).any(axis=1)])
        groups: dict[bytes, list[Array]] = {}
        for start, end in zip(heads, [*heads[1:], count], strict=True):
            groups.setdefault(rows[start].tobytes(), []).append(np.arange(start, end))
        for key, runs in groups.items():
            if len(self._prepared) >= _MOST_KEPT and key not in self._prepared:
                self._prepared.clear()
            store = self._prepared.setdefault(key, {})
            if "law" not in store:
                store["law"] = law = taken(self, runs[0][0])
                for node in [x for x in nodes(law) if x._has_arrays]:
                    # Its parts no longer have the parameters that told the batch's apart.
                    vars(node)["_has_arrays"] = False
                    vars(node).update({"_prepared": {}} if isinstance(node, Total) else {})
            yield store["law"], store, np.concatenate(runs)

    def _by_law(self, planes: int, function: Callable[..., Any], like: Array, *arguments: Any) -> Array:
        """Return the planes of ``function(one law, its store, *its arguments)``, for a flat batch."""
        results = np.full((planes, like.size), np.nan)
        for law, store, indices in self._each_law(like.size) if like.size else ():
            if not np.isnan(law._support()[0]):
                for plane, values in zip(
                    results, function(law, store, *taken(arguments, indices)), strict=True
                ):
                    plane[indices] = values
        return results


def scaled(logs: Array) -> Scaled:
    """Return the numbers that have these logarithms."""
    is_finite = np.isfinite(logs)
    return Scaled(np.where(is_finite, 1.0, np.exp(logs)), np.where(is_finite, logs, 0.0))


def own_cumulants(unit: Array, moments: tuple[Array, ...]) -> list[Array]:
    """Return a part's cumulants in a unit, from the first of its mean, deviation, skewness and kurtosis."""
    mean, *rest = moments
    spread = rest[0] / unit if rest else 0.0
    # A law that is a single point has no skewness, and needs none.
    higher = (where(spread == 0, 0.0, x * spread**order) for order, x in enumerate(rest[1:], 3))
    return [mean / unit, spread * spread, *higher][: len(moments)]


def unit_of(*sizes: Array) -> Array:
    """Return about the greatest finite size. It is a power of two, so that nothing is rounded by it."""
    finite = (where(np.isfinite(x), abs(x), 0.0) for x in sizes)
    greatest = functools.reduce(np.maximum, finite)
    return np.ldexp(0.5, np.frexp(where(greatest > 0, greatest, 1.0))[1])


def _standardised(name: str, unit: Array, cumulants: list[Array]) -> Array:
    if name == "mean":
        return cumulants[0] * unit
    second = cumulants[1]
    if name in ("variance", "standard_deviation"):
        return second * unit * unit if name == "variance" else np.sqrt(second) * unit
    return cumulants[-1] / second / (np.sqrt(second) if name == "skewness" else second)


def _on_host(function: Callable[..., T], *arguments: Any) -> T:
    """Call a function of flat values on the CPU, and return its results where those are."""
    found: list[Array] = []
    each(lambda x, _: found.append(x), tuple(x for x in arguments if not isinstance(x, Composite)))
    if not (device := device_of((*found, *arrays_in(arguments[:1])))):
        return function(*arguments)
    moved = each(lambda x, _: moved_to("cpu", x), arguments)
    with computing_on("cpu"):
        results = function(*moved)
    result: T = each(lambda x, _: moved_to(device, x), results)
    return result
