"""The sum of two independent laws."""

import functools
import itertools
import math
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any, ClassVar, cast

import numpy as np

from distlib.core.arrays import Array
from distlib.core.cached import cached
from distlib.derived import closed_forms, sum_losses
from distlib.derived.affine import Affine
from distlib.derived.total import Total, own_cumulants, scaled, unit_of
from distlib.derived.views import on_line
from distlib.flat.arrays import patched, where
from distlib.flat.chunks import Place
from distlib.flat.law import Ends, FlatLaw
from distlib.flat.losses import Losses
from distlib.flat.scaled import Scaled, Tail
from distlib.flat.wide import Point, Span
from distlib.model.continuous import ContinuousDistribution
from distlib.model.discrete import DiscreteDistribution
from distlib.model.mixed import MixedDistribution
from distlib.model.primitives import Form
from distlib.model.univariate import UnivariateDistribution
from distlib.numerics import anchored, decimals, doubt, solver
from distlib.numerics.atoms import neighbours_among, neighbours_among_sums
from distlib.numerics.convolution import Query, convolved
from distlib.numerics.estimates import NOTHING, Estimate
from distlib.numerics.interpolant import Interpolant, Memo
from distlib.numerics.interpolation import from_tails, gauss_integral
from distlib.parameters.declaration import family, part
from distlib.parameters.tree import first_generator

_PAIR_ACCURACY, _MOST_IN_A_ROW = 1e-8, 4
# A sum with more corners than this is smooth enough at them for adaptive panels. Atoms are another matter.
_MOST_CORNERS, _MOST_INTERVALS, _MOST_ATOMS, _MOST_ANCHORS = 64, 16, 2**22, 2**10

IS_TERM: ContextVar[bool] = ContextVar("is_term", default=False)
"""Whether the laws that are being asked are terms of a longer sum, which asks at very many points."""


def add(
    first: UnivariateDistribution, second: UnivariateDistribution, validate: bool = True
) -> UnivariateDistribution:
    """Return the law of the sum of a draw from each."""
    from distlib.derived import pooled

    is_pooled = pooled.can_pool(first, second)
    kind: type[Sum] = pooled.MixedPooled if is_pooled else MixedSum
    if first._is_on_integers and second._is_on_integers:
        kind = pooled.DiscretePooled if is_pooled else DiscreteSum
    elif not all(law._is_discrete or law._is_mixed for law in (first, second)):
        kind = ContinuousSum
    return kind(first_generator(None, (first, second)), first, second, validate=validate)


def as_term(compute: Callable[[], Any]) -> Any:
    """Return ``compute()``, during which `IS_TERM` is set."""
    token = IS_TERM.set(True)
    try:
        return compute()
    finally:
        IS_TERM.reset(token)


