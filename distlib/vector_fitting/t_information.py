"""The standard errors of a multivariate t fit, from its observed information.

The information is taken where the law is the standard one: in a shift of the centre, a symmetric change of
the matrix, and ``eta = 1 / df``. There it is a diagonal matrix less a mean of outer products.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from distlib.core.arrays import Array
from distlib.likelihood.arguments import Named
from distlib.multivariate.factor import diagonal_of
from distlib.optimization.newton import inverse_root
from distlib.vector_fitting import t_likelihood
from distlib.vector_fitting.elliptical import efficiency, squared
from distlib.vector_fitting.t_search import Point, TProfile

MOST_COORDINATES = 32
"""In d dimensions the covariance has d**4 entries. Beyond this many, a fit has only its standard errors."""
_BLOCK = 2**12


def errors_at(
    profile: TProfile, indices: Array, peak: Point, free: Sequence[str]
) -> tuple[Named, Array, Array]:
    """Return the standard errors of some fits, their covariance or None, and where they are at a maximum."""
    count, length = peak.centre.shape
    is_whole, has_df = length <= MOST_COORDINATES, (peak.eta > 0) & ("df" in free)
    z = profile.standardized(indices, peak.centre, peak.root)
    information = _information(z, profile.shares[indices], peak.eta[:, None], is_whole)
    lengths = [1, length * is_whole, information.shape[1] - 1 - length * is_whole]
    is_free = np.tile(np.repeat([True, profile.moves_centre, profile.moves_matrix], lengths), (count, 1))
    is_free[:, 0] = has_df
    size = profile.size[indices, None, None]
    root = inverse_root(information, is_free) / np.sqrt(size)
    is_peak = np.isfinite(root).all((1, 2))
    of_eta, of_centre, of_matrix = np.split(root, np.cumsum(lengths[:2]), 1)
    roots = {"df": np.where(has_df, -1 / peak.eta**2, np.nan)[:, None] * of_eta[:, 0]}
    if not is_whole:
        errors = _in_many_dimensions(peak, size, np.square(of_matrix).sum(2, keepdims=True))
        return errors | {"df": np.hypot.reduce(roots["df"], 1)}, None, is_peak
    (i, j), changes = np.triu_indices(length), np.zeros((count, root.shape[2], length, length))
    changes[..., i, j] = changes[..., j, i] = of_matrix.swapaxes(1, 2)
    changes = peak.root[:, None] @ changes @ peak.root[:, None].swapaxes(2, 3)
    roots |= {"location": peak.root @ of_centre, "scale_matrix": np.moveaxis(changes, 1, 3)}
    rows = [
        roots[name].reshape(count, np.prod(roots[name].shape[1:-1], dtype=int), root.shape[2])
        for name in free
    ]
    whole = np.concatenate([root[:, :0], *rows], 1)
    return {name: np.hypot.reduce(roots[name], -1) for name in free}, whole @ whole.swapaxes(1, 2), is_peak


def _information(z: Array, shares: Array, eta: Array, is_whole: bool) -> Array:
    """Return that of eta, the shift and the matrix's upper triangle; or only of eta and a common scale."""
    length, squares = z.shape[1], np.square(z).sum(1)
    pull, (i, j) = t_likelihood.pull(squares, eta, length), np.triu_indices(length)
    # The derivatives of half the pull, in the squared length and in eta.
    bend = -shares * eta * pull / (1 + eta * squares) / 2
    twist = shares * (length - pull * squares) / (1 + eta * squares) / 2
    plain = np.where(i == j, 0.5, 1.0) if is_whole else np.array([length / 2])
    of_shift = (shares * pull).sum(1, keepdims=True) * np.ones(length * is_whole)
    diagonal = np.concatenate([0 * eta, of_shift, plain + 0 * eta], 1)
    information = diagonal[:, None] * np.eye(diagonal.shape[1])
    for start in range(0, z.shape[2], _BLOCK):
        some, block = z[..., start : start + _BLOCK], np.s_[:, None, start : start + _BLOCK]
        # How fast each parameter lowers the squared length.
        falls = (
            np.hstack([2 * some, 2 * plain[:, None] * some[:, i] * some[:, j]])
            if is_whole
            else squares[block]
        )
        information[:, 1:, 1:] += (falls * bend[block]) @ falls.swapaxes(1, 2)
        information[:, 0, 1:] -= (falls * twist[block]).sum(2)
    information[:, 1:, 0] = information[:, 0, 1:]
    step = 1e-5 * (eta + 1 / squares.max(1, keepdims=True).clip(1))
    near, far, own = (t_likelihood.slope_in_eta(squares, eta + k * step, length) for k in (1, 2, 0))
    information[:, 0, 0] = (shares * (far - 4 * near + 3 * own) / (2 * step)).sum(1)
    return information


def _in_many_dimensions(peak: Point, size: Array, of_scale: Array) -> Named:
    """Take the expected information (Lange, Little and Taylor 1989) for all but the common scale."""
    length, matrix = peak.centre.shape[1], squared(peak.root)
    worth, scale = size * efficiency(peak.eta, length)[:, None, None], np.sqrt(diagonal_of(matrix))
    units = scale[:, None] * scale[..., None]
    variance = 1 / worth + (matrix / units) ** 2 * (of_scale + (1 - 2 / length) / worth)
    return {"location": scale / np.sqrt(worth[..., 0]), "scale_matrix": units * np.sqrt(variance)}
