"""The key and the position of a call's draws, as the words of a `Call`."""

import collections
import functools
import traceback
from typing import Any

import torch
from distlib.core.backend import Placement
from distlib.core.tracing import untraced
from distlib.flat.chunks import Place
from distlib.random.context import context_of
from torch import Tensor

Streams = tuple[tuple[int, ...], ...]

_PROBE = torch.Generator()
# The latest generators, by identity, and where their latest draws lay.
_DRAWN: collections.OrderedDict[int, tuple[Any, collections.deque[Placement]]] = collections.OrderedDict()
_MOST_GENERATORS, _MOST_DRAWS = 64, 2**14


def fresh_key(streams: Streams) -> Tensor:
    """Take a key for each stream from PyTorch's generator for the CPU."""
    # Naming the generator keeps torch.compile from putting in one of its own, and changing the draws.
    return torch.randint(2**32, (3 * len(streams),), generator=None, device="cpu")


@untraced
def reserved(rng: Any, count: int, streams: Streams) -> Tensor:
    """Take keys and positions from a generator, as the ``randomness`` of each ``torch.vmap`` says."""
    # A random call of PyTorch's own is refused there, or has the axes along which draws are to differ.
    mapped = torch.randint(1, (), generator=_PROBE, device="cpu")
    return _Reserved.apply(mapped, functools.partial(_words, rng, count, streams))


def _words(rng: Any, count: int, streams: Streams, turns: int) -> list[list[int]]:
    context = context_of(rng)
    placements = [context.place(count) for _ in range(turns)]
    _check_replay(rng, placements)
    words = []
    for placement in placements:
        places = [functools.reduce(Place.substream, path, Place((), placement, "cpu")) for path in streams]
        words.append(
            [*(x for place in places for x in place.placement[0]), placement[1] % 2**32, placement[1] >> 32]
        )
    return words


class _Reserved(torch.autograd.Function):
    """Each mapped element takes its turn at the generator, as it would in a loop."""

    @staticmethod
    def forward(mapped: Tensor, take: Any) -> Tensor:
        words = torch.tensor(take(mapped.numel()), dtype=torch.int64, device="cpu")
        return words.reshape(*mapped.shape, words.shape[-1])

    @staticmethod
    def setup_context(*_: Any) -> None:
        pass

    @staticmethod
    def vmap(_: Any, axes: Any, mapped: Tensor, take: Any) -> tuple[Tensor, int]:
        return _Reserved.apply(mapped.movedim(axes[0], 0), take), 0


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
