"""Maximises a regression's likelihood that has a crease wherever a fitted corner passes an observation.

Its maximum is usually a vertex, at which the fit runs through as many observations as it has coefficients.
Each crease, -|z| of a residual in units of its bend, is rounded to -hypot(z, width). Newton's method follows
the maximum as the width shrinks, and a last step takes the width to zero. Each row keeps its own estimate of
its crease's slope, without which a step would overshoot (Chan, Golub and Mulet 1999).
"""

from __future__ import annotations

import itertools
from typing import NamedTuple, cast

import numpy as np

from distlib.core.arrays import Array
from distlib.dispatch.intake import to_host
from distlib.flat.arrays import module_of
from distlib.likelihood.arguments import COLUMN
from distlib.likelihood.corners import Corners, kinks_of
from distlib.likelihood.means import STEP, Likelihood
from distlib.likelihood.regression_means import RegressionLikelihood
from distlib.model.points import Points, as_doubles, inner_product
from distlib.optimization.coordinates import Chart
from distlib.optimization.newton import NOISE, Summit, climb
from distlib.search.starts import chart_at

_MOST_STEPS, _MOST_TRIES = 200, 30
_SHRINK, _NARROWEST = 0.1, 1e-9
# The last width is at least this share of the fitted values, so that their rounding does not show in a slope.
_GRAIN = 2e-13


def climb_to_vertex(likelihood: Likelihood, starts: Array) -> tuple[Summit, Chart]:
    """Return the maximum that the best start leads to. The corner's coefficients are held in its root."""
    indices, points = np.arange(starts.shape[1]), likelihood.data.points
    is_corner = np.isin(likelihood.names, kinks_of(likelihood))
    values = starts[np.fmax([likelihood.value(indices, x) for x in starts], -np.inf).argmax(0), indices]
    chart = chart_at(likelihood, values)
    values, unit = values.clip(chart.low, chart.high), points.spread.copy()
    width, is_found = np.ones(indices.size), np.zeros(indices.size, bool)
    own, live, slopes = likelihood, indices, module_of(points.x).zeros(points.x.shape)
    for _ in range(_MOST_STEPS):
        corners = Corners.of(own, values[live], unit[live])
        unit[live] = corners.length(own)
        chart.unit[:, is_corner] = unit[:, None]
        places = Points(module_of(slopes).broadcast_to(abs(corners.places), slopes.shape), own.data.weights)
        spread, grain = points.spread[live], _GRAIN * (places.greatest + points.spread[live])
        last = np.maximum(_NARROWEST * np.minimum(spread, unit[live]), grain) / unit[live]
        creases = _Creases.of(own, corners, unit[live], 1e3 * np.spacing(grain / _GRAIN))
        values[live], width[live], slopes = _stepped(
            creases, chart.picked(live), values[live], width[live], slopes, last
        )
        # A law that has shrunk to the data's rounding is on its way to a pole.
        is_sound = last < 0.1
        is_found[live] = is_sound & (width[live] == 0)
        if not (going := np.flatnonzero(is_sound & (width[live] > 0))).size:
            break
        own, live, slopes = own.picked(going), live[going], slopes[module_of(slopes).asarray(going)]
    # Tied data often give a slope of zero, which should not show as its rounding.
    values[is_corner & (abs(values) < 1e-15 * np.minimum(unit, points.spread)[:, None])] = 0
    values[~is_found] = np.nan
    return climb(likelihood, indices, chart.pinned(is_corner, values), values), chart


class _Creases(NamedTuple):
    """The likelihood near one point, as a smooth part and a crease for each row."""

    cleared: Likelihood
    """That of data which are moved clear of their corners, so that no difference reaches across one."""
    columns: dict[int, Array]
    """That of each of the corner's coefficients, by its place. The intercept's is None."""
    bends: Array
    residuals: Array
    cleared_residuals: Array

    @classmethod
    def of(cls, likelihood: Likelihood, corners: Corners, unit: Array, least: Array) -> _Creases:
        data, xp = likelihood.data, module_of(corners.places)
        gap = xp.asarray(
            np.maximum(unit * (1e-6 if likelihood.model.has_scores else 4 * STEP), least)[:, None]
        )
        x = xp.where(abs(data.x - corners.places) < gap, corners.places + gap, data.x)
        names = kinks_of(likelihood)
        columns = {
            j: data.known.get(COLUMN + name) for j, name in enumerate(likelihood.names) if name in names
        }
        bends = xp.where(corners.is_exact, corners.bends, 0.0)
        residuals = (xp.where(corners.is_exact, (a - corners.places) * bends, 0.0) for a in (data.x, x))
        return cls(corners.replaced(likelihood, x), columns, bends, *residuals)

    def mean(self, term: Array) -> Array:
        """Return that of each fit's rows."""
        return to_host(inner_product(self._weighted(term))) / self.cleared.data.size

    def gradient(self, slopes: Array, chart: Chart) -> Array:
        """Return that of creases which have these slopes."""
        term, gradient = self._weighted(slopes * self.bends), np.zeros(chart.unit.shape)
        sums = [inner_product(term, column) for column in self.columns.values()]
        gradient[:, list(self.columns)] = to_host(module_of(term).stack(sums)).T
        return gradient * chart.unit / self.cleared.data.size[:, None]

    def hessian(self, curvatures: Array, chart: Chart) -> Array:
        """Return the negative Hessian of creases which have these curvatures."""
        term, (count, rank) = self._weighted(curvatures * self.bends * self.bends), chart.unit.shape
        sums, hessian = [], np.zeros((count, rank, rank))
        for i, first in self.columns.items():
            own = term if first is None else term * first
            sums += [inner_product(own, column) for j, column in self.columns.items() if j >= i]
        rows, others = np.transpose(list(itertools.combinations_with_replacement(self.columns, 2)))
        hessian[:, rows, others] = hessian[:, others, rows] = to_host(module_of(term).stack(sums)).T
        return hessian * chart.unit[:, None] * (chart.unit / self.cleared.data.size[:, None])[:, :, None]

    def falls(self, step: Array, chart: Chart) -> Array:
        """Return how much a step takes from each residual."""
        change = module_of(self.bends).asarray(step * chart.unit)
        return self.bends * sum(
            change[:, j, None] * (1.0 if x is None else x) for j, x in self.columns.items()
        )

    def height(self, values: Array, falls: Array, width: Array) -> Array:
        """Return the mean log-likelihood with the creases rounded, but for a constant."""
        rounded = np.sqrt((self.residuals - falls) ** 2 + width * width)
        smooth = self.cleared.value(np.arange(len(values)), values)
        return smooth + self.mean(abs(self.cleared_residuals - falls) - rounded)

    def _weighted(self, term: Array) -> Array:
        weights = self.cleared.data.weights
        return term if weights is None else term * as_doubles(weights)


