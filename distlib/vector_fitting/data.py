"""Takes in observations that are vectors, with their weights."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from distlib.core.arrays import Array, Shape, broadcast_named, is_on_gpu
from distlib.dispatch.devices import device_of
from distlib.dispatch.domains import require
from distlib.dispatch.intake import to_host
from distlib.dispatch.kernels import in_doubles
from distlib.dispatch.labels import Labels, axis_number, labels_of, matched, of_batch, without_axis
from distlib.fitting.intervals import OF, PROFILE, Intervals
from distlib.fitting.result import Fit
from distlib.fitting.targets import Target
from distlib.flat.arrays import is_array
from distlib.flat.chunks import computing_on, moved_to
from distlib.flat.reductions import first_greatest, reduced
from distlib.likelihood.arguments import frequencies, refuse_empty, with_mask
from distlib.likelihood.layout import laid_out
from distlib.multivariate.categorical import CategoricalDistribution
from distlib.parameters.parametrized import labelled
from distlib.parameters.tree import rebuilt
from distlib.vector_fitting.inference import Inference

# A plot shows at most this many observations.
_MOST_SHOWN = 5000
# The most numbers in one pass of a likelihood.
_BLOCK = 2**18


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
    labels: Labels
    totals: Array
    """Any number that was given for each vector."""
    rounding: float
    """The spacing at 1 of the type that the data came in, or 0 for whole numbers."""
    inference: Inference = Inference()
    """How the law that was fitted finds its intervals."""

    @property
    def is_quick(self) -> bool:
        """Whether a printed fit may wait for its intervals."""
        return self.inference.is_quick

    def intervals(self, fit: Fit[Any], confidence: float) -> Intervals:
        """Return those of the parameters."""
        return _settled(
            functools.partial(self.inference.intervals, fit), confidence, fit._estimates, fit._converged
        )

    def intervals_of(self, fit: Fit[Any], confidence: float, target: Target) -> Intervals:
        """Return those of a function of the law."""
        values, converged = (
            x.reshape(target.shape) for x in (target.values, np.ravel(fit._converged)[target.fits])
        )
        work = functools.partial(self.inference.intervals_of, fit, target=target)
        return _settled(work, confidence, {OF: values}, converged & ~np.isnan(values))

    def labels_with(self, fixed: Mapping[str, Any], ranks: Mapping[str, int]) -> Labels:
        """Return the labels of the fits, unless those of a parameter that is fixed for each one disagree."""
        own = without_axis(self.labels, self.axis, self.weights.ndim)
        return matched(own, *(labels_of(x, name, ranks[name]) for name, x in fixed.items()))

    @property
    def device(self) -> str:
        """Where the arrays are."""
        return device_of((self.x,)) or "cpu"

    def fetched(self, operand: Array) -> Array:
        """Return a float or an array as an array on the data's device."""
        return moved_to(self.device, operand) if is_array(operand) else self.xp.asarray(operand)

    def require(self, holds: Array, requirement: str, values: Array) -> None:
        """Refuse the first vector, or the first coordinate, that is kept and breaks a requirement."""
        dropped = self.weights == 0
        require(
            holds | (dropped if holds.ndim == dropped.ndim else dropped[..., None]), requirement, data=values
        )

    def kept(self, filler: Array) -> tuple[Array, Array]:
        """Return the vectors, with a filler for those dropped, and their shares of the weight.

        The observations come first in both, and the shares have a last axis of length one.
        """
        x, weights = (self.xp.moveaxis(x, self.axis, 0) for x in (self.x, self.weights[..., None]))
        return self.xp.where(weights > 0, x, filler), weights / self.xp.where(self.size > 0, self.size, 1.0)[
            ..., None
        ]

    def in_rows(self, places: Array) -> tuple[Array, Array]:
        """Return some fits on the host, as fits by coordinates by observations, and the observations' shares.

        A dropped observation is a copy of one that is kept.
        """
        index = np.unravel_index(places, self.size.shape or (1,))
        x, weights = (np.moveaxis(to_host(x), self.axis, -1) for x in (self.x, self.weights))
        x, weights = (np.ascontiguousarray((a if self.size.ndim else a[None])[index]) for a in (x, weights))
        kept = np.take_along_axis(x, weights.argmax(1)[:, None, None], 2)
        return np.where(weights[:, None] > 0, x, kept), weights / weights.sum(1, keepdims=True)

    def finished(self, fit: Fit[Any], advice: str = "") -> Fit[Any]:
        """Return the fit with NaN in place of whatever was found without a maximum or without data."""
        labels = self.labels if fit._kept_axis is not None else self.labels_with({}, {})
        fit.law = labelled(fit.law, labels)
        fit._converged = converged = fit._converged & (fit._size > 0)
        if converged.all():
            return fit

        def voided(x: Array) -> Array:
            return np.where(converged[(..., *[None] * (x.ndim - converged.ndim))], x, np.nan)

        fit._log_likelihood = voided(fit._log_likelihood)
        fit._estimates, fit._errors = (
            {name: voided(x) for name, x in named.items()} for named in (fit._estimates, fit._errors)
        )
        holds = converged if fit._kept_axis is None else np.expand_dims(converged, fit._kept_axis)

        def voided_row(x: Array, rank: int) -> Array:
            return (
                self.xp.where(self.fetched(holds[(..., *[None] * rank)]), self.fetched(x), np.nan)
                if rank
                else x
            )

        with computing_on(self.device):
            fit.law = labelled(rebuilt(fit.law, voided_row, validate=False), labels)
        return fit._warned(advice)

    def plot(self, fit: Fit[Any], axes: Any, label: str | None, confidence: float | None) -> Any:
        """Draw one fit's law over its observations, thinned or repeated as their weights ask."""
        if confidence is not None:
            raise ValueError("confidence needs a fit of a family on the line: see interval for this one")
        style: dict[str, Any] = {} if label is None else {"label": label}
        if fit._kept_axis is not None:
            # Vectors of counts with different sums have no law in common but that of one trial.
            return CategoricalDistribution(weights=to_host(fit.law.p).sum(axis=0)).plot(ax=axes, **style)
        index = np.unravel_index(fit._places, self.size.shape or (1,))[: self.size.ndim]
        x, weights = (np.moveaxis(to_host(x), self.axis, 0)[:, *index] for x in (self.x, self.weights))
        count = int(min(_MOST_SHOWN, max(np.count_nonzero(weights), weights.sum())))
        indices = np.searchsorted(weights.cumsum(), (np.arange(count) + 0.5) / count * weights.sum())
        axes = fit.law.plot(ax=axes, samples=x[indices], **style)
        if label is not None and (panel := np.ravel(axes)[-len(np.atleast_1d(axes))]).collections:
            panel.legend()
        return axes


