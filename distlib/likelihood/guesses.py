"""What a fit can tell of a law from its declaration alone, which is all that a user's own law gives it."""

from __future__ import annotations

import functools
import math
from collections.abc import Mapping

import numpy as np

from distlib.core.arrays import Array
from distlib.core.backend import LOG
from distlib.dispatch.domains import Domain
from distlib.likelihood.arguments import Named
from distlib.model.estimation import Search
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

    def end(ends: list[Array], farthest: float) -> float | str:
        named = (name for name in domains if [values[name] for values in probes] == ends)
        return float(ends[0]) if ends[0] == ends[1] else next(named, farthest)

    probes = _probes(domains)
    with np.errstate(all="ignore"):
        laws = [family(**values, validate=False) for values in probes]
        lows, highs = [law.support_lower_bound for law in laws], [law.support_upper_bound for law in laws]
    moves = any(a < b or a > b for a, b in (lows, highs))
    return (end(lows, -math.inf), end(highs, math.inf)) if moves else None


def cornered(family: type[UnivariateDistribution]) -> Search:
    """Return a search that knows of the parameters at which two laws show a corner of the density."""
    kinks, locations, probes = [], [], _probes(family._domains)

    def logs(values: Named, x: Array) -> Array:
        return family(**values, validate=False)._evaluate("Density", LOG, (x,), ("data",))

    def is_kink(name: str, values: Named) -> bool:
        # A second difference shrinks as its step does at a corner, and as the square of that elsewhere.
        around = logs(values, values[name] + np.array([0, -1e-4, 1e-4, -1e-5, 1e-5]))
        long, short = 2 * around[0] - around[1::2] - around[2::2]
        return bool(short > 1e-8 and abs(long / short - 10) < 0.1)

    def is_location(name: str, values: Named) -> bool:
        x = values[name] + np.array([-1.3, -0.1, 0.2, 1.7])
        return bool((abs(logs(values | {name: values[name] + 1}, x + 1) - logs(values, x)) < 1e-9).all())

    with np.errstate(all="ignore"):
        for name, domain in family._domains.items():
            if not domain.whole and all(is_kink(name, values) for values in probes):
                kinks.append(name)
                if domain.natural_ends == (-math.inf, math.inf) and all(is_location(name, x) for x in probes):
                    locations.append(name)
    return Search(locations=tuple(locations), kinks=tuple(kinks))


def _probes(domains: Mapping[str, Domain]) -> list[Named]:
    """Return two sets of parameters, in which no two reals are equal."""
    rooms = {name: min(np.ptp(x.natural_ends), 1) * (not x.whole) for name, x in domains.items()}
    return [
        {x: typical(domains[x]) + rooms[x] * step * (1 + i) / len(domains) for i, x in enumerate(domains)}
        for step in (0.3, 0.7)
    ]


def starts_for(domains: Mapping[str, Domain], ends: Ends | None, data: Points) -> Named:
    """Return alternatives in which each parameter is tried with the data's units, without, and as a rate."""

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
            own = np.where(is_scaled, outermost.get(name, scaled), outermost.get(name, plain)) + 0 * size
            is_rate = (np.arange(len(domains))[:, None] == place) & ((low, high) == (0, math.inf))
            rates = np.where(is_rate & (name not in outermost), 1 / data.root_mean_square, own[0])
            starts[name] = np.concatenate([own, rates])
        return starts

    if not ends:
        return tried(data.spread, 0)
    # The support must hold the data, whether the density jumps at its ends or falls to zero there.
    tight, wide = tried(data.spread, 0), tried(8 * np.maximum(-data.least, data.greatest), data.spread / 4)
    return {name: np.concatenate([x, wide[name]]) for name, x in tight.items()}
