"""Derived laws against SciPy's ``truncate`` and ``Mixture``."""

import numpy as np
from scipy import stats

from benchmarks.race import race, times_faster
from distlib.distributions import GammaDistribution, MixtureDistribution, NormalDistribution
from distlib.random import Generator
from tools import docs

SIZE = 2**17


def run(*, write: bool) -> None:
    ours, theirs = Generator(0, device="cpu", threads=1), np.random.default_rng(0)
    q = theirs.random(SIZE)
    window = GammaDistribution(ours, 2.5).truncate(3, 9)
    their_window = stats.truncate(stats.make_distribution(stats.gamma)(a=2.5), 3, 9)
    mixture = MixtureDistribution(ours, [NormalDistribution(), NormalDistribution(mu=3, sigma=2)], [0.7, 0.3])
    their_mixture = stats.Mixture(
        [stats.Normal(mu=0, sigma=1), stats.Normal(mu=3, sigma=2)], weights=[0.7, 0.3]
    )
    jobs = {
        "draws of Gamma(2.5) on [3, 9]": (
            lambda: window.sample(SIZE),
            lambda: their_window.sample(SIZE, rng=theirs),
        ),
        "draws of 0.7 Normal(0, 1) + 0.3 Normal(3, 2)": (
            lambda: mixture.sample(SIZE),
            lambda: their_mixture.sample(SIZE, rng=theirs),
        ),
        "that mixture's cdf": (lambda: mixture.cdf(q), lambda: their_mixture.cdf(q)),
        "that mixture's quantile": (lambda: mixture.ppf(q), lambda: their_mixture.icdf(q)),
    }
    rows = []
    for label, (own, peer) in jobs.items():
        first, second = (time / SIZE * 1e9 for time in race({"distlib": own, "SciPy": peer}).values())
        rows.append([label, f"{first:.1f}", f"{second:.1f}", times_faster(second / first)])
    text = docs.table(["ns an element", "distlib", "SciPy", "speed-up"], rows)
    docs.publish("performance.md", "derived", text, write=write)
