"""What every continuous law of a vector promises: of its draws, its arrays, its devices and its plots."""

import importlib
import pickle

import numpy as np
import pytest
from matplotlib.figure import Figure

from distlib import distributed
from distlib.core.storage import STORAGES
from distlib.dispatch.intake import to_host
from distlib.random import Generator
from tests.helpers.kernels import assert_same_bits
from tests.helpers.vectors import every_vector_law

pytestmark = every_vector_law
SUMMARIES = "mean", "variance", "standard_deviation", "entropy"


def cpu(seed=0, **options):
    return Generator(seed, device="cpu", **options)


def test_a_vector_takes_one_position_however_calls_are_split(family, device):
    rng = device.rng()
    whole = to_host(family(rng).sample((5, 20)))
    assert (whole.shape, whole.dtype, rng.position) == ((5, 20, 3), np.float64, 100)
    law = family(cpu())
    pieces = [law.sample(()), law.sample(0), law.sample(17), law.sample((41, 2))]
    assert_same_bits(np.concatenate([x.reshape(-1, 3) for x in pieces]), whole.reshape(-1, 3))


def test_threads_change_no_bit(family):
    one, several = (family(cpu(threads=threads)).sample(150_000) for threads in (1, 3))
    assert_same_bits(one, several)


def test_a_draw_depends_on_its_own_parameters_only(family, device):
    count = 3 * len(family.rows)
    batch = family(device.rng(), family.mixed(count))
    drawn = to_host(batch.sample((7, count)))
    assert (batch.batch_shape, batch.event_shape) == ((count,), (3,))
    for i, row in enumerate(family.rows):
        alone = family(cpu(), row).sample((7, count))
        assert_same_bits(drawn[:, i :: len(family.rows)], alone[:, i :: len(family.rows)])
        repeated = [np.tile(x, (count,) + (1,) * np.ndim(x)) for x in row]
        assert_same_bits(family(cpu(), repeated).sample((7, count)), alone)
        assert batch[i] == family(None, row)


@pytest.mark.parametrize("dtype", ["float32", "float16", "bfloat16"])
def test_a_narrow_type_rounds_the_doubles(family, dtype):
    narrow, wide = family(cpu()).sample(500, dtype=dtype), family(cpu()).sample(500)
    assert narrow.dtype == STORAGES[dtype].dtype
    half_an_ulp = {"float32": 2**-24, "float16": 2**-11, "bfloat16": 2**-8}[dtype]
    np.testing.assert_allclose(narrow.astype(float), wide, half_an_ulp, 2**-24)


def test_out_may_have_any_layout(family):
    expected = family(cpu()).sample((4, 9))
    for out in np.empty((3, 9, 4)).T, np.empty((4, 9, 6))[::-1, :, ::-2], np.empty((4, 9, 3), ">f8"):
        assert family(cpu()).sample(out=out) is out
        assert_same_bits(out.astype(float), expected)


def test_a_refused_call_leaves_the_generator_and_out_alone(family):
    rng, out = cpu(), np.zeros((5, 4))
    with pytest.raises(ValueError, match=r"event shape \(3,\), got \(5, 4\)"):
        family(rng).sample(out=out)
    with pytest.raises(TypeError, match="dtype must be float64"):
        family(rng).sample(2, dtype=int)
    with pytest.raises(ValueError, match="do not broadcast"):
        family(rng, family.mixed(4)).sample(out=out[:, :3])
    assert rng.position == 0
    assert not out.any()


def test_arrays_as_users_hold_them(family):
    clean = [np.array(x, float) for x in family.rows[0]]
    expected, x = family(cpu(), clean).sample(4), np.array([[0.25, 0.25, 0.5], [0.5, 0.125, 0.375]])
    density = family().log_density(x)
    for held in (
        np.ndarray.tolist,
        np.float32,
        lambda a: a.astype(">f8"),
        lambda a: np.stack([a, a], -1)[..., 0],
    ):
        for validate in True, False:
            law = family(cpu(), list(map(held, clean)), validate=validate)
            assert_same_bits(law.sample(4), expected)
            assert_same_bits(law.log_density(held(x)), density)
    np.testing.assert_allclose(family().pdf(x), np.exp(density), 1e-14)
    assert isinstance(family().logpdf(x[0]), float)
    assert np.isnan(family().log_density([np.nan, 0.5, 0.5]))
    assert family().log_density([np.inf, 0.5, 0.5]) == -np.inf
    with pytest.raises(ValueError, match=r"x must have 3 coordinates .* \(3, 2\)"):
        family().log_density(x.T)


