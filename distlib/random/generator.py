"""The generator: a key, and a position in the stream that it defines."""

from __future__ import annotations

import functools
import os
import threading
from collections.abc import Mapping, Sequence
from typing import Any, Self, SupportsIndex, TypeAlias, cast

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from distlib._native import Positions
from distlib.core.backend import Key, Placement
from distlib.core.cached import cached
from distlib.core.tracing import untraced
from distlib.random.base import GeneratorBase
from distlib.random.batch import GeneratorBatch
from distlib.random.children import child_key
from distlib.random.state import (
    STREAM_VERSION,
    State,
    check_stream_version,
    key_of,
    on_device_or_cpu,
    own_copy,
    whole_number,
)

Seed: TypeAlias = "int | np.integer[Any] | Sequence[int] | np.ndarray[Any, Any] | np.random.SeedSequence"

# One lock for all generators, held to count children. Unlike one each, it can be carried across fork.
_lock = threading.RLock()
os.register_at_fork(before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release)


class Generator(GeneratorBase):
    """A stream of random numbers that is the same on every device and for any number of threads.

    Each element that a distribution draws takes the next position. Threads may share a generator.
    A copy repeats the stream of its original, so use `child` or `spawn` for independent ones.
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

    # Whether `child` gave the key, which then does not follow from the seeds.
    _is_child = False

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
        super().__init__(device, threads)

    @property
    def stream_version(self) -> int:
        """The version of the sampling algorithms."""
        return STREAM_VERSION

    @property
    def state(self) -> dict[str, Any]:
        """Plain JSON values from which `from_state` continues, without the device and the threads."""
        return State(self._seeds, self._key, self.position, self._spawn_count, self._is_child).to_json()

    @classmethod
    def from_state(
        cls, state: Mapping[str, Any], *, device: str = "auto", threads: int | None = None
    ) -> Self:
        """Return a generator that continues from a saved `state`.

        Parameters
        ----------
        state : dict
            What `state` gave. That of a `batch` gives a batch.
        device, threads : optional
            As for `Generator`.

        Raises
        ------
        ValueError
            If the state is damaged, or of an unknown stream version.
        """
        if isinstance(state, Mapping) and "seeds" in state:
            return GeneratorBatch.from_state(state, device=device, threads=threads)  # type: ignore[return-value]
        return cls._continued(State.from_json(state), device, threads)

    @staticmethod
    def batch(seeds: ArrayLike, *, device: str = "auto", threads: int | None = None) -> GeneratorBatch:
        """Return an array of generators. Block ``i`` of a sample is what ``Generator(seeds[i])`` would draw.

        Parameters
        ----------
        seeds : array_like of int
            A seed for each. A sample's shape begins with theirs.
        device, threads : optional
            As for `Generator`.
        """
        return GeneratorBatch(seeds, device=device, threads=threads)

    @classmethod
    def _continued(cls, state: State, device: str, threads: int | None) -> Self:
        generator = cls(state.seeds, device=device, threads=threads)
        generator._key, generator._positions = state.key, Positions(*state.key)
        generator._positions.take(state.position)
        generator._spawn_count, generator._is_child = state.spawn_count, state.is_child
        return generator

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

    @untraced
    def child(self, *labels: str | SupportsIndex) -> Self:
        """Return the independent generator that has these labels, at position 0. This one does not change.

        Parameters
        ----------
        *labels : str or int
            A path, so ``child("a", 1)`` is ``child("a").child(1)``. The same labels always give the same
            stream, whatever this generator has drawn or spawned. Integers are below 2**64 in size.

        Examples
        --------
        >>> rng = Generator(42)
        >>> rng.child("agent", 7).state == rng.advance(5).child("agent", 7).state
        True
        """
        key = child_key(self._key, labels)
        return self._child_with(key, Positions(*key))

    def _child_with(self, key: Key, positions: Positions) -> Self:
        # The constructor would spend most of the time on seeds, which few children need.
        child = object.__new__(type(self))
        vars(child).update(vars(self), _key=key, _positions=positions, _spawn_count=0, _is_child=True)
        vars(child).pop("_seeds", None)
        return child

    @cached
    def _seeds(self) -> np.random.SeedSequence:
        """What `spawn` starts from. The constructor sets it, so this is a child's."""
        return np.random.SeedSequence(list(self._key))

    @untraced
    def permutation(self, n: SupportsIndex | ArrayLike) -> NDArray[Any]:
        """Return items in a random order, with every order equally likely. It takes a position for each.

        Parameters
        ----------
        n : int or array_like
            The items: those of ``range(n)``, or those along an array's first axis, which is not changed.

        Returns
        -------
        array
            Integers are int64, on the generator's device. An array's items stay on their own device.

        Examples
        --------
        >>> sorted(Generator(42).permutation(["b", "c", "a"]).tolist())
        ['a', 'b', 'c']
        """
        from distlib.multivariate.choices import permutation

        return cast("NDArray[Any]", permutation(self, n))

    @untraced
    def choice(
        self,
        n: SupportsIndex | ArrayLike,
        size: SupportsIndex | Sequence[SupportsIndex] | None = None,
        *,
        replace: bool = True,
        weights: ArrayLike | None = None,
    ) -> Any:
        """Return items that are chosen at random, in the order in which they were drawn.

        It takes a position for each draw, or with weights and no replacement one for each weight.

        Parameters
        ----------
        n : int or array_like
            The items, as for `permutation`. There may be up to 2**53.
        size : int or tuple of int, optional
            The shape of the draws. By default there is one, without an axis.
        replace : bool
            If False, each draw is from the items that are left.
        weights : array_like, optional
            In proportion to the items' probabilities, along the last axis. An item of weight 0 is never
            chosen. Any other axes are a batch of rows, each of which makes its own choices.

        Returns
        -------
        array or item
            Its axes are those of the batch, those of `size`, and then any that one item has.

        Raises
        ------
        ValueError
            If there are too few items, or too few with a weight above 0.

        Examples
        --------
        >>> sorted(Generator(42).choice(4, 2, replace=False, weights=[0, 5, 0, 1]).tolist())
        [1, 3]
        """
        from distlib.multivariate.choices import choice

        return choice(self, n, size, replace, weights)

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

    def __setstate__(self, saved: dict[str, Any]) -> None:
        state = State.from_json(saved["state"], trusted=True)
        restored = on_device_or_cpu(lambda at: self._continued(state, at, saved["threads"]), saved["device"])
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
