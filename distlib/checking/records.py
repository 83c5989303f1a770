"""One fit's observations on the host, for what is done a fit at a time, as its tests and plots are."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from distlib.core.arrays import Array, is_on_gpu
from distlib.dispatch.intake import to_host
from distlib.fitting.result import Fit
from distlib.fitting.source import Source
from distlib.likelihood.arguments import Arguments, Named
from distlib.likelihood.models import Model
from distlib.likelihood.observations import observed
from distlib.model.points import as_doubles
from distlib.search.batches import group_of

# Below this logarithm of the upper tail, it is not taken as what the lower one leaves.
_FAR = -7.0


class Records(NamedTuple):
    """As `Observations`, but with no dropped rows and no array left out. Use it within `computing_on`.

    The arrays broadcast against one another, with the observations along the last axis.
    """

    model: Model
    x: Array
    upper: Array
    weights: Array
    low: Array
    high: Array
    known: Named
    has_atom: bool

    @classmethod
    def of(cls, model: Model, given: Arguments) -> Records:
        """Return those of arrays that have a row for each fit."""
        data = group_of(observed(given, model, "cpu"), given, (...,)).each(as_doubles)
        arrays = (data.upper, data.x), (data.weights, 1.0), (data.low, -np.inf), (data.high, np.inf)
        upper, weights, low, high = (np.atleast_2d(default) if x is None else x for x, default in arrays)
        return cls(model, data.x, upper, weights, low, high, data.known, data.has_atom)

    @property
    def is_truncated(self) -> bool:
        """Whether any window has an end."""
        return bool(np.isfinite(self.low).any() or np.isfinite(self.high).any())

    def named(self, values: Array) -> Named:
        """Return all the parameters, from a row of the free ones for each fit."""
        free = (name for name in self.model.domains if name not in self.known)
        return dict(zip(free, values.T[..., None], strict=True)) | self.known

    def picked(self, is_kept: Array) -> Records:
        """Return some of the observations."""

        def own(x: Array) -> Array:
            return x[:, is_kept] if x.shape[1] == is_kept.size else x

        x, upper, weights, low, high = map(own, self[1:6])
        known = {name: own(x) for name, x in self.known.items()}
        return Records(self.model, x, upper, weights, low, high, known, self.has_atom)

    def opened(self) -> Array:
        """Return `x`, but just below each exact value that has mass, so that ``x < X <= upper`` holds."""
        if self.model.is_discrete:
            return self.x - (self.x == self.upper)
        return np.where((self.x == 0) & (self.upper == 0), -5e-324, self.x) if self.has_atom else self.x

    def levels(self, values: Named) -> tuple[Array, Array]:
        """Return where each observation's two ends lie in its own law, given its window.

        Each has two planes: the logarithms of the probability below it, and of that above it.
        """
        x, upper, low, high = self.opened(), self.upper, self.low, self.high
        if period := self.model.period:
            # An angle's level is counted from the start of its window, or else of the law's own turn.
            low = np.where(np.isfinite(low), low, self.model.law(values, validate=False).support_lower_bound)
            low = np.where(np.isfinite(low), low, -period / 2)
            high = np.minimum(high, low + period)
            shift = np.where(
                np.isfinite(x + upper) & ((x < low) | (x > high)), (x - low) // period * period, 0
            )
            x, upper = ((end - shift).clip(low, high) for end in (x, upper))
        window = self.logs(values, low, high) if self.is_truncated else 0.0

        def sides(x: Array, wanted: Array) -> Array:
            below = np.minimum(self.logs(values, low, x, wanted & (x < high)) - window, 0)
            below = np.where(x < high, below, 0)
            above = np.log(-np.expm1(below))
            is_far = wanted & (above < _FAR) & (x < high)
            return np.stack([below, np.where(is_far, self.logs(values, x, high, is_far) - window, above)])

        last, is_wide = sides(upper, np.True_), x < upper
        return np.where(is_wide, sides(x, is_wide), last) if is_wide.any() else last, last

    def logs(self, values: Named, low: Array, high: Array, wanted: Array = True) -> Array:
        """Return the logarithm of each interval's probability, where it is wanted."""
        shape = np.broadcast_shapes(low.shape, high.shape, *(x.shape for x in values.values()))
        logs = np.full(shape, -np.inf)
        if (at := np.broadcast_to(wanted & (low < high), shape)).any():
            flat = {name: np.broadcast_to(x, shape)[at] for name, x in values.items()}
            logs[at] = self.model.logs(flat, *(np.broadcast_to(x, shape)[at] for x in (low, high)))
        return logs


def kept_rows(source: Source, place: int) -> Arguments:
    """Return one fit's arrays on the host, without the rows that are dropped."""
    given = source.arguments(np.array([place])).each(lambda x: to_host(x) if is_on_gpu(x) else x)
    given = given.unmasked("cpu")
    is_kept = np.broadcast_to(given.arrays.get("weights", 1) > 0, given.shape)[0]
    if is_kept.all():
        return given
    return given.each(lambda x: x[:, is_kept] if x.shape[1] == is_kept.size else x)._replace(
        shape=(1, int(is_kept.sum()))
    )


def source_for(fit: Fit[Any], member: str) -> Source:
    """Return a fit's data, unless they are vectors or categories."""
    if not isinstance(source := fit._data_for(member), Source):
        raise TypeError(f"{member} needs a fit of a family on the line, got one of vectors or of categories")
    return source
