"""The mean of a function under each of many laws, on the CPU.

Quantiles cut the support into panels, out to a probability of 1e-300, and so do the law's gaps and atoms. A
panel's mass is known exactly, so only the function's mean within it is integrated, and mass that the nodes
miss shows as an error. What lies beyond the last panel is extrapolated.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from distlib.core.arrays import Array
from distlib.flat.arrays import patched, taken
from distlib.flat.law import FlatLaw
from distlib.numerics import probing, remainder, sums
from distlib.numerics.ladder import DEPTHS, Ladder
from distlib.numerics.panels import (
    LEAST_GRAINS,
    NODES,
    Integrand,
    Nodes,
    Panels,
    grain,
    log_densities,
    ranks_within,
)

ACCURACY = 1e-9
"""Of the mean absolute value. A greater estimated error leaves the integral unresolved."""
# The estimate is that of a kink. A smooth panel's true error is a thousand times smaller.
_PANEL_TOLERANCE = 2e-12
_MOST_ROUNDS, _MOST_PANELS, _PANELS_AT_ONCE = 120, 2**14, 2**13
# The run of counts on which a function is tried for smoothness, where there are too many to sum.
_TRIAL = 2**16


class Integral(NamedTuple):
    """The means of a function and of its absolute value, and the error of the first."""

    value: Array
    size: Array
    error: Array

    def judged(self, floor: Array = 0.0) -> tuple[Array, Array]:
        """Return the value, and where it is NaN because its error is too great for its size and a floor."""
        is_unresolved = np.isfinite(self.value) & ~(self.error <= ACCURACY * (floor + self.size))
        return np.where(is_unresolved, np.nan, self.value), is_unresolved


def mean_of(
    laws: Ladder,
    integrand: Integrand,
    breaks: Sequence[Array] = (),
    floor: Array = 0.0,
    *,
    noise: Callable[[Array], Array] | None = None,
    is_unknown: bool = False,
) -> Integral:
    """Integrate or sum.

    Parameters
    ----------
    laws : Ladder
        The laws.
    integrand : callable
        The function.
    breaks : sequence of arrays
        Points of each law at which it jumps or has a kink, singly or in columns.
    floor : array
        A size that the result will be added to, so that errors far below it do not matter.
    noise : callable, optional
        Gives the rounding error of the function's values, if that is more than a few ulps.
    is_unknown : bool
        Whether it may have narrow features anywhere else, as a user's may.
    """
    if laws.law._is_mixed:
        return _with_atoms(laws, integrand, breaks, floor, noise=noise, is_unknown=is_unknown)
    if laws.law._is_table:
        value, size, error = np.vstack([sums.over_atoms(laws, integrand), np.zeros(laws.count)])
    else:
        first, last = remainder.reach(laws, integrand)
        if is_unknown and not laws.law._is_discrete:
            breaks = [*breaks, probing.breaks(laws, integrand, first, last)]
        panels, adaptive = (
            _first_panels(laws, first, last, breaks),
            _Adaptive(laws, integrand, noise, is_unknown),
        )
        is_summed = laws.law._is_discrete and is_unknown
        totals = (adaptive.by_counts if is_summed else adaptive.over)(panels, floor)
        if laws.law._is_discrete and laws.law._is_host_only and not is_summed:
            # A user's masses may be too jagged for panels.
            is_jagged = Integral(*totals).judged(floor)[1]
            again = adaptive.by_counts(panels.subset(is_jagged[panels.owner]), floor)
            totals = np.where(is_jagged, again, totals)
        value, size, error = totals
        for upper, edge in enumerate((first, last)):
            at_edge, rest, doubt = remainder.beyond(laws, integrand, edge, bool(upper), is_unknown)
            # What has faded this far is taken to have ended, however it moves there.
            matters = ~(abs(at_edge) <= 1e-16 * (floor + size)) | np.isinf(rest)
            value, size = (value + np.where(matters, rest, 0)), size + np.where(matters, abs(rest), 0)
            error = error + np.where(matters, doubt, 0)
    return Integral(np.where(np.isnan(laws.median), np.nan, value), size, error / _slack(laws.law))


def _slack(law: FlatLaw) -> float:
    """Return how many times the usual error is allowed. A sum's own functions are good to no more."""
    return 200.0 if law._is_approximate else 1.0


def _with_atoms(
    laws: Ladder, integrand: Integrand, breaks: Sequence[Array], floor: Array, **options: Any
) -> Integral:
    """Take a mixture's components one by one. Of any other law, sum the atoms and integrate between them."""
    total = np.zeros((3, laws.count))
    if (components := laws.law._components())[0][1] is not laws.law:
        for share, part in components:
            if np.any(share != 0):
                own = mean_of(Ladder(part, laws.count), integrand, breaks, floor, **options)
                total += np.where(share == 0, 0, share * np.array(own))
        return Integral(*total)
    total[:2] = sums.over_atoms(laws, integrand)
    # The atoms may have taken most of the rungs.
    cuts = [*breaks, laws.atoms(), laws.landmarks(DEPTHS[:10])]
    rest = mean_of(laws.between_atoms(), integrand, cuts, floor + np.nan_to_num(total[1]), **options)
    return Integral(*(total + np.array(rest)))


