"""Runs a formula of arrays as a program, which spares NumPy's call and temporary for each of its steps."""

from collections.abc import Callable, Sequence

import numpy as np

from distlib._native import Program
from distlib.core.arrays import Array
from distlib.core.symbols import Trace
from distlib.cpu.instruction_sets import INSTRUCTION_SET
from distlib.dispatch.devices import device_of
from distlib.dispatch.programs import NUMBER, input_of, text_of


class Fused:
    """A traceable ``formula(x, *parameters)`` of float64 arrays, which gives several results.

    One that does not depend on x is computed only for the parameters' shape. A GPU runs the formula as it is.
    """

    def __init__(self, formula: Callable[..., Sequence[Array]], arity: int) -> None:
        trace = Trace()
        inputs = [input_of(trace, i, NUMBER) for i in range(arity)]
        with np.errstate(all="ignore"):
            results = [trace.symbol_of(x) for x in formula(*inputs)]
        of_x = {inputs[0].number}
        for symbol in trace.symbols:
            if any(operand.number in of_x for operand in symbol.operands):
                of_x.add(symbol.number)
        self._formula = formula
        # For each program, the first input that shapes its results, and their places.
        self._programs: list[tuple[Program, int, list[int]]] = []
        for first in 0, 1:
            if places := [i for i, x in enumerate(results) if (x.number not in of_x) == first]:
                text = text_of(trace, [(results[i], NUMBER) for i in places])
                self._programs.append((Program(text, INSTRUCTION_SET), first, places))

    def __call__(self, *arrays: Array) -> list[Array]:
        """Return the results."""
        if device_of(arrays):
            return list(self._formula(*arrays))
        results: dict[int, Array] = {}
        for program, first, places in self._programs:
            outputs = list(np.empty((len(places), *np.broadcast(*arrays[first:]).shape)))
            if not program.run(list(arrays), outputs, 1):
                return list(self._formula(*arrays))
            results.update(zip(places, outputs, strict=True))
        return [results[i] for i in range(len(results))]
