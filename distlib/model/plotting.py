"""Draws a distribution with matplotlib."""

import math
import re
import textwrap
from typing import TYPE_CHECKING, Any

import numpy as np

from distlib.core.arrays import Array
from distlib.core.extras import import_extra
from distlib.dispatch.intake import as_operand, to_host
from distlib.model import atom_plots
from distlib.model.discrete import DiscreteDistribution
from distlib.parameters.tree import rebuilt

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from distlib.model.univariate import UnivariateDistribution

_CURVES = {
    "density": ("pdf", "density"),
    "cumulative": ("cdf", "P(X ≤ x)"),
    "survival": ("sf", "P(X > x)"),
    "hazard": ("hazard", "hazard"),
}
_MASSES = {"density": "P(X = x)", "hazard": "P(X = x | X ≥ x)"}
_MOST_LAWS = 10
_MOST_STEMS = 80
_SAMPLE_COLOR = "0.82"


def plot(
    law: "UnivariateDistribution",
    kind: str,
    ax: "Axes | None",
    samples: Any,
    scales: tuple[str | None, str | None],
    style: dict[str, Any],
) -> "Axes":
    """Do the work of `UnivariateDistribution.plot`."""
    _check(law, kind, samples, scales)
    pyplot = import_extra("matplotlib.pyplot", "plot")
    style = import_extra("matplotlib.cbook", "plot").normalize_kwargs(style, pyplot.Line2D)
    on_host = rebuilt(law._settled(), lambda value, _: to_host(value))
    laws = [on_host._at_index(index) for index in np.ndindex(law.batch_shape)]
    ordered = None if samples is None else _ordered(law, samples)
    axes: Axes = ax or pyplot.gca()
    axes.set(**{name: scale for name, scale in zip(("xscale", "yscale"), scales, strict=True) if scale})
    if ordered is not None:
        _refuse_hidden(axes, kind, ordered)
    if kind == "qq":
        _quantiles(axes, laws[0], ordered, style)
    else:
        _curves(axes, kind, laws, ordered, style, may_rescale=scales[0] is None)
    if axes.get_legend_handles_labels()[0]:
        axes.legend()
    return axes


def _check(
    law: "UnivariateDistribution", kind: str, samples: Any, scales: tuple[str | None, str | None]
) -> None:
    if kind not in (kinds := (*_CURVES, "qq")):
        raise ValueError(f"kind must be one of {', '.join(map(repr, kinds))}, got {kind!r}")
    if kind == "qq" and samples is None:
        raise ValueError("a 'qq' plot needs samples")
    for name, scale in zip(("xscale", "yscale"), scales, strict=True):
        if scale not in (None, "linear", "log"):
            raise ValueError(f"{name} must be 'linear' or 'log', got {scale!r}")
    if not 1 <= math.prod(law.batch_shape) <= (_MOST_LAWS if samples is None else 1):
        raise ValueError(
            f"plot takes 1 to {_MOST_LAWS} laws, or one with samples, got the batch shape {law.batch_shape}"
        )


def _ordered(law: "UnivariateDistribution", samples: Any) -> Array:
    drawn = law.sample((samples, *law.batch_shape)) if isinstance(samples, int | np.integer) else samples
    values = np.ravel(to_host(as_operand(drawn, "samples"))).astype(float)
    return np.sort(values[~np.isnan(values)])


def _refuse_hidden(axes: "Axes", kind: str, ordered: Array) -> None:
    if (
        (axes.get_yscale() if kind == "qq" else axes.get_xscale()) == "log"
        and ordered.size
        and ordered[0] <= 0
    ):
        raise ValueError(f"samples must be positive on a log scale, got {ordered[0].item()!r}")


def _label(law: "UnivariateDistribution") -> str:
    text = repr(law).replace("Distribution", "")
    rounded = re.sub(r"\d+\.\d+(e[-+]?\d+)?", lambda number: f"{float(number[0]):.4g}", text)
    return textwrap.fill(rounded, 44, break_long_words=False)


def _quantiles(axes: "Axes", law: "UnivariateDistribution", ordered: Array, style: dict[str, Any]) -> None:
    expected = law.ppf((np.arange(ordered.size) + 0.5) / ordered.size)
    usual: dict[str, Any] = {"marker": ".", "linestyle": "none", "label": _label(law)}
    axes.plot(expected, ordered, **usual | style)
    axes.plot(expected, expected, color="0.5", linewidth=1, zorder=0)
    axes.set(xlabel="the law's quantile", ylabel="sample")


