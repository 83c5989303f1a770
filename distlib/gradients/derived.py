"""The families of truncated, clipped and zero-inflated laws. masses.py has their arithmetic."""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from distlib._native import DefaultMode
from distlib.core.arrays import Array
from distlib.core.storage import Storage
from distlib.core.symbols import UntraceableError, trace_of
from distlib.derived.mixture import Inflated, MixtureDistribution
from distlib.dispatch.domains import NOT_NAN, PROBABILITY, Domain, require
from distlib.dispatch.kernels import in_doubles
from distlib.flat import dual
from distlib.flat.arrays import where
from distlib.flat.chunks import elementwise
from distlib.flat.dual import Dual, chained, slopes_of, value_of
from distlib.flat.scaled import Tail
from distlib.gradients import masses
from distlib.gradients.differences import slopes_by_differences
from distlib.gradients.family import FUNCTIONS, QUANTILES, Family
from distlib.gradients.masses import Measure
from distlib.model.kernel_family import KernelFamily
from distlib.random.context import RngLike


class Change(NamedTuple):
    """A way of making a law of another: its class's name, and its parameters' domains and defaults."""

    title: str
    measure: Callable[..., Measure]
    domains: dict[str, Domain]
    defaults: dict[str, float]


_BOUNDS = dict.fromkeys(("low", "high"), NOT_NAN), {"low": -math.inf, "high": math.inf}
CHANGES = {
    "truncate": Change("Truncated", masses.Truncated, *_BOUNDS),
    "clip": Change("Clipped", masses.Clipped, *_BOUNDS),
    "zero_inflated": Change("ZeroInflated", masses.ZeroInflated, {"probability": PROBABILITY}, {}),
    "zero_inflated logits": Change("ZeroInflated", masses.ZeroInflatedByLogits, {"logits": NOT_NAN}, {}),
}
"""By the name of the method that makes the law. A parameter that stands for its own follows after a space."""


def forms_of(method: str) -> dict[str, str]:
    """Return the keys of a method's `CHANGES` by their parameters, if it has more than one."""
    forms = {next(iter(x.domains)): key for key, x in CHANGES.items() if key.partition(" ")[0] == method}
    return forms if len(forms) > 1 else {}


def streams_after(method: str, streams: tuple[tuple[int, ...], ...]) -> tuple[tuple[int, ...], ...]:
    """Return the substreams that a draw reads, given the base's, as in `distlib.distributions`."""
    if method == "zero_inflated":
        return (0,), *((1, *path) for path in streams)
    return ((0,),) if method == "truncate" else streams


class Parts(NamedTuple):
    """A derived law: the innermost law, and the parameters of each change in turn."""

    law: KernelFamily
    extras: tuple[Array, ...]


