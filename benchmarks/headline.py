"""The four core samplers, on one core."""

import numpy as np

from benchmarks import mkl, work
from benchmarks.race import fastest_peer, nanoseconds, peer, race, times_faster
from distlib.cpu.instruction_sets import INSTRUCTION_SET, SUPPORTED
from distlib.random import Generator
from tools import docs

SIZE = 2**20


def run(*, write: bool) -> None:
    torch, jax = map(peer, ("torch", "jax"))
    ours, theirs = Generator(0, device="cpu", threads=1), np.random.default_rng(0)
    results = {}
    for job in work.headline_jobs(SIZE):
        out = np.empty(SIZE, np.int64 if job.family == "Binomial" else job.dtype)
        contenders = {
            "distlib": work.with_distlib(ours, job, SIZE, out),
            "NumPy": work.with_generator(theirs, job, SIZE, out),
        }
        if torch:
            torch.set_num_threads(1)
            contenders["PyTorch"] = work.with_torch(torch, "cpu", job, SIZE)
        if jax:
            contenders["JAX"] = work.with_jax(jax, job, SIZE)
        contenders |= mkl.sampler(job.family, job.parameters, SIZE, job.dtype)
        results[job.label] = {name: time / SIZE * 1e9 for name, time in race(contenders).items()}
    names = list(next(iter(results.values())))
    rows = [
        [
            label,
            *(nanoseconds(times.get(name)) for name in names),
            times_faster(times[fastest_peer(times)] / times["distlib"]),
        ]
        for label, times in results.items()
    ]
    docs.publish(
        "performance.md",
        f"samplers {INSTRUCTION_SET}",
        docs.table(["ns a sample", *names, "speed-up"], rows),
        write=write,
    )
    if write and SUPPORTED[0] == INSTRUCTION_SET:
        chart(results)


def chart(results: dict[str, dict[str, float]]) -> None:
    import matplotlib.pyplot as plt

    figure, ax = plt.subplots(figsize=(7, 4.5))
    for name, marker in zip(next(iter(results.values())), "osD^v", strict=False):
        style = {"s": 70, "zorder": 3} if name == "distlib" else {"s": 25, "zorder": 2}
        positions = [times.get(name, np.nan) for times in results.values()]
        ax.scatter(positions, list(results), marker=marker, label=name, **style)
    ax.set(xscale="log", xlabel="ns a sample on one core (left is faster)")
    ax.invert_yaxis()
    ax.grid(alpha=0.3)
    ax.legend()
    docs.save(figure, "performance")
