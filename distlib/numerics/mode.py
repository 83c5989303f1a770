"""The mode of any law, by search."""

from collections.abc import Callable

import numpy as np

from distlib.core.arrays import Array
from distlib.flat.arrays import taken
from distlib.flat.law import FlatLaw
from distlib.flat.scaled import Tail
from distlib.numerics import circle
from distlib.numerics.ladder import DEPTHS, Ladder
from distlib.numerics.panels import FARTHEST, at_nodes, log_densities

_LEVELS = np.arange(1, 64) / 64
_SECTIONS = np.linspace(0, 1, 17)
# Each round narrows a bracket eightfold or more.
_MOST_ROUNDS = 40
# A peak's middle is taken this far below it, in the log density. The lean of the peak moves that by about as
# much, and rounding by 1e-16 over its root; the highest point itself is blurred by the root of 1e-16.
_DROP = 1e-10
_MOST_COUNTS = 2**16


def mode(laws: Ladder, *candidates: Array) -> tuple[Array, Array]:
    """Return the modes of flat laws. A candidate that the search ends beside is taken to be exact."""
    if not laws.law._is_mixed:
        return _of_density(laws, *candidates)
    # An atom is likelier than any short interval without one, whatever the units.
    atoms = np.sort(np.column_stack([laws.median, laws.atoms()]), axis=1)
    masses = np.nan_to_num(
        at_nodes(lambda law, x: law._mass(x).log(), (laws.law,), laws.indices, atoms),
        nan=-np.inf,
        neginf=-np.inf,
    )
    top = masses.max(axis=1)
    heaviest = atoms[laws.indices, _ties(masses, top[:, None], 16).argmax(axis=1)]
    if (top == -np.inf).any():
        heaviest = np.where(top == -np.inf, _of_density(laws, *candidates)[0], heaviest)
    return heaviest, np.zeros(laws.count)


