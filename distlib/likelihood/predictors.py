"""A parameter that follows covariates: its link, and the map between the caller's columns and the fit's."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from distlib.core.arrays import Array
from distlib.dispatch.domains import Domain
from distlib.likelihood.arguments import COLUMN, Named


class Link(NamedTuple):
    """The map from a domain onto the line: log odds between two ends, or the log of the distance from one."""

    low: float
    high: float
    greatest: float
    """The last value short of `high`, onto which the log odds must not round."""

    @classmethod
    def of(cls, domain: Domain) -> Link:
        """Return that of a domain."""
        low, high = domain.natural_ends
        return cls(low, high, math.nextafter(high, low))

    @property
    def is_identity(self) -> bool:
        """Whether the domain is the whole line."""
        return self.low == -math.inf and self.high == math.inf

    @property
    def is_logarithm(self) -> bool:
        """Whether the domain is the positive numbers."""
        return self.low == 0 and self.high == math.inf

    @property
    def is_log_odds(self) -> bool:
        """Whether the domain has two ends."""
        return self.low > -math.inf and self.high < math.inf

    def linear(self, value: Array) -> Array:
        """Return the point on the line."""
        if self.is_identity:
            return value
        above = np.log(value - self.low) if self.low > -math.inf else 0.0
        return above - np.log(self.high - value) if self.high < math.inf else above

    def natural(self, linear: Array) -> Array:
        """Return the parameter."""
        if self.is_identity:
            return linear
        if self.high == math.inf:
            return self.low + np.exp(linear) if self.low else np.exp(linear)
        if self.low == -math.inf:
            return self.high - np.exp(-linear)
        return np.minimum(self.low + (self.high - self.low) / (1 + np.exp(-linear)), self.greatest)

    def moved(self, value: Array, step: Array) -> tuple[Array, Array]:
        """Return the parameter after a tiny step along the line, and the step as it was rounded."""
        if self.is_logarithm:
            return value * (1 + step), step
        moved = value + self.slope(value) * step
        return moved, moved - value if self.is_identity else step

    def slope(self, value: Array) -> Array:
        """Return the parameter's derivative along the line. It is that of the value as it was rounded."""
        if self.is_identity:
            return 1.0
        if self.high == math.inf:
            return value - self.low if self.low else value
        below = self.high - value
        return below if self.low == -math.inf else (value - self.low) * below / (self.high - self.low)

    def bent(self, score: Array, value: Array) -> Array:
        """Return a score along the line, times the derivative there of the logarithm of the `slope`."""
        if self.is_identity:
            return 0.0
        if self.is_log_odds:
            return score * ((self.high - value - (value - self.low)) / (self.high - self.low))
        return score if self.high == math.inf else -score


class Predictor(NamedTuple):
    """An intercept plus columns times slopes. The fit's own columns are ``(X - centres) @ matrix``."""

    parameter: str
    link: Link
    columns: tuple[str, ...]
    has_names: bool
    """Whether the caller named the columns, so that those of new rows can be found by name."""
    centres: Array
    matrix: Array
    """An upper triangle, which is diagonal unless the columns are nearly collinear."""

    @property
    def intercept(self) -> str:
        """The intercept's name."""
        return f"{self.parameter}.intercept"

    @property
    def slopes(self) -> list[str]:
        """The slopes' names."""
        return [f"{self.parameter}.{column}" for column in self.columns]

    @property
    def coefficients(self) -> list[str]:
        """The names of both."""
        return [self.intercept, *self.slopes]

    def linear(self, values: Named) -> Array:
        """Return each observation's parameter on the link's scale."""
        return _added(self.trend(values, self.slopes), values[self.intercept])

    def trend(self, values: Named, slopes: Sequence[str]) -> Array:
        """Return the sum of some of the columns times their slopes."""
        return functools.reduce(_added, (values[x] * values[COLUMN + x] for x in slopes)) if slopes else 0.0

    def standardised(self, columns: Array) -> Named:
        """Turn the caller's columns, along the first axis, into the fit's own, in place. Name those."""
        columns -= self.centres[:, None]
        for j in reversed(range(len(columns))):
            columns[j] *= self.matrix[j, j]
            for i in np.flatnonzero(self.matrix[:j, j]):
                columns[j] += self.matrix[i, j] * columns[i]
        return {COLUMN + name: x for name, x in zip(self.slopes, columns, strict=True)}

    def reported(self, values: Named) -> Named:
        """Return the coefficients of the caller's columns. A fixed one is the same, and may be left out."""
        names = self.slopes
        found = {
            name: sum(row[j] * values[names[j]] for j in np.flatnonzero(row))
            for name, row in zip(names, self.matrix, strict=True)
            if name in values
        }
        if self.intercept in values:
            found[self.intercept] = values[self.intercept] - self._at_centres(found)
        return found

    def internal(self, values: Named) -> Named:
        """Undo `reported`."""
        names = self.slopes
        found: Named = {}
        for i in reversed(range(len(names))):
            if names[i] in values:
                later = (self.matrix[i, j] * found[names[j]] for j in np.flatnonzero(self.matrix[i])[1:])
                found[names[i]] = (values[names[i]] - sum(later)) / self.matrix[i, i]
        if self.intercept in values:
            found[self.intercept] = values[self.intercept] + self._at_centres(values)
        return found

    def _at_centres(self, values: Named) -> Array:
        return sum(x * values[name] for name, x in zip(self.slopes, self.centres, strict=True) if x)


def _added(total: Array, term: Array) -> Array:
    """Add to a temporary, in place if it is a host array that is large enough."""
    if type(total) is np.ndarray and total.shape == np.broadcast(total, term).shape:
        return np.add(total, term, out=total)
    return total + term