def test_a_broadcast_parameter_counts_as_a_batch(family, device):
    one, x = family(), [0.25, 0.25, 0.5]
    for place, value in enumerate(row := family.rows[0]):
        repeated = device.xp.broadcast_to(device.put(np.array(value, float)), (4, *np.shape(value)))
        law = family(None, (*row[:place], repeated, *row[place + 1 :]))
        assert_same_bits(law.logpdf(x), np.full(4, one.logpdf(x)))
        if family.name in ("Dirichlet", "MultivariateNormal"):
            assert law.kl_divergence(one).shape == one.kl_divergence(law).shape == (4,)


def test_empty_batches(family):
    assert family().log_density(np.empty((0, 3))).shape == (0,)
    law = family(None, [x[:0] for x in family.mixed(1)])
    assert law.sample((2, 0)).shape == (2, 0, 3)
    assert (law.mean.shape, law.covariance.shape, law.entropy.shape) == ((0, 3), (0, 3, 3), (0,))
    assert law.log_density([0.25, 0.25, 0.5]).shape == (0,)


def test_an_unchecked_bad_row_gives_nan_and_harms_no_other(family):
    good = [np.array([x, x], float) for x in family.rows[0]]
    for place in range(len(good)):
        parameters = [x.copy() for x in good]
        parameters[place][1] = np.nan
        law = family(cpu(), parameters, validate=False)
        drawn, density = law.sample(), law.log_density([0.25, 0.25, 0.5])
        assert_same_bits(drawn[0], family(cpu()).sample())
        assert density[0] == family().log_density([0.25, 0.25, 0.5])
        assert np.isnan([drawn[1, 0], density[1], law.mean[1, 0], law.entropy[1]]).all()
        with pytest.raises(ValueError, match=r"must be .* got nan at index \(?1"):
            family(None, parameters)


def test_a_pickle_continues(family):
    law = family(cpu(), family.mixed(4))
    law.sample()
    twin = pickle.loads(pickle.dumps(law))
    assert twin == law != law[::-1]
    assert hash(twin) == hash(law)
    assert_same_bits(twin.sample((2, 4)), law.sample((2, 4)))
    assert repr(law).startswith(f"{family.name}Distribution(")


def test_summaries_and_marginals_agree(family):
    law = family(cpu(), [np.array([x, x], float) if i == 0 else x for i, x in enumerate(family.rows[0])])
    assert law[None, 1:].batch_shape == (1, 1)
    np.testing.assert_allclose(np.diagonal(law[0].covariance), law.variance[1], 1e-14)
    for i in 0, 1, -1:
        marginal = law.marginal(i)
        assert (marginal.rng, marginal.batch_shape) == (law.rng, (2,))
        for name in SUMMARIES[:3]:
            np.testing.assert_allclose(getattr(marginal, name), getattr(law, name)[:, i], 1e-14)
    with pytest.raises(IndexError, match="i must be from -3 to 2, got 3"):
        law.marginal(3)


