"""Simulates data like one fit's own from its fitted law."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from distlib.checking.censoring import Censoring
from distlib.checking.records import Records
from distlib.core.arrays import Array
from distlib.distributions.uniform import UniformDistribution
from distlib.likelihood.arguments import Arguments, Named
from distlib.multivariate.multinomial import MultinomialDistribution
from distlib.random.generator import Generator

# The observations that are simulated at once, and the most that weights may add to a data set.
_BLOCK, MOST_REPEATS = 2**19, 2**25
# A table leaves out the values that fewer than this share of its data sets would hold.
_NEGLIGIBLE = 1e-7
_ABOUT_VALUES = "data", "upper", "right_censored", "left_censored", "weights"
_WINDOW = "truncation[0]", "truncation[1]"


class Simulation:
    """Each row keeps its window and its own law. Use it within `computing_on`."""

    def __init__(self, given: Arguments, data: Records, values: Array, stream: Generator) -> None:
        self._given, self._data, self._stream = given, data, stream
        self._values = data.named(values[None])
        self._weights = np.broadcast_to(data.weights, given.shape)[0]
        self._censoring = self._estimated_censoring()
        self._size = size = int(self._weights.sum())
        self._cells = self._table(size)
        if not self._cells and size > max(MOST_REPEATS, 4 * self._weights.size):
            raise ValueError(
                f"weights must sum to at most {MOST_REPEATS:,} unless all rows share their law and their "
                f"bins, since each observation is simulated, got {size:,}"
            )

    def blocks(self, count: int) -> Iterator[Arguments]:
        """Yield so many data sets, as the rows of a few arrays."""
        size = self._size
        if self._cells:
            x, upper, chances = self._cells
            law = MultinomialDistribution(self._stream.child("table"), size, chances / chances.sum())
            for numbers in _runs(count, x.size):
                yield self._arguments(x[None], upper[None], np.zeros(1, int), law.sample_at(numbers))
            return
        rows = np.repeat(np.arange(self._weights.size), self._weights.astype(np.intp))
        for numbers in _runs(count, size):
            positions = numbers[:, None] * size + np.arange(size)

            def uniforms(*labels: str | int, positions: Array = positions) -> Array:
                return UniformDistribution(self._stream.child(*labels)).sample_at(positions)

            values = self._drawn(rows, positions, uniforms)
            if self._has_cells:
                x, upper = self._censoring.recorded(np.sort(values), rows, uniforms)
                x, upper, weights = _tallied(x, upper)
                yield self._arguments(x, upper, rows[:1], weights)
            else:
                yield self._arguments(*self._censoring.recorded(values, rows, uniforms), rows)

    @property
    def _has_cells(self) -> bool:
        """Whether all rows share their law, and the counts or the bins in which they are recorded."""
        data, censoring = self._data, self._censoring
        shared = all((x == x.flat[0]).all() for x in (data.low, data.high, *data.known.values()))
        is_grouped = data.model.is_discrete or not censoring.bins.is_exact_elsewhere
        return shared and censoring.is_shared and is_grouped and not data.model.period

    def _estimated_censoring(self) -> Censoring:
        given, data = self._given, self._data
        # Cut to its window, a censored value could not be told from a bin.
        uncut = given._replace(arrays={name: x for name, x in given.arrays.items() if name not in _WINDOW})
        seen = Records.of(data.model, uncut) if data.is_truncated and not data.model.period else data
        least, greatest = data.model.support(data.known)
        # An interval that reaches one end of the support is censored on that side.
        is_right = (seen.x < seen.upper) & (seen.upper >= greatest)
        is_left = (seen.x < seen.upper) & ~is_right & (seen.x + data.model.is_discrete <= least)
        x = np.where(is_left & ~(data.has_atom & (seen.x == 0)), -np.inf, seen.x)
        upper = np.where(is_right, np.inf, seen.upper)
        x, upper, *window = (a[0] for a in np.broadcast_arrays(x, upper, data.low, data.high))

        def chances() -> Array:
            first, last = data.levels(self._values)
            return np.exp(last[0, 0]) - np.exp(first[0, 0])

        return Censoring.of(x, upper, self._weights, window, chances)

    def _law(self, rows: Array) -> Any:
        """Return the laws of these rows, each given its window."""
        data = self._data
        law = data.model.law(_of_rows(self._values, rows), rng=self._stream.child("values"))
        if not data.is_truncated or data.model.period:
            return law
        window = _of_rows({"low": data.low + data.model.is_discrete, "high": data.high}, rows)
        return law.truncate(**window)

    def _drawn(self, rows: Array, positions: Array, uniforms: Any) -> Array:
        data, model = self._data, self._data.model
        low, high = _of_rows({"low": data.low, "high": data.high}, rows).values()
        if model.period and np.isfinite(low + high).all():
            return self._on_arcs(rows, low, np.minimum(high, low + model.period), uniforms("values"))
        x = self._law(rows).sample_at(positions, dtype=np.float64)
        if model.period:
            start = data.x.min()
            return start + (x - start) % model.period if np.isfinite(data.x + data.upper).all() else x
        if model.is_discrete:
            return x
        # A draw that has rounded onto an end would be refused there, or be a pole.
        least, greatest = model.support(_of_rows(data.known, rows))
        first = np.nextafter(np.maximum(least, low), np.inf)
        inner = x.clip(first, np.minimum(np.nextafter(greatest, -np.inf), high))
        return np.where(x == 0, x, inner) if data.has_atom else inner

    def _on_arcs(self, rows: Array, low: Array, high: Array, levels: Array) -> Array:
        """Return quantiles within windows that may pass the end of the law's own turn, by halving."""
        values, start = _of_rows(self._values, rows), np.broadcast_to(low, levels.shape)
        wanted, origin = np.log(levels) + self._data.logs(values, low, high), start
        for _ in range(45):
            is_below = self._data.logs(values, origin, middle := start / 2 + high / 2) < wanted
            start, high = np.where(is_below, middle, start), np.where(is_below, high, middle)
        return high

    def _table(self, size: int) -> tuple[Array, Array, Array] | None:
        """Return all that may be recorded, and its chances, if that is far less than the observations."""
        data, censoring = self._data, self._censoring
        if not self._has_cells:
            return None
        law = self._law(first := np.zeros(1, int))
        # Each pass finds the cell in the middle of every range that the cells so far leave open.
        level = _NEGLIGIBLE / size
        low = np.nextafter(np.ravel(law.ppf(level)) - data.model.is_discrete, -np.inf).clip(data.low.flat[0])
        low, high, cells = low.round() if data.model.is_discrete else low, np.ravel(law.isf(level)), []
        while low.size:
            middle = np.ceil(low / 2 + high / 2) if data.model.is_discrete else low / 2 + high / 2
            x, upper = censoring.recorded(middle, first, np.zeros)
            cells.append(np.stack([x, upper, start := x - (x == upper)]))
            if sum(x.shape[1] for x in cells) > size / 2 or not np.isfinite(middle).all():
                return None
            low, high = np.append(low, upper), np.append(start, high)
            is_open = low < high - 2.0**-44 * abs(high)
            low, high = low[is_open], high[is_open]
        x, upper, start = np.concatenate(cells, 1)
        chances = law.probability(start, upper)
        return (x[chances > 0], upper[chances > 0], chances[chances > 0]) if cells else None

    def _arguments(self, x: Array, upper: Array, rows: Array, weights: Array = None) -> Arguments:
        """Return data sets under the options that the real one had, on which the search may depend."""
        given = self._given.each(lambda a: a[:, rows] if a.shape[1] > 1 else a)
        arrays = {name: a for name, a in given.arrays.items() if name not in _ABOUT_VALUES}
        if "upper" in given.arrays or (np.isfinite(x + upper) & (x < upper)).any():
            arrays |= {"data": x, "upper": upper}
        else:
            flags = {"right_censored": upper == np.inf, "left_censored": x == -np.inf}
            arrays |= {name: flag for name, flag in flags.items() if name in given.arrays}
            arrays["data"] = np.where(x == -np.inf, upper, x)
        if weights is None:
            return given._replace(arrays=arrays, shape=x.shape)
        return given._replace(arrays=arrays | {"weights": weights}, shape=weights.shape)


def _tallied(x: Array, upper: Array) -> tuple[Array, Array, Array]:
    """Return each row's distinct intervals, which are in order, and their counts. Its last fills it up."""
    is_new = np.ones(x.shape, bool)
    is_new[:, 1:] = (x[:, 1:] != x[:, :-1]) | (upper[:, 1:] != upper[:, :-1])
    cells = is_new.cumsum(1) - 1
    firsts = np.full((len(x), cells.max() + 1), x.shape[1])
    rows, columns = np.nonzero(is_new)
    firsts[rows, cells[is_new]] = columns
    x, upper = (np.take_along_axis(a, firsts.clip(max=x.shape[1] - 1), 1) for a in (x, upper))
    return x, upper, np.diff(firsts, append=is_new.shape[1])


def _of_rows(arrays: Named, rows: Array) -> Named:
    return {name: x[0, rows] if x.size > 1 else x[0, 0] for name, x in arrays.items()}


def _runs(count: int, length: int) -> Iterator[Array]:
    step = max(_BLOCK // length, 1)
    return (np.arange(start, min(start + step, count)) for start in range(0, count, step))
