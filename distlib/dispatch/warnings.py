"""Warnings that point at the caller's line, however deep they arise."""

import itertools
import sys
import warnings

from distlib.core.tracing import TRACER


def warn(message: str, category: type[Warning]) -> None:
    """Warn from the first frame outside distlib."""
    import traceback

    callers = (frame.f_globals.get("__name__", "") for frame, _ in traceback.walk_stack(sys._getframe()))
    inside = itertools.takewhile(lambda name: name.startswith(("distlib.", TRACER)), callers)
    warnings.warn(message, category, stacklevel=len(list(inside)) + 1)
