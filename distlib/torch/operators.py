"""distlib's members as two PyTorch operators, one for values and one for slopes, and their autograd."""

import inspect
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

import torch
from distlib.core.arrays import Array
from distlib.dispatch.output import Output
from distlib.flat.arrays import module_of
from distlib.flat.chunks import computing_on
from distlib.gradients.calls import Call
from torch import Tensor

_ARGUMENTS = "str families, str member, SymInt[] shape, ScalarType dtype, Tensor[] inputs"
torch.library.define("distlib::value", f"({_ARGUMENTS}) -> Tensor")
torch.library.define("distlib::slopes", f"({_ARGUMENTS}, int[] wanted) -> Tensor[]")


def evaluate(
    families: str, member: str, inputs: list[Tensor], dtype: Any, shape: Sequence[int] = ()
) -> Tensor:
    """Return the result of a `Call`, with its gradient."""
    # torch.func takes only a Function, and torch.compile takes no Function with a forward mode.
    if torch.compiler.is_compiling():
        return evaluate_constant(families, member, inputs, dtype, shape)
    return _Value.apply((families, member, tuple(shape), dtype), *inputs)


def evaluate_constant(
    families: str, member: str, inputs: list[Tensor], dtype: Any, shape: Sequence[int] = ()
) -> Tensor:
    """Return the same sooner, for inputs that are detached."""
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
def _value(families: str, member: str, shape: Any, dtype: Any, inputs: list[Tensor]) -> Tensor:
    call = Call(families, member, tuple(shape), torch.get_num_threads())
    result = _result_shape(call, inputs)
    if member != "sample":
        return _tensor(call.value(_arrays(inputs)), result, dtype, inputs).to(dtype)
    output = Output(out := _empty(result, dtype, inputs))
    call.fill(_arrays(inputs), output.array, output.storage)
    return out


@torch.library.impl("distlib::slopes", ("cpu", "cuda"))
def _slopes(
    families: str, member: str, shape: Any, dtype: Any, inputs: list[Tensor], wanted: list[int]
) -> list[Tensor]:
    call = Call(families, member, tuple(shape), torch.get_num_threads())
    shapes = call.slope_shapes(_result_shape(call, inputs), [x.shape for x in inputs], wanted)
    slopes = call.slopes(_arrays(inputs), wanted, str(dtype).removeprefix("torch."))
    tensors = [_tensor(slope, x, dtype, inputs) for slope, x in zip(slopes, shapes, strict=True)]
    # A draw's slope is infinite only by overflow. Holding it finite spares `_product` its slow choice.
    return [x.nan_to_num_(math.nan) for x in tensors] if member == "drawn" else tensors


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


def _mapped(operator: Any) -> Any:
    """Return the rule for ``torch.vmap``, whose axis goes before all of the batch's."""

    def rule(
        _: Any, axes: Any, families: str, member: str, shape: Any, dtype: Any, inputs: Any, *rest: Any
    ) -> Any:
        ranks = Call(families, member).ranks
        first = [
            x[None] if axis is None else x.movedim(axis, 0) for x, axis in zip(inputs, axes[4], strict=True)
        ]
        most = max(x.dim() - rank for x, rank in zip(first, ranks, strict=True))
        aligned = [x[:, *[None] * (most + rank - x.dim())] for x, rank in zip(first, ranks, strict=True)]
        result = operator(families, member, shape, dtype, aligned, *rest)
        return result, [0] * len(result) if rest else 0

    return rule


torch.library.register_vmap("distlib::value", _mapped(torch.ops.distlib.value))
torch.library.register_vmap("distlib::slopes", _mapped(torch.ops.distlib.slopes))


