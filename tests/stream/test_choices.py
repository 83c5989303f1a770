"""Permutations, and choices with and without replacement."""

import itertools
import math
import tracemalloc
from collections import Counter
from fractions import Fraction

import numpy as np
import pytest
from scipy import stats

from distlib.dispatch.intake import to_host
from distlib.distributions import (
    CategoricalDistribution,
    ExponentialDistribution,
    MixtureDistribution,
    UniformDiscreteDistribution,
    UniformDistribution,
)
from distlib.finite import shuffles
from distlib.flat.chunks import computing_on
from distlib.random import Generator
from tests import frozen
from tests.helpers.choices import CHOICES, choice_digest
from tests.helpers.goodness import THRESHOLD


def fisher_yates(slots):
    held, taken = {}, []
    for step, slot in enumerate(slots):
        taken.append(held.get(slot, slot))
        held[slot] = held.get(step, step)
    return taken


def assert_frequencies(draws, chances):
    counts = Counter(map(tuple, np.asarray(draws).tolist()))
    assert set(counts) <= set(chances)
    expected = [len(draws) * chance for chance in chances.values()]
    assert stats.chisquare([counts[x] for x in chances], expected).pvalue > THRESHOLD


@pytest.mark.parametrize("threads", [1, 3])
def test_the_pinned_results_have_not_changed(device, threads):
    pinned = dict(frozen.rows("choices.jsonl"))
    assert {name: choice_digest(name, device.name, threads) for name in CHOICES} == pinned


@pytest.mark.parametrize("n", [0, 1, 2, 3, 4096, 4097, 2**16 + 1])
def test_a_permutation_is_the_order_of_the_streams_uniforms(device, n):
    rng = device.rng(1).advance(2**32 - 2)
    order = rng.permutation(n)
    assert (type(order), order.dtype, rng.position) == (device.xp.ndarray, np.int64, 2**32 - 2 + n)
    uniforms = UniformDistribution(Generator(1).advance(2**32 - 2), 0, 1).sample(n)
    assert np.array_equal(to_host(order), np.argsort(uniforms))


@pytest.mark.parametrize(("size", "bits", "shift"), [(5, 2, 50), (40_000, 6, 46), (40_000, 12, 0)])
def test_ties_are_broken_by_further_variates(device, size, bits, shift):
    """With few random bits there are many ties. The lowest are those that the index displaces."""
    rounds = 1 + np.random.default_rng(0).integers(0, 2**bits, (12, size)) * 2.0 ** (shift - 52)
    with computing_on(device.name):
        order = shuffles.order_of(lambda number: device.xp.array(rounds[number]))
    assert np.array_equal(to_host(order), np.lexsort(rounds[::-1]))


def test_a_permutations_ties_are_broken_by_its_substreams(device, monkeypatch):
    asked = []
    monkeypatch.setattr(shuffles, "order_of", lambda variates: asked.append(variates) or np.arange(4))
    device.rng(1).advance(7).permutation(4)
    first, again, later = (to_host(asked[0](number)) for number in (0, 0, 1))
    assert np.array_equal(first, again)
    # A mixture draws its component under substream 1 too.
    halves = MixtureDistribution(Generator(1).advance(7), [UniformDistribution(None, 0, 1)] * 2, [0.5, 0.5])
    assert np.array_equal(later - 1, halves.sample(4) - 2.0**-53)


@pytest.mark.parametrize("n", [2, 3, 4])
def test_every_permutation_is_equally_likely(n):
    rng, chances = Generator(n), dict.fromkeys(itertools.permutations(range(n)), 1 / math.factorial(n))
    assert_frequencies([rng.permutation(n) for _ in range(3000)], chances)


@pytest.mark.parametrize(("n", "size"), [(2, 1), (2, 2), (4, 3)])
def test_every_ordered_choice_is_equally_likely(n, size):
    rng, chances = Generator(n), dict.fromkeys(itertools.permutations(range(n), size), 1 / math.perm(n, size))
    assert_frequencies([rng.choice(n, size, replace=False) for _ in range(2000)], chances)


