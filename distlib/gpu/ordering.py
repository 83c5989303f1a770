"""Orders work on CuPy's current stream against other devices, and against the libraries that lend arrays."""

import contextlib
import sys
import weakref
from collections.abc import Iterable, Iterator
from typing import Any

from distlib.gpu.runtime import import_cupy

# CuPy's views of other libraries' arrays, by identity, since arrays have no hash.
_tensor_views: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()
_other_views: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()


def borrowed(view: Any, *, from_tensor: bool) -> Any:
    """Note that a CuPy array's memory is another library's, and return it."""
    (_tensor_views if from_tensor else _other_views)[id(_root(view))] = _root(view)
    return view


@contextlib.contextmanager
def working_on(device: Any, arrays: Iterable[Any]) -> Iterator[None]:
    """Make a CuPy device current, for work on its stream that reads or writes these CuPy arrays.

    The work follows what the arrays' owners have queued, and what they queue next follows it. Without the
    second half, an owner could free an array, and reuse its memory, while a kernel still reads it.
    """
    cuda = import_cupy().cuda
    owners, must_wait = set(), False
    for array in arrays:
        index = array.device.id
        owners.add((index, cuda.get_current_stream(index).ptr))
        if id(_root(array)) in _tensor_views:
            owners.add((index, sys.modules["torch"].cuda.current_stream(index).cuda_stream))
        # No protocol lets a consumer hold back any other library's stream.
        must_wait |= id(_root(array)) in _other_views
    with device:
        stream = cuda.get_current_stream()
        own = device.id, stream.ptr
        owners.discard(own)
        for owner in owners:
            _order(cuda, owner, own)
        try:
            yield
        finally:
            for owner in owners:
                _order(cuda, own, owner)
            if must_wait:
                stream.synchronize()


def refuse_capture() -> None:
    """Raise RuntimeError if PyTorch's or CuPy's stream on the current device is being captured."""
    torch = sys.modules.get("torch")
    by_torch = torch is not None and torch.cuda.is_initialized() and torch.cuda.is_current_stream_capturing()
    if by_torch or import_cupy().cuda.get_current_stream().is_capturing():
        raise RuntimeError("cannot sample during CUDA graph capture: each replay would repeat the same draws")


def _root(array: Any) -> Any:
    return array if array.base is None else array.base


def _order(cuda: Any, earlier: tuple[int, int], later: tuple[int, int]) -> None:
    """Make one (device, stream) wait for another. The null stream's handle means the current device's."""
    with cuda.Device(earlier[0]):
        event = cuda.Event(disable_timing=True)
        cuda.runtime.eventRecord(event.ptr, earlier[1])
    with cuda.Device(later[0]):
        cuda.runtime.streamWaitEvent(later[1], event.ptr)
