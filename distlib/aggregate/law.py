"""Puts one compound law together from its direct terms and its tiles, and says how far each value is off.

The tiles are halves of binades, or halves of those. Which one serves a point, and with how many frequencies,
depends on that point alone, so no result depends on what else has been asked.
"""

import math
from typing import cast

import numpy as np

from distlib.aggregate import steps
from distlib.aggregate.counts import Counts
from distlib.aggregate.few_terms import Terms
from distlib.aggregate.light_atoms import LightAtoms
from distlib.aggregate.series import Plan, Series, Values
from distlib.aggregate.severity import Measure, Severity
from distlib.aggregate.window import Window
from distlib.core.arrays import Array
from distlib.core.cached import cached
from distlib.numerics.atoms import neighbours_among
from distlib.numerics.decimals import ROUNDING
from distlib.numerics.estimates import Estimate

_DEPTH = 80.0
"""Where a tail is below ``exp(-_DEPTH)``, it is only extrapolated roughly."""
_TARGET = 2e-8
# Each attempt's frequencies, and the least number of terms with a density that it leaves to the series.
_ATTEMPTS = ((2**9, 2), (2**11, 2), (2**13, 2), (2**13, 3), (2**15, 3), (2**17, 3))
_AREA_ATTEMPTS = tuple((2**n, 2) for n in range(9, 18, 2))
_MOST_HALVINGS, _MOST_LOSS, _MOST_STEPS, _MOST_KEPT = 20, 9.0, 2**22, 2**11

Attempts = tuple[tuple[int, int], ...]


