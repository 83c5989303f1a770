"""distlib's members as functions of JAX's arrays, with their derivatives."""

from collections.abc import Sequence
from typing import Any

import numpy as np

import jax
import jax.numpy as jnp
from distlib.core.storage import storage_of
from distlib.gradients.calls import Call
from distlib.gradients.linear import carried
from distlib.gradients.work import Work
from distlib.jax.intake import Doubles
from distlib.jax.primitive import PRIMITIVE, joined, results_of
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir


def evaluate(call: Call, dtype: Any, inputs: Sequence[jax.Array | Doubles]) -> jax.Array:
    """Return the result of a call, with its derivatives."""
    call.check_shapes([x.shape for x in inputs])
    # Under shard_map, this cast is what adds up the shards' gradients of an input that they share.
    return results_of(Work(call, storage_of(np.dtype(dtype)).name), _varying_as(list(inputs), inputs))[0]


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


def _pushed_forward(
    arrays: Any, tangents: Any, *, work: Work, halves: Sequence[bool]
) -> tuple[list[jax.Array], list[jax.Array]]:
    if refusal := work.refusal():
        raise NotImplementedError(refusal)
    inputs = joined(arrays, halves)
    moving = tuple(i for i, x in enumerate(tangents) if type(x) is not ad.Zero and not halves[i])
    # One pass gives the value and every slope that is needed here.
    first = work._replace(wanted=tuple(dict.fromkeys(work.wanted + moving)))
    results = results_of(first, inputs)
    slopes = {
        i: (results[planes], ranks) for i, (ranks, planes) in zip(first.wanted, first.blocks, strict=True)
    }
    rows = [[slopes[j] for j in moving]]
    if work.wanted:
        second = work.next_order(moving)
        curvatures = results_of(second, inputs)
        blocks = iter(second.blocks)
        rows += [
            [(curvatures[x.planes], x.ranks) for _, x in zip(moving, blocks, strict=False)]
            for _ in work.wanted
        ]
    changes = []
    for result, row in zip(results, rows, strict=False):
        terms = (carried(tangents[j], *slope, _times) for j, slope in zip(moving, row, strict=True))
        changes.append(sum(terms, jnp.zeros_like(result)).astype(result.dtype))
    return results[: len(changes)], changes


# A `jax.custom_jvp` would lose its rule when a loop's gradient is split, and with it the second derivatives.
ad.primitive_jvps[PRIMITIVE] = _pushed_forward


def _times(change: jax.Array, slope: jax.Array) -> jax.Array:
    return _product.bind(jnp.broadcast_to(change.astype(slope.dtype), slope.shape), slope)


def _multiply(change: jax.Array, slope: jax.Array) -> jax.Array:
    """Let no infinite or undefined slope spoil an element that a mask has dropped."""
    return jnp.where(change == 0, change, change * slope)


# JAX could not transpose that by itself, since it does not look linear in the change.
_product = Primitive("distlib_product")
_product.def_impl(_multiply)
_product.def_abstract_eval(lambda change, _: change)
mlir.register_lowering(_product, mlir.lower_fun(_multiply, multiple_results=False))
ad.defjvp(
    _product,
    lambda tangent, _, slope: _product.bind(tangent, slope),
    lambda tangent, change, _: _multiply(change, tangent),
)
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
