"""The summaries of laws on finitely many values, as sums over those."""

import weakref
from collections.abc import Callable
from typing import Any

import numpy as np

from distlib.core.arrays import Array, broadcast_named
from distlib.core.cached import cached
from distlib.dispatch.devices import device_of
from distlib.dispatch.intake import as_operand
from distlib.dispatch.kernels import call, in_doubles
from distlib.finite.ranked import Ranked, entry
from distlib.finite.tabulated import Tabulated
from distlib.flat.arrays import clipped, where
from distlib.flat.chunks import computing_on, elementwise
from distlib.flat.losses import Losses, Summed
from distlib.flat.reductions import first_greatest, reduced
from distlib.model.univariate import UnivariateDistribution


class Sums:
    """The summaries of each row of a table. Use it within `computing_on` that table's device."""

    def __init__(self, table: Ranked) -> None:
        # The table keeps this, and a cycle would hold their memory after the law has gone.
        self.xp, self._table, self._points = table.xp, weakref.proxy(table), table.points

    @cached
    def p(self) -> Array:
        """Each category's probability."""
        return self._table.shares().value()

    @cached
    def mean(self) -> Array:
        """The mean."""
        return self._mean_of(self._points)

    @cached
    def variance(self) -> Array:
        """The variance."""
        return self._central(2) * self._unit * self._unit

    @cached
    def standard_deviation(self) -> Array:
        """The standard deviation."""
        return self.xp.sqrt(self._central(2)) * self._unit

    @cached
    def skewness(self) -> Array:
        """The skewness."""
        return self._central(3) / self._central(2) / self.xp.sqrt(self._central(2))

    @cached
    def excess_kurtosis(self) -> Array:
        """The excess kurtosis."""
        return self._central(4) / self._central(2) / self._central(2) - 3

    @cached
    def entropy(self) -> Array:
        """The entropy."""
        return self._table.entropies()

    @cached
    def mode(self) -> Array:
        """The least value of the greatest weight."""
        place = first_greatest(call("identity", x=self._table.weights))
        return self.xp.take_along_axis(self._points, place[:, None], 1)[:, 0]

    @cached
    def connected(self) -> Array:
        """One where the support is a run of integers, else zero."""
        xp, x, is_live = self.xp, self._points, self._table.is_live
        width = reduced("max", xp.where(is_live, x, -np.inf)) - reduced("min", xp.where(is_live, x, np.inf))
        are_whole = reduced("all", (xp.floor(x) == x) | ~is_live)
        return xp.where(are_whole & (reduced("sum", is_live) == width + 1), 1.0, 0.0)

    @cached
    def before(self) -> Array:
        """What the first 0, 1, 2, ... categories add to the mean."""
        return self._running(self.p * self._points)

    @cached
    def after(self) -> Array:
        """What the categories after the first 0, 1, 2, ... add to the mean."""
        return self._running((self.p * self._points)[:, ::-1])[:, ::-1]

    @cached
    def areas(self) -> tuple[Array, Array]:
        """The areas under the cdf up to each value, and under the survival function from each on."""
        return self._areas(1)

    @cached
    def squared_areas(self) -> tuple[Array, Array]:
        """The `areas` under the squares of those functions."""
        return self._areas(2)

    def _areas(self, power: int) -> tuple[Array, Array]:
        table, counts = self._table, self.xp.arange(1.0, self._table.size + 1)
        gaps = self._points[:, 1:] - self._points[:, :-1]
        sides = (table.side(table.each_row, counts, upper).value()[:, :-1] for upper in (False, True))
        below, above = (gaps * (side * side if power == 2 else side) for side in sides)
        return self._running(below), self._running(above[:, ::-1])[:, ::-1]

    def _running(self, terms: Array) -> Array:
        return self.xp.concatenate(
            [self.xp.zeros((terms.shape[0], 1)), self.xp.cumsum(terms, axis=1)], axis=1
        )

    def _mean_of(self, values: Array) -> Array:
        return reduced("sum", self.xp.where(self.p == 0, 0.0, self.p * values))

    @cached
    def _unit(self) -> Array:
        """A power of two, in which no power of a deviation overflows."""
        sizes = reduced("max", self.xp.where(self.p > 0, abs(self._points), 0.0))
        return self.xp.exp2(self.xp.floor(self.xp.log2(self.xp.maximum(sizes, 1e-300))) - 1)

    @cached
    def _deviations(self) -> Array:
        # The second step takes out the mean's own rounding error, which a narrow law would show.
        rough = self._points / self._unit[:, None] - (self.mean / self._unit)[:, None]
        return rough - self._mean_of(rough)[:, None]

    def _central(self, order: int) -> Array:
        squares = self._deviations * self._deviations
        return self._mean_of(
            squares if order == 2 else squares * (squares if order == 4 else self._deviations)
        )


