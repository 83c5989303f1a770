"""Draws a fit over its data."""

from __future__ import annotations

from typing import Any

import numpy as np

from distlib.core.arrays import Array, is_lazy
from distlib.core.extras import import_extra
from distlib.derived.mixture import MixtureDistribution
from distlib.fitting.arguments import Arguments
from distlib.fitting.batches import group_of
from distlib.fitting.models import Model
from distlib.fitting.nonparametric import masses, suits_kaplan_meier
from distlib.fitting.observations import Observations, observed
from distlib.flat.chunks import computing_on
from distlib.model.univariate import UnivariateDistribution

_DATA_COLOR, _BAR_COLOR = "0.25", "0.82"
_MOST_LAWS, _MOST_MARKS, _MOST_BARS = 40, 2000, 60


def plot(model: Model, given: Arguments, estimates: Array, name: str, axes: Any) -> Any:
    """Draw the three panels for one fit's data."""
    pyplot = import_extra("matplotlib.pyplot", "plot")
    if axes is None:
        axes = pyplot.subplots(1, 3, figsize=(12, 3.8), layout="constrained")[1]
    if np.size(axes) != 3:
        raise ValueError(f"axes must be three matplotlib axes, got {axes!r}")
    with computing_on("cpu"):
        given = given.each(lambda x: x.compute() if is_lazy(x) else x)
        data = group_of(observed(given, model, "cpu"), given, (...,))
        columns = [
            np.broadcast_to(default if x is None else x, data.x.shape)[0].astype(float)
            for x, default in (
                (data.x, 0),
                (data.upper, data.x),
                (data.weights, 1),
                (data.low, -np.inf),
                (data.high, np.inf),
            )
        ]
        x, upper, weights, low, high = (column[columns[2] > 0] for column in columns)
        starts, ends, mass = masses(
            x, upper, weights, np.nextafter(low, low if model.is_discrete else -np.inf), high
        )
        law = _law_of_the_data(model, data, estimates)
        if data.low is not None:
            law = law.truncate(low.min() + model.is_discrete, high.max())
        starts, ends = (
            np.maximum(starts, law.support_lower_bound - model.is_discrete),
            np.minimum(ends, law.support_upper_bound),
        )
        seen = np.concatenate([x, upper])
        seen = seen[np.isfinite(seen)]
        first, last = seen.min(), seen.max()
        is_log = not model.is_discrete and first > 0 and last > 20 * np.median(seen)
        grid = (np.geomspace if is_log else np.linspace)(first, last, 400)
        grid = np.unique(grid.round()) if model.is_discrete else grid
        panels = np.ravel(axes)
        _density(panels[0], law, name, grid, starts, ends, mass, is_log, x.size)
        _quantiles(panels[1], law, starts, ends, mass, is_log)
        _survival(panels[2], law, name, grid, starts, ends, mass, is_log)
    panels[2].lines[0].set_label("Kaplan-Meier" if suits_kaplan_meier(x, upper, high) else "Turnbull")
    for panel in panels[0], panels[2]:
        panel.legend(title=None if data.low is None else "within the truncation")
    return axes


def _law_of_the_data(model: Model, data: Observations, estimates: Array) -> UnivariateDistribution:
    """Return the fitted law. Where that differs by observation, mix the laws of an even selection of them."""
    free = dict(zip((name for name in model.domains if name not in data.known), estimates, strict=True))
    known = data.thinned(_MOST_LAWS)
    weights = np.broadcast_to(1.0 if known.weights is None else known.weights, known.x.shape)[0]
    places = np.flatnonzero(weights) if any(x.shape[1] > 1 for x in data.known.values()) else [0]
    laws = [model.law(free | {name: x[0, i % x.shape[1]] for name, x in known.known.items()}) for i in places]
    return laws[0] if len(laws) == 1 else MixtureDistribution(components=laws, weights=weights[places])


