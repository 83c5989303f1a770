"""The key of a generator's child. docs/stream.md states the derivation, which is frozen."""

import operator
import reprlib
import struct
from collections.abc import Sequence
from typing import Any

import numpy as np

from distlib._native import numbered_child
from distlib.core.backend import Key


def child_key(key: Key, labels: Sequence[Any]) -> Key:
    """Return the key at the end of a path of labels, or raise an error that names a bad one."""
    if not labels:
        raise TypeError("child() needs at least one label: a string or an integer")
    for index, label in enumerate(labels):
        key = _by_name(key, label) if isinstance(label, str) else _by_number(key, _number(label, index))
    return key


def _number(label: Any, index: int) -> int:
    try:
        # A tensor of one element would pass for an integer, whatever its shape.
        number = None if isinstance(label, bool | np.bool_) or np.iterable(label) else operator.index(label)
    except TypeError:
        number = None
    if number is None:
        raise TypeError(f"labels must be strings or integers, got {reprlib.repr(label)} at index {index}")
    if abs(number) >> 64:
        raise ValueError(
            f"labels must be below 2**64 in size, got {reprlib.repr(number)} at index {index}: "
            "pass a longer one as a string"
        )
    return number


def _by_name(key: Key, name: str) -> Key:
    import hashlib  # Not at import, since it loads OpenSSL.

    message = struct.pack("<3I", *key) + name.encode("utf-8", "surrogatepass")
    return struct.unpack("<3I", hashlib.blake2s(message, digest_size=12, person=b"child").digest())


def _by_number(key: Key, number: int) -> Key:
    k0, k1, k2 = key
    return numbered_child(k0, k1, k2, abs(number), number < 0)
