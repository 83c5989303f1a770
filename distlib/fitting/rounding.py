"""Allows for the rounding of data whose likelihood follows single observations."""

from __future__ import annotations

import numpy as np

from distlib.core.arrays import Array
from distlib.dispatch.intake import to_host
from distlib.flat.arrays import module_of
from distlib.flat.reductions import reduced
from distlib.likelihood.corners import Corners, kinks_of
from distlib.likelihood.means import Likelihood
from distlib.likelihood.observations import Observations
from distlib.model.points import Points
from distlib.optimization.coordinates import Chart
from distlib.optimization.newton import ascend


def step_of(data: Observations, *, is_on_grid: bool = False) -> Array:
    """Return the least gap of each fit's exact values if ties show that they are rounded, and otherwise 0.

    With `is_on_grid`, every other gap must be a multiple of that one.
    """
    xp = module_of(data.x)
    is_exact = data.kept(xp.ones(data.x.shape, bool) if data.upper is None else data.x == data.upper, False)
    is_exact = is_exact & (data.x != 0) if data.has_atom else is_exact
    ordered = xp.sort(xp.where(is_exact, data.x, np.inf), axis=1)
    gaps = xp.concatenate([ordered[:, 1:] - ordered[:, :-1], ordered[:, :1] + np.inf], axis=1)
    is_tied = (gaps == 0) if data.weights is None else (gaps == 0) | (is_exact & (data.weights >= 2))
    step = reduced("min", xp.where(gaps > 0, gaps, np.inf))
    is_rounded = reduced("any", is_tied) & (step < np.inf)
    if is_on_grid:
        counts = gaps / step[:, None]
        is_rounded &= ~reduced("any", abs(counts - np.rint(counts)) > 0.05)
    return np.where(to_host(is_rounded), to_host(step), 0.0)


def smoothed(likelihood: Likelihood, chart: Chart, values: Array) -> tuple[Likelihood, Array]:
    """Return a smooth likelihood for a regression on a corner, and its maximum. Set the chart's units for it.

    Each exact value becomes an interval. If the data are rounded, that is what is known of it. Otherwise it
    reaches about one standard error of a location to either side, which evens out the creases and no more.
    """
    data, xp = likelihood.data, module_of(likelihood.data.x)
    corners = Corners.of(likelihood, values, data.points.spread)
    corners = Corners.of(likelihood, values, corners.length(likelihood))
    chart.unit[:, np.isin(likelihood.names, kinks_of(likelihood))] = (length := corners.length(likelihood))[
        :, None
    ]
    # Where the scales differ, the narrowest rows do most of the work. This is Kish's count of them.
    first, second = Points(corners.bends, data.counted.weights).means(
        lambda x, length: (squares := (x * length) ** 2, squares * squares), length
    )
    share = xp.asarray(1 / np.sqrt(np.maximum(data.counted.size * first * first / second, 4)))[:, None]
    half = np.maximum(share / corners.bends, xp.asarray(step_of(data, is_on_grid=True))[:, None] / 2)
    smooth = corners.rounded(likelihood, half)
    return smooth, ascend(smooth, np.arange(len(values)), chart, values, 1e-9 / data.size)[0]
