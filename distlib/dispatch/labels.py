"""Refuses pandas and xarray objects that would be paired by position against their labels."""

from __future__ import annotations

import itertools
import operator
import sys
from collections.abc import Hashable
from typing import Any, NamedTuple, TypeAlias

import numpy as np

_BY_POSITION = "To match by position instead, pass {}.to_numpy()"


class Axis(NamedTuple):
    """What an argument says about one of its axes."""

    owner: str
    length: int
    dimension: Hashable | None
    keys: Any
    """A pandas index, or None."""

    @property
    def names(self) -> list[Hashable]:
        """Those of the levels of its keys, or else of its dimension. One that is not given is None."""
        return [self.dimension] if self.keys is None else list(self.keys.names)


Labels: TypeAlias = tuple[Axis | None, ...]
"""Those of the axes of a batch, and then that of the coordinates of an event. Without any, it is empty."""


def labels_of(value: Any, name: str, event_rank: int = 0) -> Labels:
    """Return an argument's labels. Its last `event_rank` axes all run over the coordinates of an event."""
    axes: Labels
    if hasattr(value, "isel") and hasattr(value, "shape"):
        keys = getattr(value, "indexes", {})
        axes = tuple(Axis(name, n, x, keys.get(x)) for x, n in zip(value.dims, value.shape, strict=True))
    elif hasattr(value, "iloc") and hasattr(value, "values") and hasattr(value.index, "equals"):
        axes = tuple(Axis(name, len(keys), None, keys) for keys in value.axes)
        if len(axes) == 2 and axes[1].length == 1:  # type: ignore[union-attr]
            # The name of a frame's only column pairs it with nothing.
            axes = axes[0], Axis(name, 1, None, None)
    else:
        return ()
    if event_rank < 2:
        return axes if event_rank else (*axes, None)
    # A matrix's two dimensions must have different names, and often only one of them is given keys.
    sides = [(x._replace(dimension=None),) for x in axes[-event_rank:] if x and not _is_default(x.keys)]
    return (*axes[:-event_rank], *(matched(*sides) or (None,)))


def axis_number(data: Any, axis: Any) -> int:
    """Return the number of an axis, which for xarray data may be given as a dimension's name."""
    if hasattr(axis, "__index__"):
        return operator.index(axis)
    if not hasattr(data, "isel"):
        raise TypeError(f"axis must be an integer, or for xarray data the name of a dimension, got {axis!r}")
    if axis not in (dimensions := tuple(data.dims)):
        raise ValueError(f"axis must be an integer or one of data's dimensions {dimensions}, got {axis!r}")
    return dimensions.index(axis)


def of_batch(labels: Labels) -> Labels:
    """Return the labels without those of an event."""
    return (*labels[:-1], None) if any(labels[:-1]) else ()


def matched(*every: Labels) -> Labels:
    """Return the labels of arrays that broadcast together, or raise ValueError if they disagree."""
    if len(labelled := [labels[::-1] for labels in every if labels]) < 2:
        return labelled[0][::-1] if labelled else ()
    places = [[x for x in axes if x] for axes in itertools.zip_longest(*labelled)]
    for (i, first), (j, second) in itertools.combinations(enumerate(places), 2):
        for a, b in itertools.product(first, second):
            if _are_one_axis(a, b) and (a.dimension is not None or _is_column(labelled, a, b, i, j)):
                raise ValueError(
                    f"{a.owner} and {b.owner} hold {_described(a)} on different axes, counting from the "
                    "last. Give them the same axes in the same order, as xarray.broadcast does. "
                    + _BY_POSITION.format(a.owner)
                )
    for own, other in itertools.permutations(labelled, 2):
        _require_names_in_place(own, other)
    return tuple(map(_merged, places[::-1]))


def without_axis(labels: Labels, axis: int, rank: int) -> Labels:
    """Return the labels of a batch that has this many axes, less those of one."""
    whole = (None,) * (rank + 1 - len(labels)) + labels
    return whole[:axis] + whole[axis + 1 :] if labels else ()


def require_masks_agree(labels: Labels, index: tuple[Any, ...], rank: int) -> None:
    """Refuse a valid index of a batch with this many axes, if a boolean part has labels that disagree."""
    if not any(given := [labels_of(x, "mask") for x in index]):
        return
    are_masks = [np.asarray(x).dtype == bool for x in index]
    spans = [
        np.ndim(x) if is_mask else int(x is not None and x is not ...)
        for x, is_mask in zip(index, are_masks, strict=True)
    ]
    left = rank
    for x, own, is_mask, span in zip(index, given, are_masks, spans, strict=True):
        left -= rank - sum(spans) if x is ... else span
        if own and is_mask:
            matched(labels, (*own, *[None] * left))


def require_categories_in_order(labels: Labels) -> None:
    """Refuse an event whose keys are the categories 0, 1, 2, ... in another order, as value_counts gives."""
    if not labels or not (axis := labels[-1]) or _is_default(axis.keys):
        return
    keys = axis.keys.tolist()
    if set(keys) == set(range(axis.length)) and (wrong := [i for i, key in enumerate(keys) if key != i]):
        how = "sort_index(), or sort_index(axis=1) for a frame"
        raise ValueError(
            f"the labels of {axis.owner} are the categories out of order, got {keys[wrong[0]]!r} at index "
            f"{wrong[0]}. Sort them first, with {f'sortby({axis.dimension!r})' if axis.dimension else how}. "
            + _BY_POSITION.format(axis.owner)
        )


