"""distlib's members as calls from JAX to the host, and their derivatives."""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

import jax
import jax.numpy as jnp
from distlib.core.storage import FLOAT64, storage_of
from distlib.dispatch.domains import require
from distlib.gradients.calls import Call
from distlib.jax.intake import Doubles
from jax.custom_derivatives import SymbolicZero
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir


def evaluate(call: Call, dtype: Any, inputs: Sequence[jax.Array | Doubles]) -> jax.Array:
    """Return the result of a call, with its derivative."""
    call.check_shapes([x.shape for x in inputs])
    # With equal numbers of batch axes, those that vmap puts in front line up.
    ranked = list(zip(inputs, call.ranks, strict=True))
    most = max(len(x.shape) - rank for x, rank in ranked)
    aligned = [with_leading_axes(x, most + rank - len(x.shape)) for x, rank in ranked]
    # Under shard_map, this cast is what adds up the shards' gradients of an input that they share.
    return _value(call, dtype, *_varying_as(aligned, aligned))


def with_leading_axes(x: Any, count: int) -> Any:
    """Return an array, or `Doubles`, with so many more axes of length one."""
    return jax.tree.map(lambda leaf: jnp.expand_dims(leaf, range(count)), x) if count else x


def is_concrete(arrays: Sequence[Any]) -> bool:
    """Return whether the values of all these are known."""
    return not any(isinstance(x, jax.core.Tracer) for x in jax.tree.leaves(arrays))


def _varying_as(arrays: Any, models: Any) -> Any:
    """Mark arrays as differing between shards, along each axis of the mesh that any of the models does."""
    axes = frozenset().union(*(jax.typeof(x).manual_axis_type.varying for x in jax.tree.leaves(models)))

    def cast(x: jax.Array) -> jax.Array:
        missing = axes - jax.typeof(x).manual_axis_type.varying
        return jax.lax.pcast(x, tuple(sorted(missing, key=str)), to="varying") if missing else x

    return jax.tree.map(cast, arrays) if axes else arrays


class _Work(NamedTuple):
    """What the host is to compute: a call's result, or its slopes. Equal ones share a compiled callback."""

    call: Call
    dtype: np.dtype[Any]
    wanted: tuple[int, ...] | None
    input_dtypes: tuple[np.dtype[Any], ...]

    def results(self, shapes: Sequence[Any]) -> list[tuple[Any, np.dtype[Any]]]:
        shape = self.call.result_shape(shapes)
        if self.wanted is None:
            return [(shape, self.dtype)]
        dtype = np.dtype(jnp.promote_types(self.dtype, np.float32))
        return [(x, dtype) for x in self.call.slope_shapes(shape, shapes, self.wanted)]

    def compute(self, inputs: Sequence[Any]) -> list[Any]:
        outs = [np.empty(shape, dtype) for shape, dtype in self.results([x.shape for x in inputs])]
        if self.wanted is not None:
            values = self.call.finite_slopes(inputs, self.wanted, self.dtype.name)
        elif self.call.member != "sample":
            values = [self.call.value(inputs)]
        elif self.dtype.kind == "i":
            values = [self._counts(inputs, outs[0].shape)]
        else:
            self.call.fill(inputs, outs[0], storage_of(self.dtype))
            return outs
        with np.errstate(all="ignore"):
            for out, value in zip(outs, values, strict=True):
                out[...] = value
        return outs

    def __call__(self, *packed: Any) -> list[Any]:
        pairs = zip(map(np.asarray, packed), self.input_dtypes, strict=True)
        inputs = [np.ascontiguousarray(x).view(dtype)[..., 0] if _is_wide(dtype) else x for x, dtype in pairs]
        return [x[..., None].view(np.uint32) if _is_wide(x.dtype) else x for x in self.compute(inputs)]

    def _counts(self, inputs: Sequence[Any], shape: Any) -> Any:
        self.call.fill(inputs, draws := np.empty(shape), FLOAT64)
        least = np.iinfo(self.dtype).min
        advice = "" if _is_wide(self.dtype) else " (set jax_enable_x64 for int64)"
        require(~(abs(draws) >= -float(least)), f"each draw must fit {self.dtype}{advice}", draw=draws)
        return np.where(np.isnan(draws), least, draws)


