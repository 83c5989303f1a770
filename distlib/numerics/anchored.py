"""Panels that are measured from anchors, so that they can close in on a pole wherever it lies.

The line is cut at the anchors and halfway between them. Each piece is an arm of its anchor, and a panel is a
range of distances along an arm. A panel that spans a large ratio of distances is even in their logarithm.
"""

from collections.abc import Sequence

import numpy as np

from distlib.core.arrays import Array
from distlib.flat.law import FlatLaw
from distlib.flat.scaled import Tail
from distlib.flat.wide import Point
from distlib.numerics.ladder import columns_of, repeated
from distlib.numerics.panels import FARTHEST, SHARES, Panels

NEAREST = 1e-290
"""No panel is split nearer than this to its anchor."""
_DEPTHS = np.array([2.5, 9, 35, 140, 690])
_LEVELS = np.concatenate([[0.5], np.ones(_DEPTHS.size), -np.ones(_DEPTHS.size)]), -np.r_[0, _DEPTHS, _DEPTHS]


def rungs_of(law: FlatLaw, count: int) -> Array:
    """Return a row for each law: about its median, and then points that show its scales in each tail."""
    distinct = count if law._has_arrays else 1
    each, levels = repeated(law, distinct, _LEVELS[0].size), Tail(*(np.tile(x, distinct) for x in _LEVELS))
    found = [each._rough_quantile(levels)[0], *(each._landmarks(levels) if law._mixture_depth else ())]
    rows = np.column_stack([x.reshape(distinct, -1) for x in found]).clip(-FARTHEST / 4, FARTHEST / 4)
    return np.broadcast_to(rows, (count, rows.shape[1]))


def distinct_columns(values: Sequence[Array], count: int) -> Array:
    """Return each law's finite values in rising order, each once, and then NaN."""
    table = columns_of(values, count if any(np.shape(x)[-1:] not in ((), (1,)) for x in values) else 1)
    table = np.sort(np.where(np.isfinite(table), table, np.nan), axis=1)
    table[:, 1:][table[:, 1:] == table[:, :-1]] = np.nan
    table = np.sort(table, axis=1)
    table = table[:, ~np.isnan(table).all(axis=0)]
    return np.broadcast_to(table, (count, table.shape[1]))


def arms(anchors: Point, ends: Array, offsets: Array, nearest: Array = NEAREST) -> Panels:
    """Return the first panels of rows of rising anchors, after which NaN stands for none.

    Parameters
    ----------
    anchors : Point
        Matrices. The panels' owner is twice an anchor's flat index, plus one for the arm that rises.
    ends : array
        Each row's least and greatest point.
    offsets : array
        Further points at which to cut, along a third axis, measured from each anchor.
    nearest : array
        How near to each anchor they may lie.
    """
    gaps = np.diff(anchors.hi) + np.diff(anchors.lo)
    before = np.column_stack([anchors.hi[:, 0] - ends[:, 0], gaps / 2])
    after = np.column_stack([gaps / 2, np.full(len(gaps), np.nan)])
    lengths = np.stack([before, np.where(np.isnan(after), ends[:, 1:] - anchors.hi, after)], axis=2)[
        ..., None
    ]
    distances = offsets[:, :, None, :] * np.array([[-1.0], [1.0]])
    # A sliver of a panel would only repeat its neighbour's work.
    distances = np.where(
        (distances > np.asarray(nearest)[..., None, None]) & (distances < 0.9 * lengths), distances, np.nan
    )
    cuts = np.concatenate([0 * lengths, np.maximum(lengths, 0), distances], axis=3)
    return Panels.between(cuts.reshape(-1, cuts.shape[3]))


def is_logarithmic(panels: Panels) -> Array:
    """Return which panels are even in the logarithm."""
    return (panels.low > 0) & (panels.high > 2.5 * panels.low)


def nodes_of(panels: Panels) -> tuple[Array, Array]:
    """Return rows of distances, and the logarithm of the length for which each stands."""
    low, high, is_log = panels.low[:, None], panels.high[:, None], is_logarithmic(panels)[:, None]
    span = np.log(high) - np.log(low)
    logs = np.log(low) + span * SHARES
    # An anchor is left out by a hair, since a density may jump or have a pole there.
    distances = np.where(is_log, np.exp(logs), np.maximum(low + (high - low) * SHARES, high * 2.0**-40))
    return distances, np.where(is_log, logs + np.log(span), np.log(high - low))


def halves(panels: Panels, count: int, nearest: Array = NEAREST) -> Panels:
    """Split each panel. One that touches its anchor is cut nearer to it, after `count` earlier rounds."""
    owner, low, high = panels
    middle = np.where(is_logarithmic(panels), np.sqrt(low) * np.sqrt(high), low / 2 + high / 2)
    middle = np.where(low == 0, np.maximum(high * 0.0625 ** (2.0 ** min(count, 7)), nearest / 2), middle)
    return Panels(
        np.repeat(owner, 2), np.column_stack([low, middle]).ravel(), np.column_stack([middle, high]).ravel()
    )
