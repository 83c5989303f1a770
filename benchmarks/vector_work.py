"""The GPU benchmark's categories and vectors, and how each library draws them."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from benchmarks.race import Work
from distlib import distributions


class Job(NamedTuple):
    label: str
    family: str
    parameters: dict[str, Any]
    draws: int | None
    """None for one from each row of logits, with construction. Otherwise the law is prepared beforehand."""


def jobs(size: int) -> list[Job]:
    """Return jobs of about `size` numbers each."""
    rng = np.random.default_rng(0)

    def over(length: int) -> Any:
        return rng.dirichlet(np.ones(length))

    def normal(length: int) -> Job:
        matrix = 0.7 ** abs(np.arange(length) - np.arange(length)[:, None])
        parameters = {"mu": np.ones(length), "covariance": matrix}
        return Job(f"normal in {length} dimensions", "MultivariateNormal", parameters, size // length)

    logits = rng.normal(0, 3, (64, 50_257)).astype(np.float32)
    return [
        Job("one categorical law of 1,000", "Categorical", {"p": over(1000)}, size),
        Job("one categorical law of 1,000,000", "Categorical", {"p": over(10**6)}, size),
        Job("64 rows of 50,257 logits, with construction", "Categorical", {"logits": logits}, None),
        # The peers keep every trial.
        Job("multinomial, n = 1,000 over 10", "Multinomial", {"n": 1000, "p": over(10)}, size // 100),
        Job("multinomial, n = 10 over 1,000", "Multinomial", {"n": 10, "p": over(1000)}, size // 1000),
        Job("Dirichlet of 10", "Dirichlet", {"alpha": np.linspace(0.5, 5, 10)}, size // 10),
        normal(10),
        normal(500),
    ]


def _converted(job: Job, convert: Any) -> dict[str, Any]:
    return {name: convert(x) if np.ndim(x) else x for name, x in job.parameters.items()}


def with_distlib(rng: Any, xp: Any, job: Job) -> Work:
    make = partial(getattr(distributions, f"{job.family}Distribution"), rng, **_converted(job, xp.asarray))
    return partial(make().sample, job.draws) if job.draws else lambda: make().sample()


def with_cupy(xp: Any, job: Job) -> Work:
    given, random = _converted(job, xp.asarray), xp.random
    match job.family:
        case "Categorical" if job.draws:
            return partial(random.choice, given["p"].size, job.draws, p=given["p"])
        case "Categorical":
            return lambda: (given["logits"] + random.gumbel(size=given["logits"].shape)).argmax(axis=1)
        case "MultivariateNormal":
            root = xp.linalg.cholesky(given["covariance"])
            return lambda: random.standard_normal((job.draws, len(root))) @ root.T + given["mu"]
    return partial(getattr(random, job.family.lower()), *given.values(), job.draws)


def with_torch(torch: Any, device: str, job: Job) -> Work:
    given = _converted(job, partial(torch.as_tensor, device=device))
    if job.family != "Categorical":
        law = getattr(torch.distributions, job.family)(*given.values(), validate_args=False)
        return partial(law.sample, (job.draws,))
    if job.draws:
        return partial(torch.multinomial, given["p"], job.draws, replacement=True)
    return lambda: torch.multinomial(given["logits"].softmax(-1), 1)


def with_jax(jax: Any, job: Job) -> Work:
    jax.config.update("jax_enable_x64", True)

    def draw(key: Any, given: dict[str, Any]) -> Any:
        match job.family:
            case "Categorical" if job.draws:
                return jax.random.choice(key, given["p"].size, (job.draws,), p=given["p"])
            case "Categorical":
                return jax.random.categorical(key, given["logits"])
            case "Multinomial":
                return jax.random.multinomial(key, given["n"], given["p"], shape=(job.draws, given["p"].size))
            case "Dirichlet":
                return jax.random.dirichlet(key, given["alpha"], (job.draws,))
        return jax.random.normal(key, (job.draws, given["mu"].size)) @ given["root"].T + given["mu"]

    arrays = _converted(job, jax.numpy.asarray)
    if "covariance" in arrays:
        arrays["root"] = jax.numpy.linalg.cholesky(arrays["covariance"])
    compiled, key = jax.jit(draw), jax.random.key(0)
    return lambda: compiled(key, arrays).block_until_ready()
