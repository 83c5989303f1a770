"""How a family declares its parameters, and how they are taken in."""

import functools
import reprlib
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager
from typing import Any, ClassVar, Self, TypeAlias, TypeVar, dataclass_transform

import attrs
import numpy as np

from distlib.core.arrays import (
    GREATEST_COUNT,
    Array,
    Shape,
    as_operand,
    broadcast_shape,
    is_on_gpu,
    to_host,
    without_repeats,
)
from distlib.core.devices import device_of, gpu_named
from distlib.core.domains import Domain, require
from distlib.core.extents import Extent, extents_of
from distlib.core.kernels import in_doubles
from distlib.random.generator import Generator, Seed
from distlib.random.sources import is_generator

RandomSource: TypeAlias = "Generator | np.random.Generator | np.random.RandomState | Seed | None"
Rule: TypeAlias = tuple[Array, str, tuple[str, ...]]
"""Where a rule holds, what it says, and the parameters to quote where it does not."""

T = TypeVar("T", bound=type)


class _Required:
    def __repr__(self) -> str:
        return "<required>"


_REQUIRED = _Required()
_PLAIN = frozenset((int, float, np.ndarray))


def parameter(domain: Domain, default: Any = _REQUIRED) -> Any:
    """Declare a parameter. One with no default has a stand-in, since it comes after ``rng=None``."""
    return attrs.field(default=default, metadata={"domain": domain})


@dataclass_transform(frozen_default=True, eq_default=False, field_specifiers=(attrs.field,))
def family(cls: T) -> T:
    """Make a frozen attrs class of a distribution."""
    made: Any = attrs.frozen(cls, slots=False, eq=False, repr=False)
    made._domains = {field.name: field.metadata["domain"] for field in attrs.fields(made) if field.metadata}
    made._names = tuple(made._domains)
    made._has_rules = made._rules.__qualname__ != "Parametrized._rules"
    # Numbers that need only a comparison: an int converts exactly up to 2**53.
    made._plain_ranges = tuple(
        (name, whole, *map(int if whole else float, (max(low, -GREATEST_COUNT), min(high, GREATEST_COUNT))))
        for name, (_, low, high, whole) in made._domains.items()
    )
    return cls


def is_lazy(value: object) -> bool:
    """Return whether this is a Dask array, without importing Dask."""
    dask_array = sys.modules.get("dask.array")
    return dask_array is not None and isinstance(value, getattr(dask_array, "Array", ()))


