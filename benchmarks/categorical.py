"""Categories, bootstrap samples, shuffles and vectors of counts, against the fastest peers."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from scipy.stats.sampling import DiscreteAliasUrn

from benchmarks import mkl
from benchmarks.race import Work, fastest_peer, peer, race, times_faster
from distlib.distributions import (
    CategoricalDistribution,
    EmpiricalDistribution,
    MultinomialDistribution,
    MultivariateHypergeometricDistribution,
)
from distlib.random import Generator
from tools import docs

DRAWS = 2**20
Race = tuple[str, str, int, dict[str, Work]]
"""The work, its unit, how many of those a call has, and the contenders."""


def probabilities(*shape: int) -> Any:
    return np.random.default_rng(0).dirichlet(np.ones(shape[-1]), shape[:-1])


def categories(ours: Generator, theirs: np.random.Generator, torch: Any) -> Iterator[Race]:
    for size in 1000, 10**6:
        p = probabilities(size)
        law, urn = CategoricalDistribution(ours, p), DiscreteAliasUrn(p, random_state=theirs)
        prepared = {"distlib": partial(law.sample, DRAWS), "SciPy's alias table": partial(urn.rvs, DRAWS)}
        yield f"one categorical law of {size:,}", "draw", DRAWS, prepared
    for draws, label in (1, "one draw"), (DRAWS, "2<sup>20</sup> draws"):
        afresh = {
            "distlib": lambda draws=draws: CategoricalDistribution(ours, p).sample(draws),
            "SciPy's alias table": lambda draws=draws: DiscreteAliasUrn(p, random_state=theirs).rvs(draws),
            "NumPy": partial(theirs.choice, p.size, draws, p=p),
        }
        yield f"that law's construction and {label}", "category", p.size, afresh  # type: ignore[misc]
    for shape in (64, 50_257), (2**16, 10):
        logits = theirs.normal(0, 3, shape).astype(np.float32)
        rows: dict[str, Work] = {
            "distlib": lambda x=logits: CategoricalDistribution(ours, logits=x).sample(),  # type: ignore[misc]
            "NumPy": lambda x=logits: (x + theirs.gumbel(size=x.shape)).argmax(axis=1),  # type: ignore[misc]
        }
        if torch:
            rows["PyTorch"] = partial(with_torch, torch, torch.from_numpy(logits))
        label = f"one draw from each of {shape[0]:,} rows of {shape[1]:,} logits, with construction"
        yield label, "logit", logits.size, rows
    data = theirs.normal(size=10_000)
    bootstrap = {
        "distlib": lambda: EmpiricalDistribution(ours, data).sample(DRAWS),
        "NumPy": partial(theirs.choice, data, DRAWS),
    }
    yield "bootstrap from 10,000 values", "draw", DRAWS, bootstrap  # type: ignore[misc]


def shuffles(ours: Generator, theirs: np.random.Generator) -> Iterator[Race]:
    both: dict[str, Any] = {"distlib": ours, "NumPy": theirs}
    orders: dict[str, Work] = {name: partial(rng.permutation, DRAWS) for name, rng in both.items()}
    yield "a permutation of 2<sup>20</sup>", "item", DRAWS, orders
    distinct: dict[str, Work] = {
        name: partial(rng.choice, 10**12, DRAWS, replace=False) for name, rng in both.items()
    }
    yield "2<sup>20</sup> of 10<sup>12</sup> without replacement", "draw", DRAWS, distinct


def with_torch(torch: Any, logits: Any) -> Any:
    return torch.multinomial(logits.softmax(-1), 1)


def counts(ours: Generator, theirs: np.random.Generator) -> Iterator[Race]:
    for n, size, draws in (1000, 10, 2**15), (10, 1000, 2**10), (100, 10**6, 8), (10**9, 10**5, 2):
        p = probabilities(size)
        contenders: dict[str, Work] = {
            "distlib": partial(MultinomialDistribution(ours, n, p).sample, draws),
            "NumPy": partial(theirs.multinomial, n, p, draws),
            **mkl.multinomial(n, p, draws),
        }
        yield f"multinomial, n = {n:,} over {size:,}", "vector", draws, contenders
    items, draws = np.arange(1, 11) * 1000, 2**14
    urn: dict[str, Work] = {
        "distlib": partial(MultivariateHypergeometricDistribution(ours, items, 1000).sample, draws),
        "NumPy": partial(theirs.multivariate_hypergeometric, items, 1000, draws),
    }
    yield "multivariate hypergeometric, 1,000 of 55,000 over 10", "vector", draws, urn


def run(*, write: bool) -> None:
    ours, theirs, torch = Generator(0, device="cpu", threads=1), np.random.default_rng(0), peer("torch")
    if torch:
        torch.set_num_threads(1)
    rows = []
    for races in categories(ours, theirs, torch), shuffles(ours, theirs), counts(ours, theirs):
        for label, unit, count, contenders in races:
            times = race(contenders)
            best = fastest_peer(times)
            own, other = (times[name] / count * 1e9 for name in ("distlib", best))
            rows.append([label, unit, f"{own:,.1f}", f"{other:,.1f} ({best})", times_faster(other / own)])
    text = docs.table(["work", "ns a", "distlib", "fastest peer", "speed-up"], rows)
    docs.publish("performance.md", "categories", text, write=write)
