"""The few functions that a univariate law is built on. All take and give flat values (see flat/arrays.py)."""

from __future__ import annotations

import functools
from typing import Any, ClassVar

import numpy as np

from distlib.core.arrays import Array, Values, is_on_gpu
from distlib.core.backend import LOG, UPPER, Backend
from distlib.core.cached import cached
from distlib.core.storage import Storage
from distlib.cpu.instruction_sets import KERNELS
from distlib.dispatch.devices import backend_for, device_of
from distlib.dispatch.kernels import call
from distlib.dispatch.rows import unplaced
from distlib.flat.arrays import clipped, each, filled, patched, where
from distlib.flat.chunks import Index, Place, computing_on, elementwise, in_chunks
from distlib.flat.law import Ends
from distlib.flat.scaled import Scaled, Tail
from distlib.model import user_laws
from distlib.model.distribution import Distribution
from distlib.numerics import solver
from distlib.random.context import DrawContext


class Primitives(Distribution):
    """Derives a law's functions and draws from its primitives.

    Kernel-backed families and derived laws override those. The defaults serve a user's own law, by way of
    the public members that it defines.
    """

    _is_discrete: ClassVar[bool]
    _carried: ClassVar[tuple[str, ...]] = ("_mass_table",)
    # For a law of angles, the length of a turn.
    _period: ClassVar[float | None] = None

    def _density(self, x: Array) -> Scaled:
        return user_laws.density(self, x)

    def _tail(self, x: Array) -> Tail:
        """Return both sides of x. A law overrides this or `_side`, whichever it has more directly."""
        return Tail.of_sides(self._side(x, False), self._side(x, True))

    def _side(self, x: Array, upper: Array) -> Scaled:
        """Return P(X <= x), or where `upper` P(X > x)."""
        return user_laws.side(self, x, upper)

    def _interval(self, x0: Array, x1: Array) -> Scaled:
        """Return P(x0 < X <= x1)."""
        if self._is_discrete:
            x0, x1 = np.floor(x0), np.floor(x1)
        mass, cancels = self._tail(x0).mass_to(self._tail(x1))
        held: Scaled = where(x0 == x1, Scaled(0 * mass.factor), mass)
        return patched(held, cancels & (x0 < x1), type(self)._narrow_interval, self, x0, x1)

    def _narrow_interval(self, x0: Array, x1: Array) -> Scaled:
        """Return the same where the difference of the tails has cancelled."""
        return user_laws.interval(self, x0, x1)

    def _quantile(self, level: Tail) -> Array:
        """Return the least x whose tail has reached a level, neither side of which is zero."""
        return user_laws.quantile(self, level)

    def _support_intervals(self) -> list[Ends]:
        """Return intervals whose union is the support."""
        return [user_laws.support(self)]

    def _draw(self, place: Place) -> Array:
        """Return draws as float64 values; by default, the quantiles of uniform ones."""
        u = place.substream(0).drawn(KERNELS["Uniform"], 0.0, 1.0)
        if self._is_host_only and not user_laws.has_quantile(self):
            return clipped(self._prepared_inverse.at(self, u), *self._support())
        return self._quantile(Tail.of_probability(u, False))

    def _mode_candidates(self) -> list[Array]:
        """Return arrays of the batch's shape, which are the mode wherever a search ends beside one."""
        return []

    def _mixture_class(self, components: tuple[Any, ...]) -> type | None:
        """Return the class of a mixture that has this law among its components, if the usual will not do."""
        return None

    @cached
    def _known_summaries(self) -> dict[str, Array]:
        return {}

    @cached
    def _mass_table(self) -> tuple[Any, Array]:
        return user_laws.unbuilt_table(self)

    @cached
    def _prepared_inverse(self) -> Any:
        from distlib.numerics.inverse import prepared

        return prepared(self)

    def _support(self) -> Ends:
        (low, high), *rest = self._support_intervals()
        if not rest:
            return low, high
        intervals = [where(a > b, (np.inf, -np.inf), (a, b)) for a, b in ((low, high), *rest)]
        lows, highs = zip(*intervals, strict=True)
        return functools.reduce(np.minimum, lows), functools.reduce(np.maximum, highs)

    def _solved(self, level: Tail, start: Array, bracket: Ends | None = None) -> Array:
        """Return the quantile from a first guess, by the law's own tails."""
        low, high = bracket or self._support()
        if self._is_discrete:
            return solver.least_count(_has_reached, (self, level), start, low, high)
        return solver.root(lambda x, law, level: law._residual(x, level), (self, level), start, low, high)

    def _residual(self, x: Array, level: Tail) -> Any:
        """Return the logarithm of the tail over the level, signed so that it rises, and its derivative."""
        return call(
            "tail_residual", level=level, side=self._side(x, level.is_upper), density=self._density(x)
        )

    def _evaluate(
        self, kind: str, variant: int, arguments: tuple[Array, ...], names: tuple[str, ...]
    ) -> Values:
        finish = functools.partial(_FINISHES[kind], upper=bool(variant & UPPER), log=bool(variant & LOG))
        values: Values = elementwise(finish, self, **dict(zip(names, arguments, strict=True)))
        return values

    def _fill(self, out: Array, storage: Storage, context: DrawContext) -> None:
        backend = backend_for(context.device, 1)
        device, law = "cpu" if self._is_host_only else context.device, self._settled()
        # Doubles on the host need no conversion, and are already within the support.
        is_plain = out.dtype == np.float64 and device == "cpu" and not is_on_gpu(out) and law._is_checked

        def work(index: Index, law: Primitives) -> None:
            place = Place.of(placement, out.shape, index, device)
            if is_plain:
                out[index] = law._draw(place).reshape(place.shape)
            else:
                write_draws(backend, out[index], storage, *place.shaped((law._draw(place), *law._support())))

        # Whatever would refuse the call does so here, before any position is taken.
        write_draws(backend, out[None][:0], storage, 0.0, 0.0, 0.0)
        if law._is_host_only:
            user_laws.rehearse(law)
        if not law._is_checked:
            # The draws must not overwrite a parameter before it is read.
            with computing_on(device_of(law._arrays) or "cpu", law._arrays):
                law = each(lambda x, _: x.copy(), law)
        placement = context.place(out.size)
        in_chunks(work, (law,), out.shape, device, context.threads)