@contextlib.contextmanager
def vector_data(
    data: Any,
    axis: int | str,
    weights: Any,
    fixed: Iterable[Array] = (),
    *,
    of_numbers: bool = False,
    n: Any = None,
) -> Iterator[VectorData]:
    """Check the arguments of a fit, and work on their device. A masked coordinate drops its vector.

    Data `of_numbers` have no axis of coordinates, and are given one of length one. A `fixed` array on a GPU
    takes the work there, as any other does. `n` has a number for each vector, as the weights do.
    """
    points, given = with_mask(data, "data"), {"weights": weights, "n": n}
    axis = axis_number(data, axis)
    labels = {"data": labels_of(data, "data", int(not of_numbers))}
    others = {name: with_mask(x, name) for name, x in given.items() if x is not None}
    if of_numbers:
        if not -points.ndim <= axis < points.ndim:
            raise ValueError(f"axis must be one of data's {points.ndim} axes, got {axis!r}")
        points, axis = points[..., None], axis % points.ndim
    shape: Shape = points.shape
    if len(shape) < 2 or not shape[-1]:
        raise ValueError(f"data must have an axis of observations and a last one of coordinates, got {shape}")
    axis = _checked_axis(axis, shape)
    for name, x in others.items():
        is_column = not of_numbers and x.ndim == points.ndim and x.shape[-1] == 1
        others[name], labels[name] = (
            x[..., 0] if is_column else x,
            of_batch(labels_of(given[name], name, is_column)),
        )
    others, whole = laid_out({"data": points[..., 0]} | others, labels, axis)
    weights = others.get("weights")
    vectors = broadcast_named([("the vectors of data", shape[:-1]), ("weights", np.shape(weights))])
    axis += len(vectors) + 1 - len(shape)
    operands = points if is_on_gpu(points) else np.ma.getdata(points), *filter(is_on_gpu, (weights, *fixed))
    with in_doubles(*operands) as (xp, (x, *_)):
        masks = [points.mask.any(axis=-1)] if np.ma.is_masked(points) else []
        weights = frequencies(weights, masks, device_of(operands) or "cpu")
        # Both are copied, since the fit keeps them, and the caller's may change.
        x = xp.broadcast_to(x.copy(), vectors + shape[-1:])
        weights = xp.broadcast_to(xp.array(1.0 if weights is None else weights, np.float64), vectors)
        size = xp.asarray(reduced("sum", weights, axis))
        require(size < np.inf, "the sum of the weights must be finite", weights=size)
        refuse_empty(weights, vectors)
        if not vectors[axis]:
            # One observation that is dropped spares every reduction an empty axis.
            vectors = (*vectors[:axis], 1, *vectors[axis + 1 :])
            x, weights = xp.zeros(vectors + shape[-1:]), xp.zeros(vectors)
        rounding = float(np.finfo(points.dtype).eps) if points.dtype.kind == "f" else 0.0
        taken = VectorData(xp, x, weights, axis, size, whole, others.get("n"), rounding)
        quoted = x[..., 0] if of_numbers else x
        taken.require(xp.isfinite(quoted), "data must be finite", quoted)
        yield taken


