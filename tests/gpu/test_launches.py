"""Every kernel's bits against the CPU's: from its executed PTX under CuPy, or on a real GPU."""

import pytest

from distlib.cpu.instruction_sets import KERNELS
from distlib.dispatch.devices import backend_for
from tests.helpers.launches import CORE, CPU, calls_of, difference, modes_of

MOST_TELLING_FIRST = sorted(KERNELS, key=lambda name: (name not in CORE, not KERNELS[name].samples))


@pytest.mark.ptx
@pytest.mark.parametrize(
    ("name", "mode"), [(name, mode) for name in MOST_TELLING_FIRST for mode in modes_of(KERNELS[name])]
)
def test_each_launch_gives_the_cpus_bits(name, mode, gpu, record_property):
    kernel, calls = KERNELS[name], list(calls_of(KERNELS[name]))
    record_property("launches", len(calls))
    faults = [
        f"{call}: {fault}"
        for call in calls
        if (fault := difference(call.run(backend_for("cuda"), kernel, mode), call.run(CPU, kernel, mode)))
    ]
    record_property("matching", len(calls) - len(faults))
    assert calls
    assert not faults
