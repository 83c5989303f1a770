"""The tree of halves down which halving.hpp shares out a count."""

from typing import Any

from distlib.core.arrays import Array

MOST_IN_SCRATCH = 256  # mirrored in halving.hpp


def halves(xp: Any, sizes: Array) -> tuple[Array, Array]:
    """Return the sums of each node's left and right half, for categories along the first axis.

    The nodes are along that axis, a level at a time from the root. One more follows, with all on its left.
    """
    lefts, rights, sizes = [], [], xp.ascontiguousarray(sizes)
    while (count := sizes.shape[0]) > 1:
        lefts.append(sizes[: count - 1 : 2])
        rights.append(sizes[1::2])
        joined = lefts[-1] + rights[-1]
        sizes = xp.concatenate([joined, sizes[-1:]]) if count % 2 else joined
    return xp.concatenate([*lefts[::-1], sizes]), xp.concatenate([*rights[::-1], xp.zeros(sizes.shape)])


def scratch_for(size: int) -> int:
    """Return the workspace that a draw over this many categories needs."""
    return size if size <= MOST_IN_SCRATCH else 0
