"""Uses of the laws that are built on tables of weights."""

import ml_dtypes
import numpy as np

from distlib.distributions import (
    CategoricalDistribution,
    EmpiricalDistribution,
    MultinomialDistribution,
    MultivariateHypergeometricDistribution,
)
from distlib.random import Generator


def awkward(rows, size):
    """Return logits with gaps, ties and far outliers."""
    rng = np.random.default_rng(size)
    logits = rng.normal(0, 2, (rows, size)) - rng.choice([0, 0, 0, 40, 900, np.inf], (rows, size))
    logits[:, size // 2] = 1
    return logits


def categories():
    rng, logits, long = Generator(0), awkward(19, 5), awkward(2, 1030)
    spoilt = np.exp(logits)
    spoilt[3, 1], spoilt[5], spoilt[7, 0] = np.nan, 0, -1
    for law in (
        CategoricalDistribution(rng, logits=logits.astype(np.float16)),
        CategoricalDistribution(rng, weights=spoilt * 1e-310, validate=False),
        CategoricalDistribution(rng, logits=long.astype(np.float32)),
        CategoricalDistribution(rng, weights=np.exp(awkward(3, 45)) * 1e300),
    ):
        law.sample((2, *law.batch_shape), dtype="int16")
        law.log_probability([[-1], [0], [2], [np.nan]], [[0], [1], [40], [3]])
        law.ilogcdf(-700)
        assert np.nanmin(law.entropy) >= 0
    for logits in awkward(1, 1030)[0], awkward(3, 40).astype(ml_dtypes.bfloat16):
        CategoricalDistribution(rng, logits=logits).sample((300, *logits.shape[:-1]))


def empirical():
    values = np.random.default_rng(0).integers(-3, 4, (18, 9)) / 4
    for options in {}, {"logits": awkward(18, 9) + 5000}, {"weights": np.full(9, 1e308)}:
        law = EmpiricalDistribution(Generator(0), values, **options)
        law.sample((2, 18), dtype="float32")
        law.cdf(0.25)


def multinomial():
    n = np.array([0, 1, 4, 9, 60, 10**4, 2**53, -1, 300, 0.5])[:, None]
    for form in {"logits": awkward(2, 7)}, {"weights": np.exp(awkward(1, 40))}, {"logits": awkward(1, 300)}:
        law = MultinomialDistribution(Generator(0), n, **form, validate=False)
        law.log_density(law.sample())
    MultinomialDistribution(Generator(0), 3, [0.5, 0, 0.5]).sample(17, dtype="uint8")
    MultinomialDistribution(Generator(0), 10**4, logits=awkward(1, 4200)).sample()


def hypergeometric():
    draws = np.array([0, 1, 50, 5000, -1])[:, None]
    for size in 1, 6, 270:
        counts = np.random.default_rng(0).choice([0, 1, 30, 4000, 2**44], (4, size))
        MultivariateHypergeometricDistribution(Generator(0), counts, draws, validate=False).sample()


WORKLOADS = [categories, empirical, multinomial, hypergeometric]
