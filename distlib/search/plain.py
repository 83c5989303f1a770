"""Newton's plain steps up one family's likelihood, which is all that most fits need.

They go on while each one rises, stays inside the box and meets a clear curvature. So they spare the logic of
edges and ridges, which would be most of a small fit's time. Any other fit starts again in `newton.py`.
"""

from __future__ import annotations

import numpy as np

from distlib.core.arrays import Array
from distlib.likelihood.means import Likelihood
from distlib.likelihood.models import FamilyModel
from distlib.optimization.coordinates import Chart
from distlib.optimization.newton import AGREEMENT, CLOSE, FLAT, NOISE, PROBE, REACH, Summit, climb
from distlib.optimization.triangles import cholesky_root, times

_MOST_STEPS = 10
# The most by which the other parameters may inflate one's variance, for differences and for a closed form.
# A curvature's error grows by that factor, so a longer ridge needs differences along its own axes.
_RIDGE, _CLOSED_RIDGE = 50.0, 1e3


def is_smooth(likelihood: Likelihood) -> bool:
    """Return whether the likelihood has scores, and has neither corners nor a mixture's many peaks."""
    search = likelihood.search
    is_rough = not {*search.kinks, *(search.support or ())}.isdisjoint(likelihood.names)
    return likelihood.model.has_scores and not (is_rough or likelihood.model.components > 1)


def climb_plainly(
    likelihood: Likelihood, indices: Array, chart: Chart, start: Array, *, stay: bool = False
) -> Summit:
    """Do as `climb`, by plain steps where they find the maximum."""
    is_outside = chart.is_on_edge(start).any(1)
    if not (isinstance(likelihood.model, FamilyModel) and is_smooth(likelihood)) or is_outside.all():
        return climb(likelihood, indices, chart, start, stay=stay)
    floor = np.where(is_outside, np.inf, -np.inf)
    found = _stepped(likelihood, indices, chart, start, floor, 0 if stay else _MOST_STEPS)
    if (rest := (~found.is_maximum).nonzero()[0]).size:
        other = climb(likelihood, indices[rest], chart.picked(rest), start[rest], stay=stay)
        found.take(rest, other, np.ones(rest.size, bool))
    return found


def _stepped(
    likelihood: Likelihood, indices: Array, chart: Chart, values: Array, floor: Array, steps: int
) -> Summit:
    """Return the maximum that at most so many steps lead to, from values that must be above the floor.

    With no steps, the values are the maximum, and are only measured.
    """
    is_closed = likelihood.has_curvature
    if is_closed:
        height, gradient, hessian = likelihood.expansion(indices, values, chart, with_gradient=steps > 0)
    else:
        height = likelihood.value(indices, values)
        gradient, hessian = _by_differences(likelihood, indices, chart, values, PROBE)
    root = cholesky_root(hessian)
    # A curvature that is nearly flat counts as a ridge. What is not concave has NaN here.
    inflation = (root * root).sum(2) * np.maximum(hessian.diagonal(0, 1, 2), _RIDGE * FLAT)
    is_clear = (inflation.max(1) < (_CLOSED_RIDGE if is_closed else _RIDGE)) & (floor < height)
    is_clear &= height < np.inf
    is_done, going = is_clear, indices[:0]
    if steps:
        change, gain = _step(root, gradient)
        length = abs(change).max(1)
        is_done = is_clear & (length <= CLOSE) & (gain <= CLOSE**2)
        going = (is_clear & ~is_done & (length < REACH) & (steps > 1)).nonzero()[0]
    if not is_closed and (done := is_done.nonzero()[0]).size:
        here = indices[done], chart.picked(done), values[done]
        root[done], is_done[done] = _confirmed(likelihood, *here, gradient[done], hessian[done])
        if steps:
            change[done], gain[done] = _step(root[done], gradient[done])
    if not steps:
        return Summit(values.copy(), height, is_done, root)
    # A change within the slope's rounding would only spoil an estimate that is exact.
    moved = chart.moved(values, change * (abs(change) > 1e-14))
    is_inside = ~chart.is_on_edge(moved).any(1)
    found = Summit(moved, height + gain / 2, is_done & is_inside, root)
    if going.size and (going := going[is_inside[going]]).size:
        floor = (height - 100 * NOISE * (1 + abs(height)))[going]
        further = _stepped(likelihood, indices[going], chart.picked(going), moved[going], floor, steps - 1)
        found.take(going, further, further.is_maximum)
    return found


def _step(root: Array, gradient: Array) -> tuple[Array, Array]:
    """Return Newton's step, and twice what it expects to gain."""
    along = (root * gradient[:, :, None]).sum(1)
    return times(root, along), (along * along).sum(1)


def _confirmed(
    likelihood: Likelihood, indices: Array, chart: Chart, values: Array, gradient: Array, forward: Array
) -> tuple[Array, Array]:
    """Return the root from central differences, and where their two sides agree."""
    backward = _by_differences(likelihood, indices, chart, values, -PROBE, gradient)[1]
    root = cholesky_root((forward + backward) / 2)
    return root, abs(root.swapaxes(1, 2) @ (forward - backward) @ root).max((1, 2)) < AGREEMENT


def _by_differences(
    likelihood: Likelihood, indices: Array, chart: Chart, values: Array, length: float, gradient: Array = None
) -> tuple[Array, Array]:
    """Return the gradient, which may be given, and the negative Hessian from a step along each axis."""
    probes = chart.moved(values, length * np.eye(values.shape[1])[:, None])
    if gradient is None:
        gradients = likelihood.gradients(indices, np.concatenate([values[None], probes]), chart)
        gradient, others = gradients[0], gradients[1:]
    else:
        others = likelihood.gradients(indices, probes, chart)
    # The steps as they were rounded.
    lengths = chart.between(values, probes.diagonal(0, 0, 2))
    skewed = (gradient - others).swapaxes(0, 1) / lengths[:, :, None]
    return gradient, np.ascontiguousarray(skewed + skewed.swapaxes(1, 2)) / 2
