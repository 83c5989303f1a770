"""Limited means, shortfalls and scores against the areas under the oracle's tails."""

import math
import warnings

import mpmath as mp
import numpy as np
import pytest

from distlib import distributions
from distlib.dispatch.intake import to_host
from distlib.flat.chunks import elementwise
from distlib.model import summaries
from distlib.numerics import integrals
from tests.helpers.derived import Laws, every_law
from tests.helpers.families import FAMILIES
from tests.helpers.kernels import assert_same_bits
from tests.helpers.oracle.areas import areas
from tests.helpers.rows import Mild, Wild

INF, NAN = math.inf, math.nan
laws = Laws()
CLOSED = [family for family in FAMILIES if family()._has_losses]
every_closed = pytest.mark.parametrize("family", CLOSED, ids=lambda family: family.name)
# Poles, narrow laws, and tails that are only just light enough for a mean.
HARD = {
    "Gamma": [(0.05, 1e-200), (3e4, 1)],
    "Beta": [(0.1, 3)],
    "LogNormal": [(9, 5), (3, 0.01)],
    "Weibull": [(0.1, 1), (60, 1)],
    "Pareto": [(1e-100, 1.5)],
    "GeneralizedPareto": [(0, 1, 0), (-1, 2, -0.4), (0, 1, 0.6)],
    "T": [(1.5, -4, 2)],
    "Poisson": [(1e-4,), (900,)],
    "Binomial": [(1, 0.5), (400, 0.999)],
    "NegativeBinomial": [(0.01, 0.2)],
    "GammaPoisson": [(7, 0)],
    "GeneralizedGamma": [(1, 0.75, 0), (1, 0.75, 1e-7), (1, 0.5, -1.25), (1, 0.5, 4)],
}
COMPOSED = {
    "far from zero": lambda: distributions.TDistribution(df=4, location=101325, scale=2),
    "shifted": lambda: laws.LogNormal(1, 0.75) - 2,
    "reversed": lambda: 3 - laws.Gamma(2.5, 2) / 7,
    "far and narrow": lambda: (laws.Normal(1e9, 1) - 1e9) * 3,
    "reversed counts": lambda: 4 - laws.Poisson(6),
    "mixed": lambda: laws.Mixture(
        [laws.Weibull(0.7, 3), laws.Pareto(5, 2.5) * 2, laws.Pareto(1, 0.3)], [3, 1, 0]
    ),
    "zero-inflated": lambda: laws.NegativeBinomial(2.5, 0.3).zero_inflated(0.4),
    "with a table": lambda: laws.Mixture([laws.Categorical([0.25, 0, 0.75]) + 2, laws.Poisson(3)], [1, 1]),
}


def cuts_of(law, parameters, deepest, *more):
    """Return points that span the law for the oracle, with any at which it may bend."""
    depths = -np.array([0.7, 1, 1.5, 3, 6, 12, *range(20, deepest + 1, 20)])
    points = [*law.ilogcdf(depths), *law.ilogsf(depths), *more]
    bends = [x for x in (0, 0.25, 1, 5, *parameters) if min(points) < x < max(points)]
    return [float(x) for x in (*points, *bends) if abs(x) < INF]


def parts(law, x):
    """Return the closed forms of the areas below and above, where those claim twelve digits."""
    return elementwise(
        lambda law, x: (law._losses(x).below.kept(), law._losses(x).above.kept()), law, planes=2, x=x
    )


@every_law
def test_scores(family):
    if family.name == "Levy":
        assert family().crps(3) == INF
    elif family.name == "Zeta":
        exact = mp.nsum(lambda k: (mp.zeta(3, k + 1) / mp.zeta(3)) ** 2, [1, mp.inf])
        assert family((3,)).crps(1) == pytest.approx(float(exact), rel=1e-9)
    else:
        law, parameters = family(), family.samplers[0]
        y = [
            *law.ppf([1e-6, 0.3, 0.5, 0.97]).tolist(),
            float(law.isf(1e-6)) + 10.25,
            float(law.ppf(1e-6)) - 7.5,
        ]
        exact = np.array(areas(family, parameters, cuts_of(law, parameters, 40, *y), y))
        np.testing.assert_allclose(law.crps(y), exact[:, 3], 1e-9)


