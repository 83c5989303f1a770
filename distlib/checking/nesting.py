"""Decides whether one fit's laws are among another's, and whether they lie on an edge of those.

It reads only what a pickle keeps, but for the truncation.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from distlib.checking.records import Records, kept_rows
from distlib.core.arrays import Array
from distlib.dispatch.domains import PROBABILITY
from distlib.dispatch.intake import to_host
from distlib.distributions.normal import NormalDistribution
from distlib.fitting.result import Fit
from distlib.fitting.source import Source
from distlib.likelihood.arguments import Arguments, Named
from distlib.likelihood.models import FamilyModel
from distlib.likelihood.observations import SupportError
from distlib.model.univariate import UnivariateDistribution
from distlib.multivariate.elliptical import MatrixLaw
from distlib.search.batches import solved
from distlib.search.verdict import Solution

# A law's stand-in as data counts so many observations, at the quantiles of these normal scores.
_SIZE, _SCORES, _MOST_COUNTS = 1e4, np.linspace(-4.5, 4.5, 37), 2**12
# A family holds a law if it comes within this divergence of it.
_SAME = 1e-7


class Terms(NamedTuple):
    """A fit's family, and all the parameters of its law by the names that `fixed` would use."""

    families: tuple[Any, ...]
    """One, or those of a mixture."""
    values: Named
    """With the axes of the fits, and then one for the observations or a parameter's entries."""
    free: set[str]
    explained: set[str]
    """Those that have covariates."""
    marginals: tuple[Terms, ...] = ()
    """Those of a copula."""

    @classmethod
    def of(cls, fit: Fit[Any], marginal: int | None = None) -> Terms:
        """Return them, or one marginal's. A law without extra zeros or a shift has those parameters at 0."""
        law: Any = fit.law if marginal is None else fit.law.marginals[marginal]
        rank, values = len(fit.law.batch_shape), {"zero_probability": (0.0, 0), "shift": (0.0, 0)}
        while marginal is None and law._part_names == ("base",):
            values |= {name: (getattr(law, name), 0) for name in values if name in law._names}
            law = law.base
        parts = [(f"components[{i}].", x) for i, x in enumerate(getattr(law, "components", ()))]
        for prefix, part in [*parts, ("", law)]:
            own = zip(part._names, part._event_ranks, strict=True)
            values |= {prefix + x: (getattr(part, x), event) for x, event in own if x not in part._part_names}

        def by_fit(x: Array, event: int) -> Array:
            x = np.asarray(to_host(x))
            x = x.reshape((1,) * (rank + event - x.ndim) + x.shape)
            x = x if fit._kept_axis is None else np.moveaxis(x, fit._kept_axis, rank - 1)
            return x.reshape(*x.shape[: len(fit.batch_shape)], -1)

        explained = {name for name in values if any(x.startswith(f"{name}.") for x in fit._estimates)}
        families = tuple(type(part) for _, part in parts) or (type(law),)
        owner = "" if marginal is None else f"marginals[{marginal}]."
        free = {name for name in values if owner + name in fit._estimates} | explained
        marginals = tuple(cls.of(fit, i) for i in range(len(getattr(law, "marginals", ()))))
        return cls(families, {name: by_fit(*x) for name, x in values.items()}, free, explained, marginals)

    def within(self, other: Terms) -> Terms:
        """Return a normal vector's as those of a t vector with infinite df, if that is the other's family."""
        own, wider = self.families[0], other.families[0]
        if not (
            issubclass(own, MatrixLaw)
            and issubclass(wider, MatrixLaw)
            and len(own._names) < len(wider._names)
        ):
            return self
        names = dict(zip(own._names, wider._names[1:], strict=True))
        values = {names.get(name, name): x for name, x in self.values.items()}
        values[wider._names[0]] = np.full_like(values["shift"], np.inf)
        return Terms(other.families, values, {names[name] for name in self.free}, set())

    @property
    def is_of_numbers(self) -> bool:
        """Whether the families are univariate, with parameters that are numbers."""
        return all(issubclass(x, UnivariateDistribution) and not any(x._event_ranks) for x in self.families)

    @property
    def jumps(self) -> int:
        """The number of free ends of the support at which the density jumps."""
        if len(self.families) > 1 or not self.is_of_numbers:
            return 0
        search = FamilyModel(self.families[0]).search
        return len(self.free.intersection(search.support or ())) if search.jumps else 0


