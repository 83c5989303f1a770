"""distlib's members as PyTorch operators, and their autograd in every mode and under every transform."""

import inspect
from collections.abc import Sequence
from typing import Any

import torch
from distlib.core.tracing import untraced
from distlib.gradients.linear import carried
from distlib.gradients.work import Work
from distlib.torch.arrays import results_of, work_of
from torch import Tensor
from torch.autograd import forward_ad

_CALL = "str families, str member, SymInt[] shape, ScalarType dtype, Tensor[] inputs"
torch.library.define("distlib::differentiable", f"({_CALL}) -> Tensor")
torch.library.define("distlib::results", f"({_CALL}, bool has_value, int[] wanted, int[] pairs) -> Tensor[]")
torch.library.define("distlib::refuse", "(str message, Tensor weight) -> Tensor")


def evaluate(families: str, member: str, inputs: list[Tensor], dtype: Any, shape: Sequence[int]) -> Tensor:
    """Return the result of a `Call`, with its gradient."""
    # torch.func takes only a Function, and torch.compile follows no Function that has a forward mode. It does
    # not look into an operator, whose Function its back end then traces.
    apply = torch.ops.distlib.differentiable if torch.compiler.is_compiling() else _differentiable
    return apply(families, member, shape, dtype, inputs)


def _differentiable(families: str, member: str, shape: Any, dtype: Any, inputs: list[Tensor]) -> Tensor:
    shape = map(int, shape) if torch._C._is_tracing() else shape
    return _Results.apply(_Opaque(work_of(families, member, shape, dtype)), *inputs)[0]


# The second key comes before torch.func's own handling, within which no Function can be applied.
torch.library.impl(
    "distlib::differentiable",
    ("CompositeImplicitAutograd", "FuncTorchDynamicLayerFrontMode"),
    _differentiable,
)


def evaluate_constant(
    families: str, member: str, inputs: list[Tensor], dtype: Any, shape: Sequence[int]
) -> Tensor:
    """Return the result of a `Call` sooner, for inputs that are detached."""
    if not torch.compiler.is_compiling() and torch._C._is_tracing():
        return _differentiable(families, member, shape, dtype, inputs)
    return torch.ops.distlib.results(families, member, shape, dtype, inputs, True, [], [])[0]


def gradients_of(work: Work, inputs: Sequence[Tensor], wanted: Sequence[int], gradient: Tensor) -> list[Any]:
    """Carry a value's gradient back to each input that wants one, by slopes that stay in the graph."""
    return _backward(Work(work.call, work.dtype), inputs, wanted, [gradient])


def _arguments_of(work: Work, inputs: list[Tensor]) -> tuple[Any, ...]:
    """Return those of ``distlib::results``, whose schema has only plain types. `_work_of` undoes this."""
    call, pairs = work.call, [i for pair in work.pairs for i in pair]
    dtype = getattr(torch, work.dtype)
    return call.families, call.member, call.shape, dtype, inputs, work.has_value, work.wanted, pairs


def _work_of(
    families: str, member: str, shape: Any, dtype: Any, _: Any, has_value: bool, wanted: Any, pairs: Any
) -> Work:
    paired = tuple(zip(pairs[::2], pairs[1::2], strict=True))
    return work_of(families, member, shape, dtype, has_value, tuple(wanted), paired)


@torch.library.register_fake("distlib::results")
def _blank_results(*arguments: Any) -> list[Tensor]:
    inputs = arguments[4]
    results = _work_of(*arguments).results([x.shape for x in inputs], torch.broadcast_shapes)
    return [
        torch.empty(shape, dtype=getattr(torch, name), device=inputs[-1].device) for shape, name in results
    ]


@torch.library.impl("distlib::results", ("cpu", "cuda"))
@untraced
def _results(*arguments: Any) -> list[Tensor]:
    return results_of(_work_of(*arguments), arguments[4])


def _aligned(work: Work, inputs: Sequence[Tensor], axes: Sequence[int | None]) -> list[Tensor]:
    """Put the axis of ``torch.vmap`` before all of the batch's."""
    first = [x[None] if axis is None else x.movedim(axis, 0) for x, axis in zip(inputs, axes, strict=True)]
    ranked = list(zip(first, work.call.ranks, strict=True))
    most = max(1 + len(work.call.shape), *(x.dim() - rank for x, rank in ranked))
    return [x[:, *[None] * (most + rank - x.dim())] for x, rank in ranked]


