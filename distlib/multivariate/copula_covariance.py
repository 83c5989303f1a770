"""The covariances of a copula's coordinates, by quadrature on the host.

Each coordinate is a function of its normal score. That function may have kinks and jumps, so it is integrated
on a fine grid of its own, against smooth functions in which the joint density of two scores is expanded.
For a Gaussian copula those are Hermite's polynomials (Mehler 1866). For a t copula they interpolate the
density on a coarse grid.
"""

import functools
import itertools
import math
from typing import Any

import numpy as np
from numpy.polynomial import legendre

from distlib.core.arrays import Array
from distlib.flat.arrays import clipped
from distlib.model.univariate import UnivariateDistribution
from distlib.multivariate.factor import factor_of
from distlib.multivariate.latent import Latent, log_joint_density, standard

# Of a correlation.
_TOLERANCE = 1e-6
_NODES, _WEIGHTS = legendre.leggauss(8)
_MOST_NODES, _MOST_TERMS = 5000, 2**14
_FINE_PANELS, _SEARCHED_POINTS = 128, 4096
_MOST_JUMPS = 2**18
_MOST_HALVINGS, _MOST_HALVED = 24, 256
_LEAST_REACH, _MOST_REACH = 6, 37
_NORMAL = standard()


def covariances(marginals: list[Any], correlation: Array, df: float) -> tuple[Array, bool]:
    """Return one law's covariance matrix, and whether any of it is NaN because it could not be resolved."""
    curves = {law: _Curve(law) for law in marginals}
    matrix = np.diag([law.variance for law in marginals])
    deviations = np.sqrt(matrix.diagonal())

    @functools.cache
    def shared(first: _Curve, second: _Curve, rho: float) -> float:
        if first.deviation == 0 or second.deviation == 0 or (rho == 0 and df == np.inf):
            return 0.0
        if not (first.is_resolved and second.is_resolved):
            return math.nan
        if abs(rho) >= 1:
            return _monotone(first, second, rho)
        return _by_series(first, second, rho) if df == np.inf else _refined(first, second, rho, df)

    is_unresolved = False
    for i, j in itertools.combinations(range(len(marginals)), 2):
        first, second = curves[marginals[i]], curves[marginals[j]]
        value = shared(first, second, correlation[i, j])
        if not math.isfinite(first.mean + second.mean):
            value = math.nan
        else:
            is_unresolved |= math.isnan(value)
        matrix[i, j] = matrix[j, i] = value and value * deviations[i] * deviations[j]
    return matrix, is_unresolved


class _Curve:
    """A standardised coordinate, as a function of its normal score from ``-reach`` to ``reach``."""

    _last_two: tuple[Array, Array]

    def __init__(self, law: UnivariateDistribution) -> None:
        self._law, self.mean, self.deviation = law, float(law.mean), float(law.standard_deviation)
        self.reach, self.is_resolved = _LEAST_REACH, False
        self._moments: dict[tuple[int, int], Array] = {}
        if not 0 < self.deviation < math.inf:
            return
        while self.reach < _MOST_REACH:
            ends = np.array([-1.0, 1.0]) * self.reach
            if (self.at(ends) ** 2 * _NORMAL.density(ends)).max() < _TOLERANCE / 1e4:
                break
            self.reach += 1
        self._tabulate()
        if not self.is_resolved:
            # The variance may lie in a rare jump beyond a flat run.
            self.reach = _MOST_REACH
            self._tabulate()

    def at(self, z: Array) -> Array:
        law = self._law
        return (clipped(law._quantile(_NORMAL._tail(z)), *law._support()) - self.mean) / self.deviation

    def series(self, count: int) -> tuple[Array, float]:
        """Return its first coefficients in the orthonormal Hermite basis, and the norm of the others."""
        for k in range(len(self._coefficients), count):
            before, last = self._last_two
            self._last_two = last, (self._scores * last - math.sqrt(k - 1) * before) / math.sqrt(k)
            self._coefficients.append(self._weighted @ self._last_two[1])
        first = np.array(self._coefficients[:count])
        return first, math.sqrt(abs(self._square - first @ first))

    def moments(self, reach: int, panels: int) -> Array:
        """Return its integral against each of the polynomials that interpolate at a grid's nodes."""
        if (reach, panels) not in self._moments:
            panel, within = np.divmod((self._scores + reach) * panels, 1)
            terms = legendre.legvander(2 * within - 1, _NODES.size - 1).T * self._weighted
            sums = np.array([np.bincount(panel.astype(int), term, 2 * reach * panels) for term in terms])
            self._moments[reach, panels] = np.linalg.solve(
                legendre.legvander(_NODES, _NODES.size - 1).T, sums
            ).T.ravel()
        return self._moments[reach, panels]

    def _grid(self, per_unit: int) -> Array:
        return np.linspace(-self.reach, self.reach, 2 * self.reach * per_unit + 1)

    def _tabulate(self) -> None:
        self.edges = self._cut_at_jumps() if self._law._is_discrete else self._cut_where_steep()
        self._scores, weights = _rule(self.edges, 3)
        values, density = self.at(self._scores), _NORMAL.density(self._scores)
        self._weighted = values * weights
        self._square = (self._weighted * density) @ values
        self.is_resolved = abs(self._square - 1) < _TOLERANCE
        self._coefficients, self._last_two = [self._weighted @ density], (0 * density, density)

    def _cut_at_jumps(self) -> Array:
        law = self._law
        grid = self._grid(_FINE_PANELS)
        first, last = law._quantile(_NORMAL._tail(np.array([-1.0, 1.0]) * self.reach))
        if law._is_table:
            points = law._atoms()[0].ravel()
        elif last - first < _MOST_JUMPS:
            points = np.arange(first, last + 1)
        else:
            # A jump that the search finds only once is slight, and those average out over its fine grid.
            grid = self._grid(_SEARCHED_POINTS)
            found, counts = np.unique(law._quantile(_NORMAL._tail(grid)), return_counts=True)
            points = np.concatenate([found[counts > 1], *map(np.ravel, law._atoms())])
        below, above = law.cdf(points), law.sf(points)
        scores = np.where(below < above, _NORMAL.ppf(below), _NORMAL.isf(above))
        return np.union1d(grid, scores[abs(scores) < self.reach])

    def _cut_where_steep(self) -> Array:
        """Halve the panels over which the fourth difference is greatest."""
        edges = self._grid(_FINE_PANELS)
        starts, width = edges[:-1], 1 / _FINE_PANELS
        for _ in range(_MOST_HALVINGS):
            values = self.at((starts[:, None] + width * np.linspace(0, 1, 5)).ravel()).reshape(-1, 5)
            errors = abs(np.diff(values, 4)[:, 0]) * width * _NORMAL.density(starts) * (1 + abs(values[:, 2]))
            worst = np.argsort(errors)[-_MOST_HALVED:]
            if not (rough := starts[worst[errors[worst] > _TOLERANCE / 1e4]]).size:
                break
            width /= 2
            edges, starts = np.union1d(edges, rough + width), np.concatenate([rough, rough + width])
        return edges


