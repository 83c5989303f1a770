"""What is learnt once about a batch of users' laws, from their densities alone."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple, cast

import numpy as np

from distlib.core.arrays import GREATEST_COUNT, Array, at_index
from distlib.core.cached import cached
from distlib.dispatch.intake import to_host
from distlib.flat.arrays import taken
from distlib.flat.chunks import elementwise
from distlib.flat.law import Ends, FlatLaw
from distlib.flat.scaled import Scaled
from distlib.numerics.masses import MassTable, first_panels
from distlib.numerics.panels import Nodes, at_nodes, log_densities

_NORMALISATION = 1e-7
# How far around a likely count a lattice is looked for: at first, and if that shows too few of its points.
_NEAR, _FAR = 2**10, 2**20
_FAR_OUT = 2.0 ** np.arange(24, 1021, 12)
# A density below this may have lost digits to underflow.
_LEAST_HEIGHT = -660


class OnLattice(NamedTuple):
    """A law whose mass lies at ``origin + step * j``, as a law of j. Its masses can then be smooth."""

    law: FlatLaw
    origin: Array
    step: Array

    @property
    def _is_discrete(self) -> bool:
        return True

    def _density(self, j: Array) -> Scaled:
        return self.law._density(self.point(j))

    def _support(self) -> Ends:
        low, high = self.law._support()
        return self.place(low - 1) + 1, self.place(high)

    def point(self, j: Array) -> Array:
        """Return a point of the lattice."""
        return self.origin + self.step * j

    def place(self, x: Array) -> Array:
        """Return the last j whose point is at most x."""
        return np.floor((x - self.origin) / self.step)


class Survey:
    """Tables of a batch of users' laws. Equal laws are looked at once, and share a row of each table."""

    def __init__(self, law: Any, density: Callable[[Any, Array], Scaled]) -> None:
        self._law, self._own_density = law, density

    def row_of(self, index: Array) -> Array:
        """Return the rows of the laws at these flat indices of the batch."""
        return self._distinct[1][index]

    @cached
    def table(self) -> MassTable:
        """The laws' probabilities. A density that does not add up to 1 is refused here."""
        law, rows = self._distinct
        table = MassTable(law, self.smoothed)
        is_wrong = ~(abs(table.total - 1) <= _NORMALISATION)
        if is_wrong.any() and self._law.validate:
            first = is_wrong[rows].argmax()
            index = tuple(map(int, np.unravel_index(first, self._law.batch_shape)))
            raise ValueError(
                f"the density of {self._law!r} must add up to 1, got {table.total[rows[first]].item()!r}"
                f"{at_index(index)}. Check its constant and its support bounds. If it has a narrow peak or "
                "noise that the integral cannot resolve, define cumulative_probability too"
            )
        table.drop(is_wrong)
        return table

    def smoothed(self, law: FlatLaw, rows: Array) -> FlatLaw:
        """Return flat laws as they are integrated: on their lattices, if any has one."""
        if not law._is_discrete or self._lattices is None:
            return law
        return cast(FlatLaw, OnLattice(law, *taken(self._lattices, rows)))

    @cached
    def power_tails(self) -> Array:
        """For each side: the distance past which a power law's formula fails, its height there, its power."""

        def find(law: FlatLaw, blank: Array) -> tuple[Array, ...]:
            return *self._power_tail(law, blank - 1), *self._power_tail(law, blank + 1)

        planes = elementwise(find, self._distinct[0], planes=6, host_chunk=256, blank=0.0)
        return np.column_stack(list(map(to_host, planes))).reshape(-1, 2, 3)

    def _power_tail(self, law: FlatLaw, sign: Array) -> tuple[Array, Array, Array]:
        def heights(distances: Array) -> Array:
            x = sign[:, None] * distances
            return at_nodes(lambda law, x: self._own_density(law, x).log(), (law,), np.arange(sign.size), x)

        far = heights(_FAR_OUT)
        edge = _FAR_OUT[np.logical_and.accumulate(far > _LEAST_HEIGHT, axis=1)[:, 1:].sum(axis=1)]
        # Terms such as gammaln(k) may instead cancel into more than all of the mass, time and again.
        is_nonsense = (far + np.log(_FAR_OUT) > 0).sum(axis=1) > 8
        edge = np.where(is_nonsense, _FAR_OUT[0], edge)
        near = heights(edge[:, None] / [1, 4, 16])
        power, earlier = -np.diff(near).T / math.log(4)
        is_straight = (power < -1) & (abs(power - earlier) < np.where(is_nonsense, 1e-4, 1e-9))
        is_lost = is_straight & (is_nonsense | ~np.isfinite(far[:, -1]))
        return np.where(is_lost, edge, np.inf), near[:, 0], power

    @cached
    def _distinct(self) -> tuple[Any, Array]:
        law = self._law
        if not law.batch_shape or any(law._event_ranks):
            return law, np.arange(math.prod(law.batch_shape))
        columns = [np.broadcast_to(to_host(x), law.batch_shape).ravel() for x in law._operands]
        _, firsts, rows = np.unique(np.column_stack(columns), True, True, axis=0)
        if firsts.size == rows.size:
            return law, np.arange(rows.size)
        chosen = {name: x[firsts] for name, x in zip(law._names, columns, strict=True)}
        return law._with_parameters(chosen), rows.ravel()

    @cached
    def _lattices(self) -> tuple[Array, Array] | None:
        origin, step = map(
            to_host, elementwise(_lattice, self._distinct[0], planes=2, host_chunk=32, blank=0.0)
        )
        return (np.ravel(origin), np.ravel(step)) if np.any(step > 1) else None


def _lattice(law: FlatLaw, blank: Array) -> tuple[Array, Array]:
    """Return a count that has mass, and the common divisor of the distances to those around it that have."""
    low, high = (end + blank for end in law._support())
    panels = first_panels(law, low, high)
    x = Nodes(panels, True).x
    heights = np.where(abs(x) < GREATEST_COUNT / 2, log_densities(law, panels.owner, x), -np.inf)
    centre, origin, step = np.clip(blank, low, high), blank.copy(), blank + 1
    for i in range(blank.size):
        own = np.where(np.isfinite(heights[panels.owner == i]), heights[panels.owner == i], -np.inf)
        if own.max(initial=-np.inf) > -np.inf:
            centre[i] = x[panels.owner == i].flat[own.argmax()]
        for reach in _NEAR, _FAR:
            counts = centre[i] + np.arange(-reach, reach + 1)
            counts = counts[(counts >= low[i]) & (counts <= high[i])]
            live = counts[np.isfinite(log_densities(law, np.array([i]), counts[None])[0])]
            if live.size > 2 or counts.size <= reach:
                break
        if live.size > 1:
            origin[i], step[i] = live[0], np.gcd.reduce(np.diff(live).astype(int))
    return np.where(step > 1, origin, 0), step
