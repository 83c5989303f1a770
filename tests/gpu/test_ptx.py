"""The executor of PTX must catch what it is there to catch."""

import numpy as np
import pytest

from distlib.gpu.compiler import compile_source
from tests.helpers.ptx.kernel import WRITTEN, Kernel, TrapError
from tests.helpers.ptx.operands import UnsupportedError


def run(body):
    """Run one block of 64 threads over 64 doubles."""
    source = f'extern "C" __global__ void f(double* out) {{ int i = threadIdx.x; {body} }}'
    kernel, out = Kernel(compile_source(source, "sm_90").ptx), np.ones(64)
    uses = kernel.launch(1, 64, np.uint64(out.ctypes.data).tobytes(), [(out.ctypes.data, out.nbytes)])
    assert uses[0] & WRITTEN
    return out


def test_shared_memory_needs_its_barrier():
    body = "__shared__ double x[2]; if (i == 0) x[0] = x[1] = out[0] + 1; %s; out[i] = x[i & 1];"
    assert (run(body % "__syncthreads()") == 2).all()
    assert not (run(body % "") == 2).all()


@pytest.mark.parametrize(
    ("body", "error", "message"),
    [
        ("out[i + 1] = 0;", TrapError, "outside every allocation"),
        ("*(double*)((char*)out + 4) = 0;", TrapError, "misaligned"),
        ("__shared__ double x[63]; x[i] = i; __syncthreads(); out[i] = x[i / 2];", TrapError, "shared"),
        ("if (i < 9) __syncthreads(); out[i] = 0;", TrapError, "only some threads"),
        ("out[i] = __expf(i);", UnsupportedError, "approx"),
    ],
)
def test_faults(body, error, message):
    with pytest.raises(error, match=message):
        run(body)


def test_arithmetic_that_the_assembler_may_fuse_is_refused():
    with pytest.raises(UnsupportedError, match="may fuse"):
        run('asm("mul.f64 %0, %0, %0;" : "+d"(out[i]));')
