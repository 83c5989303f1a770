"""PyTorch, JAX and pandas, imported within the tests so that the light suite can collect this file."""

import importlib
import pickle
import signal
import warnings

import numpy as np
import pytest

from distlib import special
from distlib.core.storage import STORAGES
from distlib.distributions import (
    BetaDistribution,
    BinomialDistribution,
    LogNormalDistribution,
    NormalDistribution,
)
from distlib.random import Generator

pytestmark = pytest.mark.interop


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.fixture
def tensor_device(torch, device):
    if device.name == "cuda" and not torch.cuda.is_available():
        pytest.skip("PyTorch was built without CUDA")
    return device.name


@pytest.mark.parametrize(
    ("module", "make"),
    [
        ("torch", lambda torch, x: torch.tensor(x)),
        ("torch", lambda torch, x: torch.tensor(x, dtype=torch.bfloat16)),
        ("jax.numpy", lambda jnp, x: jnp.array(x)),
        ("jax.numpy", lambda jnp, x: jnp.array(x, "bfloat16")),
        *[
            ("pandas", lambda pd, x, dtype=dtype: pd.Series(x, index=[9, 3, 5], dtype=dtype))
            for dtype in ("int64", "Int64", "Float32", object)
        ],
    ],
)
def test_foreign_arrays_as_parameters_and_arguments(module, make):
    library, n, k = importlib.import_module(module), [4, 100, 64], [1, 50, 30]
    law, clean = (
        BinomialDistribution(Generator(0), make(library, n), 0.5),
        BinomialDistribution(Generator(0), n, 0.5),
    )
    assert type(law.cdf(make(library, k))) is np.ndarray
    np.testing.assert_array_equal(law.cdf(make(library, k)), clean.cdf(k))
    np.testing.assert_array_equal(law.sample(), clean.sample())


@pytest.mark.parametrize("dtype", ["Int64", "Float64", "boolean"])
def test_a_missing_value(dtype):
    series = importlib.import_module("pandas").Series([1, None, 0], dtype=dtype)
    with pytest.raises(ValueError, match=r"n must be .* at index 1"):
        BinomialDistribution(n=series, p=0.5)
    np.testing.assert_array_equal(BinomialDistribution(n=1, p=0.5).cdf(series), [1, np.nan, 0.5])


@pytest.mark.parametrize("dtype", ["float64", "float32", "float16", "bfloat16", "bool", "int32"])
def test_a_strided_tensor_is_filled_in_place(torch, tensor_device, dtype):
    def law():
        return (
            NormalDistribution(Generator(0))
            if "float" in dtype
            else BinomialDistribution(Generator(0), 1, 0.5)
        )

    whole = torch.zeros(60, 50, dtype=getattr(torch, dtype), device=tensor_device)
    view = whole.T[:, ::2]
    assert law().sample(out=view) is view
    np.testing.assert_array_equal(
        view.double().cpu(), law().sample((50, 30), dtype=STORAGES[dtype].dtype).astype(float)
    )
    assert not whole[1::2].any()


def test_autograd_sees_the_change(torch, tensor_device):
    weight, law = torch.nn.Parameter(torch.ones(5, device=tensor_device)), NormalDistribution(Generator(0))
    loss = (weight * weight).sum()
    with pytest.raises(RuntimeError, match="no_grad"):
        law.sample(out=weight)
    assert law.rng.position == 0
    with torch.no_grad():
        law.sample(out=weight)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def test_a_tensor_may_be_both_parameter_and_out(torch, tensor_device):
    mu = torch.arange(5000.0, device=tensor_device)
    expected = NormalDistribution(Generator(0), 0, np.full(5000, 1.0)).sample(dtype="float32")
    NormalDistribution(Generator(0), mu[:1], 1, validate=False).sample(out=mu)
    np.testing.assert_array_equal(mu.cpu(), expected)


def test_unwritable_outputs_are_refused(torch):
    with pytest.raises(ValueError, match="overlaps"):
        NormalDistribution().sample(out=torch.zeros(3).expand(2, 3))
    with pytest.raises(TypeError, match="immutable"):
        NormalDistribution().sample(out=importlib.import_module("jax.numpy").zeros(3))


