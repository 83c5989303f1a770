"""What all discrete laws share."""

from collections.abc import Callable
from typing import ClassVar, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from distlib.core.arrays import GREATEST_COUNT, Array, as_operand, without_repeats
from distlib.core.domains import require
from distlib.core.storage import INT64, STORAGES, Storage
from distlib.distributions.base import Distribution

NEGLIGIBLE = 1e-30
"""An unbounded law may be sampled into a type that it passes with less than this probability."""


class Extent(NamedTuple):
    """The range of a parameter's elements."""

    least: float
    greatest: float

    @classmethod
    def of(cls, operand: Array) -> "Extent":
        """Measure a float or an array."""
        if type(operand) is float:
            return cls(operand, operand)
        compact = without_repeats(operand)
        return cls(float(compact.min()), float(compact.max()))


class DiscreteDistribution(Distribution):
    """A distribution on the integers. See `Distribution` for its other members."""

    _default_storage = INT64
    _finite_ends: ClassVar[tuple[bool | None, bool | None]] = (True, True)
    # A static method that takes each parameter's Extent. It bounds the draws of every element, or for an
    # unbounded family all but a NEGLIGIBLE share of them, and spares most calls a look at each element.
    _reach: ClassVar[Callable[..., tuple[float, float]]]

    def pmf(self, x: ArrayLike) -> Array:
        """Return P(X = x), as `probability` does."""
        return self.density(x)

    def logpmf(self, x: ArrayLike) -> Array:
        """Return log P(X = x), as `log_probability` does."""
        return self.log_density(x)

    def _point_probability(self, x: ArrayLike, variant: int) -> Array:
        return self._evaluate("Density", variant, as_operand(x, "x"))

    @property
    def _is_unbounded(self) -> bool:
        return not self._finite_ends[1]

    def _needs_check(self, storage: Storage) -> bool:
        return storage is not INT64 or self._is_unbounded

    def _bounds(self) -> tuple[float, float]:
        if 0 in self.batch_shape:
            return 0, 0
        try:
            return type(self)._reach(*map(Extent.of, self._operands))
        except (ValueError, ZeroDivisionError):
            # Only invalid elements, left unchecked, get here.
            return np.nan, np.nan

    def _fits(self, storage: Storage) -> Array:
        # Comparisons are written so that invalid elements, which give NaN, pass.
        greatest = float(min(storage.greatest_whole, GREATEST_COUNT))
        if self._is_unbounded:
            return ~(self.sf(greatest) >= NEGLIGIBLE)
        return ~(
            (self.support_lower_bound < float(storage.least_whole)) | (self.support_upper_bound > greatest)
        )

    def _check_fit(self, storage: Storage) -> None:
        if _holds(storage, *self._bounds()):
            return
        if storage.greatest_whole >= GREATEST_COUNT and self._is_unbounded:
            rule = "draws must stay below 2**53, where counts stop being exact"
        else:
            rule = f"draws must fit {storage.name}, from {storage.least_whole} to {storage.greatest_whole}"
        require(self._fits(storage), rule, **self._parameters())

    def _fitting_storages(self) -> list[str]:
        reach = self._bounds()
        # Only a type that holds the mean is worth the exact test, which costs a tail for each element.
        mean = float(self.mean.max()) if self._is_unbounded and reach[1] > 1 else np.inf
        return [
            name
            for name, storage in STORAGES.items()
            if _holds(storage, *reach) or (_holds(storage, 0, mean) and self._fits(storage).all())
        ]


def _holds(storage: Storage, low: float, high: float) -> bool:
    return storage.least_whole <= low <= high <= min(storage.greatest_whole, GREATEST_COUNT)
