"""The headline sampling jobs, and how each library does them on either device."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from benchmarks.race import Work
from distlib import distributions


class Job(NamedTuple):
    label: str
    family: str
    parameters: tuple[Any, ...]
    dtype: str | None = None


def headline_jobs(size: int, xp: Any = np) -> list[Job]:
    rng, period = np.random.default_rng(0), min(size, 2**20)

    def tiled(values: np.ndarray) -> Any:
        return xp.tile(xp.asarray(values), size // values.size)

    p = tiled(rng.random(period))
    sparse = tiled(rng.geometric(0.2, period) * (rng.random(period) < 0.1))
    mixed = tiled((10 ** rng.uniform(0, 5, period)).astype(np.int64))
    return [
        Job("uniform float64", "Uniform", (0.0, 1.0)),
        Job("uniform float32", "Uniform", (0.0, 1.0), "float32"),
        Job("normal float64", "Normal", (0.0, 1.0)),
        Job("normal float32", "Normal", (0.0, 1.0), "float32"),
        Job("log-normal float64", "LogNormal", (0.0, 1.0)),
        Job("Binomial(10, 0.3)", "Binomial", (10, 0.3)),
        Job("Binomial(1000, 0.3)", "Binomial", (1000, 0.3)),
        Job("Binomial(10, p per element)", "Binomial", (10, p)),
        Job("Binomial(1000, p per element)", "Binomial", (1000, p)),
        Job("Binomial(n 90% zeros, 0.3)", "Binomial", (sparse, 0.3)),
        Job("Binomial(n from 1 to 1e5, p per element)", "Binomial", (mixed, p)),
    ]


def with_distlib(rng: Any, job: Job, size: int, out: Any = None) -> Work:
    family = getattr(distributions, f"{job.family}Distribution")
    return lambda: family(rng, *job.parameters).sample(size, dtype=job.dtype, out=out)


def with_generator(rng: Any, job: Job, size: int, out: Any = None) -> Work:
    """For NumPy's and CuPy's Generator. CuPy's has no log-normal, so there it is exp of a normal."""
    if job.family == "Binomial":
        return partial(rng.binomial, *job.parameters, size)
    if job.family == "LogNormal":
        return (
            partial(rng.lognormal, 0, 1, size)
            if hasattr(rng, "lognormal")
            else lambda: np.exp(rng.standard_normal(size))
        )
    draw = rng.random if job.family == "Uniform" else rng.standard_normal
    return partial(draw, size, dtype=np.dtype(job.dtype).type, out=out)


def with_torch(torch: Any, device: str, job: Job, size: int) -> Work:
    options = {"dtype": getattr(torch, job.dtype or "float64"), "device": device}
    if job.family == "Binomial":
        n, p = (torch.as_tensor(x, **options).expand(size) for x in job.parameters)
        return partial(torch.binomial, n, p)
    if job.family == "LogNormal":
        return lambda: torch.empty(size, **options).log_normal_(0, 1)
    return partial(torch.rand if job.family == "Uniform" else torch.randn, size, **options)


def with_jax(jax: Any, job: Job, size: int) -> Work:
    jax.config.update("jax_enable_x64", True)
    draw: Callable[..., Any] = getattr(jax.random, job.family.lower())
    arguments = [jax.numpy.asarray(x, dtype="float64") for x in job.parameters if job.family == "Binomial"]
    compiled = jax.jit(partial(draw, shape=(size,), dtype=job.dtype or "float64"))
    key = jax.random.key(0)
    return lambda: compiled(key, *arguments).block_until_ready()
