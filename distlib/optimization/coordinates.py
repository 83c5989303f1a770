"""The scales on which parameters are moved."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from distlib.core.arrays import Array
from distlib.dispatch.domains import Domain

# A scale that reaches an edge is logarithmic until this share of the start's distance from it.
_SOFTNESS = 1 / 8


class Chart(NamedTuple):
    """Coordinates without units, in which a step of one is a large change. Each array is fits by parameters.

    With ``t = (parameter / unit) ** power``, a coordinate is ``log(t - below) - log(above - t)``. Where
    `below` is infinite it is t itself.
    """

    low: Array
    high: Array
    """The box that the parameters stay in. One with no room is pinned."""
    low_edge: Array
    high_edge: Array
    """The values that the box's sides stand for, or NaN where no maximum can lie on one."""
    below: Array
    above: Array
    unit: Array
    power: Array

    @classmethod
    def of(cls, domain: Domain, start: Array, length: Array, *, squared: bool, has_edges: bool) -> Chart:
        """Return one parameter's column. `length` is its unit, if it needs one."""
        column = cls.compact(domain, start, length, squared=squared, has_edges=has_edges)
        return cls(*(np.full(start.shape, x, float) for x in column))

    @classmethod
    def compact(cls, domain: Domain, start: Array, length: Array, *, squared: bool, has_edges: bool) -> Chart:
        """Do as `of`, but leave what all the fits share as one number."""
        below: Array
        above: Array
        (below, above), (low, high), power = domain.natural_ends, domain[1:3], 1
        low_edge, high_edge = (
            x if has_edges and x == end else math.nan for x, end in ((low, below), (high, above))
        )
        unit = length if squared or below == -math.inf else 1.0
        # These two are evaluated just short of their edge, where their score still has the sign that matters.
        if squared:
            power, low, low_edge = 2, 1e-8 * unit, 0.0
        elif high_edge == math.inf and below == 0:
            power, high = -1, 1e15
        if power != 1:
            below = -_SOFTNESS * np.maximum((start / unit) ** power, 1)
        else:
            below -= _SOFTNESS * np.where(start > low, start - low, 1) if math.isfinite(low_edge) else 0
            above += _SOFTNESS * np.where(start < high, high - start, 1) if math.isfinite(high_edge) else 0
        return cls(low, high, low_edge, high_edge, below, above, unit, power)

    @classmethod
    def of_columns(cls, columns: Sequence[Chart], count: int) -> Chart:
        """Return the chart of so many fits that has these columns."""
        fields = np.empty((len(cls._fields), count, len(columns)))
        for j, column in enumerate(columns):
            for i, x in enumerate(column):
                fields[i, :, j] = x
        return cls(*fields)

    def picked(self, indices: Array) -> Chart:
        """Return the chart of some of the fits."""
        return Chart(*[x.take(indices, 0) for x in self])

    def pinned(self, which: Array, values: Array) -> Chart:
        """Return the chart in which some parameters cannot move."""
        return self._replace(low=np.where(which, values, self.low), high=np.where(which, values, self.high))

    def held(self, which: Array, values: Array) -> Chart:
        """Return the chart in which some parameters are pinned, and stand for the values that they have."""
        low_edge, high_edge = (np.where(which, values, x) for x in (self.low_edge, self.high_edge))
        return self.pinned(which, values)._replace(low_edge=low_edge, high_edge=high_edge)

    def slope(self, values: Array) -> Array:
        """Return each parameter's derivative in its coordinate."""
        t, is_plain = self._powered(values)
        jacobian = (
            self.unit if is_plain else np.where(self.power == 1, self.unit, values / t / abs(self.power))
        )
        gap = t - self.below
        return jacobian * np.where(self.below == -np.inf, 1, gap / (1 + gap / (self.above - t)))

    def moved(self, values: Array, step: Array) -> Array:
        """Return the parameters after a step in the coordinates, held within the box."""
        t, is_plain = self._powered(values)
        step, gap = step if is_plain else step * np.sign(self.power), t - self.below
        change = gap * np.expm1(step) / (1 + gap / (self.above - t) * np.exp(step))
        change = np.where(self.below == -np.inf, step, change)
        moved = values + self.unit * change
        if not is_plain:
            # Newton's steps close in on an edge where the slope vanishes, but would never land on it.
            t = np.where((step < 0) & (t + change < -1e-8 * self.below), 0, t + change)
            unpowered = self.unit * np.where(self.power == 2, np.sqrt(t), 1 / t)
            moved = np.where((self.power == 1) | (step == 0), moved, unpowered)
        return np.minimum(np.maximum(moved, self.low), self.high)

    def between(self, start: Array, end: Array) -> Array:
        """Return the step that leads from one point to another."""
        (t, is_plain), change = self._powered(start), (end - start) / self.unit
        change = change if is_plain else np.where(self.power == 1, change, self._powered(end)[0] - t)
        curved = np.log1p(change / (t - self.below)) - np.log1p(change / (t - self.above))
        return np.sign(self.power) * np.where(self.below == -np.inf, change, curved)

    def is_on_edge(self, values: Array) -> Array:
        """Return which parameters are on a side of the box."""
        return (values <= self.low) | (values >= self.high)

    def reported(self, values: Array) -> Array:
        """Return the values that these stand for."""
        on_high = np.where(values >= self.high, self.high_edge, values)
        return np.where(values <= self.low, self.low_edge, on_high)

    def _powered(self, values: Array) -> tuple[Array, bool]:
        """Return t, and whether every power is one."""
        t = values / self.unit
        if self.power[0].tolist().count(1) == values.shape[-1]:
            return t, True
        return np.where(self.power == 1, t, np.where(self.power == 2, t * t, 1 / t)), False
