"""The trapezoidal distribution."""

from collections.abc import Iterator
from typing import Any

from distlib.core.arrays import Array
from distlib.dispatch.domains import FINITE
from distlib.model.declaration import Parameter, family, parameter
from distlib.model.dtypes import FloatRule
from distlib.model.kernel_family import ContinuousFamily
from distlib.model.parameters import Rule


def _outline(a: Array, b: Array, c: Array, d: Array) -> tuple[Array, Array, Array]:
    """Return half the base, the top over the base, and their midpoints' distance in half bases."""
    half = d / 2 - a / 2
    return half, (c / 2 - b / 2) / half, ((b / 2 - a / 2) - (d / 2 - c / 2)) / half


@family
class TrapezoidalDistribution(ContinuousFamily, law="Trapezoidal"):
    """The trapezoidal distribution: its density rises from `a` to `b`, is flat to `c`, and falls to `d`.

    Parameters
    ----------
    a : array_like
        The lower bound.
    b : array_like
        The start of the top, at least `a`.
    c : array_like
        The end of the top, at least `b`.
    d : array_like
        The upper bound, at least `c` and above `a`.
    """

    a: Parameter = parameter(FINITE)
    b: Parameter = parameter(FINITE)
    c: Parameter = parameter(FINITE)
    d: Parameter = parameter(FINITE)

    _dtypes = FloatRule(locations=("a", "b", "c", "d"))
    _finite_ends = (True, True)

    def _rules(self, a: Array, b: Array, c: Array, d: Array) -> Iterator[Rule]:
        yield (a <= b) & (b <= c) & (c <= d), "a, b, c and d must be in order", self._names
        yield a < d, "a must be below d", ("a", "d")

    @staticmethod
    def _mean(xp: Any, a: Array, b: Array, c: Array, d: Array) -> Array:
        half, top, lean = _outline(a, b, c, d)
        return (a / 2 + d / 2) + half * (lean * (1 + 2 * top) / (3 * (1 + top)))

    @staticmethod
    def _standard_deviation(xp: Any, a: Array, b: Array, c: Array, d: Array) -> Array:
        # The variance within the horizontal slices plus that between their midpoints: no term is negative.
        half, top, lean = _outline(a, b, c, d)
        return half * xp.sqrt((1 + top**2) / 6 + lean**2 * (1 + 4 * top + top**2) / (18 * (1 + top) ** 2))
