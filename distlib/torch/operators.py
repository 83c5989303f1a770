"""distlib's members as PyTorch operators for values and for slopes, and their autograd."""

import inspect
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

import torch
from distlib.core.arrays import Array
from distlib.core.tracing import untraced
from distlib.dispatch.output import Output
from distlib.flat.arrays import module_of
from distlib.flat.chunks import computing_on
from distlib.gradients.calls import Call
from torch import Tensor

_ARGUMENTS = "str families, str member, SymInt[] shape, ScalarType dtype, Tensor[] inputs"
torch.library.define("distlib::differentiable", f"({_ARGUMENTS}) -> Tensor")
torch.library.define("distlib::value", f"({_ARGUMENTS}) -> Tensor")
torch.library.define("distlib::slopes", f"({_ARGUMENTS}, int[] wanted) -> Tensor[]")
torch.library.define("distlib::refuse", "(str message, Tensor weight) -> Tensor")


class _Arguments(NamedTuple):
    """An operator's, before its tensors."""

    families: str
    member: str
    shape: tuple[int, ...]
    dtype: Any

    @property
    def ranks(self) -> tuple[int, ...]:
        return Call(self.families, self.member).ranks


def evaluate(
    families: str, member: str, inputs: list[Tensor], dtype: Any, shape: Sequence[int] = ()
) -> Tensor:
    """Return the result of a `Call`, with its gradient."""
    # torch.func takes only a Function, and torch.compile follows no Function that has a forward mode. It does
    # not look into an operator, whose Function its back end then traces.
    apply = torch.ops.distlib.differentiable if torch.compiler.is_compiling() else _differentiable
    return apply(families, member, shape, dtype, inputs)


def _differentiable(families: str, member: str, shape: Any, dtype: Any, inputs: list[Tensor]) -> Tensor:
    return _Value.apply(_Arguments(families, member, tuple(shape), dtype), *inputs)


# The second key comes before torch.func's own handling, within which no Function can be applied.
torch.library.impl(
    "distlib::differentiable",
    ("CompositeImplicitAutograd", "FuncTorchDynamicLayerFrontMode"),
    _differentiable,
)


def evaluate_constant(
    families: str, member: str, inputs: list[Tensor], dtype: Any, shape: Sequence[int] = ()
) -> Tensor:
    """Return the result of a `Call` sooner, for inputs that are detached."""
    return torch.ops.distlib.value(families, member, shape, dtype, inputs)


@torch.library.register_fake("distlib::value")
def _blank_value(families: str, member: str, shape: Any, dtype: Any, inputs: list[Tensor]) -> Tensor:
    call = Call(families, member, tuple(shape))
    return _empty(call.result_shape([x.shape for x in inputs], torch.broadcast_shapes), dtype, inputs)


@torch.library.register_fake("distlib::slopes")
def _blank_slopes(
    families: str, member: str, shape: Any, dtype: Any, inputs: list[Tensor], wanted: list[int]
) -> list[Tensor]:
    call, shapes = Call(families, member, tuple(shape)), [x.shape for x in inputs]
    result = call.result_shape(shapes, torch.broadcast_shapes)
    return [_empty(x, _working(dtype), inputs) for x in call.slope_shapes(result, shapes, wanted)]


@torch.library.impl("distlib::value", ("cpu", "cuda"))
@untraced
def _value(families: str, member: str, shape: Any, dtype: Any, inputs: list[Tensor]) -> Tensor:
    # Integers have no NaN. A GPU is not waited for, since PyTorch refuses the least of them as an index.
    checks_draws = not dtype.is_floating_point and inputs[-1].is_cpu
    call = Call(families, member, tuple(shape), torch.get_num_threads(), checks_draws)
    result = _result_shape(call, inputs)
    if member != "sample":
        return _tensor(call.value(_arrays(inputs)), result, dtype, inputs).to(dtype)
    output = Output(out := _empty(result, dtype, inputs))
    call.fill(_arrays(inputs), output.array, output.storage)
    return out


