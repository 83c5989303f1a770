"""Integrates or sums over many panels at once, on the CPU, and chooses where to split them.

A panel is an interval ``(low, high]``. Its rule is Clenshaw and Curtis's, whose nodes include the ends, so
that no jump can hide beside one. A function can be had only at doubles or integers, which may be far from
the nodes of a narrow panel, so the polynomial through those points is what is integrated or summed.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.polynomial import chebyshev

from distlib.core.arrays import GREATEST_COUNT, Array
from distlib.flat.arrays import taken
from distlib.flat.law import FlatLaw

Integrand = Callable[[Array, Array], Array]
"""Takes the number of the integral that owns each row of points, in rising order, and those rows."""

NODES = 17
FARTHEST = 2.0**1022
"""Panels end here, so that no width overflows."""
# In fewer grains than this, two nodes would be the same point.
LEAST_GRAINS = 256

_POINTS = np.sin(np.linspace(-np.pi / 2, np.pi / 2, NODES))
SHARES = (_POINTS + 1) / 2
COEFFICIENTS = np.linalg.inv(chebyshev.chebvander(_POINTS, NODES - 1))


def _mean_weights() -> Array:
    """Return the weights of a polynomial's mean over n equal cells' middles, by powers of 1 / n**2.

    That mean is the mean over the whole panel of ``(D / n) / sinh(D / n)`` times the polynomial.
    """
    series = [1.0]
    for k in range(1, NODES // 2 + 1):
        series.append(-sum(series[k - j] / np.prod(np.arange(1.0, 2 * j + 2)) for j in range(1, k + 1)))
    integrals = (
        chebyshev.chebint(chebyshev.chebder(COEFFICIENTS, 2 * k), lbnd=-1) for k in range(len(series))
    )
    return np.array(
        [term * integral.sum(axis=0) / 2 for term, integral in zip(series, integrals, strict=True)]
    )


_WEIGHTS = _mean_weights()


class Panels(NamedTuple):
    """Intervals, each of which belongs to one of several integrals."""

    owner: Array
    low: Array
    high: Array

    @classmethod
    def between(cls, breaks: Array) -> "Panels":
        """Return the panels between each row's points, in any order. NaN stands for no point."""
        breaks = np.sort(breaks, axis=1)
        owner, place = np.nonzero(breaks[:, :-1] < breaks[:, 1:])
        return cls(owner, breaks[owner, place], breaks[owner, place + 1])

    @classmethod
    def joined(cls, groups: list["Panels"]) -> "Panels":
        """Return all of these, in order."""
        panels = cls(*map(np.concatenate, zip(*groups, strict=True)))
        return panels.subset(np.lexsort((panels.low, panels.owner)))

    def grains(self, is_discrete: bool) -> Array:
        """Return how many counts or doubles each has, at the least."""
        spacing = np.where(_are_counts(self, is_discrete), 1, grain(np.maximum(-self.low, self.high)))
        return (self.high - self.low) / spacing

    def can_split(self, is_discrete: bool) -> Array:
        """Return whether each has more counts than nodes, or halves that would have room for theirs."""
        grains = self.grains(is_discrete)
        return np.where(_are_counts(self, is_discrete), grains > NODES, grains >= 2 * LEAST_GRAINS)

    def are_blocks(self, length: int) -> Array:
        """Return which have at most this many counts, each of which a double holds."""
        return (self.high - self.low <= length) & _are_counts(self, True)

    def subset(self, chosen: Array) -> "Panels":
        """Return some of them."""
        return Panels(*(column[chosen] for column in self))

    def halves(self, anchors: Array, is_discrete: bool, count: int) -> "Panels":
        """Split each panel in two, evenly in the logarithm of its distance from a near anchor.

        Parameters
        ----------
        anchors : array
            For each owner, the points that a density may go as a power of the distance from.
        is_discrete : bool
            Whether to split at integers.
        count : int
            How many splits came before. A panel that still touches an anchor is split ever nearer to it.
        """
        owner, low, high = self
        if not owner.size:
            return self
        middle, steepest = low / 2 + high / 2, np.full(low.shape, 4.0)
        for anchor in anchors[owner].T:
            distances = abs(low - anchor), abs(high - anchor)
            near, far = np.minimum(*distances), np.maximum(*distances)
            near = np.where(near == 0, far * 0.25 ** (1 + count), near)
            steeper = ((anchor <= low) | (anchor >= high)) & (far / near > steepest)
            middle = np.where(
                steeper, anchor + np.copysign(np.sqrt(near) * np.sqrt(far), middle - anchor), middle
            )
            steepest = np.where(steeper, far / near, steepest)
        margins = [
            np.where(_are_counts(self, is_discrete), 1, LEAST_GRAINS * grain(end)) for end in (low, high)
        ]
        middle = np.clip(np.floor(middle) if is_discrete else middle, low + margins[0], high - margins[1])
        return Panels(
            np.repeat(owner, 2),
            np.column_stack([low, middle]).ravel(),
            np.column_stack([middle, high]).ravel(),
        )


