"""What every law has, whatever its draws are: a generator, a batch of parameters, and `sample`."""

from __future__ import annotations

import operator
from collections.abc import Iterator, Sequence
from typing import Any, ClassVar, Self, SupportsIndex, TypeVar, overload

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from distlib.core.arrays import Array, Shape, Values, is_lazy, is_on_gpu
from distlib.core.cached import cached
from distlib.core.storage import Storage, storage_of
from distlib.core.tracing import untraced
from distlib.dispatch.devices import backend_for, default_device, device_of
from distlib.dispatch.intake import as_shape, to_host
from distlib.dispatch.labels import require_masks_agree
from distlib.dispatch.output import Output, in_byte_order
from distlib.dispatch.shards import is_sharded
from distlib.flat.arrays import module_of
from distlib.flat.chunks import computing_on
from distlib.model import entrances
from distlib.model.dtypes import DtypeRule
from distlib.parameters import spellings
from distlib.parameters.declaration import family
from distlib.parameters.parametrized import Parametrized, labelled
from distlib.parameters.tree import has_lazy_leaves, leaves, nodes, on_generator, rebuilt, with_changes
from distlib.random.batch import GeneratorBatch
from distlib.random.context import DrawContext, RngLike, as_generator, context_of

Out = TypeVar("Out")


