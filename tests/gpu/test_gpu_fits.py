"""Fits on a GPU: where they run, that they repeat, and that they keep it busy."""

import math

import numpy as np
import pytest

from distlib import distributions as d
from distlib.core.arrays import is_on_gpu
from distlib.dispatch.intake import to_host
from distlib.flat.reductions import BLOCK, first_greatest, reduced
from tests.helpers.kernels import assert_same_bits
from tests.helpers.mock_gpu import cuda_api

RNG = np.random.default_rng(0)
LONG = 10 * BLOCK + 77
TIMES, WEIGHTS = RNG.weibull(1.5, LONG), RNG.random(LONG) * (np.arange(LONG) % 9 > 0)
CODES, COUNTS = RNG.choice([0, 1, 3], LONG), RNG.multinomial(9, [0.5, 0.2, 0.3], LONG)
SHARES = RNG.dirichlet([2, 3, 4], LONG)
LONG_FITS = {
    d.WeibullDistribution: TIMES,
    d.LaplaceDistribution: TIMES,
    d.CategoricalDistribution: CODES,
    d.EmpiricalDistribution: TIMES,
    d.MultinomialDistribution: COUNTS,
    d.DirichletDistribution: SHARES,
    d.MultivariateNormalDistribution: np.log(SHARES),
}
every_long_fit = pytest.mark.parametrize("family", LONG_FITS, ids=lambda family: family.__name__)


def numbers(fit):
    return [
        to_host(x) for x in (*fit.parameters.values(), fit.log_likelihood, fit.law.mean, fit.law.variance)
    ]


@pytest.mark.parametrize("length", [BLOCK, BLOCK + 1, 3 * BLOCK, LONG])
def test_long_rows_are_reduced_as_numpy_reduces_them(length, gpu):
    x = np.stack([TIMES[:length].round(), WEIGHTS[:length], np.arange(length)], axis=1)
    there = gpu.put(x)
    sums = reduced("sum", there, 0)
    np.testing.assert_allclose(sums.get(), list(map(math.fsum, x.T)), 1e-15)
    x[-2:, 1] = there[-2:, 1] = np.nan
    for how in "min", "max":
        np.testing.assert_array_equal(reduced(how, there, 0).get(), getattr(x, how)(0), strict=True)
    for how in "any", "all", "sum":
        assert_same_bits(reduced(how, there < length - 1, 0), getattr(x < length - 1, how)(0))
    assert_same_bits(first_greatest(there, 0), x.argmax(0))


def test_a_long_fit_is_the_same_in_a_batch(gpu):
    x = gpu.put(np.stack([TIMES, TIMES[::-1] ** 2], axis=1))
    batch, alone = (d.WeibullDistribution.fit(data) for data in (x, x[:, 1]))
    np.testing.assert_equal(numbers(batch[1]), numbers(alone))


@every_long_fit
def test_a_weighted_fit_repeats_to_the_bit_and_agrees_with_the_cpus(family, gpu):
    data = LONG_FITS[family]
    first, second = (numbers(family.fit(gpu.put(data), weights=WEIGHTS)) for _ in range(2))
    np.testing.assert_equal(first, second)
    for own, expected in zip(first, numbers(family.fit(data, weights=WEIGHTS)), strict=True):
        np.testing.assert_allclose(own, expected, 1e-9)


def test_a_light_category_keeps_its_digits(gpu):
    weights = np.stack([WEIGHTS * np.where(CODES == 1, 1e-200, 1), WEIGHTS[::-1]], axis=1)
    fit = d.CategoricalDistribution.fit(gpu.put(CODES[:, None]), weights=weights, categories=5)
    expected = [[math.fsum(own[k == CODES]) / math.fsum(own) for k in range(5)] for own in weights.T]
    np.testing.assert_allclose(fit.law.p.get(), expected, 2e-15)


@every_long_fit
def test_no_thread_block_reduces_a_long_row_alone(family, mock):
    with cuda_api.logged() as log:
        fit = family.fit(mock.put(LONG_FITS[family][:, None]), weights=WEIGHTS[:, None])
        numbers(fit)
    assert max(launch.reduced for launch in log.launches) > LONG / 2
    assert [launch for launch in log.launches if launch.reduced > BLOCK * launch.blocks] == []
    # A real GPU would give this running sum of reals to CUB, whose order of addition varies.
    assert "cupy_scan_btree" not in {launch.name for launch in log.launches}


@pytest.mark.parametrize(
    ("families", "x"),
    [
        ([d.NormalDistribution] * 2, np.append(RNG.normal(0, 1, 400), RNG.normal(4, 2, 200))),
        ([d.PoissonDistribution] * 2, np.append(RNG.poisson(2, 400), RNG.poisson(9, 200))),
    ],
)
def test_a_mixtures_fit_seldom_waits(families, x, mock):
    with cuda_api.logged() as log:
        fit = d.MixtureDistribution.fit(mock.put(x), families)
    assert fit.converged
    assert log.waits < 160


@pytest.mark.parametrize(
    ("family", "data", "fixed"),
    [
        (d.MultivariateNormalDistribution, np.log(SHARES), {"mu": [-1.5, -1, -1]}),
        (d.MultivariateNormalDistribution, np.log(SHARES), {"covariance": np.eye(3) + 0.5}),
        (d.MultivariateNormalDistribution, np.log(SHARES), {"mu": 0.0}),
        (d.CategoricalDistribution, CODES, {"p": [0.25] * 4}),
        (d.MultinomialDistribution, COUNTS, {"n": 9}),
        (d.MultinomialDistribution, COUNTS, {"p": [0.5, 0.25, 0.25]}),
        (d.NormalDistribution, TIMES, {"mu": 1.0}),
    ],
)
@pytest.mark.parametrize("moved", ["data", "fixed"])
def test_any_array_on_a_gpu_takes_the_fit_there(family, data, fixed, moved, gpu):
    expected = family.fit(data := data[:50], fixed=fixed)
    if moved == "data":
        fit = family.fit(gpu.put(data), fixed=fixed)
    else:
        fit = family.fit(data, fixed={name: gpu.put(x) for name, x in fixed.items()})
    assert all(map(is_on_gpu, (fit.log_likelihood, fit.law.mean)))
    for own, wanted in zip(numbers(fit), numbers(expected), strict=True):
        np.testing.assert_allclose(own, wanted, 1e-12)
