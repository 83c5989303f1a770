"""Everything that a distribution takes as ``rng``, behind one interface."""

import functools
import os
import reprlib
import struct
import sys
from collections.abc import Callable
from typing import Any, NamedTuple, Protocol, TypeAlias

import numpy as np

from distlib.core.backend import Placement
from distlib.random.batch import GeneratorBatch
from distlib.random.generator import Generator, Seed


class _TorchGenerator(Protocol):
    def initial_seed(self) -> int: ...


RngLike: TypeAlias = (
    "Generator | GeneratorBatch | np.random.Generator | np.random.RandomState | _TorchGenerator | Seed | None"
)


class DrawContext(NamedTuple):
    """Where a call computes, and what gives it a key and positions."""

    device: str
    threads: int | None
    place: Callable[[int], Placement]
    default_device: str | None = None
    """What ``"auto"`` means when no array decides, if not the usual."""


def is_generator(rng: object) -> bool:
    """Return whether this is a distlib, NumPy, CuPy or PyTorch generator."""
    return (
        isinstance(rng, (Generator, GeneratorBatch))
        or _is_generator_of(np, rng)
        or _is_generator_of(sys.modules.get("cupy"), rng)
        or _is_torchs(rng)
    )


def as_generator(rng: Any, name: str = "rng") -> Any:
    """Return a generator or None as it is, and for a seed a new `Generator`."""
    if type(rng) is not int and (isinstance(rng, list | tuple | range) or getattr(rng, "ndim", 0) > 0):
        raise TypeError(
            f"{name} must be one seed, got {reprlib.repr(rng)}: a batch of laws draws from one generator. "
            "For a seed each, pass Generator.batch(seeds). For one seed made of several numbers, pass "
            "Generator(numbers)"
        )
    try:
        return rng if rng is None or is_generator(rng) else Generator(rng)
    except TypeError:
        raise TypeError(
            f"{name} must be a distlib, NumPy, CuPy or PyTorch generator, a seed or None, got {rng!r}"
        ) from None


def context_of(rng: Any) -> DrawContext:
    """Return the context for a generator, or for None."""
    if isinstance(rng, Generator):
        return DrawContext(rng._device, rng._threads, rng._reserve)
    if isinstance(rng, GeneratorBatch):
        raise TypeError(
            f"rng must be one generator here, got {rng!r}: a batch serves only sample and sample_at in "
            "distlib.distributions"
        )
    if rng is None:
        return DrawContext("auto", None, lambda _: (struct.unpack("3I", os.urandom(12)), 0, None))
    if _is_torchs(rng):
        words = functools.partial(sys.modules["torch"].randint, 2**32, (3,), generator=rng, device=rng.device)
        return DrawContext("auto", None, lambda _: (tuple(words().tolist()), 0, None), str(rng.device))
    # The old interface's name for `integers` is `randint`.
    integers = rng.integers if hasattr(rng, "integers") else rng.randint

    def place(_: int) -> Placement:
        # In halves, since CuPy's generators are unreliable at the full range of a type.
        halves = integers(0, 2**16, 6).tolist()
        return tuple(high << 16 | low for high, low in zip(halves[:3], halves[3:], strict=True)), 0, None

    return DrawContext("cpu" if _is_generator_of(np, rng) else "cuda", None, place)


def _is_generator_of(library: Any, rng: object) -> bool:
    return library is not None and isinstance(rng, (library.random.Generator, library.random.RandomState))


def _is_torchs(rng: object) -> bool:
    return isinstance(rng, getattr(sys.modules.get("torch"), "Generator", ()))
