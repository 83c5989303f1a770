"""The square root of a covariance matrix, with the same bits on every device.

It is Cholesky's factor in two doubles, a column at a time. A singular matrix is factored with pivoting, since
otherwise its rounding errors would pass for variance, or for the lack of definiteness.
"""

from typing import Any, NamedTuple

import numpy as np

from distlib.core.arrays import Array, at_index
from distlib.dispatch.intake import to_host
from distlib.dispatch.kernels import in_doubles
from distlib.dispatch.rows import call_rows
from distlib.model.flat import module_of

# These are on the scale of a unit diagonal. The first two are also multiplied by the number of rows.
_LEAST_PIVOT, _MOST_DEFICIT, _MOST_ASYMMETRY = 2.0**-48, 2.0**-42, 2.0**-30
_FLOAT32_ERROR = 2.0**-20
# Growths of the inverse: for which one double loses 1e-13, and for which the rank is in doubt.
_DELICATE, _DOUBTFUL = 2.0**10, 2.0**24


class Factor(NamedTuple):
    """A matrix F with ``F @ F.T`` equal to the given one. It is lower triangular unless that is singular."""

    high: Array
    low: Array
    """What rounding took from `high`."""
    is_singular: Array
    is_delicate: Array
    """Whether a solution needs `low`."""
    log_determinant: Array
    """Of F."""

    def squared_distance(self, x: Array, centre: Array, threads: int | None = None) -> tuple[Array, Array]:
        """Return the squared Mahalanobis distance as a number and a power of two, which is usually 0."""
        factor = {"high": self.high, "low": self.low, "is_delicate": self.is_delicate}
        parts = call_rows(
            "squared_distance", (2,), scratch=2 * x.shape[-1], threads=threads, x=x, centre=centre, **factor
        )
        return parts[..., 0], parts[..., 1]


