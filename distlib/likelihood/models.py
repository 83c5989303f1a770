"""What is fitted: a family's parameters, and its logarithms and scores at an observation.

Parameters come as a dict of arrays that broadcast against the observations. An observation is exact, or with
`upper` the interval ``x < X <= upper``; intervals and their parameters are flat.
"""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING, Any, Protocol, cast

import numpy as np

from distlib.core.arrays import Array
from distlib.core.backend import LOG, PLANES
from distlib.dispatch.domains import Domain
from distlib.dispatch.intake import as_operand
from distlib.dispatch.kernels import evaluate
from distlib.flat.arrays import module_of
from distlib.likelihood.arguments import Named
from distlib.likelihood.circular import intervals_of
from distlib.likelihood.guesses import cornered, moving_ends, starts_for, typical
from distlib.model.estimation import Estimate, Limit, Search
from distlib.model.kernel_family import ContinuousFamily, KernelFamily
from distlib.model.points import Points
from distlib.model.slopes import of_interval
from distlib.model.univariate import UnivariateDistribution

if TYPE_CHECKING:
    from distlib.likelihood.observations import Observations

# A start is hopeless if its mean log-likelihood is this far below that of the best.
_HOPELESS = 30.0


class Model(Protocol):
    """A family, or what is made of families: a mixture, a shifted or zero-inflated law, a regression."""

    name: str
    domains: dict[str, Domain]
    search: Search
    is_discrete: bool
    has_scores: bool
    components: int
    period: float | None
    """The length of a turn, if it or a part of it is a law of angles."""

    def law(self, values: Named, **options: Any) -> UnivariateDistribution:
        """Return the law with these parameters."""

    def logs(self, values: Named, x: Array, upper: Array = None) -> Array:
        """Return the logarithm of the density, or of the interval's probability."""

    def scores(self, values: Named, x: Array, upper: Array = None) -> Named:
        """Return its derivatives."""

    def reported(self, values: Array) -> Array:
        """Return the estimates that the free parameters along the last axis stand for. The map is linear."""

    def support(self, known: Named) -> tuple[Array, Array]:
        """Return the least and the greatest value that any law with these known parameters can take."""

    def estimate(self, data: Points) -> Estimate:
        """Return the maximum, or where to look for it."""

    def alternatives(self, data: Points, values: Named, steps: int) -> Named:
        """Return many starts that may lead to other peaks than these values, refined by so many steps."""

    def toward(self, limit: Limit, data: Points, values: Named) -> Named:
        """Return starts for one of the limits, in those parameters that it changes from these values."""

    def is_degenerate(self, data: Points, values: Named, indices: Array) -> Array:
        """Return where a maximum is an artefact."""

    def is_at_pole(self, data: Observations, values: Named, indices: Array) -> Array:
        """Return where a component has closed in on one exact value."""


