"""The few functions that a univariate law is built on. All take and give flat values (see flat/arrays.py)."""

from __future__ import annotations

import functools
from typing import Any, ClassVar, TypeAlias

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
from distlib.flat.chunks import UNIFORM, Index, Place, computing_on, elementwise, in_chunks
from distlib.flat.law import Ends
from distlib.flat.losses import Losses
from distlib.flat.scaled import Scaled, Tail
from distlib.flat.wide import Point, Span
from distlib.model import user_laws
from distlib.model.finishing import FINISHES, WORDS
from distlib.model.resolution import resolved
from distlib.model.structure import Structure
from distlib.numerics import interpolation, solver
from distlib.random.context import DrawContext

Form: TypeAlias = tuple[Any, Point]
"""A family's flat law, whose locations are zero, and a shift. An element without that form is invalid."""


class Primitives(Structure):
    """Derives a law's functions and draws from its primitives.

    Kernel-backed families and derived laws override those. The defaults serve a user's own law, by way of
    the public members that it defines.
    """

    _carried: ClassVar[tuple[str, ...]] = ("_survey",)

    def _density(self, x: Array) -> Scaled:
        return user_laws.density(self, x)

    def _mass(self, x: Array) -> Scaled:
        """Return P(X = x)."""
        return (
            self._density(x)
            if self._is_discrete
            else Scaled(0 * np.sign(x + 0 * np.sign(self._support()[0])))
        )

    def _likelihood(self, x: Array) -> Scaled:
        """Return the mass at an atom, and elsewhere the density."""
        if not self._is_mixed:
            return self._periodic_density(x)
        mass: Scaled = filled(self._mass(x), x)
        return patched(mass, mass.is_zero(), lambda law, x: law._density(x), self, x)

    def _tail(self, x: Array) -> Tail:
        """Return both sides of x. A law overrides this or `_side`, whichever it has more directly."""
        return Tail.of_sides(self._side(x, False), self._side(x, True))

    def _side(self, x: Array, upper: Array) -> Scaled:
        """Return P(X <= x), or where `upper` P(X > x)."""
        return user_laws.side(self, x, upper)

    def _interval(self, x0: Array, x1: Array) -> Scaled:
        """Return P(x0 < X <= x1)."""
        span = Span.of(np.floor(x0), np.floor(x1)) if self._is_discrete else Span.of(x0, x1)
        return interpolation.from_tails(self, span, user_laws.interval)

    def _periodic_density(self, x: Array) -> Scaled:
        """Return the density, which for a law of angles is periodic. `_density` is that of the draws."""
        return self._density(x)

    def _density_at(self, x: Point) -> Scaled:
        """Return `_density` at a point that may lie between doubles. The next two do likewise."""
        return self._density(x.hi) if x.is_double else interpolation.density(self, x)

    def _tail_at(self, x: Point) -> Tail:
        return self._tail(x.hi) if x.is_double else interpolation.tail(self, x)

    def _interval_at(self, span: Span) -> Scaled:
        if span.is_of_doubles:
            return self._interval(span.start.hi, span.end.hi)
        return interpolation.from_tails(self, span, interpolation.narrow_interval)

    def _quantile(self, level: Tail) -> Array:
        """Return the least x whose tail has reached a level, neither side of which is zero."""
        return user_laws.quantile(self, level)

    def _rough_quantile(self, level: Tail) -> tuple[Array, Array]:
        """Return `_quantile` without a search, and the share of the level's digits that it has kept."""
        return self._quantile(level), 1.0

    def _support_intervals(self) -> list[Ends]:
        return [user_laws.support(self)]

    def _draw(self, place: Place) -> Array:
        """Return draws as float64 values; by default, the quantiles of uniform ones."""
        u = place.substream(0).drawn(UNIFORM, 0.0, 1.0)
        if self._is_host_only and not user_laws.has_quantile(self):
            return clipped(self._prepared_inverse.at(self, u), *self._support())
        return self._quantile(Tail.of_probability(u, False))

    def _closed_forms(self) -> list[Form]:
        """Return this law as a shifted law of each family that has a formula for its sums."""
        return []

    @cached
    def _has_losses(self) -> bool:
        """Whether the law has `_losses`."""
        return False

    def _losses(self, x: Array) -> Losses:
        """Return the means of the law's parts on each side of any x, in closed form."""
        raise NotImplementedError

    def _mixture_class(self, components: tuple[Any, ...]) -> type | None:
        """Return the class of a mixture that has this law among its components, if the usual will not do."""
        return None

    @cached
    def _known_summaries(self) -> dict[str, Array]:
        return {}

    @cached
    def _survey(self) -> tuple[Any, Array]:
        original = self._shares_tables_with
        return user_laws.survey_of(self) if original is None else original._survey

    @cached
    def _prepared_inverse(self) -> Any:
        from distlib.numerics.inverse import prepared

        original = self._shares_tables_with
        return prepared(self) if original is None else original._prepared_inverse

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
        finish = functools.partial(FINISHES[kind], upper=bool(variant & UPPER), log=bool(variant & LOG))
        named, is_log = dict(zip(names, arguments, strict=True)), bool(variant & LOG) and kind != "Quantile"
        return resolved(WORDS[kind], (self,), lambda: elementwise(finish, self, **named), is_log)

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
