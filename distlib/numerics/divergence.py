"""The Kullback-Leibler divergence of any two laws."""

from typing import cast

import numpy as np

from distlib.core.arrays import Array
from distlib.flat.arrays import patched, where
from distlib.flat.law import FlatLaw
from distlib.numerics import circle
from distlib.numerics.ladder import Ladder
from distlib.numerics.panels import Integrand, at_nodes, log_densities
from distlib.numerics.quadrature import Integral, mean_of
from distlib.parameters.parametrized import Parametrized
from distlib.parameters.tree import leaves, nodes, rebuilt

# Below this, the densities' rounding errors are more than 1e-10 of the divergence.
_LEAST_DIRECT = 1e-11
# Taylor's series of (exp(d) - 1 - d) / d**2, from its last term.
_EXP_REMAINDER = 1 / np.cumprod(np.arange(1.0, 13))[:0:-1]


def divergence(laws: Ladder, other: FlatLaw) -> tuple[Array, Array]:
    """Return the divergence of flat laws, and where it is unresolved."""
    result = _direct(laws, other)
    if _kinds(laws.law) != _kinds(other):
        return result
    return patched(result, result[0] < _LEAST_DIRECT, _extrapolated, laws.law, other, *result)


def _kinds(law: FlatLaw) -> list[type]:
    return [type(node) for node in nodes(cast(Parametrized, law))]


def _direct(laws: Ladder, other: FlatLaw) -> tuple[Array, Array]:
    """Integrate ``p log(p / q) - p + q``, which is never negative, under whichever density is greater."""
    others, turn = Ladder(other, laws.count), laws.law._turn or other._turn
    is_circular = np.broadcast_to(circle.is_circular(turn, laws.law, other) if turn else False, laws.count)

    def ratio(p: FlatLaw, q: FlatLaw, is_circular: Array, x: Array) -> Array:
        own, others = (
            circle.density(law, x, turn, is_circular) if turn else law._density(x) for law in (p, q)
        )
        if p._is_mixed or q._is_mixed:
            # Where either law has an atom, the masses are compared, and elsewhere the densities.
            masses = p._mass(x), q._mass(x)
            own, others = where(masses[0].is_zero() & masses[1].is_zero(), (own, others), masses)
        logs = own.over(others).log()
        # Where a user's formula has rounded to zero, a mass this slight says nothing of its support.
        return patched(logs, ~(logs < np.inf) & q._is_host_only, _unless_slight, p, x, logs)

    def log_ratio(owner: Array, x: Array) -> Array:
        return at_nodes(ratio, (laws.law, other, is_circular), owner, x)

    def under_own(owner: Array, x: Array) -> Array:
        return _exp_less_tangent(-np.maximum(log_ratio(owner, x), 0))

    def under_others(owner: Array, x: Array) -> Array:
        d = log_ratio(owner, x).clip(-700, 0)
        return np.exp(d) * _exp_less_tangent(-d)

    def noise(size: Array) -> Array:
        return 1e-13 * np.sqrt(size) + 1e-27

    def half(these: Ladder, integrand: Integrand, those: Ladder, floor: Array) -> Integral:
        breaks = [those.features(), *(circle.echoes(these, x, turn) for x in (these, those) if turn)]
        return mean_of(these, integrand, breaks, floor, noise=noise, is_unknown=those.law._is_host_only)

    # A user's density may be noisy, which leaves an absolute error of up to 1e-13.
    floor = 1e-4 if laws.law._is_host_only or other._is_host_only else 0.0
    own = half(laws, under_own, others, floor)
    rest = half(others, under_others, laws, floor + np.nan_to_num(own.size))
    value, is_unresolved = Integral(*np.add(own, rest)).judged(floor)
    is_wider = (laws.ends[:, 0] < others.ends[:, 0]) | (laws.ends[:, 1] > others.ends[:, 1])
    is_uncovered = own.value == np.inf
    if other._is_host_only:
        is_lost = is_uncovered & _outlasts_formula(laws.law, others)
        value, is_unresolved = np.where(is_lost, np.nan, value), is_unresolved | is_lost
        is_uncovered &= ~is_lost
    is_uncovered |= is_wider & ~is_circular
    return np.where(is_uncovered, np.inf, value), is_unresolved & ~is_uncovered


def _outlasts_formula(law: FlatLaw, others: Ladder) -> Array:
    """Return where a law has mass past the point at which a user's density fades into underflow."""
    edges = others.rungs[:, [0, -1]]
    beyond = np.column_stack([law._side(edges[:, side], bool(side)).value() for side in (0, 1)])
    return ((log_densities(others.law, others.indices, edges) < -600) & (beyond >= 1e-14)).any(axis=1)


def _unless_slight(law: FlatLaw, x: Array, logs: Array) -> Array:
    beyond = np.minimum(law._side(x, False).value(), law._side(x - law._is_discrete, True).value())
    return np.where(beyond < 1e-14, 0, logs)


def _exp_less_tangent(d: Array) -> Array:
    return np.where(abs(d) < 0.1, d * d * np.polyval(_EXP_REMAINDER, d), np.expm1(d) - d)


def _extrapolated(law: FlatLaw, other: FlatLaw, direct: Array, is_unresolved: Array) -> tuple[Array, Array]:
    """Return the divergence of nearly equal laws from that of three pairs which lie further apart.

    With the parameters' differences multiplied by s, the divergence over s**2 is a smooth function of s. The
    factors are whole, so the parameters stay exact.
    """
    factor = 2.0 ** np.ceil(np.log2(1e-9 / np.maximum(direct, 1e-34)) / 2)
    laws = Ladder(law, direct.size)

    def per_square(s: Array) -> Array:
        own = (value for value, _ in leaves(cast(Parametrized, law)))

        def apart(value: Array, rank: int) -> Array:
            start = next(own)
            return np.where(value == start, start, start + s.reshape(-1, *[1] * rank) * (value - start))

        return (
            _direct(laws, cast(FlatLaw, rebuilt(cast(Parametrized, other), apart, validate=False)))[0] / s**2
        )

    first, second, third = (per_square(k * factor) for k in (1, 2, 3))
    t = 1 / factor - 1
    value = first + t * ((second - first) + (t - 1) / 2 * (third - 2 * second + first))
    is_smooth = (abs(third - first) < 1e-2 * first) & (abs(third - 2 * second + first) < 1e-6 * first)
    return np.where(is_smooth, value, direct), is_unresolved & ~is_smooth
