"""The laws in compiled code, where each is its parameters and each member is a call of the extension."""

import functools
import inspect
from typing import Any

from numba import types
from numba.core import cgutils
from numba.core.errors import TypingError
from numba.core.imputils import lower_constant, lower_getattr_generic
from numba.core.typing.templates import AbstractTemplate, AttributeTemplate, infer_getattr, infer_global
from numba.extending import NativeValue, box, lower_builtin, models, register_model, unbox

from distlib.core.arrays import GREATEST_COUNT
from distlib.core.backend import LOG, UPPER
from distlib.numba import symbols
from distlib.numba.generator import GENERATOR, fields_of, is_negative, position_of
from distlib.numba.laws import LAWS, Law
from distlib.numba.lowering import add_method, as_integer, call_python
from distlib.numba.refusals import emit_refusal

_FUNCTIONS = {
    "pdf": ("density", 0),
    "logpdf": ("density", LOG),
    "cdf": ("tail", 0),
    "logcdf": ("tail", LOG),
    "sf": ("tail", UPPER),
    "logsf": ("tail", UPPER | LOG),
    "ppf": ("quantile", 0),
    "isf": ("quantile", UPPER),
}


class LawType(types.Type):
    """Numba's type of one family's laws."""

    def __init__(self, short_name: str) -> None:
        super().__init__(f"distlib.{short_name}")
        self.short_name, self.family = short_name, LAWS[short_name]._family
        self.parameters = types.UniTuple(types.float64, len(self.family._names))

    def type_of(self, parameter: str) -> Any:
        """Return the type in which a parameter is read back."""
        return types.int64 if self.family._domains[parameter].whole else types.float64


@register_model(LawType)
class _Model(models.StructModel):
    def __init__(self, manager: Any, kind: LawType) -> None:
        super().__init__(manager, kind, [("parameters", kind.parameters)])


def register(cls: type[Law]) -> None:
    """Let compiled code build, take and return the laws of a family."""
    kind, declared = LawType(cls.__name__), cls.__signature__
    cls._numba_type_ = kind  # type: ignore[attr-defined]

    class Constructor(AbstractTemplate):
        key = cls

        def generic(self, arguments: Any, keywords: Any) -> Any:
            try:
                given = cls._named(arguments, keywords)
            except TypeError as error:
                raise TypingError(str(error)) from None
            kinds = [_as_number(given.get(name, types.float64), name) for name in declared.parameters]
            # Numba cannot place arguments that are only given by keyword.
            placed = [x.replace(kind=x.POSITIONAL_OR_KEYWORD) for x in declared.parameters.values()]
            return kind(*kinds).replace(pysig=inspect.Signature(placed))

    infer_global(cls, types.Function(Constructor))
    lower_builtin(cls, types.VarArg(types.Any))(_construct)


def _as_number(kind: Any, name: str) -> Any:
    """Return the type in which an argument of this type is passed."""
    if isinstance(kind, types.Optional):
        kind = kind.type
    if not isinstance(kind, types.Float | types.Integer | types.Boolean):
        raise TypingError(f"{name} must be one number, got {kind}: loop over the elements of an array")
    return as_integer(kind, name) if isinstance(kind, types.Integer) else types.float64