def _stepped(
    creases: _Creases, chart: Chart, values: Array, width: Array, slopes: Array, last: Array
) -> tuple[Array, Array, Array]:
    """Return the parameters, the width and the rows' slopes after a step. `last` is the narrowest width."""
    xp, residuals = module_of(slopes), creases.residuals
    across = xp.asarray(width[:, None])
    lengths = np.sqrt(residuals * residuals + across * across)
    pulls, nearness = residuals / lengths, across / lengths
    curvatures = (1 - slopes * pulls) / lengths
    gradient, hessian = _derivatives(cast(RegressionLikelihood, creases.cleared), values, chart)
    gradient = gradient + creases.gradient(pulls - np.sign(creases.cleared_residuals), chart)
    is_held = ((values <= chart.low) & (gradient <= 0)) | ((values >= chart.high) & (gradient >= 0))
    inverse = _inverse(hessian + creases.hessian(curvatures, chart), is_held)

    # The width shrinks once a step would move the residuals by less than it.
    gain, is_last = (gradient * (inverse * gradient[:, None]).sum(2)).sum(1), width < 2 * last
    share = np.maximum(creases.mean(nearness**3 * (creases.bends > 0)), 1 / residuals.shape[1])
    is_close = gain < share * width * np.where(is_last, 1e-4, 1) + 1e-24
    narrower = np.where(is_close, np.where(is_last, 0, np.maximum(_SHRINK * width, last)), width)
    drifts = slopes * nearness * nearness * xp.asarray(1 - narrower / width)[:, None]
    step = (inverse * (gradient + creases.gradient(drifts, chart))[:, None]).sum(2)
    others = np.delete(step, list(creases.columns), 1)
    step /= np.maximum(abs(others).max(1, keepdims=True, initial=0), 1)

    falls, across = creases.falls(step, chart), xp.asarray(narrower[:, None])
    before, part = creases.height(values, 0.0, across), np.ones((len(values), 1))
    floor = before - NOISE * (1 + abs(before)) - 1e-3 * last
    for _ in range(_MOST_TRIES):
        moved = chart.moved(values, part * step)
        is_lower = ~(creases.height(moved, xp.asarray(part) * falls, across) >= floor)
        if not (is_lower & np.isfinite(gain)).any():
            break
        part[is_lower] /= 3
    slopes = (pulls + drifts - curvatures * falls).clip(-1, 1)
    return moved, np.where(is_lower, np.nan, narrower), slopes


def _derivatives(likelihood: RegressionLikelihood, values: Array, chart: Chart) -> tuple[Array, Array]:
    """Return the gradient and the negative Hessian."""
    indices = np.arange(len(values))
    if likelihood.model.has_scores:
        return likelihood.derivatives(indices, values, chart)
    gradient, length = likelihood.gradient(indices, values, chart), STEP / 64
    probes = (chart.moved(values, length * x) for x in np.eye(values.shape[1]))
    skewed = np.stack([gradient - likelihood.gradient(indices, x, chart) for x in probes], 1) / length
    return gradient, (skewed + skewed.swapaxes(1, 2)) / 2


def _inverse(hessian: Array, is_held: Array) -> Array:
    """Return that with each curvature made positive. Many maxima may tie, along a direction that has none."""
    is_finite = np.isfinite(hessian).all((1, 2), keepdims=True)
    is_used = is_finite & ~(is_held[:, None] | is_held[:, :, None])
    hessian = np.where(is_used, hessian, np.eye(hessian.shape[1]))
    units = 1 / np.sqrt(np.maximum(abs(np.diagonal(hessian, axis1=1, axis2=2)), 1e-6))
    sizes, axes = np.linalg.eigh(hessian * units[:, None] * units[:, :, None])
    axes = axes * units[:, :, None]
    inverse = axes / np.maximum(abs(sizes), 1e-14)[:, None] @ axes.swapaxes(1, 2)
    return np.where(is_finite, inverse * is_used, np.nan)
