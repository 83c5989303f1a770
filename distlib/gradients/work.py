"""All that a framework asks of a call at once: its value and the slopes that are wanted, or second slopes.

On the CPU that is one program, which is traced from the call's own code when it is first needed. That code
runs on the arrays themselves if they are on a GPU, if it cannot be traced, or if the program declines.
"""

import functools
import itertools
import math
import operator
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from distlib._native import Program
from distlib.core.arrays import Array, Shape
from distlib.core.storage import FLOAT64, STORAGES, Storage
from distlib.core.symbols import Trace, UntraceableError, seldom_any, trace_of
from distlib.cpu.backend import threads_for
from distlib.cpu.instruction_sets import INSTRUCTION_SET
from distlib.dispatch.domains import require
from distlib.dispatch.intake import as_operand
from distlib.dispatch.kernels import in_doubles
from distlib.dispatch.programs import NUMBER, ROW, input_of, text_of
from distlib.flat.arrays import where
from distlib.gradients.calls import Call
from distlib.gradients.differences import second_slopes_by_differences
from distlib.gradients.linear import COUPLED

# A program's registers hold whole rows. Past this length, arrays cost as little and take less memory.
_LONGEST_ROW = 4096


class Block(NamedTuple):
    """One slope among a work's results."""

    ranks: tuple[int, int]
    """The numbers of event axes of the input, and of what it is the slope of."""
    planes: slice


class Plan(NamedTuple):
    """What a work comes to for some shapes and element types."""

    results: list[tuple[Shape, str]]
    text: str
    """That of the program, or nothing if there is none."""
    program: Program | None
    size: int

    def run(self, inputs: list[Any], outputs: list[Any], threads: int) -> bool:
        """Fill host arrays by the program, and return whether it did."""
        return self.program is not None and self.program.run(inputs, outputs, threads_for(self.size, threads))


class Work(NamedTuple):
    """Some results of a call, in the order of these attributes.

    Attributes
    ----------
    call, dtype
        The call, and the element type of its value. Slopes have at least 32 bits.
    has_value
        Whether that is one of the results.
    wanted
        The places of the inputs in which the value's slopes are.
    pairs
        For second slopes, the place of the slope and that of the input which changes it.
    is_usual
        Whether the program is to decline where any result is not finite.
    """

    call: Call
    dtype: str
    has_value: bool = True
    wanted: tuple[int, ...] = ()
    pairs: tuple[tuple[int, int], ...] = ()
    is_usual: bool = False

    @property
    def blocks(self) -> list[Block]:
        """The slopes, and then the second slopes."""
        ranks, rank, blocks, start = self.call.ranks, self.call.result_rank, [], int(self.has_value)
        sides = [((ranks[i], rank), True) for i in self.wanted]
        sides += [((ranks[j], ranks[i]), i == j == len(ranks) - 1) for i, j in self.pairs]
        for own, may_couple in sides:
            count = COUPLED if may_couple and all(own) else 1
            blocks.append(Block(own, slice(start, start := start + count)))
        return blocks

    @property
    def fills(self) -> bool:
        """Whether on arrays the value is left to `Call.fill`, which writes any type with no temporary."""
        is_direct = self.call.family.draws_indices or STORAGES[self.dtype].greatest > 0
        return self.has_value and self.call.member == "sample" and is_direct and not self.call.family.methods

    @property
    def result_dtypes(self) -> list[str]:
        """The element type of each result."""
        of_slopes = "float64" if self.dtype == "float64" else "float32"
        return [self.dtype] * self.has_value + [of_slopes] * (len(self._ranks) - self.has_value)

    def next_order(self, moving: tuple[int, ...]) -> "Work":
        """Return the work of the slopes in these inputs of this one's slopes, or else of its value."""
        if self.wanted:
            return Work(self.call, self.dtype, False, (), tuple(itertools.product(self.wanted, moving)))
        return Work(self.call, self.dtype, False, moving)

    def refusal(self) -> str | None:
        """Return why there is no `next_order`, if there is none."""
        family, *changes = (x.partition(" ")[0] for x in self.call.families.partition(",")[0].split("."))
        name = ".".join((family, *(f"{x}(...)" for x in changes), self.call.member))
        if self.pairs:
            return f"distlib has no third derivative of {name}"
        if self.wanted and not self.call.family.has_second_slopes(self.call.member):
            return f"distlib has no second derivative of {name}"
        return None

    def results(self, shapes: Sequence[Any], broadcast: Any = np.broadcast_shapes) -> list[tuple[Any, str]]:
        """Return the shape and the element type of each, given the inputs' shapes."""
        batch, row = self.call.batch_shape(shapes, broadcast), tuple(shapes[-1][-1:])
        return [(batch + row * rank, x) for rank, x in zip(self._ranks, self.result_dtypes, strict=True)]

    def values(self, inputs: Sequence[Any]) -> list[Array]:
        """Return values that broadcast to each result, from symbols or from arrays on either device.

        Where the work `fills` and is given arrays, the value is None.
        """
        if self.call.member.startswith("check") and not self.has_value:
            self.call.value(inputs)
        found = [self._value(inputs)] if self.has_value else []
        slopes = self.call.finite_slopes(inputs, self.wanted, self.dtype) if self.wanted else []
        for slope, block in zip(slopes + self._second_slopes(inputs), self.blocks, strict=True):
            planes = slope if isinstance(slope, tuple) else (slope,)
            found += [*planes, *[0.0] * (block.planes.stop - block.planes.start - len(planes))]
        return found

    def write(self, inputs: Sequence[Any], outputs: list[Any]) -> None:
        """Fill NumPy's arrays from NumPy's, without the program."""
        if self.fills:
            self.call.fill(inputs, outputs[0], STORAGES[self.dtype])
        with np.errstate(all="ignore"):
            for out, value in zip(outputs, self.values(inputs), strict=True):
                if value is not None:
                    out[...] = value

    def of_arrays(self, inputs: Sequence[Any]) -> list[Any]:
        """Return the results for NumPy's arrays."""
        plan = plan_of(self, tuple(x.shape for x in inputs), tuple(x.dtype.name for x in inputs))
        outputs = [np.empty(shape, STORAGES[dtype].dtype) for shape, dtype in plan.results]
        if not plan.run(list(inputs), outputs, self.call.threads):
            self.write(inputs, outputs)
        return outputs

    @property
    def _ranks(self) -> list[int]:
        of_slopes = [max(x.ranks) for x in self.blocks for _ in range(x.planes.start, x.planes.stop)]
        return [self.call.result_rank] * self.has_value + of_slopes

    def _value(self, inputs: Sequence[Any]) -> Array:
        storage = STORAGES[self.dtype]
        if self.call.member != "sample":
            return self.call.value(inputs, bool(self.wanted))
        if self.fills and not trace_of(*inputs):
            return None
        return self.call.draws(inputs, storage) if storage.greatest else self._counts(inputs, storage)

    def _counts(self, inputs: Sequence[Any], storage: Storage) -> Array:
        draws, least = self.call.draws(inputs, FLOAT64), float(storage.least_whole)
        advice = "" if storage.itemsize == 8 else " (set jax_enable_x64 for int64)"
        require(~(abs(draws) >= -least), f"each draw must fit {storage.name}{advice}", draw=draws)
        return where(np.isnan(draws), least, draws)

    def _second_slopes(self, inputs: Sequence[Any]) -> list[Array]:
        if not self.pairs:
            return []
        call, pairs = self.call, [(min(pair), max(pair)) for pair in self.pairs]
        x, (law,) = call.laws(inputs)
        known = call.family.second_slopes(call.member, law, x)
        if any(call.ranks):
            return [known.get(pair, 0.0) for pair in pairs]
        if not (others := sorted(x for x in set(pairs) if x not in known or _has_nan(known[x]))):
            return [known[pair] for pair in pairs]
        if trace_of(*inputs):
            raise UntraceableError("each element chooses its own steps")

        def results(member: str, places: tuple[int, ...], arrays: Sequence[Array]) -> list[Array]:
            return Work(call._replace(member=member, shape=()), "float64", True, places).of_arrays(arrays)

        found = second_slopes_by_differences(call.family, call.member, results, call.operands(inputs), others)
        for pair, differences in zip(others, found, strict=True):
            with in_doubles(known.get(pair, np.nan), as_operand(differences, "x")) as (_, (own, other)):
                known[pair] = where(np.isnan(own), other, own)
        return [known[pair] for pair in pairs]


