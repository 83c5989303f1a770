"""How a slope carries a change of an input to a result, or a gradient back, in either framework.

A slope is one array, which multiplies element by element. Where both the input and the result are vectors,
two products of a column and a row may be added to that diagonal. The slope is then five planes: the diagonal,
and each column before its row. That holds the matrices of all the laws of vectors, in a memory that grows
only as their length.
"""

from collections.abc import Callable, Sequence
from typing import Any

from distlib.core.arrays import Array
from distlib.flat.arrays import where

COUPLED = 5
"""The planes of such a slope."""


def by_others(own: Array, of_others: Array, weights: Array, is_most: Array) -> tuple[Array, ...]:
    """Return the planes of a slope with which each entry follows its own input, and a sum of the others.

    Its own term is taken out of the weighted sum of all, but for the one entry where that would cancel.
    """
    return (
        where(is_most, own, own - of_others * weights),
        of_others,
        where(is_most, 0.0, weights),
        where(is_most, 0.0, of_others),
        where(is_most, weights, 0.0),
    )


def carried(
    change: Any,
    planes: Sequence[Any],
    ranks: tuple[int, int],
    times: Callable[..., Any],
    is_back: bool = False,
) -> Any:
    """Return a change times a slope, or with `is_back` times its transpose.

    `ranks` are the numbers of event axes of the change and of what it becomes. `times` multiplies a change
    and a plane.
    """
    total = times(change[..., None] if ranks[0] < ranks[1] else change, planes[0])
    if ranks[0] > ranks[1]:
        total = total.sum(-1)
    for i in range(1, len(planes), 2):
        column, row = planes[i + is_back], planes[i + 1 - is_back]
        total = total + times(times(change, row).sum(-1)[..., None], column)
    return total
