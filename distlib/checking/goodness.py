"""Tests whether a fitted law could have given its data, by refitting data that are simulated from it."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import attrs
import numpy as np

from distlib.checking.distances import STATISTICS, distance
from distlib.checking.records import Records, kept_rows, source_for
from distlib.checking.replicates import checked_count, stream_for
from distlib.checking.rounding import explains_ties, lattice_of, unrounded
from distlib.checking.simulation import MOST_REPEATS, Simulation
from distlib.core.arrays import Array, Values
from distlib.dispatch.domains import require
from distlib.dispatch.warnings import warn
from distlib.fitting.result import Fit
from distlib.fitting.source import Source
from distlib.flat.chunks import computing_on
from distlib.likelihood.arguments import Arguments
from distlib.random.generator import Generator
from distlib.search.batches import progress_bar, solved

_TITLES = {"ad": "Anderson-Darling", "ks": "Kolmogorov-Smirnov", "cvm": "Cramér-von Mises"}
# Statistics of discrete data that are equal but for the fits' accuracy are ties.
_TIE = 1e-7
# With fewer of the refits than this share, the p-value could not be small whatever the data.
_LEAST_SHARE = 0.1


@attrs.frozen(eq=False, repr=False)
class GoodnessOfFit:
    """A test of whether a fitted law could have given its data. For a batch, each number is an array.

    Attributes
    ----------
    statistic : float
        The distance between the data and the law.
    p_value : float
        The share of data sets from that law which are at least as far from their own fits, with the real one
        counted among them. So it is at least ``1 / (count + 1)``. It is NaN for a fit without a maximum,
        and for ties that neither the law nor a rounding explains.
    count : int
        How many of the simulated data sets had a maximum, as the real one has. Only those count.
    resolution : float
        The finest step to which continuous data were found to be rounded, or 0. The p-value is then that of
        the intervals which round to them.
    name : str
        ``"ad"``, ``"ks"`` or ``"cvm"``.
    """

    statistic: Values
    p_value: Values
    count: Any
    resolution: Values
    name: str

    def __repr__(self) -> str:
        title = f"{_TITLES[self.name]} test"
        if shape := np.shape(self.p_value):
            return f"{title}s of shape {shape}: {int((self.p_value <= 0.05).sum()):,} with p ≤ 0.05"
        rounded = f", for data rounded to {self.resolution:.6g}" if self.resolution else ""
        figures = f"statistic {self.statistic:.4g}, p-value {self.p_value:.3g} from {self.count:,} refits"
        return f"{title}: {figures}{rounded}"


def goodness_of_fit(fit: Fit[Any], statistic: str, count: int, rng: Any, progress: bool) -> GoodnessOfFit:
    """Do the work of `Fit.goodness_of_fit`."""
    if not isinstance(statistic, str) or statistic not in STATISTICS:
        raise ValueError(f"statistic must be one of {', '.join(map(repr, STATISTICS))}, got {statistic!r}")
    source = source_for(fit, "goodness_of_fit")
    count, converged = checked_count(count, 1), np.asarray(fit._converged)
    _require_whole_weights(source, fit._places[converged])
    found = np.zeros((5, *fit.batch_shape))
    found[:2] = np.nan
    with progress_bar(progress, count * int(converged.sum())) as advance, computing_on("cpu"):
        for place in fit._places[converged & (fit._size > MOST_REPEATS)]:
            # This may refuse the weights, which must not move the generator.
            _prepared(source, place, Generator(0, device="cpu"))
        stream = stream_for(fit, rng)
        for index in map(tuple, np.argwhere(converged)):
            place = int(fit._places[index])
            found[:, *index] = _tested(source, place, statistic, count, stream.child(place), advance)
    distances, p_values, counts, steps, is_tied = found
    if lost := np.count_nonzero(converged & np.isnan(p_values) & (is_tied == 0)):
        warn(
            f"{lost:,} of the p-values are NaN: fewer than {_LEAST_SHARE:.0%} of the simulated data sets "
            "have a maximum",
            RuntimeWarning,
        )
    if tied := np.count_nonzero(is_tied):
        warn(
            f"{tied:,} of the p-values are NaN: the data have ties that a continuous law cannot give, and "
            "either no rounding explains them or its intervals have no maximum. If the values are rounded or "
            "heaped, fit their intervals with upper",
            RuntimeWarning,
        )
    given = fit._given
    return GoodnessOfFit(
        given(distances), given(p_values), given(counts.astype(int)), given(steps), statistic
    )


def _require_whole_weights(source: Source, places: Array) -> None:
    for block in source.blocks(places) if "weights" in source.given.arrays else ():
        weights = source.arguments(places[block]).arrays["weights"]
        weights = np.ma.filled(weights, 0) if np.ma.is_masked(weights) else weights
        for row in weights if weights.dtype.kind == "f" else ():
            rule = "weights must be whole numbers for goodness_of_fit, which simulates as many observations"
            require(row == row.round(), rule, weights=row)


def _prepared(
    source: Source, place: int, stream: Generator
) -> tuple[Records, Array, float, Simulation | None]:
    """Return the data that are tested, their fit, their resolution and, if no ties forbid it, their like."""
    model, given = source.model, kept_rows(source, place)
    real = data = Records.of(model, given)
    values, step = source.solution(np.array([place])).values, 0.0
    if lattice := lattice_of(real):
        rounded, finest = unrounded(given, real, lattice)
        if rounded.shape[1] and (found := solved(model, rounded, stream._threads, False)).converged[0]:
            given, data, values, step = rounded, Records.of(model, rounded), found.values, finest
    if not explains_ties(lattice if step else None, real):
        return data, values, 0.0, None
    return data, values, step, Simulation(given, data, values[0], stream)


def _tested(
    source: Source, place: int, name: str, count: int, stream: Generator, advance: Callable[[int], Any]
) -> tuple[float, ...]:
    """Return one fit's statistic, p-value, number of refits and resolution, and whether ties stopped it."""
    model = source.model

    def refitted(given: Arguments) -> Array:
        found = solved(model, given, stream._threads, False)
        advance(found.size.size)
        if not (kept := np.flatnonzero(found.converged)).size:
            return np.empty(0)
        given = given.each(lambda x: x[kept] if len(x) > 1 else x)._replace(shape=(kept.size, given.shape[1]))
        return distance(name, Records.of(model, given), found.values[kept])

    real = Records.of(model, kept_rows(source, place))
    reported = distance(name, real, source.solution(np.array([place])).values)[0]
    data, values, step, simulation = _prepared(source, place, stream)
    if simulation is None:
        advance(count)
        return reported, np.nan, 0, step, True
    own = distance(name, data, values)[0] if step else reported
    others = np.concatenate([*map(refitted, simulation.blocks(count))])
    p_value = (1 + np.count_nonzero(others >= own - _TIE * (1 + own))) / (1 + others.size)
    return reported, p_value if others.size >= _LEAST_SHARE * count else np.nan, others.size, step, False
