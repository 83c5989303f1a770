"""What the fit of a law of vectors or categories keeps for its intervals, and their profile likelihood."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from distlib.core.arrays import Array
from distlib.fitting.intervals import OF, PROFILE, Intervals
from distlib.likelihood.arguments import Named
from distlib.optimization.coordinates import Chart
from distlib.optimization.followed import Followed
from distlib.optimization.newton import Objective, Summit
from distlib.optimization.profile import Ends, Profile
from distlib.optimization.walk import Found

if TYPE_CHECKING:
    from distlib.fitting.result import Fit
    from distlib.fitting.targets import Target

TOO_FEW = "there are too few observations, counted by their weights, to show a spread"
_LOST = "there are too few observations for its parameters, or its profile likelihood could not be followed"
# Each end that is sought holds a square matrix of the parameters.
_MOST_PARAMETERS, _MOST_ENTRIES = 2000, 2**22


class Region(NamedTuple):
    """The confidence regions of a fit's batch, in parameters that have no constraint but a box."""

    objective: Objective
    chart: Chart
    summit: Summit
    cutoff: Array
    """The greatest deviance within each."""
    named: Callable[[Array, Array], Named]
    """Takes the indices of fits and a row of parameters for each, and gives what the fit calls estimates."""
    size: Array = None
    """What the objective is a mean over, if that is not the fit's observations."""


class Inference:
    """That of a fit without parameters. Each law's fit has a subclass, which gives its `region`."""

    @property
    def is_quick(self) -> bool:
        """Whether a printed fit may wait for its intervals."""
        return True

    def intervals(self, fit: Fit[Any], confidence: float) -> Intervals:
        """Return those of the parameters, with the reason that would hold for any that is NaN."""
        raise NotImplementedError

    def region(self, fit: Fit[Any], confidence: float) -> Region:
        """Return what the profile likelihood needs."""
        raise NotImplementedError

    def _profiled(self, fit: Fit[Any], region: Region, cutoffs: Array) -> Intervals:
        """Return the intervals of a region's own parameters, which have a cutoff each in every fit."""
        count, rank = region.summit.values.shape
        fits, columns = np.indices((count, rank)).reshape(2, -1)
        ends: Array = np.full((2, count * rank), np.nan)
        profile = Profile(region.objective)
        for side, rows, own, found in _searches(fit, region, profile, fits, columns, cutoffs.ravel()):
            edge = (own.chart.low, own.chart.high)[side]
            values: Array = np.where(found.is_unbounded[:, None], edge, found.values)
            reported = own.chart.reported(values)
            values = np.where(np.isnan(reported), _natural(values), reported)
            ends[side, rows] = np.where(found.is_found, values[np.arange(rows.size), own.target], np.nan)
        low, high = (
            {name: x.reshape(np.shape(fit._estimates[name])) for name, x in named.items()}
            for named in (region.named(np.arange(count), x.reshape(count, rank)) for x in ends)
        )
        return Intervals({name: (low[name], high[name]) for name in low}, PROFILE, _LOST)

    def intervals_of(self, fit: Fit[Any], confidence: float, target: Target) -> Intervals:
        """Return the profile intervals of a function of the law."""
        if not fit._estimates:
            raise ValueError("the interval of a function needs a fit with free parameters, got one with none")
        if (freedom := int(np.max(fit._freedom, initial=0))) > _MOST_PARAMETERS:
            raise ValueError(
                f"the profile of a function takes at most {_MOST_PARAMETERS} free parameters, got {freedom}"
            )
        region = self.region(fit, confidence)

        def function(elements: Array, values: Array) -> Array:
            named = region.named(target.fits[elements], values)
            rows = [
                named[name].reshape(elements.size, np.prod(x, dtype=int)) for name, x in fit._shapes.items()
            ]
            return target(elements, np.concatenate(rows, 1))

        summit, elements = region.summit.picked(target.fits), np.arange(target.values.size)
        size = (np.ravel(fit._size) if region.size is None else region.size)[target.fits, None, None]
        followed = Followed(
            function, region.chart.picked(target.fits), summit.values, summit.root / np.sqrt(size)
        )
        profile = Profile(region.objective, followed)
        ends, has_pole = np.full((2, elements.size), np.nan), np.zeros(elements.size, bool)
        cutoffs = region.cutoff[target.fits]
        for side, rows, own, found in _searches(fit, region, profile, target.fits, elements, cutoffs):
            ends[side, rows], is_pole = followed.at_ends(profile, own, found)
            has_pole[rows] |= is_pole
        ends[:, has_pole] = [[-np.inf], [np.inf]]
        low, high = ends.reshape(2, *target.shape)
        return Intervals({OF: (low, high)}, PROFILE, _LOST)


def joined(charts: Sequence[Chart]) -> Chart:
    """Return one chart of these charts' parameters."""
    return Chart(*(np.concatenate(fields, 1) for fields in zip(*charts, strict=True)))


def _searches(
    fit: Fit[Any], region: Region, profile: Profile, fits: Array, targets: Array, cutoffs: Array
) -> Iterator[tuple[int, Array, Ends, Found]]:
    """Yield a side, the numbers of some targets, their ends on that side, and what was found."""
    summit, size = region.summit, np.ravel(fit._size) if region.size is None else region.size
    wanted = np.flatnonzero(np.ravel(fit._converged)[fits] & np.isfinite(cutoffs))
    step = max(_MOST_ENTRIES // max(summit.values.shape[1], 1) ** 2, 1)
    for start, side in itertools.product(range(0, wanted.size, step), (0, 1)):
        own = fits[rows := wanted[start : start + step]]
        root, sign = summit.root[own] / np.sqrt(size[own, None, None]), np.full(own.size, 2 * side - 1)
        facts = summit.values[own], root, summit.height[own], size[own], cutoffs[rows]
        ends = Ends(own, region.chart.picked(own), *facts, sign, targets[rows])
        yield side, rows, ends, profile.found(ends)


def _natural(values: Array) -> Array:
    """Return the end of its domain that a parameter on a side of the box stands for."""
    return np.where(abs(values) < 1e14, values.round(7), values * np.inf)
