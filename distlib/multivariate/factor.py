"""The square root of a covariance matrix, with the same bits on every device. See cholesky.hpp."""

import math
from typing import NamedTuple

import numpy as np

from distlib.core.arrays import Array, at_index
from distlib.dispatch.intake import to_host
from distlib.dispatch.kernels import in_doubles
from distlib.dispatch.rows import call_rows
from distlib.flat.arrays import module_of

# A GPU gives each matrix one thread, so a few large ones are sooner factored on the host.
_LARGE, _FEW = 64, 256


class Factor(NamedTuple):
    """A matrix F with ``F @ F.T`` equal to the given one. It is lower triangular unless that is singular."""

    high: Array
    low: Array
    """What rounding took from `high`."""
    is_singular: Array
    """One or zero, as is the next."""
    is_delicate: Array
    """Whether a solution needs `low`."""
    log_determinant: Array
    """Of F."""

    def squared_distance(self, x: Array, centre: Array, threads: int | None = None) -> tuple[Array, Array]:
        """Return the squared Mahalanobis distance as a number and a power of two, which is usually 0."""
        factor = {"high": self.high, "low": self.low, "is_delicate": self.is_delicate}
        planes = call_rows(
            "squared_distance", (2,), scratch=2 * x.shape[-1], threads=threads, x=x, centre=centre, **factor
        )
        return planes[..., 0], planes[..., 1]


def factor_of(matrix: Array, name: str = "", threads: int | None = None) -> Factor:
    """Factor square matrices. A bad one is an error that quotes `name`, or without a name gives NaN."""
    with in_doubles(matrix) as (xp, (compact,)):
        batch, length = compact.shape[:-2], matrix.shape[-1]
        given, area = xp.broadcast_to(compact, (*batch, length, length)), length * length
        operand = to_host(given) if length > _LARGE and math.prod(batch) < _FEW else given
        out = xp.asarray(call_rows("factor_matrix", (2 * area + 3 * length + 4,), threads=threads, x=operand))
        if name and (faults := to_host(out[..., -1])).any():
            index = tuple(np.argwhere(faults)[0].tolist())
            raise ValueError(
                f"{name} must be {_amiss(to_host(given[index]), faults[index])}{at_index(index)}"
            )
        high, low = (out[..., start : start + area].reshape(given.shape) for start in (0, area))
        return Factor(high, low, out[..., -4], out[..., -3], out[..., -2])


def diagonal_of(matrix: Array) -> Array:
    """Return the diagonals of matrices on the last two axes."""
    return module_of(matrix).diagonal(matrix, axis1=-2, axis2=-1)


def _amiss(matrix: Array, fault: float) -> str:
    """Return what a matrix must be, and how it is not."""
    if fault > 0:
        i, j = divmod(int(fault), len(matrix))
        return (
            f"symmetric, got {matrix.item(i, j)!r} in row {i} and column {j}, but {matrix.item(j, i)!r} in "
            f"row {j} and column {i}"
        )
    variances = matrix.diagonal()
    if (bad := np.argwhere((variances <= 0)[:, None] & (matrix != 0))).size:
        i, j = bad[0].tolist()
        found = f"{matrix.item(i, i)!r} on the diagonal of row {i}"
        found += f", and {matrix.item(i, j)!r} in its column {j}" if variances[i] == 0 else ""
    else:
        scale = np.sqrt(np.where(variances > 0, variances, 1))
        with np.errstate(over="ignore"):
            least = np.linalg.eigvalsh((matrix / scale / scale[:, None]).clip(-1e100, 1e100))[0]
        found = f"an eigenvalue of {least:.3g} after scaling to a unit diagonal"
    return f"positive semidefinite, got {found}"
