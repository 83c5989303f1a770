"""How far the deviance may rise within an interval, so that it covers in small samples too.

In large samples every cutoff here, but those of a jump and of sure data, tends to the chi-squared quantile.
"""

from __future__ import annotations

import itertools
from typing import Any, NamedTuple

import numpy as np

from distlib.core.arrays import Array
from distlib.distributions.t import TDistribution
from distlib.fitting.intervals import normal_reach
from distlib.likelihood.means import Likelihood
from distlib.likelihood.mixtures import mixture_in
from distlib.likelihood.predictors import Link
from distlib.likelihood.regression import RegressionModel
from distlib.optimization.coordinates import Chart
from distlib.search.verdict import Solution

# With so much for each event fewer, a binomial's exact coverage stays above 92% from 10 trials on.
_LATTICE = 0.3


class Cutoffs(NamedTuple):
    """Those of each fit, and of each of its parameters."""

    common: Array
    own: Array
    shifts: Array
    """What each parameter's bias adds to the root of its upper end's cutoff, and takes from the lower's."""

    def of_parameter(self, fits: Array, columns: Array, sign: Array) -> Array:
        """Return those of the upper or lower ends of parameters."""
        return _shifted(self.own[fits, columns], sign * self.shifts[fits, columns])

    def of_function(self, fits: Array, correlations: Array) -> Array:
        """Return those of ends that have these correlations with the parameters, going outward."""
        common = self.common[fits]
        excess = (correlations**2 * (self.own[fits] - common[:, None])).max(1, initial=0)
        return _shifted(common + excess, (correlations * self.shifts[fits]).sum(1))


def _shifted(cutoff: Array, shift: Array) -> Array:
    return np.where(shift == 0, cutoff, np.maximum(np.sqrt(cutoff) + shift, np.sqrt(cutoff) / 20) ** 2)


def student_cutoff(confidence: float, size: Array, freedom: Array) -> Array:
    """Return the cutoff that gives Student's interval for a normal mean or regression coefficient."""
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


def jump_cutoff(confidence: float, size: Array, freedom: Array) -> Array:
    """Return that of an end at which the density jumps, where half the deviance is exponential.

    It is exact for the uniform law.
    """
    return -2 * np.log1p(-confidence) * np.maximum(size, freedom) / np.maximum(size - freedom + 1, 1)


def cutoffs_of(likelihood: Likelihood, found: Solution, chart: Chart, confidence: float) -> Cutoffs:
    """Return those of a group of fits."""
    model, names, reach = likelihood.model, likelihood.names, normal_reach(confidence)
    predictors = model.owners if isinstance(model, RegressionModel) else {}
    owners = [predictors[name].parameter if name in predictors else name for name in names]
    is_atom = np.equal(owners, "zero_probability") & (not model.is_discrete)
    # With one parameter, a law has no spread to estimate beside it.
    has_spread = len(set(np.compress(~is_atom, owners))) > 1
    size, freedom = _informative(likelihood), found.freedom - is_atom.sum()

    common = student_cutoff(confidence, size, freedom) if has_spread else np.full(size.shape, reach**2)
    if model.is_discrete:
        common = np.where(found.log_likelihood > -1e-9, count_cutoff(confidence, np.nan), common)
    jump = np.maximum(jump_cutoff(confidence, size, freedom), common)
    for limit in model.search.limits:
        if limit.support and limit.held in names:
            common = np.where(np.isinf(found.estimates[:, names.index(limit.held)]), jump, common)
    errors = np.where(found.has_error, np.hypot.reduce(found.root, 2), np.nan)
    links = (Link.of(model.domains[name]) for name in names)
    variances = (
        np.transpose([errors[:, j] / link.slope(found.values[:, j]) for j, link in enumerate(links)]) ** 2
    )
    if mixture := mixture_in(model):
        # While the weights are in doubt, components can trade observations, and the deviance runs high.
        doubt = np.fmax.reduce(variances[:, np.isin(names, mixture.shares)], 1, initial=0)
        common = common + (jump - common) * np.minimum(10 * doubt, 1)
    own = common[:, None] + (jump - common)[:, None] * _sharpness(likelihood, found)

    shifts = np.zeros(own.shape)
    if slopes := sum(name in predictors[name].slopes for name in names if name in predictors):
        degrees = np.maximum(size - freedom + 1, 1)
        shifts = _biases(likelihood, found, chart) * np.sqrt(np.maximum(size, degrees) / degrees)[:, None]
        # Student's cutoff allows for about half of a bias that is now allowed for by itself.
        spared = np.sqrt(
            student_cutoff(confidence, size, freedom - slopes) / student_cutoff(confidence, size, freedom)
        )
        own = np.where(shifts != 0, own * ((1 + spared[:, None]) / 2) ** 2, own)
    if (is_counted := is_atom | (model.is_discrete and not has_spread and model.has_scores)).any():
        own = np.where(is_counted, count_cutoff(confidence, variances), own)
    return Cutoffs(common, own, shifts)


def _biases(likelihood: Likelihood, found: Solution, chart: Chart) -> Array:
    """Return by how many standard errors a regression's slopes make each other parameter too small.

    Slopes take up some of the spread. After Cox and Reid (1987), each costs half the logarithm of its
    information, for which that of its intercept stands in.
    """
    model: Any = likelihood.model
    names, indices, values = (
        likelihood.names,
        np.arange(found.size.size),
        found.values.clip(chart.low, chart.high),
    )
    root, biases = np.nan_to_num(found.root / chart.slope(values)[:, :, None]), np.zeros(values.shape)
    errors = np.hypot.reduce(root, 2)
    for j, predictor in itertools.product(range(len(names)), model.predictors.values()):
        own = [names.index(x) for x in predictor.coefficients if x in names]
        if names[j] in model.owners or len(own) < 2:
            continue
        way, across = (root * root[:, j, None]).sum(2) / errors[:, j, None] / 2, np.zeros(values.shape)
        # At a corner the curvature shows only across many observations, and goes as the information's root.
        is_corner = predictor.parameter in model.base.search.kinks
        across[:, own[0]] = errors[:, own[0]] * (np.sqrt(found.size) if is_corner else 1)

        def information(step: Array, across: Array = across, i: int = own[0]) -> Array:
            points = (chart.moved(values, step + x) for x in (-across, across))
            return np.subtract(*(likelihood.gradient(indices, x, chart)[:, i] for x in points))

        rise = np.nan_to_num(
            (1 + is_corner) * np.log(information(way) / information(-way)), posinf=0, neginf=0
        )
        biases[:, j] -= (len(own) - 1) / 2 * rise.clip(-4 / np.sqrt(found.size), 4 / np.sqrt(found.size))
    return biases


def _sharpness(likelihood: Likelihood, found: Solution) -> Array:
    """Return how far each parameter's cutoff goes toward that of a jump."""
    search = likelihood.search
    is_end = np.isin(likelihood.names, [str(x) for x in search.support or ()])
    if search.support and search.kinks:
        # A corner that meets an end makes a jump of it, and small samples cannot tell whether one has.
        return np.where(is_end & found.has_error, 0.5, is_end | np.isin(likelihood.names, search.kinks))
    # An end toward which the density fades is held by few observations, until there are some dozens.
    fading = np.minimum(10 / found.size, 0.5)[:, None]
    return is_end * np.where(~found.has_error & search.jumps, 1, fading)


def _informative(likelihood: Likelihood) -> Array:
    """Return how many observations place the law. A bound on one side needs another on the other side."""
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
