"""Writes a class's constructor out for plain numbers, where general code would be half of a draw's time."""

import functools
import sys
from collections.abc import Callable
from typing import Any

from distlib._native import DefaultMode
from distlib.core.tracing import TRACER
from distlib.dispatch.intake import plain_number
from distlib.random.generator import Generator

# It leaves what `Parametrized.__attrs_post_init__` would. attrs strips the underscores from the names of
# arguments, so none can hide these.
_SOURCE = """
def with_names({known}):
    def __init__({signature}):
        if (
            (_type(rng) is _Generator or rng is None)
            and _TRACER not in _modules
            and _type(self)._plain_ranges is _ranges
            and _type(self).__attrs_post_init__ is _post_init
            and {are_in_range}
        ):
            _fields = self.__dict__
            _fields["rng"] = rng
            _fields["validate"] = validate
            {stores}
            _fields["_operands"] = {operands},
            _fields["_batch_shape"] = ()
            _fields["_is_on_host"] = True
            if {has_constraints} and validate:
                with _DefaultMode():
                    self._check_together()
        else:
            _general({arguments})
    return __init__
"""
_IS_IN_RANGE = (
    "{low!r} <= (_{name}_ := {name} if _type({name}) is _{kind} else _plain({name}, _{kind})) <= {high!r}"
)


def quicken(cls: Any) -> None:
    """Replace the ``__init__`` that attrs wrote for a class that holds only its parameters with an equal."""
    general, post_init = cls.__init__, cls.__attrs_post_init__

    # Compiling one for every family would slow the import.
    @functools.wraps(general)
    def first(self: Any, /, *arguments: Any, **keywords: Any) -> None:
        general(self, *arguments, **keywords)
        if TRACER not in sys.modules and cls.__init__ is first:
            cls.__init__ = _written_out(general, post_init, cls._plain_ranges, cls._has_constraints)

    cls.__init__ = first


def _written_out(
    general: Any, post_init: Any, ranges: tuple[Any, ...], has_constraints: bool
) -> Callable[..., None]:
    code = general.__code__
    typed = [(name, int if whole else float, low, high) for name, whole, low, high in ranges]
    positional = code.co_varnames[: code.co_argcount]
    by_keyword = code.co_varnames[code.co_argcount :][: code.co_kwonlyargcount]
    known: dict[str, Any] = {
        "_DefaultMode": DefaultMode,
        "_Generator": Generator,
        "_TRACER": TRACER,
        "_float": float,
        "_general": general,
        "_int": int,
        "_modules": sys.modules,
        "_plain": plain_number,
        "_post_init": post_init,
        "_ranges": ranges,
        "_type": type,
    }
    source = _SOURCE.format(
        known=", ".join(known),
        signature=", ".join([*positional, "*", *by_keyword]),
        arguments=", ".join([*positional, *(f"{name}={name}" for name in by_keyword)]),
        are_in_range=" and ".join(
            _IS_IN_RANGE.format(name=name, kind=kind.__name__, low=low, high=high)
            for name, kind, low, high in typed
        ),
        has_constraints=has_constraints,
        stores="; ".join(f'_fields["{name}"] = _{name}_' for name, _, _, _ in ranges),
        operands=", ".join(
            f"_{name}_" if kind is float else f"_float(_{name}_)" for name, kind, _, _ in typed
        ),
    )
    made: dict[str, Any] = {}
    exec(compile(source, f"<{general.__qualname__} for plain numbers>", "exec"), globals(), made)
    quick: Callable[..., None] = functools.update_wrapper(made["with_names"](**known), general)
    quick.__defaults__, quick.__kwdefaults__ = general.__defaults__, general.__kwdefaults__
    return quick