def _to_double(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    if isinstance(kind, types.Integer):
        # As in `from_element` of storage.hpp, the first integers past 2**53 must not round back onto it.
        for sign in (1, -1) if kind.signed else (1,):
            is_past = builder.icmp_signed("==", value, value.type(sign * (int(GREATEST_COUNT) + 1)))
            value = builder.select(is_past, value.type(sign * (int(GREATEST_COUNT) + 2)), value)
    return context.cast(builder, value, kind, types.float64)


def _of_parameters(context: Any, builder: Any, kind: LawType, parameters: Any) -> Any:
    law = cgutils.create_struct_proxy(kind)(context, builder)
    law.parameters = parameters
    return law._getvalue()


def _parameters_of(context: Any, builder: Any, kind: LawType, law: Any) -> Any:
    return cgutils.create_struct_proxy(kind)(context, builder, law).parameters


def _construct(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    kind = signature.return_type
    doubles = [_to_double(context, builder, *pair) for pair in zip(values, signature.args, strict=True)]
    law = _of_parameters(context, builder, kind, context.make_tuple(builder, kind.parameters, doubles))
    with cgutils.if_unlikely(builder, builder.not_(_is_surely_valid(builder, kind, doubles, signature.args))):
        is_valid = symbols.succeeds(
            builder, f"{kind.family._law}_is_valid", [cgutils.alloca_once_value(builder, law)]
        )
        with cgutils.if_unlikely(builder, builder.not_(is_valid)):
            _refuse(context, builder, kind, law, "")
    return law


def _is_surely_valid(builder: Any, kind: LawType, doubles: Any, given: Any) -> Any:
    """Emit the comparisons that spare most constructions a call, as they do in Python."""
    is_sure = cgutils.bool_t(not kind.family._has_constraints)
    for (_, is_whole, low, high), x, own in zip(kind.family._plain_ranges, doubles, given, strict=True):
        tests = (
            builder.fcmp_ordered(">=", x, x.type(float(low))),
            builder.fcmp_ordered("<=", x, x.type(float(high))),
        )
        may_be_fraction = is_whole and not isinstance(own, types.Integer)
        is_sure = functools.reduce(builder.and_, (is_sure, cgutils.bool_t(not may_be_fraction), *tests))
    return is_sure


@lower_constant(LawType)
def _global(context: Any, builder: Any, kind: LawType, law: Law) -> Any:
    parameters = context.get_constant_generic(builder, kind.parameters, law._parameters)
    return _of_parameters(context, builder, kind, parameters)


@unbox(LawType)
def _unbox(kind: LawType, law: Any, c: Any) -> NativeValue:
    held = c.pyapi.object_getattr_string(law, "_parameters")
    parameters = c.unbox(kind.parameters, held)
    c.pyapi.decref(held)
    return NativeValue(_of_parameters(c.context, c.builder, kind, parameters.value), parameters.is_error)


@box(LawType)
def _box(kind: LawType, law: Any, c: Any) -> Any:
    parameters = c.box(kind.parameters, _parameters_of(c.context, c.builder, kind, law))
    boxed = call_python(c.pyapi, LAWS[kind.short_name]._of, parameters)
    c.pyapi.decref(parameters)
    return boxed


def _call(
    context: Any, builder: Any, kind: LawType, law: Any, entry: str, *arguments: Any
) -> tuple[Any, Any]:
    """Emit a call of one of entries.hpp. Return whether it has refused, and its result."""
    result = cgutils.alloca_once(builder, context.get_value_type(types.float64))
    operands = cgutils.alloca_once_value(builder, law), result, *arguments
    succeeded = symbols.succeeds(builder, f"{kind.family._law}_{entry}", operands)
    return builder.not_(succeeded), builder.load(result)


def _refuse(context: Any, builder: Any, kind: LawType, law: Any, member: str, *arguments: Any) -> None:
    parameters = kind.parameters, _parameters_of(context, builder, kind, law)
    emit_refusal(context, builder, kind.short_name, member, [parameters, *arguments])


def _draw_types(law: LawType, rng: Any, *position: Any) -> Any:
    if rng not in (GENERATOR, types.Optional(GENERATOR)):
        raise TypingError(f"rng must be a distlib.random.Generator, got {rng}")
    return (types.int64 if law.family._is_discrete else types.float64)(law, GENERATOR, *position)


def _draw(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    (kind, _, *position_type), (law, rng, *position) = signature.args, values
    member = "sample_at" if position else "sample"
    offset = position[0] if position else cgutils.intp_t(0)
    arguments = fields_of(context, builder, rng).positions, offset, cgutils.int32_t(0 if position else 1)
    is_refused, draw = _call(context, builder, kind, law, "draw", *arguments)
    if position:
        # The extension would take the least int64 for 2**63.
        is_refused = builder.or_(is_refused, is_negative(builder, position_type[0], offset))
    with cgutils.if_unlikely(builder, is_refused):
        start = position_of(context, builder, rng)
        _refuse(context, builder, kind, law, member, start, *zip(position_type, position, strict=True))
    return context.cast(builder, draw, types.float64, signature.return_type)


def _point_types(law: LawType, x: Any) -> Any:
    return types.float64(law, _as_number(x, "x"))


def _level_types(law: LawType, q: Any) -> Any:
    return types.float64(law, _as_number(q, "q"))


def _evaluate(member: str, context: Any, builder: Any, signature: Any, values: Any) -> Any:
    (kind, x_type), (law, x), (entry, variant) = signature.args, values, _FUNCTIONS[member]
    point = _to_double(context, builder, x, x_type)
    is_refused, value = _call(context, builder, kind, law, entry, point, cgutils.int32_t(variant))
    with cgutils.if_unlikely(builder, is_refused):
        _refuse(context, builder, kind, law, member, (x_type, x))
    return value


@infer_getattr
class _Parameters(AttributeTemplate):
    key = LawType

    def generic_resolve(self, kind: LawType, name: str) -> Any:
        return kind.type_of(name) if name in kind.family._names else None


@lower_getattr_generic(LawType)
def _parameter(context: Any, builder: Any, kind: LawType, law: Any, name: str) -> Any:
    value = builder.extract_value(_parameters_of(context, builder, kind, law), kind.family._names.index(name))
    return context.cast(builder, value, types.float64, kind.type_of(name))


add_method(LawType, "sample", lambda law, rng: _draw_types(law, rng), _draw)
add_method(
    LawType,
    "sample_at",
    lambda law, rng, position: _draw_types(law, rng, as_integer(position, "position")),
    _draw,
)
for _member, (_entry, _) in _FUNCTIONS.items():
    _typer = _level_types if _entry == "quantile" else _point_types
    add_method(LawType, _member, _typer, functools.partial(_evaluate, _member))
