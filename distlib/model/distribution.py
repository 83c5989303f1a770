"""The base classes: sampling, and what sets discrete and continuous laws apart."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from sys import modules
from typing import TYPE_CHECKING, Any, ClassVar, Literal, SupportsIndex, TypeVar, overload

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from distlib._native import Kernel
from distlib.core.arrays import Array, Shape, is_on_gpu, without_repeats
from distlib.core.cached import cached
from distlib.core.storage import Storage, storage_of
from distlib.core.tracing import TRACER, call_untraced
from distlib.cpu.backend import SMALL, threads_for
from distlib.cpu.instruction_sets import KERNELS
from distlib.dispatch.devices import backend_for, default_device, device_of
from distlib.dispatch.output import Output
from distlib.model import spellings
from distlib.model.univariate import Analytics
from distlib.random.generator import Generator
from distlib.random.sources import Source, source_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Out = TypeVar("Out")


class Distribution(Analytics):
    """A probability distribution, or an array of them.

    Every family is built as ``Family(rng=None, *parameters, validate=True)``. Its functions broadcast their
    argument against the parameters and return float64: a CuPy array if any input is on a GPU, else a
    NumPy array, or a scalar for scalars. NaN in gives NaN out.

    Parameters
    ----------
    rng : Generator, NumPy, CuPy or PyTorch generator, seed or None
        The source of samples, which is shared and not copied. Another library's generator gives a fresh key
        at each call, and None one from the operating system. A seed must be passed by keyword.
    *parameters : array_like
        Scalars or arrays that broadcast together. They are checked and copied.
    validate : bool
        If False, parameters are neither checked nor copied. An invalid element then gives NaN, or in a
        sample of integers the least signed or the greatest unsigned value.
    """

    _default_storage: ClassVar[Storage]
    _sampler: ClassVar[Kernel]
    # The sampler, the default dtype, its code, and whether it needs a check: one look-up for a small call.
    _usual_call: ClassVar[tuple[Kernel, np.dtype[Any], int, bool]]

    def __init_subclass__(cls, law: str | None = None) -> None:
        """Bind a family to the sampler of the C++ struct `law`."""
        super().__init_subclass__(law)
        if law:
            cls._sampler = KERNELS[law]
            storage = cls._default_storage
            cls._usual_call = cls._sampler, storage.dtype, storage.code, cls._needs_check(storage)

    @overload
    def sample(
        self,
        shape: SupportsIndex | Sequence[SupportsIndex] | None = None,
        *,
        dtype: DTypeLike | None = None,
        out: None = None,
    ) -> NDArray[Any]: ...

    @overload
    def sample(
        self,
        shape: SupportsIndex | Sequence[SupportsIndex] | None = None,
        *,
        dtype: Any = None,
        out: Out,
    ) -> Out: ...

    def sample(
        self,
        shape: SupportsIndex | Sequence[SupportsIndex] | None = None,
        *,
        dtype: DTypeLike | None = None,
        out: Any = None,
        **misspelt: Any,
    ) -> Array:
        """Draw samples. They take the generator's next positions in C order; a refused call takes none.

        Parameters
        ----------
        shape : int or tuple of int, optional
            The shape of the whole output, to which the parameters must broadcast. By default that of
            `out`, else `batch_shape`.
        dtype : dtype, optional
            For a continuous law float64 (the default), float32, float16 or bfloat16, if it can hold the
            parameters. For a discrete law int64 (the default), or any integer, bool or floating-point type
            that holds the support exactly.
        out : NumPy array, CuPy array or PyTorch tensor, optional
            The array to fill, in any memory layout.

        Returns
        -------
        array
            `out`, else a CuPy array from a GPU or a NumPy array from the CPU.
        """
        if misspelt:
            spellings.refuse_in_sample(next(iter(misspelt)))
        rng = self.rng
        if TRACER in modules:
            return call_untraced(lambda: self._sample(source_of(rng), shape, dtype, out))
        if out is None and dtype is None and type(rng) is Generator and self._is_on_host:
            device = rng._device
            if device == "cpu" or (device == "auto" and default_device() == "cpu"):
                # The usual call, without the layers of `_sample`, which would be most of a small one's time.
                sampler, dtype, code, needs_check = self._usual_call
                if needs_check:
                    self._storage(None)
                array = np.empty(self._batch_shape if shape is None else self._sample_shape(shape), dtype)
                threads = 1 if array.size <= SMALL else threads_for(array.size, rng._threads)
                sampler.run(rng._positions, (array, code), self._operands, threads)
                return array
        return self._sample(source_of(rng), shape, dtype, out)

    def plot(
        self,
        kind: Literal["density", "cumulative", "survival", "qq"] = "density",
        ax: Axes | None = None,
        samples: int | ArrayLike | None = None,
        *,
        xscale: Literal["linear", "log"] | None = None,
        yscale: Literal["linear", "log"] | None = None,
        **style: Any,
    ) -> Axes:
        """Plot the law with matplotlib, over the range that holds nearly all of it and every sample.

        Parameters
        ----------
        kind : {"density", "cumulative", "survival", "qq"}
            The function to draw. A discrete law's masses are stems, and its tails are steps. ``"qq"`` draws
            the samples against the law's quantiles.
        ax : matplotlib.axes.Axes, optional
            By default the current axes.
        samples : int or array_like, optional
            Values to show behind the function, or how many to draw for that. NaN is left out.
        xscale, yscale : {"linear", "log"}, optional
            By default those of the axes. Where samples would then squash the body of the law, x turns
            logarithmic beyond it.
        **style
            Passed to matplotlib for the law's line, such as `label` and `color`.

        Returns
        -------
        matplotlib.axes.Axes
        """
        from distlib.model.plotting import plot

        return plot(self, kind, ax, samples, (xscale, yscale), style)

    def _sample(self, source: Source, shape: Any, dtype: Any, out: Any) -> Array:
        if out is None:
            storage = self._storage(dtype)
            device = self._device(source)
            backend = backend_for(device, source.threads)
            array = backend.empty(self._sample_shape(shape), storage)
            backend.sample(self._sampler, array, storage, self._operands_on(device), source.place)
            swapped = (
                dtype is not None
                and isinstance(dtype, str | np.dtype)
                and dtype != "bfloat16"
                and not np.dtype(dtype).isnative
            )
            return array.byteswap(inplace=True).view(dtype) if swapped and not is_on_gpu(array) else array

        output = Output(out)
        array, storage = output.array, self._storage(output.storage.name)
        if dtype is not None and storage_of(dtype) != storage:
            raise TypeError(f"dtype is {storage_of(dtype).name}, but out holds {storage.name}")
        if (shape := self._sample_shape(array.shape if shape is None else shape)) != array.shape:
            raise ValueError(f"shape is {shape}, but out has shape {array.shape}")
        device = source.device if source.device != "auto" else device_of((array,)) or "cpu"
        operands = self._operands_on(device)
        if not self.validate and not is_on_gpu(array):
            operands = tuple(_apart_from(array, x) for x in operands)
        with output.filling(source.place) as place:
            backend_for(device, source.threads).sample(self._sampler, array, storage, operands, place)
        return out

    def _device(self, source: Source) -> str:
        if source.device != "auto":
            return source.device
        return device_of(self._operands) or source.default_device or default_device()

    def _sample_shape(self, shape: Any) -> Shape:
        batch = self._batch_shape
        if shape is None:
            return batch
        try:
            lengths = (
                (shape,)
                if type(shape) is int
                else tuple(
                    map(operator.index, shape if type(shape) is tuple or np.iterable(shape) else [shape])
                )
            )
        except TypeError:
            raise TypeError(f"shape must be an integer or a tuple of integers, got {shape!r}") from None
        if lengths and min(lengths) < 0:
            raise ValueError(f"shape must not be negative, got {shape!r}")
        if batch and (
            len(batch) > len(lengths)
            or any(b not in (1, n) for b, n in zip(batch[::-1], lengths[::-1], strict=False))
        ):
            raise ValueError(
                f"the parameters, of shape {batch}, do not broadcast to the shape {lengths}. It is the whole "
                f"output's: for that many draws of each element, ask for {lengths + batch}"
            )
        return lengths

    def _storage(self, dtype: Any) -> Storage:
        storage = self._default_storage if dtype is None else storage_of(dtype)
        # With unchecked parameters on a GPU, looking at them would mean waiting for it.
        if (
            self._needs_check(storage)
            and storage.name not in self._fitting
            and (self.validate or not device_of(self._operands))
        ):
            self._check_fit(storage)
            if self.validate:
                self._fitting.add(storage.name)
        return storage

    @cached
    def _fitting(self) -> set[str]:
        """The element types that are known to hold this law's draws."""
        return set()

    @classmethod
    def _needs_check(cls, storage: Storage) -> bool:
        """Return whether only some parameters suit the type, or raise TypeError if none do."""
        raise NotImplementedError

    def _check_fit(self, storage: Storage) -> None:
        raise NotImplementedError


def _apart_from(out: Array, operand: Array) -> Array:
    """Return the operand, copied if writing to a host array could change it before it is read."""
    shared = type(operand) is np.ndarray and np.may_share_memory(out, operand)
    return without_repeats(operand).copy() if shared else operand
