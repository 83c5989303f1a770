"""Turns a traced formula into a program, which runs all its steps on one tile of a call after another.

The text of a program is words and whole numbers. It begins with the numbers of registers and of guards, the
length of a row, the rank of a sample, and the length of a tile. Then come:

- ``input`` and ``output``: an array's number, which part of it is meant, and a register;
- ``constant``: a double's bits, and a register;
- a step: its name, guard, variant and scratch, a register and a width for its result, the number of its
  operands, and those two for each.

A step is skipped unless its guard is open. The first always is, and ``when`` or ``unless`` opens another if
some element of the tile takes that side of a choice. ``decline`` ends the call if any element holds.
"""

import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple

from distlib.core.symbols import Symbol, Trace

# The parts of an array, beside an index along its last axis.
NUMBER, ROW = -1, -2
# The registers of so many elements stay in the first-level cache, and a short program's of twice as many.
_TILE, _FEW_REGISTERS = 256, 40

_Choices = tuple[tuple[int, bool], ...]
"""The conditions, by their symbols' numbers, on whose sides alone a step is needed."""


class _Step(NamedTuple):
    name: str
    guard: int
    operands: tuple[Symbol, ...]
    result: Symbol | int


def input_of(trace: Trace, array: int, part: int) -> Symbol:
    """Return the symbol of an array's numbers, of its rows, or of one index along its last axis."""
    return trace.step("input", variant=array * 64 + (part - ROW))


def text_of(trace: Trace, outputs: Sequence[tuple[Any, int]], sample_rank: int = 0) -> str:
    """Return the program that gives these results, each of which has a part of its array.

    Its draws are at consecutive positions along the last `sample_rank` axes of the batch.
    """
    results = [trace.symbol_of(x) for x, _ in outputs]
    order = _Order(trace, [*trace.exceptions, *results])
    for condition in {x.number: x for x in trace.exceptions}.values():
        order.add(condition)
        order.steps.append(_Step("decline", 0, (condition,), 0))
    for result in results:
        order.add(result)
    places = _registers(order, results)

    def span(x: Symbol | int) -> tuple[int, int]:
        if isinstance(x, int):
            return x, 1
        return places[_whole(x).number] + (x.variant if x.name == "plane" else 0), x.width

    count = max((place + trace.symbols[number].width for number, place in places.items()), default=0)
    tile = _TILE * 2 if count <= _FEW_REGISTERS else _TILE
    lines: list[Sequence[Any]] = [(count, len(order.guards), trace.row_length, sample_rank, tile)]
    for x in order.given:
        what = (x.variant,) if x.name == "constant" else (x.variant // 64, x.variant % 64 + ROW)
        lines.append((x.name, *what, places[x.number]))
    for name, guard, operands, own in order.steps:
        options = (0, 0) if isinstance(own, int) else (own.variant, own.scratch)
        spans = itertools.chain.from_iterable(map(span, operands))
        lines.append((name, guard, *options, *span(own), len(operands), *spans))
    lines += [("output", i, outputs[i][1], span(x)[0]) for i, x in enumerate(results)]
    return " ".join(str(word) for line in lines for word in line)


class _Order:
    """The steps that some results need, each after its operands and its guard."""

    def __init__(self, trace: Trace, results: list[Symbol]) -> None:
        self.symbols, self.choices = trace.symbols, _choices_of(trace, results)
        self.steps: list[_Step] = []
        self.given: list[Symbol] = []
        self.guards: dict[_Choices, int] = {(): 0}
        self.done: set[int] = set()

    def add(self, symbol: Symbol) -> None:
        if (symbol := _whole(symbol)).number in self.done:
            return
        self.done.add(symbol.number)
        if not symbol.operands:
            return self.given.append(symbol)
        guard = self.guard(self.choices[symbol.number])
        for operand in symbol.operands:
            self.add(operand)
        self.steps.append(_Step(symbol.name, guard, symbol.operands, symbol))

    def guard(self, choices: _Choices) -> int:
        if choices not in self.guards:
            outer, (number, side) = self.guard(choices[:-1]), choices[-1]
            self.add(condition := self.symbols[number])
            self.guards[choices] = len(self.guards)
            self.steps.append(_Step("when" if side else "unless", outer, (condition,), self.guards[choices]))
        return self.guards[choices]


def _whole(symbol: Symbol) -> Symbol:
    return symbol.operands[0] if symbol.name == "plane" else symbol


def _choices_of(trace: Trace, results: list[Symbol]) -> dict[int, _Choices]:
    """Return for each symbol that is needed the choices that all its uses lie within."""
    found: dict[int, _Choices] = {x.number: () for x in results}
    for symbol in reversed(trace.symbols):
        if (own := found.get(symbol.number)) is None:
            continue
        for i, operand in enumerate(symbol.operands):
            choice = symbol.operands[0].number, i == 1
            use = (*own, choice) if symbol.name == "where" and i and choice not in own else own
            pairs = zip(use, found.get(operand.number, use), strict=False)
            found[operand.number] = tuple(a for a, _ in itertools.takewhile(lambda x: x[0] == x[1], pairs))
    return found


def _registers(order: _Order, results: list[Symbol]) -> dict[int, int]:
    """Give each symbol its first register, which is free again after its last use."""
    places = {x.number: place for place, x in enumerate(order.given)}
    last_use = {_whole(x).number: i for i, step in enumerate(order.steps) for x in step.operands}
    last_use |= {_whole(x).number: len(order.steps) for x in results}
    # For each register, the last step that reads it.
    busy = [len(order.steps)] * len(places)
    for i, (*_, result) in enumerate(order.steps):
        if isinstance(result, Symbol):
            place = len(order.given)
            while any(until >= i for until in busy[place : place + result.width]):
                place += 1
            busy[place : place + result.width] = [last_use.get(result.number, i)] * result.width
            places[result.number] = place
    return places