# It declares nothing. But attrs would otherwise copy the fields of `Parametrized` once for each undecorated
# class above every family, which slows the import.
@family
class Distribution(Parametrized):
    """A probability distribution, or an array of them.

    Every family is built as ``Family(rng=None, *parameters, validate=True)``.

    Parameters
    ----------
    rng : Generator, GeneratorBatch, NumPy, CuPy or PyTorch generator, seed or None
        The source of samples, which is shared and not copied. Another library's generator gives a fresh key
        at each call, and None one from the operating system. A seed must be passed by keyword.
    *parameters : array_like
        Scalars or arrays that broadcast together. They are checked and copied.
    validate : bool
        If False, parameters are neither checked nor copied. An invalid element then gives NaN, or in a
        sample of integers the least signed or the greatest unsigned value.
    """

    _dtypes: ClassVar[DtypeRule]
    # The parameters that all move by as much as the law is shifted.
    _locations: ClassVar[tuple[str, ...]] = ()
    # Cached values of the batch's shape, which flat/arrays.py cuts up along with the parameters.
    _carried: ClassVar[tuple[str, ...]]
    # Otherwise NumPy would take `array * law` for a product with each element.
    __array_ufunc__ = None
    # So would pandas, which gives way to any priority above a frame's 4000.
    __pandas_priority__ = 5000

    @property
    def event_shape(self) -> Shape:
        """The shape of one draw."""
        return ()

    def log_density(self, x: ArrayLike) -> Values:
        """Return the logarithm of the density or the mass at `x`."""
        raise NotImplementedError

    @untraced
    def __getitem__(self, index: Any) -> Self:
        """Return the laws at this index of the batch, with the same generator."""
        if isinstance(self.rng, GeneratorBatch):
            raise TypeError(
                "a law on a batch of generators cannot be indexed, since its elements would change seeds: "
                "write law.with_rng(None)[index].with_rng(Generator.batch(seeds[index]))"
            )
        return self._at_index(index)

    def _at_index(self, index: Any) -> Self:
        batch, axes = self.batch_shape, index if isinstance(index, tuple) else (index,)
        axes = tuple(map(to_host, axes))
        # This refuses a bad index in NumPy's words, even if no parameter has that axis.
        keeps_axes = bool(np.broadcast_to(False, batch)[axes].shape)
        if self._labels:
            require_masks_agree(self._labels, axes, len(batch))

        def picked(value: Array, rank: int) -> Array:
            shape = getattr(value, "shape", ())
            if len(shape) == rank and (batch or not keeps_axes):
                return value
            with computing_on(device_of((value,)) or "cpu", (value,)):
                whole = module_of(value).broadcast_to(value, batch + shape[len(shape) - rank :])
                return whole[axes + (slice(None),) * rank]

        def cut(law: Any) -> Any:
            # A part that the whole batch shares keeps its tables.
            return law if batch and not law.batch_shape else with_changes(law, picked, cut, {})

        return labelled(with_changes(self, picked, cut, {}), self._labels[-1:])

    def __iter__(self) -> Iterator[Self]:
        """Return the laws along the first axis of the batch."""
        if not self.batch_shape:
            raise TypeError(f"{self!r} is one law, and has no axis to iterate over")
        return map(self.__getitem__, range(self.batch_shape[0]))

    @overload
    def sample(
        self,
        shape: SupportsIndex | Sequence[SupportsIndex] | None = None,
        *,
        dtype: DTypeLike | None = None,
        out: None = None,
        index: Any = None,
    ) -> NDArray[Any]: ...

    @overload
    def sample(
        self,
        shape: SupportsIndex | Sequence[SupportsIndex] | None = None,
        *,
        dtype: Any = None,
        out: Out,
        index: Any = None,
    ) -> Out: ...

    @untraced
    def sample(
        self,
        shape: SupportsIndex | Sequence[SupportsIndex] | None = None,
        *,
        dtype: DTypeLike | None = None,
        out: Any = None,
        index: Any = None,
        **misspelt: Any,
    ) -> Array:
        """Draw samples. They take the generator's next positions in C order; a refused call takes none.

        Parameters
        ----------
        shape : int or tuple of int, optional
            The shape of the whole output but for `event_shape`, which follows it. The parameters must
            broadcast to it. By default that of `out`, else `batch_shape`.
        dtype : dtype, optional
            For a continuous law float64 (the default), float32, float16 or bfloat16, if it can hold the
            parameters. For a discrete law int64 (the default), or any integer, bool or floating-point type
            that holds the support exactly.
        out : NumPy array, CuPy array or PyTorch tensor, optional
            The array to fill, in any memory layout. Of a ``DTensor``, each rank fills its shard with the
            whole's draws, given equal generators.
        index : slice, int, Ellipsis or a tuple of those, optional
            Gives ``sample(shape)[index]``, and computes only that part. The generator moves by the whole
            `shape`, which by default is `batch_shape`. `out` has the part's shape.

        Returns
        -------
        array
            `out`, else a CuPy array from a GPU or a NumPy array from the CPU.
        """
        if misspelt:
            spellings.refuse_in_sample(next(iter(misspelt)))
        if index is not None or isinstance(self.rng, GeneratorBatch) or (out is not None and is_sharded(out)):
            return entrances.sample_part(self, shape, index, dtype, out)
        return self._sample(context_of(self.rng), shape, dtype, out)

    @overload
    def sample_at(
        self, positions: ArrayLike, *, dtype: DTypeLike | None = None, out: None = None
    ) -> NDArray[Any]: ...

    @overload
    def sample_at(self, positions: ArrayLike, *, dtype: Any = None, out: Out) -> Out: ...

    @untraced
    def sample_at(self, positions: ArrayLike, *, dtype: DTypeLike | None = None, out: Any = None) -> Array:
        """Return the draws that lie so many positions past the generator's own, which does not move.

        ``law.sample_at(i)`` is ``law.sample(n)[i]``. It needs a distlib generator.

        Parameters
        ----------
        positions : array_like of int
            From 0 to 2**63, in any order and on either device. The parameters broadcast against them. With a
            batch of generators, the first axes run over those.
        dtype, out : optional
            As for `sample`.

        Returns
        -------
        array
            Of the broadcast shape, followed by `event_shape`.
        """
        return entrances.sample_at(self, positions, dtype, out)

    @untraced
    def with_rng(self, rng: RngLike) -> Self:
        """Return the same law on another generator. Nothing is copied or checked again.

        Parameters
        ----------
        rng : Generator, NumPy, CuPy or PyTorch generator, seed or None
            As for the constructor. The laws that this one is made of get it too.
        """
        return on_generator(self, as_generator(rng))

    @untraced
    def rvs(
        self, size: SupportsIndex | Sequence[SupportsIndex] | None = None, random_state: RngLike = None
    ) -> Any:
        """Return `sample` as SciPy and scikit-learn ask for it: in host memory, and one number as a scalar.

        Parameters
        ----------
        size : int or tuple of int, optional
            The `shape` of `sample`.
        random_state : Generator, NumPy, CuPy or PyTorch generator or seed, optional
            What to draw from, instead of the law's own generator.
        """
        law = self if random_state is None else self.with_rng(as_generator(random_state, "random_state"))
        return to_host(law.sample(None if size is None else as_shape(size, "size")))[()]

    @property
    def uniform_size(self) -> int:
        """How many uniforms `from_uniform` turns into one draw."""
        return 1

    def from_uniform(self, u: ArrayLike) -> Values:
        """Return the law's points for points of the unit cube."""
        raise NotImplementedError

    def _sample(self, context: DrawContext, shape: Any, dtype: Any, out: Any) -> Array:
        if out is None:
            storage = self._storage(dtype)
            device = self._device(context)
            array = backend_for(device).empty(self._sample_shape(shape) + self.event_shape, storage)
            self._fill(array, storage, DrawContext(device, context.threads, context.place))
            return array if dtype is None else in_byte_order(array, dtype)

        output = Output(out)
        storage, event = self._storage_of(output, dtype), self.event_shape
        draws = output.draws_of(event)
        if (shape := self._sample_shape(draws if shape is None else shape)) != draws:
            raise ValueError(f"shape is {shape + event}, but out has shape {output.shape}")
        with output.filling(context.place) as place:
            self._fill(
                output.array, storage, DrawContext(output.device_for(context.device), context.threads, place)
            )
        return out

    def _fill(self, out: Array, storage: Storage, context: DrawContext) -> None:
        """Write draws, computed on the context's device. Nothing may refuse once it has given a place."""
        raise NotImplementedError

    def _for_chunks(self) -> Distribution:
        """Return an equal law whose parameters are cheap to repeat for each element of a call."""
        return self

    def _device(self, context: DrawContext) -> str:
        if context.device != "auto":
            return context.device
        if (device := device_of(self._arrays) or context.default_device) or not self._is_host_only:
            return device or default_device()
        return "cpu"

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
        storage = self._dtypes.default if dtype is None else storage_of(dtype)
        # With unchecked parameters on a GPU, looking at them would mean waiting for it.
        if (
            self._dtypes.needs_check(storage)
            and storage.name not in self._holding_dtypes
            and (self._is_checked or not device_of(self._arrays))
        ):
            self._dtypes.check(self, storage)
            if self._is_checked:
                self._holding_dtypes.add(storage.name)
        return storage

    def _storage_of(self, output: Output, dtype: Any) -> Storage:
        storage = self._storage(output.storage.name)
        if dtype is not None and storage_of(dtype) != storage:
            raise TypeError(f"dtype is {storage_of(dtype).name}, but out holds {storage.name}")
        return storage

    @cached
    def _holding_dtypes(self) -> set[str]:
        """The element types that are known to hold this law's draws."""
        return set()

    @property
    def _threads(self) -> int | None:
        return getattr(self.rng, "_threads", None)

    @cached
    def _is_checked(self) -> bool:
        """Whether every parameter was checked and copied, so that what follows from them may be kept."""
        return all(node.validate for node in nodes(self))

    @cached
    def _is_host_only(self) -> bool:
        """Whether this is, or is made of, a user's own law."""
        return not self._part_names or any(law._is_host_only for _, law in self._parts())

    @cached
    def _has_arrays(self) -> bool:
        """Whether any parameter has to be cut up or moved for a chunk of a call."""
        return any(getattr(value, "ndim", 0) > rank or is_on_gpu(value) for value, rank in leaves(self))

    @cached
    def _arrays(self) -> tuple[Array, ...]:
        """The arrays among the parameters, at any depth."""
        return tuple(x for node in nodes(self) for x in node._operands if type(x) is not float)

    @cached
    def _is_settled(self) -> bool:
        may_change = not self._is_checked and any(hasattr(value, "shape") for value, _ in leaves(self))
        return not (may_change or has_lazy_leaves(self))

    @cached
    def _computed(self) -> Self:
        return rebuilt(self, lambda value, _: value.compute() if is_lazy(value) else value)

    def _settled(self) -> Self:
        """Return this law with any Dask arrays computed, and nothing kept that may since have changed."""
        if self._is_settled:
            return self
        law = self._computed if has_lazy_leaves(self) else self
        if not law._is_checked:
            law = rebuilt(law, lambda value, _: value)
            for node in nodes(law):
                vars(node)["_is_settled"] = True
        return law
