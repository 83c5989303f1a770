"""The rows of a regression whose predictor shifts a corner of the density, as in median regression."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Sequence
from typing import NamedTuple, cast

import attrs
import numpy as np

from distlib.core.arrays import Array
from distlib.flat.arrays import module_of
from distlib.likelihood.arguments import Named
from distlib.likelihood.means import STEP, Likelihood, likelihood_of
from distlib.likelihood.models import FamilyModel
from distlib.likelihood.predictors import Predictor
from distlib.likelihood.regression import RegressionModel
from distlib.model.points import Points, as_doubles

_GAUSS = np.polynomial.legendre.leggauss(3)


def corner_of(likelihood: Likelihood) -> Predictor | None:
    """Return the predictor of a corner that shifts the law, if it has any free coefficient."""
    model = likelihood.model
    shifting = set(model.search.kinks) & set(model.search.locations)
    owners = model.owners.items() if isinstance(model, RegressionModel) else ()
    return next((x for name, x in owners if name in likelihood.names and x.parameter in shifting), None)


def kinks_of(likelihood: Likelihood) -> Sequence[str]:
    """Return the parameters that are corners, or the coefficients of one."""
    return corner.coefficients if (corner := corner_of(likelihood)) else likelihood.model.search.kinks


class Corners(NamedTuple):
    """Arrays of fits by observations, on the data's device."""

    places: Array
    """Where each row's law has its corner."""
    bends: Array
    """Half the fall there in the slope of its log-density. For a Laplace law, that is one over the scale."""
    is_exact: Array
    """Whether the row's likelihood has that corner. That of an interval or an extra zero has none."""

    @classmethod
    def of(cls, likelihood: Likelihood, values: Array, unit: Array) -> Corners:
        """Return those at these parameters. `unit` is a length that is not far from each fit's scale."""
        model, data = cast(RegressionModel, likelihood.model), likelihood.data
        name, xp = cast(Predictor, corner_of(likelihood)).parameter, module_of(data.x)
        named = likelihood.named(values).items()
        natural = model.natural(
            {key: as_doubles(xp.asarray(x[:, None]) if x.ndim < 2 else x) for key, x in named}
        )
        # The law is moved to near zero, where so short a step is not rounded, but not onto any atom there.
        step = xp.asarray(STEP * unit[:, None])
        logs = [model.base.logs(natural | {name: k * step}, 3 * step) for k in range(1, 6)]
        # These weights leave out the curvature on either side.
        bends = (6 * logs[2] - 4 * (logs[1] + logs[3]) + logs[0] + logs[4]) / (4 * step)
        is_exact = xp.ones(data.x.shape, bool) if data.upper is None else data.x == data.upper
        is_exact = is_exact & (data.x != 0) if data.has_atom else is_exact
        return cls(natural[name], xp.broadcast_to(bends, data.x.shape), data.kept(is_exact, False))

    def length(self, likelihood: Likelihood) -> Array:
        """Return one over each fit's mean bend."""
        return 1 / Points(self.bends, likelihood.data.weights).mean(lambda x: x)

    def replaced(self, likelihood: Likelihood, low: Array, high: Array = None) -> Likelihood:
        """Return the likelihood with other values, or intervals, in the place of the exact ones."""
        data, xp = likelihood.data, module_of(low)
        upper = data.x if data.upper is None and high is not None else data.upper
        if upper is not None:
            upper = xp.where(self.is_exact, low if high is None else high, upper)
        data = attrs.evolve(data, x=xp.where(self.is_exact, low, data.x), upper=upper)
        return likelihood_of(likelihood.model, data, likelihood.search)

    def rounded(self, likelihood: Likelihood, half: Array) -> Likelihood:
        """Return the smooth likelihood in which each exact value is only known to within this much."""
        x, xp = as_doubles(likelihood.data.x), module_of(half)
        low, high = x - half, x + half
        if likelihood.data.has_atom:
            low, high = (
                xp.where(x > 0, np.maximum(low, 0), low),
                xp.where(x < 0, np.minimum(high, -1e-300), high),
            )
        model = cast(RegressionModel, likelihood.model)
        if likelihood.data.upper is None and isinstance(model.base, FamilyModel) and not model.has_scores:
            base = _ShortIntervals(model.base.family)
            model = RegressionModel(base, list(model.predictors.values()), likelihood.data.known)
            likelihood = likelihood_of(model, likelihood.data)
        return self.replaced(likelihood, low, high)


class _ShortIntervals(FamilyModel):
    """A user's family, whose own tails would take an adaptive integral for each row."""

    def logs(self, values: Named, x: Array, upper: Array = None) -> Array:
        """Return the logarithm of the density, or of Gauss's rule for it on each side of the corner."""
        density = functools.partial(super().logs, values)
        if upper is None:
            return density(x)
        ends = x, np.clip(values[self.search.locations[0]], x, upper), upper
        terms = (
            density(low + (high - low) * (1 + node) / 2) + np.log((high - low) * weight / 2)
            for low, high in itertools.pairwise(ends)
            for node, weight in zip(*_GAUSS, strict=True)
        )
        return functools.reduce(np.logaddexp, terms)
