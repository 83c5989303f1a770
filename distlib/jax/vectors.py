"""The laws in JAX whose parameters are vectors."""

import jax
import jax.numpy as jnp
from distlib.gradients.classes import family_classes
from distlib.jax.laws import Law, Univariate


class _Weighted(Law):
    """A law of a row of weights. The form that it was given is its leaf, and the others are normalised."""

    @property
    def probs(self) -> jax.Array:
        """The probabilities."""
        given = self._parameter(self._names[-1])
        return jax.nn.softmax(given) if self._names[-1] == "logits" else given / given.sum(-1, keepdims=True)

    def _in_form(self, name: str) -> jax.Array:
        if name in self._names:
            return self._parameter(name)
        p = self.probs
        # The inner choice keeps the logarithm of zero out of the gradient.
        return jnp.where(p == 0, -jnp.inf, jnp.log(jnp.where(p == 0, 1, p))) if name == "logits" else p


class _Index(_Weighted, Univariate):
    """A law of an index into its row."""


CLASSES = list(family_classes({"index": _Index, "counts": _Weighted, "proportions": Law}, __name__))
globals().update({cls.__name__: cls for cls in CLASSES})
