"""Calls that draw or evaluate little, where Python's share of the time is the greatest."""

import functools
import timeit
from typing import Any

import numpy as np
from scipy import stats

from benchmarks import mkl
from benchmarks.race import Work, fastest_peer, race, times_faster
from distlib.distributions import BinomialDistribution, CategoricalDistribution, MultinomialDistribution
from distlib.random import Generator
from tools import docs


def with_construction(ours: Generator, theirs: np.random.Generator) -> dict[str, dict[str, Work]]:
    """Return the calls of a simulation that builds a law at every step."""

    def binomial(n: Any, p: Any) -> dict[str, Work]:
        return {
            "distlib": lambda: BinomialDistribution(ours, n, p).sample(),
            "NumPy": lambda: theirs.binomial(n, p),
        }

    def categorical(p: Any) -> dict[str, Work]:
        return {
            "distlib": lambda: CategoricalDistribution(ours, p).sample(),
            "NumPy": lambda: theirs.choice(3, p=p),
        }

    def multinomial(p: Any) -> dict[str, Work]:
        return {
            "distlib": lambda: MultinomialDistribution(ours, 10, p).sample(),
            "NumPy": lambda: theirs.multinomial(10, p),
        }

    ten, three = theirs.random(10), np.array([0.2, 0.3, 0.5])
    return {
        "Binomial(10, 0.3)": binomial(10, 0.3),
        "Binomial(10, 0.3) whose n is an `np.int64`": binomial(np.int64(10), 0.3),
        "Binomial(200, p) for an array of ten p": binomial(200, ten),
        "Binomial(200, p) for a list of ten p": binomial(200, ten.tolist()),
        "Categorical(p) for an array of three p": categorical(three),
        "Categorical(p) for a list of three p": categorical(three.tolist()),
        "Multinomial(10, p) for an array of three p": multinomial(three),
        "Multinomial(10, p) for a list of three p": multinomial(three.tolist()),
    }


def run(*, write: bool) -> None:
    ours, theirs = Generator(0, device="cpu", threads=1), np.random.default_rng(0)
    law, undecided = BinomialDistribution(ours, 10, 0.3), Generator(0)
    wide, their_wide = BinomialDistribution(n=1000, p=0.3), stats.Binomial(n=1000, p=0.3)
    small: dict[str, dict[str, Work]] = {
        "construct, then sample Binomial(10, 0.3) at (100, 100)": {
            "distlib": lambda: BinomialDistribution(ours, 10, 0.3).sample((100, 100)),
            "NumPy": lambda: theirs.binomial(10, 0.3, (100, 100)),
            **mkl.sampler("Binomial", (10, 0.3), 100 * 100),
        },
        **{f"construct and draw once: {name}": x for name, x in with_construction(ours, theirs).items()},
        'construct and draw once: Binomial(10, 0.3) with `device="auto"`': {
            "distlib": lambda: BinomialDistribution(undecided, 10, 0.3).sample(),
            "NumPy": lambda: theirs.binomial(10, 0.3),
        },
        "one scalar binomial draw": {
            "distlib": lambda: law.sample(),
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
