"""The public special functions against mpmath."""

import mpmath as mp
import numpy as np
import pytest

from distlib import special
from tests.helpers.oracle.errors import levels, log_of, relative_error
from tests.helpers.oracle.incomplete import beta_tails, gamma_tails
from tests.helpers.rows import Wild

INCOMPLETE = {
    "beta": (
        ["regularized_beta", "regularized_beta_complement"],
        lambda x, a, b: (x, a, b),
        lambda x, a, b: beta_tails(a, b, x, mp.fsub(1, x, exact=True)),
    ),
    "gamma": (
        ["regularized_gamma_p", "regularized_gamma_q"],
        lambda x, a, _: (a, x),
        lambda x, a, _: gamma_tails(a, x),
    ),
}


@pytest.mark.parametrize("kind", INCOMPLETE)
@mp.workdps(60)
def test_incomplete_functions_their_logarithms_and_inverses(kind, device):
    names, ordered, oracle = INCOMPLETE[kind]
    pick = Wild(np.random.default_rng(5).random)

    def call(name, *arguments):
        return float(device.call(getattr(special, name), *ordered(*arguments)))

    for q in levels(pick.uniform, 200):
        shapes, side = (pick.shape(), pick.shape()), pick.choice(0, 1)
        x = call(f"inverse_{names[side]}", q, *shapes)
        exact = oracle(*map(mp.mpf, (x, *shapes)))
        for name, tail, other in zip(names, exact, exact[::-1], strict=True):
            assert relative_error(call(name, x, *shapes), tail) < 1e-13, (name, x, shapes)
            assert relative_error(call(f"log_{name}", x, *shapes), log_of(tail, other)) < 1e-13, (
                name,
                x,
                shapes,
            )
        around = (
            max(x * (1 - 1e-11) - 1e-300, 0),
            min(x * (1 + 1e-11) + 1e-300, 1 if kind == "beta" else np.inf),
        )
        low, high = sorted(oracle(*map(mp.mpf, (point, *shapes)))[side] for point in around)
        assert low <= q <= high, (q, side, shapes)


@pytest.mark.parametrize(
    ("function", "exact", "pick", "size"),
    [
        (special.log_gamma, mp.loggamma, lambda pick: [pick.choice(pick.shape(), 1 + pick.scale())], 0),
        (
            special.log_beta,
            lambda a, b: mp.log(mp.beta(a, b)),
            lambda pick: [pick.shape(), pick.shape()],
            0.01,
        ),
        (
            special.stirling_error,
            lambda n: mp.loggamma(n + 1) - (n + 0.5) * mp.log(n) + n - mp.log(2 * mp.pi) / 2,
            lambda pick: [pick.shape()],
            0,
        ),
        (
            special.deviance_part,
            lambda x, mu: x * mp.log(x / mu) + mu - x,
            lambda pick: [x := pick.scale(), pick.choice(pick.scale(), x * (1 + pick.probability()))],
            0,
        ),
        (
            special.log_binomial_probability,
            lambda k, n, p: mp.log(mp.binomial(n, k)) + k * mp.log(p) + (n - k) * mp.log1p(-p),
            lambda pick: [pick.count(n := pick.count()), n, pick.probability()],
            0,
        ),
    ],
    ids=["log_gamma", "log_beta", "stirling_error", "deviance_part", "log_binomial_probability"],
)
@mp.workdps(120)
def test_complete_functions(function, exact, pick, size, device):
    picker = Wild(np.random.default_rng(6).random)
    rows = np.array([pick(picker) for _ in range(400)], float)
    for row, result in zip(rows, device.call(function, *rows.T), strict=True):
        assert relative_error(result, exact(*map(mp.mpf, row)), size) < 1e-13, row


@pytest.mark.parametrize(("function", "order"), [(special.digamma, 0), (special.trigamma, 1)])
@mp.workdps(50)
def test_the_derivatives_of_log_gamma_are_within_a_few_ulps(function, order, device):
    rng = np.random.default_rng(7)
    root = float(mp.findroot(mp.digamma, 1.5))
    seams = [np.nextafter(x, x + side) for x in (root, 1, 3) for side in (-1, 0, 1)]
    beside_root = root + rng.choice([-1, 1], 100) * 10 ** rng.uniform(-15, 0, 100)
    spread = [*rng.uniform(0, 12, 600), *10 ** rng.uniform(-8, 20, 200), *10 ** rng.uniform(-320, 308, 200)]
    points = [*seams, *beside_root, *spread]
    for x, result in zip(points, device.call(function, points), strict=True):
        assert relative_error(result, mp.psi(order, mp.mpf(x))) < 8e-16, x


def test_arguments_broadcast_and_bad_ones_are_named():
    np.testing.assert_allclose(
        special.regularized_beta([[0.25], [0.5]], [1, 2], 1), [[0.25, 0.0625], [0.5, 0.25]]
    )
    assert np.isnan(special.regularized_gamma_p([np.nan, 1], [1, np.nan])).all()
    assert special.regularized_gamma_q(2, [0, np.inf]).tolist() == [1, 0]
    assert special.stirling_error([0, np.inf]).tolist() == [np.inf, 0]
    assert special.log_gamma([0, 1, 2, np.inf]).tolist() == [np.inf, 0, 0, np.inf]
    np.testing.assert_equal(special.digamma([0, -0.0, np.inf, np.nan]), [-np.inf, -np.inf, np.inf, np.nan])
    np.testing.assert_equal(special.trigamma([0, -0.0, np.inf, np.nan]), [np.inf, np.inf, 0, np.nan])
    for function in (special.digamma, special.trigamma):
        with pytest.raises(ValueError, match=r"x must be at least 0, got -0\.5"):
            function(-0.5)
    with pytest.raises(ValueError, match=r"b must be .*, got -1 at index 1"):
        special.regularized_beta(0.5, 1, [1, -1])
    with pytest.raises(ValueError, match=r"x must be from 0 to 1, got 1\.5"):
        special.regularized_beta(1.5, 1, 1)
