"""What NumPyro asks of a distribution beyond the members of a JAX law."""

import copy
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from distlib import jax as laws
from distlib.core.arrays import Shape, broadcast_named
from distlib.gradients.classes import kind_of, with_mixin
from distlib.gradients.families import family_named
from distlib.gradients.loc_scale import mixins_for
from distlib.gradients.twins import as_own, twin_name
from distlib.jax.derivatives import is_concrete
from distlib.numpyro.constraints import CONSTRAINTS
from numpyro import distributions
from numpyro.distributions import Distribution, kl_divergence
from numpyro.distributions.batch_util import promote_batch_shape, vmap_over


class _InNumPyro:
    """The methods that come before the JAX law's own."""

    # The parameters that are known to be infinite, since a support's kind cannot wait for a traced value.
    _infinite: tuple[str, ...] = ()
    # The batch that the law has been expanded to. Its leaves stay as they are, so that none is repeated.
    _expanded: Shape = ()

    def __init__(self, *arguments: Any, validate_args: bool | None = None, **keywords: Any) -> None:
        is_checked = Distribution._validate_args if validate_args is None else validate_args
        super().__init__(*arguments, validate_args=is_checked, **keywords)  # type: ignore[call-arg]

    @property
    def batch_shape(self: Any) -> Shape:
        return broadcast_named(
            [("the law", self._broadcast(self._parameters())), ("the plate", self._expanded)]
        )

    @property
    def has_rsample(self: Any) -> bool:
        # A density that jumps at an atom has no use for a draw's gradient.
        return not (self._jumps or "clip" in family_named(self._family).methods)

    @property
    def reparametrized_params(self: Any) -> list[str]:
        return list(self.arg_constraints) if self.has_rsample else []

    def expand(self: Any, batch_shape: Sequence[int]) -> Any:
        new, shape = copy.copy(self), tuple(batch_shape)
        if shape == self.batch_shape:
            return new
        if broadcast_named([("the law", self.batch_shape), ("batch_shape", shape)]) != shape:
            raise ValueError(f"a batch of the shape {self.batch_shape} cannot be expanded to {shape}")
        # As in `_take`, what is known stays so.
        with jax.ensure_compile_time_eval():
            new._hold(self._parameters(), len(shape))
        new._expanded = shape
        return new

    def log_prob(self: Any, value: Any, intermediates: Any = None) -> jax.Array:
        found = self._member("log_prob", value)
        if self._validate_args and is_concrete([found]) and not (np.asarray(found) > -np.inf).all():
            with jax.ensure_compile_time_eval():
                x = jnp.asarray(np.asarray(value))
                if self.has_enumerate_support:
                    # `enumerate_support` itself gives the counts from 0 up to the support.
                    x = jnp.where(x >= 0, jnp.maximum(x, CONSTRAINTS.ends(self)[0]), x)
                self._validate_sample(x)
        return found

    def enumerate_support(self: Any, expand: bool = True) -> jax.Array:
        with jax.ensure_compile_time_eval():
            counts = CONSTRAINTS.counts(self)
        # NumPyro's inference reads only how many values there are, and takes them to count from 0.
        if counts.start < 0:
            raise NotImplementedError(
                f"NumPyro enumerates from 0, but {self!r} starts at {counts.start}: shift its draws instead"
            )
        values = jnp.arange(counts.stop).reshape(-1, *[1] * len(self.batch_shape))
        return jnp.broadcast_to(values, (counts.stop, *self.batch_shape)) if expand else values

    def validate_args(self: Any, strict: bool = True) -> None:
        if strict and not is_concrete([self]):
            raise RuntimeError("the parameters are traced, and cannot be checked")
        checked = copy.copy(self)
        checked._validate_args = True
        checked._check("check")

    def _take(self, given: dict[str, Any]) -> None:
        # A whole number that is known stays so under jit, as the size of an enumeration must.
        with jax.ensure_compile_time_eval():
            super()._take(given)  # type: ignore[misc]
        own: dict[str, Any] = {name: vars(self)[name] for name in given}
        self._infinite = tuple(name for name, x in own.items() if is_concrete([x]) and np.isinf(x).all())

    def _member(self: Any, member: str, *argument: Any) -> jax.Array:
        found = super()._member(member, *argument)  # type: ignore[misc]
        is_vector = self._event_rank and member in ("mean", "variance", "standard_deviation")
        shape = self._expanded + (self.event_shape if is_vector else ())
        return jnp.broadcast_to(found, jnp.broadcast_shapes(found.shape, shape))


def _divergence(own: Any, other: Any) -> jax.Array:
    like = own if hasattr(own, "_family") else other
    own, other = (
        as_own(x, like, lambda twin: "Logits" in type(twin).__name__, CLASSES) for x in (own, other)
    )
    found = own.kl_divergence(other)
    return jnp.broadcast_to(found, jnp.broadcast_shapes(own.batch_shape, other.batch_shape))


def _mapped_axes(law: Any, **axes: Any) -> Any:
    if unknown := axes.keys() - {*law._parts, *law._names}:
        raise TypeError(f"{law!r} has no parameter {min(unknown)!r}")
    return law._with_children(axes)


def _bases_of(cls: Any) -> tuple[type, ...]:
    # NumPyro's mixtures take only its own categorical classes for their weights.
    is_index = not hasattr(cls, "_method") and kind_of(family_named(cls._family)) == "index"
    return _InNumPyro, *mixins_for(cls), cls, distributions.CategoricalLogits if is_index else Distribution


def _complete(cls: Any) -> None:
    cls.arg_constraints = CONSTRAINTS.of_parameters(cls)
    cls.support = CONSTRAINTS.fixed_support(cls) or property(CONSTRAINTS.support)
    # A law reads its batch from its leaves, so it follows an axis that a scan has added.
    promote_batch_shape.register(cls, lambda law: law)
    vmap_over.register(cls, _mapped_axes)
    if hasattr(cls, "_method"):
        cls.support = property(lambda law: CONSTRAINTS.latent_support(law, distributions.biject_to))
        cls.has_enumerate_support = property(CONSTRAINTS.is_enumerable)
        return
    cls.has_enumerate_support = cls._is_discrete and CONSTRAINTS.is_bounded(cls)
    if family_named(cls._family).has_divergence:
        kl_divergence.register(cls, cls)(_divergence)
    # NumPyro's name for a law of trials is a function, which gives one of two classes.
    for suffix in ("", "Probs", "Logits") if (name := twin_name(cls)) else ():
        if isinstance(twin := getattr(distributions, f"{name}{suffix}", None), type):
            kl_divergence.register(cls, twin)(_divergence)
            kl_divergence.register(twin, cls)(_divergence)


CLASSES = with_mixin(laws.CLASSES.values(), _bases_of, "distlib.numpyro")
for _class in CLASSES.values():
    _complete(_class)
