"""Forks, interrupts, the exit, and the floating-point mode, each in a process of its own."""

import pytest

PRELUDE = """
import ctypes, os, signal, sys, numpy as np
from distlib.distributions import *
from distlib.random import Generator
"""


def test_a_forked_child_can_sample_after_its_parent_used_threads(python):
    script = """
law = BinomialDistribution(Generator(0, threads=4), 1000, 0.3)
law.sample(10**6)
signal.alarm(120)
child = os.fork()
os.write(1, b"%d " % law.sample(10**6).sum())
os.waitpid(child, 0) if child else os._exit(0)
"""
    first, second = python("-c", PRELUDE + script).split()
    assert first == second


def test_an_interrupt_stops_a_long_call(python):
    script = """
out = np.zeros(2 * 10**9, "i2")
law = BinomialDistribution(Generator(0), 1000, 0.5)
signal.signal(signal.SIGALRM, signal.default_int_handler)
signal.setitimer(signal.ITIMER_REAL, 0.3)
try:
    law.sample(out=out)
except KeyboardInterrupt:
    print(out[-1])
"""
    assert python("-c", PRELUDE + script) == "0\n"


def test_the_floating_point_mode_is_set_and_restored(python):
    script = """
import platform
law, normal = NormalDistribution(Generator(0), 0, 1e-310), NormalDistribution()
twin = NormalDistribution(Generator(0), 0, 1e-310)
expected = twin.sample(5000).tobytes(), normal.sf([38.0]).tobytes()
libm, mode = ctypes.CDLL("libm.so.6"), (ctypes.c_uint32 * 8)()
libm.fegetenv(mode)
# Flush subnormals and round towards zero, in MXCSR or in FPCR.
index, flags = (7, 0xE040) if platform.machine() == "x86_64" else (0, 0x1C00000)
mode[index] |= flags
libm.fesetenv(mode)
found = law.sample(5000).tobytes(), normal.sf([38.0]).tobytes()
libm.fegetenv(mode)
print(found == expected, mode[index] & flags == flags)
"""
    assert python("-c", PRELUDE + script) == "True True\n"


def test_importing_loads_no_extra(python):
    script = 'print({"cupy", "torch", "dask", "matplotlib", "scipy", "ml_dtypes", "cuda"} & set(sys.modules))'
    assert python("-c", PRELUDE + script) == "set()\n"


def test_importing_adds_no_slow_part_of_the_standard_library(python):
    script = """
import sys, attrs, numpy
before = set(sys.modules)
import distlib.distributions
print({"concurrent", "decimal", "hashlib", "tempfile", "traceback"} & set(sys.modules) - before)
"""
    assert python("-c", script) == "set()\n"


def test_forking_while_another_thread_builds_laws(python):
    script = """
import threading
rng, stuck = Generator(0), 0
PoissonDistribution(rng, 3.0).sample(5)
def work():
    while True:
        PoissonDistribution(rng, 3.0).sample(5)
sys.setswitchinterval(1e-5)
threading.Thread(target=work, daemon=True).start()
for _ in range(300):
    if not (child := os.fork()):
        signal.alarm(10)
        PoissonDistribution(rng, 3.0).sample(5)
        os._exit(0)
    stuck += os.waitpid(child, 0)[1] != 0
print(stuck)
"""
    assert python("-c", PRELUDE + script) == "0\n"


@pytest.mark.parametrize(
    "work", ["law.sample(1000)", "law.sample(10**7)", "law.ppf(levels)", "time.sleep(9)"]
)
def test_a_daemon_thread_at_the_exit(work, python):
    script = f"""
import threading, time
os.dup2(1, 2)
def work(law, levels):
    while True:
        {work}
class Slow:
    def __del__(self, sleep=time.sleep):
        sleep(0.3)
sys.modules["slow"] = Slow()
arguments = GammaDistribution(Generator(0), 2), np.full(10**6, 0.3)
threading.Thread(target=work, args=arguments, daemon=True).start()
time.sleep(0.1)
"""
    assert python("-c", PRELUDE + script) == ""


def test_an_interrupt_leaves_a_big_endian_out_readable(python):
    script = """
out = np.full(2 * 10**8, 1, ">i2")
def interrupt_once_begun(*_):
    if out[0] not in (1, 256):
        signal.setitimer(signal.ITIMER_REAL, 0)
        raise KeyboardInterrupt
signal.signal(signal.SIGALRM, interrupt_once_begun)
signal.setitimer(signal.ITIMER_REAL, 0.3, 0.1)
try:
    HypergeometricDistribution(Generator(0, threads=1), 1000, 700, 800).sample(out=out)
except KeyboardInterrupt:
    print(500 < out[0] < 620, out[-1])
"""
    assert python("-c", PRELUDE + script) == "True 1\n"


@pytest.mark.parametrize("before_import", [True, False])
def test_flushing_subnormals_changes_no_check(before_import, python):
    flush = """
import ctypes, platform, numpy as np
tiny, negative, narrow = 5e-324, -5e-324, np.array([1e-40], "f4")
libm, mode = ctypes.CDLL("libm.so.6"), (ctypes.c_uint32 * 8)()
libm.fegetenv(mode)
index, flags = (7, 0x8040) if platform.machine() == "x86_64" else (0, 0x1000000)
mode[index] |= flags
libm.fesetenv(mode)
assert tiny == 0
"""
    script = """
for make in (
    lambda: GeometricDistribution(p=0.0),
    lambda: GeometricDistribution(p=0),
    lambda: GeometricDistribution(p=np.zeros(100)),
    lambda: NormalDistribution(sigma=[1, 0.0]),
    lambda: PoissonDistribution(rate=negative),
    lambda: BinomialDistribution(n=tiny, p=0.5),
    lambda: BinomialDistribution(Generator(0), narrow[0], 0.5),
    lambda: BinomialDistribution(n=[1, tiny], p=0.5),
    lambda: PoissonDistribution(rate=[negative]),
    lambda: CategoricalDistribution(Generator(0), [1.0, negative]),
    lambda: TriangularDistribution(None, 0, negative, 1),
    lambda: NormalDistribution().ppf(negative),
    lambda: NormalDistribution().probability(tiny, 0),
    lambda: LogNormalDistribution.from_moments(mean=0, standard_deviation=1),
):
    try:
        print(make())
    except ValueError:
        pass
print(round(ExponentialDistribution(scale=tiny).logpdf(0)), end=" ")
print(round(ExponentialDistribution(scale=NormalDistribution(mu=narrow[0]).mu).logpdf(0)), end=" ")
print(round(GeometricDistribution(p=narrow).logpmf(0)[0]))
print(round(UniformDistribution(None, 0, tiny).logpdf(0)), tiny == 0)
"""
    assert (
        python("-c", (flush + PRELUDE if before_import else PRELUDE + flush) + script)
        == "744 92 -92\n744 True\n"
    )
