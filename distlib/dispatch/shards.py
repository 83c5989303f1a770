"""Which part of an array a call asks for: by an index, or as one rank's shard of a DTensor."""

import itertools
import operator
import reprlib
import sys
from collections.abc import Iterator
from typing import Any

from distlib.core.arrays import Shape

Block = tuple[tuple[slice, ...], tuple[slice, ...]]
"""A block's index in a shard, and in the whole."""


def picks_of(index: Any, shape: Shape) -> list[int | range]:
    """Return what an index takes from each axis, or raise an error that names the bad entry."""
    entries = list(enumerate(index if isinstance(index, tuple) else (index,)))
    gaps = [place for place, entry in entries if entry is ...] or [len(entries)]
    if len(gaps) > 1:
        raise IndexError(f"index may have only one Ellipsis, got {index!r}")
    before, after = entries[: gaps[0]], entries[gaps[0] + 1 :]
    if (spare := len(shape) - len(before) - len(after)) < 0:
        raise IndexError(f"index has more entries than the shape {shape} has axes: {reprlib.repr(index)}")
    every = [*before, *[(0, slice(None))] * spare, *after]
    return [_pick(entry, f"index[{place}]", n) for (place, entry), n in zip(every, shape, strict=True)]


def _pick(entry: Any, name: str, length: int) -> int | range:
    # NumPy would take these for a list of indices, and for a mask.
    is_array = getattr(entry, "ndim", 0) > 0
    is_flag = "bool" in str(getattr(entry, "dtype", type(entry)))
    try:
        if not (is_array or is_flag):
            return range(length)[entry if isinstance(entry, slice) else operator.index(entry)]
    except IndexError:
        raise IndexError(f"{name} is {entry}, which is outside an axis of length {length}") from None
    except ValueError:
        raise ValueError(f"{name} must have a step other than 0, got {entry!r}") from None
    except TypeError:
        pass
    raise TypeError(
        f"{name} must be an integer or a slice of integers, got {reprlib.repr(entry)}. For scattered draws, "
        "use sample_at"
    )


def as_slice(pick: range) -> slice:
    """Return the slice that takes these indices, of which there must be some."""
    return slice(pick.start, pick.stop if pick.stop >= 0 else None, pick.step)


def is_sharded(array: object) -> bool:
    """Return whether this is a PyTorch DTensor, without importing PyTorch."""
    return isinstance(array, getattr(sys.modules.get("torch.distributed.tensor"), "DTensor", ()))


def blocks_of(tensor: Any, local_shape: Shape) -> list[Block]:
    """Return the blocks that make up this rank's shard of a DTensor."""
    if any(placement.is_partial() for placement in tensor.placements):
        raise ValueError(f"out must be sharded or replicated, got the placements {tensor.placements}")
    mesh, held = tensor.device_mesh, [[range(length)] for length in tensor.shape]
    if (coordinates := mesh.get_coordinate()) is None:
        return []
    for placement, rank, ranks in zip(tensor.placements, coordinates, mesh.shape, strict=True):
        if not placement.is_replicate():
            # Where FSDP meets tensor parallelism, an axis is cut into several, and each is shared out.
            count, runs = getattr(placement, "split_factor", 1), held[placement.dim]
            shares = (_chunk(_chunk(runs, i, count), rank, ranks) for i in range(count))
            held[placement.dim] = list(itertools.chain(*shares))
    if (expected := tuple(sum(map(len, runs)) for runs in held)) != local_shape:
        raise ValueError(
            f"out has a local shard of shape {local_shape}, but its placements {tensor.placements} give this "
            f"rank {expected} of {tuple(tensor.shape)}"
        )
    return [
        (tuple(local for local, _ in block), tuple(whole for _, whole in block))
        for block in itertools.product(*map(_laid_end_to_end, held))
    ]


def _laid_end_to_end(runs: list[range]) -> Iterator[tuple[slice, slice]]:
    start = 0
    for run in runs:
        yield slice(start, start := start + len(run)), slice(run.start, run.stop)


def _chunk(runs: list[range], number: int, count: int) -> list[range]:
    """Return one share of the indices in these runs, as ``torch.chunk`` cuts them."""
    size = -(-sum(map(len, runs)) // count)
    start, stop = number * size, (number + 1) * size
    placed = zip(runs, _laid_end_to_end(runs), strict=True)
    shares = (run[max(start - at.start, 0) : max(stop - at.start, 0)] for run, (at, _) in placed)
    return [share for share in shares if share]
