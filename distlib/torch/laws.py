"""The base classes of the PyTorch laws."""

import functools
import math
from collections.abc import Sequence
from typing import Any, Generic, Self, TypeVar

import torch
from distlib.core.arrays import broadcast_named
from distlib.core.storage import storage_of
from distlib.core.tracing import untraced
from distlib.gradients.families import family_named
from distlib.gradients.family import QUANTILES
from distlib.gradients.interface import DerivedMembers, Members, UnivariateMembers
from distlib.random.context import RngLike, as_generator
from distlib.torch.constraints import CONSTRAINTS
from distlib.torch.eager import PLAIN, surely_passes, usual_value
from distlib.torch.intake import converted, device_among, tensor_if_typed, tensors_in
from distlib.torch.keys import fresh_key, reserved
from distlib.torch.operators import evaluate, evaluate_constant
from torch import Tensor
from torch.distributions import Distribution

Value = TypeVar("Value")


class _Distribution(Distribution, Generic[Value]):
    """Puts PyTorch's class before `Generic`, and so before a later generic mixin, as Pyro's is."""


class Law(Members[Tensor], _Distribution[Tensor]):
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

    _xp, _unlabelled = torch, (Tensor, int, float)

    def __init__(
        self, *arguments: Any, rng: RngLike = None, validate_args: bool | None = None, **keywords: Any
    ) -> None:
        self._take(self._bound(arguments, keywords), [])
        # A copy of PyTorch's own generator would make a DataLoader's workers repeat each other.
        self.rng = None if rng is None or rng is torch.default_generator else _as_generator(rng)
        self._finish(validate_args)

    def expand(self, batch_shape: Sequence[int], _instance: Self | None = None) -> Self:
        """Return the same law with a wider batch. It shares the parameters' memory and the generator."""
        own, shape = self._batch_shape, torch.Size(batch_shape)
        if min(shape, default=0) < 0 or _broadcast([("the law", own), ("batch_shape", shape)]) != shape:
            raise ValueError(f"a batch of the shape {tuple(own)} cannot be expanded to {tuple(shape)}")
        new = self.__new__(type(self)) if _instance is None else _instance
        new.__dict__.update(self.__dict__)
        new._batch_shape = shape
        return new

    def sample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        """Return draws of the shape ``sample_shape + batch_shape + event_shape``, with no gradient.

        They have the parameters' floating-point type, as PyTorch's own counts do.
        """
        return self._constant_draws(sample_shape, self._dtype)

    def rsample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        """Return the draws of `sample`, each with the gradient of the quantile that it is."""
        self._require_smooth_draws()
        return self._draws(sample_shape, self._inputs(), self._dtype, evaluate)

    def kl_divergence(self, other: Distribution) -> Tensor:
        """Return ``torch.distributions.kl_divergence(self, other)``."""
        return torch.distributions.kl_divergence(self, other)

    def _listed(self) -> str:
        return ", ".join(
            f"{name}: {x if x.numel() == 1 else x.size()}" for name, x in self.get_args().items()
        )

    def _take(self, given: dict[str, Any], inner: list[Tensor]) -> None:
        """Hold the parameters. `inner` are those of a base, which have a say in the dtype and the device."""
        values = list(given.values())
        if (
            not (inner or self._ranks[-1])
            and type(values[0]) in PLAIN
            and _are_alike(values, values[0].dtype)
        ):
            self._dtype, self._event_shape = values[0].dtype, _NO_AXES
            self._batch_shape = _broadcast([(name, x.shape) for name, x in given.items()])
            return self.__dict__.update(given)
        values = [tensor_if_typed(x, name) for name, x in given.items()]
        tensors = inner + tensors_in(values)
        floats = [x.dtype for x in tensors if x.is_floating_point()]
        self._dtype = functools.reduce(_promoted, floats) if floats else torch.get_default_dtype()
        device, shapes = device_among(tensors), []
        for name, x, rank in zip(self._names, values, self._ranks, strict=True):
            parameter = self._converted(name, x, device)
            self._replace(name, x if isinstance(x, Tensor) or tensors_in([x]) else parameter)
            if parameter.dim() < rank:
                raise ValueError(f"{name} must have at least 1 axis, got {parameter!r}")
            shapes.append((name, parameter.shape[:-1] if rank else parameter.shape))
        self._batch_shape = _broadcast(shapes)
        self._event_shape = parameter.shape[-1:] if self._event_rank else _NO_AXES

    def _finish(self, validate_args: bool | None) -> None:
        # PyTorch's own checks are left out. This also starts any mixin that comes after its class.
        Distribution.__init__(self, self._batch_shape, self._event_shape, validate_args=False)
        self._validate_args: bool = Distribution._validate_args if validate_args is None else validate_args
        self._check("check")

    def _member(self, member: str, *argument: Any) -> Tensor:
        inputs, dtype, tensors = self._inputs(), self._dtype, []
        if argument:
            given = tensor_if_typed(argument[0], "value")
            x, tensors = converted(given, "value", None, inputs[-1].device), tensors_in([given])
            # As elsewhere in PyTorch, a tensor of no axes does not widen one that has some.
            for each in tensors if x.dim() or not self._batch_shape else ():
                dtype = _promoted(each.dtype, dtype) if each.is_floating_point() else dtype
            inputs = [x, *inputs]
        # A bad level or a point outside the support has no finite result, so the usual call needs no check.
        found = usual_value(self._family, member, inputs, dtype, self._batch_shape)
        if found is not None:
            return found
        if member in QUANTILES:
            self._check("check_level", x)
        found = evaluate(self._family, member, inputs, dtype, self._batch_shape)
        if member == "log_prob" and self._is_checking() and not torch._is_all_true(found > -math.inf):
            # A point keeps its digits, but meets the support's ends as they were rounded.
            is_rounded = family_named(self._family).named_ends or not (tensors or self._is_discrete)
            self._validate_sample(x.to(self._dtype) if is_rounded else x)
        return found

    def _constant_draws(self, sample_shape: Sequence[int], dtype: Any) -> Tensor:
        return self._draws(sample_shape, [x.detach() for x in self._inputs()], dtype, evaluate_constant)

    def _draws(
        self, sample_shape: Sequence[int], parameters: list[Tensor], dtype: Any, general: Any
    ) -> Tensor:
        """Return draws by the usual call's program, or else by the `general` operator."""
        shape = torch.Size(sample_shape) + self._batch_shape if len(sample_shape) else self._batch_shape
        if len(sample_shape) and min(sample_shape) < 0:
            raise ValueError(f"sample_shape must not be negative, got {sample_shape!r}")
        streams = self._streams
        key = fresh_key(streams) if self.rng is None else reserved(self.rng, math.prod(shape), streams)
        found = usual_value(self._family, "sample", inputs := [key, *parameters], dtype, shape)
        return general(self._family, "sample", inputs, dtype, shape) if found is None else found

    def _is_checking(self) -> bool:
        return self._validate_args and not (torch.compiler.is_compiling() or torch._C._is_tracing())

    def _check(self, what: str, *argument: Tensor) -> None:
        if not self._is_checking():
            return
        inputs = [*argument, *self._inputs()]
        if not surely_passes(self._family, what, inputs):
            evaluate_constant(self._family, what, [x.detach() for x in inputs], torch.float32, ())

    def _inputs(self) -> list[Tensor]:
        held = [self._held(name) for name in self._names]
        if _are_alike(held, self._dtype):
            return held
        device = device_among(tensors_in(held))
        return [self._converted(name, x, device) for name, x in zip(self._names, held, strict=True)]

    def _parameters(self) -> list[Tensor]:
        own = self._inputs()[-len(self._names) :]
        return [_expanded(x, self._batch_shape, rank) for x, rank in zip(own, self._ranks, strict=True)]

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

    def enumerate_support(self, expand: bool = True) -> Tensor:
        """Return a finite support's counts along a first axis, before the batch's or ones of length 1."""
        counts, device = CONSTRAINTS.counts(self), self._inputs()[-1].device
        # Rounding would repeat some counts, and leave out others.
        greatest = max(-counts.start, counts.stop - 1)
        kinds = self._dtype, torch.float32, torch.float64
        dtype = next(x for x in kinds if greatest <= storage_of(x).greatest_whole)
        values = torch.arange(counts.start, counts.stop, device=device).to(dtype)
        values = values.reshape(-1, *[1] * len(self._batch_shape))
        return values.expand(-1, *self._batch_shape) if expand else values