def _rule(edges: Array, order: int) -> tuple[Array, Array]:
    """Return the nodes and the weights of a Gauss-Legendre rule on each panel."""
    (nodes, weights), half = legendre.leggauss(order), np.diff(edges)[:, None] / 2
    return (edges[:-1, None] + half * (nodes + 1)).ravel(), (half * weights).ravel()


def _monotone(first: _Curve, second: _Curve, rho: float) -> float:
    """Return the correlation where one score is the other, or its negative."""
    sign = math.copysign(1, rho)
    z, weights = _rule(np.union1d(first.edges, sign * second.edges), 3)
    return float((first.at(z) * second.at(sign * z)) @ (weights * _NORMAL.density(z)))


def _by_series(first: _Curve, second: _Curve, rho: float) -> float:
    """Return the correlation under a Gaussian copula. Cauchy's inequality bounds the terms left out."""
    count = 16
    while True:
        (own, own_rest), (others, others_rest) = first.series(count), second.series(count)
        error = abs(rho) ** count * own_rest * others_rest
        if error < _TOLERANCE / 100 or count == _MOST_TERMS:
            return float((own * others) @ rho ** np.arange(count)) if error < _TOLERANCE else math.nan
        count *= 2


def _refined(first: _Curve, second: _Curve, rho: float, df: float) -> float:
    """Return the correlation from the first grid that agrees with the last, and holds all the mass."""
    reach = max(first.reach, second.reach)
    factor, previous, panels = factor_of(np.array([[1, rho], [rho, 1]])), math.nan, 1
    while 2 * reach * panels * _NODES.size <= _MOST_NODES and not factor.is_singular:
        weights, latents, log_jacobian = _scores(df, reach, panels)
        left, right = first.moments(reach, panels), second.moments(reach, panels)
        value = mass = 0.0
        for block in np.array_split(np.arange(weights.size), panels**2):
            pairs = (np.stack(np.broadcast_arrays(x[block, None], x), axis=-1) for x in latents)
            density = np.exp(
                log_joint_density(Latent(*pairs), df, factor) + log_jacobian[block, None] + log_jacobian
            )
            value += left[block] @ density @ right
            mass += weights[block] @ density @ weights
        if abs(mass - 1) < _TOLERANCE and abs(value - previous) < _TOLERANCE:
            return value
        previous, panels = value, 2 * panels
    return math.nan


@functools.lru_cache(8)
def _scores(df: float, reach: int, panels: int) -> tuple[Array, Latent, Array]:
    """Return a grid's weights, the latent variable at its nodes, and the logarithm of that one's slope."""
    z, weights = _rule(np.linspace(-reach, reach, 2 * reach * panels + 1), _NODES.size)
    degrees = np.full(z.size, df)
    latents = Latent.at(_NORMAL._tail(z), degrees)
    return weights, latents, _NORMAL.log_density(z) - latents.log_density(degrees)
