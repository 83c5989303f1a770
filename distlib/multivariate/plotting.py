"""Draws pairs of a law's coordinates with matplotlib."""

import itertools
import math
from typing import Any

import numpy as np

from distlib.core.arrays import Array
from distlib.core.extras import import_extra
from distlib.dispatch.intake import to_host
from distlib.multivariate.base import MultivariateDistribution
from distlib.parameters.tree import rebuilt
from distlib.random.generator import Generator

_USUAL_COORDINATES, _MOST_COORDINATES = 5, 12
_USUAL_SAMPLES = 2000
# The contours hold about this much of the pair's probability.
_CONTOURS = np.array([0.99, 0.9, 0.5])


def plot(
    law: MultivariateDistribution, coordinates: Any, ax: Any, samples: Any, style: dict[str, Any]
) -> Any:
    """Do the work of `MultivariateDistribution.plot`."""
    if math.prod(law.batch_shape) != 1:
        raise ValueError(f"plot takes one law, got the batch shape {law.batch_shape}: choose with law[index]")
    chosen = _chosen(law, coordinates, ax)
    pyplot = import_extra("matplotlib.pyplot", "plot")
    one = law._settled()[(0,) * len(law.batch_shape)]
    on_host = rebuilt(one, lambda value, _: to_host(value), rng=Generator(0, device="cpu"))
    # The law's own draws place the contours, whatever is shown.
    shown = typical = on_host.sample(_USUAL_SAMPLES)
    if samples is not None:
        given = one.sample(samples) if isinstance(samples, int | np.integer) else samples
        shown = to_host(one._points(given, "samples")).reshape(-1, *law.event_shape)
    if (count := len(chosen)) == 2 and not np.ndim(ax):
        return _pair(ax or pyplot.gca(), on_host, chosen, shown, typical, style)
    if ax is None:
        size = max(4, 2 * count)
        ax = pyplot.subplots(count, count, squeeze=False, figsize=(size, size), layout="constrained")[1]
    grid = np.reshape(ax, (count, count))
    for row, column in itertools.product(range(count), repeat=2):
        axes, pair = grid[row, column], [chosen[column], chosen[row]]
        if column < row:
            _pair(axes, on_host, pair, shown, typical, style)
        elif column == row:
            _marginal(axes, on_host, chosen[row], shown, typical)
        else:
            axes.set_axis_off()
    return grid


def _chosen(law: MultivariateDistribution, coordinates: Any, ax: Any) -> list[int]:
    if coordinates is None:
        room = _USUAL_COORDINATES if ax is None else len(ax) if np.ndim(ax) else 2
        coordinates = range(min(room, law._length))
    chosen = [law._coordinate(i, "each of coordinates") for i in np.atleast_1d(coordinates).tolist()]
    if not 1 <= len(set(chosen)) == len(chosen) <= _MOST_COORDINATES:
        raise ValueError(f"coordinates must be 1 to {_MOST_COORDINATES} different ones, got {coordinates!r}")
    count = len(chosen)
    if ax is not None and np.shape(ax) != (count, count) and (np.ndim(ax) or count > 2):
        raise ValueError(f"for {count} coordinates ax must have the shape {count, count}, got {np.shape(ax)}")
    return chosen


def _marginal(axes: Any, law: MultivariateDistribution, i: int, shown: Array, typical: Array) -> None:
    try:
        marginal = law.marginal(i)
    except ValueError:
        # A constant has no density.
        axes.axvline(typical[0, i])
    else:
        marginal.plot(ax=axes, samples=shown[:, i])
        axes.get_legend().remove()
    axes.set_xlabel(f"x[{i}]")
    _thin_ticks(axes)


def _pair(
    axes: Any, law: MultivariateDistribution, pair: list[int], shown: Array, typical: Array, style: Any
) -> Any:
    points, usual = shown[:, pair], {"s": 6, "alpha": 0.4, "linewidths": 0}
    if typical.dtype.kind == "i":
        # Counts repeat, so each gets one disc with an area in proportion.
        points, repeats = np.unique(points, axis=0, return_counts=True)
        usual |= {"s": 3 + 80 * repeats / repeats.max(initial=1), "alpha": 0.7}
        axes.locator_params(integer=True)
    aliases = import_extra("matplotlib.collections", "plot").PathCollection
    normalize = import_extra("matplotlib.cbook", "plot").normalize_kwargs
    axes.scatter(*points.T, **normalize(usual, aliases) | normalize(style, aliases))
    sides = [_side(axes, name, typical[:, i]) for name, i in zip("xy", pair, strict=True)]
    if (at_draws := law._pair_log_density(pair[0], pair[1], typical[:, pair])) is not None:
        levels = np.quantile(at_draws, 1 - _CONTOURS, method="nearest")
        heights: Any = law._pair_log_density(pair[0], pair[1], np.stack(np.meshgrid(*sides), axis=-1))
        # A flat density has no contours.
        if np.isfinite(levels).all() and np.diff(levels).min() > 1e-9:
            heights = np.ma.masked_invalid(heights)
            axes.contour(*sides, heights, levels, colors="0.2", linewidths=1, linestyles="solid")
    axes.set(xlabel=f"x[{pair[0]}]", ylabel=f"x[{pair[1]}]")
    _thin_ticks(axes)
    return axes


def _side(axes: Any, name: str, draws: Array) -> Array:
    """Return a grid over one coordinate. If far draws would squash its body, the axis turns logarithmic."""
    ordered = np.sort(draws.astype(float).clip(-1e300, 1e300))
    tail = ordered.size // 50
    low, start, end, high = ordered[[0, tail, ~tail, -1]]
    if high - low > 5 * (end - start) > 0 and getattr(axes, f"get_{name}scale")() == "linear":
        getattr(axes, f"set_{name}scale")("symlog", linthresh=max(abs(start), abs(end)), linscale=3)
    return np.union1d(np.linspace(start, end, 100), np.linspace(low, high, 50))


def _thin_ticks(axes: Any) -> None:
    """Leave three on an axis that turns logarithmic, since a panel has no room for a label at each decade."""
    for axis in axes.xaxis, axes.yaxis:
        if axis.get_scale() == "symlog":
            power = 10 ** np.ceil(np.log10(axis.get_transform().linthresh))
            axis.set_major_locator(import_extra("matplotlib.ticker", "plot").FixedLocator([-power, 0, power]))