class DerivedFamily(Family[Any]):
    """A family's laws after some of the `CHANGES`. Its parameters are the family's, and then theirs."""

    def __init__(self, plain: Family[KernelFamily], keys: Sequence[str]) -> None:
        super().__init__(plain.cls)
        self.plain, self.changes, self.has_divergence = plain, [CHANGES[key] for key in keys], False
        self.methods = tuple(key.partition(" ")[0] for key in keys)
        self.named_ends = plain.named_ends
        for method, change in zip(self.methods, self.changes, strict=True):
            for side, (name, domain) in enumerate(change.domains.items()):
                is_bound = name in _BOUNDS[0]
                # A name is told from the same one further in by a mark.
                name += "'" * sum(x.rstrip("'") == name for x in self.names)
                if is_bound:
                    self.bounds += (len(self.names),)
                if is_bound and not self.is_discrete:
                    self.named_ends += ((None if method == "clip" else side, name),)
                    self.atoms += (len(self.names),) * (method == "clip")
                self.names, self.domains = (*self.names, name), (*self.domains, domain)
            self.streams = streams_after(method, self.streams)
        self.ranks, self.edges = (0,) * len(self.names), ((),) * len(self.names)

    def law(self, rng: RngLike, parameters: Sequence[Array], validate: bool) -> Parts:
        """Return the law of these parameters. Only the last change's are checked, as the base is a law."""
        count = len(self.plain.names)
        parts = Parts(self.plain.law(rng, parameters[:count], False), tuple(parameters[count:]))
        if validate:
            self._check(parts)
        return parts

    def value(self, member: str, law: Parts, x: Array) -> Array:
        """Return a member."""
        if member in FUNCTIONS:
            return self._flatly(lambda *given: _function(member, *given), law, x)[0]
        if member in QUANTILES:
            return self._flatly(lambda *given: _quantile(member == "isf", *given), law, x)[0]
        if trace_of(*law.extras):
            raise UntraceableError("a derived law's summaries are integrals")
        whole: Any = law.law
        extras = iter(law.extras)
        for method, change in zip(self.methods, self.changes, strict=True):
            given = [next(extras) for _ in change.domains]
            whole = (
                _by_logits(whole, *given) if "logits" in change.domains else getattr(whole, method)(*given)
            )
        return getattr(whole, member)

    def draws(self, law: Parts, variates: Sequence[Array], storage: Storage) -> Array:
        """Return float64 draws, given those of each of the `streams`."""
        return self._flatly(lambda measure, *given: measure.drawn(given, storage), law, *variates)[0]

    def slopes_at_point(self, member: str, law: Parts, x: Array) -> Sequence[Array]:
        """Differentiate one of `FUNCTIONS`."""
        return self._flatly(
            lambda measure, x: _function(member, measure, Dual(x, {0: 1.0})), law, x, slopes=True
        )

    def slopes_of_quantile(self, law: Parts, q: Array, upper: bool) -> Sequence[Array]:
        """Differentiate the point whose lower or upper tail is q."""
        if self.is_discrete:
            return super().slopes_of_quantile(law, q, upper)

        def moved(measure: Measure, q: Array, x: Array) -> Array:
            return _moved(measure, x, Dual(q, {0: -1.0 if upper else 1.0}))

        return self._flatly(moved, law, q, self.value(QUANTILES[upper], law, q), slopes=True)

    def slopes_of_draws(self, law: Parts, x: Array) -> Sequence[Array]:
        """Differentiate draws in the parameters."""
        return self._flatly(_moved, law, x, slopes=True)[1:]

    def slopes_of_summary(
        self, member: str, laws: Sequence[Parts], wanted: Sequence[int]
    ) -> dict[int, Array]:
        """Differentiate a property, by differences of its values."""
        if member == "mode" and not self.is_discrete:
            raise NotImplementedError("the mode of a derived law is found by a search, and has no derivative")
        value, parameters = self.value(member, laws[0], None), (*laws[0].law._operands, *laws[0].extras)
        if member == "mode":
            return dict.fromkeys(wanted, value * 0)

        def summary(*flat: Array) -> list[Array]:
            parts = self.law(None, flat, False)
            is_valid = self._flatly(lambda *_: 1.0, parts, flat[0])[0] == 1
            values = np.full(is_valid.shape, np.nan)
            if is_valid.any():
                values[is_valid] = self.value(
                    member, self.law(None, [x[is_valid] for x in flat], False), None
                )
            return [values]

        return slopes_by_differences(self, member, summary, parameters, wanted)

    def _changes(self, measure: Measure, extras: Sequence[Array]) -> Iterator[Measure]:
        given = iter(extras)
        for change in self.changes:
            measure = change.measure(measure, *(next(given) for _ in change.domains))
            yield measure

    def _check(self, parts: Parts) -> None:
        domains = self.changes[-1].domains
        named = dict(zip(domains, parts.extras[-len(domains) :], strict=True))
        if trace_of(*parts.extras):
            return require(self._flatly(lambda *_: 1.0, parts, parts.extras[0])[0] == 1, "")
        with DefaultMode():
            for name, x in named.items():
                domains[name].check(name, x, x)
        rules: dict[int, str] = {}

        def first_broken(law: KernelFamily, *extras: Array) -> Array:
            *_, measure = self._changes(masses.Plain(law, law._operands, extras[0]), extras)
            broken: Array = 0.0
            for number, (holds, rules[number], _) in reversed(list(enumerate(measure.constraints(), 1))):
                broken = where(holds, broken, float(number))
            return broken

        broken = elementwise(first_broken, parts.law, **{f"bound {i}": x for i, x in enumerate(parts.extras)})
        for number in sorted(rules):
            require(broken != number, rules[number], **named)

    def _flatly(
        self, function: Callable[..., Array], parts: Parts, *points: Array, slopes: bool = False
    ) -> Sequence[Array]:
        """Return ``function(measure, *points)`` as one plane, or its slopes in a point and the parameters."""
        count = len(self.plain.names)
        parts.law._check_tails()

        def planes(law: KernelFamily, *flat: Array) -> list[Array]:
            values, own = [*law._operands, *flat[len(points) :]], flat[: len(points)]
            given = [Dual(x, {i: 1.0}) for i, x in enumerate(values, 1)] if slopes else values
            measures = list(self._changes(masses.Plain(law, given[:count], own[0]), given[count:]))
            holds = [self.plain.is_valid(law), own[0] == own[0]]
            holds += [(x >= d.low) & (x <= d.high) for x, d in zip(values, self.domains, strict=True)][count:]
            holds += [x for measure in measures for x, _, _ in measure.constraints()]
            result, is_valid = function(measures[-1], *own), functools.reduce(operator.and_, holds)
            found = [slopes_of(result).get(i, 0.0) for i in range(1 + len(values))] if slopes else [result]
            return [where(is_valid, x, np.nan) for x in found]

        named = {f"operand {i}": x for i, x in enumerate((*points, *parts.extras))}
        return tuple(elementwise(planes, parts.law, planes=1 + len(self.names) if slopes else 1, **named))


