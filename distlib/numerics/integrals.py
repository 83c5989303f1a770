"""Each summary as an integral. All take flat laws, and give the values and where they are unresolved."""

from collections.abc import Callable
from typing import Any

import numpy as np

from distlib.core.arrays import Array
from distlib.flat.arrays import patched
from distlib.flat.law import FlatLaw
from distlib.flat.scaled import Scaled, Tail
from distlib.numerics import circle, probing, remainder
from distlib.numerics.divergence import divergence
from distlib.numerics.ladder import Ladder
from distlib.numerics.mode import mode
from distlib.numerics.panels import Integrand, at_nodes, grain, ranks_within
from distlib.numerics.quadrature import Integral, mean_of

# summaries.py finds each summary here by its name.
__all__ = ["Ladder", "divergence", "mode"]

Result = tuple[Array, Array]


def expect(law: FlatLaw, function: Callable[[Array], Array], points: Array) -> Result:
    """Return the mean of a function that takes a column of points for each law, and may jump at some."""
    total = np.zeros((3, count := points.shape[1]))

    def integrand(owner: Array, x: Array) -> Array:
        rank = ranks_within(owner)
        padded = np.tile(laws.median, (rank.max(initial=0) + 1, x.shape[1], 1))
        padded[rank, :, owner] = x
        return function(padded.reshape(-1, count)).reshape(padded.shape)[rank, :, owner]

    breaks, components = [points.T], law._components()
    if len(components) > 1 and not law._is_discrete:
        # A feature may hold enough of the whole to matter, and too little of a component to be found there.
        laws = Ladder(law, count)
        breaks.append(probing.breaks(laws, integrand, *remainder.reach(laws, integrand)))
    for share, part in components:
        if np.any(share != 0):
            laws = Ladder(part, count)
            own = mean_of(laws, integrand, breaks, is_unknown=True)
            total += np.where(share == 0, 0, share * np.array(own))
    return Integral(*total).judged()


def limited_mean(laws: Ladder, limit: Array) -> Result:
    """Integrate about the lesser of the limit and the median, so that a narrow law keeps its digits."""
    centre = np.minimum(limit, laws.median)
    above = laws.law._side(limit, True)
    capped = np.where(above.is_zero(), 0, above.times(Scaled(limit - centre)).value())
    value, is_unresolved = _resolved(
        laws,
        lambda owner, x: np.where(x <= limit[owner, None], x - centre[owner, None], 0),
        [limit],
        abs(centre) + capped,
    )
    # A limit beyond the last panel looks like none.
    is_unresolved |= (value == np.inf) & (limit < np.inf)
    is_below = limit <= laws.ends[:, 0]
    value = np.where(is_unresolved, np.nan, centre + (value + capped))
    return np.where(is_below, limit, value), is_unresolved & ~is_below


def expected_shortfall(laws: Ladder, level: Array) -> Result:
    """Integrate above the quantile, and add the share of an atom there that lies above the level."""
    tail = Tail.of_probability(level, False)
    ends = np.where(level == 0, *laws.ends.T) + 0 * level
    quantile = patched(ends, (level > 0) & (level < 1), lambda law, x: law._quantile(x), laws.law, tail)
    centre = np.maximum(quantile, laws.median)
    value, is_unresolved = _resolved(
        laws,
        lambda owner, x: np.where(x > quantile[owner, None], x - centre[owner, None], 0),
        [quantile],
        abs(centre) * (1 - level),
    )
    # Beside a pole, a continuous law's quantile may be rounded past much of its mass too.
    atom = laws.law._side(quantile, False).value() - level
    value += np.where(np.isfinite(quantile), (quantile - centre) * atom, 0)
    is_end = (level == 1) | ~(quantile < np.inf)
    return np.where(is_end, quantile, centre + value / (1 - level)), is_unresolved & ~is_end


def crps(laws: Ladder, y: Array) -> Result:
    """Integrate twice the distance from y times the tail beyond each point, which is never negative.

    That is the mean of the quantile score over all levels, and so holds for atoms, and without a mean.
    """
    is_finite = np.isfinite(y)
    value, is_unresolved = _against_ranks(laws, np.where(is_finite, y, laws.median), 0, 1)
    # The ranks within a few doubles count where y is close to a narrow law, or on one of two heavy poles.
    is_unresolved |= _unless_narrow(laws, value, is_unresolved)[1] & (value < 1e11 * grain(laws.median))
    is_outside = (y <= laws.rungs[:, 0]) | (y >= laws.rungs[:, -1])
    is_unresolved |= is_outside & (np.minimum(_pole_mass(laws, False), _pole_mass(laws, True)) > 0.2)
    value = np.where(is_unresolved, np.nan, value)
    return np.where(is_finite, value, abs(y) + 0 * laws.median), is_unresolved & is_finite


def half_difference(laws: Ladder) -> Result:
    """Return half the mean distance between two draws, which is twice the covariance of X with its rank."""
    return _unless_narrow(laws, *_against_ranks(laws, laws.median, 1, -1))


def _pole_mass(laws: Ladder, upper: bool) -> Array:
    """Return what a continuous law has between its last rung and a finite end."""
    beyond = laws.law._side(laws.rungs[:, -upper], upper).value()
    return np.where(np.isfinite(laws.ends[:, int(upper)]) & (not laws.law._is_discrete), beyond, 0)


