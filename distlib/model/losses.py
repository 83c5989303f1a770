"""Limited means, shortfalls and scores: from closed forms where those keep their digits, else integrals."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, cast

import numpy as np

from distlib.core.arrays import Array, Values, broadcast_named
from distlib.dispatch.devices import device_of
from distlib.dispatch.intake import as_operand
from distlib.dispatch.kernels import call
from distlib.flat.arrays import patched
from distlib.flat.chunks import computing_on, elementwise
from distlib.flat.losses import Summed
from distlib.flat.scaled import Tail
from distlib.model import summaries
from distlib.model.resolution import resolved

if TYPE_CHECKING:
    from distlib.model.univariate import UnivariateDistribution

# An integral is this much less accurate than a formula, and so may cancel this much less.
_ROUGHNESS = 2.0**8


def limited_mean(law: UnivariateDistribution, limit: Array) -> Values:
    """Do the work of `UnivariateDistribution.limited_mean`."""
    law._check_tails()
    return _completed(law, "limited_mean", law._closed_limited_mean, limit=limit)


def expected_shortfall(law: UnivariateDistribution, level: Array) -> Values:
    """Do the work of `UnivariateDistribution.expected_shortfall`."""
    law._check_tails()
    return _completed(law, "expected_shortfall", law._closed_shortfall, level=level)


def crps(law: UnivariateDistribution, y: Array) -> Values:
    """Do the work of `UnivariateDistribution.crps`."""
    law._check_tails()
    broadcast_named([("y", np.shape(y)), ("the law", law.batch_shape)])
    return _completed(law, "crps", law._closed_crps, y=y)


def crps_from_losses(law: UnivariateDistribution, y: Array) -> Array:
    """Return the score from the law's closed-form losses, or NaN where those cancel too much."""

    def score(law: UnivariateDistribution, y: Array, *pair_means: Array) -> Array:
        return call("score_from_losses", y=y, at=law._losses(y)[:5], pair_means=pair_means)

    (half, size), least = law._pair_means()
    named = {name: as_operand(x, name) for name, x in (("half", half), ("size", size), ("least", least))}
    return elementwise(score, law, y=y, **named)


def shortfall_from_losses(law: UnivariateDistribution, level: Array) -> Array:
    """Return a flat law's shortfall from its closed-form losses, or NaN where those cancel too much."""

    def inside(law: UnivariateDistribution, level: Array) -> Array:
        x = law._quantile(Tail.of_probability(level, False))
        # Above the quantile, the formula errs by no more than x does. Below it, by far more in a narrow law.
        return x if law._is_discrete else x * (1 + np.copysign(2.0**-50, x))

    quantile = patched(law._support()[1], (level > 0) & (level < 1), inside, law, level) + 0 * level
    return call("shortfall_from_losses", level=level, quantile=quantile, at=law._losses(quantile))


def integrated_half_difference(law: UnivariateDistribution, known: Array = math.nan) -> Summed:
    """Return half the mean distance between two draws, integrated once for each law where it is not known."""
    from distlib.numerics import integrals

    def missing(law: UnivariateDistribution, known: Array) -> Array:
        return integrals.half_difference(integrals.Ladder(law, known.size))[0]

    def completed(law: UnivariateDistribution, known: Array) -> Array:
        return patched(known, np.isnan(known), missing, law, known)

    def compute(law: UnivariateDistribution, name: str) -> Values:
        # What is unresolved needs no warning, since each score is then integrated.
        return cast(
            Values,
            elementwise(completed, law, host_chunk=summaries._LAWS_AT_ONCE, known=as_operand(known, name)),
        )

    value = summaries.kept(law, "half_difference", compute)
    with computing_on(device_of((value,)) or "cpu"):
        return Summed(value, value * _ROUGHNESS)


def has_nan(values: Array) -> bool:
    """Return whether any is NaN."""
    with computing_on(device_of((values,)) or "cpu"):
        return bool(values.size and np.isnan(values.min()))


def _completed(
    law: UnivariateDistribution, name: str, closed: Callable[[Array], Array], **argument: Array
) -> Values:
    if not law._has_losses:
        return summaries.integrated(law, name, **argument)
    known = resolved(name, (law,), lambda: closed(*argument.values()))
    return summaries.completed(law, name, known, **argument) if has_nan(known) else known
