"""The multivariate normal distribution."""

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Self

from numpy.typing import ArrayLike

from distlib.core.arrays import Array
from distlib.core.tracing import untraced
from distlib.dispatch.domains import FINITE
from distlib.distributions.normal import NormalDistribution
from distlib.model.univariate import UnivariateDistribution
from distlib.multivariate.elliptical import Elliptical, normal_divergence
from distlib.multivariate.factor import diagonal_of
from distlib.parameters.declaration import Parameter, family, parameter
from distlib.random.context import RngLike

if TYPE_CHECKING:
    from distlib.fitting import Fit


@family
class MultivariateNormalDistribution(Elliptical):
    """The normal distribution of a vector.

    The density is ``exp(-q / 2) / sqrt(det(2 * pi * covariance))``, with
    ``q = (x - mu) @ inv(covariance) @ (x - mu)``.

    Parameters
    ----------
    mu : array_like
        The mean, along the last axis.
    covariance : array_like
        Symmetric and positive semidefinite, on the last two axes. It is judged after scaling to a unit
        diagonal, so units do not matter. A singular one gives draws, but no density.
    """

    mu: Parameter = parameter(FINITE, event_rank=1)
    covariance: Parameter = parameter(FINITE, event_rank=2)

    _matrix_name = "covariance"
    _df = math.inf

    @classmethod
    @untraced
    def fit(
        cls,
        data: ArrayLike,
        *,
        axis: int | str = 0,
        weights: ArrayLike | None = None,
        fixed: Mapping[str, ArrayLike] | None = None,
        rng: RngLike = None,
    ) -> "Fit[Self]":
        """Fit by maximum likelihood, so the covariance's divisor is the number of observations.

        There is no maximum where that covariance is singular.

        Parameters
        ----------
        data : array_like
            Vectors along the last axis.
        axis : int or str
            That of the observations, or its name in xarray data. The other axes are independent fits.
        weights : array_like, optional
            A frequency for each vector. A weight of 0 or a mask drops a vector, even one of NaN.
        fixed : dict, optional
            A known ``"mu"`` or ``"covariance"``, for all the fits or for each.
        rng : optional
            The fitted law's generator.
        """
        from distlib.vector_fitting.normal import fit_normal

        return fit_normal(cls, data, axis, weights, fixed, rng)

    def _mean(self, xp: Any, mu: Array, covariance: Array) -> Array:
        return mu

    def _variance(self, xp: Any, mu: Array, covariance: Array) -> Array:
        return diagonal_of(covariance)

    def _marginal(self, i: int) -> UnivariateDistribution:
        return NormalDistribution(self.rng, *self._location_and_scale(i), validate=self.validate)

    def _divergence(self, other: Any) -> Array:
        if not isinstance(other, MultivariateNormalDistribution):
            return NotImplemented
        with self._in_rows(other) as (xp, (mu, _, other_mu, _)):
            return normal_divergence(xp, self, other, mu, other_mu)
