"""How a family states its closed forms for `limited_mean`, `expected_shortfall` and `crps`.

It gives its losses (flat/losses.py) in one of two ways:

- Its C++ struct has `losses`, and its header ``DISTLIB_EXPORT_LOSSES``: see kernels/losses.hpp.
- ``_stein_factors(xp, x, *parameters)`` gives two numbers whose product with the density at x is
  ``E[X - mean; X > x]``. Pearson's and Ord's families have such a polynomial. Near a pole at zero the limited
  mean then cancels, so ``_size_biased(xp, *parameters)`` may give the parameters of the law whose density is
  ``x / mean`` times the family's.

It may add ``_half_difference(xp, mean, *parameters)``, half the mean distance between two draws, which is
otherwise integrated once for each law; ``_mean_minimum(xp, mean, *parameters)``, the mean of the lesser of
two, for scores in a heavy tail; and ``_expected_shortfall(xp, level, *parameters)``, if that needs no
quantile. Any of these may be NaN where it does not hold. A family whose `_mean` works out all four moments
gives a ``_quick_mean`` too.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from distlib.core.arrays import Array, broadcast_named
from distlib.core.backend import PLANES, UPPER
from distlib.dispatch.devices import device_of
from distlib.dispatch.intake import as_operand
from distlib.dispatch.kernels import call, in_doubles
from distlib.flat.arrays import patched, where
from distlib.flat.losses import Losses, Summed
from distlib.flat.scaled import Tail
from distlib.model import losses

# As in kernels/losses.hpp.
_SCORE = UPPER
_NO_PAIR = 0.0, 0.0, 0.0


def at(law: Any, x: Array) -> Losses:
    """Return a flat law's losses."""
    with law._in_doubles() as (xp, parameters):
        mean = _mean(law, xp, parameters)
        if "Loss" in law._kernels:
            planes = law._run_flat("Loss", PLANES, x, mean, *_NO_PAIR)
            return Losses._make((*planes, mean))
        point = np.floor(x) if law._is_discrete else x
        term = call(
            "scaled_multiple", x=law._density(point), factors=law._stein_factors(xp, point, *parameters)
        )
    tail, support = law._tail(x), law._support()
    mean = where(np.isnan(support[0]), np.nan, mean)
    given = {"support": support, "tail": tail.signed_value(), "term": term, "is_discrete": law._is_discrete}
    found = call("stein_losses", x=x, mean=(mean, 0.0 if law._has_exact_mean else abs(mean)), **given)
    if hasattr(law, "_size_biased"):
        found = patched(found, np.isnan(found[0]), _by_size_bias, law, x, mean, tail)
    return Losses._make((*found, mean))


def _by_size_bias(law: Any, x: Array, mean: Array, tail: Tail) -> Array:
    with law._in_doubles() as (xp, parameters):
        biased = dict(zip(law._names, law._size_biased(xp, *parameters), strict=True))
        other = law._with_parameters(biased | {"validate": False})._tail(x)
    return call("size_biased_losses", x=x, mean=mean, own=tail, biased=other)


def limited_mean(law: Any, limit: Array) -> Array:
    """Return the limited mean from the family's kernel, or NaN where it cancels too much."""
    with law._in_doubles() as (xp, parameters):
        mean = _mean(law, xp, parameters)
    return _run(law, 0, "limit", limit, mean, *_NO_PAIR)


def crps(law: Any, y: Array) -> Array:
    """Return the score from the family's kernel, or NaN where it cancels too much."""
    mean, half_difference, least = pair_means(law)
    return _run(law, _SCORE, "y", y, mean, *half_difference, least)


def expected_shortfall(law: Any, level: Array) -> Array:
    """Return the shortfall by the family's own formula."""
    shape = broadcast_named([("level", np.shape(level)), ("the law", law.batch_shape)])
    operands = law._operands_on(device_of((level, *law._operands)))
    with in_doubles(level, 0.0 if law.validate else law._end(0), *operands) as (
        xp,
        (level, end, *parameters),
    ):
        value = xp.asarray(law._expected_shortfall(xp, level, *parameters))
        value = value if law.validate else xp.where(xp.isnan(end), xp.nan, value)
        return (value if value.shape == shape else xp.broadcast_to(value, shape).copy())[()]


def pair_means(law: Any) -> tuple[Array, Summed, Array]:
    """Return the mean, and then what `UnivariateDistribution._pair_means` does."""
    with law._in_doubles() as (xp, parameters):
        mean = _mean(law, xp, parameters)
        formulas = (getattr(law, name, None) for name in ("_half_difference", "_mean_minimum"))
        half, least = (
            xp.asarray(formula(xp, mean, *parameters) if formula else math.nan)[()] for formula in formulas
        )
    return (
        mean,
        losses.integrated_half_difference(law, half) if losses.has_nan(half) else Summed(half, half),
        least,
    )


def _mean(law: Any, xp: Any, parameters: list[Array]) -> Array:
    return getattr(law, "_quick_mean", law._mean)(xp, *parameters)


def _run(law: Any, variant: int, name: str, x: Array, *means: Array) -> Array:
    operands = x, *(as_operand(mean, "") for mean in means)
    return law._run("Loss", variant, operands, (name, *["the law"] * len(means)))
