"""What all continuous laws share."""

import numpy as np
from numpy.typing import ArrayLike

from distlib.core.arrays import Array
from distlib.dispatch.kernels import in_doubles
from distlib.model.univariate import UnivariateDistribution


class ContinuousDistribution(UnivariateDistribution):
    """A distribution with a density. See `UnivariateDistribution` for its members."""

    def _point_probability(self, x: ArrayLike, variant: int) -> Array:
        # The cdf has the right shape and device, and NaN wherever an input is NaN or invalid.
        with in_doubles(self.cdf(x)) as (_, (below,)):
            return below * 0.0 - (np.inf if variant else 0.0)

    def _quantile_beside(self, q: Array, lost: Array, side: int) -> Array:
        end = self.isf(q) if side else self.ppf(q)
        with in_doubles(end, self.density(end), lost) as (xp, (x, density, excess)):
            shift = (-excess if side else excess) / density
            return xp.where(xp.isfinite(shift), x + shift, x)[()]
