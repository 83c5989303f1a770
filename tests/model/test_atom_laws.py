"""What holds for every law with atoms, every sum and every compound law."""

import copy
import pickle

import numpy as np
import pytest

from distlib.dispatch.intake import to_host
from distlib.distributions import ContinuousDistribution, DiscreteDistribution, MixedDistribution
from distlib.random import Generator
from tests import frozen
from tests.helpers.atoms import ATOM_LAWS, atom_digest, build, every_atom_law
from tests.helpers.kernels import assert_same_bits

SOME = np.array([0.5, 1.0, 1.5])


@every_atom_law
def test_draws_are_pinned(name, device):
    assert atom_digest(name, device.name) == dict(frozen.rows("atoms.jsonl"))[name]


def test_saved_pickles_continue():
    saved = pickle.loads((frozen.FOLDER / "atoms-1.pkl").read_bytes())
    assert len(saved) >= len(ATOM_LAWS)
    for law, draws in saved:
        assert law.sample((2, *law.batch_shape)).tolist() == draws


@every_atom_law
def test_every_entrance_gives_the_same_bits(name, device):
    def law(rng=None):
        return build(name, device.put(SOME), rng or Generator(7, device=device.name))

    whole = build(name, SOME, Generator(7, device="cpu")).sample((40, 3))
    assert_same_bits(to_host((moved := law()).sample((40, 3))), whole)
    assert moved.rng.position == 120
    assert_same_bits(to_host(law().sample((40, 3), index=np.s_[30:2:-3, 1:])), whole[30:2:-3, 1:])
    positions = np.arange(120).reshape(40, 3)[[17, 3, 3, 39]]
    assert_same_bits(to_host(law().sample_at(device.put(positions))), whole[[17, 3, 3, 39]])
    seeds = Generator.batch([3, 7], device=device.name)
    assert_same_bits(to_host(law(seeds).sample((2, 40, 3)))[1], whole)
    far = np.array([[0], [2**36], [2**62 + 5]])
    alone = [law(Generator(7, device=device.name).advance(int(i)))[1].sample() for i in far[:, 0]]
    assert_same_bits(to_host(law().sample_at(far))[:, 1], np.array(list(map(to_host, alone))))


@pytest.mark.parametrize("name", ["total", "total of totals", "sum of payments"])
def test_threads_and_chunks_change_no_bit(name):
    one, many = (build(name, rng=Generator(3, device="cpu", threads=n)).sample(70_000) for n in (1, 3))
    assert_same_bits(one, many)
    assert_same_bits(build(name, rng=Generator(3, device="cpu")).sample(100), one[:100])


