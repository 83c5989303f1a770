"""Race the core samplers on a GPU, beside a plain fill: ``python -m benchmarks.gpu``."""

from functools import partial
from typing import Any

from benchmarks import work
from benchmarks.race import Work, fastest_peer, peer, race, verdict
from distlib.gpu.runtime import import_cupy
from distlib.random import Generator
from tools import docs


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


def run(size: int = 2**28) -> None:
    cupy = import_cupy()
    torch, jax = peer("torch"), peer("jax")
    if torch and not torch.cuda.is_available():
        torch = print("Skipping torch, which was built without CUDA.")
    if jax and jax.default_backend() != "gpu":
        jax = print("Skipping jax, which was built without CUDA.")
    print(cupy.cuda.runtime.getDeviceProperties(0)["name"].decode())
    rows = []
    for job in work.headline_jobs(size, cupy):
        contenders = {
            "distlib": work.with_distlib(Generator(0, device="cuda"), job, size),
            "CuPy Generator": work.with_generator(cupy.random.default_rng(0), job, size),
            "cupy.random": with_legacy_cupy(cupy, job, size),
            **({"PyTorch": work.with_torch(torch, "cuda", job, size)} if torch else {}),
            **({"JAX": work.with_jax(jax, job, size)} if jax else {}),
        }
        fill = partial(cupy.empty(size, job.dtype or "float64").fill, 1)
        times = race({**contenders, "fill": fill}, timer=partial(device_seconds, cupy))
        share = times.pop("fill") / times["distlib"]
        ratio = times[fastest_peer(times)] / times["distlib"]
        cells = (f"{time * 1e3:.2f}" for time in times.values())
        rows.append(
            [job.label, *cells, f"{share:.0%}", *verdict(ratio, 3 if job.family == "Binomial" else 1)]
        )
    print(docs.table(["ms", *contenders, "of the fill's rate", "speed-up", "goal"], rows))


if __name__ == "__main__":
    import os

    # JAX would otherwise take three quarters of the memory that the others need.
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    run()
