"""The argument that every kind of fit reads alike."""

from collections.abc import Collection, Mapping
from typing import Any


def checked_fixed(fixed: Any, names: Collection[str]) -> dict[str, Any]:
    """Return the fixed parameters. One that is None is free."""
    if not isinstance(fixed := {} if fixed is None else fixed, Mapping):
        raise TypeError(f"fixed must map names to values, got {fixed!r}")
    if unknown := [name for name in fixed if name not in names]:
        raise ValueError(f"fixed must name parameters among ({', '.join(names)}), got {unknown[0]!r}")
    return {name: x for name, x in fixed.items() if x is not None}
