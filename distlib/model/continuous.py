"""What all continuous laws share."""

from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from distlib.core.arrays import Array
from distlib.core.storage import FLOAT64, STORAGES, Storage
from distlib.dispatch.domains import require
from distlib.dispatch.extents import Extent
from distlib.dispatch.kernels import in_doubles
from distlib.model.distribution import Distribution


class ContinuousDistribution(Distribution):
    """A distribution with a density. See `Distribution` for its members."""

    _default_storage = FLOAT64
    # The parameters that are in the units of the draws, which the sample's dtype must therefore hold.
    _locations: ClassVar[tuple[str, ...]] = ()
    _scales: ClassVar[tuple[str, ...]] = ()
    # Where no parameter is, words for a typical draw and its formula, a static method like `_mean`.
    _typical: ClassVar[tuple[str, Callable[..., Array]] | None] = None

    def _point_probability(self, x: ArrayLike, variant: int) -> Array:
        # The cdf has the right shape and device, and NaN wherever an input is NaN or invalid.
        with in_doubles(self.cdf(x)) as (_, (below,)):
            return below * 0.0 - (np.inf if variant else 0.0)

    def _quantile_beside(self, q: Array, lost: Array, side: int) -> Array:
        end = self.isf(q) if side else self.ppf(q)
        with in_doubles(end, self.density(end), lost) as (xp, (x, density, excess)):
            shift = (-excess if side else excess) / density
            return xp.where(xp.isfinite(shift), x + shift, x)[()]

    @classmethod
    def _needs_check(cls, storage: Storage) -> bool:
        if not storage.greatest:
            raise TypeError(
                f"a continuous law's dtype must be float64, float32, float16 or bfloat16, got {storage.name}"
            )
        return storage is not FLOAT64

    def _sizes(self, xp: Any, values: list[Array]) -> list[Array]:
        """Return the locations, the scales and the typical draw. One stands for what need not be held."""
        parameters, sizes = dict(zip(self._names, values, strict=True)), []
        for name in self._locations + self._scales:
            size = parameters[name]
            sizes.append(xp.where(xp.isinf(size), 1.0, size) if self._domains[name].high == np.inf else size)
        if self._typical:
            sizes.append(self._typical[1](xp, *values))
        if not self.validate:
            invalid = xp.isnan(self.support_lower_bound)
            sizes = [xp.where(invalid, 1.0, size) for size in sizes]
        return sizes

    def _holds(self, storage: Storage, sizes: list[Array]) -> list[Array]:
        locations, scales = sizes[: len(self._locations)], sizes[len(self._locations) :]
        return [abs(x) <= storage.greatest for x in locations] + [
            (x >= storage.least_positive) & (x <= storage.greatest) for x in scales
        ]

    def _check_fit(self, storage: Storage) -> None:
        subjects: list[tuple[str, tuple[str, ...]]] = [
            (name, (name,)) for name in self._locations + self._scales
        ]
        subjects += [(self._typical[0], self._names)] if self._typical else []
        with self._in_doubles() as (xp, values):
            parameters = dict(zip(self._names, values, strict=True))
            for holds, (words, names) in zip(
                self._holds(storage, self._sizes(xp, values)), subjects, strict=True
            ):
                quoted = {name: parameters[name] for name in names}
                require(holds, f"{words} must be within the range of {storage.name}", **quoted)

    def _settle_dtypes(self, parameters: list[Extent], sizes: list[Extent]) -> None:
        ends = list(map(np.array, sizes))
        floats = ("float32", "float16", "bfloat16")
        self._fitting.update(name for name in floats if np.all(self._holds(STORAGES[name], ends)))
