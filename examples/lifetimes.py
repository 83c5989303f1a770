"""The life of parts, of which most still run: ``python examples/lifetimes.py [parts]``."""

from typing import Any

import numpy as np
from harness import size, timed
from scipy import stats

from distlib.distributions import BernoulliDistribution, UniformDistribution, WeibullDistribution
from distlib.fitting import likelihood_ratio
from distlib.random import Generator

PARTS = size(20_000)
TRUTH = {"shape": 2.2, "scale.intercept": 10.3, "scale.x0": -0.02, "scale.x1": 0.25}


def true_law(rows: np.ndarray, rng: Generator | None = None) -> WeibullDistribution:
    """Return the law of parts with these heats in degrees, and from these suppliers, 0 or 1."""
    scale = np.exp(TRUTH["scale.intercept"] + rows @ [TRUTH["scale.x0"], TRUTH["scale.x1"]])
    return WeibullDistribution(rng, TRUTH["shape"], scale)


rng = Generator(1, device="cpu")
heat, supplier = UniformDistribution(rng, 40, 90).sample(PARTS), BernoulliDistribution(rng, 0.5).sample(PARTS)
rows = np.stack([heat, supplier], axis=1)
life, age = true_law(rows, rng).sample(), UniformDistribution(rng, 0, 8000).sample(PARTS)
hours, still_runs = np.minimum(life, age), life > age
print(f"{still_runs.mean():.0%} still run")

pooled = timed("distlib", lambda: WeibullDistribution.fit(hours, right_censored=still_runs))
censored = stats.CensoredData.right_censored(hours, still_runs)
shape, _, scale = timed("SciPy", lambda: stats.weibull_min.fit(censored, floc=0))
assert np.allclose([pooled.law.shape, pooled.law.scale], [shape, scale], rtol=1e-4)

# Heat and the supplier each multiply a part's life.
fit = WeibullDistribution.fit(hours, right_censored=still_runs, covariates={"scale": rows})
print(fit)
print(test := likelihood_ratio(pooled, fit))
assert test.p_value < 1e-3
assert all(low < TRUTH[name] < high for name, (low, high) in fit.interval(1 - 1e-5).items())


def b10(law: WeibullDistribution) -> Any:
    """Return the time by which one part in ten has failed."""
    return law.ppf(0.1)


uses = np.array([[50, 1], [80, 0]])
at = {"scale": uses}
for use, best, low, high in zip(uses, b10(fit.predict(at)), *fit.interval(0.95, of=b10, at=at), strict=True):
    print(
        f"B10 at {use[0]} degrees from supplier {use[1]}: {best:.0f} hours, 95% from {low:.0f} to {high:.0f}"
    )
low, high = fit.interval(1 - 1e-5, of=b10, at=at)
assert np.all((low < b10(true_law(uses))) & (b10(true_law(uses)) < high))
