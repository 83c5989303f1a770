"""The distribution of censored and truncated data, without a model."""

from __future__ import annotations

import numpy as np

from distlib.core.arrays import Array

_MOST_STEPS, _MOST_WORK = 2000, 2 * 10**8


def masses(x: Array, upper: Array, weights: Array, low: Array, high: Array) -> tuple[Array, Array, Array]:
    """Return the ends of the places that hold probability, and how much each holds, within the widest window.

    The arguments are flat host arrays, as in `Observations`, but each exact value is above its `low`. A place
    is one value, or an interval within which the data cannot tell where the probability lies.
    """
    if suits_kaplan_meier(x, upper, high):
        return _kaplan_meier(x, x == upper, weights, low, high[0])
    return _turnbull(x, upper, weights, low, high)


def suits_kaplan_meier(x: Array, upper: Array, high: Array) -> bool:
    """Return whether any censoring is on the right, and any truncation that differs is on the left."""
    return bool(np.all((x == upper) | (upper >= high)) and np.all(high == high[0]))


def _kaplan_meier(
    x: Array, is_exact: Array, weights: Array, low: Array, high: float
) -> tuple[Array, Array, Array]:
    times = np.unique(x[is_exact])

    def summed(places: Array, weights: Array) -> Array:
        return np.bincount(places, weights, times.size + 1)[:-1]

    events = summed(np.searchsorted(times, x[is_exact]), weights[is_exact])
    entries = np.searchsorted(times, low, "right")
    at_risk = np.cumsum(summed(entries, weights) - summed(np.searchsorted(times, x, "right"), weights))
    surviving = np.append(1, np.cumprod(1 - np.minimum(events / at_risk, 1)))
    return np.append(times, x.max()), np.append(times, high), -np.diff(surviving, append=0)


def _turnbull(x: Array, upper: Array, weights: Array, low: Array, high: Array) -> tuple[Array, Array, Array]:
    """Iterate Turnbull's self-consistency equations, which share each observation among the places in it."""
    opens = np.where(x == upper, np.nextafter(x, -np.inf), x)
    # Probability can only lie from an interval's lower end to an upper end that follows it directly.
    starts, ends = np.unique(np.append(opens, high)), np.unique(np.append(upper, low))
    ends = np.unique(ends[np.searchsorted(ends, starts[starts < ends[-1]], "right")])
    starts = starts[np.searchsorted(starts, ends) - 1]
    seen, window = (
        (np.searchsorted(starts, a), np.searchsorted(ends, b, "right"))
        for a, b in ((opens, upper), (low, high))
    )

    def claims(first: Array, last: Array) -> Array:
        below = np.append(0, np.cumsum(mass))
        share = weights / np.maximum(below[last] - below[first], 1e-12)
        return np.cumsum(np.bincount(first, share, below.size) - np.bincount(last, share, below.size))[:-1]

    mass = np.full(ends.size, 1 / ends.size)
    for _ in range(min(_MOST_STEPS, max(_MOST_WORK // x.size, 20))):
        before, mass = mass, mass * np.maximum(claims(*seen), 0) / np.maximum(claims(*window), 1e-300)
        mass /= mass.sum()
        if abs(mass - before).sum() < 1e-8:
            break
    return np.where(np.nextafter(starts, np.inf) == ends, ends, starts), ends, mass
