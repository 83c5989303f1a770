"""The likelihood of a model's free parameters, for observations that may be censored and truncated."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from distlib.core.arrays import Array
from distlib.fitting.arguments import COLUMN, Named
from distlib.fitting.coordinates import Chart
from distlib.fitting.models import Model
from distlib.fitting.observations import Observations
from distlib.fitting.regression import RegressionModel
from distlib.flat.arrays import module_of
from distlib.model.estimation import Search

# For a law without a score: a central difference of the fourth order, and the step that suits it.
_DIFFERENCE, _STEP = ((-2, 1 / 12), (-1, -8 / 12), (1, 8 / 12), (2, -1 / 12)), 2.0**-10
# A pole is sought among this many observations first, which spares most fits two passes over all.
_GLANCE = 2**9
# A forward difference of a row's score is as far from rounding as from its own error.
_ROW_STEP = 2.0**-25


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
        steps = _STEP * np.eye(len(self.names))
        probes = np.stack([chart.moved(values, k * step) for step in steps for k, _ in _DIFFERENCE], 1)
        # A call to a user's law costs far more than its elements do.
        heights = [
            self.value(np.repeat(indices, some.shape[1]), some.reshape(-1, len(steps))).reshape(count, -1)
            for some in np.array_split(probes, -(-probes.shape[1] // room), axis=1)
        ]
        by_step = np.concatenate(heights, axis=1).reshape(count, len(steps), -1)
        return sum(weight * by_step[..., i] for i, (_, weight) in enumerate(_DIFFERENCE)) / _STEP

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
        return self._over_rows(
            lambda rows, own, more: finish(rows.of(function, own), more), indices, values, more
        )

    def _over_rows(
        self, terms: Callable[..., Iterable[Array]], indices: Array, values: Array, *more: Any
    ) -> Array:
        """Return the means of ``terms(rows, named values, *more)``."""

        def of_block(x: Array, upper: Array, low: Array, high: Array, *given: Any) -> Any:
            return terms(_Rows(indices.size, x, upper, low, high), *given)

        data = self.data
        return data.means(
            of_block, data.upper, data.low, data.high, self.named(values), *more, indices=indices
        )


class RegressionLikelihood(Likelihood):
    """That of a regression. Each row's derivatives are taken in the law's few parameters, and then spread."""

    model: RegressionModel

    def __init__(self, model: RegressionModel, data: Observations, search: Search | None = None) -> None:
        super().__init__(model, data, search)
        # The law's parameter that each free one goes into, and the places of those that go into each.
        self._owners = [x.parameter if (x := model.owners.get(name)) else name for name in self.names]
        self._places = {own: np.flatnonzero(np.equal(self._owners, own)) for own in self._owners}

    def value(self, indices: Array, values: Array) -> Array:
        """Return the mean log-likelihood."""

        def terms(rows: _Rows, values: Named) -> list[Array]:
            return rows.of(lambda *given: [self.model.base.logs(*given)], self.model.natural(values))

        return self._over_rows(terms, indices, values)[0]

    def gradient(self, indices: Array, values: Array, chart: Chart) -> Array:
        """Return its gradient in the chart's coordinates."""
        if not self.model.has_scores:
            return super().gradient(indices, values, chart)

        def terms(rows: _Rows, values: Named) -> Iterator[Array]:
            scores = self._row_scores(rows, self.model.natural(values))
            return (
                _spread(scores[own], name, values) for name, own in zip(self.names, self._owners, strict=True)
            )

        return self._over_rows(terms, indices, values).T * chart.slope(values)

    def hessian(self, indices: Array, values: Array, chart: Chart) -> Array:
        """Return its negative Hessian in those coordinates, or NaN where that would not be accurate."""
        rank, is_pinned = len(self.names), chart.low == chart.high
        if not self.model.has_scores:
            return np.full((len(values), rank, rank), np.nan)
        slopes = chart.slope(values)
        steps = np.maximum(_ROW_STEP, 16 * np.spacing(abs(values)) / slopes)
        moved = chart.moved(values, np.where(values - chart.low > chart.high - values, -steps, steps))
        lengths = chart.between(values, moved) * slopes
        first = {own: at[0] for own, at in self._places.items() if not is_pinned[:, at].all()}
        pairs = [
            (i, j)
            for i in range(rank)
            for j in range(i, rank)
            if {self._owners[i], self._owners[j]} <= first.keys()
        ]

        def terms(rows: _Rows, values: Named, moved: Named, lengths: Named, ratios: Named) -> Iterator[Array]:
            predictors = self.model.predictors
            linear = {name: x.linear(values) for name, x in predictors.items()}
            natural = self.model.plain(values) | {
                name: predictors[name].link.natural(x) for name, x in linear.items()
            }
            scores, changes = self._row_scores(rows, natural), {}
            for own in first:
                there, length = moved[own], lengths[own]
                if own in linear:
                    there = linear[own] + length
                    there, length = predictors[own].link.natural(there), there - linear[own]
                others = self._row_scores(rows, natural | {own: there})
                if own not in linear:
                    others[own] = others[own] * ratios[own]
                changes[own] = {name: (scores[name] - others[name]) / length for name in first}
            for i, group in itertools.groupby(pairs, lambda pair: pair[0]):
                for own, some in itertools.groupby(group, lambda pair: self._owners[pair[1]]):
                    weights = _spread(changes[self._owners[i]][own], self.names[i], values)
                    yield from (_spread(weights, self.names[j], values) for _, j in some)

        given = (
            {own: x[:, j] for own, j in first.items()} for x in (moved, lengths, chart.slope(moved) / slopes)
        )
        hessian, (i, j) = np.zeros((len(values), rank, rank)), np.transpose(pairs)
        hessian[:, i, j] = hessian[:, j, i] = self._over_rows(terms, indices, values, *given).T
        hessian *= slopes[:, None] * slopes[:, :, None]
        return np.where(_is_accurate(hessian, steps, is_pinned)[:, None, None], hessian, np.nan)

    def _row_scores(self, rows: _Rows, natural: Named) -> Named:
        """Return each row's scores in the law's parameters. One with a predictor is on its link's scale."""

        def scores(*given: Any) -> list[Array]:
            found = self.model.base.scores(*given)
            return [found[own] for own in self._places]

        found = dict(zip(self._places, rows.of(scores, natural), strict=True))
        for own in found.keys() & self.model.predictors.keys():
            if not (link := self.model.predictors[own].link).is_identity:
                found[own] = found[own] * link.slope(natural[own])
        return found


