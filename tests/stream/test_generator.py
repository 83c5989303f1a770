"""Seeds, positions, state, children, threads and processes."""

import copy
import json
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy import stats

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


def test_numpy_takes_a_generator_as_its_seed():
    rng, twin = Generator(3), Generator(3)
    first, second = (np.random.default_rng(rng).permutation(20).tolist() for _ in range(2))
    assert np.random.default_rng(twin).permutation(20).tolist() == first != second
    assert np.random.default_rng(pickle.loads(pickle.dumps(twin))).permutation(20).tolist() == second
    assert (rng.position, rng.state["spawn_count"]) == (0, 2)
    points = [stats.qmc.Sobol(2, rng=Generator(3)).random(4).tolist() for _ in range(2)]
    assert points[0] == points[1]


def test_any_seed_sequence_can_be_saved():
    entropy = np.array([1, 2, 3], np.uint32)
    # Later versions refuse an array within a key.
    key = [entropy] if np.lib.NumpyVersion(np.__version__) < "2.5.0" else entropy
    for seeds in (
        np.random.SeedSequence(1, pool_size=5000),
        np.random.SeedSequence(entropy, spawn_key=key),
    ):
        rng, untouched = Generator(seeds), Generator(copy.deepcopy(seeds))
        entropy += 1
        expected = uniforms(untouched), uniforms(untouched.spawn(1)[0])
        for twin in pickle.loads(pickle.dumps(rng)), Generator.from_state(rng.state), rng:
            assert (uniforms(twin), uniforms(twin.spawn(1)[0])) == expected


def test_a_pickle_whose_entropy_was_changed_continues_from_its_key():
    saved, opened = Generator(7).__getstate__(), Generator.__new__(Generator)
    saved["state"]["entropy"] = ["8"]
    opened.__setstate__(saved)
    assert uniforms(pickle.loads(pickle.dumps(opened))) == uniforms(opened) == uniforms(7)


def test_without_a_generator_copies_never_repeat():
    law = UniformDistribution()
    assert law.sample() != pickle.loads(pickle.dumps(law)).sample() != law.sample()


def test_threads_that_share_a_generator_neither_repeat_nor_skip():
    rng, sizes = Generator(0), [1, 7, 300, 5000] * 200
    with ThreadPoolExecutor(8) as pool:
        drawn = np.concatenate(list(pool.map(UniformDistribution(rng).sample, sizes)))
    assert rng.position == sum(sizes)
    np.testing.assert_array_equal(np.sort(drawn), np.sort(uniforms(0, sum(sizes))))
