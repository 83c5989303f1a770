"""Sums of compound laws that are one compound law, such as the total of several lines of business.

Equal terms share the sum of their counts. Otherwise each count must be a Poisson number of clusters, as a
negative binomial is one of logarithmic clusters, and the sum is a Poisson sum of a mixture of the clusters.
"""

import functools
from typing import NamedTuple, cast

import numpy as np

from distlib.derived.affine import Affine
from distlib.derived.aggregated import Aggregated, MixedAggregated
from distlib.derived.closed_forms import with_rule
from distlib.derived.compound import DiscreteCompound, MixedCompound
from distlib.derived.mixture import MixtureDistribution
from distlib.derived.sum import Sum, add
from distlib.distributions.poisson import PoissonDistribution
from distlib.model.discrete import DiscreteDistribution
from distlib.model.univariate import UnivariateDistribution
from distlib.parameters.declaration import family


class _Line(NamedTuple):
    """One of the compound laws in a sum: its term, its count, and its scalings from the innermost on."""

    base: UnivariateDistribution
    counted: UnivariateDistribution
    scalings: tuple[Affine, ...] = ()

    def term(self) -> UnivariateDistribution:
        law = self.base
        for scaling in self.scalings:
            law = law if scaling._is_just("scale", 1) else law * scaling.scale
            law = law if scaling._is_just("divisor", 1) else law / scaling.divisor
        return law


def can_pool(first: UnivariateDistribution, second: UnivariateDistribution) -> bool:
    """Return whether the sum of two laws is a compound law."""
    if not ((own := _lines(first)) and (others := _lines(second))):
        return False
    return _are_alike(own + others) or all(map(_has_clusters, own + others))


def _lines(law: UnivariateDistribution) -> list[_Line]:
    if isinstance(law, Pooled):
        return _lines(law.first) + _lines(law.second)
    if isinstance(law, Affine) and law._is_just("shift", 0):
        return [line._replace(scalings=(*line.scalings, law)) for line in _lines(law.base)]
    return [_Line(law.base, law.count)] if isinstance(law, MixedCompound | DiscreteCompound) else []


def _are_alike(lines: list[_Line]) -> bool:
    base = lines[0].base
    # Arrays are not compared, since they may be lazy.
    return not any(line.scalings for line in lines) and all(
        law is base or (not (law._has_arrays or base._has_arrays) and law == base) for law, *_ in lines
    )


def _has_clusters(line: _Line) -> bool:
    """Return whether a line is worth pooling as a Poisson number of clusters."""
    if getattr(line.counted, "_has_unit_clusters", False):
        return True
    # A cluster of several terms that have a density is slower than a convolution.
    return line.base._is_discrete and with_rule(line.counted, "_clusters") is not None


def _total_count(first: UnivariateDistribution, second: UnivariateDistribution) -> UnivariateDistribution:
    total = cast(Sum, add(first, second))
    return total if total._closed is None or np.isnan(total._closed._support()[0]) else total._closed


@family
class Pooled(Aggregated, Sum):
    """A sum of compound laws. It draws as any sum does, but has the functions of one compound law."""

    _is_one_term = True

    def _term_and_count(self) -> tuple[UnivariateDistribution, UnivariateDistribution]:
        lines = _lines(self)
        if _are_alike(lines):
            return lines[0].base, functools.reduce(_total_count, (line.counted for line in lines))
        rates, clusters = [], []
        for line in lines:
            rate, size = with_rule(line.counted, "_clusters")._clusters()
            rates.append(float(rate))
            clusters.append(line.term() if size is None else line.term().compound(size))
        mixture = MixtureDistribution(None, clusters, rates if any(rates) else [1.0] * len(rates))
        return mixture, PoissonDistribution(None, sum(rates))


@family
class DiscretePooled(Pooled, DiscreteDistribution):
    """A sum of compound laws on the integers."""


@family
class MixedPooled(Pooled, MixedAggregated):
    """A sum of compound laws that have atoms."""
