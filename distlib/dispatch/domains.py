"""The values that a parameter or an argument may take, and the errors for those it may not."""

import math
import struct
import sys
from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray

from distlib._native import FEW, DefaultMode, few_within
from distlib.core.arrays import GREATEST_COUNT, Array, at_index, without_repeats
from distlib.core.symbols import Symbol, seldom_any
from distlib.dispatch.intake import array_of_numbers, as_array, as_operand, to_host
from distlib.dispatch.kernels import call, in_doubles
from distlib.gpu.ordering import working_on
from distlib.gpu.runtime import import_cupy

# A domain's end beyond this is a limit of the arithmetic, and not of the family.
_FAR = 1e6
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

    @property
    def natural_ends(self) -> tuple[float, float]:
        """The ends that the domain stands for: 0 and infinity, if it is from 1e-300 to 1e300."""
        low, high = (
            round(end, 8) if abs(end) < _FAR else math.copysign(math.inf, end)
            for end in (self.low, self.high)
        )
        return low, high

    def check(self, name: str, operand: Array, given: Any, *, allow_nan: bool = False) -> None:
        """Raise ValueError unless all of `operand`, which was made of `given`, is in the domain.

        Call it within `DefaultMode`: where subnormals are flushed, zero passes as positive.
        """
        if type(operand) is float:
            is_sure = self.low <= operand <= self.high and (not self.whole or operand.is_integer())
        else:
            is_sure = type(operand) is ndarray and self._surely_holds(operand)
        if not is_sure:
            self._check_each(name, operand, given, allow_nan)
        if self.whole and type(given) is ndarray and given.dtype.char in "Og" and not allow_nan:
            # Rounding to a double can make a wider number whole.
            require(np.asarray(given == operand), f"{name} must be {self.description}", **{name: given})

    def _check_each(self, name: str, operand: Array, given: Any, allow_nan: bool) -> None:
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
        if few_within(array, low, high, whole) or not array.size:
            return True
        array = without_repeats(array)
        if whole and array.dtype.kind == "f" and (np.floor(array) != array).any():
            return False
        return bool(low <= array.min().item() and array.max().item() <= high)

    def copy_of_few(self, value: Any) -> Array | None:
        """Return the `copy` of a short list, tuple or host array that is sure to pass `check`, else None."""
        _, low, high, whole = self
        array: Array = value
        if type(value) is not ndarray:
            array = array_of_numbers(value) if len(value) <= FEW else None
        if array is None or not few_within(array, low, high, whole):
            return None
        if array.dtype is not (dtype := _INT64 if whole else _FLOAT64):
            # Where subnormals are flushed, a narrow one would become zero.
            with DefaultMode():
                return frozen_copy(array, dtype)
        if array is value:
            return frozen_copy(array, dtype)
        array.setflags(False)
        return array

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
        if type(operand) is ndarray:
            return frozen_copy(operand, _INT64 if self.whole else _FLOAT64)
        compact = without_repeats(operand)
        with working_on(operand.device, [operand]):
            copy = compact.astype(np.int64, order="C") if self.whole else call("identity", x=compact)
        return import_cupy().broadcast_to(copy, operand.shape)


def frozen_copy(array: Array, dtype: np.dtype[Any]) -> Array:
    """Return a host array's read-only copy, in which broadcast axes stay broadcast."""
    compact = without_repeats(array) if 0 in array.strides else array
    copy = compact.astype(dtype, "C")
    copy.setflags(False)
    return copy if compact is array else np.broadcast_to(copy, array.shape)


def require(holds: Array, rule: str, origin: tuple[int, ...] = (), /, **values: Any) -> None:
    """Raise ValueError with the rule, the values and the index of the first element that breaks it.

    If the arrays are a chunk of the caller's, `origin` is the index of its first element.
    """
    if not seldom_any(~holds) if type(holds) is Symbol else holds.all() if holds.ndim else holds:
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
