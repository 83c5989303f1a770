"""Draws a fit over its data."""

from __future__ import annotations

import weakref
from typing import Any, NamedTuple

import attrs
import numpy as np

from distlib.checking.empirical import Empirical, collapse_of, estimate
from distlib.checking.marginal import Marginal
from distlib.checking.records import Records, kept_rows
from distlib.checking.residuals import plot_residuals
from distlib.checking.styles import DIAGONAL, FAINT, MOST_MARKS, Style, thinned
from distlib.core.arrays import Array
from distlib.core.extras import import_extra
from distlib.dispatch.intake import to_host
from distlib.dispatch.warnings import warn
from distlib.fitting.intervals import normal_reach
from distlib.fitting.prediction import RegressionFit
from distlib.fitting.result import Fit, Method
from distlib.fitting.source import Source
from distlib.flat.chunks import computing_on
from distlib.model import atom_plots

_MOST_BARS, _BAND_POINTS = 60, 50


class _Layer(NamedTuple):
    """One fit on a figure, with all that is needed to draw it again."""

    fit: Fit[Any]
    data: Records
    values: Array
    style: Style
    confidence: float | None
    title: str | None
    artists: weakref.WeakSet[Any]


# By the first panel. A later fit may need another scale, on which the bars and the densities differ.
_LAYERS: weakref.WeakKeyDictionary[Any, list[_Layer]] = weakref.WeakKeyDictionary()


def plot(source: Source, fit: Fit[Any], axes: Any, label: str | None, confidence: float | None) -> Any:
    """Draw the three panels for one fit."""
    if confidence is not None and not (isinstance(confidence, float | np.floating) and 0 < confidence < 1):
        raise ValueError(f"confidence must be a number above 0 and below 1, got {confidence!r}")
    pyplot = import_extra("matplotlib.pyplot", "plot")
    if axes is None:
        axes = pyplot.subplots(1, 3, figsize=(12, 3.8), layout="constrained")[1]
    if np.size(axes) != 3:
        raise ValueError(f"axes must be three matplotlib axes, got {axes!r}")
    panels, place = np.ravel(axes), fit._places.reshape(1)
    with computing_on("cpu"):
        data, values = Records.of(source.model, kept_rows(source, place[0])), source.solution(place).values
        style = Style.next_on(panels[1], fit._name, label)
        if isinstance(fit, RegressionFit):
            plot_residuals(panels, data, values, style, confidence)
            return axes
        title = "within the truncation" if data.is_truncated else None
        if collapse := collapse_of(data):
            cause, start = collapse
            if start > -np.inf:
                data, title = data.picked(data.low[0] >= start), f"given survival to {start:.6g}"
                cause += f". The plot begins at {start:.6g}, from where it stays filled"
            warn(f"the data's estimate {cause}", RuntimeWarning)
    layers = _LAYERS.get(panels[0], []) if style.number else []
    _LAYERS[panels[0]] = layers = [
        *layers,
        _Layer(fit, data, values, style, confidence, title, weakref.WeakSet()),
    ]
    is_log = _suits_logarithms([layer.data for layer in layers])
    is_redrawn = len(layers) > 1 and is_log != (panels[0].get_xscale() == "log")
    if is_redrawn:
        _erase(panels, layers)
    for layer in layers if is_redrawn else layers[-1:]:
        before = _artists(panels)
        _draw(panels, layer, is_log)
        layer.artists.update(_artists(panels) - before)
    for panel in panels[0], panels[2]:
        panel.legend(title=title, fontsize="small")
    return axes


def _suits_logarithms(groups: list[Records]) -> bool:
    """Return whether all are positive amounts, but for extra zeros, and some span far."""
    spans = []
    for data in groups:
        x, upper = np.broadcast_arrays(data.x, data.upper)
        is_amount = (upper > 0) & ((x > 0) | (x == -np.inf)) | (data.has_atom & (upper == 0))
        seen = _seen(data, True)
        if data.model.is_discrete or data.model.period or not (is_amount.all() and seen.size):
            return False
        spans.append((np.median(seen), seen.max()))
    medians, greatest = np.transpose(spans)
    return bool(greatest.max() > 20 * medians.min())


def _seen(data: Records, is_log: bool) -> Array:
    """Return the observations' ends that a scale can show."""
    seen = np.append(data.x, data.upper)
    return seen[np.isfinite(seen) & ((seen > 0) | (not is_log))]


def _artists(panels: Any) -> set[Any]:
    return {
        x for own in panels for x in (*own.lines, *own.patches, *own.collections, *own.texts, *own.child_axes)
    }


def _erase(panels: Any, layers: list[_Layer]) -> None:
    for artist in _artists(panels) & {x for layer in layers for x in layer.artists}:
        artist.remove()
    for panel in panels:
        panel.set(xscale="linear", yscale="linear")
        panel.relim()
        panel.autoscale()


