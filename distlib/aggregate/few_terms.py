"""The part of a compound law in which few terms have a density. It is too rough for a Fourier series.

With j such terms and k atoms, the sum is an atom, plus the j-fold convolution of that density. These
are computed directly for each j below an order, and for as many k as there is room to list.
"""

import math
from typing import NamedTuple, cast

import numpy as np

from distlib.aggregate.counts import COUNT_DEPTH, FEW_COUNTS, Counts
from distlib.aggregate.light_atoms import LightAtoms
from distlib.aggregate.severity import Measure, Severity
from distlib.core.arrays import Array
from distlib.flat.law import FlatLaw
from distlib.flat.wide import Point
from distlib.numerics import decimals
from distlib.numerics.convolution import Query, convolved
from distlib.numerics.decimals import ROUNDING

# The most sums of atoms that are listed, for each number of terms with a density. Past _LIGHT_SUMS, only
# those of some weight are.
_MOST_SUMS, _LIGHT_SUMS = (2**22, 2**12, 2**9), 2**14
_PAIRS_AT_ONCE = 2**18


class Terms(NamedTuple):
    """The outcomes in which exactly `dense` terms have a density."""

    dense: int
    counts: Counts
    """For each number of atoms, the probability over the powers of both kinds' masses."""
    shifts: Measure
    """The sum of those atoms, with the probability over the power of the density's mass."""
    sides: tuple[Array, Array]
    unlisted: float
    """The probability of the numbers of atoms that are left out."""

    @classmethod
    def of(cls, severity: Severity, counts: Counts, dense: int) -> "Terms":
        """List the outcomes that have so many terms with a density, by their sums of atoms."""
        atoms, atomic = severity.atoms, severity.atoms.masses.sum()
        # Sums of several atoms are built up from none.
        start = counts.first - dense if counts.first >= FEW_COUNTS else 0
        k = np.arange(start, counts.last - dense + 1.0)
        k = k if atoms.x.size else k[k == 0]
        logs = counts.log_mass(k + dense) + sum(np.log((k + i + 1) / (i + 1)) for i in range(dense))
        weights = logs + np.where(k > 0, k * np.log(atomic), 0) + (dense and dense * np.log(severity.share))
        # A light atom is still one, but a light density hides behind the others.
        is_wanted = weights > (-COUNT_DEPTH if dense else -740)
        k, logs, weights = (x[: np.flatnonzero(is_wanted).max(initial=-1) + 1] for x in (k, logs, weights))
        if atoms.x.size <= 1:
            masses = np.exp(logs + np.where(k > 0, k * np.log(atomic), 0))
            shifts, listed = Measure(decimals.times(k, atoms.x.sum()), masses).merged(), k.size
        else:
            shifts, listed = _sums_of_atoms(atoms, k, logs, weights, dense)
        first = int(k[0]) if k.size else 0
        return cls(
            dense, Counts(first, logs[:listed]), shifts, shifts.sides(), float(np.exp(weights[listed:]).sum())
        )

    def mass(self, x: Array) -> Array:
        """Return the mass of the shift at each point, or within the rounding of a sum of it."""
        shifts, masses = self.shifts
        at = np.searchsorted(shifts, x - ROUNDING * abs(x))
        return np.where(np.append(shifts, np.inf)[at] <= x + ROUNDING * abs(x), np.append(masses, 0)[at], 0)

    def density(self, severity: Severity, x: Array) -> tuple[Array, Array]:
        """Return their share of the density, and its error."""
        return self._spread(severity, x, None) if self.dense else (0 * x, 0 * x)

    def side(self, severity: Severity, x: Array, upper: Array) -> tuple[Array, Array]:
        """Return their share of a tail, and its error."""
        if self.dense:
            return self._spread(severity, x, upper)
        count, (below, above) = np.searchsorted(self.shifts.x, x, "right"), self.sides
        return np.where(upper, above[count], below[count]), 0 * x

    def _spread(self, severity: Severity, x: Array, upper: Array) -> tuple[Array, Array]:
        totals, (shifts, masses) = np.zeros((2, x.size)), self.shifts
        is_heavy = masses > math.exp(-COUNT_DEPTH)
        shifts, masses = shifts[is_heavy], masses[is_heavy]
        step = max(_PAIRS_AT_ONCE // max(shifts.size, 1), 1)
        for start in range(0, x.size if shifts.size else 0, step):
            rows = np.s_[start : start + step]
            y = (x[rows, None] - shifts).ravel()
            sides = None if upper is None else np.repeat(upper[rows], shifts.size)
            if isinstance(severity, LightAtoms):
                found = severity.sum_side(self.dense, y, sides), 0 * y
            else:
                found = _once(severity, y, sides) if self.dense == 1 else _twice(severity, y, sides)
            totals[:, rows] = [(values.reshape(-1, shifts.size) * masses).sum(axis=1) for values in found]
        return totals[0], totals[1]


def _once(severity: Severity, y: Array, upper: Array) -> tuple[Array, Array]:
    return severity.density(y) if upper is None else severity.rest_side(y, upper), 0 * y


def _twice(severity: Severity, y: Array, upper: Array) -> tuple[Array, Array]:
    (low, high), rest = severity.ends, cast(FlatLaw, severity.rest)
    values = 0 * y if upper is None else np.where(upper, y <= 2 * low, y >= 2 * high) * severity.share**2
    errors = 0 * y
    if (at := np.flatnonzero((y > 2 * low) & (y < 2 * high))).size:
        query = Query("density", Point(y[at])) if upper is None else Query("side", Point(y[at]), upper[at])
        found = convolved(rest, rest, query)
        values[at] = np.exp(found.logs)
        # A side is what the atoms leave of the whole law's, so beside one it has only an absolute accuracy.
        errors[at] = values[at] * found.errors
    return values, errors


def _sums_of_atoms(atoms: Measure, k: Array, logs: Array, weights: Array, dense: int) -> tuple[Measure, int]:
    """Return the weighted sum of the k-fold convolutions, and how many of them there was room for."""
    total = atoms.masses.sum()
    power, parts = Measure(np.zeros(1), np.ones(1)), [Measure(np.empty(0), np.empty(0))]
    later = np.logaddexp.accumulate(weights[::-1])[::-1]
    spent, room = 0, _MOST_SUMS[min(dense, 2)]
    for count in range(k.size if k.size and not k[0] else 0):
        if count:
            spent += power.x.size * atoms.x.size + 256
            if count + dense > 1 and spent > (room if later[count] > -28 else min(room, _LIGHT_SUMS)) * (
                1 if atoms.x.size > 8 else 16
            ):
                break
            power = power.plus(Measure(atoms.x, atoms.masses / total))
        parts.append(Measure(power.x, power.masses * np.exp(logs[count] + count * np.log(total))))
    return Measure(*map(np.concatenate, zip(*parts, strict=True))).merged(), len(parts) - 1
