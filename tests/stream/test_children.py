"""Generators by name."""

import copy
import hashlib
import json
import pickle
import struct

import numpy as np
import pytest
from scipy import stats

from distlib.dispatch.intake import to_host
from distlib.distributions import UniformDistribution
from distlib.random import Generator
from tests import frozen
from tests.helpers.goodness import THRESHOLD
from tests.stream.test_stream import philox


def uniforms(rng, count=8):
    return to_host(UniformDistribution(rng, 0, 1).sample(count))


def key(rng):
    return tuple(rng.state["key"])


@pytest.mark.parametrize("number", [0, 1, 2**32, 2**64 - 1, -1, -(2**63)])
def test_a_numbers_child_is_one_block_of_philox(number):
    k0, k1, k2 = frozen.KEY
    counter = abs(number) % 2**32, abs(number) >> 32, 0xFF000000 + (number < 0), k2
    assert key(Generator(frozen.SEED).child(number)) == tuple(map(int, philox(counter, (k0, k1))))[:3]


def test_a_strings_child_is_a_digest():
    message = struct.pack("<3I", *frozen.KEY) + b"d\xc3\xada"
    digest = hashlib.blake2s(message, digest_size=12, person=b"child").digest()
    assert struct.pack("<3I", *key(Generator(frozen.SEED).child("día"))) == digest


def test_a_child_follows_from_the_key_and_the_labels_alone(device):
    rng = Generator(3, device=device.name, threads=2)
    expected = uniforms(Generator(3).child("a").child(1))
    rng.advance(9).spawn(2)
    before, child = rng.state, rng.child(np.str_("a"), np.uint8(1))
    assert (child.position, child.device, child.threads) == (0, device.name, 2)
    assert np.array_equal(uniforms(child), expected)
    assert key(child.spawn(1)[0]) == key(Generator(3).child("a", 1).spawn(1)[0])
    assert rng.state == before


def test_different_paths_give_different_keys():
    rng = Generator(3)
    paths = [("a", 1), ("a1",), ("a", "1"), (1, "a"), ("a",), ("a", ""), ("",), ("\0",), (0,), (0, 0), (1,)]
    family = [rng, *(rng.child(*path) for path in paths), rng.child(-1), rng.child(2**64 - 1)]
    family += [Generator(4).child(0), *(child for parent in family for child in parent.spawn(2))]
    assert len(set(map(key, family))) == len(family)


@pytest.mark.parametrize(
    "member",
    [
        lambda rng, i: rng.child(i),
        lambda rng, i: rng.child(i << 32),
        lambda rng, i: rng.child(f"agent {i}"),
        lambda rng, i: rng.child(i // 40, i % 40),
        lambda rng, i: rng.child(i // 2) if i % 2 else rng.spawn(1)[0],
        lambda rng, i: Generator(i // 2).child(0) if i % 2 else Generator(i // 2),
    ],
    ids=["numbers", "high words", "strings", "pairs", "spawned", "parents"],
)
def test_neighbours_are_independent(member):
    rng = Generator(5)
    cells = (np.array([uniforms(member(rng, i), 16) for i in range(1600)]) * 8).astype(int)
    for first, second in (cells[::2], cells[1::2]), (cells[:800], cells[800:]):
        assert stats.chisquare(np.bincount((8 * first + second).ravel(), minlength=64)).pvalue > THRESHOLD


@pytest.mark.parametrize(
    "restore",
    [
        lambda rng: Generator.from_state(json.loads(json.dumps(rng.state))),
        lambda rng: pickle.loads(pickle.dumps(rng)),
        copy.copy,
    ],
)
def test_a_saved_child_continues(restore):
    child = Generator(3).child("a", 1).advance(2**40)
    child.spawn(3)
    twin = restore(restore(child))
    assert np.array_equal(uniforms(twin), uniforms(child))
    assert twin.spawn(1)[0].state == child.spawn(1)[0].state
    assert twin.child(2).state == child.child(2).state
    assert key(restore(twin.spawn(1)[0])) == key(child.spawn(1)[0])


def test_a_child_that_an_earlier_release_saved_continues():
    saved = json.loads((frozen.FOLDER / "child-1.json").read_text())
    pickled = pickle.loads((frozen.FOLDER / "child-1.pkl").read_bytes())
    for rng in Generator.from_state(saved["state"]), pickled:
        assert uniforms(rng).tolist() == saved["next"]
        assert uniforms(rng.spawn(1)[0]).tolist() == saved["spawned"]


@pytest.mark.parametrize(
    ("damage", "field"),
    [
        ({"key": [1, 2, 3]}, "key"),
        ({"key": [1, 2], "entropy": ["1", "2"]}, "key"),
        ({"key": [1, 2, 2**32], "entropy": ["1", "2", str(2**32)]}, "key"),
        ({"is_child": "yes"}, "is_child"),
    ],
)
def test_a_damaged_state_is_refused(damage, field):
    with pytest.raises(ValueError, match=f"damaged: its {field}"):
        Generator.from_state(Generator(3).child(1).state | damage)


@pytest.mark.parametrize("label", [1.0, True, np.True_, None, b"a", ("a", 1), np.arange(1), 2**64, -(2**64)])
def test_a_bad_label_is_named(label):
    with pytest.raises(ValueError if type(label) is int else TypeError, match=r"labels must .* at index 1"):
        Generator(3).child("a", label)


def test_a_child_needs_a_label():
    with pytest.raises(TypeError, match="at least one label"):
        Generator(3).child()