@every_atom_law
def test_draws_follow_the_law(name):
    size, law = 40_000, build(name, rng=Generator(11))
    draws = np.sort(law.sample(size).astype(float))
    points = draws[size // 40 :: size // 20]
    # Dvoretzky, Kiefer and Wolfowitz's bound, at a level of 1e-6. A sum may be an ulp from its atom.
    below = np.searchsorted(draws, points + 1e-12, "right") / size
    assert abs(below - law.cdf(points + 1e-12)).max() < np.sqrt(np.log(2e6) / 2 / size)
    ties = np.searchsorted(draws, points + 1e-12) - np.searchsorted(draws, points - 1e-12)
    assert abs(ties / size - law.probability(points)).max() < 5 * np.sqrt(0.25 / size)
    half = abs(np.subtract(*law.sample((2, size)).astype(float))) / 2
    scores = abs(draws - points[5]) - half
    assert abs(scores.mean() - law.crps(points[5])) < 5 * (half.std() + draws.std()) / np.sqrt(size)
    assert abs(draws.mean() - law.mean) < 5 * law.standard_deviation / np.sqrt(size)


@every_atom_law
def test_a_batch_is_its_elements(name, device):
    batch, alone = build(name, device.put(SOME[:2])), build(name, SOME[1])
    x = alone.ppf([0.1, 0.6, 0.99])
    for member, argument in (
        ("pdf", x),
        ("logsf", x),
        ("probability", x),
        ("hazard", x[:2]),
        ("ppf", np.array([0.3, 0.9])),
    ):
        got = to_host(getattr(batch, member)(device.put(argument[:, None])))[:, 1]
        np.testing.assert_allclose(got, getattr(alone, member)(argument), 1e-12, err_msg=member)
    np.testing.assert_allclose(
        to_host(batch.probability(x[0], x[2]))[1], alone.cdf(x[2]) - alone.cdf(x[0]), 1e-9
    )
    for member in "mean", "variance", "support_upper_bound":
        np.testing.assert_allclose(to_host(getattr(batch, member))[1], getattr(alone, member), 1e-12)
    np.testing.assert_allclose(to_host(batch.expected_shortfall(0.9))[1], alone.expected_shortfall(0.9), 1e-9)


@every_atom_law
def test_members_agree(name):
    law, levels = build(name), np.array([1e-9, 0.05, 0.5, 0.9, 1 - 1e-9])
    x = law.ppf(levels)
    masses = law.probability(x)
    assert (law.cdf(x) >= levels * (1 - 1e-9)).all()
    assert (law.cdf(x) - masses <= levels * (1 + 1e-9) + 1e-15).all()
    np.testing.assert_array_equal(law.ppf(law.cdf(x[1:4]))[masses[1:4] > 0], x[1:4][masses[1:4] > 0])
    np.testing.assert_allclose(law.pdf(x)[masses > 0], masses[masses > 0], 1e-15)
    mean, spread = law.mean, law.standard_deviation
    np.testing.assert_allclose(
        law.limited_mean(x[3]) + 0.1 * (law.expected_shortfall(0.9) - x[3]), mean, 1e-8
    )
    # The score is the mean distance from y, less a number that is the same for any y.
    distances = 2 * (mean - law.limited_mean(x[1:4])) + x[1:4] - mean
    np.testing.assert_allclose(np.ptp(distances - law.crps(x[1:4])), 0, atol=1e-8 * spread)
    if "total" not in name:
        fourth = law.expect(lambda y: ((y - mean) / spread) ** 4)
        np.testing.assert_allclose(fourth - 3, law.excess_kurtosis, 1e-7, 1e-8)
        assert np.isfinite([law.entropy, law.mode]).all()
    assert (
        sum(isinstance(law, x) for x in (ContinuousDistribution, DiscreteDistribution, MixedDistribution))
        == 1
    )


@every_atom_law
def test_pickles_empty_batches_and_invalid_elements(name):
    law = build(name, SOME, Generator(2))
    law.cdf(1)
    for twin in pickle.loads(pickle.dumps(law)), copy.deepcopy(law):
        assert (twin, hash(twin)) == (law, hash(law))
        assert_same_bits(twin.sample(), build(name, SOME, Generator(2)).sample())
    assert len(pickle.dumps(law)) < 4000
    empty = build(name, SOME[:0])
    assert empty.sample().shape == empty.cdf(1).shape == empty.mean.shape == empty.ppf(0.5).shape == (0,)
    spoilt = build(name, np.array([1, np.nan]), validate=False)
    for found in spoilt.cdf(1), spoilt.pdf(1), spoilt.ppf(0.5), spoilt.mean:
        assert np.isnan(found).tolist() == [False, True]
    assert np.isnan(spoilt.sample((50, 2), dtype=float)).any(axis=0).tolist() == [False, True]
    for member in law.cdf, law.pdf, law.probability, law.hazard, law.ppf, law.limited_mean:
        assert np.isnan(member(np.nan)).all()
    assert law[0].cdf([-np.inf, np.inf]).tolist() == [0, 1]
    assert law[0].pdf([-np.inf, np.inf]).tolist() == [0, 0]


@pytest.mark.interop
@pytest.mark.parametrize(
    "name", ["payment", "count capped between steps", "sum of counts", "total of payments", "fixed count"]
)
def test_on_dask(name):
    import dask.array as da

    from distlib import distributed

    parameters = np.linspace(0.5, 1.5, 6)
    expected = build(name, parameters, Generator(5)).sample((20, 6))
    for given in parameters, da.from_array(parameters, 4):
        lazy = distributed.sample(build(name, given, Generator(5)), (20, 6), chunks=(7, 4))
        assert_same_bits(lazy.compute(scheduler="synchronous"), expected)
    np.testing.assert_allclose(build(name, given).cdf(2.0), build(name, parameters).cdf(2.0), 1e-14)
