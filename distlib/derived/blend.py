"""The functions that mixtures and zero-inflated laws share."""

import functools
from collections.abc import Callable
from typing import Any, cast

import numpy as np

from distlib.core.arrays import Array
from distlib.core.backend import LOG
from distlib.core.cached import cached
from distlib.core.tracing import untraced
from distlib.derived.base import Composite, peaks_of
from distlib.derived.blend_moments import NEEDS, blended_moment
from distlib.dispatch.intake import as_operand
from distlib.dispatch.kernels import call
from distlib.flat.arrays import patched, where
from distlib.flat.chunks import UNIFORM, Place, elementwise
from distlib.flat.law import Ends, FlatLaw
from distlib.flat.losses import NO_LOSSES, Losses
from distlib.flat.scaled import ZERO, Scaled, Tail
from distlib.flat.wide import Point, Span
from distlib.model import summaries
from distlib.model.kernel_family import KernelFamily
from distlib.model.structure import hull
from distlib.model.univariate import UnivariateDistribution
from distlib.numerics import circle, solver


class Blend(Composite):
    """Draws from one of several laws, chosen by weights."""

    _carried = ("_weights", "_shares")

    @property
    def _laws(self) -> tuple[UnivariateDistribution, ...]:
        raise NotImplementedError

    @cached
    def _weights(self) -> tuple[Array, ...]:
        """Each law's weight, exactly as given but for a common power of two."""
        raise NotImplementedError

    @cached
    def _shares(self) -> tuple[Array, ...]:
        def shares(_: Any, *weights: Array) -> tuple[Array, ...]:
            total, _ = _exact_sum(weights)
            return tuple(weight / total for weight in weights)

        named = {f"weight {i}": as_operand(weight, "") for i, weight in enumerate(self._weights)}
        return elementwise(shares, self._laws[0], planes=len(named), **named)  # type: ignore[no-any-return]

    def _weighted(self, term: Callable[[UnivariateDistribution], Scaled]) -> Scaled:
        total = ZERO
        for law, share in zip(self._laws, self._shares, strict=True):
            total = total.plus(term(law), share)
        return total

    def _density_at(self, x: Point) -> Scaled:
        return self._weighted(lambda law: law._density_at(x))

    def _periodic_density(self, x: Array) -> Scaled:
        if not self._turn:
            return self._density(x)
        return circle.density(self, x, self._turn, circle.is_circular(self._turn, self))

    def _tail_at(self, x: Point) -> Tail:
        below = above = ZERO
        for law, share in zip(self._laws, self._shares, strict=True):
            tail = law._tail_at(x)
            below, above = below.plus(tail.side(False), share), above.plus(tail.side(True), share)
        return Tail.of_sides(below, above)

    def _side(self, x: Array, upper: Array) -> Scaled:
        return self._weighted(lambda law: law._side(x, upper))

    def _interval_at(self, span: Span) -> Scaled:
        return self._weighted(lambda law: law._interval_at(span))

    @cached
    def _has_losses(self) -> bool:
        return all(law._has_losses for law in self._laws)

    def _losses(self, x: Array) -> Losses:
        total = NO_LOSSES
        for law, share in zip(self._laws, self._shares, strict=True):
            total = total.plus(law._losses(x), share)
        return total

    def _evaluate(self, kind: str, variant: int, arguments: tuple[Any, ...], names: tuple[str, ...]) -> Any:
        if kind != "Tail" or variant & LOG or not self._is_of_families:
            return super()._evaluate(kind, variant, arguments, names)
        self._check_tails()
        return elementwise(lambda law, x: law._summed(kind, variant, x), self, x=arguments[0])

    @cached
    def _is_of_families(self) -> bool:
        # A family of angles has a periodic density, where a mixture's may not be.
        return all(isinstance(law, KernelFamily) and not law._period for law in self._laws)

    def _summed(self, kind: str, variant: int, x: Array) -> Array:
        """Return a side or the density as a sum of the families' doubles, which cannot cancel."""
        total = whole = 0.0
        for law, share in zip(self._laws, self._shares, strict=True):
            value = cast(KernelFamily, law)._run_flat(kind, variant, x)
            total, whole = total + where(share == 0, 0.0, share * value), whole + share
        # The shares are rounded, and this makes a side end at one.
        return total / whole

    def _support_intervals(self) -> list[Ends]:
        pairs = zip(self._laws, self._shares, strict=True)
        return [_unless_dropped(share, ends) for law, share in pairs for ends in law._support_intervals()]

    @cached
    def _known_support(self) -> Ends:
        pairs = zip(self._laws, self._shares, strict=True)
        return hull([_unless_dropped(share, law._support()) for law, share in pairs])

    def _atoms(self) -> list[Array]:
        return [x for law in self._laws for x in law._atoms()]

    def _components(self) -> list[tuple[Array, FlatLaw]]:
        pairs = zip(self._laws, self._shares, strict=True)
        return [(share * inner, part) for law, share in pairs for inner, part in law._components()]

    def _landmarks(self, level: Tail) -> list[Array]:
        return [x for law in self._laws for x in law._landmarks(level)]

    def _peaks(self) -> list[Array]:
        return [x for law in self._laws for x in peaks_of(law)]

    def _tail_indices(self) -> Ends:
        least: Ends = np.inf, np.inf
        for law, share in zip(self._laws, self._shares, strict=True):
            least = where(share == 0, least, tuple(map(np.minimum, least, law._tail_indices())))
        return least

    @cached
    def _turn(self) -> float | None:
        return next((law._turn for law in self._laws if law._turn), None)

    @cached
    def _mixture_depth(self) -> int:
        return 1 + max(law._mixture_depth for law in self._laws)

    def _draw(self, place: Place) -> Array:
        # Only one law's draw is kept at each position, so they can all have the same key.
        u, own = place.substream(0).drawn(UNIFORM, 0.0, 1.0), place.substream(1)
        draws, passed = self._laws[0]._draw(own), self._shares[0]
        for law, share in zip(self._laws[1:], self._shares[1:], strict=True):
            threshold = where(share == 0, np.inf, passed)
            draws = call("later_choice", u=u, threshold=threshold, later=law._draw(own), earlier=draws)
            passed = passed + share
        return where(np.isnan(passed), np.nan, draws)

    def _quantile(self, level: Tail) -> Array:
        bounds = self._bounds_on_quantile(level)
        start, *ends = call("quantile_bracket", bounds=bounds, side=level.factor, support=self._support())
        if self._is_discrete:
            return self._solved(level, start)
        x = self._solved(level, start, (ends[0], ends[1]))
        if not self._is_of_families:
            return self._refined(level, x)
        # Doubles soon show where the density is far too high to need refining.
        is_low = ~(self._summed("Density", 0, x) * abs(x) > abs(level.signed_value()) / 128 + 1e-290)
        return patched(x, is_low, Blend._refined, self, level, x)

    def _refined(self, level: Tail, x: Array) -> Array:
        # Where the density is this low, the level's last bits move the quantile.
        is_sensitive = self._relative_density(x, level) * abs(x) < 1 / 256
        return patched(x, is_sensitive, Blend._in_gap, self, level, x)

    def _bounds_on_quantile(self, level: Tail) -> Any:
        """Return the `QuantileBounds` of blend.hpp."""
        if self._mixture_depth > 2:
            # The laws' own quantiles would take twice as long with each mixture within a mixture.
            sign = np.copysign(1.0, level.factor)
            return -np.inf, functools.reduce(np.fmax, (sign * x for x in self._landmarks(level))), np.inf
        bounds = np.inf, -np.inf, np.inf
        for law, share in zip(self._laws, self._shares, strict=True):
            own, raised = law._quantile(level), Tail(*call("level_for_one", level=level, weight=share))
            bounds = call(
                "quantile_bounds",
                known=bounds,
                own=own,
                raised=law._quantile(raised),
                level=level,
                weight=share,
            )
        return bounds

    def _residual(self, x: Array, level: Tail) -> Any:
        side = 0.0
        for law, share in zip(self._laws, self._shares, strict=True):
            side = call("relative_side", total=side, tail=law._tail(x), level=level, weight=share)
        return call(
            "relative_residual", side=side, density=self._relative_density(x, level), sign=level.factor
        )

    def _relative_density(self, x: Array, level: Tail) -> Array:
        total = 0.0
        for law, share in zip(self._laws, self._shares, strict=True):
            total = call("relative_density", total=total, density=law._density(x), level=level, weight=share)
        return total

    def _in_gap(self, level: Tail, x: Array) -> Array:
        def solved(law: Blend, level: Tail, x: Array) -> Array:
            return solver.root(_balance, (law, level), x, *law._support())

        rising, falling, _ = self._opposed(level, x)
        is_gap = rising.plus(falling).over(level.small).value() < 1 / 16
        return patched(x, is_gap, solved, self, level, x)

    def _opposed(self, level: Tail, x: Array) -> tuple[Scaled, Scaled, Array]:
        """Return two positive sums whose difference is the cdf's excess, and their log ratio's slope.

        Between two laws that lie far apart, the cdf is the first one's weight to every digit. Here that
        weight is taken from the level exactly, which leaves the two tails that face each other.
        """
        rising = falling = gain = loss = ZERO
        behind = []
        for law, weight in zip(self._laws, self._weights, strict=True):
            tail, density = law._tail(x), law._density(x)
            passed, ahead = where(tail.is_upper, (weight, 0.0), (0.0, weight))
            rising, gain = rising.plus(tail.small, ahead), gain.plus(density, ahead)
            falling, loss = falling.plus(tail.small, passed), loss.plus(density, passed)
            behind.append(where(level.is_upper, ahead, passed))
        total = _exact_sum(self._weights)
        gap = call("weight_gap", part=_exact_sum(behind), total=total, level=level.small.value())
        gap = where(level.is_upper, -gap, gap)
        rising, falling = (
            rising.plus(Scaled(np.maximum(gap, 0.0))),
            falling.plus(Scaled(np.maximum(-gap, 0.0))),
        )
        slope = gain.over(rising).value() + loss.over(falling).value()
        return rising.over(Scaled(total[0])), falling.over(Scaled(total[0])), slope

    @untraced
    def _summary(self, name: str) -> Array:
        if name not in NEEDS:
            return super()._summary(name)
        # Each moment takes all the lower ones of every law, so nested mixtures would repeat them.
        return summaries.kept(self, name, Blend._moment)

    def _moment(self, name: str) -> Array:
        own = {}
        # These keep their moments, so that the recursion below stays shallow.
        for inner in self._deep_parts():
            for need in NEEDS[name]:
                getattr(inner, need)
        for i, law in enumerate(self._laws):
            for need in NEEDS[name]:
                own[f"{need} {i}"] = as_operand(getattr(law, need), need)
        return elementwise(lambda law, *moments: blended_moment(name, law._shares, moments), self, **own)


def _unless_dropped(share: Array, ends: Ends) -> Ends:
    held: Ends = where(share == 0, (np.inf, -np.inf), (ends[0] + 0 * share, ends[1] + 0 * share))
    return held


def _balance(x: Array, law: Blend, level: Tail) -> tuple[Array, Array]:
    rising, falling, slope = law._opposed(level, x)
    # In a gap with no mass at all, the level has been reached since its start.
    return where(falling.is_zero(), np.inf, rising.over(falling).log()), slope


def _exact_sum(weights: Any) -> tuple[Array, Array]:
    return functools.reduce(lambda total, x: call("weight_sum", total=total, weight=x), weights, (0.0, 0.0))
