"""The members that every law has besides its basic functions, against the oracle."""

import copy
import math
import pickle
from concurrent.futures import ThreadPoolExecutor

import mpmath as mp
import numpy as np
import pytest

from distlib.dispatch.intake import to_host
from distlib.random import Generator
from tests.helpers.derived import Laws, every_derived, every_law
from tests.helpers.families import BY_NAME, FAMILIES
from tests.helpers.kernels import assert_same_bits
from tests.helpers.oracle import integrals
from tests.helpers.oracle.errors import Judge, relative_error, worst_error
from tests.helpers.oracle.laws import DIGITS
from tests.helpers.rows import Mild, Wild

INF = math.inf
laws = Laws()


def breaks_of(law, parameters, *more):
    """Return points for the oracle's integral, out to where a fourth power no longer counts."""
    depths = -np.array([0.7, 1.5, 3, 6, 12, 20, 30, 45, 60, 80, 110])
    points = [*law.ilogcdf(depths), *law.ilogsf(depths), *more]
    kinks = (0, 0.25, 1, 5, *parameters)
    return [*points, *(x for x in kinks if min(points) < x < max(points))]


def some_parameters(family):
    uniform = np.random.default_rng(5).random
    kinds = [] if family.is_users else [Mild, Mild, Wild, Wild]
    return [family.samplers[0], *(family.pick(kind(uniform)) for kind in kinds)]


@every_law
@mp.workdps(DIGITS)
def test_log_quantiles_hazards_and_log_intervals(family):
    for parameters in some_parameters(family):
        law, judge, cases = family(parameters), Judge(family, parameters), []
        for name in ("ilogcdf", "ilogsf"):
            quantile = getattr(law, name)
            depths = [-1e-200, -1e-5, -0.5, -30, -800, -5000, -1e9][:: 3 if family.is_users else 1]
            for log_q, x in zip(depths, quantile(depths).tolist(), strict=True):
                if family.is_discrete and abs(x) >= 2**53:
                    continue
                cases.append(judge.case(name, log_q))
                assert_same_bits(quantile(log_q), x)
                if not judge.exact.lower < x < judge.exact.upper or abs(x) < 1e-300:
                    continue
                cases.append(judge.case("hazard", x))
                other = float(quantile(1.5 * log_q))
                if abs(other) < 2**53 and abs(other - x) > 1e-9 * abs(x):
                    cases.append(judge.case("log_probability", tuple(sorted((x, other)))))
        error, case = worst_error(family, cases)
        assert error <= max(family.bound, 1e-12), case


@pytest.mark.parametrize(
    ("law", "x", "expected"),
    [
        (laws.Normal(), 1e100, 1e100),
        (laws.Weibull(2.5, 1), 1e20, 2.5e30),
        (laws.Exponential(1e-200), 1, 1e200),
        (laws.Pareto(1, 1e18), 5, 2e17),
        (laws.Uniform(), [-1, 0.75, 1, 2], [0, 4, INF, math.nan]),
        (laws.Geometric(0.2), [0, 0.5, 1e15], [0.2, 0, 0.2]),
        (laws.Binomial(3, 0.5), 3, 1),
    ],
    ids=str,
)
def test_hazards_at_extremes(law, x, expected):
    np.testing.assert_allclose(law.hazard(x), expected, 1e-12)


@every_law
def test_log_quantiles_at_the_ends_and_on_the_steps(family):
    law = family()
    ends = [law.support_lower_bound, law.support_upper_bound, math.nan]
    np.testing.assert_array_equal(law.ilogcdf([-INF, 0, math.nan]), ends)
    np.testing.assert_array_equal(law.ilogsf([0, -INF, math.nan]), ends)
    assert law.log_probability(-INF, INF) == 0
    with pytest.raises(ValueError, match=r"log_q must be at most 0, got 0\.5 at index 1"):
        law.ilogsf([-1, 0.5])
    if family.is_discrete:
        k = np.unique([law.ilogcdf(-np.geomspace(1, 3000, 30)), law.ilogsf(-np.geomspace(1, 600, 30))])
        np.testing.assert_array_equal(law.ilogcdf(law.logcdf(k)), k)
        # Far down a support with no lower end, the logarithm of the upper tail underflows.
        k = k[(law.logsf(k) < -1e-300) | np.isfinite(ends[0])]
        np.testing.assert_array_equal(law.ilogsf(law.logsf(k)), k)


