"""Finds the steps that a compound law takes, if its terms lie on a lattice or near one."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from distlib.aggregate.counts import Counts
from distlib.aggregate.severity import Severity
from distlib.aggregate.window import Window
from distlib.core.arrays import Array

_MOST_REACHED = 2**15


class Echo(NamedTuple):
    """The first frequency at which a term's transform comes back near 1, or else 0.

    That happens if the terms are near the multiples of some step, and no roll-off short of it would tell.
    """

    frequency: float
    log_height: float
    term: float
    """The size of a large term."""


def echo(severity: Severity, window_of: Callable[[float, float], Window]) -> Echo:
    """Look for an `Echo` in the transform of all but the largest terms."""
    size = severity.typical(0.1)
    window = window_of(-4 * size, 4 * size) if severity.may_echo() else None
    if window is None or window.is_empty:
        return Echo(0.0, 0.0, size)
    log_unit, dense, atomic = window.transforms(0.0, 32 * size, 512)
    real, logs = (dense + atomic).real, np.log(abs(dense + atomic)) + log_unit
    is_peak = (real[1:-1] >= np.maximum(real[:-2], real[2:])) & (
        np.minimum.accumulate(real)[1:-1] < real[1:-1] - 0.2
    )
    # A peak may lie between two frequencies, where it is a little higher.
    heights = np.where(is_peak, np.minimum(logs[1:-1] + abs(np.diff(logs, 2)) / 8, 0), -np.inf)
    if (top := heights.max()) < -1:
        return Echo(0.0, 0.0, size)
    return Echo(float((np.argmax(heights >= 1.5 * top - 1e-6) + 1) * np.pi / 16 / size), float(top), size)


def last_sums(severity: Severity, counts: Counts) -> Array:
    """Return the last reachable step up to each of the first ones, if positive terms leave any gaps."""
    x = severity.atoms.x
    if (
        severity.share
        or not x.size
        or x[0] < 0
        or (x[0] == 1 and np.diff(x).max(initial=1) == 1 and not counts.first)
    ):
        return np.empty(0)
    term = np.zeros(int(min(counts.last * x[-1] + 1, _MOST_REACHED)), bool)
    term[x[x < term.size].astype(np.intp)] = True
    is_none, fewest = np.arange(term.size) == 0, counts.first + int(np.argmax(counts.logs > -np.inf))
    fewest, more = (0, term.size) if counts.lost else (fewest, counts.last - fewest)
    reached = _sums(_sums(is_none, term, fewest), term | is_none, more)
    return np.maximum.accumulate(np.where(reached, np.arange(term.size), -1.0))


def _sums(start: Array, term: Array, count: int) -> Array:
    """Return which steps can be reached from those in `start`, by adding `count` of those in `term`."""

    def added(a: Array, b: Array) -> Array:
        return np.fft.irfft(np.fft.rfft(a, 2 * a.size) * np.fft.rfft(b, 2 * a.size))[: a.size] > 0.5

    while count:
        start, term, count = added(start, term) if count % 2 else start, added(term, term), count // 2
    return start
