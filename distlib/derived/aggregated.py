"""Gives a batch of compound laws the estimates that `distlib.aggregate` makes for each one."""

import math
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike

from distlib.aggregate.areas import area
from distlib.aggregate.counts import Counts
from distlib.aggregate.law import Aggregate
from distlib.aggregate.severity import Severity
from distlib.core.arrays import Array, Values
from distlib.core.cached import cached
from distlib.core.tracing import untraced
from distlib.derived.closed_forms import with_rule
from distlib.derived.sum import as_term
from distlib.derived.total import Total, scaled
from distlib.dispatch.domains import NOT_NAN, PROBABILITY
from distlib.dispatch.intake import to_host
from distlib.dispatch.kernels import in_doubles
from distlib.distributions.binomial import BinomialDistribution
from distlib.flat.arrays import patched, where
from distlib.flat.chunks import elementwise
from distlib.flat.law import Ends
from distlib.flat.losses import Losses
from distlib.flat.scaled import Scaled, Tail
from distlib.flat.wide import Point, Span
from distlib.model.mixed import MixedDistribution
from distlib.model.resolution import resolved
from distlib.model.univariate import UnivariateDistribution
from distlib.numerics import doubt
from distlib.numerics.atoms import neighbours_among
from distlib.numerics.decimals import ROUNDING
from distlib.numerics.estimates import Estimate
from distlib.numerics.interpolation import gauss_integral

_MOST_STEPS = 2**21


