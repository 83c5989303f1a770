"""What all discrete laws share."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from distlib.core.arrays import GREATEST_COUNT, Array, Values
from distlib.core.backend import UPPER
from distlib.core.storage import INT64, STORAGES, Storage
from distlib.dispatch.devices import device_of
from distlib.dispatch.domains import require
from distlib.dispatch.extents import Extent, extents_of
from distlib.dispatch.intake import as_operand
from distlib.dispatch.kernels import evaluate, in_doubles
from distlib.model.distribution import Distribution

NEGLIGIBLE = 1e-30
"""An unbounded law may be sampled into a type that it passes with less than this probability."""


class DiscreteDistribution(Distribution):
    """A distribution on the integers. See `Distribution` for its other members."""

    _default_storage = INT64
    _finite_ends: ClassVar[tuple[bool | None, bool | None]] = (True, True)
    # A static method that takes each parameter's Extent. It bounds the draws of every element, or for an
    # unbounded family all but a NEGLIGIBLE share of them, and spares most calls a look at each element.
    _reach: ClassVar[Callable[..., tuple[float, float]]]

    def pmf(self, x: ArrayLike) -> Values:
        """Return P(X = x), as `probability` does."""
        return self.density(x)

    def logpmf(self, x: ArrayLike) -> Values:
        """Return log P(X = x), as `log_probability` does."""
        return self.log_density(x)

    def _point_probability(self, x: ArrayLike, variant: int) -> Values:
        return self._evaluate("Density", variant, as_operand(x, "x"))

    def _quantile_beside(self, q: Array, lost: Array, side: int) -> Array:
        with in_doubles(q, lost) as (xp, (tail, excess)):
            level = xp.broadcast_to(xp.where((tail == 0.5) & (excess < 0), 0.5 - 2**-54, tail), q.shape)
        return self.isf(level) if side else self.ppf(level)

    @property
    def _is_unbounded(self) -> bool:
        return not self._finite_ends[1]

    @classmethod
    def _needs_check(cls, storage: Storage) -> bool:
        return storage is not INT64 or not cls._finite_ends[1]

    def _bounds(self) -> tuple[float, float]:
        if 0 in self.batch_shape:
            return 0, 0
        try:
            return type(self)._reach(*self._extents())
        except (ValueError, ZeroDivisionError):
            # Only invalid elements, left unchecked, get here.
            return np.nan, np.nan

    def _extents(self) -> list[Extent]:
        if not self.batch_shape and not device_of(self._operands):
            return [Extent(x, x) for x in self._operands]
        with self._in_doubles() as (_, values):
            return extents_of(values)

    def _check_fit(self, storage: Storage) -> None:
        if _holds(storage, *self._bounds()):
            return
        if storage.greatest_whole >= GREATEST_COUNT and self._is_unbounded:
            rule = "draws must stay below 2**53, where counts stop being exact"
        else:
            rule = f"draws must fit {storage.name}, from {storage.least_whole} to {storage.greatest_whole}"
        # Comparisons are written so that invalid elements, which give NaN, pass.
        greatest = float(min(storage.greatest_whole, GREATEST_COUNT))
        if self._is_unbounded:
            with in_doubles(self.sf(greatest)) as (_, (beyond,)):
                require(~(beyond >= NEGLIGIBLE), rule, **self._parameters())
        else:
            with in_doubles(self.support_lower_bound, self.support_upper_bound) as (_, (low, high)):
                require(~((low < float(storage.least_whole)) | (high > greatest)), rule, **self._parameters())

    def _settle_dtypes(self, parameters: list[Extent], sizes: list[Extent]) -> None:
        low, high = type(self)._reach(*parameters)
        if self._is_unbounded:
            # These tails are monotone in each parameter, so a corner of the extents has the longest.
            operands = math.nextafter(NEGLIGIBLE, 0), *np.ix_(*parameters)
            high = evaluate(self._kernels["Quantile"], UPPER, operands, ("q", *self._names)).max()
        self._fitting.update(name for name, storage in STORAGES.items() if _holds(storage, low, high))


def _holds(storage: Storage, low: float, high: float) -> bool:
    return storage.least_whole <= low <= high <= min(storage.greatest_whole, GREATEST_COUNT)
