"""Numbers that carry their derivatives.

This module stands in for NumPy as the ``xp`` of a family's summaries, so their formulas differentiate
themselves.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from distlib.core.arrays import Array
from distlib.flat.arrays import where as where_flat

inf, nan, euler_gamma = np.inf, np.nan, np.euler_gamma


class Dual:
    """A value, and its slope in each parameter that it depends on. A slope that is not known is NaN."""

    # Otherwise NumPy would take `array * dual` for a product with each element.
    __array_ufunc__ = None

    def __init__(self, value: Array, slopes: dict[int, Array]) -> None:
        self.value, self.slopes = value, slopes

    def __add__(self, other: Array) -> Array:
        return chained(self.value + value_of(other), (1.0, self), (1.0, other))

    def __sub__(self, other: Array) -> Array:
        return chained(self.value - value_of(other), (1.0, self), (-1.0, other))

    def __rsub__(self, other: Array) -> Array:
        return chained(other - self.value, (-1.0, self))

    def __mul__(self, other: Array) -> Array:
        return chained(self.value * value_of(other), (value_of(other), self), (self.value, other))

    __radd__, __rmul__ = __add__, __mul__

    def __truediv__(self, other: Array) -> Array:
        return _quotient(self, other)

    def __rtruediv__(self, other: Array) -> Array:
        return _quotient(other, self)

    def __pow__(self, other: Array) -> Array:
        if isinstance(other, Dual):
            return exp(other * log(self))
        return chained(self.value**other, (other * self.value ** (other - 1), self))

    def __rpow__(self, other: Array) -> Array:
        return exp(self * np.log(other))

    def __neg__(self) -> Array:
        return chained(-self.value, (-1.0, self))

    def __abs__(self) -> Array:
        return chained(abs(self.value), (np.sign(self.value), self))

    def __lt__(self, other: Array) -> Array:
        return self.value < value_of(other)

    def __le__(self, other: Array) -> Array:
        return self.value <= value_of(other)

    def __gt__(self, other: Array) -> Array:
        return self.value > value_of(other)

    def __ge__(self, other: Array) -> Array:
        return self.value >= value_of(other)

    def __eq__(self, other: object) -> Array:
        return self.value == value_of(other)


def value_of(x: Any) -> Array:
    """Return a dual, a constant or a tuple of them without the slopes."""
    if isinstance(x, tuple):
        return tuple(map(value_of, x))
    return x.value if isinstance(x, Dual) else x


def slopes_of(x: Array) -> dict[int, Array]:
    """Return the slopes of a dual, or none for a constant."""
    return x.slopes if isinstance(x, Dual) else {}


def chained(value: Array, *partials: tuple[Array, Array]) -> Array:
    """Return a function's value with its slopes, given pairs of a partial derivative and its argument."""
    slopes: dict[int, Array] = {}
    for partial, argument in partials:
        for parameter, slope in slopes_of(argument).items():
            # An argument that does not move adds nothing, however steep the function is there.
            term = partial * slope
            if not (type(partial) is float and math.isfinite(partial)):
                term = where_flat(slope == 0, 0.0, term)
            slopes[parameter] = slopes[parameter] + term if parameter in slopes else term
    return Dual(value, slopes) if slopes else value


def unknown(result: Any, *arguments: Array) -> Any:
    """Return a value, or a tuple of them, that depends on these duals in a way that is not known."""
    if isinstance(result, tuple):
        return tuple(unknown(plane, *arguments) for plane in result)
    return chained(result, *((np.nan, x) for x in arguments))


def where(condition: Array, chosen: Array, other: Array) -> Array:
    """Choose by element. Nothing of the branch that is not taken reaches the slopes."""
    first, second = slopes_of(chosen), slopes_of(other)
    slopes = {key: where_flat(condition, first.get(key, 0.0), second.get(key, 0.0)) for key in first | second}
    value = where_flat(condition, value_of(chosen), value_of(other))
    # Python's own floats would raise on a division by zero.
    value = np.float64(value) if isinstance(value, int | float) else value
    return Dual(value, slopes) if slopes else value


def minimum(a: Array, b: Array) -> Array:
    """Return the lesser. A tie is shared evenly, which is exact for a symmetric formula."""
    return where(a < b, a, where(a == b, a / 2 + b / 2, b))


def maximum(a: Array, b: Array) -> Array:
    """Return the greater, in the same way."""
    return -minimum(-a, -b)


def hypot(a: Array, b: Array) -> Array:
    """Return the length. At the origin it is taken as flat, as its square is."""
    length = np.hypot(value_of(a), value_of(b))
    return chained(length, *((where(length > 0, value_of(x) / length, 0.0), x) for x in (a, b)))


def logaddexp(a: Array, b: Array) -> Array:
    """Return the logarithm of a sum, from those of its terms."""
    total = np.logaddexp(value_of(a), value_of(b))
    return chained(total, *((np.exp(value_of(x) - total), x) for x in (a, b)))


def isinf(x: Array) -> Array:
    """Return where the value is infinite."""
    return np.isinf(value_of(x))


def _quotient(top: Array, bottom: Array) -> Array:
    divisor = value_of(bottom)
    quotient = value_of(top) / divisor
    return chained(quotient, (1 / divisor, top), (-quotient / divisor, bottom))


def _elementary(
    function: Callable[[Array], Array], slope: Callable[[Array, Array], Array]
) -> Callable[[Array], Array]:
    def on_duals(x: Array) -> Array:
        y = function(value_of(x))
        return chained(y, (slope(x.value, y), x)) if isinstance(x, Dual) else y

    return on_duals


sqrt = _elementary(np.sqrt, lambda x, y: 0.5 / y)
exp = _elementary(np.exp, lambda x, y: y)
exp2 = _elementary(np.exp2, lambda x, y: math.log(2) * y)
expm1 = _elementary(np.expm1, lambda x, y: np.exp(x))
log = _elementary(np.log, lambda x, y: 1 / x)
log1p = _elementary(np.log1p, lambda x, y: 1 / (1 + x))
