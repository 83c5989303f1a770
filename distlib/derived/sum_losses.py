"""The areas under the tails of a sum of two laws, from the tails of the two alone.

The excess of X + Y over z is the length of the t for which X > t and Y > z - t. So its mean is the integral
of P(X > t) P(Y > z - t), and the mean shortfall is that of the two cdfs. Neither needs a density or a sum.
"""

import numpy as np

from distlib.core.arrays import Array
from distlib.flat.scaled import Tail
from distlib.model.univariate import UnivariateDistribution
from distlib.numerics import anchored, doubt
from distlib.numerics.estimates import Estimate, refined, row_means
from distlib.numerics.panels import Panels, mean_at_nodes

# A law without a lower end is cut where its cdf is exp(-_DEPTH).
_DEPTH = 60.0


def areas(first: UnivariateDistribution, second: UnivariateDistribution, z: float) -> Array:
    """Return the areas under the cdf up to a finite point and under the other tail past it, for one law."""
    if any(law._support()[0] == -np.inf and law._tail_indices()[0] < np.inf for law in (first, second)):
        # No cut leaves out little enough of a lower tail that falls as a power.
        return np.full(2, np.nan)
    start, least = _start(first), _start(second)
    end = max(z - least, start)
    own, others = first._losses(np.array([start, end])), second._losses(np.array([least, z - start]))
    # Outside the range, one law's upper tail is 1 and its lower tail next to nothing.
    below = Estimate(np.log(own.below.value[:1] + others.below.value[:1]), 1.0)
    above = Estimate(np.log(own.above.value[1:] + others.above.value[1:]), 0.0)
    if start < end:
        cuts = np.unique(np.r_[start, end, _marks(first), z - _marks(second)].clip(start, end))
        below, above = (
            outside.plus(_integral(first, second, z, cuts[~np.isnan(cuts)], upper))
            for outside, upper in ((below, False), (above, True))
        )
    return np.exp(np.concatenate([doubt.doubted(*below), doubt.doubted(*above)]))


def _start(law: UnivariateDistribution) -> float:
    low = float(law._support()[0])
    return low if low > -np.inf else float(law._rough_quantile(Tail(np.ones(1), -_DEPTH))[0][0])


def _marks(law: UnivariateDistribution) -> Array:
    spots = anchored.distinct_columns([*law._corners(), *law._atoms()], 1)[0]
    return np.append(spots, anchored.rungs_of(law, 1)[0])


def _integral(
    first: UnivariateDistribution, second: UnivariateDistribution, z: float, cuts: Array, upper: bool
) -> Estimate:
    def estimate(panels: Panels) -> tuple[Array, Array, Array]:
        distances, widths = anchored.nodes_of(panels)
        # A tail jumps at an atom, so a panel's ends are left out by a hair.
        hair = np.minimum((panels.high + abs(z)) * 2.0**-44, (panels.high - panels.low) / 2)
        inside = distances.clip((panels.low + hair)[:, None], (panels.high - hair)[:, None])
        t = np.where(panels.owner[:, None] % 2, inside, -inside).ravel()
        logs = first._side(t, upper).log() + second._side(z - t, upper).log()
        return row_means(logs.reshape(inside.shape) + widths, mean_at_nodes)

    def can_split(panels: Panels) -> Array:
        return panels.high - panels.low > (panels.high + abs(z)) * 2.0**-36

    # The integral has an arm on each side of zero.
    arms = Panels.between(np.stack([-cuts, cuts]).clip(0))
    return refined(arms, lambda x: x.owner // 2, estimate, can_split, anchored.halves, 1, True)
