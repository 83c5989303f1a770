"""A family on the positive numbers, as a model whose support may begin anywhere."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from distlib.core.arrays import Array
from distlib.derived.affine import ContinuousAffine
from distlib.dispatch.domains import FINITE
from distlib.flat.arrays import module_of
from distlib.flat.chunks import computing_on
from distlib.likelihood.arguments import Named
from distlib.likelihood.guesses import typical
from distlib.likelihood.models import FamilyModel, Model
from distlib.model.estimation import Estimate, Limit
from distlib.model.kernel_family import KernelFamily
from distlib.model.points import Points
from distlib.model.univariate import UnivariateDistribution

if TYPE_CHECKING:
    from distlib.likelihood.observations import Observations

GAPS = (1e-3, 0.03, 0.3, 2.0, 15.0)
"""The starts lie this far below the least point, in units of the points' spread."""


class ShiftedModel:
    """The law of ``shift + X``."""

    components, is_discrete = 1, False
    period: float | None = None

    def __init__(self, base: Model) -> None:
        if not isinstance(base, FamilyModel):
            raise ValueError(f"shifted needs one family, got the mixture {base.name}")
        with computing_on("cpu"):
            if base.is_discrete or base.search.support or base.support({}) != (0, math.inf):
                raise ValueError(f"shifted needs a family with a density from 0 to infinity, got {base.name}")
            if "shift" in base.domains:
                raise ValueError(f"shifted needs a family without a shift of its own, got {base.name}")
            self.base = base = FamilyModel(base.family, is_part=True)
            jumps = np.isfinite(base.logs({name: typical(x) for name, x in base.domains.items()}, 0.0))
        self.name, self.has_scores = f"shifted {base.name}", base.has_scores
        self.domains = base.domains | {"shift": FINITE}
        self.search = base.search._replace(
            locations=(*base.search.locations, "shift"),
            support=("shift", math.inf),
            jumps=bool(jumps),
            kinks=(),
            limits=tuple(x._replace(is_exact=False) for x in base.search.limits if not x.support),
        )

    def law(self, values: Named, **options: Any) -> UnivariateDistribution:
        """Return the law with these parameters."""
        return ContinuousAffine(base=self.base.law(values, **options), shift=values["shift"], **options)

    def logs(self, values: Named, x: Array, upper: Array = None) -> Array:
        """Return the logarithm of the density, or of the interval's probability."""
        shift = values["shift"]
        return self.base.logs(values, x - shift, None if upper is None else upper - shift)

    def scores(self, values: Named, x: Array, upper: Array = None) -> Named:
        """Return its derivatives."""
        x = x - values["shift"]
        if upper is None:
            law = cast(KernelFamily, self.base.law(values, validate=False))
            along, *scores = law._derivatives("log_density", x)
            return dict(zip(self.domains, (*scores, -along), strict=True))
        upper = upper - values["shift"]
        mass = self.base.logs(values, x, upper)
        gained, lost = (
            module_of(x).where(end > 0, np.exp(self.base.logs(values, end) - mass), 0.0) for end in (x, upper)
        )
        return self.base.scores(values, x, upper) | {"shift": gained - lost}

    def reported(self, values: Array) -> Array:
        """Return the estimates that the free parameters stand for, which are those themselves."""
        return values

    def support(self, known: Named) -> tuple[Array, Array]:
        """Return the least and the greatest value that any law with these known parameters can take."""
        return known.get("shift", -math.inf), math.inf

    def estimate(self, data: Points) -> Estimate:
        """Return the family's estimates for shifts from just below the least point to far below it."""
        if "shift" in data.known:
            return self.base.estimate(_above(data, data.known["shift"]))._replace(is_exact=False)
        starts = []
        for gap in GAPS:
            shift = data.least - gap * data.spread
            values = self.base.estimate(_above(data, shift)).values | {"shift": shift}
            starts.append(dict(zip(values, np.broadcast_arrays(*values.values(), shift[None]), strict=False)))
        return Estimate({name: np.concatenate([x[name] for x in starts]) for name in starts[0]})

    def alternatives(self, data: Points, values: Named, steps: int) -> Named:
        """Return no starts, since the estimate holds all that there are."""
        return {}

    def toward(self, limit: Limit, data: Points, values: Named) -> Named:
        """Return starts for one of the family's limits, at the shift that these values have."""
        return limit.start(_above(data, values["shift"]))

    def is_degenerate(self, data: Points, values: Named, indices: Array) -> Array:
        """Return where the shift has reached a point, and the density has a pole there."""
        if "shift" in data.known:
            return np.zeros(indices.size, bool)
        gap = data.least[indices] - values["shift"]
        is_there = abs(gap) <= 4 * np.spacing(abs(values["shift"])) + 1e-20 * data.spread[indices]
        if not is_there.any():
            return is_there
        poles = data.means(lambda x, own: [self.base.logs(own, 0 * x) == np.inf], values, indices=indices)
        return is_there & (poles[0] > 0)

    def is_at_pole(self, data: Observations, values: Named, indices: Array) -> Array:
        """Return where a component has closed in on one exact value."""
        return np.zeros(indices.size, bool)


def _above(data: Points, shift: Array) -> Points:
    return data.mapped(lambda x, shift: x - shift, shift)
