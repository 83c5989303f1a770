"""Brings a law's error out of a ``prange`` loop or a ufunc.

Numba drops an exception that one of its threads meets, or that a ufunc meets when compiled code calls it,
which would leave a result that looks whole. It offers no hook there, so this wraps the three functions that
emit such calls. Code that does not call distlib is compiled as before.
"""

import contextlib
import ctypes
import functools
from collections.abc import Iterator
from typing import Any

from llvmlite import binding, ir
from numba.core import cgutils
from numba.np import npyimpl
from numba.np.ufunc import parallel
from numba.parfors import parfor_lowering

from distlib.numba import refusals, symbols
from distlib.numba.lowering import call_python, holding_gil

_COUNT = f"{symbols.PREFIX}refusals"


def keep_errors() -> None:
    """From now on, have each parallel loop and ufunc that calls distlib raise what it has met."""
    binding.add_symbol(_COUNT, ctypes.addressof(refusals.COUNT))
    parallel.build_gufunc_kernel = functools.partial(_build_launcher, parallel.build_gufunc_kernel)
    parfor_lowering.call_parallel_gufunc = functools.partial(_launch, parfor_lowering.call_parallel_gufunc)
    npyimpl._Kernel.generate = functools.partialmethod(_call_ufunc, npyimpl._Kernel.generate)


def _call_ufunc(kernel: Any, numbas: Any, *arguments: Any) -> Any:
    """Emit a ufunc's call for one element as an ordinary call, which passes an error on."""
    if kernel.cres.objectmode or not _calls_distlib(kernel.cres.library):
        return numbas(kernel, *arguments)
    outer, inner = kernel.outer_sig, kernel.inner_sig
    cast = list(map(kernel.cast, arguments, outer.args, inner.args))
    result = kernel.context.call_internal(kernel.builder, kernel.cres.fndesc, inner, cast)
    return kernel.cast(result, inner.return_type, outer.return_type)


def _build_launcher(numbas: Any, body: Any, context: Any, *others: Any) -> Any:
    """Return a launcher that leaves any error with its own thread, which is enough for NumPy to raise it."""
    inner = numbas(body, context, *others)
    if not _calls_distlib(body):
        return inner
    library = context.codegen().create_library("distlib.launcher")
    module, kind = (
        library.create_ir_module(library.name),
        ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t] * 4),
    )
    launcher = ir.Function(module, kind, f"{inner.name}.checked")
    builder = ir.IRBuilder(launcher.append_basic_block())
    before = _count(builder)
    builder.call(ir.Function(module, kind, inner.name), launcher.args)
    # The launching thread may take iterations too, and then holds its own error.
    with (
        _if_refused(context, builder, before) as api,
        builder.if_then(cgutils.is_null(builder, api.err_occurred())),
    ):
        count = api.long_from_longlong(before)
        api.decref(call_python(api, refusals.raise_any_lost, count))
        api.decref(count)
    builder.ret_void()
    library.add_ir_module(module)
    library.add_linking_library(inner.library)
    return inner._replace(library=library, name=launcher.name)


def _launch(numbas: Any, lowerer: Any, body: Any, *others: Any) -> None:
    """Emit a ``prange`` loop after which the function does not go on, if it has left an error."""
    if not _calls_distlib(body.library):
        numbas(lowerer, body, *others)
        return
    context, builder = lowerer.context, lowerer.builder
    before, has_error = _count(builder), cgutils.alloca_once_value(builder, cgutils.false_bit)
    numbas(lowerer, body, *others)
    with _if_refused(context, builder, before) as api:
        builder.store(cgutils.is_not_null(builder, api.err_occurred()), has_error)
    with cgutils.if_unlikely(builder, builder.load(has_error)):
        context.call_conv.return_exc(builder)


def _calls_distlib(library: Any) -> bool:
    # Unlike its text, this is there for a library that came from the cache too.
    return any(x.name.startswith(symbols.PREFIX) for x in library._get_module_for_linking().functions)


def _count(builder: Any) -> Any:
    count = builder.module.globals.get(_COUNT) or ir.GlobalVariable(builder.module, ir.IntType(64), _COUNT)
    return builder.load_atomic(count, "monotonic", 8)


@contextlib.contextmanager
def _if_refused(context: Any, builder: Any, before: Any) -> Iterator[Any]:
    """Emit code that runs with the GIL, if any thread has met a refusal since the count was read."""
    has_grown = builder.icmp_signed("!=", _count(builder), before)
    with cgutils.if_unlikely(builder, has_grown), holding_gil(context, builder) as api:
        yield api
