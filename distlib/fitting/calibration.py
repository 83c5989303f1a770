"""How far the deviance may rise within an interval, so that it covers in small samples too.

In large samples every cutoff here, but those of a jump and of sure data, tends to the chi-squared quantile.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from distlib.core.arrays import Array
from distlib.dispatch.domains import Domain
from distlib.distributions.folded_normal import FoldedNormalDistribution
from distlib.distributions.t import TDistribution
from distlib.fitting.intervals import normal_reach
from distlib.fitting.likelihood import Likelihood
from distlib.fitting.regression import RegressionModel
from distlib.fitting.search import Solution

# With so much for each event fewer, a binomial's exact coverage stays above 92% from 10 trials on.
_LATTICE = 0.6


class Cutoffs(NamedTuple):
    """Those of each fit, and of each of its parameters."""

    common: Array
    own: Array

    def of_target(self, fits: Array, shares: Array) -> Array:
        """Return those of targets that owe these shares of their uncertainty to each parameter."""
        common = self.common[fits]
        return common + (shares * (self.own[fits] - common[:, None])).max(1, initial=0)


def student_cutoff(confidence: float, size: Array, freedom: Array) -> Array:
    """Return the cutoff that gives Student's interval for a normal mean, or a coefficient of its regression."""
    degrees = np.maximum(size - freedom + 1, 1)
    reach = TDistribution(df=degrees).isf((1 - confidence) / 2)
    return np.maximum(size, freedom) * np.log1p(reach * reach / degrees)


def count_cutoff(confidence: float, variance: Array) -> Array:
    """Return that of a rate or a probability, from the variance of its logarithm or its log odds.

    That variance is about one over the count of the rarer event. At a count of zero it is NaN. The likelihood
    is then the probability of a tail, and the cutoff gives Clopper and Pearson's bound.
    """
    return np.fmin(
        normal_reach(confidence) ** 2 * (1 + _LATTICE * variance), -2 * np.log((1 - confidence) / 2)
    )


def cutoffs_of(likelihood: Likelihood, found: Solution, confidence: float) -> Cutoffs:
    """Return those of a group of fits."""
    model, names = likelihood.model, likelihood.names
    predictors = model.owners if isinstance(model, RegressionModel) else {}
    owners = [predictors[name].parameter if name in predictors else name for name in names]
    is_atom = np.equal(owners, "zero_probability") & (not model.is_discrete)
    shaping = {owner for owner, x in zip(owners, is_atom, strict=True) if not x}
    size, freedom, reach = _informative(likelihood), found.freedom - is_atom.sum(), normal_reach(confidence)
    errors = np.where(found.has_error, np.hypot.reduce(found.root, 2), np.nan)
    variances = (
        errors
        / np.stack([_link_slope(model.domains[x], a) for x, a in zip(names, found.values.T, strict=True)], 1)
    ) ** 2

    common = student_cutoff(confidence, size, freedom) if len(shaping) > 1 else np.full(size.shape, reach**2)
    if model.is_discrete:
        common = np.where(found.log_likelihood > -1e-9, count_cutoff(confidence, np.nan), common)
    own = np.repeat(common[:, None], len(names), 1)
    is_coefficient = np.not_equal(owners, names)
    if slopes := is_coefficient.sum() - len(set(np.compress(is_coefficient, owners))):
        # Slopes take up some of the spread, which shifts the root of a scale's deviance by about this much.
        shift = slopes / np.sqrt(2 * np.maximum(size - freedom + 1, 1))
        widening = (FoldedNormalDistribution(mu=shift, sigma=1).isf(1 - confidence) / reach) ** 2
        own = np.where(is_coefficient, own, own * widening[:, None])
    is_counted = is_atom | (model.is_discrete and len(shaping) == 1 and model.has_scores)
    own = np.where(is_counted, np.maximum(count_cutoff(confidence, variances), own * ~is_atom), own)
    if model.search.jumps:
        # Where the density jumps, half the deviance is exponential. This is exact for the uniform law.
        exponential = (
            -2 * np.log1p(-confidence) * np.maximum(size, freedom) / np.maximum(size - freedom + 1, 1)
        )
        is_jump = np.isin(names, [str(x) for x in model.search.support or ()]) & ~found.has_error
        own = np.where(is_jump, np.maximum(exponential[:, None], own), own)
    return Cutoffs(common, own)


def _informative(likelihood: Likelihood) -> Array:
    """Return the number of observations that place the law: one that is open needs another, open the other way."""
    data = likelihood.data
    if data.upper is None and not data.has_atom:
        return data.size

    def kinds(x: Array, upper: Array) -> list[Array]:
        upper = x if upper is None else upper
        return [
            (x > -np.inf) & (upper < np.inf) & ((upper != 0) | (not data.has_atom)),
            x == -np.inf,
            upper == np.inf,
        ]

    bounded, left, right = data.means(kinds, data.upper) * data.size
    return bounded + np.minimum(left, right)


def _link_slope(domain: Domain, x: Array) -> Array:
    """Return a parameter's derivative in its logarithm, its log odds, or itself."""
    low, high = domain.natural_ends
    return np.ones_like(x) if low == -np.inf else (x - low) / (1 + (x - low) / (high - x))
