"""The sum of a random number of independent draws from a law."""

import functools
import math
from typing import Any, cast

import numpy as np

from distlib.aggregate.law import Aggregate
from distlib.core.arrays import Array, is_lazy
from distlib.core.cached import cached
from distlib.derived import closed_forms
from distlib.derived.aggregated import Aggregated, MixedAggregated
from distlib.derived.terms import MOST_TERMS, sum_of_terms
from distlib.derived.total import own_cumulants, unit_of
from distlib.dispatch.domains import Domain, require
from distlib.dispatch.kernels import in_doubles
from distlib.distributions.uniform_discrete import UniformDiscreteDistribution
from distlib.flat.arrays import clipped, where
from distlib.flat.chunks import Place
from distlib.flat.law import Ends
from distlib.flat.scaled import Tail
from distlib.model.continuous import ContinuousDistribution
from distlib.model.discrete import DiscreteDistribution
from distlib.model.distribution import Distribution
from distlib.model.primitives import Form
from distlib.model.structure import hull
from distlib.model.univariate import UnivariateDistribution
from distlib.numerics import anchored, decimals
from distlib.numerics.estimates import Estimate
from distlib.parameters.declaration import family, part
from distlib.parameters.parametrized import labelled, shortly, taken_in
from distlib.parameters.tree import first_generator

_RARE = 1e-13
_TERMS = Domain("a whole number from 0 to 2**28", 0, MOST_TERMS, whole=True)
# The support and the corners are given one by one for sums of up to so many terms.
_FEW = 4


def compound(law: UnivariateDistribution, count: Any) -> UnivariateDistribution:
    """Do the work of `UnivariateDistribution.compound`."""
    given, has_terms = {}, False
    if not isinstance(count, Distribution):
        given, number = {"count": count}, count
        if not is_lazy(count):
            with in_doubles(number := taken_in("count", count, _TERMS)) as (_, (n,)):
                has_terms = bool((n > 0).all())
        count = UniformDiscreteDistribution(None, number, number)
    elif not (isinstance(count, DiscreteDistribution) and count._is_on_integers):
        if not isinstance(count, DiscreteDistribution):
            raise TypeError(f"count must be a discrete distribution or a whole number, got {count!r}")
        cast(Any, count)._require(lambda x: np.floor(x) == x, "whole numbers to be a count")
    kind: type[Compound] = MixedCompound
    if law._is_on_integers:
        kind = DiscreteCompound
    elif has_terms and not (law._is_discrete or law._is_mixed):
        kind = ContinuousCompound
    return labelled(made := kind(first_generator(None, (law, count)), law, count), made._labels, **given)


