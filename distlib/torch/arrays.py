"""Does a `Work` on tensors, and gives its results in PyTorch's own memory."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

import torch
from distlib.core.arrays import Array
from distlib.core.storage import STORAGES, storage_of
from distlib.cpu.backend import SMALL
from distlib.dispatch.output import Output
from distlib.flat.arrays import module_of
from distlib.flat.chunks import computing_on
from distlib.gradients.calls import Call
from distlib.gradients.work import Plan, Work, plan_of
from torch import Tensor

_CODES = {getattr(torch, name): storage.code for name, storage in STORAGES.items()}
_CPU = torch.device("cpu")


def work_of(families: str, member: str, shape: Any, dtype: Any, *rest: Any) -> Work:
    """Return the work with this value. The other arguments are its own."""
    return Work(Call(families, member, tuple(shape)), storage_of(dtype).name, *rest)


def results_of(work: Work, inputs: Sequence[Tensor]) -> list[Tensor]:
    """Return them on the parameters' device. A key stays on the host, so that no call waits for a GPU."""
    device, is_count = inputs[-1].device, not STORAGES[work.dtype].greatest
    # Integers have no NaN. A GPU is not waited for, since PyTorch refuses the least of them as an index.
    call = work.call._replace(threads=torch.get_num_threads(), checks_draws=is_count and inputs[-1].is_cpu)
    work, shapes = work._replace(call=call), tuple(tuple(x.shape) for x in inputs)
    if inputs[-1].is_cpu and (
        found := by_program(planned(work, shapes, tuple(x.dtype for x in inputs)), inputs)
    ):
        return found
    call.check_shapes(shapes)
    arrays = [x.numpy(force=True) if x.is_cpu and x.dtype != torch.bfloat16 else x for x in inputs]
    results = []
    for (shape, name), values in zip(work.results(shapes), work.values(arrays), strict=True):
        if values is not None:
            results.append(_tensor(values, shape, name, device).to(getattr(torch, name)))
            continue
        results.append(torch.empty(shape, dtype=getattr(torch, name), device=device))
        output = Output(results[-1])
        call.fill(arrays, output.array, output.storage)
    return results


@functools.lru_cache(1024)
def planned(work: Work, shapes: tuple[Any, ...], dtypes: tuple[Any, ...]) -> tuple[Plan, list[Any]]:
    """Return a work's plan, and for each result its dtype and its `_view` but for the address."""
    plan = plan_of(work, tuple(map(tuple, shapes)), tuple(storage_of(x).name for x in dtypes))
    blanks = [torch.empty(shape, dtype=getattr(torch, name), device="meta") for shape, name in plan.results]
    return plan, [(x.dtype, _CODES[x.dtype], tuple(x.shape), x.stride()) for x in blanks]


def by_program(plan: tuple[Plan, list[Any]], inputs: Sequence[Tensor]) -> list[Tensor] | None:
    """Return the results for tensors on the host, or None if no program gives them."""
    (_, _, program, size), forms = plan
    if not program:
        return None
    results: list[Tensor] = []
    outputs: list[Any] = []
    for dtype, code, shape, strides in forms:
        results.append(x := torch.empty(size=shape, dtype=dtype, device=_CPU))
        outputs.append((x.data_ptr(), code, shape, strides))
    threads = 1 if size <= SMALL else torch.get_num_threads()
    return results if program.run([_view(x) for x in inputs], outputs, threads) else None


def _view(x: Tensor) -> Any:
    if x.is_neg():
        return x.double().numpy(force=True)
    return x.data_ptr(), _CODES[x.dtype], x.shape, x.stride()


def _tensor(values: Array, shape: Any, name: str, device: Any) -> Tensor:
    """Copy values to their device, in the order of its stream."""
    tensor = torch.empty(shape, dtype=torch.float64 if name == "float64" else torch.float32, device=device)
    if tensor.is_cpu:
        with np.errstate(all="ignore"):
            tensor.numpy()[...] = values
        return tensor
    view = Output(tensor).array
    with computing_on(str(tensor.device), (view, values)):
        view[...] = module_of(view).asarray(values)
    return tensor