def _curves(
    axes: "Axes",
    kind: str,
    laws: list["UnivariateDistribution"],
    ordered: Array,
    style: dict[str, Any],
    may_rescale: bool,
) -> None:
    discrete, (function, label) = isinstance(laws[0], DiscreteDistribution), _CURVES[kind]
    atoms = _atoms(axes, laws)
    marks = [atom_plots.visible_atoms(law) if law._is_mixed else np.empty(0) for law in laws]
    is_all_atoms = all(
        x.size and law.probability(x).sum() > 0.998 for law, x in zip(laws, marks, strict=True)
    )
    marks = [x[x > 0] if axes.get_xscale() == "log" else x for x in marks]
    if is_all_atoms and marks[0].size:
        discrete, atoms, marks = True, np.unique(np.concatenate(marks)), [x[:0] for x in marks]
    elif atoms is None and (atoms := _lattice_atoms(axes, laws, ordered)) is not None:
        discrete, marks = True, [x[:0] for x in marks]
    low, high = body = _body(axes, laws) if atoms is None else (atoms[0], atoms[-1])
    if (
        heavy := np.concatenate([x[law.probability(x) > 1e-3] for law, x in zip(laws, marks, strict=True)])
    ).size:
        low, high = body = min(low, heavy.min()), max(high, heavy.max())
        if low == high:
            low, high = body = low - (abs(low) or 1) / 2, high + (abs(high) or 1) / 2
    if ordered is not None and (finite := ordered[np.isfinite(ordered)]).size:
        low, high = min(low, finite[0]), max(high, finite[-1])
        if may_rescale and axes.get_xscale() == "linear" and high - low > 4 * (body[1] - body[0]) > 0:
            axes.set_xscale("symlog", linthresh=max(map(abs, body)), linscale=3)
            axes.locator_params(axis="x", numticks=4)
    if atoms is not None:
        x, half = atoms, (high - low) / 100 or abs(low) / 2 or 0.5
        edges = np.concatenate(
            [[max(low - half, low / 2) if low > 0 else low - half], x[:-1] / 2 + x[1:] / 2, [high + half]]
        )
    elif discrete:
        x = np.unique(_spread(axes, low, high, _MOST_STEMS).round())
        edges = np.concatenate([x[:1] - 0.5, np.floor((x[:-1] + x[1:]) / 2) + 0.5, x[-1:] + 0.5])
    else:
        x, edges = _spread(axes, low, high, 601), _spread(axes, low, high, 61)
    grid, has_masses = x, kind in ("density", "hazard")
    for one, own in zip(laws, marks, strict=True):
        own, stems = own[(own >= low) & (own <= high)], discrete and has_masses
        if one._is_mixed and has_masses and not discrete:
            y = atom_plots.curve_between(one, kind, x, own)
        else:
            y = getattr(one, function)(x := atom_plots.with_jumps(grid, own))
        usual: dict[str, Any] = {"marker": "o", "markersize": 4, "linestyle": "none"} if stems else {}
        usual |= {"drawstyle": "steps-post" if discrete and not stems else "default", "label": _label(one)}
        (line,) = axes.plot(x, y, **usual | style)
        if stems:
            axes.vlines(x, 0, y, color=line.get_color(), alpha=line.get_alpha(), linewidth=1)
        if own.size and has_masses:
            atom_plots.stems(axes, own, getattr(one, function)(own), _MASSES[kind], line)
        elif own.size:
            axes.plot(own, getattr(one, function)(own), "o", markersize=4, color=line.get_color())
    if ordered is not None:
        _samples(axes, kind, ordered, edges, body, discrete, atoms is not None, marks[0])
    if discrete and atoms is None and axes.get_xscale() == "linear":
        axes.locator_params(axis="x", integer=True)
    axes.set(xlabel="x", ylabel="P(X = x)" if discrete and kind == "density" else label)
    if axes.get_yscale() == "linear":
        axes.set_ylim(bottom=0, auto=None)


def _atoms(axes: "Axes", laws: list[Any]) -> Array:
    """Return the points of laws that list theirs, or as many as can be seen. Otherwise return None."""
    if not hasattr(laws[0], "_values_taken"):
        return None
    atoms = np.unique(np.concatenate([law._values_taken() for law in laws]))
    if axes.get_xscale() == "log":
        _positive_range(laws[0])
        atoms = atoms[atoms > 0]
    # Each of the outermost, and enough between.
    ranks = (
        np.concatenate([np.geomspace(1, atoms.size, 500), np.linspace(1, atoms.size, 1000)]).astype(int) - 1
    )
    return np.unique(atoms[np.concatenate([ranks, ~ranks])])


