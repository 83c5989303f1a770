"""The array that a caller passes as ``out``."""

import contextlib
import sys
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from distlib.core.arrays import Array, Shape, is_on_gpu, is_tensor
from distlib.core.backend import Placement
from distlib.core.storage import Storage, storage_of
from distlib.dispatch.devices import device_of
from distlib.dispatch.intake import foreign_gpu_array
from distlib.dispatch.shards import is_sharded
from distlib.gpu.ordering import refuse_capture

_Placer = Callable[[int], Placement]


class Output:
    """A checked, writable view of ``out``.

    Attributes
    ----------
    array
        The NumPy or CuPy view. Its dtype has the right size, but may not be the element type.
    storage
        The element type.
    shape
        That of ``out``. Of a DTensor, `array` holds only this rank's shard.
    """

    array: Array
    storage: Storage
    shape: Shape

    def __init__(self, out: Any) -> None:
        self._tensor = out if is_tensor(out) else None
        is_shard = self._tensor is not None and is_sharded(out)
        if self._tensor is not None:
            self.storage = storage_of(out.dtype)
            self.array = _tensor_view(out.to_local() if is_shard else out)
        else:
            self.array = _array_view(out)
            self.storage = storage_of(self.array.dtype)
        self.shape = tuple(out.shape) if is_shard else self.array.shape
        if not is_on_gpu(self.array) and not self.array.flags.writeable:
            raise ValueError("out is read-only")
        if _overlaps_itself(self.array):
            raise ValueError(
                f"out overlaps itself, with shape {self.array.shape} and strides {self.array.strides}"
            )

    def draws_of(self, event: Shape) -> Shape:
        """Return the shape without these event axes, which it must end in."""
        if event and self.shape[-len(event) :] != event:
            raise ValueError(f"the shape of out must end in the event shape {event}, got {self.shape}")
        return self.shape[: len(self.shape) - len(event)]

    def device_for(self, asked: str) -> str:
        """Return where a generator with this device computes."""
        return asked if asked != "auto" else device_of((self.array,)) or "cpu"

    def filling(self, place: _Placer) -> contextlib.AbstractContextManager[_Placer]:
        """Give a back end its `place`, and leave the array sound for its owner however the call ends."""
        is_plain = self._tensor is None and self.array.dtype.isnative
        return contextlib.nullcontext(place) if is_plain else self._guarded(place)

    @contextlib.contextmanager
    def _guarded(self, place: _Placer) -> Iterator[_Placer]:
        is_swapped = False

        def place_and_begin(size: int) -> Placement:
            nonlocal is_swapped
            placement = place(size)
            if self._tensor is not None:
                # A graph that saved the old values must fail rather than give wrong gradients.
                sys.modules["torch"].autograd.graph.increment_version(self._tensor)
            # Kernels write in native order. Swapping first keeps what an interrupted call does not reach.
            if is_swapped := not self.array.dtype.isnative:
                self.array.byteswap(inplace=True)
            return placement

        try:
            yield place_and_begin
        finally:
            if is_swapped:
                self.array.byteswap(inplace=True)


def in_byte_order(array: Array, dtype: Any) -> Array:
    """Return a new sample in the byte order of the dtype that was asked for."""
    is_swapped = isinstance(dtype, str | np.dtype) and dtype != "bfloat16" and not np.dtype(dtype).isnative
    return array.byteswap(inplace=True).view(dtype) if is_swapped and not is_on_gpu(array) else array


def _array_view(out: Any) -> Array:
    if isinstance(out, np.ndarray) or is_on_gpu(out):
        return out
    if type(out).__module__.startswith("jax"):
        raise TypeError("out cannot be a JAX array, since those are immutable")
    if (view := foreign_gpu_array(out)) is not None:
        return view
    if hasattr(out, "__dlpack__"):
        return np.from_dlpack(out)
    raise TypeError(f"out must be a NumPy, CuPy or PyTorch array, got {type(out).__name__}")


def _tensor_view(tensor: Any) -> Array:
    torch = sys.modules["torch"]
    if tensor.requires_grad and torch.is_grad_enabled():
        raise RuntimeError("out requires grad, and sampling records none: fill it under torch.no_grad()")
    if tensor.is_inference() and not torch.is_inference_mode_enabled():
        raise RuntimeError(
            "out is an inference tensor, which can be filled only under torch.inference_mode()"
        )
    if tensor.layout != torch.strided or tensor.is_neg() or tensor.device.type not in ("cpu", "cuda"):
        raise TypeError(
            f"out must be a dense CPU or CUDA tensor, got a {tensor.layout} one on {tensor.device}"
        )
    plain = tensor.detach().view(torch.int16) if tensor.dtype == torch.bfloat16 else tensor.detach()
    if not tensor.is_cuda:
        return plain.numpy()
    with torch.cuda.device(tensor.device):
        # Before the import, whose wait between streams would spoil a capture.
        refuse_capture()
        return foreign_gpu_array(plain)


def _overlaps_itself(array: Array) -> bool:
    if array.flags.c_contiguous or array.size == 0:
        return False
    extent = array.itemsize
    for stride, length in sorted(zip(map(abs, array.strides), array.shape, strict=True)):
        if length > 1 and stride < extent:
            return True
        extent += stride * (length - 1)
    return False
