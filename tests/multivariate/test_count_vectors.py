"""The multinomial and the multivariate hypergeometric law."""

import itertools

import mpmath as mp
import numpy as np
import pytest
from scipy import special, stats

from distlib.dispatch.intake import to_host
from distlib.distributions import MultinomialDistribution, MultivariateHypergeometricDistribution
from distlib.random import Generator
from tests.helpers.goodness import THRESHOLD
from tests.helpers.oracle import tables
from tests.helpers.oracle.tables import assert_close, p_value
from tests.helpers.row_calls.tables import awkward

Urn, inf = MultivariateHypergeometricDistribution, np.inf


@pytest.mark.parametrize("n", [1, 7, 1000, 10**9, 10**14, 2**53])
@pytest.mark.parametrize(
    ("form", "row"),
    [
        ("p", [0.1, 0.2, 0.7, 0]),
        ("weights", [3e300, 1e280, 5e-324]),
        ("weights", np.arange(50) * 1e-310),
        ("logits", [100.3, 99.1, 91.7, -2000]),
        ("logits", [0.1, -45, -inf]),
    ],
)
def test_multinomial_masses(n, form, row):
    law = MultinomialDistribution(Generator(0), n, **{form: row})
    typical = law.sample(3).tolist()
    points = [*typical, *(np.roll(typical[0], i).tolist() for i in (1, 2)), [n] + [0] * (len(row) - 1)]
    with mp.workdps(tables.DIGITS):
        weights = tables.terms(form, row)
        assert_close(law.logpmf(points), [tables.multinomial(weights, x) for x in points])


@pytest.mark.parametrize(
    "counts", [[5, 0, 3], [10**15, 1, 2], [2**52, 2**51, 2**51 - 7, 7], [*range(300)], [9]]
)
@pytest.mark.parametrize("share", [0, 1e-15, 0.3, 1])
def test_hypergeometric_masses(counts, share):
    law = Urn(Generator(0), counts, int(np.ceil(sum(counts) * share)))
    points = law.sample(3).tolist()
    with mp.workdps(tables.DIGITS):
        expected = [mp.chop(tables.hypergeometric(counts, x), 1e-35) for x in points]
    assert_close(law.logpmf(points), expected)


@pytest.mark.parametrize(
    "law", [MultinomialDistribution(n=3, p=[0.5, 0.5, 0]), Urn(None, [3, 3, 0], 3)], ids=repr
)
def test_points_outside_the_support(law):
    outside = [[1, 1, 0], [2, 1, 1], [2, 0, 1], [4, -1, 0], [1.5, 1.5, 0], [inf, 0, 0], [inf, -inf, 3]]
    assert law.logpmf(outside).tolist() == [-inf] * len(outside)
    assert np.isnan(law.pmf([np.nan, 1, 2]))
    assert law.pmf(np.empty((0, 3))).shape == (0,)
    assert MultinomialDistribution(n=2**53, p=[0.5, 0.5]).pmf([2**52, 2**52 + 1]) == 0


def outcomes(n, size):
    return np.array(
        [(*x, n - sum(x)) for x in itertools.product(range(n + 1), repeat=size - 1) if sum(x) <= n]
    )


def joint_p_value(draws, n, mass):
    """Test draws against the mass of every outcome."""
    points, radix = outcomes(n, draws.shape[1]), (n + 1) ** np.arange(draws.shape[1])[::-1]
    assert (draws.sum(axis=1) == n).all()
    assert draws.min() >= 0
    return p_value(
        np.bincount(np.searchsorted(points @ radix, draws @ radix), minlength=len(points)), mass(points)
    )


def grouped(x, groups):
    return np.stack([x[..., groups == i].sum(axis=-1) for i in range(3)], axis=-1)


