"""However a law on a table is asked for its draws, they are the same."""

import pickle

import numpy as np
import pytest

from distlib import distributed
from distlib.dispatch.intake import to_host
from distlib.distributions import (
    CategoricalDistribution,
)
from distlib.random import Generator
from tests import frozen
from tests.helpers.table_laws import TABLE_LAWS, table_digest

every_law = pytest.mark.parametrize("make", TABLE_LAWS.values(), ids=TABLE_LAWS)


def repeated(x):
    return np.tile(x, (7, 1))


@pytest.mark.parametrize("name", TABLE_LAWS)
def test_pinned_draws(name, device):
    assert table_digest(name, device.name) == dict(frozen.rows("tables.jsonl"))[name]


def test_saved_pickles_continue():
    saved = pickle.loads((frozen.FOLDER / "tables-1.pkl").read_bytes())
    assert len(saved) == 6
    for law, draws in saved:
        assert law.sample(5).tolist() == draws


@every_law
def test_a_draw_depends_only_on_its_position_and_its_law(make):
    rng = Generator(5, threads=1)
    expected = make(rng, np.asarray).sample((40, 7))
    assert rng.position == 280
    for put in repeated, lambda x: np.broadcast_to(x, (7, x.size)), lambda x: np.asfortranarray(repeated(x)):
        law = make(Generator(5), put)
        first = law.sample()
        law = pickle.loads(pickle.dumps(law))
        assert np.array_equal([first, *law.sample((2, 7)), *law.sample((37, 7))], expected)
    assert np.array_equal(make(Generator(5).advance(9), repeated)[2].sample(), expected[1, 2])
    out = np.empty(expected.shape[::-1]).T
    assert make(Generator(5), repeated).sample(out=out) is out
    assert np.array_equal(out, expected)
    assert make(rng, repeated)[:0].sample((3, 0)).shape == (3, 0, *expected.shape[2:])


@every_law
def test_threads_change_nothing(make):
    one, several = (make(Generator(5, threads=threads), repeated) for threads in (1, 3))
    shape = (100 if one.event_shape == (300,) else 3000 if one.event_shape else 50_000, 7)
    assert np.array_equal(one.sample(shape), several.sample(shape))


@pytest.mark.interop
@every_law
def test_dask_and_pytorch(make):
    import dask.array as da
    import torch

    expected = make(Generator(5), np.asarray).sample((9, 7))
    for put in np.asarray, repeated, lambda x: da.from_array(repeated(x), chunks=(2, 64)):
        lazy = distributed.sample(make(Generator(5), put), (9, 7), chunks=(4, 3))
        assert np.array_equal(lazy.compute(scheduler="synchronous"), expected)
    out = torch.empty(expected.shape, dtype=torch.float64)
    make(Generator(5), torch.as_tensor).sample(out=out)
    assert np.array_equal(out, expected)


@pytest.mark.interop
@pytest.mark.parametrize("dtype", ["float32", "float16", "bfloat16"])
def test_pytorchs_softmax_and_masked_logits(dtype):
    import torch

    logits = torch.randn(4, 50_257, generator=torch.Generator().manual_seed(0)).to(getattr(torch, dtype))
    logits[:, 1::2] = -np.inf
    for given in {"logits": logits}, {"p": logits.softmax(-1)}:
        assert not (CategoricalDistribution(Generator(0), **given)[1:].sample((50, 3)) % 2).any()


@pytest.mark.ptx
@every_law
def test_parameters_and_draws_may_be_on_either_device(make, gpu):
    expected = make(Generator(5), np.asarray).sample((2, 7))
    for device, put in ("cuda", np.asarray), ("cuda", repeated), ("cpu", gpu.put), ("cuda", gpu.put):
        law = make(Generator(5, device=device), put)
        assert np.array_equal(to_host(law.sample(7)), expected[0])
        assert np.array_equal(law.sample(out=np.empty_like(expected[1])), expected[1])
