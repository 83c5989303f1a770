"""What the worked examples share: a size from the command line, and a stopwatch."""

import sys
import time
from collections.abc import Callable
from typing import Any


def size(default: int) -> int:
    """Return the first command-line argument, if there is one."""
    return int(sys.argv[1]) if len(sys.argv) > 1 else default


def timed(label: str, job: Callable[..., Any], *arguments: Any) -> Any:
    """Run the job, print how long it took, and return its result."""
    start = time.perf_counter()
    result = job(*arguments)
    print(f"{label:>8}: {time.perf_counter() - start:.3f} s")
    return result
