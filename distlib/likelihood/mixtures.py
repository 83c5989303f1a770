"""Mixtures and zero-inflated laws, as models that are made of others.

The weights are broken off a stick: each component but the last takes a share, from 0 to 1, of what is left.
"""

from __future__ import annotations

import functools
import itertools
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

import attrs
import numpy as np

from distlib.core.arrays import Array
from distlib.derived.mixed_mixture import MixedZeroInflated
from distlib.derived.mixture import MixtureDistribution, ZeroInflated
from distlib.dispatch.devices import device_of
from distlib.dispatch.domains import POSITIVE, PROBABILITY, Domain
from distlib.dispatch.intake import as_operand, to_host
from distlib.flat.arrays import module_of
from distlib.flat.chunks import computing_on
from distlib.likelihood.arguments import Named
from distlib.likelihood.cuts import by_rank, cluster_edges, cut_at, unrolled, windows
from distlib.likelihood.guesses import typical
from distlib.likelihood.models import FamilyModel, Model
from distlib.likelihood.observations import ZEROS, Observations
from distlib.model.estimation import Estimate, Limit, Search
from distlib.model.points import Points
from distlib.model.univariate import UnivariateDistribution

# A component without weight has no parameters to speak of, so a mixture's shares do not reach the edges.
_SHARE = Domain("above 0 and below 1", 1e-300, 1 - 2**-53)
_ENOUGH, _REFINEMENTS, _MOST_ORDERS = 2**11, 10, 6
# A little of every point keeps a component from being empty or constant.
_TRACE = 1e-8
# A share of one observation that is too small to keep a component from closing in on the others.
_EMPTY = 1e-3


class _Zero:
    """The law that is always 0."""

    search = Search()

    def logs(self, values: Named, x: Array, upper: Array = None) -> Array:
        holds = x == 0 if upper is None else (x < 0) & (upper >= 0)
        return module_of(x).where(holds, 0.0, -np.inf)

    def scores(self, values: Named, x: Array, upper: Array = None) -> Named:
        return {}

    def support(self, known: Named) -> tuple[Array, Array]:
        return 0.0, 0.0


class _OffZero:
    """A continuous model, whose density counts for nothing beside an atom at 0."""

    def __init__(self, model: Model) -> None:
        self._model, self.search = model, model.search
        self.scores, self.support, self.toward = model.scores, model.support, model.toward

    def logs(self, values: Named, x: Array, upper: Array = None) -> Array:
        logs = self._model.logs(values, x, upper)
        return module_of(x).where(x == 0, -np.inf, logs) if upper is None else logs