@every_law
def test_expectations(family):
    law, parameters = family(), family.samplers[0]
    middle, limit, level = *law.ppf([0.5, 0.8]).tolist(), 0.9
    quantile = float(law.ppf(level))
    points = breaks_of(law, parameters, limit, quantile)
    stepped, limited, shortfall = integrals.expectations(
        family, parameters, points, middle, limit, level, quantile
    )
    assert relative_error(law.expect(lambda x: np.arctan(x - middle) + (x > limit)), stepped, 1e-2) < 1e-9
    if family.name != "Cauchy":
        assert relative_error(law.limited_mean(limit), limited, 1e-2) < 1e-9
    if family.name not in integrals.HEAVY:
        assert relative_error(law.expected_shortfall(level), shortfall, 1e-2) < 1e-9
        np.testing.assert_allclose([law.expected_shortfall(0), law.limited_mean(INF)], law.mean, 1e-9, 1e-12)
    assert law.expected_shortfall(1) == law.support_upper_bound


@every_derived
@mp.workdps(20)
def test_summaries_of_derived_laws(family):
    law, parameters = family(), family.samplers[0]
    exact, points = integrals.law_of(family, parameters), breaks_of(law, parameters)
    names = "mean", "variance", "standard_deviation", "skewness", "excess_kurtosis", "entropy"
    for name, value in zip(names, integrals.integrated_summaries(family, parameters, points), strict=True):
        assert relative_error(getattr(law, name), value) < 1e-9, name
    mode, step = float(law.mode), 1 if family.is_discrete else 1e-8 * float(law.standard_deviation)
    with mp.workdps(50):
        top = exact.density(mp.mpf(mode))
        assert exact.density(mp.mpf(mode) - step) < top * (1 - mp.mpf(1e-25))
        assert max(exact.density(mp.mpf(x)) for x in (mode + step, *points)) <= top * (1 + mp.mpf(1e-20))


@every_law
def test_divergence_from_a_wider_law(family):
    law, parameters = family(), family.samplers[0]
    wanted = integrals.divergence_from_wider(family, parameters, breaks_of(law, parameters))
    assert relative_error(law.kl_divergence(integrals.wider_law(family, laws)), wanted) < 1e-9
    assert law.kl_divergence(law) == 0


@pytest.mark.parametrize("change", [1e-3, 1e-6, 1e-10, 1e-15])
@pytest.mark.parametrize("name", integrals.NEAR)
def test_divergence_of_nearly_equal_laws(name, change):
    parameters = 3.0, 3 + 3 * change
    law, other = (integrals.NEAR[name](laws, x) for x in parameters)
    wanted = integrals.divergence_from_near(BY_NAME[name], *parameters, breaks_of(law, ()))
    assert relative_error(law.kl_divergence(other), wanted) < 1e-9


@pytest.mark.parametrize(
    ("ask", "expected"),
    [
        (lambda: laws.Cauchy().expect(lambda x: x), math.nan),
        (lambda: laws.Normal().expect(lambda x: 1 / x), math.nan),
        (lambda: laws.Gamma(0.01, 1).expect(np.log), float(mp.digamma(0.01))),
        (lambda: laws.Beta(0.5, 0.5).truncate(0.5).entropy, math.log(math.pi / 8)),
        (lambda: laws.Normal().expected_shortfall(math.nan), math.nan),
        (lambda: laws.Pareto(1, 0.5).limited_mean([1e300, math.nan]), [2e150, math.nan]),
        (lambda: laws.Cauchy().expect(abs), INF),
        (lambda: laws.Cauchy().limited_mean(3), -INF),
        (lambda: laws.Cauchy().truncate(0).mean, INF),
        (lambda: laws.Cauchy().truncate(0).variance, INF),
        (lambda: laws.Cauchy().truncate(0).skewness, math.nan),
        (lambda: laws.Cauchy().order_statistic(3, 5).excess_kurtosis, INF),
        (lambda: laws.Levy().expected_shortfall(0.5), INF),
        (lambda: laws.T(2).expect(np.square), INF),
        (lambda: laws.T(2.001).expect(np.square), 2.001 / (2.001 - 2)),
        (lambda: laws.T(0.01).truncate(-1).variance, INF),
        (lambda: laws.Pareto(1, 1.01).expected_shortfall(0), 1.01 / (1.01 - 1)),
        (lambda: laws.LogNormal().expect(np.exp), INF),
        (lambda: laws.Gamma(3, 1).exp().mean, INF),
        (lambda: laws.Gamma(3, 2).exp().mean, INF),
        (lambda: laws.Exponential().expect(lambda x: 1 / x), INF),
        (lambda: laws.Normal().expect(lambda x: np.exp(15 * x)), math.exp(112.5)),
        (lambda: laws.Normal().expect(lambda x: abs(x) ** -0.5), math.gamma(0.25) / 2**0.25 / math.pi**0.5),
        (lambda: laws.Normal(1e9, 1).truncate(1e9).variance, 1 - 2 / math.pi),
        (lambda: laws.Normal().expect(lambda x: x > 30), math.erfc(30 / 2**0.5) / 2),
        (lambda: laws.Beta(1e-3, 1e-3).expect(np.square), 1.001 / 2.004),
        (lambda: laws.Poisson(1e15).expect(lambda k: (k - 1e15) ** 2), 1e15),
        (lambda: laws.Geometric(1e-20).expect(lambda k: k), 1e20),
        (lambda: laws.Poisson(3000).expect(lambda k: k % 2), 0.5),
        (lambda: laws.Exponential().expect(np.floor), 1 / math.expm1(1)),
        (lambda: laws.Cauchy().kl_divergence(laws.Normal()), INF),
        (lambda: laws.Normal().kl_divergence(laws.Exponential()), INF),
        (
            lambda: laws.Uniform(0, 3).kl_divergence(
                laws.Mixture([laws.Uniform(), laws.Uniform(2, 3)], [1, 1])
            ),
            INF,
        ),
        (lambda: laws.Poisson(3).kl_divergence(laws.Binomial(10**6, 0.5)), INF),
        (lambda: laws.Poisson(3).truncate(1).kl_divergence(laws.Poisson(3)), -math.log1p(-math.exp(-3))),
        (lambda: laws.Normal().truncate(-9).kl_divergence(laws.Normal()), math.erfc(9 / 2**0.5) / 2),
    ],
)
def test_hard_integrals(ask, expected):
    np.testing.assert_allclose(ask(), expected, 1e-9)


