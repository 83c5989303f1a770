"""Every entrance gives the plain stream's bits: positions, an index and a batch of generators."""

import json
import pickle
from functools import partial

import numpy as np
import pytest

from distlib import _native
from distlib.core.storage import STORAGES
from distlib.cpu.instruction_sets import SUPPORTED
from distlib.distributions import (
    BinomialDistribution,
    CategoricalDistribution,
    DirichletDistribution,
    GammaDistribution,
    MultivariateNormalDistribution,
    NormalDistribution,
)
from distlib.gpu import backend
from distlib.random import Generator, GeneratorBatch
from tests import frozen
from tests.helpers.derived import LAWS
from tests.helpers.families import BY_NAME
from tests.helpers.kernels import assert_same_bits
from tests.helpers.launches import CORE, CPU, Draw
from tests.helpers.table_laws import TABLE_LAWS
from tests.helpers.vectors import VECTOR_LAWS

START, SHAPE, SEEDS = 2**32 - 17, (3, 13), [5, 2**70, 0]
# Each takes a generator, and whether its parameters are to differ along the last axis of SHAPE.
BUILDS = {
    **{
        row.name: lambda rng, varies, row=row: row(rng=rng, parameters=row.mixed(13) if varies else None)
        for row in (*LAWS, *VECTOR_LAWS)
    },
    **{
        name: lambda rng, varies, build=build: build(rng, rolled if varies else np.asarray)
        for name, build in TABLE_LAWS.items()
    },
}
ROW_SAMPLERS = "Dirichlet", "MultivariateT", "Copula", "1000 trials over 10", "urn of 10"


def rolled(row):
    return np.stack([np.roll(row, i) for i in range(13)])


def check_entrances(build, device, dtype=None):
    """Compare each entrance on a device with the CPU's plain stream."""

    def plain(seed):
        return build(Generator(seed, device="cpu").advance(START)).sample(SHAPE, dtype=dtype)

    whole, rng = plain(SEEDS[0]), Generator(SEEDS[0], device=device.name).advance(START)
    law, rows = build(rng), np.random.default_rng(0).integers(3, size=(2, 13))
    positions = rows * 13 + np.arange(13)
    assert_same_bits(law.sample_at(device.put(positions), dtype=dtype), whole[rows, np.arange(13)])
    assert_same_bits(law.sample(SHAPE, index=np.s_[::-2, 2:7], dtype=dtype), whole[::-2, 2:7])
    assert rng.position == START + 39

    law = build(Generator.batch(SEEDS[:2], device=device.name).advance(START))
    blocks = np.stack([whole, plain(SEEDS[1])])
    assert_same_bits(law.sample_at(positions, dtype=dtype), blocks[[[0], [1]], rows, np.arange(13)])
    assert_same_bits(law.sample((2, *SHAPE), dtype=dtype), blocks)
    assert law.rng.position == START + 39


@pytest.mark.parametrize("name", BUILDS)
def test_every_law(name, device):
    # A user's law prepares an inverse for each set of parameters, which is slow.
    for varies in (False,) if "Own" in name else (False, True):
        check_entrances(partial(BUILDS[name], varies=varies), device)
    if name in BY_NAME and not BY_NAME[name].is_discrete:
        check_entrances(partial(BUILDS[name], varies=False), device, "float32")


@pytest.mark.ptx
@pytest.mark.parametrize("name", ["Gamma", *ROW_SAMPLERS])
def test_the_gpus_own_kernels(name, gpu):
    check_entrances(partial(BUILDS[name], varies=True), gpu)


@pytest.mark.parametrize("dtype", STORAGES)
def test_every_dtype(dtype, device):
    check_entrances(lambda rng: BinomialDistribution(rng, 1, 0.4), device, dtype)
    if STORAGES[dtype].greatest:
        check_entrances(NormalDistribution, device, dtype)
        check_entrances(lambda rng: DirichletDistribution(rng, [1, 2]), device, dtype)
        check_entrances(lambda rng: GammaDistribution(rng, 2) + 1, device, dtype)


