"""Which element types can hold a law's draws."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from distlib.core.arrays import GREATEST_COUNT, Array
from distlib.core.backend import UPPER
from distlib.core.storage import FLOAT64, INT64, STORAGES, Storage
from distlib.dispatch.devices import device_of
from distlib.dispatch.domains import require
from distlib.dispatch.extents import Extent, extents_of
from distlib.dispatch.kernels import evaluate, in_doubles

if TYPE_CHECKING:
    from distlib.model.kernel_family import KernelFamily
    from distlib.model.univariate import UnivariateDistribution

NEGLIGIBLE = 1e-30
"""An unbounded law may be sampled into a type that it passes with less than this probability."""
_RARE, _REMOTE = 1e-13, 2.0**200


class DtypeRule:
    """What a class of laws asks of a sample's element type."""

    default: ClassVar[Storage]

    def needs_check(self, storage: Storage) -> bool:
        """Return whether only some parameters suit the type, or raise TypeError if none do."""
        raise NotImplementedError

    def check(self, law: Any, storage: Storage) -> None:
        """Raise ValueError unless the type holds the law's draws."""
        raise NotImplementedError

    def sizes(self, law: KernelFamily, xp: Any, values: list[Array]) -> list[Array]:
        """Return what a type must hold, besides the parameters' `values`, for `sure_to_hold`."""
        return []

    def sure_to_hold(self, law: KernelFamily, parameters: list[Extent], sizes: list[Extent]) -> Iterator[str]:
        """Yield the types that these extents show to suit, so that `sample` need not wait for a GPU."""
        return iter(())


class FloatRule(DtypeRule):
    """A continuous family's rule: the type must hold the parameters that are in the units of the draws.

    Those are the family's locations, its `scales`, and its `offsets`, which may be zero like a location but
    do not shift the law. Where no parameter is in those units, `typical` has words for a typical draw, and
    its formula.
    """

    default: ClassVar[Storage] = FLOAT64

    def __init__(
        self,
        offsets: tuple[str, ...] = (),
        scales: tuple[str, ...] = (),
        typical: tuple[str, Callable[..., Array]] | None = None,
    ) -> None:
        self.offsets, self.scales, self.typical = offsets, scales, typical

    def needs_check(self, storage: Storage) -> bool:
        """Refuse all but the floating-point types."""
        if not storage.greatest:
            raise TypeError(
                f"a continuous law's dtype must be float64, float32, float16 or bfloat16, got {storage.name}"
            )
        return storage is not FLOAT64

    def check(self, law: KernelFamily, storage: Storage) -> None:
        """Name the first parameter that is out of the type's range."""
        subjects: list[tuple[str, tuple[str, ...]]] = [(x, (x,)) for x in self._unscaled(law) + self.scales]
        subjects += [(self.typical[0], law._names)] if self.typical else []
        with law._in_doubles() as (xp, values):
            parameters = dict(zip(law._names, values, strict=True))
            verdicts = self._holds(law, storage, self.sizes(law, xp, values))
            for holds, (words, names) in zip(verdicts, subjects, strict=True):
                quoted = {name: parameters[name] for name in names}
                require(holds, f"{words} must be within the range of {storage.name}", **quoted)

    def sizes(self, law: KernelFamily, xp: Any, values: list[Array]) -> list[Array]:
        """Return the locations, the scales and the typical draw. One stands for what need not be held."""
        parameters, sizes = dict(zip(law._names, values, strict=True)), []
        for name in self._unscaled(law) + self.scales:
            size = parameters[name]
            sizes.append(xp.where(xp.isinf(size), 1.0, size) if law._domains[name].high == np.inf else size)
        if self.typical:
            sizes.append(self.typical[1](xp, *values))
        if sizes and not law.validate:
            invalid = xp.isnan(law.support_lower_bound)
            sizes = [xp.where(invalid, 1.0, size) for size in sizes]
        return sizes

    def sure_to_hold(self, law: KernelFamily, parameters: list[Extent], sizes: list[Extent]) -> Iterator[str]:
        """Yield the narrow types that hold both ends of each size."""
        ends = list(map(np.array, sizes))
        return (x for x in ("float32", "float16", "bfloat16") if np.all(self._holds(law, STORAGES[x], ends)))

    def _unscaled(self, law: KernelFamily) -> tuple[str, ...]:
        return law._locations + self.offsets

    def _holds(self, law: KernelFamily, storage: Storage, sizes: list[Array]) -> list[Array]:
        count = len(self._unscaled(law))
        locations, scales = sizes[:count], sizes[count:]
        return [abs(x) <= storage.greatest for x in locations] + [
            (x >= storage.least_positive) & (x <= storage.greatest) for x in scales
        ]