def refuse_xarray_on_the_left(instead: str) -> None:
    """Raise TypeError if xarray is what called the reflected operator that calls this.

    It gives way to no other type: it passes on its bare values, and would wrap the law as an array's data.
    """
    caller = sys._getframe(1).f_back if "xarray" in sys.modules else None
    if caller and caller.f_globals.get("__name__", "").startswith("xarray."):
        raise TypeError(f"an xarray object cannot come before a law. Put the law first, as in {instead}")


def agree(a: Axis | None, b: Axis | None) -> bool:
    """Return whether nothing in their labels speaks against pairing two axes."""
    return not (a and b and _disagreement(a, b))


def are_alike(a: Axis | None, b: Axis | None) -> bool:
    """Return whether two axes have their keys or a name in common, and nothing against them."""
    if not (a and b and a.length == b.length and agree(a, b)):
        return False
    has_name = any(name is not None and name in b.names for name in a.names)
    return has_name or (a.keys is not None and b.keys is not None)


def can_match(*every: Labels) -> bool:
    """Return whether `matched` takes these labels."""
    try:
        matched(*every)
    except ValueError:
        return False
    return True


def _require_names_in_place(own: Labels, other: Labels) -> None:
    """Refuse a name that the other has elsewhere. Names that only differ may be two words for one thing."""
    for a, b in zip(own, other, strict=False):
        if not (a and b and a.length == b.length > 1):
            continue
        for level, name in enumerate(a.names):
            if name is None or name in b.names[level : level + 1]:
                continue
            if name in b.names:
                raise ValueError(
                    f"the levels of {a.owner} and {b.owner} disagree, got {a.names} and {b.names}. Align "
                    f"them first, with b.reorder_levels(a.index.names).reindex(a.index). "
                    + _BY_POSITION.format(b.owner)
                )
            if holder := next((x for x in other if x and name in x.names), None):
                raise ValueError(
                    f"{a.owner} and {holder.owner} hold {name!r} on different axes, so it would be paired "
                    f"with the axis named {', '.join(map(repr, b.names))} of {b.owner}. Transpose one of "
                    "them, or make a Series a column with .to_frame(). " + _BY_POSITION.format(a.owner)
                )


def _merged(axes: list[Axis]) -> Axis | None:
    for a, b in itertools.combinations(axes, 2):
        if reason := _disagreement(a, b):
            raise ValueError(f"{reason}. {_BY_POSITION.format(b.owner)}")
    return max(axes, key=_detail, default=None)


def _detail(axis: Axis) -> tuple[int, ...]:
    named = sum(name is not None for name in axis.names)
    return axis.length, axis.keys is not None, axis.dimension is not None, named


def _disagreement(a: Axis, b: Axis) -> str | None:
    # An axis of length one is repeated. Any other difference in length has an error of its own.
    if a.length != b.length:
        return None
    if a.dimension is not None and b.dimension is not None and a.dimension != b.dimension:
        return (
            f"the dimension {a.dimension!r} of {a.owner} would be paired with {b.dimension!r} of {b.owner}. "
            "Give them the same dimensions in the same order, as xarray.broadcast does"
        )
    if a.keys is None or b.keys is None or a.keys.equals(b.keys):
        return None
    pairs = enumerate(zip(a.keys.tolist(), b.keys.tolist(), strict=True))
    if (first := next((x for x in pairs if not _are_equal(*x[1])), None)) is None:
        return None
    how = "xarray.align(a, b)" if a.dimension or b.dimension else "a.align(b), or b.reindex(a.index)"
    return (
        f"the labels of {a.owner} and {b.owner} disagree, got {first[1][0]!r} and {first[1][1]!r} at index "
        f"{first[0]}. Align them first, with {how}"
    )


def _are_equal(a: Any, b: Any) -> bool:
    if isinstance(a, tuple) and isinstance(b, tuple):
        return len(a) == len(b) and all(map(_are_equal, a, b))
    # A missing label is not equal to itself, but stands for the same as any other that is missing.
    return _is_true(a == b) or not (_is_true(a == a) or _is_true(b == b))


def _is_true(comparison: Any) -> bool:
    # One with pandas' missing value has no truth value.
    return comparison is True or comparison is np.True_


def _are_one_axis(a: Axis, b: Axis) -> bool:
    if a.owner == b.owner or a.dimension != b.dimension or min(a.length, b.length) < 2:
        return False
    return a.dimension is not None or (a.keys is not None and b.keys is not None and a.keys.equals(b.keys))


def _is_column(labelled: list[Labels], row: Axis, axis: Axis, inner: int, outer: int) -> bool:
    """Return whether this is the index of a frame with one column, which a Series would be laid across."""
    rows = [axes for axes in labelled if len(axes) > outer and axes[outer]]
    # A square frame may have these keys on both its axes, and the column then goes with its rows.
    if any(axes[inner] is row and (own := axes[outer]) and own.length > 1 for axes in rows):
        return False
    return inner > 0 and any(
        axes[outer] is axis and (own := axes[inner]) and own.length == 1 for axes in rows
    )


def _is_default(keys: Any) -> bool:
    return keys is None or (type(keys).__name__ == "RangeIndex" and (keys.start, keys.step) == (0, 1))


def _described(axis: Axis) -> str:
    return "the same index" if axis.dimension is None else f"the dimension {axis.dimension!r}"
