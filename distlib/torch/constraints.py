"""Domains and supports as PyTorch's constraints, which ``biject_to`` and ``transform_to`` know."""

import math
from typing import Any

import torch
from distlib.gradients.bijections import OntoInterval
from distlib.gradients.constraints import Constraints
from torch.distributions import Transform, biject_to, constraints, transform_to


class _AtMost(constraints.less_than):
    """PyTorch has only the open constraint, and a draw may round onto the end."""

    def check(self, value: Any) -> Any:
        return value <= self.upper_bound


class _Between(constraints.interval):
    """An interval whose ends are infinite in some elements of the batch."""


class _Turn(constraints.interval):
    """The turn of the circle that draws lie in. An angle from any other has a density too."""

    def check(self, value: Any) -> Any:
        return (value + self.lower_bound).isfinite()


class _Onto(OntoInterval, Transform):
    _xp, _log_share = torch, staticmethod(torch.nn.functional.logsigmoid)
    domain, bijective = constraints.real, True

    def __init__(self, interval: _Between) -> None:
        super().__init__()
        self.codomain = interval


def _between(low: Any, high: Any) -> Any:
    ends = [x for x in (low, high) if isinstance(x, torch.Tensor)]
    if any(torch._is_any_true(x.isinf()) for x in ends):
        pairs = (low, -math.inf), (high, math.inf)
        return _Between(*(torch.zeros_like(ends[0]) + (far if x is None else x) for x, far in pairs))
    if low is None:
        return _AtMost(high)
    return constraints.greater_than_eq(low) if high is None else constraints.interval(low, high)


for _registry in (biject_to, transform_to):
    _registry.register(_AtMost, lambda bound, own=_registry: own(constraints.less_than(bound.upper_bound)))
    _registry.register(
        _Turn, lambda x, own=_registry: own(constraints.interval(x.lower_bound, x.upper_bound))
    )
    _registry.register(_Between, _Onto)

# Unlike `all`, this is allowed under vmap.
CONSTRAINTS = Constraints(
    constraints, _between, _Turn, lambda _, x, name: bool(torch._is_all_true(x.isinf()))
)


def constrain(cls: Any) -> None:
    """Give a class the constraints of its parameters and its support."""
    cls.arg_constraints = CONSTRAINTS.of_parameters(cls)
    known = {"is_discrete": cls._is_discrete} if hasattr(cls, "_is_discrete") else {}
    moving = constraints.dependent_property(CONSTRAINTS.support, event_dim=cls._event_rank, **known)
    cls.support = CONSTRAINTS.fixed_support(cls) or moving
