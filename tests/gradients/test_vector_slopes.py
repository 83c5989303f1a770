"""The derivatives of the categorical and the Dirichlet against mpmath."""

import mpmath as mp
import numpy as np
import pytest

from distlib.dispatch.intake import to_host
from distlib.gradients.calls import Call
from tests.helpers.oracle.differences import partial

ROWS = {
    "p": [(0.125, 0.5, 0.25, 0.125)],
    "weights": [(3, 1, 0.5, 7), (1e-30, 1, 1e-40, 1e-20), (1e308, 1e308, 1e300, 1e308)],
    "logits": [(0.3, -1, 2, 0), (-300, 5, -40, -600)],
}
every_row = pytest.mark.parametrize(("form", "row"), [(form, x) for form in ROWS for x in ROWS[form]])


def slopes(families, member, *inputs, put=np.asarray):
    arrays = [put(np.asarray(x, float)) for x in inputs]
    return [to_host(x) for x in Call(families, member).slopes(arrays, range(len(arrays)), "float64")]


def compare(found, exact, row, floor=1e-300):
    true = np.array([partial(lambda *row: [exact(*row)], row, i)[0] for i in range(len(row))], float)
    np.testing.assert_allclose(np.ravel(found), true, 1e-9, floor)


def shares(form, row):
    weights = [mp.exp(x) for x in row] if form == "logits" else row
    return [w / mp.fsum(weights) for w in weights]


@every_row
@mp.workdps(400)
def test_a_categoricals_masses_and_tails(form, row):
    for k in range(3):
        events = {"log_prob": slice(k, k + 1), "log_cdf": slice(k + 1), "log_sf": slice(k + 1, None)}
        for member, event in (events | {"cdf": events["log_cdf"], "sf": events["log_sf"]}).items():
            of = mp.log if member.startswith("log") else mp.mpf
            found = slopes(f"Categorical {form}", member, k, row)[1]
            compare(found, lambda *row, of=of, event=event: of(mp.fsum(shares(form, row)[event])), row)


@every_row
@mp.workdps(400)
def test_a_categoricals_summaries(form, row):
    def central(p, order):
        return mp.fdot(p, [(k - mp.fdot(p, range(4))) ** order for k in range(4)])

    exact = {
        "mean": lambda p: mp.fdot(p, range(4)),
        "variance": lambda p: central(p, 2),
        "standard_deviation": lambda p: mp.sqrt(central(p, 2)),
        "skewness": lambda p: central(p, 3) / central(p, 2) ** 1.5,
        "entropy": lambda p: -mp.fdot(p, map(mp.log, p)),
    }
    for member, of in exact.items():
        (found,) = slopes(f"Categorical {form}", member, row)
        compare(found, lambda *row, of=of: of(shares(form, row)), row, max(1e-15 * abs(found).max(), 1e-300))

    def divergence(*both):
        pairs = zip(shares(form, both[:4]), shares("logits", both[4:]), strict=True)
        return mp.fsum(p * mp.log(p / q) for p, q in pairs)

    other = (1, -900, 0, 2)
    found = slopes(f"Categorical {form},Categorical logits", "kl_divergence", row, other)
    compare(found, divergence, row + other)


def test_an_empty_category():
    for member, *given, true in [
        ("Categorical logits", "entropy", [0, -np.inf, 0], [0, 0, 0]),
        ("Categorical logits", "log_prob", 0, [0, -np.inf, 0], [0.5, 0, -0.5]),
        ("Categorical p", "entropy", [1, 0], [0, np.inf]),
        ("Categorical p", "log_prob", 0, [1, 0], [0, -1]),
        ("Categorical weights", "cdf", 0, [0, 4], [0.25, 0]),
        ("Categorical p,Categorical p", "kl_divergence", [1, 0], [1, 0], [0, 1]),
    ]:
        np.testing.assert_allclose(slopes(member, *given)[-1], true, atol=1e-15)


def _log_normaliser(alpha):
    return mp.loggamma(mp.fsum(alpha)) - mp.fsum(map(mp.loggamma, alpha))


def _mean_log_density(own, other):
    logarithms = [mp.digamma(a) - mp.digamma(mp.fsum(own)) for a in own]
    return _log_normaliser(other) + mp.fdot([b - 1 for b in other], logarithms)


@pytest.mark.parametrize("alpha", [(2, 0.5, 3), (1e-3, 1e-3, 2e-3), (1e9, 1e-2, 1), (1e7, 2e7, 5e7)])
@mp.workdps(100)
def test_a_dirichlet(alpha):
    def log_density(*both):
        return _log_normaliser(both[3:]) + mp.fdot([a - 1 for a in both[3:]], map(mp.log, both[:3]))

    def divergence(*both):
        return _mean_log_density(both[:3], both[:3]) - _mean_log_density(both[:3], both[3:])

    for x in (0.5, 0.125, 0.375), (1 - 2**-40, 2**-41, 2**-41):
        compare(slopes("Dirichlet", "log_prob", x, alpha), log_density, x + alpha, 1e-60)
    compare(slopes("Dirichlet", "entropy", alpha), lambda *alpha: -_mean_log_density(alpha, alpha), alpha)
    for other in (1, 4, 0.1), (alpha[0], alpha[1] * (1 + 1e-9), alpha[2]):
        compare(slopes("Dirichlet,Dirichlet", "kl_divergence", alpha, other), divergence, alpha + other)


@pytest.mark.ptx
def test_a_gpu_gives_the_same(gpu):
    for call in [
        ("Categorical weights", "log_sf", [0, 1], [3, 1, 2]),
        ("Categorical logits", "entropy", [3, 1, 2]),
        ("Dirichlet", "log_prob", [0.25, 0.25, 0.5], [3, 1, 2]),
        ("Dirichlet", "entropy", [3, 1, 2]),
    ]:
        np.testing.assert_allclose(slopes(*call, put=gpu.put)[-1], slopes(*call)[-1], 1e-13)
