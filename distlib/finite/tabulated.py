"""The primitives of a law on finitely many values, which read them from a table."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING, Any, ClassVar, cast

import attrs
import numpy as np
from numpy.typing import ArrayLike

from distlib.core.arrays import Array, Values
from distlib.core.backend import LOG, UPPER
from distlib.core.storage import FLOAT64
from distlib.core.tracing import untraced
from distlib.dispatch.devices import backend_for, device_of
from distlib.flat.arrays import patched, where
from distlib.flat.chunks import Place, elementwise
from distlib.flat.law import Ends
from distlib.flat.scaled import Scaled, Tail
from distlib.model.discrete import DiscreteDistribution
from distlib.model.kernel_family import LEAST_LEVEL
from distlib.parameters.declaration import Parameter, family, parameter
from distlib.random.context import DrawContext

if TYPE_CHECKING:
    from distlib.finite.ranked import Ranked
    from distlib.finite.table import Tables


class Tabulated(DiscreteDistribution):
    """A subclass gives the tables, and each element's row of them."""

    _carried: ClassVar[tuple[str, ...]] = ()
    _is_host_only = False
    _is_table = True

    if TYPE_CHECKING:

        @property
        def _tables(self) -> Tables: ...
        @property
        def _row(self) -> Array: ...

    @untraced
    def hazard(self, x: ArrayLike) -> Values:
        """Return the mass over P(X >= x). It is NaN past the support."""
        return cast(Values, elementwise(_hazard, self, x=self._operand("x", x)))

    def _ranked(self, *beside: Array) -> Ranked:
        return self._tables.on(device_of((*beside, self._row)) or "cpu").ranked

    def _for_chunks(self) -> Tabulated:
        return _Rows(None, self._row, self._tables, validate=False)

    def _density(self, x: Array) -> Scaled:
        return self._ranked(x).mass(self._row, x)

    def _tail(self, x: Array) -> Tail:
        table = self._ranked(x)
        return table.tail(self._row, table.count(self._row, x))

    def _side(self, x: Array, upper: Array) -> Scaled:
        table = self._ranked(x, upper)
        return table.side(self._row, table.count(self._row, x), upper)

    def _interval(self, x0: Array, x1: Array) -> Scaled:
        table, row = self._ranked(x0, x1), self._row
        return table.run(row, table.count(row, x0), table.count(row, x1))

    def _quantile(self, level: Tail) -> Array:
        def by_logarithm(law: Tabulated, level: Tail) -> Array:
            return law._ranked(*level).first_reaching(law._row, level.small.log(), level.is_upper, True)

        small = level.small.value()
        x = self._ranked(*level).first_reaching(self._row, small, level.is_upper, False)
        return patched(x, small < LEAST_LEVEL, by_logarithm, self, level)

    def _support_intervals(self) -> list[Ends]:
        return [self._ranked().ends(self._row)]

    def _support(self) -> Ends:
        return self._ranked().ends(self._row)

    def _atoms(self) -> list[Array]:
        return [self._ranked().atoms(self._row)]

    def _atoms_about(self, x: Array) -> Ends:
        table, row = self._ranked(x), self._row
        count = table.count(row, x)
        before = where(count > 0, table.label(row, np.maximum(count - 1, 0.0)), -np.inf)
        return before, where(
            count < table.size, table.label(row, np.minimum(count, table.size - 1.0)), np.inf
        )

    def _draw(self, place: Place) -> Array:
        out = backend_for(place.device).empty(place.shape, FLOAT64)
        context = DrawContext(place.device, 1, lambda _: place.placement)
        self._tables.on(place.device).draw(out, FLOAT64, context, *place.shaped([self._row]))
        return out.reshape(-1)

    def _evaluate(
        self, kind: str, variant: int, arguments: tuple[Array, ...], names: tuple[str, ...]
    ) -> Values:
        if kind not in _FINISHES:
            return super()._evaluate(kind, variant, arguments, names)
        finish = functools.partial(_FINISHES[kind], upper=bool(variant & UPPER), log=bool(variant & LOG))
        return cast(Values, elementwise(finish, self, **{names[0]: arguments[0]}))


@family
class _Rows(Tabulated):
    """Stands in for a batch within a call, where repeating each law's weights would fill the memory."""

    row: Parameter = parameter()
    tables: Any = attrs.field(default=None)

    @property
    def _tables(self) -> Tables:
        return cast("Tables", self.tables)

    @property
    def _row(self) -> Array:
        return self._operands[0]

    def _for_chunks(self) -> Tabulated:
        return self


def _hazard(law: Tabulated, x: Array) -> Array:
    return law._density(x).over(law._side(np.nextafter(x, -np.inf), True)).value()


def _finished_density(law: Tabulated, x: Array, *, upper: bool, log: bool) -> Array:
    return law._density(x).log() if log else law._density(x).value()


def _finished_tail(law: Tabulated, x: Array, *, upper: bool, log: bool) -> Array:
    return law._tail(x).probability(upper, True) if log else law._side(x, upper).value()


def _finished_quantile(law: Tabulated, q: Array, *, upper: bool, log: bool) -> Array:
    # A tail may round to 0 or 1 before the support ends.
    at_none, at_all = law._support()[:: -1 if upper else 1]
    x = law._ranked(q).first_reaching(law._row, q, upper, log)
    return where(q == (-np.inf if log else 0), at_none, where(q == (0 if log else 1), at_all, x))


_FINISHES = {"Density": _finished_density, "Tail": _finished_tail, "Quantile": _finished_quantile}
