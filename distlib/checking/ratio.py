"""The likelihood-ratio test of one fit within another."""

from __future__ import annotations

import math
from typing import Any

import attrs
import numpy as np

from distlib.checking.nesting import Terms, edges_between
from distlib.checking.sameness import require_same_data
from distlib.core.arrays import Array, Values, broadcast_named
from distlib.dispatch.warnings import warn
from distlib.distributions.chi_squared import ChiSquaredDistribution
from distlib.distributions.f import FDistribution
from distlib.fitting.result import Fit
from distlib.flat.chunks import computing_on

# From this many observations for each parameter, a test at 5% by the chi-squared law rejects under 6%.
_ENOUGH = 25


@attrs.frozen(eq=False, repr=False)
class LikelihoodRatio:
    """A test of whether a fit needs the parameters that a simpler one lacks. For a batch, each is an array.

    Attributes
    ----------
    statistic : float
        Twice the gain in log-likelihood.
    df : int
        The number of free parameters that were added.
    p_value : float
        The probability of a gain at least as great if the simpler model is true. It is NaN where either fit
        has no maximum.
    """

    statistic: Values
    df: Any
    p_value: Values

    def __repr__(self) -> str:
        if shape := np.shape(self.p_value):
            rejected = int((self.p_value <= 0.05).sum())
            return f"Likelihood-ratio tests of shape {shape}: {rejected:,} with p ≤ 0.05"
        return (
            f"Likelihood-ratio test: statistic {self.statistic:.4g}, df {self.df}, p-value {self.p_value:.3g}"
        )


def likelihood_ratio(null: Fit[Any], full: Fit[Any]) -> LikelihoodRatio:
    """Test a fit against a wider one of the same data.

    The p-value is from the chi-squared law. That is mixed with those of fewer degrees of freedom where the
    null lies on an edge, as a law without extra zeros does, and gives way to an F law for small samples.

    Parameters
    ----------
    null : Fit
        The simpler fit: with a parameter fixed, fewer covariates, or of a family that the other holds.
    full : Fit
        The wider one. The two batches broadcast, and either may have been pickled.

    Returns
    -------
    LikelihoodRatio

    Raises
    ------
    ValueError
        If the fits are not of the same data, or not nested, or have different numbers of components.
    """
    for name, fit in ("null", null), ("full", full):
        if not isinstance(fit, Fit):
            raise TypeError(f"{name} must be the result of a fit, got {fit!r}")
    shape = broadcast_named([("null", null.batch_shape), ("full", full.batch_shape)])
    if not math.prod(shape):
        return LikelihoodRatio(np.empty(shape), np.empty(shape, int), np.empty(shape))
    with computing_on("cpu"):
        require_same_data(null, full)
        df = np.broadcast_to(np.subtract(full._freedom, null._freedom), shape)
        is_known = np.broadcast_to(null._converged & full._converged, shape)
        if (df <= 0).all():
            a, b = (np.max(fit._freedom) for fit in (null, full))
            raise ValueError(f"null must have fewer free parameters than full, got {a} and {b}")
        edges = np.minimum(edges_between(null, full), df)
        gain = np.broadcast_to(2 * (full._log_likelihood - null._log_likelihood), shape)
        noise = 1e-9 * (full._size + abs(null._log_likelihood))
        is_lower = is_known & ((gain < -1e3 * noise) | (df <= 0))
        if is_lower.any() and not shape:
            raise ValueError(
                f"null must be nested in full, but its log-likelihood is higher by {-gain / 2:.6g}"
            )
        statistic = np.where(is_lower, np.nan, np.where(gain <= 1e-3 * noise, 0, gain))
        p_value = _p_values(statistic, df, edges, null, full)
    if is_lower.any():
        first = tuple(np.argwhere(is_lower)[0].tolist())
        warn(
            f"{np.count_nonzero(is_lower):,} of the tests are NaN, the first at index {first}: there null "
            "is not nested in full, or full has stopped on a lower peak",
            RuntimeWarning,
        )
    return LikelihoodRatio(full._given(statistic), full._given(df), full._given(p_value))


def _p_values(statistic: Array, df: Array, edges: Array, null: Fit[Any], full: Fit[Any]) -> Array:
    inner, outer = Terms.of(null), Terms.of(full)
    # An end at which the density jumps is known to one part in n, and gains as much as two other parameters.
    is_jump = "shift" in outer.free - inner.free and np.isnan(full._errors["shift"])
    degrees = df + max(outer.jumps - inner.jumps, 0) + is_jump

    def tail(degrees: Array) -> Array:
        return np.where(degrees > 0, ChiSquaredDistribution(df=np.maximum(degrees, 1)).sf(statistic), 0.0)

    # Each parameter on an edge stays there half of the time (Self and Liang 1987).
    p_values = np.zeros(statistic.shape)
    for count in np.unique(edges[edges >= 0]).tolist():
        mixed = sum(math.comb(count, i) * tail(degrees - i) for i in range(count + 1)) / 2**count
        p_values = np.where(edges == count, mixed, p_values)
    # Where the spread is estimated too, this is Student's or Fisher's exact test for a normal law's means,
    # and close to Bartlett's correction for other laws.
    has_spread = len(outer.free) > 1 and outer.is_of_numbers
    is_small = has_spread & (edges == 0) & (full._size < _ENOUGH * np.asarray(full._freedom))
    if is_small.any():
        q, rest = np.maximum(degrees, 1), np.maximum(full._size - full._freedom + 1, 1)
        ratio = np.expm1(statistic / full._size) * rest / q
        p_values = np.where(is_small, FDistribution(None, q, rest).sf(ratio), p_values)
    return np.where(statistic == 0, 1.0, np.where(np.isnan(statistic), np.nan, p_values))
