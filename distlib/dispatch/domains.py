"""The values that a parameter or an argument may take, and the errors for those it may not."""

import math
import struct
import sys
from typing import Any, NamedTuple

import numpy as np

from distlib._native import DefaultMode
from distlib.core.arrays import GREATEST_COUNT, Array, at_index, without_repeats
from distlib.dispatch.intake import as_array, as_operand, to_host
from distlib.dispatch.kernels import call, in_doubles
from distlib.gpu.ordering import working_on
from distlib.gpu.runtime import import_cupy

# Python compares this many numbers sooner than NumPy starts two reductions.
_FEW = 48
_INT64, _FLOAT64 = np.dtype(np.int64), np.dtype(np.float64)


class Domain(NamedTuple):
    """A closed range of numbers, or of whole numbers.

    Parameters
    ----------
    description : str
        What follows "must be" in an error.
    low, high : float
        The least and the greatest value.
    whole : bool
        Whether only whole numbers belong.
    """

    description: str
    low: float
    high: float
    whole: bool = False

    def check(self, name: str, operand: Array, given: Any, *, allow_nan: bool = False) -> None:
        """Raise ValueError unless all of `operand`, which was made of `given`, is in the domain.

        Call it within `DefaultMode`: where subnormals are flushed, zero passes as positive.
        """
        self._check_range(name, operand, given, allow_nan)
        if self.whole and type(given) is np.ndarray and given.dtype.char in "Og" and not allow_nan:
            # Rounding to a double can make a wider number whole.
            require(np.asarray(given == operand), f"{name} must be {self.description}", **{name: given})

    def _check_range(self, name: str, operand: Array, given: Any, allow_nan: bool) -> None:
        if type(operand) is float:
            if self.low <= operand <= self.high and (not self.whole or operand.is_integer()):
                return
        elif type(operand) is np.ndarray and self._surely_holds(operand):
            return
        with in_doubles(operand) as (xp, (values,)):
            # A host array's integers are compared as they are, since 2**53 + 1 is no double.
            if xp is np and np.asarray(operand).dtype.kind in "iu":
                values = without_repeats(operand)
            valid = (values >= self.low) & (values <= self.high)
            if self.whole:
                valid &= xp.floor(values) == values
            if allow_nan:
                valid |= values != values
            require(valid, f"{name} must be {self.description}", **{name: given})

    def _surely_holds(self, array: Array) -> bool:
        """Settle nearly every valid call without a temporary. NaN fails."""
        _, low, high, whole = self
        if array.size > _FEW:
            array = without_repeats(array)
        if whole and array.dtype.kind == "f" and (np.floor(array) != array).any():
            return False
        if array.size <= _FEW:
            for value in array.ravel().tolist():  # noqa: SIM110, since a generator takes twice as long
                if not low <= value <= high:
                    return False
            return True
        return bool(low <= array.min().item() and array.max().item() <= high)

    def argument(self, name: str, value: Any) -> Array:
        """Return a function's argument as a kernel's operand. Unlike a parameter, it may hold NaN."""
        operand = as_operand(value, name)
        with DefaultMode():
            self.check(name, operand, value, allow_nan=True)
        return operand

    def copy(self, operand: Array) -> Array:
        """Return a float, or a read-only int64 or float64 copy in which broadcast axes stay broadcast."""
        if type(operand) is float:
            return operand
        compact = without_repeats(operand)
        if type(operand) is np.ndarray:
            copy = compact.astype(_INT64 if self.whole else _FLOAT64, "C")
            copy.setflags(False)
            return copy if compact is operand else np.broadcast_to(copy, operand.shape)
        with working_on(operand.device, [operand]):
            copy = compact.astype(np.int64, order="C") if self.whole else call("identity", x=compact)
        return import_cupy().broadcast_to(copy, operand.shape)


def require(holds: Array, rule: str, origin: tuple[int, ...] = (), /, **values: Any) -> None:
    """Raise ValueError with the rule, the values and the index of the first element that breaks it.

    If the arrays are a chunk of the caller's, `origin` is the index of its first element.
    """
    if holds.all() if holds.ndim else holds:
        return
    holds = np.asarray(to_host(holds))
    index = tuple(map(int, np.unravel_index(holds.argmin(), holds.shape)))
    found = []
    for name, value in values.items():
        array = np.asarray(to_host(as_array(value, name)))
        element = (
            np.broadcast_to(array, np.broadcast_shapes(array.shape, holds.shape)).item(*index)
            if index
            else array.item(0)
        )
        found.append(f"{name}={element!r}" if len(values) > 1 else repr(element))
    if origin:
        index = tuple(i + start for i, start in zip(index, origin, strict=False))
    raise ValueError(f"{rule}, got {' and '.join(found)}{at_index(index)}")


_GREATEST = sys.float_info.max
# From its bits, since arithmetic gives zero if subnormals are being flushed at import.
(_LEAST,) = struct.unpack("<d", b"\1" + bytes(7))
FINITE = Domain("finite", -_GREATEST, _GREATEST)
NOT_NAN = Domain("a number or an infinity", -math.inf, math.inf)
POSITIVE = Domain("positive and finite", _LEAST, _GREATEST)
NOT_NEGATIVE = Domain("finite and at least 0", 0, _GREATEST)
HALF_LINE = Domain("at least 0", 0, math.inf)
SHAPE = Domain("from 1e-300 to 1e300", 1e-300, 1e300)
DEGREES = Domain("at least 1e-300", 1e-300, math.inf)
RATE = Domain("from 0 to 1e300", 0, 1e300)
PROBABILITY = Domain("from 0 to 1", 0, 1)
LOG_PROBABILITY = Domain("at most 0", -math.inf, 0)
POSITIVE_PROBABILITY = Domain("above 0 and at most 1", _LEAST, 1)
COUNT = Domain("a whole number from 0 to 2**53", 0, GREATEST_COUNT, whole=True)
POSITIVE_COUNT = Domain("a whole number from 1 to 2**53", 1, GREATEST_COUNT, whole=True)
INTEGER = Domain("a whole number from -2**53 to 2**53", -GREATEST_COUNT, GREATEST_COUNT, whole=True)
