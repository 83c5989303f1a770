"""Finds the quantiles of any law from its tails. Each element's steps depend on that element alone."""

from collections.abc import Callable
from typing import Any

import numpy as np

from distlib.core.arrays import GREATEST_COUNT, Array
from distlib.dispatch.kernels import call
from distlib.flat.arrays import clipped, filled, module_of, taken, where

GREATEST = float(np.finfo(float).max)
# Sixty steps of Newton's, and a bisection of all the doubles.
_MOST_NEWTON_ROUNDS = 128
# Crossing zero, a bisection may need a halving for each binade.
_MOST_COUNT_ROUNDS = 1100

State = tuple[Array, ...]


def root(
    residual: Callable[..., tuple[Array, Array]],
    given: tuple[Any, ...],
    start: Array,
    low: Array,
    high: Array,
) -> Array:
    """Return the least x above `low` at which a rising function reaches zero, which it has by `high`.

    ``residual(x, *given)`` is the function and its derivative. It should be the logarithm of a ratio.
    """

    def advance(state: State, given: tuple[Any, ...], count: int) -> tuple[State, Array, Array]:
        state = call("search_step", last=state, residual=residual(state[0], *given), round=float(count))
        return state, state[0], state[3] >= 0

    inside = call("search_start", guess=start, low=low, high=high)
    return _iterate(advance, (inside, low, high, np.inf), given, _MOST_NEWTON_ROUNDS)


def least_count(
    is_reached: Callable[..., Array], given: tuple[Any, ...], start: Array, low: Array, high: Array
) -> Array:
    """Return the least whole x from `low` to `high` at which ``is_reached(x, *given)``, as it is at `high`.

    This gallops from the start, ever faster, until it has a bracket, and then bisects.
    """

    def advance(state: State, given: tuple[Any, ...], count: int) -> tuple[State, Array, Array]:
        x, short, reached, step, active = state
        enough = is_reached(x, *given)
        reached, short = where(active & enough, x, reached), where(active & ~enough, x, short)
        move = np.minimum(step, np.floor(reached / 2 - short / 2))
        x = clipped(where(enough, reached - move, short + move), -GREATEST, GREATEST)
        active = active & (x > short) & (x < reached)
        return (x, short, reached, step * 2.0 ** min(max(count - 8, 1), 64), active), reached, active

    x = clipped(
        np.floor(where(np.isnan(start), 0.0, start)), np.maximum(low, -GREATEST), np.minimum(high, GREATEST)
    )
    short = where(low > -GREATEST_COUNT, low - 1, np.nextafter(low, -np.inf))
    # Past 2**53, where every double is whole, the search moves by ulps.
    step = np.maximum(1.0, np.floor(abs(x) * 2.0**-52))
    found = _iterate(advance, (x, short, filled(high, x), step, x == x), given, _MOST_COUNT_ROUNDS)
    return found + 0.0


def _iterate(
    advance: Callable[..., tuple[State, Array, Array]], state: State, given: tuple[Any, ...], most: int
) -> Array:
    """Advance until no element is active, and drop those that are done once that repays the copying."""
    xp = module_of(state[0])
    results, indices = filled(np.nan, state[0]), xp.arange(state[0].size)
    for count in range(most):
        state, answers, active = advance(state, given, count)
        if (left := int(xp.count_nonzero(active))) > 0.75 * indices.size:
            continue
        results[indices] = answers
        if not left:
            break
        state, given, indices = taken((state, given, indices), xp.flatnonzero(active))
    return results
