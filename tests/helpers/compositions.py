"""Random compositions of laws with gaps and spikes, each beside a plain account of itself by SciPy."""

import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import stats

from distlib.distributions import CategoricalDistribution, EmpiricalDistribution, MixtureDistribution
from tests.helpers.derived import Laws

laws = Laws()
COUNTS = np.arange(-6000, 6001)
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(24)


class Counted(NamedTuple):
    """A discrete law, and its mass at each of `COUNTS`."""

    law: object
    p: np.ndarray


class Smooth(NamedTuple):
    """A continuous law, its density, and cuts between which that is smooth and outside which it is nil."""

    law: object
    pdf: Callable
    cuts: np.ndarray

    def integral(self, f, *cuts):
        """Integrate f times the density, by Gauss's rule on each interval."""
        edges = np.unique(np.concatenate([self.cuts, np.clip(cuts, self.cuts.min(), self.cuts.max())]))
        half = np.diff(edges)[:, None] / 2
        x = (edges[:-1, None] + half * (1 + _NODES)).ravel()
        mass = self.pdf(x) * (half * _WEIGHTS).ravel()
        return mass[mass > 0] @ f(x[mass > 0])


class Spotted(NamedTuple):
    """A law with atoms, their places and masses, and the rest of it, whose `law` is None."""

    law: object
    atoms: np.ndarray
    masses: np.ndarray
    rest: Smooth

    def integral(self, f, *cuts):
        return self.masses @ f(self.atoms) + self.rest.integral(f, *cuts)

    def then(self, law, atoms, masses, pdf, cuts):
        atoms, places = np.unique(atoms, return_inverse=True)
        masses = np.bincount(places, masses)
        return Spotted(law, atoms[masses > 0], masses[masses > 0], Smooth(None, pdf, np.unique(cuts)))


def counted(rng, depth):
    if depth == 0:
        start, kind = int(rng.choice([0, rng.integers(1000)])), rng.integers(4)
        if kind == 0:
            return Counted(laws.Poisson(start + 0.7), stats.poisson(start + 0.7).pmf(COUNTS))
        if kind == 1:
            end = start + rng.integers(400)
            return Counted(laws.UniformDiscrete(start, end), stats.randint(start, end + 1).pmf(COUNTS))
        values = rng.integers(0, rng.choice([20, 1000]), rng.integers(2, 60))
        p = np.bincount(values - COUNTS[0], minlength=COUNTS.size) / values.size
        if kind == 2:
            return Counted(CategoricalDistribution(weights=np.bincount(values)), p)
        both = MixtureDistribution(None, [EmpiricalDistribution(values=values), laws.Bernoulli(0.5)], [9, 1])
        return Counted(both, 0.9 * p + 0.1 * stats.bernoulli(0.5).pmf(COUNTS))
    law, p = counted(rng, depth - 1)
    match rng.integers(9):
        case 0:
            shift = int(rng.integers(-300, 300))
            return Counted(shift - law, np.roll(p[::-1], shift))
        case 1:
            low, high = COUNTS[np.searchsorted(p.cumsum(), np.sort(rng.uniform(0.01, 0.99, 2)))] + [-3, 3]
            kept = p * (low <= COUNTS) * (high >= COUNTS)
            return Counted(law.truncate(low, high), kept / kept.sum())
        case 2:
            return Counted(law.zero_inflated(0.25), 0.75 * p + 0.25 * (COUNTS == 0))
        case 3:
            return Counted(law.order_statistic(2, 2), p * (2 * p.cumsum() - p))
        case 4:
            low, high = COUNTS[np.searchsorted(p.cumsum(), np.sort(rng.uniform(0.01, 0.99, 2)))]
            return Counted(law.clip(low, high), np.bincount(COUNTS.clip(low, high) - COUNTS[0], p, p.size))
        case 5:
            other = counted(rng, 0)
            return Counted(law - other.law, _added(p, other.p[::-1]))
        case 6:
            # One or two terms, so that the sum stays within the counts.
            return Counted(law.compound(laws.Bernoulli(0.25) + 1), 0.75 * p + 0.25 * _added(p, p))
    other, weight = counted(rng, depth - 1), 10 ** rng.uniform(-5, 0)
    return Counted(
        MixtureDistribution(None, [law, other.law], [1, weight]), (p + weight * other.p) / (1 + weight)
    )


def _added(p, q):
    live = np.flatnonzero(q)
    return np.roll(np.convolve(p, q[live[0] : live[-1] + 1])[: p.size], COUNTS[live[0]])