@pytest.mark.parametrize("n", [6, 2**62])
def test_the_swaps_are_fisher_and_yatess_for_all_slots(n):
    every = list(itertools.product(*(range(step, 6) for step in range(5))))
    assert [shuffles.swapped_out(np.array(slots), n).tolist() for slots in every] == list(
        map(fisher_yates, every)
    )


@pytest.mark.parametrize(("n", "size"), [(0, 0), (1, 1), (3000, 3000), (3000, 500), (10**12, 10)])
def test_a_choice_without_replacement_begins_a_shuffle(device, n, size):
    rng = device.rng(2)
    slots = UniformDiscreteDistribution(Generator(2), np.arange(size), n - 1).sample()
    assert rng.choice(n, size, replace=False).tolist() == fisher_yates(slots.tolist())
    assert rng.position == size


def test_a_few_of_very_many_take_no_memory():
    rng = Generator(1)
    rng.choice(2, replace=False)
    tracemalloc.start()
    for items in 10**12, range(10**12):
        rng.choice(items, 10, replace=False)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10**5


def test_a_choice_with_replacement_is_a_laws_sample(device):
    expected = UniformDiscreteDistribution(Generator(1), 0, 6).sample((3, 5))
    assert device.rng(1).choice(7, (3, 5)).tolist() == expected.tolist()
    expected = CategoricalDistribution(Generator(1), weights=[2, 0, 1]).sample(50)
    assert device.rng(1).choice(3, 50, weights=[2, 0, 1]).tolist() == expected.tolist()


@pytest.mark.parametrize("scale", [1.0, 5e-324, 2.0**1021])
@pytest.mark.parametrize(("weights", "size"), [([1, 3], 1), ([1, 3], 2), ([0, 1, 2, 0, 7, 3, 0], 3)])
def test_each_draw_is_by_the_weights_that_are_left(weights, size, scale):
    chances = {
        order: math.prod(
            weights[x] / (sum(weights) - sum(weights[y] for y in order[:i])) for i, x in enumerate(order)
        )
        for order in itertools.permutations(np.flatnonzero(weights).tolist(), size)
    }
    rows = np.broadcast_to(np.multiply(weights, scale), (20_000, len(weights)))
    assert_frequencies(Generator(4).choice(len(weights), size, replace=False, weights=rows), chances)


@pytest.mark.parametrize("size", [0, 10, 150])
def test_weights_of_any_scale_are_ordered_by_their_exact_quotients(device, size):
    weights = np.ldexp(np.tile([1.0, 3, 0, 5], 50), np.repeat([-1074, -1060, 0, 1000, 1020], 40))
    times = ExponentialDistribution(Generator(6), 1).sample(200)
    expected = sorted(np.flatnonzero(weights), key=lambda i: Fraction(times[i]) / Fraction(weights[i]))
    assert device.rng(6).choice(200, size, replace=False, weights=weights).tolist() == expected[:size]


def test_a_tie_for_the_last_place_goes_to_the_lower_index(device):
    times = device.put([[5.0, 2, 9, 2, 1, 2], [6, 5, 4, 3, 2, 1]])
    assert shuffles.first_to_arrive(times, device.xp.ones((2, 6)), 2).tolist() == [[4, 1], [5, 4]]


@pytest.mark.parametrize("replace", [True, False])
@pytest.mark.parametrize("size", [None, 3, (2, 2)])
def test_a_batch_of_weights_chooses_as_its_rows_would_in_turn(device, replace, size):
    weights = (np.arange(60).reshape(2, 3, 10) % 4).astype(np.float16)
    rng, alone = device.rng(7), Generator(7)
    chosen = rng.choice(10, size, replace=replace, weights=device.put(weights))
    rows = [[alone.choice(10, size, replace=replace, weights=row).tolist() for row in x] for x in weights]
    assert (chosen.tolist(), rng.position) == (rows, alone.position)
    assert np.take_along_axis(weights, to_host(chosen).reshape(2, 3, -1), -1).all()


@pytest.mark.parametrize(
    "items",
    [
        list("abcdef"),
        range(30, 0, -5),
        np.arange(12.0).reshape(2, 6).T,
        np.arange(6).astype("datetime64[D]"),
        [None, {}, 1, "a", 2.5, len],
        np.ma.masked_less(np.arange(6), 2),
    ],
)
def test_items_are_taken_along_the_first_axis(device, items):
    array = np.asanyarray(items)
    for call in Generator.permutation, lambda rng, x: rng.choice(x, (2, 2), replace=False):
        assert call(device.rng(8), items).tolist() == array[call(Generator(8), 6)].tolist()


