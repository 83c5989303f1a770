"""The summaries of any law. Those that are integrals run on the CPU, and are returned on the law's device."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from distlib.core.arrays import Array, Values, at_index
from distlib.dispatch.devices import device_of
from distlib.dispatch.intake import as_operand, to_host
from distlib.dispatch.warnings import warn
from distlib.flat.arrays import module_of, patched, where
from distlib.flat.chunks import computing_on, elementwise
from distlib.model import user_laws

if TYPE_CHECKING:
    from distlib.model.univariate import UnivariateDistribution
# Each law has some thousands of nodes.
_LAWS_AT_ONCE = 256


def generic(law: UnivariateDistribution, name: str) -> Values:
    """Return one of the properties, which is kept if the parameters cannot change."""
    if (defined := user_laws.spread(law, name)) is not None:
        return cast(Values, defined)
    known = law._known_summaries if law._is_checked else {}
    if name not in known:
        candidates = law._mode_candidates() if name == "mode" else []
        known[name] = integrated(law, name, **{f"candidate {i}": x for i, x in enumerate(candidates)})
    with computing_on(device_of((known[name],)) or "cpu"):
        return cast(Values, known[name].copy())


def integrated(law: UnivariateDistribution, name: str, /, **arguments: Any) -> Values:
    """Return a summary that the function of that name in integrals.py gives."""
    return completed(law, name, math.nan, **arguments)


def completed(law: UnivariateDistribution, name: str, known: Array, /, **arguments: Any) -> Values:
    """Return the same, but only compute it where what is known is NaN."""
    from distlib.numerics import integrals

    def compute(law: UnivariateDistribution, known: Array, *rest: Any) -> tuple[Array, Array]:
        def missing(law: UnivariateDistribution, known: Array, *rest: Any) -> Any:
            law._check_tails()
            return getattr(integrals, name)(integrals.Quadrature(law, known.size), *rest)

        return patched((known, 0.0), np.isnan(known), missing, law, known, *rest)

    results = elementwise(
        compute, law, planes=2, host_chunk=_LAWS_AT_ONCE, known=as_operand(known, name), **arguments
    )
    return _reported(name, *results)


def expect(law: UnivariateDistribution, function: Callable[[Array], Any]) -> Values:
    """Do the work of `UnivariateDistribution.expect`."""
    from distlib.numerics import integrals

    if not callable(function):
        raise TypeError(f"f must be callable, got {function!r}")
    median = law.median
    home, xp = device_of((median,)) or "cpu", module_of(median)

    def evaluate(x: Array) -> Array:
        with computing_on(home):
            values = np.asarray(to_host(as_operand(function(xp.asarray(x)), "f(x)")), float)
        return np.broadcast_to(values, np.broadcast_shapes(values.shape, x.shape))

    # The function may hold arrays of its own, which then widen the batch.
    shape = evaluate(np.array(to_host(median))).shape

    def compute(law: UnivariateDistribution, blank: Array) -> Any:
        quadrature = integrals.Quadrature(law, blank.size)
        return integrals.expect(quadrature, lambda x: evaluate(x.reshape(-1, *shape)).reshape(x.shape))

    results = elementwise(
        compute, law, planes=2, host_chunk=max(math.prod(shape), 1), f=np.broadcast_to(0.0, shape)
    )
    return _reported("expectation", *results)


def is_connected(law: UnivariateDistribution) -> Array:
    """Return where each interval of a flat law's support, but the first, starts where another has reached."""
    intervals, (first, _) = law._support_intervals(), law._support()
    joined = (
        functools.reduce(
            np.logical_or,
            ((a < start) & (b + law._is_discrete >= start) & (a <= b) for a, b in intervals),
            (start > end) | (start == first),
        )
        for start, end in intervals
    )
    return where(functools.reduce(np.logical_and, joined), 1.0, 0.0)


def _reported(name: str, value: Values, unresolved: Array) -> Values:
    if (failed := np.asarray(to_host(unresolved)) != 0).any():
        index = tuple(map(int, np.unravel_index(failed.argmax(), failed.shape)))
        warn(
            f"the {name.replace('_', ' ')} could not be resolved{at_index(index)}, and is NaN", RuntimeWarning
        )
    return value
