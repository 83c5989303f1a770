"""Draws with their backward pass, against PyTorch's own."""

import functools
import itertools
from typing import Any

from benchmarks.race import peer, race, times_faster
from tools import docs

SIZE = 2**18


def draw_and_differentiate(family: Any, parameters: list[Any]) -> None:
    for x in parameters:
        x.grad = None
    family(*parameters).rsample().sum().backward()


def run(*, write: bool) -> None:
    if not (torch := peer("torch")):
        return
    import distlib.torch

    torch.set_num_threads(1)
    torch.manual_seed(0)
    rows = []
    for name, dtype, (low, high) in itertools.product(
        ("Gamma", "Beta"), ("float32", "float64"), ((0.1, 1), (1, 10), (10, 1000))
    ):
        parameters = [
            torch.empty(SIZE, dtype=getattr(torch, dtype)).uniform_(low, high).requires_grad_()
            for _ in range(2)
        ]
        jobs = {
            label: functools.partial(draw_and_differentiate, getattr(module, name), parameters)
            for label, module in (("distlib", distlib.torch), ("PyTorch", torch.distributions))
        }
        own, theirs = (time / SIZE * 1e9 for time in race(jobs).values())
        rows.append(
            [f"{name}, {dtype}, {low} to {high}", f"{own:.0f}", f"{theirs:.0f}", times_faster(theirs / own)]
        )
    text = docs.table(["ns a draw", "distlib", "PyTorch", "speed-up"], rows)
    docs.publish("performance.md", "gradients", text, write=write)
