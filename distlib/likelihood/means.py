"""The likelihood of a model's free parameters, for observations that may be censored and truncated."""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from distlib.core.arrays import Array, Shape
from distlib.core.cached import cached
from distlib.flat.arrays import module_of
from distlib.likelihood.arguments import Named
from distlib.likelihood.curvatures import Pairs, are_stated, curvatures
from distlib.likelihood.models import Model
from distlib.likelihood.observations import Observations
from distlib.likelihood.regression import RegressionModel
from distlib.model.estimation import Search
from distlib.optimization.coordinates import Chart

# For a law without a score: a central difference of the fourth order, and the step that suits it.
DIFFERENCE, STEP = ((-2, 1 / 12), (-1, -8 / 12), (1, 8 / 12), (2, -1 / 12)), 2.0**-10
# A pole is sought among this many observations first, which spares most fits two passes over all.
_GLANCE = 2**9


class Likelihood:
    """Means over each fit's observations. The parameters come as a host array, of fits by `names`."""

    def __init__(self, model: Model, data: Observations, search: Search | None = None) -> None:
        self.model, self.data, self.search = model, data, search or model.search
        self.names = tuple(name for name in model.domains if name not in data.known)

    def picked(self, indices: Array) -> Likelihood:
        """Return that of some of the fits, by their indices in increasing order."""
        return likelihood_of(self.model, self.data.picked(indices), self.search)

    def named(self, values: Array) -> Named:
        """Return all the parameters, and any exposure."""
        return dict(zip(self.names, values.T, strict=True)) | self.data.known

    def room(self, count: int) -> int:
        """Return how many points of each of this many fits are best asked about in one call."""
        return self.data.room(count)

    def value(self, indices: Array, values: Array) -> Array:
        """Return the mean log-likelihood."""
        return self._means(lambda *given: [self.model.logs(*given)], indices, values)[0]

    def gradient(self, indices: Array, values: Array, chart: Chart) -> Array:
        """Return its gradient in the chart's coordinates."""
        if self.model.has_scores:
            return self._means(self._scores, indices, values).T * chart.slope(values)
        count, room = len(indices), self.room(len(indices))
        steps = STEP * np.eye(len(self.names))
        probes = np.stack([chart.moved(values, k * step) for step in steps for k, _ in DIFFERENCE], 1)
        # A call to a user's law costs far more than its elements do.
        heights = [
            self.value(np.repeat(indices, some.shape[1]), some.reshape(-1, len(steps))).reshape(count, -1)
            for some in np.array_split(probes, -(-probes.shape[1] // room), axis=1)
        ]
        by_step = np.concatenate(heights, axis=1).reshape(count, len(steps), -1)
        return sum(weight * by_step[..., i] for i, (_, weight) in enumerate(DIFFERENCE)) / STEP

    def gradients(self, indices: Array, points: Array, chart: Chart) -> Array:
        """Return `gradient` at several points of each fit, along a first axis. The law must have scores."""
        room, rank = self.room(indices.size), len(self.names)
        means = [
            self._means(self._scores, np.concatenate([indices] * len(some)), some.reshape(-1, rank)).T
            for some in (points[i : i + room] for i in range(0, len(points), room))
        ]
        return np.concatenate(means).reshape(points.shape) * chart.slope(points)

    @cached
    def has_curvature(self) -> bool:
        """Whether `expansion` can be had."""
        return are_stated(self.model, self.data, self._pairs)

    def expansion(
        self, indices: Array, values: Array, chart: Chart, *, with_gradient: bool
    ) -> tuple[Array, Array, Array]:
        """Return the value, the gradient or None, and the negative Hessian in closed form, from one pass.

        The Hessian is that of the parameters, in the chart's units. At a peak it is the chart's own.
        """
        model, rank, slopes = self.model, len(self.names), chart.slope(values)

        def terms(*given: Any) -> list[Array]:
            scores = self._scores(*given) if with_gradient else []
            return [*curvatures(model, self._pairs, (), *given), *scores, model.logs(*given)]

        means = self._means(terms, indices, values).T
        # Where the units' product overflows, the second derivatives have lost their digits.
        hessian = means.take(_triangle(rank), 1) * (slopes[:, None] * slopes[:, :, None])
        return means[:, -1], means[:, -1 - rank : -1] * slopes if with_gradient else None, hessian

    def is_at_pole(self, indices: Array, values: Array) -> Array:
        """Return where a part of the law has closed in on one exact value, so that it rises without bound."""
        if self.model.components == 1:
            return np.zeros(indices.size, bool)
        few = self.data.thinned(_GLANCE)
        is_at_pole = self.model.is_at_pole(few, self.named(values) | few.known, indices)
        if few is not self.data and (at := np.flatnonzero(is_at_pole)).size:
            is_at_pole[at] = self.model.is_at_pole(self.data, self.named(values[at]), indices[at])
        return is_at_pole

    def outer_product(self, indices: Array, values: Array, chart: Chart) -> Array:
        """Return the mean product of each observation's gradient with itself."""

        def products(scores: Sequence[Array], slopes: Named) -> list[Array]:
            scaled = [score * slopes[name] for name, score in zip(self.names, scores, strict=True)]
            return [a * b for a, b in itertools.product(scaled, repeat=2)]

        slopes = dict(zip(self.names, chart.slope(values).T, strict=True))
        means = self._means(self._scores, indices, values, products, slopes)
        return means.T.reshape(-1, len(self.names), len(self.names))

    @cached
    def _pairs(self) -> Pairs:
        return tuple(itertools.combinations_with_replacement(self.names, 2))

    def _scores(self, values: Named, x: Array, upper: Array) -> list[Array]:
        scores = self.model.scores(values, x, upper)
        return [scores[name] for name in self.names]

    def _means(
        self,
        function: Callable[..., list[Array]],
        indices: Array,
        values: Array,
        finish: Callable[..., list[Array]] = lambda terms, _: terms,
        more: Named | None = None,
    ) -> Array:
        def terms(x: Array, upper: Array, low: Array, high: Array, values: Named, more: Named) -> list[Array]:
            rows = x.repeat(indices.size, 0) if len(x) < indices.size else x
            return finish(Block(rows, upper, low, high).terms(function, values), more)

        data = self.data
        return data.means(terms, data.upper, data.low, data.high, self.named(values), more, indices=indices)


def likelihood_of(model: Model, data: Observations, search: Search | None = None) -> Likelihood:
    """Return a model's likelihood."""
    if isinstance(model, RegressionModel):
        from distlib.likelihood.regression_means import RegressionLikelihood

        return RegressionLikelihood(model, data, search)
    return Likelihood(model, data, search)


class Block:
    """Some of the observations of some fits. `x` has a row for each fit."""

    def __init__(self, x: Array, upper: Array, low: Array, high: Array, weights: Array = None) -> None:
        self._x, self._low, self._high, self._weights = x, low, high, weights
        self._intervals: Array = None
        if upper is not None and (at := module_of(x).flatnonzero(x < upper)).size:
            self._intervals, self._ends = at, [_flat(end, x.shape, at) for end in (x, upper)]

    def terms(self, function: Callable[..., list[Array]], values: Named) -> list[Array]:
        """Return a model's logarithms or scores at each observation, given its window."""
        shape, found = self._x.shape, function(values, self._x, None)
        if (at := self._intervals) is not None:
            patches = function({name: _flat(a, shape, at) for name, a in values.items()}, *self._ends)
            found = [term.copy() if term.shape == shape else self.filled(term) for term in found]
            for term, patch in zip(found, patches, strict=True):
                term.reshape(-1)[at] = patch
        if self._low is not None:
            shape = np.broadcast_shapes(*(a.shape for a in (self._low, self._high, *values.values())))
            flat = {name: _flat(a, shape) for name, a in values.items()}
            windows = function(flat, _flat(self._low, shape), _flat(self._high, shape))
            found = [term - window.reshape(shape) for term, window in zip(found, windows, strict=True)]
        return found

    def filled(self, term: Array) -> Array:
        """Return a term with an element of its own for each observation."""
        shape = self._x.shape
        return term if term.shape == shape else module_of(term).broadcast_to(term, shape).copy()

    def weighted(self, term: Array) -> Array:
        """Return a term times the weights, which is zero wherever an observation is dropped."""
        if self._weights is None:
            return term
        return module_of(term).where(self._weights > 0, term * self._weights, 0.0)


@functools.cache
def _triangle(rank: int) -> Array:
    """Return the place of each entry of a symmetric matrix among the rows of its upper triangle."""
    places, (i, j) = np.empty((rank, rank), int), np.triu_indices(rank)
    places[i, j] = places[j, i] = np.arange(i.size)
    return places


def _flat(array: Array, shape: Shape, at: Array = None) -> Array:
    """Return an array broadcast to a shape and flat, or some flat places of that."""
    xp = module_of(array)
    if array.size == 1:
        return xp.broadcast_to(array.reshape(1), (math.prod(shape) if at is None else at.size,))
    whole = (array if array.shape == shape else xp.broadcast_to(array, shape)).reshape(-1)
    return whole if at is None else whole.take(at)
