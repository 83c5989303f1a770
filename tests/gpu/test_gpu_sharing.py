"""Several devices, streams and libraries, on the double. It fails any test in which two uses could race."""

import sys

import numpy as np
import pytest

from distlib import special
from distlib.dispatch.intake import to_host
from distlib.distributions import BinomialDistribution, NormalDistribution, PoissonDistribution
from distlib.gpu import runtime
from distlib.random import Generator
from tests.helpers.families import BY_NAME
from tests.helpers.gpu_double import cupy, lenders, streams
from tests.helpers.gpu_double.lenders import Lender, Tensor
from tests.helpers.kernels import assert_same_bits

pytestmark = pytest.mark.parametrize("gpu", ["double"], indirect=True)

QUESTIONS = (
    lambda law: law.sample(),
    lambda law: law.sample(dtype="float32"),
    lambda law: law.cdf(1),
    lambda law: law.probability(1),
    lambda law: law.mean,
    lambda law: law.variance,
    lambda law: law.is_support_upper_bound_inclusive,
)


@pytest.fixture
def torch(monkeypatch):
    """PyTorch, within ``torch.cuda.stream(s)``."""
    monkeypatch.setitem(sys.modules, "torch", lenders.torch)
    monkeypatch.setattr(lenders.torch, "current_streams", [streams.Stream(), streams.null_streams[1]])
    return lenders.torch


def put(values, device):
    with cupy.cuda.Device(device):
        return cupy.asarray(values)


def test_the_double_sees_a_race(gpu):
    array = cupy.asarray([1.0])
    with cupy.cuda.Stream():
        array + 1
    del array
    assert len(streams.races) == 2
    streams.races.clear()


def test_out_may_overlap_a_parameter_that_was_imported_apart(gpu, torch):
    tensor, mu = Tensor(np.arange(3000.0)), np.arange(2999.0)
    NormalDistribution(gpu.rng(), tensor[:-1], validate=False).sample(out=tensor[1:])
    assert_same_bits(tensor.values[1:], NormalDistribution(Generator(0), mu).sample())


@pytest.mark.parametrize("kind", [Tensor, Lender])
def test_a_borrowed_array_may_be_freed_or_changed_after_the_call(kind, gpu, torch):
    x, law = np.array([0.25, 0.5]), NormalDistribution(gpu.rng())
    for ask in (
        law.cdf,
        law.ppf,
        special.log_gamma,
        lambda x: law.probability(0, x),
        lambda x: law.interval(x)[0],
        lambda x: NormalDistribution(Generator(0), x, validate=False).sample(),
        lambda x: NormalDistribution(Generator(0, device="cpu"), x, validate=False).sample(),
        lambda x: NormalDistribution(None, 0, x, validate=False).variance,
    ):
        result = ask(kind(x))
        assert streams.races == []
        assert_same_bits(result, ask(x))
    out = kind(x)
    law.sample(out=out)
    out.fill_(0)


def test_an_unchecked_tensor_is_waited_for_at_each_use(gpu, torch):
    mu = Tensor([0.0, 0.0])
    law = NormalDistribution(gpu.rng(), mu, validate=False)
    for value in (1.0, 2.0):
        mu.fill_(value)
        assert law.median.tolist() == law.mean.tolist() == [value] * 2


def test_pytorchs_graph_capture_is_refused(gpu, torch):
    torch.current_streams[0].capturing, rng = True, gpu.rng()
    for out in None, cupy.empty(3), Tensor(np.zeros(3)):
        with pytest.raises(RuntimeError, match="graph capture"):
            NormalDistribution(rng).sample(3, out=out)
    assert rng.position == 0


def test_checked_host_parameters_are_uploaded_once_for_a_stream(gpu):
    mu = np.broadcast_to(np.arange(3.0), (2, 3))
    law, x = NormalDistribution(gpu.rng(), mu), gpu.put(1.0)
    for stream in streams.null_streams[0], cupy.cuda.Stream():
        stream.synchronize(), streams.null_streams[0].synchronize(), cupy.uploads.clear()
        with stream:
            assert law.sample().shape == law.sample().shape == (2, 3)
            assert_same_bits(law.cdf(x), NormalDistribution(None, mu).cdf(1))
        assert len(cupy.uploads) == 1


@pytest.mark.parametrize("validate", [True, False])
@pytest.mark.parametrize("name", ["Normal", "Poisson", "Hypergeometric", "TruncatedNormal"])
def test_arrays_on_other_devices(name, validate, gpu):
    family = BY_NAME[name]
    columns = [np.full(8, x, float) for x in family.samplers[0]]
    here = lambda: family([x[::2] for x in columns], Generator(0))  # noqa: E731
    for devices in (1, 1, 1, 1), (0, 1, 0, 1):
        parameters = [put(x, device)[::2] for x, device in zip(columns, devices, strict=False)]
        for ask in QUESTIONS:
            assert_same_bits(ask(family(parameters, Generator(0), validate=validate)), ask(here()))
        law = family(parameters, Generator(0, device="cuda:0"), validate=validate)
        assert_same_bits(law.sample(), here().sample())
        assert_same_bits(law.probability(put(0.5, 1), put(2.0, 0)), here().probability(0.5, 2))
        assert_same_bits(law.interval(put(0.5, 1))[1], here().interval(0.5)[1])
        assert law == here()


def test_errors_on_another_device_name_the_element(gpu):
    with pytest.raises(ValueError, match=r"p must be .*, got 2\.0 at index 1"):
        BinomialDistribution(n=1, p=put([0.5, 2], 1))
    with pytest.raises(ValueError, match=r"int8.*index 1"):
        PoissonDistribution(rate=put([1.0, 100.0], 1)).sample(dtype="int8")
    assert hash(NormalDistribution(mu=put(1.0, 1))) == hash(NormalDistribution(mu=1))
    assert to_host(put([1], 1)).tolist() == [1]


@pytest.mark.parametrize(
    ("version", "capability", "reason"),
    [((12, 2), "90", r"NVRTC 12\.2 .* 12\.3"), ((12, 9), "61", "sm_61.* sm_70"), ((13, 0), "70", "cuda12")],
)
def test_auto_passes_over_a_gpu_that_cannot_run_the_kernels(version, capability, reason, gpu, monkeypatch):
    from cuda.bindings import nvrtc

    architectures = [61, 70, 90] if version < (13,) else [90]
    monkeypatch.setattr(nvrtc, "nvrtcVersion", lambda: (0, *version))
    monkeypatch.setattr(nvrtc, "nvrtcGetSupportedArchs", lambda: (0, architectures))
    monkeypatch.setattr(streams.Device, "compute_capability", capability)
    monkeypatch.delenv("DISTLIB_DEVICE")
    runtime.why_unsupported.cache_clear()
    assert isinstance(NormalDistribution().sample(2), np.ndarray)
    with pytest.raises(RuntimeError, match=reason):
        Generator(device="cuda:1")
