"""A generator and checked parameters: how they are taken in, compared, shown and saved."""

import functools
import importlib
import inspect
import reprlib
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from sys import modules
from typing import Any, ClassVar, Self, TypeAlias, TypeVar

import attrs
import numpy as np

from distlib._native import DefaultMode
from distlib.core.arrays import (
    Array,
    Shape,
    broadcast_named,
    broadcast_shape,
    is_lazy,
    is_on_gpu,
    without_repeats,
)
from distlib.core.cached import cached
from distlib.core.tracing import TRACER, call_untraced, untraced
from distlib.dispatch.devices import device_of, gpu_named
from distlib.dispatch.domains import Domain, require
from distlib.dispatch.intake import (
    AS_PYTHON,
    as_array,
    as_operand,
    plain_number,
    require_known_shape,
    to_host,
)
from distlib.dispatch.kernels import in_doubles
from distlib.dispatch.labels import Labels, labels_of, matched, of_batch
from distlib.parameters import spellings
from distlib.parameters.declaration import REQUIRED, family
from distlib.random.context import RngLike, as_generator, is_generator
from distlib.random.generator import Generator

Constraint: TypeAlias = tuple[Array, str, tuple[str, ...]]
"""Where a constraint holds, what it says, and the parameters to quote where it does not."""

L = TypeVar("L", bound="Parametrized")


_PLAIN = frozenset((int, float, np.ndarray))
_SEQUENCES = frozenset((np.ndarray, list, tuple))
_UNLABELLED = _PLAIN.union(_SEQUENCES, AS_PYTHON)
_blank = object.__new__
DEEPEST = 200
"""The most laws that may lie within each other. Each takes a few of Python's 1,000 stack frames."""
_STRIDE = 16


@untraced
def taken_in(name: str, value: Any, domain: Domain) -> Array:
    """Return a checked copy of what a parameter will be computed from."""
    with DefaultMode():
        given = as_array(value, name)
        domain.check(name, operand := as_operand(given, name), given)
        return domain.copy(operand)


@untraced
def negated(value: Any, name: str) -> Array:
    """Return the negative of what is to be a parameter."""
    if is_lazy(value):
        return -value.astype(float)
    operand = as_operand(as_array(value, name), name)
    with in_doubles(operand) as (xp, (doubles,)):
        return xp.broadcast_to(0 - doubles, getattr(operand, "shape", ()))


def labelled(made: L, labels: Labels, /, **arguments: Any) -> L:
    """Return a new law, which has these labels and those of the arguments that it was made with."""
    if labels or not _UNLABELLED.issuperset(map(type, arguments.values())):
        labels = matched(labels, *(labels_of(x, name) for name, x in arguments.items()))
        vars(made)["_labels"] = made._kept(labels)
    return made