# Each number of categories has few trials and many, and each of those every way to split a count.
@pytest.mark.parametrize(
    ("size", "n"), [(3, 2), (3, 9), (3, 200), (11, 11), (11, 150), (300, 40), (259, 330)]
)
def test_multinomial_draws_have_the_joint_law(size, n):
    rng = np.random.default_rng(size)
    p, groups = special.softmax(awkward(1, size)[0] if size > 3 else [0, 1, 0.5]), np.arange(size) % 3
    draws = MultinomialDistribution(Generator(1), n, p).sample(min(200_000, 5_000_000 // size))
    assert p_value(draws.sum(axis=0), p) > THRESHOLD
    for order in groups, rng.permutation(groups):
        mass = stats.multinomial(n, grouped(p, order)).pmf
        assert joint_p_value(grouped(draws, order), n, mass) > THRESHOLD


@pytest.mark.parametrize(("size", "n"), [(3, 2), (3, 200), (11, 150), (300, 5), (259, 330)])
def test_hypergeometric_draws_have_the_joint_law(size, n):
    rng = np.random.default_rng(size)
    counts, groups = rng.integers(0, 6, size) * (200 // size + 1) + 9 * (size == 3), np.arange(size) % 3
    draws = Urn(Generator(1), counts, n).sample(min(200_000, 3_000_000 // size))
    assert (draws <= counts).all()
    for order in groups, rng.permutation(groups):
        mass = stats.multivariate_hypergeom(grouped(counts, order), n).pmf
        assert joint_p_value(grouped(draws, order), n, mass) > THRESHOLD


@pytest.mark.parametrize("size", [5, 260])
def test_the_greatest_counts_sum_exactly_and_keep_rare_categories(size):
    weights, n, count = np.ones(size), 2**53, 4000
    weights[[0, 2, 3]] = 1e-17, 0, 1e-12
    weights[[0, 3]] *= size - 3
    items = (weights / weights.sum() * (n - 1000)).astype(np.int64)
    for law, trials in (
        (MultinomialDistribution(Generator(0), n, weights=weights), n),
        (Urn(Generator(0), items, n // 3), n // 3),
    ):
        draws = law.sample(count)
        assert (draws.sum(axis=1) == trials).all()
        assert not draws[:, 2].any()
        scores = (draws - law.mean)[:, [1, 3, 4]] / law.standard_deviation[[1, 3, 4]]
        assert stats.kstest(scores[:, 0], "norm").pvalue > THRESHOLD
        assert abs(scores.mean(axis=0)).max() < 5 / count**0.5
        assert stats.chisquare(np.bincount(draws[:, 1] % 16)).pvalue > THRESHOLD
    rare = MultinomialDistribution(Generator(0), n, weights=weights).sample(count)[:, 0]
    assert stats.binomtest(np.count_nonzero(rare), count, -np.expm1(-n * 1e-17)).pvalue > THRESHOLD


def test_summaries_and_marginals():
    p, counts, points = np.array([0.5, 0.125, 0.375, 0]), np.array([7, 2, 9, 0]), outcomes(6, 4)
    for law, masses in (
        (
            MultinomialDistribution(n=[5, 6], logits=np.append(np.log(p[:3]), -inf)),
            stats.multinomial(6, p).pmf(points),
        ),
        (Urn(None, counts, [5, 6]), stats.multivariate_hypergeom(counts, 6).pmf(points)),
    ):
        covariance = np.cov(points.T, aweights=masses, bias=True)
        assert_close(law.mean[1], masses @ points)
        assert_close(law.covariance[1], covariance)
        assert_close(law.variance[1], covariance.diagonal())
        for i in range(4):
            assert_close(law.marginal(i)[1].pmf(range(7)), np.bincount(points[:, i], masses))
    law, other = (MultinomialDistribution(n=6, p=x) for x in (p, [0.25] * 4))
    assert_close(law.entropy, stats.entropy(masses := stats.multinomial(6, p).pmf(points)), 1e-10)
    assert_close(
        law.kl_divergence(other), stats.entropy(masses, stats.multinomial(6, [0.25] * 4).pmf(points))
    )
    assert other.kl_divergence(law) == law.kl_divergence(MultinomialDistribution(n=5, p=p)) == inf


def test_summaries_of_a_nearly_certain_law():
    law = MultinomialDistribution(n=10, weights=[1e-30, 1])
    assert_close(law.variance, [1e-29, 1e-29])
    assert_close(law.entropy, 1e-29 * (1 - np.log(1e-29)), 1e-10)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: MultinomialDistribution(n=[1, 2.5], p=[1]), r"n must be a whole .* 2\.5 at index 1"),
        (lambda: MultinomialDistribution(n=3, p=[[1, 0], [0.5, 0.4]]), r"a sum of 1, got 0\.9 at index 1"),
        (lambda: MultinomialDistribution(n=[1, 2, 3], weights=np.ones((2, 3))), "do not broadcast"),
        (lambda: MultinomialDistribution(n=3, p=0.5), "at least 1 axis"),
        (lambda: MultinomialDistribution(n=3, p=[0.5, 0.5]).pmf([1, 1, 1]), "must have 2 coordinates"),
        (lambda: MultinomialDistribution(n=[1, 200], p=[1]).sample(dtype="int8"), r"fit int8.* at index 1"),
        (
            lambda: Urn(None, [[3, 4], [1, 2]], 4),
            r"at most the sum of counts, got draws=4 and sum=3.* index 1",
        ),
        (lambda: Urn(None, [[1, 1], [2**53, 1]], 1), r"a sum of at most 2\*\*53, .* at index 1"),
        (lambda: Urn(None, [1, -1], 0), "counts must be a whole number .* at index 1"),
        (lambda: Urn(None, 5, 1), "at least 1 axis"),
        (lambda: Urn(None, [], 0), "must not be empty"),
    ],
)
def test_bad_input(make, message):
    with pytest.raises(ValueError, match=message):
        make()


@pytest.mark.parametrize("size", [2, 300])
def test_unchecked_laws_are_marked(size):
    rows = np.ones((4, size))
    rows[2, 0] = -1
    for law in (
        MultinomialDistribution(None, [2, 0.5, 900, np.nan], weights=rows, validate=False),
        Urn(None, rows, [2, 0.5, 1, size + 1], validate=False),
    ):
        draws = law.sample()
        assert draws[0].sum() == 2
        assert (draws[1:] == -(2**63)).all()
        for values in law.pmf(draws[0]), law.mean[:, 1], law.covariance[:, 0, 1]:
            assert np.isnan(values).tolist() == [False, True, True, True]


@pytest.mark.parametrize("size", [200, 900])
def test_a_subset_fits_in_booleans(size):
    chosen, counts = (
        Urn(Generator(0), np.broadcast_to(1, size), 150).sample(3, dtype=x) for x in (bool, None)
    )
    assert np.array_equal(chosen, counts)
    assert counts.sum(axis=1).tolist() == [150] * 3


@pytest.mark.ptx
def test_a_gpu_gives_the_same(gpu):
    def laws(rng, put):
        return (
            MultinomialDistribution(rng, put([3, 500]), logits=awkward(2, 5)),
            MultinomialDistribution(rng, 40, weights=put(np.exp(awkward(2, 5)).astype(np.float32))),
            Urn(rng, put([[4, 0, 900], [70, 80, 90]]), 100),
        )

    for here, there in zip(laws(Generator(0), np.asarray), laws(gpu.rng(), gpu.put), strict=True):
        draws = there.sample((9, 2))
        assert np.array_equal(to_host(draws), here.sample((9, 2)))
        assert np.array_equal(to_host(there.logpmf(draws)), here.logpmf(to_host(draws)))
        assert_close(to_host(there.covariance), here.covariance)
        assert_close(to_host(there.marginal(1).mean), here.marginal(1).mean)
