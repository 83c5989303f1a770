"""How a fit's plots look, so that several fits on the same axes can be told apart."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from distlib.core.arrays import Array
from distlib.core.extras import import_extra

FAINT, MOST_MARKS = 0.2, 2000
DIAGONAL: dict[str, Any] = {"color": "0.5", "linewidth": 1, "zorder": 0}


class Style(NamedTuple):
    """All that belongs to one fit has one colour."""

    color: tuple[float, ...]
    family: str
    label: str | None
    number: int
    """How many fits are on the axes already."""

    @classmethod
    def next_on(cls, panel: Any, family: str, label: str | None) -> Style:
        """Return that with the next colour of the Q-Q panel's cycle."""
        number = sum(line.get_linestyle() == "None" for line in panel.lines)
        (line,) = panel.plot([], [])
        line.remove()
        return cls(import_extra("matplotlib.colors", "plot").to_rgb(line.get_color()), family, label, number)

    @property
    def dark(self) -> tuple[float, ...]:
        """The colour of the data's curve, beside the fit's."""
        return tuple(0.55 * x for x in self.color)

    @property
    def curve(self) -> dict[str, Any]:
        """The options for the fit's own line."""
        return {"color": self.color, "label": self.family if self.label is None else self.label}

    @property
    def marks(self) -> dict[str, Any]:
        """The options for its points, which stay visible where they fall on another fit's."""
        marker = ".x+1"[self.number % 4]
        return {
            "color": self.color,
            "marker": marker,
            "linestyle": "none",
            "markersize": 5,
            "markeredgewidth": 0.8,
        }

    def named(self, thing: str) -> str:
        """Return the legend's entry for anything else."""
        return thing if self.label is None else f"{self.label}: {thing}"


def thinned(*columns: Array, most: int = MOST_MARKS) -> tuple[Array, ...]:
    """Keep each of the outermost entries, and enough of those between."""
    if (size := columns[0].size) <= most:
        return columns
    ranks = np.geomspace(1, size, most // 2).astype(int) - 1
    return tuple(x[np.union1d(ranks, size - 1 - ranks)] for x in columns)
