"""The other peaks of a mixture's likelihood, whose laws a confidence region may hold too."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from distlib.core.arrays import Array
from distlib.likelihood.means import Likelihood
from distlib.likelihood.mixtures import mixture_in
from distlib.optimization.newton import climb
from distlib.search.starts import chart_at

BY_CHANCE = (
    "a component holds so few observations that it may be chance, and another peak has no such component"
)
# A cluster of fewer observations can make a peak by chance, and one that is higher by about this deviance.
_FEW, _LUCK = 10, 25.0


class Rival(NamedTuple):
    """A peak for each fit."""

    values: Array
    root: Array
    """A square root of the covariance of the parameters."""
    deviance: Array
    """It is infinite where there is no such peak."""


def rivals_of(likelihood: Likelihood, starts: Array, top: Array) -> list[Rival]:
    """Return the peaks that starts by fits lead to, but for the highest and any that was reached before."""
    indices, size, rivals = np.arange(top.size), likelihood.data.size, list[Rival]()
    for start in starts:
        found = climb(likelihood, indices, chart := chart_at(likelihood, start), start)
        is_artefact = likelihood.model.is_degenerate(
            likelihood.data.points, likelihood.named(found.values), indices
        )
        deviance = np.where(found.is_maximum & ~is_artefact, 2 * size * (top - found.height), np.inf)
        for known in 0, *(x.deviance for x in rivals):
            deviance[abs(deviance - known) < 1e-3] = np.inf
        root = found.root * (chart.slope(found.values) / np.sqrt(size)[:, None])[:, :, None]
        rivals.append(Rival(found.values, root, deviance))
    return rivals


def is_by_chance(likelihood: Likelihood, values: Array, rivals: list[Rival]) -> Array:
    """Return where the highest peak may only be a chance cluster, which no profile about it would show."""
    mixture, size = mixture_in(likelihood.model), likelihood.data.size
    if not mixture or likelihood.model.is_discrete or mixture.shares[0] not in likelihood.names:
        return np.zeros(size.size, bool)

    def least_count(values: Array) -> Array:
        return np.min(mixture.weights(likelihood.named(values)), 0) * size

    own = least_count(values)
    return (own < _FEW) & np.any(
        [(x.deviance < _LUCK) & (least_count(x.values) > 2 * own) for x in rivals], 0
    )
