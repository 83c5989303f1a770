"""How far observations' levels are from uniform ones: the statistics of the tests of fit.

An observation that is censored, grouped or discrete covers a range of levels, and is spread evenly over it
(Czado, Gneiting and Held 2009). The levels' distribution function G then has the mean u under the model,
whatever the censoring, and for exact values it is the empirical one. G - u is linear between the ranges'
ends, so its integrals are exact.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from distlib.checking.records import Records
from distlib.core.arrays import Array

# A narrower range counts as its middle. Its slope would swamp the others in their running sum.
_NARROWEST = 2.0**-26
# The logarithms of the two tails at the level 0.
_ENDS = np.array([-np.inf, 0])[:, None, None]


def distance(name: str, data: Records, values: Array) -> Array:
    """Return a statistic for each fit, from its observations and a row of its free parameters."""
    named, widest = data.named(values), data
    if not data.model.period:
        widest = data._replace(low=data.low.min(1, keepdims=True), high=data.high.max(1, keepdims=True))
    first, last = widest.levels(named)
    weights = np.broadcast_to(data.weights, last.shape[1:])
    if name == "ad":
        # A value on an end of the support or of the window, where a fitted end lies, would make it infinite.
        weights = np.where((last[0] == -np.inf) | (first[1] == -np.inf), 0, weights)
    size = weights.sum(-1)
    if (data.low != widest.low).any() or (data.high != widest.high).any():
        # Each observation is then expected to be even over its own window, and not over the whole. Levels
        # within each window would pool the young with the old, and so hide a hazard of the wrong shape.
        windows = widest._replace(x=data.low, upper=data.high).levels(named)
        first, last = (
            np.concatenate(
                [own, np.broadcast_to(window, own.shape), np.broadcast_to(end, (2, size.size, 1))], -1
            )
            for own, window, end in zip((first, last), windows, (_ENDS, _ENDS[::-1]), strict=True)
        )
        weights = np.concatenate([weights, -weights, size[:, None]], -1)
    logs, jumps, bends = _knots(first, last, weights / size[:, None])
    u = np.exp(logs[0])
    widths = np.diff(u)
    gaps = np.cumsum(jumps, -1)[:, :-1] - u[:, :-1]
    rises = 0.0 if bends is None else np.cumsum(bends, -1)[:, :-1] * widths
    if bends is not None:
        gaps = gaps + np.cumsum(rises, -1) - rises
    return STATISTICS[name](gaps, gaps + rises - widths, logs, size).clip(0)


def _knots(first: Array, last: Array, shares: Array) -> tuple[Array, Array, Array]:
    """Return the levels in order from 0 to 1, with the jump of G at each, and any change of its slope."""
    columns = [last[0], last[1], shares]
    if first is not last:
        widths = np.exp(last[0]) - np.exp(first[0])
        is_point = widths < _NARROWEST
        middles = np.logaddexp(first, last) - np.log(2)
        logs = np.concatenate([np.where(is_point, middles, x) for x in (first, last)], -1)
        slopes = np.where(is_point, 0, shares / widths)
        columns = [*logs, np.tile(is_point * shares / 2, 2), np.concatenate([slopes, -slopes], -1)]
    order = np.argsort(columns[0] - columns[1], -1)
    ends = (-np.inf, 0), (0, -np.inf), (0, 0), (0, 0)
    below, above, jumps, *bends = (
        np.pad(np.take_along_axis(x, order, -1), ((0, 0), (1, 1)), constant_values=((0, 0), own))
        for x, own in zip(columns, ends, strict=False)
    )
    return np.stack([below, above]), jumps, bends[0] if bends else None


def _kolmogorov_smirnov(start: Array, end: Array, logs: Array, size: Array) -> Array:
    return np.maximum(abs(start), abs(end)).max(-1)


def _cramer_von_mises(start: Array, end: Array, logs: Array, size: Array) -> Array:
    return size * (np.diff(np.exp(logs[0])) * (start * start + start * end + end * end)).sum(-1) / 3


def _anderson_darling(start: Array, end: Array, logs: Array, size: Array) -> Array:
    # The weight 1 / (u (1 - u)) is 1 / u + 1 / (1 - u), and each of those keeps the logarithm of its tail.
    below = _over_level(start, end, np.diff(logs[0]))
    return size * (below + _over_level(end, start, -np.diff(logs[1]))).sum(-1)


def _over_level(near: Array, far: Array, r: Array) -> Array:
    """Return the integral of a line's square over log u, for a step r in that, given the line's two ends."""
    is_short, odds, rise = r < 1e-3, 1 / np.expm1(r), far - near
    finite = np.where(np.isfinite(r), r, 0)
    linear = np.where(is_short, r * (1 / 2 - r / 12), 1 - odds * finite)
    square = np.where(is_short, r * (1 / 3 - r / 12), 1 / 2 - odds * linear)
    # An infinite step begins at the level 0, where the line is 0 too.
    return np.where(r > 0, near * near * finite + rise * (2 * near * linear + rise * square), 0)


STATISTICS: dict[str, Callable[[Array, Array, Array, Array], Array]] = {
    "ad": _anderson_darling,
    "ks": _kolmogorov_smirnov,
    "cvm": _cramer_von_mises,
}
