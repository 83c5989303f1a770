"""The Fourier series of a compound law over one tile of the line.

The law is first tilted by ``exp(tilt * x)``, which brings the tile's values up to the size of the whole, so
that rounding leaves them their digits. With s the tilt plus i times a frequency, the transform M(s) gives the
density, and M(s) / s both tails. The series is rolled off smoothly, so its error dies out away from any
corner of the law, and that error is measured by rolling it off at half the frequency.
"""

import functools
import math
from typing import NamedTuple

import numpy as np

from distlib.aggregate.counts import Counts
from distlib.aggregate.few_terms import Terms
from distlib.aggregate.window import Window
from distlib.core.arrays import Array

_LOG_ROUNDING = math.log(2.0**-53)
# Sums of the series are kept at so many points for each frequency, and interpolated through so many of them.
_POINTS, _STENCIL = 16, 8
_MOST_DOUBLINGS, _STEEPEST = 14, 16.0


class Plan(NamedTuple):
    """How to compute a tile."""

    window: Window
    start: float
    end: float
    tilt: float
    period: float
    loss: float
    """The logarithm of the accuracy that the tile's ends lose, because the tilt suits its middle."""

    @classmethod
    def of(cls, window: Window, start: float, end: float, period: float) -> "Plan":
        """Choose the tilt that makes rounding and wrapped tails least, and a period at least so long."""
        is_lattice, (table, values) = window.severity.is_lattice, window.table
        last = end - is_lattice
        middle = start / 2 + last / 2
        if is_lattice:
            # A steeper tilt would only overflow, since one step already takes all the digits.
            kept = np.append(table[abs(table) < _STEEPEST], [-_STEEPEST, _STEEPEST]).clip(table[0], table[-1])
            table, values = (kept := np.unique(kept)), np.interp(kept, table, values)
        best = (values - table * middle).min()
        for _ in range(_MOST_DOUBLINGS):
            tilts = np.append(table[abs(table) * period > 1], [-1 / period, 1 / period])
            rounding = np.interp(tilts, table, values) - tilts * middle + _LOG_ROUNDING
            errors = np.logaddexp(rounding, _log_wrapped(window, start, end, tilts, period))
            if errors.min() < best - 23:
                break
            period *= 2
        else:
            period /= 2
        tilt = float(tilts[errors.argmin()])
        own = np.interp(tilt, table, values)
        losses = [own - tilt * x - (values - table * x).min() for x in (start, middle, last)]
        return cls(window, start, end, tilt, period, max(losses) - losses[1])


def _log_wrapped(window: Window, start: float, end: float, tilts: Array, period: float) -> Array:
    """Return a bound on what the tails a period away add to those of a tile."""
    return np.logaddexp(
        window.log_bound(start + period, True) + tilts * period,
        window.log_bound(end - period, False) - tilts * period,
    )


class Values(NamedTuple):
    """A function at some points, and two absolute errors of it."""

    values: Array
    blur: Array
    """The error that more frequencies would lessen."""
    floor: Array
    """The error that a narrower tile would lessen."""


