"""The share of an expectation that lies where no panel can look: beyond the last, or between doubles."""

import numpy as np

from distlib.core.arrays import Array
from distlib.flat.arrays import taken
from distlib.flat.law import FlatLaw
from distlib.numerics.decay import decay
from distlib.numerics.ladder import DEPTHS, LEAST_GAP, Ladder
from distlib.numerics.panels import FARTHEST, Integrand, Panels, at_nodes, grain, log_densities

# Beside a pole, points this close together show the function's trend before its other terms take over.
_CLOSE = 16.0 ** np.arange(3)


def reach(laws: Ladder, integrand: Integrand) -> tuple[Array, Array]:
    """Return the outermost rungs of the ladder, or the last before the function's arithmetic breaks down."""
    sizes, ends = abs(integrand(laws.indices, laws.rungs)), []
    for upper, outwards in enumerate((slice(DEPTHS.size, None, -1), slice(DEPTHS.size, None))):
        rungs, own = laws.rungs[:, outwards], sizes[:, outwards]
        # An infinity that follows a moderate value is the function's own, unless it lies so far out that a
        # step such as 1 - exp(-x) will have rounded. A discrete law's last count is no such case.
        is_far = (DEPTHS > 24) & (np.isinf(laws.ends[:, upper, None]) | (not laws.law._is_discrete))
        overflows = np.isinf(own[:, 1:]) & (own[:, :-1] > 1e100)
        fails = (overflows | (is_far & ~np.isfinite(own[:, 1:]))) & np.isfinite(own[:, :-1])
        ends.append(rungs[laws.indices, np.where(fails.any(axis=1), fails.argmax(axis=1), -1)])
    return ends[0], ends[1]


def beyond(
    laws: Ladder, integrand: Integrand, edge: Array, upper: bool, is_unknown: bool
) -> tuple[Array, Array, Array]:
    """Return the tail past an edge times the function there, the tail's integral, and its error."""
    law, end = laws.law, laws.ends[:, int(upper)]
    gap, reach = abs(end - edge), abs(edge - laws.median)
    # Three points, at distances from the end or from the middle that are in geometric progression.
    is_near_end = (gap <= reach / 8) | (gap <= np.maximum(4 * grain(end), LEAST_GAP))
    growing = np.maximum(abs(laws.median - end) ** 0.25 / gap**0.25, 2)
    shrinking = np.minimum(np.maximum(laws.spread, reach * 1e-300) ** 0.25 / reach**0.25, 0.5)
    origin, ratio = np.where(is_near_end, (end, growing), (laws.median, shrinking))
    x = origin[:, None] + (edge - origin)[:, None] * ratio[:, None] ** np.arange(3)
    x = np.where(np.isnan(x), edge[:, None], np.rint(x) if law._is_discrete else x)
    x[:, 0] = edge
    cuts = x - (law._is_discrete and not upper)
    depth = -at_nodes(lambda law, x: law._side(x, upper).log(), (law,), laws.indices, cuts)
    values = integrand(laws.indices, x)
    if law._is_host_only:
        # A user's density may have rounded to zero, and a function of it then means nothing.
        is_dead = ~(log_densities(law, laws.indices, x) > -np.inf) & ~np.isfinite(values)
        values = np.where(is_dead.any(axis=1, keepdims=True), 0, values)
    at_edge, rest, doubt = _extrapolated(values, depth)
    is_vague = is_near_end & (growing > _CLOSE[1]) & np.isfinite(rest) & (doubt > 1e-16 * abs(rest))
    if not law._is_discrete and (owner := np.flatnonzero(is_vague & (depth[:, 0] < 100))).size:
        close, close_doubt = beside(law, integrand, owner, end[owner], edge[owner])
        rest[owner], doubt[owner] = np.where(
            close_doubt < doubt[owner], (close, close_doubt), (rest[owner], doubt[owner])
        )
    if np.any((index := law._tail_indices()[upper]) < np.inf):
        rest = np.where(np.isnan(hidden := _divergence(laws, integrand, index, upper)), rest, hidden)
    if is_unknown:
        rest = np.where(np.isnan(hidden := _outgrowth(laws, integrand, x, values, upper)), rest, hidden)
    # Nothing can be said of a law that lies mostly beyond the doubles.
    return at_edge, rest, np.where((abs(x[:, 1]) >= FARTHEST / 2) & (at_edge != 0), np.inf, doubt)


def beside(law: FlatLaw, integrand: Integrand, owner: Array, pole: Array, edge: Array) -> tuple[Array, Array]:
    """Return the integral over the few doubles between a pole and an edge, and its error."""

    def log_mass(law: FlatLaw, pole: Array, x: Array) -> Array:
        return law._interval(np.minimum(pole, x), np.maximum(pole, x)).log()

    x = pole[:, None] + (edge - pole)[:, None] * _CLOSE
    depth = -at_nodes(log_mass, (taken(law, owner), pole), np.arange(owner.size), x)
    return _extrapolated(integrand(owner, x), depth)[1:]