class CountRule(DtypeRule):
    """A discrete family's rule: the type must hold the support, or all but a `NEGLIGIBLE` tail.

    `reach` bounds every element's draws, given each parameter's `Extent`. So few calls look at each.
    By default it is the family's support.
    """

    default: ClassVar[Storage] = INT64

    def __init__(
        self, reach: Callable[..., tuple[float, float]] | None = None, *, unbounded: bool = False
    ) -> None:
        self.reach, self.unbounded = reach, unbounded

    def needs_check(self, storage: Storage) -> bool:
        """Only a bounded family always fits int64."""
        return storage is not INT64 or self.unbounded

    def check(self, law: KernelFamily, storage: Storage) -> None:
        """Look at each element, unless their reach is enough."""
        if _holds_counts(storage, *self._bounds(law)):
            return
        # Comparisons are written so that invalid elements, which give NaN, pass.
        rule, greatest = _count_rule(storage, self.unbounded), min(storage.greatest_whole, GREATEST_COUNT)
        if self.unbounded:
            with in_doubles(law.sf(float(greatest))) as (_, (beyond,)):
                require(~(beyond >= NEGLIGIBLE), rule, **law._parameters())
        else:
            with in_doubles(law.support_lower_bound, law.support_upper_bound) as (_, (low, high)):
                outside = (low < float(storage.least_whole)) | (high > float(greatest))
                require(~outside, rule, **law._parameters())

    def sure_to_hold(self, law: KernelFamily, parameters: list[Extent], sizes: list[Extent]) -> Iterator[str]:
        """Yield the types that hold the reach."""
        low, high = self._reach(law, parameters)
        if self.unbounded:
            # These tails are monotone in each parameter, so some combination of extremes has the longest.
            operands = math.nextafter(NEGLIGIBLE, 0), *np.ix_(*parameters)
            high = evaluate(law._kernels["Quantile"], UPPER, operands, ("q", *law._names)).max()
        return (name for name, storage in STORAGES.items() if _holds_counts(storage, low, high))

    def _reach(self, law: KernelFamily, extents: list[Extent]) -> tuple[float, float]:
        if self.reach:
            return self.reach(*extents)
        named, (low, high) = dict(zip(law._names, extents, strict=True)), law._family_support.widest
        return (
            named[low].least if isinstance(low, str) else low,
            named[high].greatest if isinstance(high, str) else high,
        )

    def _bounds(self, law: KernelFamily) -> tuple[float, float]:
        if 0 in law.batch_shape:
            return 0, 0
        if not law.batch_shape and not device_of(law._operands):
            extents = [Extent(x, x) for x in law._operands]
        else:
            with law._in_doubles() as (_, values):
                extents = extents_of(values)
        try:
            return self._reach(law, extents)
        except (ValueError, ZeroDivisionError):
            # Only invalid elements, left unchecked, get here.
            return np.nan, np.nan


class QuartileRule(FloatRule):
    """The rule for any other continuous law: the type must hold its quartiles."""

    def check(self, law: UnivariateDistribution, storage: Storage) -> None:
        """Refuse quartiles that overflow, or that both underflow."""
        first, third = law.ppf(0.25), law.isf(0.25)
        with in_doubles(first, third) as (xp, quartiles):
            size = xp.maximum(*map(abs, quartiles))
            outside = (size > storage.greatest) | (size < storage.least_positive)
            require(
                ~outside,
                f"the quartiles must be within the range of {storage.name}",
                first=first,
                third=third,
            )


class RangeRule(FloatRule):
    """The rule for a law with atoms, whose quartiles may all be 0: the type must hold its middle.

    Where that is 0, the draws that are not must not all underflow.
    """

    def check(self, law: UnivariateDistribution, storage: Storage) -> None:
        """Refuse quartiles that overflow, and a law that the type would round to 0 wherever it is not."""
        first, third, least = law.ppf(0.25), law.isf(0.25), storage.least_positive
        tails = law.cdf(-least), law.sf(least), law.cdf(-5e-324), law.sf(0.0)
        with in_doubles(first, third, *tails) as (xp, (low, high, below, above, negative, positive)):
            outside = xp.maximum(abs(low), abs(high)) > storage.greatest
            require(
                ~(outside | (below + above < (negative + positive) / 4)),
                f"the quartiles must be within the range of {storage.name}",
                first=first,
                third=third,
            )


class TailRule(DtypeRule):
    """The rule for any other discrete law: the type must hold all but a `NEGLIGIBLE` tail on each side.

    That would refuse every type to a tail that falls as a low power, so the widest ones are let off, as the
    zeta law's are.
    """

    default: ClassVar[Storage] = INT64

    def needs_check(self, storage: Storage) -> bool:
        """Any type may do."""
        return True

    def check(self, law: UnivariateDistribution, storage: Storage) -> None:
        """Quote the probability of a draw that would not fit."""
        greatest = float(min(storage.greatest_whole, GREATEST_COUNT))
        with in_doubles(law._end(0), law._end(1)) as (_, (low, high)):
            if ((low >= float(max(storage.least_whole, -GREATEST_COUNT))) & (high <= greatest)).all():
                return
        before = max(storage.least_whole - 1, -GREATEST_COUNT - 2)
        tails = law.cdf(float(before)), law.sf(greatest)
        with in_doubles(*tails) as (_, (below, above)):
            beyond = below + above
            if not (is_past := beyond >= NEGLIGIBLE).any():
                return
        rule = f"{_count_rule(storage, True)}, but for a probability below 1e-30"
        if greatest == GREATEST_COUNT:
            with in_doubles(law.logcdf(-_REMOTE), law.logsf(_REMOTE), below) as (xp, (low, high, below)):
                is_heavy = (xp.maximum(low, high) > -1e3) & ((below < NEGLIGIBLE) | (storage.least_whole < 0))
                is_past = is_past & ~(is_heavy & ((beyond < _RARE) | (storage is FLOAT64)))
                rule += ", or 1e-13 in a power-law tail (ask for dtype='float64')" * bool(is_heavy.any())
        with in_doubles(beyond):
            require(~is_past, rule, p=beyond)


def _count_rule(storage: Storage, unbounded: bool) -> str:
    if storage.greatest_whole >= GREATEST_COUNT and unbounded:
        return "draws must stay below 2**53, where counts stop being exact"
    return f"draws must fit {storage.name}, from {storage.least_whole} to {storage.greatest_whole}"


def _holds_counts(storage: Storage, low: float, high: float) -> bool:
    return storage.least_whole <= low <= high <= min(storage.greatest_whole, GREATEST_COUNT)