def _draw(panels: Any, layer: _Layer, is_log: bool) -> None:
    fit, data, values, style, confidence, *_ = layer
    with computing_on("cpu"):
        law, grid = _over_data(panels, data, values, style, is_log)
    if confidence is not None:
        grid = grid[np.unique(np.linspace(0, grid.size - 1, _BAND_POINTS).round().astype(int))]
        low, high = _band(fit._source, fit, data, law, grid, confidence)
        step = "post" if law.model.is_discrete and (np.diff(grid) == 1).all() else None
        name = style.named(f"{100 * confidence:g}% band")
        panels[2].fill_between(
            grid, low, high, step=step, color=style.color, alpha=FAINT, linewidth=0, label=name
        )
    for panel in () if is_log else panels:
        # Labels of six digits would run into one another.
        panel.ticklabel_format(scilimits=(-3, 4), useMathText=True)


def _over_data(
    panels: Any, data: Records, values: Array, style: Style, is_log: bool
) -> tuple[Marginal, Array]:
    """Draw the panels, and return the law that they show and the points at which they do."""
    model, span = data.model, np.array([data.low.min(), data.high.max()])
    if model.period:
        x, upper, span = _in_one_turn(data.x, data.upper, span, model.period)
        data = data._replace(x=x, upper=upper)
    law, steps = Marginal.of(data, values, span), estimate(data)
    if not model.period:
        each = model.law(law.values)
        span = np.array(
            [np.min(each.support_lower_bound) - model.is_discrete, np.max(each.support_upper_bound)]
        )
    starts, ends = (x.clip(max(span[0], law.low), min(span[1], law.high)) for x in (steps.start, steps.end))
    steps = attrs.evolve(steps, start=starts, end=ends)
    seen = _seen(data, is_log)
    first, last = seen.min(), seen.max()
    grid = (np.geomspace if is_log else np.linspace)(first, last, 400)
    grid = np.unique(grid.round()) if model.is_discrete else grid
    _density(panels[0], law, steps, grid, is_log, style, data)
    _quantiles(panels[1], law, steps, grid, is_log, style)
    _survival(panels[2], law, steps, grid, is_log, style)
    return law, grid


def _band(
    source: Source, fit: Fit[Any], data: Records, law: Marginal, grid: Array, confidence: float
) -> list[Array]:
    """Return the interval of the survival function at each point."""
    if data.model.period or "exposure" in data.known or fit._kept_axis is not None:
        # The curve is then no function of the fit's law, so take the delta method on its log odds.
        found = source.solution(fit._places.reshape(1))

        def log_odds(step: Array) -> Array:
            moved = Marginal.of(data, found.values + step, np.array([law.low, law.high]))
            return np.log(moved.mass(grid, np.inf)) - np.log(moved.mass(-np.inf, grid))

        with computing_on("cpu"):
            slopes = [(log_odds(1e-3 * x) - log_odds(-1e-3 * x)) / 2e-3 for x in found.root[0].T]
            reach = normal_reach(confidence) * np.nan_to_num(np.hypot.reduce(slopes, 0, initial=0))
            return [1 / (1 + np.exp(x - log_odds(0))) for x in (reach, -reach)]

    def survival(own: Any) -> Array:
        if not data.is_truncated:
            return own.sf(grid)
        return np.exp(own.log_probability(grid, law.high) - own.log_probability(law.low, law.high))

    method: Method = "profile" if source.is_quick else "wald"
    return [to_host(x) for x in fit.interval(confidence, survival, method)]


def _in_one_turn(x: Array, upper: Array, window: Array, period: float) -> tuple[Array, Array, Array]:
    """Return angles and arcs within the window, or else the turn from the least angle, and that span."""
    start = window[0] if np.isfinite(window[0]) else np.append(x[x > -np.inf], upper).min()
    shift = np.where((x < start) | (x > start + period), np.floor((x - start) / period) * period, 0)
    shift = np.where(np.isfinite(shift), shift, 0)
    return x - shift, upper - shift, np.array([start, min(window[1], start + period)])


def _below(x: Array, steps: Empirical) -> Array:
    """Return the data's probability up to x, with that of a bounded interval spread evenly over it."""
    place = np.searchsorted(steps.end, x, "right")
    start, end, own = (np.append(a, 0)[place] for a in (steps.start, steps.end, steps.mass))
    share = np.where(start == -np.inf, 1, np.nan_to_num((x - start) / (end - start)).clip(0, 1))
    return np.append(0, np.cumsum(steps.mass))[place] + own * share


