"""Turns a result into NaN if, and only if, it depends on a value that could not be computed well enough.

Sums and compound laws are asked at many points whose answers do not matter: by a search on its way, by an
integral in a far tail, or by a mixture in which another component dominates. So their primitives always give
their best estimate, and note any that is in doubt. A public member that met one is computed again with those
estimates moved by their errors, and is NaN wherever that changes it.
"""

from collections.abc import Callable
from contextvars import ContextVar
from typing import Any, TypeVar

import attrs
import numpy as np

from distlib.core.arrays import Array

T = TypeVar("T")

ACCURACY = 1e-6
"""The relative change in a result that leaves it unresolved."""


@attrs.define
class _Run:
    is_shaken: bool
    met_doubt: bool = False


_RUN: ContextVar[_Run | None] = ContextVar("run", default=None)


def doubted(logs: Array, errors: Array, allowed: float = ACCURACY) -> Array:
    """Return the logarithms of estimates on the host, given their relative errors and what is allowed."""
    is_doubted = np.logical_not(errors <= allowed) & ~np.isnan(logs)
    if not (is_doubted.any() and is_shaken()):
        return logs
    # What has no digit left may be off by any factor, which a large logarithm would round away.
    shift = np.where(
        errors < 1,
        np.minimum(2 * errors * (ACCURACY / allowed), 1),
        np.log1p(2 * np.fmin(errors, 1e3)) + 1e-3 * abs(logs),
    )
    return np.where(
        is_doubted, np.where(logs > -np.inf, logs + shift, np.log(np.fmin(errors, 1)) - 700), logs
    )


def is_shaken() -> bool:
    """Note a doubt, and return whether this is the second run, in which estimates move by their errors."""
    if (run := _RUN.get()) is None:
        return False
    run.met_doubt = True
    return run.is_shaken


def twice(compute: Callable[[], T]) -> tuple[T, T | None]:
    """Return a result, and if it met any doubt, what it becomes when that is shaken."""

    def within(run: _Run) -> T:
        token = _RUN.set(run)
        try:
            return compute()
        finally:
            _RUN.reset(token)

    result = within(first := _Run(False))
    return result, within(_Run(True)) if first.met_doubt else None


def is_running() -> bool:
    """Return whether this is a step of a member that will itself be checked."""
    return _RUN.get() is not None


def differs(value: Any, shaken: Any, is_log: bool = False) -> Array:
    """Return where shaking has changed a result."""
    size = np.minimum(abs(value), 1) if is_log else abs(value)
    return (value != shaken) & ~(abs(shaken - value) <= ACCURACY * size) & ~np.isnan(value)