class _Blend:
    """Parts with a prefix for each one's parameters, and the shares that weigh them."""

    parts: Sequence[Any]
    prefixes: Sequence[str]
    shares: Sequence[str]

    def logs(self, values: Named, x: Array, upper: Array = None) -> Array:
        """Return the logarithm of the density, or of the interval's probability."""
        return self._whole(values, [part.logs(own, x, upper) for _, part, own in self._each(values)])

    def scores(self, values: Named, x: Array, upper: Array = None) -> Named:
        """Return its derivatives."""
        scores, weights, ratios = {}, self.weights(values), self._ratios(values, x, upper)
        for (prefix, part, own), weight, ratio in zip(self._each(values), weights, ratios, strict=True):
            chance = weight * ratio
            for name, score in part.scores(own, x, upper).items():
                scores[prefix + name] = module_of(x).where(chance > 0, chance * score, 0.0)
        rest = ratios[-1]
        for i, name in reversed(list(enumerate(self.shares))):
            left = functools.reduce(np.multiply, (1 - values[other] for other in self.shares[:i]), 1.0)
            scores[name] = left * (ratios[i] - rest)
            rest = values[name] * ratios[i] + (1 - values[name]) * rest
        return scores

    def reported(self, values: Array) -> Array:
        """Return the estimates that the free parameters stand for, which are those themselves."""
        return values

    def support(self, known: Named) -> tuple[Array, Array]:
        """Return the least and the greatest value that any law with these known parameters can take."""
        lows, highs = zip(*(part.support(own) for _, part, own in self._each(known)), strict=True)
        return functools.reduce(np.minimum, lows), functools.reduce(np.maximum, highs)

    def toward(self, limit: Limit, data: Points, values: Named) -> Named:
        """Return starts for a limit of one part, from the points that it accounts for."""
        for i, (prefix, part, own) in enumerate(self._each(values)):
            for inner in part.search.limits:
                if (prefix + inner.held, inner.start) == (limit.held, limit.start):
                    chance = data.mapped(lambda x, values, i=i: self.chances(x, values)[i], values).x
                    starts = part.toward(inner, self._points_of(i, data, chance), own)
                    return {prefix + name: x for name, x in starts.items()}
        raise KeyError(limit.held)

    def _points_of(self, i: int, data: Points, chance: Array) -> Points:
        """Return the points, weighed by the chance that one part gave each."""
        _, part, known = list(self._each(data.known))[i]
        least, greatest = part.support(known)
        is_inside = (data.x >= least) & (data.x <= greatest) & (chance > 1e-9)
        return Points(data.x, module_of(data.x).where(is_inside, chance * _weights_of(data), 0.0), known)

    def _each(self, values: Named) -> Iterator[tuple[str, Any, Named]]:
        for prefix, part in zip(self.prefixes, self.parts, strict=True):
            named = (
                (name.removeprefix(prefix), x)
                for name, x in values.items()
                if name.startswith((prefix, "exposure"))
            )
            yield prefix, part, dict(named)

    def weights(self, values: Named) -> list[Array]:
        """Return each part's."""
        weights, left = [], 1.0
        for name in self.shares:
            weights.append(left * values[name])
            left = left * (1 - values[name])
        return [*weights, left]

    def _ratios(self, values: Named, x: Array, upper: Array = None) -> list[Array]:
        """Return each part's density over the whole's."""
        logs = [part.logs(own, x, upper) for _, part, own in self._each(values)]
        whole = self._whole(values, logs)
        return [np.exp(log - whole) for log in logs]

    def chances(self, x: Array, values: Named) -> list[Array]:
        """Return the probability that each part gave the point."""
        return [a * b for a, b in zip(self.weights(values), self._ratios(values, x), strict=True)]

    def _whole(self, values: Named, logs: list[Array]) -> Array:
        terms = [log + np.log(weight) for log, weight in zip(logs, self.weights(values), strict=True)]
        top = functools.reduce(np.maximum, terms)
        shift = module_of(top).where(np.isfinite(top), top, 0.0)
        return shift + np.log(sum(np.exp(term - shift) for term in terms))


class ZeroInflatedModel(_Blend):
    """A model, and a chance of an extra zero. Under a continuous model, every exact zero is such a one."""

    def __init__(self, base: Model) -> None:
        if base.period:
            raise ValueError(f"zero_inflated needs a family on the line, got {base.name}")
        base = FamilyModel(base.family, is_part=True) if isinstance(base, FamilyModel) else base
        self.base, self.name, self.search = base, f"zero-inflated {base.name}", base.search
        self.parts, self.prefixes, self.shares = (
            (_Zero(), base if base.is_discrete else _OffZero(base)),
            ("", ""),
            ("zero_probability",),
        )
        self.domains = base.domains | {"zero_probability": PROBABILITY}
        self.is_discrete, self.has_scores = base.is_discrete, base.has_scores
        self.period, self.components = base.period, base.components

    def law(self, values: Named, **options: Any) -> UnivariateDistribution:
        """Return the law with these parameters."""
        base = self.base.law(values, **options)
        kind = ZeroInflated if self.is_discrete else MixedZeroInflated
        return kind(base=base, zero_probability=values["zero_probability"], **options)

    def estimate(self, data: Points) -> Estimate:
        """Start from the guess that half of a count's zeros are extra ones, and all of any other law's."""
        if not self.is_discrete:
            found = self.base.estimate(data)
            return found._replace(values=found.values | {"zero_probability": data.given(ZEROS, 0.5)})
        halved = data.mapped(lambda x, weights: (1 - (x == 0) / 2) * weights, _weights_of(data))
        values = self.base.estimate(attrs.evolve(data, weights=halved.x)).values
        return Estimate(values | {"zero_probability": data.mean(lambda x: (x == 0) / 2)})

    def alternatives(self, data: Points, values: Named, steps: int) -> Named:
        """Return the base's other starts, from the points that it accounts for."""
        chance = data.mapped(lambda x, values: self.chances(x, values)[1], values).x
        return self.base.alternatives(self._points_of(1, data, chance), values, steps)

    def is_degenerate(self, data: Points, values: Named, indices: Array) -> Array:
        """Return where a maximum is an artefact."""
        return self.base.is_degenerate(data, values, indices)

    def is_at_pole(self, data: Observations, values: Named, indices: Array) -> Array:
        """Return where a component has closed in on one exact value."""
        return np.zeros(indices.size, bool)


