"""Finds the peak of a multivariate t likelihood, and follows its profile in ``eta = 1 / df``.

At each eta, the centre and the matrix come from reweighted means (Kent, Tyler and Vardi 1994). A step takes
one pass over the data, where Newton's would take one for each entry of the matrix. Every array is on the host
and has the fits along its first axis, and no fit's steps depend on another's.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from distlib.core.arrays import Array
from distlib.multivariate.factor import diagonal_of
from distlib.vector_fitting import t_likelihood
from distlib.vector_fitting.elliptical import inverse_of, root_of

_MOST_STEPS, _MOST_SECANTS = 1000, 60
# The last change of the centre and the matrix, in units of that matrix.
_EXACT, _ROUGH = 1e-11, 1e-6
_GRID = (0.0, *(2.0**i for i in range(-4, 7)))
# No second peak is sought beyond a valley this deep in the log-likelihood.
_DEEPEST = 10.0
# A law this much narrower than the data has closed in on some of them.
_COLLAPSED = 2.0**-44


class Point(NamedTuple):
    """The best centre and matrix for an eta. Where there is none, the height and the slope are NaN."""

    eta: Array
    centre: Array
    root: Array
    """The matrix's lower triangular factor."""
    height: Array
    """The mean log-likelihood."""
    slope: Array
    """Its derivative in eta."""

    def picked(self, indices: Array) -> Point:
        """Return a copy of some of the fits."""
        return Point(*(x[indices] for x in self))

    def put(self, indices: Array, other: Point) -> None:
        """Replace these fits by the other's."""
        for own, given in zip(self, other, strict=True):
            own[indices] = given


