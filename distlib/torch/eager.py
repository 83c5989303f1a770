"""The usual call, on plain tensors in host memory: one program gives the value and the wanted slopes.

It spares a small call PyTorch's dispatch to an operator, which takes longer than the work itself.
"""

import functools
from collections.abc import Sequence
from typing import Any

import torch
from distlib.gradients.linear import carried
from distlib.gradients.work import Work, check
from distlib.torch.arrays import by_program, planned, work_of
from distlib.torch.operators import gradients_of
from torch import Tensor
from torch.autograd import forward_ad

PLAIN = Tensor, torch.nn.Parameter
_is_compiling, _is_transformed = torch.compiler.is_compiling, torch._C._are_functorch_transforms_active
_count_modes, _is_tracing = torch._C._len_torch_dispatch_stack, torch._C._is_tracing


def usual_value(
    families: str, member: str, inputs: Sequence[Tensor], dtype: Any, shape: Any
) -> Tensor | None:
    """Return the result of a `Call` with its gradient, if the call is usual and all of that is finite."""
    if _is_compiling() or not (forms := _forms_of(inputs)):
        return None
    work, blocks, plan = _planned(families, member, shape, dtype, torch.is_grad_enabled(), *forms)
    if not (results := by_program(plan, inputs)):
        return None
    return _apply((work, blocks, results), *inputs) if blocks else results[0]


def surely_passes(families: str, member: str, inputs: Sequence[Tensor]) -> bool:
    """Return whether the call is usual, and passes ``"check"`` or ``"check_level"``."""
    forms = _forms_of(inputs)
    return bool(forms) and by_program(_planned_check(families, member, *forms), inputs) is not None


def _forms_of(inputs: Sequence[Tensor]) -> list[Any]:
    """Return each input's shape, dtype and need of a gradient in turn, or nothing for an unusual call."""
    # Whatever traces, transforms or watches the call would not see a program's work.
    if forward_ad._current_level >= 0 or _is_transformed() or _count_modes() or _is_tracing():
        return []
    forms: list[Any] = []
    for x in inputs:
        if type(x) not in PLAIN or not x.is_cpu:
            return []
        forms += x.shape, x.dtype, x.requires_grad
    return forms


@functools.lru_cache(1024)
def _planned(families: str, member: str, shape: Any, dtype: Any, has_gradient: bool, *forms: Any) -> Any:
    wanted = tuple(i for i, wants in enumerate(forms[2::3]) if wants and has_gradient)
    work = work_of(families, member, shape, dtype, True, wanted, (), True)
    return work, work.blocks, planned(work, forms[::3], forms[1::3])


@functools.lru_cache(1024)
def _planned_check(families: str, member: str, *forms: Any) -> Any:
    return planned(check(families, member), forms[::3], forms[1::3])


class _Known(torch.autograd.Function):
    """A value whose slopes have been computed with it."""

    @staticmethod
    def forward(ctx: Any, known: tuple[Work, Any, list[Tensor]], *inputs: Tensor) -> Tensor:
        ctx.work, ctx.blocks, (value, *slopes) = known
        ctx.save_for_backward(*inputs, *slopes)
        return value

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Any, ...]:
        saved, count = ctx.saved_tensors, len(ctx.needs_input_grad) - 1
        if torch.is_grad_enabled():
            # A second derivative may follow, so the slopes must be in the graph.
            return None, *gradients_of(ctx.work, saved[:count], ctx.work.wanted, gradient)
        # Autograd itself sums each over the axes along which its input was broadcast.
        gradients, results = [None] * (count + 1), saved[count - 1 :]
        for i, (ranks, planes) in zip(ctx.work.wanted, ctx.blocks, strict=True):
            gradients[i + 1] = (
                gradient * results[planes.start]
                if ranks == (0, 0)
                else carried(gradient, results[planes], ranks[::-1], torch.mul, True)
            )
        return tuple(gradients)


# `Function.apply` first looks for the transforms that `_forms_of` has ruled out.
_apply = super(torch.autograd.Function, _Known).apply
