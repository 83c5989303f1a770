"""What a univariate fit was made from, which its intervals, tests and plots read again."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from distlib.core.arrays import Array, is_lazy, is_on_gpu, is_sparse
from distlib.fitting.intervals import ChangedDataError, Intervals
from distlib.flat.arrays import module_of
from distlib.flat.chunks import computing_on
from distlib.likelihood.arguments import Arguments, with_mask
from distlib.likelihood.means import likelihood_of
from distlib.likelihood.models import Model
from distlib.likelihood.observations import Observations, device_for, observed
from distlib.model.points import as_doubles
from distlib.search.batches import group_of
from distlib.search.verdict import Solution

if TYPE_CHECKING:
    from distlib.fitting.result import Fit
    from distlib.fitting.targets import Target

# Dask and sparse arrays are read in blocks of about this many observations.
_BLOCK = 2**23
_MOST_COPIED = 2**20
# The observations times the parameters of a fit whose profiles take about as long as users wait for a print.
_QUICK = 2 * 10**5


class Source(NamedTuple):
    """A whole batch of fits. A place is a fit's index in it, in C order."""

    model: Model
    given: Arguments
    found: Solution
    threads: int | None
    made: Callable[[Array], Arguments] | None = None
    """What gives `arguments`, if they are too many to keep, as a bootstrap's weights are."""
    is_borrowed: bool = False
    """Whether some arrays are the caller's own, and so may have changed since."""

    @classmethod
    def of(cls, model: Model, given: Arguments, found: Solution, threads: int | None) -> Source:
        """Return that of fits that have just been made. It has copies of small arrays on the host."""

        def is_small(x: Array) -> bool:
            return isinstance(x, np.ndarray) and x.size <= _MOST_COPIED

        is_borrowed = not all(is_small(x) or is_lazy(x) for x in given.everything)
        return cls(
            model, given.each(lambda x: x.copy() if is_small(x) else x), found, threads, None, is_borrowed
        )

    @property
    def length(self) -> int:
        """The number of observations in each fit, with those that are dropped."""
        return self.given.shape[self.given.axis]

    @property
    def is_quick(self) -> bool:
        """Whether a fit is small enough for its profile likelihood to be printed."""
        is_integrated = not self.model.has_scores and len(self.given.arrays) > 1
        return self.length * self.found.values.shape[-1] <= _QUICK and not is_integrated

    def intervals(self, fit: Fit[Any], confidence: float) -> Intervals:
        """Return those of the parameters, from the profile likelihood."""
        from distlib.fitting.profile_intervals import parameter_intervals

        return parameter_intervals(self, fit, confidence)

    def intervals_of(self, fit: Fit[Any], confidence: float, target: Target) -> Intervals:
        """Return that of a function of the law."""
        from distlib.fitting.profile_intervals import function_interval

        return function_interval(self, fit, confidence, target)

    def solution(self, places: Array) -> Solution:
        """Return that of some fits, along one axis."""
        batch = self.given.batch_shape
        return Solution(
            *(x.reshape(self.found.size.size, *x.shape[len(batch) :])[places] for x in self.found)
        )

    def arguments(self, places: Array) -> Arguments:
        """Return the arrays of some fits, in memory and with a row for each. What all share has one row."""
        if self.made:
            return self.made(places)
        given = self.given
        index = np.unravel_index(places, given.batch_shape) if given.batch_shape else ()

        def rows(x: Array) -> Array:
            lengths = x.shape[: given.axis] + x.shape[given.axis + 1 :]
            own = [i if length != 1 else np.zeros(1, int) for i, length in zip(index, lengths, strict=True)]
            if is_lazy(x) or is_sparse(x):
                cuts = [slice(i.min(), i.max() + 1) for i in own]
                cuts.insert(given.axis, slice(None))
                x, own = x[tuple(cuts)], [i - i.min() for i in own]
                x = x.toarray() if is_sparse(x) else with_mask(x, "data")
            turned = x.transpose(*(i for i in range(x.ndim) if i != given.axis), given.axis)
            if turned.size == turned.shape[-1]:
                return turned.reshape(1, -1)
            return turned[tuple(module_of(x).asarray(i) if is_on_gpu(x) else i for i in own)]

        picked = given.each(rows)._replace(axis=1, shape=(places.size, self.length), labels=())
        if self.is_borrowed and not self._gives(picked, self.solution(places)):
            raise ChangedDataError("the data have changed since the fit: give fit a copy, or fit them again")
        return picked

    def observations(self, places: Array, device: str) -> Observations:
        """Return those of some fits. Use it within `computing_on`."""
        return self._observed(self.arguments(places), device)

    def blocks(self, places: Array) -> Iterator[slice]:
        """Cut a list of places into runs whose data fit in memory."""
        step = max(_BLOCK // max(self.length, 1), 1)
        return (slice(start, start + step) for start in range(0, places.size, step))

    def plot(self, fit: Fit[Any], axes: Any, label: str | None, confidence: float | None) -> Any:
        """Do the work of `Fit.plot`."""
        from distlib.checking.plotting import plot

        return plot(self, fit, axes, label, confidence)

    def _observed(self, given: Arguments, device: str) -> Observations:
        return group_of(observed(given, self.model, device), given, (...,)).each(as_doubles)

    def _gives(self, given: Arguments, found: Solution) -> bool:
        """Return whether these arrays still give the fits their likelihoods."""
        if not (kept := np.flatnonzero(found.converged)).size:
            return True
        with computing_on(device := device_for(given, self.model), given.everything):
            try:
                data = self._observed(given, device)
            except ValueError:
                return False
            total = likelihood_of(self.model, data).value(kept, found.values[kept]) * data.size[kept]
            return bool(np.allclose(total, found.log_likelihood[kept], rtol=1e-9, atol=1e-6))
