"""What a fit can tell of a law from its declaration alone, which is all that a user's own law gives it."""

from __future__ import annotations

import functools
import math
from collections.abc import Mapping

import numpy as np

from distlib.core.arrays import Array
from distlib.dispatch.domains import Domain
from distlib.likelihood.arguments import Named
from distlib.model.points import Points
from distlib.model.univariate import UnivariateDistribution

Ends = tuple[float | str, float | str]


@functools.lru_cache
def typical(domain: Domain) -> float:
    """Return a value inside the domain. As a shape, it is small enough to give any pole."""
    low, high = domain.natural_ends
    return low + min(high - low, 1) / 4 if low > -math.inf else min(high - 1, 0.0)


def moving_ends(family: type[UnivariateDistribution]) -> Ends | None:
    """Return the widest ends of the support, as `Search` has them, if two laws show that it moves."""
    domains = family._domains

    def probe(step: float) -> Named:
        """Return parameters of which no two reals are equal."""
        rooms = {name: min(np.ptp(x.natural_ends), 1) * (not x.whole) for name, x in domains.items()}
        return {
            x: typical(domains[x]) + rooms[x] * step * (1 + i) / len(domains) for i, x in enumerate(domains)
        }

    def end(ends: list[Array], farthest: float) -> float | str:
        named = (name for name in domains if [values[name] for values in probes] == ends)
        return float(ends[0]) if ends[0] == ends[1] else next(named, farthest)

    probes = probe(0.3), probe(0.7)
    with np.errstate(all="ignore"):
        laws = [family(**values, validate=False) for values in probes]
        lows, highs = [law.support_lower_bound for law in laws], [law.support_upper_bound for law in laws]
    moves = any(a < b or a > b for a, b in (lows, highs))
    return (end(lows, -math.inf), end(highs, math.inf)) if moves else None


def starts_for(domains: Mapping[str, Domain], ends: Ends | None, data: Points) -> Named:
    """Return alternatives in which each parameter is tried with the data's units, and without."""

    def tried(size: Array, margin: Array) -> Named:
        starts, outermost = (
            {},
            dict(zip(ends or (), (data.least - margin, data.greatest + margin), strict=False)),
        )
        for place, (name, domain) in enumerate(domains.items()):
            low, high = domain.natural_ends
            plain = typical(domain) if high < math.inf else max(low + 1, 0.0)
            scaled = plain if high < math.inf else data.median if low == -math.inf else low + size
            is_scaled = np.arange(2 ** min(len(domains), 5))[:, None] >> place & 1
            starts[name] = np.where(is_scaled, outermost.get(name, scaled), outermost.get(name, plain))
        return starts

    if not ends:
        return tried(data.spread, 0)
    # The support must hold the data, whether the density jumps at its ends or falls to zero there.
    tight, wide = tried(data.spread, 0), tried(8 * np.maximum(-data.least, data.greatest), data.spread / 4)
    return {name: np.concatenate([x, wide[name]]) for name, x in tight.items()}
