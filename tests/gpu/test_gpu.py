"""The GPU back end's Python side: through CuPy, on a real GPU or the mock."""

import os
import pickle
import sys

import numpy as np
import pytest

from benchmarks import gpu as benchmark
from benchmarks import vector_work
from benchmarks.race import wall_seconds
from benchmarks.work import headline_jobs
from distlib.core.storage import STORAGES
from distlib.distributions import (
    BinomialDistribution,
    NormalDistribution,
    PoissonDistribution,
    TruncatedNormalDistribution,
)
from distlib.gpu import backend, runtime
from distlib.random import Generator
from tests.helpers.families import every_family
from tests.helpers.kernels import assert_same_bits, dtypes_of
from tests.helpers.launches import parameters_of
from tests.helpers.mock_gpu import cuda_api


@pytest.mark.ptx
@pytest.mark.parametrize("p", [0.3, np.linspace(0, 1, 10_000).reshape(100, 100)], ids=["scalar", "array"])
def test_the_main_job(p, gpu):
    drawn = BinomialDistribution(gpu.rng(42), n=10, p=p).sample((100, 100))
    assert isinstance(drawn, gpu.xp.ndarray)
    assert_same_bits(drawn, BinomialDistribution(Generator(42, device="cpu"), n=10, p=p).sample((100, 100)))


@pytest.mark.ptx
@pytest.mark.parametrize("dtype", ["float32", ">f8", "bfloat16"])
def test_host_outputs_are_filled_chunk_by_chunk(dtype, gpu, monkeypatch):
    monkeypatch.setattr(backend, "STAGING_BYTES", 400)
    dtype = STORAGES[dtype].dtype if dtype in STORAGES else dtype
    mu = np.arange(3 * 130).reshape(3, 1, 130)
    for make in (lambda: np.zeros((3, 4, 130), dtype)), (lambda: np.zeros((130, 4, 3), dtype).T):
        rng = gpu.rng()
        assert_same_bits(
            NormalDistribution(rng, mu).sample(out=make()),
            NormalDistribution(Generator(0), mu).sample(out=make()),
        )
        assert rng.position == 3 * 4 * 130


def test_results_follow_the_arrays(gpu):
    n, p = np.array([[3], [900]], "i2"), np.array([0.25, 0.5, 1], "f4")
    here, there = BinomialDistribution(Generator(0), n, p), BinomialDistribution(Generator(0), gpu.put(n), p)
    for ask in (
        lambda law: law.sample(),
        lambda law: law.logsf(2),
        lambda law: law.probability(1, 400),
        lambda law: law.median,
        lambda law: law.variance,
    ):
        result = ask(there)
        assert isinstance(result, gpu.xp.ndarray)
        assert_same_bits(result, ask(here))
    assert isinstance(here.cdf(gpu.put(1)), gpu.xp.ndarray)
    assert isinstance(NormalDistribution(gpu.rng()).cdf([1]), np.ndarray)
    assert isinstance(BinomialDistribution(Generator(device="cpu"), gpu.put(n), p).sample(), np.ndarray)
    assert TruncatedNormalDistribution(
        low=gpu.put([0, -np.inf])
    ).is_support_lower_bound_inclusive.tolist() == [True, False]
    assert there == here


@every_family
def test_moments_agree_with_the_cpus(family, gpu):
    parameters = parameters_of(family, 200)
    here, there = family(parameters), family(list(map(gpu.put, parameters)))
    for name in ("mean", "variance", "standard_deviation"):
        np.testing.assert_allclose(getattr(there, name).get(), getattr(here, name), 1e-14, 1e-300)


@pytest.mark.parametrize("validate", [True, False])
def test_float32_subnormals_are_kept(validate, gpu):
    tiny = np.array([1e-40, 2e-40], "f4")
    there = BinomialDistribution(None, 10, gpu.put(tiny), validate=validate)
    for ask in (lambda law: law.logpmf(1), lambda law: law.mean):
        assert_same_bits(ask(there), ask(BinomialDistribution(None, 10, tiny)))
    for refused in (
        lambda: there.ppf(gpu.put(-tiny)),
        lambda: there.probability(gpu.put(tiny), 0),
        lambda: BinomialDistribution(None, gpu.put(tiny), 0.5),
    ):
        with pytest.raises(ValueError, match="at index 0"):
            refused()


@every_family
def test_construction_waits_once_and_sampling_never(family, mock):
    for validate in (True, False):
        parameters = [mock.put(np.full(60, x)) for x in family.samplers[0]]
        with cuda_api.logged() as log:
            law = family(parameters, mock.rng(), validate=validate)
        assert log.waits == validate
        for dtype in dtypes_of(family):
            with cuda_api.logged() as log:
                law.sample(dtype=dtype)
            assert (len(log.launches), log.waits) == (1, 0)


