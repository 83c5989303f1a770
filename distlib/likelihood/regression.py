"""A model in which some parameters follow covariates.

Its own parameters are the coefficients of the centred and scaled columns, which come among the values as an
exposure does. They have the names of the coefficients that are reported.
"""

from __future__ import annotations

import math
from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from distlib.core.arrays import Array
from distlib.dispatch.domains import FINITE, Domain
from distlib.flat.arrays import module_of
from distlib.likelihood.arguments import COLUMN, Named
from distlib.likelihood.mixtures import mixture_in
from distlib.likelihood.models import Model
from distlib.likelihood.predictors import Predictor
from distlib.likelihood.trends import Trends
from distlib.model.estimation import Estimate, Limit
from distlib.model.points import Points
from distlib.model.univariate import UnivariateDistribution

if TYPE_CHECKING:
    from distlib.likelihood.observations import Observations

_NEAR_ONE, _LOST = 8.0, "what is lost of "


def require_smooth(model: Model, parameter: str, is_truncated: bool) -> None:
    """Raise ValueError unless covariates can be put on this parameter."""
    search = model.search
    if mixture := mixture_in(model):
        for prefix, part in zip(mixture.prefixes, mixture.parts, strict=True):
            if parameter.startswith(prefix):
                search, parameter = part.search, parameter.removeprefix(prefix)
    is_end = parameter in (search.support or ())
    if model.domains.get(parameter, FINITE).whole:
        reason = "it is a whole number"
    elif is_end and (search.jumps or search.kinks or mixture):
        reason = "it is an end of the support, which would come to rest on single observations"
    elif parameter in search.kinks and (search.support or parameter not in search.locations):
        reason = "the density has a corner there, which does more than shift the law"
    elif parameter in search.kinks and (mixture or is_truncated):
        cause = "in a mixture" if mixture else "with truncation"
        reason = f"the density has a corner there, which {cause} gives the likelihood a great many peaks"
    else:
        return
    raise ValueError(f"{parameter} of {model.name} cannot have covariates, since {reason}")


