"""Draws a fit over its data."""

from __future__ import annotations

from typing import Any

import numpy as np

from distlib.core.arrays import Array
from distlib.core.extras import import_extra
from distlib.fitting.arguments import Arguments, with_mask
from distlib.fitting.batches import group_of
from distlib.fitting.marginal import Marginal
from distlib.fitting.models import Model
from distlib.fitting.nonparametric import masses, suits_kaplan_meier
from distlib.fitting.observations import observed
from distlib.flat.chunks import computing_on
from distlib.model import atom_plots

_DATA_COLOR, _BAR_COLOR = "0.25", "0.82"
_MOST_MARKS, _MOST_BARS = 2000, 60


def plot(model: Model, given: Arguments, estimates: Array, name: str, axes: Any) -> Any:
    """Draw the three panels for one fit's data."""
    pyplot = import_extra("matplotlib.pyplot", "plot")
    if axes is None:
        axes = pyplot.subplots(1, 3, figsize=(12, 3.8), layout="constrained")[1]
    if np.size(axes) != 3:
        raise ValueError(f"axes must be three matplotlib axes, got {axes!r}")
    with computing_on("cpu"):
        given = given.each(lambda x: with_mask(x, "data"))
        data = group_of(observed(given, model, "cpu"), given, (...,))
        arrays = (
            (data.x, 0),
            (data.upper, data.x),
            (data.weights, 1),
            (data.low, -np.inf),
            (data.high, np.inf),
        )
        is_kept = np.broadcast_to(data.kept(np.ones((1, 1)), 0) > 0, data.x.shape)

        def column(x: Array) -> Array:
            return np.broadcast_to(x, data.x.shape)[is_kept].astype(float)

        x, upper, weights, low, high = (column(default if x is None else x) for x, default in arrays)
        free = dict(zip((name for name in model.domains if name not in data.known), estimates, strict=True))
        values = {name: column(x) for name, x in (free | data.known).items()}
        span = np.array([low.min(), high.max()])
        if model.period:
            x, upper, span = _in_one_turn(x, upper, span, model.period)
        law = Marginal.of(model, values, weights, np.array([low, high]), span)
        starts, ends, mass = masses(
            x, upper, weights, np.nextafter(low, low if model.is_discrete else -np.inf), high
        )
        if not model.period:
            each = model.law(law.values)
            span = np.array(
                [np.min(each.support_lower_bound) - model.is_discrete, np.max(each.support_upper_bound)]
            )
        starts, ends = (x.clip(max(span[0], law.low), min(span[1], law.high)) for x in (starts, ends))
        seen = np.concatenate([x, upper])
        seen = seen[np.isfinite(seen)]
        first, last = seen.min(), seen.max()
        is_log = not model.is_discrete and first > 0 and last > 20 * np.median(seen)
        grid = (np.geomspace if is_log else np.linspace)(first, last, 400)
        grid = np.unique(grid.round()) if model.is_discrete else grid
        panels = np.ravel(axes)
        _density(panels[0], law, name, grid, starts, ends, mass, is_log, x.size)
        _quantiles(panels[1], law, grid, starts, ends, mass, is_log)
        _survival(panels[2], law, name, grid, starts, ends, mass, is_log)
    panels[2].lines[0].set_label("Kaplan-Meier" if suits_kaplan_meier(x, upper, high) else "Turnbull")
    for panel in panels[0], panels[2]:
        panel.legend(title=None if data.low is None else "within the truncation")
    return axes


def _in_one_turn(x: Array, upper: Array, window: Array, period: float) -> tuple[Array, Array, Array]:
    """Return angles and arcs within the window, or else the turn from the least angle, and that span."""
    start = window[0] if np.isfinite(window[0]) else np.append(x[x > -np.inf], upper).min()
    shift = np.where((x < start) | (x > start + period), np.floor((x - start) / period) * period, 0)
    shift = np.where(np.isfinite(shift), shift, 0)
    return x - shift, upper - shift, np.array([start, min(window[1], start + period)])


