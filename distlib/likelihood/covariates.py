"""Takes in a regression's covariates, checks them, and centres and scales them."""

from __future__ import annotations

import itertools
import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from distlib.core.arrays import Array, is_lazy, is_on_gpu, is_sparse
from distlib.dispatch.devices import device_of
from distlib.dispatch.domains import Domain
from distlib.dispatch.intake import to_host
from distlib.dispatch.labels import Axis, Labels, labels_of, matched
from distlib.flat.chunks import computing_on, moved_to
from distlib.flat.reductions import reduced
from distlib.likelihood.arguments import Arguments, Named, with_mask
from distlib.likelihood.predictors import Link, Predictor

_BLOCK = 2**12
# Columns whose correlations have a singular value below this are made orthogonal.
_NEARLY_COLLINEAR = 0.05
# A column of doubles that was computed from others carries several roundings.
_ROUNDING = 2.0**-46
# A value this many times the distance between the quartiles from them has no say in a column's scale.
_WILD = 300
# In a column that is wider still, such a row would magnify the rounding of its own score too much.
_WILDEST = 2e7


class Table(NamedTuple):
    """One parameter's covariates, with an array of one axis for each column."""

    owner: str
    """What errors call it."""
    columns: Named
    has_names: bool
    rows: Axis | None

    @classmethod
    def of(cls, value: Any, parameter: str, wanted: Sequence[str] | None = None) -> Table:
        """Take in a frame, a mapping, a matrix or a column. Of named columns, read only those wanted.

        A number stands for a column that has it in every row.
        """
        owner = f"covariates[{parameter!r}]"
        if wanted and hasattr(value, "iloc") and value.ndim == 1 and all(x in value.index for x in wanted):
            # It is one row of a frame.
            value = value.to_dict()
        pairs, has_names = _split(value, owner)
        if wanted is not None and has_names:
            if missing := [name for name in wanted if name not in dict(pairs)]:
                listed = [name for name, _ in pairs]
                raise ValueError(f"{owner} must have the column {missing[0]!r}, got {listed}")
            pairs = [pair for name in wanted for pair in pairs if pair[0] == name]
        columns: Named = {}
        for name, column in pairs:
            if name in columns:
                raise ValueError(f"{owner} must name each column once, got {name!r} twice")
            columns[name] = _numbers(column, f"the column {name!r} of {owner}")
        if not columns:
            raise ValueError(f"{owner} must have a column, got none")
        first = next((x for x in columns.values() if x.ndim), [None])
        for name, column in columns.items():
            if not column.ndim:
                columns[name] = column.reshape(1).repeat(len(first))
            elif len(column) != len(first):
                raise ValueError(
                    f"the columns of {owner} must be equally long, got {len(first)} values in the first "
                    f"and {len(column)} in {name!r}"
                )
        rows = matched(*((*labels_of(x, owner)[:1], None) for x in (value, *dict(pairs).values())))
        return cls(owner, columns, has_names, rows[0] if len(rows) > 1 else None)

    @property
    def length(self) -> int:
        """The number of rows."""
        return len(next(iter(self.columns.values())))

    @property
    def device(self) -> str:
        """Where the columns are."""
        return device_of(tuple(self.columns.values())) or "cpu"

    def copied(self) -> Array:
        """Return a new host array of columns by rows, with NaN for what is masked."""
        copy = np.empty((len(self.columns), self.length))
        columns = [moved_to("cpu", x) for x in self.columns.values()]
        # A block at a time, so that a matrix stored by rows is fetched from memory once.
        for start, (row, column) in itertools.product(
            range(0, self.length, _BLOCK), zip(copy, columns, strict=True)
        ):
            row[start : start + _BLOCK] = column[start : start + _BLOCK]
        for row, column in zip(copy, columns, strict=True):
            if np.ma.is_masked(column):
                row[column.mask] = np.nan
        return copy

    def labels(self, axis: int, rank: int) -> Labels:
        """Return the labels of a batch that has the rows along one axis."""
        return (*[None] * axis, self.rows, *[None] * (rank - axis)) if self.rows else ()


def _split(value: Any, owner: str) -> tuple[list[tuple[str, Any]], bool]:
    """Return each column with its name, and whether the names are the caller's."""
    if isinstance(value, Mapping):
        return [(str(name), x) for name, x in value.items()], True
    if hasattr(value, "columns"):
        # By place, since a name may stand twice.
        places = enumerate(value.columns)
        return [(str(x), value.iloc[:, i] if hasattr(value, "iloc") else value[x]) for i, x in places], True
    if names := getattr(getattr(value, "dtype", None), "names", None):
        return [(name, value[name]) for name in names], True
    if len(labels := labels_of(value, owner)) == 3 and labels[1] and labels[1].keys is not None:
        return [(str(name), value[:, i]) for i, name in enumerate(labels[1].keys)], True
    if getattr(value, "ndim", 0) == 1:
        name = getattr(value, "name", None) if labels else None
        return [("x0" if name is None else str(name), value)], name is not None
    try:
        matrix = with_mask(value, owner)
    except TypeError:
        # The columns are read one by one, so that the error names the one at fault.
        matrix = np.asarray(value, object)
    if matrix.ndim > 2:
        raise ValueError(f"{owner} must have the shape (observations, columns), got {matrix.shape}")
    return [(f"x{i}", x) for i, x in enumerate(matrix.T if matrix.ndim == 2 else [matrix])], False


