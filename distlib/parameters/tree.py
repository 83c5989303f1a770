"""A law as a tree, whose leaves are its parameters and whose branches are the laws that it is made of."""

from collections.abc import Callable, Iterator
from typing import Any, TypeAlias, TypeVar

from distlib.core.arrays import Array, is_lazy
from distlib.parameters.parametrized import Parametrized

L = TypeVar("L", bound=Parametrized)
Change: TypeAlias = Callable[[Array, int], Array]
"""Takes a parameter and its event rank."""


def nodes(law: Parametrized) -> Iterator[Any]:
    """Yield the law and all those within it."""
    yield law
    for _, inner in law._parts():
        yield from nodes(inner)


def leaves(law: Parametrized) -> Iterator[tuple[Array, int]]:
    """Yield each parameter and its event rank, in the order in which `rebuilt` changes them."""
    for node in nodes(law):
        yield from zip(node._parameters().values(), node._event_ranks, strict=True)


def rebuilt(law: L, change: Change, **fields: Any) -> L:
    """Return the same kind of law with every parameter changed, and with these fields in every node."""
    return with_changes(law, change, lambda inner: rebuilt(inner, change, **fields), fields)


def with_changes(law: L, change: Change, change_part: Callable[[Any], Any], fields: dict[str, Any]) -> L:
    """Rebuild one node."""
    ranked = zip(law._parameters().items(), law._event_ranks, strict=True)
    changed = {name: change(value, rank) for (name, value), rank in ranked}
    for name in law._part_names:
        held = getattr(law, name)
        changed[name] = tuple(map(change_part, held)) if type(held) is tuple else change_part(held)
    return law._with_parameters(changed | fields)


def has_lazy_leaves(law: Parametrized) -> bool:
    """Return whether any parameter is a Dask array."""
    if law._is_on_host and not law._part_names:
        return False
    return any(is_lazy(value) for value, _ in leaves(law))
