"""How a law takes its categories' probabilities: as they are, as weights, or as logits."""

from __future__ import annotations

import math
import sys
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, ClassVar

import attrs
import numpy as np

from distlib.core.arrays import Array, Shape, without_repeats
from distlib.core.cached import cached
from distlib.core.storage import INT64, Storage
from distlib.core.tracing import untraced
from distlib.dispatch.domains import NOT_NEGATIVE, Domain, require
from distlib.dispatch.intake import as_operand, to_host
from distlib.dispatch.kernels import in_doubles
from distlib.gpu.ordering import working_on
from distlib.gpu.runtime import import_cupy
from distlib.model.distribution import Distribution
from distlib.model.dtypes import DtypeRule
from distlib.model.pieces import computing_on
from distlib.model.tree import has_lazy_leaves

if TYPE_CHECKING:
    from distlib.multivariate.table import Tables

_FORMS = ("p", "weights", "logits")
# What the class says of its parameters, and each law says again for the form that it was given.
_PER_LAW = ("_names", "_event_ranks", "_plain_ranges")
_MOST_CATEGORIES = 2**31


class _Entries(Domain):
    """Long rows are summed anyway, which finds any invalid entry. Their copy keeps its narrow type."""

    __slots__ = ()

    def check(self, name: str, operand: Array, given: Any, *, allow_nan: bool = False) -> None:
        pass

    def copy(self, operand: Array) -> Array:
        if type(operand) is float or operand.dtype.kind in "biu":
            return super().copy(operand)
        if type(operand) is np.ndarray:
            return np.broadcast_to(without_repeats(operand).copy(), operand.shape)
        with working_on(operand.device, [operand]):
            return import_cupy().broadcast_to(without_repeats(operand).copy(), operand.shape)


WEIGHTS = _Entries(*NOT_NEGATIVE)
LOGITS = _Entries("a number or -inf", -math.inf, sys.float_info.max)


class _OtherForm:
    """A form that the law was not given: its probabilities, or their logarithms."""

    def __init__(self, is_log: bool) -> None:
        self._is_log = is_log

    def __get__(self, law: Weighted | None, owner: type) -> Any:
        return self if law is None else law._settled()._shares(self._is_log)


class Weighted(Distribution):
    """Holds the one of its parameters `p`, `weights` and `logits` that is not None."""

    _is_host_only = False
    # How far from one the sum of `p` may be. It outlasts the element type that it came from.
    _tolerance = 0.0

    @classmethod
    def _declared(cls) -> None:
        for name in _FORMS:
            setattr(cls, name, _OtherForm(name == "logits"))

    @untraced
    def __attrs_post_init__(self, may_be_traced: bool = True) -> None:
        cls, fields = type(self), vars(self)
        offered = [name for name in _FORMS if name in cls._names]
        given = {name: x for name in offered if (x := fields.pop(name, None)) is not None}
        if len(given) > 1 or (not given and "p" in offered):
            got = " and ".join(given) or "none"
            raise TypeError(f"{cls.__name__}() takes one of {', '.join(offered)}, got {got}")
        kept = [i for i, name in enumerate(cls._names) if name in given or name not in offered]
        fields.update(given, **{fact: tuple(getattr(cls, fact)[i] for i in kept) for fact in _PER_LAW})
        super().__attrs_post_init__(False)
        if "p" in given:
            tolerances = (rounding_of_sum(x, self._size) for x in (given["p"], fields["p"]))
            fields["_tolerance"] = max(self._tolerance, *tolerances)
        if self.validate and given and not has_lazy_leaves(self):
            self._check_rows()

    def _held_fields(self) -> dict[str, Any]:
        return {name: x for name, x in super()._held_fields().items() if name not in _PER_LAW}

    def _has_the_extras_of(self, other: Any) -> bool:
        return bool(self._names == other._names)

    def _broadcast(self, operands: Sequence[Array]) -> Shape:
        batch = super()._broadcast(operands)
        rows = zip(self._names, operands, self._event_ranks, strict=True)
        (name, size), *others = [(name, x.shape[-1]) for name, x, rank in rows if rank]
        if not 0 < size <= _MOST_CATEGORIES:
            raise ValueError(f"{name} must have from 1 to 2**31 entries along its last axis, got {size}")
        for other, length in others:
            if length != size:
                raise ValueError(f"{other} must have {size} along the last axis, as {name} has, got {length}")
        return batch

    @property
    def _size(self) -> int:
        """The number of categories."""
        return int(getattr(self, self._names[-1]).shape[-1])

    @cached
    def _tables(self) -> Tables:
        from distlib.multivariate.table import Tables

        operands, form = dict(zip(self._names, self._operands, strict=True)), self._names[-1]
        weights = operands[form] if form in _FORMS else None
        return Tables(weights, operands.get("values"), form == "logits", self._threads)

    @cached
    def _row(self) -> Array:
        """Each law's row of the table, or NaN if it is invalid. One on the host is a float."""
        return rows_of(self, None if self.validate else self._are_sound)

    def _are_sound(self) -> Array:
        table = self._tables.on(self._tables.home)
        sums, xp = table.totals[:, 1], table.xp
        are_sound = (
            abs(sums * 2.0 ** table.totals[:, 0] - 1) <= self._tolerance if self._tolerance else sums > 0
        )
        if table.labels is None or self.validate:
            return are_sound
        return are_sound & xp.all(xp.isfinite(table.labels), axis=1)

    def _check_rows(self) -> None:
        tables, name = self._tables, self._names[-1]
        totals = tables.on(tables.home).totals
        with computing_on(tables.home):
            if (are_sound := self._are_sound()).all():
                return
            Domain.check(self._domains[name], name, tables.weights, tables.weights)
            sums = -np.inf if tables.is_log else (totals[:, 1] * 2.0 ** totals[:, 0]).reshape(tables.batch)
            rule = {"p": "a sum of 1", "weights": "a sum above 0", "logits": "an entry above -inf"}[name]
            require(are_sound.reshape(tables.batch), f"each row of {name} must have {rule}", sum=sums)

    def _shares(self, log: bool = False) -> Array:
        """Return the probabilities or their logarithms, for the whole batch."""
        tables = self._tables
        shares = tables.on(tables.home).shares()
        with in_doubles(shares.log() if log else shares.value(), self._row) as (xp, (values, row)):
            return xp.broadcast_to(
                values.reshape(*tables.batch, self._size) + 0 * row[..., None],
                (*self.batch_shape, self._size),
            )


