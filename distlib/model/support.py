"""Where a family's laws lie, as far as that is known without their parameters' values."""

import math
from collections.abc import Mapping
from typing import NamedTuple, TypeAlias

from distlib.dispatch.domains import Domain


class Computed(NamedTuple):
    """An end that the family's kernel works out from the parameters."""

    farthest: float
    """The end of all the family's supports together."""
    is_always_finite: bool = False


End: TypeAlias = float | str | Computed
"""A number, or the name of the parameter that is the end, or neither."""


class Support(NamedTuple):
    """The ends of a family's support. A law at an edge of its parameters, as p = 0, may fill less of it."""

    low: End
    high: End

    @property
    def moves(self) -> bool:
        """Whether either end depends on the parameters."""
        return any(isinstance(end, str | Computed) for end in self)

    @property
    def widest(self) -> tuple[float | str, float | str]:
        """The ends as numbers or parameters alone."""
        low, high = (end.farthest if isinstance(end, Computed) else end for end in self)
        return low, high

    def is_finite(self, side: int, domains: Mapping[str, Domain]) -> bool | None:
        """Return whether the low (0) or high (1) end is finite, or None if the parameters decide that."""
        end = self[side]
        if isinstance(end, Computed):
            return end.is_always_finite or None
        if isinstance(end, str):
            return math.isfinite(domains[end].high if side else domains[end].low) or None
        return math.isfinite(end)


REAL_LINE = Support(-math.inf, math.inf)
HALF_LINE = Support(0, math.inf)
COUNTS = Support(0, Computed(math.inf))
"""Counts with no bound, but for the law that is certain to give 0."""
