"""A sample is a pure function of the key, its position, the family, the precision and its parameters."""

import itertools

import numpy as np
import pytest
from scipy import stats

from distlib.dispatch.intake import to_host
from distlib.distributions import NormalDistribution, UniformDistribution
from distlib.random import Generator
from tests.helpers.derived import every_law
from tests.helpers.families import FAMILIES
from tests.helpers.goodness import THRESHOLD
from tests.helpers.kernels import assert_same_bits, dtypes_of


def philox(counter, key):
    """Philox4x32-10, from its paper."""
    a, b, c, d = counter
    for step in range(10):
        first, second = a * 0xD2511F53, c * 0xCD9E8D57
        k0, k1 = (key[0] + step * 0x9E3779B9) % 2**32, (key[1] + step * 0xBB67AE85) % 2**32
        a, b, c, d = second >> 32 ^ b ^ k0, second % 2**32, first >> 32 ^ d ^ k1, first % 2**32
    return a, b, c, d


def test_uniforms_follow_the_documented_layout(device):
    assert philox((0, 0, 0, 0), (0, 0)) == (0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8)
    key, start = np.random.SeedSequence(9).generate_state(3).tolist(), 2**35 - 20

    def words(block, precision):
        return philox((block % 2**32, block >> 32, 4 << 24 | precision << 22, key[2]), key)

    doubles, singles = [], []
    for position in range(start, start + 40):
        high, low = words(position // 2, 0)[position % 2 * 2 :][:2]
        doubles.append((((high << 32 | low) >> 12) + 0.5) / 2**52)
        singles.append((words(position // 4, 1)[(1, 3, 0, 2)[position % 4]] >> 1) / 2**31)
    assert UniformDistribution(device.rng(9).advance(start)).sample(40).tolist() == doubles
    np.testing.assert_allclose(
        to_host(UniformDistribution(device.rng(9).advance(start)).sample(40, dtype="f4")),
        singles,
        2**-23,
        2**-31,
    )


@every_law
def test_threads_splits_and_layouts_change_no_bit(family, device):
    # A user's law with array parameters integrates each one's density.
    parameters = family.samplers[0] if family.is_users else family.mixed(120_000)

    def cut(start, end, shape=None):
        return (
            parameters
            if family.is_users
            else [x[start:end].reshape(shape or end - start) for x in parameters]
        )

    for dtype in dtypes_of(family):
        expected = family(parameters, Generator(0, threads=1)).sample(120_000, dtype=dtype)
        assert_same_bits(
            family(parameters, Generator(0, device=device.name, threads=5)).sample(120_000, dtype=dtype),
            expected,
        )

        rng = device.rng()
        for start, end in itertools.pairwise([0, 1, 2, 5, 5, 22, 1047, 3000]):
            assert_same_bits(
                family(cut(start, end), rng).sample(end - start, dtype=dtype), expected[start:end]
            )

        shape = (20, 3, 50)
        cubes = cut(0, 3000, shape)
        for out in device.xp.empty(shape[::-1], dtype).T, device.xp.empty((40, 3, 150), dtype)[::-2, :, 1::3]:
            assert_same_bits(family(cubes, device.rng()).sample(out=out), expected[:3000].reshape(shape))


@every_law
def test_scalars_and_arrays_give_the_same_bits(family, device):
    count, rows = len(family.samplers), 300 if family.is_users else 20_000
    for dtype in dtypes_of(family):
        mixed = to_host(family(family.mixed(count), device.rng()).sample((rows, count), dtype=dtype))
        for column, parameters in enumerate(family.samplers):
            alone = to_host(family(parameters, device.rng()).sample((rows, count), dtype=dtype))
            assert_same_bits(alone[:, column], mixed[:, column])


def test_families_and_precisions_are_independent_at_any_positions():
    size, ranks = 20_000, []
    for family in FAMILIES:
        for dtype in dtypes_of(family):
            draws = family(rng=Generator(0)).sample(2 * size, dtype=dtype)
            # Without the tag, one block would serve a float64 at position p and a float32 at 2p.
            for values in (draws[::2], draws[1::2]) if dtype == "float32" else (draws[:size],):
                ranks.append(stats.rankdata(values))
    for scores in np.array(ranks), abs(np.array(ranks) - size / 2):
        pairs = np.corrcoef(scores)[np.triu_indices(len(ranks), 1)]
        assert abs(pairs).max() * np.sqrt(size) < stats.norm.isf(THRESHOLD / 4 / pairs.size)


@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_neighbours_are_independent(dtype):
    draws = NormalDistribution(Generator(0)).sample((250_000, 4), dtype=dtype)
    cells = np.searchsorted(stats.norm.ppf([0.25, 0.5, 0.75]), draws) @ 4 ** np.arange(4)
    assert stats.chisquare(np.bincount(cells, minlength=256)).pvalue > THRESHOLD