def write_draws(backend: Backend, out: Array, storage: Storage, *draws_and_support: Array) -> None:
    """Round float64 draws into an array, and keep them between the ends of their support."""
    backend.sample(KERNELS["Drawn"], out, storage, draws_and_support, unplaced)


def _has_reached(x: Array, law: Primitives, level: Tail) -> Array:
    excess = law._side(x, level.is_upper).over(level.small).log()
    return where(level.is_upper, -excess, excess) >= 0


def _finished_density(law: Primitives, x: Array, *, upper: bool, log: bool) -> Array:
    density = law._density(x)
    if law._is_discrete:
        return _finished_mass(law, density, x - 1, x, log)
    return density.log() if log else density.value()


def _finished_interval(law: Primitives, x0: Array, x1: Array, *, upper: bool, log: bool) -> Array:
    return _finished_mass(law, law._interval(x0, x1), x0, x1, log)


def _finished_mass(law: Primitives, mass: Scaled, x0: Array, x1: Array, log: bool) -> Array:
    def from_outside(law: Primitives, x0: Array, x1: Array) -> Array:
        return Tail(*law._side(x0, False).plus(law._side(x1, True))).probability(True, log)

    # Near one, what lies outside has more digits, and the logarithm needs them.
    result = mass.log() if log else mass.value()
    return patched(result, result > (-0.01 if log else 0.99), from_outside, law, x0, x1)


def _finished_tail(law: Primitives, x: Array, *, upper: bool, log: bool) -> Array:
    return law._tail(x).probability(upper, log)


def _finished_quantile(law: Primitives, q: Array, *, upper: bool, log: bool) -> Array:
    def is_reached(x: Array, law: Any, q: Array) -> Array:
        tail = (law.logsf if log else law.sf)(x) if upper else (law.logcdf if log else law.cdf)(x)
        return tail <= q if upper else tail >= q

    def inside(law: Primitives, level: Tail, q: Array) -> Array:
        x, (low, high) = law._quantile(level), law._support()
        if not law._is_discrete:
            return clipped(x, low, high)
        # A count must agree with the tails as they are rounded, so that ppf(cdf(k)) is k.
        return solver.least_count(is_reached, (law, q), x, low, high)

    level, (low, high) = (Tail.of_log if log else Tail.of_probability)(q, upper), law._support()
    ends = where(np.isnan(q), np.nan, where(level.is_upper, high, low))
    return patched(filled(ends, q), ~level.small.is_zero() & (ends == ends), inside, law, level, q)


_FINISHES: dict[str, Any] = {
    "Density": _finished_density,
    "Tail": _finished_tail,
    "Interval": _finished_interval,
    "Quantile": _finished_quantile,
}
