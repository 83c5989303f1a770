"""The gamma and beta laws that have a given mean and standard deviation."""

from fractions import Fraction

import numpy as np
import pytest

from distlib.dispatch.intake import to_host
from distlib.distributions import BetaDistribution as Beta
from distlib.distributions import GammaDistribution as Gamma

MEANS, DEVIATIONS = [0.2, 1e-200, 1 - 2**-40, 0.5], [0.1, 3e-201, 1e-9, 1e-140]


def test_the_parameters_are_those_of_exact_arithmetic(device):
    gamma, beta = (
        x.from_moments(mean=device.put(np.array(MEANS)), standard_deviation=DEVIATIONS) for x in (Gamma, Beta)
    )
    found = np.transpose([to_host(x) for x in (gamma.shape, gamma.scale, beta.alpha, beta.beta)])
    for row, m, s in zip(found, map(Fraction, MEANS), map(Fraction, DEVIATIONS), strict=True):
        total = m * (1 - m) / s**2 - 1
        np.testing.assert_allclose(
            row, np.float64([m**2 / s**2, s**2 / m, m * total, (1 - m) * total]), 1e-15
        )


@pytest.mark.parametrize("family", [Gamma, Beta])
def test_moments_broadcast_and_keep_the_generator(family):
    law = family.from_moments(7, mean=np.broadcast_to(0.4, 3), standard_deviation=[[0.1], [0.2]])
    np.testing.assert_allclose(law.standard_deviation, [[0.1] * 3, [0.2] * 3], 1e-15)
    assert law.sample((2, 3)).tolist() == family(rng=7, **law._parameters()).sample((2, 3)).tolist()


@pytest.mark.parametrize(
    ("family", "mean", "deviation", "message"),
    [
        (Gamma, [1, -1], 1, "mean must be positive and finite, got -1 at index 1"),
        (Gamma, 1, 0, "standard_deviation must be positive and finite, got 0"),
        (Gamma, 1, 1e-200, "must give a shape from 1e-300 to 1e300.*mean=1 and standard_deviation=1e-200"),
        (Gamma, [1, 2], [1, 2, 3], r"mean \(2,\)"),
        (Beta, 1, 0.1, "mean must be above 0 and below 1, got 1"),
        (Beta, 0.5, [0.4, 0.5], r"below sqrt\(mean \* \(1 - mean\)\), got mean=0.5 and .*=0.5 at index 1"),
        (Beta, 0.5, 1e-200, "must give shapes from"),
    ],
)
def test_impossible_moments_are_refused(family, mean, deviation, message):
    with pytest.raises(ValueError, match=message):
        family.from_moments(mean=mean, standard_deviation=deviation)
