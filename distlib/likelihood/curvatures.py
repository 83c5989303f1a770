"""The second derivatives that a family states, for exact and right-censored observations."""

from __future__ import annotations

import functools
from collections.abc import Iterable
from typing import Any

import numpy as np

from distlib.core.arrays import Array
from distlib.core.symbols import Trace
from distlib.dispatch.fused import Fused
from distlib.dispatch.programs import NUMBER, input_of
from distlib.flat.arrays import module_of
from distlib.likelihood.arguments import Named
from distlib.likelihood.models import FamilyModel, Model
from distlib.likelihood.observations import Observations
from distlib.likelihood.predictors import Link

Pairs = tuple[tuple[str, str], ...]
"""Parameters by name, with each two in their family's order."""
Links = tuple[tuple[str, Link], ...]


def are_stated(model: Model, data: Observations, pairs: Iterable[tuple[str, str]]) -> bool:
    """Return whether `curvatures` has these for all the observations.

    That follows from the caller's options and not from the data, so that no fit in a batch affects another.
    """
    if not (isinstance(model, FamilyModel) and model.is_built_in) or data.low is not None:
        return False
    family: Any = model.family
    stated = _stated(family, "log_prob")
    if data.upper is not None:
        stated = stated & _stated(family, "log_sf") if data.is_censored == (False, True) else frozenset()
    return stated.issuperset(pairs)


def curvatures(model: Any, pairs: Pairs, links: Links, values: Named, x: Array, upper: Array) -> list[Array]:
    """Return the negative second derivatives of `Model.logs`, each times the slopes of its two links."""
    exposed = model.search.exposed if "exposure" in values else None
    formula = _fused(model.family, "log_prob" if upper is None else "log_sf", pairs, links, exposed)
    return formula(x, *[values[name] for name in model.domains], *[values["exposure"]] if exposed else [])


@functools.cache
def _stated(family: Any, member: str) -> frozenset[tuple[str, str]]:
    trace, names = Trace(), ("x", *family._names)
    stated = family._curvature(np, member, *(input_of(trace, i, NUMBER) for i in range(len(names))))
    return frozenset((names[i], names[j]) for i, j in stated)


@functools.cache
def _fused(family: Any, member: str, pairs: Pairs, links: Links, exposed: str | None) -> Fused:
    places = {name: 1 + i for i, name in enumerate(family._names)}

    def formula(x: Array, *given: Array) -> list[Array]:
        xp, values = module_of(x), dict(zip(places, given, strict=False))
        slopes = dict.fromkeys(places, 1.0) | {name: link.slope(values[name]) for name, link in links}
        if exposed:
            values[exposed], slopes[exposed] = values[exposed] * given[-1], slopes[exposed] * given[-1]
        stated = family._curvature(xp, member, x, *values.values())
        # Where the slopes' product overflows, the derivative has lost its digits, and this is not finite.
        found = [-stated[places[a], places[b]] * (slopes[a] * slopes[b]) for a, b in pairs]
        if member == "log_prob":
            return found
        # A bound below the support says nothing, and the family's formula need not hold there.
        is_inside = x + family._is_discrete > family._family_support.low
        return [xp.where(is_inside, term, 0.0) for term in found]

    return Fused(formula, 1 + len(places) + bool(exposed))
