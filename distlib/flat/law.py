"""What the numerical methods may ask of a univariate law."""

from typing import ClassVar, Protocol, TypeAlias

from distlib.core.arrays import Array, Shape
from distlib.flat.scaled import Scaled, Tail

Ends: TypeAlias = tuple[Array, Array]
"""The ends of an interval. It is empty where the first is above the second."""


class FlatLaw(Protocol):
    """A law's primitives, which take and give flat values. `distlib.model.primitives` describes each."""

    _is_discrete: ClassVar[bool]

    @property
    def validate(self) -> bool:
        """Whether the parameters were checked."""

    @property
    def batch_shape(self) -> Shape:
        """The shape that the parameters broadcast to."""

    @property
    def _is_host_only(self) -> bool: ...
    @property
    def _has_arrays(self) -> bool: ...
    def _density(self, x: Array) -> Scaled: ...
    def _tail(self, x: Array) -> Tail: ...
    def _side(self, x: Array, upper: Array) -> Scaled: ...
    def _interval(self, x0: Array, x1: Array) -> Scaled: ...
    def _quantile(self, level: Tail) -> Array: ...
    def _support(self) -> Ends: ...
    def _support_intervals(self) -> list[Ends]: ...
    def log_density(self, x: Array) -> Array:
        """Return the logarithm of the density, with all its digits where a mass is near one."""