class _Slopes(torch.autograd.Function):
    """The slopes stay in the graph, so that a second derivative reaches them and fails."""

    generate_vmap_rule = True

    @staticmethod
    def forward(call: tuple[Any, ...], wanted: tuple[int, ...], *inputs: Tensor) -> tuple[Tensor, ...]:
        return tuple(torch.ops.distlib.slopes(*call, [x.detach() for x in inputs], wanted))

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
        ctx.call = inputs[0]

    @staticmethod
    def backward(ctx: Any, *_: Any) -> Any:
        raise NotImplementedError(f"distlib has no second derivative of {ctx.call[0]}'s {ctx.call[1]}")

    jvp = backward


class _Value(torch.autograd.Function):
    generate_vmap_rule = True

    @staticmethod
    def forward(call: tuple[Any, ...], *inputs: Tensor) -> Tensor:
        return torch.ops.distlib.value(*call, [x.detach() for x in inputs])

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
        ctx.set_materialize_grads(False)
        ctx.save_for_forward(*_save(ctx, inputs[0], inputs[1:], output))

    @staticmethod
    def backward(ctx: Any, gradient: Tensor | None) -> tuple[Any, ...]:
        return None, *_pulled_back(ctx, gradient, ctx.needs_input_grad[1:])

    @staticmethod
    def jvp(ctx: Any, _: None, *tangents: Any) -> Tensor:
        wanted = tuple(i for i, tangent in enumerate(tangents) if tangent is not None)
        ranks, terms = Call(*ctx.call[:2]).ranks, []
        for i, slope in zip(wanted, _Slopes.apply(ctx.call, wanted, *ctx.saved_tensors), strict=True):
            term = _product(ctx, tangents[i], slope)
            terms.append(term.sum(-1) if ranks[i] else term)
        return sum(terms[1:], terms[0]).to(ctx.call[3])


# Function.apply would otherwise work each signature out at every call.
for _function in _Slopes.forward, _Value.forward:
    _function.__dict__["__signature__"] = inspect.signature(_function)


def _save(ctx: Any, call: Sequence[Any], inputs: Sequence[Tensor], output: Tensor) -> Sequence[Tensor]:
    """Keep what the slopes will need."""
    families, member, shape, dtype = call
    if Call(families, member).keeps_draws(dtype.itemsize):
        # A copy, so that the caller may change the draws in place.
        member, shape, inputs = "drawn", (), (output.detach().clone(), *inputs[1:])
    ctx.call = families, member, shape, dtype
    ctx.save_for_backward(*inputs)
    return inputs


def _pulled_back(ctx: Any, gradient: Tensor | None, is_wanted: Sequence[bool]) -> list[Tensor | None]:
    inputs, ranks = ctx.saved_tensors, Call(*ctx.call[:2]).ranks
    gradients: list[Tensor | None] = [None] * len(inputs)
    if gradient is not None:
        wanted = tuple(i for i, wants in enumerate(is_wanted) if wants)
        for i, slope in zip(wanted, _Slopes.apply(ctx.call, wanted, *inputs), strict=True):
            term = _product(ctx, gradient[..., None] if ranks[i] else gradient, slope)
            gradients[i] = term.sum_to_size(inputs[i].shape).to(inputs[i])
    return gradients


def _product(ctx: Any, change: Tensor, slope: Tensor) -> Tensor:
    """Multiply, but let no infinite or undefined slope spoil an element that a mask has dropped."""
    if ctx.call[1] == "drawn":
        return change * slope
    return change * torch.where(change == 0, slope.nan_to_num(0.0, 0.0, 0.0), slope)


def _save_inputs(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    # PyTorch takes an empty shape for a list of tensors, whose gradient is a list.
    ctx.of_shape = None if inputs[2] else []
    _save(ctx, inputs[:4], inputs[4], output)


def _backward(ctx: Any, gradient: Tensor) -> tuple[Any, ...]:
    return None, None, ctx.of_shape, None, _pulled_back(ctx, gradient, ctx.needs_input_grad[4])


torch.library.register_autograd("distlib::value", _backward, setup_context=_save_inputs)
