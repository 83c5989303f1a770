"""What all continuous laws share."""

from __future__ import annotations

from typing import TYPE_CHECKING, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from distlib.core.arrays import Array
from distlib.dispatch.kernels import in_doubles
from distlib.model.dtypes import DtypeRule, QuartileRule
from distlib.model.univariate import UnivariateDistribution

if TYPE_CHECKING:
    from distlib.model.mixed import MixedDistribution


class ContinuousDistribution(UnivariateDistribution):
    """A distribution with a density. See `UnivariateDistribution` for its other members.

    A subclass needs only a vectorised `log_density`, and `support_lower_bound` and `support_upper_bound` if
    its support is not the whole line. Any tail, quantile or summary that it also defines is used in place of
    the numerical one. It runs on the CPU. `distlib.model.family` gives it checked array parameters.
    """

    _is_discrete = False
    _dtypes: ClassVar[DtypeRule] = QuartileRule()

    def exp(self) -> ContinuousDistribution:
        """Return the law of ``exp(X)``."""
        from distlib.derived.exp_log import Exp

        return Exp(self.rng, self)

    def log(self) -> ContinuousDistribution:
        """Return the law of ``log(X)``.

        Raises
        ------
        ValueError
            If X can be negative.
        """
        from distlib.derived.exp_log import Log

        return Log(self.rng, self)

    if TYPE_CHECKING:

        def _affine(self, **change: ArrayLike) -> ContinuousDistribution: ...
        def _clipped(self, low: ArrayLike, high: ArrayLike) -> MixedDistribution: ...
        def _zero_inflated(self, probability: ArrayLike) -> MixedDistribution: ...

    def _point_probability(self, x: ArrayLike, variant: int) -> Array:
        # The cdf has the right shape and device, and NaN wherever an input is NaN or invalid.
        with in_doubles(self.cdf(x)) as (_, (below,)):
            return below * 0.0 - (np.inf if variant else 0.0)

    def _quantile_beside(self, q: Array, lost: Array, side: int) -> Array:
        end = self.isf(q) if side else self.ppf(q)
        with in_doubles(end, self.density(end), lost) as (xp, (x, density, excess)):
            shift = (-excess if side else excess) / density
            return xp.where(xp.isfinite(shift), x + shift, x)[()]
