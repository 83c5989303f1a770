"""Arrays that know their device, and which streams have used them. NumPy does their arithmetic.

As CuPy does, it refuses to compute on another device's array, and copies from another device with no
ordering, and only what is contiguous. In all else it is laxer.
"""

import functools
import types
from pathlib import Path

import numpy as np

from tests.helpers.gpu_double import streams
from tests.helpers.gpu_double.streams import Allocation, Device, get_current_stream
from tests.helpers.ptx.kernel import READ, WRITTEN, Kernel

launched = []
"""The kernel of each launch."""
uploads = []
"""The shape of each array that came from the host."""


def _new(values):
    allocation = Allocation(np.asarray(values), get_current_stream())
    return ndarray(allocation.values, allocation)


def _read(value):
    """Return what a CuPy kernel on the current device sees of one argument."""
    if isinstance(value, list | tuple) and any(isinstance(x, ndarray) for x in value):
        return [_read(x) for x in value]
    if isinstance(value, np.ndarray):
        raise TypeError("Unsupported type <class 'numpy.ndarray'>")
    if not isinstance(value, ndarray):
        return value
    if value.device.id != Device().id:
        raise ValueError("The device where the array resides is different from the current device")
    get_current_stream().enqueue(reads=[value._allocation])
    return value._host


def _operation(function):
    def call(*arguments, **options):
        with np.errstate(all="ignore"):
            return _new(function(*map(_read, arguments), **options))

    return call


def _viewing(function):
    def call(array, *arguments):
        host = function(array._host, *arguments)
        is_copy = host.size and not np.may_share_memory(host, array._host)
        return call(array.copy(), *arguments) if is_copy else array._viewed(host)

    return call


def _indices(parts):
    return tuple(_read(part) if isinstance(part, ndarray) else part for part in parts)


def _waiting(name):
    return lambda self: getattr(self.get(), name)()


class ndarray(np.lib.mixins.NDArrayOperatorsMixin):
    __bool__, __float__, __int__, item, tolist = map(
        _waiting, ("__bool__", "__float__", "__int__", "item", "tolist")
    )
    min, max, all, any = map(_operation, (np.min, np.max, np.all, np.any))
    view = _viewing(lambda x, dtype: x.view(dtype))
    reshape = _viewing(lambda x, *shape: x.reshape(*shape))
    transpose = _viewing(lambda x, *axes: x.transpose(*axes))
    ravel = _viewing(lambda x: x.reshape(-1))

    def __init__(self, host, allocation, base=None):
        self._host, self._allocation, self.base = host, allocation, base

    def _viewed(self, host):
        return ndarray(host, self._allocation, self if self.base is None else self.base)

    def __getattr__(self, name):
        if name in ("shape", "strides", "dtype", "size", "ndim", "nbytes", "itemsize"):
            return getattr(self._host, name)
        raise AttributeError(name)

    T = property(lambda self: self._viewed(self._host.T))
    device = property(lambda self: Device(self._allocation.device_id))
    data = property(lambda self: types.SimpleNamespace(ptr=self._host.ctypes.data))
    flags = property(lambda self: types.SimpleNamespace(c_contiguous=self._host.flags.c_contiguous))

    def __getitem__(self, index):
        parts = index if isinstance(index, tuple) else (index,)
        if any(isinstance(part, ndarray | np.ndarray | list) for part in parts):
            return _operation(lambda x: x[_indices(parts)])(self)
        return self._viewed(self._host[parts if any(part is ... for part in parts) else (*parts, ...)])

    def __setitem__(self, index, value):
        _read(self)
        self._host[_indices(index if isinstance(index, tuple) else (index,))] = _read(value)
        get_current_stream().enqueue(writes=[self._allocation])

    def __array__(self, *_, **__):
        raise TypeError("Implicit conversion to a NumPy array is not allowed")

    def __array_ufunc__(self, ufunc, method, *inputs, out=None):
        # An augmented assignment rebinds its name to the result.
        return _operation(getattr(ufunc, method))(*inputs)

    def astype(self, dtype, order="K"):
        return _operation(lambda x: x.astype(dtype, order))(self)

    def copy(self, order="C"):
        if self.device.id == Device().id:
            return _new(_read(self).copy(order))
        if not self.flags.c_contiguous:
            raise NotImplementedError("CuPy cannot copy non-contiguous array between devices.")
        get_current_stream().enqueue(reads=[self._allocation])
        return _new(self._host)

    def get(self, out=None):
        # It takes the current device's stream, whichever device holds the array.
        stream = get_current_stream()
        stream.enqueue(reads=[self._allocation])
        stream.synchronize()
        if out is None:
            return self._host.copy()
        assert (out.dtype, out.shape, out.flags.c_contiguous) == (self.dtype, self.shape, True)
        out[...] = self._host
        return out


def asarray(value, dtype=None):
    if not isinstance(value, ndarray):
        if np.ndim(value):
            uploads.append(np.shape(value))
        return _new(np.asarray(value, dtype))
    here = value if value.device.id == Device().id else value.copy()
    return here if dtype is None or here.dtype == dtype else here.astype(dtype)


def ascontiguousarray(array):
    return array if array.flags.c_contiguous else array.copy()


def empty(shape, dtype=float):
    return _new(np.full(shape, 0x5A, f"u{np.dtype(dtype).itemsize}").view(dtype))


def from_dlpack(lender):
    """Return a view that is an allocation of its own, as far as CuPy knows."""
    with Device(lender.__dlpack_device__()[1]):
        return ndarray(*lender.__dlpack__(stream=get_current_stream().ptr))


def may_share_memory(a, b):
    starts = {(x if x.base is None else x.base).data.ptr for x in (a, b)}
    return len(starts) == 1 and np.may_share_memory(a._host, b._host)


broadcast_to = _viewing(np.broadcast_to)


def __getattr__(name):
    if name.startswith("__"):
        raise AttributeError(name)
    value = getattr(np, name)
    return _operation(value) if callable(value) else value


_compiled = functools.cache(Kernel)


class RawModule:
    def __init__(self, *, path):
        self._kernel, self._device = _compiled(Path(path).read_text()), Device().id

    def get_function(self, name):
        assert name == "distlib_kernel"
        return self._launch

    def _launch(self, grid, block, arguments):
        (argument,) = arguments
        assert argument.size == 1
        assert argument.nbytes <= 4096
        assert 0 < grid[0] < 2**31
        assert 0 < block[0] <= 256
        assert self._device == Device().id
        launched.append(self._kernel)
        reachable = [x for x in streams.allocations if x.device_id == self._device]
        extents = [(x.values.ctypes.data, x.values.nbytes) for x in reachable]
        uses = list(
            zip(reachable, self._kernel.launch(*grid, *block, argument.tobytes(), extents), strict=True)
        )
        get_current_stream().enqueue(
            [x for x, use in uses if use & READ], [x for x, use in uses if use & WRITTEN]
        )


cuda = types.SimpleNamespace(
    Device=Device,
    Event=streams.Event,
    Stream=streams.Stream,
    get_current_stream=get_current_stream,
    runtime=types.SimpleNamespace(
        getDeviceCount=lambda: streams.DEVICES,
        eventRecord=streams.event_record,
        streamWaitEvent=streams.stream_wait_event,
    ),
)
random = types.SimpleNamespace(Generator=type("Generator", (), {}), RandomState=type("RandomState", (), {}))
