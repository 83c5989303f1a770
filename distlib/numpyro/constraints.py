"""Supports as NumPyro's constraints, which ``biject_to`` knows."""

from typing import Any

import jax
import jax.numpy as jnp

from distlib.gradients.bijections import OntoInterval
from distlib.gradients.constraints import Constraints
from numpyro.distributions import biject_to, constraints, transforms


class _Between(constraints.interval):
    """An interval whose ends may be infinite.

    It serves every support that moves, since a traced end may be either. NumPyro also takes any upper bound
    but an interval's for a constant, and would report draws by the bound that the chain started with.
    """

    def feasible_like(self, prototype: Any) -> jax.Array:
        return jnp.broadcast_to(_Onto(self)(jnp.zeros_like(prototype, float)), jnp.shape(prototype))


class _Turn(_Between):
    """The turn of the circle that draws lie in. An angle from any other has a density too."""

    def __call__(self, x: Any) -> jax.Array:
        return jnp.isfinite(x + self.lower_bound)


class _Onto(OntoInterval, transforms.Transform):
    _xp, _log_share, __call__ = jnp, staticmethod(jax.nn.log_sigmoid), OntoInterval._call

    def __init__(self, interval: _Between) -> None:
        self.interval = interval

    @property
    def codomain(self) -> _Between:
        return self.interval

    def tree_flatten(self) -> tuple[Any, ...]:
        return (self.interval,), (("interval",), {})

    def eq(self, other: object, static: bool = False) -> Any:
        return isinstance(other, _Onto) and self.interval.eq(other.interval, static)


def _between(low: Any, high: Any) -> _Between:
    return _Between(-jnp.inf if low is None else low, jnp.inf if high is None else high)


for _kind in (_Between, _Turn):
    biject_to.register(_kind, _Onto)

CONSTRAINTS = Constraints(constraints, _between, _Turn, lambda law, _, name: name in law._infinite)
