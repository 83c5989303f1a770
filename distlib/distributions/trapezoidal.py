"""The trapezoidal distribution."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from distlib.core.arrays import Array
from distlib.dispatch.domains import FINITE
from distlib.dispatch.intake import to_host
from distlib.model.estimation import Estimate, Search
from distlib.model.kernel_family import ContinuousFamily
from distlib.model.points import Points
from distlib.model.support import Support
from distlib.parameters.declaration import Parameter, family, parameter
from distlib.parameters.parametrized import Constraint
from distlib.special.lengths import log_distance, unit_for


def _outline(xp: Any, a: Array, b: Array, c: Array, d: Array) -> tuple[Array, Array, Array]:
    """Return the top, the two ramps together, and the rise less the fall, as shares of the base."""
    unit = unit_for(xp, a, d)
    base, rise, top, fall = (end * unit - start * unit for start, end in ((a, d), (a, b), (b, c), (c, d)))
    return top / base, (rise + fall) / base, (rise - fall) / base


def _variance_in_half_bases(top: Array, lean: Array) -> Array:
    # The variance within the horizontal slices plus that between their midpoints: no term is negative.
    return (1 + top**2) / 6 + lean**2 * (1 + 4 * top + top**2) / (18 * (1 + top) ** 2)


def _likeliest(x: Array, weights: Array) -> tuple[float, float]:
    """Return the best corners for a few points, from every pair of them and a grid of ends."""
    if not (order := np.argsort(x[weights > 0])).size:
        return np.nan, np.nan
    x, weights = x[weights > 0][order], weights[weights > 0][order]
    margins = (x[-1] - x[0]) * np.append(1e-9, np.geomspace(2e-3, 0.5, 9))[:, None]

    def slopes(heights: Array, weights: Array) -> Array:
        """Return the log-likelihood that a slope loses, for each end and each corner."""
        return np.cumsum(weights * np.log(heights), 1) - np.cumsum(weights) * np.log(heights)

    rise, fall = (
        slopes(x - x[0] + margins, weights),
        slopes(x[-1] - x[::-1] + margins, weights[::-1])[:, ::-1],
    )
    b, c = np.triu_indices(x.size)
    widths = x[c] - x[b] + (x[-1] - x[0]) + margins + margins[:, None]
    totals = rise[:, None, b] + fall[:, c] - weights.sum() * np.log(widths)
    pair = totals.max((0, 1)).argmax()
    return x[b[pair]], x[c[pair]]


@family
class TrapezoidalDistribution(ContinuousFamily, law="Trapezoidal"):
    """The trapezoidal distribution: its density rises from `a` to `b`, is flat to `c`, and falls to `d`.

    The density is ``2 / (d + c - b - a)`` on the top, and falls in straight lines to 0 at `a` and `d`.

    Parameters
    ----------
    a : array_like
        The lower bound.
    b : array_like
        The start of the top, at least `a`.
    c : array_like
        The end of the top, at least `b`.
    d : array_like
        The upper bound, at least `c` and above `a`.
    """

    a: Parameter = parameter(FINITE)
    b: Parameter = parameter(FINITE)
    c: Parameter = parameter(FINITE)
    d: Parameter = parameter(FINITE)

    _family_support = Support("a", "d")
    _locations = ("a", "b", "c", "d")
    _search = Search(kinks=("b", "c"))

    def _constraints(self, a: Array, b: Array, c: Array, d: Array) -> Iterator[Constraint]:
        yield (a <= b) & (b <= c) & (c <= d), "a, b, c and d must be in order", self._names
        yield a < d, "a must be below d", ("a", "d")

    @staticmethod
    def _mean(xp: Any, a: Array, b: Array, c: Array, d: Array) -> Array:
        top, _, lean = _outline(xp, a, b, c, d)
        return (a / 2 + d / 2) + (d / 2 - a / 2) * (lean * (1 + 2 * top) / (3 * (1 + top)))

    @staticmethod
    def _standard_deviation(xp: Any, a: Array, b: Array, c: Array, d: Array) -> Array:
        top, _, lean = _outline(xp, a, b, c, d)
        return (d / 2 - a / 2) * xp.sqrt(_variance_in_half_bases(top, lean))

    @staticmethod
    def _skewness(xp: Any, a: Array, b: Array, c: Array, d: Array) -> Array:
        top, ramps, lean = _outline(xp, a, b, c, d)
        shift = (lean / (1 + top)) ** 2 / 9
        third = lean * ramps * (shift * (1 + top * (7 + top)) - (1 + top * (3 + top))) / (15 * (1 + top))
        return third / _variance_in_half_bases(top, lean) ** 1.5

    @staticmethod
    def _excess_kurtosis(xp: Any, a: Array, b: Array, c: Array, d: Array) -> Array:
        top, _, lean = _outline(xp, a, b, c, d)
        shift = (lean / (1 + top)) ** 2 / 9
        between = shift * (6 * (1 + top * (3 + top)) + 9 * shift * (1 + top * (7 + top)))
        fourth = (1 + top * (1 + top)) * (1 - top * (1 - top) + between) / 15
        return fourth / _variance_in_half_bases(top, lean) ** 2 - 3

    @staticmethod
    def _entropy(xp: Any, a: Array, b: Array, c: Array, d: Array) -> Array:
        top, ramps, _ = _outline(xp, a, b, c, d)
        return log_distance(xp, a, d) + xp.log((1 + top) / 2) + ramps / (2 * (1 + top))

    @staticmethod
    def _mode(xp: Any, a: Array, b: Array, c: Array, d: Array) -> Array:
        return xp.where(b == c, b, b / 2 + c / 2)

    @staticmethod
    def _estimate(data: Points) -> Estimate:
        margin = (data.greatest - data.least) / np.sqrt(1 + data.size)
        # A fit moves one corner at a time, so its first start comes from trying both together.
        few = data.thinned(100)
        rows = np.broadcast_arrays(to_host(few.x), to_host(1.0 if few.weights is None else few.weights))
        b, c = np.transpose(list(map(_likeliest, *rows)))
        b = np.array([b, data.quantile(0.05), data.quantile(0.6)])
        c = np.array([c, data.quantile(0.4), data.quantile(0.95)])
        b = data.given("b", np.minimum(b, data.given("c", np.inf)))
        starts = {"a": data.least - margin, "b": b, "c": np.maximum(b, c), "d": data.greatest + margin}
        return Estimate(starts, has_many_peaks=True)