@every_closed
def test_closed_forms_far_into_both_tails(family):
    for parameters in (family.samplers[0], *HARD.get(family.name, ())):
        law, levels = family(parameters), np.array([1e-30, 1e-6, 0.2, 0.5, 0.9, 0.995, 1 - 1e-12])
        x = np.array(
            [*law.ppf(levels), law.isf(1e-40), law.median + 0.375 * (family.is_discrete or law.median)]
        )
        cuts = cuts_of(law, parameters, 180 if family.name != "Beta" else 100, *x)
        below, above, limited, score = np.transpose(areas(family, parameters, cuts, x.tolist()))
        size = 1e-12 * min(below[3], above[3]) * (law.support_lower_bound < 0)
        np.testing.assert_allclose(
            law.limited_mean(x), limited, 1e-12, size + 1e-300, err_msg=str(parameters)
        )
        shortfall = x[:7] + above[:7] / (1 - levels)
        np.testing.assert_allclose(law.expected_shortfall(levels)[2:], shortfall[2:], 1e-12, size)
        np.testing.assert_allclose(law.crps(x), score, 1e-10, err_msg=str(parameters))
        for claimed, exact in zip(parts(law, x), (below, above), strict=True):
            # The oracle's last panel leaves out a little of the farthest areas.
            is_held = ~np.isnan(claimed) & (np.arange(x.size) != 7)
            np.testing.assert_allclose(
                claimed[is_held], exact[is_held], 1e-12, 1e-70, err_msg=str(parameters)
            )


@every_closed
def test_closed_forms_agree_with_the_integrals_over_the_whole_range(family):
    uniform = np.random.default_rng(6).random
    rows = [*family.edges, *(family.pick(kind(uniform)) for kind in [Mild] * 3 + [Wild] * 9)]
    # The integrals' panels end short of the greatest doubles.
    rows = [row for row in rows if abs(family(row).ppf([1e-9, 0.999])).max() < 1e300]
    law, level = family(np.array(rows, float).T), np.array([[1e-9], [0.4], [0.999]])
    agree(law, level, law.ppf(level))


def agree(law, level, x):
    with np.errstate(all="ignore"):
        spread = np.subtract(*law.ppf(np.reshape([0.75, 0.25], (2, *[1] * len(law.batch_shape)))))
    floor = np.where(law.support_lower_bound < 0, 1e-9 * spread, 0) + 1e-290
    for name, argument in (
        ("limited_mean", {"limit": x}),
        ("expected_shortfall", {"level": level}),
        ("crps", {"y": x}),
    ):
        with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
            integral = summaries.integrated(law, name, **argument)
            closed = getattr(law, name)(*argument.values())
            holds = (
                np.isnan(integral)
                | (closed == integral)
                | (abs(closed - integral) <= 2e-9 * abs(integral) + floor)
            )
        assert holds.all(), (
            name,
            [(law[i[1:]], closed[i], integral[i]) for i in zip(*np.nonzero(~holds), strict=True)][:3],
        )


@pytest.mark.parametrize("name", COMPOSED)
def test_affine_maps_and_mixtures_carry_them_over(name):
    law, level = COMPOSED[name](), np.array([1e-9, 0.1, 0.5, 0.9, 1 - 1e-9])
    assert law._has_losses
    if name == "far and narrow":
        np.testing.assert_allclose(law.crps([-1, 0.1, 9]), laws.Normal(0, 3).crps([-1, 0.1, 9]), 1e-13)
        np.testing.assert_allclose(
            law.limited_mean([-1, 0.1]), laws.Normal(0, 3).limited_mean([-1, 0.1]), 1e-13
        )
    else:
        agree(law, level, law.ppf(level) + 0.25)


@pytest.mark.parametrize("make", [*CLOSED, *COMPOSED.values()], ids=[*(x.name for x in CLOSED), *COMPOSED])
def test_ordinary_input_needs_no_integral_for_each_element(make, monkeypatch):
    law, level = make(), np.linspace(0, 1, 1001)
    for name in ("limited_mean", "expected_shortfall", "crps"):
        monkeypatch.delattr(integrals, name)
    x = np.array([*law.ppf(level), -INF, INF, NAN])
    for values in law.limited_mean(x), law.crps(x), law.expected_shortfall([*level, NAN]):
        assert np.isnan(values).tolist() == [False] * (values.size - 1) + [True]
    assert law.crps([-INF, INF]).tolist() == [INF, INF]
    np.testing.assert_allclose([law.limited_mean(INF), law.expected_shortfall(0)], law.mean, 1e-14)
    assert (law.limited_mean(-INF), law.expected_shortfall(1)) == (-INF, law.support_upper_bound)


