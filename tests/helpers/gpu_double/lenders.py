"""Other libraries' GPU arrays: the part of PyTorch that distlib uses, and a plain DLPack producer."""

import types

import numpy as np

from tests.helpers.gpu_double import streams
from tests.helpers.gpu_double.streams import Allocation, Device


class Lender:
    """An array of a library that works on a stream of its own, as JAX does."""

    def __init__(self, values):
        self._own_stream = streams.Stream()
        self._allocation = Allocation(np.asarray(values), self.stream(Device().id))
        self.values = self._allocation.values

    def stream(self, _device):
        return self._own_stream

    def __dlpack_device__(self):
        return 2, self._allocation.device_id

    def __dlpack__(self, *, stream):
        exported = streams.Event(disable_timing=True)
        streams.event_record(exported, self.stream(self._allocation.device_id).ptr)
        streams.stream_wait_event(stream, exported)
        return self.values, self._allocation

    def fill_(self, value):
        self.stream(self._allocation.device_id).enqueue(writes=[self._allocation])
        self.values[...] = value


class Tensor(Lender):
    """It works on PyTorch's current stream, which is not CuPy's."""

    is_cuda, requires_grad, layout = True, False, "strided"
    is_inference = is_neg = staticmethod(lambda: False)
    detach = resolve_neg = lambda self: self
    dtype = property(lambda self: self.values.dtype)
    device = property(lambda self: types.SimpleNamespace(type="cuda", index=self._allocation.device_id))

    def is_floating_point(self):
        return False  # which only decides whether it is widened first

    def stream(self, device):
        return torch.current_streams[device]

    def __getitem__(self, index):
        view = object.__new__(Tensor)
        view._allocation, view.values = self._allocation, self.values[index]
        return view


torch = types.SimpleNamespace(
    Tensor=Tensor,
    strided="strided",
    autograd=types.SimpleNamespace(
        forward_ad=types.SimpleNamespace(unpack_dual=lambda _: types.SimpleNamespace(tangent=None)),
        graph=types.SimpleNamespace(increment_version=lambda _: None),
    ),
    bfloat16=np.void,
    current_streams=list(streams.null_streams),
    cuda=types.SimpleNamespace(
        device=lambda device: Device(device.index),
        is_initialized=lambda: True,
        is_current_stream_capturing=lambda: torch.current_streams[Device().id].capturing,
        current_stream=lambda device: types.SimpleNamespace(
            cuda_stream=torch.current_streams[getattr(device, "index", device)].ptr
        ),
    ),
)
