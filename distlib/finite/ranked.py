"""The functions of laws whose categories are in order.

They take each element's row of the table, which is NaN for an invalid law, and give flat values.
"""

from typing import TYPE_CHECKING

import numpy as np

from distlib.core.arrays import Array
from distlib.core.cached import cached
from distlib.dispatch.kernels import call
from distlib.dispatch.rows import call_rows
from distlib.finite.table import Table
from distlib.flat.arrays import clipped, is_array, where
from distlib.flat.chunks import computing_on
from distlib.flat.reductions import first_greatest
from distlib.flat.scaled import Scaled, Tail

if TYPE_CHECKING:
    from distlib.finite.sums import Sums


def entry(table: Array, row: Array, column: Array = 0.0) -> Array:
    """Return elements of a matrix."""
    return call_rows("entry", row=row, column=column, table=table)[()]


class Ranked(Table):
    """A table whose labels rise. Of any that are equal, only the last has weight."""

    def count(self, row: Array, x: Array) -> Array:
        """Return how many categories are at most x."""
        if self.labels is None:
            return clipped(np.floor(x) + 1, 0.0, float(self.size))
        return call_rows("count_below", row=row, target=np.nextafter(x, np.inf), table=self.labels)[()]

    def label(self, row: Array, category: Array) -> Array:
        """Return a category's value."""
        return category if self.labels is None else entry(self.labels, row, category)

    def mass(self, row: Array, x: Array) -> Scaled:
        """Return P(X = x)."""
        return Scaled(*self._share("weight_share", row, self._weight_at(row, x)))

    def wide_log_mass(self, row: Array, x: Array) -> tuple[Array, Array]:
        """Return log P(X = x) as two doubles."""
        hi, lo = self._share("weight_log_share", row, self._weight_at(row, x))
        return hi, lo

    def run(self, row: Array, first: Array, end: Array) -> Scaled:
        """Return the probability of the categories from `first` to before `end`."""
        # Far in the upper tail, sums from the start would cancel, and each run be summed afresh.
        is_late = self.side(row, first, True).value() < 2.0**-20
        early = self._run(row, where(is_late, end, first), end)
        late = self._reversed._run(row, self.size - where(is_late, end, first), self.size - first)
        run: Scaled = where(is_late, late, early)
        return run

    def side(self, row: Array, count: Array, upper: Array) -> Scaled:
        """Return the probability of the first `count` categories, or where `upper` of the rest."""
        if is_array(upper):
            side: Scaled = where(upper, self.side(row, count, True), self.side(row, count, False))
            return side
        return self._reversed._run(row, 0.0, self.size - count) if upper else self._run(row, 0.0, count)

    def tail(self, row: Array, count: Array) -> Tail:
        """Return the probabilities of the first `count` categories and of the rest."""
        return Tail.of_sides(self.side(row, count, False), self.side(row, count, True))

    def first_reaching(self, row: Array, level: Array, upper: Array, log: bool) -> Array:
        """Return the least value whose tail, as it is rounded, has reached a level above 0 and below 1."""
        rising = self._log_tails if log else self._tails
        count = call_rows(
            "count_below",
            row=where(upper, row + self.row_count, row),
            target=where(upper, -level, level),
            table=rising,
        )
        return self.label(row, count)

    def ends(self, row: Array) -> tuple[Array, Array]:
        """Return the least and the greatest value that has weight."""
        return entry(self._ends, row, 0.0), entry(self._ends, row, 1.0)

    def atoms(self, row: Array) -> Array:
        """Return the values along a first axis, with NaN for those that have no weight."""
        places = self.xp.arange(float(self.size))[:, None]
        return where(entry(self.is_live, row, places) > 0, entry(self.points, row, places), np.nan)

    @cached
    def sums(self) -> "Sums":
        """Each row's summaries."""
        from distlib.finite.sums import Sums

        return Sums(self)

    @cached
    def points(self) -> Array:
        """Every row's values."""
        with computing_on(self.device):
            given = self.xp.arange(float(self.size)) if self.labels is None else self.labels
            return self.xp.broadcast_to(given, self.weights.shape)

    @cached
    def is_live(self) -> Array:
        """Which categories have any weight."""
        with computing_on(self.device):
            return call("identity", x=self.weights) > self.no_weight

    @cached
    def _ends(self) -> Array:
        with computing_on(self.device):
            ends = first_greatest(self.is_live), self.size - 1 - first_greatest(self.is_live[:, ::-1])
            return self.label(self.each_row, self.xp.stack(ends, axis=1).astype(np.float64))

    @cached
    def each_row(self) -> Array:
        """The rows' numbers, as a column."""
        with computing_on(self.device):
            return self.xp.arange(float(self.row_count))[:, None]

    def _run(self, row: Array, first: Array, end: Array) -> Scaled:
        tables = {"weights": self.weights, "sums": self._running_sums, "is_log": self.is_log}
        planes = call_rows("run_share", (3,), row=row, first=first, end=end, **tables)
        return Scaled(*(planes[..., i][()] for i in range(3)))

    def _weight_at(self, row: Array, x: Array) -> Array:
        category = self.count(row, x) - 1
        weight = entry(self.weights, row, category)
        is_there = (category >= 0) & (self.label(row, category) == x)
        return where(is_there | np.isnan(weight), weight, self.no_weight)

    def _share(self, function: str, row: Array, weight: Array) -> Array:
        total = tuple(entry(self.totals, row, float(i)) for i in range(3))
        return call(function, weight=weight, total=total, is_log=self.is_log)

    @cached
    def _reversed(self) -> "Ranked":
        return Ranked(self.weights[:, ::-1], None, bool(self.is_log), self.threads)

    @cached
    def _running_sums(self) -> Array:
        sums = call_rows("running_sums", (self.size + 1, 3), weights=self.weights, is_log=self.is_log)
        return sums.reshape(self.row_count, 3 * (self.size + 1))

    @cached
    def _tails(self) -> Array:
        """Each row's cdf, and after those each row's survival function, negated so that it rises."""
        with computing_on(self.device):
            counts = self.xp.arange(1.0, self.size + 1)
            below, above = (self.side(self.each_row, counts, upper).value() for upper in (False, True))
            return self.xp.concatenate([below, -above])

    @cached
    def _log_tails(self) -> Array:
        with computing_on(self.device):
            tail = self.tail(self.each_row, self.xp.arange(1.0, self.size + 1))
            return self.xp.concatenate([tail.probability(False, True), -tail.probability(True, True)])


def ranked(table: Table) -> Ranked:
    """Sort a table by its labels, and merge the ties."""
    xp, weights, labels = table.xp, table.weights, table.labels
    if labels is None:
        same = Ranked(weights, None, bool(table.is_log), table.threads)
        vars(same)["_running_blocks"] = table._running_blocks
        return same
    with computing_on(table.device):
        labels = call("identity", x=labels) + 0.0
        if weights.strides[1]:
            order = xp.argsort(labels, axis=1, kind="stable")
            labels, weights = (xp.take_along_axis(call("identity", x=x), order, 1) for x in (labels, weights))
        else:
            labels = xp.sort(labels, axis=1)
    given = {"values": labels, "weights": weights, "exponent": table.totals[:, 0], "is_log": table.is_log}
    return Ranked(call_rows("merge_ties", (table.size,), **given), labels, bool(table.is_log), table.threads)