@family
class Compound(Aggregated):
    """What `UnivariateDistribution.compound` gives. It shares its base's generator, or else its count's."""

    base: UnivariateDistribution = part()
    count: UnivariateDistribution = part()

    def __repr__(self) -> str:
        count = self.count
        is_fixed = type(count) is UniformDiscreteDistribution and shortly(count.low) == shortly(count.high)
        return f"{self.base!r}.compound({shortly(cast(Any, count).low) if is_fixed else repr(count)})"

    def _term_and_count(self) -> tuple[UnivariateDistribution, UnivariateDistribution]:
        return self.base, self.count

    def _check_whole(self) -> None:
        with in_doubles(least := self.count._end(0), beyond := self.count.sf(MOST_TERMS)) as (_, (low, p)):
            require(~(low < 0), "count must not be negative", least=least)
            require(~(p >= _RARE), "count must be at most 2**28, but for a probability below 1e-13", p=beyond)

    def _draw(self, place: Place) -> Array:
        totals = sum_of_terms(self.base, self.count._draw(place.substream(0)), place.substream(1))
        # Rounding may take a sum of many terms at an end just past their multiple.
        return clipped(totals, *self._support())

    def _closed_forms(self) -> list[Form]:
        low, high = self.count._support()
        if self._is_mixed or type(self.count) is not UniformDiscreteDistribution:
            return []
        return closed_forms.repeated(self.base._closed_forms(), where(low == high, low, np.nan))

    def _cumulants(self, *parts: tuple[Array, ...]) -> tuple[Array, list[Array]]:
        unit = unit_of(*parts[0][:2])
        x, n = (
            [*own_cumulants(size, moments), 0.0, 0.0, 0.0]
            for size, moments in zip((unit, 1.0), parts, strict=True)
        )

        def times(a: Array, b: Array) -> Array:
            # With no terms, or no spread in their number, it does not matter what the other factor is.
            return where((a == 0) | ((b == 0) & (a == a)), 0.0, a * b)

        # The count's cumulant generating function, at the term's.
        by_order = [
            [x[0]],
            [x[1], x[0] * x[0]],
            [x[2], 3 * x[0] * x[1], x[0] ** 3],
            [x[3], 4 * x[0] * x[2] + 3 * x[1] * x[1], 6 * x[0] * x[0] * x[1], x[0] ** 4],
        ]
        return unit, [sum(map(times, n, terms)) for terms in by_order[: len(parts[0])]]

    def _support_intervals(self) -> list[Ends]:
        return self._known_intervals

    @cached
    def _known_intervals(self) -> list[Ends]:
        (low, high), (least, most) = self._ends_without_zeros(), self.count._support()
        # With zeros among the terms, any number of the others up to the count is possible.
        least = where(self.base._mass(0 * np.sign(low)).is_zero(), least, 0 * least)

        times = decimals.times if self._is_mixed else np.multiply

        def spanned(first: Array, last: Array) -> Ends:
            ends = [
                where((n == 0) | (x == 0), 0.0, times(n, x)) + 0 * (least + np.sign(x))
                for x in (low, high)
                for n in (first, last)
            ]
            span: Ends = where(
                first > most, (np.inf, -np.inf), (np.minimum(*ends[:2]), np.maximum(*ends[2:]))
            )
            return span

        spans = [*(spanned(least + i, least + i) for i in range(_FEW)), spanned(least + _FEW, most)]
        for i in range(_FEW):
            (a, b), (c, d) = spans[i : i + 2]
            meet = (c <= b) & (a <= d)
            spans[i : i + 2] = where(meet, ((np.inf, -np.inf), hull(spans[i : i + 2])), ((a, b), (c, d)))
        return spans

    def _ends_without_zeros(self) -> Ends:
        """Return the ends of the base's support, which may have a gap between its zeros and the rest."""
        low, high = self.base._support()
        starts = [where((a <= b) & (b != 0), a, np.inf) for a, b in self.base._support_intervals()]
        first = functools.reduce(np.minimum, starts)
        return where((low == 0) & (first < np.inf), first, low), high

    def _tail_indices(self) -> Ends:
        (low, high), counted = self.base._tail_indices(), self.count._tail_indices()[1]
        first, last = self.base._support()
        return where(first < 0, np.minimum(low, counted), low), where(
            last > 0, np.minimum(high, counted), high
        )

    def _landmarks(self, level: Tail) -> list[Array]:
        # A lone term shows all its own features.
        return [*super()._landmarks(level), *self.base._landmarks(level)]

    def _corners(self) -> list[Array]:
        count = math.prod(self.batch_shape)
        own = anchored.distinct_columns([*self.base._corners(), 0.0], count).T[:16]
        sums = own
        for _ in range(2):
            sums = anchored.distinct_columns([(sums[:, None] + own).reshape(-1, count)], count).T[:64]
        return [*self._support(), sums]


@family
class DiscreteCompound(Compound, DiscreteDistribution):
    """A sum of draws from a law on the integers."""


@family
class ContinuousCompound(Compound, ContinuousDistribution):
    """A sum of a fixed number of draws that have a density.

    Where their support has an end, so has the sum's, and it is measured from there to resolve that tail.
    """

    def _from_ends(self, store: dict[str, Any], x: Array, lo: Array, ask: Any, *arguments: Array) -> Estimate:
        if "ends" not in store:
            (low, high), n = self.base._support(), self.count._support()[0]
            first, middle, third = self.base._quantile(Tail(np.array([0.25, 0.5, -0.25])))
            is_near = abs(np.array([low, high]) - middle) < 64 * (third - first)
            store["ends"] = n * low, n * high, n * middle, is_near
        *ends, middle, is_near = store["ends"]
        sides = np.where(is_near[1] & ((x > middle) | ~is_near[0]), 1, 0 if is_near[0] else -1)
        found = np.empty((2, x.size))
        for side in np.unique(sides).tolist():
            at = np.flatnonzero(sides == side)
            y = x[at] if side < 0 else abs((x[at] - ends[side]) + np.broadcast_to(lo, x.shape)[at])
            flipped = (upper[at] != (side == 1) for upper in arguments)
            found[:, at] = ask(self._aggregate(store, None if side < 0 else side), y, *flipped)
        return Estimate(*found)

    def _density_of_one(self, store: dict[str, Any], x: Array, lo: Array) -> Estimate:
        return self._from_ends(store, x, lo, Aggregate.density)

    def _side_of_one(self, store: dict[str, Any], x: Array, lo: Array, upper: Array) -> Estimate:
        return self._from_ends(store, x, lo, Aggregate.side, upper)


@family
class MixedCompound(Compound, MixedAggregated):
    """A sum that has an atom at 0 if it may have no terms, and others if its terms have any."""