class Aggregated(Total):
    """A sum whose functions are those of a compound law.

    A method whose name ends in ``of_one`` serves one law of the batch. It takes that law's ``store``, a dict
    that keeps what has been prepared for it.
    """

    def _term_and_count(self) -> tuple[UnivariateDistribution, UnivariateDistribution]:
        """Return the laws of one term and of their number, for one law."""
        raise NotImplementedError

    @untraced
    def limited_mean(self, limit: ArrayLike) -> Values:
        """Return the mean of ``min(X, limit)``, from the area under the tails."""

        def of_one(law: Aggregate, limit: Array) -> Array:
            negative = np.minimum(limit, 0)
            return (
                negative
                + area(law, np.zeros_like(limit), np.maximum(limit, 0), True)
                - area(law, np.full_like(limit, -np.inf), negative, False)
            )

        if self._is_closed:
            return super().limited_mean(limit)
        return self._by_areas("limited mean", of_one, limit=self._operand("limit", limit, NOT_NAN))

    @untraced
    def crps(self, y: ArrayLike) -> Values:
        """Return the continuous ranked probability score, from the areas under the tails' squares."""

        def of_one(law: Aggregate, y: Array) -> Array:
            x, far = np.where(np.isinf(y), law.middle, y), np.full_like(y, np.inf)
            return np.where(np.isinf(y), np.inf, area(law, -far, x, False, 2) + area(law, x, far, True, 2))

        if self._is_closed:
            return super().crps(y)
        return self._by_areas("crps", of_one, y=self._operand("y", y, NOT_NAN))

    @cached
    def _has_losses(self) -> bool:
        return True

    def _losses(self, x: Array) -> Losses:
        """Return the areas, which serve the laws that are made from this one, such as a layer of it."""

        def of_one(law: Aggregated, store: dict[str, Any], x: Array) -> tuple[Array, ...]:
            aggregate = law._aggregate(store)
            steps, far = np.append(x / of_steps(aggregate, 1.0), 0), np.full(x.size + 1, np.inf)
            finite = np.where(np.isinf(steps), np.nan, steps)
            below, above = area(aggregate, -far, finite, False), area(aggregate, finite, far, True)
            mean = of_steps(aggregate, above[-1] - below[-1])
            below, above = (
                np.where(np.isinf(x), np.maximum(sign * x, 0), of_steps(aggregate, side[:-1]))
                for sign, side in ((1, below), (-1, above))
            )
            return Losses.of_areas(x, below, above, mean)

        return cast(Losses, as_term(lambda: self._losses_by(of_one, x)))

    @property
    def _is_closed(self) -> bool:
        """Whether every element has a closed form, which is more accurate than its areas would be."""
        ends = elementwise(lambda law: np.nan if law._closed is None else law._closed._support()[0], self)
        return not np.isnan(to_host(ends)).any()

    @untraced
    def expected_shortfall(self, level: ArrayLike) -> Values:
        """Return the mean of the quantile function from `level`, which is from 0 to 1, to 1."""

        def of_one(law: Aggregate, x: Array, level: Array) -> Array:
            # The ends of the range of levels need no area.
            start = np.where((level > 0) & (level < 1), x, np.nan)
            return x + area(law, start, start + np.inf, True) / (1 - level)

        def shortfall() -> Array:
            quantile = self.ppf(levels)
            inside = self._by_areas("", of_one, x=quantile, level=levels)
            with in_doubles(levels, quantile, self.mean, inside) as (xp, (q, x, mean, found)):
                return xp.where(q == 0, mean, xp.where((q == 1) | (x == np.inf), x, found))[()]

        if self._is_closed:
            return super().expected_shortfall(level)
        levels = self._operand("level", level, PROBABILITY)
        return resolved("expected shortfall", (self,), shortfall)

    def _by_areas(self, name: str, function: Any, **named: Array) -> Values:
        """Return ``function(aggregate, points in its steps, *the rest)`` as a length, for each law."""

        def of_one(law: Aggregated, store: dict[str, Any], x: Array, *rest: Array) -> list[Array]:
            aggregate = law._aggregate(store)
            return [of_steps(aggregate, function(aggregate, x / of_steps(aggregate, 1.0), *rest))]

        def flat(law: Aggregated, *operands: Array) -> Array:
            return law._asked(1, of_one, *operands)[0]

        return resolved(name, (self,), lambda: elementwise(flat, self, host_chunk=2**10, **named))

    def _aggregate(self, store: dict[str, Any], side: int | None = None) -> Aggregate:
        """Return the one law's sum. With a side, its terms are measured from that end of their support."""
        if (name := f"aggregate {side}") not in store:
            base, store["count"] = self._term_and_count()
            severity = Severity(base if side is None else (base - base._end(side)) * (1 - 2 * side))
            parts = [(float(p), _counts(law, severity.kept)) for p, law in store["count"]._components() if p]
            store[name] = Aggregate(severity, Counts.mixed(parts) if len(parts) > 1 else parts[0][1])
        return cast(Aggregate, store[name])

    def _asked(self, planes: int, function: Any, x: Array, *arguments: Any) -> Array:
        """Return the planes of ``function(one law, its store, x, *arguments)``."""
        return as_term(lambda: self._by_law(planes, function, x, x, *arguments))

    def _density_of_one(self, store: dict[str, Any], x: Array, lo: Array) -> Estimate:
        return self._aggregate(store).density(x)

    def _side_of_one(self, store: dict[str, Any], x: Array, lo: Array, upper: Array) -> Estimate:
        law = self._aggregate(store)
        return law.side(in_steps(law, Point(x, lo).floor()), upper)

    def _estimated_density(self, x: Point, is_mass: bool) -> Scaled:
        function = type(self)._mass_of_one if is_mass else type(self)._density_of_one
        return scaled(doubt.doubted(*self._asked(2, function, x.hi, x.in_two().lo)))

    def _mass_of_one(self, store: dict[str, Any], x: Array, lo: Array) -> Estimate:
        law = self._aggregate(store)
        if not law.severity.is_lattice:
            terms = law.terms(0)
            masses = terms.mass(x)
            unlisted = (
                terms.unlisted * (x != 0 if law.severity.ends[0] >= 0 else 1) * (terms.unlisted > 1e-12)
            )
            none = np.where((x == 0) & (masses == 0), self._log_none(store), np.log(masses))
            return Estimate(none, np.where(unlisted > 0, unlisted / masses, 0))
        steps = np.rint(x * law.severity.step[1] / law.severity.step[0])
        is_step = abs(of_steps(law, steps) - x) <= ROUNDING * abs(x) * (
            not float(of_steps(law, 1.0)).is_integer()
        )
        found = patched(Estimate(-np.inf, 0.0), is_step, law.density, steps)
        if law.severity.ends[0] >= 0:
            found = where(x == 0, Estimate(self._log_none(store), 0.0), found)
        return found

    def _log_none(self, store: dict[str, Any]) -> float:
        """Return the logarithm of the probability that no term is other than zero, however small that is."""
        law = self._aggregate(store)
        parts = [(p, _thinned(x, law.severity.kept)) for p, x in store["count"]._components() if p]
        if any(x is None for _, x in parts):
            return float(law.counts.log_mass(0))
        return float(np.logaddexp.reduce([np.log(p) + x._density(np.zeros(1)).log()[0] for p, x in parts]))

    def _tail_of_one(self, store: dict[str, Any], x: Array, lo: Array) -> tuple[Array, ...]:
        def side(x: Array, lo: Array, upper: Array) -> tuple[Array, ...]:
            logs, errors = self._side_of_one(store, x, lo, upper != 0)
            return np.minimum(logs, 0), errors, upper

        upper, lo = (x > self._middle_of_one(store)) * 1.0, np.broadcast_to(lo, x.shape)
        found = side(x, lo, upper)
        return patched(found, found[0] > -0.1, side, x, lo, 1 - upper)

    def _middle_of_one(self, store: dict[str, Any]) -> float:
        law = self._aggregate(store)
        return float(of_steps(law, law.middle))

    def _tails(self, x: Point) -> tuple[Tail, Array]:
        """Return the tails, and the relative errors of their smaller sides."""
        logs, errors, upper = self._asked(3, type(self)._tail_of_one, x.hi, x.in_two().lo)
        side = scaled(doubt.doubted(logs, errors))
        other = Scaled(np.maximum(1 - side.value(), 0))
        return Tail.of_sides(*where(upper != 0, (other, side), (side, other))), errors

    def _estimated_tail(self, x: Point) -> Tail:
        return self._tails(x)[0]

    def _estimated_interval(self, span: Span) -> Scaled:
        tails = self._tail_at(span.start), self._tail_at(span.end)
        mass: Scaled = where(span.length == 0, Scaled(0 * tails[0].factor), tails[0].mass_to(tails[1])[0])
        # A tail is far better than is promised, so the difference of two has digits to spare.
        is_narrow = (
            (span.length > 0) & ~(mass.over(tails[0].small).value() > 2.0**-7) & ~tails[0].small.is_zero()
        )
        return patched(
            mass, is_narrow & (mass.factor == mass.factor), Aggregated._narrow_interval, self, span, mass
        )

    def _narrow_interval(self, span: Span, difference: Scaled) -> Scaled:
        """Return an interval's atoms plus its density's integral, unless a difference does better."""

        def integral(start: float, share: float) -> Scaled:
            def at(t: float) -> Scaled:
                x = span.start.minus(Point(-(start + t * share) * span.length))
                return self._density_at(x) if self._is_mixed or not self._is_discrete else Scaled(0 * x.hi)

            return gauss_integral(at, share * span.length)

        whole, halves = integral(0, 1), integral(0, 0.5).plus(integral(0.5, 0.5))
        atoms = Estimate(*self._asked(2, type(self)._atoms_of_one, span.start.floor(), span.end.floor()))
        found = atoms.plus(Estimate(halves.log(), np.nan_to_num(abs(whole.over(halves).value() - 1))))
        ends = [self._tails(x) for x in (span.start, span.end)]
        error = sum((x + 1e-15) * tail.small.value() for tail, x in ends)
        # The rule's nodes may all miss a sliver of the support, and the difference then shows that.
        is_missed = abs(np.exp(found.logs) - difference.value()) > 4 * error
        own = difference.log(), error / abs(difference.value())
        logs, errors = where(is_missed | (own[1] < found.errors), own, tuple(found))
        return scaled(doubt.doubted(logs, errors))

    def _atoms_of_one(self, store: dict[str, Any], x0: Array, x1: Array) -> Estimate:
        """Return the mass of the atoms in narrow intervals."""
        law = self._aggregate(store)
        if not law.severity.is_lattice:
            terms = law.terms(0)
            ends = np.searchsorted(terms.shifts.x, np.column_stack([x0, x1]), "right")
            masses = np.add.reduceat(np.append(terms.shifts.masses, 0), ends.ravel())[::2] * (
                ends[:, 1] > ends[:, 0]
            )
            return Estimate(np.log(masses), 0 * masses)
        first, last = (in_steps(law, x) for x in (x0, x1))
        # Over many steps, the masses are smooth enough for a rule of equal weights to be checked by another.
        counts = np.minimum(last - first, 32)[:, None]
        shares = (np.arange(32) + 0.5) / counts
        steps = np.rint(first[:, None] + 0.5 + (last - first)[:, None] * np.minimum(shares, 1))
        found = patched(Estimate(-np.inf, 0.0), (shares < 1).ravel(), law.density, steps.ravel())
        masses, errors = (
            np.broadcast_to(x, steps.size).reshape(steps.shape) for x in (np.exp(found.logs), found.errors)
        )
        total = masses.sum(axis=1) * np.maximum((last - first) / 32, 1)
        bend = abs(np.diff(masses, 2)).max(axis=1) + abs(np.diff(masses)).max(axis=1) * 8 / (last - first)
        errors = np.nan_to_num((masses * errors).sum(axis=1) / masses.sum(axis=1))
        return Estimate(np.log(total), errors + np.where(last - first > 32, bend / masses.mean(axis=1), 0))

    def _guess(self, level: Tail) -> Array:
        def of_one(law: Aggregated, store: dict[str, Any], logs: Array, upper: Array) -> list[Array]:
            return [of_steps(aggregate := law._aggregate(store), aggregate.guess(logs, upper))]

        logs = level.small.log()
        return self._asked(1, of_one, logs, np.broadcast_to(level.is_upper, logs.shape))[0]


