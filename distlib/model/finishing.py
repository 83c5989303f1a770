"""Turns a law's primitives into the doubles that its public functions give."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from distlib.core.arrays import Array
from distlib.flat.arrays import clipped, filled, patched, where
from distlib.flat.scaled import Scaled, Tail
from distlib.model import user_laws
from distlib.numerics import solver

if TYPE_CHECKING:
    from distlib.model.primitives import Primitives
    from distlib.model.univariate import UnivariateDistribution

_NOISE = 1e-12


def _finished_density(law: Primitives, x: Array, *, upper: bool, log: bool) -> Array:
    def between_atoms(law: Primitives, x: Array) -> Array:
        density = law._periodic_density(x)
        return density.log() if log else density.value()

    if law._is_discrete:
        return _finished_mass(law, law._periodic_density(x), x - 1, x, log)
    if not law._is_mixed:
        return between_atoms(law, x)
    mass = filled(law._mass(x), x)
    at_atoms = _finished_mass(law, mass, np.nextafter(x, -np.inf), x, log)
    return patched(at_atoms, mass.is_zero(), between_atoms, law, x)


def _finished_atom(law: Primitives, x: Array, *, upper: bool, log: bool) -> Array:
    return _finished_mass(law, filled(law._mass(x), x), np.nextafter(x, -np.inf), x, log)


def _finished_interval(law: Primitives, x0: Array, x1: Array, *, upper: bool, log: bool) -> Array:
    return _finished_mass(law, law._interval(x0, x1), x0, x1, log)


def _finished_mass(law: Primitives, mass: Scaled, x0: Array, x1: Array, log: bool) -> Array:
    def from_outside(law: Primitives, x0: Array, x1: Array) -> Array:
        return Tail(*law._side(x0, False).plus(law._side(x1, True))).probability(True, log)

    # Near one, what lies outside has more digits, and the logarithm needs them.
    result = mass.log() if log else mass.value()
    return patched(result, result > (-0.01 if log else 0.99), from_outside, law, x0, x1)


def _finished_tail(law: Primitives, x: Array, *, upper: bool, log: bool) -> Array:
    return law._tail(x).probability(upper, log)


def _finished_quantile(law: Primitives, q: Array, *, upper: bool, log: bool) -> Array:
    def is_reached(x: Array, law: UnivariateDistribution, q: Array) -> Array:
        tail = (law.logsf if log else law.sf)(x) if upper else (law.logcdf if log else law.cdf)(x)
        return tail <= q if upper else tail >= q

    def earlier(law: UnivariateDistribution, x: Array, start: Array, q: Array) -> Array:
        return where(is_reached(np.nextafter(start, np.inf), law, q), start, x)

    def if_reached(law: UnivariateDistribution, x: Array, atom: Array, q: Array) -> Array:
        return where(is_reached(atom, law, q), atom, x)

    def inside(law: Primitives, level: Tail, q: Array) -> Array:
        x, (low, high) = law._quantile(level), law._support()
        if not law._is_discrete:
            x = clipped(x, low, high)
            x = (
                _before_own_gap(law, level, x)
                if law._is_host_only and user_laws.has_integrated_tails(law)
                else x
            )
            if law._is_mixed:
                # An atom must agree with the tails as they are rounded, as a count must.
                atom = filled(law._atoms_about(np.nextafter(x, -np.inf))[0], x)
                x = patched(x, cast(Any, law)._is_heavy(atom, level), if_reached, law, x, atom, q)
            # The tails are constant across a gap. Where their rounded value is q, the least x is its start.
            start = _last_end_before(law, x)
            return (
                x
                if start is None
                else patched(x, (start > -np.inf) & (x < np.inf), earlier, law, x, start, q)
            )
        # A count must agree with the tails as they are rounded, so that ppf(cdf(k)) is k.
        return solver.least_count(is_reached, (law, q), x, low, high)

    level, (low, high) = (Tail.of_log if log else Tail.of_probability)(q, upper), law._support()
    ends = where(np.isnan(q), np.nan, where(level.is_upper, high, low))
    return patched(filled(ends, q), ~level.small.is_zero() & (ends == ends), inside, law, level, q)


def _last_end_before(law: Primitives, x: Array) -> Array:
    """Return the greatest end of an interval of the support below x, or None if there can be none."""
    intervals = law._support_intervals()
    if len(intervals) == 1 or all(isinstance(b, float) and b == np.inf for _, b in intervals):
        return None
    return functools.reduce(np.maximum, (where((a <= b) & (b < x), b, -np.inf) for a, b in intervals))


def _before_own_gap(law: Primitives, level: Tail, x: Array) -> Array:
    """Step back over any gap of a user's law that x has passed only by the noise of its integrals."""

    def lowered(law: Primitives, level: Tail) -> Array:
        return law._quantile(level._replace(lo=level.lo - np.copysign(_NOISE, level.factor)))

    before = x - np.maximum(_NOISE * level.small.over(law._density(x)).value(), abs(x) * 1e-13)
    has_passed = ~(law._density(before).log() > -np.inf) & (before > law._support()[0])
    return patched(x, has_passed & (level.small.value() > 1e-9), lowered, law, level)


FINISHES: dict[str, Any] = {
    "Density": _finished_density,
    "Mass": _finished_atom,
    "Tail": _finished_tail,
    "Interval": _finished_interval,
    "Quantile": _finished_quantile,
}
WORDS = {
    "Density": "density",
    "Mass": "probability",
    "Tail": "tail probability",
    "Interval": "probability",
    "Quantile": "quantile",
}
"""What a warning calls each kind of function."""
