"""Regressions against statsmodels and lifelines."""

import tracemalloc
import warnings
from functools import partial

import numpy as np

from benchmarks.race import peer, race, times_faster, wall_seconds
from distlib.distributions import GammaPoissonDistribution, NormalDistribution, WeibullDistribution
from distlib.random import Generator
from tools import docs

# statsmodels fits one at a time, so its time is taken on this many and multiplied.
FEW = 50


def genes(rng: Generator, count: int = 1000, rows: int = 200) -> tuple[np.ndarray, np.ndarray]:
    """Return counts of rows by genes, and a condition and a continuous covariate for each row."""
    columns = np.column_stack([np.arange(rows) % 2, NormalDistribution(rng).sample(rows)])
    slopes = NormalDistribution(rng, sigma=0.4).sample((2, count))
    mu = np.geomspace(2, 200, count) * np.exp(columns @ slopes)
    return GammaPoissonDistribution(rng, mu, 0.3).sample(), columns


def lives(rng: Generator, rows: int, width: int = 10) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return times, where they are censored, which is about a third, and covariates."""
    columns = NormalDistribution(rng).sample((rows, width))
    life = WeibullDistribution(rng, 1.5, 10 * np.exp(columns @ np.linspace(-0.3, 0.3, width))).sample()
    end = WeibullDistribution(rng, 1, 25).sample(rows)
    return np.minimum(life, end), life > end, columns


def run(*, write: bool) -> None:
    rng, rows = Generator(0, device="cpu", threads=1), []

    def add(label: str, name: str, own: float, other: float) -> None:
        rows.append([label, f"{own:.3g}", name, f"{other:.3g}", times_faster(other / own)])

    if statsmodels := peer("statsmodels.api"):
        counts, columns = genes(rng)
        design, some = statsmodels.add_constant(columns), counts.T[:: counts.shape[1] // FEW].copy()

        def loop(method: str) -> None:
            with warnings.catch_warnings(action="ignore"):
                for y in some:
                    statsmodels.NegativeBinomial(y, design).fit(method=method, disp=0)

        own = partial(GammaPoissonDistribution.fit, counts, covariates={"mu": columns}, rng=rng)
        first, *others = race({"distlib": own} | {x: partial(loop, x) for x in ("newton", "bfgs")}).values()
        label = "1,000 gamma-Poisson regressions of 200 rows and two covariates"
        add(label, "statsmodels", first, min(others) * counts.shape[1] / FEW)
    if (lifelines := peer("lifelines")) and (pandas := peer("pandas")):
        time, is_censored, columns = lives(rng, 100_000)
        covariates = pandas.DataFrame(columns).add_prefix("x")
        frame = covariates.assign(time=time, died=~is_censored)
        times = race(
            {
                "distlib": lambda: WeibullDistribution.fit(
                    time, right_censored=is_censored, covariates={"scale": covariates}, rng=rng
                ),
                "lifelines": lambda: lifelines.WeibullAFTFitter().fit(frame, "time", "died"),
            }
        )
        add("a censored Weibull regression of 100,000 rows and ten covariates", "lifelines", *times.values())
    header = ["seconds", "distlib", "peer", "its time", "speed-up"]
    docs.publish("performance.md", "regression", docs.table(header, rows), write=write)


def run_scaling(*, write: bool) -> None:
    rows = []
    for size in 10**5, 10**6, 10**7:
        rng = Generator(0, device="cpu", threads=1)
        time, is_censored, columns = data = lives(rng, size)
        fit = partial(
            WeibullDistribution.fit, time, right_censored=is_censored, covariates={"scale": columns}, rng=rng
        )
        seconds = min(wall_seconds(fit) for _ in range(2))
        tracemalloc.start()
        fit()
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        rows.append([f"{size:,}", f"{seconds / size * 1e9:.0f}", f"{peak / sum(x.nbytes for x in data):.2f}"])
    header = ["rows in that Weibull regression", "ns a row, one thread", "peak memory over the data's"]
    docs.publish("performance.md", "regression-scaling", docs.table(header, rows), write=write)
