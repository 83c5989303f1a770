"""Says so where a member could not be computed to its accuracy."""

from collections.abc import Callable, Iterable
from typing import Any, cast

import numpy as np

from distlib.core.arrays import Array, Values, at_index
from distlib.dispatch.intake import to_host
from distlib.dispatch.kernels import in_doubles
from distlib.dispatch.warnings import warn
from distlib.numerics import doubt


def resolved(name: str, laws: Iterable[Any], compute: Callable[[], Array], is_log: bool = False) -> Values:
    """Return a member of some laws, with NaN and a warning where their doubts change it (see doubt.py)."""
    if not any(getattr(law, "_is_approximate", False) for law in laws) or doubt.is_running():
        return cast(Values, compute())
    value, shaken = doubt.twice(compute)
    if shaken is None:
        return cast(Values, value)
    with in_doubles(value, shaken) as (xp, pair):
        is_unresolved = doubt.differs(pair[0], pair[1], is_log)
        value = xp.where(is_unresolved, np.nan, value)[()]
    return reported(
        name, value, is_unresolved, ", since a sum or a compound law is not accurate enough there"
    )


def reported(name: str, value: Values, unresolved: Array, cause: str = "") -> Values:
    """Return a result, after a warning if any of it is unresolved."""
    if (failed := np.asarray(to_host(unresolved)) != 0).any():
        index = tuple(map(int, np.unravel_index(failed.argmax(), failed.shape)))
        words = name.replace("_", " ")
        warn(f"the {words} could not be resolved{at_index(index)}, and is NaN{cause}", RuntimeWarning)
    return value
