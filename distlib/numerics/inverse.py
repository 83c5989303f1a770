"""Draws from a law whose quantile is costly, by a prepared inverse.

For a single law, this is a table. A batch of laws does the same arithmetic for each draw, and so gives the
same numbers.
"""

import numpy as np

from distlib.core.arrays import Array
from distlib.flat.arrays import patched
from distlib.flat.law import FlatLaw
from distlib.flat.scaled import Tail
from distlib.numerics.panels import at_nodes

# Each binade of each tail's probability has this many cells, from 1/2 down to the least uniform draw.
_BINADES, _CELLS = 52, 16
# Chebyshev's points, rounded so that their levels are exact, and two more that check the polynomial.
_NODES = np.rint(512 * (1 - np.cos(np.linspace(0, np.pi, 8)))) / 1024
_CHECKS = np.array([15 / 128, 1 / 2])
_TOLERANCE = 1e-10
_MOST_COUNTS = 2**18


def prepared(law: FlatLaw) -> "Polynomials | Counts":
    """Return what draws from a flat law."""
    return (Counts if law._is_discrete else Polynomials)(law)


class Polynomials:
    """Interpolates the quantile in each cell, and solves for it in those where that is not accurate."""

    def __init__(self, law: FlatLaw) -> None:
        cells = np.arange(2 * _BINADES * _CELLS)
        self._table = None if law._has_arrays else _coefficients(law, cells)

    def at(self, law: FlatLaw, u: Array) -> Array:
        """Return the quantiles of uniform draws."""
        mantissa, exponent = np.frexp(np.minimum(u, 1 - u))
        share, cell = np.modf((2 * mantissa - 1) * _CELLS)
        cells = ((u > 0.5) * _BINADES - 1 - exponent) * _CELLS + cell.astype(int)
        x = _value(_coefficients(law, cells) if self._table is None else self._table[:, cells], share)
        return patched(x, np.isnan(x), _solved, law, u)


class Counts:
    """Looks up each side's probabilities, where a draw can take few enough values."""

    def __init__(self, law: FlatLaw) -> None:
        self._counts = None
        if not law._has_arrays:
            first, last = _solved(law, np.array([2.0**-53, 1 - 2.0**-53]))
            if last - first < _MOST_COUNTS:
                self._counts = np.arange(first, last + 1)
                self._below, self._above = (law._side(self._counts, upper).value() for upper in (False, True))

    def at(self, law: FlatLaw, u: Array) -> Array:
        """Return the quantiles of uniform draws."""
        if self._counts is None:
            return _solved(law, u)
        places = np.where(u < 0.5, np.searchsorted(self._below, u), np.searchsorted(-self._above, u - 1))
        return self._counts.take(places, mode="clip")


def _solved(law: FlatLaw, u: Array) -> Array:
    return law._quantile(Tail.of_probability(u, False))


def _coefficients(law: FlatLaw, cells: Array) -> Array:
    """Return Newton's form of each cell's polynomial, or NaN where it fails its check."""
    binade, cell = np.divmod(cells, _CELLS)
    upper, binade = np.divmod(binade, _BINADES)
    small = np.ldexp(1 + (cell[:, None] + np.append(_NODES, _CHECKS)) / _CELLS, -2 - binade[:, None])
    signed = np.where(upper[:, None], -small, small)
    x = at_nodes(lambda law, level: law._quantile(Tail(level)), (law,), np.arange(cells.size), signed).T
    terms = x[: _NODES.size].copy()
    for j in range(1, _NODES.size):
        terms[j:] = (terms[j:] - terms[j - 1]) / (_NODES[j:] - _NODES[j - 1])[:, None]
    error = abs(_value(terms[:, None], _CHECKS[:, None]) - x[_NODES.size :]).max(axis=0)
    # As a share of the cell, or a few ulps.
    allowed = _TOLERANCE * abs(x[_NODES.size - 1] - x[0]) + 2.0**-50 * abs(x[0])
    return np.where(error <= allowed, terms, np.nan)


def _value(terms: Array, share: Array) -> Array:
    value = terms[-1]
    for node, term in zip(_NODES[-2::-1], terms[-2::-1], strict=True):
        value = value * (share - node) + term
    return value
