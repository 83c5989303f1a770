"""Fits to resampled observations.

A resample is a weight for each row: the number of times that it was drawn. So all that belongs to a row stays
with it, and nothing is copied.
"""

from __future__ import annotations

import functools
import inspect
import math
from typing import Any

import numpy as np

from distlib.checking.replicates import checked_count, stream_for
from distlib.core.arrays import GREATEST_COUNT, Array, is_lazy, is_on_gpu, is_sparse
from distlib.dispatch.intake import to_host
from distlib.dispatch.labels import Labels
from distlib.fitting.result import Fit, on_device
from distlib.fitting.source import Source
from distlib.fitting.univariate import result_of
from distlib.flat.chunks import computing_on
from distlib.likelihood.arguments import Arguments, frequencies
from distlib.multivariate.multinomial import MultinomialDistribution
from distlib.random.generator import Generator
from distlib.search.batches import joined, progress_bar, solved
from distlib.search.verdict import Solution

# The observations that are resampled at once, and the numbers in all the resamples of a fit of vectors.
_BLOCK, _MOST_COORDINATES = 2**21, 2**27


def bootstrap(fit: Fit[Any], count: int, rng: Any, progress: bool) -> Fit[Any]:
    """Do the work of `Fit.bootstrap`."""
    source, places = fit._data_for("bootstrap"), fit._places.reshape(-1)
    count = checked_count(count, places.size)
    with progress_bar(progress, count * places.size) as advance:
        if not isinstance(source, Source):
            result = _of_vectors(fit, source, count, rng)
            advance(result._size.size)
            return result
        given = _repeated(fit, source, count)
        stream = stream_for(fit, rng)
        resamples = functools.partial(_resamples, source, places, stream)
        # Those of one fit come together, so that its data are read as seldom as can be.
        order = np.arange(count * places.size).reshape(count, -1).T.reshape(-1)
        step = max(_BLOCK // max(source.length, 1), 1)
        solutions = [Solution.of_nothing((0,), source.found.values.shape[-1])]
        for start in range(0, order.size, step):
            solutions.append(
                solved(source.model, resamples(order[start : start + step]), stream._threads, False)
            )
            advance(solutions[-1].size.size)
    found = Solution(
        *(np.moveaxis(x, len(fit.batch_shape), 0) for x in joined(solutions, (*fit.batch_shape, count)))
    )
    with computing_on("cpu"):
        result = result_of(source.model, given, found, fit._outline.rng)
    result._source, result._device = result._source._replace(made=resamples), fit._device
    return result


def _resamples(source: Source, places: Array, stream: Generator, indices: Array) -> Arguments:
    """Return the arrays of some fits of the bootstrap, by their indices in C order."""
    numbers, own = indices // places.size, places[indices % places.size]
    given = source.arguments(own[:1] if (own == own[0]).all() else own)
    with computing_on("cpu"):
        weights, masks = given.arrays.get("weights"), map(np.ma.getmask, given.everything)
        weights = frequencies(to_host(weights) if is_on_gpu(weights) else weights, masks, "cpu")
    weights = np.ones((1, 1)) if weights is None else weights
    weights = np.broadcast_to(weights, np.broadcast_shapes(weights.shape, (1, source.length)))
    drawn = _drawn(weights, stream, numbers * source.found.size.size + own)
    return given._replace(arrays=given.arrays | {"weights": drawn}, shape=drawn.shape)


def _drawn(weights: Array, stream: Generator, positions: Array) -> Array:
    """Return the weights of resamples, each of as many observations as its row of weights counts."""
    if not weights.shape[-1]:
        return np.zeros((*positions.shape, 0))
    size = np.asarray(weights, np.float64).sum(-1)
    trials = np.where(size > 0, size.round().clip(1, GREATEST_COUNT), 0)
    shares = np.where(size[..., None] > 0, weights, 1.0)
    law = MultinomialDistribution(stream, trials, shares / shares.sum(-1, keepdims=True))
    # Weights whose sum is no whole number keep that sum, which is the size that the standard errors go by.
    return law.sample_at(positions) * (size / trials.clip(1))[..., None]


def _repeated(fit: Fit[Any], source: Source, count: int) -> Arguments:
    """Return the arrays with a first axis for the resamples, but none of the data that are not in memory."""
    whole, batch, axis = source.given, fit.batch_shape, 1 + (fit._kept_axis or 0)
    held = {name: x for name, x in whole.arrays.items() if not (is_lazy(x) or is_sparse(x))}
    is_whole = source.made or len(held) == len(whole.arrays)
    light = source if is_whole else source._replace(given=whole._replace(arrays=held), is_borrowed=False)

    def placed(x: Array) -> Array:
        x = x.reshape(1, *(batch if len(x) != 1 else [1] * len(batch)), x.shape[1])
        return x.transpose(*range(axis), x.ndim - 1, *range(axis, x.ndim - 1))

    shape = (count, *batch[: axis - 1], source.length, *batch[axis - 1 :])
    law = fit._outline
    labels: Labels = law._labels and (None,) * (len(law.batch_shape) + 2 - len(law._labels)) + law._labels
    if labels and fit._kept_axis is None:
        labels = (None, *labels)
    given = light.arguments(fit._places.reshape(-1)).each(placed)
    return given._replace(axis=axis, shape=shape, labels=labels)


def _of_vectors(fit: Fit[Any], source: Any, count: int, rng: Any) -> Fit[Any]:
    """Hand all the resamples to the family's own `fit`, which has no blocks."""
    law, length, width = fit.law, source.x.shape[source.axis], source.x.shape[-1]
    refit = type(law).fit
    takes = inspect.signature(refit).parameters
    if law._part_names:
        raise ValueError(
            f"bootstrap cannot repeat the fit of a {fit._name}: resample its rows, and fit those"
        )
    if count > (most := _MOST_COORDINATES // max(fit._size.size * length * width, 1)):
        raise ValueError(f"count must be at most {most:,} for so many vectors or categories, got {count}")
    at = np.unravel_index(fit._places, source.size.shape or (1,))[: source.size.ndim]
    x = np.moveaxis(to_host(source.x), source.axis, -2)[at]
    weights = np.moveaxis(to_host(source.weights), source.axis, -1)[at]
    options: dict[str, Any] = {"axis": 1 + len(fit.batch_shape), "rng": law.rng}
    if "categories" in takes:
        options["categories"] = law._size
    if "fixed" in takes:
        known = (name for name in law._names if name not in fit._estimates and not law._domains[name].whole)
        options["fixed"] = {name: getattr(law, name) for name in known}
    numbers = np.arange(count).reshape(-1, *[1] * len(fit.batch_shape))
    drawn = _drawn(weights, stream_for(fit, rng), numbers * math.prod(source.size.shape) + fit._places)
    x = on_device((x if law.event_shape else x[..., 0])[None], fit._device)
    result: Fit[Any] = refit(x, weights=drawn, **options)
    return result
