"""Draws a distribution with matplotlib."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from distlib.core.arrays import Array, as_array, to_host
from distlib.core.extras import import_extra

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from distlib.distributions.base import Distribution

_KINDS = {"density": ("pdf", "density"), "cumulative": ("cdf", "P(X ≤ x)"), "survival": ("sf", "P(X > x)")}
_MOST_LAWS = 10
_MOST_STEMS = 80


def plot(law: "Distribution", kind: str, ax: "Axes | None", samples: Any, *, discrete: bool) -> "Axes":
    """Do the work of `Distribution.plot`."""
    if kind not in _KINDS:
        raise ValueError(f"kind must be one of {', '.join(map(repr, _KINDS))}, got {kind!r}")
    if not 1 <= math.prod(law.batch_shape) <= (_MOST_LAWS if samples is None else 1):
        raise ValueError(
            f"plot takes 1 to {_MOST_LAWS} laws, or one with samples, got the batch shape {law.batch_shape}"
        )
    pyplot = import_extra("matplotlib.pyplot", "plot")
    axes: Axes = ax or pyplot.gca()
    columns = (np.broadcast_to(to_host(x), law.batch_shape).ravel().tolist() for x in law._operands)
    laws = [type(law)(None, *values) for values in zip(*columns, strict=True)]
    ends = [_view(one) for one in laws]
    low, high = min(end[0] for end in ends), max(end[1] for end in ends)
    if discrete:
        # Skipping counts would hide the shape of a law that has most of its mass on a few.
        if all(one.cdf(low + _MOST_STEMS - 1) >= 0.75 for one in laws) and high - low >= _MOST_STEMS:
            high = math.floor(low) + _MOST_STEMS - 1
        step = math.ceil((high - low + 1) / _MOST_STEMS)
        x = np.arange(math.floor(low), math.ceil(high) + 1, step, dtype=np.float64)
        edges = np.append(x - step // 2 - 0.5, x[-1] + step - step // 2 - 0.5)
    else:
        x, edges = np.linspace(low, high, 601), np.linspace(low, high, 61)

    if samples is not None:
        drawn = law.sample((samples, *law.batch_shape)) if isinstance(samples, int | np.integer) else samples
        _histogram(axes, kind, np.sort(to_host(as_array(drawn, "samples")), axis=None), edges)
    function, label = _KINDS[kind]
    for one in laws:
        y, name = getattr(one, function)(x), repr(one).replace("Distribution", "")
        if discrete and kind == "density":
            (heads,) = axes.plot(x, y, "o", markersize=4, label=name)
            axes.vlines(x, 0, y, color=heads.get_color(), linewidth=1)
        else:
            axes.plot(x, y, drawstyle="steps-post" if discrete else "default", label=name)
    if discrete:
        axes.locator_params(axis="x", integer=True)
    axes.set(xlabel="x", ylabel="P(X = x)" if discrete and kind == "density" else label)
    axes.set_ylim(bottom=0, auto=None)
    axes.legend()
    return axes


def _view(law: "Distribution") -> tuple[float, float]:
    """Return the range to show: nearly all the mass, short of a heavy tail that would squash the body."""
    start, low, first, third, high, end = law.ppf([0, 0.0005, 0.25, 0.75, 0.9995, 1]).tolist()
    if first < third:
        low, high = max(low, first - 5 * (third - first)), min(high, third + 5 * (third - first))
    near = (high - low) / 4
    return start if low - start <= near else low, end if end - high <= near else high


def _histogram(axes: "Axes", kind: str, ordered: Array, edges: Array) -> None:
    # Shares are of all the samples, so that those out of view do not inflate the rest.
    below: Array = np.searchsorted(ordered, edges, "right") / max(ordered.size, 1)
    heights = {"density": np.diff(below) / np.diff(edges), "cumulative": below[1:], "survival": 1 - below[1:]}
    axes.stairs(heights[kind], edges, fill=True, color="0.82", zorder=0, label=f"{ordered.size:,} samples")
