"""The mock device's memory, as NumPy arrays."""

import types

import numpy as np


def host_array(address, shape, dtype, strides=None):
    interface = {"version": 3, "data": (address, False), "shape": tuple(shape), "strides": strides}
    interface["typestr"] = f"|V{np.dtype(dtype).itemsize}"
    return np.asarray(types.SimpleNamespace(__array_interface__=interface)).view(dtype)


def host_view(array):
    """Return a view of a CuPy array, which the caller must keep alive."""
    if not array.size:
        return np.empty(array.shape, array.dtype)
    return host_array(array.data.ptr, array.shape, array.dtype, array.strides)
