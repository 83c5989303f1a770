"""The laws of trials by their logits, against mpmath in both far tails."""

import math

import mpmath as mp
import numpy as np
import pytest

from distlib import distributions
from distlib.gradients.calls import Call
from distlib.gradients.work import Work
from distlib.random import Generator
from tests.helpers.oracle.differences import partial

LOGITS = [-900, -60, -17.5, -0.3, 0, 2, 40, 60, 900]
LAWS = [("Bernoulli", ()), ("Binomial", (7,)), ("Geometric", ()), ("NegativeBinomial", (2.5,))]
every_law = pytest.mark.parametrize(("name", "first"), LAWS)


def results(name, member, *inputs, wanted=(), shape=()):
    keys = ",".join([f"{name} logits"] * (1 + (member == "kl_divergence")))
    return Work(Call(keys, member, shape), "float64", True, wanted).of_arrays([np.array(x) for x in inputs])


def mass(name, k, *parameters):
    *first, z = parameters
    count, p, q = (*first, 1)[0], 1 / (1 + mp.exp(-z)), 1 / (1 + mp.exp(z))
    if name in ("Bernoulli", "Binomial"):
        return mp.binomial(count, k) * p**k * q ** (count - k)
    return mp.fprod((count + j) / mp.mpf(j + 1) for j in range(k)) * p**count * q**k


@every_law
def test_masses_and_tails(name, first):
    def exact(k, *parameters):
        below = mp.fsum(mass(name, j, *parameters) for j in range(int(k) + 1))
        return mp.log(mass(name, int(k), *parameters)), mp.log(below), mp.log(1 - below)

    places = (1, 2) if name == "NegativeBinomial" else (1 + len(first),)
    for z in LOGITS:
        for k in (0,) if name == "Bernoulli" else (0, 3):
            with mp.workdps(100 + int(2.3 * abs(z))):
                point = [mp.mpf(x) for x in (k, *first, z)]
                true = [exact(*point), *(partial(exact, point, i) for i in places)]
            found = [results(name, x, k, *first, z, wanted=places) for x in ("log_prob", "log_cdf", "log_sf")]
            np.testing.assert_allclose(
                np.transpose(found), np.array(true, float), 1e-12, 1e-40 * (z == 0) + 1e-300
            )


@every_law
@mp.workdps(200)
def test_summaries(name, first):
    def exact(*parameters):
        masses = [mass(name, k, *parameters) for k in range(8 if name[0] == "B" else 150)]
        masses = [p for p in masses if p]
        mean = mp.fdot(masses, range(150))
        moments = [mp.fdot(masses, [(k - mean) ** order for k in range(150)]) for order in (2, 3, 4)]
        other = [mass(name, k, *parameters[:-1], 1) for k in range(len(masses))]
        divergence = mp.fsum(p * mp.log(p / q) for p, q in zip(masses, other, strict=True))
        shape = moments[1] / moments[0] ** 1.5, moments[2] / moments[0] ** 2 - 3
        return mean, moments[0], *shape, -mp.fdot(masses, map(mp.log, masses)), divergence

    members = "mean", "variance", "skewness", "excess_kurtosis", "entropy"
    for z in (0.0, 1 + 2.0**-30, 3.0, 60.0, *[-60.0] * (name[0] == "B")):
        point = [mp.mpf(x) for x in (*first, z)]
        true = np.array([exact(*point), partial(exact, point, len(first))], float)
        found = [results(name, member, *first, z, wanted=(len(first),)) for member in members]
        found.append(results(name, "kl_divergence", *first, z, *first, 1.0, wanted=(len(first),)))
        np.testing.assert_allclose(np.transpose(found), true, 1e-9, 1e-14 * (z == 0))


@every_law
def test_draws_quantiles_and_modes_are_those_of_the_probability(name, first):
    z, rng = np.array([-6, -0.7, 0.1, 3, 9]), Generator(4)
    first = (700,) if name == "Binomial" else first
    law = getattr(distributions, f"{name}Distribution")(rng, *first, 1 / (1 + np.exp(-z)))
    key, q = np.array(rng._key), np.array([0, 1e-9, 0.3, 0.99, 1])[:, None]
    np.testing.assert_array_equal(
        results(name, "sample", key, *first, z, shape=(900, 5))[0], law.sample((900, 5))
    )
    np.testing.assert_array_equal(results(name, "icdf", q, *first, z)[0], law.ppf(q))
    np.testing.assert_array_equal(results(name, "mode", *first, z)[0], law.mode)


@every_law
def test_infinite_logits_are_certainties(name, first):
    certain = (*first, 1)[0] if name[0] == "B" else 0
    found = results(
        name,
        "log_prob",
        [certain, certain + 1 - 2 * (name[0] == "B")],
        *first,
        math.inf,
        wanted=(1 + len(first),),
    )
    np.testing.assert_array_equal(found, [[0, -math.inf], [0, 0]])
    assert (
        results(name, "mean", *first, math.inf) == results(name, "icdf", 0.5, *first, math.inf) == [certain]
    )
    assert results(name, "entropy", *first, math.inf) == results(name, "variance", *first, math.inf) == [0]
    assert np.isnan(results(name, "log_prob", 0, *first, math.nan))


@pytest.mark.parametrize("z", LOGITS)
@mp.workdps(900)
def test_zero_inflation(z):
    def found(member, *x, wanted=()):
        work = Work(Call("Exponential.zero_inflated logits", member), "float64", True, wanted)
        return [float(y) for y in work.of_arrays([np.array(y, float) for y in (*x, 2, z)])]

    def kept(z):
        return 1 / (1 + mp.exp(z))

    for member, x, exact in [
        ("log_prob", 0, lambda z: mp.log(kept(-z))),
        ("log_prob", 3, lambda z: mp.log(kept(z) / 2) - 1.5),
        ("log_sf", 3, lambda z: mp.log(kept(z)) - 1.5),
        ("log_cdf", 3, lambda z: mp.log(1 - kept(z) * mp.exp(-1.5))),
    ]:
        true = [float(exact(z)), float(mp.diff(exact, z))]
        assert found(member, x, wanted=(2,)) == pytest.approx(true, rel=1e-12, abs=0)
    if z < 900:
        for share in 0.9, 1e-5:
            assert found("isf", share * kept(z)) == pytest.approx([-2 * math.log(share)], rel=1e-12)
        assert found("mean") == pytest.approx([float(2 * kept(z))], rel=1e-12, abs=0)