def _lattice_atoms(axes: "Axes", laws: list[Any], ordered: Array) -> Array:
    """Return the points of mixed laws that have only atoms. Otherwise return None."""
    atoms = atom_plots.lattice_atoms(laws, *_body(axes, laws)) if laws[0]._is_mixed else None
    if atoms is None or not atoms.size:
        return None
    # Bars of samples would stand above the stems, if many atoms were hidden behind those.
    return atoms if ordered is None or laws[0].probability(atoms).sum() > 0.9 else None


def _body(axes: "Axes", laws: list["UnivariateDistribution"]) -> tuple[float, float]:
    """Return the range with nearly all the mass, short of a heavy tail that would squash the rest."""
    is_log = axes.get_xscale() == "log"
    ends = [(_positive_range if is_log else _linear_range)(law) for law in laws]
    low, high = min(end[0] for end in ends), max(end[1] for end in ends)
    # Skipping counts would hide the shape of a law that has most of its mass on a few.
    if isinstance(laws[0], DiscreteDistribution) and not is_log:
        low, high = math.floor(low), math.ceil(high)
        if all(law.cdf(low + _MOST_STEMS - 1) >= 0.75 for law in laws):
            high = min(high, low + _MOST_STEMS - 1)
    return float(low), float(high)


def _linear_range(law: "UnivariateDistribution") -> tuple[float, float]:
    start, low, first, third, high, end = law.ppf([0, 0.0005, 0.25, 0.75, 0.9995, 1]).tolist()
    if law._is_mixed and 0 < (at_start := law.probability(start)) < 1:
        # An atom at the start says nothing of how far the rest is spread.
        third = law.isf((1 - at_start) / 4).item()
    if first < third:
        low, high = max(low, first - 5 * (third - first)), min(high, third + 5 * (third - first))
    near = (high - low) / 4
    return start if low - start <= near else low, end if end - high <= near else high


def _positive_range(law: "UnivariateDistribution") -> tuple[float, float]:
    if not (positive := law.sf(0)):
        raise ValueError(f"a log scale needs positive values, which {law!r} does not take")
    low, high = law.isf(positive * np.array([0.9995, 0.0005])).clip(1e-300, 1e300).tolist()
    return low, high


def _spread(axes: "Axes", low: float, high: float, count: int) -> Array:
    """Return points that look evenly spaced, from exactly `low` to exactly `high`."""
    scale = axes.xaxis.get_transform()
    start, end = scale.transform(np.array([low, high]))
    points = scale.inverted().transform(np.linspace(start, end, count))
    return np.concatenate([[low], points[1:-1].clip(low, high), [high]])


def _samples(
    axes: "Axes",
    kind: str,
    ordered: Array,
    edges: Array,
    body: tuple[float, float],
    discrete: bool,
    by_atom: bool,
    marks: Array,
) -> None:
    style: dict[str, Any] = {
        "fill": True,
        "color": _SAMPLE_COLOR,
        "zorder": 0,
        "label": f"{ordered.size:,} samples",
    }
    size = max(ordered.size, 1)
    if kind in ("density", "hazard"):
        below = np.append(np.searchsorted(ordered, edges[0]), np.searchsorted(ordered, edges[1:], "right"))
        exposure = size * np.diff(edges)
        if by_atom:
            exposure = size - below[:-1] * (kind == "hazard")
        elif kind == "hazard":
            # The length of each bin that the samples lived through. A count lives through its own unit.
            lived = np.append(0, np.cumsum(ordered.clip(edges[0], edges[-1]) + discrete / 2))
            exposure = (
                np.diff(lived[below]) - np.diff(below) * edges[:-1] + (size - below[1:]) * np.diff(edges)
            )
            # A rate among the last few would only be noise.
            exposure[size - below[:-1] < 20] = np.nan
        if marks.size:
            atom_plots.sample_stems(axes, kind, ordered, marks, _SAMPLE_COLOR)
            below = below - np.append(0, np.cumsum(np.isin(ordered, marks)))[below]
        with np.errstate(invalid="ignore", divide="ignore"):
            axes.stairs(np.diff(below) / exposure, edges, **style)
    else:
        # A step at each of the outermost samples, which a log scale shows one by one, and enough between.
        ranks = np.geomspace(1, size, 1000).astype(int) - 1
        steps = ordered[np.concatenate([ranks, ~ranks])[: 2000 * ordered.size]]
        edges = np.union1d(edges, steps[np.isfinite(steps)])
        below = np.searchsorted(ordered, edges[:-1], "right")
        axes.stairs((below if kind == "cumulative" else size - below) / size, edges, **style)
    # On their own, these would be too faint to see.
    if (far := ordered[np.isfinite(ordered) & ((ordered < body[0]) | (ordered > body[1]))]).size:
        axes.plot(
            far, np.full(far.size, 0.02), "|", color="0.5", transform=axes.get_xaxis_transform(), zorder=1
        )
