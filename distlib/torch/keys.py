"""The key and the position of a call's draws, as the words of a `Call`."""

import collections
import traceback
from typing import Any

import torch
from distlib.core.backend import Placement
from distlib.core.tracing import untraced
from distlib.random.context import context_of
from torch import Tensor

_PROBE = torch.Generator()
# The latest generators, by identity, and where their latest draws lay.
_DRAWN: collections.OrderedDict[int, tuple[Any, collections.deque[Placement]]] = collections.OrderedDict()
_MOST_GENERATORS, _MOST_DRAWS = 64, 2**14


def fresh_key() -> Tensor:
    """Take a key from PyTorch's generator for the CPU."""
    # Naming the generator keeps torch.compile from putting in one of its own, and changing the draws.
    return torch.randint(2**32, (3,), generator=None, device="cpu")


@untraced
def reserved(rng: Any, count: int) -> Tensor:
    """Take a key and positions from a generator, as the ``randomness`` of each ``torch.vmap`` says."""
    # A random call of PyTorch's own is refused there, or has the axes along which draws are to differ.
    return _Reserved.apply(torch.randint(1, (), generator=_PROBE, device="cpu"), rng, count)


class _Reserved(torch.autograd.Function):
    """Each mapped element takes its turn at the generator, as it would in a loop."""

    @staticmethod
    def forward(mapped: Tensor, rng: Any, count: int) -> Tensor:
        context = context_of(rng)
        placements = [context.place(count) for _ in range(mapped.numel())]
        _check_replay(rng, placements)
        words = [[*key, position % 2**32, position >> 32] for key, position, _ in placements]
        return torch.tensor(words, dtype=torch.int64, device="cpu").reshape(*mapped.shape, 5)

    @staticmethod
    def setup_context(*_: Any) -> None:
        pass

    @staticmethod
    def vmap(_: Any, axes: Any, mapped: Tensor, rng: Any, count: int) -> tuple[Tensor, int]:
        return _Reserved.apply(mapped.movedim(axes[0], 0), rng, count), 0


def _check_replay(rng: Any, placements: list[Placement]) -> None:
    """Refuse other draws in a checkpoint's second pass than in its first, which would spoil its gradients."""
    if not _is_recomputing():
        entry = _DRAWN[id(rng)] = _DRAWN.pop(id(rng), (rng, collections.deque(maxlen=_MOST_DRAWS)))
        entry[1].extend(placements[-1:])
        if len(_DRAWN) > _MOST_GENERATORS:
            _DRAWN.popitem(last=False)
    elif (known := _DRAWN.get(id(rng))) and placements and placements[-1] not in known[1]:
        raise RuntimeError(
            "checkpointing does not restore rng, so this pass would have other draws than the first: leave "
            "rng out, or pass its state into the checkpointed function and make the generator there"
        )


def _is_recomputing() -> bool:
    is_in_backward = torch._C._current_graph_task_id() != -1
    return is_in_backward and any(
        frame.f_globals.get("__name__") == "torch.utils.checkpoint" for frame, _ in traceback.walk_stack(None)
    )