@pytest.mark.parametrize(
    "ask",
    [
        lambda: laws.Cauchy().expect(np.cos),
        lambda: laws.FoldedNormal(1.7e308, 1.7e308).truncate(1).entropy,
        lambda: laws.Gamma(2e-3, 1).expect(lambda x: np.log(x) ** 2),
        lambda: laws.Pareto(2, 1).expect(lambda x: x / np.log(x) ** 1.5),
        lambda: laws.Normal(1e9, 1e-9).truncate(0).variance,
    ],
)
def test_what_cannot_be_resolved_is_nan_and_warns(ask):
    with pytest.warns(RuntimeWarning, match="could not be resolved") as caught:
        assert np.isnan(ask())
    assert caught[0].filename == __file__


def test_a_function_may_hold_arrays_that_broadcast():
    strikes, sigma = np.array([[0.5], [1], [2]]), np.array([0.1, 0.7])
    d = -np.log(strikes) / sigma
    wanted = np.exp(sigma**2 / 2) * laws.Normal().cdf(d + sigma) - strikes * laws.Normal().cdf(d)
    np.testing.assert_allclose(
        laws.LogNormal(0, sigma).expect(lambda s: np.maximum(s - strikes, 0)), wanted, 1e-9
    )
    assert laws.Normal([]).expect(np.square).shape == laws.Normal().limited_mean([]).shape == (0,)
    with pytest.raises(TypeError, match="f must be callable"):
        laws.Normal().expect(3)
    with pytest.raises(TypeError, match="other must be a continuous distribution"):
        laws.Normal().kl_divergence(laws.Poisson(1))


ASKED = {
    "cdf": lambda law, x: law.cdf(x),
    "logpdf": lambda law, x: law.logpdf(x),
    "log interval": lambda law, x: law.log_probability(x, x + 1),
    "hazard": lambda law, x: law.hazard(x),
    "isf": lambda law, x: law.isf(1e-5),
    "ilogsf": lambda law, x: law.ilogsf(-900),
    "limited mean": lambda law, x: law.limited_mean(x),
    "crps": lambda law, x: law.crps(x),
    "support": lambda law, x: law.support_upper_bound,
    "variance": lambda law, x: law.variance,
    "entropy": lambda law, x: law.entropy,
    "mode": lambda law, x: law.mode,
}


@every_law
def test_a_batch_is_its_laws_side_by_side(family):
    rows = family.samplers[:2] * (3 - len(family.samplers[:2]))
    batch = family(np.array(rows, float).T)
    x = batch.ppf(0.3)
    assert list(batch) == [family(row) for row in rows] or family not in FAMILIES
    for name, ask in ASKED.items():
        apart = [ask(law, point) for law, point in zip(batch, x, strict=True)]
        np.testing.assert_allclose(ask(batch, x), apart, 1e-13, err_msg=name)
        np.testing.assert_allclose(apart[1], ask(family(rows[1]), x[1]), 1e-13, err_msg=name)


