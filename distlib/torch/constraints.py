"""Domains and supports as PyTorch's constraints, which ``biject_to`` and ``transform_to`` know."""

import math
from typing import Any

import torch
from distlib.dispatch.domains import Domain
from distlib.model.kernel_family import KernelFamily
from distlib.model.support import Computed
from torch.distributions import biject_to, constraints, transform_to

_OF_COUNTS: dict[tuple[float | str, float | str], Any] = {
    (0, 1): constraints.boolean,
    (0, math.inf): constraints.nonnegative_integer,
    (1, math.inf): constraints.positive_integer,
    (-math.inf, math.inf): constraints.integer_interval(-math.inf, math.inf),
}
_OF_REALS: dict[tuple[float | str, float | str], Any] = {
    (0, 1): constraints.unit_interval,
    (0, math.inf): constraints.nonnegative,
    (-math.inf, math.inf): constraints.real,
}


def of_domain(domain: Domain) -> Any:
    """Return the constraint of a parameter. The law's own check may be narrower."""
    _, low, high, whole = domain
    if whole:
        return {0: constraints.nonnegative_integer, 1: constraints.positive_integer}.get(
            int(low), constraints.integer_interval(low, high)
        )
    if high <= 1:
        return constraints.unit_interval
    if domain.natural_ends[0] == -math.inf:
        return constraints.real
    return (
        constraints.nonnegative
        if low == 0
        else constraints.positive
        if low < 1
        else constraints.greater_than(1)
    )


def support_of(cls: type[KernelFamily]) -> Any:
    """Return a family's support, or a property that gives it."""
    support = cls._family_support
    if not cls._is_discrete:
        if support.moves:
            return constraints.dependent_property(_between_ends, is_discrete=False, event_dim=0)
        return _OF_REALS[support.widest]
    is_bounded = all(support.is_finite(side, cls._domains) for side in (0, 1))
    if not (support.moves and is_bounded):
        return _OF_COUNTS[support.widest]

    def end_of(law: Any, side: int) -> Any:
        if isinstance(end := support[side], Computed):
            return law.icdf(float(side))
        return getattr(law, end) if isinstance(end, str) else end

    return constraints.dependent_property(
        lambda law: constraints.integer_interval(end_of(law, 0), end_of(law, 1)),
        is_discrete=True,
        event_dim=0,
    )


def _between_ends(law: Any) -> Any:
    low, high = law.icdf(0.0), law.icdf(1.0)
    # Unlike `all`, this is allowed under vmap.
    has_low, has_high = (not torch._is_all_true(end.isinf()) for end in (low, high))
    if has_low:
        return constraints.interval(low, high) if has_high else constraints.greater_than_eq(low)
    return _AtMost(high) if has_high else constraints.real


class _AtMost(constraints.less_than):
    """PyTorch has only the open constraint, and a draw may round onto the end."""

    def check(self, value: Any) -> Any:
        return value <= self.upper_bound


for _registry in (biject_to, transform_to):
    _registry.register(_AtMost, lambda bound, own=_registry: own(constraints.less_than(bound.upper_bound)))
