"""Linear algebra on many small matrices, where one that is singular must not spoil the others.

NumPy's routines would refuse them all. The problems are along the first axis.
"""

from __future__ import annotations

import functools

import numpy as np

from distlib.core.arrays import Array


def cholesky_root(matrix: Array) -> Array:
    """Return the inverse of Cholesky's upper factor. It has NaN if the matrix is not positive definite."""
    count, rank, _ = matrix.shape
    # With the problems last, each operation runs along them.
    rows = np.empty((rank, 2 * rank, count))
    rows[:, :rank], rows[:, rank:] = matrix.transpose(1, 2, 0), _identity(rank)
    for i, row in enumerate(rows):
        row /= np.sqrt(row[i])
        if i + 1 < rank:
            rows[i + 1 :] -= row[i + 1 : rank, None] * row
    return np.ascontiguousarray(rows[:, rank:].T)


@functools.cache
def _identity(rank: int) -> Array:
    return np.eye(rank)[:, :, None]


def inverted(triangle: Array) -> Array:
    """Return the inverses of upper triangles."""
    inverse, own = np.zeros(triangle.shape), np.eye(triangle.shape[1])
    for i in reversed(range(len(own))):
        inverse[:, i] = (own[i] - (triangle[:, i, :, None] * inverse).sum(1)) / triangle[:, i, i, None]
    return inverse


def times(matrix: Array, vector: Array) -> Array:
    """Return each matrix times its vector."""
    return (matrix * vector[:, None]).sum(2)
