"""Single draws and functions inside Numba's loops, against NumPy's generator and numba-stats there."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from benchmarks.race import nanoseconds, peer, race, times_faster
from distlib.random import Generator
from tools import docs

CALLS = 2**14


def run(*, write: bool) -> None:
    if numba := peer("numba"):
        docs.publish("loops.md", "draws", _draws(numba), write=write)
        if peer("numba_stats"):
            docs.publish("loops.md", "functions", _functions(numba), write=write)


def _draws(numba: Any) -> str:
    from distlib.numba import Binomial, Gamma, Normal, Poisson

    # The range of the parameter that changes, distlib's law, and NumPy's draw.
    jobs: dict[str, tuple[float, float, Callable[..., Any], Callable[..., Any]]] = {
        "Binomial(1000, p)": (0, 1, lambda p: Binomial(1000, p), lambda rng, p: rng.binomial(1000, p)),
        "Binomial(10, p)": (0, 1, lambda p: Binomial(10, p), lambda rng, p: rng.binomial(10, p)),
        "Poisson, rate 0 to 100": (0, 100, lambda rate: Poisson(rate), lambda rng, rate: rng.poisson(rate)),
        "gamma, shape 1 to 10": (1, 10, lambda shape: Gamma(shape), lambda rng, shape: rng.gamma(shape)),
        "normal": (-1, 1, lambda mu: Normal(mu), lambda rng, mu: rng.normal(mu)),
    }
    ours, theirs = Generator(0), np.random.default_rng(0)
    rows = []
    for label, (low, high, *functions) in jobs.items():
        loops = _loops(numba, *(numba.njit(x, inline="always") for x in functions))
        arrays = theirs.uniform(low, high, CALLS), np.empty(CALLS)
        times = race(
            {x: partial(loop, theirs if x == "NumPy" else ours, *arrays) for x, loop in loops.items()}
        )
        cells = [nanoseconds(time / CALLS * 1e9) for time in times.values()]
        rows.append([label, *cells, times_faster(times["NumPy"] / times["sample"])])
    header = [
        "ns a draw",
        "`sample`",
        "`sample_at`, in order",
        "`sample_at`, scattered",
        "NumPy",
        "`sample` over NumPy",
    ]
    return docs.table(header, rows)


def _loops(numba: Any, law: Any, numpy_draw: Any) -> dict[str, Any]:
    def loop_of(draw: Callable[..., Any]) -> Any:
        one = numba.njit(draw, inline="always")

        @numba.njit
        def loop(rng: Any, parameters: Any, out: Any) -> None:
            for i in range(len(out)):
                out[i] = one(rng, parameters[i], i)

        return loop

    return {
        "sample": loop_of(lambda rng, x, i: law(x).sample(rng)),
        "in order": loop_of(lambda rng, x, i: law(x).sample_at(rng, i)),
        "scattered": loop_of(lambda rng, x, i: law(x).sample_at(rng, i * 1_000_003)),
        "NumPy": loop_of(lambda rng, x, i: numpy_draw(rng, x)),
    }


def _functions(numba: Any) -> str:
    from numba_stats import binom, gamma, norm, poisson, t

    from distlib.numba import Binomial, Gamma, Normal, Poisson, T

    # numba-stats is at its best on a whole array with one set of parameters, so that is what it is given.
    jobs: dict[str, tuple[Any, Any, Callable[..., Any]]] = {
        "normal": (Normal(0, 2), norm, lambda f, x: f(x, 0.0, 2.0)),
        "t(5)": (T(5), t, lambda f, x: f(x, 5.0, 0.0, 1.0)),
        "gamma(2.5)": (Gamma(2.5), gamma, lambda f, x: f(x, 2.5, 0.0, 1.0)),
        "Poisson(30)": (Poisson(30), poisson, lambda f, x: f(x, 30.0)),
        "Binomial(100, 0.3)": (Binomial(100, 0.3), binom, lambda f, x: f(x, np.full_like(x, 100), 0.3)),
    }

    @numba.njit
    def cdf(law: Any, x: Any) -> Any:
        return np.array([law.cdf(each) for each in x])

    @numba.njit
    def ppf(law: Any, q: Any) -> Any:
        return np.array([law.ppf(each) for each in q])

    levels, rows = np.random.default_rng(0).random(CALLS // 4), []
    for label, (law, module, call) in jobs.items():
        for loop, x in (cdf, ppf(law, levels)), (ppf, levels):
            if theirs := getattr(module, loop.__name__, None):
                assert np.allclose(loop(law, x), call(theirs, x))
                own, other = race({"own": partial(loop, law, x), "peer": partial(call, theirs, x)}).values()
                cells = [nanoseconds(time / len(x) * 1e9) for time in (own, other)]
                rows.append([f"{label} `{loop.__name__}`", *cells, times_faster(other / own)])
    return docs.table(["ns a value", "distlib", "numba-stats", "speed-up"], rows)