def test_a_layer_keeps_its_digits_in_both_tails_and_without_a_mean():
    def layer(law, low, high):
        return elementwise(
            lambda law, a, b: law._losses(a).layer_to(law._losses(b), b - a).kept(), law, a=low, b=high
        )

    low, high = np.array([0, 1e-9, 2, 600]), np.array([1e-12, 1, INF, 601])
    np.testing.assert_allclose(
        layer(laws.Exponential(), low, high), -np.exp(-low) * np.expm1(low - high), 1e-13
    )
    assert layer(laws.Pareto(1, 0.5), 4.0, 1e6) == pytest.approx(1996, rel=1e-14)
    assert layer(laws.Normal(), -50.0, -49.0) == 1
    assert np.isnan(layer(laws.Exponential(), 1.0, 1 + 1e-9))


@pytest.mark.parametrize(
    ("law", "y", "expected"),
    [
        (laws.Cauchy(), 0, math.log(4) / math.pi),
        (laws.T(1), 0, math.log(4) / math.pi),
        (laws.Pareto(1, 0.75), 1, 2),
        (laws.Pareto(1, 0.75).truncate(1), 1, 2),
        (laws.Pareto(1, [0.5, 0.1]), 3, INF),
        (laws.Pareto(1, 0.4).truncate(2), 3, INF),
        (laws.LogLogistic(1, 1), 0, 1),
        (laws.LogNormal(0, 20), 0, math.exp(200) * math.erfc(10)),
        (laws.Poisson(1e-12), 0, math.expm1(-1e-12) ** 2),
        (laws.Gamma(1e-9).truncate(0, 5), 1, 1 - 2e-9 * 0.8514955),
        (laws.Beta(2, 1e-3).truncate(0), 0, laws.Beta(2, 1e-3).crps(0)),
        (laws.Poisson(0), [0, -2.5], [0, 2.5]),
        (laws.Binomial(7, 1), [7, 9], [0, 2]),
        (laws.Uniform(1e9, 1e9 + 1), 1e9 + 0.5, 1 / 12),
        (laws.Poisson(1e14), 1e14, 1e7 * (2**0.5 - 1) / math.pi**0.5),
    ],
    ids=str,
)
def test_scores_of_heavy_narrow_and_degenerate_laws(law, y, expected):
    np.testing.assert_allclose(law.crps(y), expected, 1e-9)


def test_an_ensembles_score_is_its_mean_distances(device):
    rng = np.random.default_rng(1)
    members, weights, y = (
        rng.normal(size=(5, 12)).round(1),
        rng.integers(0, 4, (5, 12)),
        rng.normal(0, 2, (9, 5)),
    )
    y[0], p = members[:, 0], weights / weights.sum(1, keepdims=True)
    between = np.einsum("ij,ik,ijk->i", p, p, abs(members[:, :, None] - members[:, None]))
    law = distributions.EmpiricalDistribution(None, device.put(members), device.put(weights))
    np.testing.assert_allclose(
        device.call(law.crps, y), (p * abs(members - y[..., None])).sum(2) - between / 2, 1e-13
    )
    np.testing.assert_array_equal(
        laws.Categorical([0, 0.5, 0.5]).crps([1, 3, NAN, -INF]), [0.25, 1.25, NAN, INF]
    )


@every_closed
def test_invalid_laws_give_nan(family):
    law = family(
        [[x, NAN if i == 0 else x] for i, x in enumerate(map(float, family.samplers[0]))], validate=False
    )
    x = np.array([[-INF], [-3], [1], [INF]])
    for values in law.limited_mean(x), law.crps(x), law.expected_shortfall([[0], [0.5], [1]]):
        assert (np.isnan(values) == [False, True]).all()


def test_bad_arguments_are_named():
    with pytest.raises(ValueError, match=r"y \(3,\)"):
        laws.Normal([1, 2]).crps([1, 2, 3])
    with pytest.raises(ValueError, match=r"limit \(3,\)"):
        laws.Normal([1, 2]).limited_mean([1, 2, 3])
    assert laws.Gamma(2).crps([]).shape == laws.Gamma([]).expected_shortfall(0.5).shape == (0,)


@every_closed
def test_a_gpu_gives_the_cpus_losses(family, gpu):
    parameters = family.mixed(2)
    here, there = family(parameters), family(list(map(gpu.put, parameters)))
    level = np.array([[0.01], [0.6], [0.999]])
    x = here.ppf(level)
    for name, argument in ("limited_mean", x), ("expected_shortfall", level), ("crps", x):
        for law, host in (there, here), (family(), family()):
            result = getattr(law, name)(gpu.put(argument))
            assert isinstance(result, gpu.xp.ndarray)
            np.testing.assert_allclose(to_host(result), getattr(host, name)(argument), 1e-11)
    assert_same_bits(family().limited_mean(gpu.put(x)), family().limited_mean(x))
