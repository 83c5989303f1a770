"""Decides whether an array that could be read either way goes with a fit's observations or with the fits."""

from __future__ import annotations

import itertools
from collections.abc import Collection

from distlib.core.arrays import Array
from distlib.dispatch.labels import Labels, agree, are_alike, can_match, matched


def laid_out(
    arrays: dict[str, Array], labels: dict[str, Labels], axis: int, fixed: Collection[str] = ()
) -> tuple[dict[str, Array], Labels]:
    """Return arrays that broadcast as was meant, and their common labels. `axis` is one of the data's.

    Labels say which of the data's axes an array goes with. Where they do not, a row or a column that is as
    long as the observations goes with them.
    """
    shape, arrays, labels = arrays["data"].shape, dict(arrays), dict(labels)
    length, after = shape[axis], len(shape) - 1 - axis
    for name, x in list(arrays.items()):
        if name == "data":
            continue
        if (len(shape) > 1 or _is_alone(length, arrays)) and (
            placed := _placed(labels[name], labels["data"])
        ):
            arrays[name], labels[name] = x.reshape([own.length if own else 1 for own in placed[:-1]]), placed
            continue
        if length < 2:
            continue
        if after and x.shape == (length,) and _goes_down(name, arrays, labels, after):
            arrays[name] = x[(..., *[None] * after)]
            labels[name] = labels[name] and (labels[name][0], *[None] * after, labels[name][-1])
        elif len(shape) == 1 and x.shape == (length, 1) and _is_alone(length, arrays):
            if name in fixed:
                raise _ambiguity(
                    name,
                    length,
                    "give it one axis",
                    f"give it the shape {(1, length)} and data {(length, 1)}",
                )
            arrays[name], labels[name] = x[:, 0], labels[name][::2]
    return arrays, matched(*labels.values())


def _placed(own: Labels, data: Labels) -> Labels:
    """Return an array's labels on the data's axes, if they fit there in only one way. Otherwise none."""
    if not (own and data):
        return ()
    lengths, sizes = ([axis.length if axis else 1 for axis in x[:-1]] for x in (own, data))
    axes = [axis for axis in own[:-1] if axis and axis.length != 1]
    # One with all the axes has been shaped on purpose, unless it is a frame's column.
    if not axes or (len(own) >= len(data) and lengths[1:] != [1]):
        return ()
    ways = [
        (*map(dict(zip(places, axes, strict=True)).get, range(len(data) - 1)), None)
        for places in itertools.combinations(range(len(data) - 1), len(axes))
        if all(sizes[i] == axis.length for i, axis in zip(places, axes, strict=True))
    ]
    told = [
        way
        for way in ways
        if all(are_alike(a, b) for a, b in zip(way, data, strict=True) if a) and can_match(data, way)
    ]
    if len(ways) == 1 and any(1 != m != n != 1 for m, n in zip(lengths[::-1], sizes[::-1], strict=False)):
        # It does not broadcast as it is. A label that disagrees says more than the shapes would.
        matched(data, ways[0])
    return told[0] if len(told) == 1 else ()


def _goes_down(name: str, arrays: dict[str, Array], labels: dict[str, Labels], after: int) -> bool:
    """Return whether a row goes with the observations, where it may also be as long as the last axis."""
    (length,), own, data = arrays[name].shape, labels[name], labels["data"]
    if not any(x.ndim > 1 and x.shape[-1] == length for x in arrays.values()):
        return True
    if own and data and not (agree(own[0], data[-2 - after]) and agree(own[0], data[-2])):
        return agree(own[0], data[-2 - after])
    down = f"give it the shape {(length, *[1] * after)}"
    raise _ambiguity(name, length, down, f"the shape {(*[1] * after, length)}")


def _is_alone(length: int, arrays: dict[str, Array]) -> bool:
    """Return whether only columns make a batch of this many fits, as a frame's do by accident."""
    return not any(x.shape[-2:] == (length, length) for x in arrays.values())


def _ambiguity(name: str, length: int, for_observations: str, for_fits: str) -> ValueError:
    return ValueError(
        f"{name} is ambiguous: its {length} values could go with the {length} observations, or with {length} "
        f"fits. For one with each observation, {for_observations}; for one with each fit, {for_fits}"
    )
