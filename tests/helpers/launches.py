"""The launches on which each kernel must give the CPU's bits: every loop, layout and element type."""

import itertools
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from distlib._native import Kernel
from distlib.core.storage import READABLE, STORAGES
from distlib.cpu.backend import Cpu
from distlib.cpu.instruction_sets import KERNELS
from distlib.dispatch.intake import to_host
from distlib.gpu.compiler import SAMPLER_LOOPS
from distlib.gpu.runtime import import_cupy
from tests import frozen
from tests.helpers import kernels
from tests.helpers.rows import Family, Mild, Wild

CORE = ("Binomial", "Normal", "LogNormal", "Uniform")
KEY = (0x9E3779B9, 0xFFFFFFFF, 3)
MARGIN = 32
"""Elements on each side of a sampler's output, which must stay as they were."""
LAYOUTS = [
    # The first position, the output's distance from a 16-byte boundary in elements, and its size.
    (0, 0, 1024),
    (3, 3, 301),
    (2**32 - 7, 0, 515),
    (1, 0, 2),
    (0, 1, 33),
    (2**34 - 45, 3, 257),
    (15, 2, 17),
    (2**63 - 101, 11, 263),
    (7, 7, 1),
]
CPU = Cpu(1)
# Operands for the one sampler that is no family's: a draw, and the ends of its support.
GIVEN = Family(
    "Drawn", lambda pick: (pick.scale(), *pick.ordered(2)), None, [(0.5, 0.1, 7.0), (3.0, -9.0, 3.0)]
)


class Draw(NamedTuple):
    """One call of a sampler. `view` lays the output over a run of `size` elements."""

    operands: tuple[Any, ...]
    position: Any
    offset: int
    size: int
    view: Callable[[np.ndarray], np.ndarray] = lambda run: run
    position_strides: tuple[int, ...] | None = None
    key: Any = KEY

    def run(self, device: Any, kernel: Kernel, dtype: str) -> np.ndarray:
        """Return the output and its margins."""
        storage = STORAGES[dtype]
        memory = np.full((self.size + 2 * MARGIN) * storage.itemsize, 0x5A, np.uint8).view(
            f"u{storage.itemsize}"
        )
        memory = memory if device is CPU else import_cupy().asarray(memory)
        out = self.view(memory[MARGIN + self.offset :][: self.size])
        device.sample(
            kernel, out, storage, self.operands, lambda _: (self.key, self.position, self.position_strides)
        )
        return to_host(memory).view(storage.dtype)

    def __str__(self) -> str:
        return f"{_brief(self.operands)} at position {self.position}, offset {self.offset}, size {self.size}"


class Evaluation(NamedTuple):
    """One call of a function."""

    operands: tuple[Any, ...]

    def run(self, device: Any, kernel: Kernel, variant: int) -> np.ndarray:
        """Return the values."""
        return to_host(device.evaluate(kernel, variant, np.broadcast(*self.operands).shape, self.operands))

    def __str__(self) -> str:
        return _brief(self.operands)


def _brief(operands: tuple[Any, ...]) -> str:
    return ", ".join(repr(x) if type(x) is float else f"{x.dtype}{list(x.shape)}" for x in operands)


def parameters_of(family: Family, count: int) -> tuple[np.ndarray, ...]:
    """Return valid parameters: the table's, then everyday and extreme ones."""
    uniform = np.random.default_rng(1).random
    picked = (family.pick(kind(uniform)) for kind in itertools.cycle((Mild, Wild)))
    rows = itertools.islice(itertools.chain(family.samplers, family.edges, picked), count)
    return tuple(np.array(list(rows), float).T.copy())


def every_element_type(arity: int, count: int) -> Iterator[tuple[np.ndarray, ...]]:
    """Yield operands of each type that kernels read: small numbers, its range's ends, and random bits."""
    rng = np.random.default_rng(2)
    for dtype, storage in READABLE.items():
        values = np.frombuffer(rng.bytes(count * dtype.itemsize), dtype).copy()
        values[::2] = rng.uniform(0, 50, len(values[::2]))
        ends = [storage.least_whole, storage.greatest_whole, 2**53 + 1, -(2**53) - 1]
        ends = [x for x in ends if storage.least_whole <= x <= storage.greatest_whole]
        values[: len(ends)] = ends
        yield tuple(rng.permutation(values) for _ in range(arity))


