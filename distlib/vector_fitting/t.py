"""The maximum-likelihood fit of the multivariate t law."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from distlib.core.arrays import Array
from distlib.dispatch.intake import to_host
from distlib.distributions.normal import NormalDistribution
from distlib.fitting.calibration import student_cutoff
from distlib.fitting.intervals import Intervals, normal_reach
from distlib.fitting.result import Fit, on_device
from distlib.flat.chunks import computing_on
from distlib.likelihood.arguments import Named, checked_fixed
from distlib.multivariate.factor import factor_of
from distlib.multivariate.t import MultivariateTDistribution
from distlib.parameters.parametrized import taken_in
from distlib.random.context import as_generator
from distlib.vector_fitting.data import VectorData, check_shapes, in_one_row, vector_data
from distlib.vector_fitting.elliptical import (
    MatrixFit,
    centre_ends,
    is_rounding,
    matrix_ends,
    root_of,
    squared,
)
from distlib.vector_fitting.elliptical_likelihood import region_of
from distlib.vector_fitting.inference import TOO_FEW, Inference, Region
from distlib.vector_fitting.t_information import MOST_COORDINATES, errors_at
from distlib.vector_fitting.t_search import Point, TProfile

_RANKS = {"df": 0, "location": 1, "scale_matrix": 2}
# The numbers in a group of fits that take their steps together, and in a fit whose intervals are printed.
_GROUP, _MOST_QUICK = 2**18, 2**16
# Where the intervals for a known df are taken, as shares of the way from its estimate to an end of its own.
_STATIONS = np.sin(np.radians([20, 40, 60, 75]))


def fit_t(
    family: type[MultivariateTDistribution], data: Any, axis: int | str, weights: Any, fixed: Any, rng: Any
) -> Fit[Any]:
    """Do the work of `MultivariateTDistribution.fit`."""
    fixed = checked_fixed(fixed, family._names)
    known = {name: taken_in(name, x, family._domains[name]) for name, x in fixed.items()}
    with vector_data(data, axis, weights, known.values()) as given:
        size, length = np.asarray(to_host(given.size)), given.x.shape[-1]
        check_shapes(known, _RANKS, size.shape, length)
        given.labels_with(fixed, _RANKS)
    if "scale_matrix" in known:
        _ = family(None, 1, np.zeros(length), known["scale_matrix"])._invertible_factor
    events = {name: (length,) * rank for name, rank in _RANKS.items()}
    known = {name: in_one_row(x, size.shape, events[name]) for name, x in known.items()}
    free = [name for name in events if name not in known]
    values, errors = (
        {name: np.full((size.size, *x), np.nan) for name, x in events.items()} for _ in range(2)
    )
    heights, inference = np.full(size.size, np.nan), _TInference(given, known)
    count = sum(length ** _RANKS[name] for name in free)
    covariance = np.full((size.size, count, count), np.nan) if length <= MOST_COORDINATES else None

    with computing_on("cpu"):
        for places, profile in inference.groups(np.flatnonzero(size)):
            every = np.arange(places.size)
            peak = profile.at(every, 1 / known["df"][places]) if "df" in known else profile.peak()
            found = _parameters(profile, peak)
            is_sound = np.isfinite(peak.height)
            if "scale_matrix" in free:
                is_sound &= factor_of(found["scale_matrix"]).is_singular == 0
                is_sound &= ~is_rounding(found["location"], found["scale_matrix"], given.rounding)
            own, block, is_peak = errors_at(profile, np.flatnonzero(is_sound), peak.picked(is_sound), free)
            sound = np.flatnonzero(is_sound)[is_peak]
            heights[places[sound]] = peak.height[sound]
            for name in free:
                values[name][places[sound]], errors[name][places[sound]] = (
                    found[name][sound],
                    own[name][is_peak],
                )
            if covariance is not None:
                covariance[places[sound]] = block[is_peak]

    def shaped(x: Array) -> Array:
        return x.reshape(size.shape + x.shape[1:])

    converged = np.isfinite(heights)
    parameters = {name: on_device(shaped(x), given.device) for name, x in (values | known).items()}
    fit = MatrixFit(
        law=family(as_generator(rng), **parameters, validate=bool(converged.all())),
        estimates={name: shaped(values[name]) for name in free},
        errors={name: shaped(errors[name]) for name in free},
        covariance=None if covariance is None else shaped(covariance),
        log_likelihood=np.asarray(shaped(heights) * size),
        size=size,
        converged=shaped(converged),
        domains={name: family._domains[name] for name in free},
        freedom=sum(math.comb(length + _RANKS[name] - 1, _RANKS[name]) for name in free),
        device=given.device,
        source=given._replace(inference=inference),
    )
    return given.finished(fit)


def _parameters(profile: TProfile, point: Point) -> Named:
    return {
        "df": 1 / point.eta,
        "location": profile.origin + point.centre,
        "scale_matrix": squared(point.root),
    }


class _TInference(Inference):
    """Holds the data, and the fixed parameters with the fits along their first axis."""

    def __init__(self, given: VectorData, known: Named) -> None:
        self.given, self.known = given, known
        self.numbers = given.x.shape[given.axis] * given.x.shape[-1]

    @property
    def is_quick(self) -> bool:
        return "df" in self.known or self.numbers <= _MOST_QUICK

    def groups(self, places: Array) -> Iterator[tuple[Array, TProfile]]:
        """Yield some of these fits at a time."""
        step, size = max(_GROUP // self.numbers, 1), np.ravel(to_host(self.given.size))
        for some in (places[start : start + step] for start in range(0, places.size, step)):
            known = (self.known[x][some] if x in self.known else None for x in ("location", "scale_matrix"))
            yield some, TProfile.of(*self.given.in_rows(some), size[some], *known)

    def intervals(self, fit: Fit[Any], confidence: float) -> Intervals:
        """Return the profile's for df. The others' join their intervals at each df within that.

        At a df whose own deviance has used up part of the cutoff, the rest sets the confidence. That is the
        profile likelihood, with small-sample laws in the place of its last step.
        """
        named = {name: np.reshape(x, (-1, *x.shape[fit._size.ndim :])) for name, x in fit._estimates.items()}
        ends = {name: np.full((2, *x.shape), np.nan) for name, x in named.items()}
        chosen = np.flatnonzero(fit._converged & (fit._size > 1))
        places, order = np.ravel(fit._places)[chosen], 0
        for some, profile in self.groups(places):
            rows, order = chosen[order : order + some.size], order + some.size
            values = {name: x[rows] for name, x in named.items()} | {
                name: x[some] for name, x in self.known.items()
            }
            for name, pair in self._ends(profile, values, confidence).items():
                ends[name][:, rows] = pair
        shaped = {name: tuple(x.reshape(2, *fit._estimates[name].shape)) for name, x in ends.items()}
        method = "Student's and the F laws" if "df" in self.known else "profile likelihood"
        return Intervals(shaped, method, TOO_FEW)

    def region(self, fit: Fit[Any], confidence: float) -> Region:
        return region_of(self.given, fit, confidence)

    def _ends(self, profile: TProfile, values: Named, confidence: float) -> dict[str, tuple[Array, Array]]:
        size, every = profile.size, np.arange(profile.size.size)
        freedom = size - profile.moves_centre if profile.moves_matrix else np.inf

        def at_one_df(values: Named, tail: Array) -> dict[str, tuple[Array, Array]]:
            ends, rest = {}, (values["scale_matrix"], size, freedom, 1 / values["df"], tail)
            if profile.moves_centre:
                ends["location"] = centre_ends(values["location"], *rest)
            if profile.moves_matrix:
                ends["scale_matrix"] = matrix_ends(*rest)
            return ends

        if "df" in self.known:
            return at_one_df(values, (1 - confidence) / 2)
        profile, reach = profile._replace(is_adjusted=True), normal_reach(confidence)
        peak, centre = profile.peak(), values["location"] - profile.origin
        # Where the adjusted likelihood rises all the way to a pole, the estimate stands in for its peak.
        lost = np.flatnonzero(np.isnan(peak.height))
        near = Point(1 / values["df"], centre, root_of(values["scale_matrix"]), 0 * size, 0 * size).picked(
            lost
        )
        peak.put(lost, profile.at(lost, near.eta, near))
        ends = at_one_df(_parameters(profile, peak), (1 - confidence) / 2)
        drop = student_cutoff(confidence, size, 2) / (2 * size)
        (light, _), (heavy, falls) = (profile.end(peak, drop, sign) for sign in (-1, 1))
        for last in light, heavy:
            point = peak
            for share in _STATIONS:
                point = profile.at(every, peak.eta + share * (last.eta - peak.eta), point, 1e-4)
                left = np.sqrt((1 - (peak.height - point.height) / drop).clip(0, 1))
                tail = NormalDistribution().sf(reach * left)
                for name, (low, high) in at_one_df(_parameters(profile, point), tail).items():
                    ends[name] = np.fmin(ends[name][0], low), np.fmax(ends[name][1], high)
        ends["df"] = np.where(falls, 1 / heavy.eta, 0), 1 / light.eta
        return ends
