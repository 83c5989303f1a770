"""Shapes, dtypes and ``out``."""

import tracemalloc

import ml_dtypes
import numpy as np
import pytest
from scipy import stats

from distlib.core.storage import STORAGES
from distlib.dispatch.intake import to_host
from distlib.distributions import (
    BinomialDistribution,
    GammaDistribution,
    LogNormalDistribution,
    NegativeBinomialDistribution,
    NormalDistribution,
    PoissonDistribution,
    UniformDiscreteDistribution,
    UniformDistribution,
)
from distlib.random import Generator
from tests.helpers.derived import every_continuous_law
from tests.helpers.kernels import assert_same_bits

FLOATS = ["float64", "float32", "float16", "bfloat16"]


def test_shapes(device):
    law = NormalDistribution(device.rng(), [0, 1, 2])
    assert [law.sample(shape).shape for shape in (None, 3, np.int8(3), [2, 3], (0, 3))] == [
        (3,),
        (3,),
        (3,),
        (2, 3),
        (0, 3),
    ]
    assert NormalDistribution(device.rng()).sample().shape == ()
    assert isinstance(law.sample(), device.xp.ndarray)
    assert (law.sample() != law.sample()).all()


@pytest.mark.parametrize("dtype", [*STORAGES, ">i4"])
def test_counts_do_not_depend_on_the_dtype(dtype, device):
    n = 1 if dtype == "bool" else 127
    out = np.empty(1001, STORAGES[dtype].dtype if dtype in STORAGES else dtype)
    assert BinomialDistribution(device.rng(), n, 0.6).sample(out=out) is out
    np.testing.assert_array_equal(out.astype(int), BinomialDistribution(Generator(0), n, 0.6).sample(1001))
    assert BinomialDistribution(None, n, 0.6).sample(2, dtype=dtype).dtype == out.dtype


@pytest.mark.parametrize("sigma", [1, 1e-6, 3e4])
@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16])
def test_sixteen_bit_types_round_the_float32_draw_once(dtype, sigma, device):
    single = NormalDistribution(Generator(0), 0, sigma).sample(100_001, dtype="float32")
    with np.errstate(over="ignore"):
        assert_same_bits(
            NormalDistribution(device.rng(), 0, sigma).sample(out=np.empty(100_001, dtype)),
            single.astype(dtype),
        )


@every_continuous_law
@pytest.mark.parametrize("dtype", FLOATS)
def test_draws_stay_in_the_support(family, dtype):
    law = family(rng=Generator(0))
    draws = law.sample(100_000, dtype=dtype)
    assert draws.dtype.name == dtype
    assert law.support_lower_bound <= float(draws.min()) < float(draws.max()) <= law.support_upper_bound


@pytest.mark.parametrize("dtype", FLOATS)
def test_uniforms_are_never_on_a_bound(dtype, device):
    dtype = STORAGES[dtype].dtype
    step = float(ml_dtypes.finfo(dtype).eps)

    def values(low, high, size=1000):
        return np.unique(
            UniformDistribution(device.rng(), low, high).sample(out=np.empty(size, dtype)).astype(float)
        )

    for low, high in (
        (0, 1),
        (-1, 0),
        (0.1, 0.7),
        (-float(ml_dtypes.finfo(dtype).max), float(ml_dtypes.finfo(dtype).max)),
    ):
        drawn = values(low, high, 300_000)
        assert low < drawn[0] < drawn[-1] < high
    assert values(1, 1 + 3 * step).tolist() == [1 + step, 1 + 2 * step]
    assert values(1, 1 + step).tolist() == [1]


def read_only():
    return np.frombuffer(bytes(32))