def limited_mean(law: Tabulated, limit: Array) -> Array:
    """Return the mean of ``min(X, limit)``, for flat values."""
    table, row = law._ranked(limit), law._row
    count = table.count(row, limit)
    above = table.side(row, count, True).value()
    return where(
        count == 0,
        limit + 0 * row,
        entry(table.sums.before, row, count) + where(above == 0, 0.0, limit * above),
    )


def expected_shortfall(law: Tabulated, level: Array) -> Array:
    """Return the mean of the quantile function above a level, for flat values."""
    table, row, quantile = law._ranked(level), law._row, law.ppf(level)
    count = table.count(row, quantile)
    above = table.side(row, count, True).value()
    # The quantile makes up whatever those above it leave of the tail.
    total = entry(table.sums.after, row, count) + quantile * ((1 - level) - above)
    return where(above == 0, quantile, total / (1 - level))


def losses(law: Tabulated, x: Array) -> Losses:
    """Return the means of the law's parts on each side of x, for flat values."""
    below, above = _areas_beside(law, x, squared=False)
    mean = entry(law._ranked(x).sums.mean[:, None], law._row)
    return Losses.of(limited_mean(law, x), Summed.of(below), Summed.of(above), mean)


def crps(law: Tabulated, y: Array) -> Array:
    """Return the continuous ranked probability score, for flat values."""
    below, above = _areas_beside(law, y, squared=True)
    return below + above


def _areas_beside(law: Tabulated, x: Array, *, squared: bool) -> tuple[Array, Array]:
    """Return the areas under the cdf up to x and the survival function from there, or their squares."""
    table, row = law._ranked(x), law._row
    count, areas = table.count(row, x), table.sums.squared_areas if squared else table.sums.areas

    def area(upper: bool) -> Array:
        nearest = clipped(count - (not upper), 0.0, table.size - 1.0)
        side, width = table.side(row, count, upper).value(), abs(x - table.label(row, nearest))
        total = entry(areas[upper], row, nearest) + width * (side * side if squared else side)
        return where(np.isnan(x), x, where(side == 0, 0.0, total))

    return area(False), area(True)


def expect(law: Tabulated, function: Callable[[Array], Any]) -> Array:
    """Return the mean of a function, which may hold arrays that widen the batch."""
    mode = law.mode
    with computing_on(law._tables.home):
        rank = max(len(law.batch_shape), np.ndim(as_operand(function(mode), "f(x)")))
        x, p, is_live = _along_first(law, rank)
        # The function need not be defined where there is no mass.
        values = as_operand(function(law._ranked().xp.where(is_live, x, mode)), "f(x)")
    with in_doubles(values, p, is_live) as (xp, (values, _, _)):
        p, is_live = xp.asarray(p), xp.asarray(is_live)
        return _sum(xp, xp.where(is_live, xp.where(xp.isinf(values), values, p * values), 0 * p))


def divergence(law: Tabulated, other: UnivariateDistribution) -> Array:
    """Return the divergence from any discrete law."""

    def terms(own: Tabulated, other: UnivariateDistribution, x: Array) -> Array:
        if not isinstance(other, Tabulated):
            p, q = own._density(x), other._density(x)
            return where(q.is_zero(), np.inf, p.value() * p.over(q).log())
        log_p, log_q = (one._ranked(x).wide_log_mass(one._row, x) for one in (own, other))
        return call("category_divergence", log_p=log_p, log_q=log_q)

    def uncovered(other: Tabulated, own: Tabulated, x: Array) -> Array:
        return where(own._density(x).is_zero(), other._density(x).value(), 0.0)

    def summed(term: Callable[..., Array], one: Tabulated, another: UnivariateDistribution) -> Array:
        with computing_on(one._tables.home):
            x, _, is_live = _along_first(one, rank)
        values = elementwise(term, one, other=another, x=x)
        with in_doubles(values, is_live) as (xp, (values, _)):
            return _sum(xp, xp.where(xp.asarray(is_live), values, 0.0))

    rank = len(broadcast_named([("other", other.batch_shape), ("the law", law.batch_shape)]))
    # Between tables, each term is made positive by adding q - p, and the rest of q is then added too.
    totals = [summed(terms, law, other)] + (
        [summed(uncovered, other, law)] if isinstance(other, Tabulated) else []
    )
    with computing_on(device_of(tuple(totals)) or "cpu"):
        return (totals[0] + totals[1] if totals[1:] else totals[0])[()]


def _along_first(law: Tabulated, rank: int) -> tuple[Array, Array, Array]:
    """Return the values, their probabilities and whether they have any, before `rank` axes of the batch."""
    table, row = law._ranked(), law._row
    places = table.xp.arange(float(table.size)).reshape(-1, *[1] * rank)
    x, p, is_live = (entry(values, row, places) for values in (table.points, table.sums.p, table.is_live))
    return x, p, is_live != 0


def _sum(xp: Any, terms: Array) -> Array:
    # NumPy sums by pairs only along a contiguous axis.
    return reduced("sum", xp.ascontiguousarray(xp.moveaxis(terms, 0, -1)))
