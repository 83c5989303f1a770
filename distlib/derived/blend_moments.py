"""A mixture's moments from those of its laws."""

import functools
from collections.abc import Iterable, Sequence

import numpy as np

from distlib.core.arrays import Array
from distlib.flat.arrays import where

_ORDERED = ("mean", "standard_deviation", "skewness", "excess_kurtosis")
NEEDS = {name: _ORDERED[: i + 1] for i, name in enumerate(_ORDERED)} | {"variance": _ORDERED[:2]}
"""What each moment takes of every law."""


def blended_moment(name: str, shares: Sequence[Array], moments: Sequence[Array]) -> Array:
    """Return a moment from flat values: each law's `NEEDS` in turn."""

    def mean_of(terms: Iterable[Array]) -> Array:
        return sum(where(share == 0, 0.0, share * term) for share, term in zip(shares, terms, strict=True))

    means, *rest = (moments[i :: len(NEEDS[name])] for i in range(len(NEEDS[name])))
    mean = mean_of(means)
    if name == "mean":
        return mean
    # The rounded mean is corrected, or laws far from zero would lose their distances from it.
    error = mean_of(x - mean for x in means)
    offsets = [(x - mean) - error for x in means]
    sizes = (
        where(w == 0, 0.0, np.maximum(abs(d), s)) for w, d, s in zip(shares, offsets, rest[0], strict=True)
    )
    unit = functools.reduce(np.maximum, sizes, 1e-320)
    pairs = [(offset / unit, deviation / unit) for offset, deviation in zip(offsets, rest[0], strict=True)]
    second = mean_of(d * d + s * s for d, s in pairs)
    if name in ("variance", "standard_deviation"):
        spread = second * unit * unit if name == "variance" else np.sqrt(second) * unit
        return where((mean_of(rest[0]) == np.inf) & (mean == mean), np.inf, spread)
    # A law that is a single point has no skewness, and needs none.
    thirds = [
        where(s == 0, 0.0, s * s * skewness * s) for (_, s), skewness in zip(pairs, rest[1], strict=True)
    ]
    if name == "skewness":
        return (
            mean_of(t + d * (3 * s * s + d * d) for (d, s), t in zip(pairs, thirds, strict=True))
            / second
            / np.sqrt(second)
        )
    fourths = [
        where(s == 0, 0.0, s * s * (kurtosis + 3) * s * s)
        for (_, s), kurtosis in zip(pairs, rest[2], strict=True)
    ]
    terms = (
        f + d * (4 * t + d * (6 * s * s + d * d)) for (d, s), t, f in zip(pairs, thirds, fourths, strict=True)
    )
    return where(mean_of(fourths) == np.inf, np.inf, mean_of(terms) / second / second - 3)