def test_a_type_that_only_just_holds_the_draws_needs_no_wait(mock):
    law = PoissonDistribution(mock.rng(), mock.put([1.0, 34.0]))
    with cuda_api.logged() as log:
        law.sample(dtype="int8")
    assert (len(log.launches), log.waits) == (1, 0)


def test_the_benchmark_outlives_its_peers(gpu, monkeypatch, capsys):
    monkeypatch.setattr(benchmark, "device_seconds", lambda _, job: wall_seconds(job) + 1)
    peers = {"sound": lambda *_: lambda: None, "broken": lambda *_: lambda: 1 / 0}
    label, ours, sound, broken, _, ratio = benchmark.row(gpu.xp, peers, headline_jobs(64)[0], 64)
    assert (label, broken) == ("uniform float64", "failed")
    assert float(ratio.removesuffix("x")) == pytest.approx(float(sound) / float(ours), abs=0.01)
    assert "broken failed on uniform float64: ZeroDivisionError" in capsys.readouterr().out


def test_the_benchmarks_vectors_are_the_same_work_as_the_peers():
    for job in vector_work.jobs(2000):
        ours, theirs = vector_work.with_distlib(None, np, job)(), vector_work.with_cupy(np, job)()
        assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)


def test_errors_name_the_element(gpu):
    with pytest.raises(ValueError, match=r"p must be .*, got 2\.0 at index 70"):
        BinomialDistribution(n=1, p=gpu.put(np.where(np.arange(99) == 70, 2, 0.5)))
    with pytest.raises(ValueError, match=r"int8.*index 1"):
        PoissonDistribution(rate=gpu.put([1.0, 100.0])).sample(dtype="int8")
    with pytest.raises(ValueError, match="out is on a GPU"):
        NormalDistribution(Generator(device="cpu")).sample(out=gpu.xp.empty(3))
    with pytest.raises(RuntimeError, match="'cuda:99' does not exist"):
        Generator(device="gpu:99")


def test_forked_children_are_refused(gpu, monkeypatch):
    rng = gpu.rng()
    monkeypatch.setattr(runtime, "_cuda_owner", os.getppid())
    with pytest.raises(RuntimeError, match=r"forked.*spawn"):
        NormalDistribution(rng).sample(3)
    assert rng.position == 0


def test_a_pickle_from_a_gpu_opens_without_one(gpu, monkeypatch):
    saved = pickle.dumps(NormalDistribution(gpu.rng(), gpu.put([1.0, 2.0])))
    monkeypatch.setattr(runtime, "_probe", lambda: "there is none")
    with pytest.warns(RuntimeWarning, match="on the CPU"):
        law = pickle.loads(saved)
    assert_same_bits(law.sample(), NormalDistribution(Generator(0), [1, 2]).sample())


def test_a_gpu_that_cannot_be_had_names_the_cause_and_the_cure(monkeypatch):
    monkeypatch.setitem(sys.modules, "cupy", None)
    monkeypatch.setattr(runtime, "_probe", runtime._probe.__wrapped__)
    with pytest.raises(RuntimeError, match=r"CuPy could not be imported.*\[cuda13\]"):
        Generator(device="cuda")
    monkeypatch.setenv("DISTLIB_DEVICE", "cuda")
    with pytest.raises(RuntimeError, match="no GPU can be used"):
        NormalDistribution().sample()
    monkeypatch.delenv("DISTLIB_DEVICE")
    assert isinstance(NormalDistribution().sample(2), np.ndarray)


def test_streams_pinned_memory_and_capture(gpu):
    import cupyx

    cupy, expected = gpu.xp, NormalDistribution(Generator(0)).sample(10**6)
    with cupy.cuda.Stream(non_blocking=True) as stream:
        assert_same_bits(NormalDistribution(gpu.rng()).sample(10**6), expected)
        assert_same_bits(NormalDistribution(gpu.rng()).sample(out=cupyx.empty_pinned(10**6)), expected)
        law, out = NormalDistribution(gpu.rng()), cupy.empty(10)
        stream.begin_capture()
        with pytest.raises(RuntimeError, match="graph capture"):
            law.sample(out=out)
        stream.end_capture()
        assert law.rng.position == 0


@pytest.mark.parametrize("kind", ["default_rng", "RandomState"])
def test_cupys_generators(kind, gpu, request):
    if request.config.getoption("mock_gpu"):
        pytest.skip("CuPy's generators are machine code for a GPU")
    if kind == "RandomState":
        pytest.importorskip("cupy_backends.cuda.libs.curand", exc_type=ImportError)
    make = getattr(gpu.xp.random, kind)
    assert_same_bits(NormalDistribution(make(1)).sample(9), NormalDistribution(make(1)).sample(9))