def factor_of(matrix: Array, name: str = "", threads: int | None = None) -> Factor:
    """Factor square matrices. A bad one is an error that quotes `name`, or without a name gives NaN."""
    with in_doubles(matrix) as (xp, (compact,)):
        batch, length = compact.shape[:-2], matrix.shape[-1]
        given = xp.broadcast_to(compact, (*batch, length, length)).reshape(-1, length, length)
        variances = diagonal_of(given)
        # Powers of two scale exactly.
        unit = xp.ldexp(xp.ones(variances.shape), xp.frexp(variances)[1].astype(np.int32) // 2)
        scaled = given / unit[:, :, None] / unit[:, None, :]
        mirrored = xp.swapaxes(scaled, 1, 2)
        is_single = (given.astype(np.float32) == given).all(axis=(1, 2))
        allowed = xp.where(is_single, _FLOAT32_ERROR, _MOST_ASYMMETRY)
        is_lopsided = abs(scaled - mirrored) > allowed[:, None, None]
        if name and is_lopsided.any():
            _refuse_asymmetry(name, to_host(given), to_host(is_lopsided), batch)

        parts, is_singular, growth, deficit = _factored((scaled + mirrored) / 2, is_single, threads)
        # A variance of zero has no scale to judge by.
        is_indefinite = ~(deficit <= 0) | ((variances <= 0)[:, :, None] & (given != 0)).any(axis=(1, 2))
        if name and is_indefinite.any():
            _refuse_indefinite(name, to_host(given), to_host(is_indefinite), batch)

        is_bad = is_indefinite | is_lopsided.any(axis=(1, 2))
        parts = parts * xp.where(is_bad[:, None], np.nan, unit)[:, :, None, None]
        high, low, is_singular = parts[:, :, 0], parts[:, :, 1], is_singular & ~is_bad
        log_determinant = xp.where(is_singular, -np.inf, call_rows("log_of_product", x=diagonal_of(high)))
        members = high, low, is_singular, growth > _DELICATE, log_determinant
        return Factor(*(x.reshape(batch + x.shape[1:]) for x in members))


def diagonal_of(matrix: Array) -> Array:
    """Return the diagonals of matrices on the last two axes."""
    return module_of(matrix).diagonal(matrix, axis1=-2, axis2=-1)


def _factored(matrices: Array, is_single: Array, threads: int | None) -> tuple[Array, Array, Array, Array]:
    """Return the factors' parts, which are singular, their growths, and what is amiss beyond rounding."""
    xp, (count, length, _) = module_of(matrices), matrices.shape
    parts = _in_order(matrices, threads)
    growth = _growth(parts, threads)
    is_singular, deficit = ~(growth < np.inf), xp.zeros(count)
    rows = xp.flatnonzero(~(growth < _DOUBTFUL))
    # Entries that all fit float32 were probably computed in it, and are tried again with its errors.
    for least, allowed in (_LEAST_PIVOT, _MOST_DEFICIT), (_FLOAT32_ERROR / 8, _FLOAT32_ERROR):
        if not rows.size:
            break
        pivoted, lacks_rank, left = _with_pivoting(matrices[rows], least * length, threads)
        is_singular[rows] = is_singular[rows] | lacks_rank
        parts[rows] = xp.where(is_singular[rows][:, None, None, None], pivoted, parts[rows])
        deficit[rows] = left - allowed * length
        rows = xp.flatnonzero((deficit > 0) & is_single)
    return parts, is_singular, growth, deficit


def _entries(
    entry: Array, diagonal: Array, least: float, rows: Array, pivot: Array, threads: int | None
) -> Array:
    arguments: dict[str, Any] = {"least": least, "row": rows, "pivot_row": pivot[:, None]}
    return call_rows(
        "factor_entry", (3,), threads=threads, entry=entry, diagonal=diagonal[:, None], **arguments
    )


def _in_order(matrices: Array, threads: int | None) -> Array:
    """Return triangular factors, by matrix, row, part and column. A failed column is zero."""
    count, length, _ = matrices.shape
    parts = module_of(matrices).zeros((count, length, 2, length))
    for k in range(length):
        done = parts[:, k:, :, :k]
        parts[:, k:, :, k] = _entries(matrices[:, k, k:], matrices[:, k, k], 0, done, done[:, 0], threads)[
            ..., :2
        ]
    return parts


def _growth(parts: Array, threads: int | None) -> Array:
    """Estimate the norms of the matrices' inverses, from their pivots and from one irregular vector."""
    xp, length, high = module_of(parts), parts.shape[1], parts[:, :, 0]
    probe = xp.asarray(np.arange(1, length + 1) ** 2 * 0.6180339887498949 % 1 - 0.5)
    size, power = Factor(high, high, False, False, 0).squared_distance(probe, xp.zeros(length), threads)
    pivot = diagonal_of(high).min(axis=1)
    return xp.where(power == 0, xp.maximum(size * (12 / length), 1 / (pivot * pivot)), np.inf)


def _with_pivoting(matrices: Array, least: float, threads: int | None) -> tuple[Array, Array, Array]:
    """Take the greatest pivot first. Also return where one was dropped, and the greatest entry left out."""
    xp, (count, length, _) = module_of(matrices), matrices.shape
    parts, left, lacks_rank = xp.zeros((count, length, 2, length)), xp.zeros(count), xp.zeros(count, bool)
    each, remaining, is_done = xp.arange(count), diagonal_of(matrices), xp.zeros((count, length), bool)
    used = 0
    for k in range(length):
        pivot, done = xp.argmax(xp.where(is_done, -np.inf, remaining), axis=1), parts[..., :used]
        column = _entries(
            matrices[each, pivot], matrices[each, pivot, pivot], least, done, done[each, pivot], threads
        )
        column = xp.where(is_done[:, :, None], 0.0, column)
        is_dropped = column[each, pivot, 0] == 0
        parts[..., k], is_done[each, pivot] = column[..., :2], True
        remaining, lacks_rank = remaining - column[..., 0] * column[..., 0], lacks_rank | is_dropped
        left = xp.maximum(left, xp.where(is_dropped, abs(column[..., 2]).max(axis=1), 0.0))
        used = used if is_dropped.all() else k + 1
    return parts, lacks_rank, left


def _where(flat_index: int, batch: tuple[int, ...]) -> str:
    return at_index(tuple(map(int, np.unravel_index(flat_index, batch))))


def _refuse_asymmetry(name: str, given: Array, is_lopsided: Array, batch: tuple[int, ...]) -> None:
    n, i, j = np.argwhere(is_lopsided)[0].tolist()
    raise ValueError(
        f"{name} must be symmetric, got {given.item(n, i, j)!r} in row {i} and column {j}, but "
        f"{given.item(n, j, i)!r} in row {j} and column {i}{_where(n, batch)}"
    )


def _refuse_indefinite(name: str, given: Array, is_indefinite: Array, batch: tuple[int, ...]) -> None:
    matrix = given[n := int(is_indefinite.argmax())]
    variances = matrix.diagonal()
    if (bad := np.argwhere((variances <= 0)[:, None] & (matrix != 0))).size:
        i, j = bad[0].tolist()
        found = f"{matrix.item(i, i)!r} on the diagonal of row {i}"
        found += f", and {matrix.item(i, j)!r} in its column {j}" if variances[i] == 0 else ""
    else:
        scale = np.sqrt(np.where(variances > 0, variances, 1))
        least = np.linalg.eigvalsh((matrix / scale / scale[:, None]).clip(-1e100, 1e100))[0]
        found = f"an eigenvalue of {least:.3g} after scaling to a unit diagonal"
    raise ValueError(f"{name} must be positive semidefinite, got {found}{_where(n, batch)}")