@family
class Parametrized:
    """A generator and checked parameters, with equality, a repr and pickling."""

    rng: RngLike = None
    validate: bool = attrs.field(default=True, kw_only=True)

    __attrs_attrs__: ClassVar[tuple[Any, ...]]
    _domains: ClassVar[dict[str, Domain]]
    _names: ClassVar[tuple[str, ...]]
    _event_ranks: ClassVar[tuple[int, ...]]
    _part_names: ClassVar[tuple[str, ...]]
    _has_constraints: ClassVar[bool]
    _plain_ranges: ClassVar[tuple[tuple[str, bool, float, float], ...]]
    _foreign_keywords: ClassVar[frozenset[str]]
    # Whether the last axis of a vector parameter means the same in an argument, or in another such law.
    _has_coordinates: ClassVar[bool] = False

    def __new__(cls, *arguments: Any, **keywords: Any) -> Self:
        """Refuse a seed in first position, where it would be mistaken for the first parameter."""
        if (
            arguments
            and type(arguments[0]) is not Generator
            and arguments[0] is not None
            and not is_generator(arguments[0])
            and "__attrs_attrs__" in vars(next(owner for owner in cls.__mro__ if "__init__" in vars(owner)))
        ):
            given = zip(cls._part_names + cls._names, arguments, strict=False)
            meant = ", ".join(f"{name}={shortly(x)}" for name, x in given)
            raise TypeError(
                f"the first positional argument must be a generator or None, got {shortly(arguments[0])}. "
                f"For parameters write {cls.__name__}({meant}); for a seed, {cls.__name__}(rng=42, ...)"
            )
        if keywords and not cls._foreign_keywords.isdisjoint(keywords):
            cls._refuse_foreign(keywords)
        return _blank(cls)

    @classmethod
    def _declared(cls) -> None:
        """Check the class, once `family` has read its parameters."""

    @classmethod
    def _refuse_foreign(cls, keywords: dict[str, Any]) -> None:
        for keyword in sorted(cls._foreign_keywords.intersection(keywords)):
            try:
                # A subclass may take it.
                inspect.signature(cls.__init__).bind_partial(**{keyword: None})
            except TypeError:
                spellings.refuse_parameter(cls.__name__, keyword, cls._names)

    def __attrs_post_init__(self, may_be_traced: bool = True) -> None:
        if TRACER in modules and may_be_traced:
            return call_untraced(Parametrized.__attrs_post_init__, self, False)
        fields = self.__dict__
        operands: tuple[Array, ...] = ()
        batch: Shape = ()
        for name, whole, low, high in self._plain_ranges:
            value, kind = fields[name], int if whole else float
            if type(value) in _SEQUENCES:
                copy = self._domains[name].copy_of_few(value) if low <= high and self.validate else None
                if copy is not None and (not batch or batch == copy.shape):
                    fields[name], batch = copy, copy.shape
                    operands += (copy,)
                    continue
            elif low <= (number := value if type(value) is kind else plain_number(value, kind)) <= high:
                fields[name] = number
                operands += (float(number),)
                continue
            with DefaultMode():
                self._take_any(operands)
            break
        else:
            fields["_batch_shape"] = self._broadcast(operands) if self._part_names else batch
            fields["_operands"], fields["_is_on_host"] = operands, True
            if self._has_constraints and self.validate:
                with DefaultMode():
                    self._check_together()
        if type(rng := fields["rng"]) is not Generator and rng is not None and not is_generator(rng):
            fields["rng"] = as_generator(rng)

    def _take_any(self, taken: tuple[Array, ...]) -> None:
        """Take in the parameters that follow the plain ones already `taken`."""
        fields, validate = self.__dict__, self.validate
        operands: list[Array] = [*taken]
        lazy, unchecked_on_gpu, labels = False, {}, []
        for name in self._names[len(taken) :]:
            value, domain = fields[name], self._domains[name]
            if type(value) not in _PLAIN:
                if value is REQUIRED:
                    raise TypeError(f"{type(self).__name__}() is missing its required argument {name!r}")
                if is_lazy(value):
                    require_known_shape(value, name)
                    operands.append(value)
                    lazy = True
                    continue
                if type(value) not in _UNLABELLED:
                    labels.append(labels_of(value, name, self._event_ranks[len(operands)]))
                value = AS_PYTHON[type(value)](value) if type(value) in AS_PYTHON else as_array(value, name)
            operand = as_operand(value, name)
            if type(operand) not in _PLAIN:
                unchecked_on_gpu[name] = operand
            elif validate:
                domain.check(name, operand, value)
            if validate:
                operand = domain.copy(operand)
            fields[name] = (
                int(operand) if domain.whole and type(operand) is float and operand.is_integer() else operand
            )
            operands.append(operand)
        if any(labels):
            fields["_labels"] = self._kept(matched(self._labels, *labels))
        fields["_batch_shape"] = self._broadcast(operands)
        fields["_is_on_host"] = not (lazy or unchecked_on_gpu)
        if not lazy:
            fields["_operands"] = tuple(operands)
        if validate and (lazy or not unchecked_on_gpu or not self._passes_on_gpu(unchecked_on_gpu)):
            for name, operand in unchecked_on_gpu.items():
                self._domains[name].check(name, operand, operand)
            if self._has_constraints and not lazy:
                self._check_together()

    def _broadcast(self, operands: Sequence[Array]) -> Shape:
        if not self._part_names and not any(self._event_ranks):
            return broadcast_shape(operands, self._names)
        if self._depth > DEEPEST:
            raise ValueError(f"laws may be nested {DEEPEST} deep, got a depth of {self._depth}")
        # The parts' labels are matched on first use.
        shapes, _ = [(name, law.batch_shape) for name, law in self._parts()], self._labels
        for name, x, rank in zip(self._names, operands, self._event_ranks, strict=True):
            if (axes := getattr(x, "ndim", 0)) < rank:
                raise ValueError(
                    f"{name} must have at least {rank} {'axes' if rank > 1 else 'axis'}, got {shortly(x)}"
                )
            shapes.append((name, getattr(x, "shape", ())[: axes - rank]))
        return broadcast_named(shapes)

    @property
    def batch_shape(self) -> Shape:
        """The shape that the parameters broadcast to."""
        return self._batch_shape

    # Construction sets these three. attrs restores a subclass that has slots without them.

    @cached
    def _batch_shape(self) -> Shape:
        return self._broadcast(list(self._parameters().values()))

    @cached
    def _is_on_host(self) -> bool:
        return not any(is_lazy(x) or is_on_gpu(x) for x in self._parameters().values())

    @cached
    def _operands(self) -> tuple[Array, ...]:
        """The parameters as kernels take them. Those that are Dask arrays are computed on first use."""
        computed = {name: x.compute() if is_lazy(x) else x for name, x in self._parameters().items()}
        return self._with_parameters(computed)._operands

    @cached
    def _labels(self) -> Labels:
        """Those of the pandas and xarray objects that the law was made from. A pickle has none."""
        return matched(*(of_batch(law._labels) for _, law in self._parts())) if self._part_names else ()

    def _kept(self, labels: Labels) -> Labels:
        return labels if self._has_coordinates else of_batch(labels)

    def _operand(self, name: str, value: Any, domain: Domain | None = None, event_rank: int = 0) -> Array:
        """Return a member's argument as a kernel's operand, unless its labels disagree with the law's."""
        if type(value) not in _UNLABELLED:
            matched(self._labels, labels_of(value, name, event_rank))
        return as_operand(value, name) if domain is None else domain.argument(name, value)

    def _with_parameters(self, parameters: dict[str, Any]) -> Self:
        """Return the same law but for these parameters, whatever a subclass's constructor takes."""
        return self._restored(_blank(type(self)), self._held_fields() | parameters)

    def _held_fields(self) -> dict[str, Any]:
        """Return the generator, the parameters, and whatever else a subclass holds."""
        # Of parameters that stand for each other, a law holds only the one that it was given.
        names = (x.name for x in self.__attrs_attrs__ if x.name in self._names or x.name not in self._domains)
        declared = {name: getattr(self, name, attrs.NOTHING) for name in names}
        # A copy, since another thread may be caching something.
        held = {
            name: x
            for name, x in vars(self).copy().items()
            if not isinstance(getattr(type(self), name, None), cached | functools.cached_property)
        }
        return held | {name: x for name, x in declared.items() if x is not attrs.NOTHING}

    @staticmethod
    def _restored(blank: L, fields: dict[str, Any]) -> L:
        for name, value in fields.items():
            object.__setattr__(blank, name, value)
        blank.__attrs_post_init__()
        return blank

    @cached
    def _depth(self) -> int:
        return max((law._depth + 1 for _, law in self._parts()), default=0)

    @cached
    def _shares_tables_with(self) -> Self | None:
        """The law that `with_rng` made this one from. It keeps the costly tables that they share."""
        return None

    @cached
    def _uploads(self) -> dict[Any, Any]:
        return {}

    def _parameters(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self._names}

    def _parts(self) -> list[tuple[str, Any]]:
        """Return the laws that this one is made of, with their names."""
        parts = []
        for name in self._part_names:
            held = getattr(self, name)
            parts += (
                [(f"{name}[{i}]", law) for i, law in enumerate(held)]
                if type(held) is tuple
                else [(name, held)]
            )
        return parts

    def _extras(self) -> dict[str, Any]:
        """Return what a subclass holds besides its parameters, such as its parts."""
        return {
            name: x
            for name, x in self._held_fields().items()
            if name not in ("rng", "validate", *self._names)
        }

    def _constraints(self, *parameters: Any) -> Iterator[Constraint]:
        """Yield the constraints among several parameters, which come as float64 values on one device."""
        return iter(())

    def _check_together(self) -> None:
        if all(type(x) is float for x in self._operands) and all(
            constraint[0] for constraint in self._constraints(*self._operands)
        ):
            return
        with self._in_doubles() as (_, values):
            for holds, constraint, names in self._constraints(*values):
                require(holds, constraint, **{name: getattr(self, name) for name in names})

    def _passes_on_gpu(self, given: dict[str, Array]) -> bool:
        """Return whether these unchecked parameters are sure to be valid, if that is quick to learn."""
        return False

    def _operands_on(self, device: str | None) -> tuple[Array, ...]:
        """Return the operands for a call on a device. Checked ones cannot change, so a GPU keeps them."""
        if device == "cpu" and not self._is_on_host:
            return tuple(
                as_operand(to_host(without_repeats(x)), "") if is_on_gpu(x) else x for x in self._operands
            )
        if device is None or device == "cpu" or not self.validate:
            return self._operands
        return gpu_named(device).uploaded_once(self._operands, self._uploads)

    def _in_doubles(self) -> AbstractContextManager[tuple[Any, list[Array]]]:
        return in_doubles(*self._operands_on(device_of(self._operands)))

    def __eq__(self, other: object) -> bool:
        """Return whether both are the same law, whatever their generators."""
        if not isinstance(other, Parametrized) or type(other) is not type(self):
            return NotImplemented
        # Without recursion, since laws may be nested deep.
        waiting = [(self, other)]
        while waiting:
            own, others = waiting.pop()
            parts = own._parts(), others._parts()
            if type(own) is not type(others) or len(parts[0]) != len(parts[1]) or not own._matches(others):
                return False
            waiting += ((a, b) for (_, a), (_, b) in zip(*parts, strict=True))
        return True

    def _matches(self, other: Self) -> bool:
        """Return whether a law of the same class is the same, but perhaps for its parts."""
        ranked = zip(self._operands, other._operands, self._event_ranks, strict=True)
        return (
            self.batch_shape == other.batch_shape
            and self._has_the_extras_of(other)
            and all(
                (not rank or a.shape[-rank:] == b.shape[-rank:]) and np.all(to_host(a) == to_host(b))
                for a, b, rank in ranked
            )
        )

    def _has_the_extras_of(self, other: Self) -> bool:
        own, others = self._extras(), other._extras()
        return own.keys() == others.keys() and all(
            name in self._part_names or np.array_equal(x, others[name]) for name, x in own.items()
        )

    def __hash__(self) -> int:
        scalars = (
            ()
            if self.batch_shape or any(self._event_ranks)
            else tuple(float(to_host(x)) for x in self._operands)
        )
        return hash((type(self), self.batch_shape, scalars, *(law for _, law in self._parts())))

    def __repr__(self) -> str:
        listed = ", ".join(f"{name}={shortly(value)}" for name, value in self._parameters().items())
        return f"{type(self).__name__}({listed})"

    def __getstate__(self) -> dict[str, Any]:
        # Host copies, so that the pickle opens without a GPU; broadcast axes are not written out.
        arrays = {
            name: x for name, x in self._parameters().items() if isinstance(x, np.ndarray) or is_on_gpu(x)
        }
        # A copy of PyTorch's own generator would make a DataLoader's workers repeat each other.
        is_torchs = self.rng is getattr(modules.get("torch"), "default_generator", False)
        # Once pickle has the deep parts, it need not recurse down to them.
        return ({"deep": deep} if (deep := self._deep_parts()) else {}) | {
            "others": self._extras(),
            "torch default": is_torchs,
            "rng": None if is_torchs else self.rng,
            "validate": self.validate,
            "parameters": self._parameters()
            | {name: to_host(without_repeats(x)) for name, x in arrays.items()},
            "shapes": {name: x.shape for name, x in arrays.items()},
        }

    def _deep_parts(self) -> list[Any]:
        """Return every 16th law on the way down from this one, the innermost first."""
        law, chain = self, []
        while law._depth > _STRIDE:
            law = max((inner for _, inner in law._parts()), key=lambda inner: inner._depth)
            chain += [law] if law._depth % _STRIDE == 0 else []
        return chain[::-1]

    def __setstate__(self, saved: dict[str, Any]) -> None:
        arrays = {
            name: np.broadcast_to(saved["parameters"][name], shape) for name, shape in saved["shapes"].items()
        }
        rng = (
            importlib.import_module("torch").default_generator if saved.get("torch default") else saved["rng"]
        )
        # A pickle may be older than some of the class's parameters.
        defaults = {field.name: field.default for field in self.__attrs_attrs__ if field.name in self._names}
        fields = defaults | saved.get("others", {}) | saved["parameters"] | arrays
        self._restored(self, fields | {"rng": rng, "validate": saved["validate"]})


# For a subclass whose own constructor sets neither.
Parametrized.rng, Parametrized.validate = None, True

for _name in spellings.MEMBERS:
    setattr(Parametrized, _name, spellings.Misspelt(_name))


def shortly(value: Any) -> str:
    """Return a repr that stays short for any array."""
    if getattr(value, "ndim", 0) == 0:
        return reprlib.repr(value)
    if isinstance(value, np.ndarray) and value.size <= 6:
        return repr(value.tolist())
    return f"<{getattr(value, 'dtype', '')} array of shape {tuple(value.shape)}>"
