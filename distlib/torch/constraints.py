"""Domains and supports as PyTorch's constraints, which ``biject_to`` and ``transform_to`` know."""

from typing import Any

import torch
from distlib.gradients.constraints import Constraints
from torch.distributions import biject_to, constraints, transform_to


class _AtMost(constraints.less_than):
    """PyTorch has only the open constraint, and a draw may round onto the end."""

    def check(self, value: Any) -> Any:
        return value <= self.upper_bound


for _registry in (biject_to, transform_to):
    _registry.register(_AtMost, lambda bound, own=_registry: own(constraints.less_than(bound.upper_bound)))

# Unlike `all`, this is allowed under vmap.
CONSTRAINTS = Constraints(constraints, _AtMost, lambda _, end, name: bool(torch._is_all_true(end.isinf())))


def constrain(cls: Any) -> None:
    """Give a class the constraints of its parameters and its support."""
    cls.arg_constraints = CONSTRAINTS.of_parameters(cls)
    known = {"is_discrete": cls._is_discrete} if hasattr(cls, "_is_discrete") else {}
    moving = constraints.dependent_property(CONSTRAINTS.support, event_dim=cls._event_rank, **known)
    cls.support = CONSTRAINTS.fixed_support(cls) or moving