class Derived(DerivedMembers[Tensor], Univariate):
    """A truncated, clipped or zero-inflated law. It draws from its base's generator."""

    def __init__(
        self, base: Univariate, *arguments: Any, validate_args: bool | None = None, **keywords: Any
    ) -> None:
        self._derive_from(base)
        self._take(self._bound(arguments, keywords), [x.to(base._dtype) for x in base._inputs()])
        self._batch_shape = _broadcast([("the law", base.batch_shape), ("its bounds", self._batch_shape)])
        self.rng, self.has_rsample = base.rng, not self._jumps
        self._finish(base._validate_args if validate_args is None else validate_args)

    def _inputs(self) -> list[Tensor]:
        inputs = self.base._inputs() + super()._inputs()
        device = device_among(inputs)
        return [converted(x, "a bound", None, device) for x in inputs]


def divergence(own: Law, other: Law) -> Tensor:
    """Return the Kullback-Leibler divergence of two laws of one family."""
    (first, inputs), (second, others) = own._alike(other)
    shape = _broadcast([("the law", own._batch_shape), ("the other law", other._batch_shape)])
    call = f"{first},{second}", "kl_divergence", inputs + others, _promoted(own._dtype, other._dtype), shape
    found = usual_value(*call)
    return evaluate(*call) if found is None else found


_as_generator = untraced(as_generator)
_NO_AXES = torch.Size()


def _are_alike(values: list[Any], dtype: Any) -> bool:
    """Return whether all are plain tensors in host memory, of this floating-point type."""
    for x in values:
        if type(x) not in PLAIN or x.dtype != dtype or not x.is_cpu:
            return False
    return bool(dtype.is_floating_point)


def _promoted(a: Any, b: Any) -> Any:
    return a if a == b else torch.promote_types(a, b)


def _broadcast(shapes: list[tuple[str, Any]]) -> Any:
    whole = _NO_AXES
    for _, shape in shapes:
        if len(shape) and len(whole) and shape != whole:
            if torch.compiler.is_compiling():
                return torch.broadcast_shapes(*[x for _, x in shapes])
            return _broadcast_once(*shapes)
        whole = shape if len(shape) else whole
    return whole


@functools.lru_cache(1024)
def _broadcast_once(*shapes: tuple[str, Any]) -> Any:
    return torch.Size(broadcast_named([(name, tuple(x)) for name, x in shapes]))


def _expanded(x: Tensor, batch_shape: Any, rank: int) -> Tensor:
    shape = batch_shape + x.shape[x.dim() - rank :]
    return x if x.shape == shape else x.expand(shape)
