"""What a summary's formula uses so that it also gives its slopes.

A formula's ``xp`` is NumPy or CuPy, or else the namespace of gradients/formulas.py, whose numbers carry their
slopes. That namespace has a hook for each function here.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any, TypeVar, cast

from distlib.core.arrays import Array
from distlib.dispatch.kernels import call

Formula = TypeVar("Formula", bound=Callable[..., Array])


def call_in(xp: Any, function: str, /, **arguments: Any) -> Array:
    """Return the values of an exported C++ function, as `call` does."""
    return getattr(xp, "call_kernel", call)(function, **arguments)


def with_slopes(slopes: Callable[..., Sequence[Array]]) -> Callable[[Formula], Formula]:
    """Give a formula partial derivatives of its own, where those of its steps are unknown or would cancel.

    ``slopes(xp, value, *arguments)`` has one for each argument. Both it and the formula get plain arrays.
    """

    def decorate(formula: Formula) -> Formula:
        @functools.wraps(formula)
        def either(xp: Any, *arguments: Array) -> Array:
            if hasattr(xp, "by_slopes"):
                return xp.by_slopes(formula, slopes, arguments)
            return formula(xp, *arguments)

        return cast(Formula, either)

    return decorate


def only_at(xp: Any, value: Array, *parameters: Array) -> Array:
    """Return a shortcut that holds only at these parameters' present values, and so has no slopes in them."""
    return value + xp.unknown(0.0, *parameters) if hasattr(xp, "unknown") else value
