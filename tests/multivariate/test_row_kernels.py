"""Every row kernel gives the same bits on each device and instruction set, and in any layout."""

import numpy as np
import pytest

from distlib import _native
from distlib.core.backend import event_ranks
from distlib.cpu.instruction_sets import KERNELS, ROW_KERNELS, SUPPORTED
from distlib.dispatch.devices import backend_for
from distlib.gpu.compiler import rows_source
from distlib.gradients.families import OTHER_FORMS
from tests.gpu.test_nvrtc import assert_compiles_exactly
from tests.helpers.launches import CPU, MARGIN, difference
from tests.helpers.row_calls import recorded

every_kernel = pytest.mark.parametrize("kernel", ROW_KERNELS.values(), ids=ROW_KERNELS)


def calls_of(kernel):
    assert recorded()[kernel.name], "no workload in tests/helpers/row_calls reaches this kernel"
    return recorded()[kernel.name]


@every_kernel
def test_instruction_sets_layouts_and_neighbours_change_no_bit(kernel):
    for call in calls_of(kernel):
        expected = call.run(CPU, kernel)
        assert (expected[:MARGIN].tobytes() + expected[-MARGIN:].tobytes()).strip(b"\x5a") == b""
        for instruction_set in SUPPORTED:
            built = _native.kernels(instruction_set)[kernel.name]
            assert not difference(call.run(CPU, built), expected), (instruction_set, str(call))
            assert not difference(call.run(CPU, built, strided=True), expected), (instruction_set, str(call))
        # Only the first draw has the position that it would have alone.
        batch = call.shape[: len(call.shape) - event_ranks(kernel)[-1]]
        index = tuple(0 if kernel.samples else length // 2 for length in batch)
        alone = call.alone(kernel, index).run(CPU, kernel)[MARGIN:-MARGIN]
        among = expected[MARGIN:-MARGIN].reshape(call.shape)[(*index, ...)]
        assert not difference(alone, np.ascontiguousarray(among)), str(call)


@pytest.mark.ptx
@every_kernel
def test_each_launch_gives_the_cpus_bits(kernel, gpu, record_property):
    calls = calls_of(kernel)
    record_property("launches", len(calls))
    faults = [
        f"{call}: {fault}"
        for i, call in enumerate(calls)
        if (fault := difference(call.run(backend_for("cuda"), kernel, strided=i % 2), call.run(CPU, kernel)))
    ]
    record_property("matching", len(calls) - len(faults))
    assert not faults


@pytest.mark.kernels
@every_kernel
def test_each_compiles_for_sm_90(kernel):
    for has_keys in {False, kernel.samples}:
        assert_compiles_exactly(rows_source(kernel, has_keys=has_keys), "sm_90")


def test_no_other_header_uses_a_samplers_number():
    # Another form of a family draws from that family's stream.
    headers, forms = {}, {cls._law: cls._form_of._sampler.family for cls in OTHER_FORMS}
    for kernel in (*KERNELS.values(), *ROW_KERNELS.values()):
        if kernel.name in forms:
            assert kernel.family == forms[kernel.name]
        elif kernel.samples:
            assert headers.setdefault(kernel.family, kernel.header) == kernel.header
