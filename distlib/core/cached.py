"""An attribute that is computed on first use."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

T = TypeVar("T")


class cached(Generic[T]):
    """Like `functools.cached_property`, without its lock, so two threads may both compute the value.

    Python 3.11 has one lock for all instances. A child that is forked while it is held hangs, and so does a
    computation that waits for another thread's.
    """

    def __init__(self, compute: Callable[[Any], T]) -> None:
        self._compute, self.__doc__ = compute, compute.__doc__

    def __get__(self, instance: Any, owner: type | None = None) -> T:
        if instance is None:
            return self  # type: ignore[return-value]
        value = self._compute(instance)
        # An object that held itself would keep its arrays until the collector's next full pass.
        kept: T = value if value is instance else vars(instance).setdefault(self._compute.__name__, value)
        return kept
