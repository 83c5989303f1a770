"""Holds a profile's target, a parameter or a function of them all, while a climb moves the rest."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

import numpy as np

from distlib.core.arrays import Array
from distlib.optimization.coordinates import Chart
from distlib.optimization.newton import Objective

if TYPE_CHECKING:
    from distlib.optimization.profile import Ends

GIVE = 0.05
"""The width of the spring that holds a function, as a share of that function's change from the origin."""
Function: TypeAlias = Callable[[Array, Array], Array]
"""Takes the numbers of some elements, which may repeat, and a row of parameters for each."""


class Held(NamedTuple):
    """How each target is held: a parameter is pinned, and a function is tied to a goal by a spring.

    The spring costs half the square of the function's miss, in widths. Whatever its goal and width, it comes
    to rest where the gradients of the likelihood and the function are parallel, which is on the profile.
    """

    is_pinned: Array
    function: Function | None
    goal: Array
    width: Array

    def picked(self, indices: Array) -> Held:
        """Return what holds some of the targets."""
        return Held(self.is_pinned[indices], self.function, self.goal[indices], self.width[indices])

    def leaning(self, lean: Array) -> Held:
        """Return the spring that rests at this one's goal, where the log-likelihood falls so steeply."""
        return self._replace(goal=self.goal + np.nan_to_num(lean * self.width).clip(-1, 1) * self.width)

    def miss(self, elements: Array, values: Array) -> Array:
        """Return how many widths each function is short of its goal. At rest, that is the lean in widths."""
        if self.function is None:
            return np.zeros(elements.size)
        return (self.goal - self.function(elements, values)) / self.width


class HeldObjective:
    """An objective with a problem for each end, less the cost of any spring that holds it."""

    def __init__(self, objective: Objective, ends: Ends, held: Held) -> None:
        self._objective, self._ends, self._held = objective, ends, held
        if held.function is None and hasattr(objective, "hessian"):
            self.hessian = lambda indices, *point: objective.hessian(ends.problems[indices], *point)

    def room(self, count: int) -> int:
        """Return how many points of each of this many problems are best asked about in one call."""
        return self._objective.room(count)

    def value(self, indices: Array, values: Array) -> Array:
        """Return the mean log-likelihood, less that cost."""
        ends = self._ends
        miss = self._held.picked(indices).miss(ends.target[indices], values)
        return self._objective.value(ends.problems[indices], values) - miss * miss / (2 * ends.size[indices])

    def gradient(self, indices: Array, values: Array, chart: Chart) -> Array:
        """Return its gradient in the chart's coordinates."""
        ends = self._ends
        gradient = self._objective.gradient(ends.problems[indices], values, chart)
        if (function := self._held.function) is None:
            return gradient
        held, elements = self._held.picked(indices), ends.target[indices]
        slopes = slopes_of(function, elements, chart, values, ends.root[indices]) / held.width[:, None]
        return gradient + (held.miss(elements, values) / ends.size[indices])[:, None] * slopes

    def is_at_pole(self, indices: Array, values: Array) -> Array:
        """Return where it can only rise without bound."""
        return self._objective.is_at_pole(self._ends.problems[indices], values)


def slopes_of(function: Function, elements: Array, chart: Chart, values: Array, root: Array) -> Array:
    """Return a function's gradient in the chart's coordinates, from differences within its domain."""
    errors, rank = np.hypot.reduce(root, 2), values.shape[1]
    lengths = np.where(errors > 0, (1e-3 * errors).clip(1e-9, 1e-4), 1e-5)
    # Each parameter moves by itself, so one step in all of them gives every probe's.
    sides = np.stack([chart.moved(values, lengths), chart.moved(values, -lengths)])
    probes = np.where(np.eye(rank, dtype=bool)[:, None], sides[:, None], values)
    found = (
        function(np.tile(elements, 2 * rank), probes.reshape(-1, rank)).reshape(2, rank, -1).swapaxes(1, 2)
    )
    if (is_outside := np.isnan(found)).any():
        found = np.where(is_outside, function(elements, values)[:, None], found)
        sides = np.where(is_outside, values, sides)
    runs = chart.between(sides[1], sides[0])
    return np.where(runs > 0, (found[0] - found[1]) / runs, 0)