class MixedAggregated(Aggregated, MixedDistribution):
    """An `Aggregated` law that has atoms, and is not on the integers."""

    def _density_of_one(self, store: dict[str, Any], x: Array, lo: Array) -> Estimate:
        law = self._aggregate(store)
        return Estimate(-np.inf, 0.0) if law.severity.is_lattice else law.density(x)

    def _atoms_of(self, store: dict[str, Any]) -> Array:
        """Return one law's atoms."""
        law = self._aggregate(store)
        if not law.severity.is_lattice:
            return np.union1d(law.terms(0).shifts.x, 0.0)
        low, high = law.reach()
        if high - low > _MOST_STEPS:
            raise ValueError(
                f"this needs a list of the law's atoms, of which there may be at most {_MOST_STEPS:,}"
            )
        steps = np.union1d(np.arange(math.floor(low), high + 1), 0.0)
        return of_steps(law, steps[(law.last_sum(steps) == steps) | (steps == 0)])

    def _atoms(self) -> list[Array]:
        count = math.prod(self.batch_shape)
        laws = [
            (law, store, at) for law, store, at in self._each_law(count) if not np.isnan(law._support()[0])
        ]
        found = as_term(lambda: [(law._atoms_of(store), at) for law, store, at in laws])
        atoms = np.full((max((x.size for x, _ in found), default=1), count), np.nan)
        for x, at in found:
            atoms[: x.size, at] = x[:, None]
        return [atoms]

    def _atoms_about(self, x: Array) -> Ends:
        def of_one(law: MixedAggregated, store: dict[str, Any], x: Array) -> Ends:
            if not (aggregate := law._aggregate(store)).severity.is_lattice:
                return neighbours_among(law._atoms_of(store), x)
            steps = in_steps(aggregate, x)
            before = aggregate.last_sum(steps)
            return of_steps(aggregate, before), of_steps(aggregate, steps + 1)

        def of_each(law: MixedAggregated, x: Array) -> Ends:
            before, after = law._asked(2, of_one, x)
            return before, after

        return self._either(of_each, of_each, x, x)

    @property
    def _has_only_listed_atoms(self) -> bool:
        def is_listed(law: Aggregate) -> bool:
            return law.severity.is_lattice and law.reach()[1] - law.reach()[0] <= _MOST_STEPS

        laws = [
            x[:2] for x in self._each_law(math.prod(self.batch_shape)) if not np.isnan(x[0]._support()[0])
        ]
        return all(is_listed(law._aggregate(store)) for law, store in laws)


def _thinned(count: Any, kept: float) -> Any:
    """Return the law of the number of terms that are not zero, if its family has a formula for that."""
    if kept == 1:
        return count
    law = with_rule(count, "_thinned")
    return None if law is None else law._thinned(kept)


def _counts(count: Any, kept: float) -> Counts:
    if (law := _thinned(count, kept)) is not None:
        return Counts.of(law)
    return Counts.of(count).thinned(
        kept, lambda n, k: BinomialDistribution(None, n, kept, validate=False).logpmf(k)
    )


def of_steps(law: Aggregate, steps: Array) -> Array:
    """Return the length of so many of a severity's steps."""
    return steps * law.severity.step[0] / law.severity.step[1]


def in_steps(law: Aggregate, x: Array) -> Array:
    """Return the last step up to x of a lattice, or else x."""
    if not law.severity.is_lattice:
        return x
    steps = np.rint(x * law.severity.step[1] / law.severity.step[0])
    return steps - (of_steps(law, steps) > x)
