"""The mean of a function under each of many laws, on the CPU.

Quantiles cut the support into panels, out to a probability of 1e-300, so that no mass is overlooked. A
panel's mass is known exactly, so only the function's mean within it is integrated, and a part of the density
that the nodes miss shows as an error. What lies beyond the last panel is extrapolated.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from distlib.core.arrays import Array
from distlib.flat.arrays import patched, taken
from distlib.flat.law import FlatLaw
from distlib.flat.scaled import Tail
from distlib.numerics import solver
from distlib.numerics.panels import (
    FARTHEST,
    LEAST_GRAINS,
    Nodes,
    Panels,
    at_nodes,
    grain,
    log_densities,
    ranks_within,
)
from distlib.numerics.remainder import remainder

Integrand = Callable[[Array, Array], Array]
"""Takes the owners of some rows of points, in order, and the points."""

ACCURACY = 1e-9
"""Of the mean absolute value. A greater estimated error leaves the integral unresolved."""
# The estimate is that of a kink. A smooth panel's true error is a thousand times smaller.
_PANEL_TOLERANCE = 2e-12
_DEPTHS = np.array([1.5, 3, 5, 8, 12, 17, 24, 32, 42, 56, 75, 100, 140, 200, 280, 400, 550, 690])
_DEEPEST_OF_USERS = 32
_LEAST_GAP = 2.0**-1050
_MOST_ROUNDS, _MOST_PANELS, _PANELS_AT_ONCE = 120, 2**14, 2**13


class Integral(NamedTuple):
    """The means of a function and of its absolute value, and where the first could not be resolved."""

    value: Array
    size: Array
    is_unresolved: Array


class Quadrature:
    """Prepares `count` flat laws.

    Attributes
    ----------
    ladder
        Each law's quantiles, from far in one tail to far in the other.
    """

    def __init__(self, law: FlatLaw, count: int) -> None:
        self.law, self.count, self._indices = law, count, np.arange(count)
        self.ends = np.column_stack([np.broadcast_to(end, count) for end in law._support()])
        depths = np.concatenate([_DEPTHS[::-1], [0], _DEPTHS])
        factors = np.concatenate([np.ones(_DEPTHS.size), [0.5], -np.ones(_DEPTHS.size)])
        # A user's law has to integrate for each far tail, which would take a hundred times all the rest.
        is_near = depths <= (_DEEPEST_OF_USERS if law._is_host_only else np.inf)
        levels = Tail(np.tile(factors[is_near], count), np.tile(-depths[is_near], count))
        quantiles = taken(law, np.repeat(self._indices, is_near.sum()))._quantile(levels).reshape(count, -1)
        self._exact_range = quantiles[:, 0], quantiles[:, -1]
        if law._is_host_only:
            middle, far = quantiles[:, quantiles.shape[1] // 2], _DEPTHS[_DEPTHS > _DEEPEST_OF_USERS]
            sides = (self._far_rungs(middle, far, upper) for upper in (False, True))
            quantiles = np.column_stack([quantiles, *sides])
        inner = self.ends.clip(-FARTHEST, FARTHEST)
        if not law._is_discrete:
            # The last few doubles before an end are too coarse for panels, unless they are all there is.
            room = abs(np.median(quantiles, axis=1)[:, None] - inner) * 2.0**-20
            gap = np.maximum(room.clip(grain(inner), 2 * LEAST_GRAINS * grain(inner)), _LEAST_GAP)
            inner = inner + gap * [1, -1]
        self.ladder = np.sort(quantiles.clip(inner[:, :1], inner[:, 1:]), axis=1)
        self.median = self.ladder[:, _DEPTHS.size]
        # The quantiles at 0.22 and 0.78.
        self.spread = np.maximum(
            self.ladder[:, _DEPTHS.size + 1] - self.ladder[:, _DEPTHS.size - 1], law._is_discrete
        )

    def mean_of(
        self,
        integrand: Integrand,
        breaks: Sequence[Array] = (),
        floor: Array = 0.0,
        noise: Callable[[Array], Array] | None = None,
    ) -> Integral:
        """Integrate.

        Parameters
        ----------
        integrand : callable
            The function.
        breaks : sequence of arrays
            Points of each law at which it jumps or has a kink.
        floor : array
            A size that the result will be added to, so that errors far below it do not matter.
        noise : callable, optional
            Gives the rounding error of the function's values, if that is more than a few ulps.
        """
        first, last = self._reach(integrand)
        outer = self._beyond(integrand, first, False), self._beyond(integrand, last, True)
        start = first - self.law._is_discrete
        points = np.column_stack([self.ladder, start, np.zeros(self.count), *breaks])
        points = np.floor(points) if self.law._is_discrete else points
        panels = Panels.between(points.clip(start[:, None], last[:, None]))
        anchors = np.column_stack([self.ends, self.median, np.zeros(self.count)])

        value, size, error = np.zeros((3, self.count))
        for count in range(_MOST_ROUNDS):
            if not panels.owner.size:
                break
            means, sizes, errors, can_split = self._estimates(integrand, panels, noise)
            # Beside a pole the estimates may be far too great, so only their sure part sets the tolerance.
            least_size = floor + size + self._totals(panels, np.fmax(sizes - errors, 0))
            splits = (errors > _PANEL_TOLERANCE * least_size[panels.owner]) & can_split
            splits &= (self._totals(panels, splits) < _MOST_PANELS)[panels.owner] & (count + 1 < _MOST_ROUNDS)
            for total, terms in (value, means), (size, sizes), (error, errors):
                total += self._totals(panels, np.where(splits, 0, terms))
            panels = panels.subset(splits).halves(anchors, self.law._is_discrete, count)
        for edge, rest, doubt in outer:
            # What has faded this far is taken to have ended, however it moves there.
            matters = ~(abs(edge) <= 1e-16 * (floor + size)) | np.isinf(rest)
            value, size = (value + np.where(matters, rest, 0)), size + np.where(matters, abs(rest), 0)
            error += np.where(matters, doubt, 0)
        is_unresolved = np.isfinite(value) & ~(error <= ACCURACY * (floor + size))
        is_invalid = np.isnan(self.median)
        return Integral(
            np.where(is_unresolved | is_invalid, np.nan, value), size, is_unresolved & ~is_invalid
        )

    def _far_rungs(self, median: Array, depths: Array, upper: bool) -> Array:
        """Return rough quantiles, taking a tail for its density times its distance from the middle or end."""
        sign = 1 if upper else -1

        def excess(
            outwards: Array, law: FlatLaw, depth: Array, median: Array, end: Array
        ) -> tuple[Array, float]:
            x = sign * (np.floor(outwards) if law._is_discrete else outwards)
            height, width = (
                law._density(x).log(),
                np.minimum(abs(x - median), abs(end - x)) + law._is_discrete,
            )
            # Short of where a density that is not given by its logarithm would underflow.
            return np.where((height + np.log(width) > -depth) & (height > -650), -1.0, 1.0), np.nan

        own = (self.law, median, self.ends[:, int(upper)], self._exact_range[upper])
        law, median, end, start = taken(own, np.repeat(self._indices, depths.size))
        given = law, np.tile(depths, self.count), median, end
        found = sign * solver.root(excess, given, sign * start, sign * start, sign * end)
        return (np.rint(found) if law._is_discrete else found).reshape(self.count, -1)

    def _totals(self, panels: Panels, terms: Array) -> Array:
        return np.bincount(panels.owner, terms, self.count)

    def _estimates(self, integrand: Integrand, panels: Panels, noise: Any) -> tuple[Array, ...]:
        """Return each panel's part of the mean and of the size, its error, and whether it can be split."""
        results = np.empty((4, panels.owner.size))
        # Each slice has about as many panels of every law, since `expect` must pad them to a rectangle.
        slices = ranks_within(panels.owner) // max(_PANELS_AT_ONCE // self.count, 1)
        for number in range(slices.max() + 1):
            chosen = np.flatnonzero(slices == number)
            results[:, chosen] = self._estimate(integrand, panels.subset(chosen), noise)
        return *results[:3], results[3] != 0

    def _estimate(self, integrand: Integrand, panels: Panels, noise: Any) -> tuple[Array, ...]:
        nodes = Nodes(panels, self.law._is_discrete)
        heights = log_densities(self.law, panels.owner, nodes.x)
        heights = np.where(heights < np.inf, heights, -np.inf)
        top = heights.max(axis=1)
        weights = np.where(top[:, None] > -np.inf, np.exp(heights - top[:, None]), 1)
        values = integrand(panels.owner, nodes.x)
        # In a gap of the support, the function need not even be defined.
        values = np.where(weights > 0, values, np.take_along_axis(values, weights.argmax(axis=1)[:, None], 1))

        total, total_error = nodes.mean(weights)
        found = top + np.log((panels.high - panels.low) * abs(total))
        first, last = taken(self._exact_range, panels.owner)
        is_known = ((panels.high >= first) & (panels.low < last)) | (not self.law._is_host_only)
        known = (taken(self.law, panels.owner), panels.low, panels.high)
        log_mass = patched(found, is_known, lambda law, x0, x1: law._interval(x0, x1).log(), *known)
        mean = (nodes.mean(weights * values)[0] / total).clip(values.min(axis=1), values.max(axis=1))
        deviations = values - mean[:, None]
        spread = abs(deviations).max(axis=1)
        missed = abs(np.expm1(found - log_mass))
        error = np.fmin(nodes.mean(weights * deviations)[1] / abs(total) + spread * missed, spread)
        error = np.where(
            nodes.is_rough,
            spread if self.law._is_discrete else np.fmin(error + spread * nodes.blur, spread),
            error,
        )
        error += np.where(is_known, 0, abs(mean * total_error / total))
        if noise:
            error = np.maximum(error - noise(abs(values).max(axis=1)), 0)
        is_finite = np.isfinite(values).all(axis=1)
        mean, error = np.where(is_finite, mean, values.sum(axis=1)), np.where(is_finite, error, 0)
        size = np.maximum(abs(mean), nodes.mean(weights * abs(values))[0] / total * ~nodes.is_rough)
        mass = np.exp(log_mass)
        return *(np.where(mass == 0, 0, mass * x) for x in (mean, size, error)), nodes.can_split

    def _reach(self, integrand: Integrand) -> tuple[Array, Array]:
        """Return the outermost rungs of the ladder, or the last before the function overflows."""
        sizes, ends = abs(integrand(self._indices, self.ladder)), []
        for outwards in slice(_DEPTHS.size, None, -1), slice(_DEPTHS.size, None):
            rungs, own = self.ladder[:, outwards], sizes[:, outwards]
            # An infinity that follows a moderate value is the function's own.
            overflows = np.isinf(own[:, 1:]) & (own[:, :-1] > 1e100) & np.isfinite(own[:, :-1])
            ends.append(rungs[self._indices, np.where(overflows.any(axis=1), overflows.argmax(axis=1), -1)])
        return ends[0], ends[1]

    def _beyond(self, integrand: Integrand, edge: Array, upper: bool) -> tuple[Array, Array, Array]:
        """Return the tail past an edge times the function there, the tail's integral, and its error."""
        end = self.ends[:, int(upper)]
        gap, reach = abs(end - edge), abs(edge - self.median)
        # Three points, at distances from the end or from the middle that are in geometric progression.
        is_near_end = (gap <= reach / 8) | (gap <= np.maximum(4 * grain(end), _LEAST_GAP))
        growing = np.maximum(abs(self.median - end) ** 0.25 / gap**0.25, 2)
        shrinking = np.minimum(np.maximum(self.spread, reach * 1e-300) ** 0.25 / reach**0.25, 0.5)
        origin, ratio = np.where(is_near_end, (end, growing), (self.median, shrinking))
        x = origin[:, None] + (edge - origin)[:, None] * ratio[:, None] ** np.arange(3)
        x = np.where(np.isnan(x), edge[:, None], np.rint(x) if self.law._is_discrete else x)
        x[:, 0] = edge
        cuts = x - (self.law._is_discrete and not upper)
        depth = -at_nodes(lambda law, x: law._side(x, upper).log(), (self.law,), self._indices, cuts)
        values = integrand(self._indices, x)
        at_edge, rest, doubt = remainder(values, depth)
        # Nothing can be said of a law that lies mostly beyond the doubles.
        return at_edge, rest, np.where((abs(x[:, 1]) >= FARTHEST / 2) & (at_edge != 0), np.inf, doubt)