def smooth(rng, depth):
    if depth == 0:
        centre, width = rng.choice([1, 100]) * rng.normal(), 10 ** rng.uniform(-3, 1)
        if rng.random() < 0.5:
            ends = np.array([centre, centre + width])
            return Smooth(laws.Uniform(*ends), stats.uniform(centre, np.ptp(ends)).pdf, np.linspace(*ends, 5))
        return Smooth(
            laws.Normal(centre, width),
            stats.norm(centre, width).pdf,
            centre + width * np.linspace(-14, 14, 113),
        )
    law, pdf, cuts = inner = smooth(rng, depth - 1)
    match rng.integers(6):
        case 0:
            shift, scale = rng.normal(0, 10), rng.choice([-1, 1]) * 10 ** rng.uniform(-1, 1)
            return Smooth(
                shift + scale * law, lambda x: pdf((x - shift) / scale) / abs(scale), shift + scale * cuts
            )
        case 1:
            edges = np.unique(cuts)
            middles = (edges[1:] + edges[:-1]) / 2
            mass = (pdf(middles) * np.diff(edges)).cumsum()
            first, last = np.searchsorted(mass, np.sort(rng.uniform(0.01, 0.99, 2)) * mass[-1])
            low, high = middles[max(first - 1, 0)] - 1e-4, middles[min(last + 1, middles.size - 1)] + 1e-4
            total = inner.integral(lambda x: (x > low) & (x < high), low, high)
            return Smooth(
                law.truncate(low, high),
                lambda x: pdf(x) * (x > low) * (x < high) / total,
                cuts.clip(low, high),
            )
        case 2:
            unit = abs(cuts).max() / 2

            def of_exp(y):
                with np.errstate(invalid="ignore", divide="ignore"):
                    return np.where(y > 0, pdf(unit * np.log(y)) * unit / y, 0)

            # Far beyond the cuts, a second exponential would make the moments diverge.
            bounded = law.truncate(high=cuts.max() + 1) if "exp" in repr(law) else law
            return Smooth((bounded / unit).exp(), of_exp, np.exp(cuts / unit))
    parts = [inner, *(smooth(rng, rng.integers(depth)) for _ in range(rng.integers(1, 4)))]
    weights = 10 ** rng.uniform(rng.choice([-5, -1]), 0, len(parts))
    return mixed(parts, weights / weights.sum())


def mixed(parts, weights):
    return Smooth(
        MixtureDistribution(None, [part.law for part in parts], weights),
        lambda x: sum(weight * part.pdf(x) for weight, part in zip(weights, parts, strict=True)),
        functools.reduce(np.union1d, (part.cuts for part in parts)),
    )


def spotted(rng, depth):
    if depth == 0:
        law, pdf, cuts = smooth(rng, rng.integers(2))
        case = Spotted(law, np.empty(0), np.empty(0), Smooth(None, pdf, cuts))
    else:
        case = spotted(rng, depth - 1)
    law, atoms, masses, (_, pdf, cuts) = case
    low, high = law.ppf(np.sort(rng.uniform(0.02, 0.98, 2)))
    # A bound that is not a rounded atom.
    low, high = low - 1e-5, high + 1e-5

    def within(x):
        return (x >= low) & (x <= high)

    match rng.integers(8 if depth else 3):
        case 0:
            ends = case.integral(lambda x: x < low, low), case.integral(lambda x: x > high, high)
            held = np.append(atoms, [low, high]), np.append(masses * within(atoms), ends)
            return case.then(law.clip(low, high), *held, lambda x: pdf(x) * within(x), cuts.clip(low, high))
        case 1:
            held = np.append(atoms, 0), np.append(0.7 * masses, 0.3)
            return case.then(law.zero_inflated(0.3), *held, lambda x: 0.7 * pdf(x), cuts)
        case 2:
            held = (
                np.append(atoms, np.arange(6)),
                np.append(masses, stats.binom(5, 0.4).pmf(np.arange(6))) / 2,
            )
            return case.then(
                MixtureDistribution(None, [law, laws.Binomial(5, 0.4)]), *held, lambda x: pdf(x) / 2, cuts
            )
        case 3:
            shift, scale = rng.normal(0, 10), rng.choice([-1, 1]) * 10 ** rng.uniform(-1, 1)
            moved = shift + scale * law, shift + scale * atoms, masses
            return case.then(*moved, lambda x: pdf((x - shift) / scale) / abs(scale), shift + scale * cuts)
        case 4:
            total = case.integral(within, low, high)
            kept = law.truncate(low, high), atoms, masses * within(atoms) / total
            return case.then(*kept, lambda x: pdf(x) * within(x) / total, cuts.clip(low, high))
        case 5:
            steps = rng.normal(size=3)
            added = (
                law + EmpiricalDistribution(values=steps),
                np.add.outer(atoms, steps).ravel(),
                np.repeat(masses, 3) / 3,
            )
            return case.then(
                *added, lambda x: sum(pdf(x - step) for step in steps) / 3, np.add.outer(cuts, steps)
            )
        case 6:
            held = np.append(atoms, 0), np.append(0.6 * masses, 0.4)
            return case.then(law.compound(laws.Bernoulli(0.6)), *held, lambda x: 0.6 * pdf(x), cuts)
    # The greater of two draws.
    below = np.vectorize(lambda y: case.integral(lambda x: x <= y, y), otypes=[float])
    edges = np.union1d(cuts, atoms.clip(cuts[0], cuts[-1]))
    starts = below(edges)

    def cdf(x):
        start = (np.searchsorted(edges, x, "right") - 1).clip(0)
        half = (x - edges[start])[:, None] / 2
        nodes = edges[start, None] + half * (1 + _NODES)
        return starts[start] + (pdf(nodes.ravel()).reshape(nodes.shape) * half) @ _WEIGHTS

    greater = law.order_statistic(2, 2), atoms, masses * (2 * below(atoms) - masses)
    return case.then(*greater, lambda x: 2 * pdf(x) * cdf(x), edges)
