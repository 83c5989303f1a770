"""What all continuous laws share."""

from collections.abc import Callable, Iterator
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from distlib.core.arrays import Array
from distlib.core.domains import require
from distlib.core.storage import FLOAT64, STORAGES, Storage
from distlib.distributions.base import Distribution
from distlib.distributions.parameters import Rule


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
        zeros = self.cdf(x) * 0.0
        return zeros - np.inf if variant else zeros

    def _needs_check(self, storage: Storage) -> bool:
        if not storage.greatest:
            raise TypeError(
                f"a continuous law's dtype must be float64, float32, float16 or bfloat16, got {storage.name}"
            )
        return storage is not FLOAT64

    def _fit_rules(self, storage: Storage, xp: Any, parameters: dict[str, Array]) -> Iterator[Rule]:
        for name in self._locations + self._scales:
            size = abs(parameters[name])
            unheld = (size > storage.greatest) & (size < np.inf)
            if name in self._scales:
                unheld |= (parameters[name] > 0) & (size < storage.least_positive)
            yield ~unheld, f"{name} must be within the range of {storage.name}", (name,)
        if self._typical:
            words, formula = self._typical
            size = formula(xp, *parameters.values())
            unheld = (size > storage.greatest) | ((size >= 0) & (size < storage.least_positive))
            if not self.validate:
                unheld &= ~xp.isnan(self.support_lower_bound)
            yield ~unheld, f"{words} must be within the range of {storage.name}", self._names

    def _check_fit(self, storage: Storage) -> None:
        with self._on_one_device() as (xp, values):
            parameters = dict(zip(self._names, values, strict=True))
            for holds, rule, names in self._fit_rules(storage, xp, parameters):
                require(holds, rule, **{name: parameters[name] for name in names})

    def _fitting_storages(self) -> list[str]:
        with self._on_one_device() as (xp, values):
            parameters = dict(zip(self._names, values, strict=True))
            return [
                name
                for name in ("float32", "float16", "bfloat16")
                if all(holds.all() for holds, _, _ in self._fit_rules(STORAGES[name], xp, parameters))
            ]
