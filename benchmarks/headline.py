"""The four core samplers and the small calls, on one core."""

import functools
import timeit
from functools import partial
from typing import Any

import numpy as np
from scipy import stats

from benchmarks import work
from benchmarks.race import Work, fastest_peer, peer, race, times_faster
from distlib.cpu.instruction_sets import INSTRUCTION_SET, SUPPORTED
from distlib.distributions import BinomialDistribution
from distlib.random import Generator
from tools import docs

SIZE = 2**20


def with_mkl(rng: Any, job: work.Job) -> Work:
    if any(map(np.ndim, job.parameters)):
        # Version 1.5 crashes if a size comes with arrays.
        n, p = np.broadcast_arrays(*job.parameters)
        return partial(rng.binomial, n.astype(np.int32), p.copy())
    if job.family == "Binomial":
        return partial(rng.binomial, *job.parameters, SIZE)
    # Its Python interface draws only float64.
    draw = partial(getattr(rng, job.family.lower()), 0.0, 1.0, SIZE)
    return (lambda: draw().astype(job.dtype)) if job.dtype else draw


def run(*, write: bool) -> None:
    torch, jax, mkl_random = map(peer, ("torch", "jax", "mkl_random"))
    ours, theirs = Generator(0, device="cpu", threads=1), np.random.default_rng(0)
    mkl = mkl_random and mkl_random.MKLRandomState(0, brng="SFMT19937")
    results = {}
    for job in work.headline_jobs(SIZE):
        contenders = {
            "distlib": work.with_distlib(ours, job, SIZE),
            "NumPy": work.with_generator(theirs, job, SIZE),
        }
        if torch:
            torch.set_num_threads(1)
            contenders["PyTorch"] = work.with_torch(torch, "cpu", job, SIZE)
        if jax:
            contenders["JAX"] = work.with_jax(jax, job, SIZE)
        if mkl:
            contenders["MKL"] = with_mkl(mkl, job)
        results[job.label] = {name: time / SIZE * 1e9 for name, time in race(contenders).items()}
    rows = [
        [
            label,
            *(f"{time:.2f}" if time < 10 else f"{time:.0f}" for time in times.values()),
            times_faster(times[fastest_peer(times)] / times["distlib"]),
        ]
        for label, times in results.items()
    ]
    docs.publish(
        "performance.md",
        f"samplers {INSTRUCTION_SET}",
        docs.table(["ns a sample", *contenders, "speed-up"], rows),
        write=write,
    )
    if write and SUPPORTED[0] == INSTRUCTION_SET:
        chart(results)


def run_small_calls(*, write: bool) -> None:
    ours, theirs, mkl_random = (
        Generator(0, device="cpu", threads=1),
        np.random.default_rng(0),
        peer("mkl_random"),
    )
    mkl = mkl_random and mkl_random.MKLRandomState(0, brng="SFMT19937")
    p, law = theirs.random(10), BinomialDistribution(ours, 10, 0.3)
    wide, their_wide = BinomialDistribution(n=1000, p=0.3), stats.Binomial(n=1000, p=0.3)
    small: dict[str, dict[str, Work]] = {
        "construct, then sample Binomial(10, 0.3) at (100, 100)": {
            "distlib": lambda: BinomialDistribution(ours, 10, 0.3).sample((100, 100)),
            "NumPy": lambda: theirs.binomial(10, 0.3, (100, 100)),
            **({"MKL": lambda: mkl.binomial(10, 0.3, (100, 100))} if mkl else {}),
        },
        "construct with ten p values, and draw once": {
            "distlib": lambda: BinomialDistribution(ours, 200, p).sample(),
            "NumPy": lambda: theirs.binomial(200, p),
        },
        "one scalar binomial draw": {
            "distlib": lambda: law.sample(),
            "NumPy": lambda: theirs.binomial(10, 0.3),
        },
        "the same with construction": {
            "distlib": lambda: BinomialDistribution(ours, 10, 0.3).sample(),
            "NumPy": lambda: theirs.binomial(10, 0.3),
        },
        "one binomial draw from `sampler()`": {
            "distlib": law.sampler(),
            "NumPy": functools.partial(theirs.binomial, 10, 0.3),
        },
        "one scalar binomial cdf": {
            "distlib": lambda: wide.cdf(290),
            "scipy.stats.Binomial": lambda: their_wide.cdf(290),
        },
    }
    rows = []
    for label, contenders in small.items():
        # Many calls at a time, since reading the clock takes a good part of one, and a sampler has a buffer.
        calls = 4096 if "sampler" in label else 100
        times = race(contenders, 50 / calls**2, lambda job, n=calls: timeit.timeit(job, number=n) / n)
        best = fastest_peer(times)
        cells = f"{times['distlib'] * 1e6:.3g}", f"{times[best] * 1e6:.3g} ({best})"
        rows.append([label, *cells, times_faster(times[best] / times["distlib"])])
    text = docs.table(["µs a call", "distlib", "fastest peer", "speed-up"], rows)
    docs.publish("performance.md", "small calls", text, write=write)


def chart(results: dict[str, dict[str, float]]) -> None:
    import matplotlib.pyplot as plt

    figure, ax = plt.subplots(figsize=(7, 4.5))
    for name, marker in zip(next(iter(results.values())), "osD^v", strict=False):
        style = {"s": 70, "zorder": 3} if name == "distlib" else {"s": 25, "zorder": 2}
        ax.scatter(
            [times[name] for times in results.values()], list(results), marker=marker, label=name, **style
        )
    ax.set(xscale="log", xlabel="ns a sample on one core (left is faster)")
    ax.invert_yaxis()
    ax.grid(alpha=0.3)
    ax.legend()
    docs.save(figure, "performance")