class TProfile(NamedTuple):
    """The data of some fits, and where their searches start."""

    x: Array
    """Fits by coordinates by observations, less `origin`. A dropped observation is zero."""
    shares: Array
    size: Array
    origin: Array
    start: Array
    """A root of the matrix. If that is known, it is its own."""
    moves_centre: bool
    moves_matrix: bool
    is_adjusted: bool = False
    """Whether heights and slopes allow for the bias that fitting the other parameters gives."""

    @classmethod
    def of(cls, x: Array, shares: Array, size: Array, location: Array, matrix: Array) -> TProfile:
        """Start from medians, since heavy tails leave no mean. A parameter that is not known is None."""
        origin = _median(x, shares) if location is None else location
        x = np.where(shares[:, None] > 0, x - origin[..., None], 0.0)
        if matrix is None:
            spread = _median(abs(x), shares)
            spread = np.where(spread > 0, spread, (abs(x) * shares[:, None]).sum(2))
            start = spread[:, None] * np.eye(x.shape[1])
        else:
            start = root_of(matrix)
        return cls(x, shares, size, origin, start, location is None, matrix is None)

    @property
    def heaviest(self) -> Array:
        """The greatest eta that is tried. A little beyond it, the law can close in on any one observation."""
        share = self.shares.max(1)
        bound = (1 - share) / (1.25 * self.x.shape[1] * share)
        return np.minimum(bound if self.moves_centre and self.moves_matrix else share + np.inf, _GRID[-1])

    def at(self, indices: Array, eta: Array, near: Point | None = None, tolerance: float = _EXACT) -> Point:
        """Return the best point of some fits for these eta."""
        length = self.x.shape[1]
        centre, root = np.zeros((indices.size, length)), self.start[indices]
        if near is not None:
            is_found = np.isfinite(near.height)
            centre[is_found], root[is_found] = near.centre[is_found], near.root[is_found]
        live, last = np.arange(indices.size), np.full(indices.size, np.inf)
        is_done = np.zeros(indices.size, bool)
        for _ in range(_MOST_STEPS):
            is_wide = diagonal_of(root[live]) > _COLLAPSED * diagonal_of(self.start[indices[live]])
            if not (live := live[is_wide.all(1) & np.isfinite(root[live]).all((1, 2))]).size:
                break
            shift, growth = self._step(indices[live], eta[live], centre[live], root[live])
            centre[live] += (root[live] * shift[:, None]).sum(2)
            root[live] = root[live] @ growth
            change = np.maximum(abs(shift).max(1), abs(growth - np.eye(length)).max((1, 2)))
            # With a matrix that is nearly singular, rounding stops the changes from falling that far.
            is_done[live] = (change < tolerance) | ((change < _ROUGH / 10) & (change >= last[live]))
            last[live], live = change, live[~is_done[live]]
        found = Point(eta.copy(), centre, root, *np.full((2, indices.size), np.nan))
        if (done := np.flatnonzero(is_done)).size:
            squares = np.square(self.standardized(indices[done], centre[done], root[done])).sum(1)
            found.height[done], found.slope[done] = (
                (function(squares, eta[done, None], length) * self.shares[indices[done]]).sum(1)
                for function in (t_likelihood.log_density, t_likelihood.slope_in_eta)
            )
            found.height[done] -= np.log(diagonal_of(root[done])).sum(1)
        if self.is_adjusted:
            for own, change in zip(found[3:], self._adjustment(eta), strict=True):
                own += change / self.size[indices]
        return found

    def standardized(self, indices: Array, centre: Array, root: Array) -> Array:
        """Return the observations in the coordinates in which the law is the standard one."""
        return inverse_of(root) @ (
            (self.x if indices.size == len(self.x) else self.x[indices]) - centre[..., None]
        )

    def peak(self) -> Point:
        """Return the highest peak over eta, which may be the edge at 0. The poles beyond it are no peaks."""
        live, heaviest = np.arange(len(self.x)), self.heaviest
        best = self.at(live, np.zeros(live.size))
        last, top = best.picked(live), best.height.copy()
        best.height[~(best.slope <= 0)] = np.nan
        for eta in _GRID[1:]:
            before = last.picked(live)
            here = self.at(live, np.minimum(eta, heaviest[live]), before, _ROUGH)
            if (turns := np.flatnonzero((before.slope > 0) & (here.slope <= 0))).size:
                fits, ends = live[turns], (before.picked(turns), here.picked(turns))
                found = self._crossing(fits, *ends, lambda point, _: point.slope, _EXACT)
                is_higher = np.isfinite(found.height) & ~(best.height[fits] >= found.height)
                best.put(fits[is_higher], found.picked(is_higher))
            last.put(live, here)
            # Far outliers may leave no matrix for light tails. After one has been found, none means a pole.
            is_past = np.isnan(here.height) & np.isfinite(top[live])
            top[live] = np.fmax(top[live], here.height)
            is_past |= (top[live] - here.height) * np.maximum(self.size[live], 10) > _DEEPEST
            if not (live := live[~is_past & (eta < heaviest[live])]).size:
                break
        return best

    def end(self, peak: Point, drop: Array, sign: int) -> tuple[Point, Array]:
        """Return where the height has fallen by `drop` on one side of the peak, and whether it does.

        If it does not, the point is the last that was found.
        """

        def room(point: Point, indices: Array) -> Array:
            return np.sqrt(drop[indices]) - np.sqrt(np.maximum(peak.height[indices] - point.height, 0))

        live = np.flatnonzero(np.isfinite(peak.height + drop))
        inner, falls = peak.picked(np.arange(len(self.x))), np.zeros(len(self.x), bool)
        # One observation's information about eta is near 1 / (eta + 1 / 2)**2 for each coordinate.
        step = np.sqrt(2 * drop / self.x.shape[1]) * (peak.eta + 0.5)
        limit = self.heaviest if sign > 0 else 0 * step
        for _ in range(_MOST_SECANTS):
            if not (live := live[sign * (limit[live] - inner.eta[live]) > 0]).size:
                break
            before, eta = inner.picked(live), inner.eta[live] + sign * step[live]
            eta = np.minimum(eta, limit[live]) if sign > 0 else np.maximum(eta, 0)
            here = self.at(live, eta, before, _ROUGH)
            left = room(here, live)
            if (past := np.flatnonzero(left <= 0)).size:
                found = self._crossing(live[past], before.picked(past), here.picked(past), room, _ROUGH)
                inner.put(live[past], found)
                falls[live[past]] = True
            inner.put(live[left > 0], here.picked(left > 0))
            live, step = live[left > 0], 2 * step
        return inner, falls

    def _adjustment(self, eta: Array) -> tuple[Array, Array]:
        """Return Cox and Reid's (1987) term of the log-likelihood, and its slope.

        A fitted matrix stretches towards each far point, so in many dimensions the tails look too light. The
        matrix's power is the one that leaves the score of normal data no bias, by Mardia's mean kurtosis.
        """
        length, centre, matrix = self.x.shape[1], self.moves_centre, self.moves_matrix
        power = (length * centre + (length * (length + 2) - 1) / 2 * matrix) / 2
        factors = (length + 2, power), (length, -power - (centre and matrix)), (1, matrix / 2)
        return sum(k * np.log1p(j * eta) for j, k in factors), sum(k * j / (1 + j * eta) for j, k in factors)

    def _step(self, indices: Array, eta: Array, centre: Array, root: Array) -> tuple[Array, Array]:
        """Return how the centre moves and the root grows, in units of that root."""
        z, length = self.standardized(indices, centre, root), self.x.shape[1]
        weights = self.shares[indices] * t_likelihood.pull(np.square(z).sum(1), eta[:, None], length)
        # At the peak their sum is 1 anyway, and dividing by it saves most of the steps.
        weights = (weights / weights.sum(1, keepdims=True))[:, None]
        shift = (z * weights).sum(2) if self.moves_centre else 0 * centre
        if not self.moves_matrix:
            return shift, np.broadcast_to(np.eye(length), root.shape)
        z = (z - shift[..., None]) * np.sqrt(weights)
        return shift, root_of(z @ z.swapaxes(1, 2))

    def _crossing(
        self,
        indices: Array,
        old: Point,
        new: Point,
        excess: Callable[[Point, Array], Array],
        tolerance: float,
    ) -> Point:
        """Return where a function is zero between two points, by the secants of Anderson and Björck."""
        live, at_old, at_new = (
            np.arange(indices.size),
            excess(old, indices).copy(),
            excess(new, indices).copy(),
        )
        for _ in range(_MOST_SECANTS):
            a, b, share = old.picked(live), new.picked(live), at_new[live] / (at_new[live] - at_old[live])
            near = Point(
                *(y + (x - y) * share.reshape(-1, *[1] * (x.ndim - 1)) for x, y in zip(a, b, strict=True))
            )
            here = self.at(indices[live], near.eta, near, tolerance)
            value = excess(here, indices[live])
            has_crossed, shrink = value * at_new[live] < 0, 1 - value / at_new[live]
            old.put(live[has_crossed], b.picked(has_crossed))
            at_old[live] = np.where(
                has_crossed, at_new[live], at_old[live] * np.where(shrink > 0, shrink, 0.5)
            )
            new.put(live, here)
            at_new[live] = value
            if not (
                live := live[(abs(here.eta - b.eta) > 10 * tolerance * (1 + b.eta)) & (abs(value) > 0)]
            ).size:
                break
        new.height[live] = np.nan
        return new


def _median(x: Array, shares: Array) -> Array:
    order = x.argsort(2)
    sums = np.take_along_axis(shares[:, None], order, 2).cumsum(2)
    middle = np.take_along_axis(order, (sums >= 0.5).argmax(2)[..., None], 2)
    return np.take_along_axis(x, middle, 2)[..., 0]
