"""Ways to share out points among a mixture's components, from which its search starts.

A cut is the number of each point's group, as an array like the points.
"""

from __future__ import annotations

import numpy as np

from distlib.core.arrays import Array
from distlib.dispatch.intake import to_host
from distlib.flat.arrays import module_of
from distlib.flat.reductions import first_greatest, reduced
from distlib.model.points import Points

# Clusters may part at the widest gap in each of a few runs of the ordered points, or at the widest of all.
_RUNS, _GAPS_IN_A_RUN, _WIDEST = 32, 16, 16
# A window holds a half, a quarter and so on of the distinct values, down to this share.
_NARROWEST = 16


def by_rank(data: Points, count: int) -> list[Array]:
    """Return cuts into equal groups, into groups that grow or shrink, and by remoteness from the middle."""
    levels = np.arange(1, count) / count
    away = data.mapped(lambda x, middle: abs(x - middle), data.median)
    cuts = (data, levels), (data, levels**3), (data, 1 - levels[::-1] ** 3), (away, levels**0.5)
    return [cut_at(points, [points.quantile(level) for level in at]) for points, at in cuts]


def cut_at(data: Points, edges: Array) -> Array:
    """Return the cut that starts a new group above each edge."""
    xp = module_of(data.x)
    return sum(((data.x > xp.asarray(edge[:, None])) * 1.0 for edge in edges), xp.zeros(data.x.shape))


def cluster_edges(data: Points, count: int) -> Array:
    """Return the edges between the likeliest clusters, if each were normal with a spread of its own."""
    xp, (fits, length) = module_of(data.x), data.x.shape
    x, weights = data.kept(data.x, np.inf), xp.ones((1, length))
    if data.weights is None:
        x = xp.sort(x, axis=1)
    else:
        order = xp.argsort(x, axis=1)
        x, weights = (xp.take_along_axis(xp.broadcast_to(a, x.shape), order, 1) for a in (x, data.weights))
    origin, unit = (xp.asarray(a[:, None]) for a in (data.least, data.greatest / 2 - data.least / 2))
    z = xp.where(weights > 0, (x / 2 - origin / 2) / unit, 0.0)
    blocks = _RUNS * _GAPS_IN_A_RUN
    gaps = xp.zeros((fits, blocks, width := -(-length // blocks)))
    # The gaps are dealt out evenly, so that a short row has some in every run.
    places = xp.asarray(np.arange(length - 1) * (blocks * width) // length)
    gaps.reshape(fits, -1)[:, places] = z[:, 1:] - z[:, :-1]
    widest = first_greatest(gaps) + width * xp.arange(blocks)
    ranks = xp.concatenate([-(-widest * length // (blocks * width)), xp.full((fits, 1), length - 1)], axis=1)
    ranks = xp.minimum(ranks, length - 1)
    sums = (xp.cumsum(a, axis=1, dtype=np.float64) for a in (weights + 0 * z, weights * z, weights * z * z))
    picked = to_host(
        xp.stack([xp.take_along_axis(a, ranks, 1).astype(np.float64) for a in (x, *sums)], axis=1)
    )
    each = zip(to_host(reduced("max", gaps)), picked, strict=True)
    return np.array([_best_edges(gaps, own[0], own[1:], count) for gaps, own in each]).T


def _best_edges(gaps: Array, edges: Array, sums: Array, count: int) -> Array:
    """Choose among one fit's gaps by dynamic programming, given the sums of powers up to each and in all."""
    local = gaps.reshape(_RUNS, -1).argmax(1) + _GAPS_IN_A_RUN * np.arange(_RUNS)
    places = np.union1d(local, np.argsort(-gaps, kind="stable")[:_WIDEST])
    places = np.append(places[gaps[places] > 0], gaps.size)
    sums = np.concatenate([np.zeros((3, 1)), sums[:, places]], axis=1)
    size, first, second = sums[:, None] - sums[:, :, None]
    # No cluster is narrower than the usual step between points, or one point would be the likeliest of all.
    grain = np.quantile(gaps[gaps > 0], 0.25) ** 2 if places.size > 1 else 1.0
    variance = np.maximum(second / size - (first / size) ** 2, 0) + grain / 4
    gains = np.where(size > 0, size * (np.log(size) - np.log(variance) / 2), -np.inf)
    best, choices = gains[0], []
    for _ in range(count - 1):
        choices.append((totals := best[:, None] + gains).argmax(0))
        best = totals.max(0)
    ends = [places.size]
    for choice in reversed(choices):
        ends.append(choice[ends[-1]])
    return edges[places[np.array(ends[:0:-1], int) - 1]]


def windows(data: Points) -> list[Array]:
    """Return which points lie in each of some windows, which overlap and are of several widths."""
    xp = module_of(data.x)
    x = xp.sort(data.kept(data.x, np.inf), axis=1)
    is_new = xp.concatenate([x[:, :1] < np.inf, (x[:, 1:] > x[:, :-1]) & (x[:, 1:] < np.inf)], axis=1)
    distinct, steps = Points(x, is_new * 1.0), 2 * _NARROWEST
    ends = [distinct.least, *(distinct.quantile(i / steps) for i in range(1, steps)), distinct.greatest]
    ends = [xp.asarray(end[:, None]) for end in ends]
    return [
        (data.x >= ends[start]) & (data.x <= ends[start + width])
        for width in (steps >> i for i in range(1, _NARROWEST.bit_length()))
        for start in range(0, steps - width + 1, max(width // 2, 2))
    ]


def unrolled(data: Points, period: float | None) -> Points:
    """Return angles as points of a line, by opening the circle at its widest gap."""
    if not period:
        return data
    xp = module_of(data.x)
    turned = data.mapped(lambda x, least: (x - least) % period, data.least)
    x = xp.sort(turned.kept(turned.x, period), axis=1)
    after = xp.concatenate([x[:, 1:], x[:, :1] + period], axis=1)
    start = xp.take_along_axis(after, first_greatest(after - x)[:, None], 1) % period
    return turned.mapped(lambda x, start: (x - start) % period, start)