def sliver(law: FlatLaw, integrand: Integrand, panels: Panels) -> tuple[Array, Array]:
    """Return the integral over panels whose mass lies at none of their doubles, and where that could be had.

    The mass is then a neighbour's, whose end was rounded, and the function is what it is just over the edge.
    """
    owner, low, high = panels
    x = np.column_stack([low - 4 * grain(low), high + 4 * grain(high)])
    heights, mass = log_densities(law, owner, x), taken(law, owner)._interval(low, high)
    values = np.take_along_axis(integrand(owner, x), heights.argmax(axis=1)[:, None], 1)[:, 0]
    return mass.value() * values, np.isfinite(values) & (
        heights.max(axis=1) + np.log(high - low) > mass.log()
    )


def _divergence(laws: Ladder, integrand: Integrand, index: Array, upper: bool) -> Array:
    """Return an infinity where the function ends as a power whose mean diverges, and elsewhere NaN."""
    distances = np.where(upper, laws.spread, -laws.spread)[:, None] * [1e20, 1e40, 1e60]
    # A law whose index is infinite may have no support out there.
    x = np.where(np.reshape(index < np.inf, (-1, 1)), laws.median[:, None] + distances, laws.median[:, None])
    values = integrand(laws.indices, x)
    earlier, order = np.log(values[:, 1:] / values[:, :-1]).T / np.log(1e20)
    diverges = (order >= np.maximum(index, 1e-6)) & (order > earlier - 1e-6)
    return np.where(diverges, values[:, 2] * np.inf, np.nan)


def _outgrowth(laws: Ladder, integrand: Integrand, x: Array, values: Array, upper: bool) -> Array:
    """Return an infinity where the function ends as an exponential that outgrows the density, else NaN."""
    sign = np.full(laws.count, 1.0 if upper else -1.0)
    guess = np.log(values[:, 0] / values[:, 1]) / abs(x[:, 0] - x[:, 1])
    is_rising = (guess > 0) & np.isinf(laws.ends[:, int(upper)])
    if not is_rising.any():
        return sign * np.nan
    step = np.where(is_rising, np.ceil(100 / guess), 0)
    far = integrand(laws.indices, laws.median[:, None] + (sign * step)[:, None] * [1, 2, 3])
    earlier, growth = np.log(far[:, 1:] / far[:, :-1]).T
    is_exponential = (growth > 5) & (abs(growth / earlier - 1) < 0.05)
    if not is_exponential.any():
        return sign * np.nan
    return np.where(
        is_exponential & (decay(laws.law, sign)[0] < 0.9 * growth / step), far[:, 2] * np.inf, np.nan
    )


def _extrapolated(values: Array, depths: Array) -> tuple[Array, Array, Array]:
    """Extrapolate a function into a tail, as a constant, a logarithm or a power of it, whichever fits best.

    Parameters
    ----------
    values, depths : array
        The function, and the negative logarithm of the tail, at three points each, from the edge inwards.

    Returns
    -------
    at_edge, integral, error : array
        The first is the tail times the function at the edge. The integral is infinite if it diverges.
    """
    tail, span = np.exp(-depths[:, 0]), depths[:, 0] - depths[:, 1]
    at_edge = np.sign(values[:, 0]) * np.exp(np.log(abs(values[:, 0])) - depths[:, 0])
    at_edge = np.where(depths[:, 0] == np.inf, 0, at_edge)
    change, earlier_change = abs(np.diff(values)).T
    slope, earlier_slope = (np.diff(values) / np.diff(depths)).T
    growth, earlier_growth = (np.diff(np.log(abs(values))) / np.diff(depths)).T
    fall = 1 - growth

    # Each error is the next term of its model, from the difference between the two steps.
    integrals = np.array([at_edge, at_edge + tail * slope, at_edge / fall])
    errors = np.array(
        [
            np.where(4 * change <= earlier_change, tail * change, np.inf),
            np.where(
                abs(slope) <= 4 * abs(earlier_slope),
                tail * abs(slope - earlier_slope) * (1 + 2 / span),
                np.inf,
            ),
            np.where(
                fall > 1e-9,
                abs(at_edge * (growth - earlier_growth)) * (1 + 1 / (span * fall)) / fall**2,
                np.inf,
            ),
        ]
    )
    errors = np.where(errors >= 0, errors, np.inf)
    best = errors.argmin(axis=0), np.arange(len(values))

    # A growth that is slowing must stay too fast for a long way yet.
    slowing = np.maximum(earlier_growth - growth, 0) * np.maximum(2, 200 / span)
    diverges = (growth - 1 > slowing - 1e-9) & np.isfinite(growth) & (at_edge != 0)
    return (
        at_edge,
        np.where(diverges, at_edge * np.inf, integrals[best]),
        np.where(depths[:, 0] == np.inf, 0, errors[best]),
    )