def draws_of(kernel: Kernel, loop: str, long_run: int) -> Iterator[Draw]:
    """Yield calls that take one of the sampler's loops."""
    family, layouts = kernels.family_of(kernel) or GIVEN, itertools.cycle(LAYOUTS)
    ordinary = tuple(map(float, family.samplers[0]))
    if loop == "with_scalars":
        yield from (Draw(ordinary, *layout) for layout in LAYOUTS)
        # Long enough for threads to stride over the grid, and for float32's tiny uniforms to turn up.
        yield Draw(ordinary, 5, 5, long_run)
        yield from (Draw(tuple(map(float, row)), 2**32 - 999, 1, 3001) for row in family.samplers)
        for columns in parameters_of(family, 40), kernels.operands_for(kernel, 60):
            yield from (Draw(tuple(map(float, row)), *next(layouts)) for row in zip(*columns, strict=True))
    elif loop == "with_arrays":
        yield from (
            Draw(family.mixed(size), position, offset, size) for position, offset, size in LAYOUTS[:-1]
        )
        yield Draw(family.mixed(long_run // 8), 5, 5, long_run // 8)
        yield Draw(parameters_of(family, 2001), 2**32 - 5, 0, 2001)
        yield Draw(kernels.operands_for(kernel, 4001), 3, 3, 4001)
        yield Draw(tuple(x[::-2] for x in parameters_of(family, 202)), 1, 2, 101)
        yield Draw((family.mixed(101)[0], *ordinary[1:]), 2, 0, 101)
        yield from (Draw(operands, 2, 0, 101) for operands in every_element_type(kernel.arity, 101))
    else:
        valid, awkward = parameters_of(family, 301), kernels.operands_for(kernel, 1501)
        yield Draw(ordinary, 3, 1, long_run // 8, lambda run: run[::-3])
        yield Draw(ordinary, 1, 0, 105, lambda run: run.reshape(3, 5, 7), (2**40 + 1, 1001, 3))
        scattered = np.random.default_rng(4).integers(2**64 - 1, size=602, dtype=np.uint64)
        yield Draw(valid, scattered[::-2], 0, 301, position_strides=(0,))
        yield Draw(tuple(x[:, None] for x in valid), 2**32 - 5, 1, 2107, lambda run: run.reshape(301, 7))
        yield Draw(awkward, 2**63 - 999, 0, 3002, lambda run: run.reshape(1501, 2).T)
        for operands in every_element_type(kernel.arity, 33):
            yield Draw(operands, 2, 0, 99, lambda run: run.reshape(3, 33))


def evaluations_of(kernel: Kernel) -> Iterator[Evaluation]:
    """Yield calls with awkward, ordinary and extreme operands."""
    rng, count = np.random.default_rng(3), 3001
    yield Evaluation(kernels.operands_for(kernel, count))
    if family := kernels.family_of(kernel):
        parameters = parameters_of(family, count)
        quantile = KERNELS[f"QuantileKernel<{family.cls._law}>"]
        levels = 10 ** -(rng.random((2, count)) * rng.choice([1, 1, 16, 320], (2, count)))
        below, above = (
            CPU.evaluate(quantile, side, (count,), (levels[side], *parameters)) for side in (0, 1)
        )
        points = np.where(rng.random(count) < 0.5, below, above)
        if kernel is quantile:
            leading = (levels[0],)
        elif kernel.name.startswith("Interval"):
            with np.errstate(all="ignore"):
                near = points + abs(points) * 10 ** rng.uniform(-15, 0, count)
            leading = tuple(np.sort([points, np.where(rng.random(count) < 0.7, near, above)], axis=0))
        else:
            leading = (points,) * (kernel.arity - len(parameters))
        operands = (*leading, *parameters)
    else:
        operands = tuple(10 ** (rng.uniform(-1, 1, (kernel.arity, count)) * rng.choice([1, 3, 30], count)))
    yield Evaluation(operands)
    yield Evaluation(tuple(x[:7, None] if i else x[:9] for i, x in enumerate(operands)))
    yield Evaluation((operands[0][:33], *(float(x[0]) for x in operands[1:])))
    yield from map(Evaluation, every_element_type(kernel.arity, 33))


def modes_of(kernel: Kernel) -> list[Any]:
    """Return a function's variants, or a sampler's dtypes: all of them for a core sampler."""
    if kernel.name not in CORE:
        return kernels.modes_of(kernel)
    return [
        name
        for name, storage in STORAGES.items()
        if storage.greatest or kernels.family_of(kernel).is_discrete
    ]


def calls_of(kernel: Kernel) -> Iterator[Draw | Evaluation]:
    """Yield a kernel's calls."""
    if not kernel.samples:
        yield from evaluations_of(kernel)
        return
    for loop in SAMPLER_LOOPS:
        yield from draws_of(kernel, loop, 400_001 if kernel.name in CORE else 20_001)
    if kernel.name in CORE:
        # No family's code tells the loop for keys from that for strides, so these stand for the rest.
        keys = np.random.default_rng(5).integers(2**32, size=(43, 1, 3), dtype=np.uint32)
        operands = tuple(x.reshape(43, 7) for x in parameters_of(kernels.family_of(kernel), 301))
        yield Draw(operands, 2**32 - 3, 1, 301, lambda run: run.reshape(43, 7), (0, 1), keys)
    for pin in frozen.pins():
        if pin.reaches and pin.cls._law == kernel.name:
            for operands in (
                tuple(map(float, pin.parameters)),
                tuple(np.array(pin.parameters, float)[:, None]),
            ):
                yield Draw(operands, pin.position, 0, min(pin.size, 301), key=frozen.KEY)


def difference(actual: np.ndarray, expected: np.ndarray) -> str | None:
    """Describe how two results differ, if any bit does."""
    actual, expected = actual.ravel(), expected.ravel()
    got, wanted = (x.view(f"u{x.itemsize}") for x in (actual, expected))
    if not (wrong := np.flatnonzero(got != wanted)).size:
        return None
    with np.errstate(invalid="ignore"):
        numbers = wrong[(actual[wrong] == actual[wrong]) | (expected[wrong] == expected[wrong])]
    i = numbers[0] if numbers.size else wrong[0]
    return (
        f"{numbers.size} numbers and {wrong.size - numbers.size} NaNs differ; "
        f"element {i} is {actual[i]} ({got[i]:#x}), and on the CPU {expected[i]} ({wanted[i]:#x})"
    )
