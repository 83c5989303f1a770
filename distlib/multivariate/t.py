"""The multivariate t distribution."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Self

from numpy.typing import ArrayLike

from distlib.core.arrays import Array
from distlib.core.tracing import untraced
from distlib.dispatch.domains import DEGREES, FINITE
from distlib.distributions.t import TDistribution
from distlib.model.univariate import UnivariateDistribution
from distlib.multivariate.elliptical import Elliptical
from distlib.multivariate.factor import diagonal_of
from distlib.parameters.declaration import Parameter, family, parameter
from distlib.random.context import RngLike

if TYPE_CHECKING:
    from distlib.fitting import Fit


@family
class MultivariateTDistribution(Elliptical):
    """Student's t distribution of a vector: a normal vector over one common ``sqrt(chi_squared / df)``.

    In d dimensions the density is in proportion to ``(1 + q / df)**(-(df + d) / 2)``, with
    ``q = (x - location) @ inv(scale_matrix) @ (x - location)``.

    Parameters
    ----------
    df : array_like
        The degrees of freedom, at least 1e-300. Infinity gives the normal.
    location : array_like
        The centre, along the last axis.
    scale_matrix : array_like
        As the covariance of `MultivariateNormalDistribution`. This law's is ``df / (df - 2)`` times it.
    """

    df: Parameter = parameter(DEGREES)
    location: Parameter = parameter(FINITE, event_rank=1)
    scale_matrix: Parameter = parameter(FINITE, event_rank=2)

    _matrix_name = "scale_matrix"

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
        """Fit by maximum likelihood. `df` is infinite where the tails are no heavier than a normal law's.

        Parameters
        ----------
        data : array_like
            Vectors along the last axis.
        axis : int or str
            That of the observations, or its name in xarray data. The other axes are independent fits.
        weights : array_like, optional
            A frequency for each vector. A weight of 0 or a mask drops a vector, even one of NaN.
        fixed : dict, optional
            A known ``"df"``, ``"location"`` or ``"scale_matrix"``, for all the fits or for each.
        rng : optional
            The fitted law's generator.
        """
        from distlib.vector_fitting.t import fit_t

        return fit_t(cls, data, axis, weights, fixed, rng)

    @property
    def _df(self) -> Array:
        return self._operands[0]

    def _mean(self, xp: Any, df: Array, location: Array, scale_matrix: Array) -> Array:
        return xp.where((df[..., None] > 1) | (diagonal_of(scale_matrix) == 0), location, xp.nan)

    def _variance(self, xp: Any, df: Array, location: Array, scale_matrix: Array) -> Array:
        squares = diagonal_of(scale_matrix)
        inflation = xp.where(df > 2, 1 + 2 / (df - 2), xp.where(df > 1, xp.inf, xp.nan))
        return xp.where(squares == 0, 0.0, inflation[..., None] * squares)

    def _covariance(self, xp: Any, df: Array, location: Array, scale_matrix: Array) -> Array:
        variance = self._variance(xp, df, location, scale_matrix)
        rows, columns, df = variance[..., :, None], variance[..., None, :], df[..., None, None]
        # Without variances, a product has both signs and no mean.
        products = xp.where(df > 2, (1 + 2 / (df - 2)) * scale_matrix, xp.nan)
        return xp.where(xp.eye(self._length) > 0, rows, xp.where((rows == 0) | (columns == 0), 0.0, products))

    def _marginal(self, i: int) -> UnivariateDistribution:
        location, scale = self._location_and_scale(i)
        return TDistribution(self.rng, self._df, location=location, scale=scale, validate=self.validate)
