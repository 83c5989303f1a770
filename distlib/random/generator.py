"""The generator: a key, and a position in the stream that it defines."""

from __future__ import annotations

import functools
import os
import threading
import warnings
from collections.abc import Mapping, Sequence
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

from distlib._native import Positions
from distlib.core.backend import Placement
from distlib.core.tracing import untraced
from distlib.cpu.backend import default_threads
from distlib.dispatch.devices import backend_for, parse_device
from distlib.random.state import (
    STREAM_VERSION,
    State,
    check_stream_version,
    key_of,
    own_copy,
    whole_number,
)

Seed: TypeAlias = "int | np.integer[Any] | Sequence[int] | np.ndarray[Any, Any] | np.random.SeedSequence"

# One lock for all generators, held to count children. Unlike one each, it can be carried across fork.
_lock = threading.RLock()
os.register_at_fork(before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release)


class Generator:
    """A stream of random numbers that is the same on every device and for any number of threads.

    Each element that a distribution draws takes the next position. Threads may share a generator.
    A copy repeats the stream of its original, so use `spawn` for independent ones.
    ``numpy.random.default_rng`` takes a generator, and gets a fresh, reproducible stream each time.

    Parameters
    ----------
    seed : int, sequence of int or numpy.random.SeedSequence, optional
        By default, fresh entropy from the operating system.
    device : {"auto", "cpu", "cuda", "cuda:N"}
        Where samples are computed. ``"auto"`` follows ``out`` or parameters that are on a GPU, else
        ``DISTLIB_DEVICE``, else takes a usable GPU, else the CPU. ``"gpu"`` means ``"cuda"``.
    threads : int, optional
        The most CPU threads that a call uses. By default ``DISTLIB_NUM_THREADS``, else the cores that the
        process may use.
    stream_version : int
        The version of the sampling algorithms. There is only version 1.

    Raises
    ------
    RuntimeError
        If `device` names a GPU that cannot be had.

    Examples
    --------
    >>> rng = Generator(42, device="cpu")
    >>> rng.advance(10).position
    10
    """

    @untraced
    def __init__(
        self,
        seed: Seed | None = None,
        *,
        device: str = "auto",
        threads: int | None = None,
        stream_version: int = 1,
    ) -> None:
        check_stream_version(stream_version)
        _register_with_numpy()
        self._seeds = _seed_sequence(seed)
        self._key = key_of(self._seeds)
        self._positions = Positions(*self._key)
        self._spawn_count = self._seeds.n_children_spawned
        self._threads = None if threads is None else whole_number(threads, "threads", least=1)
        self._device = parse_device(device)
        if self._device.startswith("cuda"):
            backend_for(self._device)

    @property
    def device(self) -> str:
        """The device that was asked for: ``"auto"``, ``"cpu"``, ``"cuda"`` or ``"cuda:N"``."""
        return self._device

    @property
    def threads(self) -> int:
        """The most CPU threads that a call uses."""
        return self._threads or default_threads()

    @property
    def stream_version(self) -> int:
        """The version of the sampling algorithms."""
        return STREAM_VERSION

    @property
    def position(self) -> int:
        """The number of elements drawn or skipped so far."""
        return self._positions.next

    @property
    def state(self) -> dict[str, Any]:
        """Plain JSON values from which `from_state` continues, without the device and the threads."""
        return State(self._seeds, self._key, self.position, self._spawn_count).to_json()

    @classmethod
    def from_state(
        cls, state: Mapping[str, Any], *, device: str = "auto", threads: int | None = None
    ) -> Self:
        """Return a generator that continues from a saved `state`.

        Parameters
        ----------
        state : dict
            What `state` gave.
        device, threads : optional
            As for `Generator`.

        Raises
        ------
        ValueError
            If the state is damaged, or of an unknown stream version.
        """
        return cls._continued(State.from_json(state), device, threads)

    @classmethod
    def _continued(cls, state: State, device: str, threads: int | None) -> Self:
        generator = cls(state.seeds, device=device, threads=threads)
        generator._key, generator._positions = state.key, Positions(*state.key)
        generator._positions.take(state.position)
        generator._spawn_count = state.spawn_count
        return generator

    def advance(self, count: int) -> Self:
        """Skip positions as if that many elements had been drawn, in constant time.

        Parameters
        ----------
        count : int
            At least 0.

        Returns
        -------
        Generator
            This generator.
        """
        self._reserve(whole_number(count, "count"))
        return self

    def spawn(self, count: int) -> list[Self]:
        """Return new generators, independent of this one, of each other and of earlier children.

        Parameters
        ----------
        count : int
            How many. They have this generator's device and threads, and do not depend on its position.
        """
        count = whole_number(count, "count")
        with _lock:
            first = self._spawn_count
            self._spawn_count += count
        parent = self._seeds
        return [
            type(self)(
                np.random.SeedSequence(
                    parent.entropy, spawn_key=(*parent.spawn_key, child), pool_size=parent.pool_size
                ),
                device=self._device,
                threads=self._threads,
            )
            for child in range(first, first + count)
        ]

    def generate_state(self, n_words: int, dtype: DTypeLike = np.uint32) -> NDArray[Any]:
        """Return words that seed one of NumPy's bit generators. Each call spawns a child and takes its words.

        Parameters
        ----------
        n_words : int
            How many.
        dtype : {numpy.uint32, numpy.uint64}
            Their type.
        """
        # Asking this generator's own seeds first refuses bad arguments before a child is used up.
        self._seeds.generate_state(n_words, dtype)  # type: ignore[arg-type]
        return self.spawn(1)[0]._seeds.generate_state(n_words, dtype)  # type: ignore[arg-type]

    def __repr__(self) -> str:
        return f"Generator(position={self.position}, device={self._device!r})"

    def __getstate__(self) -> dict[str, Any]:
        return {"state": self.state, "device": self._device, "threads": self._threads}

    def __setstate__(self, saved: dict[str, Any]) -> None:
        state = State.from_json(saved["state"], trusted=True)
        try:
            restored = self._continued(state, saved["device"], saved["threads"])
        except RuntimeError as error:
            message = f"this generator from {saved['device']!r} will give its numbers on the CPU: {error}"
            warnings.warn(message, RuntimeWarning, stacklevel=2)
            restored = self._continued(state, "cpu", saved["threads"])
        vars(self).update(vars(restored))

    def _reserve(self, count: int) -> Placement:
        return self._key, self._positions.take(count), None


@functools.cache
def _register_with_numpy() -> None:
    # Not at import, since numpy.random is slow to load.
    np.random.bit_generator.ISpawnableSeedSequence.register(Generator)


def _seed_sequence(seed: Any) -> np.random.SeedSequence:
    if isinstance(seed, np.random.SeedSequence):
        return own_copy(seed)
    if seed is None:
        return np.random.SeedSequence()
    if isinstance(seed, str | bytes) or not np.iterable(seed):
        return np.random.SeedSequence(whole_number(seed, "seed"))
    return np.random.SeedSequence([whole_number(word, f"seed[{i}]") for i, word in enumerate(seed)])
