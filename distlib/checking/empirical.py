"""The data's own distribution, as a result that a user reads."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import attrs
import numpy as np
from numpy.typing import ArrayLike, NDArray

from distlib.checking.nonparametric import collapses, masses, suits_kaplan_meier
from distlib.checking.records import Records, kept_rows, source_for
from distlib.core.arrays import Array
from distlib.core.extras import import_extra
from distlib.dispatch.intake import as_operand, to_host
from distlib.dispatch.warnings import warn
from distlib.fitting.table import table
from distlib.flat.chunks import computing_on

if TYPE_CHECKING:
    from distlib.fitting.result import Fit

_MOST_LINES = 10
# A few late entrants may come after all the others have gone. Fewer than this share hide little.
_FEW = 0.05


@attrs.frozen(eq=False, repr=False)
class Empirical:
    """The Kaplan-Meier or Turnbull estimate of a fit's data, as steps in increasing order.

    With truncation it is conditional on the widest window. The arrays are on the host. For a batch the steps
    lie along the last axis, where NaN fills the rows that have fewer.

    Attributes
    ----------
    start, end : numpy.ndarray
        Where each step's probability lies: at one value where they are equal, and else somewhere in
        ``start < X <= end``. What is left after the last censored value ends at infinity.
    mass : numpy.ndarray
        That probability.
    survival : numpy.ndarray
        P(X > end).
    method : str
        ``"Kaplan-Meier"`` or ``"Turnbull"``.
    """

    start: NDArray[np.float64]
    end: NDArray[np.float64]
    mass: NDArray[np.float64]
    survival: NDArray[np.float64]
    method: str

    def sf(self, x: ArrayLike) -> Any:
        """Return P(X > x), which broadcasts against a batch. A step's probability counts as at its `end`."""
        points, batch = np.asarray(to_host(as_operand(x, "x")), np.float64), self.end.shape[:-1]
        points = np.broadcast_to(points, np.broadcast_shapes(points.shape, batch))
        found = np.empty(points.shape)
        for index in np.ndindex(batch):
            at = (..., *(i if length > 1 else slice(None) for i, length in zip(index, batch, strict=True)))
            levels = np.append(np.where(self.mass[index][:1] > 0, 1, np.nan), self.survival[index])
            found[at] = levels[np.searchsorted(self.end[index], points[at], "right")]
        return np.where(np.isnan(points), np.nan, found)[()]

    def to_frame(self) -> Any:
        """Return a pandas frame with a row for each step. For a batch, its index begins with the fit's."""
        pandas, is_step = import_extra("pandas", "pandas"), self.mass > 0
        index = pandas.MultiIndex.from_arrays(np.nonzero(is_step)) if is_step.ndim > 1 else None
        return pandas.DataFrame({name: x[is_step] for name, x in self._columns.items()}, index)

    def __repr__(self) -> str:
        if batch := self.end.shape[:-1]:
            return f"{self.method} estimates of shape {batch}"
        shown = np.stack([x[:_MOST_LINES] for x in self._columns.values()], 1)
        lines = [["", *self._columns], *([str(i), *(f"{x:.6g}" for x in row)] for i, row in enumerate(shown))]
        more = ["..."] * (self.end.size > _MOST_LINES)
        return "\n".join([f"{self.method} estimate with {self.end.size:,} steps", table(lines), *more])

    @property
    def _columns(self) -> dict[str, Array]:
        return {"start": self.start, "end": self.end, "mass": self.mass, "survival": self.survival}


def empirical(fit: Fit[Any]) -> Empirical:
    """Do the work of `Fit.empirical`."""
    source = source_for(fit, "empirical")
    found, notes = {}, []
    with computing_on("cpu"):
        for index in (x for x in np.ndindex(fit.batch_shape) if fit._size[x] > 0):
            data = Records.of(source.model, kept_rows(source, fit._places[index]))
            found[index] = estimate(data)
            if collapse := collapse_of(data):
                notes.append((f" at index {index}" if index else "", *collapse))
    if notes:
        where, cause, start = notes[0]
        advice = f". The most data enter from {start:.6g}: fit those rows for the estimate from there"
        warn(f"the estimate{where} {cause}{advice * (start > -np.inf)}", RuntimeWarning)
    columns = np.full((4, *fit.batch_shape, max((x.end.size for x in found.values()), default=1)), np.nan)
    for index, own in found.items():
        columns[:, *index, : own.end.size] = list(own._columns.values())
    method = "Turnbull" if any(x.method == "Turnbull" for x in found.values()) else "Kaplan-Meier"
    return Empirical(columns[0], columns[1], columns[2], columns[3], method)


def estimate(data: Records) -> Empirical:
    """Return that of one fit."""
    x, upper, weights, low, high = _flat(data)
    start, end, mass = masses(x, upper, weights, low, high)
    start, end, mass = start[mass > 0], end[mass > 0], mass[mass > 0]
    survival = np.append(np.cumsum(mass[:0:-1])[::-1], 0)
    return Empirical(
        start, end, mass, survival, "Kaplan-Meier" if suits_kaplan_meier(x, upper, high) else "Turnbull"
    )


def collapse_of(data: Records) -> tuple[str, float] | None:
    """Return why one fit's estimate ends early, if it does, and where its fullest unbroken stretch begins.

    That is minus infinity for the first stretch.
    """
    x, upper, weights, low, high = _flat(data)
    if data.model.period or not (entries := collapses(x, upper, low, high)).size:
        return None
    stretches = np.searchsorted(entries, low, "right")
    shares = np.bincount(stretches, weights) / weights.sum()
    if (later := 1 - shares[0]) < _FEW:
        return None
    cause = (
        f"of survival falls to 0 because the risk set empties before {entries[0]:.6g}, and so ignores the "
        f"{later:.0%} of the data that enter later"
    )
    return cause, float(np.append(-np.inf, entries)[shares.argmax()])


def _flat(data: Records) -> tuple[Array, ...]:
    x, upper, weights, low, high = (a[0] for a in np.broadcast_arrays(*data[1:6]))
    # One who enters at a time is not at risk until after it, unless the data show an entrant who was.
    low = np.where(np.isin(low, low[(x == upper) & (x == low)]), np.nextafter(low, -np.inf), low)
    return x, upper, weights, low, high
