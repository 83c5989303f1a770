"""The base classes of the PyTorch laws."""

import functools
import math
from collections.abc import Iterator, Sequence
from typing import Any, Self

import torch
from distlib.core.arrays import broadcast_named
from distlib.core.tracing import untraced
from distlib.gradients.calls import FAMILIES, KERNEL_FAMILIES
from distlib.gradients.family import QUANTILES
from distlib.gradients.interface import Members, UnivariateMembers, family_classes
from distlib.random.context import RngLike, as_generator
from distlib.torch import constraints
from distlib.torch.intake import converted, device_among, tensor_if_typed, tensors_in
from distlib.torch.keys import fresh_key, reserved
from distlib.torch.operators import evaluate, evaluate_constant
from torch import Tensor
from torch.distributions import Distribution, register_kl


class Law(Members[Tensor], Distribution):
    """A distlib law as a ``torch.distributions.Distribution``.

    Parameters
    ----------
    *arguments, **keywords : tensor or array_like
        The family's parameters, which become attributes. Plain numbers take the dtype and the device of the
        tensors among them, or else PyTorch's defaults. The law follows any change of a tensor in place.
    rng : Generator, NumPy or PyTorch generator or seed, optional
        The source of draws. By default PyTorch's own generator for the CPU, whatever the device.
    validate_args : bool, optional
        Whether to check the parameters, the argument of `log_prob` and a quantile's level. If not, or under
        ``torch.compile``, an invalid one gives NaN, and a point outside the support -inf.
    """

    def __init__(
        self, *arguments: Any, rng: RngLike = None, validate_args: bool | None = None, **keywords: Any
    ) -> None:
        given = {name: tensor_if_typed(x, name) for name, x in self._bound(arguments, keywords).items()}
        tensors = list(tensors_in(list(given.values())))
        floats = [x.dtype for x in tensors if x.is_floating_point()]
        self._dtype = functools.reduce(torch.promote_types, floats) if floats else torch.get_default_dtype()
        device = device_among(tensors)
        parameters = [self._converted(name, x, device) for name, x in given.items()]
        for (name, x), parameter in zip(given.items(), parameters, strict=True):
            self._replace(name, x if list(tensors_in(x)) else parameter)
        batch_shape = self._broadcast(parameters)
        # A copy of PyTorch's own generator would make a DataLoader's workers repeat each other.
        self.rng = None if rng is None or rng is torch.default_generator else _as_generator(rng)
        Distribution.__init__(self, batch_shape, validate_args=False)
        self._validate_args: bool = Distribution._validate_args if validate_args is None else validate_args
        self._check("check")

    def expand(self, batch_shape: Sequence[int], _instance: Self | None = None) -> Self:
        """Return the same law with a wider batch. It shares the parameters' memory and the generator."""
        new = self.__new__(type(self)) if _instance is None else _instance
        new.__dict__.update(self.__dict__)
        new._batch_shape = torch.Size(batch_shape)
        # This refuses a shape that the batch does not widen to.
        new._parameters()
        return new

    def sample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        """Return draws of the shape ``sample_shape + batch_shape + event_shape``, with no gradient.

        They have the parameters' floating-point type, as PyTorch's own counts do.
        """
        return self._constant_draws(sample_shape, self._dtype)

    def rsample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        """Return the draws of `sample`, each with the gradient of the quantile that it is."""
        if self._is_discrete:
            raise NotImplementedError(f"{type(self).__name__} is discrete, so its draws have no gradient")
        key, shape = self._key_and_shape(sample_shape)
        return evaluate(self._family, "sample", [key, *self._parameters()], self._dtype, shape)

    def kl_divergence(self, other: Distribution) -> Tensor:
        """Return ``torch.distributions.kl_divergence(self, other)``."""
        return torch.distributions.kl_divergence(self, other)

    def __repr__(self) -> str:
        pairs = zip(self._names, self._parameters(), strict=True)
        listed = ", ".join(f"{name}: {x if x.numel() == 1 else x.size()}" for name, x in pairs)
        return f"{type(self).__name__}({listed})"

    def _member(self, member: str, *argument: Any) -> Tensor:
        parameters, dtype = self._parameters(), self._dtype
        if not argument:
            return evaluate(self._family, member, parameters, dtype)
        given = tensor_if_typed(argument[0], "value")
        x, tensors = converted(given, "value", None, parameters[0].device), list(tensors_in(given))
        # As elsewhere in PyTorch, a tensor of no axes does not widen one that has some.
        for each in tensors if x.dim() or not self.batch_shape else ():
            dtype = torch.promote_types(each.dtype, dtype) if each.is_floating_point() else dtype
        if member in QUANTILES:
            self._check("check_level", x)
        elif member == "log_prob" and self._is_checking():
            # A point keeps its digits, but meets the support's ends as they were rounded.
            is_rounded = FAMILIES[self._family].named_ends or not (tensors or self._is_discrete)
            self._validate_sample(x.to(self._dtype) if is_rounded else x)
        return evaluate(self._family, member, [x, *parameters], dtype)

    def _constant_draws(self, sample_shape: Sequence[int], dtype: Any) -> Tensor:
        key, shape = self._key_and_shape(sample_shape)
        inputs = [key, *(x.detach() for x in self._parameters())]
        return evaluate_constant(self._family, "sample", inputs, dtype, shape)

    def _key_and_shape(self, sample_shape: Sequence[int]) -> tuple[Tensor, Any]:
        shape = torch.Size(sample_shape) + self.batch_shape
        if any(length < 0 for length in shape):
            raise ValueError(f"sample_shape must not be negative, got {sample_shape!r}")
        key = fresh_key() if self.rng is None else reserved(self.rng, math.prod(shape))
        return key[(None,) * len(shape)], shape

    def _is_checking(self) -> bool:
        return self._validate_args and not torch.compiler.is_compiling()

    def _check(self, what: str, *argument: Tensor) -> None:
        if self._is_checking():
            inputs = [x.detach() for x in (*argument, *self._parameters())]
            evaluate_constant(self._family, what, inputs, torch.float32)

    def _broadcast(self, parameters: list[Tensor]) -> Any:
        if any(self._ranks):
            if not parameters[0].dim():
                raise ValueError(f"{self._names[0]} must have at least 1 axis, got {parameters[0]!r}")
            return parameters[0].shape[:-1]
        try:
            return torch.broadcast_tensors(*parameters)[0].shape
        except RuntimeError:
            return broadcast_named(
                [(name, tuple(x.shape)) for name, x in zip(self._names, parameters, strict=True)]
            )

    def _parameters(self) -> list[Tensor]:
        held = [self._held(name) for name in self._names]
        device = device_among(list(tensors_in(held)))
        return [
            _expanded(self._converted(name, x, device), self._batch_shape, rank)
            for name, x, rank in zip(self._names, held, self._ranks, strict=True)
        ]

    def _parameter(self, name: str) -> Tensor:
        return self._parameters()[self._names.index(name)]

    def _converted(self, name: str, value: Any, device: Any) -> Tensor:
        return converted(value, name, None if name in self._whole else self._dtype, device)

    def _held(self, name: str) -> Any:
        return self.__dict__[name]

    def _replace(self, name: str, value: Any) -> None:
        self.__dict__[name] = value


class Univariate(UnivariateMembers[Tensor], Law):
    """The members of every law of one number. `Law` has the constructor."""


def families() -> Iterator[type[Univariate]]:
    """Yield the class of each family of one number, and register its divergence if that has a closed form."""
    for cls in family_classes(Univariate, "distlib.torch"):
        family = KERNEL_FAMILIES[cls.__name__]
        cls.arg_constraints = {name: constraints.of_domain(x) for name, x in family.cls._domains.items()}
        cls.support, cls.has_rsample = (
            constraints.support_of(family.cls),
            not family.is_discrete,
        )
        if family.has_divergence:
            register_kl(cls, cls)(divergence)
        yield cls


def divergence(own: Law, other: Law) -> Tensor:
    """Return the Kullback-Leibler divergence of two laws of one family."""
    inputs, dtype = own._parameters() + other._parameters(), torch.promote_types(own._dtype, other._dtype)
    return evaluate(f"{own._family},{other._family}", "kl_divergence", inputs, dtype)


_as_generator = untraced(as_generator)


def _expanded(x: Tensor, batch_shape: Any, rank: int) -> Tensor:
    shape = batch_shape + x.shape[x.dim() - rank :]
    return x if x.shape == shape else x.expand(shape)