@pytest.mark.parametrize("instruction_set", SUPPORTED)
@pytest.mark.parametrize("name", [*CORE, "Exponential", "Gamma"])
def test_many_tiles_of_short_runs(name, instruction_set):
    kernel, start, shape = _native.kernels(instruction_set)[name], 2**34 - 70_001, (200, 701)
    operands = {"Binomial": (10.0, 0.3), "Exponential": (1.0,)}.get(name, (0.5, 2.0))
    for dtype in "float64", "float32":

        def drawn(position, strides, shape, dtype=dtype):
            call = Draw(operands, position, 0, np.prod(shape), lambda run: run.reshape(shape), strides)
            return call.run(CPU, kernel, dtype)[32:-32].reshape(shape)

        # There are enough for some to need float32's refinement of a tiny uniform.
        whole = drawn(start, None, shape)
        for first, width in (0, 1), (1, 2), (3, 7), (64, 128), (2, 511), (5, 600):
            assert_same_bits(drawn(start + first, (701, 1), (200, width)), whole[:, first : first + width])
        order = np.random.default_rng(0).permutation(whole.size).astype(np.uint64)
        assert_same_bits(drawn(order + np.uint64(start), (0,), order.shape), whole.ravel()[order])


@pytest.mark.parametrize(
    "build",
    [
        NormalDistribution,
        lambda rng: NormalDistribution(rng).truncate(0, 1),
        lambda rng: CategoricalDistribution(rng, [0.2, 0.3, 0.5]),
        lambda rng: DirichletDistribution(rng, [1, 2]),
    ],
)
def test_chunks_threads_and_staging(build, device, monkeypatch):
    monkeypatch.setattr(backend, "STAGING_BYTES", 2**18)
    blocks = np.stack([build(Generator(seed)).sample(70_000) for seed in SEEDS])
    law, out = build(Generator.batch(SEEDS, device=device.name, threads=3)), np.empty_like(blocks)
    assert_same_bits(law.sample_at(device.put(np.arange(70_000)[None, ::-1]), out=out), blocks[:, ::-1])
    assert_same_bits(law.sample((3, 70_000), index=np.s_[:, ::-2], out=out[:, ::2]), blocks[:, ::-2])


@pytest.mark.parametrize(
    "positions",
    [
        7,
        np.int8(7),
        [],
        [[3, 0], [3, 9]],
        range(4),
        [np.uint64(1), 2],
        np.array([9, 1], object),
        np.broadcast_to(np.array([4, 2], "u1"), (3, 2)),
        np.arange(12).astype(">i8").reshape(3, 4).T[::-1],
        np.frombuffer(b"\0" + np.arange(3).tobytes(), np.int64, offset=1),
    ],
    ids=repr,
)
def test_positions_as_users_hold_them(positions, device):
    expected = NormalDistribution(rng=1).sample(12)[np.asarray(positions, int)]
    assert_same_bits(NormalDistribution(device.rng(1)).sample_at(positions), expected)


def test_far_positions_and_an_out_that_holds_them(device):
    law = BinomialDistribution(device.rng(1).advance(5), 10**9, 0.5)
    expected = np.array(
        [BinomialDistribution(Generator(1).advance(5 + i), 10**9, 0.5).sample() for i in (2**63, 1)]
    )
    assert_same_bits(law.sample_at([2**63, 1]), expected)
    positions = device.put(np.arange(5000)[::-1])
    assert_same_bits(law.sample_at(positions, out=positions), law.sample(5000)[::-1])


def test_auto_follows_the_positions(gpu):
    assert isinstance(NormalDistribution(rng=1).sample_at(gpu.put([3, 1])), gpu.xp.ndarray)
    on_cpu = NormalDistribution(Generator(1, device="cpu")).sample_at(gpu.put([3, 1]))
    assert on_cpu.tolist() == NormalDistribution(rng=1).sample(4)[[3, 1]].tolist()