@pytest.mark.parametrize("items", [[2**63 + 1, -1], [2**53 + 1, 0.5], [1, "a"]])
def test_a_lists_items_are_not_changed_to_suit_each_other(items):
    assert set(Generator(1).permutation(items).tolist()) == set(items)


def test_one_choice_has_no_axis():
    assert type(Generator(1).choice(5)) is np.int64
    assert type(Generator(1).choice(np.array(5), replace=False, weights=[1] * 5)) is np.int64
    assert Generator(1).choice([None, {}], weights=[0, 1]) == {}
    assert Generator(1).choice([], 0, weights=[]).shape == (0,)


@pytest.mark.parametrize("on", ["auto", "cpu", "cuda"])
def test_items_on_a_gpu_stay_there(gpu, on):
    rng, plain, items = Generator(1, device=on), Generator(1), np.arange(12.0).reshape(6, 2)
    assert rng.permutation(gpu.put(items)).get().tolist() == plain.permutation(items).tolist()
    for replace in True, False:
        chosen = rng.choice(gpu.put(items), replace=replace, weights=gpu.put(items[:, 1]))
        assert chosen.get().tolist() == plain.choice(items, replace=replace, weights=items[:, 1]).tolist()


@pytest.mark.interop
def test_frames_and_tensors():
    import pandas as pd
    import torch

    frame = pd.DataFrame({"x": [1.0, 2, 3], "w": [0, 1, 0]}, index=list("abc"))
    assert Generator(1).choice(frame, weights=frame.w).tolist() == [2, 1]
    with pytest.raises(ValueError, match="labels of n and weights disagree"):
        Generator(1).choice(frame.x, weights=frame.w[::-1])
    items = torch.arange(3, dtype=torch.bfloat16)
    assert Generator(1).choice(items, 2, replace=False, weights=items).sum() == 3
    assert Generator(1).permutation(torch.tensor(9)).tolist() == Generator(1).permutation(9).tolist()


@pytest.mark.parametrize(
    ("n", "options", "error", "says"),
    [
        (-1, {}, ValueError, "n must be at least 0, got -1"),
        (2.0, {}, TypeError, "n must be an integer or an array of items, got 2.0"),
        (True, {}, TypeError, "n must be an integer, got True"),
        ({1, 2}, {}, TypeError, "n must be an integer or an array"),
        ([[1], [2, 3]], {}, ValueError, "n is not a rectangular array"),
        (2**53 + 1, {}, ValueError, r"n must have at most 2\*\*53 items"),
        (0, {}, ValueError, "n must have at least one item"),
        (3, {"size": -1}, ValueError, "size must not be negative, got -1"),
        (3, {"size": 1.5}, TypeError, "size must be an integer"),
        (3, {"replace": "no"}, TypeError, "replace must be True or False"),
        (3, {"size": (2, 2), "replace": False}, ValueError, r"at most the 3 items .* got \(2, 2\)"),
        (3, {"weights": [1, 2]}, ValueError, r"weights .* 3 items .* shape \(2,\)"),
        (2, {"weights": [1, -2]}, ValueError, "weights must be .* got -2.* at index 1"),
        (2, {"weights": [np.nan, 1], "replace": False}, ValueError, "weights must be .* got nan at index 0"),
        (2, {"weights": [[1, 1], [0, 0]]}, ValueError, "weights must have a sum above 0.* at index 1"),
        (
            2,
            {"size": 2, "weights": [[1, 1], [0, 1]], "replace": False},
            ValueError,
            "2 entr.* got 1 at index 1",
        ),
    ],
)
def test_a_refused_choice_takes_no_positions(device, n, options, error, says):
    rng = device.rng()
    with pytest.raises(error, match=says):
        rng.choice(n, **options)
    assert rng.position == 0


def test_a_permutation_too_long_for_memory_takes_no_positions():
    rng = Generator(1)
    with pytest.raises(MemoryError):
        rng.permutation(2**53)
    assert rng.position == 0
