"""The summaries and the derived laws of a law on finitely many values."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from distlib.core.arrays import Array, Values, broadcast_named
from distlib.core.cached import cached
from distlib.core.storage import Storage
from distlib.core.tracing import untraced
from distlib.dispatch.domains import NOT_NAN, PROBABILITY, require
from distlib.dispatch.kernels import in_doubles
from distlib.finite.tabulated import Tabulated
from distlib.finite.weighted import as_row_operand
from distlib.flat.chunks import computing_on, elementwise
from distlib.flat.losses import Losses
from distlib.model.discrete import DiscreteDistribution
from distlib.model.summaries import checked_points
from distlib.model.univariate import UnivariateDistribution
from distlib.parameters.parametrized import labelled, taken_in
from distlib.random.context import DrawContext


class Finite(Tabulated):
    """A law whose summaries are plain sums. Its truncations and order statistics only change its weights."""

    @untraced
    def expect(
        self, f: Callable[[NDArray[np.float64]], ArrayLike], *, points: ArrayLike | None = None
    ) -> Values:
        """Return the mean of ``f(X)``. It is given the values along an axis before those of the batch."""
        checked_points(f, points)
        return cast(Values, _sums().expect(self._settled(), f))

    @untraced
    def limited_mean(self, limit: ArrayLike) -> Values:
        """Return the mean of ``min(X, limit)``."""
        return cast(
            Values, elementwise(_sums().limited_mean, self, limit=self._operand("limit", limit, NOT_NAN))
        )

    @untraced
    def expected_shortfall(self, level: ArrayLike) -> Values:
        """Return the mean of the quantile function from `level`, which is from 0 to 1, to 1."""
        checked = self._operand("level", level, PROBABILITY)
        return cast(Values, elementwise(_sums().expected_shortfall, self, level=checked))

    @untraced
    def crps(self, y: ArrayLike) -> Values:
        """Return the continuous ranked probability score of this law, as a forecast of `y`."""
        return cast(Values, elementwise(_sums().crps, self, y=self._operand("y", y, NOT_NAN)))

    @property
    def is_support_connected(self) -> bool | NDArray[np.bool_]:
        """Whether the support is every integer between its ends."""
        with in_doubles(self._summary("connected")) as (xp, (connected,)):
            return (
                xp.broadcast_to(connected, self.batch_shape) == 1
                if self.batch_shape
                else bool(connected == 1)
            )

    @untraced
    def truncate(self, low: ArrayLike = -np.inf, high: ArrayLike = np.inf) -> DiscreteDistribution:
        """Return the law of X, given that ``low <= X <= high``. There must be mass between the two."""
        tables, ends = (
            self._settled()._tables,
            (taken_in("low", low, NOT_NAN), taken_in("high", high, NOT_NAN)),
        )
        named = [("low", np.shape(ends[0])), ("high", np.shape(ends[1])), ("the law", self.batch_shape)]
        size = tables.weights.shape[-1]
        shape, none = (*broadcast_named(named), size), -np.inf if tables.is_log else 0.0
        points = np.arange(float(size)) if tables.labels is None else tables.labels
        with in_doubles(tables.weights, points, *ends) as (xp, (weights, x, first, last)):
            require(first <= last, "low must be at most high", low=low, high=high)
            kept = xp.where((x >= first[..., None]) & (x <= last[..., None]), weights, none)
            if self.validate:
                require(
                    kept.max(axis=-1) > none, "the law must have mass from low to high", low=low, high=high
                )
            law = self._alike(tables.labels, xp.broadcast_to(kept, shape), tables.is_log)
        return labelled(law, self._labels, low=low, high=high)

    @untraced
    def order_statistic(self, rank: ArrayLike, n: ArrayLike) -> DiscreteDistribution:
        """Return the law of the `rank`-th least of `n` independent draws, where `rank` is from 1 to `n`."""
        law = self._settled()
        table, shape = law._ranked(), (*law._tables.batch, law._ranked().size)
        places = self._alike(None, table.weights.reshape(shape), bool(table.is_log))
        ranked = DiscreteDistribution.order_statistic(places, rank, n)
        batch = broadcast_named([("rank and n", ranked.batch_shape), ("the law", self.batch_shape)])
        logits = ranked.logpmf(np.arange(table.size).reshape(-1, *[1] * len(batch)))
        with in_doubles(logits) as (xp, (logits,)):
            logits = xp.broadcast_to(xp.moveaxis(logits, 0, -1), (*batch, table.size))
            made = self._alike(None if table.labels is None else table.labels.reshape(shape), logits, True)
        return labelled(made, self._labels, rank=rank, n=n)

    @cached
    def _has_losses(self) -> bool:
        return True

    def _losses(self, x: Array) -> Losses:
        return cast(Losses, _sums().losses(self, x))

    def _alike(self, labels: Array, weights: Array, is_log: bool) -> DiscreteDistribution:
        """Return a law with this one's generator, and these arrays for its `Tables`."""
        from distlib.multivariate.categorical import CategoricalDistribution
        from distlib.multivariate.empirical import EmpiricalDistribution

        options = {"logits" if is_log else "weights": weights, "validate": self.validate}
        if labels is None:
            return CategoricalDistribution(self.rng, **options)
        return EmpiricalDistribution(self.rng, labels, **options)

    def _fill(self, out: Array, storage: Storage, context: DrawContext) -> None:
        law = self._settled()
        row = as_row_operand(law._row, context.device)
        law._tables.on(context.device).draw(out, storage, context, row, at_once=not self._is_checked)

    @untraced
    def _summary(self, name: str) -> Values:
        from distlib.finite.ranked import entry

        law = self._settled()
        with computing_on(law._tables.home):
            table = law._ranked()
            return cast(Values, entry(getattr(table.sums, name)[:, None], law._row))

    def _divergence_from(self, other: UnivariateDistribution) -> Values:
        return cast(Values, _sums().divergence(self._settled(), other._settled()))


def _sums() -> Any:
    from distlib.finite import sums

    return sums
