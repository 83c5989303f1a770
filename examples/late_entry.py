"""A Bayesian regression of censored, late-entry lifetimes: ``python examples/late_entry.py [people]``."""

import sys

import jax
import jax.numpy as jnp
import numpyro
from numpyro.infer import MCMC, NUTS

from distlib.numpyro import Exponential, Gamma, LogNormal, Normal, Uniform

PEOPLE = int(sys.argv[1]) if sys.argv[1:] else 2000
COEFFICIENTS, SHAPE = jnp.array([1.0, 0.5, -0.8]), 2.5


def survival(features: jax.Array, coefficients: jax.Array, shape: jax.Array | float) -> Gamma:
    """Return the law of each lifetime, whose mean is log-linear in the features."""
    return Gamma(shape, jnp.exp(features @ coefficients) / shape)


def model(features: jax.Array, entry: jax.Array, time: jax.Array, died: jax.Array) -> None:
    coefficients = numpyro.sample("coefficients", Normal(0, 5).expand([3]).to_event())
    shape = numpyro.sample("shape", LogNormal(0, 1))
    # Those who died before they could enter the study were never seen.
    law = survival(features, coefficients, shape).truncate(low=entry)
    with numpyro.plate("people", len(time)):
        numpyro.sample("deaths", law.mask(died), obs=time)
        # Of one who left, all that is known is that death came later.
        numpyro.factor("departures", jnp.where(died, 0, law.log_sf(time)))


keys = jax.random.split(jax.random.key(0), 5)
features = jnp.column_stack([jnp.ones(PEOPLE), Normal(0, 0.7).sample(keys[0], (PEOPLE, 2))])
death, entry = survival(features, COEFFICIENTS, SHAPE).sample(keys[1]), Uniform(0, 2).sample(keys[2], PEOPLE)
departure, is_seen = entry + Exponential(4).sample(keys[3], PEOPLE), death > entry
data = [x[is_seen] for x in (features, entry, jnp.minimum(death, departure), death <= departure)]
print(f"{is_seen.mean():.0%} of {PEOPLE} lived to enter, and {1 - data[3].mean():.0%} of those are censored")

chain = MCMC(NUTS(model, dense_mass=True), num_warmup=200, num_samples=300, progress_bar=False)
chain.run(keys[4], *data)
draws = jnp.column_stack([chain.get_samples()["coefficients"], chain.get_samples()["shape"]])
names = "intercept", "first", "second", "shape"
for name, column, true in zip(names, draws.T, [*COEFFICIENTS, SHAPE], strict=True):
    print(f"{name:>9}: {column.mean():6.3f} ± {column.std():.3f}, true {true:6.3f}")
    assert abs(column.mean() - true) < 4 * column.std() < 40 / PEOPLE**0.5
print("the coefficients are recovered")
