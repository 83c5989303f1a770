"""Draws the atoms of a mixed law.

A mass and a density have different units, and either may be a million times the other. So atoms are stems
on a scale of their own, from 0 to 1 at the right.
"""

import contextlib
from typing import TYPE_CHECKING, Any

import numpy as np

from distlib.core.arrays import Array
from distlib.flat.chunks import computing_on
from distlib.numerics.anchored import distinct_columns

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_STEMS, _MOST_NUMBERS, _LIGHTEST = 80, 4, 1e-4
_COLUMNS = 1000
_SCALE = "distlib atoms"


def visible_atoms(law: Any) -> Array:
    """Return the heaviest atoms of one law on the host, in order."""
    candidates = law.ppf(np.linspace(0, 1, 129))
    # Of a law that has too many to list, the quantiles find any that are heavy.
    with computing_on("cpu"), contextlib.suppress(ValueError):
        listed = distinct_columns(law._atoms(), 1)[0]
        candidates = listed if listed.size <= 2**14 else candidates
    candidates = np.unique(candidates[np.isfinite(candidates)])
    with computing_on("cpu"):
        masses = np.broadcast_to(law._mass(candidates).value(), candidates.shape)
    heaviest = np.argsort(-masses)[: min((masses >= _LIGHTEST).sum(), _MOST_STEMS)]
    return np.sort(candidates[heaviest])


def lattice_atoms(laws: list[Any], low: float, high: float) -> Array:
    """Return the atoms to be seen in a range, if the laws have only atoms and can list them. Or else None."""
    found = []
    with computing_on("cpu"), np.errstate(all="ignore"):
        if not all(law._has_only_listed_atoms for law in laws):
            return None
        for law in laws:
            x = distinct_columns(law._atoms(), 1)[0]
            x = x[(x >= low) & (x <= high)]
            masses = law._mass(x).value()
            x = x[np.argsort(-masses)[: (masses > _LIGHTEST * masses.max(initial=0)).sum()]]
            # The heaviest in a column of the picture hides the others there.
            columns = np.floor((x - low) / (high - low or 1) * _COLUMNS)
            found.append(x[np.unique(columns, return_index=True)[1]])
    return np.unique(np.concatenate(found))


def with_jumps(x: Array, atoms: Array) -> Array:
    """Return a curve's points, with one at each atom and one just before it."""
    held = atoms[(atoms >= x[0]) & (atoms <= x[-1])]
    return np.union1d(x, np.append(held, np.nextafter(held, -np.inf)))


def curve_between(law: Any, kind: str, x: Array, atoms: Array) -> Array:
    """Return the density or the hazard of what the stems leave of a law."""
    # A point beside an atom stands for the limit there.
    step = np.isin(x, atoms) * np.where(x < x[-1], 1e-9, -1e-9) * (x[-1] - x[0])
    inside, at = x + step, np.flatnonzero(step)
    density = np.where(law.probability(inside) > 0, 0, law.pdf(inside))
    # A pole has no such limit, and a value beside it would flatten the rest of the curve.
    density[at[density[at] > 1.1 * law.pdf(x[at] + 1e3 * step[at])]] = np.inf
    if not (density > 0).any() and law.probability(atoms).sum() < 0.99:
        # The other atoms are too many and too light to show one by one.
        rest = law.cdf(x) - np.append(0, law.probability(atoms).cumsum())[np.searchsorted(atoms, x, "right")]
        density = np.gradient(rest, x).clip(0)
    with np.errstate(all="ignore"):
        return density if kind == "density" else density / law.sf(inside)


def stems(axes: "Axes", x: Array, heights: Array, label: str, line: Any) -> None:
    """Draw masses in a line's colour."""
    _show_scale(axes, label)
    style = {"color": line.get_color(), "alpha": line.get_alpha(), "transform": axes.get_xaxis_transform()}
    axes.vlines(x, 0, heights, linewidth=2, **style)
    axes.plot(x, heights, "o", markersize=6, clip_on=False, **style)
    for place, height in zip(x, heights, strict=True) if x.size <= _MOST_NUMBERS else ():
        words: dict[str, Any] = {
            "xycoords": style["transform"],
            "textcoords": "offset points",
            "color": style["color"],
        }
        axes.annotate(f"{height:.3g}", (place, height), (5, 5 if height < 0.9 else -12), **words)


def sample_stems(axes: "Axes", kind: str, ordered: Array, atoms: Array, color: str) -> None:
    """Draw the share of the samples that lie on each atom, behind its stem."""
    before, upto = (np.searchsorted(ordered, atoms, side) for side in ("left", "right"))
    shares = (upto - before) / np.maximum(ordered.size - before * (kind == "hazard"), 1)
    axes.vlines(atoms, 0, shares, color=color, linewidth=8, zorder=1, transform=axes.get_xaxis_transform())


def _show_scale(axes: "Axes", label: str) -> None:
    if not any(child.get_label() == _SCALE for child in axes.child_axes):
        scale = axes.inset_axes((1, 0, 0, 1), label=_SCALE, ylim=(0, 1), ylabel=label, xticks=[])
        scale.yaxis.set(ticks_position="right", label_position="right")