def _first_panels(laws: Ladder, first: Array, last: Array, breaks: Sequence[Array]) -> Panels:
    start = first - laws.law._is_discrete
    points = np.column_stack([laws.joints, laws.atoms(), *breaks])
    if laws.law._is_discrete:
        # Each such count has a panel of its own.
        points = np.column_stack([np.floor(points), np.floor(points) - 1])
    rungs = laws.rungs
    for joint in () if laws.law._is_discrete else laws.joints.T[..., None]:
        # The last doubles before a pole are extrapolated as one panel.
        rungs = np.where(abs(rungs - joint) < LEAST_GRAINS * grain(joint), joint, rungs)
    points = np.column_stack([rungs, start, last, np.zeros(laws.count), points])
    return Panels.between(points.clip(start[:, None], last[:, None]))


class _Adaptive:
    """Splits panels until they are resolved. Its public methods give the three members of an `Integral`."""

    def __init__(
        self, laws: Ladder, integrand: Integrand, noise: Callable[[Array], Array] | None, is_unknown: bool
    ) -> None:
        self._laws, self._law, self._integrand, self._noise = laws, laws.law, integrand, noise
        self._is_unknown = is_unknown
        self._anchors = np.column_stack([laws.ends, laws.median, np.zeros(laws.count), laws.joints])

    def over(self, panels: Panels, floor: Array) -> Array:
        """Integrate a function that shows all its features at the nodes."""
        totals, most = np.zeros((3, self._laws.count)), np.full(self._laws.count, 128.0)
        for count in range(_MOST_ROUNDS):
            if self._law._is_discrete and (are_few := panels.are_blocks(NODES)).any():
                totals[:2] += sums.summed(self._laws, self._integrand, panels.subset(are_few))
                panels = panels.subset(~are_few)
            if not panels.owner.size:
                break
            means, sizes, errors, hidden, missed = self._estimates(panels)
            # Beside a pole the estimates may be far too great, so only their sure share sets the tolerance.
            # An infinite one sets none, since another panel's may have the opposite sign.
            sure = np.nan_to_num(np.fmax(sizes - errors, 0), posinf=0)
            least_size = (floor + np.nan_to_num(totals[1], posinf=0) + self._totals(panels, sure))[
                panels.owner
            ]
            # The errors at many jumps add up.
            most = np.maximum(most, self._totals(panels, None))
            tolerance = _PANEL_TOLERANCE * _slack(self._law) * (128 / most)[panels.owner] * least_size
            # Where the nodes miss some mass, they cannot tell what the function does there.
            is_blind = (hidden > 1e-12) | (missed * sizes > tolerance)
            wanted, can_split = (
                errors > tolerance,
                panels.can_split(self._law._is_discrete),
            )
            if not self._law._is_discrete and (is_stuck := (wanted | is_blind) & ~can_split).any():
                self._mend(panels, np.flatnonzero(is_stuck), missed, means, sizes, errors)
            wanted = (wanted | is_blind) & can_split
            splits = wanted & (self._totals(panels, wanted) < _MOST_PANELS)[panels.owner]
            splits &= count + 1 < _MOST_ROUNDS
            errors = errors + np.where(wanted, hidden * least_size, 0)
            totals += [self._totals(panels, np.where(splits, 0, x)) for x in (means, sizes, errors)]
            panels = panels.subset(splits).halves(self._anchors, self._law._is_discrete, count)
        return totals

    def by_counts(self, panels: Panels, floor: Array) -> Array:
        """Sum any function over the counts that hold the mass, and integrate over any others."""
        laws = self._laws
        panels = sums.cut_into_blocks(laws, panels, self._anchors)
        is_summed = panels.are_blocks(sums.BLOCK)
        exact, rest = sums.summed(laws, self._integrand, panels.subset(is_summed)), panels.subset(~is_summed)
        totals = self.over(rest, floor + exact[1])
        totals[:2] += exact

        # Nodes would miss a function such as k % 1000 == 0, so the densest of the others are tried both ways.
        mass = sums.masses(laws, rest)
        unsummed = self._totals(rest, mass)
        order = np.lexsort((-mass / (rest.high - rest.low), rest.owner))
        owner, low, high = rest.subset(order[ranks_within(rest.owner[order]) == 0])
        trial = Panels(owner, low, np.minimum(high, low + _TRIAL))
        trial = trial.subset((unsummed[owner] > 1e-12) & trial.are_blocks(_TRIAL))
        if trial.owner.size:
            missed = abs(sums.summed(laws, self._integrand, trial)[0] - self.over(trial, 0.0)[0])
            totals[2] += np.where(
                missed > 0, missed / self._totals(trial, sums.masses(laws, trial)) * unsummed, 0
            )
        return totals

    def _totals(self, panels: Panels, terms: Array) -> Array:
        return np.bincount(panels.owner, terms, self._laws.count)

    def _mend(
        self, panels: Panels, stuck: Array, missed: Array, means: Array, sizes: Array, errors: Array
    ) -> None:
        """Improve the estimates of panels that are too narrow to split."""

        def keep_better(places: Array, mean: Array, error: Array) -> None:
            better = error < errors[places]
            for estimates, new in (means, mean), (sizes, abs(mean)), (errors, error):
                estimates[places[better]] = new[better]

        if (unseen := stuck[missed[stuck] > 0.999]).size:
            mean, is_found = remainder.sliver(self._law, self._integrand, panels.subset(unseen))
            errors[unseen[is_found]] = np.inf
            keep_better(unseen[is_found], mean[is_found], 0 * mean[is_found])
        if self._is_unknown:
            for some in np.array_split(stuck, stuck.size // 256 + 1):
                keep_better(some, *sums.over_doubles(self._laws, self._integrand, panels.subset(some)))
        # Beside a joint, the density may have a pole.
        owner, low, high = panels.subset(stuck)
        after, before = ((self._laws.joints[owner] == end[:, None]).any(axis=1) for end in (low, high))
        if (is_beside := after | before).any():
            joint, edge = np.where(after, (low, high), (high, low))[:, is_beside]
            keep_better(
                stuck[is_beside], *remainder.beside(self._law, self._integrand, owner[is_beside], joint, edge)
            )

    def _estimates(self, panels: Panels) -> Array:
        """Return each panel's share of the mean and of the size, its error, and the mass that it hides.

        That last is given both as it is, and as a share of the panel's.
        """
        results = np.empty((5, panels.owner.size))
        # Each slice has about as many panels of every law, since `expect` must pad them to a rectangle.
        slices = ranks_within(panels.owner) // max(_PANELS_AT_ONCE // self._laws.count, 1)
        order = np.argsort(slices, kind="stable")
        for chosen in np.split(order, np.bincount(slices).cumsum()[:-1]):
            results[:, chosen] = self._estimate(panels.subset(chosen))
        return results

    def _estimate(self, panels: Panels) -> tuple[Array, ...]:
        law, nodes = self._law, Nodes(panels, self._law._is_discrete)
        heights = log_densities(law, panels.owner, nodes.x)
        heights = np.where(heights < np.inf, heights, -np.inf)
        top = heights.max(axis=1)
        weights = np.where(top[:, None] > -np.inf, np.exp(heights - top[:, None]), 1)
        values = self._integrand(panels.owner, nodes.x)
        # In a gap of the support, the function need not even be defined.
        values = np.where(weights > 0, values, np.take_along_axis(values, weights.argmax(axis=1)[:, None], 1))
        values[(top[:, None] == -np.inf) & ~np.isfinite(values)] = 0

        total, total_error = nodes.mean(weights)
        found = top + np.log((panels.high - panels.low) * abs(total))
        first, last = taken(self._laws.exact_range, panels.owner)
        is_known = ((panels.high >= first) & (panels.low < last)) | (not law._is_host_only)
        known = (taken(law, panels.owner), panels.low, panels.high)
        log_mass = patched(found, is_known, lambda law, x0, x1: law._interval(x0, x1).log(), *known)
        mean = (nodes.mean(weights * values)[0] / total).clip(values.min(axis=1), values.max(axis=1))
        deviations = values - mean[:, None]
        spread = abs(deviations).max(axis=1)
        missed = abs(np.expm1(found - log_mass))
        error = np.fmin(nodes.mean(weights * deviations)[1] / abs(total) + spread * missed, spread)
        error = np.where(
            nodes.is_rough,
            spread if law._is_discrete else np.fmin(error + spread * nodes.blur, spread),
            error,
        )
        error += np.where(is_known, 0, abs(mean * total_error / total))
        if self._noise:
            error = np.maximum(error - self._noise(abs(values).max(axis=1)), 0)
        is_finite = np.isfinite(values).all(axis=1)
        mean, error = np.where(is_finite, mean, values.sum(axis=1)), np.where(is_finite, error, 0)
        size = np.maximum(abs(mean), nodes.mean(weights * abs(values))[0] / total * ~nodes.is_rough)
        # A family has no peak that its rungs do not show. A user's masses are themselves integrals.
        least_missed = 1e-8 if law._is_host_only else 1e-10 if law._mixture_depth else np.inf
        least_missed = 1e-5 if law._is_approximate else least_missed
        missed = np.where(missed > least_missed, np.minimum(missed, 1), 0)
        mass = np.exp(log_mass)
        return *(np.where(mass == 0, 0, mass * x) for x in (mean, size, error, missed)), missed