def _against_ranks(laws: Ladder, centre: Array, constant: int, slope: int) -> Result:
    """Return the mean of the distance from a centre times ``constant + 2 * slope * tail``.

    The tail is the one that faces away from the centre.
    """
    law = laws.law
    has_atoms = law._is_discrete or bool(law._atoms())
    # Beside a pole, much of the mass may lie within one double, where no node sees its ranks. The weight's
    # own mean is known, so the distance is then measured from that of the end.
    reaches, known = [], 0.0
    for upper in (False, True):
        end, tail = laws.ends[:, int(upper)], law._side(centre, upper).value()
        reaches.append(np.where(_pole_mass(laws, upper) > 0.01, abs(end - centre), 0))
        known = known + reaches[-1] * tail * (constant + slope * tail)

    def term(law: Any, centre: Array, low_reach: Array, high_reach: Array, x: Array) -> Array:
        is_upper = x > centre
        tail = law._side(x, is_upper).value()
        if has_atoms:
            # An atom's levels are all its own, so its rank is their middle.
            tail = tail + np.where(is_upper, 0.5, -0.5) * law.probability(x)
        return (abs(x - centre) - np.where(is_upper, high_reach, low_reach)) * (constant + 2 * slope * tail)

    value, is_unresolved = _resolved(
        laws, lambda owner, x: at_nodes(term, (law, centre, *reaches), owner, x), [centre, laws.median], known
    )
    return known + value, is_unresolved


def entropy(laws: Ladder) -> Result:
    """Return the mean of the negative log density."""
    law = laws.law

    def log_density(law: FlatLaw, x: Array) -> Array:
        # A user's own member knows nothing of where its formula underflows.
        return law._likelihood(x).log() if law._is_host_only else law.log_density(x)

    # The panels leave out a probability of 1e-300.
    floor = 1e-280 if law._is_discrete else 1.0
    # A count with nearly all the mass needs its own panel, or its rounding error would swamp the rest.
    breaks = (
        [laws.median] if law._is_discrete else [circle.echoes(laws, laws, law._turn)] if law._turn else []
    )
    # One component's nodes must not fall on another's atoms.
    breaks += [laws.atoms()] if law._is_mixed else []
    value, is_unresolved = _resolved(
        laws, lambda owner, x: -at_nodes(log_density, (law,), owner, x), breaks, floor
    )
    return _unless_narrow(laws, value, is_unresolved)


def mean(laws: Ladder) -> Result:
    """Return the mean."""
    offset, is_unresolved = _resolved(
        laws, lambda owner, x: x - laws.median[owner, None], [], abs(laws.median)
    )
    return laws.median + offset, is_unresolved


def variance(laws: Ladder) -> Result:
    """Return the variance."""
    moments = _Moments(laws)
    return moments.result(moments.second * moments.unit * moments.unit)


def standard_deviation(laws: Ladder) -> Result:
    """Return the standard deviation."""
    moments = _Moments(laws)
    return moments.result(np.sqrt(moments.second) * moments.unit)


def skewness(laws: Ladder) -> Result:
    """Return the skewness."""
    moments = _Moments(laws)
    return moments.result(moments.central(3) / moments.second / np.sqrt(moments.second))


def excess_kurtosis(laws: Ladder) -> Result:
    """Return the excess kurtosis."""
    moments = _Moments(laws)
    return moments.result(moments.central(4) / moments.second / moments.second - 3)


class _Moments:
    """Central moments, in units of the mean distance from the median.

    The mean is kept as an offset from the median, since their sum would be rounded far more coarsely than a
    narrow law allows.
    """

    def __init__(self, laws: Ladder) -> None:
        self._laws = laws
        first = mean_of(laws, lambda owner, x: x - laws.median[owner, None])
        (self._offset, self._is_unresolved), size = first.judged(), first.size
        self.unit = np.maximum(np.where(np.isfinite(size), size, 1), 1 if laws.law._is_discrete else 1e-320)
        self.second = np.where(np.isinf(self._offset), np.inf, self.central(2))

    def central(self, order: int) -> Array:
        def power(owner: Array, x: Array) -> Array:
            distance = (x - self._laws.median[owner, None]) - self._offset[owner, None]
            return (distance / self.unit[owner, None]) ** order

        value, is_unresolved = mean_of(self._laws, power).judged()
        self._is_unresolved = self._is_unresolved | (is_unresolved & np.isfinite(getattr(self, "second", 0)))
        return value

    def result(self, value: Array) -> Result:
        return _unless_narrow(self._laws, value, self._is_unresolved)


def _resolved(laws: Ladder, integrand: Integrand, breaks: list[Array], floor: Array) -> Result:
    return mean_of(laws, integrand, breaks, floor).judged(floor)


def _unless_narrow(laws: Ladder, value: Array, is_unresolved: Array) -> Result:
    """Mark the laws that lie within so few doubles that none of their shape can be seen."""
    step = grain(laws.median)
    is_narrow = (laws.rungs[:, -1] - laws.rungs[:, 0] < 256 * step) & (step > laws.law._is_discrete)
    is_narrow &= not laws.law._is_mixed
    return np.where(is_narrow, np.nan, value), is_unresolved | is_narrow
