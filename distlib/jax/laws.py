"""The base classes of the JAX laws."""

import operator
from collections.abc import Iterable, Sequence
from typing import Any, Self

import numpy as np

import jax
import jax.numpy as jnp
from distlib.core.arrays import Shape, broadcast_named
from distlib.gradients.calls import FAMILIES, Call
from distlib.gradients.family import QUANTILES
from distlib.gradients.interface import Members, UnivariateMembers
from distlib.jax.callbacks import evaluate, is_concrete, with_leading_axes
from distlib.jax.intake import as_argument, as_parameter
from distlib.parameters.parametrized import shortly


class Law(Members[jax.Array]):
    """A distlib law as a pytree, whose leaves are its parameters.

    Parameters
    ----------
    *arguments, **keywords : array_like
        The family's parameters, which become attributes.
    validate_args : bool
        Whether to check the parameters and a quantile's level. If not, or if they are traced, an invalid one
        gives NaN. A count has no NaN, so its draw is an error, or with this off the least integer.
    """

    # How many axes of length one each leaf has in front of its parameter's.
    _padding: tuple[int, ...] = ()
    # JAX clamps an index without a word, so draws that are indices are always checked.
    _draws_indices = False

    def __init__(self, *arguments: Any, validate_args: bool = True, **keywords: Any) -> None:
        self._validate_args = validate_args
        given = self._bound(arguments, keywords)
        self._hold([as_parameter(x, name, name in self._whole) for name, x in given.items()])
        self._check("check")

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        jax.tree_util.register_pytree_with_keys_class(cls)

    def tree_flatten_with_keys(self) -> tuple[list[tuple[Any, Any]], tuple[Any, ...]]:
        """Return the parameters, and what else the law holds, as JAX asks of a pytree."""
        rest = tuple(sorted((name, x) for name, x in vars(self).items() if name not in self._names))
        return [(jax.tree_util.GetAttrKey(x), vars(self)[x]) for x in self._names], (self._names, rest)

    @classmethod
    def tree_unflatten(cls, held: tuple[Any, ...], leaves: Iterable[Any]) -> Self:
        """Return the law of these leaves, which need not be arrays, as JAX asks of a pytree."""
        law, (names, rest) = object.__new__(cls), held
        vars(law).update(rest, **dict(zip(names, leaves, strict=True)))
        return law

    @property
    def batch_shape(self) -> Shape:
        """The shape that the parameters broadcast to."""
        return self._broadcast(self._parameters())

    @property
    def event_shape(self) -> Shape:
        """The shape of one draw."""
        return ()

    def sample(self, key: jax.Array, sample_shape: int | Sequence[int] = ()) -> jax.Array:
        """Return draws. A continuous one has the gradient of the quantile that it is.

        Parameters
        ----------
        key : jax.Array
            One key of ``jax.random``. With the parameters and their precision, it decides the draws.
        sample_shape : int or tuple of int
            The result has the shape ``sample_shape + batch_shape + event_shape``.

        Returns
        -------
        jax.Array
            Of the parameters' floating-point type, or for a discrete law of JAX's default integer type.
        """
        return self._draws(key, sample_shape, is_constant=self._is_discrete)

    def rsample(self, key: jax.Array, sample_shape: int | Sequence[int] = ()) -> jax.Array:
        """Return `sample`, but refuse a discrete law."""
        if self._is_discrete:
            raise NotImplementedError(f"{type(self).__name__} is discrete, so its draws have no gradient")
        return self.sample(key, sample_shape)

    def kl_divergence(self, other: "Law") -> jax.Array:
        """Return the Kullback-Leibler divergence from a law of the same family, if it has a closed form."""
        family = FAMILIES[self._family]
        if not (
            isinstance(other, Law) and FAMILIES[other._family].cls is family.cls and family.has_divergence
        ):
            raise NotImplementedError(f"the divergence of {self!r} from {other!r} has no closed form")
        dtype = jnp.result_type(float, *self._reals(), *other._reals())
        inputs = self._inputs(dtype) + other._inputs(dtype)
        return evaluate(Call(f"{self._family},{other._family}", "kl_divergence"), dtype, inputs)

    def __repr__(self) -> str:
        listed = ", ".join(f"{name}={shortly(getattr(self, name))}" for name in self._names)
        return f"{type(self).__name__}({listed})"

    def _member(self, member: str, *argument: Any) -> jax.Array:
        pairs = [as_argument(x) for x in argument]
        given, dtype = [x for x, _ in pairs], jnp.result_type(float, *self._reals(), *(x for _, x in pairs))
        if member in QUANTILES:
            self._check("check_level", *given)
        return evaluate(Call(self._family, member), dtype, given + self._inputs(dtype))

    def _draws(self, key: jax.Array, sample_shape: int | Sequence[int], is_constant: bool) -> jax.Array:
        lengths: Any = sample_shape if np.iterable(sample_shape) else [sample_shape]
        shape = (*map(operator.index, lengths), *self.batch_shape)
        if min(shape, default=0) < 0:
            raise ValueError(f"sample_shape must not be negative, got {sample_shape!r}")
        words = jax.random.bits(key, (*[1] * len(shape), 3), np.uint32)
        dtype = jnp.result_type(float, *self._reals())
        inputs = jax.lax.stop_gradient(self._inputs(dtype)) if is_constant else self._inputs(dtype)
        dtype = jnp.result_type(int) if self._is_discrete else dtype
        checks = self._is_discrete and (self._validate_args or self._draws_indices)
        return evaluate(Call(self._family, "sample", shape, checks_draws=checks), dtype, [words, *inputs])

    def _hold(self, parameters: list[jax.Array]) -> None:
        """Make leaves with equal numbers of batch axes, so that an axis which vmap or scan adds lines up."""
        most = len(self._broadcast(parameters))
        padding = tuple(most + rank - jnp.ndim(x) for x, rank in zip(parameters, self._ranks, strict=True))
        vars(self).update(zip(self._names, map(with_leading_axes, parameters, padding), strict=True))
        self._padding = padding

    def _parameter(self, name: str) -> jax.Array:
        if name not in self._names:
            raise AttributeError(f"this {type(self).__name__} has no {name}")
        leaf, count = vars(self)[name], dict(zip(self._names, self._padding, strict=False)).get(name, 0)
        # Once it has an axis in front of its padding, it needs that padding.
        is_padded = count and getattr(leaf, "shape", ())[:count] == (1,) * count and hasattr(leaf, "reshape")
        return leaf.reshape(leaf.shape[count:]) if is_padded else leaf

    def _replace(self, name: str, value: Any) -> None:
        self._hold(
            [
                as_parameter(value, x, x in self._whole) if x == name else self._parameter(x)
                for x in self._names
            ]
        )

    def _broadcast(self, parameters: list[jax.Array]) -> Shape:
        shapes = []
        for name, x, rank in zip(self._names, parameters, self._ranks, strict=True):
            if jnp.ndim(x) < rank:
                raise ValueError(f"{name} must have at least {rank} axis, got {x!r}")
            shapes.append((name, jnp.shape(x)[: jnp.ndim(x) - rank]))
        return broadcast_named(shapes)

    def _reals(self) -> list[jax.Array]:
        return [vars(self)[name] for name in self._names if name not in self._whole]

    def _inputs(self, dtype: Any) -> list[jax.Array]:
        return [jnp.asarray(getattr(self, x), None if x in self._whole else dtype) for x in self._names]

    def _check(self, what: str, *argument: jax.Array) -> None:
        inputs = [*argument, *self._parameters()]
        if self._validate_args and is_concrete(inputs):
            Call(self._family, what).value([np.asarray(x) for x in inputs])


class Univariate(UnivariateMembers[jax.Array], Law):
    """The members of every law of one number. `Law` has the constructor."""