def mean_along_first(xp: Any, values: Array, shares: Array) -> Array:
    """Return the weighted mean over the observations, as `VectorData.kept` gives them."""
    # NumPy sums by pairs only along a contiguous axis, and a running sum loses digits.
    return reduced("sum", xp.ascontiguousarray(xp.moveaxis(values * shares, 0, -1)))


def mean_of(given: VectorData, x: Array, shares: Array) -> Array:
    """Average the differences from one observation, so that a constant coordinate stays exact."""
    xp = given.xp
    origin = xp.take_along_axis(x, xp.broadcast_to(first_greatest(shares, 0), x.shape[1:])[None], axis=0)[0]
    return origin + mean_along_first(xp, x - origin, shares)


def check_shapes(known: Mapping[str, Array], ranks: Mapping[str, int], batch: Shape, length: int) -> None:
    """Refuse a fixed number, vector or matrix that is neither one for all the fits nor one for each."""
    for name, value in known.items():
        event, shape = (length,) * ranks.get(name, 0), getattr(value, "shape", ())
        pairs = zip(shape[::-1], (batch + event)[::-1], strict=False)
        broadcasts = len(shape) <= len(batch + event) and all(own in (1, wanted) for own, wanted in pairs)
        if not broadcasts or (len(event) == 2 and shape[-2:] != event):
            for_each = f", or {batch + event} for one in each fit" if batch else ""
            raise ValueError(f"a fixed {name} must have the shape {event}{for_each}, got {shape}")


def in_one_row(value: Array, batch: Shape, event: Shape = ()) -> Array:
    """Return a fixed parameter on the host, with the fits along its first axis."""
    return np.broadcast_to(to_host(value), batch + event).reshape(-1, *event)


def in_blocks(work: Callable[[Array], Array], count: int, numbers: int) -> Array:
    """Give `work` the indices of a few problems at a time, which have so many numbers each."""
    step = max(_BLOCK // numbers, 1)
    return np.concatenate([work(rows) for rows in np.split(np.arange(count), range(step, count, step))])


def _settled(
    work: Callable[[float], Intervals], confidence: float, estimates: Mapping[str, Array], is_wanted: Array
) -> Intervals:
    """Return intervals that hold their estimates, with a reason only if one that is wanted is NaN."""
    if not (confidence > 0 and is_wanted.any() and estimates):
        points = {name: np.where(confidence >= 0, x, np.nan) for name, x in estimates.items()}
        return Intervals({name: (x, x) for name, x in points.items()}, PROFILE)
    with computing_on("cpu"):
        found = work(min(confidence, 1 - 2**-53))
    ends = {
        name: (np.minimum(found.ends[name][0], x), np.maximum(found.ends[name][1], x))
        for name, x in estimates.items()
    }
    is_lost = any(np.isnan(np.asarray(end)[is_wanted]).any() for pair in ends.values() for end in pair)
    return Intervals(ends, found.method, found.reason if is_lost else "")


def _checked_axis(axis: int, shape: Shape) -> int:
    if not -len(shape) <= axis < len(shape) - 1 or axis == -1:
        raise ValueError(
            f"axis must be one of data's {shape} but the last, which holds coordinates, got {axis}"
        )
    return axis % len(shape)
