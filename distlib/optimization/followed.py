"""Puts a function on a scale along which its profile is easy to follow, and its ends back on its own."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from distlib.core.arrays import Array
from distlib.optimization.coordinates import Chart
from distlib.optimization.holding import Function, slopes_of

if TYPE_CHECKING:
    from distlib.optimization.profile import Ends, Profile
    from distlib.optimization.walk import Found

# A function that keeps its sign for so many standard errors is taken to keep it for ever.
_FAR = 6.0


class Followed:
    """A function whose elements each rise with those of another, and grow no faster than a logarithm.

    One that dies away, as a tail does, is its logarithm. One without a slope, as a count's quantile is, gives
    way to a plane. Any other is the inverse hyperbolic sine of its change, in tens of standard errors.
    """

    def __init__(self, function: Function, chart: Chart, origin: Array, root: Array) -> None:
        self._function, self._chart, self._origin = function, chart, origin
        elements, errors = np.arange(len(origin)), np.hypot.reduce(root, 2)
        self._units, self._here = (
            np.where(errors > 0, np.minimum(errors, 1), 0.25),
            function(elements, origin),
        )
        # An edge allows a move only one way.
        moves = sum(self._rises(elements, length) != 0 for length in (1e-4, -1e-4))
        self._is_rough: Array = ~(moves >= np.where(chart.is_on_edge(origin), 1, 2)).any(1)
        self._plane = np.zeros(origin.shape)
        for length in 2, _FAR:
            if (at := np.flatnonzero(self._is_rough & ~self._plane.any(1))).size:
                across = np.nan_to_num(
                    self._rises(at, length) - self._rises(at, -length), posinf=1e100, neginf=-1e100
                )
                self._plane[at] = across / abs(across).max(1, keepdims=True, initial=5e-324) / self._units[at]

        slopes = slopes_of(function, elements, chart, origin, root)
        aim = (root * slopes[:, :, None]).sum(1)
        smooth, sharp = np.hypot.reduce(aim, 1), np.where(errors > 0, 0, slopes * self._units)
        self._error, self._is_dying = smooth + abs(sharp).sum(1), np.zeros(elements.size, bool)
        # The step of a standard error in which each element rises most.
        self._way = (
            np.nan_to_num((root * aim[:, None]).sum(2) / smooth[:, None]) + np.sign(sharp) * self._units
        )
        if (at := np.flatnonzero(~self._is_rough & (abs(self._here) < 3 * self._error))).size:
            sign = np.sign(self._here[at])
            far = chart.picked(at).moved(origin[at], (-_FAR * sign[:, None] * self._way[at]).clip(-20, 20))
            self._is_dying[at] = (sign != 0) & (sign * function(at, far) >= 0)

    def __call__(self, elements: Array, values: Array) -> Array:
        """Return its value at a row of parameters for each of these elements."""
        is_rough, own = self._is_rough[elements], np.zeros(elements.size)
        own[~is_rough], here = self._function(elements[~is_rough], values[~is_rough]), self._here[elements]
        logarithm = np.sign(here) * np.log((own / here).clip(0))
        found = np.where(
            self._is_dying[elements], logarithm, np.arcsinh((own - here) / self._error[elements] / 10)
        )
        if (at := elements[is_rough]).size:
            steps = self._chart.picked(at).between(self._origin[at], values[is_rough])
            found[is_rough] = (self._plane[at] * steps).sum(1)
        return found

    def at_ends(self, profile: Profile, ends: Ends, found: Found) -> tuple[Array, Array]:
        """Return the function's own ends, and where it passes through a pole, so has none on either side."""
        elements, here = ends.target, self._here[ends.target]
        is_unbounded, has_pole = found.is_unbounded & ~self._is_rough[elements], np.zeros(elements.size, bool)
        farthest = np.where(self._is_dying[elements] & (ends.sign * here < 0), 0, ends.sign * np.inf)
        is_steep = ((profile.gain(ends, ends.origin, found.values) > 2) | ~found.is_found) & (farthest != 0)
        if (at := np.flatnonzero(is_steep)).size:
            own = ends.picked(at)
            way = (own.sign * np.sqrt(own.cutoff))[:, None] * self._way[own.target]
            for share in 1, 0.9, 0.7, 0.5, 0.25:
                point = own.chart.moved(own.origin, share * way)
                has_turned = own.sign * self._function(own.target, point) < np.minimum(own.sign * here[at], 0)
                has_pole[at] |= has_turned & (profile.deviance(own, point) <= own.cutoff)
        values = np.where(is_unbounded, farthest, self._function(elements, found.values))
        return np.where(found.is_found, values, np.nan), has_pole

    def _rises(self, elements: Array, length: float) -> Array:
        """Return how much some elements rise when each parameter in turn moves by so many units."""
        origin, here = self._origin[elements], self._here[elements, None]
        moved = self._chart.picked(elements).moved(origin, length * self._units[elements])
        probes = np.where(np.eye(origin.shape[1], dtype=bool)[:, None], moved, origin)
        found = (
            self._function(np.tile(elements, len(probes)), np.concatenate(probes)).reshape(len(probes), -1).T
        )
        return np.where(found == here, 0, found - here)
