"""Laws on tables of weights, which between them take every way of drawing."""

import numpy as np

from distlib.dispatch.intake import to_host
from distlib.distributions import (
    CategoricalDistribution,
    EmpiricalDistribution,
    MultinomialDistribution,
    MultivariateHypergeometricDistribution,
)
from distlib.random import Generator
from tests import frozen


def row(size):
    """Return weights with gaps and a wide range. They are exact, so that no pin depends on NumPy."""
    k = np.arange(size)
    return (k * 7919 % 13) ** 3 * np.where(k % 5 == 4, 2.0**-40, 1) + (k == 0)


# Each takes a generator, and a function that may repeat or move a row.
TABLE_LAWS = {
    "10 weights": lambda rng, put: CategoricalDistribution(rng, weights=put(row(10))),
    "1100 logits": lambda rng, put: CategoricalDistribution(rng, logits=put((row(1100) / 256).astype("f4"))),
    "bootstrap": lambda rng, put: EmpiricalDistribution(rng, put(row(77) / 8)),
    "weighted values": lambda rng, put: EmpiricalDistribution(rng, np.arange(40) / 4, put(row(40))),
    "shifted categories": lambda rng, put: CategoricalDistribution(rng, weights=put(row(10))) - 3,
    "6 trials over 10": lambda rng, put: MultinomialDistribution(rng, 6, weights=put(row(10))),
    "1000 trials over 10": lambda rng, put: MultinomialDistribution(rng, 1000, logits=put(row(10) / 512)),
    "90 trials over 300": lambda rng, put: MultinomialDistribution(rng, 90, weights=put(row(300))),
    "2**53 trials over 300": lambda rng, put: MultinomialDistribution(rng, 2**53, weights=put(row(300))),
    "urn of 10": lambda rng, put: MultivariateHypergeometricDistribution(rng, put(row(10) // 1), 900),
    "urn of 300": lambda rng, put: MultivariateHypergeometricDistribution(rng, put(row(300) // 1), 5000),
}


def table_digest(name, device="cpu"):
    """Digest one law's draws."""
    law = TABLE_LAWS[name](Generator(frozen.SEED, device=device).advance(frozen.START), np.asarray)
    return frozen.digest(to_host(law.sample(2000 if law.event_shape else frozen.SIZE)))
