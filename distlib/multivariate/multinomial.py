"""The multinomial distribution."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike

from distlib.core.arrays import Array, is_on_gpu
from distlib.core.storage import FLOAT64, Storage
from distlib.core.tracing import untraced
from distlib.dispatch.devices import backend_for, device_of
from distlib.dispatch.domains import COUNT
from distlib.dispatch.kernels import call, in_doubles
from distlib.dispatch.rows import call_rows, sample_rows
from distlib.distributions.binomial import BinomialDistribution
from distlib.finite.halving import scratch_for
from distlib.finite.short_row import draw_counts
from distlib.finite.weighted import LOGITS, WEIGHTS, BoundRule, Weighted, as_row_operand
from distlib.flat.arrays import module_of
from distlib.model.univariate import UnivariateDistribution
from distlib.multivariate import cube
from distlib.multivariate.base import DiscreteMultivariateDistribution
from distlib.multivariate.categorical import CategoricalDistribution
from distlib.parameters.declaration import Parameter, family, parameter
from distlib.random.context import DrawContext, RngLike

if TYPE_CHECKING:
    from distlib.fitting.result import Fit


@family
class MultinomialDistribution(Weighted, DiscreteMultivariateDistribution):
    """How many of `n` independent trials fall in each category.

    The mass is ``factorial(n) * prod(p**x / factorial(x))`` for counts x whose sum is `n`.

    Parameters
    ----------
    n : array_like
        The number of trials, a whole number from 0 to 2**53.
    p, weights, logits : array_like, optional
        One of these, as for `CategoricalDistribution`.

    Examples
    --------
    >>> float(MultinomialDistribution(n=4, p=[0.5, 0.25, 0.25]).pmf([2, 1, 1]).round(12))
    0.1875
    """

    n: Parameter = parameter(COUNT)
    p: Parameter = parameter(WEIGHTS, None, event_rank=1)
    weights: Parameter = parameter(WEIGHTS, None, event_rank=1, kw_only=True)
    logits: Parameter = parameter(LOGITS, None, event_rank=1, kw_only=True)

    _dtypes = BoundRule(lambda law: law._operands[0])
    _draw_few = staticmethod(draw_counts)
    _marginal_family = BinomialDistribution
    _twin_name, _twin_counts = "Multinomial", ("total_count",)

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
    ) -> Fit[Self]:
        """Fit `p` by maximum likelihood: it is each category's share of all the trials.

        Parameters
        ----------
        data : array_like
            Counts along the last axis. Each vector's sum is its `n`, which may differ by observation.
        axis : int or str
            That of the observations, or its name in xarray data. The other axes are independent fits.
        weights : array_like, optional
            A frequency for each observation. A weight of 0 or a mask drops it, even if it is NaN.
        fixed : dict, optional
            `n`, which the sums must then equal, and `p`, which leaves only the log-likelihood to find.
        rng : optional
            The fitted law's generator.
        """
        from distlib.vector_fitting.categories import fit_multinomial

        return fit_multinomial(cls, data, axis, weights, fixed, rng)

    @property
    def _length(self) -> int:
        return self._size

    def _fill(self, out: Array, storage: Storage, context: DrawContext) -> None:
        law = self._settled()
        tables, size, n = law._tables, out.shape[-1], as_row_operand(law._trials(), context.device)
        table = tables.on(context.device)
        # A table that no element needs is not built, and the weights stand in for it.
        has_many, has_few = _kinds_of_trials(n, size) if out.size else (False, False)
        splits = table.splits if has_many else (table.weights, table.weights)
        guided = table.guided if has_few else (table.weights, table.weights)
        rows = map(tables.batched, splits + guided)
        sample_rows("draw_multinomial", out, storage, context, n, *rows, scratch=scratch_for(size))

    def _from_uniform(self, u: Array, *parameters: Any) -> Array:
        return cube.by_halves(parameters[0], module_of(u).asarray(self._shares()), u, cube.split_trials)

    def _log_density(self, x: Array) -> Array:
        table, batch = self._tables.on(device_of((x, *self._operands)) or "cpu"), self._tables.batch
        weights, total = table.weights.reshape(*batch, self._size), table.totals.reshape(*batch, 3)
        given = {"n": self._trials(), "weights": weights, "total": total, "is_log": table.is_log}
        shape = np.broadcast_shapes(x.shape[:-1], self.batch_shape)
        out = backend_for(table.device).empty(shape, FLOAT64)
        return call_rows("multinomial_log_density", out=out, threads=self._threads, x=x, **given)[()]

    def _trials(self) -> Array:
        """Return n, or NaN where the law is invalid."""
        if self.validate:
            return self._operands[0]
        with in_doubles(self._operands[0], self._row) as (xp, (n, row)):
            is_valid = (n >= 0) & (n <= COUNT.high) & (xp.floor(n) == n) & (row == row)
            return xp.broadcast_to(xp.where(is_valid, n, np.nan), self.batch_shape)

    def _is_valid(self, xp: Any, *parameters: Array) -> Array:
        return ~xp.isnan(xp.asarray(self._trials()))

    def _mean(self, xp: Any, n: Array, _: Array) -> Array:
        return n[..., None] * xp.asarray(self._shares())

    def _variance(self, xp: Any, n: Array, weights: Array) -> Array:
        return self._mean(xp, n, weights) * self._complements(xp)

    def _covariance(self, xp: Any, n: Array, weights: Array) -> Array:
        p = xp.asarray(self._shares())
        products = 0 - n[..., None, None] * (p[..., :, None] * p[..., None, :])
        return xp.where(xp.eye(self._size) > 0, self._variance(xp, n, weights)[..., None], products)

    def _complements(self, xp: Any) -> Array:
        """Return one less each probability, which the logarithm keeps where that is near one."""
        return 0 - xp.expm1(xp.asarray(self._shares(log=True)))

    def _entropy(self, xp: Any, n: Array, _: Array) -> Array:
        """Take the mean of each category's term of the log density, under its binomial law."""
        p, n = xp.asarray(self._shares()), n[..., None]
        # The likeliest count is taken as n less the others, and its term cancels against that of n.
        is_most = xp.arange(self._size) == xp.argmax(p, axis=-1)[..., None]
        share = xp.where(is_most, self._complements(xp), p)
        mean, whole = n * share, xp.where(is_most, call("log_factorial_rest", k=n), 0.0)

        def surprise(k: Array) -> Array:
            x, rise = xp.where(is_most, n - k, k), xp.where(is_most, k - mean, mean - k)
            deviance = call("deviance_by_rise", x=x, mean=xp.where(is_most, n - mean, mean), rise=rise)
            return xp.where(rise == 0, 0.0, deviance) + (call("log_factorial_rest", k=x) - whole)

        return xp.sum(BinomialDistribution(None, n, share, validate=self.validate).expect(surprise), axis=-1)

    def _marginal(self, i: int) -> UnivariateDistribution:
        return BinomialDistribution(self.rng, self.n, self._shares()[..., i], validate=self.validate)

    def _divergence(self, other: Any) -> Array:
        if not isinstance(other, MultinomialDistribution):
            return NotImplemented
        of_one = self._one_trial().kl_divergence(other._one_trial())
        with in_doubles(self._trials(), other._trials(), of_one) as (xp, (n, other_n, each)):
            total = xp.where(n == other_n, xp.where(n == 0, 0.0, n * each), np.inf + 0 * (n + other_n))
            return xp.broadcast_to(total, np.broadcast_shapes(self.batch_shape, other.batch_shape)).copy()[()]

    def _one_trial(self) -> CategoricalDistribution:
        form = "logits" if self._tables.is_log else "weights"
        return CategoricalDistribution(None, **{form: self._tables.weights}, validate=False)


def _kinds_of_trials(n: Array, size: int) -> tuple[bool, bool]:
    """Return whether any n may be above the number of categories, and whether any may be from 1 to that."""
    if type(n) is float:
        return n > size, 0 < n <= size
    # Asking a GPU would mean waiting for it.
    if is_on_gpu(n):
        return True, True
    return bool(np.any(n > size)), bool(np.any((n > 0) & (n <= size)))
