"""Stand-ins for arrays, which record a formula's steps. dispatch/programs.py makes those a program.

A formula may use NumPy's operators, the functions listed here, and any kernel. It works element by element,
or along a last axis whose length is the trace's, where a number that belongs to a whole row fills that row.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, NoReturn

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin


class UntraceableError(AttributeError):
    """A formula needs its values, or a function that no program has. It must then be run on arrays."""


class Trace:
    """The symbols of one formula, each made only once, and the conditions under which it will not serve."""

    def __init__(self, row_length: int = 1) -> None:
        self.row_length = row_length
        self.symbols: list[Symbol] = []
        self.exceptions: list[Symbol] = []
        self._known: dict[tuple[Any, ...], Symbol] = {}

    def step(self, name: str, *operands: Any, variant: int = 0, width: int = 1, scratch: int = 0) -> Symbol:
        """Return the result of an operation or a kernel, which takes `width` registers."""
        operands = tuple(map(self.symbol_of, operands))
        key = name, variant, *(x.number for x in operands)
        if key not in self._known:
            self._known[key] = Symbol(self, name, operands, variant, width, scratch)
        return self._known[key]

    def planes(self, name: str, *operands: Any, variant: int, count: int) -> tuple[Symbol, ...]:
        """Return the several results of a kernel."""
        whole = self.step(name, *operands, variant=variant, width=count)
        return tuple(self.step("plane", whole, variant=i) for i in range(count))

    def symbol_of(self, value: Any) -> Symbol:
        """Return a symbol as it is, and a number as a constant."""
        if type(value) is Symbol:
            return value
        if np.ndim(value):
            raise UntraceableError("a program holds no array")
        return self.step("constant", variant=int(np.float64(value).view(np.uint64)))


class Symbol(NDArrayOperatorsMixin):
    """The float64 values of one step. A truth value is 0 or 1."""

    # An input's is that of its array.
    dtype, itemsize = "float64", 8

    def __init__(
        self, trace: Trace, name: str, operands: tuple[Symbol, ...], variant: int, width: int, scratch: int
    ) -> None:
        self.trace, self.name, self.operands = trace, name, operands
        self.variant, self.width, self.scratch = variant, width, scratch
        self.number, self.shape = len(trace.symbols), (trace.row_length,)
        trace.symbols.append(self)

    def any(self) -> bool:
        """Say that some element may hold. A program skips by itself the work that no choice takes."""
        return True

    def clip(self, low: Any, high: Any) -> Any:
        """Hold the values within bounds."""
        return np.minimum(np.maximum(self, low), high)

    def __getitem__(self, index: Any) -> Symbol:
        return self if index in ((), (..., None)) else _refuse("an index")

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *operands: Any, **options: Any) -> Any:
        # An operator in place names itself as `out`, and is given a new symbol.
        if method != "__call__" or options.keys() - {"out"}:
            _refuse(f"{ufunc.__name__}.{method}")
        return _applied(self.trace, ufunc.__name__, operands)

    def __array_function__(self, function: Callable[..., Any], _: Any, given: Any, options: Any) -> Any:
        if function is np.sum and options.get("axis") == -1:
            return self.trace.step("total", *given)
        return _refuse(function.__name__) if options else _applied(self.trace, function.__name__, given)

    def __getattr__(self, name: str) -> NoReturn:
        _refuse(name)

    def _value(self, *_: Any, **__: Any) -> NoReturn:
        _refuse("a value")

    __bool__ = __float__ = __array__ = __len__ = __iter__ = _value


def trace_of(*values: Any) -> Trace | None:
    """Return the trace of any symbol among these."""
    for x in values:
        if type(x) is Symbol:
            return x.trace
    return None


def seldom_any(condition: Any) -> bool:
    """Return whether any element holds. A program instead declines a call in which one does."""
    if type(condition) is not Symbol:
        return bool(condition.any() if hasattr(condition, "any") else condition)
    condition.trace.exceptions.append(condition)
    return False


def _refuse(what: str) -> NoReturn:
    raise UntraceableError(f"a program has no {what}")


def _applied(trace: Trace, name: str, operands: tuple[Any, ...]) -> Any:
    a, b = operands[0], operands[-1]
    if name == "where" and type(a) is not Symbol:
        return operands[1] if a else b
    if name == "where" and operands[1] is b:
        return b
    if name in ("multiply", "divide") and type(b) is not Symbol and b == 1:
        return a
    if name == "multiply" and type(a) is not Symbol and a == 1:
        return b
    if name == "power" and type(b) is not Symbol and b in _EXACT_POWERS:
        return _EXACT_POWERS[b](a)
    if name in _OPERATIONS:
        return trace.step(name, *operands)
    if name in _KERNELS:
        return trace.step(f"FunctionKernel<plain_{name}>", a)
    if name == "frexp":
        return trace.step("fraction", a), trace.step("exponent", a)
    return _COMPOSED[name](*operands) if name in _COMPOSED else _refuse(name)


# Those of cpu/operations.cpp, and of special/logarithms.hpp.
_OPERATIONS = {
    *("add", "subtract", "multiply", "divide", "negative", "absolute", "copysign", "sqrt", "floor", "power"),
    *("less", "less_equal", "equal", "not_equal", "minimum", "maximum", "where"),
    *("hypot", "nextafter", "ldexp"),
}
_KERNELS = {"exp", "expm1", "log", "log1p"}
_EXACT_POWERS: dict[float, Callable[..., Any]] = {1: lambda x: x, 2: lambda x: x * x, 0.5: np.sqrt}
_COMPOSED: dict[str, Callable[..., Any]] = {
    "greater": lambda a, b: np.less(b, a),
    "greater_equal": lambda a, b: np.less_equal(b, a),
    "bitwise_and": np.multiply,
    "bitwise_or": np.maximum,
    "invert": lambda a: 1 - a,
    "isnan": lambda a: a != a,
    "isinf": lambda a: abs(a) == math.inf,
    "isfinite": lambda a: abs(a) < math.inf,
    "signbit": lambda a: np.copysign(1.0, a) < 0,
    "sign": lambda a: np.where(abs(a) > 0, np.copysign(1.0, a), a),
    "ceil": lambda a: -np.floor(-a),
    "square": lambda a: a * a,
    "exp2": lambda a: np.power(2.0, a),
    "broadcast_to": lambda a, _: a,
}
