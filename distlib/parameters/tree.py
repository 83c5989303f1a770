"""A law as a tree, whose leaves are its parameters and whose branches are the laws that it is made of."""

import functools
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeAlias, TypeVar

from distlib.core.arrays import Array, is_lazy
from distlib.parameters.parametrized import Parametrized
from distlib.random.context import RngLike

L = TypeVar("L", bound=Parametrized)
Change: TypeAlias = Callable[[Array, int], Array]
"""Takes a parameter and its event rank."""


def nodes(law: Parametrized) -> Iterator[Any]:
    """Yield the law and all those within it."""
    waiting = [law]
    while waiting:
        yield (node := waiting.pop())
        waiting += (inner for _, inner in node._parts()[::-1])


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


def on_generator(law: L, rng: RngLike) -> L:
    """Return a law with this generator in every node. It shares the parameters and what follows from them."""
    made, kind = object.__new__(type(law)), type(law)
    fields: dict[str, Any] = vars(law) | law._held_fields() | {"rng": rng}
    fields["_shares_tables_with"] = law if law._shares_tables_with is None else law._shares_tables_with
    for name in law._part_names:
        held = fields[name]
        is_many = type(held) is tuple
        fields[name] = tuple(on_generator(x, rng) for x in held) if is_many else on_generator(held, rng)
    for name, value in fields.items():
        # The `_computed` law holds the former generator, and so may what a user's class has cached.
        if name != "_computed" and not isinstance(getattr(kind, name, None), functools.cached_property):
            object.__setattr__(made, name, value)
    return made


def first_generator(own: RngLike, parts: Iterable[Parametrized]) -> RngLike:
    """Return a law's own generator, or else that of the first of its parts which has one."""
    return own if own is not None else next((law.rng for law in parts if law.rng is not None), None)


def has_lazy_leaves(law: Parametrized) -> bool:
    """Return whether any parameter is a Dask array."""
    if law._is_on_host and not law._part_names:
        return False
    return any(is_lazy(value) for value, _ in leaves(law))
