"""The likelihood of whole vectors under a copula, and its gradient, on the host.

The parameters are the correlation's upper triangle, each marginal's in turn, and df. Newton's method probes
each together with those before it, so in this order most probes leave the latent variables as they were.
"""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from distlib.core.arrays import Array
from distlib.core.cached import cached
from distlib.flat.chunks import elementwise
from distlib.likelihood.arguments import Named
from distlib.likelihood.models import FamilyModel
from distlib.model.univariate import UnivariateDistribution
from distlib.multivariate.factor import diagonal_of
from distlib.multivariate.latent import latent_at, standard
from distlib.optimization.coordinates import Chart
from distlib.vector_fitting import t_likelihood
from distlib.vector_fitting.data import in_blocks
from distlib.vector_fitting.elliptical import inverse_of, root_of

# For so few numbers a call costs more than they do, so several points share one.
_FEW = 2**11
# For a law without a score: a central difference of the fourth order, and the step that suits it.
_DIFFERENCE, _STEP = ((-2, 1 / 12), (-1, -8 / 12), (1, 8 / 12), (2, -1 / 12)), 2.0**-10


class Marginal(NamedTuple):
    """A family with any fixed parameters, which have the fits along their axis; or a law that is known."""

    model: Any
    known: Named

    @property
    def names(self) -> list[str]:
        """Those of the free parameters."""
        domains = self.model.domains if isinstance(self.model, FamilyModel) else ()
        return [name for name in domains if name not in self.known]

    def law(self, values: Named, validate: bool = False) -> UnivariateDistribution:
        """Return the law with all these parameters."""
        is_family = isinstance(self.model, FamilyModel)
        law: UnivariateDistribution = self.model.law(values, validate=validate) if is_family else self.model
        return law


class _Coordinate:
    """One coordinate of some problems, each with its observations in a row."""

    def __init__(self, marginal: Marginal, values: Named, x: Array, df: Array) -> None:
        self.marginal, self.values, self.x, self.df = marginal, values, x, df
        self.law = marginal.law(values)
        t, excess, self.rest = elementwise(latent_at, self.law, planes=3, x=x, df=df)
        self.z = np.where((excess == 0) & np.isfinite(t), t, np.nan)

    @cached
    def slopes(self) -> list[tuple[Array, Array]]:
        """The derivatives of the log-density and of the latent variable, in each free parameter."""
        law: Any = self.law
        scores, velocities = (law._derivatives(of, self.x)[1:] for of in ("log_density", "draw"))
        ratio, places = np.exp(self.rest), map(law._names.index, self.marginal.names)
        return [(scores[i], -ratio * velocities[i]) for i in places]

    @cached
    def in_df(self) -> tuple[Array, Array]:
        """The derivatives in df of the latent variable's log-density, and of that variable."""
        eta = 1 / self.df
        score = -eta * eta * t_likelihood.slope_in_eta(self.z * self.z, eta, 1)
        return score, standard(self.df)._derivatives("draw", self.z)[1]


