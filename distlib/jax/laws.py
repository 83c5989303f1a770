"""The base classes of the JAX laws."""

import copy
import operator
from collections.abc import Iterable, Sequence
from typing import Any, ClassVar, Self

import numpy as np

import jax
import jax.numpy as jnp
from distlib.core.arrays import Shape, broadcast_named
from distlib.gradients.calls import Call
from distlib.gradients.families import family_named
from distlib.gradients.family import QUANTILES
from distlib.gradients.interface import DerivedMembers, Members, UnivariateMembers
from distlib.gradients.work import check
from distlib.jax.derivatives import evaluate, is_concrete, with_leading_axes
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

    _xp: ClassVar[Any] = jnp
    _unlabelled: ClassVar[tuple[type, ...]] = jax.Array, int, float
    # How many axes of length one each leaf has in front of its parameter's.
    _padding: tuple[int, ...] = ()
    # The attributes that are laws, and come before the parameters among the pytree's children.
    _parts: tuple[str, ...] = ()

    def __init__(self, *arguments: Any, validate_args: bool = True, **keywords: Any) -> None:
        self._validate_args = validate_args
        self._take(self._bound(arguments, keywords))
        self._check("check")

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        # A mixin that is a pytree, as NumPyro's is, has registered the class with these same methods.
        if not any("tree_flatten" in vars(x) for x in cls.__mro__ if not issubclass(x, Law)):
            jax.tree_util.register_pytree_with_keys_class(cls)

    def tree_flatten(self) -> tuple[list[Any], tuple[Any, ...]]:
        """Return the parameters, and what else the law holds, as JAX asks of a pytree."""
        names = self._parts + self._names
        rest = tuple(sorted((name, x) for name, x in vars(self).items() if name not in names))
        return [vars(self)[x] for x in names], (names, rest)

    def tree_flatten_with_keys(self) -> tuple[list[tuple[Any, Any]], tuple[Any, ...]]:
        """Return the same, with each parameter's name."""
        leaves, held = self.tree_flatten()
        return list(zip(map(jax.tree_util.GetAttrKey, held[0]), leaves, strict=True)), held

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
        return jnp.shape(vars(self)[self._names[-1]])[-1:] if self._event_rank else ()

    @property
    def in_axes(self) -> Self:
        """The ``in_axes`` with which ``jax.vmap`` maps the batch's first axis, and shares what lacks it."""
        if not (rank := len(self.batch_shape)):
            raise ValueError(f"{self!r} has no batch to map")
        return self._first_axes(rank)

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
        lengths: Any = sample_shape if np.iterable(sample_shape) else [sample_shape]
        shape = (*map(operator.index, lengths), *self.batch_shape)
        if min(shape, default=0) < 0:
            raise ValueError(f"sample_shape must not be negative, got {sample_shape!r}")
        words = jax.random.bits(key, (3 * len(self._streams),), np.uint32)
        dtype = jnp.result_type(float, *self._reals())
        inputs = jax.lax.stop_gradient(self._inputs(dtype)) if self._jumps else self._inputs(dtype)
        dtype = jnp.result_type(int) if self._is_discrete else dtype
        # JAX clamps an index without a word, so draws that are indices are always checked.
        checks = self._is_discrete and (self._validate_args or family_named(self._family).draws_indices)
        return evaluate(Call(self._family, "sample", shape, checks_draws=checks), dtype, [words, *inputs])

    def rsample(self, key: jax.Array, sample_shape: int | Sequence[int] = ()) -> jax.Array:
        """Return `sample`, but refuse a law whose draws have no gradient."""
        self._require_smooth_draws()
        return self.sample(key, sample_shape)

    def expand(self, batch_shape: Sequence[int]) -> Self:
        """Return the law with each parameter repeated over this batch, as a leaf of the whole shape."""
        new, shape = copy.copy(self), tuple(batch_shape)
        vars(new).update({name: vars(self)[name].expand(shape) for name in self._parts})
        pairs = zip(self._parameters(), self._ranks, strict=True)
        new._hold([jnp.broadcast_to(x, shape + jnp.shape(x)[jnp.ndim(x) - rank :]) for x, rank in pairs])
        return new

    def kl_divergence(self, other: "Law") -> jax.Array:
        """Return the Kullback-Leibler divergence from a law of the same family, if it has a closed form."""
        name = self._closed_family()
        if not (name and isinstance(other, Law) and other._closed_family() == name):
            raise NotImplementedError(f"the divergence of {self!r} from {other!r} has no closed form")
        (first, inputs), (second, others) = self._alike(other)
        dtype = jnp.result_type(float, *self._reals(), *other._reals())
        return evaluate(Call(f"{first},{second}", "kl_divergence"), dtype, inputs + others)

    def _closed_family(self) -> str | None:
        """Return the family's name, whatever its form, if it has a divergence in closed form."""
        return self._family.partition(" ")[0] if family_named(self._family).has_divergence else None

    def _listed(self) -> str:
        return ", ".join(f"{name}={shortly(x)}" for name, x in self.get_args().items())

    def _member(self, member: str, *argument: Any) -> jax.Array:
        pairs = [as_argument(x) for x in argument]
        given, dtype = [x for x, _ in pairs], jnp.result_type(float, *self._reals(), *(x for _, x in pairs))
        if member in QUANTILES:
            self._check("check_level", *given)
        return evaluate(Call(self._family, member), dtype, given + self._inputs(dtype))

    def _take(self, given: dict[str, Any]) -> None:
        self._hold([as_parameter(x, name, name in self._whole) for name, x in given.items()])

    def _hold(self, parameters: list[jax.Array], least: int = 0) -> None:
        """Make leaves with equal numbers of batch axes, so that an axis which vmap or scan adds lines up."""
        most = max(len(self._broadcast(parameters)), least)
        padding = tuple(most + rank - jnp.ndim(x) for x, rank in zip(parameters, self._ranks, strict=True))
        vars(self).update(zip(self._names, map(with_leading_axes, parameters, padding), strict=True))
        self._padding = padding
        for name in self._parts:
            vars(self)[name] = part = copy.copy(vars(self)[name])
            part._hold(part._parameters(), most)

    def _first_axes(self, batch_rank: int) -> Self:
        axes: dict[str, Any] = {name: vars(self)[name]._first_axes(batch_rank) for name in self._parts}
        for name, x, rank in zip(self._names, self._parameters(), self._ranks, strict=True):
            axes[name] = 0 if jnp.ndim(x) - rank == batch_rank else None
        return self._with_children(axes)

    def _with_children(self, children: dict[str, Any]) -> Self:
        """Return the same pytree with these in the place of its own, and None for any that is left out."""
        held = self.tree_flatten()[1]
        return self.tree_unflatten(held, [children.get(name) for name in held[0]])

    def _parameter(self, name: str) -> jax.Array:
        leaf, count = vars(self)[name], dict(zip(self._names, self._padding, strict=False)).get(name, 0)
        # Once it has an axis in front of its padding, it needs that padding.
        is_padded = count and getattr(leaf, "shape", ())[:count] == (1,) * count and hasattr(leaf, "reshape")
        return leaf.reshape(leaf.shape[count:]) if is_padded else leaf

    def _replace(self, name: str, value: Any) -> None:
        self._take(self.get_args() | {name: value})

    def _broadcast(self, parameters: list[jax.Array]) -> Shape:
        shapes = [(f"the {name}", vars(self)[name].batch_shape) for name in self._parts]
        for name, x, rank in zip(self._names, parameters, self._ranks, strict=True):
            if jnp.ndim(x) < rank:
                raise ValueError(f"{name} must have at least {rank} axis, got {x!r}")
            shapes.append((name, jnp.shape(x)[: jnp.ndim(x) - rank]))
        return broadcast_named(shapes)

    def _reals(self) -> list[jax.Array]:
        inner = [x for name in self._parts for x in vars(self)[name]._reals()]
        return inner + [vars(self)[name] for name in self._names if name not in self._whole]

    def _inputs(self, dtype: Any = None) -> list[jax.Array]:
        inner = [x for name in self._parts for x in vars(self)[name]._inputs(dtype)]
        return inner + [
            jnp.asarray(x, None if name in self._whole else dtype) for name, x in self.get_args().items()
        ]

    def _check(self, what: str, *argument: jax.Array) -> None:
        if self._validate_args and is_concrete((argument, self)):
            with jax.ensure_compile_time_eval():
                check(self._family, what).of_arrays([np.asarray(x) for x in (*argument, *self._inputs())])


class Univariate(UnivariateMembers[jax.Array], Law):
    """The members of every law of one number. `Law` has the constructor."""


class Derived(DerivedMembers[jax.Array], Univariate):
    """A truncated, clipped or zero-inflated law. Its base is the first of its pytree's children."""

    _parts = ("base",)

    def __init__(
        self, base: Univariate, *arguments: Any, validate_args: bool | None = None, **keywords: Any
    ) -> None:
        self._derive_from(base)
        is_checked = base._validate_args if validate_args is None else validate_args
        super().__init__(*arguments, validate_args=is_checked, **keywords)