def _density(
    panel: Any, law: Marginal, steps: Empirical, grid: Array, is_log: bool, style: Style, data: Records
) -> None:
    zeros = (steps.start == 0) & (steps.end == 0) & data.has_atom
    share, steps = steps.mass[zeros].sum(), attrs.evolve(steps, mass=np.where(zeros, 0, steps.mass))
    if law.model.is_discrete:
        # Zero may hold far more than its neighbours, so it has a bar to itself.
        edges = np.append(np.linspace(grid[0] - 1, grid[-1], _MOST_BARS + 1).round(), [-1, 0])
        edges = np.unique(edges.clip(grid[0] - 1, grid[-1]))
    else:
        bars = int(np.clip(2 * data.x.size ** (1 / 3), 5, _MOST_BARS))
        edges = (np.geomspace if is_log else np.linspace)(grid[0], grid[-1], bars + 1)
        edges[0] = np.nextafter(edges[0], -np.inf)
        if (steps.start < steps.end)[~zeros].all() and (
            bins := np.unique(_seen(data, is_log))
        ).size <= _MOST_BARS:
            # Grouped data say nothing of what lies within a bin.
            edges = bins if bins.size > 1 else edges
    # On a logarithmic axis, areas are probabilities if the density is that of the logarithm.
    widths = np.diff(np.log(edges) if is_log else edges)
    heights = np.diff(_below(edges, steps)) / widths
    # Bars that overlap another fit's keep an outline of their own.
    colors = {"facecolor": (style.color, FAINT), "edgecolor": (style.color, 0.6), "linewidth": 0.8}
    panel.stairs(heights, edges + law.model.is_discrete / 2, fill=True, label=style.named("data"), **colors)
    if law.model.is_discrete:
        # A bar of several counts shows their mean mass, and so must the curve.
        panel.plot(
            (edges[:-1] + edges[1:] + 1) / 2, law.mass(edges[:-1], edges[1:]) / widths, ".-", **style.curve
        )
    else:
        curve = np.where(zeros.any() & (grid == 0), np.nan, law.density(grid) * (grid if is_log else 1))
        (line,) = panel.plot(grid, curve, **style.curve)
        if zeros.any() and is_log:
            # Zero has no place on this axis.
            shares = f"P(X = 0) is {law.density(np.zeros(1))[0]:.3g},\nin the data {share:.3g}"
            panel.plot([], [], " ", label=style.named(shares))
        elif zeros.any():
            panel.vlines(
                0,
                0,
                share,
                color=style.color,
                alpha=FAINT,
                linewidth=8,
                transform=panel.get_xaxis_transform(),
            )
            atom_plots.stems(panel, np.zeros(1), law.density(np.zeros(1)), "P(X = x)", line)
    label = "P(X = x)" if law.model.is_discrete else "density of log x" if is_log else "density"
    panel.set(xlabel="x", ylabel=label, xscale="log" if is_log else "linear")


def _quantiles(panel: Any, law: Marginal, steps: Empirical, grid: Array, is_log: bool, style: Style) -> None:
    starts, ends, mass = steps.start, steps.end, steps.mass
    # Within an interval the data give no quantile, but at its upper end they do.
    levels = np.cumsum(mass) - np.where(starts == ends, mass / 2, 0)
    is_shown = np.isfinite(ends) & (mass > 1e-9) & (levels < 1 - 1e-9) & ((ends > 0) | (not is_log))
    levels, values = thinned(
        levels[is_shown], ends[is_shown], most=MOST_MARKS // (1 + law.log_weights.size // 32)
    )
    expected = law.quantiles(levels, grid)
    panel.plot(expected, values, **style.marks)
    panel.plot(expected, expected, **DIAGONAL)
    scale = "log" if is_log else "linear"
    panel.set(xlabel="the fit's quantile", ylabel="the data's quantile", xscale=scale, yscale=scale)


def _survival(panel: Any, law: Marginal, steps: Empirical, grid: Array, is_log: bool, style: Style) -> None:
    (x,) = thinned(np.unique(np.concatenate([steps.start, steps.end, grid[[0, -1]]]).clip(grid[0], grid[-1])))
    x = np.stack([np.nextafter(x, -np.inf), x], 1).ravel()
    surviving = 1 - _below(x, steps)
    surviving = np.where(surviving > 1e-12, surviving, np.nan if is_log else 0)
    panel.plot(x, surviving, color=style.dark, linewidth=1, zorder=3, label=style.named(steps.method))
    drawstyle = "steps-post" if law.model.is_discrete else "default"
    panel.plot(grid, law.mass(grid, np.inf), drawstyle=drawstyle, **style.curve)
    scale = "log" if is_log else "linear"
    panel.set(xlabel="x", ylabel="P(X > x)", xscale=scale, yscale=scale)
    if is_log:
        # A tail that is far too light would squash the data's curve.
        least = np.nanmin(surviving) / 30
        panel.set_ylim(min(least, panel.get_ylim()[0]) if style.number else least, 1.5)
