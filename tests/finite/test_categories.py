"""The categorical and the empirical law."""

import pickle
import tracemalloc

import ml_dtypes
import mpmath as mp
import numpy as np
import pytest
from scipy import special, stats

from distlib.dispatch.intake import to_host
from distlib.distributions import (
    BinomialDistribution,
    CategoricalDistribution,
    EmpiricalDistribution,
    MixtureDistribution,
    UniformDiscreteDistribution,
)
from distlib.random import Generator
from tests.helpers.goodness import THRESHOLD
from tests.helpers.oracle import tables
from tests.helpers.oracle.tables import assert_close, p_value
from tests.helpers.row_calls.tables import awkward

inf = np.inf
HARD_ROWS = [
    ("p", [0.25, 0, 0.75]),
    ("p", [0, 1e-30, 0.5, 1e-200, 0.5, 1e-12 / 3, 0]),
    ("weights", [5e-324, 1.7e308, 1, 1.7e308, 3e-310]),
    ("weights", [3e-320, 5e-324, 0, 7e-322]),
    ("weights", [1e-250, 3, 1e-40]),
    ("logits", [824.3, -inf, 2.426, 794.5]),
    ("logits", [-1e9, 0.3, -700.123, 70.1, 6.2, 69.9, -1e300]),
    ("logits", [1e15, 1e15 + 3, 1e15 - 50]),
    ("logits", awkward(1, 70)[0].tolist()),
]


@pytest.fixture(autouse=True)
def _digits():
    with mp.workdps(tables.DIGITS):
        yield