def _of_density(laws: Ladder, *candidates: Array) -> tuple[Array, Array]:
    law, indices = laws.law, np.arange(laws.count)
    levels = Tail.of_probability(np.tile(_LEVELS, laws.count), False)
    quantiles = taken(law, np.repeat(indices, _LEVELS.size))._quantile(levels).reshape(laws.count, -1)
    ends = np.where(np.isfinite(laws.ends), laws.ends, np.nan)
    grid = np.column_stack([laws.rungs, quantiles, ends, laws.joints, laws.atoms(), *candidates])
    if law._mixture_depth:
        grid = np.column_stack([grid, laws.landmarks(DEPTHS)])
    if law._is_discrete and law._is_host_only:
        # A user's masses need not be smooth.
        first, last = laws.exact_range
        start = np.maximum(first, laws.median - _MOST_COUNTS // 2)[:, None]
        steps = np.arange(np.nanmax(last - first, initial=0).clip(max=_MOST_COUNTS))
        grid = np.column_stack([grid, np.minimum(start + steps, last[:, None])])
    grid = np.sort(np.where(np.isnan(grid), laws.median[:, None], grid).clip(-FARTHEST, FARTHEST), axis=1)
    found = _highest(law, grid)
    if not law._is_discrete:
        found = _middle_of_top(law, found, grid)
    if (turn := law._turn) and law._mixture_depth:
        # Of the turns that the search may have found the peak in, this is the one where the draws lie.
        angles = circle.wrapped(
            found[:, None], laws.columns([x._support()[0] for _, x in law._components()]), turn
        )
        angles = np.column_stack(
            [found, np.where(np.reshape(circle.is_circular(turn, law), (-1, 1)), angles, found[:, None])]
        )
        found = angles[indices, log_densities(law, indices, angles).argmax(axis=1)]
    for candidate in candidates:
        is_beside = abs(candidate - found) <= laws.spread * (1e-7 if law._is_discrete else 1e-9)
        if is_beside.any():
            # A rounded candidate may have fallen over a cliff.
            own, other = _heights(law, indices, np.column_stack([found, candidate])).T
            found = np.where(is_beside & (other >= own - 1e-3), candidate, found)
    return np.where(np.isnan(laws.median), np.nan, found), np.zeros(laws.count)


def _heights(law: FlatLaw, owner: Array, x: Array) -> Array:
    heights = at_nodes(lambda law, x: law._periodic_density(x).log(), (law,), owner, x)
    return np.where(np.isnan(heights), -np.inf, heights)


def _ties(heights: Array, top: Array, ulps: float) -> Array:
    return (heights == top) | (heights >= top - ulps * 2.0**-52 * (1 + abs(top)))


def _sections(low: Array, high: Array) -> Array:
    x = low[:, None] + (high - low)[:, None] * _SECTIONS
    x[:, -1] = high
    return x


def _highest(law: FlatLaw, grid: Array) -> Array:
    """Close in on each local peak of the grid, and return the least of the highest."""
    heights = np.pad(_heights(law, np.arange(len(grid)), grid), ((0, 0), (1, 1)), "edge")
    owner, place = np.nonzero(heights[:, 1:-1] >= np.maximum(heights[:, :-2], heights[:, 2:]))
    edged, jobs = np.pad(grid, ((0, 0), (1, 1)), "edge"), np.arange(owner.size)
    low, best, high = (edged[owner, place + i] for i in range(3))
    is_done = np.zeros(owner.size, bool)
    for _ in range(_MOST_ROUNDS):
        x = np.sort(np.column_stack([_sections(low, high), best]), axis=1)
        x = np.rint(x) if law._is_discrete else x
        heights = _heights(law, owner, x)
        top = heights.max(axis=1)
        best = np.where(
            is_done, best, x[jobs, _ties(heights, top[:, None], 2 * law._is_discrete).argmax(axis=1)]
        )
        before = np.where(x < best[:, None], x, x[:, :1]).max(axis=1)
        after = np.where(x > best[:, None], x, x[:, -1:]).min(axis=1)
        is_done |= _ties(heights.min(axis=1), top, 16) | ((before == low) & (after == high))
        if is_done.all():
            break
        low, high = np.where(is_done, (low, high), (before, after))
    highest, least = np.full(len(grid), -np.inf), np.full(len(grid), np.inf)
    np.maximum.at(highest, owner, top)
    np.minimum.at(
        least, owner, np.where(_ties(top, highest[owner], 2 if law._is_discrete else 16), best, np.inf)
    )
    return least


def _middle_of_top(law: FlatLaw, peak: Array, grid: Array) -> Array:
    """Return the middle of the interval about the peak that is nearly as high, or its end at a cliff."""
    indices, top = np.arange(len(grid)), law._periodic_density(peak)

    def drop(x: Array) -> Array:
        return at_nodes(lambda law, top, x: top.over(law._periodic_density(x)).log(), (law, top), indices, x)

    is_low = ~(drop(grid) <= _DROP)
    left = np.where(is_low & (grid < peak[:, None]), grid, grid[:, :1]).max(axis=1)
    right = np.where(is_low & (grid > peak[:, None]), grid, grid[:, -1:]).min(axis=1)
    left, right = (_last_within(drop, peak, outside) for outside in (left, right))
    is_constant = drop(_sections(left, right)) < _DROP / 100
    is_flat = is_constant[:, 1] & is_constant[:, -2]
    middle = np.where(is_constant[:, 0], left, np.where(is_constant[:, -1], right, left / 2 + right / 2))
    return np.where(np.isfinite(top.log()), np.where(is_flat, left / 2 + right / 2, middle), peak)


def _last_within(drop: Callable[[Array], Array], inside: Array, outside: Array) -> Array:
    indices = np.arange(inside.size)
    for _ in range(_MOST_ROUNDS):
        x = _sections(inside, outside)
        last = np.logical_and.accumulate(drop(x)[:, 1:] <= _DROP, axis=1).sum(axis=1)
        bracket = x[indices, last], x[indices, np.minimum(last + 1, x.shape[1] - 1)]
        if np.array_equal(bracket, (inside, outside), equal_nan=True):
            break
        inside, outside = bracket
    return inside
