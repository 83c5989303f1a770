"""How a law takes its categories' probabilities: as they are, as weights, or as logits."""

from __future__ import annotations

import functools
import math
import sys
from collections.abc import Callable, Sequence
from itertools import compress
from sys import modules
from typing import TYPE_CHECKING, Any, ClassVar

import attrs
import numpy as np
from numpy import ndarray

from distlib._native import MOST_LANES
from distlib.core.arrays import Array, Shape, without_repeats
from distlib.core.cached import cached
from distlib.core.storage import FLOAT64, INT64, READABLE, Storage
from distlib.core.tracing import TRACER, call_untraced
from distlib.dispatch.devices import default_device
from distlib.dispatch.domains import NOT_NEGATIVE, Domain, frozen_copy, require
from distlib.dispatch.intake import array_of_numbers, as_operand, plain_number, to_host
from distlib.dispatch.kernels import in_doubles
from distlib.finite.short_row import LONGEST, total_of
from distlib.finite.table import Tables
from distlib.flat.chunks import computing_on
from distlib.gpu.ordering import working_on
from distlib.gpu.runtime import import_cupy
from distlib.model.distribution import Distribution
from distlib.model.dtypes import DtypeRule
from distlib.parameters.tree import has_lazy_leaves
from distlib.random.generator import Generator

_FORMS = ("p", "weights", "logits")
# What the class says of its parameters, and each law says again for the form that it was given.
_PER_LAW = ("_names", "_event_ranks", "_plain_ranges")
_MOST_CATEGORIES = 2**31
# The element type of a row's copy, for each that kernels read.
_HELD_AS = {dtype: dtype if dtype.kind == "f" else FLOAT64.dtype for dtype in READABLE}


class _Entries(Domain):
    """The domain of a row's entries. It checks none, since the row's sum shows any that is invalid.

    A copy keeps its narrow element type.
    """

    __slots__ = ()

    def check(self, name: str, operand: Array, given: Any, *, allow_nan: bool = False) -> None:
        pass

    def copy(self, operand: Array) -> Array:
        if type(operand) is float or operand.dtype.kind in "biu":
            return super().copy(operand)
        if type(operand) is ndarray:
            return frozen_copy(operand, operand.dtype)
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

    # The forms that the class takes, and the `_PER_LAW` facts for each choice among them that it allows.
    _forms: ClassVar[tuple[str, ...]]
    _facts_by_choice: ClassVar[dict[tuple[str, ...], dict[str, Any]]]
    # Whether nothing is left to take in or to check after the row.
    _is_row_last: ClassVar[bool]
    # The function of short_row.py that draws from a law with a `_short_total`.
    _draw_few: ClassVar[Callable[..., Array]]

    @classmethod
    def _declared(cls) -> None:
        for name in _FORMS:
            setattr(cls, name, _OtherForm(name == "logits"))
        cls._forms = tuple(name for name in _FORMS if name in cls._names)
        cls._is_row_last = cls._names[-1] in _FORMS and not (cls._has_constraints or cls._part_names)
        cls._facts_by_choice = {}
        for choice in [(name,) for name in cls._forms] + ([] if "p" in cls._forms else [()]):
            kept = [name in choice or name not in cls._forms for name in cls._names]
            cls._facts_by_choice[choice] = {x: tuple(compress(getattr(cls, x), kept)) for x in _PER_LAW}

    def __attrs_post_init__(self, may_be_traced: bool = True) -> None:
        if TRACER in modules and may_be_traced:
            return call_untraced(Weighted.__attrs_post_init__, self, False)
        fields = self.__dict__
        choice: tuple[str, ...] = ()
        for name in self._forms:
            if (given := fields.pop(name, None)) is not None:
                fields[name] = given
                choice += (name,)
        if (facts := self._facts_by_choice.get(choice)) is None:
            got = " and ".join(choice) or "none"
            raise TypeError(f"{type(self).__name__}() takes one of {', '.join(self._forms)}, got {got}")
        fields.update(facts)
        if choice and self._takes_short_row(fields, choice[0]):
            return
        given = fields.get("p")
        super().__attrs_post_init__(False)
        if choice == ("p",):
            tolerances = (rounding_of_sum(x, self._size) for x in (given, fields["p"]))
            fields["_tolerance"] = max(self._tolerance, *tolerances)
        if self.validate and choice and not has_lazy_leaves(self):
            self._check_rows()

    def _takes_short_row(self, fields: dict[str, Any], form: str) -> bool:
        """Finish one valid law of few categories without building `Tables`, or else change nothing."""
        row = fields[form]
        if not (self._is_row_last and fields.get("validate") and type(fields["rng"]) is Generator):
            return False
        if (type(row) is list or type(row) is tuple) and len(row) <= LONGEST:
            row = array_of_numbers(row)
        if type(row) is not ndarray or row.ndim != 1 or not 0 < (size := len(row)) <= LONGEST:
            return False
        if (dtype := _HELD_AS.get(row.dtype)) is None:
            return False
        taken: dict[str, float] = {}
        operands: tuple[float, ...] = ()
        for name, whole, low, high in fields["_plain_ranges"][:-1]:
            value, kind = fields[name], int if whole else float
            if not low <= (number := value if type(value) is kind else plain_number(value, kind)) <= high:
                return False
            taken[name] = number
            operands += (float(number),)
        row = frozen_copy(row, dtype)
        total = total_of(row, 1.0 if form == "logits" else 0.0)
        exponent, units, _ = total.tolist()
        if form == "p":
            # Unlike NumPy's, Python's power of two would raise an error for the highest exponent.
            exponent = min(exponent, 1023.0)
            taken["_tolerance"] = max(fields.get("_tolerance", 0.0), _rounding(dtype, size))
        if not _is_sound(exponent, units, taken.get("_tolerance", 0.0)):
            return False
        fields.update(taken)
        fields[form], fields["_operands"], fields["_short_total"] = row, (*operands, row), total
        fields["_batch_shape"], fields["_is_on_host"] = (), True
        return True

    @cached
    def _short_total(self) -> Array:
        """`Table.totals` of the only row, if construction found it short. Otherwise None."""
        return None

    if not TYPE_CHECKING:
        # A few draws from a short row skip the general call's layers, as a `KernelFamily`'s do.
        @functools.wraps(Distribution.sample, ("__doc__", "__annotations__"), ())
        def sample(self, shape: Any = None, *, dtype: Any = None, out: Any = None, **others: Any) -> Array:  # noqa: D102
            rng, total = self.rng, self._short_total
            if out is None and dtype is None and type(rng) is Generator and total is not None and not others:
                device = rng._device
                if TRACER not in modules and (
                    device == "cpu" or (device == "auto" and default_device() == "cpu")
                ):
                    lengths = () if shape is None else self._sample_shape(shape)
                    if not lengths or math.prod(lengths) <= MOST_LANES:
                        is_log = 1.0 if self._names[-1] == "logits" else 0.0
                        return self._draw_few(lengths, rng._positions, total, is_log, *self._operands)
            return super().sample(shape, dtype=dtype, out=out, **others)

    def _held_fields(self) -> dict[str, Any]:
        return {name: x for name, x in super()._held_fields().items() if name not in _PER_LAW}

    def _has_the_extras_of(self, other: Any) -> bool:
        return bool(self._names == other._names)

    def _broadcast(self, operands: Sequence[Array]) -> Shape:
        batch = super()._broadcast(operands)
        ranked = zip(self._names, operands, self._event_ranks, strict=True)
        (name, size), *others = [(name, x.shape[-1]) for name, x, rank in ranked if rank]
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
        names, operands = self._names, self._operands
        weights = operands[-1] if names[-1] in _FORMS else None
        labels = operands[names.index("values")] if "values" in names else None
        return Tables(weights, labels, names[-1] == "logits", self._threads)

    @cached
    def _row(self) -> Array:
        """Each law's row of the table, or NaN if it is invalid. One on the host is a float."""
        return rows_of(self, None if self.validate else self._are_sound)

    def _are_sound(self) -> Array:
        table = self._tables.on(self._tables.home)
        are_sound = _is_sound(table.totals[:, 0], table.totals[:, 1], self._tolerance)
        if table.labels is None or self.validate:
            return are_sound
        return are_sound & table.xp.all(table.xp.isfinite(table.labels), axis=1)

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