def as_row_operand(row: Array, device: str) -> Array:
    """Return an operand as that device's back end takes it."""
    return as_operand(to_host(row), "row") if device == "cpu" else row


def rows_of(law: Any, are_sound: Callable[[], Array] | None = None) -> Array:
    """Return which row of its tables each of a batch of laws has, on their device."""
    tables = law._tables
    if tables.home == "cpu" and not law.batch_shape and not are_sound:
        return 0.0
    xp = tables.on(tables.home).xp
    with computing_on(tables.home):
        rows = xp.arange(float(math.prod(tables.batch)))
        rows = xp.where(are_sound(), rows, np.nan) if are_sound else rows
        return as_operand(xp.broadcast_to(rows.reshape(tables.batch), law.batch_shape), "row")


@attrs.frozen
class BoundRule(DtypeRule):
    """The rule for counts from zero: the type must hold the greatest."""

    default: ClassVar[Storage] = INT64

    greatest: Callable[[Any], Array]
    """Gives that for each of a batch of laws."""
    reach: Callable[[Any], float] = lambda _: math.inf
    """Bounds them all, without a look at any."""

    def needs_check(self, storage: Storage) -> bool:
        """They always fit int64."""
        return storage is not INT64

    def check(self, law: Any, storage: Storage) -> None:
        """Quote the first that would not fit."""
        if self.reach(law) <= storage.greatest_whole:
            return
        with in_doubles(self.greatest(law._settled())) as (_, (greatest,)):
            rule = f"draws must fit {storage.name}, up to {storage.greatest_whole}"
            require(~(greatest > float(storage.greatest_whole)), rule, greatest=greatest)


def rounding_of_sum(p: Any, size: int) -> float:
    """Allow for a sum that was rounded at each step, or a softmax taken through its logarithm."""
    dtype = getattr(p, "dtype", "")
    name = dtype.type.__name__ if isinstance(dtype, np.dtype) else str(dtype).removeprefix("torch.")
    # The 16-bit types are summed in float32, and rounded twice.
    narrow = {"float32": 0.0, "float16": 2.0**-10 + size * 2.0**-25, "bfloat16": 2.0**-7}
    steps = 4 * math.sqrt(size)
    return narrow[name] + (16 + steps) * 2.0**-23 if name in narrow else (4096 + steps) * 2.0**-52
