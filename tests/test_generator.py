"""Seeds, positions, state, children, threads and processes."""

import json
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from distlib.distributions import UniformDistribution
from distlib.random import Generator, show_config


def uniforms(rng, size=4):
    return UniformDistribution(rng=rng).sample(size).tolist()


def test_seeds_go_through_seed_sequence():
    assert (
        uniforms(5)
        == uniforms(Generator(np.uint8(5)))
        == uniforms(Generator(np.random.SeedSequence(5)))
        != uniforms(6)
    )
    assert uniforms(Generator()) != uniforms(Generator())
    assert uniforms(Generator(5).advance(3), 1) == uniforms(5)[3:]


def test_children_are_seed_sequences_children():
    rng = Generator(5, threads=3)
    children = rng.spawn(2) + rng.advance(9).spawn(1)
    assert [uniforms(child) for child in children] == [
        uniforms(Generator(seeds)) for seeds in np.random.SeedSequence(5).spawn(3)
    ]
    assert children[0].threads == 3


@pytest.mark.parametrize("seed", [None, 0, 2**200, [1, 2**40]])
def test_state_and_pickles_continue(seed):
    rng = Generator(seed).spawn(2)[1].advance(2**60)
    rng.spawn(3)
    twins = Generator.from_state(json.loads(json.dumps(rng.state))), pickle.loads(pickle.dumps(rng))
    expected = uniforms(rng), uniforms(rng.spawn(1)[0])
    for twin in twins:
        assert (uniforms(twin), uniforms(twin.spawn(1)[0])) == expected


@pytest.mark.parametrize("field", Generator(0).state)
def test_a_damaged_state_is_refused_by_name(field):
    state = Generator(0).state
    for damaged in [
        {name: x for name, x in state.items() if name != field},
        *(state | {field: x} for x in (None, -1, 1.5, "2", [None])),
    ]:
        with pytest.raises(ValueError, match=field):
            Generator.from_state(damaged)


@pytest.mark.parametrize(
    ("make", "error", "message"),
    [
        (
            lambda: Generator.from_state(Generator(0).state | {"stream_version": 2}),
            ValueError,
            "stream_version 2 is unknown",
        ),
        (
            lambda: Generator.from_state(Generator(0).state | {"entropy": ["1"]}),
            ValueError,
            "key does not follow",
        ),
        (lambda: Generator(stream_version=2), ValueError, "stream_version 2"),
        (lambda: Generator(-1), ValueError, "seed must be at least 0, got -1"),
        (lambda: Generator([1, 0.5]), TypeError, r"seed\[1\]"),
        (lambda: Generator(device="tpu"), ValueError, "device must be .*'tpu'"),
        (lambda: Generator(threads=0), ValueError, "threads"),
        (lambda: Generator().advance(-1), ValueError, "count"),
        (lambda: uniforms(Generator().advance(2**64 - 3)), ValueError, "2 positions left"),
    ],
)
def test_errors(make, error, message):
    with pytest.raises(error, match=message):
        make()


def test_the_environment_sets_the_defaults(monkeypatch, capsys):
    monkeypatch.setenv("DISTLIB_NUM_THREADS", "7")
    assert (Generator().threads, Generator(threads=2).threads) == (7, 2)
    show_config()
    assert "threads:         7" in capsys.readouterr().out
    monkeypatch.setenv("DISTLIB_DEVICE", "tpu")
    with pytest.raises(ValueError, match="DISTLIB_DEVICE"):
        uniforms(0)


@pytest.mark.parametrize("make", [np.random.default_rng, np.random.RandomState])
def test_numpy_generators_give_a_fresh_key_at_each_call(make):
    rng = make(1)
    assert uniforms(make(1)) == uniforms(rng) != uniforms(rng)


def test_without_a_generator_copies_never_repeat():
    law = UniformDistribution()
    assert law.sample() != pickle.loads(pickle.dumps(law)).sample() != law.sample()


def test_threads_that_share_a_generator_neither_repeat_nor_skip():
    rng, sizes = Generator(0), [1, 7, 300, 5000] * 200
    with ThreadPoolExecutor(8) as pool:
        drawn = np.concatenate(list(pool.map(UniformDistribution(rng).sample, sizes)))
    assert rng.position == sum(sizes)
    np.testing.assert_array_equal(np.sort(drawn), np.sort(uniforms(0, sum(sizes))))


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
print(law.sample(10**6).sum(), flush=True)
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
