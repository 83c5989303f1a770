"""What all discrete laws share."""

from collections.abc import Callable
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from distlib.core.arrays import GREATEST_COUNT, Array, as_operand, namespace_of
from distlib.core.domains import require
from distlib.core.storage import INT64, STORAGES, Storage
from distlib.distributions.base import Distribution

NEGLIGIBLE = 1e-30
"""An unbounded law may be sampled into a type that it passes with less than this probability."""


class DiscreteDistribution(Distribution):
    """A distribution on the integers. See `Distribution` for its other members."""

    _default_storage = INT64
    _finite_ends: ClassVar[tuple[bool | None, bool | None]] = (True, True)
    # An unbounded family's cheap bound on the upper NEGLIGIBLE quantile, a static method like `_mean`.
    _ceiling: ClassVar[Callable[..., Array]]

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

    def _reach(self) -> tuple[Array, Array]:
        """Return bounds that hold the draws, but for a negligible chance."""
        if self._is_unbounded:
            return 0.0, self._moment(type(self)._ceiling)
        return self.support_lower_bound, self.support_upper_bound

    def _fits(self, storage: Storage) -> Array:
        # Comparisons are written so that invalid elements, which give NaN, pass.
        greatest = float(min(storage.greatest_whole, GREATEST_COUNT))
        low, high = self._reach()
        fits = np.logical_not((low < float(storage.least_whole)) | (high > greatest))
        if self._is_unbounded and not fits.all():
            return np.logical_not(self.sf(greatest) >= NEGLIGIBLE)
        return fits

    def _check_fit(self, storage: Storage) -> None:
        if storage.greatest_whole >= GREATEST_COUNT and self._is_unbounded:
            rule = "draws must stay below 2**53, where counts stop being exact"
        else:
            rule = f"dtype {storage.name} holds only {storage.least_whole} to {storage.greatest_whole}"
            rule += " exactly, and the draws must fit"
        require(self._fits(storage), rule, **self._parameters())

    def _fitting_storages(self) -> list[str]:
        low, high = (namespace_of(end).asarray(end) for end in self._reach())
        least, greatest = (float(low.min()), float(high.max())) if low.size and high.size else (0, 0)
        return [
            name
            for name, storage in STORAGES.items()
            if (storage.least_whole <= least and greatest <= min(storage.greatest_whole, GREATEST_COUNT))
            or (self._is_unbounded and self._fits(storage).all())
        ]