@torch.library.impl("distlib::slopes", ("cpu", "cuda"))
@untraced
def _slopes(
    families: str, member: str, shape: Any, dtype: Any, inputs: list[Tensor], wanted: list[int]
) -> list[Tensor]:
    call = Call(families, member, tuple(shape), torch.get_num_threads())
    shapes = call.slope_shapes(_result_shape(call, inputs), [x.shape for x in inputs], wanted)
    slopes = call.finite_slopes(_arrays(inputs), wanted, str(dtype).removeprefix("torch."))
    return [_tensor(slope, x, dtype, inputs) for slope, x in zip(slopes, shapes, strict=True)]


def _result_shape(call: Call, inputs: list[Tensor]) -> Any:
    shapes = [x.shape for x in inputs]
    try:
        return call.result_shape(shapes)
    except ValueError:
        call.check_shapes(shapes)
        raise


def _arrays(inputs: list[Tensor]) -> list[Any]:
    """Return views of the plain host tensors, far sooner than distlib's general intake would."""
    return [x.numpy(force=True) if x.is_cpu and x.dtype != torch.bfloat16 else x for x in inputs]


def _working(dtype: Any) -> Any:
    return torch.float64 if dtype == torch.float64 else torch.float32


def _empty(shape: Any, dtype: Any, inputs: list[Tensor]) -> Tensor:
    """Allocate on the parameters' device. A key stays on the host, so that no call waits for a GPU."""
    return torch.empty(shape, dtype=dtype, device=inputs[-1].device)


def _tensor(values: Array, shape: Any, dtype: Any, inputs: list[Tensor]) -> Tensor:
    """Copy values into PyTorch's own memory, on their device and in the order of its stream."""
    tensor = _empty(shape, _working(dtype), inputs)
    if tensor.is_cpu:
        with np.errstate(all="ignore"):
            tensor.numpy()[...] = values
        return tensor
    view = Output(tensor).array
    with computing_on(str(tensor.device), (view, values)):
        view[...] = module_of(view).asarray(values)
    return tensor


def _aligned(call: _Arguments, inputs: Sequence[Tensor], axes: Sequence[int | None]) -> list[Tensor]:
    """Put the axis of ``torch.vmap`` before all of the batch's."""
    first = [x[None] if axis is None else x.movedim(axis, 0) for x, axis in zip(inputs, axes, strict=True)]
    ranked = list(zip(first, call.ranks, strict=True))
    most = max(x.dim() - rank for x, rank in ranked)
    return [x[:, *[None] * (most + rank - x.dim())] for x, rank in ranked]


@torch.library.register_vmap("distlib::value")
def _mapped_value(_: Any, axes: Any, *arguments: Any) -> tuple[Tensor, int]:
    call = _Arguments(*arguments[:4])
    return torch.ops.distlib.value(*call, _aligned(call, arguments[4], axes[4])), 0


@torch.library.impl("distlib::refuse", ("cpu", "cuda"))
def _refuse(message: str, weight: Tensor) -> Tensor:
    """Return zeros for a derivative that nothing depends on, and refuse any other."""
    if weight.any():
        raise NotImplementedError(message)
    return torch.zeros_like(weight)


torch.library.register_fake("distlib::refuse", lambda _, weight: torch.empty_like(weight))
torch.library.register_vmap(
    "distlib::refuse", lambda _, axes, *given: (torch.ops.distlib.refuse(*given), axes[1])
)


class _Unknown(torch.autograd.Function):
    """A second derivative times some changes: zeros of these shapes if they are all zero, or else an error.

    It is linear, so its own derivatives are more of the same. ``hvp`` takes them at changes of zero.
    """

    generate_vmap_rule = True

    @staticmethod
    def forward(refusal: str, shapes: list[Any], *changes: Tensor) -> tuple[Tensor, ...]:
        zero = torch.ops.distlib.refuse(refusal, sum(x.detach().abs().sum() for x in changes))
        return tuple(zero.expand(shape).clone() for shape in shapes)

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
        ctx.refusal, ctx.shapes = inputs[0], [x.shape for x in inputs[2:]]

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Any, ...]:
        return None, None, *_Unknown.apply(ctx.refusal, ctx.shapes, *gradients)

    @staticmethod
    def jvp(ctx: Any, *_: Any) -> Any:
        raise NotImplementedError(ctx.refusal)