def _numbers(column: Any, name: str) -> Array:
    dtype = getattr(column, "dtype", None)
    advice = "Encode categories first, as pandas.get_dummies(frame, drop_first=True) does"
    if getattr(dtype, "name", None) == "category":
        raise TypeError(f"{name} must hold real numbers, got categories. {advice}")
    if getattr(dtype, "kind", None) in ("m", "M"):
        raise TypeError(f"{name} must hold real numbers, got {dtype} values. Count them in days or the like")
    try:
        numbers = with_mask(column, name)
    except TypeError as error:
        raise TypeError(f"{str(error).partition(' values: ')[0]}. {advice}") from None
    if numbers.ndim > 1:
        raise ValueError(f"{name} must have one axis, got the shape {numbers.shape}")
    return numbers


def coefficients_of(parameter: str, table: Table) -> list[str]:
    """Return the names of a parameter's coefficients."""
    if "intercept" in table.columns:
        raise ValueError(f"{table.owner} must not have a column 'intercept', since the fit adds its own")
    return [f"{parameter}.{name}" for name in ("intercept", *table.columns)]


def with_covariates(
    given: Arguments, tables: Mapping[str, Table], domains: Mapping[str, Domain]
) -> tuple[Arguments, list[Predictor]]:
    """Return the arguments with the fit's own columns among their arrays, and each parameter's predictor."""
    rank, length = len(given.shape), given.shape[given.axis]
    for table in tables.values():
        if table.length != length:
            raise ValueError(
                f"{table.owner} must have a row for each of the {length} observations, got {table.length} "
                f"in the column {next(iter(table.columns))!r}"
            )
    labels = matched(given.labels, *(table.labels(given.axis, rank) for table in tables.values()))
    shape = [length if axis == given.axis else 1 for axis in range(rank)]
    is_kept, arrays, predictors = _kept_rows(given), dict(given.arrays), []
    for table in tables.values():
        for column in filter(np.ma.is_masked, table.columns.values()):
            is_kept &= ~column.mask
    for parameter, table in tables.items():
        with computing_on("cpu"):
            columns = table.copied()
            predictor = _predictor(parameter, domains[parameter], table, columns, is_kept, given.fixed)
            own = predictor.standardised(columns)
        for (name, x), original in zip(own.items(), table.columns.values(), strict=True):
            with computing_on(table.device):
                placed = np.ma.array(x, mask=original.mask) if np.ma.is_masked(original) else x
                arrays[name] = (moved_to(table.device, x) if is_on_gpu(original) else placed).reshape(shape)
        predictors.append(predictor)
    return given._replace(arrays=arrays, labels=labels), predictors


def _kept_rows(given: Arguments) -> Array:
    """Return the rows that some fit may keep. What is not in memory is not read for that."""
    is_kept = np.ones(given.shape[given.axis], bool)
    others = tuple(axis for axis in range(len(given.shape)) if axis != given.axis)
    for x in filter(np.ma.is_masked, given.everything):
        is_kept &= ~x.mask.all(others)
    weights = given.arrays.get("weights")
    if not (weights is None or is_lazy(weights) or is_sparse(weights)):
        with computing_on(device_of((weights,)) or "cpu", (weights,)):
            counts = (weights if is_on_gpu(weights) else np.ma.getdata(weights)) != 0
            for axis in reversed(others):
                counts = reduced("any", counts, axis)
            is_kept &= to_host(counts)
    return is_kept


def _predictor(
    parameter: str, domain: Domain, table: Table, columns: Array, is_kept: Array, fixed: Collection[str]
) -> Predictor:
    """Check the columns whose slopes are free, and choose how to centre and scale those."""
    intercept, *slopes = coefficients_of(parameter, table)
    free = np.flatnonzero([name not in fixed for name in slopes])
    centres, matrix = np.zeros(len(slopes)), np.eye(len(slopes))
    is_finite = np.isfinite(columns).all(0)
    if free.size and (is_kept := is_kept & is_finite).any():
        spread = kept = _Spread.of(columns, free, is_kept, intercept not in fixed)
        _refuse_collinear(table, free, kept, intercept not in fixed)
        if (is_kept != is_finite).any():
            # Scales that no weight has a say in keep a fit's bits the same in any batch.
            every = _Spread.of(columns, free, is_finite, intercept not in fixed)
            spread = every if every.serves(kept) else kept
        if (is_tame := _tame_rows(columns, free, is_kept, kept.deviations)) is not None:
            tame = _Spread.of(columns, free, is_tame, intercept not in fixed)
            spread = tame if tame.is_clear else spread
        centres[free], matrix[np.ix_(free, free)] = spread.centres, spread.matrix
    return Predictor(parameter, Link.of(domain), tuple(table.columns), table.has_names, centres, matrix)


