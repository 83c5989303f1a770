"""Newton's plain steps, which most regressions need no safeguard on, since they are concave near the start.

They ask for no height until the end. Whatever does not close in on a clear peak is left to `newton.py`.
"""

from __future__ import annotations

import numpy as np

from distlib.core.arrays import Array
from distlib.likelihood.regression_means import RegressionLikelihood, is_accurate
from distlib.optimization.coordinates import Chart
from distlib.optimization.newton import NOISE, Summit
from distlib.optimization.triangles import cholesky_root
from distlib.search.limits import Best
from distlib.search.runaways import is_separated
from distlib.search.starts import chart_at, climb_from

_MOST_STEPS, _REACH = 12, 2.0
# Long data is first climbed on a sixth of its rows, within these bounds.
_ENOUGH, _PLENTY = 2**12, 2**18
# The last step leaves an error of about its square.
# That must be below the first in standard errors, or below the second.
_CLOSE, _CLOSEST = 1e-8, 1e-12
# A slope out of the box must be above this to hold a parameter on its edge.
_FIRM = 1e-6


def climb_directly(likelihood: RegressionLikelihood, starts: Array, has_many_peaks: Array) -> Best:
    """Return the peak that the best start leads to, by plain steps if they find it."""
    data, indices = likelihood.data, np.arange(starts.shape[1])
    is_long = (some := min(data.x.shape[1] // 6, _PLENTY)) >= _ENOUGH
    few = RegressionLikelihood(likelihood.model, data.thinned(some)) if is_long else likelihood
    start, floor = starts[0], -np.inf
    if len(starts) > 1:
        heights = np.fmax([few.value(indices, x) for x in starts], -np.inf)
        start, floor = starts[heights.argmax(0), indices], -np.inf if is_long else heights.max(0)
    close = np.maximum(_CLOSE / np.sqrt(np.maximum(data.size, data.x.shape[1])), _CLOSEST)
    chart = chart_at(likelihood, start)
    start = start.clip(chart.low, chart.high)
    if is_long:
        rough = _steps(few, chart, start, np.full(indices.size, 3e-3))
        start = np.where(rough.is_maximum[:, None], _refined(likelihood, chart, rough, close), start)
    found = _steps(likelihood, chart, start, close)
    if (done := np.flatnonzero(found.is_maximum)).size:
        found.height[done] = likelihood.value(done, found.values[done])
    best = Best(found, chart, np.full(start.shape, np.nan))
    has_many_peaks = np.broadcast_to(has_many_peaks, indices.size)
    is_found = found.is_maximum & (found.height + NOISE * (1 + abs(found.height)) > floor) & ~has_many_peaks
    if (rest := np.flatnonzero(~found.is_maximum & ~has_many_peaks)).size:
        is_found[rest] = is_separated(likelihood, rest, chart.picked(rest), found.values[rest])
    if (rest := np.flatnonzero(~is_found)).size:
        other, chart, _ = climb_from(likelihood.picked(rest), starts[:, rest], has_many_peaks[rest])
        best.take(rest, Best(other, chart, best.tends[rest]), np.ones(rest.size, bool))
    return best


def _steps(likelihood: RegressionLikelihood, chart: Chart, start: Array, close: Array) -> Summit:
    """Step for as long as each expects to gain less than the last, until that is `close`."""
    (count, rank), values = start.shape, start.copy()
    found = Summit(values, np.full(count, -np.inf), np.zeros(count, bool), np.zeros((count, rank, rank)))
    live, before = np.arange(count), np.full(count, np.inf)
    last, hessians = np.zeros(values.shape), np.zeros(found.root.shape)
    for taken in range(_MOST_STEPS):
        own, here = chart.picked(live), values[live]
        gradient, hessian = likelihood.derivatives(live, here, own)
        is_held = ((here <= own.low) & (gradient < -_FIRM)) | ((here >= own.high) & (gradient > _FIRM))
        root = _inverse_root(hessian, is_held)
        is_concave = np.isfinite(root).all((1, 2))
        if (bent := np.flatnonzero(~is_concave & np.isfinite(hessian).all((1, 2)))).size:
            sizes, axes = np.linalg.eigh(hessian[bent])
            root[bent] = _inverse_root(axes * abs(sizes)[:, None] @ axes.swapaxes(1, 2), is_held[bent])
        change, gain = _step(root, gradient)
        if taken:
            # The curvature goes on changing as it did over the last step, which is Chebyshev's correction.
            share = (change * last[live]).sum(1) / (last[live] ** 2).sum(1)
            excess = share[:, None] / 2 * _times(hessian - hessians[live], change)
            change = np.where(abs(share[:, None]) < 0.3, _step(root, gradient - excess)[0], change)
        values[live], last[live], hessians[live] = own.moved(here, change), change, hessian
        is_short = (gain <= close[live]) & ((change * change).max(1) <= 100 * close[live])
        if (done := np.flatnonzero(is_short)).size:
            is_inside = (own.is_on_edge(values[live]) == is_held).all(1)
            is_sound = is_accurate(hessian[done], here[done], own.picked(done), is_held[done])
            found.is_maximum[live[done]] = is_sound & (is_concave & is_inside)[done]
            found.root[live[done]] = root[done]
        is_going = ~is_short & (gain < before[live])
        before[live] = np.where(is_concave, gain, np.inf)
        if not (live := live[is_going]).size:
            break
    return found


def _refined(likelihood: RegressionLikelihood, chart: Chart, rough: Summit, close: Array) -> Array:
    """Take quasi-Newton steps on all the rows, from the curvature of a few. Each takes only one pass."""
    values, root, live = rough.values.copy(), rough.root.copy(), np.flatnonzero(rough.is_maximum)
    before, last = np.full(close.size, np.inf), np.zeros(values.shape)
    for taken in range(_MOST_STEPS):
        if not live.size:
            break
        own = chart.picked(live)
        gradient = likelihood.gradient(live, values[live], own)
        if taken:
            # The update of Broyden, Fletcher, Goldfarb and Shanno, in the product form that keeps a root.
            step, fall = _step(root[live], last[live])[0], last[live] - gradient
            bend = (step * fall).sum(1, keepdims=True)
            turn = last[live] / np.sqrt(bend * before[live, None]) - fall / bend
            root[live] += step[:, :, None] * _times(root[live].swapaxes(1, 2), turn)[:, None]
        change, gain = _step(root[live], gradient)
        rate = gain / before[live]
        values[live] = np.where((rate < 1)[:, None], own.moved(values[live], change), values[live])
        before[live], last[live] = gain, gradient
        live = live[(rate < 0.1) & (gain * np.where(rate > 0, rate, 1) > close[live])]
    return values


def _step(root: Array, gradient: Array) -> tuple[Array, Array]:
    """Return Newton's step, cut to its reach, and twice what the whole one expects to gain."""
    change = _times(root, along := _times(root.swapaxes(1, 2), gradient))
    return change / np.maximum(abs(change).max(1, keepdims=True) / _REACH, 1), (along * along).sum(1)


def _times(matrix: Array, vector: Array) -> Array:
    return (matrix @ vector[:, :, None])[:, :, 0]


def _inverse_root(matrix: Array, is_held: Array) -> Array:
    """Return the inverse of Cholesky's upper factor, with zeros for what is held."""
    is_unused = is_held[:, None] | is_held[:, :, None]
    return np.where(is_unused, 0, cholesky_root(np.where(is_unused, np.eye(matrix.shape[1]), matrix)))
