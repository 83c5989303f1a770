"""Keeps ``torch.compile`` out of distlib, whose NumPy calls it would replace with its own."""

import functools
import sys
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

P = ParamSpec("P")
R = TypeVar("R")

TRACER = "torch._dynamo"
"""The module whose presence in ``sys.modules`` means that a call may be traced."""
_disabled: Any = None


def _disable() -> Any:
    global _disabled
    _disabled = sys.modules["torch"].compiler.disable(
        lambda function, /, *rest, **named: function(*rest, **named)
    )
    return _disabled


def call_untraced(function: Callable[..., R], *arguments: Any, **keywords: Any) -> R:
    """Call a function outside any graph. The `TRACER` must have been imported."""
    result: R = (_disabled or _disable())(function, *arguments, **keywords)
    return result


def untraced(function: Callable[P, R]) -> Callable[P, R]:
    """Make an entry point break the graph. The quickest ones test for the `TRACER` themselves."""

    @functools.wraps(function)
    def entry(*arguments: P.args, **keywords: P.kwargs) -> R:
        if TRACER in sys.modules:
            return call_untraced(function, *arguments, **keywords)
        return function(*arguments, **keywords)

    return entry