def _below(x: Array, starts: Array, ends: Array, mass: Array) -> Array:
    """Return the data's probability up to x, with that of a bounded interval spread evenly over it."""
    place = np.searchsorted(ends, x, "right")
    start, end, own = (np.append(a, 0)[place] for a in (starts, ends, mass))
    share = np.where(start == -np.inf, 1, np.nan_to_num((x - start) / (end - start)).clip(0, 1))
    return np.append(0, np.cumsum(mass))[place] + own * share


def _density(
    panel: Any,
    law: Marginal,
    name: str,
    grid: Array,
    starts: Array,
    ends: Array,
    mass: Array,
    is_log: bool,
    count: int,
) -> None:
    zeros = (
        (starts == 0) & (ends == 0) & ("zero_probability" in law.model.domains) & (not law.model.is_discrete)
    )
    share, mass = mass[zeros].sum(), np.where(zeros, 0, mass)
    if law.model.is_discrete:
        # Zero may hold far more than its neighbours, so it has a bar to itself.
        edges = np.append(np.linspace(grid[0] - 1, grid[-1], _MOST_BARS + 1).round(), [-1, 0])
        edges = np.unique(edges.clip(grid[0] - 1, grid[-1]))
    else:
        bars = int(np.clip(2 * count ** (1 / 3), 5, _MOST_BARS))
        edges = (np.geomspace if is_log else np.linspace)(grid[0], grid[-1], bars + 1)
        edges[0] = np.nextafter(edges[0], -np.inf)
    # On a logarithmic axis, areas are probabilities if the density is that of the logarithm.
    widths = np.diff(np.log(edges) if is_log else edges)
    heights = np.diff(_below(edges, starts, ends, mass)) / widths
    panel.stairs(heights, edges + law.model.is_discrete / 2, fill=True, color=_BAR_COLOR, label="data")
    if law.model.is_discrete:
        # A bar of several counts shows their mean mass, and so must the curve.
        panel.plot(
            (edges[:-1] + edges[1:] + 1) / 2, law.mass(edges[:-1], edges[1:]) / widths, ".-", label=name
        )
    else:
        curve = np.where(zeros.any() & (grid == 0), np.nan, law.density(grid) * (grid if is_log else 1))
        (line,) = panel.plot(grid, curve, label=name)
        if zeros.any():
            panel.vlines(0, 0, share, color=_BAR_COLOR, linewidth=8, transform=panel.get_xaxis_transform())
            atom_plots.stems(panel, np.zeros(1), law.density(np.zeros(1)), "P(X = x)", line)
    label = "P(X = x)" if law.model.is_discrete else "density of log x" if is_log else "density"
    panel.set(xlabel="x", ylabel=label, xscale="log" if is_log else "linear")


def _quantiles(
    panel: Any, law: Marginal, grid: Array, starts: Array, ends: Array, mass: Array, is_log: bool
) -> None:
    # Within an interval the data give no quantile, but at its upper end they do.
    levels = np.cumsum(mass) - np.where(starts == ends, mass / 2, 0)
    is_shown = np.isfinite(ends) & (mass > 1e-9) & (levels < 1 - 1e-9)
    levels, values = _thinned(
        levels[is_shown], ends[is_shown], most=_MOST_MARKS // (1 + law.log_weights.size // 32)
    )
    expected = law.quantiles(levels, grid)
    panel.plot(expected, values, ".", color=_DATA_COLOR)
    panel.plot(expected, expected, zorder=0)
    scale = "log" if is_log else "linear"
    panel.set(xlabel="the fit's quantile", ylabel="the data's quantile", xscale=scale, yscale=scale)


def _survival(
    panel: Any,
    law: Marginal,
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
    panel.plot(
        grid,
        law.mass(grid, np.inf),
        drawstyle="steps-post" if law.model.is_discrete else "default",
        label=name,
    )
    scale = "log" if is_log else "linear"
    panel.set(xlabel="x", ylabel="P(X > x)", xscale=scale, yscale=scale)


def _thinned(*columns: Array, most: int = _MOST_MARKS) -> tuple[Array, ...]:
    """Keep each of the outermost entries, and enough of those between."""
    if (size := columns[0].size) <= most:
        return columns
    ranks = np.geomspace(1, size, most // 2).astype(int) - 1
    return tuple(x[np.union1d(ranks, size - 1 - ranks)] for x in columns)