class _Slopes(torch.autograd.Function):
    """The slopes stay in the graph, so that a second derivative reaches them and fails."""

    @staticmethod
    def forward(call: _Arguments, wanted: tuple[int, ...], *inputs: Tensor) -> tuple[Tensor, ...]:
        return tuple(torch.ops.distlib.slopes(*call, [x.detach() for x in inputs], wanted))

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
        ctx.refusal = f"distlib has no second derivative of {inputs[0].families}'s {inputs[0].member}"
        ctx.shapes = [x.shape for x in inputs[2:]]

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Any, ...]:
        # torch.compile traces this whether or not it will be run, so it must fail only when it is.
        pairs = zip(
            _Unknown.apply(ctx.refusal, ctx.shapes, *gradients), ctx.needs_input_grad[2:], strict=True
        )
        return None, None, *(zero if is_wanted else None for zero, is_wanted in pairs)

    @staticmethod
    def jvp(ctx: Any, *_: Any) -> Any:
        raise NotImplementedError(ctx.refusal)

    @staticmethod
    def vmap(
        _: Any, axes: Any, call: _Arguments, wanted: tuple[int, ...], *inputs: Tensor
    ) -> tuple[Any, int]:
        return _Slopes.apply(call, wanted, *_aligned(call, inputs, axes[2:])), 0


class _Value(torch.autograd.Function):
    @staticmethod
    def forward(call: _Arguments, *inputs: Tensor) -> Tensor:
        return torch.ops.distlib.value(*call, [x.detach() for x in inputs])

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
        ctx.set_materialize_grads(False)
        (families, member, shape, dtype), *saved = inputs
        if Call(families, member).keeps_draws(dtype.itemsize):
            # A copy, so that the caller may change the draws in place.
            member, shape, saved[0] = "drawn", (), output.detach().clone()
        ctx.call = _Arguments(families, member, shape, dtype)
        ctx.save_for_backward(*saved)
        ctx.save_for_forward(*saved)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor | None) -> tuple[Any, ...]:
        inputs, ranks = ctx.saved_tensors, ctx.call.ranks
        gradients: list[Tensor | None] = [None] * len(inputs)
        if gradient is not None:
            wanted = tuple(i for i, wants in enumerate(ctx.needs_input_grad[1:]) if wants)
            for i, slope in zip(wanted, _Slopes.apply(ctx.call, wanted, *inputs), strict=True):
                term = _product(ctx, gradient[..., None] if ranks[i] else gradient, slope)
                gradients[i] = term.sum_to_size(inputs[i].shape).to(inputs[i])
        return None, *gradients

    @staticmethod
    def jvp(ctx: Any, _: None, *tangents: Any) -> Tensor:
        wanted = tuple(i for i, tangent in enumerate(tangents) if tangent is not None)
        ranks, terms = ctx.call.ranks, []
        for i, slope in zip(wanted, _Slopes.apply(ctx.call, wanted, *ctx.saved_tensors), strict=True):
            term = _product(ctx, tangents[i], slope)
            terms.append(term.sum(-1) if ranks[i] else term)
        return sum(terms[1:], terms[0]).to(ctx.call.dtype)

    @staticmethod
    def vmap(_: Any, axes: Any, call: _Arguments, *inputs: Tensor) -> tuple[Tensor, int]:
        return _Value.apply(call, *_aligned(call, inputs, axes[1:])), 0


# Function.apply would otherwise work each signature out at every call.
for _function in _Slopes.forward, _Value.forward:
    _function.__dict__["__signature__"] = inspect.signature(_function)


def _product(ctx: Any, change: Tensor, slope: Tensor) -> Tensor:
    """Multiply, but let no infinite or undefined slope spoil an element that a mask has dropped."""
    # A draw's slopes are finite, which spares them the slow choice.
    if ctx.call.member == "drawn":
        return change * slope
    return change * torch.where(change == 0, slope.nan_to_num(0.0, 0.0, 0.0), slope)
