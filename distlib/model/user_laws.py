"""The primitives of a user's own law: from the members that it defines, and otherwise from its density."""

from __future__ import annotations

import contextvars
import functools
import math
from typing import TYPE_CHECKING, Any

import numpy as np

from distlib.core.arrays import Array
from distlib.flat.arrays import filled, patched, where
from distlib.flat.chunks import elementwise
from distlib.flat.scaled import Scaled, Tail
from distlib.flat.wide import Span
from distlib.parameters.tree import nodes

if TYPE_CHECKING:
    from distlib.model.primitives import Primitives
    from distlib.numerics.survey import Survey
_LOG_DENSITY = ("log_density", "logpdf", "logpmf")
_DENSITY = ("density", "pdf", "pmf")
# The lower side's names, and the upper's.
_LOG_SIDES = ("log_cumulative_probability", "logcdf"), ("log_survival_probability", "logsf")
_SIDES = ("cumulative_probability", "cdf"), ("survival_probability", "sf")
_QUANTILES = ("inverse_cumulative_probability", "ppf"), ("inverse_survival_probability", "isf")
_LEAST_PLAIN, _LEAST_COMPLEMENT = 1e-300, 1e-3

# A member that is being asked may itself ask the base class, which must not then ask it again.
_asked: contextvars.ContextVar[frozenset[tuple[type, str]]] = contextvars.ContextVar(
    "asked", default=frozenset()
)


def support(law: Primitives) -> tuple[Array, Array]:
    """Return the ends that the law states, or those of the whole line."""
    low, high = (
        np.asarray(_ask(law, name), float)[()] if _own(law, (name,)) else end
        for name, end in (("support_lower_bound", -math.inf), ("support_upper_bound", math.inf))
    )
    return (np.ceil(low), np.floor(high)) if law._is_discrete else (low, high)


def density(law: Primitives, x: Array) -> Scaled:
    """Return the user's density. A power-law tail is extrapolated where its formula underflows or cancels."""

    def continued(law: Primitives, x: Array, own: Scaled) -> Scaled:
        survey, rows = _surveyed(law, x)
        edge, height, power = survey.power_tails[rows, (x > 0).astype(int)].T
        low, high = law._support()
        is_lost = (abs(x) > edge) & (low <= x) & (x <= high)
        return where(is_lost, Scaled(1.0, height + power * np.log(abs(x) / edge)), own)  # type: ignore[no-any-return]

    own = _own_density(law, x)
    return patched(own, np.isfinite(x) & (abs(x) > 2.0**24), continued, law, x, own)


def _own_density(law: Primitives, x: Array) -> Scaled:
    """Ask the law, within its support only."""
    if not (name := _own(law, _LOG_DENSITY + _DENSITY)):
        raise TypeError(f"{type(law).__name__} must define log_density(x)")

    def inside(law: Primitives, x: Array) -> Scaled:
        # Near a zero, a formula may round to just below it.
        answer = _ask(law, name, x)
        return Scaled(1.0, answer) if name in _LOG_DENSITY else Scaled(np.maximum(answer, 0))

    low, high = law._support()
    is_inside = (low <= x) & (x <= high) & np.isfinite(x) & (x == np.floor(x) if law._is_discrete else True)
    return patched(Scaled(where(np.isnan(x), x, 0.0)), is_inside, inside, law, x)


def side(law: Primitives, x: Array, upper: Array) -> Scaled:
    """Return P(X <= x), or where `upper` P(X > x)."""
    x, (low, high) = np.floor(x) if law._is_discrete else x, law._support()
    is_inside = (x >= low if law._is_discrete else x > low) & (x < high) & np.isfinite(x)
    result = Scaled(where(np.isnan(x), x, where((x >= high) == upper, 0.0, 1.0)))
    for own in False, True:
        result = patched(result, is_inside & (upper == own), functools.partial(_side, upper=own), law, x)
    return result


def interval(law: Primitives, span: Span) -> Scaled:
    """Return the probability of an interval, by integrating the density."""
    from distlib.numerics.masses import log_masses

    smooth, *ends = _smoothed(law, span.start.hi, span.end.hi)
    return Scaled(1.0, log_masses(smooth, *ends))


def quantile(law: Primitives, level: Tail) -> Array:
    """Ask the law where it has a quantile function that a double can give this level to, else solve."""
    small = np.broadcast_to(level.small.value(), np.broadcast_shapes(*map(np.shape, level)))
    x, is_known = filled(np.nan, small), np.zeros(small.shape, bool)
    for upper, names in enumerate(_QUANTILES):
        if name := _own(law, names):
            is_direct = level.is_upper == upper
            q = np.where(is_direct, small, 1 - small).clip(_LEAST_PLAIN, 1 - 2**-53)
            x = patched(x, ~is_known, lambda law, q, name=name: _ask(law, name, q), law, q)
            is_known |= abs(np.where(is_direct, q, 1 - q) - small) <= 1e-13 * small
    return patched(x, ~is_known, _solved, law, level, x)