class CopulaLikelihood:
    """An `Objective`. The data are fits by coordinates by observations, and what is not known is None."""

    def __init__(
        self, marginals: Sequence[Marginal], x: Array, shares: Array, correlation: Array, df: Array
    ) -> None:
        self.marginals, self.x, self.shares, self.correlation, self.df = marginals, x, shares, correlation, df
        self.numbers = x.shape[1] * x.shape[2]
        self.pairs = np.triu_indices(len(marginals) if correlation is None else 0, 1)
        ends = np.cumsum([self.pairs[0].size, *(len(own.names) for own in marginals)]).tolist()
        self.spans = [slice(*span) for span in itertools.pairwise(ends)]
        self._last: list[Any] = [(None, None)] * len(marginals)

    def room(self, count: int) -> int:
        """Return how many points of each of this many problems are best asked about in one call."""
        return 32 * _FEW // numbers if (numbers := count * self.numbers) <= _FEW else 1

    def value(self, indices: Array, values: Array) -> Array:
        """Return the mean log-likelihood."""
        return in_blocks(lambda rows: self._value(indices[rows], values[rows]), indices.size, self.numbers)

    def gradient(self, indices: Array, values: Array, chart: Chart) -> Array:
        """Return its gradient in the chart's coordinates."""
        return in_blocks(
            lambda rows: self._gradient(indices[rows], values[rows], chart.picked(rows)),
            indices.size,
            self.numbers,
        )

    def is_at_pole(self, indices: Array, values: Array) -> Array:
        """Return where it can only rise without bound, which is never known."""
        return np.zeros(indices.size, bool)

    def matrix(self, indices: Array, values: Array) -> Array:
        """Return the correlation."""
        if self.correlation is not None:
            return self.correlation[indices]
        (i, j), matrix = self.pairs, np.tile(np.eye(len(self.marginals)), (indices.size, 1, 1))
        matrix[:, i, j] = matrix[:, j, i] = values[:, : i.size]
        return matrix

    def latents(self, indices: Array, values: Array) -> Array:
        """Return the normal or t vectors behind the data."""
        return np.stack([own.z for own in self._coordinates(indices, values)], 1)

    def _degrees(self, indices: Array, values: Array) -> Array:
        return values[:, -1:] if self.df is None else self.df[indices, None]

    def _coordinates(self, indices: Array, values: Array) -> list[_Coordinate]:
        df = self._degrees(indices, values).copy()
        for i, (marginal, span) in enumerate(zip(self.marginals, self.spans, strict=True)):
            if (key := (indices.tobytes(), df.tobytes(), values[:, span].tobytes())) != self._last[i][0]:
                named = dict(zip(marginal.names, values[:, span].T[..., None].copy(), strict=True))
                named |= {name: x[indices, None] for name, x in marginal.known.items()}
                self._last[i] = key, _Coordinate(marginal, named, self.x[indices, i], df)
        return [own for _, own in self._last]

    def _value(self, indices: Array, values: Array) -> Array:
        inverse = inverse_of(root_of(self.matrix(indices, values)))
        squares = np.square(inverse @ self.latents(indices, values)).sum(1)
        logs = t_likelihood.log_density(squares, 1 / self._degrees(indices, values), len(self.marginals))
        logs = logs + sum(own.rest for own in self._coordinates(indices, values))
        return (logs * self.shares[indices]).sum(1) + np.log(diagonal_of(inverse)).sum(1)

    def _gradient(self, indices: Array, values: Array, chart: Chart) -> Array:
        length, shares, eta = len(self.marginals), self.shares[indices], 1 / self._degrees(indices, values)
        inverse, z = inverse_of(root_of(self.matrix(indices, values))), self.latents(indices, values)
        squares = np.square(white := inverse @ z).sum(1)
        solved, pull = inverse.swapaxes(1, 2) @ white, t_likelihood.pull(squares, eta, length)[:, None]
        of_matrix = (solved * (pull * shares[:, None])) @ solved.swapaxes(1, 2) - inverse.swapaxes(
            1, 2
        ) @ inverse
        of_latents = t_likelihood.pull(z * z, eta[..., None], 1) * z - pull * solved
        gradient, coordinates = np.zeros(values.shape), self._coordinates(indices, values)
        gradient[:, : self.pairs[0].size] = of_matrix[:, *self.pairs]
        numerical: list[int] = []
        for i, (own, span) in enumerate(zip(coordinates, self.spans, strict=True)):
            if own.marginal.names and not own.marginal.model.has_scores:
                numerical += range(span.start, span.stop)
            elif own.marginal.names:
                slopes = [((score + of_latents[:, i] * moves) * shares).sum(1) for score, moves in own.slopes]
                gradient[:, span] = np.transpose(slopes)
        if self.df is None:
            terms = (of_latents[:, i] * own.in_df[1] - own.in_df[0] for i, own in enumerate(coordinates))
            terms = sum(terms, -eta * eta * t_likelihood.slope_in_eta(squares, eta, length))
            gradient[:, -1] = (terms * shares).sum(1)
        gradient *= chart.slope(values)
        for j in numerical:
            step = _STEP * np.eye(values.shape[1])[j]
            heights = (
                weight * self._value(indices, chart.moved(values, k * step)) for k, weight in _DIFFERENCE
            )
            gradient[:, j] = sum(heights) / _STEP
        return gradient