@family
class Sum(Total):
    """What ``x + y`` gives. It draws from the generator of the first of the two that has one."""

    first: UnivariateDistribution = part()
    second: UnivariateDistribution = part()

    _is_one_term: ClassVar[bool] = False
    """Whether a longer sum does better not to take it apart."""

    def __repr__(self) -> str:
        second = self.second
        if isinstance(second, Affine) and second._is_negation:
            return f"({self.first!r} - {second.base!r})"
        return f"({self.first!r} + {second!r})"

    def _draw(self, place: Place) -> Array:
        return self._added(self.first._draw(place.substream(0)), self.second._draw(place.substream(1)))

    def _added(self, a: Array, b: Array) -> Array:
        return decimals.plus(a, b) if self._is_mixed else a + b

    def _closed_forms(self) -> list[Form]:
        return self._forms

    @cached
    def _forms(self) -> list[Form]:
        # These keep their own, so that the recursion stays shallow.
        for inner in self._deep_parts():
            inner._closed_forms()
        return closed_forms.added(self.first._closed_forms(), self.second._closed_forms())

    def _cumulants(self, *parts: tuple[Array, ...]) -> tuple[Array, list[Array]]:
        unit = unit_of(*(x for moments in parts for x in moments[1:2])) if len(parts[0]) > 1 else 1.0
        return unit, [a + b for a, b in zip(*(own_cumulants(unit, x) for x in parts), strict=True)]

    def _support_intervals(self) -> list[Ends]:
        return self._known_intervals

    @cached
    def _known_intervals(self) -> list[Ends]:
        for inner in self._deep_parts():
            inner._support_intervals()
        own, others = self.first._support_intervals(), self.second._support_intervals()
        if len(own) * len(others) > _MOST_INTERVALS:
            own, others = [self.first._support()], [self.second._support()]
        return [
            where((a > b) | (c > d), (np.inf, -np.inf), (self._added(a, c), self._added(b, d)))
            for (a, b), (c, d) in itertools.product(own, others)
        ]

    def _tail_indices(self) -> Ends:
        low, high = map(np.minimum, self.first._tail_indices(), self.second._tail_indices())
        return low, high

    def _corners(self) -> list[Array]:
        return self._known_corners

    @cached
    def _known_corners(self) -> list[Array]:
        own, others = (law._rough_spots() for law in self._pair)
        sums = self._pairwise(own, others, _MOST_ANCHORS)
        is_rough = not (self.first._is_approximate or self.second._is_approximate)
        return [*self._support(), *(x for x in sums if is_rough or len(x) <= _MOST_CORNERS)]

    def _pairwise(self, own: list[Array], others: list[Array], most: int) -> list[Array]:
        """Return a stack of the distinct sums of one point of each, unless there are too many."""
        count = math.prod(self.batch_shape)
        a, b = (anchored.distinct_columns(x, count).T for x in (own, others))
        if len(a) * len(b) > most:
            return []
        return [anchored.distinct_columns([self._added(a[:, None], b).reshape(-1, count)], count).T]

    @cached
    def _pair(self) -> tuple[UnivariateDistribution, UnivariateDistribution]:
        """Two laws with the same sum. A long run of terms is halved, so that it nests less deeply."""
        terms, waiting = [], [self.second, self.first]
        while waiting:
            law = waiting.pop()
            if (
                isinstance(law, Sum)
                and not law._is_one_term
                and (law._closed is None or np.isnan(law._closed._support()[0]).any())
            ):
                waiting += law.second, law.first
            else:
                terms.append(law)
        if len(terms) <= _MOST_IN_A_ROW:
            return self.first, self.second

        # Runs of equal terms share what is prepared for them.
        kinds = [i if law._has_arrays else terms.index(law) for i, law in enumerate(terms)]

        def joined(start: int, end: int) -> UnivariateDistribution:
            if end - start == 1:
                return terms[start]
            total: Any = add(joined(start, middle := (start + end) // 2), joined(middle, end), validate=False)
            store = self._prepared.setdefault(repr(kinds[start:end]).encode(), {})
            vars(total).update(_pair=(total.first, total.second), _prepared=store)
            return cast(Sum, total)

        return joined(0, len(terms) // 2), joined(len(terms) // 2, len(terms))

    @cached
    def _middles(self) -> list[Array]:
        half = Tail(np.full(math.prod(self.batch_shape), 0.5))
        return [law._rough_quantile(half)[0] for law in self._pair]

    def _guess(self, level: Tail) -> Array:
        # Distances from the middle add in squares for normal laws, and nearly so for heavy tails.
        middles, (low, high) = self._middles, self._support()
        own, others = (law._rough_quantile(level)[0] for law in self._pair)
        away = np.copysign(np.hypot(own - middles[0], others - middles[1]), level.factor)
        # Towards a finite end, each must be near its own.
        is_bounded = np.isfinite(where(level.is_upper, high, low)) & (level.small.value() < 1e-4)
        return where(is_bounded, own + others, sum(middles) - away)

    def _convolved(self, query: Query) -> Estimate:
        """Add up the sums of each pair of components, so that every mixture is taken apart."""

        def total() -> Estimate:
            found = NOTHING
            for (p, first), (q, second) in itertools.product(*(law._components() for law in self._pair)):
                if np.any(p * q != 0):
                    outer, inner = sorted((first, second), key=_ease)
                    inner = cast(FlatLaw, on_line(cast(UnivariateDistribution, inner)))
                    found = found.plus(convolved(outer, inner, query), p * q)
            return found

        return cast(Estimate, as_term(total))

    def _judged(self, found: Estimate) -> Scaled:
        is_pair = not (self.first._is_approximate or self.second._is_approximate or IS_TERM.get())
        return scaled(doubt.doubted(*found, _PAIR_ACCURACY if is_pair else doubt.ACCURACY))

    def _estimated_density(self, x: Point, is_mass: bool) -> Scaled:
        name = "_log_masses" if is_mass else "_log_densities"
        return self._judged(self._looked_up(name, x) if IS_TERM.get() else getattr(self, name)(x))

    def _estimated_tail(self, x: Point) -> Tail:
        odds, errors = self._looked_up("_log_odds", x) if IS_TERM.get() else self._log_odds(x)
        small = Estimate(-abs(odds) - np.log1p(np.exp(-abs(odds))), errors)
        return Tail(*self._judged(small)).mirrored(odds > 0)

    def _estimated_interval(self, span: Span) -> Scaled:
        def narrow(law: Sum, span: Span) -> Scaled:
            return law._judged(law._convolved(Query("interval", span.end, False, span.start, span.length)))

        def by_density(law: Sum, span: Span) -> Scaled:
            return gauss_integral(
                lambda t: law._density_at(span.start.minus(Point(-t * span.length))), span.length
            )

        def of_term(law: Sum, span: Span) -> Scaled:
            # A difference of interpolated tails keeps enough digits, unless the interval is very narrow.
            tails = law._tail_at(span.start), law._tail_at(span.end)
            mass = tails[0].mass_to(tails[1])[0]
            is_narrow = ~(mass.over(tails[0].small).value() > 1e-3)
            rule = narrow if law._is_discrete or law._is_mixed else by_density
            found = patched(mass, is_narrow, rule, law, span)
            # The rule's nodes may all miss a sliver of the support, and the difference then shows that.
            shares = [x.over(tails[0].small).value() for x in (mass, found)]
            return cast(Scaled, where(abs(shares[0] - shares[1]) > 1e-8, mass, found))

        return from_tails(self, span, of_term if IS_TERM.get() else narrow)

    @cached
    def _has_losses(self) -> bool:
        """Whether both terms have losses, and one is so costly that integrating the sum would be slow."""
        pair = self.first, self.second
        return (
            not self._is_discrete
            and any(law._is_approximate for law in pair)
            and all(law._has_losses and not law._is_on_integers and not isinstance(law, Sum) for law in pair)
        )

    def _losses(self, x: Array) -> Losses:
        def of_one(law: Sum, store: dict[str, Any], x: Array) -> Losses:
            pair = law.first, law.second
            sides = [sum_losses.areas(*pair, z) if np.isfinite(z) else np.maximum([z, -z], 0) for z in x]
            mean = sum(one._losses(np.zeros(1)).mean for one in pair)
            below, above = np.transpose(sides)
            return Losses.of_areas(x, below, above, mean)

        return cast(Losses, as_term(lambda: self._losses_by(of_one, x)))

    def _log_densities(self, x: Point) -> Estimate:
        return self._convolved(Query("density", x))

    def _log_masses(self, x: Point) -> Estimate:
        return self._convolved(Query("mass", x))

    def _log_odds(self, x: Point) -> Estimate:
        """Return the logarithm of P(X <= x) over P(X > x), from which both follow with all their digits."""

        def side(law: Sum, x: Point, upper: Array) -> tuple[Array, Array, Array]:
            logs, errors = law._convolved(Query("side", x, upper != 0))
            return np.minimum(logs, 0), errors, upper

        upper = (x.hi > sum(self._middles)) * 1.0
        found = side(self, x, upper)
        logs, errors, upper = patched(found, found[0] > -0.1, side, self, x, 1 - upper)
        odds = logs - np.log1p(-np.exp(logs))
        return Estimate(np.where(upper, -odds, odds), errors)

    def _looked_up(self, name: str, x: Point) -> Estimate:
        def from_table(law: Sum, store: dict[str, Any], x: Point) -> Estimate:
            if name not in store:
                store[name] = law._table(name)
            return cast(Estimate, store[name].at(x))

        return Estimate(*self._by_law(2, from_table, x.hi, x))

    def _table(self, name: str) -> Interpolant | Memo:
        """Return what stands in for one of the functions above, for one law."""

        def function(x: Point) -> Estimate:
            found, shaken = doubt.twice(functools.partial(getattr(self, name), x))
            change = (
                0.0
                if shaken is None
                else np.where(found.logs == shaken.logs, 0, abs(shaken.logs - found.logs))
            )
            return Estimate(found.logs, found.errors + change)

        if name == "_log_masses" or self._is_discrete:
            return Memo(function)
        rungs = anchored.rungs_of(self, 1)[0]
        anchors = anchored.distinct_columns([*self._corners(), *self._atoms(), rungs[0]], 1)[0]
        if anchors.size > _MOST_ANCHORS:
            return Memo(function)
        support = np.array(self._support(), float)
        low, high = min(rungs.min(), anchors[0]), max(rungs.max(), anchors[-1])
        ends = np.where(np.isfinite(support), support, [low - (high - low) / 8, high + (high - low) / 8])
        return Interpolant(function, anchors, ends, rungs)


def _ease(law: FlatLaw) -> tuple[bool, ...]:
    """Order two laws so that the outer comes first: the one whose values are best summed."""
    return not law._is_table, not law._is_discrete, not law._has_only_listed_atoms, law._is_approximate


@family
class ContinuousSum(Sum, ContinuousDistribution):
    """A sum in which a term has a density."""

    def _log_densities(self, x: Point) -> Estimate:
        def limit(law: ContinuousSum, x: Point, inwards: Array) -> Estimate:
            near, far = (Sum._log_densities(law, x.minus(Point(-inwards * 2.0**-n))) for n in (40, 34))
            rise = near.logs - far.logs
            is_constant = abs(rise) < 1e-6
            logs = np.where(is_constant, near.logs, np.where(rise > 0, np.inf, -np.inf))
            return Estimate(logs, np.where(is_constant, near.errors, 0.0))

        # At an end there is nothing to integrate over, but two poles may still leave a density there.
        found, (low, high) = super()._log_densities(x), self._support()
        is_end = ((x.hi == low) | (x.hi == high)) & (x.lo == 0)
        return patched(found, is_end, limit, self, x, sum(self._middles) - x.hi) if is_end.any() else found


@family
class DiscreteSum(Sum, DiscreteDistribution):
    """A sum of laws on the integers."""


@family
class MixedSum(Sum, MixedDistribution):
    """A sum of laws that both have atoms. Its own lie at the sums of theirs, as decimals.py adds them."""

    def _atoms(self) -> list[Array]:
        return self._known_atoms

    @cached
    def _known_atoms(self) -> list[Array]:
        own, others = (on_line(law)._atoms() for law in self._pair)
        if not (atoms := self._pairwise(own, others, _MOST_ATOMS)):
            raise ValueError(
                f"this needs a list of the sum's atoms, of which there may be at most {_MOST_ATOMS:,}"
            )
        return atoms

    def _terms_atoms(self, store: dict[str, Any]) -> list[Array]:
        """Return the atoms of each of one law's `_pair`, in order."""
        if "atoms" not in store:
            store["atoms"] = [anchored.distinct_columns(on_line(law)._atoms(), 1)[0] for law in self._pair]
        return cast(list[Array], store["atoms"])

    def _solved(self, level: Tail, start: Array, bracket: Ends | None = None) -> Array:
        """Count the steps of two lattices, where a search of the doubles would take far more tails."""

        def of_one(law: MixedSum, store: dict[str, Any], level: Tail, start: Array) -> list[Array]:
            if not (step := decimals.step_of(np.concatenate(law._terms_atoms(store)))):
                return [MixedDistribution._solved(law, level, start)]

            def is_reached(count: Array, level: Tail) -> Array:
                excess = law._tail(count * step[0] / step[1]).side(level.is_upper).over(level.small).log()
                return where(level.is_upper, excess <= 0, excess >= 0)

            guess, low, high = (np.rint(x * step[1] / step[0]) for x in (start, *law._support()))
            return [solver.least_count(is_reached, (level,), guess, low, high) * step[0] / step[1]]

        if not all(law._has_only_listed_atoms for law in self._pair):
            return super()._solved(level, start, bracket)
        return self._by_law(1, of_one, start, level, start)[0]

    def _atoms_about(self, x: Array) -> Ends:
        def of_one(law: MixedSum, store: dict[str, Any], x: Array) -> Ends:
            own, others = law._terms_atoms(store)
            if own.size * others.size > _MOST_ATOMS:
                return neighbours_among_sums(own, others, x)
            return neighbours_among(law._atoms()[0][:, 0], x)

        def of_each(law: MixedSum, x: Array) -> Ends:
            before, after = law._by_law(2, of_one, x, x)
            return before, after

        return self._either(of_each, of_each, x, x)
