"""The likelihood of a regression, whose derivatives cost a few passes however many columns it has.

Each row is differentiated in the law's own few parameters. Sums against the columns give the rest.
"""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from distlib.core.arrays import Array
from distlib.likelihood.arguments import COLUMN, Named
from distlib.likelihood.curvatures import Pairs, are_stated, curvatures
from distlib.likelihood.means import DIFFERENCE, STEP, Block, Likelihood
from distlib.likelihood.observations import Observations
from distlib.likelihood.regression import RegressionModel
from distlib.model.estimation import Search
from distlib.model.points import inner_product, inner_products
from distlib.optimization.coordinates import Chart

# A forward difference of a row's score is then as far from rounding as from its own error.
_ROW_STEP = 2.0**-25
# The least curvature, as a share of that along the axes, that such differences measure well.
_RIDGE = 1e-3


class RegressionLikelihood(Likelihood):
    """The mean log-likelihood of the coefficients, and of the parameters that have no covariates."""

    model: RegressionModel

    def __init__(self, model: RegressionModel, data: Observations, search: Search | None = None) -> None:
        super().__init__(model, data, search)
        # The law's parameter that each free one goes into, and the places of those that go into each.
        self._owners = [x.parameter if (x := model.owners.get(name)) else name for name in self.names]
        self._places = {own: [i for i, x in enumerate(self._owners) if x == own] for own in self._owners}

    def value(self, indices: Array, values: Array) -> Array:
        """Return the mean log-likelihood."""

        def sums(block: Block, values: Named) -> list[Array]:
            (logs,) = block.terms(lambda *given: [self.model.logs_at(*given)], self.model.unrounded(values))
            return [inner_product(block.weighted(logs))]

        return self._summed(sums, indices, values)[0]

    def gradient(self, indices: Array, values: Array, chart: Chart) -> Array:
        """Return its gradient in the chart's coordinates."""
        if not self.model.has_scores:
            return self._by_differences(indices, values, chart)

        def sums(block: Block, values: Named) -> list[Array]:
            return self._spread(self._row_scores(block, self.model.natural(values)), values)

        return self._summed(sums, indices, values).T * chart.slope(values)

    def hessian(self, indices: Array, values: Array, chart: Chart) -> Array:
        """Return its negative Hessian in those coordinates, or NaN where that would not be accurate."""
        if not self.model.has_scores:
            return np.full((*values.shape, len(self.names)), np.nan)
        hessian = self.derivatives(indices, values, chart)[1]
        is_sound = is_accurate(hessian, values, chart, chart.low == chart.high)
        return np.where(is_sound[:, None, None], hessian, np.nan)

    def derivatives(self, indices: Array, values: Array, chart: Chart) -> tuple[Array, Array]:
        """Return the gradient, and the negative Hessian however accurate. The law must have scores."""
        rank, is_pinned, slopes = len(self.names), chart.low == chart.high, chart.slope(values)
        steps = _steps(values, chart)
        moved = chart.moved(values, np.where(values - chart.low > chart.high - values, -steps, steps))
        moving = {own: at for own, at in self._places.items() if not is_pinned[:, at].all()}
        blocks = list(itertools.combinations_with_replacement(moving, 2))
        pairs = [(i, j) for a, b in blocks for i in moving[a] for j in moving[b] if i <= j]
        # Each parameter's differences give its blocks with the later ones, unless the family states them all.
        groups = {own: tuple(group) for own, group in itertools.groupby(blocks, lambda pair: pair[0])}
        closed = sum((x for x in groups.values() if are_stated(self.model.base, self.data, x)), ())

        def sums(block: Block, values: Named, moved: Named, lengths: Named, ratios: Named) -> Iterator[Array]:
            scores = self._row_scores(block, natural := self.model.natural(values))
            yield from self._spread(scores, values)
            stated, columns = self._row_curvatures(block, natural, closed), self._columns(values)
            for own, group in groups.items():
                predictor, length = self.model.predictors.get(own), lengths[own]
                if (own, own) in stated:
                    changes, divisor = {other: stated[own, other] for _, other in group}, 1.0
                    # The scale's own bend, which a difference along it would hold.
                    if predictor:
                        changes[own] -= predictor.link.bent(scores[own], natural[own])
                    else:
                        changes[own] -= scores[own] * ((ratios[own] - 1) / length)
                else:
                    changes, divisor = self._row_changes(
                        block, natural, scores, group, moved[own], length, ratios[own]
                    )
                for other, change in changes.items():
                    factors = [
                        (columns[i], [columns[j] for j in moving[other] if i <= j]) for i in moving[own]
                    ]
                    yield from (total / divisor for total in inner_products(change, factors))

        each = moved, chart.between(values, moved) * slopes, chart.slope(moved) / slopes
        given = ({own: x[:, at[0]] for own, at in moving.items()} for x in each)
        means, hessian = self._summed(sums, indices, values, *given).T, np.zeros((len(values), rank, rank))
        i, j = np.array(pairs, int).reshape(-1, 2).T
        hessian[:, i, j] = hessian[:, j, i] = means[:, rank:]
        return means[:, :rank] * slopes, hessian * slopes[:, None] * slopes[:, :, None]

    def _by_differences(self, indices: Array, values: Array, chart: Chart) -> Array:
        """Return the gradient for a law without scores."""
        slopes, firsts = chart.slope(values), {own: at[0] for own, at in self._places.items()}
        probes = [chart.moved(values, np.full(values.shape, k * STEP)) for k, _ in DIFFERENCE]

        def sums(block: Block, values: Named, units: Named, *probes: Named) -> list[Array]:
            natural, scores = self.model.natural(values), dict.fromkeys(firsts, 0.0)
            for own, ((k, weight), probe) in itertools.product(firsts, zip(DIFFERENCE, probes, strict=True)):
                there = probe[own]
                if predictor := self.model.predictors.get(own):
                    there = predictor.link.natural(
                        predictor.link.linear(natural[own]) + k * STEP * units[own]
                    )
                (logs,) = block.terms(lambda *given: [self.model.base.logs(*given)], natural | {own: there})
                scores[own] = scores[own] + weight / STEP / units[own] * logs
            return self._spread({own: block.weighted(x) for own, x in scores.items()}, values)

        given = ({own: x[:, j] for own, j in firsts.items()} for x in (slopes, *probes))
        return self._summed(sums, indices, values, *given).T * slopes

    def _row_scores(self, block: Block, natural: Named, wanted: list[str] | None = None) -> Named:
        """Return each row's weighted scores in the law's parameters, on the scales of any links."""
        names = wanted or list(self._places)

        def scores(*given: Any) -> list[Array]:
            found = self.model.base.scores(*given)
            return [found[name] for name in names]

        found = dict(zip(names, block.terms(scores, natural), strict=True))
        for name, predictor in self.model.predictors.items():
            if name in found and not predictor.link.is_identity:
                found[name] *= predictor.link.slope(natural[name])
        return {name: block.weighted(x) for name, x in found.items()}

    def _row_curvatures(self, block: Block, natural: Named, pairs: Pairs) -> dict[tuple[str, str], Array]:
        """Return each row's weighted `curvatures`."""
        if not pairs:
            return {}
        links = tuple((name, x.link) for name, x in self.model.predictors.items())
        terms = block.terms(functools.partial(curvatures, self.model.base, pairs, links), natural)
        return {pair: block.weighted(block.filled(term)) for pair, term in zip(pairs, terms, strict=True)}

    def _row_changes(
        self,
        block: Block,
        natural: Named,
        scores: Named,
        pairs: Pairs,
        there: Array,
        length: Array,
        ratio: Array,
    ) -> tuple[Named, Array]:
        """Return how each row's scores fall over a step in the pairs' first parameter, and a divisor."""
        own, wanted = pairs[0][0], [other for _, other in pairs]
        if predictor := self.model.predictors.get(own):
            there, length = predictor.link.moved(natural[own], length)
        others = self._row_scores(block, natural | {own: there}, wanted)
        if not predictor:
            others[own] *= ratio
        changes = {name: np.subtract(scores[name], x, out=x) for name, x in others.items()}
        # A length that all the rows share can wait until they are summed.
        if length.shape[1] == 1:
            return changes, length[:, 0]
        return {name: x / length for name, x in changes.items()}, 1.0

    def _spread(self, scores: Named, values: Named) -> list[Array]:
        """Return the sum of each free parameter's score."""
        columns = self._columns(values)
        each = (
            inner_products(scores[own], [(None, [columns[i] for i in at])])
            for own, at in self._places.items()
        )
        return list(itertools.chain.from_iterable(each))

    def _columns(self, values: Named) -> list[Array]:
        """Return each free parameter's column. All but the slopes have one of ones, which is None."""
        return [values.get(COLUMN + name) for name in self.names]

    def _summed(self, sums: Callable[..., Any], indices: Array, values: Array, *more: Named) -> Array:
        def of_block(weights: Array, x: Array, upper: Array, low: Array, high: Array, *given: Any) -> Any:
            return sums(Block(x, upper, low, high, weights), *given)

        data = self.data
        return data.sums(
            of_block, data.upper, data.low, data.high, self.named(values), *more, indices=indices
        )


def is_accurate(hessian: Array, values: Array, chart: Chart, is_held: Array) -> Array:
    """Return where the differences were short beside the curvature, and their errors cannot hide a ridge."""
    hessian = np.where(is_held[:, None] | is_held[:, :, None], np.eye(hessian.shape[1]), hessian)
    sizes = np.sqrt(abs(np.diagonal(hessian, axis1=1, axis2=2)))
    is_resolved = is_held | ((sizes > 1e-3) & (sizes * _steps(values, chart) < 3e-6))
    is_sound = np.isfinite(hessian).all((1, 2)) & is_resolved.all(1)
    scaled = np.where(is_sound[:, None, None], hessian / sizes[:, None] / sizes[:, :, None], 0)
    # Where each row's diagonal entry outweighs the others, Gershgorin's theorem spares the eigenvalues.
    is_clear = is_sound & (abs(scaled).sum(2) < 2 - _RIDGE).all(1)
    is_clear[~is_clear] = abs(np.linalg.eigvalsh(scaled[~is_clear])).min(1) > _RIDGE
    return is_clear


def _steps(values: Array, chart: Chart) -> Array:
    return np.maximum(_ROW_STEP, 16 * np.spacing(abs(values)) / chart.slope(values))