class MixtureModel(_Blend):
    """Several families, and their weights."""

    def __init__(self, families: Any) -> None:
        if isinstance(families, type) or not hasattr(families, "__len__"):
            raise TypeError(f"families must be a list of classes of distributions, got {families!r}")
        self.parts = parts = [FamilyModel(family, is_part=True) for family in families]
        if not parts or len({part.is_discrete for part in parts}) > 1:
            listed = [part.name for part in parts]
            raise ValueError(f"families must be one or more, all continuous or all discrete, got {listed}")
        self.prefixes = [f"components[{i}]." for i in range(len(parts))]
        self.shares = [f"share[{i}]" for i in range(len(parts) - 1)]
        named = list(zip(self.prefixes, parts, strict=True))
        self.domains = {prefix + name: x for prefix, part in named for name, x in part.domains.items()}
        self.domains |= dict.fromkeys(self.shares, _SHARE)
        self.name = " + ".join(part.name for part in parts)
        self.is_discrete, self.has_scores = parts[0].is_discrete, all(part.has_scores for part in parts)

        self.components = len(parts)
        self.period = next((part.period for part in parts if part.period), None)

        def prefixed(field: str) -> tuple[str, ...]:
            # Without scores, a search of every corner would take minutes.
            listed = (
                (prefix, getattr(part.search, field) or ()) for prefix, part in named if part.has_scores
            )
            return tuple(prefix + name for prefix, names in listed for name in names if isinstance(name, str))

        # Other components cover what lies past an end of one, so that end can pass an observation.
        self.search = Search(
            locations=prefixed("locations"),
            kinks=prefixed("kinks") + prefixed("support"),
            squared=prefixed("squared"),
            exposed=parts[0].search.exposed if all(part.search.exposed for part in parts) else None,
            limits=tuple(
                Limit({prefix + name: x for name, x in limit.tends.items()}, limit.start)
                for prefix, part in named
                for limit in part.search.limits
                if not (limit.support or limit.needs_truncation)
            ),
        )

    def law(self, values: Named, **options: Any) -> UnivariateDistribution:
        """Return the law with these parameters."""
        components = [part.law(own, **options) for _, part, own in self._each(values)]
        weights, xp = self.weights(values), module_of(*values.values())
        with computing_on(device_of(tuple(weights)) or "cpu"):
            shape = np.broadcast_shapes(*(getattr(x, "shape", ()) for x in weights))
            stacked = xp.stack([xp.broadcast_to(xp.asarray(x), shape) for x in weights], axis=-1)
        return MixtureDistribution(components=components, weights=stacked, **options)

    def estimate(self, data: Points) -> Estimate:
        """Cut the data in several ways, and refine each cut by a few steps like those of EM."""
        whole, count = Points(data.x, data.weights, data.known), len(self.parts)
        few, orders = whole.thinned(_ENOUGH), self._orders(data)

        def chances(cuts: list[Array]) -> list[list[Array]]:
            return [
                [(cut == order.index(i)) + _TRACE for i in range(count)] for cut in cuts for order in orders
            ]

        line = unrolled(whole, self.period)
        clusters = cut_at(line, cluster_edges(line, count))
        if few is whole:
            starts = self._refined(few, chances([*by_rank(line, count), clusters]))
        else:
            # A small cluster may be missing from a selection of the points.
            rough = self._refined(few, chances(by_rank(unrolled(few, self.period), count)))
            starts = _joined([rough, self._refined(whole, chances([clusters]), 0)])
        return Estimate(starts, has_many_peaks=True)

    def alternatives(self, data: Points, values: Named, steps: int) -> Named:
        """Return starts in which one component has left its points to the others, and taken a window."""
        xp, cuts = module_of(data.x), []
        columns = {name: xp.asarray(x[:, None]) if x.ndim == 1 else x for name, x in values.items()}
        before = [xp.where(x > 0, x, 0.0) + 1e-100 for x in self.chances(data.x, columns | data.known)]
        for is_inside, free in itertools.product(windows(unrolled(data, self.period)), range(len(before))):
            share = ~is_inside / sum(x for i, x in enumerate(before) if i != free)
            cuts.append([(is_inside if i == free else x * share) + _TRACE for i, x in enumerate(before)])
        return self._refined(data, cuts, steps)

    def is_degenerate(self, data: Points, values: Named, indices: Array) -> Array:
        """Return where a density has closed in on no more observations than it has parameters."""
        if self.is_discrete:
            return np.zeros(indices.size, bool)
        counts = data.counted.means(self.chances, values, indices=indices) * data.counted.size[indices]
        free = self._free(data)
        return ((counts < free + 0.5) & (free > 1)).any(0)

    def is_at_pole(self, data: Observations, values: Named, indices: Array) -> Array:
        """Return where a component has closed in on one exact value."""
        if self.is_discrete:
            return np.zeros(indices.size, bool)
        points, count = data.points.counted, len(self.parts)

        def moments(x: Array, values: Named) -> list[Array]:
            chances = self.chances(x, values)
            return [*chances, *(chance * x for chance in chances)]

        def sides(x: Array, values: Named, centres: Named, is_exact: Array) -> list[Array]:
            pairs = zip(self.chances(x, values), centres.values(), strict=True)
            return [chance * side for chance, at in pairs for side in (x < at, x > at, is_exact)]

        shares, sums = points.means(moments, values, indices=indices).reshape(2, count, -1)
        centres = dict(zip(self.prefixes, sums / shares, strict=True))
        is_exact = module_of(data.x).ones((1, 1), bool) if data.upper is None else data.x == data.upper
        counts = points.means(sides, values, centres, is_exact, indices=indices) * points.size[indices]
        below, above, exact = counts.reshape(count, 3, -1).swapaxes(0, 1)
        # However the mean of tied points is rounded, one side of it is empty.
        return ((np.minimum(below, above) < _EMPTY) & (exact > 0.5) & (self._free(data) > 1)).any(0)

    def everywhere(self, given: Mapping[str, Any], names: Collection[str] = ()) -> Named:
        """Return the same, with a bare name in each component that has it: as a parameter, or among these."""
        found: Named = {}
        for name, x in given.items():
            full = [prefix + name for prefix in self.prefixes if prefix + name in (names or self.domains)]
            found |= {each: given.get(each, x) for each in full or [name]}
        return found

    def spelt_out(self, given: Named, names: Collection[str]) -> Named:
        """Return fixed parameters by their full names, with shares in the place of any weights."""
        if "weights" not in (fixed := self.everywhere(given, names)):
            return fixed
        weights: Array = np.asarray(to_host(as_operand(fixed["weights"], "weights")), np.float64)
        POSITIVE.check("weights", weights, weights)
        if weights.shape[-1:] != (len(self.parts),):
            raise ValueError(
                f"weights must have {len(self.parts)} along the last axis, got the shape {weights.shape}"
            )
        rest = {name: x for name, x in fixed.items() if name != "weights"}
        return rest | dict(zip(self.shares, shares_of(weights), strict=True))

    def with_weights(self, values: Named, root: Array, has_error: Array) -> tuple[Named, Array, Array]:
        """Return the same with weights, which come last, in the place of the shares."""
        is_share = np.isin(list(values), self.shares)
        if not (count := int(is_share.sum())):
            return values, root, has_error
        weights = np.stack(self.weights(values), -1)
        shares = np.stack([values[name] for name in self.shares], -1)[..., None, :]
        slopes = weights[..., None] * (
            np.eye(count + 1, count) / shares - np.tri(count + 1, count, -1) / (1 - shares)
        )
        root = np.concatenate([root[..., ~is_share, :], slopes @ root[..., is_share, :]], -2)
        has_error = has_error[..., [*np.flatnonzero(~is_share), *[is_share.argmax()] * (count + 1)]]
        values = {name: x for name, x in values.items() if name not in self.shares} | {"weights": weights}
        return values, root, has_error

    def _free(self, data: Points) -> Array:
        """Return a column of how many free parameters each component has."""
        each = self._each({})
        return np.c_[[sum(prefix + x not in data.known for x in part.domains) for prefix, part, _ in each]]

    def _orders(self, data: Points) -> list[tuple[int, ...]]:
        """Return orders in which to lay the components along the line."""
        # Those that only swap components of one family, with nothing fixed, are the same start.
        kinds = [
            (part.family, prefix if own.keys() - {"exposure"} else "")
            for prefix, part, own in self._each(data.known)
        ]
        orders: dict[Any, tuple[int, ...]] = {}
        for order in itertools.islice(itertools.permutations(range(len(kinds))), 720):
            orders.setdefault(tuple(kinds[i] for i in order), order)
        return list(orders.values())[:_MOST_ORDERS]

    def _refined(self, data: Points, cuts: list[list[Array]], steps: int = _REFINEMENTS) -> Named:
        """Return arrays of cuts by fits, from each component's share of each point in each cut."""
        xp, fits = module_of(data.x), data.x.shape[0]
        if len(cuts) > (room := data.room(fits)):
            return _joined(
                [self._refined(data, cuts[i : i + room], steps) for i in range(0, len(cuts), room)]
            )
        if len(cuts) > 1:
            # Each cut gets a copy of the fits. An array of one row serves them all, unless it is the points.
            repeated = data.each(lambda a: xp.concatenate([a] * len(cuts)) if a.shape[0] > 1 else a)
            data = attrs.evolve(repeated, x=xp.concatenate([data.x] * len(cuts)))
        values = self._from_chances(data, [xp.concatenate(chances) for chances in zip(*cuts, strict=True)])
        for _ in range(steps):
            columns = {name: xp.asarray(x[:, None]) for name, x in values.items()} | data.known
            values = self._from_chances(data, self.chances(data.x, columns), values)
        return {name: x.reshape(len(cuts), fits) for name, x in values.items()}

    def _from_chances(self, data: Points, chances: list[Array], before: Named | None = None) -> Named:
        values, sizes = {}, []
        for i, (prefix, part) in enumerate(zip(self.prefixes, self.parts, strict=True)):
            own = self._points_of(i, data, chances[i])
            sizes.append(own.size)
            for name, x in part.estimate(own).values.items():
                domain, x = part.domains[name], np.broadcast_to(np.atleast_2d(x)[0], own.size.shape)
                otherwise = typical(domain) if before is None else before[prefix + name]
                values[prefix + name] = np.where((x >= domain.low) & (x <= domain.high), x, otherwise)
        left = np.cumsum(sizes[::-1], 0)[::-1]
        return values | {
            name: np.nan_to_num(sizes[i] / left[i]).clip(1e-4, 1 - 1e-4) for i, name in enumerate(self.shares)
        }


def mixture_in(model: Any) -> MixtureModel | None:
    """Return the mixture that a model is, or that it wraps."""
    while hasattr(model, "base"):
        model = model.base
    return model if isinstance(model, MixtureModel) else None


def shares_of(weights: Array) -> Array:
    """Return the shares, along the first axis, that give the weights along the last."""
    return np.moveaxis(weights / np.cumsum(weights[..., ::-1], -1)[..., ::-1], -1, 0)[:-1]


def _joined(starts: list[Named]) -> Named:
    return {name: np.concatenate([x[name] for x in starts]) for name in starts[0]}


def _weights_of(data: Points) -> Array:
    return 1.0 if data.weights is None else data.weights
