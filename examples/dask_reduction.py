"""A reduction over 1e10 draws in bounded memory: ``python examples/dask_reduction.py [draws]``."""

import resource

from dask.diagnostics import ProgressBar
from harness import size

from distlib import distributed
from distlib.distributions import NormalDistribution
from distlib.random import Generator

DRAWS = size(10**10)
law = NormalDistribution(Generator(5))
with ProgressBar(dt=1):
    count = (distributed.sample(law, DRAWS, chunks=4_000_000) > 4).sum().compute()

expected = DRAWS * law.survival_probability(4)
print(f"{count:,} of {DRAWS:,} draws are above 4 sigma (expected {expected:,.0f})")
print(f"peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB")
assert abs(count - expected) < 5 * expected**0.5