class Nodes:
    """The nodes of some panels.

    Attributes
    ----------
    x
        A row of points for each panel.
    is_rough
        Whether it has too little room for them, so that its `mean` takes its nodes as they were rounded.
    blur
        The share of its width by which they may be off.
    """

    def __init__(self, panels: Panels, is_discrete: bool) -> None:
        _, low, high = (column[:, None] for column in panels)
        width, counts = high - low, _are_counts(panels, is_discrete)
        grains = panels.grains(is_discrete)
        self._is_summed = counts & (grains <= NODES)
        self.blur = 1 / grains
        self.is_rough = (grains < LEAST_GRAINS) & ~self._is_summed
        if is_discrete:
            steps = np.where(self._is_summed[:, None], np.arange(1, NODES + 1), np.rint(width * SHARES + 0.5))
            self.x = low + np.clip(steps, 1, width)
            cells = (1 / width) ** 2
            self._weights = np.polynomial.polynomial.polyval(cells[:, 0], _WEIGHTS).T.copy()
            self._weights[self.is_rough] = _WEIGHTS[0]
            self._weights[self._is_summed] = ((steps <= width) / width)[self._is_summed]
        else:
            # The ends are left out by a hair, since a density may jump or have a pole there.
            first = np.where(low == 0, width * 2.0**-60, 0) + np.nextafter(low, high)
            last = np.where(high == 0, -width * 2.0**-60, 0) + np.nextafter(high, low)
            self.x = np.clip(low + width * SHARES, first, last)
            self._weights = _WEIGHTS[0]
        shares = ((self.x - low) - 0.5 * is_discrete) / width
        self._moved = np.flatnonzero((abs(shares - SHARES).max(axis=1) > 1e-14) & (grains >= LEAST_GRAINS))
        self._interpolation = _interpolation(shares[self._moved])

    def mean(self, values: Array) -> tuple[Array, Array]:
        """Return each row's mean over its panel, and the size of its polynomial's last terms."""
        if self._moved.size:
            values = values.copy()
            values[self._moved] = (self._interpolation * values[self._moved, None, :]).sum(axis=2)
        mean, error = mean_at_nodes(values, self._weights)
        return mean, np.where(self._is_summed, 0, error)


def mean_at_nodes(values: Array, weights: Array = _WEIGHTS[0]) -> tuple[Array, Array]:
    """Return the mean of each row's polynomial through its nodes, and the size of its last terms."""
    # Sums along rows, not matrix products, whose rounding would depend on the other panels.
    error = sum(abs((values * row).sum(axis=1)) for row in COEFFICIENTS[-3:])
    return (values * weights).sum(axis=1), error


def grain(x: Array) -> Array:
    """Return the spacing of doubles at x: one ulp."""
    return np.spacing(abs(x))


def at_nodes(function: Callable[..., Array], given: tuple[Any, ...], owner: Array, x: Array) -> Array:
    """Return ``function(*given, x)`` for rows of points, each with its owner's element of what is given."""
    if any(getattr(thing, "_has_arrays", True) for thing in given):
        given = taken(given, np.repeat(owner, x.shape[1]))
    return np.broadcast_to(function(*given, x.ravel()), x.size).reshape(x.shape)


def log_densities(law: FlatLaw, owner: Array, x: Array) -> Array:
    """Return each owner's log density at its row of points."""
    return at_nodes(lambda law, x: law._density(x).log(), (law,), owner, x)


def ranks_within(owner: Array) -> Array:
    """Return each item's place among its owner's. The owners must be in order."""
    return np.arange(owner.size) - np.searchsorted(owner, owner)


def _are_counts(panels: Panels, is_discrete: bool) -> Array:
    return is_discrete & (np.maximum(-panels.low, panels.high) <= GREATEST_COUNT)


def _interpolation(shares: Array) -> Array:
    """Return the matrices that take values at these points to the nodes, by the barycentric formula."""
    weights = 1 / (shares[:, :, None] - shares[:, None, :] + np.eye(NODES)).prod(axis=2)
    gaps = SHARES[:, None] - shares[:, None, :]
    terms = weights[:, None, :] / np.where(gaps == 0, 1e-100, gaps)
    return terms / terms.sum(axis=2, keepdims=True)
