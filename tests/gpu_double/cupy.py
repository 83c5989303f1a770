"""The part of CuPy that distlib uses. Like the real one, it refuses to mix host and device arrays."""

import ctypes
import types

import numpy as np

events = []
"""Each launch, and each wait for the device."""


def _wrap(value):
    return ndarray(np.asarray(value)) if isinstance(value, np.ndarray | np.generic) else value


def _unwrap(value):
    if isinstance(value, np.ndarray):
        raise TypeError("Unsupported type <class 'numpy.ndarray'>")
    return value._host if isinstance(value, ndarray) else value


def _on_device(function):
    def call(*arguments, **options):
        with np.errstate(all="ignore"):
            return _wrap(function(*map(_unwrap, arguments), **options))

    return call


def _waiting(name):
    def call(self, *arguments):
        events.append("wait")
        return getattr(self._host, name)(*arguments)

    return call


class ndarray(np.lib.mixins.NDArrayOperatorsMixin):
    __bool__, __float__, __int__, item, tolist = map(
        _waiting, ("__bool__", "__float__", "__int__", "item", "tolist")
    )

    def __init__(self, host):
        self._host = host

    def __getattr__(self, name):
        if name in ("shape", "strides", "dtype", "size", "ndim", "nbytes", "itemsize"):
            return getattr(self._host, name)
        if name in (
            "astype",
            "copy",
            "reshape",
            "view",
            "ravel",
            "min",
            "max",
            "all",
            "any",
            "fill",
            "transpose",
        ):
            return _on_device(getattr(self._host, name))
        raise AttributeError(name)

    T = property(lambda self: ndarray(self._host.T))
    device = property(lambda self: Device(0))
    data = property(lambda self: types.SimpleNamespace(ptr=self._host.ctypes.data))
    flags = property(lambda self: types.SimpleNamespace(c_contiguous=self._host.flags.c_contiguous))

    def __getitem__(self, index):
        return _wrap(self._host[index])

    def __array__(self, *_, **__):
        raise TypeError("Implicit conversion to a NumPy array is not allowed")

    def __array_ufunc__(self, ufunc, method, *inputs, out=None):
        results = {"out": tuple(map(_unwrap, out))} if out else {}
        return _on_device(getattr(ufunc, method))(*inputs, **results)

    def get(self, out=None):
        events.append("wait")
        if out is None:
            return self._host.copy()
        assert (out.dtype, out.shape, out.flags.c_contiguous) == (self.dtype, self.shape, True)
        out[...] = self._host
        return out


def asarray(value, dtype=None):
    if isinstance(value, ndarray):
        return ndarray(np.asarray(value._host, dtype))
    return ndarray(np.array(value, dtype))


def __getattr__(name):
    if name.startswith("__"):
        raise AttributeError(name)
    value = getattr(np, name)
    return _on_device(value) if callable(value) else value


class Device:
    id, compute_capability = 0, "90"
    attributes = types.MappingProxyType({"MultiProcessorCount": 2})

    def __init__(self, index=None):
        assert not index

    def __enter__(self):
        return self

    def __exit__(self, *_):
        return False


class RawModule:
    def __init__(self, *, path):
        self._library = ctypes.CDLL(path)
        self._library.run_grid.restype = ctypes.c_bool

    def get_function(self, name):
        assert name == "distlib_kernel"

        def launch(grid, block, arguments):
            (argument,) = arguments
            assert argument.size == 1
            assert argument.nbytes <= 4096
            assert 0 < grid[0] < 2**31
            assert 0 < block[0] <= 256
            events.append("launch")
            assert self._library.run_grid(*grid, *block, argument.tobytes(), argument.nbytes)

        return launch


stream = types.SimpleNamespace(is_capturing=lambda: False)
cuda = types.SimpleNamespace(
    Device=Device, get_current_stream=lambda: stream, runtime=types.SimpleNamespace(getDeviceCount=lambda: 1)
)
random = types.SimpleNamespace(Generator=type("Generator", (), {}), RandomState=type("RandomState", (), {}))
