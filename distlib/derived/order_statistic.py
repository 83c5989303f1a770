"""The rank-th least of several draws from any law."""

from collections.abc import Iterator

import numpy as np

from distlib.core.arrays import Array
from distlib.cpu.instruction_sets import KERNELS
from distlib.derived.base import Derived
from distlib.dispatch.domains import POSITIVE_COUNT
from distlib.dispatch.kernels import call
from distlib.flat.arrays import patched, where
from distlib.flat.chunks import Place
from distlib.flat.law import Ends
from distlib.flat.scaled import Scaled, Tail
from distlib.model.continuous import ContinuousDistribution
from distlib.model.discrete import DiscreteDistribution
from distlib.model.kernel_family import LEAST_LEVEL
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

    def _tail(self, x: Array) -> Tail:
        return Tail(*call("order_tail", at=self.base._tail(x), **self._shapes))

    def _side(self, x: Array, upper: Array) -> Scaled:
        return self._tail(x).side(upper)

    def _narrow_interval(self, x0: Array, x1: Array) -> Scaled:
        first = self.base._tail(x0)
        start = where(first.is_upper, self.base._tail(x1), first)
        return Scaled(*call("order_window", start=start, width=self.base._interval(x0, x1), **self._shapes))

    def _support_intervals(self) -> list[Ends]:
        return self.base._support_intervals()

    def _quantile(self, level: Tail) -> Array:
        signed = level.signed_value()
        held = np.copysign(np.maximum(abs(signed), LEAST_LEVEL), signed)
        x = self.base._quantile(Tail(*call("order_level", level=held, **self._shapes)))
        return patched(x, (abs(signed) < LEAST_LEVEL) & (x == x), OrderStatistic._solved, self, level, x)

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
class ContinuousOrderStatistic(OrderStatistic, ContinuousDistribution):
    """An order statistic with a density."""

    def _density(self, x: Array) -> Scaled:
        def product(law: OrderStatistic, x: Array) -> Scaled:
            return Scaled(*call("order_density", at=law.base._tail(x), **law._shapes)).times(
                law.base._density(x)
            )

        def inwards(law: OrderStatistic, x: Array) -> Scaled:
            return product(law, np.nextafter(x, where(x == law._support()[0], np.inf, -np.inf)))

        # At an end, a pole of the base's may meet a zero of the beta law's. The nearest double stands in.
        density = product(self, x)
        return patched(density, np.isnan(density.factor) & (x == x), inwards, self, x)


@family
class DiscreteOrderStatistic(OrderStatistic, DiscreteDistribution):
    """An order statistic on the integers."""

    def _density(self, x: Array) -> Scaled:
        return self._interval(np.ceil(x) - 1, x)
