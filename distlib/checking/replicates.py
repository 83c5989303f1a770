"""What the bootstrap and the tests of fit share: how many replicates they make, and from which stream."""

from __future__ import annotations

import operator
from typing import TYPE_CHECKING, Any

from distlib.random.context import as_generator, context_of
from distlib.random.generator import Generator

if TYPE_CHECKING:
    from distlib.fitting.result import Fit

_MOST_FITS = 2**27


def checked_count(count: Any, fits: int) -> int:
    """Return the number of replicates of each of so many fits."""
    if isinstance(count, bool) or not hasattr(count, "__index__"):
        raise TypeError(f"count must be an integer, got {count!r}")
    count, most = operator.index(count), _MOST_FITS // max(fits, 1)
    if not 1 <= count <= most:
        batch = f" for a batch of {fits:,} fits" if fits > 1 else ""
        raise ValueError(f"count must be from 1 to {most:,}{batch}, got {count}")
    return int(count)


def stream_for(fit: Fit[Any], rng: Any) -> Generator:
    """Return a private generator, which takes one position of the caller's, or else of the fitted law's.

    Every replicate is then drawn at a position of its own, so that no block or thread can change it.
    """
    context = context_of(fit._outline.rng if rng is None else as_generator(rng))
    key, position, _ = context.place(1)
    threads = context.threads or getattr(fit._source, "threads", None)
    return Generator([*key, position], device="cpu", threads=threads)