@pytest.mark.ptx
def test_a_gpu_gives_the_cpus_bits(family, gpu):
    parameters = family.mixed(4)
    expected = family(cpu(), parameters).sample((5, 4))
    on_gpu = family(Generator(0), list(map(gpu.put, parameters)))
    assert_same_bits(on_gpu.sample((5, 4)).get(), expected)
    assert_same_bits(family(gpu.rng(), parameters).sample(out=np.empty((5, 4, 3))), expected)
    assert_same_bits(family(gpu.rng(), parameters, validate=False).sample((5, 4)).get(), expected)
    assert_same_bits(family(cpu(), list(map(gpu.put, parameters))).sample((5, 4)), expected)
    out = gpu.xp.empty((3, 7), np.float32).T
    assert_same_bits(family(Generator(0)).sample(out=out).get(), family(cpu()).sample(7, dtype="float32"))

    x, one = expected[:, 0], on_gpu[0]
    assert_same_bits(one.log_density(x).get(), family().log_density(x))
    assert_same_bits(family().log_density(gpu.put(x)).get(), family().log_density(x))
    for name in *SUMMARIES, "covariance":
        np.testing.assert_allclose(getattr(one, name).get(), getattr(family(), name), 1e-13)
    np.testing.assert_allclose(one.marginal(0).mean.get(), family().mean[0], 1e-13)
    assert pickle.loads(pickle.dumps(on_gpu)) == on_gpu


@pytest.mark.ptx
@pytest.mark.parametrize("gpu", ["cuda", "double"], indirect=True)
def test_one_parameter_on_another_gpu(family, gpu):
    if gpu.xp.cuda.runtime.getDeviceCount() < 2:
        pytest.skip("this needs two GPUs")
    plain, x = [np.array([x, x], float) for x in family.rows[0]], [0.25, 0.25, 0.5]
    expected = family(None, plain)
    for place in range(len(plain)):
        with gpu.xp.cuda.Device(1):
            parameters = [gpu.put(x) if i == place else x for i, x in enumerate(plain)]
        law = family(Generator(0, device="cuda:0"), parameters)
        assert_same_bits(to_host(law.sample()), family(cpu(), plain).sample())
        assert_same_bits(to_host(law.log_density(x)), expected.log_density(x))
        assert_same_bits(to_host(law.log_density(gpu.put(x))), expected.log_density(x))
        np.testing.assert_allclose(to_host(law.entropy), expected.entropy, 1e-13)


@pytest.mark.interop
def test_any_chunking_gives_the_single_process_sample(family):
    da, parameters = importlib.import_module("dask.array"), family.mixed(5)
    lazy = [da.from_array(x, chunks=2) for x in parameters]
    for given, plain, chunks in (
        (None, None, 4),
        (parameters, parameters, (4, 2, 2)),
        (lazy, parameters, (5, 3)),
    ):
        rng = cpu()
        drawn = distributed.sample(family(rng, given), (6, 5), chunks=chunks)
        assert (rng.position, drawn.shape) == (30, (6, 5, 3))
        assert_same_bits(drawn.compute(), family(cpu(), plain).sample((6, 5)))
    assert_same_bits(family(cpu(), lazy).sample(), family(cpu(), parameters).sample())
    assert_same_bits(family(None, lazy).variance, family(None, parameters).variance)


@pytest.mark.interop
def test_tensors(family):
    torch = importlib.import_module("torch")
    law = family(cpu(), [torch.tensor(x, dtype=torch.float32) for x in family.rows[0]])
    out = law.sample(out=torch.empty(3, 50).T)
    assert_same_bits(out.numpy(), family(cpu()).sample(50, dtype="float32"))
    assert_same_bits(law.log_density(out), family().log_density(out.numpy()))


def test_a_plot_shows_pairs_under_their_contours(family):
    law, ax = family(cpu()), Figure().subplots()
    assert law.plot([2, 0], ax) is ax
    assert law.rng.position == 0
    points, contours = ax.collections
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("x[2]", "x[0]")
    heights = law._pair_log_density(2, 0, np.asarray(points.get_offsets()))
    np.testing.assert_allclose([np.mean(heights > x) for x in contours.levels], [0.99, 0.9, 0.5], atol=0.01)

    draws, grid = law.sample(50), Figure().subplots(3, 3)
    law.plot(ax=grid, samples=draws)
    np.testing.assert_array_equal(grid[2, 1].collections[0].get_offsets(), draws[:, [1, 2]])
    assert grid[1, 1].lines
    assert not grid[0, 2].axison
    with pytest.raises(ValueError, match="plot takes one law"):
        family(None, family.mixed(2)).plot()
    with pytest.raises(ValueError, match="different ones"):
        law.plot([0, 0])
