"""The Dirichlet distribution."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Self, cast

import numpy as np
from numpy.typing import ArrayLike

from distlib.core.arrays import Array, Shape, Values
from distlib.core.storage import Storage
from distlib.core.symbols import trace_of
from distlib.core.tracing import untraced
from distlib.dispatch.devices import device_of
from distlib.dispatch.domains import SHAPE
from distlib.dispatch.kernels import call
from distlib.dispatch.rows import call_rows, sample_rows
from distlib.distributions.beta import BetaDistribution
from distlib.finite.weighted import rounding_of_sum
from distlib.model.dtypes import FloatRule
from distlib.model.univariate import UnivariateDistribution
from distlib.multivariate import cube
from distlib.multivariate.base import MultivariateDistribution
from distlib.parameters.declaration import Parameter, family, parameter
from distlib.random.context import DrawContext, RngLike
from distlib.special.entropy import gamma_entropy

if TYPE_CHECKING:
    from distlib.fitting import Fit


@family
class DirichletDistribution(MultivariateDistribution):
    """The Dirichlet distribution of proportions that sum to one.

    The density, of all coordinates but one, is ``prod(x**(alpha - 1) / Gamma(alpha)) * Gamma(sum(alpha))``.
    A point whose sum is one within the rounding of its dtype, or of float32, is normalised. Any other is
    outside the support.

    Parameters
    ----------
    alpha : array_like
        The concentrations, along the last axis: from 1e-300 to 1e300.
    """

    alpha: Parameter = parameter(SHAPE, event_rank=1)

    _dtypes = FloatRule()
    _marginal_family = BetaDistribution
    _twin = "Dirichlet", lambda law: (law.concentration,)

    @classmethod
    @untraced
    def fit(
        cls, data: ArrayLike, *, axis: int | str = 0, weights: ArrayLike | None = None, rng: RngLike = None
    ) -> "Fit[Self]":
        """Fit by maximum likelihood. There is no maximum if the data are constant, or hold a zero.

        Parameters
        ----------
        data : array_like
            Proportions along the last axis, which sum to one as a density's argument must.
        axis : int or str
            That of the observations, or its name in xarray data. The other axes are independent fits.
        weights : array_like, optional
            A frequency for each vector. A weight of 0 or a mask drops a vector, even one of NaN.
        rng : optional
            The fitted law's generator.
        """
        from distlib.vector_fitting.dirichlet import fit_dirichlet

        return fit_dirichlet(cls, data, axis, weights, rng)

    @untraced
    def log_density(self, x: ArrayLike) -> Values:
        """Return the logarithm of `density`, which stays finite where that underflows. Alias: ``logpdf``.

        It is -inf outside the support, and inf where a proportion is 0 whose concentration is below 1.
        """
        points, law = self._points(x), self._settled()
        (alpha,) = law._operands_on(device_of((points, *law._operands)))
        return cast(Values, log_density(points, alpha, rounding_of_sum(x, self._length), self._threads))

    @property
    def _length(self) -> int:
        return int(self.alpha.shape[-1])

    def _broadcast(self, operands: Sequence[Array]) -> Shape:
        batch = super()._broadcast(operands)
        if not self._length:
            raise ValueError("alpha must not be empty along its last axis")
        return batch

    def _fill(self, out: Array, storage: Storage, context: DrawContext) -> None:
        (alpha,) = self._operands_on(context.device)
        sample_rows("draw_dirichlet", out, storage, context, alpha, scratch=2 * self._length + 2)

    def _from_uniform(self, u: Array, *parameters: Any) -> Array:
        return cube.by_halves(1.0, parameters[0], u, cube.split_proportion)

    def _mean(self, xp: Any, alpha: Array) -> Array:
        return alpha / xp.sum(alpha, axis=-1, keepdims=True)

    def _standard_deviation(self, xp: Any, alpha: Array) -> Array:
        total = xp.sum(alpha, axis=-1, keepdims=True)
        return xp.sqrt(alpha) * xp.sqrt(_others(xp, alpha)) / total / xp.sqrt(total + 1)

    def _variance(self, xp: Any, alpha: Array) -> Array:
        return self._standard_deviation(xp, alpha) ** 2

    def _covariance(self, xp: Any, alpha: Array) -> Array:
        scaled = self._mean(xp, alpha) / xp.sqrt(xp.sum(alpha, axis=-1, keepdims=True) + 1)
        products = -scaled[..., :, None] * scaled[..., None, :]
        return xp.where(xp.eye(self._length) > 0, self._variance(xp, alpha)[..., None], products)

    def _entropy(self, xp: Any, alpha: Array) -> Array:
        total = xp.sum(alpha, axis=-1)
        of_gammas = xp.sum(gamma_entropy(xp, alpha), axis=-1) - gamma_entropy(xp, total)
        return of_gammas - (self._length - 1) * call("digamma", x=total)

    def _marginal(self, i: int) -> UnivariateDistribution:
        if self._length == 1:
            raise ValueError("a lone proportion is always 1, and has no beta law")
        with self._in_rows() as (xp, (alpha,)):
            rest = xp.broadcast_to(_others(xp, alpha)[..., i], self.batch_shape)
            return self._marginal_family(self.rng, alpha[..., i], rest, validate=self.validate)

    def _divergence(self, other: Any) -> Array:
        if not isinstance(other, DirichletDistribution):
            return NotImplemented
        with self._in_rows(other) as (xp, alphas):
            return divergence(xp, *alphas)

    def _pair_log_density(self, i: int, j: int, points: Array) -> Array | None:
        if self._length < 3:
            return None
        alpha = [self.alpha[i], self.alpha[j], min(np.delete(self.alpha, [i, j]).sum(), SHAPE.high)]
        x = np.concatenate([points, 1 - points.sum(axis=-1, keepdims=True)], axis=-1)
        return DirichletDistribution(None, alpha).log_density(x)


def log_density(x: Array, alpha: Array, tolerance: float, threads: int | None = None) -> Array:
    """Return that at points whose sums may miss one by the tolerance."""
    constants = call_rows("dirichlet_constants", (4,), threads=threads, alpha=alpha)
    arguments = {"x": x, "alpha": alpha, "constants": constants, "tolerance": tolerance}
    return call_rows("dirichlet_log_density", threads=threads, **arguments)[()]


def divergence(xp: Any, alpha: Array, other: Array) -> Array:
    """Add up those of each proportion's share of the rest, which are independent beta variables."""
    # The last has no rest, and any ordinary shape keeps its lane off the kernel's slow path.
    rests = [_later(xp, x) for x in (alpha, other)]
    own, others = ((x, xp.where(rest == 0, 1.0, rest)) for x, rest in zip((alpha, other), rests, strict=True))
    return xp.sum(xp.where(rests[0] == 0, 0.0, call("beta_divergence", own=own, other=others)), axis=-1)


def _later(xp: Any, alpha: Array) -> Array:
    """Return the sum of the entries after each."""
    if trace := trace_of(alpha):
        return trace.step("later", alpha)
    sums = xp.cumsum(alpha[..., :0:-1], axis=-1)[..., ::-1]
    return xp.concatenate([sums, xp.zeros((*alpha.shape[:-1], 1))], axis=-1)


def _others(xp: Any, alpha: Array) -> Array:
    """Return the sum of all entries but each. Subtracting it from the total would cancel."""
    if trace := trace_of(alpha):
        return _later(xp, alpha) + trace.step("earlier", alpha)
    return _later(xp, alpha) + _later(xp, alpha[..., ::-1])[..., ::-1]
