"""A `Generator` in compiled code. It points to the position that Python reads, so both move one stream."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.errors import TypingError
from numba.core.imputils import impl_ret_borrowed, lower_constant
from numba.extending import NativeValue, box, models, register_model, unbox

from distlib._native import POSITIONS_SIZE, Positions
from distlib.numba import symbols
from distlib.numba.lowering import add_method, as_integer, call_python
from distlib.numba.refusals import emit_refusal
from distlib.random.generator import Generator


class GeneratorType(types.Type):
    """Numba's type of a `Generator`."""

    mutable = True


GENERATOR = GeneratorType("distlib.Generator")
# Numba reads this without a call of Python, which it makes each time for a type that is only registered.
Generator._numba_type_ = GENERATOR  # type: ignore[attr-defined]

# A generator for each device and number of threads, from which children take theirs. These are kept for
# good, so that a child need not count references to its parent, which a loop's threads would contend for.
_SETTINGS: dict[tuple[str, int | None], Generator] = {}
_CONSTANTS: list[tuple[Any, ...]] = []


@register_model(GeneratorType)
class _Model(models.StructModel):
    def __init__(self, manager: Any, kind: GeneratorType) -> None:
        members = [
            ("owner", types.MemInfoPointer(types.voidptr)),
            ("positions", types.voidptr),
            ("settings", types.pyobject),
            # Null for a child that compiled code has made.
            ("original", types.pyobject),
        ]
        super().__init__(manager, kind, members)


def fields_of(context: Any, builder: Any, value: Any = None) -> Any:
    """Return the members of a generator in compiled code, or of a new one."""
    return cgutils.create_struct_proxy(GENERATOR)(context, builder, value)


def _handle_of(rng: Generator) -> tuple[Any, ...]:
    """Return the address of the positions, the settings, and then what must stay alive."""
    if (settings := _SETTINGS.get(choice := (rng._device, rng._threads))) is None:
        settings = _SETTINGS.setdefault(choice, Generator(0, device=rng._device, threads=rng._threads))
    return rng._positions.address, settings, rng, rng._positions


def _child_in(memory: Any, settings: Generator) -> Generator:
    positions = Positions.at(memory.data, memory)
    return settings._child_with(positions.key, positions)


@unbox(GeneratorType)
def _unbox(_: GeneratorType, original: Any, c: Any) -> NativeValue:
    rng, handle = fields_of(c.context, c.builder), call_python(c.pyapi, _handle_of, original)
    with cgutils.if_likely(c.builder, cgutils.is_not_null(c.builder, handle)):
        rng.positions = c.pyapi.long_as_voidptr(c.pyapi.tuple_getitem(handle, 0))
        rng.settings, rng.original = c.pyapi.tuple_getitem(handle, 1), original
        rng.owner = c.pyapi.nrt_meminfo_new_from_pyobject(rng.positions, handle)
        c.pyapi.decref(handle)
    return NativeValue(rng._getvalue(), is_error=cgutils.is_null(c.builder, handle))


@box(GeneratorType)
def _box(_: GeneratorType, value: Any, c: Any) -> Any:
    rng = fields_of(c.context, c.builder, value)
    with c.builder.if_else(cgutils.is_null(c.builder, rng.original)) as (is_child, has_original):
        with is_child:
            memory = c.pyapi.nrt_meminfo_as_pyobject(rng.owner)
            rng.original = call_python(c.pyapi, _child_in, memory, rng.settings)
            c.pyapi.decref(memory)
        with has_original:
            c.pyapi.incref(rng.original)
            c.context.nrt.decref(c.builder, GENERATOR, value)
    return rng.original


@lower_constant(GeneratorType)
def _global(context: Any, builder: Any, _: GeneratorType, original: Generator) -> Any:
    """Point to a generator that a function names as a global, so that each call goes on from the last."""
    _CONSTANTS.append(handle := _handle_of(original))
    rng = fields_of(context, builder)
    rng.positions, rng.settings, rng.original = (
        context.add_dynamic_addr(builder, address, "distlib.Generator")
        for address in (handle[0], id(handle[1]), id(original))
    )
    return rng._getvalue()


def position_of(context: Any, builder: Any, rng: Any) -> tuple[Any, Any]:
    """Return the type and the value of a generator's position."""
    positions = fields_of(context, builder, rng).positions
    return types.uint64, symbols.call(builder, "generator_position", ir.IntType(64), [positions])


def is_negative(builder: Any, kind: Any, value: Any) -> Any:
    """Emit a test of whether an integer, whose type may be unsigned, is negative."""
    return cgutils.is_neg_int(builder, value) if kind.signed else cgutils.false_bit


def _advance(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    (rng, count), kind = values, signature.args[1]
    is_bad = is_negative(builder, kind, count)
    arguments = fields_of(context, builder, rng).positions, builder.select(is_bad, count.type(0), count)
    has_moved = symbols.succeeds(builder, "generator_advance", arguments)
    with cgutils.if_unlikely(builder, builder.or_(is_bad, builder.not_(has_moved))):
        emit_refusal(
            context, builder, "Generator", "advance", [position_of(context, builder, rng), (kind, count)]
        )
    return impl_ret_borrowed(context, builder, GENERATOR, rng)


def _child_types(rng: Any, *labels: Any) -> Any:
    if not labels:
        raise TypingError("child() needs at least one label")
    return GENERATOR(rng, types.StarArgTuple([as_integer(label, "each label") for label in labels]))


def _child(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    parent, child = fields_of(context, builder, values[0]), fields_of(context, builder)
    child.owner = context.nrt.meminfo_alloc(builder, context.get_constant(types.intp, POSITIONS_SIZE))
    child.positions, child.settings = context.nrt.meminfo_data(builder, child.owner), parent.settings
    source = parent.positions
    for kind, label in zip(signature.args[1], cgutils.unpack_tuple(builder, values[1]), strict=True):
        has_sign = is_negative(builder, kind, label)
        magnitude = builder.select(has_sign, builder.neg(label), label)
        arguments = child.positions, source, magnitude, builder.zext(has_sign, cgutils.int32_t)
        symbols.call(builder, "generator_child", ir.VoidType(), arguments)
        source = child.positions
    return child._getvalue()


add_method(GeneratorType, "advance", lambda rng, count: GENERATOR(rng, as_integer(count, "count")), _advance)
add_method(GeneratorType, "child", _child_types, _child)
