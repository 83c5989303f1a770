"""A generator's key, and its state as plain JSON values."""

import operator
import reprlib
import warnings
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, TypeVar

import numpy as np

from distlib.core.backend import Key

STREAM_VERSION = 1
POSITION_LIMIT = 2**64 - 1
# Mixing a pool takes time in the square of its size, so a damaged one could take for ever.
_POOL_LIMIT = 2**17

T = TypeVar("T")


def whole_number(value: Any, name: str, least: int = 0) -> int:
    """Return an integer of any type as an int, or raise an error that names it."""
    if isinstance(value, bool) or not hasattr(value, "__index__"):
        raise TypeError(f"{name} must be an integer, got {value!r}")
    if (number := operator.index(value)) < least:
        raise ValueError(f"{name} must be at least {least}, got {number}")
    return number


def check_stream_version(version: object) -> None:
    """Raise ValueError for a stream that this release cannot produce."""
    if isinstance(version, bool | float) or version != STREAM_VERSION:
        raise ValueError(
            f"stream_version {version!r} is unknown: this release has only version {STREAM_VERSION}"
        )


def key_of(seeds: "np.random.SeedSequence") -> Key:
    """Return the three words of key."""
    return tuple(seeds.generate_state(3).tolist())


class State(NamedTuple):
    """All that decides a generator's future draws and children."""

    seeds: "np.random.SeedSequence"
    key: Key
    position: int
    spawn_count: int
    is_child: bool = False
    """Whether the key came from labels. The entropy is then the key itself."""

    def to_json(self) -> dict[str, Any]:
        """Return the state. Large numbers are strings, which JSON readers that use doubles cannot round."""
        return {
            "stream_version": STREAM_VERSION,
            "entropy": [str(word) for word in _flattened(self.seeds.entropy)],
            "spawn_key": [str(word) for word in _flattened(self.seeds.spawn_key)],
            "pool_size": int(self.seeds.pool_size),
            "key": list(self.key),
            "position": self.position,
            "spawn_count": self.spawn_count,
        } | ({"is_child": True} if self.is_child else {})

    @classmethod
    def from_json(cls, state: Mapping[str, Any], *, trusted: bool = False) -> "State":
        """Read what `to_json` wrote, or raise ValueError with the name of the damaged field.

        A pickle is `trusted`. One whose generator shared its entropy with an array that the user then changed
        has the right key, though that does not follow from the entropy.
        """
        field = fields_of(state)
        seeds = np.random.SeedSequence(
            list(map(int, field("entropy", are_digits))),
            spawn_key=tuple(map(int, field("spawn_key", are_digits))),
            pool_size=field("pool_size", within(4, POSITION_LIMIT if trusted else _POOL_LIMIT)),
        )
        key = tuple(field("key", lambda key: isinstance(key, list)))
        is_child = "is_child" in state and field("is_child", lambda value: value is True)
        expected = tuple(_flattened(seeds.entropy)) if is_child else key_of(seeds)
        if (key != expected or len(key) != 3 or max(expected) >> 32) and not trusted:
            raise ValueError(
                "the state is damaged: its key does not follow from its entropy, spawn_key and pool_size"
            )
        return cls(
            seeds,
            key if trusted else expected,
            field("position", within(0, POSITION_LIMIT)),
            field("spawn_count", within(0, POSITION_LIMIT)),
            is_child,
        )


def fields_of(state: Mapping[str, Any]) -> Callable[[str, Callable[[Any], bool]], Any]:
    """Check a state's version, and return what reads a field, given its name and a test of its value."""
    if not isinstance(state, Mapping):
        raise TypeError(f"state must be the dict that Generator.state gave, got {state!r}")

    def field(name: str, is_sound: Callable[[Any], bool]) -> Any:
        if name not in state:
            raise ValueError(f"the state is damaged: it has no {name}")
        if not is_sound(state[name]):
            raise ValueError(f"the state is damaged: its {name} is {reprlib.repr(state[name])}")
        return state[name]

    check_stream_version(field("stream_version", lambda _: True))
    return field


def within(low: int, high: int) -> Callable[[Any], bool]:
    """Return the test for an int from `low` to `high`."""
    return lambda value: type(value) is int and low <= value <= high


def are_digits(words: Any) -> bool:
    """Return whether this is a list of whole numbers, written as strings."""
    return isinstance(words, list) and all(isinstance(word, str) and word.isdecimal() for word in words)


def on_device_or_cpu(restore: Callable[[str], T], device: str) -> T:
    """Restore a pickled generator on its device, or with a warning on the CPU if that cannot be had."""
    try:
        return restore(device)
    except RuntimeError as error:
        message = f"this generator from {device!r} will give its numbers on the CPU: {error}"
        warnings.warn(message, RuntimeWarning, stacklevel=3)
        return restore("cpu")


def own_copy(seeds: "np.random.SeedSequence") -> "np.random.SeedSequence":
    """Return an equal seed sequence that shares no list or array with this one."""
    words = {"entropy": _flattened(seeds.entropy), "spawn_key": _flattened(seeds.spawn_key)}
    return np.random.SeedSequence(**seeds.state | words)  # type: ignore[arg-type]


def _flattened(entropy: Any) -> list[int]:
    if isinstance(entropy, str):
        return [int(entropy, 16 if entropy.startswith("0x") else 10)]
    return [word for part in entropy for word in _flattened(part)] if np.iterable(entropy) else [int(entropy)]
