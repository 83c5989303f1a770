"""The part of CUDA's runtime and driver that CuPy calls, under CuPy's names for it.

Whatever is not here stays real, and so fails for want of a driver.
"""

import contextlib
import ctypes
import itertools
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tests.helpers.mock_gpu import own_kernels
from tests.helpers.mock_gpu.rebinding import rebind

VERSION, WARP, ALIGNMENT, JUNK = 13000, 32, 512, 0x5A
# By cudaDeviceAttr. It is an sm_90 card, with so few multiprocessors that threads must stride over the grid.
ATTRIBUTES = {1: 1024, 10: WARP, 16: 2, 75: 9, 76: 0}

faults = []
"""What has gone wrong on the device. As on a real one, the call that caused it has returned."""
allocations = {}
"""The device's memory, by address."""
_pinned, _objects, _captured, _logs = {}, {}, set(), []
_handles = itertools.count(16)


class Launch(NamedTuple):
    name: str
    blocks: int
    reduced: int
    """How many elements it takes in, if it is a reduction along some of their axes, else 0."""


class Log:
    """What the device was asked to do."""

    def __init__(self):
        self.launches, self.waits = [], 0


@contextlib.contextmanager
def logged():
    _logs.append(log := Log())
    try:
        yield log
    finally:
        _logs.remove(log)


def handle_of(thing):
    """Register a kernel or a module. That has, by name, what runs each and whether it reduces by axis."""
    _objects[handle := next(_handles)] = thing
    return handle


def _allocated(table, size):
    room = np.full(size + ALIGNMENT, JUNK, np.uint8)
    start = room.ctypes.data
    skipped = -start % ALIGNMENT
    table[start + skipped] = room[skipped : skipped + size]
    return start + skipped


def _size_of_first(arguments):
    """Return the size of a kernel's first array, which CuPy puts after its address."""
    return ctypes.c_ssize_t.from_address(ctypes.c_void_p.from_address(arguments).value + 8).value


def _wait():
    for log in _logs:
        log.waits += 1


class Runtime:
    def _ensure_context(): ...

    def _getCUDAMajorVersion():
        return VERSION // 1000

    def driverGetVersion():
        return VERSION

    def runtimeGetVersion():
        return VERSION

    def getDeviceCount():
        return 1

    def getDevice():
        return 0

    def setDevice(device):
        assert device == 0

    def deviceGetAttribute(attribute, device):
        return ATTRIBUTES.get(attribute, 0)

    def getDeviceProperties(device):
        return {"warpSize": WARP}

    def malloc(size):
        return _allocated(allocations, size)

    def free(address):
        del allocations[address]

    def hostAlloc(size, flags):
        return _allocated(_pinned, size)

    def freeHost(address):
        del _pinned[address]

    def pointerGetMemoryType(address):
        return int(any(start <= address < start + x.size for start, x in list(_pinned.items())))

    def memcpy(target, source, size, kind):
        _wait()
        ctypes.memmove(target, source, size)

    def memcpyAsync(target, source, size, kind, stream):
        ctypes.memmove(target, source, size)

    def memset(address, byte, size):
        ctypes.memset(address, byte, size)

    def memsetAsync(address, byte, size, stream):
        ctypes.memset(address, byte, size)

    def deviceSynchronize():
        _wait()

    def streamCreate():
        return next(_handles)

    def streamCreateWithFlags(flags):
        return next(_handles)

    def streamCreateWithPriority(flags, priority):
        return next(_handles)

    def streamDestroy(stream): ...

    def streamSynchronize(stream):
        assert stream not in _captured, "a stream cannot be waited for while it is captured"
        _wait()

    def streamWaitEvent(stream, event, flags=0): ...

    def streamBeginCapture(stream, mode=0):
        _captured.add(stream)

    def streamIsCapturing(stream):
        return stream in _captured

    def streamEndCapture(stream):
        _captured.remove(stream)
        return next(_handles)

    def graphInstantiate(graph):
        return next(_handles)

    def graphDestroy(graph): ...

    def graphExecDestroy(graph): ...

    def eventCreateWithFlags(flags):
        return next(_handles)

    def eventDestroy(event): ...

    def eventRecord(event, stream): ...

    def eventQuery(event):
        return 0

    def eventSynchronize(event):
        _wait()


class Driver:
    def ctxGetCurrent():
        return 1

    def moduleLoad(path):
        return handle_of(own_kernels.module_of(Path(path).read_text(), allocations))

    def moduleLoadData(image):
        """Take the handle of a module that `cupy_kernels` has compiled."""
        return int(image)

    def moduleUnload(module): ...

    def moduleGetFunction(module, name):
        return handle_of((name, *_objects[module][name]))

    def launchKernel(function, blocks, grid_y, grid_z, threads, block_y, block_z, shared, stream, arguments):
        assert grid_y == grid_z == block_y == block_z == 1
        assert 0 < blocks < 2**31
        assert 0 < threads <= 1024
        name, run, is_by_axis = _objects[function]
        for log in _logs:
            log.launches.append(Launch(name, blocks, _size_of_first(arguments) if is_by_axis else 0))
        if stream not in _captured:
            run(blocks, threads, arguments)


def install():
    """Call this before CuPy is imported."""
    from cupy_backends.cuda.api import driver, runtime

    for module, functions in (runtime, Runtime), (driver, Driver):
        for function in filter(callable, vars(functions).values()):
            rebind(module, function, faults)
