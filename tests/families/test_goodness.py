"""Samplers against their exact laws. Thresholds allow one false alarm in a million."""

import numpy as np
import pytest
from scipy import stats

from distlib import distributions
from distlib.dispatch.intake import to_host
from distlib.random import Generator
from tests.helpers.derived import every_continuous_law, every_law, every_sampler
from tests.helpers.families import BY_NAME, FAMILIES, every_family
from tests.helpers.goodness import THRESHOLD, Histogram, corners
from tests.helpers.oracle.laws import ALL_DIGITS
from tests.helpers.rows import Mild

DRAWS = 2_000_001
SIGMAS = stats.norm.isf(THRESHOLD / 2)


@every_sampler
def test_scalar_parameters(family, parameters, device):
    draws = to_host(family(parameters, device.rng()).sample(DRAWS if family in FAMILIES else DRAWS // 5))
    assert Histogram(family, parameters, draws.size).add(draws).p_value() > THRESHOLD


@every_family
def test_the_ends_of_each_domain(family, device):
    for parameters in corners(family):
        draws = to_host(family(parameters, device.rng()).sample(100_000))
        assert (
            Histogram(family, parameters, draws.size, digits=ALL_DIGITS).add(draws).p_value() > THRESHOLD
        ), parameters


@every_continuous_law
def test_float32(family, device):
    draws = to_host(family(rng=device.rng()).sample(DRAWS, dtype="float32"))
    assert Histogram(family, family.samplers[0], DRAWS, "float32").add(draws).p_value() > THRESHOLD


@every_law
def test_a_parameter_for_each_element(family, device):
    count = 20 if family.is_users else 2000
    pick = Mild(np.random.default_rng(7).random)
    parameters = np.array([family.pick(pick) for _ in range(count)], float).T
    law = family(parameters, device.rng())
    draws = to_host(law.sample((500 if family in FAMILIES else 100, count))).astype(float)
    # Spreading each draw over its own step of the cdf makes any law uniform.
    below = law.cdf(draws - 1 if family.is_discrete else np.nextafter(draws, -np.inf))
    uniforms = below + (law.cdf(draws) - below) * np.random.default_rng(8).random(draws.shape)
    assert stats.kstest(uniforms.ravel(), "uniform").pvalue > THRESHOLD


def test_the_fit_catches_a_planted_bias():
    family = BY_NAME["Binomial"]
    assert (
        Histogram(family, (10, 0.3), DRAWS).add(family((10, 0.302), Generator(0)).sample(DRAWS)).p_value()
        < THRESHOLD
    )
    zipf = BY_NAME["Zipf"]
    odd = zipf((2**52, 0.5), Generator(0)).sample(DRAWS) | 1
    assert Histogram(zipf, (2**52, 0.5), DRAWS).add(odd).p_value() < THRESHOLD
    draws = distributions.NormalDistribution(rng=0).sample(DRAWS).clip(-4, 4)
    assert Histogram(BY_NAME["Normal"], (0, 1), DRAWS).add(draws).p_value() < THRESHOLD


@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_the_68_95_997_rule(dtype, device):
    draws = abs(to_host(distributions.NormalDistribution(device.rng()).sample(DRAWS, dtype=dtype)))
    for sigmas, share in (1, 0.682689492), (2, 0.954499736), (3, 0.997300204):
        assert stats.binomtest(int((draws < sigmas).sum()), DRAWS, share).pvalue > THRESHOLD


@pytest.mark.parametrize(
    ("name", "parameters", "dtype", "mean", "variance", "kurtosis"),
    [
        *[("Normal", (0.8, 2.3), dtype, 0.8, 2.3**2, 3) for dtype in ("float32", "float16")],
        *[("Uniform", (0, 1), dtype, 0.5, 1 / 12, 1.8) for dtype in ("float32", "float16")],
        ("Poisson", (1e15,), "int64", 1e15, 1e15, 3),
        ("Binomial", (2**53, 0.5), "int64", 2.0**52, 2.0**51, 3),
    ],
)
def test_mean_and_variance(name, parameters, dtype, mean, variance, kurtosis, device):
    draws = to_host(BY_NAME[name](parameters, device.rng()).sample(DRAWS, dtype=dtype))
    scores = (draws.astype(float) - mean) / np.sqrt(variance)
    assert abs(scores.mean()) < SIGMAS / np.sqrt(DRAWS)
    assert abs(scores.var() - 1) < SIGMAS * np.sqrt((kurtosis - 1) / DRAWS)


@pytest.mark.parametrize(
    ("name", "parameters"),
    [
        ("Binomial", (2**53, 0.5)),
        ("Binomial", (2**53, 0.999)),
        ("Poisson", (8e15,)),
        ("Hypergeometric", (2**53, 2**52, 2**52)),
        ("UniformDiscrete", (-(2**53), 2**53)),
        ("Zipf", (2**53, 0)),
        ("Zipf", (2**53, 0.7)),
    ],
)
def test_huge_counts_keep_their_last_bits(name, parameters, device):
    draws = to_host(BY_NAME[name](parameters, device.rng()).sample(DRAWS))
    assert stats.chisquare(np.bincount(draws % 64, minlength=64)).pvalue > THRESHOLD


def test_tiny_shapes_and_probabilities(device):
    gamma = to_host(distributions.GammaDistribution(device.rng(), 1e-3).sample(DRAWS))
    beta = to_host(distributions.BetaDistribution(device.rng(), 1e-3, 1e-3).sample(DRAWS))
    assert ((beta >= 0) & (beta <= 1) & (gamma >= 0)).all()
    for draws, law in (gamma, stats.gamma(1e-3)), (beta, stats.beta(1e-3, 1e-3)):
        for x in (1e-300, 1e-20, 0.5):
            assert stats.binomtest(int((draws <= x).sum()), DRAWS, law.cdf(x)).pvalue > THRESHOLD
    assert not to_host(distributions.BinomialDistribution(device.rng(), 2**53, 5e-324).sample(DRAWS)).any()