@pytest.mark.parametrize("device", ["cuda"], indirect=True)
def test_work_is_ordered_with_torchs_current_stream(torch, tensor_device):
    out = torch.empty(2**26, device="cuda")
    with torch.cuda.stream(torch.cuda.Stream()):
        for _ in range(20):
            out.fill_(7)
        copy = NormalDistribution(Generator(0)).sample(out=out).clone().cpu()
    np.testing.assert_array_equal(copy, NormalDistribution(Generator(0)).sample(2**26, dtype="float32"))


def test_a_lone_missing_value_and_masks_in_dask():
    da, pd, law = (
        importlib.import_module("dask.array"),
        importlib.import_module("pandas"),
        NormalDistribution(),
    )
    lazy = da.from_array(np.ma.array([0.0, 1.0], mask=[0, 1]), asarray=False)
    np.testing.assert_array_equal(
        [law.cdf(lazy), law.cdf([lazy])[0], law.cdf([0, pd.NA])], [[0.5, np.nan]] * 3
    )
    assert np.isnan(law.cdf(pd.NA))
    with pytest.raises(ValueError, match=r"mu must be .* at index 1"):
        NormalDistribution(mu=lazy).sample()


def test_a_jax_array_on_several_devices(python):
    script = """
import jax, numpy as np
from distlib.distributions import NormalDistribution
mesh = jax.sharding.Mesh(np.array(jax.devices("cpu")), ("i",))
x = jax.device_put(np.arange(4.0), jax.sharding.NamedSharding(mesh, jax.sharding.PartitionSpec("i")))
print(len(x.devices()), NormalDistribution(mu=x).cdf(x))
"""
    assert (
        python("-c", script, XLA_FLAGS="--xla_force_host_platform_device_count=2") == "2 [0.5 0.5 0.5 0.5]\n"
    )


def test_what_requires_grad_is_refused(torch):
    weight, law = torch.ones(2, requires_grad=True), NormalDistribution()
    for name, use in (
        ("sigma", lambda: NormalDistribution(sigma=weight)),
        ("sigma", lambda: NormalDistribution(sigma=[weight[0], 2.0], validate=False)),
        ("standard_deviation", lambda: LogNormalDistribution.from_moments(mean=1, standard_deviation=weight)),
        ("x", lambda: law.log_density(weight)),
        ("x", lambda: law.cdf(weight[0])),
        ("q", lambda: law.ppf(weight / 2)),
        ("low", lambda: law.truncate(weight)),
        (r"\w+", lambda: law * weight),
        (r"\w+", lambda: law - weight),
        ("data", lambda: NormalDistribution.fit(weight.cumsum(0))),
    ):
        with pytest.raises(TypeError, match=rf"{name} requires grad.*distlib\.torch"):
            use()
        with torch.no_grad():
            use()


def test_an_interrupted_fill_is_seen_by_autograd(torch):
    out = torch.empty(10**8, dtype=torch.float16)
    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_REAL, 0.1)
    with pytest.raises(KeyboardInterrupt):
        BetaDistribution(Generator(0, threads=1), 0.5, 0.5).sample(out=out)
    signal.signal(signal.SIGALRM, previous)
    assert out._version == 1


def test_a_torch_generator_gives_a_fresh_key_at_each_call(torch):
    law, twin = (NormalDistribution(torch.Generator().manual_seed(1)) for _ in range(2))
    assert law.sample() == twin.sample() != law.sample()


def test_data_loader_workers_do_not_repeat_each_other(torch):
    law = pickle.loads(pickle.dumps(NormalDistribution(torch.default_generator)))
    assert law.rng is torch.default_generator

    def epoch():
        torch.manual_seed(0)
        return list(
            torch.utils.data.DataLoader(range(6), num_workers=2, collate_fn=lambda _: float(law.sample()))
        )

    with warnings.catch_warnings(action="ignore"):
        assert len(set(epoch())) == 6
        assert epoch() == epoch()


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_calls_within_torch_compile(torch):
    def job(x, rng):
        law = NormalDistribution(rng, x, 2)
        drawn = x + law.sample(out=torch.empty_like(x)) + torch.as_tensor(NormalDistribution(rng).sample(3))
        others = law.cdf(drawn), law.ppf(0.3), law.probability(x, x + 1), law.mean, special.log_gamma(x + 1)
        return drawn + sum(map(torch.as_tensor, others))

    x, compiled = torch.arange(3.0), torch.compile(job, backend="eager")
    first, second = Generator(0), Generator(0)
    for _ in range(2):
        assert compiled(x, first).tolist() == job(x, second).tolist()
