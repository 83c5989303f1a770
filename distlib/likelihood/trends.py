"""Starts for a regression: least squares finds a trend, and the base's estimate does the rest."""

from __future__ import annotations

import enum
import itertools
import math
from collections.abc import Iterator, Sequence

import numpy as np

from distlib.core.arrays import Array
from distlib.core.cached import cached
from distlib.flat.arrays import module_of
from distlib.likelihood.arguments import COLUMN, Named
from distlib.likelihood.guesses import typical
from distlib.likelihood.mixtures import ZeroInflatedModel, mixture_in
from distlib.likelihood.models import Model
from distlib.likelihood.predictors import Predictor
from distlib.model.estimation import Estimate
from distlib.model.points import Points, inner_product

_ENOUGH, _MOST_FANS = 2**12, 4
# A start on an edge of its domain is moved this far inside, where its link is finite.
_INSIDE = 1e-2


class Effect(enum.Enum):
    """What a step of a predictor does to the law, where that can be undone in the data."""

    SHIFTS = enum.auto()
    SCALES = enum.auto()
    EXPOSES = enum.auto()


class Trends:
    """The starts of one regression model."""

    def __init__(self, base: Model, predictors: Sequence[Predictor]) -> None:
        self._base, self._predictors = base, predictors

    @cached
    def effects(self) -> dict[str, Effect]:
        """Those of the parameters that have one."""
        found = {x.parameter: _effect_of(self._base, x) for x in self._predictors}
        return {name: effect for name, effect in found.items() if effect}

    def estimate(self, data: Points) -> Estimate:
        """Return starts with the trend that least squares finds, and with none."""
        # The ends of a support must hold every observation.
        data = data if self._base.search.support else data.thinned(_ENOUGH)
        level: Named = {name: 0 * data.size for x in self._predictors for name in x.slopes} | data.known
        slopes = [level]
        if leader := self._leader:
            found = _least_squares(data, leader, self.effects[leader.parameter])
            pooled = {
                f"{x.parameter}.{column}": found[f"{leader.parameter}.{column}"]
                for x in self._predictors
                if self.effects.get(x.parameter) is self.effects[leader.parameter]
                for column in x.columns
                if f"{leader.parameter}.{column}" in found
            }
            # Wild values can mislead least squares, but not in the logarithms of counts.
            is_sure = self.effects[leader.parameter] is Effect.EXPOSES and self._base.components == 1
            slopes = [level | pooled | data.known, *([] if is_sure else [level])]
        starts, has_many_peaks = [], False
        for values in slopes:
            estimate = self._base.estimate(self.without(data, values))
            starts.append(_in_rows(values | self.intercepts(data, estimate.values), data))
            has_many_peaks = has_many_peaks | estimate.has_many_peaks
        if self._base.components > 1:
            starts += self._fans(data, starts[0])
        joined = {name: np.concatenate([x[name] for x in starts]) for name in starts[0]}
        return Estimate(joined, has_many_peaks=has_many_peaks)

    def without(self, data: Points, values: Named) -> Points:
        """Return the points as they would be at the columns' centres, if these slopes were right."""
        known = {name: x for name, x in data.known.items() if not name.startswith(COLUMN)}
        if not (leader := self._leader):
            return Points(data.x, data.weights, known, data.run)
        effect, values = self.effects[leader.parameter], values | data.known

        def undone(x: Array, values: Named) -> Array:
            trend = leader.trend(values, leader.slopes)
            if effect is Effect.EXPOSES:
                return values.get("exposure", 1.0) * np.exp(trend)
            return x - trend if effect is Effect.SHIFTS else x * np.exp(-trend)

        found = data.mapped(undone, values).x
        if effect is Effect.EXPOSES:
            return Points(data.x, data.weights, known | {"exposure": found}, data.run)
        return Points(found, data.weights, known, data.run)

    def intercepts(self, data: Points, values: Named) -> Named:
        """Return the base's starts with intercepts in the place of the parameters that have predictors."""
        values = dict(values)
        for x in self._predictors:
            if (start := values.pop(x.parameter, None)) is None:
                continue
            start = np.where(start <= x.link.low, x.link.low + _INSIDE, start)
            linear = x.link.linear(np.where(start >= x.link.high, min(x.link.high - _INSIDE, 1e3), start))
            if x is not self._leader and (fixed := [name for name in x.slopes if name in data.known]):
                linear = linear - data.mean(
                    lambda _, known, x=x, fixed=fixed: x.trend(known, fixed), data.known
                )
            values[x.intercept] = linear
        return values

    @cached
    def _leader(self) -> Predictor | None:
        """The predictor whose trend is taken out of the data."""
        return next((x for x in self._predictors if x.parameter in self.effects), None)

    def _fans(self, data: Points, starts: Named) -> Iterator[Named]:
        """Yield starts in which the components' lines cross, which no cut of the points suggests."""
        first = {name: x[:1] for name, x in starts.items()}
        movers = [x for x in self._predictors if x.parameter in self.effects]
        intercepts = [x.intercept for x in movers if x.intercept in first]
        first |= {name: sum(first[x] for x in intercepts) / len(intercepts) for name in intercepts}
        for column, sign in itertools.product(range(_MOST_FANS), (1, -1)):
            turned = {}
            for place, x in enumerate(movers):
                if column < len(x.slopes) and (name := x.slopes[column]) in first:
                    unit = data.spread if self.effects[x.parameter] is Effect.SHIFTS else 0.5
                    turned[name] = first[name] + sign * unit * (1 - 2 * place / max(len(movers) - 1, 1))
            if turned:
                yield first | turned


