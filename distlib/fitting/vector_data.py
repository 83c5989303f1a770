"""Takes in observations that are vectors, with their weights."""

from __future__ import annotations

import contextlib
import operator
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from distlib.core.arrays import Array, Shape, at_index, broadcast_named, is_on_gpu
from distlib.dispatch.devices import device_of
from distlib.dispatch.domains import NOT_NEGATIVE, require
from distlib.dispatch.intake import as_operand, to_host
from distlib.dispatch.kernels import in_doubles
from distlib.flat.arrays import is_array
from distlib.flat.pieces import moved_to
from distlib.flat.reductions import reduced

# A plot shows at most this many observations.
_MOST_SHOWN = 5000


class VectorData(NamedTuple):
    """Float64 arrays on one device. Observations keep their axis, so that errors give the user's index."""

    xp: Any
    x: Array
    """The coordinates are on the last axis. A dropped observation may hold anything."""
    weights: Array
    """One for each vector of `x`; zero where it is dropped."""
    axis: int
    size: Array
    """The sum of each fit's weights."""

    @property
    def device(self) -> str:
        """Where the arrays are."""
        return device_of((self.x,)) or "cpu"

    def fetched(self, operand: Array) -> Array:
        """Return a float or an array as an array on the data's device."""
        return moved_to(self.device, operand) if is_array(operand) else self.xp.asarray(operand)

    def require(self, holds: Array, rule: str, values: Array) -> None:
        """Refuse the first vector, or the first coordinate, that is kept and breaks a rule."""
        dropped = self.weights == 0
        require(holds | (dropped if holds.ndim == dropped.ndim else dropped[..., None]), rule, data=values)

    def kept(self, filler: Array) -> tuple[Array, Array]:
        """Return the vectors, with a filler for those dropped, and their shares of the weight.

        The observations come first in both, and the shares have a last axis of length one.
        """
        x, weights = (self.xp.moveaxis(x, self.axis, 0) for x in (self.x, self.weights[..., None]))
        return self.xp.where(weights > 0, x, filler), weights / self.size[..., None]

    def plot(self, fit: Any, place: int, axes: Any) -> Any:
        """Draw one fit's law over its observations, thinned or repeated as their weights ask."""
        index = np.unravel_index(place, self.size.shape or (1,))[: self.size.ndim]
        x, weights = (np.moveaxis(to_host(x), self.axis, 0)[:, *index] for x in (self.x, self.weights))
        count = int(min(_MOST_SHOWN, max(np.count_nonzero(weights), weights.sum())))
        rows = np.searchsorted(weights.cumsum(), (np.arange(count) + 0.5) / count * weights.sum())
        return fit.law.plot(ax=axes, samples=x[rows])


@contextlib.contextmanager
def vector_data(
    data: Any, axis: int, weights: Any, fixed: Iterable[Array] = (), *, of_numbers: bool = False
) -> Iterator[VectorData]:
    """Check the arguments of a fit, and work on their device. A masked coordinate drops its vector.

    Data `of_numbers` have no axis of coordinates, and are given one of length one. A `fixed` array on a GPU
    takes the work there, as any other does.
    """
    masked = np.ma.getmaskarray(data) if isinstance(data, np.ma.MaskedArray) else None
    points = as_operand(data, "data")
    if of_numbers:
        if not -(rank := getattr(points, "ndim", 0)) <= axis < rank:
            raise ValueError(f"axis must be one of data's {rank} axes, got {axis!r}")
        points, masked, axis = points[..., None], None if masked is None else masked[..., None], axis % rank
    shape: Shape = getattr(points, "shape", ())
    if len(shape) < 2 or not shape[-1]:
        raise ValueError(f"data must have an axis of observations and a last one of coordinates, got {shape}")
    axis = _checked_axis(axis, shape)
    frequencies = _frequencies(weights, None if of_numbers else len(shape))
    vectors = broadcast_named([("the vectors of data", shape[:-1]), ("weights", np.shape(frequencies))])
    axis += len(vectors) + 1 - len(shape)
    is_kept = 1.0 if masked is None else ~masked.any(axis=-1)
    operands = points, frequencies, is_kept, *filter(is_on_gpu, fixed)
    with in_doubles(*operands) as (xp, (x, frequencies, is_kept, *_)):
        x, frequencies = (
            xp.broadcast_to(x, vectors + shape[-1:]),
            xp.broadcast_to(frequencies * is_kept, vectors),
        )
        size = xp.asarray(reduced("sum", frequencies, axis))
        require(size < np.inf, "the sum of the weights must be finite", weights=size)
        if (empty := np.argwhere(to_host(size) == 0)).shape[0]:
            raise ValueError(
                f"data must have an observation that is kept, got none{at_index(tuple(empty[0].tolist()))}"
            )
        taken = VectorData(xp, x, frequencies, axis, size)
        quoted = x[..., 0] if of_numbers else x
        taken.require(xp.isfinite(quoted), "data must be finite", quoted)
        yield taken


def _checked_axis(axis: int, shape: Shape) -> int:
    try:
        index = operator.index(axis)
    except TypeError:
        raise TypeError(f"axis must be an integer, got {axis!r}") from None
    if not -len(shape) <= index < len(shape) - 1 or index == -1:
        raise ValueError(
            f"axis must be one of data's {shape} but the last, which holds coordinates, got {axis}"
        )
    return index % len(shape)


def _frequencies(weights: Any, rank: int | None) -> Array:
    """Return weights that broadcast against the vectors. At this rank, a last axis of one is dropped."""
    if weights is None:
        return 1.0
    given = weights.filled(0) if isinstance(weights, np.ma.MaskedArray) else weights
    NOT_NEGATIVE.check("weights", operand := as_operand(given, "weights"), given)
    has_last = getattr(operand, "ndim", 0) == rank and operand.shape[-1] == 1
    return operand[..., 0] if has_last else operand
