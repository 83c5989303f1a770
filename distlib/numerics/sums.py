"""Sums a function over every count, atom or double that holds any of a law's mass."""

import numpy as np

from distlib.core.arrays import Array
from distlib.flat.arrays import taken
from distlib.numerics.ladder import Ladder
from distlib.numerics.panels import LEAST_GRAINS, Integrand, Panels, log_densities

BLOCK = 2**13
"""An unknown function is summed over each panel of at most this many counts."""
# So from 2**25 to 2**26 counts are summed at most.
_MOST_BLOCKS = 2**13
_LEAST_MASS, _COUNTS_AT_ONCE = 2.0**-44, 2**17


def cut_into_blocks(laws: Ladder, panels: Panels, anchors: Array) -> Panels:
    """Halve a discrete law's panels, the heaviest first, until each is a block or there are too many."""
    done, mass, budget = [], masses(laws, panels), np.full(laws.count, float(_MOST_BLOCKS))
    while True:
        is_open = (mass > _LEAST_MASS) & ~panels.are_blocks(BLOCK) & panels.can_split(True)
        is_open &= budget[panels.owner] > 0
        done.append(panels.subset(~is_open))
        if not is_open.any():
            return Panels.joined(done)
        panels, mass, least = panels.subset(is_open), mass[is_open], np.zeros(laws.count)
        np.maximum.at(least, panels.owner, mass / 4)
        splits = mass >= least[panels.owner]
        budget -= np.bincount(panels.owner, splits, laws.count)
        halves = panels.subset(splits).halves(anchors, True, 0)
        panels = Panels(*map(np.concatenate, zip(panels.subset(~splits), halves, strict=True)))
        mass = np.concatenate([mass[~splits], masses(laws, halves)])


def masses(laws: Ladder, panels: Panels) -> Array:
    """Return each panel's probability, or 0 where it is slight and would be slow to have."""
    first, last = taken(laws.exact_range, panels.owner)
    low, high = (x.clip(first - laws.law._is_discrete, last) for x in panels[1:])
    return taken(laws.law, panels.owner)._interval(low, high).value()


def summed(laws: Ladder, integrand: Integrand, panels: Panels) -> Array:
    """Return each law's sum over every count of its panels, of the function and of its size."""
    lengths = (panels.high - panels.low).astype(int)
    ends, totals = lengths.cumsum(), np.bincount(panels.owner, lengths, laws.count).astype(int)
    firsts, step = totals.cumsum() - totals, max(_COUNTS_AT_ONCE // laws.count, 16)
    sums = np.zeros((2, lengths.size))
    # Each step has as many counts of every law, since `expect` must pad them to a rectangle.
    for start in range(0, totals.max(), step):
        owner, ranks = np.nonzero(np.arange(start, start + step) < totals[:, None])
        places = firsts[owner] + start + ranks
        panel = np.searchsorted(ends, places, "right")
        x = panels.high[panel] + (places + 1 - ends[panel])
        for total, values in zip(sums, terms(laws, integrand, owner, x), strict=True):
            np.add.at(total, panel, values)
    return np.array([np.bincount(panels.owner, total, laws.count) for total in sums])


def over_atoms(laws: Ladder, integrand: Integrand) -> Array:
    """Return what `summed` does, over the atoms of tables and mixed laws, which need not be whole."""
    atoms = laws.distinct_atoms() if laws.law._is_mixed else laws.atoms()
    owner, places = np.nonzero(np.isfinite(atoms))
    both = terms(laws, integrand, owner, atoms[owner, places])
    return np.array([np.bincount(owner, values, laws.count) for values in both])


def over_doubles(laws: Ladder, integrand: Integrand, panels: Panels) -> tuple[Array, Array]:
    """Return the integral over each of a continuous law's narrowest panels, and its error.

    The function is asked at each double, so a jump is placed as well as it can be, and counts as no error.
    """
    owner, low, high = panels
    x = low[:, None] + (high - low)[:, None] * np.linspace(0, 1, 4 * LEAST_GRAINS + 1)
    values, heights = integrand(owner, x), log_densities(laws.law, owner, x.clip(*_within(low, high)))
    weights, steps = np.exp(heights - heights.max(axis=1, keepdims=True)), np.diff(x)
    total, mass = (((y[:, 1:] + y[:, :-1]) * steps).sum(axis=1) for y in (weights * values, weights))
    # The error is that of the trapezoid rule, from any tilt and bend that go on all along the panel.
    tilt = np.ptp(heights, axis=1) * np.ptp(values, axis=1)
    bend = np.median(abs(np.diff(values[:, ::64], 2)), axis=1) * 256
    probability = taken(laws.law, owner)._interval(low, high).value()
    return probability * total / mass, probability * (tilt + bend) / (4 * panels.grains(False) ** 2)


def _within(low: Array, high: Array) -> tuple[Array, Array]:
    """Return columns of the doubles next inside the ends, at which a density may jump."""
    return np.nextafter(low, high)[:, None], np.nextafter(high, low)[:, None]


def terms(laws: Ladder, integrand: Integrand, owner: Array, x: Array) -> tuple[Array, Array]:
    """Return the mass times the function, and times its size. It is asked only where there is mass."""
    density = taken(laws.law, owner)._mass(x)
    # A user's formula may overflow where the mass is as good as zero.
    is_live = np.isfinite(density.log())
    values = integrand(owner, np.where(is_live, x, laws.median[owner])[:, None])[:, 0]
    products = np.where(is_live, np.where(np.isinf(values), values, density.value() * values), 0)
    return products, abs(products)
