"""The ranges of arrays' elements, measured with at most one wait for a GPU."""

import math
import sys
from collections.abc import Sequence
from typing import NamedTuple

from distlib.core.arrays import Array, is_on_gpu


class Extent(NamedTuple):
    """The least and the greatest element. Both are NaN if any element is, or if there is none."""

    least: float
    greatest: float


def extents_of(arrays: Sequence[Array]) -> list[Extent]:
    """Measure values that come from one `distlib.dispatch.kernels.in_doubles`, within it."""
    distinct = {id(x): x for x in arrays if x.size}
    ends = [end for x in distinct.values() for end in ((x.min(), x.max()) if x.ndim else (x, x))]
    if any(map(is_on_gpu, ends)):
        ends = sys.modules["cupy"].stack(ends).tolist()
    measured = {key: Extent(float(ends[2 * i]), float(ends[2 * i + 1])) for i, key in enumerate(distinct)}
    return [measured.get(id(x), Extent(math.nan, math.nan)) for x in arrays]