def _below(x: Array, starts: Array, ends: Array, mass: Array) -> Array:
    """Return the data's probability up to x, with that of a bounded interval spread evenly over it."""
    place = np.searchsorted(ends, x, "right")
    start, end, own = (np.append(a, 0)[place] for a in (starts, ends, mass))
    share = np.where(start == -np.inf, 1, np.nan_to_num((x - start) / (end - start)).clip(0, 1))
    return np.append(0, np.cumsum(mass))[place] + own * share


def _density(
    panel: Any,
    law: UnivariateDistribution,
    name: str,
    grid: Array,
    starts: Array,
    ends: Array,
    mass: Array,
    is_log: bool,
    count: int,
) -> None:
    if law._is_discrete:
        edges = np.unique(np.linspace(grid[0] - 1, grid[-1], _MOST_BARS + 1).round())
    else:
        bars = int(np.clip(2 * count ** (1 / 3), 5, _MOST_BARS))
        edges = (np.geomspace if is_log else np.linspace)(grid[0], grid[-1], bars + 1)
        edges[0] = np.nextafter(edges[0], -np.inf)
    # On a logarithmic axis, areas are probabilities if the density is that of the logarithm.
    widths = np.diff(np.log(edges) if is_log else edges)
    heights = np.diff(_below(edges, starts, ends, mass)) / widths
    panel.stairs(heights, edges + law._is_discrete / 2, fill=True, color=_BAR_COLOR, label="data")
    style = ".-" if law._is_discrete and grid.size <= _MOST_BARS else "-"
    panel.plot(grid, law.density(grid) * (grid if is_log else 1), style, label=name)
    label = "P(X = x)" if law._is_discrete else "density of log x" if is_log else "density"
    panel.set(xlabel="x", ylabel=label, xscale="log" if is_log else "linear")


def _quantiles(
    panel: Any, law: UnivariateDistribution, starts: Array, ends: Array, mass: Array, is_log: bool
) -> None:
    # Within an interval the data give no quantile, but at its upper end they do.
    levels = np.cumsum(mass) - np.where(starts == ends, mass / 2, 0)
    is_shown = np.isfinite(ends) & (mass > 1e-9) & (levels < 1 - 1e-9)
    levels, values = _thinned(levels[is_shown], ends[is_shown])
    expected = law.ppf(levels)
    panel.plot(expected, values, ".", color=_DATA_COLOR)
    panel.plot(expected, expected, zorder=0)
    scale = "log" if is_log else "linear"
    panel.set(xlabel="the fit's quantile", ylabel="the data's quantile", xscale=scale, yscale=scale)


def _survival(
    panel: Any,
    law: UnivariateDistribution,
    name: str,
    grid: Array,
    starts: Array,
    ends: Array,
    mass: Array,
    is_log: bool,
) -> None:
    (steps,) = _thinned(np.unique(np.concatenate([starts, ends, grid[[0, -1]]]).clip(grid[0], grid[-1])))
    steps = np.stack([np.nextafter(steps, -np.inf), steps], 1).ravel()
    surviving = 1 - _below(steps, starts, ends, mass)
    panel.plot(
        steps, np.where(surviving > 1e-12, surviving, np.nan if is_log else 0), color=_DATA_COLOR, linewidth=1
    )
    panel.plot(grid, law.sf(grid), drawstyle="steps-post" if law._is_discrete else "default", label=name)
    scale = "log" if is_log else "linear"
    panel.set(xlabel="x", ylabel="P(X > x)", xscale=scale, yscale=scale)


def _thinned(*columns: Array) -> tuple[Array, ...]:
    """Keep each of the outermost entries, and enough of those between."""
    if (size := columns[0].size) <= _MOST_MARKS:
        return columns
    ranks = np.geomspace(1, size, _MOST_MARKS // 2).astype(int) - 1
    return tuple(x[np.union1d(ranks, size - 1 - ranks)] for x in columns)