class Aggregate:
    """The sum of a random number of terms. Its points are in the severity's steps."""

    def __init__(self, severity: Severity, counts: Counts) -> None:
        self.severity, self.counts = severity, counts
        self.mean_count = float(np.exp(counts.logs) @ counts.counts)
        self._terms: dict[int, Terms] = {}
        self._windows: dict[tuple[float, float], Window] = {}
        self._plans: dict[tuple[float, float], Plan] = {}
        self._series: dict[tuple[float, float, float, int, int], Series] = {}

    def terms(self, dense: int) -> Terms:
        """Return the outcomes in which so many terms have a density."""
        if dense not in self._terms:
            self._terms[dense] = Terms.of(self.severity, self.counts, dense)
        return self._terms[dense]

    def density(self, x: Array) -> Estimate:
        """Return the density between the atoms. On a lattice, it is the mass of one step."""
        found = self._estimate(x, None, _ATTEMPTS)
        if not self.severity.is_lattice:
            return found
        return Estimate(*np.where(self.last_sum(x) == x, found, [[-np.inf], [0.0]]))

    def side(self, x: Array, upper: Array, *, for_area: bool = False) -> Estimate:
        """Return P(S <= x), or where `upper` P(S > x). An area need not follow it closely into a corner."""
        points = self.last_sum(np.floor(x)) + 0.5 if self.severity.is_lattice else x
        if (split := self._split) is None:
            return self._estimate(points, upper, _AREA_ATTEMPTS if for_area else _ATTEMPTS)
        most = split._most_order
        attempts = [(2**n, most - 1) for n in (9, 11, 13)]
        attempts += [(2**15, most - 1)] if for_area else [(2**n, most) for n in (13, 15, 17)]
        return split._estimate(self._clear_of_atoms(points), upper, tuple(attempts))

    @cached
    def _split(self) -> "Aggregate | None":
        """The same law with `LightAtoms`, if it may have so few terms that their jumps show."""
        severity = self.severity
        if not LightAtoms.suits(severity) or self.counts.log_mass(np.arange(1, 9)).max() < -20:
            return None
        if severity.is_lattice:
            # It is followed step by step, which is exact, for as long as a period holds that.
            far = self.guess(np.full(2, -28.0), np.array([False, True]))
            if 4 * abs(far).max() <= _MOST_STEPS:
                return None
        return Aggregate(LightAtoms(severity), self.counts) if self.terms(0).unlisted else None

    def _clear_of_atoms(self, x: Array) -> Array:
        """Move points so far that the order of a sum's additions cannot change which side it lies on."""
        if self.severity.is_lattice:
            return x
        after, margin = neighbours_among(self.terms(0).shifts.x, x)[1], ROUNDING * abs(x)
        return np.where(after <= x + 2 * margin, x - margin, x + margin)

    @cached
    def jumps(self) -> Measure:
        """The atoms that are known, with at least some of their masses."""
        parts = [self.terms(0).shifts]
        if (split := self._split) is not None:
            light = cast(LightAtoms, split.severity).light
            parts += split.terms(0).shifts, split.terms(1).shifts.plus(light)
        return Measure(*map(np.concatenate, zip(*parts, strict=True)))

    def last_sum(self, x: Array) -> Array:
        """Return the last step up to each that a sum can reach, as far as that is known."""
        if not (table := self._reached).size:
            return x
        index = np.nan_to_num(x).clip(0, table.size - 1).astype(np.intp)
        return np.where(index == x, table[index], x)

    @cached
    def _reached(self) -> Array:
        """A table of `last_sum`, for the first steps of a lattice law whose positive terms leave gaps."""
        return steps.last_sums(self.severity, self.counts)

    @cached
    def _cuts(self) -> tuple[float, float]:
        """The ends of the widest window, which leaves out less than is ever resolved."""
        low, high = self.severity.cuts(_DEPTH + math.log1p(self.mean_count))
        return (low - 1, high + 1) if self.severity.is_lattice else (low - abs(low) * 2.0**-50, high)

    def _window(self, low: float, high: float) -> Window:
        """Return the window between two points, or as much of it as the widest holds."""
        low, high = max(low, self._cuts[0]), min(high, self._cuts[1])
        low, high = (min(low, high), high) if self.severity.ends[0] < 0 else (low, max(low, high))
        if self.severity.is_lattice:
            low, high = math.ceil(low) - 0.5, math.floor(high) + 0.5
        if (low, high) not in self._windows:
            self._windows[low, high] = Window(self.severity, self.counts.from_count(1), low, high)
        return self._windows[low, high]

    @cached
    def _edges(self) -> tuple[Array, Array]:
        """The points past which the tails are too slight to resolve, and about their rates of fall."""
        whole = self._window(-math.inf, math.inf)
        tilts, values = whole.table
        points = (values + _DEPTH) / tilts
        lowest, highest = (
            np.where(tilts < 0, points, -np.inf).argmax(),
            np.where(tilts > 0, points, np.inf).argmin(),
        )
        edges = points[[lowest, highest]]
        low, high = self.severity.ends
        edges = np.where([low >= 0 and edges[0] <= 0, high <= 0 and edges[1] >= 0], [-np.inf, np.inf], edges)
        # A heavy tail is resolved for as long as one term may reach it.
        has_jumps = sum(whole.outside) > 0
        cuts = np.array(self._cuts)
        edges = np.where(has_jumps & ((cuts - edges) * [-1, 1] > 0), cuts, edges)
        # Or until the other terms are as nothing beside that one.
        for side, x in enumerate(2.0**30 * self._others * np.array([[-1.0], [1.0]])):
            if abs(x[0]) < abs(edges[side]) < np.inf and self._one_large(x, x > 0, False).errors[0] < 2e-8:
                edges[side] = x[0]
        return edges, abs(tilts[[lowest, highest]])

    @cached
    def _others(self) -> float:
        """About the most that the other terms add to a large one."""
        squares = np.exp(self.counts.logs) @ self.counts.counts**2
        return float(2 * self.size * squares / self.mean_count)

    def _one_large(self, x: Array, is_high: Array, is_density: bool) -> Estimate:
        """Return a far tail or density, as that of a single term."""
        near, far = (
            self.severity.log_far(y, is_high, is_density)
            for y in (x - np.where(is_high, 1, -1) * self._others, x)
        )
        second = np.exp(self.severity.log_far(x, is_high, False)) * self._others / self.size
        return Estimate(
            far + math.log(self.mean_count), np.nan_to_num(abs(np.expm1(near - far)), nan=np.inf) + second
        )

    def reach(self) -> tuple[float, float]:
        """Return the ends of the range that is resolved."""
        (low, high), (first, last) = self._edges[0], self.severity.ends
        return max(low, 0.0) if first >= 0 else low, min(high, 0.0) if last <= 0 else high

    @cached
    def size(self) -> float:
        """About the size of the largest term of a sum."""
        return self.severity.typical(0.25 / max(self.mean_count, 1))

    @cached
    def _body(self) -> Window:
        """A window that holds all the terms of most sums."""
        return self._window(-4 * self.size, 4 * self.size)

    @cached
    def _sure_range(self) -> tuple[float, float]:
        """A range that lies well within the `_edges`, and is quicker to find."""
        if not self.mean_count:
            return -math.inf, math.inf
        tilts, values = self._body.table
        points = (values + _DEPTH / 2) / tilts
        return points[tilts < 0].max(), points[tilts > 0].min()

    @cached
    def middle(self) -> float:
        """About the middle of the sums that have any terms."""
        if not self.mean_count:
            return 0.0
        step = 1e-3 / self.size / math.sqrt(1 + self.counts.last)
        return float(np.diff(self._body.cumulants(np.array([-step, step])))[0] / (2 * step))

    def guess(self, log_level: Array, upper: Array) -> Array:
        """Return about the quantiles of some tails."""
        if not self.mean_count:
            return 0 * log_level
        tilts, values = self._body.table
        # Chernoff's bound is too great by about this factor.
        depth = np.maximum(-log_level - 0.5 * np.log(4 - 12 * log_level), 0.01)[:, None]
        points = (values - values[tilts == 0] + depth) / tilts
        light = np.where(
            upper,
            np.where(tilts > 0, points, np.inf).min(axis=1),
            np.where(tilts < 0, points, -np.inf).max(axis=1),
        )
        if not self.severity.share:
            return light
        heavy = self.middle + self.severity.quantile(
            log_level - math.log(max(self.mean_count, 1e-300)), upper
        )
        is_open = np.isinf(np.where(upper, *self.severity.ends[::-1])) & (
            log_level < math.log(self.mean_count) - 3
        )
        return np.where(is_open & (np.where(upper, heavy - light, light - heavy) > 0), heavy, light)

    def _estimate(self, x: Array, upper: Array, attempts: Attempts) -> Estimate:
        logs, errors = np.empty((2, x.size))
        is_far = (x < self._sure_range[0]) | (x > self._sure_range[1])
        if is_far.any():
            is_far &= (x < self._edges[0][0]) | (x > self._edges[0][1])
        if (at := np.flatnonzero(~is_far)).size:
            values, error = self._resolved(x[at], None if upper is None else upper[at], attempts)
            # Counts that are left out matter only where a sum can lie.
            error = error + (values != 0) * self.counts.lost * (
                1 if upper is not None else 100 / max(self.size, 1e-300) if self.mean_count else 0
            )
            errors[at] = np.where(error == 0, 0, error / np.maximum(values, 0))
            # What has no digit left is still given a value that a search can use.
            stand_in = np.minimum(
                np.maximum(values, error / 1024),
                0.25 if upper is not None or self.severity.is_lattice else 1e300,
            )
            logs[at] = np.log(np.where(errors[at] < 1, values, stand_in))
        if (at := np.flatnonzero(is_far)).size:
            logs[at], errors[at] = self._continued(x[at], None if upper is None else upper[at])
        return Estimate(logs, errors)

    def _continued(self, x: Array, upper: Array) -> Estimate:
        """Return a far tail as that of one large term, plus a light one that is only bounded."""
        (edges, rates), is_high = self._edges, x > self._edges[0][1]
        rate = np.where(is_high, rates[1], rates[0])
        light = -_DEPTH - 3 - rate * abs(x - np.where(is_high, edges[1], edges[0]))
        found = self._one_large(x, is_high, upper is None)
        # No term is large on a side that has none, and one that does not decide the tail is within the bound.
        has_terms = np.where(is_high, self.severity.ends[1] > 0, self.severity.ends[0] < 0)
        most = np.where(
            has_terms,
            np.where(found.errors < 1e-3, np.inf, 3 - _DEPTH + (upper is None) * np.log(rate)),
            -np.inf,
        )
        found = Estimate(np.minimum(found.logs, most), np.where(has_terms, found.errors, 1.0))
        # Such a term's own tail shows in the bound, which then says nothing more.
        light = np.where(found.errors < 1e-3, -np.inf, light + (np.log(rate) if upper is None else 0))
        found = found.plus(Estimate(light, 1.0))
        if upper is None:
            return found._replace(logs=np.where(self._is_in_gap(x), -np.inf, found.logs))
        atoms = np.log(self.terms(0).side(self.severity, x, is_high)[0])
        found = found.plus(Estimate(atoms, 0.0))
        rest = -np.expm1(found.logs)
        other = np.log(rest), np.nan_to_num(found.errors * np.exp(found.logs) / rest)
        return Estimate(*np.where(upper == is_high, found, other))

    def _is_in_gap(self, x: Array, least: int = 1) -> Array:
        """Return where no sum of at least so many terms can lie."""
        low, high = self.severity.ends
        if low < 0 < high:
            return np.zeros(x.shape, bool)
        (low, high), size = sorted((abs(low), abs(high))), x if low >= 0 else -x
        fewest, most = np.maximum(np.ceil(size / high), max(least, self.counts.first)), np.floor(size / low)
        return ~(fewest <= most) | (size <= 0)

    def _resolved(self, x: Array, upper: Array, attempts: Attempts) -> tuple[Array, Array]:
        """Return values and absolute errors, from the first attempt that is good enough for each point."""
        best, least = np.zeros(x.size), np.full(x.size, np.inf)
        at, direct = np.arange(x.size), {}
        for frequencies, order in attempts:
            order = min(order, self._most_order) if order > 2 else order
            if order not in direct:
                direct[order] = np.zeros((2, x.size))
                direct[order][:, at] = self._direct(x[at], None if upper is None else upper[at], order)
            known = direct[order][:, at]
            values, errors, is_final = self._by_tiles(
                x[at], None if upper is None else upper[at], known, frequencies, order
            )
            is_better = ~(errors >= least[at]) & (errors == errors)
            best[at], least[at] = np.where(is_better, (values, errors), (best[at], least[at]))
            if not (at := at[~(is_final | (errors <= _TARGET * values))]).size:
                break
        return best, least

    @cached
    def _tails_of_counts(self) -> list[float]:
        return [float(np.exp(self.counts.from_count(least).logs).sum()) for least in range(8)]

    @cached
    def _most_order(self) -> int:
        """One more than the most terms with a density that can be, and are worth being, computed directly."""
        if isinstance(self.severity, LightAtoms):
            return self.severity.listed + 2
        if self.severity.is_lattice or not self.severity.share or not self.terms(2).shifts.x.size:
            return 2
        return 2 + all(self.terms(j).counts.last >= min(2 - j, self._most_atoms(j)) for j in range(3))

    def _most_atoms(self, dense: int) -> int:
        terms = self.terms(dense)
        return 2 if terms.unlisted else terms.counts.last

    def _direct(self, x: Array, upper: Array, order: int) -> Array:
        def of(terms: Terms) -> tuple[Array, Array]:
            if upper is not None:
                return terms.side(self.severity, x, upper)
            if terms.dense or not self.severity.is_lattice:
                return terms.density(self.severity, x)
            return terms.mass(x), 0 * x

        return np.sum([of(self.terms(dense)) for dense in range(order if self.severity.share else 1)], axis=0)

    def _by_tiles(
        self, x: Array, upper: Array, known: Array, frequencies: int, order: int
    ) -> tuple[Array, ...]:
        """Add the series to what is known. The last result says where more frequencies would not help."""
        values, errors = self._without_series(x, upper, order) + known
        is_final = (errors <= _TARGET / 16 * values) | (not self._tails_of_counts[order])
        at = np.flatnonzero(~is_final)
        errors[at] = np.inf
        starts, widths = self._first_tiles(x[at])
        for _ in range(_MOST_HALVINGS):
            if not at.size:
                break
            halves = np.zeros(at.size, bool)
            order_of = np.lexsort((starts, widths))
            is_new = (np.diff(starts[order_of]) != 0) | (np.diff(widths[order_of]) != 0)
            for own in np.split(order_of, np.flatnonzero(is_new) + 1):
                start, width, points = float(starts[own[0]]), float(widths[own[0]]), at[own]
                can_halve = width > (1 if self.severity.is_lattice else abs(start) * 2.0**-16)
                plan = self._plan(start, start + width)
                if plan.loss > _MOST_LOSS and can_halve:
                    halves[own] = True
                    continue
                found, blur, floor = self._from_series(
                    plan,
                    x[points],
                    None if upper is None else upper[points],
                    known[:, points],
                    frequencies,
                    order,
                )
                is_better = blur + floor < errors[points]
                halves[own] = (
                    can_halve
                    & (floor > _TARGET * abs(found))
                    & (floor > blur)
                    & (blur + floor < errors[points] / 2)
                )
                values[points], errors[points] = np.where(
                    is_better, (found, blur + floor), (values[points], errors[points])
                )
                is_final[points] = blur <= floor / 4
            at, widths = at[halves], widths[halves] / 2
            starts = np.floor(x[at] / widths) * widths
        return values, errors, is_final

    def _without_series(self, x: Array, upper: Array, order: int) -> Array:
        """Return what the series would add, and a bound on its error, if x is before nearly all its sums."""
        (low, high), counts = self.severity.ends, self.counts.from_count(order)
        if not counts.logs.size:
            return np.zeros((2, x.size))
        if low < 0 < high:
            return np.array([0 * x, np.full(x.size, np.inf)])
        total = self._series_masses[order]
        # Every one of the terms would have to be small.
        bound = self.severity.side(x, high <= 0) ** counts.first * self._tails_of_counts[order]
        bound = np.where(abs(x) < counts.first * min(abs(low), abs(high)), 0, bound)
        if upper is None:
            return np.array(
                [0 * x, np.where(self._is_in_gap(x, order) | (bound == 0), 0, bound * 256 / abs(x))]
            )
        return np.array([np.where(upper == (low >= 0), total, 0), bound])

    @cached
    def _series_masses(self) -> dict[int, float]:
        return {order: self._series_mass(order) for order in range(2, self._most_order + 1)}

    def _series_mass(self, order: int) -> float:
        """Return the probability of the outcomes that are not computed directly."""
        counts, share = self.counts.from_count(order), self.severity.share
        total, atomic = np.exp(counts.logs).sum(), self.severity.atoms.masses.sum()
        for terms in map(self.terms, range(order if share else 1)):
            own = terms.counts.from_count(counts.first - terms.dense)
            total -= np.exp(own.logs + own.counts * np.log(atomic)).sum() * share**terms.dense
        return float(max(total, 0))

    def _first_tiles(self, x: Array) -> tuple[Array, Array]:
        """Return the start and the width of the binade of each point, or of a tile beside zero."""
        low, high = self.severity.ends
        least = 2.0 ** math.floor(math.log2(self.size)) if low < 0 < high else 2.0**-1000
        least = max(least, 16.0) if self.severity.is_lattice else least
        widths = np.maximum(
            np.ldexp(0.5, np.frexp(np.where(x < 0, np.nextafter(x, 0), x))[1]) * (x != 0), least
        )
        return np.floor(x / widths) * widths, widths

    def _plan(self, start: float, end: float) -> Plan:
        if (start, end) not in self._plans:
            self._plans[start, end] = self._new_plan(start, end)
        return self._plans[start, end]

    def _new_plan(self, start: float, end: float) -> Plan:
        # A cut is a corner of what is left, so it must lie well away from the tile.
        (first, last), margin = self.severity.ends, (end - start) / 2
        reach = self._reach_back(start, end) if first < 0 < last else 0.0
        window = self._window(min(start, 0) - margin - reach, max(end, 0) + margin + reach)
        low, high = window.low, window.high
        # Where the sum has many terms, the period need hold only its own spread, and not all the way from 0.
        least = min(4 * max(end, -start), 8 * max(end - start, high, -low))
        period = 2.0 ** math.ceil(math.log2(max(least, 1.5 * (high - low))))
        if window.is_empty:
            return Plan(window, start, end, 1 / period, period, 0.0)
        return Plan.of(window, start, end, period)

    def _reach_back(self, start: float, end: float) -> float:
        """Return how far the other terms may take a sum back from a large one, if they have both signs."""
        count, size = max(self.mean_count, 1), max(end, -start)
        own = count * self.severity.side(np.array([-size, size]), np.array([False, True]))[int(end > 0)]
        level = math.sqrt(2e-8 * min(own, 1)) if own > 2e-8 else 2e-8
        reach = max(
            self.severity.typical(level / count),
            abs(self.middle) + 8 * self.size * math.sqrt(1 + self.counts.last) ** 0.5,
        )
        return 2.0 ** math.ceil(math.log2(reach))

    def _from_series(
        self, plan: Plan, x: Array, upper: Array, known: Array, frequencies: int, order: int
    ) -> Values:
        is_exact = self.severity.is_lattice and plan.period <= self._most_steps
        # The tilt, and any steps that the sum takes, must be slow beside the frequencies.
        near, far = sorted((abs(plan.start), abs(plan.end)))
        if (
            not is_exact
            and frequencies < max(abs(plan.tilt) / np.pi, self._echo_at(near) / 2, 16 / far) * plan.period
        ):
            return Values(0 * x, np.full(x.size, np.inf), 0 * x)
        key = plan.start, plan.end, plan.period, *((0, 1) if is_exact else (frequencies, order))
        if key not in self._series:
            if len(self._series) >= _MOST_KEPT:
                self._series.clear()
            direct = [] if is_exact else [self.terms(j) for j in range(order if self.severity.share else 1)]
            self._series[key] = Series(plan, self.counts.from_count(key[4]), direct, key[3])
        series = self._series[key]
        found = series.density(x) if upper is None else series.side(x, upper)
        if is_exact:
            # It leaves out only the sum of no terms.
            known = np.exp(self.counts.log_mass(0)) * (x == 0 if upper is None else upper == (x < 0)), 0.0
        return Values(found.values + known[0], found.blur, found.floor + known[1])

    @cached
    def _most_steps(self) -> int:
        """The longest period over which a lattice is followed step by step. A family's masses are smooth."""
        return _MOST_STEPS if self.severity.law._depth or not self.severity.share else _MOST_STEPS // 32

    def _echo_at(self, size: float) -> float:
        """Return the frequency of any steps that sums of this size take, or else 0."""
        frequency, log_height, term = self._echo
        # A sum of m terms has their echo to the power m.
        count = max(size / term, self.counts.first)
        return frequency if count * log_height > -20 and count < 4 * self.counts.last else 0.0

    @cached
    def _echo(self) -> steps.Echo:
        return steps.echo(self.severity, self._window)
