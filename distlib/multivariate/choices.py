"""A generator's `permutation` and `choice`: their arguments, and the variates that each takes."""

import functools
import math
import reprlib
from typing import Any

import numpy as np

from distlib.core.arrays import GREATEST_COUNT, Array, Shape, is_on_gpu, is_sparse, is_tensor
from distlib.core.storage import FLOAT64, INT64, Storage
from distlib.cpu.instruction_sets import KERNELS
from distlib.dispatch.devices import backend_for, default_device, device_of
from distlib.dispatch.domains import require
from distlib.dispatch.intake import as_array, as_shape, foreign_gpu_array, to_host
from distlib.dispatch.kernels import in_doubles
from distlib.dispatch.labels import Labels, labels_of, matched, require_categories_in_order
from distlib.finite import shuffles
from distlib.flat.arrays import module_of
from distlib.flat.chunks import Place, computing_on, moved_to
from distlib.gpu.runtime import import_cupy
from distlib.multivariate.categorical import CategoricalDistribution
from distlib.random.context import DrawContext, context_of
from distlib.random.generator import Generator
from distlib.random.state import whole_number

# The uniform law between these puts its variate's 52 bits, unrounded, in the fraction of a double.
_FRACTION_ENDS = 1 - 2.0**-53, 2.0


def permutation(rng: Generator, n: Any) -> Array:
    """Do `Generator.permutation`."""
    count, items = _population(n)
    context = _context(rng, items)
    # The positions are taken once there is memory for the first variates. Ties read the same ones again.
    once = context._replace(place=functools.cache(context.place))

    def variates(number: int) -> Array:
        if not number:
            return _drawn(once, "Uniform", (count,), FLOAT64, *_FRACTION_ENDS)
        place = Place.of(once.place(count), (count,), (...,), context.device)
        return place.substream(number).drawn(KERNELS["Uniform"], *_FRACTION_ENDS)

    with computing_on(context.device):
        return _picked(items, shuffles.order_of(variates))


def choice(rng: Generator, n: Any, size: Any, replace: Any, weights: Any) -> Array:
    """Do `Generator.choice`."""
    count, items = _population(n)
    shape = () if size is None else as_shape(size, "size")
    if not isinstance(replace, bool | np.bool_):
        raise TypeError(f"replace must be True or False, got {reprlib.repr(replace)}")
    if (wanted := math.prod(shape)) and not count:
        raise ValueError(f"n must have at least one item to choose, got {reprlib.repr(n)}")
    if wanted > count and not replace:
        raise ValueError(f"size must be at most the {count} items of n without replacement, got {size!r}")
    if weights is None:
        indices = _evenly(_context(rng, items), count, shape, bool(replace))
    else:
        _require_paired(n, items, labels_of(weights, "weights", 1))
        rows = as_array(weights, "weights")
        if rows.shape[-1:] != (count,):
            raise ValueError(
                f"weights must have one entry for each of the {count} items along its last axis, got the "
                f"shape {rows.shape}"
            )
        indices = _by_weight(rng, _context(rng, items, rows), rows, shape, bool(replace))
    return _picked(items, indices)


def _require_paired(n: Any, items: Array, weights: Labels) -> None:
    """Refuse weights whose labels are the items, or the items' own labels, in another order."""
    if items is None:
        require_categories_in_order(weights)
    # A pandas index is its own labels, but may also go with weights that have others.
    elif (
        weights
        and (axis := weights[-1])
        and hasattr(n, "to_series")
        and axis.keys is not None
        and set(n) == set(axis.keys)
    ):
        n = n.to_series()
    matched(labels_of(n, "n")[:1], weights[-1:])


def _evenly(context: DrawContext, count: int, shape: Shape, replace: bool) -> Array:
    last, size = max(count - 1.0, 0.0), math.prod(shape)
    if replace:
        return _drawn(context, "UniformDiscrete", shape, INT64, 0.0, last)
    with computing_on(context.device):
        steps = (np if context.device == "cpu" else import_cupy()).arange(float(size))
        slots = _drawn(context, "UniformDiscrete", (size,), INT64, steps, last)
        return shuffles.swapped_out(slots, count).reshape(shape)


