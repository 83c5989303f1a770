"""The multivariate hypergeometric distribution."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from distlib.core.arrays import GREATEST_COUNT, Array, Shape
from distlib.core.backend import LOG
from distlib.core.cached import cached
from distlib.core.storage import FLOAT64, Storage
from distlib.core.tracing import untraced
from distlib.cpu.instruction_sets import KERNELS
from distlib.dispatch.devices import backend_for, device_of, gpu_named
from distlib.dispatch.domains import COUNT, require
from distlib.dispatch.kernels import THREADS, evaluate, in_doubles
from distlib.dispatch.rows import sample_rows
from distlib.distributions.hypergeometric import HypergeometricDistribution
from distlib.finite.halving import SUMS, scratch_for
from distlib.finite.weighted import BoundRule, as_row_operand
from distlib.model.primitives import write_draws
from distlib.model.univariate import UnivariateDistribution
from distlib.multivariate import cube
from distlib.multivariate.base import DiscreteMultivariateDistribution
from distlib.parameters.declaration import Parameter, family, parameter
from distlib.parameters.tree import has_lazy_leaves
from distlib.random.context import DrawContext


def _greatest_draw(law: Any) -> Array:
    with law._in_rows() as (xp, (counts, draws)):
        return xp.minimum(counts.max(axis=-1), draws)


@family
class MultivariateHypergeometricDistribution(DiscreteMultivariateDistribution):
    """How many items of each kind there are among some that are drawn without replacement.

    The mass is ``prod(comb(counts, x)) / comb(sum(counts), draws)`` for x whose sum is `draws`.

    Parameters
    ----------
    counts : array_like
        The number of items of each kind, along the last axis. Their sum is at most 2**53.
    draws : array_like
        How many of them are drawn.

    Examples
    --------
    >>> float(MultivariateHypergeometricDistribution(counts=[2, 2, 1], draws=3).pmf([1, 1, 1]).round(12))
    0.4
    """

    counts: Parameter = parameter(COUNT, event_rank=1)
    draws: Parameter = parameter(COUNT)

    _dtypes = BoundRule(_greatest_draw)

    @untraced
    def __attrs_post_init__(self, may_be_traced: bool = True) -> None:
        super().__attrs_post_init__(False)
        if self.validate and not has_lazy_leaves(self):
            with self._in_rows() as (xp, (counts, draws)):
                total, is_exact = exact_total(xp, counts)
                require(is_exact, "each row of counts must have a sum of at most 2**53", sum=total)
                require(
                    draws <= total, "draws must be at most the sum of counts", draws=self.draws, sum=total
                )

    @property
    def _length(self) -> int:
        return int(self.counts.shape[-1])

    def _broadcast(self, operands: Sequence[Array]) -> Shape:
        batch = super()._broadcast(operands)
        if not self._length:
            raise ValueError("counts must not be empty along its last axis")
        return batch

    def _is_valid(self, xp: Any, *parameters: Array) -> Array:
        counts, draws = parameters
        total, is_exact = exact_total(xp, counts)
        are_counts = xp.all((counts >= 0) & (xp.floor(counts) == counts), axis=-1)
        return are_counts & is_exact & (draws >= 0) & (draws <= total) & (xp.floor(draws) == draws)

    @cached
    def _tree(self) -> tuple[Array, ...]:
        """The number drawn, or NaN for an invalid law, and the items in each node's halves."""
        with self._in_rows() as (xp, (counts, draws)):
            draws = draws if self.validate else xp.where(self._is_valid(xp, counts, draws), draws, np.nan)
            return xp.asarray(draws), *self._halves(counts)

    def _halves(self, vectors: Array) -> list[Array]:
        """Return the sums of each node's left and right half. Call it in `in_doubles`."""
        backend = backend_for(device_of((vectors,)) or "cpu", self._threads or THREADS.get())
        return [
            x.reshape(vectors.shape) for x in SUMS.nodes(backend, vectors.reshape(-1, self._length), -0.0)
        ]

    def _fill(self, out: Array, storage: Storage, context: DrawContext) -> None:
        law, scratch = self._settled(), scratch_for(self._length)
        operands = tuple(as_row_operand(x, context.device) for x in law._tree)
        if context.device != "cpu":
            operands = gpu_named(context.device).uploaded_once(operands, law._tree_uploads)
        if scratch or storage.greatest_whole >= GREATEST_COUNT:
            return sample_rows("draw_hypergeometric", out, storage, context, *operands, scratch=scratch)
        # The output is the workspace, and a type that holds each count need not hold their sum.
        backend = backend_for(context.device, context.threads)
        counts = backend.empty(out.shape, FLOAT64)
        write_draws(backend, out[None][:0], storage, 0.0, 0.0, 0.0)
        sample_rows("draw_hypergeometric", counts, FLOAT64, context, *operands)
        write_draws(backend, out, storage, counts, 0.0, np.inf)

    @cached
    def _tree_uploads(self) -> dict[Any, Any]:
        return {}

    def _from_uniform(self, u: Array, *parameters: Any) -> Array:
        counts, draws = parameters
        return cube.by_halves(draws, counts, u, cube.split_items)

    def _log_density(self, x: Array) -> Array:
        """Sum over the nodes, each a hypergeometric law. No logarithm is positive, so none cancels."""
        batch = np.broadcast_shapes(x.shape[:-1], self.batch_shape)
        with in_doubles(x, self._operands[0], *self._tree) as (xp, (x, counts, draws, left, right)):
            x = xp.broadcast_to(x, x.shape[:-1] + self.event_shape)
            taken, others = self._halves(x)
            operands, names = (taken, left + right, left, taken + others), ("x", "counts", "counts", "x")
            logs = evaluate(KERNELS["DensityKernel<Hypergeometric>"], LOG, operands, names, self._threads)
            is_inside = xp.all((x >= 0) & (x <= counts) & (xp.floor(x) == x), axis=-1) & (
                taken[..., -1] == draws
            )
            total = xp.where(is_inside, self._halves(logs)[0][..., -1], -np.inf)
            is_undefined = xp.any(xp.isnan(x), axis=-1) | xp.isnan(draws)
            return xp.broadcast_to(xp.where(is_undefined, np.nan, total), batch).copy()[()]

    def _mean(self, xp: Any, counts: Array, draws: Array) -> Array:
        return draws[..., None] * counts / xp.maximum(xp.sum(counts, axis=-1, keepdims=True), 1)

    def _variance(self, xp: Any, counts: Array, draws: Array) -> Array:
        return (
            counts * (xp.sum(counts, axis=-1, keepdims=True) - counts) * _spread(xp, counts, draws)[..., None]
        )

    def _covariance(self, xp: Any, counts: Array, draws: Array) -> Array:
        products = (
            0 - counts[..., :, None] * counts[..., None, :] * _spread(xp, counts, draws)[..., None, None]
        )
        return xp.where(xp.eye(self._length) > 0, self._variance(xp, counts, draws)[..., None], products)

    def _marginal(self, i: int) -> UnivariateDistribution:
        with self._in_rows() as (xp, (counts, _)):
            total = xp.broadcast_to(xp.sum(counts, axis=-1), self.batch_shape)
            draws = self.draws if self.validate else self._tree[0]
            return HypergeometricDistribution(self.rng, total, counts[..., i], draws, validate=self.validate)


def exact_total(xp: Any, counts: Array) -> tuple[Array, Array]:
    """Return each row's sum, and whether it is at most 2**53. A double would round 2**53 + 1 onto that."""
    total = xp.sum(counts, axis=-1)
    return total, (total <= GREATEST_COUNT) & (xp.sum(counts.astype(np.int64), axis=-1) <= GREATEST_COUNT)


def _spread(xp: Any, counts: Array, draws: Array) -> Array:
    """Return minus the covariance of whether two given items are drawn."""
    total = xp.sum(counts, axis=-1)
    size = xp.maximum(total, 2)
    return draws * (total - draws) / (size * size * (size - 1))
