"""Finds the maximum for a group of fits, and gives the verdict."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from distlib.core.arrays import Array, Shape
from distlib.flat.arrays import module_of
from distlib.likelihood.arguments import Named
from distlib.likelihood.corners import corner_of, kinks_of
from distlib.likelihood.means import Likelihood, likelihood_of
from distlib.likelihood.models import Model
from distlib.likelihood.observations import Observations
from distlib.likelihood.regression import RegressionModel
from distlib.likelihood.regression_means import RegressionLikelihood
from distlib.optimization.newton import Summit
from distlib.search.direct import climb_directly
from distlib.search.hidden_corners import held_at_corners
from distlib.search.knots import with_corners
from distlib.search.limits import Best, try_limits
from distlib.search.plain import climb_plainly, is_smooth
from distlib.search.restarts import climb_mixture
from distlib.search.runaways import UNTOLD, is_receding
from distlib.search.starts import chart_at, climb_from, stacked
from distlib.search.vertices import climb_to_vertex


class Solution(NamedTuple):
    """Host arrays that begin with the axes of the fits. Without a maximum, the reals are NaN."""

    estimates: Array
    values: Array
    """The law's parameters. They are the estimates, unless the law stands in for a limit.

    Both, and the root, are in the model's own terms, which `Model.reported` maps to the caller's.
    """
    root: Array
    """A square root of the covariance."""
    has_error: Array
    log_likelihood: Array
    size: Array
    freedom: Array
    converged: Array

    @classmethod
    def of_nothing(cls, batch: Shape, rank: int) -> Solution:
        """Return that of fits without observations."""
        estimates, values = np.full((2, *batch, rank), np.nan)
        root, has_error = np.zeros((*batch, rank, rank)), np.zeros((*batch, rank), bool)
        each = np.full(batch, np.nan), np.zeros(batch), np.full(batch, rank), np.zeros(batch, bool)
        return cls(estimates, values, root, has_error, *each)


def solve(model: Model, data: Observations) -> Solution:
    """Find the maximum of each fit."""
    likelihood = likelihood_of(model, data)
    if data.size.all():
        return _solved(likelihood)
    whole = Solution.of_nothing(data.size.shape, len(likelihood.names))
    if (indices := np.flatnonzero(data.size)).size:
        for own, found in zip(whole, _solved(likelihood.picked(indices)), strict=True):
            own[indices] = found
    return whole


def _solved(likelihood: Likelihood) -> Solution:
    model, data, indices = likelihood.model, likelihood.data, np.arange(likelihood.data.size.size)
    if not likelihood.names:
        nothing = Solution.of_nothing(indices.shape, 0)
        total = likelihood.value(indices, nothing.values) * data.size
        return nothing._replace(log_likelihood=total, size=data.size, converged=np.isfinite(total))
    found, chart, tends = _highest(likelihood)
    kinks = kinks_of(likelihood)
    is_corner = np.array([name in kinks for name in likelihood.names])
    if not model.has_scores:
        is_corner = is_corner | held_at_corners(likelihood, chart, found)
    estimates = values = chart.reported(found.values)
    converged, goes = found.is_maximum & ~np.isnan(values).any(1), ~np.isnan(tends)
    if goes.any():
        # Only a limit's density jumps at its end. The law that stands in for it must begin just before.
        values = np.where(goes.any(1, keepdims=True) & (not model.search.support), found.values, values)
        estimates = np.where(goes, np.copysign(tends, values), estimates)
    height = found.height.copy()
    if (moved := (converged & (values != found.values).any(1)).nonzero()[0]).size:
        height[moved] = likelihood.value(moved, values[moved])
    converged &= np.isfinite(height)
    if data.upper is not None and not model.is_discrete:
        # With nothing exact, a law that is sure of every interval lies on a plateau, and not on a peak.
        converged &= (data.exact_range[0] < np.inf) | (height < -1e-12)
    root, is_hidden = found.root, _hidden(likelihood, values)
    if is_corner.any() and (is_corner := is_corner & converged[:, None] & ~is_hidden).any():
        if model.search.support and model.search.kinks:
            is_corner &= (data.points.least[:, None] < values) & (values < data.points.greatest[:, None])
        root = with_corners(likelihood, indices, chart, found, is_corner) if is_corner.any() else root
    if isinstance(model, RegressionModel):
        is_coefficient = np.isin(likelihood.names, list(model.owners))
        converged &= (abs(root[:, is_coefficient]) < UNTOLD).all((1, 2))
    has_error = converged[:, None] & (root != 0).any(2) & ~goes & ~is_hidden
    root = (chart.slope(found.values) / np.sqrt(data.size)[:, None])[:, :, None] * root
    total = height * data.size
    if not has_error.all():
        estimates, values = (np.where(converged[:, None], x, np.nan) for x in (estimates, values))
        root, total = np.where(has_error[:, :, None], root, 0), np.where(converged, total, np.nan)
    return Solution(estimates, values, root, has_error, total, data.size, (~is_hidden).sum(1), converged)


def _highest(likelihood: Likelihood) -> Best:
    model, data = likelihood.model, likelihood.data
    estimate = model.estimate(data.points)
    starts, is_valid = stacked(likelihood, estimate.values)
    if model.period and not data.is_complete:
        _require_a_turn(likelihood, starts[0])
    is_all_free = all(model.domains[name].whole for name in data.known if name in model.domains)
    tends = np.full(starts.shape[1:], np.nan)
    if estimate.is_exact and data.is_complete and is_all_free:
        pinned = chart = chart_at(likelihood, start := starts[0], is_exact=True)
        if model.search.kinks:
            pinned = chart.pinned(np.isin(likelihood.names, model.search.kinks), start)
        found = climb_plainly(likelihood, np.arange(len(start)), pinned, start, stay=True)
        found.is_maximum[~is_valid[0]] = False
        return Best(found, chart, tends)
    if model.components > 1 and not isinstance(model, RegressionModel):
        return climb_mixture(likelihood, starts)
    if (
        len(likelihood.names) > 1
        and (is_lost := is_receding(likelihood, starts, lambda x: _highest(x).summit)).any()
    ):
        return _highest_of(likelihood, starts, np.flatnonzero(~is_lost), estimate.has_many_peaks)
    return _climbed(likelihood, starts, estimate.has_many_peaks)


def _highest_of(likelihood: Likelihood, starts: Array, indices: Array, has_many_peaks: Array) -> Best:
    """Climb only in these fits, since the others have no maximum."""
    count, rank = starts.shape[1:]
    nowhere = Summit(
        starts[0].copy(), np.full(count, -np.inf), np.zeros(count, bool), np.zeros((count, rank, rank))
    )
    best = Best(nowhere, chart_at(likelihood, starts[0]), np.full((count, rank), np.nan))
    if indices.size:
        found = _climbed(
            likelihood.picked(indices), starts[:, indices], np.full(count, has_many_peaks)[indices]
        )
        best.take(indices, found, np.ones(indices.size, bool))
    return best


def _climbed(likelihood: Likelihood, starts: Array, has_many_peaks: Array) -> Best:
    tends = np.full(starts.shape[1:], np.nan)
    if corner_of(likelihood):
        return Best(*climb_to_vertex(likelihood, starts), tends)
    if isinstance(likelihood, RegressionLikelihood) and is_smooth(likelihood):
        best = climb_directly(likelihood, starts, has_many_peaks)
    else:
        best = Best(*climb_from(likelihood, starts, has_many_peaks)[:2], tends)
    try_limits(likelihood, best)
    return best


def _require_a_turn(likelihood: Likelihood, start: Array) -> None:
    """Refuse a bound with nothing on its other side, unless the law's own turn plainly supplies that."""
    model, data = likelihood.model, likelihood.data

    def strays(x: Array, upper: Array, low: Array, high: Array, values: Named) -> list[Array]:
        law, upper = model.law(values, validate=False), x if upper is None else upper
        is_open = np.isfinite(x) != np.isfinite(upper)
        is_open = is_open if low is None else is_open | (np.isfinite(low) != np.isfinite(high))
        point = module_of(x).where(np.isfinite(x), x, upper)
        is_outside = (point < law.support_lower_bound) | (point > law.support_upper_bound)
        return [is_open, (is_outside & np.isfinite(point)) | bool(law._parts())]

    if data.means(strays, data.upper, data.low, data.high, likelihood.named(start)).all(0).any():
        raise ValueError(
            f"one-sided censoring or truncation is ambiguous for {model.name}, whose angles go round: give "
            "truncation=(start, end) for the turn in which they were read, or upper for both ends of each arc"
        )


def _hidden(likelihood: Likelihood, values: Array) -> Array:
    """Return which parameters are jumps or corners outside every window, and so change nothing within."""
    data, search = likelihood.data, likelihood.search
    if data.low is None or not (names := [*search.kinks, *((search.jumps and search.support) or ())]):
        return np.zeros(values.shape, bool)
    low, high = data.widest_window
    return np.isin(likelihood.names, names) & ((values <= low[:, None]) | (values >= high[:, None]))
