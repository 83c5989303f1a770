"""The life of parts, of which most still run: ``python examples/lifetimes.py [parts]``."""

import numpy as np
from harness import size, timed
from scipy import stats

from distlib.distributions import UniformDistribution, WeibullDistribution
from distlib.random import Generator

PARTS, TRUTH = size(20_000), {"shape": 2.2, "scale": 9000}

rng = Generator(1, device="cpu")
life, age = WeibullDistribution(rng, **TRUTH).sample(PARTS), UniformDistribution(rng, 0, 8000).sample(PARTS)
hours, still_runs = np.minimum(life, age), life > age

fit = timed("distlib", lambda: WeibullDistribution.fit(hours, right_censored=still_runs))
censored = stats.CensoredData.right_censored(hours, still_runs)
shape, _, scale = timed("SciPy", lambda: stats.weibull_min.fit(censored, floc=0))
print(fit)
print(f"{still_runs.mean():.0%} still run, and one in ten fails by {fit.law.ppf(0.1):.0f} hours")

assert np.allclose([fit.law.shape, fit.law.scale], [shape, scale], rtol=1e-4)
assert all(low < TRUTH[name] < high for name, (low, high) in fit.interval(1 - 1e-5).items())
