"""Tells early that a likelihood rises for ever, which a climb takes hundreds of steps to give up on."""

from __future__ import annotations

from collections.abc import Callable

import attrs
import numpy as np

from distlib.core.arrays import Array
from distlib.flat.arrays import module_of
from distlib.likelihood.means import Likelihood, likelihood_of
from distlib.likelihood.models import FamilyModel
from distlib.likelihood.regression_means import RegressionLikelihood
from distlib.likelihood.shifted import GAPS
from distlib.optimization.coordinates import Chart
from distlib.optimization.newton import Summit
from distlib.optimization.triangles import cholesky_root, times

UNTOLD = 1e5
"""One observation's standard error for a coefficient, on its own scale, past which only rounding has ended a
climb: the data are separated, or a column is constant in the rows of this fit."""
# On separated data, each of Newton's steps leaves 1/e of what there is to gain. This many leave nothing.
_LEAP = 40
# Shifts beyond those of the starts. A climb would not reach a peak past the last.
_FAR_GAPS = (100.0, 700.0, 5e3, 3e4)


def is_separated(likelihood: RegressionLikelihood, indices: Array, chart: Chart, values: Array) -> Array:
    """Return where going far along Newton's step gains, and leaves some coefficients without any effect."""
    if not isinstance(likelihood.model.base, FamilyModel):
        # Extra zeros can vanish from a group on the way to a peak elsewhere.
        return np.zeros(indices.size, bool)
    gradient, hessian = likelihood.derivatives(indices, values, chart)
    root = cholesky_root(hessian)
    far = chart.moved(values, _LEAP * times(root, times(root.swapaxes(1, 2), gradient)))
    is_level = likelihood.value(indices, far) >= likelihood.value(indices, values)
    if (at := np.flatnonzero(is_level)).size:
        own = np.flatnonzero(np.isin(likelihood.names, list(likelihood.model.owners)))
        hessian = likelihood.derivatives(indices[at], far[at], chart.picked(at))[1][:, own[:, None], own]
        is_finite = np.isfinite(hessian).all((1, 2), keepdims=True)
        sizes = np.linalg.eigvalsh(np.where(is_finite, hessian, np.eye(own.size)))
        is_level[at] = abs(sizes).min(1, initial=1) < 1e-2 / UNTOLD**2
    return is_level


def is_receding(likelihood: Likelihood, starts: Array, highest: Callable[[Likelihood], Summit]) -> Array:
    """Return where the maximum for a known shift rises all the way, as the shift goes further from the data."""
    data, indices, names = likelihood.data, np.arange(starts.shape[1]), likelihood.names
    is_rising = np.zeros(indices.size, bool)
    if likelihood.search.support != ("shift", np.inf) or "shift" not in names:
        return is_rising
    heights = np.fmax([likelihood.value(indices, x) for x in starts], -np.inf)
    gaps = (data.points.least - starts[heights.argmax(0), indices, names.index("shift")]) / data.points.spread
    live, before = np.flatnonzero(gaps > GAPS[-1] / 3), np.full(indices.size, np.inf)
    for gap in reversed((*GAPS, *_FAR_GAPS)):
        if not live.size:
            break
        own, shift = data.picked(live), (data.points.least - gap * data.points.spread)[live, None]
        own = attrs.evolve(own, known=own.known | {"shift": module_of(own.x).asarray(shift)})
        found = highest(likelihood_of(likelihood.model, own))
        is_lower, before[live] = found.is_maximum & (found.height < before[live]), found.height
        live = live[is_lower]
    is_rising[live] = True
    return is_rising