@pytest.mark.ptx
@every_derived
def test_derived_laws_give_the_cpus_bits_on_a_gpu(family, gpu):
    parameters = family.mixed(2)
    here = family(parameters, Generator(0, device="cpu"))
    x = here.ppf([[0.01], [0.6]])
    if family.name != "TruncatedCauchy":
        parameters = list(map(gpu.put, parameters))
    there = family(parameters, gpu.rng())
    for name, ask in (ASKED | {"sample": lambda law, x: law.sample((300, 2))}).items():
        if name == "logpdf" and family.name.startswith("Own"):
            continue  # the user's own NumPy code
        result, expected = ask(there, gpu.put(x)), ask(here, x)
        assert isinstance(result, gpu.xp.ndarray) or family.name == "TruncatedCauchy", name
        if name in ("variance", "entropy", "mode", "crps"):
            np.testing.assert_allclose(to_host(result), expected, 1e-14, err_msg=name)
        else:
            assert_same_bits(result, expected)
    expected = family(rng=Generator(0)).sample(999, dtype="float32")
    assert_same_bits(family(rng=gpu.rng()).sample(999, dtype="float32"), expected)
    assert_same_bits(family(rng=gpu.rng()).sample(out=np.empty(999, "f4")), expected)


def test_new_members_follow_their_arrays_to_a_gpu(gpu):
    here, there = laws.Poisson([3.0, 40.0]), laws.Poisson(gpu.put([3.0, 40.0]))
    for ask in (
        lambda law: law.expect(lambda k: k * k),
        lambda law: law.ilogsf(-1000),
        lambda law: law[::-1].entropy,
        lambda law: law.kl_divergence(laws.Poisson(2)),
    ):
        result = ask(there)
        assert isinstance(result, gpu.xp.ndarray)
        np.testing.assert_allclose(to_host(result), ask(here), 1e-14)


def test_indexing():
    rng = Generator(0)
    law = Laws(rng).Binomial([[10], [20]], [0.1, 0.2, 0.3])
    for index in 1, (0, 2), (..., -1), (slice(None), None), ([1, 0], [0, 0]), law.mean > 2:
        assert law[index].rng is rng
        np.testing.assert_array_equal(law[index].mean, law.mean[index])
    assert law[1, 2] == laws.Binomial(20, 0.3)
    assert (laws.Normal()[None].batch_shape, laws.Normal()[()], law.event_shape) == ((1,), laws.Normal(), ())
    with pytest.raises(IndexError, match="out of bounds"):
        law[2]
    with pytest.raises(TypeError, match="is one law"):
        list(laws.Normal())


@every_law
def test_a_sampler_hands_out_a_childs_draws(family):
    rng = Generator(4)
    draw = family(rng=rng).sampler()
    first = [draw() for _ in range(70)]
    with pytest.raises(TypeError, match="0 arguments"):
        draw(1000)
    twins = pickle.loads(pickle.dumps(draw)), copy.copy(draw), copy.deepcopy(draw), draw
    expected = family(rng=Generator(4).spawn(1)[0]).sample(500).tolist()
    assert all(first + [twin() for _ in range(430)] == expected for twin in twins)
    assert type(first[0]) is (int if family.is_discrete else float)
    assert rng.position == 0


def test_samplers_differ_and_take_any_generator():
    law = Laws(Generator(0)).Normal()
    assert law.sampler()() != law.sampler()()
    assert laws.Normal().sampler()() != laws.Normal().sampler()()
    assert len({Laws(np.random.default_rng(1)).Normal().sampler()() for _ in range(2)}) == 1
    with pytest.raises(ValueError, match=r"one law, got the batch shape \(2,\)"):
        laws.Normal([1, 2]).sampler()


def test_a_sampler_outlives_an_interrupt_and_shares_its_draws_among_threads(monkeypatch):
    def interrupted(*_):
        raise KeyboardInterrupt

    draw, expected = (
        Laws(Generator(2)).Normal().sampler(),
        Laws(Generator(2).spawn(1)[0]).Normal().sample(80_001),
    )
    with monkeypatch.context() as patch:
        patch.setattr(type(laws.Normal()), "sample", interrupted)
        with pytest.raises(KeyboardInterrupt):
            draw()
    assert draw() == expected[0]
    with ThreadPoolExecutor(4) as pool:
        drawn = list(pool.map(lambda _: [draw() for _ in range(20_000)], range(4)))
    np.testing.assert_array_equal(np.sort(drawn, axis=None), np.sort(expected[1:]))
