"""Keeps a law's atoms where its draws put them, although the arithmetic that moves them is rounded."""

from collections.abc import Callable

import numpy as np

from distlib.core.arrays import Array
from distlib.flat.arrays import where
from distlib.flat.law import Ends, FlatLaw
from distlib.flat.wide import Point
from distlib.numerics import decimals


def preimage_among_atoms(
    law: FlatLaw, x: Point, y: Point, image: Callable[[Array], Array], reverses: Array = False
) -> Point:
    """Move x, the exact preimage of y, just so far that it parts the law's atoms as y parts their images."""
    before, after = law._atoms_about(x.floor())

    def belongs_below(atom: Array) -> Array:
        return y.is_below(image(atom)) == reverses

    x = where(np.isfinite(after) & belongs_below(after), Point(after, np.float64(0)), x.in_two())
    moved: Point = where(np.isfinite(before) & ~belongs_below(before), Point.before(before), x)
    return moved._replace(hi=where(np.isnan(y.hi), np.nan, moved.hi))


def neighbours_among(atoms: Array, x: Array) -> Ends:
    """Return the last of some sorted numbers up to x and the first past it, or infinities for none."""
    padded, count = np.concatenate([[-np.inf], atoms, [np.inf]]), np.searchsorted(atoms, x, "right")
    return padded[count], padded[count + 1]


def neighbours_among_sums(first: Array, second: Array, x: Array) -> Ends:
    """Return `neighbours_among` all the sums of one number from each list, without listing the sums."""
    fewer, more = sorted((first, second), key=len)
    padded, (before, after) = np.concatenate([[-np.inf] * 2, more, [np.inf] * 2]), np.empty((2, x.size))
    for i, point in enumerate(x):
        # The difference is rounded, so a further one on each side is tried.
        sums = decimals.plus(fewer, padded[np.searchsorted(more, point - fewer) + np.arange(4)[:, None]])
        before[i], after[i] = sums[sums <= point].max(initial=-np.inf), sums[sums > point].min(initial=np.inf)
    return before, after
