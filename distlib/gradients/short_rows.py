"""Stands in for a law of weights in a trace. It has what the masses of a short row need, and no tables."""

from collections.abc import Sequence
from typing import NoReturn

import numpy as np

from distlib.core.arrays import Array
from distlib.core.symbols import Symbol, UntraceableError, seldom_any
from distlib.dispatch.domains import COUNT
from distlib.dispatch.kernels import call
from distlib.dispatch.rows import call_rows
from distlib.finite.short_row import LONGEST
from distlib.finite.weighted import rounding_of_sum
from distlib.flat.scaled import Scaled


class ShortRow:
    """A categorical law, or with a number of trials before its row a multinomial one."""

    def __init__(self, names: tuple[str, ...], parameters: Sequence[Symbol], validate: bool) -> None:
        self._names, self._operands, self.weights = names, tuple(parameters), parameters[-1]
        trace, self._is_log = self.weights.trace, float(names[-1] == "logits")
        if (size := trace.row_length) > LONGEST:
            raise UntraceableError("a long row is summed in blocks")
        self._size, self.categories = size, trace.step("earlier", 1.0)
        self._whole = call_rows("sum_block", (3,), weights=self.weights, is_log=self._is_log)
        self._total = tuple(trace.step("plane", self._whole, variant=i) for i in range(3))
        # The law itself deals with an invalid row, or with any doubt.
        seldom_any(~(self._total[1] > 0))
        for n in parameters[:-1]:
            seldom_any(~((n >= 0) & (n <= COUNT.high) & (np.floor(n) == n)))
        if validate and names[-1] == "p":
            seldom_any(abs(np.sum(self.weights, axis=-1) - 1) > rounding_of_sum(self.weights, size) / 2)

    def log_share(self, weight: Array) -> Array:
        """Return the logarithm of the probability that a weight has in this row."""
        return Scaled(*call("weight_share", weight=weight, total=self._total, is_log=self._is_log)).log()

    def logpmf(self, x: Symbol) -> Array:
        """Return the logarithm of the mass."""
        if self._operands[1:]:
            given = {"n": self._operands[0], "weights": self.weights, "total": self._whole}
            return call_rows("multinomial_log_density", x=x, **given, is_log=self._is_log)
        chosen = np.sum(np.where(self.categories == x, self.log_share(self.weights), 0.0), axis=-1)
        is_category = (x >= 0) & (x < self._size) & (np.floor(x) == x)
        return np.where(is_category, chosen, np.where(np.isnan(x), x, -np.inf))

    logpdf = logpmf

    def __getattr__(self, name: str) -> NoReturn:
        raise UntraceableError(f"{name} needs a table")
