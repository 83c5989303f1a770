"""Weighted numbers in rows, one for each fit, and the statistics that estimates are made of."""

from __future__ import annotations

import contextlib
import functools
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Self

import attrs
import numpy as np

from distlib.core.arrays import Array, is_on_gpu
from distlib.core.cached import cached
from distlib.dispatch.intake import to_host
from distlib.flat.arrays import module_of
from distlib.flat.reductions import reduced

# A row is summed in blocks of a fixed length, so that its sums are the same in any batch and on any threads.
_CPU_BLOCK, _GPU_BLOCK = 2**15, 2**24
# `sums` makes many calls for each block, so its blocks are longer, and it takes short rows together.
_CPU_SUMS, _CPU_ROWS = 2**16, 2**17
# Up to this many points, a pass costs mostly its calls, and on a GPU its one wait.
_CPU_PASS, _GPU_PASS = 2**12, 2**22
# Quantiles only start a search, for which this many points are enough.
_ENOUGH = 2**15
# BLAS shares a longer dot product out among threads, whose number would then change its bits.
_DOT_BLOCK = 2**13


@attrs.frozen(slots=False, eq=False)
class Points:
    """Arrays on one device, with the fits along the first axis and the observations along the second.

    Any but `x` may have length one along either. Where a weight is zero, the others may hold anything.
    Statistics come to the host, with one entry for each fit. Use it within `computing_on`.
    """

    x: Array
    weights: Array = None
    known: dict[str, Array] = attrs.Factory(dict)
    """The fixed parameters, and any exposure."""
    run: Callable[..., Iterable[Any]] = map

    def means(
        self, function: Callable[..., Iterable[Array]], *arguments: Any, indices: Array = None
    ) -> Array:
        """Return the weighted mean of each array in ``function(x, *arguments)``, along the first axis.

        An argument is an array like `x`, a host array with one entry for each fit, None, or a dict of those.
        `indices` picks the fits, and may repeat them.
        """
        xp = module_of(self.x)

        def totals(block: slice) -> Array:
            weights, x, *given = [_cut(a, indices, block, xp) for a in (self.weights, self.x, *arguments)]
            shape = (x.shape[0] if indices is None else indices.size, x.shape[1])
            return _joined([_total(term, weights, shape, xp) for term in function(x, *given)], xp)

        return self._added(totals) / (self.size if indices is None else self.size[indices])

    def sums(self, function: Callable[..., Iterable[Array]], *arguments: Any, indices: Array) -> Array:
        """Do as `means`, for a ``function(weights, x, *arguments)`` that gives each row's weighted sums.

        Its `x` has a row for each of the indices. On the CPU it gets as many at once as stay in the cache.
        """
        xp = module_of(self.x)
        step = max(_CPU_ROWS // self.x.shape[1] if xp is np else indices.size, 1)

        def totals(some: slice, block: slice) -> Array:
            own = (_of_fits(a, some) for a in (self.weights, self.x, *arguments))
            weights, x, *given = (_cut(a, indices[some], block, xp) for a in own)
            x = xp.broadcast_to(x, (indices[some].size, x.shape[1]))
            with _unbuffered():
                return _joined(list(function(weights, x, *given)), xp)

        parts = (functools.partial(totals, slice(i, i + step)) for i in range(0, indices.size, step))
        return np.concatenate([self._added(part, _CPU_SUMS) for part in parts], axis=1) / self.size[indices]

    def mean(self, function: Callable[..., Array], *arguments: Any) -> Array:
        """Return the weighted mean of ``function(x, *arguments)``."""
        return self.means(lambda *given: [function(*given)], *arguments)[0]

    def mapped(self, function: Callable[..., Array], *arguments: Any) -> Points:
        """Return the points ``function(x, *arguments)``, with the same weights."""
        xp = module_of(self.x)
        x = xp.empty(self.x.shape, np.float64)

        def fill(block: slice) -> None:
            x[:, block] = function(*(_cut(a, None, block, xp) for a in (self.x, *arguments)))

        self._over_blocks(fill)
        return Points(x, self.weights, self.known, self.run)

    def thinned(self, length: int) -> Self:
        """Return at most this many points of each row, evenly spaced by weight."""
        if (whole := self.x.shape[1]) <= length:
            return self
        xp = module_of(self.x)
        levels = xp.asarray((np.arange(length) + 0.5) / length)
        if self.weights is None:
            places = (levels * whole).astype(np.intp)[None]
        else:
            weights = xp.broadcast_to(self.weights, (self.weights.shape[0], whole))
            # Without an axis, CuPy would use a scan whose order of addition changes from run to run.
            sums = (xp.cumsum(weights[i], 0, np.float64) for i in range(weights.shape[0]))
            places = xp.stack([xp.searchsorted(x, levels * x[-1], side="right") for x in sums])

        def picked(a: Array) -> Array:
            return a.take(places[0], axis=1) if len(places) == 1 else xp.take_along_axis(a, places, axis=1)

        return attrs.evolve(self.each(lambda a: picked(a) if a.shape[1] > 1 else a), weights=None)

    def picked(self, indices: Array) -> Self:
        """Return some of the fits, by their indices in increasing order."""
        if indices.size == self.x.shape[0]:
            return self
        there = module_of(self.x).asarray(indices)
        return self.each(lambda a: a[there] if a.shape[0] > 1 else a)

    def each(self, change: Callable[[Array], Array]) -> Self:
        """Return the same with every array changed."""
        fields = {name: getattr(self, name) for name in self.__match_args__}
        arrays = {name: change(a) for name, a in fields.items() if hasattr(a, "shape")}
        arrays["known"] = {name: change(a) for name, a in self.known.items()}
        return type(self)(**fields | arrays)

    def given(self, name: str, otherwise: Array) -> Array:
        """Return the mean of what is known by this name, or else the alternative."""
        if (known := self.known.get(name)) is None:
            return otherwise
        return to_host(known)[:, 0] if known.shape[1] == 1 else self.mean(lambda _, a: a, known)

    @cached
    def size(self) -> Array:
        """The sum of the weights."""
        (fits, length), xp = self.x.shape, module_of(self.x)
        if self.weights is None:
            return np.full(fits, float(length))

        def total(block: slice) -> Array:
            return _total(_cut(self.weights, None, block, xp), None, self.x[:, block].shape, xp)

        return self._added(total)

    @cached
    def counted(self) -> Points:
        """The same with the weights rounded up, since those below one are not counts."""
        return (
            self
            if self.weights is None
            else Points(self.x, np.ceil(self.weights * 1.0), self.known, self.run)
        )

    @cached
    def least(self) -> Array:
        """The least point."""
        return self._ends[0]

    @cached
    def greatest(self) -> Array:
        """The greatest point."""
        return self._ends[1]

    @cached
    def centre(self) -> Array:
        """The mean."""
        if not np.isfinite(mean := self.mean(lambda x: x)).all():
            mean = np.where(np.isfinite(mean), mean, self.mean(lambda x: x * 2.0**-512) * 2.0**512)
        return np.minimum(np.maximum(mean, self.least), self.greatest)

    @cached
    def deviation(self) -> Array:
        """The standard deviation, with the weights' sum as the divisor."""
        # A power of two keeps the squares in range, and the first moment makes up for the mean's rounding.
        half = np.maximum(self.greatest / 2 - self.centre / 2, self.centre / 2 - self.least / 2)
        unit = np.ldexp(0.5, np.frexp(half)[1])
        first, second = self.means(lambda x, at, unit: (d := x / unit - at / unit, d * d), self.centre, unit)
        return unit * np.sqrt(second - first * first)

    @cached
    def root_mean_square(self) -> Array:
        """The root of the mean square."""
        return np.hypot(self.centre, self.deviation)

    @cached
    def median(self) -> Array:
        """About the median."""
        return self.quantile(0.5)

    @cached
    def spread(self) -> Array:
        """About half the distance between the quartiles, or if they tie another length. It is above 0."""
        spread = (self.quantile(0.75) - self.quantile(0.25)) / 2
        if not (spread > 0).all():
            for other in self.deviation, abs(self.median), 1.0:
                spread = np.where(spread > 0, spread, other)
        return spread

    @cached
    def logs(self) -> Points:
        """The logarithms of the points over their mean, accurate where the points are close."""
        return self.logs_over(self.centre)

    def logs_over(self, unit: Array) -> Points:
        """Return the logarithms of the points over a number for each fit, accurate where they are near it."""

        def log_ratio(x: Array, unit: Array) -> Array:
            rise = (x - unit) / unit
            return module_of(x).where(rise > -0.9, np.log1p(rise), np.log(x) - np.log(unit))

        return self.mapped(log_ratio, unit)

    def quantile(self, level: float, *, exactly: bool = False) -> Array:
        """Return about a quantile. Where the level falls between two points, it is their middle."""
        ordered, shares = self._ordered if exactly else self._few._ordered
        if shares is None:
            length = ordered.shape[1]
            ends = ordered[:, math.ceil(level * length) - 1], ordered[:, int(level * length)]
        else:
            xp, wanted = module_of(ordered), level * shares[:, -1:]
            places = (reduced("sum", x)[:, None] for x in (shares < wanted, shares <= wanted))
            ends = tuple(xp.take_along_axis(ordered, x.astype(np.intp), axis=1)[:, 0] for x in places)
        low, high = to_host(_joined(ends, module_of(ordered))).astype(float)
        return np.where(low == high, low, low / 2 + high / 2)

    def kept(self, array: Array, otherwise: float) -> Array:
        """Return the array, with another value wherever an observation is dropped."""
        return array if self.weights is None else module_of(array).where(self.weights > 0, array, otherwise)

    def room(self, fits: int) -> int:
        """Return how many trials of this many fits are best made in one pass."""
        return max(1, (_GPU_PASS if is_on_gpu(self.x) else _CPU_PASS) // (fits * self.x.shape[1]))

    @cached
    def _ends(self) -> Array:
        ends = reduced("min", self.kept(self.x, np.inf)), reduced("max", self.kept(self.x, -np.inf))
        return to_host(_joined(ends, module_of(self.x))).astype(float)

    @cached
    def _few(self) -> Points:
        return Points(self.x, self.weights).thinned(_ENOUGH)

    @cached
    def _ordered(self) -> tuple[Array, Array]:
        xp = module_of(self.x)
        if self.weights is None:
            return xp.sort(self.x, axis=1), None
        order = xp.argsort(self.x, axis=1)
        weights = xp.take_along_axis(xp.broadcast_to(self.weights, order.shape), order, axis=1)
        return xp.take_along_axis(self.x, order, axis=1), xp.cumsum(weights, axis=1, dtype=np.float64)

    def _added(self, totals: Callable[[slice], Array], cpu_block: int = _CPU_BLOCK) -> Array:
        if type(self.x) is np.ndarray and self.x.shape[1] <= cpu_block:
            return totals(slice(None))
        return to_host(functools.reduce(np.add, self._over_blocks(totals, cpu_block)))

    def _over_blocks(self, work: Callable[[slice], Any], cpu_block: int = _CPU_BLOCK) -> list[Any]:
        length = _GPU_BLOCK if is_on_gpu(self.x) else cpu_block
        if self.x.shape[1] <= length:
            return [work(slice(None))]
        return list(
            self.run(work, [slice(start, start + length) for start in range(0, self.x.shape[1], length)])
        )


def as_doubles(array: Array) -> Array:
    """Return contiguous float64 values. Those on a GPU are float64 already."""
    if is_on_gpu(array):
        return module_of(array).ascontiguousarray(array)
    return np.ascontiguousarray(array, float)


def inner_product(term: Array, column: Array = None) -> Array:
    """Return the sum along each row of a term, times any column."""
    if column is None or is_on_gpu(term):
        return reduced("sum", as_doubles(term if column is None else term * column))
    count, rest = divmod(term.shape[1], _DOT_BLOCK)
    total = (term[:, None, -rest:] @ column[:, -rest:, None])[:, 0, 0] if rest else 0.0
    if count:
        left, right = (x[:, : count * _DOT_BLOCK].reshape(len(x), count, 1, -1) for x in (term, column))
        total = total + (left @ right.swapaxes(2, 3))[..., 0, 0].sum(1)
    return total


def inner_products(term: Array, factors: Sequence[tuple[Array, Sequence[Array]]]) -> list[Array]:
    """Return that of a term times a first column, with each of the columns that are listed beside that one.

    Any column may be None, for ones.
    """
    length = term.shape[1]
    if is_on_gpu(term) or length * sum(len(others) for _, others in factors) > _DOT_BLOCK:
        scaled = ((term if first is None else term * first, others) for first, others in factors)
        return [inner_product(own, column) for own, others in scaled for column in others]
    # Short rows take one call of BLAS each, and share the columns' products.
    pairs = [[x for x in (first, column) if x is not None] for first, others in factors for column in others]
    matrix = np.ones((max((len(x) for pair in pairs for x in pair), default=1), len(pairs), length))
    for j, pair in enumerate(pairs):
        for column in pair:
            matrix[:, j] *= column
    return list((matrix @ as_doubles(term)[:, :, None])[:, :, 0].T)


@contextlib.contextmanager
def _unbuffered() -> Iterator[None]:
    """Keep NumPy from copying a broadcast operand to lengthen its loops, which triples a product's time."""
    before = np.setbufsize(128)
    try:
        yield
    finally:
        np.setbufsize(before)


def _of_fits(argument: Any, some: slice) -> Any:
    """Cut the host arrays that have an entry for each fit."""
    if isinstance(argument, dict):
        return {name: _of_fits(a, some) for name, a in argument.items()}
    return argument[some] if getattr(argument, "ndim", 0) == 1 else argument


def _cut(argument: Any, indices: Array, block: slice, xp: Any) -> Any:
    if argument is None:
        return None
    if isinstance(argument, dict):
        return {name: _cut(a, indices, block, xp) for name, a in argument.items()}
    if (rank := getattr(argument, "ndim", 0)) < 2:
        return xp.asarray(np.ascontiguousarray(argument)[:, None]) if rank else argument
    cut = argument[:, block] if argument.shape[1] > 1 else argument
    if indices is not None and cut.shape[0] > 1:
        is_run = indices.size and np.array_equal(indices, np.arange(indices[0], indices[0] + indices.size))
        cut = cut[indices[0] : indices[-1] + 1] if is_run else cut[xp.asarray(indices)]
    return as_doubles(cut)


def _joined(arrays: Sequence[Array], xp: Any) -> Array:
    """Stack arrays, so that they come to the host after one wait."""
    return np.array(arrays) if xp is np else xp.stack(arrays)


def _total(term: Array, weights: Array, shape: tuple[int, ...], xp: Any) -> Array:
    if weights is None:
        return _summed(term, shape, xp)
    product = term * weights
    # A dropped observation may give NaN. The CPU looks for that, where a GPU would have to be waited for.
    if xp is np and not np.isnan(total := _summed(product, shape, xp)).any():
        return total
    return _summed(xp.where(weights > 0, product, 0.0), shape, xp)


def _summed(term: Array, shape: tuple[int, ...], xp: Any) -> Array:
    if xp is not np:
        return reduced("sum", as_doubles(term if term.shape == shape else xp.broadcast_to(term, shape)))
    whole = np.ascontiguousarray(term, float) if term.shape == shape else np.full(shape, term, float)
    return np.add.reduce(whole, 1)