@pytest.mark.parametrize(
    ("family", "parameters", "options", "error", "message"),
    [
        (NormalDistribution, ([0, 1, 2],), {"shape": 4}, ValueError, r"ask for \(4, 3\)"),
        (NormalDistribution, (), {"shape": -1}, ValueError, "negative"),
        (NormalDistribution, (), {"shape": 2.5}, TypeError, "shape must be"),
        (NormalDistribution, (), {"shape": 2**55}, MemoryError, "allocate"),
        (NormalDistribution, (), {"shape": (2**40, 2**40)}, ValueError, "too big"),
        (NormalDistribution, (), {"dtype": "int32"}, TypeError, "int32"),
        (NormalDistribution, (), {"dtype": complex}, TypeError, "complex128"),
        (
            NormalDistribution,
            ([0, 1e6],),
            {"out": np.zeros(2, "f2")},
            ValueError,
            "mu must be within the range of float16.*index 1",
        ),
        (NormalDistribution, (0, 1e-60), {"dtype": "float32"}, ValueError, "sigma"),
        (LogNormalDistribution, (100,), {"dtype": "float32"}, ValueError, r"exp\(mu\)"),
        (GammaDistribution, (1e6,), {"dtype": "float16"}, ValueError, "shape=1000000"),
        (NormalDistribution, (), {"out": np.zeros(4), "shape": 5}, ValueError, r"out has shape \(4,\)"),
        (NormalDistribution, (), {"out": np.zeros(4), "dtype": "float32"}, TypeError, "out holds float64"),
        (NormalDistribution, (), {"out": read_only()}, ValueError, "read-only"),
        (NormalDistribution, (), {"out": [0.0]}, TypeError, "out must be"),
        (
            NormalDistribution,
            (),
            {"out": np.lib.stride_tricks.as_strided(np.zeros(9), (3, 3), (8, 8))},
            ValueError,
            "overlaps",
        ),
        (
            BinomialDistribution,
            ([1, 128], 0.5),
            {"out": np.zeros(2, "i1")},
            ValueError,
            "int8.*n=128.*index 1",
        ),
        (BinomialDistribution, (2, 0.5), {"dtype": bool}, ValueError, "bool"),
        (BinomialDistribution, (2**24 + 1, 0.5), {"dtype": "float32"}, ValueError, "float32"),
        (UniformDiscreteDistribution, (-1, 1), {"dtype": "uint64"}, ValueError, "low=-1"),
        (PoissonDistribution, (40,), {"dtype": "int8"}, ValueError, "int8"),
        (PoissonDistribution, ([1, 2.0**53],), {}, ValueError, r"2\*\*53.*index 1"),
        (NegativeBinomialDistribution, (0.01, 1e-15), {}, ValueError, r"2\*\*53"),
    ],
)
def test_a_refused_call_touches_nothing(family, parameters, options, error, message):
    rng = Generator(0)
    with pytest.raises(error, match=message):
        family(rng, *parameters).sample(**options)
    assert rng.position == 0
    assert not np.any(options.get("out", 0))


def test_a_narrow_type_is_accepted_when_passing_it_is_negligible(device):
    assert stats.poisson.sf(127, 34) < 1e-30 < stats.poisson.sf(127, 40)
    assert 30 < to_host(PoissonDistribution(device.rng(), 34).sample(1000, dtype="int8")).mean() < 38


@pytest.mark.parametrize("validate", [True, False])
def test_out_may_be_a_parameter(validate, device):
    counts = device.put(np.arange(5000))
    expected = BinomialDistribution(Generator(0), np.arange(5000)[::-1], 0.5).sample()
    BinomialDistribution(device.rng(), counts[::-1], 0.5, validate=validate).sample(out=counts)
    assert_same_bits(counts, expected)


def test_no_full_size_temporary():
    out = np.empty((2000, 2000), "i2")[:, ::2]
    tracemalloc.start()
    BinomialDistribution(
        Generator(0), np.broadcast_to(np.arange(1000), out.shape), np.full((2000, 1), 0.5)
    ).sample(out=out)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < out.size // 4


def test_sizes_past_two_to_the_31(device):
    size = 2**31 + 1001
    draws = BinomialDistribution(device.rng(), 1, 0.5).sample(size, dtype="uint8")
    for start in (0, 2**31 - 1000):
        expected = BinomialDistribution(Generator(0).advance(start), 1, 0.5).sample(2001, dtype="uint8")
        assert_same_bits(draws[start : start + 2001], expected)