def has_quantile(law: Primitives) -> bool:
    """Return whether the law defines a quantile function."""
    return bool(_own(law, sum(_QUANTILES, ())))


def has_integrated_tails(law: Primitives) -> bool:
    """Return whether any user's law within this one has only a density."""
    own = (node for node in nodes(law) if node._is_host_only and not node._part_names)
    return any(not (has_quantile(node) or _has_tails(node)) for node in own)


def spread(law: Primitives, name: str) -> Array | None:
    """Return the variance or the standard deviation, if the law defines the other."""
    other = {"variance": "standard_deviation", "standard_deviation": "variance"}.get(name, "")
    if not _own(law, (other,)):
        return None
    value = np.broadcast_to(_ask(law, other), law.batch_shape)
    return np.square(value, dtype=float) if name == "variance" else np.sqrt(value, dtype=float)


def survey_of(law: Primitives) -> tuple[Survey, Array]:
    """Return the whole batch's survey, which has yet to look at anything, and each law's flat index."""
    from distlib.numerics.survey import Survey

    return Survey(law, _own_density), np.arange(math.prod(law.batch_shape)).reshape(law.batch_shape)[()]


def rehearse(law: Primitives) -> None:
    """Raise any error that drawing from the users' laws within this one would."""
    for node in nodes(law):
        if (
            node._is_host_only
            and not node._part_names
            and not has_quantile(node)
            and 0 not in node.batch_shape
        ):
            if _has_tails(node):
                elementwise(lambda law, x: law._density(x).factor, node, x=0.0)
            else:
                _ = node._survey[0].table


def _has_tails(law: Primitives) -> bool:
    return bool(_own(law, sum(_SIDES + _LOG_SIDES, ())))


def _solved(law: Primitives, level: Tail, start: Array) -> Array:
    if _has_tails(law) or has_quantile(law):
        return law._solved(level, start)
    (survey, rows), (smooth,) = _surveyed(law, start), _smoothed(law, start)[:1]
    guess, bounds = survey.table.bracket(rows, level, *smooth._support())
    if smooth is law:
        return law._solved(level, guess, bounds)
    return law._solved(level, smooth.point(np.floor(guess)), tuple(map(smooth.point, bounds)))


def _side(law: Primitives, x: Array, upper: bool) -> Scaled:
    from distlib.numerics.masses import log_tails

    if name := _own(law, _LOG_SIDES[upper]):
        return Scaled(1.0, _ask(law, name, x))
    if name := _own(law, _SIDES[upper]):
        value, least = _ask(law, name, x), _LEAST_PLAIN
    elif name := _own(law, _LOG_SIDES[not upper]):
        value, least = -np.expm1(_ask(law, name, x)), _LEAST_COMPLEMENT
    elif name := _own(law, _SIDES[not upper]):
        value, least = 1 - _ask(law, name, x), _LEAST_COMPLEMENT
    else:
        (survey, rows), (smooth, place) = _surveyed(law, x), _smoothed(law, x)
        value, least = survey.table.side(smooth, rows, place, upper), _LEAST_PLAIN

    def integrated(law: Primitives, x: Array) -> Scaled:
        smooth, place = _smoothed(law, x)
        return Scaled(1.0, log_tails(smooth, place, upper))

    return patched(Scaled(value), value < least, integrated, law, x)


def _surveyed(law: Primitives, like: Array) -> tuple[Survey, Array]:
    """Return the survey of the whole batch, and each element's row in it."""
    survey, indices = law._survey
    return survey, np.broadcast_to(survey.row_of(indices), np.shape(like))


def _smoothed(law: Primitives, *points: Array) -> tuple[Any, ...]:
    """Return the law as it is integrated, and the same points in its terms."""
    survey, rows = _surveyed(law, points[0])
    smooth: Any = survey.smoothed(law, rows)
    return smooth, *(points if smooth is law else map(smooth.place, points))


def _own(law: Primitives, names: tuple[str, ...]) -> str | None:
    """Return the first of these members that a user's class defines, and that is not being asked already."""
    defined = _members_of(type(law))
    return next((x for x in names if x in defined and (type(law), x) not in _asked.get()), None)


def _members_of(cls: type) -> set[str]:
    return {
        name
        for owner in cls.__mro__[:-1]
        if not owner.__module__.startswith(("distlib.model.", "distlib.parameters."))
        for name in vars(owner)
    }


def _ask(law: Primitives, name: str, x: Array | None = None) -> Array:
    token = _asked.set(_asked.get() | {(type(law), name)})
    try:
        answer = getattr(law, name) if x is None else getattr(law, name)(np.array(x))
    finally:
        _asked.reset(token)
    if x is None:
        return answer
    if np.shape(answer) not in ((), x.shape):
        raise ValueError(
            f"{type(law).__name__}.{name} gave the shape {np.shape(answer)} for {x.shape}. Parameters "
            "that are arrays must be declared, with distlib.model.family and distlib.model.parameter"
        )
    return np.broadcast_to(np.asarray(answer, float), x.shape)