@family
class Parametrized:
    """A generator and checked parameters, with equality, a repr and pickling."""

    rng: RandomSource = None
    validate: bool = attrs.field(default=True, kw_only=True)

    _domains: ClassVar[dict[str, Domain]]
    _names: ClassVar[tuple[str, ...]]
    _has_rules: ClassVar[bool]
    _plain_ranges: ClassVar[tuple[tuple[str, bool, float, float], ...]]
    # An instance has its own where they differ.
    _batch_shape: ClassVar[Shape] = ()
    _is_on_host: ClassVar[bool] = True

    def __new__(cls, *arguments: Any, **_: Any) -> Self:
        """Refuse a seed in first position, where it would be mistaken for the first parameter."""
        if (
            arguments
            and type(arguments[0]) is not Generator
            and arguments[0] is not None
            and not is_generator(arguments[0])
        ):
            meant = ", ".join(f"{name}={_short(x)}" for name, x in zip(cls._names, arguments, strict=False))
            raise TypeError(
                f"the first positional argument must be a generator or None, got {_short(arguments[0])}. "
                f"For parameters write {cls.__name__}({meant}); for a seed, {cls.__name__}(rng=42, ...)"
            )
        return object.__new__(cls)

    def __attrs_post_init__(self) -> None:
        fields = self.__dict__
        operands: tuple[Array, ...] = ()
        for name, whole, low, high in self._plain_ranges:
            value = fields[name]
            if type(value) is float and not whole and low <= value <= high:
                operands += (value,)
            elif type(value) is int and low <= value <= high:
                operands += (float(value),)
                if not whole:
                    fields[name] = operands[-1]
            else:
                self._take_any(operands)
                break
        else:
            fields["_operands"] = operands
            if self._has_rules and self.validate:
                self._check_together()
        if type(rng := fields["rng"]) is not Generator and rng is not None and not is_generator(rng):
            try:
                fields["rng"] = Generator(rng)
            except TypeError:
                raise TypeError(
                    f"rng must be a distlib, NumPy or CuPy generator, a seed or None, got {self.rng!r}"
                ) from None

    def _take_any(self, taken: tuple[float, ...]) -> None:
        """Take in the parameters that follow the plain numbers already `taken`."""
        fields, validate = self.__dict__, self.validate
        operands: list[Array] = [*taken]
        lazy, unchecked_on_gpu = False, {}
        for name in self._names[len(taken) :]:
            value, domain = fields[name], self._domains[name]
            if value is _REQUIRED:
                raise TypeError(f"{type(self).__name__}() is missing its required argument {name!r}")
            if type(value) not in _PLAIN and is_lazy(value):
                operand, lazy, fields["_is_on_host"] = value, True, False
            else:
                operand = as_operand(value, name)
                if type(operand) not in _PLAIN:
                    unchecked_on_gpu[name], fields["_is_on_host"] = operand, False
                elif validate:
                    domain.check(name, operand, value)
                if validate:
                    operand = domain.copy(operand)
            fields[name] = (
                int(operand) if domain.whole and type(operand) is float and operand.is_integer() else operand
            )
            operands.append(operand)
        fields["_batch_shape"] = broadcast_shape(operands, self._names)
        if not lazy:
            fields["_operands"] = tuple(operands)
        if validate and (lazy or not unchecked_on_gpu or not self._passes_on_gpu(unchecked_on_gpu)):
            for name, operand in unchecked_on_gpu.items():
                self._domains[name].check(name, operand, operand)
            if self._has_rules and not lazy:
                self._check_together()

    @property
    def batch_shape(self) -> Shape:
        """The shape that the parameters broadcast to."""
        return self._batch_shape

    @functools.cached_property
    def _operands(self) -> tuple[Array, ...]:
        """The parameters as kernels take them. Construction sets this, unless some are Dask arrays."""
        computed = {name: x.compute() if is_lazy(x) else x for name, x in self._parameters().items()}
        return type(self)(**computed, validate=self.validate)._operands

    def _parameters(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self._names}

    def _rules(self, *parameters: Any) -> Iterator[Rule]:
        """Yield the rules that involve several parameters, which come as float64 values on one device."""
        return iter(())

    def _check_together(self) -> None:
        if all(type(x) is float for x in self._operands) and all(
            rule[0] for rule in self._rules(*self._operands)
        ):
            return
        with self._in_doubles() as (_, values):
            for holds, rule, names in self._rules(*values):
                require(holds, rule, **{name: getattr(self, name) for name in names})

    def _passes_on_gpu(self, given: dict[str, Array]) -> bool:
        """Return whether the parameters are sure to be valid, with one wait for the GPU, after its copies."""
        # A count is judged before its conversion to int64.
        judged = (
            given[name] if domain.whole and name in given else operand
            for (name, domain), operand in zip(self._domains.items(), self._operands, strict=True)
        )
        with in_doubles(*judged) as (xp, values):
            rules = [holds.all() for holds, _, _ in self._rules(*values)]
            for (name, domain), x in zip(self._domains.items(), values, strict=True):
                if domain.whole and name in given and given[name].dtype.kind not in "biu":
                    rules.append((xp.floor(x) == x).all())
            extents = extents_of([*rules, *values, *self._sizes(xp, values)])
        verdicts, extents = extents[: len(rules)], extents[len(rules) :]
        passes = all(verdict.least for verdict in verdicts) and all(
            domain.low <= extent.least and extent.greatest <= domain.high
            for domain, extent in zip(self._domains.values(), extents, strict=False)
        )
        if passes:
            self._settle_dtypes(extents[: len(values)], extents[len(values) :])
        return passes

    def _sizes(self, xp: Any, values: list[Array]) -> list[Array]:
        """Return what a dtype must hold besides the parameters, for `_settle_dtypes`."""
        return []

    def _settle_dtypes(self, parameters: list[Extent], sizes: list[Extent]) -> None:
        """Note the dtypes that are sure to hold the draws, so that `sample` need not wait to learn it."""

    def _operands_on(self, device: str | None) -> tuple[Array, ...]:
        """Return the operands for a call on a device. Checked ones cannot change, so a GPU keeps them."""
        if device is None or device == "cpu" or not self.validate:
            return self._operands
        return gpu_named(device).uploaded_once(self._operands, self.__dict__.setdefault("_uploads", {}))

    def _in_doubles(self) -> AbstractContextManager[tuple[Any, list[Array]]]:
        return in_doubles(*self._operands_on(device_of(self._operands)))

    def __eq__(self, other: object) -> bool:
        """Return whether both are the same law, whatever their generators."""
        if not isinstance(other, Parametrized) or type(other) is not type(self):
            return NotImplemented
        pairs = zip(self._operands, other._operands, strict=True)
        return self.batch_shape == other.batch_shape and all(
            np.all(to_host(a) == to_host(b)) for a, b in pairs
        )

    def __hash__(self) -> int:
        scalars = () if self.batch_shape else tuple(float(to_host(x)) for x in self._operands)
        return hash((type(self), self.batch_shape, scalars))

    def __repr__(self) -> str:
        listed = ", ".join(f"{name}={_short(value)}" for name, value in self._parameters().items())
        return f"{type(self).__name__}({listed})"

    def __getstate__(self) -> dict[str, Any]:
        # Host copies, so that the pickle opens without a GPU; broadcast axes are not written out.
        arrays = {
            name: x for name, x in self._parameters().items() if isinstance(x, np.ndarray) or is_on_gpu(x)
        }
        return {
            "rng": self.rng,
            "validate": self.validate,
            "parameters": self._parameters()
            | {name: to_host(without_repeats(x)) for name, x in arrays.items()},
            "shapes": {name: x.shape for name, x in arrays.items()},
        }

    def __setstate__(self, saved: dict[str, Any]) -> None:
        arrays = {
            name: np.broadcast_to(saved["parameters"][name], shape) for name, shape in saved["shapes"].items()
        }
        self.__dict__.update(saved["parameters"] | arrays, rng=saved["rng"], validate=saved["validate"])
        self.__attrs_post_init__()


def _short(value: Any) -> str:
    if getattr(value, "ndim", 0) == 0:
        return reprlib.repr(value)
    if isinstance(value, np.ndarray) and value.size <= 6:
        return repr(value.tolist())
    return f"<{getattr(value, 'dtype', '')} array of shape {tuple(value.shape)}>"