def _is_wide(dtype: np.dtype[Any]) -> bool:
    return dtype.itemsize == 8


def _packed(x: jax.Array | Doubles) -> jax.Array:
    if isinstance(x, Doubles):
        return x.words
    return jax.lax.bitcast_convert_type(x, np.uint32) if _is_wide(x.dtype) else x


def _on_host(
    call: Call, dtype: Any, wanted: tuple[int, ...] | None, inputs: Sequence[jax.Array]
) -> list[Any]:
    work = _Work(call, np.dtype(dtype), wanted, tuple(x.dtype for x in inputs))
    if is_concrete(inputs):
        # A callback would be compiled for each new shape, and would bury an error in one of XLA's.
        places = [x.sharding for x in inputs if getattr(x, "committed", False) and len(x.devices()) == 1]
        return [jax.device_put(x, *places[:1]) for x in work.compute([np.asarray(x) for x in inputs])]
    # 64 bits travel as two words. A callback's thread does not see ``jax.enable_x64``, and would round them.
    packed = [_packed(x) for x in inputs]
    results = work.results([x.shape for x in inputs])
    forms = [
        jax.ShapeDtypeStruct((*shape, 2), np.uint32) if _is_wide(own) else jax.ShapeDtypeStruct(shape, own)
        for shape, own in results
    ]
    outs = _varying_as(jax.pure_callback(work, forms, *packed, vmap_method="expand_dims"), packed)
    return [jax.lax.bitcast_convert_type(x, own) for x, (_, own) in zip(outs, results, strict=True)]


@functools.partial(jax.custom_jvp, nondiff_argnums=(0, 1))
def _value(call: Call, dtype: Any, *inputs: jax.Array) -> jax.Array:
    return _on_host(call, dtype, None, inputs)[0]


@functools.partial(jax.custom_jvp, nondiff_argnums=(0, 1, 2))
def _slopes(call: Call, dtype: Any, wanted: tuple[int, ...], *inputs: jax.Array) -> list[jax.Array]:
    return _on_host(call, dtype, wanted, inputs)


def _pushed_forward(call: Call, dtype: Any, inputs: Any, tangents: Any) -> tuple[jax.Array, jax.Array]:
    value = _value(call, dtype, *inputs)
    wanted = tuple(i for i, tangent in enumerate(tangents) if not isinstance(tangent, SymbolicZero | Doubles))
    total = jnp.zeros_like(value)
    if call.keeps_draws(value.dtype.itemsize):
        call, inputs = Call(call.families, "drawn"), (value, *inputs[1:])
    for i, slope in zip(wanted, _slopes(call, dtype, wanted, *inputs), strict=True):
        term = _product.bind(jnp.broadcast_to(tangents[i].astype(slope.dtype), slope.shape), slope)
        total = total + (term.sum(-1) if call.ranks[i] else term)
    return value, total.astype(dtype)


def _refuse_second_derivative(call: Call, *_: Any) -> Any:
    raise NotImplementedError(f"distlib has no second derivative of {call.families}'s {call.member}")


_value.defjvp(_pushed_forward, symbolic_zeros=True)
_slopes.defjvp(_refuse_second_derivative)


def _multiply(change: jax.Array, slope: jax.Array) -> jax.Array:
    """Let no infinite or undefined slope spoil an element that a mask has dropped."""
    return jnp.where(change == 0, change, change * slope)


# JAX could not transpose that by itself, since it does not look linear in the change.
_product = Primitive("distlib_product")
_product.def_impl(_multiply)
_product.def_abstract_eval(lambda change, _: change)
mlir.register_lowering(_product, mlir.lower_fun(_multiply, multiple_results=False))
ad.defjvp(_product, lambda tangent, _, slope: _product.bind(tangent, slope), None)
ad.primitive_transposes[_product] = lambda cotangent, _, slope: (
    _product.bind(ad.instantiate_zeros(cotangent), slope),
    None,
)


def _mapped_product(pair: Any, axes: Any) -> tuple[jax.Array, int]:
    size = next(x.shape[axis] for x, axis in zip(pair, axes, strict=True) if axis is not None)
    return _product.bind(
        *(batching.bdim_at_front(x, axis, size) for x, axis in zip(pair, axes, strict=True))
    ), 0


batching.primitive_batchers[_product] = _mapped_product
