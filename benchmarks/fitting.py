"""Fits against SciPy's."""

import tracemalloc
import warnings
from functools import partial

import numpy as np
from scipy import optimize, stats

from benchmarks.race import race, times_faster, wall_seconds
from distlib.distributions import (
    GammaDistribution,
    GammaPoissonDistribution,
    LaplaceDistribution,
    LogUniformDistribution,
    NormalDistribution,
    TDistribution,
    UniformDistribution,
    WeibullDistribution,
)
from distlib.random import Generator
from tools import docs

# SciPy fits one at a time, so its time is taken on this many and multiplied.
FEW = 20


def scipy_gamma_poisson(counts: np.ndarray) -> None:
    """Maximise by hand, since SciPy's counts have no ``fit`` method."""

    def loss(logs: np.ndarray) -> float:
        mu, dispersion = np.exp(logs)
        return -stats.nbinom.logpmf(counts, 1 / dispersion, 1 / (1 + mu * dispersion)).sum()

    with warnings.catch_warnings(action="ignore"):
        optimize.minimize(loss, [np.log(counts.mean()), 0], method="L-BFGS-B")


def small_fits(rng: Generator, count: int = 100) -> dict[str, tuple[float, float]]:
    """Return the seconds of one call, and of SciPy's, which has a closed form for the normal law."""
    samples, times = WeibullDistribution(rng, 1.5, 10).sample((count, 50)), {}
    for name, own, peer in (
        ("normal", NormalDistribution.fit, stats.norm.fit),
        ("Weibull", WeibullDistribution.fit, partial(stats.weibull_min.fit, floc=0)),
    ):
        loops = {"distlib": own, "SciPy": peer}
        first, second = race(
            {x: lambda fit=fit: list(map(fit, samples)) for x, fit in loops.items()}
        ).values()
        times[f"one {name} fit of 50 values"] = first / count, second / count
    return times


def run(*, write: bool) -> None:
    rng = Generator(0, device="cpu", threads=1)
    lives = WeibullDistribution(rng, 1.5, 10).sample((200, 2000))
    returns = TDistribution(rng, 4, location=1, scale=2).sample(20_000)
    mu, dispersion = (LogUniformDistribution(rng, 0.1, high).sample((20_000, 1)) for high in (100, 2))
    genes = GammaPoissonDistribution(rng, mu, dispersion).sample((20_000, 1000), dtype="int32")
    jobs = {
        "2,000 Weibull fits of 200 values": (
            lambda: WeibullDistribution.fit(lives, rng=rng),
            lambda: [stats.weibull_min.fit(x, floc=0) for x in lives.T[:FEW]],
            2000 / FEW,
        ),
        "a three-parameter t fit of 20,000 values": (
            lambda: TDistribution.fit(returns, rng=rng),
            lambda: stats.t.fit(returns),
            1,
        ),
    }
    times = small_fits(Generator(1, device="cpu", threads=1))
    for label, (own, peer, factor) in jobs.items():
        first, second = race({"distlib": own, "SciPy": peer}).values()
        times[label] = first, second * factor
    some = genes[: 10 * FEW]
    times["gamma-Poisson fits of 20,000 genes by 1,000 cells"] = (
        wall_seconds(lambda: GammaPoissonDistribution.fit(genes, axis=1, rng=rng)),
        wall_seconds(lambda: [scipy_gamma_poisson(x) for x in some]) * len(genes) / len(some),
    )
    rows = [[label, f"{a:.3g}", f"{b:.3g}", times_faster(b / a)] for label, (a, b) in times.items()]
    docs.publish(
        "performance.md",
        "fitting",
        docs.table(["seconds", "distlib", "SciPy", "speed-up"], rows),
        write=write,
    )


def run_scaling(*, write: bool) -> None:
    # The first fit imports the search.
    WeibullDistribution.fit([1, 2, 4])
    rows = []
    for size in 10**6, 10**7, 10**8:
        lives = WeibullDistribution(Generator(0, device="cpu"), 1.5, 10).sample(size)
        times = [
            wall_seconds(partial(WeibullDistribution.fit, lives, rng=Generator(0, threads=n))) for n in (1, 2)
        ]
        tracemalloc.start()
        WeibullDistribution.fit(lives)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        rows.append(
            [f"{size:,}", *(f"{time / size * 1e9:.0f}" for time in times), f"{peak / lives.nbytes:.2f}"]
        )
    header = [
        "values in one Weibull fit",
        "ns a value, one thread",
        "two threads",
        "peak memory over the data's",
    ]
    docs.publish("performance.md", "fit-scaling", docs.table(header, rows), write=write)


def run_intervals(*, write: bool) -> None:
    rng, dose = Generator(0, device="cpu", threads=1), np.linspace(0, 1, 200)
    lives = WeibullDistribution(rng, 1.5, 10).sample((200, 1000))
    counts = GammaPoissonDistribution(rng, np.geomspace(1, 100, 1000), 0.3).sample((200, 1000))
    jobs = {
        "normal": partial(NormalDistribution.fit, lives),
        "gamma": partial(GammaDistribution.fit, lives),
        "censored Weibull": partial(WeibullDistribution.fit, lives.clip(max=12), right_censored=lives > 12),
        "gamma-Poisson": partial(GammaPoissonDistribution.fit, counts),
        "gamma-Poisson regression": partial(GammaPoissonDistribution.fit, counts, covariates={"mu": dose}),
        "t": partial(TDistribution.fit, TDistribution(rng, 8).sample((200, 1000))),
        "Laplace": partial(LaplaceDistribution.fit, lives),
        "uniform": partial(UniformDistribution.fit, lives),
    }
    rows = []
    for label, job in jobs.items():
        fits = job(rng=rng)
        # A fit keeps its last intervals, but one picked from it starts anew.
        times = race({"fit": partial(job, rng=rng), "intervals": lambda fits=fits: fits[:].interval()})
        rows.append(
            [label, *(f"{x * 1e3:.3g}" for x in times.values()), f"{times['intervals'] / times['fit']:.1f}"]
        )
    header = ["ms for 1,000 fits of 200 values", "the fits", "their profile intervals", "ratio"]
    docs.publish("performance.md", "intervals", docs.table(header, rows), write=write)
