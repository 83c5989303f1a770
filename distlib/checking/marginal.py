"""The fitted law of an observation picked at random, which is what a plot of all of them shows."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from distlib.checking.records import Records
from distlib.core.arrays import Array
from distlib.likelihood.arguments import Named
from distlib.likelihood.models import Model

_MOST_LAWS, _HALVINGS = 256, 20


class Marginal(NamedTuple):
    """A mixture of a model's laws, given that ``low < X <= high``. Its arrays are flat, and on the host."""

    model: Model
    values: Named
    log_weights: Array
    low: float
    high: float

    @classmethod
    def of(cls, data: Records, free: Array, span: Array) -> Marginal:
        """Return it within a span, from one fit's observations and the row of its free parameters."""

        def column(x: Array) -> Array:
            return np.broadcast_to(x, data.x.shape)[0]

        model, values = data.model, {name: column(x) for name, x in data.named(free).items()}
        weights, *windows = map(column, (data.weights, data.low, data.high))
        varying = [x for x in values.values() if np.ndim(x) and (x != x[0]).any()]
        picked, totals = np.zeros(1, int), np.ones(1)
        if varying:
            # An observation stands for all those with its parameters that its window hid.
            hidden = -model.logs(values, *windows) if data.is_truncated else np.zeros(1)
            picked, totals = _representatives(varying, weights * np.exp(hidden - hidden.max()))
        own = {name: np.broadcast_to(x, weights.shape)[picked] for name, x in values.items()}
        whole = cls(model, own, np.log(totals), *span)
        return whole._replace(log_weights=whole.log_weights - whole._logs(span[:1], span[1:]))

    def density(self, x: Array) -> Array:
        """Return the density."""
        return np.exp(self._logs(x))

    def mass(self, low: Array, high: Array) -> Array:
        """Return P(low < X <= high)."""
        low, high = np.broadcast_arrays(np.clip(low, self.low, self.high), np.clip(high, self.low, self.high))
        return np.exp(self._logs(low, high))

    def quantiles(self, levels: Array, grid: Array) -> Array:
        """Return them to a millionth of a step of the grid, which spans the data."""
        reach = 2.0 ** np.arange(-6, 40)
        steps = (grid[-1] - grid[0] + self.model.is_discrete) * reach
        nodes = np.unique(np.concatenate([grid, grid[0] - steps, grid[0] / reach[6:], grid[-1] + steps]))
        place = np.searchsorted(self.mass(self.low, nodes), levels).clip(1, nodes.size - 1)
        low, high = nodes[place - 1], nodes[place]
        for _ in range(_HALVINGS):
            is_below = self.mass(self.low, middle := low / 2 + high / 2) < levels
            low, high = np.where(is_below, middle, low), np.where(is_below, high, middle)
        return np.floor(high) if self.model.is_discrete else high

    def _logs(self, *ends: Array) -> Array:
        # A user's own law is far quicker with scalar parameters.
        values = {name: np.tile(x, ends[0].size) if x.size > 1 else x[0] for name, x in self.values.items()}
        logs = self.model.logs(values, *(np.repeat(x, self.log_weights.size) for x in ends))
        return np.logaddexp.reduce(logs.reshape(-1, self.log_weights.size) + self.log_weights, axis=1)


def _representatives(columns: list[Array], weights: Array) -> tuple[Array, Array]:
    """Return observations that stand for all those with nearly the same parameters, and their weights."""
    order = np.lexsort(columns)
    starts = np.flatnonzero(np.append(True, np.any([np.diff(x[order]) != 0 for x in columns], axis=0)))
    below = np.cumsum(weights[order])
    if starts.size > _MOST_LAWS:
        # The groups are smallest at the ends, which make the tails.
        levels = np.sin(np.arange(_MOST_LAWS) / _MOST_LAWS * np.pi / 2) ** 2
        starts = np.unique(np.searchsorted(below, levels * below[-1]))
    middles = (starts + np.append(starts[1:], order.size) - 1) // 2
    return order[middles], np.add.reduceat(weights[order], starts)