def edges_between(null: Fit[Any], full: Fit[Any]) -> Array:
    """Return how many of the full fit's parameters are on an edge under the null. Refuse fits not nested."""
    outer = Terms.of(full)
    inner = Terms.of(null).within(outer)
    edges = _edges(null, full, inner, outer)
    for pair in zip(inner.marginals, outer.marginals, strict=True):
        edges = edges + _edges(null, full, *pair)
    return edges


def _edges(null: Fit[Any], full: Fit[Any], inner: Terms, outer: Terms) -> Array:
    if len(inner.families) != len(outer.families):
        raise ValueError(
            "null and full must have as many components, since the parameters of one that is absent have no "
            f"value and the ratio is not chi-squared, got {null._name} and {full._name}: compare BIC"
        )
    is_same = inner.families == outer.families
    edges = np.zeros(null.batch_shape, int)
    if inner.explained - outer.explained if is_same else inner.explained and not outer.explained:
        raise not_nested(f"only null has covariates for {min(inner.explained - outer.explained)}")
    # Another family may take up a shift in a parameter of its own.
    added = ["zero_probability", *["shift"] * bool("shift" in outer.free or outer.values["shift"].any())]
    for name in inner.values if is_same else added:
        if name in inner.free - outer.free:
            raise not_nested(f"{name} is free only in null")
        if name not in outer.free and _differ(inner.values[name], outer.values[name], null, full):
            raise not_nested(f"they fix {name} at different values")
        if name in outer.free - inner.free:
            edges = edges + _is_on_edge(name, inner, outer)
    return edges if is_same else edges + _edges_of_family(null, full, inner, outer)


def _differ(a: Array, b: Array, null: Fit[Any], full: Fit[Any]) -> bool:
    if 1 != a.shape[-1] != b.shape[-1] != 1:
        return False
    is_equal = np.isclose(a, b, rtol=1e-6, atol=0).all(-1)
    return bool((~is_equal & null._converged & full._converged).any())


def _is_on_edge(name: str, inner: Terms, outer: Terms) -> Array:
    prefix, _, own = name.rpartition(".")
    family = outer.families[int(prefix[len("components[") : -1]) if prefix else 0]
    if name in ("shift", "weights") and name not in getattr(family, "_domains", {}):
        return False
    low, high = (PROBABILITY if name == "zero_probability" else family._domains[own]).natural_ends
    is_on_edge = ((inner.values[name] <= low) | (inner.values[name] >= high)).all(-1)
    if name == "zero_probability" and is_on_edge.any() and not family._is_discrete:
        raise ValueError(
            "full must not add zero_inflated to a continuous null, since a mass and a density have no ratio: "
            "under that null, a single exact zero is impossible"
        )
    if name in outer.explained and is_on_edge.any():
        raise ValueError(
            f"full must not have covariates for {name}, which null puts on an edge: their coefficients "
            "have no value there, and the ratio is not chi-squared"
        )
    return is_on_edge


