"""Stands in for a costly function of one law, so that a long sum's time grows only as its length does."""

from collections.abc import Callable

import numpy as np

from distlib.core.arrays import Array
from distlib.flat.wide import Point
from distlib.numerics import anchored
from distlib.numerics.estimates import Estimate
from distlib.numerics.panels import COEFFICIENTS, NODES, Panels

_TOLERANCE, _MOST_ROUNDS, _MOST_SPLITS = 1e-8, 24, 2**9
# Past this size a logarithm need only be roughly right, since nothing that is promised depends on it.
_DEEP = 200.0
_MOST_KEPT = 2**20


class Interpolant:
    """Polynomials for a logarithm, on anchored panels. Past the last of them it goes on as a power would.

    Parameters
    ----------
    function : callable
        Gives an `Estimate` at flat points.
    anchors : array
        Rising points, among which are all where it is not smooth, and the finite ends of its range.
    ends : array
        The range.
    breaks : array
        Points that show its scales.
    """

    def __init__(
        self, function: Callable[[Point], Estimate], anchors: Array, ends: Array, breaks: Array
    ) -> None:
        self._anchors, self._end, done = anchors, ends[1], []
        # A corner of a sum is itself rounded.
        self._nearest = np.maximum(abs(anchors) * 2.0**-30, 1e-200)
        panels = anchored.arms(
            Point(anchors[None], 0 * anchors[None]),
            ends[None],
            (breaks - anchors[:, None])[None],
            self._nearest[None],
        )
        for rounds in range(_MOST_ROUNDS):
            distances, anchor = anchored.nodes_of(panels)[0], panels.owner // 2
            steps = distances * np.where(panels.owner % 2, -1.0, 1.0)[:, None]
            found = function(Point(np.repeat(anchors[anchor], NODES)).minus(Point(steps.ravel())))
            values, own_errors = (np.reshape(x, distances.shape) for x in found)
            terms, errors = _fitted(values)
            size, nearest = abs(values).min(axis=1), self._nearest[anchor]
            noise = 2.0**-50 * abs(anchors[anchor]) / panels.high * np.ptp(values, axis=1)
            tolerance = np.where(
                size > _DEEP, 1e-3 * size, _TOLERANCE + np.fmin(noise + own_errors.max(axis=1), 1e-3)
            )
            # A doubt far out must not spread to the rest of a long panel.
            is_partly_sure = (own_errors.max(axis=1) > 1e-7) & (own_errors.min(axis=1) < 1e-8)
            splits = (
                ((errors > tolerance) | (is_partly_sure & (np.ptp(values, axis=1) > 20)))
                & (panels.high > nearest)
                & (panels.high > panels.low * (1 + 2.0**-30))
            )
            splits &= rounds + 1 < _MOST_ROUNDS and splits.sum() <= _MOST_SPLITS
            edges = (
                values[:, [NODES // 4, NODES // 2, -1]],
                np.log(distances[:, [NODES // 4, NODES // 2, -1]]),
            )
            done.append([x[~splits] for x in (*panels, terms, errors + own_errors.max(axis=1), *edges)])
            if not splits.any():
                break
            panels = anchored.halves(panels.subset(splits), rounds, nearest[splits])
        owner, low, high, *rest = map(np.concatenate, zip(*done, strict=True))
        order = np.lexsort((low, owner))
        self._panels = Panels(owner, low, high).subset(order)
        terms, self._errors, values, places = (x[order] for x in rest)
        self._terms, self._keys = terms.T.copy(), _keys(self._panels.owner, self._panels.low)
        slopes = np.nan_to_num(np.diff(values) / np.diff(places), posinf=0, neginf=0)
        self._lines = np.array([values[:, 2], slopes[:, 1], abs(slopes[:, 1] - slopes[:, 0])])
        self._is_power = (self._panels.low == 0) & (self._errors > _TOLERANCE)
        self._is_power &= self._panels.high <= self._nearest[self._panels.owner // 2]

    def at(self, x: Point) -> Estimate:
        """Return the function within its range. At an anchor, that is its limit from above."""
        anchors = self._anchors
        anchor = np.searchsorted(anchors[:-1] / 2 + anchors[1:] / 2, x.hi)
        step = (x.hi - anchors[anchor]) + x.lo
        distance = np.maximum(abs(step), 1e-320)
        rises = (step >= 0) & (anchors[anchor] < self._end)
        index = np.maximum(np.searchsorted(self._keys, _keys(2 * anchor + rises, distance), "right") - 1, 0)
        panels = self._panels.subset(index)
        _, low, high = panels
        past = np.log(distance) - np.log(high)
        share = np.where(
            anchored.is_logarithmic(panels),
            1 + past / (np.log(high) - np.log(low)),
            (distance - low) / (high - low),
        )
        twice, last, earlier = 4 * share.clip(0, 1) - 2, 0.0, 0.0
        for terms in self._terms[:0:-1]:
            last, earlier = terms[index] + twice * last - earlier, last
        values, errors = self._terms[0][index] + twice / 2 * last - earlier, self._errors[index]
        if (out := np.flatnonzero(self._is_power[index] | (past > 1e-6))).size:
            edge, slope, bend = self._lines[:, index[out]]
            values[out], errors[out] = edge + slope * past[out], bend * past[out] ** 2
        return Estimate(values, errors)


def _fitted(values: Array) -> tuple[Array, Array]:
    """Return rows of Chebyshev coefficients, and their errors. A row that has none that fit gets a line."""
    terms = (values[:, None, :] * COEFFICIENTS).sum(axis=2)
    errors = np.nan_to_num(abs(terms[:, -3:]).sum(axis=1), nan=np.inf)
    is_constant, is_wild = (values == values[:, :1]).all(axis=1), errors > 1
    first, last = (x.clip(-1e300, 1e300) for x in (values[:, 0], values[:, -1]))
    terms[is_wild | is_constant] = 0
    terms[is_wild, :2] = np.column_stack([last / 2 + first / 2, last / 2 - first / 2])[is_wild]
    terms[is_constant, 0] = values[is_constant, 0]
    return terms, np.where(is_constant, 0, errors)


def _keys(arm: Array, distance: Array) -> Array:
    """Return numbers that order points by their arm, and then by their distance."""
    return arm * 4096.0 + np.log2(np.maximum(distance, 5e-324))


class Memo:
    """Keeps a function's values at the doubles that it was asked at, as suits a law that is all atoms."""

    def __init__(self, function: Callable[[Point], Estimate]) -> None:
        self._function, self._known = function, np.empty((3, 0))

    def at(self, x: Point) -> Estimate:
        """Return the function."""
        wanted, known = x.floor(), self._known if self._known.shape[1] < _MOST_KEPT else np.empty((3, 0))
        if (new := np.setdiff1d(wanted, known[0])).size:
            known = np.column_stack([known, np.array([new, *self._function(Point(new))])])
            self._known = known = known[:, np.argsort(known[0])]
        return Estimate(*known[1:, np.searchsorted(known[0], wanted)])
