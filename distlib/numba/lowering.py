"""What the generator and the laws share in telling Numba their types and their LLVM code."""

import contextlib
import inspect
from collections.abc import Callable, Iterator
from typing import Any

from numba import types
from numba.core.errors import TypingError
from numba.core.typing.templates import AbstractTemplate, AttributeTemplate, infer_getattr
from numba.extending import lower_builtin


def add_method(owner: type, name: str, typer: Callable[..., Any], emit: Callable[..., Any]) -> None:
    """Give a Numba type a method. Unlike ``overload_method``, it compiles no function for each use.

    `typer` has the method's arguments, and gives its signature from their types.
    """
    declared = inspect.signature(typer)

    class Method(AbstractTemplate):
        key = owner, name

        def generic(self, arguments: Any, keywords: Any) -> Any:
            try:
                given = declared.bind(self.this, *arguments, **keywords)
            except TypeError as error:
                raise TypingError(f"{name}(): {error}") from None
            return typer(*given.args).replace(pysig=declared).as_method()

    members = {"key": owner, f"resolve_{name}": lambda _, kind: types.BoundFunction(Method, kind)}
    infer_getattr(type("Attribute", (AttributeTemplate,), members))
    lower_builtin(Method.key, owner, types.VarArg(types.Any))(emit)


def as_integer(kind: Any, name: str) -> Any:
    """Return the type of 64 bits in which an integer argument is passed, or refuse to compile."""
    if not isinstance(kind, types.Integer):
        raise TypingError(f"{name} must be an integer in compiled code, got {kind}")
    return types.int64 if kind.signed else types.uint64


@contextlib.contextmanager
def holding_gil(context: Any, builder: Any) -> Iterator[Any]:
    """Emit code that holds the GIL, and give it Numba's interface to Python's."""
    api = context.get_python_api(builder)
    gil = api.gil_ensure()
    yield api
    api.gil_release(gil)


def call_python(api: Any, function: Callable[..., Any], *objects: Any) -> Any:
    """Emit a call that gives a new reference, or null. The function is found by name, as a pickle's is."""
    found = api.unserialize(api.serialize_object(function))
    result = api.call_function_objargs(found, objects)
    api.decref(found)
    return result
