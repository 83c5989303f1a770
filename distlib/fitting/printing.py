"""The text of a fit."""

from __future__ import annotations

import itertools
import math
from typing import TYPE_CHECKING, Any

import numpy as np

from distlib.core.arrays import Shape
from distlib.fitting.intervals import Intervals
from distlib.fitting.table import table

if TYPE_CHECKING:
    from distlib.fitting.result import Fit

_MOST_LINES = 24


def text_of_one(fit: Fit[Any], intervals: Intervals) -> str:
    """Return a table of the estimates with these 95% intervals, and the criteria."""
    lines = [["", "estimate", "std. error", "95% from", "to"]]
    for label, name, entry in labelled_entries(fit, _MOST_LINES + 1):
        columns = fit._estimates[name], fit._errors[name], *intervals.ends[name]
        estimate, error, low, high = (np.asarray(column)[entry] for column in columns)
        # An edge has no error, but must not look the same as another, such as a support's other end.
        gaps = [abs(float(x) - float(estimate)) for x in fit._estimates.values() if not np.ndim(x)]
        form = _form(estimate, error if error > 0 else min((x for x in gaps if x > 0), default=np.nan))
        lines.append([label, f"{estimate:{form}}", f"{error:.4g}", f"{low:{form}}", f"{high:{form}}"])
    title = f"{fit._name} fit to {fit._size:,.10g} observations" + (
        "" if fit._converged else ": NOT CONVERGED"
    )
    summary = (
        f"log-likelihood {fit._log_likelihood:.2f}, AIC {fit._criterion(2.0):.2f}, "
        f"BIC {fit._criterion(np.log(fit._size)):.2f}"
    )
    has_intervals = fit._converged and len(lines) > 1
    summary += f"; intervals by {intervals.method}" if has_intervals else ""
    summary += f"\nAn interval is NaN: {intervals.reason}" if intervals.reason else ""
    return _joined(title, lines, summary)


def text_of_batch(fit: Fit[Any]) -> str:
    """Return a table of each estimate's range over the fits that have converged."""
    lines = [["", "least", "median", "greatest"]]
    for label, name, entry in labelled_entries(fit, _MOST_LINES + 1) if fit._converged.any() else ():
        ordered = np.sort(fit._estimates[name][(fit._converged, *entry)]).tolist()
        median = ordered[(len(ordered) - 1) // 2] / 2 + ordered[len(ordered) // 2] / 2
        errors = fit._errors[name][(fit._converged, *entry)]
        form = _form(median, errors[errors > 0].max() if (errors > 0).any() else ordered[-1] - ordered[0])
        lines.append([label, *(f"{x:{form}}" for x in (ordered[0], median, ordered[-1]))])
    summary = f"{np.count_nonzero(fit._converged):,} of {fit._size.size:,} converged"
    return _joined(f"{fit._name}: fits of shape {fit.batch_shape}", lines, summary)


def labelled_entries(fit: Fit[Any], most: int) -> list[tuple[str, str, Shape]]:
    """Return the label, the parameter and the index of the first numbers that were estimated for each."""
    return [
        (name + (str(list(entry)) if entry else ""), name, entry)
        for name in fit._estimates
        for entry in itertools.islice(fit._listed(name), most)
    ]


def _joined(title: str, lines: list[list[str]], summary: str) -> str:
    if len(lines) > _MOST_LINES + 1:
        lines[_MOST_LINES:] = [["...", *[""] * (len(lines[0]) - 1)]]
    return "\n".join([title, table(lines), summary] if len(lines) > 1 else [title, summary])


def _form(value: float, error: float) -> str:
    """Return a format of six digits, or of as many as reach the second digit of the error."""
    if not 0 < error < abs(value) < np.inf:
        return ".6g"
    digits = math.floor(math.log10(abs(value))) - math.floor(math.log10(error)) + 2
    return f".{min(max(digits, 6), 17)}g"