def _has_nan(values: Array) -> bool:
    with in_doubles(values) as (_, (values,)):
        return seldom_any(np.isnan(values))


@functools.lru_cache(1024)
def plan_of(work: Work, shapes: tuple[Shape, ...], dtypes: tuple[str, ...]) -> Plan:
    """Return the plan for inputs of these shapes and element types."""
    call = work.call
    call.check_shapes(shapes)
    results, is_sample = work.results(shapes), call.member == "sample"
    lengths = {
        shape[-1] for shape, rank in list(zip(shapes, call.ranks, strict=True))[is_sample:] if rank
    } or {1}
    size = math.prod(call.batch_shape(shapes)) * max(lengths)
    # A program reads a whole row for each point, where a table would serve all the points that share it.
    is_shared = call.family.draws_indices and not work.blocks and size > 2**14 + 4 * math.prod(shapes[-1])
    if is_shared or len(lengths) > 1 or not 0 < max(lengths) <= _LONGEST_ROW:
        return Plan(results, "", None, size)
    general = call._replace(shape=(1,) * len(call.shape) * is_sample, threads=0)
    return Plan(results, *_program_of(work._replace(call=general), dtypes, max(lengths)), size)


@functools.lru_cache(1024)
def _program_of(work: Work, dtypes: tuple[str, ...], row_length: int) -> tuple[str, Program | None]:
    trace, call = Trace(row_length), work.call
    inputs: list[Any] = [input_of(trace, i, ROW if rank else NUMBER) for i, rank in enumerate(call.ranks)]
    for x, dtype in zip(inputs, dtypes, strict=True):
        x.dtype, x.itemsize = dtype, STORAGES[dtype].itemsize
    if call.member == "sample":
        inputs[0] = tuple(input_of(trace, 0, word) for word in range(3 * len(call.family.streams) + 2))
    try:
        with np.errstate(all="ignore"):
            values = work.values(inputs)
    except UntraceableError:
        return "", None
    if work.is_usual:
        # One sum shows any result that is NaN or too large, in fewer steps than a test of each.
        total = functools.reduce(operator.add, (abs(trace.symbol_of(x)) for x in values))
        seldom_any(~(total <= STORAGES["float64" if work.dtype == "float64" else "float32"].greatest))
    outputs = [(x, ROW if rank else NUMBER) for x, rank in zip(values, work._ranks, strict=True)]
    text = text_of(trace, outputs, len(call.shape))
    return text, Program(text, INSTRUCTION_SET)


def check(families: str, member: str) -> Work:
    """Return the work of ``"check"`` or ``"check_level"``, which has no results."""
    return Work(Call(families, member), "float32", has_value=False)