class Series:
    """The outcomes of some counts, less those that are computed directly, over a tile.

    Parameters
    ----------
    plan : Plan
    counts : Counts
    direct : list of Terms
        Those that are left out.
    frequencies : int
        How many there are, or 0 for all those of a lattice, which leaves nothing to roll off.
    """

    def __init__(self, plan: Plan, counts: Counts, direct: list[Terms], frequencies: int) -> None:
        window, self._plan, self._is_exact = plan.window, plan, not frequencies
        self._sums: dict[bool, tuple[Array, Array, float]] = {}
        self._jumps, self._total = _outside(window, counts, direct)
        self._log_unit, self._spectrum, self._sizes = -math.inf, np.zeros(0), np.zeros(0)
        if window.is_empty:
            return
        if self._is_exact:
            log_term, term = window.lattice_transform(plan.tilt, int(plan.period))
        else:
            log_term, dense, atomic = window.transforms(plan.tilt, plan.period, frequencies)
            term = dense + atomic
        self._log_unit, self._spectrum, mean = counts.generating(log_term, term)
        # Each term's rounding is multiplied by their number.
        self._sizes = 2.0**-52 * ((4 + mean) * abs(self._spectrum) + 0.05)
        for terms in direct:
            if (share := atomic[0].real) > 0:
                log_unit, part, _ = _in_series(terms, counts).generating(
                    log_term + math.log(share), atomic / share
                )
                unit = np.exp(log_unit + terms.dense * log_term - self._log_unit)
                self._spectrum -= unit * part * dense**terms.dense

    def density(self, x: Array) -> Values:
        """Return the density, or on a lattice the mass."""
        values, blur, floor = self._summed(x, False)
        # The densities that wrap round fall as their tails do, by about the tilt.
        return Values(
            values, blur, floor + self._tail_floor() * (abs(self._plan.tilt) + 64 / self._plan.period)
        )

    def side(self, x: Array, upper: Array) -> Values:
        """Return the lower or the upper tail. On a lattice, x lies halfway between two steps."""
        values, blur, floor = self._summed(x, True)
        turn = self._plan.tilt * self._plan.period
        # The series adds copies of the tail that are whole periods away, where it is 0 or the total.
        copies = self._total * np.where(upper, -1 / np.expm1(turn), -1 / np.expm1(-turn))
        values = np.where(upper, values, -values) + copies + np.where(upper, self._jumps[1], self._jumps[0])
        return Values(values, blur, floor + self._tail_floor() + 2.0**-50 * abs(copies))

    def _tail_floor(self) -> float:
        window, start, end, tilt, period, _ = self._plan
        if not window.is_complete:
            return math.inf
        if window.is_empty:
            return 0.0
        # A term past one cut decides the side, unless the others make up for it.
        below, above = self._jumps
        missed = above * (below + math.exp(min(window.log_bound(end - window.high, False), 0)))
        missed += below * math.exp(min(window.log_bound(start - window.low, True), 0))
        return float(missed + np.exp(_log_wrapped(window, start, end, tilt, period)))

    def _summed(self, x: Array, is_tail: bool) -> Values:
        _, start, _, tilt, period, _ = self._plan
        if self._log_unit == -math.inf:
            return Values(0 * x, 0 * x, 0 * x)
        if is_tail not in self._sums:
            self._sums[is_tail] = self._sum(is_tail)
        sums, blurs, rounding = self._sums[is_tail]
        unit = np.exp(self._log_unit - tilt * x) / period
        if self._is_exact:
            return Values(unit * sums[(np.floor(x) - start).astype(np.intp)], 0 * x, unit * rounding)
        place = (x - start) * (_POINTS * self._spectrum.size / period)
        index = np.floor(place).astype(np.intp)
        return Values(
            unit * _interpolated(sums, index, place - index), unit * blurs[index // 4], unit * rounding
        )

    def _sum(self, is_tail: bool) -> tuple[Array, Array, float]:
        """Return the series at even steps over the tile, its error at every fourth, and its rounding."""
        _, start, end, tilt, period, _ = self._plan
        k = np.arange(self._spectrum.size)
        s = tilt + 2j * np.pi / period * k
        factors = 1.0 if not is_tail else np.exp(tilt / 2) / np.expm1(s) if self._is_exact else 1 / s
        terms = (self._spectrum * factors * np.exp(-2j * np.pi * (k * (start / period) % 1))).conj()
        rounding = float(2 * (self._sizes * abs(factors)).sum())
        if self._is_exact:
            return np.fft.irfft(terms, norm="forward")[: int(end - start)], k, rounding
        whole, half = _roll_offs(k.size)
        count = math.ceil((end - start) / period * _POINTS * k.size) + 1
        sums = np.fft.irfft(terms * whole, _POINTS * k.size, norm="forward")
        # With positive frequencies alone, the size of the difference is its envelope.
        blurs = 2 * abs(
            np.fft.ifft(terms * (whole - half), _POINTS * k.size // 4, norm="forward")[: count // 4 + 1]
        )
        return sums[np.arange(1 - _STENCIL // 2, count + _STENCIL // 2)], blurs, rounding


@functools.lru_cache(8)
def _roll_offs(count: int) -> tuple[Array, Array]:
    """Return weights that fall from 1 to 0 over so many frequencies, and over half as many."""
    whole = np.array([math.erfc(11.5 * (k / count - 0.5)) / 2 for k in range(count)])
    return whole, np.pad(whole[::2], (0, count // 2))


def _interpolated(values: Array, index: Array, share: Array) -> Array:
    """Return the polynomial through a stencil from each index, at a share of its middle step."""
    gaps = [share - (i + 1 - _STENCIL // 2) for i in range(_STENCIL)]
    total = 0 * share
    for i in range(_STENCIL):
        weight = (-1.0) ** (_STENCIL - 1 - i) / math.factorial(i) / math.factorial(_STENCIL - 1 - i)
        total += functools.reduce(np.multiply, gaps[:i] + gaps[i + 1 :], weight * values[index + i])
    return total


def _in_series(terms: Terms, counts: Counts) -> Counts:
    """Return the numbers of atoms with which some direct terms are among these counts."""
    return terms.counts.from_count(counts.first - terms.dense)


def _outside(window: Window, counts: Counts, direct: list[Terms]) -> tuple[Array, float]:
    """Return the probabilities of a term below the window and of one above it, and that of neither."""

    def of(weights: Array, exponents: list[Array], shares: list[Array]) -> Array:
        past_high, past_either = (
            sum(
                np.where(n > 0, n * np.log1p(-min(cut(x), 1.0)), 0)
                for n, x in zip(exponents, shares, strict=True)
            )
            for cut in (lambda x: x[1], np.sum)
        )
        above, either = (-weights @ np.expm1(x) for x in (past_high, past_either))
        below = -(weights * np.exp(past_high)) @ np.expm1(np.nan_to_num(past_either - past_high))
        return np.array([below if either > 0 else 0.0, above, weights @ np.exp(past_either)])

    severity, (dense, atomic) = window.severity, window.outside
    found = of(np.exp(counts.logs), [counts.counts], [dense + atomic])
    masses = severity.share, severity.atoms.masses.sum()
    for terms in direct:
        if (own := _in_series(terms, counts)).logs.size:
            weights = np.exp(own.logs + own.counts * np.log(masses[1])) * masses[0] ** terms.dense
            shares = [x / mass if mass else 0 * x for x, mass in zip((dense, atomic), masses, strict=True)]
            found -= of(weights, [terms.dense + 0 * own.counts, own.counts], shares)
    return np.maximum(found[:2], 0), float(found[2])
