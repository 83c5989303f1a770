"""A `Work` as a primitive of JAX's. On the CPU, XLA calls its program; elsewhere, it calls Python."""

import ctypes
import functools
import json
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

import jax
from distlib._native import xla_handler
from distlib.core.storage import STORAGES
from distlib.cpu.backend import threads_for
from distlib.cpu.instruction_sets import INSTRUCTION_SET
from distlib.gradients.calls import Call
from distlib.gradients.work import Work, plan_of
from distlib.jax.intake import Doubles
from jax.extend.core import Primitive
from jax.interpreters import batching, mlir

PRIMITIVE = Primitive("distlib")
PRIMITIVE.multiple_results = True
_DTYPES = [storage.dtype for storage in STORAGES.values()]


def results_of(work: Work, inputs: Sequence[jax.Array | Doubles]) -> list[jax.Array]:
    """Return them. derivatives.py has the rule for their derivatives."""
    halves = tuple(isinstance(x, Doubles) for x in inputs)
    return list(PRIMITIVE.bind(*jax.tree.leaves(inputs), work=work, halves=halves))


def joined(arrays: Sequence[Any], halves: Sequence[bool]) -> list[Any]:
    """Return the inputs that the primitive's operands stand for."""
    return [Doubles(x) if is_halved else x for x, is_halved in zip(arrays, halves, strict=True)]


@PRIMITIVE.def_impl
def _at_once(*arrays: jax.Array, work: Work, halves: Sequence[bool]) -> list[jax.Array]:
    # XLA would compile for each new shape, and would bury an error in one of its own.
    places = [x.sharding for x in arrays if getattr(x, "committed", False) and len(x.devices()) == 1]
    results = work.of_arrays([np.asarray(x) for x in joined(arrays, halves)])
    return [jax.device_put(x, *places[:1]) for x in results]


@PRIMITIVE.def_abstract_eval
def _forms(*arrays: Any, work: Work, halves: Sequence[bool]) -> list[Any]:
    # Each device has all of each result. Under shard_map they vary as the inputs do.
    whole = jax.sharding.NamedSharding(arrays[-1].sharding.mesh, jax.sharding.PartitionSpec())
    return [
        arrays[-1].update(shape=shape, dtype=STORAGES[name].dtype, weak_type=False, sharding=whole)
        for shape, name in work.results([x.shape for x in joined(arrays, halves)])
    ]


def _mapped(arrays: Any, axes: Any, *, work: Work, halves: Sequence[bool]) -> tuple[Any, list[int]]:
    """Put the axis of ``vmap`` before all of the batch's."""
    first = [
        x[None] if axis is None else jax.numpy.moveaxis(x, axis, 0)
        for x, axis in zip(arrays, axes, strict=True)
    ]
    ranks = [x.ndim - rank - extra for x, rank, extra in zip(first, work.call.ranks, halves, strict=True)]
    most = max(1 + len(work.call.shape), *ranks)
    aligned = [
        jax.lax.expand_dims(x, range(1, 1 + most - rank)) for x, rank in zip(first, ranks, strict=True)
    ]
    results = PRIMITIVE.bind(*aligned, work=work, halves=halves)
    return results, [0] * len(results)


batching.primitive_batchers[PRIMITIVE] = _mapped


def _on_cpu(context: Any, *operands: Any, work: Work, halves: Sequence[bool]) -> Any:
    inputs = joined(context.avals_in, halves)
    plan = plan_of(work, tuple(x.shape for x in inputs), tuple(x.dtype.name for x in inputs))
    # cpu/xla.cpp reads these.
    return jax.ffi.ffi_lowering("distlib")(
        context,
        *operands,
        halves="".join(str(int(x)) for x in halves),
        program=plan.text,
        threads=str(threads_for(plan.size, None)),
        work=json.dumps(work),
    )


def _in_python(text: str, inputs: list[Any], outputs: list[Any]) -> None:
    """Do work that has no program, or that its program has declined, in XLA's own buffers."""

    def array(address: int, storage: int, shape: list[int]) -> Any:
        memory = ctypes.c_char * (math.prod(shape) * _DTYPES[storage].itemsize)
        return np.ndarray(shape, _DTYPES[storage], memoryview(memory.from_address(address)))

    def as_tuples(x: Any) -> Any:
        return tuple(map(as_tuples, x)) if isinstance(x, list) else x

    call, *rest = as_tuples(json.loads(text))
    Work(Call(*call), *rest).write([array(*x) for x in inputs], [array(*x) for x in outputs])


jax.ffi.register_ffi_target("distlib", xla_handler(INSTRUCTION_SET, _in_python), platform="cpu")


def by_callback(*arrays: jax.Array, work: Work, halves: Sequence[bool]) -> list[jax.Array]:
    """Return the results by way of the host, for a device that cannot run a program."""
    # 64 bits travel as two words. A callback's thread does not see ``jax.enable_x64``, and would round them.
    inputs = joined(arrays, halves)
    packed = [jax.lax.bitcast_convert_type(x, np.uint32) if _is_wide(x.dtype) else x for x in arrays]
    results = [(shape, STORAGES[name].dtype) for shape, name in work.results([x.shape for x in inputs])]
    forms = [
        jax.ShapeDtypeStruct((*shape, 2), np.uint32)
        if _is_wide(dtype)
        else jax.ShapeDtypeStruct(shape, dtype)
        for shape, dtype in results
    ]
    outs = jax.pure_callback(functools.partial(_on_host, work, [x.dtype for x in inputs]), forms, *packed)
    return [jax.lax.bitcast_convert_type(x, dtype) for x, (_, dtype) in zip(outs, results, strict=True)]


def _on_host(work: Work, dtypes: Sequence[np.dtype[Any]], *packed: Any) -> list[Any]:
    pairs = zip(map(np.asarray, packed), dtypes, strict=True)
    inputs = [np.ascontiguousarray(x).view(dtype)[..., 0] if _is_wide(dtype) else x for x, dtype in pairs]
    return [x[..., None].view(np.uint32) if _is_wide(x.dtype) else x for x in work.of_arrays(inputs)]


def _is_wide(dtype: np.dtype[Any]) -> bool:
    return dtype.itemsize == 8


mlir.register_lowering(PRIMITIVE, mlir.lower_fun(by_callback), cacheable=False)
mlir.register_lowering(PRIMITIVE, _on_cpu, platform="cpu")
