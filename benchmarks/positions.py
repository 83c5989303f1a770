"""Draws by position, by shard and from a batch of generators, against the plain stream."""

from functools import partial

import numpy as np

from benchmarks.race import Work, race, times_faster
from distlib.distributions import CategoricalDistribution, GammaDistribution, NormalDistribution
from distlib.random import Generator
from tools import docs

DRAWS = 2**20
REQUESTS, TOKENS = 64, 50_257


def run(*, write: bool) -> None:
    ours, theirs = Generator(0, device="cpu", threads=1), np.random.default_rng(0)
    gamma, normal = GammaDistribution(ours, 2.5), NormalDistribution(ours)
    jobs: dict[str, tuple[int, Work, Work]] = {
        "gamma draws at scattered positions": (
            DRAWS,
            partial(gamma.sample_at, theirs.integers(2**40, size=DRAWS)),
            partial(gamma.sample, DRAWS),
        )
    }
    for dtype in "float64", "float32":
        shard = np.empty((DRAWS // 128, 128), dtype)
        jobs[f"a shard of 128 columns of 4,096, normal {dtype}"] = (
            DRAWS,
            partial(normal.sample, (len(shard), 4096), index=np.s_[:, 256:384], out=shard),
            partial(normal.sample, out=shard),
        )
    logits = theirs.normal(0, 3, (REQUESTS, TOKENS)).astype(np.float32)
    batch = Generator.batch(np.arange(REQUESTS), device="cpu", threads=1)
    jobs[f"a token from each of {REQUESTS} rows of {TOKENS:,} logits, each with its own generator"] = (
        REQUESTS,
        lambda: CategoricalDistribution(batch, logits=logits).sample(),
        lambda: CategoricalDistribution(ours, logits=logits).sample(),
    )
    rows = []
    for label, (count, own, plain) in jobs.items():
        first, second = (time / count * 1e9 for time in race({"own": own, "plain": plain}).values())
        rows.append([label, f"{first:,.2f}", f"{second:,.2f}", times_faster(second / first)])
    text = docs.table(["ns a draw", "on demand", "in a row, from one generator", "speed"], rows)
    docs.publish("performance.md", "positions", text, write=write)