@pytest.mark.parametrize(
    "index",
    [
        (),
        ...,
        1,
        -1,
        np.int8(2),
        np.s_[1, 2],
        np.s_[1, 2, 0],
        np.s_[..., 1],
        np.s_[1:, ..., ::-1],
        np.s_[:, 9:],
        np.s_[-9::-1],
        np.s_[:, ::-3, :2],
    ],
    ids=repr,
)
def test_an_index_is_numpys(index, device):
    def build(rng):
        return DirichletDistribution(rng, np.arange(1.0, 10).reshape(3, 1, 3))

    expected, law = np.asarray(build(Generator(1)).sample((3, 4))[index]), build(device.rng(1))
    assert_same_bits(law.sample((3, 4), index=index), expected)
    assert law.rng.position == 12
    for out in device.xp.empty(expected.shape), np.empty(expected.shape, ">f8", order="F"):
        assert build(device.rng(1)).sample((3, 4), index=index, out=out) is out
        assert out.tolist() == expected.tolist()


def test_a_corner_of_a_sample_that_no_memory_holds(device):
    law = NormalDistribution(device.rng(1))
    expected = law.sample_at([2**62 - 1, 2**61 - 1])
    assert_same_bits(law.sample((2**31, 2**31), index=np.s_[:: -(2**30), -1]), expected)
    assert law.rng.position == 2**62


def test_an_index_with_numpys_generator():
    whole, part = (NormalDistribution(np.random.default_rng(1)).sample((3, 4), index=i) for i in (None, 1))
    assert_same_bits(part, whole[1])


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"positions": [0, -1]}, ValueError, r"from 0 to 2\*\*63, got -1 at index 1"),
        ({"positions": [0, -(2**63)]}, ValueError, "from 0 to"),
        ({"positions": np.array([[0, -1]], "i1")}, ValueError, r"got -1 at index \(0, 1\)"),
        ({"positions": [1, 2**64]}, ValueError, f"got {2**64} at index 1"),
        ({"positions": np.uint64(2**63 + 1)}, ValueError, "from 0 to"),
        ({"positions": [2**63 - 2, 2**63 - 1]}, ValueError, f"stream .* ends, got {2**63 - 1} at index 1"),
        ({"positions": [1, 2.5]}, TypeError, "positions must be integers, got 2.5 at index 1"),
        ({"positions": np.array([1, 2.5])}, TypeError, "float64 value 2.5 at index 1"),
        ({"positions": [1, None]}, TypeError, "got None at index 1"),
        ({"positions": [True, False]}, TypeError, "bool"),
        ({"positions": "1"}, TypeError, "positions"),
        ({"positions": [1, 2, 3]}, ValueError, r"positions \(3,\), the law \(2,\)"),
        ({"positions": [[1], [2]]}, ValueError, r"out must have .* \(2, 2\), got \(2,\)"),
        ({"positions": 1, "dtype": "f4"}, TypeError, "dtype is float32"),
        ({"index": 3}, IndexError, r"index\[0\] is 3, .* length 3"),
        ({"index": (0, 0, 0)}, IndexError, "more entries"),
        ({"index": (..., ...)}, IndexError, "one Ellipsis"),
        ({"index": (0, [0, 1])}, TypeError, r"index\[1\] must be .* got \[0, 1\]"),
        ({"index": True}, TypeError, "got True"),
        ({"index": (0, None)}, TypeError, "got None"),
        ({"index": np.s_[0, :2.0]}, TypeError, "slice of integers"),
        ({"index": np.s_[0, ::0]}, ValueError, r"index\[1\] must have a step"),
        ({"index": np.s_[:, 0]}, ValueError, r"out must have .* \(3,\), got \(2,\)"),
        ({"index": 0, "dtype": "f4"}, TypeError, "dtype is float32"),
        ({"index": 0, "shape": (2**62, 2)}, ValueError, "positions left"),
    ],
)
def test_a_refusal_changes_nothing(arguments, error, message):
    law, out = NormalDistribution(Generator(1).advance(2**63), [0, 1]), np.zeros(2)
    call = law.sample_at if "positions" in arguments else partial(law.sample, shape=(3, 2))
    with pytest.raises(error, match=message):
        call(**arguments, out=out)
    assert (law.rng.position, out.tolist()) == (2**63, [0, 0])