@torch.library.register_vmap("distlib::results")
def _mapped_results(_: Any, axes: Any, *arguments: Any) -> tuple[list[Tensor], list[int]]:
    inputs = _aligned(_work_of(*arguments), arguments[4], axes[4])
    results = torch.ops.distlib.results(*arguments[:4], inputs, *arguments[5:])
    return results, [0] * len(results)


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
    """An absent derivative times some changes: zeros of these shapes if they are all zero, or else an error.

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


class _Opaque:
    """Holds a work, since torch.func would take a tuple apart."""

    def __init__(self, work: Work) -> None:
        self.work = work

    def __repr__(self) -> str:
        # torch.jit.trace compares the text of two traces, in which an address would differ.
        return repr(self.work)


class _Results(torch.autograd.Function):
    """A value, or its slopes, or its second slopes. The derivatives of each are the next."""

    @staticmethod
    def forward(held: _Opaque, *inputs: Tensor) -> tuple[Tensor, ...]:
        if state := torch._C._get_tracing_state():
            # torch.jit.trace, which Pyro compiles with, records this Function but cannot record the operator.
            torch._C._set_tracing_state(None)
            try:
                results = results_of(held.work, inputs)
            finally:
                torch._C._set_tracing_state(state)
            return tuple(x.clone() for x in results)
        return tuple(torch.ops.distlib.results(*_arguments_of(held.work, [x.detach() for x in inputs])))

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
        ctx.set_materialize_grads(False)
        ctx.work = inputs[0].work
        ctx.save_for_backward(*inputs[1:])
        ctx.save_for_forward(*inputs[1:])

    @staticmethod
    def backward(ctx: Any, *gradients: Any) -> tuple[Any, ...]:
        wanted = [i for i, wants in enumerate(ctx.needs_input_grad[1:]) if wants]
        return None, *_backward(ctx.work, ctx.saved_tensors, wanted, gradients)

    @staticmethod
    def jvp(ctx: Any, _: None, *tangents: Any) -> tuple[Tensor, ...]:
        work, moving = ctx.work, tuple(i for i, tangent in enumerate(tangents) if tangent is not None)
        if refusal := work.refusal():
            raise NotImplementedError(refusal)
        # PyTorch turns this off here, which would hide these products from an outer forward mode.
        with forward_ad._set_fwd_grad_enabled(True):
            inputs = [forward_ad.unpack_dual(x, level=0).primal for x in ctx.saved_tensors]
            slopes = iter(_slopes(work.next_order(moving), inputs))
            totals = []
            # The results are one value, or else a slope for each wanted input.
            for _ in work.wanted or [None]:
                terms = [carried(tangents[j], *next(slopes), _product) for j in moving]
                totals.append(sum(terms[1:], terms[0]).to(getattr(torch, work.result_dtypes[0])))
            return tuple(totals)

    @staticmethod
    def vmap(_: Any, axes: Any, held: _Opaque, *inputs: Tensor) -> tuple[Any, int]:
        return _Results.apply(held, *_aligned(held.work, inputs, axes[1:])), 0


# Function.apply would otherwise work the signature out at every call.
_Results.forward.__dict__["__signature__"] = inspect.signature(_Results.forward)


def _slopes(work: Work, inputs: Sequence[Tensor]) -> list[tuple[Sequence[Tensor], tuple[int, int]]]:
    """Return the planes of each, and its ranks."""
    results = _Results.apply(_Opaque(work), *inputs)
    return [(results[block.planes], block.ranks) for block in work.blocks]


def _backward(
    work: Work, inputs: Sequence[Tensor], wanted: Sequence[int], gradients: Sequence[Any]
) -> list[Any]:
    """Return the gradient of each input, or None, given that of each of the work's results."""
    found: list[Any] = [None] * len(inputs)
    if not (given := [x for x in gradients if x is not None]):
        return found
    if refusal := work.refusal():
        # torch.compile traces this whether or not it will be run, so it must fail only when it is.
        zeros = _Unknown.apply(refusal, [x.shape for x in inputs], *given)
        return [zero if i in wanted else None for i, zero in enumerate(zeros)]
    slopes = iter(_slopes(work.next_order(tuple(wanted)), inputs))
    for gradient in gradients:
        for j in wanted:
            planes, ranks = next(slopes)
            if gradient is not None:
                term = carried(gradient, planes, ranks[::-1], _product, True).sum_to_size(inputs[j].shape)
                found[j] = term.to(inputs[j]) if found[j] is None else found[j] + term.to(inputs[j])
    return found


def _product(change: Tensor, slope: Tensor) -> Tensor:
    """Multiply, but let no infinite or undefined slope spoil an element that a mask has dropped."""
    return change * torch.where((change == 0) & ~slope.isfinite(), 0.0, slope)