class FamilyModel:
    """One family."""

    components = 1

    def __init__(self, family: type[UnivariateDistribution], *, is_part: bool = False) -> None:
        if not (isinstance(family, type) and issubclass(family, UnivariateDistribution)):
            raise TypeError(f"a family must be a class of univariate distributions, got {family!r}")
        if family._part_names or any(family._event_ranks) or not family._names:
            raise TypeError(
                f"{family.__name__} cannot be fitted this way: its parameters must be numbers, declared with "
                "distlib.model.family and distlib.model.parameter"
            )
        self.family = family
        self.name, self.domains = family.__name__, family._domains
        self.search, self.is_discrete = family._search, family._is_discrete
        self.has_scores = issubclass(family, KernelFamily)
        self.period = family._period
        self.is_built_in = "_law" in vars(family)
        """Whether its kernels are all there is to it. A user's subclass may do more."""
        if issubclass(family, ContinuousFamily):
            support = family._family_support
            self.search = self.search._replace(
                locations=family._locations, support=support.widest if support.moves else None
            )
        elif not self.has_scores and (ends := moving_ends(family)):
            self.search = Search(support=ends, jumps=True)
        elif not (self.has_scores or self.is_discrete):
            self.search = cornered(family)
        # A user's density holds only within the support, and these may meet data outside it.
        self._is_guarded = not self.has_scores and (is_part or bool(self.search.support))

    def law(self, values: Named, **options: Any) -> UnivariateDistribution:
        """Return the law with these parameters."""
        return self.family(**self._parameters(values), **options)

    def logs(self, values: Named, x: Array, upper: Array = None) -> Array:
        """Return the logarithm of the density, or of the interval's probability."""
        if upper is None and self.is_built_in:
            return self._by_kernel("Density", LOG, values, x)
        law = self.law(values, validate=False)
        if upper is None:
            return law._evaluate("Density", LOG, (x,), ("data",)) if self._is_guarded else law.log_density(x)
        if not self.period:
            return _log_mass(law, x, upper)
        return np.logaddexp(*(_log_mass(law, *ends) for ends in intervals_of(law, self.period, x, upper)))

    def scores(self, values: Named, x: Array, upper: Array = None) -> Named:
        """Return its derivatives."""
        if upper is None and self.is_built_in:
            slopes = self._by_kernel("Slope", LOG | PLANES, values, x)[1:]
        else:
            law = cast(KernelFamily, self.law(values, validate=False))
            if upper is None:
                slopes = law._derivatives("log_density", x)[1:]
            else:
                slopes = (
                    _arc_scores(law, self.period, x, upper) if self.period else of_interval(law, x, upper)
                )
        scores = dict(zip(self.domains, slopes, strict=True))
        if "exposure" in values and (name := self.search.exposed):
            scores[name] = scores[name] * values["exposure"]
        return scores

    def reported(self, values: Array) -> Array:
        """Return the estimates that the free parameters stand for, which are those themselves."""
        return values

    def support(self, known: Named) -> tuple[Array, Array]:
        """Return the least and the greatest value that any law with these known parameters can take."""
        if self.period:
            return -np.inf, np.inf
        if self.is_built_in and self.search.support is None and not known:
            return _fixed_support(cast(type, self.family))
        if self.search.support is None or known.keys() >= self.domains.keys():
            law = self.law({name: typical(x) for name, x in self.domains.items()} | known, validate=False)
            return law.support_lower_bound, law.support_upper_bound
        low, high = (
            known.get(end, self.domains[end][1 + side]) if isinstance(end, str) else end
            for side, end in enumerate(self.search.support)
        )
        return low, high

    def estimate(self, data: Points) -> Estimate:
        """Return the maximum, or where to look for it."""
        if issubclass(self.family, KernelFamily):
            return self.family._estimate(data)
        starts = starts_for(self.domains, self.search.support, data)
        rows = [dict(zip(starts, x, strict=True)) | data.known for x in zip(*starts.values(), strict=True)]
        heights = np.fmax([data.mean(lambda x, own: self.logs(own, x), own) for own in rows], -np.inf)
        # A law that is hopelessly far from the data may take minutes to integrate, for a censored value.
        best, is_hopeless = heights.argmax(0)[None], heights < heights.max(0) - _HOPELESS
        return Estimate(
            {name: np.where(is_hopeless, np.take_along_axis(x, best, 0), x) for name, x in starts.items()}
        )

    def alternatives(self, data: Points, values: Named, steps: int) -> Named:
        """Return no starts, since a family's estimate holds all that it has."""
        return {}

    def toward(self, limit: Limit, data: Points, values: Named) -> Named:
        """Return starts for one of the limits."""
        return limit.start(data)

    def is_degenerate(self, data: Points, values: Named, indices: Array) -> Array:
        """Return where a maximum is an artefact."""
        return np.zeros(indices.size, bool)

    def is_at_pole(self, data: Observations, values: Named, indices: Array) -> Array:
        """Return where a component has closed in on one exact value."""
        return np.zeros(indices.size, bool)

    def _parameters(self, values: Named) -> Named:
        own = {name: values[name] for name in self.domains}
        if "exposure" in values and (name := self.search.exposed):
            own[name] = own[name] * values["exposure"]
        return own

    def _by_kernel(self, kind: str, variant: int, values: Named, x: Array) -> Array:
        """Run a kernel without making a law, which would take longer than it does on short data."""
        named = {"x": x} | self._parameters(values)
        operands = tuple(map(as_operand, named.values(), named))
        return evaluate(cast(KernelFamily, self.family)._kernels[kind], variant, operands, tuple(named))


@functools.cache
def _fixed_support(family: Any) -> tuple[Array, Array]:
    law = family(**{name: typical(x) for name, x in family._domains.items()}, validate=False)
    return law.support_lower_bound, law.support_upper_bound


def _log_mass(law: UnivariateDistribution, low: Array, high: Array) -> Array:
    return law._evaluate("Interval", LOG, (low, high), ("data", "upper"))


def _arc_scores(law: KernelFamily, period: float, low: Array, high: Array) -> tuple[Array, ...]:
    first, second = intervals_of(law, period, low, high)
    xp, share = module_of(low), 1 / (1 + np.exp(_log_mass(law, *first) - _log_mass(law, *second)))
    pairs = zip(of_interval(law, *first), of_interval(law, *second), strict=True)
    return tuple(
        xp.where(share < 1, (1 - share) * a, 0.0) + xp.where(share > 0, share * b, 0.0) for a, b in pairs
    )
