"""The core functions against the fastest of scipy.stats, scipy.special, torch.special and MKL."""

from functools import partial

import numpy as np
from scipy import special, stats

from benchmarks import mkl
from benchmarks.race import Work, fastest_peer, peer, race, times_faster
from distlib.cpu.instruction_sets import INSTRUCTION_SET
from distlib.distributions import BinomialDistribution, NormalDistribution
from tools import docs

SIZE = 2**17


def run(*, write: bool) -> None:
    torch = peer("torch")
    rng = np.random.default_rng(0)
    p, q, z = rng.random(SIZE), rng.random(SIZE), rng.standard_normal(SIZE)
    k, huge_k = rng.binomial(1000, p), rng.binomial(10**15, p)

    def binomial(n: int = 1000) -> BinomialDistribution:
        return BinomialDistribution(n=n, p=p)

    def normal_peers(name: str, in_mkl: str, x: np.ndarray) -> dict[str, Work]:
        peers = {"scipy.special": partial(getattr(special, name), x)} | mkl.function(in_mkl, x)
        return peers | (
            {"torch.special": partial(getattr(torch.special, name), torch.from_numpy(x))} if torch else {}
        )

    jobs = {
        "binomial mass, n = 1000, p per element": (
            lambda: binomial().pmf(k),
            {"scipy.stats": partial(stats.binom.pmf, k, 1000, p)},
        ),
        "binomial cdf, the same": (
            lambda: binomial().cdf(k),
            {
                "scipy.stats": partial(stats.binom.cdf, k, 1000, p),
                "scipy.special": partial(special.bdtr, k, 1000, p),
            },
        ),
        "binomial quantile, the same": (
            lambda: binomial().ppf(q),
            {
                "scipy.stats": partial(stats.binom.ppf, q, 1000, p),
                "scipy.special": partial(special.bdtrik, q, 1000, p),
            },
        ),
        "normal cdf": (lambda: NormalDistribution().cdf(z), normal_peers("ndtr", "CdfNorm", z)),
        "normal quantile": (lambda: NormalDistribution().ppf(q), normal_peers("ndtri", "CdfNormInv", q)),
        "binomial cdf, n = 1e15": (
            lambda: binomial(10**15).cdf(huge_k),
            {"the same at n = 1000": lambda: binomial().cdf(k)},
        ),
    }
    rows = []
    for label, (ours, peers) in jobs.items():
        times = {name: time / SIZE * 1e9 for name, time in race({"distlib": ours, **peers}).items()}
        best = fastest_peer(times)
        rows.append(
            [
                label,
                f"{times['distlib']:.1f}",
                f"{times[best]:.1f} ({best})",
                times_faster(times[best] / times["distlib"]),
            ]
        )
    docs.publish(
        "performance.md",
        f"functions {INSTRUCTION_SET}",
        docs.table(["ns an element", "distlib", "fastest peer", "speed-up"], rows),
        write=write,
    )
