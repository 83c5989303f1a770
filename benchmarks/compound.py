"""A Poisson(100) sum of standard log-normal claims, against the ``aggregate`` package and NumPy."""

import functools
import tracemalloc
from typing import Any

import numpy as np

from benchmarks.race import Work, peer, race, times_faster
from distlib.distributions import LogNormalDistribution, PoissonDistribution, UnivariateDistribution
from distlib.random import Generator
from tools import docs

RATE, LEVEL, DRAWS = 100, 0.995, 2**16
# The peer's grid ends here, just past the quantile, which suits it best.
TOP = 256
ACCURACIES = (1e-5, 1e-6)


def total(rng: Generator | None = None) -> UnivariateDistribution:
    return LogNormalDistribution(rng).compound(PoissonDistribution(rate=RATE))


def on_grid(aggregate: Any, log2: int, top: int = TOP) -> Any:
    law = aggregate.Aggregate(
        "total", exp_en=RATE, sev_name="lognorm", sev_a=1.0, sev_scale=1.0, freq_name="poisson"
    )
    law.update(log2=log2, bs=top / 2**log2, padding=1, normalize=False)
    return law


def own_quantile(aggregate: Any, log2: int) -> float:
    return float(on_grid(aggregate, log2).q(LEVEL))


def interpolated_quantile(aggregate: Any, log2: int, top: int = TOP) -> float:
    law = on_grid(aggregate, log2, top)
    return float(np.interp(LEVEL, law.agg_density.cumsum(), law.xs + law.bs / 2))


def quantile_rows(aggregate: Any) -> list[list[str]]:
    """Each call starts from nothing. The peer gets the coarsest grid on which it meets an accuracy."""
    # The error of the interpolated quantile goes as the square of the step.
    coarse, fine = (interpolated_quantile(aggregate, log2, 4 * TOP) for log2 in (19, 20))
    exact, rows = fine + (fine - coarse) / 3, []
    error = abs(total().ppf(LEVEL) / exact - 1)
    for name, quantile in (
        ("`aggregate`'s `q`", own_quantile),
        ("its grid, interpolated", interpolated_quantile),
    ):
        for accuracy in ACCURACIES:
            log2 = next(n for n in range(10, 23) if abs(quantile(aggregate, n) / exact - 1) < accuracy)
            work = functools.partial(quantile, aggregate, log2)
            ours, theirs = race({"distlib": lambda: total().ppf(LEVEL), "peer": work}).values()
            label = f"99.5% quantile to {error:.0e}; {name} to {accuracy:.0e}"
            rows.append([label, f"{ours * 1e3:.1f}", f"{theirs * 1e3:.1f}", times_faster(theirs / ours)])
    return rows


def megabytes(work: Work) -> float:
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def run(*, write: bool) -> None:
    law, rng = total(Generator(0, device="cpu", threads=1)), np.random.default_rng(0)

    def by_numpy(size: int) -> Any:
        counts = rng.poisson(RATE, size)
        return np.bincount(np.repeat(np.arange(size), counts), rng.lognormal(0, 1, counts.sum()), size)

    # NumPy is quicker in pieces that stay in cache.
    ours, whole, pieces = race(
        {
            "distlib": lambda: law.sample(DRAWS),
            "whole": lambda: by_numpy(DRAWS),
            "pieces": lambda: [by_numpy(512) for _ in range(DRAWS // 512)],
        }
    ).values()
    rows = quantile_rows(aggregate) if (aggregate := peer("aggregate")) else []
    theirs = min(whole, pieces)
    label = f"{DRAWS:,} draws; NumPy's `repeat` and `bincount`"
    rows.append([label, f"{ours * 1e3:.1f}", f"{theirs * 1e3:.1f}", times_faster(theirs / ours)])
    memory = megabytes(lambda: law.sample(DRAWS)), megabytes(lambda: by_numpy(DRAWS))
    text = docs.table(["ms a call", "distlib", "peer", "speed-up"], rows)
    text += f"\n\nThose draws take {memory[0]:.0f} MB at most, and NumPy's in one piece {memory[1]:.0f} MB."
    docs.publish("performance.md", "compound", text, write=write)
