"""Draws without replacement, as sorts that either device can do. docs/stream.md states the frozen results.

Call each in `computing_on`.
"""

from collections.abc import Callable

import numpy as np

from distlib.core.arrays import Array
from distlib.dispatch.intake import to_host
from distlib.flat.arrays import module_of

# Each round leaves one tie in 2**52 unbroken.
_MOST_ROUNDS = 32
_BLOCK = 2**15


def order_of(variates: Callable[[int], Array]) -> Array:
    """Return the order of ``variates(0)``, with ties in that of ``variates(1)``, and so on.

    Each call must give a new array of doubles from 1 to before 2, whose fractions are the random bits.
    """
    keys = variates(0).view(np.uint64)
    xp, size = module_of(keys), keys.size
    # Sorting words that end in their own index is several times quicker than an argsort.
    low = np.uint64((1 << max(size - 1, 0).bit_length()) - 1)
    # On the CPU a block stays in cache from one step to the next.
    step = _BLOCK if xp is np else max(size, 1)
    for start in range(0, size, step):
        block = keys[start : start + step]
        block <<= np.uint64(12)
        block &= ~low
        block |= xp.arange(start, start + block.size, dtype=np.uint64)
    keys.sort()
    tied = []
    for start in range(0, size, step):
        block = keys[start : start + step + 1]
        if (firsts := xp.flatnonzero(block[1:] ^ block[:-1] <= low)).size:
            tied.append(to_host(firsts) + start)
        block[:step] &= low
    order = keys.view(np.int64)
    if tied:
        firsts = np.concatenate(tied)
        places = xp.asarray(np.union1d(firsts, firsts + 1))
        order[places] = _untied(order[places], variates)
    return order


def _untied(items: Array, variates: Callable[[int], Array]) -> Array:
    """Order the few items whose leading bits were not enough."""
    columns: list[Array] = []
    for number in range(_MOST_ROUNDS):
        columns.insert(0, to_host(variates(number)[items]))
        order = np.lexsort(columns)
        if np.diff(np.array(columns)[:, order]).any(axis=0).all():
            break
    return items[module_of(items).asarray(order)]


def swapped_out(slots: Array, n: int) -> Array:
    """Return how Fisher and Yates's shuffle of ``range(n)`` begins, if step j swaps j with ``slots[j]``.

    A step takes its slot's own number, unless an earlier step has put something there. So only steps that
    share a slot need a look, and nothing has the length n.
    """
    xp, size = module_of(slots), slots.size
    origins, width = xp.arange(size), size.bit_length()
    if n << width <= 2**63:
        packed = xp.sort(slots << width | origins)
        steps, visited = packed & (1 << width) - 1, packed >> width
    else:
        steps = xp.argsort(slots, kind="stable")
        visited = slots[steps]
    is_repeat = visited[1:] == visited[:-1]
    if not (repeats := xp.flatnonzero(is_repeat)).size:
        return slots
    # Step j puts down what slot j holds, which is what the last step to visit that slot put down.
    lasts = xp.flatnonzero(xp.concatenate([~is_repeat, xp.ones(1, bool)]) & (visited < size))
    origins[visited[lasts]] = steps[lasts]
    taken, takers, sources = slots.copy(), steps[repeats + 1], steps[repeats]
    # Each chain leads back to a slot that nothing had visited. They are disjoint, and about log(size) long.
    while takers.size:
        taken[takers] = earlier = origins[sources]
        further = xp.flatnonzero(earlier != sources)
        takers, sources = takers[further], earlier[further]
    return taken


def first_to_arrive(exponentials: Array, weights: Array, count: int) -> Array:
    """Return the indices of each row's least quotients, in order. The exponentials are overwritten.

    An item's quotient is the least of those that are left with a probability in proportion to its weight.
    """
    xp = module_of(exponentials)
    # The quotient's bits, with one more for its exponent, so that none overflows or underflows.
    fractions, powers = xp.frexp(weights)
    exponentials /= fractions
    times = exponentials.view(np.int64)
    times -= xp.left_shift(powers + 1023, 52, dtype=np.int64)
    xp.copyto(times, np.iinfo(np.int64).max, where=weights == 0)
    if xp is np and 0 < 2 * count < times.shape[-1]:
        is_early = times <= np.partition(times, count - 1)[..., count - 1 : count]
        # A tie for the last place is left to the full sort, which gives it to the lower index.
        if (early := np.flatnonzero(is_early)).size == times[..., :count].size:
            early = early.reshape(*times.shape[:-1], count)
            order = np.argsort(times.reshape(-1)[early], kind="stable")
            return np.take_along_axis(early, order, -1) % times.shape[-1]
    return xp.argsort(times, axis=-1, kind="stable")[..., :count].copy()
