"""Race the core samplers and the laws of vectors on a GPU, beside a fill: ``python -m benchmarks.gpu``."""

import os
from collections.abc import Callable
from functools import partial
from typing import Any

from benchmarks import vector_work, work
from benchmarks.race import Work, fastest_peer, peer, race, times_faster
from distlib.gpu.runtime import import_cupy
from distlib.random import Generator
from tools import docs

# JAX's binomial keeps about 200 bytes of temporaries for each element, so it is timed on this share of them.
JAX_BINOMIAL_SHARE = 16


def device_seconds(cupy: Any, job: Work) -> float:
    """Time with events on the default stream, which PyTorch shares; JAX's calls wait for their own."""
    start, end = cupy.cuda.Event(), cupy.cuda.Event()
    start.record()
    job()
    end.record()
    end.synchronize()
    return cupy.cuda.get_elapsed_time(start, end) / 1e3


def with_legacy_cupy(cupy: Any, job: work.Job, size: int) -> Work:
    options = {"dtype": job.dtype} if job.dtype else {}
    return partial(getattr(cupy.random, job.family.lower()), *job.parameters, size, **options)


def raced(
    cupy: Any,
    label: str,
    ours: Work,
    peers: dict[str, Callable[[], Work]],
    fill: Work,
    shares: dict[str, int],
) -> list[str]:
    """Return the cells of one job. A peer that fails is reported, and the others go on."""
    contenders = {"distlib": ours}
    for name, make in peers.items():
        try:
            contender = make()
            device_seconds(cupy, contender)
            contenders[name] = contender
        except Exception as error:
            print(f"{name} failed on {label}: {error!r:.200}", flush=True)
    times = race({**contenders, "fill": fill}, timer=partial(device_seconds, cupy))
    times = {name: time * shares.get(name, 1) for name, time in times.items()}
    share = times.pop("fill") / times["distlib"]
    cells = (f"{times[name] * 1e3:.2f}" if name in times else "failed" for name in ("distlib", *peers))
    ratio = times_faster(times[fastest_peer(times)] / times["distlib"]) if len(times) > 1 else ""
    return [label, *cells, f"{share:.0%}", ratio]


def row(cupy: Any, peers: dict[str, Callable[[work.Job, int], Work]], job: work.Job, size: int) -> list[str]:
    def prepared(name: str) -> Work:
        count = size // shares.get(name, 1)
        parameters = tuple(x[:count] if hasattr(x, "shape") else x for x in job.parameters)
        return peers[name](job._replace(parameters=parameters), count)

    shares = {"JAX": JAX_BINOMIAL_SHARE} if job.family == "Binomial" else {}
    ours = work.with_distlib(Generator(0, device="cuda"), job, size)
    fill = partial(cupy.empty(size, job.dtype or "float64").fill, 1)
    return raced(cupy, job.label, ours, {name: partial(prepared, name) for name in peers}, fill, shares)


def vector_row(
    cupy: Any, peers: dict[str, Callable[[vector_work.Job], Work]], job: vector_work.Job
) -> list[str]:
    ours = vector_work.with_distlib(Generator(0, device="cuda"), cupy, job)
    fill = partial(cupy.empty_like(ours()).fill, 1)
    return raced(cupy, job.label, ours, {name: partial(make, job) for name, make in peers.items()}, fill, {})


def run(size: int = 2**28) -> None:
    # JAX would otherwise take three quarters of the memory that the others need.
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    cupy, torch, jax = import_cupy(), peer("torch"), peer("jax")
    peers = {
        "CuPy Generator": lambda job, size: work.with_generator(cupy.random.default_rng(0), job, size),
        "cupy.random": partial(with_legacy_cupy, cupy),
    }
    vector_peers: dict[str, Any] = {"cupy.random": partial(vector_work.with_cupy, cupy)}
    if torch and torch.cuda.is_available():
        peers["PyTorch"] = partial(work.with_torch, torch, "cuda")
        vector_peers["PyTorch"] = partial(vector_work.with_torch, torch, "cuda")
    if jax and jax.default_backend() == "gpu":
        peers["JAX"], vector_peers["JAX"] = partial(work.with_jax, jax), partial(vector_work.with_jax, jax)
    print(cupy.cuda.runtime.getDeviceProperties(0)["name"].decode())
    for names, rows in (
        (peers, (row(cupy, peers, job, size) for job in work.headline_jobs(size, cupy))),
        (vector_peers, (vector_row(cupy, vector_peers, job) for job in vector_work.jobs(size // 16))),
    ):
        print("\n" + docs.table(["ms", "distlib", *names, "of the fill's rate", "speed-up"], []), flush=True)
        for cells in rows:
            print(docs.line(cells), flush=True)
            cupy.get_default_memory_pool().free_all_blocks()
            if "PyTorch" in peers:
                torch.cuda.empty_cache()


if __name__ == "__main__":
    run()
