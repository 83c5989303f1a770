"""Devices, streams and allocations. Work is done at once, and clocks tell whether it had to be in that order.

Each stream knows how far it has waited for every other (Lamport's happened-before). All streams are
non-blocking, as PyTorch's are. As in CuPy's and PyTorch's pools, memory that is freed may be written at once
by the stream that allocated it.
"""

import itertools
import types
import weakref

import numpy as np

DEVICES = 2
races = []
"""Each use of memory that was not ordered after a conflicting one."""
allocations = weakref.WeakSet()

_streams = weakref.WeakValueDictionary()
_host_clock = {}
_device_stack = [0]
_numbers = itertools.count(16)


def _merge(clock, other):
    clock.update({stream: count for stream, count in other.items() if count > clock.get(stream, 0)})


class Device:
    compute_capability = "90"
    attributes = types.MappingProxyType({"MultiProcessorCount": 2})

    def __init__(self, index=None):
        self.id = _device_stack[-1] if index is None else index

    def __enter__(self):
        assert 0 <= self.id < DEVICES
        _device_stack.append(self.id)
        return self

    def __exit__(self, *_):
        _device_stack.pop()


class Event:
    def __init__(self, *, disable_timing):
        self.ptr, self.device_id, self.clock = self, Device().id, {}


class Stream:
    def __init__(self, *, non_blocking=True, null=False):
        self.ptr, self.device_id = 0 if null else next(_numbers), Device().id
        self.clock, self.capturing = {}, False
        _streams[self.device_id, self.ptr] = self

    @staticmethod
    def at(pointer):
        return _streams[Device().id, pointer]

    def __enter__(self):
        assert self.device_id == Device().id
        _stream_stacks[self.device_id].append(self)
        return self

    def __exit__(self, *_):
        _stream_stacks[self.device_id].pop()

    def is_capturing(self):
        return self.capturing

    def synchronize(self):
        _merge(_host_clock, self.clock)

    def enqueue(self, reads=(), writes=()):
        _merge(self.clock, _host_clock)
        now = self.clock[self] = self.clock.get(self, 0) + 1
        for history in (allocation.history for allocation in reads):
            self._follow(history.written, "a read is not ordered after a write")
            history.read[self] = now
        for history in (allocation.history for allocation in writes):
            self.overwrite(history, "a write")

    def overwrite(self, history, what):
        self._follow(history.written | history.read, f"{what} is not ordered after an earlier use")
        history.written, history.read = {self: self.clock[self]}, {}

    def _follow(self, uses, fault):
        if any(max(self.clock.get(other, 0), _host_clock.get(other, 0)) < at for other, at in uses.items()):
            races.append(fault)


def _null_stream(device):
    with Device(device):
        return Stream(null=True)


null_streams = list(map(_null_stream, range(DEVICES)))
_stream_stacks = [[stream] for stream in null_streams]


def get_current_stream(device_id=-1):
    return _stream_stacks[Device().id if device_id < 0 else device_id][-1]


def event_record(event, stream):
    assert event.device_id == Device().id
    event.clock = dict(Stream.at(stream).clock)


def stream_wait_event(stream, event):
    _merge(Stream.at(stream).clock, event.clock)


class Allocation:
    """A copy of a host array, on a stream's device and aligned as the pools align it."""

    def __init__(self, values, stream):
        room = np.empty(values.nbytes + 512, np.uint8)
        order = "F" if values.flags.f_contiguous and not values.flags.c_contiguous else "C"
        self.values = np.ndarray(values.shape, values.dtype, room, -room.ctypes.data % 512, order=order)
        self.values[...] = values
        self.device_id, self.history = stream.device_id, types.SimpleNamespace(written={}, read={})
        stream.enqueue(writes=[self])
        allocations.add(self)
        weakref.finalize(self, stream.overwrite, self.history, "the reuse of freed memory")