def _tame_rows(columns: Array, free: Array, rows: Array, deviations: Array) -> Array:
    """Return the rows without those so far out that they would squeeze the rest to a point, or None."""
    places = np.flatnonzero(rows)
    ordered = np.sort(columns[np.ix_(free, places[:: max(places.size // 256, 1)])], axis=1)
    low, high = ordered[:, ordered.shape[1] // 4], ordered[:, 3 * (ordered.shape[1] - 1) // 4]
    ratios = deviations / (high - low)
    if not (wild := np.flatnonzero((ratios > _WILD) & (ratios < _WILDEST))).size:
        return None
    return rows & (abs(columns[free[wild]] - low[wild, None]) < _WILD * (high - low)[wild, None]).all(0)


class _Spread(NamedTuple):
    """The means of columns, and a triangular root of their covariance."""

    centres: Array
    root: Array

    @classmethod
    def of(cls, columns: Array, free: Array, rows: Array, is_centred: bool) -> _Spread:
        def blocks() -> Iterator[Array]:
            for start in range(0, rows.size, _BLOCK):
                block, is_used = columns[:, start : start + _BLOCK], rows[start : start + _BLOCK]
                block = block if free.size == len(block) else block[free]
                yield block if is_used.all() else block.compress(is_used, axis=1)

        count = np.count_nonzero(rows)
        centres: Array = sum(x.sum(1) for x in blocks()) / count if is_centred else np.zeros(free.size)
        products = sum((centred := x - centres[:, None]) @ centred.T for x in blocks()) / count
        sizes = np.sqrt(np.diagonal(products))
        if ((sizes > 1e-9 * abs(centres) + 1e-100) & (sizes < 1e100)).all():
            correlations = products / sizes / sizes[:, None]
            if np.linalg.eigvalsh(correlations)[0] > _NEARLY_COLLINEAR**2:
                return cls(centres, np.linalg.cholesky(correlations).T * sizes)
        # Squares lose half the digits that tell such columns apart. The ones take up the means' rounding.
        root: Array = np.zeros((free.size + is_centred,) * 2)
        for x in blocks():
            block = np.vstack([np.ones((int(is_centred), x.shape[1])), x - centres[:, None]])
            root = np.linalg.qr(np.hstack([root.T, block]).T, mode="r")
        return cls(centres, root[-free.size :, -free.size :] / math.sqrt(count))

    @property
    def deviations(self) -> Array:
        return np.hypot.reduce(self.root, 0, initial=0)

    @property
    def matrix(self) -> Array:
        """What gives the centred columns a variance of about one."""
        correlated = self.root / self.deviations
        if np.linalg.svd(correlated, compute_uv=False)[-1] > _NEARLY_COLLINEAR:
            # A power of two does not depend on the order in which BLAS has added.
            return np.diag(np.exp2(-np.round(np.log2(self.deviations))))
        return np.triu(np.linalg.inv(correlated)) / self.deviations[:, None]

    @property
    def is_clear(self) -> bool:
        """Whether no column is anywhere near constant, or a combination of the others."""
        return bool((abs(np.diagonal(self.root)) > 1e-9 * np.hypot(self.centres, self.deviations)).all())

    def serves(self, part: _Spread) -> bool:
        """Return whether these scales suit a part of the rows too."""
        if not (abs(np.log(self.deviations / part.deviations)) < 5).all():
            return False
        sizes = np.linalg.svd(part.root @ self.matrix, compute_uv=False)
        return bool(sizes[-1] > 1e-2 * abs((part.centres - self.centres) @ self.matrix).max(initial=1))


def _refuse_collinear(table: Table, free: Array, spread: _Spread, has_intercept: bool) -> None:
    """Raise ValueError for a column that the earlier ones give, to within the rounding of them all."""
    names, dtypes = zip(
        *([(name, x.dtype) for name, x in table.columns.items()][j] for j in free), strict=True
    )
    deviations, sizes = spread.deviations, np.hypot(spread.centres, spread.deviations)
    errors = sizes * [max(float(np.finfo(x).eps) / 2 if x.kind == "f" else 0, _ROUNDING) for x in dtypes]
    root, errors = spread.root / deviations, errors / deviations
    for j, name in enumerate(names):
        column = f"the column {name!r} of {table.owner}"
        if not deviations[j] > _ROUNDING * sizes[j]:
            reason = "the fit adds its own intercept" if has_intercept else "it is zero"
            raise ValueError(
                f"{column} is constant, so its coefficient has no estimate: drop it, since {reason}"
            )
        shares = abs(np.linalg.solve(root[:j, :j], root[:j, j]))
        if j and abs(root[j, j]) <= errors[j] + shares @ errors[:j]:
            others = ", ".join(repr(names[i]) for i in np.flatnonzero(shares > 1e-6 * shares.max()))
            raise ValueError(
                f"{column} is collinear with {others}{' and the intercept' * has_intercept}, so their "
                "coefficients cannot be told apart: drop one of the columns"
            )