def _in_rows(values: Named, data: Points) -> Named:
    """Return the free parameters' starts, each as alternatives by fits."""
    free = {name: x for name, x in values.items() if name not in data.known}
    return dict(zip(free, np.broadcast_arrays(*free.values(), data.size[None]), strict=False))


def _effect_of(model: Model, predictor: Predictor) -> Effect | None:
    """Tell it from the quartiles of two laws, which a user's own family has too."""
    name, model = predictor.parameter, model.base if isinstance(model, ZeroInflatedModel) else model
    if mixture := mixture_in(model):
        for prefix, part in zip(mixture.prefixes, mixture.parts, strict=True):
            if name.startswith(prefix):
                name, model = name.removeprefix(prefix), part
    if name not in model.domains or model.period:
        return None
    if model.is_discrete:
        return Effect.EXPOSES if name == model.search.exposed else None
    values = {name: typical(x) + min(np.ptp(x.natural_ends), 1) / 2 for name, x in model.domains.items()}
    moved = values | {name: float(predictor.link.natural(predictor.link.linear(values[name]) + 1))}
    before, after = (model.law(x, validate=False).ppf(np.array([0.25, 0.75])) for x in (values, moved))
    if (abs(after - before - 1) < 1e-6).all():
        return Effect.SHIFTS
    return Effect.SCALES if (abs(after / before - math.e) < 1e-6).all() else None


def _least_squares(data: Points, predictor: Predictor, effect: Effect) -> Named:
    """Return the free slopes of a line through the points, on the scale on which the predictor moves them."""
    data = data.thinned(_ENOUGH)
    fixed = [name for name in predictor.slopes if name in data.known]
    if not (free := [name for name in predictor.slopes if name not in fixed]):
        return {}
    pairs = np.triu_indices(len(free) + 1)

    def sums(weights: Array, x: Array, known: Named, centre: Array) -> Iterator[Array]:
        if effect is Effect.EXPOSES:
            y = np.log((x + 0.5) / known["exposure"] if "exposure" in known else x + 0.5)
        else:
            y = x - centre if effect is Effect.SHIFTS else np.log(x / centre)
        xp, columns = module_of(x), [None, *(known[COLUMN + name] for name in free)]
        y = y - predictor.trend(known, fixed) if fixed else y
        weights = xp.ones((1, x.shape[1])) * (1.0 if weights is None else weights)
        y = xp.where(np.isfinite(y), y * weights, 0.0)
        yield from (inner_product(y, column) for column in columns)
        for i, first in enumerate(columns):
            term = weights if first is None else weights * first
            yield from (xp.broadcast_to(inner_product(term, column), len(x)) for column in columns[i:])

    centre = None if effect is Effect.EXPOSES else data.centre
    means = np.nan_to_num(data.sums(sums, data.known, centre, indices=np.arange(data.size.size)).T)
    gram = np.zeros((len(means), len(free) + 1, len(free) + 1))
    gram[:, pairs[0], pairs[1]] = gram[:, pairs[1], pairs[0]] = means[:, len(free) + 1 :]
    # A column may be constant in a selection of the rows.
    gram += 1e-9 * np.trace(gram, axis1=1, axis2=2)[:, None, None] * np.eye(len(free) + 1)
    solved = np.linalg.solve(gram + 1e-300 * np.eye(len(free) + 1), means[:, : len(free) + 1, None])
    return dict(zip(free, solved[:, 1:, 0].T, strict=True))
