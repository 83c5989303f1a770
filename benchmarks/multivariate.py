"""The continuous laws of vectors against their peers."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from scipy import special, stats

from benchmarks import mkl
from benchmarks.race import Work, fastest_peer, peer, race, times_faster
from distlib.distributions import (
    CopulaDistribution,
    DirichletDistribution,
    LogNormalDistribution,
    MultivariateNormalDistribution,
    MultivariateTDistribution,
)
from distlib.random import Generator
from tools import docs

SIZE = 2**16
ALPHA = np.linspace(0.5, 5, 10)


def correlation_of(length: int) -> np.ndarray:
    return 0.7 ** abs(np.arange(length) - np.arange(length)[:, None])


def jobs(ours: Generator, theirs: Any) -> Iterator[tuple[str, int, dict[str, Work]]]:
    """Yield a label, the number of vectors, and the contenders. Every matrix is factored beforehand."""
    torch = peer("torch")
    if torch:
        torch.set_num_threads(1)

    for label, alpha in ("alpha from 0.5 to 5", ALPHA), ("alpha = 1", np.ones(10)):
        contenders = {
            "distlib": partial(DirichletDistribution(ours, alpha).sample, SIZE),
            "NumPy": partial(theirs.dirichlet, alpha, SIZE),
        }
        if torch:
            contenders["PyTorch"] = partial(
                torch.distributions.Dirichlet(torch.tensor(alpha)).sample, (SIZE,)
            )
        yield f"Dirichlet of 10, {label}", SIZE, contenders

    for length, size in (10, SIZE), (500, 2**12):
        mu, matrix = np.ones(length), correlation_of(length)
        root = np.linalg.cholesky(matrix)
        contenders = {
            "distlib": partial(MultivariateNormalDistribution(ours, mu, matrix).sample, size),
            "NumPy": partial(_by_product, theirs, mu, root, size),
            **mkl.normal_vectors(mu, root, size),
        }
        yield f"normal in {length} dimensions", size, contenders

    mu, matrix = np.ones(10), correlation_of(10)
    own, other = (
        MultivariateTDistribution(ours, 4, mu, matrix),
        stats.multivariate_t(mu, matrix, 4, seed=theirs),
    )
    yield (
        "t in 10 dimensions",
        SIZE,
        {"distlib": partial(own.sample, SIZE), "SciPy": partial(other.rvs, SIZE)},
    )

    copula = CopulaDistribution(ours, [LogNormalDistribution()] * 10, matrix, 4)
    contenders = {
        "distlib": partial(copula.sample, SIZE),
        "SciPy": lambda: stats.lognorm.ppf(special.stdtr(4, other.rvs(SIZE) - mu), 1),
    }
    yield "t copula of 10 log-normals", SIZE, contenders

    for label, law, rival, axes in (
        ("Dirichlet", DirichletDistribution(ours, ALPHA), stats.dirichlet(ALPHA), (1, 0)),
        (
            "normal",
            MultivariateNormalDistribution(ours, mu, matrix),
            stats.multivariate_normal(mu, matrix),
            (0, 1),
        ),
    ):
        x = law.sample(SIZE)
        contenders = {"distlib": partial(law.logpdf, x), "SciPy": partial(rival.logpdf, x.transpose(axes))}
        yield f"{label} log-density in 10 dimensions", SIZE, contenders

    contenders = {
        "distlib": lambda: MultivariateNormalDistribution(ours, mu, matrix).sample(),
        "NumPy": partial(theirs.multivariate_normal, mu, matrix),
    }
    yield "one normal vector of 10, with construction", 1, contenders


def _by_product(rng: Any, mu: np.ndarray, root: np.ndarray, size: int) -> np.ndarray:
    x = rng.standard_normal((size, mu.size)) @ root.T
    x += mu
    return x


def run(*, write: bool) -> None:
    rows = []
    for label, size, contenders in jobs(Generator(0, device="cpu", threads=1), np.random.default_rng(0)):
        times = {name: time / size * 1e9 for name, time in race(contenders).items()}
        own, other = times["distlib"], times[best := fastest_peer(times)]
        rows.append([label, f"{own:.0f}", f"{other:.0f}", best, times_faster(other / own)])
    text = docs.table(["ns a vector", "distlib", "fastest peer", "which is", "speed-up"], rows)
    docs.publish("performance.md", "multivariate", text, write=write)