@pytest.mark.parametrize("rng", [None, np.random.default_rng(0)])
def test_positions_need_a_distlib_generator(rng):
    with pytest.raises(TypeError, match="needs a distlib generator"):
        NormalDistribution(rng).sample_at(0)


def test_the_shapes_of_a_batch(device):
    seeds = np.arange(6, dtype="u1").reshape(3, 2).T
    alone = np.array([[NormalDistribution(rng=seed).sample(4) for seed in row] for row in seeds])
    rng = Generator.batch(device.put(seeds), device=device.name)
    assert_same_bits(NormalDistribution(rng).sample_at(2), alone[..., 2])
    assert_same_bits(NormalDistribution(rng).sample_at([[[3, 1]]]), alone[..., [3, 1]])
    assert_same_bits(NormalDistribution(rng).sample(), alone[..., 0])
    assert_same_bits(NormalDistribution(rng, np.zeros((1, 1, 2))).sample(), alone[..., 1:3])
    assert_same_bits(NormalDistribution(rng).sample((2, 3), index=(1, 2)), alone[1, 2, 3])
    assert NormalDistribution(Generator.batch([], device=device.name)).sample((0, 2)).shape == (0, 2)
    assert_same_bits(NormalDistribution(Generator.batch(0, device=device.name)).sample(4), alone[0, 0])


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (
            lambda _: Generator.batch([[1, -2]]),
            ValueError,
            r"seeds at index \(0, 1\) must be at least 0, got -2",
        ),
        (lambda _: Generator.batch([1, 2.0]), TypeError, "seeds at index 1 must be an integer, got 2.0"),
        (lambda _: Generator.batch([[1], [2, 3]]), TypeError, r"seeds at index 0 .* got \[1\]"),
        (lambda _: Generator.batch(None), TypeError, "seeds must be an integer, got None"),
        (
            lambda law: law.sample((2, 3)),
            ValueError,
            r"begin with that of the generators, \(3,\), got \(2, 3\)",
        ),
        (lambda law: law.sample(out=np.empty(())), ValueError, "begin with"),
        (lambda law: law.sample_at([1, 2]), ValueError, "positions and parameters must begin with"),
        (lambda law: law.sampler(), TypeError, "must be one generator"),
    ],
)
def test_a_batchs_refusals(call, error, message):
    law = NormalDistribution(Generator.batch(SEEDS))
    with pytest.raises(error, match=message):
        call(law)
    assert law.rng.position == 0


@pytest.mark.parametrize(
    ("name", "value"),
    [("seeds", [1, 2, 3]), ("shape", [2]), ("shape", [-1, -3]), ("position", -1), ("stream_version", 2)],
)
def test_a_damaged_state_of_a_batch(name, value):
    with pytest.raises(ValueError, match=name):
        Generator.from_state(Generator.batch(SEEDS).state | {name: value})


def test_a_saved_batch_continues():
    saved = json.loads((frozen.FOLDER / "batch-1.json").read_text())
    law = pickle.loads((frozen.FOLDER / "batch-1.pkl").read_bytes())
    for rng in Generator.from_state(saved["state"]), pickle.loads(pickle.dumps(law.rng)), law.rng:
        assert isinstance(rng, GeneratorBatch)
        assert rng.state == saved["state"]
        assert NormalDistribution(rng).sample((2, 2, 2)).tolist() == saved["next normals"]
    assert law.sample((2, 2, 2)).tolist() == saved["then the pickled mixture's draws"]


def test_a_law_on_a_batch_of_generators_is_not_indexed():
    law = NormalDistribution(Generator.batch([11, 22, 33]), [0, 10, 20])
    with pytest.raises(TypeError, match="would change seeds"):
        law[::-1]
    assert law.sample(index=np.s_[::-1])[0] == NormalDistribution(Generator(33), 20).sample()


def test_an_index_keeps_what_the_whole_batch_shares():
    vectors = MultivariateNormalDistribution(None, np.zeros((4, 3)), np.eye(3) + 0.5)
    shifted = NormalDistribution().truncate(0) + np.arange(3)
    assert vectors[:2]._factor is vectors._factor
    assert shifted[:2].base is shifted.base
