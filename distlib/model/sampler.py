"""Hands out a law's draws one at a time."""

from __future__ import annotations

import copy
import functools
import itertools
import operator
import threading
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, Self

from distlib.dispatch.intake import to_host
from distlib.random.context import context_of
from distlib.random.generator import Generator

if TYPE_CHECKING:
    from distlib.model.univariate import UnivariateDistribution

_FIRST_BUFFER, _LONGEST_BUFFER = 64, 4096


class Sampler(functools.partial[float]):
    """What `UnivariateDistribution.sampler` returns.

    It is ``__next__`` of a chain of buffers, since a call to any method in Python would be most of its time.
    """

    _buffers: _Buffers

    def __new__(cls, law: UnivariateDistribution | None = None) -> Self:
        """Make one for a law, or without one a blank for a pickle to fill."""
        buffers = _Buffers()
        sampler = super().__new__(cls, itertools.chain.from_iterable(iter(buffers.waiting, None)).__next__)
        sampler._buffers = buffers
        if law is not None:
            buffers.law = _on_child(law)
        return sampler

    def __get__(self, instance: object, owner: type | None = None) -> Self:
        """Stay as it is when it is a class's attribute, where Python 3.14 would bind a partial."""
        return self

    def __copy__(self) -> Self:
        """Repeat the original's draws, as a generator's copy does, and never move its generator."""
        return copy.deepcopy(self)

    def __reduce__(self) -> tuple[Any, ...]:
        """Save the law, the next buffer's length, and the draws that are waiting, last first."""
        buffers = self._buffers
        left = buffers.drawn[::-1][: operator.length_hint(buffers.rest)]
        return Sampler, (), {"_law": buffers.law, "_length": buffers.length, "_reversed": left}

    def __setstate__(self, state: Any) -> None:
        """Take what `__reduce__` gave."""
        buffers = self._buffers
        buffers.law, buffers.length, buffers.drawn = state["_law"], state["_length"], state["_reversed"][::-1]
        buffers.rest = iter(buffers.drawn)

    def __repr__(self) -> str:
        return f"{self._buffers.law!r}.sampler()"


class _Buffers:
    """Draws ever longer runs from a law."""

    law: UnivariateDistribution

    def __init__(self) -> None:
        self.length, self._lock = _FIRST_BUFFER, threading.Lock()
        self.drawn: list[float] = []
        self.rest = iter(self.drawn)

    def waiting(self) -> Iterator[float]:
        """Return the draws that are left, or new ones if no other thread has just made some."""
        try:
            with self._lock:
                if not operator.length_hint(self.rest):
                    self.drawn = to_host(self.law.sample(self.length)).tolist()
                    self.rest, self.length = iter(self.drawn), min(2 * self.length, _LONGEST_BUFFER)
                return self.rest
        except BaseException as error:
            # A chain ends for good if its source raises, as on an interrupt, but not if a link does.
            return _raising(error)


def _raising(error: BaseException) -> Iterator[float]:
    yield from ()
    raise error


def _on_child(law: UnivariateDistribution) -> UnivariateDistribution:
    if law.batch_shape:
        raise ValueError(f"a sampler needs one law, got the batch shape {law.batch_shape}: index it first")
    try:
        law._storage(None)
    except ValueError as error:
        error.add_note("A sampler has the law's usual dtype. For another, call sample(shape, dtype=...).")
        raise
    if isinstance(law.rng, Generator):
        (child,) = law.rng.spawn(1)
    else:
        child = Generator(context_of(law.rng).place(0)[0], device="cpu")
    return law._with_parameters({"rng": child})
