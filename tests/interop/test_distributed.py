"""Lazy samples, on Dask's own schedulers and on a cluster of local processes."""

import importlib
import os
import signal
import time

import numpy as np
import pytest

from distlib import distributed
from distlib.distributions import BinomialDistribution, MixtureDistribution, NormalDistribution
from distlib.random import Generator
from tests.helpers.derived import every_law
from tests.helpers.kernels import assert_same_bits, dtypes_of

pytestmark = pytest.mark.interop


@every_law
def test_any_chunking_gives_the_single_process_sample(family, device):
    shape = (6, 5, 21)
    for parameters in family.samplers[0], [x[:, None] for x in family.mixed(5)]:
        for dtype, chunks in zip(
            dtypes_of(family) * 3, ["auto", (4, 2, 5), ((1, 5), (5,), (1, 0, 20))], strict=False
        ):
            rng = device.rng().advance(3)
            lazy = distributed.sample(family(parameters, rng), shape, chunks=chunks, dtype=dtype)
            assert rng.position == 3 + 6 * 5 * 21
            assert_same_bits(
                lazy.compute(), family(parameters, Generator(0).advance(3)).sample(shape, dtype=dtype)
            )


@pytest.mark.parametrize("shape", [(), 0, (3, 0), 7])
def test_small_shapes(shape):
    assert_same_bits(
        distributed.sample(NormalDistribution(rng=0), shape).compute(),
        NormalDistribution(rng=0).sample(shape),
    )


def test_successive_samples_differ_and_each_is_stable():
    for law in NormalDistribution(rng=0), NormalDistribution():
        first, second = distributed.sample(law, 9, chunks=4), distributed.sample(law, 9, chunks=4)
        assert (first != second).all().compute()
        assert_same_bits(first.compute(), first.compute())


def test_dask_parameters_stay_lazy():
    da, computed = importlib.import_module("dask.array"), []
    p = np.linspace(0, 1, 30)
    lazy = da.from_array(p, chunks=7).map_blocks(lambda block: computed.append(1) or block, meta=p[:0])
    drawn = distributed.sample(
        BinomialDistribution(Generator(0), [[5], [900]], lazy), (2, 30), chunks=(1, 11)
    )
    assert not computed
    assert_same_bits(drawn.compute(), BinomialDistribution(Generator(0), [[5], [900]], p).sample())
    with pytest.raises(ValueError, match="p must be"):
        distributed.sample(BinomialDistribution(None, 5, lazy + 1), 30).compute()


def test_dask_parameters_at_any_depth_of_a_derived_law():
    da = importlib.import_module("dask.array")
    mu, weights = np.arange(6.0), np.arange(12.0).reshape(6, 2)

    def build(held):
        parts = [NormalDistribution(mu=held(mu)), 2 - NormalDistribution() * held(mu + 1)]
        return MixtureDistribution(Generator(0), parts, held(weights)).truncate(held(mu - 1))

    def lazily(x):
        return da.from_array(x, chunks=1)

    expected = build(np.asarray).sample((5, 6))
    assert_same_bits(distributed.sample(build(lazily), (5, 6), chunks=(2, 4)).compute(), expected)
    assert_same_bits(build(lazily).sample((5, 6)), expected)
    assert_same_bits(build(lazily)[2:4].cdf(3), build(np.asarray).cdf(3)[2:4])
    with pytest.raises(ValueError, match="must have mass"):
        NormalDistribution().truncate(lazily(mu), 5).cdf(1)


def test_a_dask_parameter_may_come_from_another_law_with_one(python):
    script = """
import signal, dask.array as da, numpy as np
from distlib.distributions import NormalDistribution
signal.alarm(60)
inner = lambda block: NormalDistribution(mu=da.from_array(block, chunks=1)).mean
print(NormalDistribution(mu=da.arange(4.0, chunks=2).map_blocks(inner, meta=np.empty(0))).mean)
"""
    assert python("-c", script) == "[0. 1. 2. 3.]\n"


def test_a_refused_call_takes_no_positions():
    law = BinomialDistribution(Generator(0), 1000, [0.1, 0.2])
    for options, message in (
        ({"shape": 3}, "broadcast"),
        ({"dtype": "int8"}, "int8"),
        ({"chunks": ((1, 2),)}, "add up"),
    ):
        with pytest.raises(ValueError, match=message):
            distributed.sample(law, **{"shape": 2} | options)
    assert law.rng.position == 0


@pytest.mark.filterwarnings("ignore")
def test_a_cluster_that_loses_a_worker():
    dd = importlib.import_module("dask.distributed")
    expected = BinomialDistribution(Generator(0), 1000, 0.3).sample((2000, 1000))
    lazy = distributed.sample(BinomialDistribution(Generator(0), 1000, 0.3), (2000, 1000), chunks=(300, 130))
    with (
        dd.LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
        ) as cluster,
        dd.Client(cluster) as client,
    ):
        pids = client.run(os.getpid)
        running = client.persist(
            lazy.map_blocks(lambda block: time.sleep(0.1) or block, meta=expected[:0, :0])
        )
        futures = dd.futures_of(running)
        first = next(dd.as_completed(futures))
        (victim,) = client.who_has([first])[first.key]
        assert not all(future.done() for future in futures)
        os.kill(pids[victim], signal.SIGKILL)
        assert_same_bits(running.compute(), expected)
        assert pids[victim] not in client.run(os.getpid, on_error="ignore").values()