def _by_logits(law: Any, logits: Array) -> Any:
    """Return a zero-inflated law as a mixture, since one less a probability near 1 has lost its digits."""
    with in_doubles(logits) as (xp, (z,)):
        weights = xp.stack([xp.exp(xp.minimum(x, 0)) for x in (z, -z)], axis=-1)
    return MixtureDistribution(law.rng, [Inflated._zero(), law], weights, validate=False)


def _function(member: str, measure: Measure, x: Array) -> Array:
    if member == "log_prob":
        size, log = measure.density(x)
        value = np.minimum(size.log(), 0) if measure.is_discrete else size.log()
        return chained(value, (1.0, dual.where(size.is_zero(), 0.0, log)))
    below, above = measure.sides(x)
    tail, is_upper, is_log = Tail.of_sides(below.size, above.size), "sf" in member, "log" in member
    # The slopes come from the smaller side, since the other's cancel.
    small, is_own = tail.small.value(), tail.is_upper == is_upper
    factor = where(is_own, 1.0, -small / (1 - small)) if is_log else where(is_own, small, -small)
    log = dual.where(tail.small.is_zero(), 0.0, dual.where(tail.is_upper, above.log, below.log))
    return chained(tail.probability(is_upper, is_log), (factor, log))


def _quantile(upper: bool, measure: Measure, q: Array) -> Array:
    is_inside, (low, high) = (q > 0) & (q < 1), measure.ends()
    x = measure.quantile(Tail.of_probability(where(is_inside, q, 0.5), upper))
    return where(is_inside, x, where(q == upper, low, where(q == 1 - upper, high, np.nan)))


def _moved(measure: Measure, x: Array, level: Array = 0.0) -> Array:
    """Return x with the slopes of the quantile that it is, given those of its lower tail."""
    below, above = measure.sides(x)
    is_upper = Tail.of_sides(below.size, above.size).is_upper
    side, density = below.unless(is_upper, above), measure.density(x).size
    reach = side.size.over(density).value()
    moved = chained(x, (where(is_upper, reach, -reach), side.log))
    # An end moves with its own parameters, and so does an atom, which a change of level does not move.
    for end in measure.ends():
        moved = dual.where(x == value_of(end), end, moved)
    moved = chained(x, (1.0, moved), (1 / density.value(), level))
    for atom in measure.atoms():
        moved = dual.where(x == value_of(atom), atom, moved)
    return moved
