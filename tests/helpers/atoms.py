"""Laws with atoms, sums and compound laws. Each is built from `Laws` and a positive parameter near 1."""

import numpy as np
import pytest

from distlib.dispatch.intake import to_host
from distlib.distributions import EmpiricalDistribution
from distlib.random import Generator
from tests import frozen
from tests.helpers.derived import Laws


def table(laws, *values):
    return EmpiricalDistribution(laws._rng, np.array(values, float), **laws._options)


ATOM_LAWS = {
    "payment": lambda laws, a: (laws.LogNormal(1, a) - 2).clip(0, 20),
    "rain": lambda laws, a: laws.Gamma(0.7, a).zero_inflated(0.6),
    "capped count": lambda laws, a: laws.Poisson(3 * a).clip(1, 4),
    "count capped between steps": lambda laws, a: laws.Poisson(3 * a).clip(1, 2.5),
    "counts and reals": lambda laws, a: laws.Mixture([laws.Poisson(6), laws.Normal(0, a)], [1, 2]),
    "mirrored payment": lambda laws, a: (1 - 0.1 * laws.Normal(0, a).clip(-1, 0.7)).exp(),
    "closed sum": lambda laws, a: laws.Normal(1, a) - laws.Normal(0, 4),
    "difference of rates": lambda laws, a: laws.Beta(30 * a, 70) - laws.Beta(25, 75),
    "sum of counts": lambda laws, a: laws.Binomial(10, 0.5) + laws.Poisson(6 * a),
    "sum of payments": lambda laws, a: laws.Normal(0, a).clip(0, 1) + table(laws, 0.1, 0.25),
    "total": lambda laws, a: laws.LogNormal(0, 0.5).compound(laws.Poisson(20 * a)),
    "total of payments": lambda laws, a: (
        (laws.Gamma(2, a) - 1).clip(0, 4).compound(laws.NegativeBinomial(2, 0.4))
    ),
    "fixed count": lambda laws, a: laws.Uniform(0, a).compound(6),
    "total of counts": lambda laws, a: laws.Poisson(a).compound(laws.Geometric(0.2)),
    "total of a table": lambda laws, a: table(laws, 0.1, 0.2, 1.5).compound(laws.Poisson(2 * a)),
    "total of totals": lambda laws, a: laws.Exponential(a).compound(laws.Poisson(2)).compound(3),
}
every_atom_law = pytest.mark.parametrize("name", ATOM_LAWS)


def build(name, parameter=1.0, rng=None, **options):
    return ATOM_LAWS[name](Laws(rng, **options), parameter)


def atom_digest(name, device="cpu"):
    """Digest draws on both sides of 2**36, where the terms of a compound draw change their key."""
    return frozen.digest(
        to_host(build(name, rng=Generator(frozen.SEED, device=device).advance(2**36 - 1001)).sample(3000))
    )