@pytest.mark.parametrize(("form", "row"), HARD_ROWS)
def test_functions_keep_their_logarithms(form, row):
    law, weights, size = CategoricalDistribution(**{form: row}), tables.terms(form, row), len(row)
    k = np.arange(-1, size + 1)
    runs = np.array([(a, b) for a in k[:: 1 + size // 9] for b in k[:: 1 + size // 12] if a <= b])
    for plain, log, arguments, chosen in (
        (law.pmf, law.logpmf, [k], [[j] for j in k]),
        (law.cdf, law.logcdf, [k + 0.5], [range(j + 1) for j in k]),
        (law.sf, law.logsf, [k], [range(j + 1, size) for j in k]),
        (law.probability, law.log_probability, runs.T, [range(a + 1, b + 1) for a, b in runs]),
    ):
        expected = [tables.log_share(weights, some) for some in chosen]
        assert_close(log(*arguments), expected)
        assert_close(plain(*arguments), list(map(mp.exp, expected)))
    live = [j for j in range(size) if weights[j]]
    assert_close(law.hazard(live), [weights[j] / mp.fsum(weights[j:]) for j in live])
    assert (law.support_lower_bound, law.support_upper_bound) == (live[0], live[-1])
    assert law.is_support_connected == (len(live) == live[-1] - live[0] + 1)
    np.testing.assert_equal(law.pmf([np.nan, 0.5, inf, -inf]), [np.nan, 0, 0, 0])
    np.testing.assert_equal(law.cdf([np.nan, inf, -inf]), [np.nan, 1, 0])


@pytest.mark.parametrize(("form", "row"), HARD_ROWS)
def test_a_quantile_is_the_least_value_that_reaches_its_level(form, row):
    law = CategoricalDistribution(**{form: row})
    live = np.flatnonzero(law.logpmf(np.arange(len(row))) > -inf)
    for tail, inverse, sign, ends in (
        (law.cdf, law.ppf, 1, [0, 1]),
        (law.sf, law.isf, -1, [1, 0]),
        (law.logcdf, law.ilogcdf, 1, [-inf, 0]),
        (law.logsf, law.ilogsf, -1, [0, -inf]),
    ):
        tails = tail(live)
        levels = np.concatenate([tails, np.nextafter(tails, inf), np.nextafter(tails, -inf)])
        levels = levels[(levels > min(ends)) & (levels < max(ends))]
        assert inverse(levels).tolist() == [live[sign * tails >= sign * q][0] for q in levels]
        np.testing.assert_equal(inverse([*ends, np.nan]), [live[0], live[-1], np.nan])


def exact_summaries(x, weights):
    p = [w / mp.fsum(weights) for w in weights]
    start = x[p.index(max(p))]
    shift = mp.fsum(q * (mp.mpf(a) - start) for q, a in zip(p, x, strict=True))
    second, third, fourth = (
        mp.fsum(q * (mp.mpf(a) - start - shift) ** order for q, a in zip(p, x, strict=True))
        for order in (2, 3, 4)
    )
    return {
        "mean": start + shift,
        "variance": second,
        "standard_deviation": mp.sqrt(second),
        "skewness": third / second**1.5,
        "excess_kurtosis": fourth / second**2 - 3,
        "entropy": -mp.fsum(q * tables.log_share(weights, [i]) for i, q in enumerate(p) if q),
        "mode": start,
    }


@pytest.mark.parametrize(("form", "row"), [HARD_ROWS[i] for i in (0, 3, 4, 5, 6, 7, 8)])
@pytest.mark.parametrize("scale", [None, 1e-140, 1e150])
def test_summaries(form, row, scale):
    x = np.arange(len(row)) if scale is None else (1e9 + np.arange(len(row)) ** 1.5) * scale
    law = CategoricalDistribution(**{form: row})
    if scale:
        law = EmpiricalDistribution(values=x[::-1], **{form.replace("p", "weights"): row[::-1]})
    for name, expected in exact_summaries(x.tolist(), tables.terms(form, row)).items():
        assert_close(getattr(law, name), expected, 1e-11)


def test_expectations():
    x, w = np.array([3.5, -1.0, 3.5, 8.0, -20.0]), np.array([[1, 2, 3, 4, 0], [0, 0, 5, 5, 0]])
    law = EmpiricalDistribution(values=x, weights=w)
    power = np.array([[1], [2], [3]])
    assert_close(law.expect(lambda v: np.log(v + 2) ** power), np.log(x[:4] + 2) ** power @ w[:, :4].T / 10)
    limits = np.array([[-inf], [-30], [0], [3.5], [5], [inf]])
    assert_close(
        law.limited_mean(limits), [[np.minimum(np.repeat(x, r), a).mean() for r in w] for (a,) in limits]
    )
    # Each twentieth of the levels has one quantile.
    ordered = np.sort([np.repeat(x, 2 * row) for row in w])
    assert_close(
        law.expected_shortfall(np.arange(20)[:, None] / 20), [ordered[:, i:].mean(1) for i in range(20)]
    )
    assert law.expected_shortfall(1).tolist() == [8, 8]


def test_divergences():
    logits = np.array([0.3, -2, 5, -inf])
    for other in logits + np.array([1e-7, 0, -2e-7, 0]), [1, 2, -800, 4, 0], [0, 0, 0]:
        p, q = (tables.terms("logits", row) for row in (logits, other))
        logs = [(tables.log_share(p, [i]), tables.log_share(q, [i])) for i in range(3)]
        actual = CategoricalDistribution(logits=logits).kl_divergence(CategoricalDistribution(logits=other))
        assert_close(actual, mp.fsum(mp.exp(a) * (a - b) for a, b in logs), 1e-11)
    law, binomial = (
        CategoricalDistribution(p=[[0.5, 0.25, 0.25], [0, 1, 0]]),
        stats.binom(2, 0.3).pmf(range(3)),
    )
    assert_close(
        law.kl_divergence(BinomialDistribution(n=2, p=0.3)), special.rel_entr(law.p, binomial).sum(1)
    )
    assert_close(
        BinomialDistribution(n=2, p=0.3).kl_divergence(law), special.rel_entr(binomial, law.p).sum(1), 1e-9
    )
    assert_close(law.kl_divergence(EmpiricalDistribution(values=[1, 0.5, 1, 2])), [inf, np.log(2)])


@pytest.mark.parametrize("size", [2, 7, 33, 496, 497, 3000])
@pytest.mark.parametrize("form", ["weights", "logits"])
def test_draws_have_the_law_with_or_without_a_table(size, form):
    logits = awkward(1, size)[0] if size > 2 else np.array([0.0, 1.0])
    given = {form: logits if form == "logits" else np.exp(logits)}
    draws = CategoricalDistribution(Generator(1), **given).sample(200_000)
    assert p_value(np.bincount(draws, minlength=size), special.softmax(logits)) > THRESHOLD
    repeated = CategoricalDistribution(Generator(1), **{form: np.tile(given[form], (300, 1))})
    assert repeated.sample().tolist() == draws[:300].tolist()
    assert repeated.sample((400, 300)).ravel().tolist() == draws[300:120_300].tolist()


@pytest.mark.parametrize("size", [5, 1200])
@pytest.mark.parametrize("draws", [1, 20_000])
def test_a_category_of_one_in_a_trillion_is_drawn(size, draws):
    def drawn(cut, width):
        """Return whether the first uniform is below, in or above a category that starts at the cut."""
        weights, place = np.zeros(size), size * 3 // 5
        weights[:place], weights[place], weights[-1] = cut / place, width, 1 - cut - width
        category = CategoricalDistribution(Generator(3), weights=weights).sample(draws)[0]
        assert weights[category] > 0
        return np.sign(category - place)

    low, high = 0.0, 1.0
    while high - low > 1e-15:
        low, high = (middle, high) if drawn(middle := (low + high) / 2, 0) > 0 else (low, middle)
    assert [drawn(low - share * 1e-12, 1e-12) for share in (-0.01, 0.01, 0.99, 1.01)] == [-1, 0, 0, 1]


@pytest.mark.parametrize("dtype", [np.float32, np.float16, ml_dtypes.bfloat16, ">f4", np.int8])
def test_narrow_logits_are_the_doubles_that_they_hold(dtype):
    logits = awkward(5, 600).clip(-100 if dtype is np.int8 else -inf).astype(dtype)
    narrow, wide = (CategoricalDistribution(Generator(0), logits=x) for x in (logits, logits.astype(float)))
    assert narrow.sample((3, 5)).tolist() == wide.sample((3, 5)).tolist()
    assert narrow.logpmf(np.arange(600)[:, None]).tolist() == wide.logpmf(np.arange(600)[:, None]).tolist()


@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.float16, ml_dtypes.bfloat16])
@pytest.mark.parametrize("size", [3, 50_257])
def test_p_sums_to_one_within_its_own_rounding(dtype, size):
    p = special.softmax(np.random.default_rng(0).normal(0, 3, (2, size)), axis=1).astype(dtype)
    law = pickle.loads(pickle.dumps(CategoricalDistribution(p=p)))[1]
    assert np.array_equal(law.p, p[1])
    assert_close(law.pmf(np.arange(size)), p[1].astype(float) / p[1].astype(float).sum())
    excess = 0.02 if p.itemsize == 2 else 1e-3
    with pytest.raises(ValueError, match=r"each row of p must have a sum of 1, got 1\.0\d* at index 1"):
        CategoricalDistribution(p=(p * [[1], [1 + excess]]).astype(dtype))


@pytest.mark.parametrize(
    "held", [list, np.ndarray.tolist, np.float64, lambda p: list(map(float, map(str, p)))]
)
def test_p_may_have_been_float32_before(held):
    p = special.softmax(np.random.default_rng(0).normal(0, 3, 50)).astype(np.float32)
    for rng in None, Generator(0):
        np.testing.assert_allclose(CategoricalDistribution(rng, held(p)).pmf(np.arange(50)), p, 1e-6)


@pytest.mark.parametrize("values", [[3, 2**53 + 1], [0.5, 2**60 + 1], np.array([0, 2**63 + 1], np.uint64)])
def test_integers_that_doubles_would_round_are_refused(values):
    for make in lambda x: EmpiricalDistribution(values=x), EmpiricalDistribution.fit:
        with pytest.raises(ValueError, match=f"doubles would round .*, got {values[1]} at index 1"):
            make(values)
    assert EmpiricalDistribution(values=[0, 2**60]).mean == 2**59


@pytest.mark.parametrize(
    ("given", "error", "message"),
    [
        ({}, TypeError, "takes one of p, weights, logits, got none"),
        ({"p": [1], "logits": [0]}, TypeError, "got p and logits"),
        ({"probs": [1]}, TypeError, "write p="),
        ({"p": 1.0}, ValueError, "p must have at least 1 axis"),
        ({"weights": []}, ValueError, "weights must have from 1 to"),
        ({"p": [[0.5, 0.5], [1.5, -0.5]]}, ValueError, r"at least 0, got -0.5 at index \(1, 1\)"),
        ({"weights": [[[1, 2], [0, 0]]]}, ValueError, r"a sum above 0, got 0.0 at index \(0, 1\)"),
        ({"weights": [1, inf]}, ValueError, "finite and at least 0, got inf at index 1"),
        ({"logits": [*[0] * 700, np.nan]}, ValueError, "a number or -inf, got nan at index 700"),
        ({"logits": [0, inf]}, ValueError, "a number or -inf, got inf at index 1"),
        ({"logits": [[0, 0], [-inf, -inf]]}, ValueError, "an entry above -inf, got -inf at index 1"),
        ({"logits": ["a"]}, TypeError, "logits must hold real numbers"),
        ({"values": [1, np.nan]}, ValueError, "values must be finite, got nan at index 1"),
        ({"values": [1, 2], "weights": [1, 2, 3]}, ValueError, "weights must have 2 along the last axis"),
        ({"values": np.ones((2, 2)), "weights": np.ones((3, 2))}, ValueError, "do not broadcast"),
        ({"values": [1], "weights": [1], "logits": [0]}, TypeError, "got weights and logits"),
        ({"values": 3.0}, ValueError, "values must have at least 1 axis"),
    ],
)
def test_bad_parameters(given, error, message):
    with pytest.raises(error, match=message):
        (EmpiricalDistribution if "values" in given else CategoricalDistribution)(**given)


def test_unchecked_rows_are_marked_and_may_change():
    p = np.array([[0.5, 0.5], [0.5, 0.6], [np.nan, 1], [-1, 2], [0, 0]])
    law = CategoricalDistribution(Generator(0), p, validate=False)
    for draws in law.sample((1, 5)), law.sample((30_000, 5)):
        assert np.isin(draws[:, 0], [0, 1]).all()
        assert (draws[:, 1:] == -(2**63)).all()
    for values in law.pmf(0), law.sf(0), law.ppf(0.3), law.ppf(1), law.mean, law.entropy, law.limited_mean(1):
        assert np.isnan(values).tolist() == [False, True, True, True, True]
    p[:] = [0, 1]
    assert law.sample().tolist() == law.mean.tolist() == [1] * 5


def test_a_type_must_hold_the_draws():
    rng, weights = Generator(0), np.arange(300) < 256
    assert CategoricalDistribution(rng, weights=weights).sample(5000, dtype="uint8").max() == 255
    position, halves = rng.position, EmpiricalDistribution(rng, [1, 2.5, 1e6])
    with pytest.raises(ValueError, match="draws must fit int8, up to 127, got 255"):
        CategoricalDistribution(rng, weights=weights).sample(dtype="int8")
    with pytest.raises(ValueError, match=r"whole numbers .* to fit int64, got 2\.5 at index 1"):
        halves.sample(dtype="int64")
    with pytest.raises(ValueError, match=r"within the range of float16, got 1000000\.0 at index 2"):
        halves.sample(dtype="float16")
    assert rng.position == position
    assert halves.truncate(high=2).sample(2, dtype="int8").tolist() == [1, 1]


def test_every_form_can_be_read():
    law = CategoricalDistribution(logits=np.log([[1, 3], [2, 2]]))
    assert_close(law.p, [[0.25, 0.75], [0.5, 0.5]])
    assert_close(CategoricalDistribution(weights=[1, 3]).logits, np.log([0.25, 0.75]))
    assert repr(law[1]) == f"CategoricalDistribution(logits={[np.log(2).item()] * 2})"
    assert law[1] == law[-1] != law[0] != CategoricalDistribution(weights=law.logits[0])


def test_a_batch_of_long_rows_is_not_repeated_for_each_element():
    law = CategoricalDistribution(Generator(0), logits=awkward(2, 5000))
    tracemalloc.start()
    shifted = law + 1
    masses = shifted.pmf(shifted.sample((5000, 2)))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (masses > 0).all()
    assert peak < 20e6


def test_an_empirical_law_is_its_data():
    data = np.random.default_rng(0).normal(size=(3, 210)).round(1)
    law, x = EmpiricalDistribution(Generator(0), data), np.arange(-35, 36)[:, None] / 10
    assert law.cdf(x).tolist() == (data <= x[..., None]).mean(-1).tolist()
    assert law.sf(x).tolist() == (data > x[..., None]).mean(-1).tolist()
    assert law.pmf(x).tolist() == (data == x[..., None]).mean(-1).tolist()
    assert_close(
        law.probability(x, x + 0.55), ((data > x[..., None]) & (data <= x[..., None] + 0.55)).mean(-1)
    )
    assert law.ppf(np.arange(1, 211)[:, None] / 210).T.tolist() == np.sort(data).tolist()
    assert law.mode.tolist() == stats.mode(data, axis=1).mode.tolist()
    assert_close(law.entropy, [stats.entropy(np.unique(row, return_counts=True)[1]) for row in data])
    assert [
        EmpiricalDistribution(values=x).is_support_connected for x in ([2, 1, 1], [1, 3], [0.5, 1.5])
    ] == [True, False, False]


def test_bootstrap_samples():
    values = np.sqrt(np.arange(700))[::-1]
    draws = EmpiricalDistribution(Generator(2), values).sample(100_000)
    assert p_value(np.unique(draws, return_counts=True)[1], np.full(700, 1 / 700)) > THRESHOLD
    assert np.array_equal(EmpiricalDistribution(Generator(2), values, np.ones(700)).sample(100_000), draws)
    places = CategoricalDistribution(Generator(2), weights=values).sample(50)
    assert np.array_equal(EmpiricalDistribution(Generator(2), values, values).sample(50), values[places])


def ranked(masses, rank, n):
    cdf = np.cumsum(list(masses.values()))
    return dict(zip(masses, np.diff(stats.binom.sf(rank - 1, n, cdf.clip(0, 1)), prepend=0), strict=True))


def mixed(*parts):
    values = sorted({x for _, masses in parts for x in masses})
    return {x: sum(share * masses.get(x, 0) for share, masses in parts) for x in values}


DIE = {0: 0.125, 1: 0, 2: 0.5, 3: 0.125, 4: 0.25}
DATA = {-1.5: 0.25, 0.25: 0.5, 0.75: 0.125, 4: 0.125}
DERIVED = {
    "truncated": (lambda die, _: die.truncate(1, 3.5), {2: 0.8, 3: 0.2}),
    "mirrored": (lambda die, _: 7 - die, {7 - x: p for x, p in DIE.items()}),
    "ranked": (lambda die, _: die.order_statistic(2, 5), ranked(DIE, 2, 5)),
    "inflated": (lambda die, _: die.zero_inflated(0.3), mixed((0.3, {0: 1}), (0.7, DIE))),
    "nested": (lambda die, _: (die + 1).truncate(high=4), {1: 1 / 6, 3: 2 / 3, 4: 1 / 6}),
    "mixed": (
        lambda die, _: MixtureDistribution(die.rng, [die, UniformDiscreteDistribution(low=4, high=5)]),
        mixed((0.5, DIE), (0.5, {4: 0.5, 5: 0.5})),
    ),
    "data truncated": (lambda _, data: data.truncate(0.25, 1), {0.25: 0.8, 0.75: 0.2}),
    "data scaled": (lambda _, data: 0.5 - data / 4 * 3, {0.5 - x / 4 * 3: p for x, p in DATA.items()}),
    "data ranked": (lambda _, data: data.order_statistic(3, 4), ranked(DATA, 3, 4)),
    "data inflated": (lambda _, data: data.zero_inflated(0.3), mixed((0.3, {0: 1}), (0.7, DATA))),
    "data pooled": (
        lambda die, data: MixtureDistribution(die.rng, [die, data], [1, 2]),
        mixed((1 / 3, DIE), (2 / 3, DATA)),
    ),
    "data mixed": (
        lambda _, data: MixtureDistribution(data.rng, [4 * data, BinomialDistribution(n=1, p=0.5)]),
        mixed((0.5, {4 * x: p for x, p in DATA.items()}), (0.5, {0: 0.5, 1: 0.5})),
    ),
}


@pytest.mark.parametrize(("derive", "masses"), DERIVED.values(), ids=DERIVED)
@pytest.mark.parametrize("batch", [(), (2,)])
def test_derived_laws(derive, masses, batch):
    die = CategoricalDistribution(Generator(0), np.tile(list(DIE.values()), (*batch, 1)))
    data = EmpiricalDistribution(die.rng, np.tile([0.25, 4, -1.5, 0.75, 0.25], (*batch, 1)), [3, 1, 2, 1, 1])
    law = pickle.loads(pickle.dumps(derive(die, data)))
    x, p = np.array(sorted(item for item in masses.items() if item[1])).T
    assert law.batch_shape == batch
    assert_close(law.pmf(x[:, None])[:, -1], p)
    assert_close(law.cdf(x[:, None] + 0.01)[:, -1], p.cumsum())
    assert law.ppf(p.cumsum()[:, None] - 1e-9)[:, -1].tolist() == x.tolist()
    for name, expected in exact_summaries(x.tolist(), list(map(mp.mpf, p))).items():
        assert_close(np.ravel(getattr(law, name))[-1], expected, 1e-9)
    draws = law.sample((20_000, *batch)).ravel()
    assert np.isin(draws, x).all()
    assert p_value((draws == x[:, None]).sum(axis=1), p) > THRESHOLD


def test_what_an_empirical_law_cannot_give():
    law = EmpiricalDistribution(values=[-1, 0.5, 2])
    assert_close(law.truncate(low=0).log().exp().ppf([0, 1]), [0.5, 2])
    assert not (-CategoricalDistribution(p=[0.5, 0, 0.5])).is_support_connected
    for call, message in (
        (law.log, r"positive to have a logarithm, got -1\.0 at index 0"),
        (lambda: law * [1, 0], "scale must not be 0, got 0 at index 1"),
        (lambda: law.truncate([0, 0.6], 1), r"mass from low to high, got low=0\.6 and high=1 at index 1"),
        (lambda: law.truncate(1, 0), "low must be at most high"),
    ):
        with pytest.raises(ValueError, match=message):
            call()


def test_a_far_truncation_keeps_its_law():
    law = CategoricalDistribution(Generator(0), logits=[0, -5000, -5001, 3]).truncate(1, 2)
    assert_close(law.pmf([1, 2]), special.softmax([0, -1]))
    assert_close(
        EmpiricalDistribution(values=[0.5, 1.5]).order_statistic(3000, 3000).logpmf(0.5), -3000 * np.log(2)
    )


def everything_of(law):
    x, q = np.array([[-1], [0.25], [2], [3]]), np.array([[0], [1e-30], [0.4], [1]])
    return [
        *(law.logpmf(x), law.cdf(x), law.logsf(x), law.probability(x, 3), law.ppf(q), law.ilogsf(-800 * q)),
        *(law.mode, law.sample((3, 2)), law.sample((3000, 2)), law.support_upper_bound),
    ], [
        law.mean,
        law.skewness,
        law.entropy,
        law.limited_mean(x),
        law.expect(abs),
        law.kl_divergence(law[::-1]),
    ]


@pytest.mark.ptx
def test_a_gpu_gives_the_same(gpu):
    def laws(rng, put):
        logits, values = put(awkward(2, 6).astype(np.float32)), put(np.arange(12).reshape(2, 6) % 5 / 4)
        return (
            CategoricalDistribution(rng, logits=logits).truncate(high=4),
            EmpiricalDistribution(rng, values) * 2,
            EmpiricalDistribution(rng, values, logits=awkward(1, 6)[0]),
        )

    for here, there in zip(laws(Generator(0), np.asarray), laws(gpu.rng(), gpu.put), strict=True):
        (exact, close), (own_exact, own_close) = everything_of(here), everything_of(there)
        assert all(isinstance(x, gpu.xp.ndarray) for x in own_exact + own_close)
        np.testing.assert_equal(list(map(to_host, own_exact)), exact)
        for actual, expected in zip(own_close, close, strict=True):
            assert_close(to_host(actual), expected)
    with pytest.raises(ValueError, match=r"a sum of 1, got 0\.5 at index 1"):
        CategoricalDistribution(p=gpu.put([[0.5, 0.5], [0.25, 0.25]]))
