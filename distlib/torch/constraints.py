"""Domains and supports as PyTorch's constraints, which ``biject_to`` and ``transform_to`` know."""

import math
from collections.abc import Callable
from typing import Any

import torch
from distlib.dispatch.domains import Domain
from torch.distributions import biject_to, constraints, transform_to

# A bound past this only keeps the arithmetic in range, and PyTorch's transforms should not aim at it.
_FAR = 1e6

_MOVING_ENDS = (
    "GeneralizedExtremeValue",
    "GeneralizedPareto",
    "Levy",
    "LogUniform",
    "Pareto",
    "Trapezoidal",
    "Triangular",
    "TruncatedNormal",
    "Uniform",
    "VonMises",
)
_MOVING_COUNTS: dict[str, Callable[[Any], tuple[Any, Any]]] = {
    "BetaBinomial": lambda law: (0, law.n),
    "Binomial": lambda law: (0, law.n),
    "Hypergeometric": lambda law: (
        (law.draws + law.successes - law.population).clamp(min=0),
        torch.minimum(law.draws, law.successes),
    ),
    "UniformDiscrete": lambda law: (law.low, law.high),
    "Zipf": lambda law: (1, law.n),
}
_FIXED = {
    "Bernoulli": constraints.boolean,
    "Beta": constraints.unit_interval,
    "Logarithmic": constraints.positive_integer,
    "Skellam": constraints.integer_interval(-math.inf, math.inf),
    "Zeta": constraints.positive_integer,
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
    if low < -_FAR:
        return constraints.real
    return (
        constraints.nonnegative
        if low == 0
        else constraints.positive
        if low < 1
        else constraints.greater_than(1)
    )


def support_of(name: str, cls: Any) -> Any:
    """Return a family's support, or a property that gives it."""
    if name in _MOVING_ENDS:
        return constraints.dependent_property(_between_ends, is_discrete=False, event_dim=0)
    if name in _MOVING_COUNTS:
        ends = _MOVING_COUNTS[name]
        return constraints.dependent_property(
            lambda law: constraints.integer_interval(*ends(law)), is_discrete=True, event_dim=0
        )
    if name in _FIXED:
        return _FIXED[name]
    if cls._is_discrete:
        return constraints.nonnegative_integer
    return constraints.nonnegative if cls._finite_ends[0] else constraints.real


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
