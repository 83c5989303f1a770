"""Operations on flat values, on either device.

Laws written in Python work on a chunk of a call at a time. Within it, each value is a number or an array of
one axis and one common length. So is each parameter of each law, and each member of a tuple.
"""

import sys
from collections.abc import Callable, Sequence
from typing import Any, TypeVar, cast

import numpy as np

from distlib.core.arrays import Array, is_on_gpu
from distlib.core.symbols import Symbol, UntraceableError
from distlib.dispatch.kernels import call
from distlib.parameters.parametrized import Parametrized
from distlib.parameters.tree import Change, with_changes

T = TypeVar("T")
# For more elements than this, a kernel chooses sooner than NumPy does.
_FEW = 2048


def module_of(*arrays: Array) -> Any:
    """Return CuPy if any of these is on a GPU, else NumPy."""
    return sys.modules["cupy"] if any(map(is_on_gpu, arrays)) else np


def is_array(value: object) -> bool:
    """Return whether this is a NumPy or a CuPy array."""
    return isinstance(value, np.ndarray) or is_on_gpu(value)


def each(change: Change, thing: Any, event_rank: int = 0) -> Any:
    """Return a law, a tuple or an array with each array in it changed. Nothing is checked again."""
    if isinstance(thing, tuple):
        return _like(thing, [each(change, member) for member in thing])
    if not isinstance(thing, Parametrized):
        return change(thing, event_rank) if is_array(thing) else thing
    law: Any = thing
    if not law._has_arrays:
        return law
    law = law._for_chunks()
    changed = with_changes(
        law, lambda x, rank: each(change, x, rank), lambda x: each(change, x), {"validate": False}
    )
    vars(changed).update({name: each(change, getattr(law, name)) for name in law._carried}, _is_settled=True)
    if law._part_names:
        vars(changed).update(_has_arrays=True, _is_host_only=law._is_host_only, _depth=law._depth)
    return changed


def taken(thing: T, indices: Array) -> T:
    """Return these elements of anything flat."""
    return cast(T, each(lambda x, rank: x[indices] if x.ndim > rank else x, thing))


def where(condition: Array, chosen: Any, other: Any) -> Any:
    """Choose by element, between float64 values or tuples of them."""
    if not is_array(condition) and type(condition) is not Symbol:
        return chosen if condition else other
    if isinstance(chosen, tuple):
        return _like(chosen, [where(condition, a, b) for a, b in zip(chosen, other, strict=True)])
    if type(condition) is np.ndarray and condition.size > _FEW:
        return call("chosen", condition=condition, a=chosen, b=other)
    return module_of(condition).where(condition, chosen, other)


def clipped(x: Array, low: Array, high: Array) -> Array:
    """Hold x within the bounds. NaN passes through."""
    return np.minimum(np.maximum(x, low), high)


def polynomial(x: Array, coefficients: Sequence[Array]) -> Array:
    """Return the polynomial with these coefficients, from the constant one up."""
    total = coefficients[-1]
    for coefficient in coefficients[-2::-1]:
        total = total * x + coefficient
    return total


def filled(value: Any, like: Array) -> Any:
    """Return a new float64 array, or a tuple of them, with the length and the device of another."""
    if isinstance(value, tuple):
        return _like(value, [filled(member, like) for member in value])
    if type(like) is Symbol:
        return like.trace.symbol_of(value)
    array = module_of(like).empty(like.shape, np.float64)
    array[...] = value
    return array


def patched(result: T, wanted: Array, function: Callable[..., Any], *arguments: Any) -> T:
    """Return the result, with ``function(*arguments)`` where that is wanted, and computed only there."""
    if type(wanted) is Symbol:
        return cast(T, _traced_patch(result, wanted, function, arguments))
    indices = module_of(wanted).flatnonzero(wanted)
    if not indices.size:
        return result
    if indices.size == wanted.size:
        return cast(T, filled(function(*arguments), wanted))
    patch = function(*taken(arguments, indices))
    whole: Any = filled(result, wanted)
    for target, values in zip(whole, patch, strict=True) if isinstance(whole, tuple) else ((whole, patch),):
        target[indices] = values
    return cast(T, whole)


def _traced_patch(result: Any, wanted: Symbol, function: Callable[..., Any], arguments: Any) -> Any:
    """Have the program decline the calls that need a patch which it cannot make."""
    exceptions = wanted.trace.exceptions
    count = len(exceptions)
    try:
        result = where(wanted, function(*arguments), result)
        exceptions[count:] = [where(wanted, condition, 0.0) for condition in exceptions[count:]]
    except UntraceableError:
        exceptions[count:] = [wanted]
    return result


def _like(model: tuple[Any, ...], members: list[Any]) -> Any:
    return tuple.__new__(type(model), members)
