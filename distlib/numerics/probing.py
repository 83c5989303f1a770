"""Finds where an unknown function is rough under continuous laws, so that no panel can hide a feature.

Quantiles cut each law into cells, and the function is probed at eight steps through each. That is far cheaper
than a panel, which also needs the density.
"""

import math

import numpy as np

from distlib.core.arrays import Array
from distlib.flat.scaled import Tail
from distlib.numerics.ladder import Ladder
from distlib.numerics.panels import Integrand, at_nodes, ranks_within

_STEPS = np.arange(9) / 8
_DIFFERENCE = np.array([(-1.0) ** k * math.comb(8, k) for k in range(9)])
# A step holds 0.85e-4 of the mass, and in a tail 3% of that tail, down to 1e-14.
_CELLS = 1472
_HALF = np.concatenate([4 / _CELLS * 0.75 ** np.arange(91, 0, -1), np.arange(4, _CELLS // 2) / _CELLS])
_LEVELS = np.concatenate([_HALF, [0.5], -_HALF[::-1]])
_MASSES = np.concatenate([np.diff(_HALF, append=0.5), np.diff(_HALF, append=0.5)[::-1]])
# A bump that is smooth from step to step is wide enough for a panel of this many cells to see.
_CELLS_IN_A_PANEL = 32
_CELLS_AT_ONCE = 2**13


def breaks(laws: Ladder, integrand: Integrand, first: Array, last: Array) -> Array:
    """Return rows of points at which to cut the laws between two bounds. NaN stands for none."""
    distinct = laws.indices if laws.law._has_arrays else laws.indices[:1]
    edges = _quantiles(laws, distinct, np.tile(_LEVELS, (distinct.size, 1))).clip(
        first[:, None], last[:, None]
    )
    widths, (sizes, roughness) = np.diff(edges), np.empty((2, laws.count, _MASSES.size))
    for start in range(0, _MASSES.size, step := max(_CELLS_AT_ONCE // laws.count, 1)):
        cells = np.s_[:, start : start + step]
        x = edges[:, :-1][cells][..., None] + widths[cells][..., None] * _STEPS
        values = integrand(np.repeat(laws.indices, x.shape[1]), x.reshape(-1, _STEPS.size)).reshape(x.shape)
        sizes[cells], roughness[cells] = abs(values[..., 4]), abs(np.einsum("ijk,k", values, _DIFFERENCE))
    size = np.nansum(np.where(sizes < np.inf, sizes * _MASSES, 0), axis=1, keepdims=True)
    is_rough = ~(roughness <= 1e-12 * sizes + 1e-13 * size / _MASSES)
    # Even steps hold equal masses only where the density is constant.
    is_uneven = abs(np.diff(np.log(widths))) > 0.15
    is_rough |= (np.pad(is_uneven, ((0, 0), (1, 0))) | np.pad(is_uneven, ((0, 0), (0, 1)))) & (_MASSES > 1e-4)

    owner, cell = np.nonzero(is_rough & (widths > 0))
    # The median's level counts as an upper one for the cell that it starts.
    start = np.copysign(_LEVELS[cell], _LEVELS[cell + 1])
    steps = np.full((laws.count, np.bincount(owner, minlength=1).max(), _STEPS.size), np.nan)
    steps[owner, ranks_within(owner)] = _quantiles(laws, owner, start[:, None] + _MASSES[cell, None] * _STEPS)
    return np.column_stack([edges[:, ::_CELLS_IN_A_PANEL], steps.reshape(laws.count, -1)])


def _quantiles(laws: Ladder, owner: Array, levels: Array) -> Array:
    if not owner.size:
        return levels
    return at_nodes(lambda law, level: law._quantile(Tail(level)), (laws.law,), owner, levels)
