"""The categorical and the Dirichlet in JAX."""

from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
from distlib.core.arrays import Shape
from distlib.gradients.calls import Call
from distlib.gradients.interface import CategoricalMembers, DirichletMembers, parameter_attribute
from distlib.jax.callbacks import evaluate
from distlib.jax.laws import Law, Univariate


class Categorical(CategoricalMembers[jax.Array], Univariate):
    """`distlib.distributions.CategoricalDistribution`. The one parameter that it is given is its leaf."""

    p, weights, logits = map(parameter_attribute, CategoricalMembers._names)
    _draws_indices = True

    def __init__(
        self, p: Any = None, *, weights: Any = None, logits: Any = None, validate_args: bool = True
    ) -> None:
        super().__init__(p, weights=weights, logits=logits, validate_args=validate_args)


class Dirichlet(DirichletMembers[jax.Array], Law):
    """`distlib.distributions.DirichletDistribution`, with the concentrations `alpha` along the last axis."""

    _xp = jnp

    def __init__(self, alpha: Any, *, validate_args: bool = True) -> None:
        super().__init__(alpha, validate_args=validate_args)

    @property
    def event_shape(self) -> Shape:
        """The shape of one draw, which has one axis."""
        return (self.alpha.shape[-1],)

    def sample(self, key: jax.Array, sample_shape: int | Sequence[int] = ()) -> jax.Array:
        """Return draws of the shape ``sample_shape + batch_shape + event_shape``, with their gradient."""
        return self._with_gradient(self._draws(key, sample_shape, is_constant=True))

    def _of_marginals(self, member: str, *inputs: jax.Array) -> jax.Array:
        return evaluate(Call("Dirichlet marginal", member), self.alpha.dtype, inputs)