def likelihood_of(model: Model, data: Observations, search: Search | None = None) -> Likelihood:
    """Return a model's likelihood."""
    if isinstance(model, RegressionModel):
        return RegressionLikelihood(model, data, search)
    return Likelihood(model, data, search)


def _spread(term: Array, name: str, values: Named) -> Array:
    """Return a term times the column of this slope. Any other parameter has a column of ones."""
    return term * values[COLUMN + name] if COLUMN + name in values else term


def _is_accurate(hessian: Array, steps: Array, is_pinned: Array) -> Array:
    """Return where the steps were short beside the curvature, and their errors cannot hide a ridge."""
    hessian = np.where(is_pinned[:, None] | is_pinned[:, :, None], np.eye(hessian.shape[1]), hessian)
    sizes = np.sqrt(abs(np.diagonal(hessian, axis1=1, axis2=2)))
    is_sound = np.isfinite(hessian).all((1, 2)) & (is_pinned | ((sizes > 1e-3) & (sizes * steps < 3e-6))).all(
        1
    )
    scaled = np.where(is_sound[:, None, None], hessian / sizes[:, None] / sizes[:, :, None], 0)
    return abs(np.linalg.eigvalsh(scaled)).min(1) > 1e-3


class _Rows:
    """A block of the observations of some fits."""

    def __init__(self, fits: int, x: Array, upper: Array, low: Array, high: Array) -> None:
        xp, self._shape = module_of(x), (fits, x.shape[1])
        self._x, self._upper, self._low, self._high = x, upper, low, high
        self._intervals = None if upper is None else xp.flatnonzero(xp.broadcast_to(x < upper, self._shape))

    def of(self, function: Callable[..., list[Array]], values: Named) -> list[Array]:
        """Return a model's logarithms or scores at each, given its window."""
        xp, shape, found = module_of(self._x), self._shape, function(values, self._x, None)
        if (at := self._intervals) is not None and at.size:
            patches = _flatly(function, values, self._x, self._upper, shape, at)
            found = [xp.broadcast_to(term, shape).copy() for term in found]
            for term, patch in zip(found, patches, strict=True):
                term.reshape(-1)[at] = patch
        if self._low is not None:
            shape = np.broadcast_shapes(*(a.shape for a in (self._low, self._high, *values.values())))
            windows = _flatly(function, values, self._low, self._high, shape, None)
            found = [term - window.reshape(shape) for term, window in zip(found, windows, strict=True)]
        return found


def _flatly(
    function: Callable[..., list[Array]], values: Named, low: Array, high: Array, shape: Array, at: Array
) -> list[Array]:
    """Call a function with the arrays broadcast to a shape and flat, or with some flat places of those."""

    def flat(array: Array) -> Array:
        xp = module_of(array)
        if array.size == 1:
            return xp.broadcast_to(array.reshape(1), (math.prod(shape) if at is None else at.size,))
        whole = xp.broadcast_to(array, shape).reshape(-1)
        return whole if at is None else whole[at]

    return function({name: flat(a) for name, a in values.items()}, flat(low), flat(high))