def _by_weight(rng: Generator, context: DrawContext, rows: Array, shape: Shape, replace: bool) -> Array:
    batch, wanted = rows.shape[:-1], math.prod(shape)
    if not rows.shape[-1]:
        return backend_for(context.device).empty(batch + shape, INT64)
    # It checks the weights.
    law = CategoricalDistribution(rng, weights=rows)
    if replace:
        law = law[(..., *[None] * len(shape))] if batch and shape else law
        return law._sample(context, batch + shape, None, None)
    with computing_on(context.device, law._arrays):
        with in_doubles(moved_to(context.device, law._operands[0])) as (xp, (compact,)):
            weights = xp.broadcast_to(compact, rows.shape)
        positive = xp.sum(weights > 0, axis=-1)
        rule = f"each row of weights must have at least {wanted} entries above 0 without replacement"
        require(positive >= wanted, rule, entries=positive)
        exponentials = _drawn(context, "Exponential", rows.shape, FLOAT64, 1.0)
        return shuffles.first_to_arrive(exponentials, weights, wanted).reshape(batch + shape)


def _drawn(context: DrawContext, family: str, shape: Shape, storage: Storage, *parameters: Array) -> Array:
    backend = backend_for(context.device, context.threads)
    out = backend.empty(shape, storage)
    backend.sample(KERNELS[family], out, storage, parameters, context.place)
    return out


def _context(rng: Generator, *arrays: Array) -> DrawContext:
    context = context_of(rng)
    if context.device != "auto":
        return context
    return context._replace(device=device_of(arrays) or default_device())


def _population(n: Any) -> tuple[int, Array]:
    """Return how many items there are, and the items: an array, a range, or None for their own indices."""
    items: Array
    if isinstance(n, range):
        if max(map(abs, (n.start, n.stop, n.step))) >= 2**62:
            raise ValueError(f"n must be a range within 2**62 of zero, got {n!r}: choose indices into it")
        count, items = len(n), n
    elif isinstance(n, int | np.integer):
        count, items = whole_number(n, "n"), None
    elif (items := _array_of(n)).ndim:
        count = len(items)
    elif items.dtype.kind in "iu":
        count, items = whole_number(int(items), "n"), None
    else:
        raise TypeError(f"n must be an integer or an array of items, got {reprlib.repr(n)}")
    if count > GREATEST_COUNT:
        raise ValueError(f"n must have at most 2**53 items, got {count}")
    return count, items


def _array_of(items: Any) -> Array:
    """Unlike a parameter, these need not be numbers."""
    if is_tensor(items) or is_sparse(items) or is_on_gpu(items):
        return as_array(items, "n")
    if (view := foreign_gpu_array(items)) is not None:
        return view
    try:
        array = np.asanyarray(items)
    except ValueError as error:
        raise ValueError(f"n is not a rectangular array: {error}") from None
    if (isinstance(items, list | tuple) or hasattr(items, "iloc")) and array.dtype.kind in "fU":
        # To find one type for all, NumPy rounds long integers and spells out numbers among strings.
        given, is_number = (
            np.array(items.astype(object) if hasattr(items, "iloc") else items, object),
            array == array,
        )
        if np.any(given[is_number] != array.astype(object)[is_number]):
            return given
    return array


def _picked(items: Array, indices: Array) -> Array:
    """Return the items at the indices, on the items' own device."""
    if items is None:
        return indices[()]
    if isinstance(items, range):
        with computing_on(device_of((indices,)) or "cpu", (indices,)):
            return indices * items.step + items.start
    if (device := device_of((items,))) is None:
        return items[to_host(indices)[()]]
    with computing_on(device, (items, indices)):
        return module_of(items).take(items, moved_to(device, indices), axis=0)
