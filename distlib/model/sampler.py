"""Hands out a law's draws one at a time."""

from __future__ import annotations

from typing import TYPE_CHECKING

from distlib.dispatch.intake import to_host
from distlib.random.context import context_of
from distlib.random.generator import Generator

if TYPE_CHECKING:
    from distlib.model.univariate import UnivariateDistribution
_FIRST_BUFFER, _LONGEST_BUFFER = 64, 4096


class Sampler:
    """What `UnivariateDistribution.sampler` returns."""

    def __init__(self, law: UnivariateDistribution) -> None:
        if law.batch_shape:
            raise ValueError(
                f"a sampler needs one law, got the batch shape {law.batch_shape}: index it first"
            )
        law._storage(None)
        if isinstance(law.rng, Generator):
            (child,) = law.rng.spawn(1)
        else:
            child = Generator(context_of(law.rng).place(0)[0], device="cpu")
        self._law, self._length = law._with_parameters({"rng": child}), _FIRST_BUFFER
        self._reversed: list[float] = []

    def __call__(self) -> float:
        """Return the next draw."""
        try:
            return self._reversed.pop()
        except IndexError:
            pass
        drawn = to_host(self._law.sample(self._length))[::-1].tolist()
        self._length = min(2 * self._length, _LONGEST_BUFFER)
        first: float = drawn.pop()
        self._reversed[:0] = drawn
        return first

    def __repr__(self) -> str:
        return f"{self._law!r}.sampler()"
