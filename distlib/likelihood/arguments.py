"""Takes in what every kind of fit reads alike: arrays with their masks, weights, and fixed parameters."""

from __future__ import annotations

import functools
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import as_strided

from distlib.core.arrays import Array, Shape, broadcast_named, is_lazy, is_on_gpu, is_sparse
from distlib.dispatch.domains import NOT_NEGATIVE, require
from distlib.dispatch.intake import as_operand, require_known_shape, to_host
from distlib.dispatch.kernels import call
from distlib.dispatch.labels import Labels, axis_number, labels_of
from distlib.flat.arrays import module_of
from distlib.flat.chunks import moved_to
from distlib.flat.reductions import reduced
from distlib.likelihood.layout import laid_out

Named = dict[str, Array]
COLUMN = "the covariate of "
"""With a slope's name after it, the name of that slope's column."""


class Arguments(NamedTuple):
    """A caller's arrays, by the names that errors use. All have the axes of the shape they broadcast to."""

    arrays: Named
    fixed: Named
    axis: int
    shape: Shape
    labels: Labels = ()

    @classmethod
    def of(cls, arrays: Named, fixed: Named, axis: int | str) -> Arguments:
        """Take in the arrays. Those that are None are left out."""
        given = {name: x for name, x in (arrays | fixed).items() if x is not None or name == "data"}
        axis = axis_number(given["data"], axis)
        labels = {name: labels_of(x, name) for name, x in given.items()}
        taken = {name: _unread(x, name) for name, x in given.items()}
        if not -(rank := taken["data"].ndim) <= axis < rank:
            raise ValueError(f"axis must be one of data's {rank} axes, got {axis!r}")
        taken, whole = laid_out(taken, labels, axis % rank, fixed.keys())
        shape = broadcast_named([(name, x.shape) for name, x in taken.items()])

        def full(x: Array) -> Array:
            missing = len(shape) - x.ndim
            return (x.toarray() if is_sparse(x) else x)[(None,) * missing + (...,)] if missing else x

        arrays, fixed = (
            {name: full(taken[name]) for name in named if name in taken} for named in (arrays, fixed)
        )
        return cls(arrays, fixed, axis % rank + len(shape) - rank, shape, whole)

    @property
    def everything(self) -> tuple[Array, ...]:
        """All the arrays."""
        return (*self.arrays.values(), *self.fixed.values())

    @property
    def known(self) -> Named:
        """What a model's law takes beside the free parameters: the fixed ones, an exposure and covariates."""
        return self.fixed | {
            name: x for name, x in self.arrays.items() if name.startswith(("exposure", COLUMN))
        }

    @property
    def batch_shape(self) -> Shape:
        """The shape of the array of fits."""
        return self.shape[: self.axis] + self.shape[self.axis + 1 :]

    def each(self, change: Callable[[Array], Array]) -> Arguments:
        """Return the same with every array changed."""
        arrays, fixed = ({name: change(x) for name, x in named.items()} for named in self[:2])
        return self._replace(arrays=arrays, fixed=fixed)

    def block(self, index: tuple[slice, ...]) -> Arguments:
        """Return a block of the whole."""

        def cut(x: Array) -> Array:
            return x[
                tuple(i if length != 1 else slice(None) for i, length in zip(index, x.shape, strict=True))
            ]

        return self.each(cut)._replace(
            shape=as_strided(np.zeros(1), self.shape, [0] * len(index))[index].shape
        )

    def unmasked(self, device: str, origin: Shape = ()) -> Arguments:
        """Return plain arrays on one device, with a weight of zero wherever any was masked."""
        if device == "cpu" and "weights" not in self.arrays and {*map(type, self.everything)} == {np.ndarray}:
            return self
        plain = self.each(lambda x: _plain(x, device))
        weights = frequencies(self.arrays.get("weights"), map(np.ma.getmask, self.everything), device, origin)
        return plain if weights is None else plain._replace(arrays=plain.arrays | {"weights": weights})


def _unread(value: Any, name: str) -> Array:
    """Return an array, but leave one that could be too large for memory to be read a block at a time."""
    if is_lazy(value):
        require_known_shape(value, name)
        return value
    return (
        value.tocsr()
        if is_sparse(value) and min(value.shape) > 1 and value.ndim == 2
        else with_mask(value, name)
    )


def with_mask(value: Any, name: str) -> Array:
    """Return real numbers as an array, which keeps any mask."""
    if is_lazy(value):
        value = value.compute()
    if isinstance(value, list | tuple) and np.ma.MaskedArray in map(type, value):
        value = np.ma.stack(value)
    if isinstance(value, np.ma.MaskedArray):
        return np.ma.array(with_mask(value.data, name), mask=value.mask)
    # A narrow scalar keeps its type, which says how it was rounded.
    operand = value if isinstance(value, np.float32 | np.float16) else as_operand(value, name)
    return operand if is_on_gpu(operand) else np.asarray(operand)


def on_host(array: Array) -> Array:
    """Return one of the arguments as doubles in host memory, with NaN for what is masked."""
    return np.ma.filled(np.ma.asarray(to_host(with_mask(array, "fixed")), float), np.nan)


def frequencies(weights: Array, masks: Iterable[Array], device: str, origin: Shape = ()) -> Array:
    """Return checked weights on a device, which are zero where their own mask or another is set.

    Without weights or a mask that is set, return None. `origin` shifts the indices in errors.
    """
    masks = [mask for mask in (np.ma.getmask(weights), *masks) if mask.any()]
    if weights is None and not masks:
        return None
    weights = 1.0 if weights is None else _plain(weights, device)
    if masks:
        is_masked = moved_to(device, functools.reduce(np.logical_or, masks))
        weights = module_of(is_masked).where(is_masked, 0.0, weights)
    is_valid = (weights >= 0) & (weights < np.inf)
    require(is_valid, f"weights must be {NOT_NEGATIVE.description}", origin, weights=weights)
    return weights


def refuse_empty(weights: Array, shape: Shape) -> None:
    """Raise ValueError if this is one fit, and has no observation. One in a batch only has no maximum."""
    if len(shape) == 1 and not (shape[0] and (weights is None or to_host(reduced("any", weights > 0)))):
        raise ValueError("data must have an observation that is kept, got none")


def checked_fixed(fixed: Any, names: Collection[str]) -> dict[str, Any]:
    """Return the fixed parameters. One that is None is free."""
    if not isinstance(fixed := {} if fixed is None else fixed, Mapping):
        raise TypeError(f"fixed must map names to values, got {fixed!r}")
    if unknown := [name for name in fixed if name not in names]:
        raise ValueError(f"fixed must name parameters among ({', '.join(names)}), got {unknown[0]!r}")
    return {name: x for name, x in fixed.items() if x is not None}


def _plain(array: Array, device: str) -> Array:
    """Return an array's values on a device. On a GPU they are float64."""
    array = moved_to(device, array if is_on_gpu(array) else np.ma.getdata(array))
    return call("identity", x=array) if is_on_gpu(array) and array.dtype != np.float64 else array