def _is_sound(exponent: Array, total: Array, tolerance: float) -> Array:
    """Return whether a row's sum is above 0, or with a tolerance whether it is that near 1."""
    return abs(total * 2.0**exponent - 1) <= tolerance if tolerance else total > 0


def as_row_operand(row: Array, device: str) -> Array:
    """Return an operand as that device's back end takes it."""
    return row if type(row) is float or device != "cpu" else as_operand(to_host(row), "row")


def rows_of(law: Any, are_sound: Callable[[], Array] | None = None) -> Array:
    """Return which row of its tables each of a batch of laws has, on their device."""
    tables = law._tables
    if tables.home == "cpu" and not law.batch_shape and not are_sound:
        return 0.0
    xp = tables.on(tables.home).xp
    with computing_on(tables.home):
        numbers = xp.arange(float(math.prod(tables.batch)))
        numbers = xp.where(are_sound(), numbers, np.nan) if are_sound else numbers
        return as_operand(xp.broadcast_to(numbers.reshape(tables.batch), law.batch_shape), "row")


@attrs.frozen
class BoundRule(DtypeRule):
    """The rule for counts from zero: the type must hold the greatest."""

    default: ClassVar[Storage] = INT64

    greatest: Callable[[Any], Array]
    """Gives the greatest count of each of a batch of laws."""
    reach: Callable[[Any], float] = lambda _: math.inf
    """Bounds them all, without a look at any."""

    def needs_check(self, storage: Storage) -> bool:
        """Check any type but int64, which holds every count."""
        return storage is not INT64

    def check(self, law: Any, storage: Storage) -> None:
        """Quote the first law's greatest count that would not fit."""
        if self.reach(law) <= storage.greatest_whole:
            return
        with in_doubles(self.greatest(law._settled())) as (_, (greatest,)):
            rule = f"draws must fit {storage.name}, up to {storage.greatest_whole}"
            require(~(greatest > float(storage.greatest_whole)), rule, greatest=greatest)


def rounding_of_sum(p: Any, size: int) -> float:
    """Allow for a sum that was rounded at each step, or a softmax taken through its logarithm."""
    dtype = getattr(p, "dtype", "")
    return _rounding(dtype if isinstance(dtype, np.dtype) else str(dtype), size)


@functools.lru_cache
def _rounding(dtype: np.dtype[Any] | str, size: int) -> float:
    name = dtype.type.__name__ if isinstance(dtype, np.dtype) else dtype.removeprefix("torch.")
    # The 16-bit types are summed in float32, and rounded twice. Doubles may have been floats before.
    narrow = {"float16": 2.0**-10 + size * 2.0**-25, "bfloat16": 2.0**-7}
    return narrow.get(name, 0.0) + (16 + 4 * math.sqrt(size)) * 2.0**-23