def _edges_of_family(null: Fit[Any], full: Fit[Any], inner: Terms, outer: Terms) -> int:
    """Fit the full family to a typical one of the null's laws, which it must match."""
    (family, *others), wider = inner.families, outer.families[0]
    if others or not (inner.is_of_numbers and outer.is_of_numbers):
        raise ValueError(
            f"mixtures and laws of vectors must be of the same families, got {null._name} and {full._name}: "
            "make null by fixing parameters of full"
        )
    names = [x.__name__.removesuffix("Distribution") for x in (family, wider)]
    if family._is_discrete != wider._is_discrete:
        raise not_nested(f"only one of {names[0]} and {names[1]} is discrete")
    shape = np.broadcast_shapes(null.batch_shape, full.batch_shape)
    # One that is itself on an edge would be in more families than the others are.
    has_errors = np.isfinite(null._entries(null._errors)).all(1).reshape(null.batch_shape)
    is_usual = np.broadcast_to(null._converged & has_errors, shape)
    candidates = np.argwhere(is_usual if is_usual.any() else np.broadcast_to(null._converged, shape))
    if not len(candidates):
        return 0
    index = tuple(candidates[len(candidates) // 2])

    def typical(terms: Terms, names: Any) -> Named:
        return {
            name: np.broadcast_to(x := terms.values[name], shape + x.shape[-1:])[index][0] for name in names
        }

    law, model = family(**typical(inner, family._names)), FamilyModel(wider)
    fixed = typical(outer, (name for name in wider._names if name not in outer.free))
    shift = typical(inner, ["shift"])["shift"]
    moved = 0.0 if "shift" in outer.free or outer.values["shift"].any() else shift

    def matched(law: Any, window: Array = ()) -> Solution | None:
        arrays, best = _as_data(law)
        arrays["data"] = arrays["data"] + moved
        arrays |= {f"truncation[{side}]": end + moved for side, end in enumerate(window)}
        try:
            found = solved(model, Arguments.of(arrays, fixed, 0), 1, False)
        except SupportError:
            return None
        is_other = found.log_likelihood / _SIZE < best - _SAME or (len(window) and not found.converged)
        return None if is_other else found

    # Laws need only agree within the truncation, but the whole of them shows an edge more plainly.
    if (found := matched(law)) is None and (window := _widest_window(null, full, index)) is not None:
        found = matched(law.truncate(*(window - shift)), window - shift)
    if found is None:
        raise not_nested(f"no {names[1]} law is the {names[0]} law that null has")
    if not found.converged:
        # Nothing is then plain, and without an edge the p-value errs on the safe side.
        return 0
    errors = np.where(found.has_error, np.hypot.reduce(found.root, -1, initial=0), np.inf)
    ends = np.array([x.natural_ends for name, x in model.domains.items() if name not in fixed]).reshape(-1, 2)
    # An estimate that is all but on an edge, or on its way to infinity, is far less certain than it is large.
    gaps = abs(found.estimates[:, None] - ends).min(1)
    is_end = np.isin([name for name in model.domains if name not in fixed], model.search.support or ())
    # Several parameters may go to one limit together, so they count once.
    return int(((np.isinf(found.estimates) | (gaps < errors)) & ~is_end).any())


def _widest_window(null: Fit[Any], full: Fit[Any], index: tuple[int, ...]) -> Array | None:
    """Return the closed one of a fit of the batch, if it is truncated and either fit still has its data."""
    for fit, places in zip((null, full), np.broadcast_arrays(null._places, full._places), strict=True):
        if isinstance(source := fit._source, Source) and not source.model.period:
            data = Records.of(source.model, kept_rows(source, places[index]))
            if data.is_truncated:
                return np.array([data.low.min() + source.model.is_discrete, data.high.max()])
    return None


def _as_data(law: Any) -> tuple[Named, float]:
    """Return observations that stand for a law, and their mean log-likelihood under it."""
    levels = NormalDistribution().sf(abs(_SCORES))
    points = np.where(_SCORES < 0, law.ppf(levels), law.isf(levels))
    weights = NormalDistribution().pdf(_SCORES)
    if law._is_discrete and points[-1] - points[0] < _MOST_COUNTS:
        weights = law.pdf(points := np.arange(points[0], points[-1] + 1))
    weights = weights / weights.sum()
    return {"data": points, "weights": _SIZE * weights}, weights @ law.logpdf(points)


def not_nested(reason: str, advice: str = "compare their AIC instead") -> ValueError:
    """Return the error for fits that are not nested."""
    return ValueError(f"null must be nested in full, but {reason}: {advice}")
