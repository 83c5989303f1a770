"""The rank-th least of several draws from any law."""

from collections.abc import Iterator

import numpy as np

from distlib.core.arrays import Array
from distlib.cpu.instruction_sets import KERNELS
from distlib.derived.base import ROUGH, Derived
from distlib.dispatch.domains import POSITIVE_COUNT
from distlib.dispatch.kernels import call
from distlib.flat.arrays import patched, where
from distlib.flat.chunks import Place
from distlib.flat.law import Ends
from distlib.flat.scaled import Scaled, Tail
from distlib.flat.wide import Point, Span
from distlib.model.continuous import ContinuousDistribution
from distlib.model.discrete import DiscreteDistribution
from distlib.model.kernel_family import LEAST_LEVEL
from distlib.numerics.interpolation import from_tails
from distlib.parameters.declaration import Parameter, family, parameter
from distlib.parameters.parametrized import Constraint


@family
class OrderStatistic(Derived):
    """What `UnivariateDistribution.order_statistic` gives: the base's quantile at a beta variable."""

    rank: Parameter = parameter(POSITIVE_COUNT)
    n: Parameter = parameter(POSITIVE_COUNT)

    _method = "order_statistic"

    def _constraints(self, rank: Array, n: Array) -> Iterator[Constraint]:
        yield rank <= n, "rank must be at most n", ("rank", "n")

    @property
    def _shapes(self) -> dict[str, Array]:
        return {"a": self.rank, "b": self.n - self.rank + 1}

    def _tail_at(self, x: Point) -> Tail:
        return Tail(*call("order_tail", at=self.base._tail_at(x), **self._shapes))

    def _interval_at(self, span: Span) -> Scaled:
        if self._is_discrete:
            span = Span.of(np.floor(span.start.hi), np.floor(span.end.hi))
        return from_tails(self, span, OrderStatistic._narrow_interval)

    def _narrow_interval(self, span: Span) -> Scaled:
        first = self.base._tail_at(span.start)
        start = where(first.is_upper, self.base._tail_at(span.end), first)
        return Scaled(*call("order_window", start=start, width=self.base._interval_at(span), **self._shapes))

    def _support_intervals(self) -> list[Ends]:
        return self.base._support_intervals()

    def _landmarks(self, level: Tail) -> list[Array]:
        return [*self.base._landmarks(level), self._rough_quantile(level)[0]]

    def _tail_indices(self) -> Ends:
        low, high = self.base._tail_indices()
        return low * self._shapes["a"], high * self._shapes["b"]

    def _rough_quantile(self, level: Tail) -> tuple[Array, Array]:
        signed = level.signed_value()
        held = np.copysign(np.maximum(abs(signed), LEAST_LEVEL), signed)
        x, share = self.base._rough_quantile(Tail(*call("order_level", level=held, **self._shapes)))
        return x, where((abs(signed) < LEAST_LEVEL) & (x == x), np.minimum(share, ROUGH), share)

    def _draw(self, place: Place) -> Array:
        if self._is_host_only:
            return super()._draw(place)
        # As two gamma variables, since a beta variable near one would have lost its upper tail.
        below, above = (
            place.substream(i).drawn(KERNELS["Gamma"], x, 1.0) for i, x in enumerate(self._shapes.values())
        )
        return self.base._quantile(
            Tail(np.copysign(np.minimum(below, above) / (below + above), above - below))
        )


@family
class RealOrderStatistic(OrderStatistic):
    """An order statistic whose `_density` is a density."""

    def _density_at(self, x: Point) -> Scaled:
        def product(law: OrderStatistic, x: Point) -> Scaled:
            of_level = Scaled(*call("order_density", at=law.base._tail_at(x), **law._shapes))
            return of_level.times(law.base._density_at(x))

        def inwards(law: OrderStatistic, x: Array) -> Scaled:
            return product(law, Point(np.nextafter(x, where(x == law._support()[0], np.inf, -np.inf))))

        # At an end, a pole of the base's may meet a zero of the beta law's. The nearest double stands in.
        density = product(self, x)
        return patched(density, np.isnan(density.factor) & (x.hi == x.hi), inwards, self, x.hi)


@family
class ContinuousOrderStatistic(RealOrderStatistic, ContinuousDistribution):
    """An order statistic with a density."""


@family
class DiscreteOrderStatistic(OrderStatistic, DiscreteDistribution):
    """An order statistic on the integers."""

    def _density_at(self, x: Point) -> Scaled:
        return self._interval(np.ceil(x.hi) - 1, x.hi)
