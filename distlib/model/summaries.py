"""The summaries of any law. Those that are integrals run on the CPU, and are returned on the law's device."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar, cast

import numpy as np
from numpy.typing import ArrayLike

from distlib.core.arrays import Array, Shape, Values, broadcast_named
from distlib.dispatch.devices import device_of
from distlib.dispatch.domains import NOT_NAN
from distlib.dispatch.intake import as_operand, to_host
from distlib.flat.arrays import module_of, patched, where
from distlib.flat.chunks import computing_on, elementwise
from distlib.flat.scaled import Tail
from distlib.model import user_laws
from distlib.model.resolution import reported, resolved
from distlib.parameters.parametrized import taken_in

if TYPE_CHECKING:
    from distlib.model.univariate import UnivariateDistribution
# Each law has some thousands of nodes.
_LAWS_AT_ONCE = 256
# Where formulas have left few to integrate, chunks that short would be most of the time.
_SCANNED_AT_ONCE = 2**16

Law = TypeVar("Law", bound="UnivariateDistribution")


def generic(law: UnivariateDistribution, name: str) -> Values:
    """Return the summary of this name for a law that has no formula for it."""

    def compute(law: UnivariateDistribution, name: str) -> Values:
        peaks = law._peaks() if name == "mode" else []
        return integrated(law, name, **{f"peak {i}": x for i, x in enumerate(peaks)})

    defined = user_laws.spread(law, name)
    return kept(law, name, compute) if defined is None else cast(Values, defined)


def kept(law: Law, name: str, compute: Callable[[Law, str], Values]) -> Values:
    """Return a copy of a property, which is computed only once if the parameters cannot change."""
    known = (settled := law._settled())._known_summaries
    if name not in known:
        known[name] = compute(settled, name)
    with computing_on(device_of((known[name],)) or "cpu"):
        return cast(Values, known[name].copy())


def integrated(law: UnivariateDistribution, name: str, /, **arguments: Any) -> Values:
    """Return a summary that the function of that name in integrals.py gives."""
    return completed(law, name, math.nan, **arguments)


def completed(law: UnivariateDistribution, name: str, known: Array, /, **arguments: Any) -> Values:
    """Return the `known` values of a summary, with those that are NaN replaced by its integral."""
    from distlib.numerics import integrals

    def integral(law: UnivariateDistribution, known: Array, *rest: Any) -> Any:
        law._check_tails()
        return getattr(integrals, name)(integrals.Ladder(law, known.size), *rest)

    def missing(law: UnivariateDistribution, known: Array, *rest: Any) -> Any:
        named = dict(zip(arguments, rest, strict=True))
        return elementwise(integral, law, planes=2, host_chunk=_LAWS_AT_ONCE, known=known, **named)

    def compute(law: UnivariateDistribution, known: Array, *rest: Any) -> tuple[Array, Array]:
        # A missing observation or level needs no integral.
        absent = [
            np.isnan(x) for key, x in zip(arguments, rest, strict=True) if key in ("limit", "level", "y")
        ]
        return patched((known, 0.0), np.isnan(known) & ~np.any(absent, axis=0), missing, law, known, *rest)

    named = {"known": as_operand(known, name)} | arguments
    return _judged(name, compute, law, _SCANNED_AT_ONCE, named)


def expect(law: UnivariateDistribution, function: Callable[[Array], Any], points: Array) -> Values:
    """Do the work of `UnivariateDistribution.expect`."""
    from distlib.numerics import integrals

    median = law.median
    home, xp = device_of((median,)) or "cpu", module_of(median)

    def evaluate(x: Array) -> Array:
        with computing_on(home):
            values = np.asarray(to_host(as_operand(function(xp.asarray(x)), "f(x)")), float)
        return np.broadcast_to(values, np.broadcast_shapes(values.shape, x.shape))

    # The function may hold arrays of its own, which then widen the batch.
    shape = evaluate(np.array(to_host(median))).shape

    columns = _columns(points, shape)

    def compute(law: UnivariateDistribution, _: Array) -> Any:
        return integrals.expect(law, lambda x: evaluate(x.reshape(-1, *shape)).reshape(x.shape), columns)

    return _judged("expectation", compute, law, max(math.prod(shape), 1), {"f": np.broadcast_to(0.0, shape)})


def checked_points(function: object, points: ArrayLike | None) -> Array:
    """Check the arguments of `expect`, and return its points on the host."""
    if not callable(function):
        raise TypeError(f"f must be callable, got {function!r}")
    return np.empty(0) if points is None else np.asarray(to_host(taken_in("points", points, NOT_NAN)))


def _columns(points: Array, batch: Shape) -> Array:
    """Return a column of points for each law."""
    count, *rest = np.atleast_1d(points).shape
    if broadcast_named([("points, after its first axis", tuple(rest)), ("the batch", batch)]) != batch:
        raise ValueError(f"after its first axis, points must broadcast to {batch}, got {points.shape}")
    padded = points.reshape(count, *[1] * (len(batch) - len(rest)), *rest)
    return np.broadcast_to(padded, (count, *batch)).reshape(count, math.prod(batch))


def is_connected(law: UnivariateDistribution, blank: Array) -> Array:
    """Return where the support of a flat law goes on past the end of each of its intervals and atoms."""
    from distlib.numerics.panels import at_nodes, log_densities

    intervals, (first, last) = law._support_intervals(), law._support()
    is_gap = blank != 0
    if not law._is_discrete:
        for start, end in intervals:
            is_covered = sum((a <= end) & (end < b) for a, b in intervals) > 0
            is_gap |= (start <= end) & (end < last) & ~is_covered
        for atoms in law._atoms() if law._is_mixed else ():
            x = np.broadcast_to(atoms, (len(atoms) if np.ndim(atoms) > 1 else 1, blank.size)).T
            is_gap |= at_nodes(_starts_gap, (law,), np.arange(blank.size), x).any(axis=1)
        return where(is_gap, 0.0, 1.0)
    # A user's law may lie on a lattice.
    likely = [law._quantile(Tail(blank + level)) for level in (0.1, 0.5, -0.1) if law._is_host_only]
    for x in *likely, *(end for _, end in intervals), *law._atoms():
        after = np.broadcast_to(x + 1, (len(x) if np.ndim(x) > 1 else 1, blank.size)).T
        is_dead = log_densities(law, np.arange(blank.size), after) == -np.inf
        is_gap |= (is_dead.T & (first < after.T) & (last > after.T)).any(axis=0)
    return where(is_gap, 0.0, 1.0)


def _starts_gap(law: UnivariateDistribution, atom: Array) -> Array:
    """Return where a mixed law has no mass between an atom and the next."""
    (first, last), after = law._support(), law._atoms_about(atom)[1]
    return (
        (atom >= first)
        & (after <= last)
        & (after < np.inf)
        & law._between_atoms()._interval(atom, after).is_zero()
    )


def _judged(name: str, compute: Callable[..., Any], law: Any, chunk: int, named: dict[str, Any]) -> Values:
    """Return the first of a function's two results, with a warning where the second says it is unresolved."""
    verdicts = []

    def value() -> Array:
        result, is_unresolved = elementwise(compute, law, planes=2, host_chunk=chunk, **named)
        verdicts.append(is_unresolved)
        return result

    return reported(name, resolved(name, (law, *named.values()), value), verdicts[0])
