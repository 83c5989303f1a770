"""Times contenders against each other."""

import importlib
import math
import time
from collections.abc import Callable, Mapping
from typing import Any

Work = Callable[[], object]


def wall_seconds(work: Work) -> float:
    """Return the time of one call."""
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def race(
    contenders: Mapping[str, Work], budget: float = 0.25, timer: Callable[[Work], float] = wall_seconds
) -> dict[str, float]:
    """Return each contender's least time for a call, in about `budget` seconds each.

    They take turns, so that a change in the machine's load or clock reaches them all.
    """
    rounds = 7
    for work in contenders.values():
        work()
    best = {name: timer(work) for name, work in contenders.items()}
    for _ in range(rounds):
        for name, work in contenders.items():
            calls = min(math.ceil(budget / rounds / best[name]), 2000)
            best[name] = min(best[name], *(timer(work) for _ in range(calls)))
    return best


def fastest_peer(times: Mapping[str, float]) -> str:
    """Return the quickest contender that is not distlib."""
    return min((name for name in times if not name.startswith("distlib")), key=times.__getitem__)


def nanoseconds(time: float | None) -> str:
    """Return the cell for a time in nanoseconds, which is empty for a contender that took no part."""
    return "" if time is None else f"{time:.{2 if time < 10 else 1 if time < 100 else 0}f}"


def times_faster(ratio: float) -> str:
    """Return the cell for a speed ratio."""
    return f"{ratio:.2f}x" if ratio < 10 else f"{ratio:.0f}x"


def peer(module: str) -> Any:
    """Import a peer, or say that it is skipped and return None."""
    try:
        return importlib.import_module(module)
    except ImportError:
        print(f"Skipping {module}, which is not installed.")
        return None