class RegressionModel:
    """A model, and a predictor for some of its parameters."""

    def __init__(self, base: Model, predictors: Sequence[Predictor], fixed: Collection[str] = ()) -> None:
        self.base, self.predictors = base, {x.parameter: x for x in predictors}
        self.name, self.is_discrete, self.has_scores = base.name, base.is_discrete, base.has_scores
        self.period, self.components = base.period, base.components
        self.domains: dict[str, Domain] = {}
        for name, domain in base.domains.items():
            own = self.predictors.get(name)
            self.domains |= dict.fromkeys(own.coefficients, FINITE) if own else {name: domain}
        self.owners = {name: x for x in predictors for name in x.coefficients}
        """Each coefficient's predictor."""
        self._free = [name for name in self.domains if name not in fixed]
        self.trends = Trends(base, predictors)
        limits = map(self._with_intercepts, base.search.limits)
        self.search = base.search._replace(limits=tuple(filter(None, limits)))

    def natural(self, values: Named) -> Named:
        """Return the base's parameters at each observation, and any exposure."""
        found = {name: x.link.natural(x.linear(values)) for name, x in self.predictors.items()}
        return self.plain(values) | found

    def plain(self, values: Named) -> Named:
        """Return those of the values that the base takes as they are."""
        return {name: x for name, x in values.items() if name in self.base.domains or name == "exposure"}

    def law(self, values: Named, **options: Any) -> UnivariateDistribution:
        """Return the law with these parameters."""
        return self.base.law(self.natural(values), **options)

    def logs(self, values: Named, x: Array, upper: Array = None) -> Array:
        """Return the logarithm of the density, or of the interval's probability."""
        return self.logs_at(self.unrounded(values), x, upper)

    def unrounded(self, values: Named) -> Named:
        """Return the `natural` values, with what rounding has taken from log odds near a probability of 1."""
        found = self.plain(values)
        for name, x in self.predictors.items():
            found[name] = x.link.natural(linear := x.linear(values))
            if x.link.is_log_odds and self.has_scores and (is_far := linear > _NEAR_ONE).any():
                found[_LOST + name] = module_of(linear).where(
                    is_far, linear - x.link.linear(found[name]), 0.0
                )
        return found

    def logs_at(self, unrounded: Named, x: Array, upper: Array = None) -> Array:
        """Return `logs` from such values. So far out, a logarithm is a straight line in the log odds."""
        logs = self.base.logs(unrounded, x, upper)
        for name, predictor in self.predictors.items():
            if (lost := unrounded.get(_LOST + name)) is not None:
                score = self.base.scores(unrounded, x, upper)[name] * predictor.link.slope(unrounded[name])
                logs = logs + module_of(logs).where((lost != 0) & np.isfinite(score), lost * score, 0.0)
        return logs

    def scores(self, values: Named, x: Array, upper: Array = None) -> Named:
        """Return its derivatives."""
        scores = self.base.scores(natural := self.natural(values), x, upper)
        for name, predictor in self.predictors.items():
            scores[predictor.intercept] = own = scores.pop(name) * predictor.link.slope(natural[name])
            scores |= {slope: own * values[COLUMN + slope] for slope in predictor.slopes}
        return scores

    def reported(self, values: Array) -> Array:
        """Return the estimates that the free parameters along the last axis stand for."""
        named = dict(zip(self._free, np.moveaxis(values, -1, 0), strict=True))
        for predictor in self.predictors.values():
            named |= predictor.reported(named)
        return np.stack(list(named.values()), -1) if named else values

    def support(self, known: Named) -> tuple[Array, Array]:
        """Return the least and the greatest value that any law with these known parameters can take."""
        return self.base.support(self.plain(known))

    def estimate(self, data: Points) -> Estimate:
        """Return where to look for the maximum."""
        return self.trends.estimate(data)

    def alternatives(self, data: Points, values: Named, steps: int) -> Named:
        """Return no starts, since the estimate holds all that there are."""
        return {}

    def toward(self, limit: Limit, data: Points, values: Named) -> Named:
        """Return starts for one of the base's limits, with the slopes that these values have."""
        starts = self.base.toward(limit, self.trends.without(data, values), self._centred(values))
        return self.trends.intercepts(data, starts)

    def is_degenerate(self, data: Points, values: Named, indices: Array) -> Array:
        """Return where a maximum is an artefact."""
        if not (mixture := mixture_in(self.base)):
            # An end that follows covariates has no edge to be stopped at, so a climb to its pole never ends.
            is_plain = self.predictors.keys().isdisjoint(self.search.support or ())
            return self.base.is_degenerate(data, self._centred(values), indices) & is_plain
        if self.is_discrete:
            return np.zeros(indices.size, bool)
        chances = data.counted.means(
            lambda x, own: mixture.chances(x, self.natural(own)), values, indices=indices
        )
        free = np.c_[[sum(name.startswith(prefix) for name in self._free) for prefix in mixture.prefixes]]
        return ((chances * data.counted.size[indices] < free + 0.5) & (free > 1)).any(0)

    def is_at_pole(self, data: Observations, values: Named, indices: Array) -> Array:
        """Return nowhere, since tied values are no pole of laws that differ by observation."""
        return np.zeros(indices.size, bool)

    def _centred(self, values: Named) -> Named:
        """Return the base's parameters at the columns' centres."""
        return self.plain(values) | {
            name: x.link.natural(values[x.intercept]) for name, x in self.predictors.items()
        }

    def _with_intercepts(self, limit: Limit) -> Limit | None:
        """Return a limit of the base as one of this model, if its slopes stay finite on the way there."""
        moved = [x for name, x in self.predictors.items() if name in limit.tends]
        if not self.predictors.keys().isdisjoint((limit.held, *(limit.support or ()))):
            return None
        if not all(x.link.is_logarithm for x in moved):
            return None
        tends = {name: x for name, x in limit.tends.items() if name not in self.predictors}
        return limit._replace(tends=tends | {x.intercept: math.inf for x in moved}, is_exact=False)
