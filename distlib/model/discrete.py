"""What all discrete laws share."""

from __future__ import annotations

from typing import TYPE_CHECKING, ClassVar

from numpy.typing import ArrayLike

from distlib.core.arrays import Array, Values
from distlib.dispatch.kernels import in_doubles
from distlib.model.dtypes import DtypeRule, TailRule
from distlib.model.univariate import UnivariateDistribution


class DiscreteDistribution(UnivariateDistribution):
    """A distribution on the integers. See `UnivariateDistribution` for its other members.

    A subclass is written as one of `ContinuousDistribution` is. Its `log_density` is the logarithm of the
    mass, and is given whole numbers of the support, as floats.
    """

    _is_discrete = True
    _is_on_integers = True
    _dtypes: ClassVar[DtypeRule] = TailRule()

    def pmf(self, x: ArrayLike) -> Values:
        """Return P(X = x), as `probability` does."""
        return self.density(x)

    def logpmf(self, x: ArrayLike) -> Values:
        """Return log P(X = x), as `log_probability` does."""
        return self.log_density(x)

    if TYPE_CHECKING:

        def _affine(self, **change: ArrayLike) -> DiscreteDistribution: ...
        def _clipped(self, low: ArrayLike, high: ArrayLike) -> DiscreteDistribution: ...

    def _zero_inflated(self, probability: ArrayLike) -> DiscreteDistribution:
        from distlib.derived.mixture import ZeroInflated

        return ZeroInflated(self.rng, self, probability)

    def _point_probability(self, x: ArrayLike, variant: int) -> Values:
        return self.log_density(x) if variant else self.density(x)

    def _quantile_beside(self, q: Array, lost: Array, side: int) -> Array:
        with in_doubles(q, lost) as (xp, (tail, excess)):
            level = xp.broadcast_to(xp.where((tail == 0.5) & (excess < 0), 0.5 - 2**-54, tail), q.shape)
        return self.isf(level) if side else self.ppf(level)
