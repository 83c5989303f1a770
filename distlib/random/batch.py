"""An array of generators, which one call draws from together."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from distlib._native import Positions
from distlib.core.arrays import Array, Shape, at_index
from distlib.core.backend import Placement
from distlib.core.placement import strides_of
from distlib.core.tracing import untraced
from distlib.dispatch.intake import as_array, to_host
from distlib.random.base import GeneratorBase
from distlib.random.state import (
    POSITION_LIMIT,
    STREAM_VERSION,
    are_digits,
    fields_of,
    key_of,
    on_device_or_cpu,
    whole_number,
    within,
)


class GeneratorBatch(GeneratorBase):
    """An array of generators, as `Generator.batch` gives it.

    A sample's shape begins with this one's, and block ``i`` is what ``Generator(seeds[i])`` would draw alone.
    The blocks are of one size, so the generators move together and have one `position`.

    Parameters
    ----------
    seeds : array_like of int
        A seed for each generator.
    device, threads : optional
        As for `Generator`.
    """

    @untraced
    def __init__(self, seeds: ArrayLike, *, device: str = "auto", threads: int | None = None) -> None:
        super().__init__(device, threads)
        self._shape, self._seeds = _shape_and_numbers(seeds)
        keys = [key_of(np.random.SeedSequence(seed)) for seed in self._seeds]
        self._keys = np.array(keys, np.uint32).reshape(*self._shape, 3)
        self._keys.flags.writeable = False
        # Only its count is used.
        self._positions = Positions(0, 0, 0)

    @property
    def shape(self) -> Shape:
        """The shape of the seeds."""
        return self._shape

    @property
    def state(self) -> dict[str, Any]:
        """Plain JSON values from which `from_state` continues, without the device and the threads."""
        return {
            "stream_version": STREAM_VERSION,
            "shape": list(self._shape),
            "seeds": list(map(str, self._seeds)),
            "position": self.position,
        }

    @classmethod
    def from_state(
        cls, state: Mapping[str, Any], *, device: str = "auto", threads: int | None = None
    ) -> Self:
        """Return generators that continue from a saved `state`. `Generator.from_state` does the same.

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
        field = fields_of(state)
        seeds = list(map(int, field("seeds", are_digits)))

        def holds_them(shape: Any) -> bool:
            is_shape = isinstance(shape, list) and all(map(within(0, POSITION_LIMIT), shape))
            return is_shape and math.prod(shape) == len(seeds)

        shaped = np.array(seeds, object).reshape(field("shape", holds_them))
        return cls(shaped, device=device, threads=threads).advance(
            field("position", within(0, POSITION_LIMIT))
        )

    def __repr__(self) -> str:
        return f"GeneratorBatch(shape={self._shape}, position={self.position}, device={self._device!r})"

    def __setstate__(self, saved: dict[str, Any]) -> None:
        def restored(device: str) -> GeneratorBatch:
            return self.from_state(saved["state"], device=device, threads=saved["threads"])

        vars(self).update(vars(on_device_or_cpu(restored, saved["device"])))

    def _widened(self, shape: Shape, name: str) -> Shape:
        """Return a shape with its first axes broadcast against the generators'."""
        own = self._shape + (1,) * (len(shape) - len(self._shape))
        try:
            return np.broadcast_shapes(own, shape)
        except ValueError:
            raise ValueError(
                f"the shape of {name} must begin with that of the generators, {self._shape}, got {shape}"
            ) from None

    def _keys_for(self, shape: Shape) -> Array:
        """Return the keys, with an axis for each of a sample's."""
        if shape[: len(self._shape)] != self._shape:
            raise ValueError(f"shape must begin with that of the generators, {self._shape}, got {shape}")
        return self._keys.reshape(*self._shape, *[1] * (len(shape) - len(self._shape)), 3)

    def _placer(self, shape: Shape) -> Callable[[int], Placement]:
        """Return what takes the positions of a sample of this shape."""
        keys, block = self._keys_for(shape), shape[len(self._shape) :]
        strides = (0,) * len(self._shape) + strides_of(block)
        return lambda _: (keys, self._positions.take(math.prod(block)), strides)


def _shape_and_numbers(seeds: Any) -> tuple[Shape, list[int]]:
    # NumPy would make floats of a list that has both small integers and those from 2**63 on.
    array = np.array(seeds, object) if isinstance(seeds, list | tuple) else to_host(as_array(seeds, "seeds"))
    numbers = array.ravel().tolist()
    if not all(type(number) is int and number >= 0 for number in numbers):
        placed = zip(numbers, np.ndindex(array.shape), strict=True)
        numbers = [whole_number(number, f"seeds{at_index(index)}") for number, index in placed]
    return array.shape, numbers
