"""The empirical distribution, and what else has any real numbers for its values."""

from __future__ import annotations

from collections.abc import Callable
from numbers import Integral
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from distlib.core.arrays import GREATEST_COUNT, Array, broadcast_named
from distlib.core.cached import cached
from distlib.core.storage import FLOAT64, Storage
from distlib.core.tracing import untraced
from distlib.derived.blend import Blend
from distlib.derived.clipped import MixedClipped
from distlib.derived.mixed_mixture import MixedMixture
from distlib.derived.mixture import MixtureDistribution
from distlib.dispatch.domains import FINITE, PROBABILITY, Domain, require
from distlib.dispatch.intake import as_array, as_operand, to_host
from distlib.dispatch.kernels import in_doubles
from distlib.finite.law import Finite
from distlib.finite.weighted import LOGITS, WEIGHTS, Weighted, rows_of
from distlib.flat.arrays import clipped
from distlib.flat.scaled import Scaled
from distlib.model.discrete import DiscreteDistribution
from distlib.model.dtypes import DtypeRule
from distlib.parameters.declaration import Parameter, family, parameter
from distlib.parameters.parametrized import labelled, taken_in
from distlib.random.context import RngLike

if TYPE_CHECKING:
    from distlib.finite.table import Tables
    from distlib.fitting.result import Fit


class _Values(Domain):
    """Integers that doubles would round, as nanosecond times are, would be merged without a word."""

    __slots__ = ()

    def check(self, name: str, operand: Array, given: Any, *, allow_nan: bool = False) -> None:
        super().check(name, operand, given, allow_nan=allow_nan)
        _require_exact(name, given)


def _require_exact(name: str, given: Any) -> None:
    """Raise ValueError for any integer that no double holds."""
    if (array := as_array(given, name)).dtype.kind not in "iuO":
        return
    array = to_host(array)
    doubles = np.asarray(as_operand(array, name), float)
    is_exact = np.ones(array.shape, bool)
    far = abs(doubles) >= GREATEST_COUNT
    # Python compares an integer with a float exactly.
    is_exact[far] = [
        not isinstance(x, Integral) or int(x) == y
        for x, y in zip(array[far].tolist(), doubles[far].tolist(), strict=True)
    ]
    require(
        is_exact,
        f"{name} must not hold integers that doubles would round (subtract an offset first)",
        **{name: array},
    )


class _ValueRule(DtypeRule):
    """The type must hold every value that has weight, and an integer type exactly."""

    default: ClassVar[Storage] = FLOAT64

    def needs_check(self, storage: Storage) -> bool:
        return storage is not FLOAT64

    def check(self, law: Any, storage: Storage) -> None:
        if storage.greatest:
            law._require(lambda x: abs(x) <= storage.greatest, f"within the range of {storage.name}")
        else:
            least, greatest = storage.least_whole, storage.greatest_whole
            rule = f"whole numbers from {least} to {greatest} to fit {storage.name}"
            law._require(lambda x: (np.floor(x) == x) & (x >= float(least)) & (x < float(greatest + 1)), rule)


class OnReals(Finite):
    """A finite law whose values need not be whole. Every law that it gives is an empirical one."""

    _dtypes: ClassVar[DtypeRule] = _ValueRule()
    _is_on_integers = False

    def exp(self) -> DiscreteDistribution:
        """Return the law of ``exp(X)``."""
        return self._mapped(lambda x: Scaled(1.0, x).value())

    def log(self) -> DiscreteDistribution:
        """Return the law of ``log(X)``. The values must be positive."""
        self._require(lambda x: x > 0, "positive to have a logarithm")
        return self._mapped(lambda x: Scaled(x).log())

    @untraced
    def _zero_inflated(self, probability: ArrayLike) -> DiscreteDistribution:
        with in_doubles(given := taken_in("probability", probability, PROBABILITY)) as (xp, (p,)):
            weights = xp.broadcast_to(xp.stack([p, 1 - p], axis=-1), (*np.shape(given), 2))
        law = Pooled(self.rng, [EmpiricalDistribution(values=[0.0]), self], weights)
        return labelled(law, self._labels, probability=probability)

    def _clipped(self, low: ArrayLike, high: ArrayLike) -> DiscreteDistribution:
        # The general law checks the bounds.
        checked = MixedClipped(None, self, low, high)
        first, last = checked._operands
        return labelled(self._mapped(clipped, low=first, high=last), checked._labels)

    def _affine(self, **change: ArrayLike) -> DiscreteDistribution:
        ((name, given),) = change.items()
        operand = taken_in(name, given, FINITE)
        if name != "shift":
            with in_doubles(operand) as (_, (factor,)):
                require(factor != 0, f"{name} must not be 0", **{name: given})
        return self._mapped(
            {"shift": np.add, "scale": np.multiply, "divisor": np.divide}[name], **{name: operand}
        )

    @untraced
    def _mapped(self, function: Callable[..., Array], **operands: Array) -> DiscreteDistribution:
        tables = self._settled()._tables
        batch = broadcast_named(
            [*((name, np.shape(x)) for name, x in operands.items()), ("the law", self.batch_shape)]
        )
        with in_doubles(tables.labels, tables.weights, *operands.values()) as (xp, (x, weights, *others)):
            images = function(x, *(other[..., None] for other in others))
            # A value that has no weight need have no image.
            images = xp.where(
                xp.isfinite(images) | (weights > (-np.inf if tables.is_log else 0)), images, 0.0
            )
            images = xp.broadcast_to(images, (*batch, tables.labels.shape[-1]))
        law = self._alike(images, None if tables.is_even else tables.weights, tables.is_log)
        return labelled(law, self._labels)

    def _require(self, holds: Callable[[Array], Array], rule: str) -> None:
        tables = self._settled()._tables
        with in_doubles(tables.labels, tables.weights) as (_, (x, weights)):
            is_dropped = ~(weights > (-np.inf if tables.is_log else 0)) | (x != x)
            require(holds(x) | is_dropped, f"values must be {rule}", values=x)

    def _values_taken(self) -> Array:
        """Return the values that one law on the host takes, for a plot."""
        table = self._ranked()
        return table.points[table.is_live]

    def _mixture_class(self, components: tuple[Any, ...]) -> type | None:
        if all(isinstance(law, Finite) for law in components):
            return Pooled
        try:
            self._require(lambda x: np.floor(x) == x, "whole numbers")
        except ValueError:
            return MixedMixture
        return None


@family
class EmpiricalDistribution(Weighted, OnReals):
    """One of some real values, each as likely as its weight. Its samples are bootstrap samples.

    It is a discrete law, but its draws are float64, and it may be shifted and scaled by any numbers.

    Parameters
    ----------
    values : array_like
        Finite numbers along the last axis, in any order. Those that are equal add their weights. An integer
        that a double would round is refused.
    weights : array_like, optional
        One for each value: at least 0, not all 0, and of any scale. By default they are equal.
    logits : array_like, optional
        Instead, their logarithms.

    Examples
    --------
    >>> law = EmpiricalDistribution(values=[2.5, 0.1, 2.5, 7])
    >>> float(law.pmf(2.5)), float(law.ppf(0.75))
    (0.5, 2.5)
    """

    values: Parameter = parameter(_Values(*FINITE), event_rank=1)
    weights: Parameter = parameter(WEIGHTS, None, event_rank=1)
    logits: Parameter = parameter(LOGITS, None, event_rank=1, kw_only=True)

    @classmethod
    @untraced
    def fit(  # type: ignore[override]
        cls, data: ArrayLike, *, axis: int | str = 0, weights: ArrayLike | None = None, rng: RngLike = None
    ) -> Fit[Self]:
        """Fit the likeliest of all laws. It has no `parameters`, and each distinct value but one is free.

        Parameters
        ----------
        data : array_like
            Finite numbers.
        axis : int or str
            That of the observations, or its name in xarray data. The other axes are independent fits.
        weights : array_like, optional
            A frequency for each observation. A weight of 0 or a mask drops it, even if it is NaN.
        rng : optional
            The fitted law's generator.
        """
        from distlib.vector_fitting.categories import fit_empirical

        _require_exact("data", data)
        return fit_empirical(cls, data, axis, weights, rng)


class Pooled(OnReals, MixtureDistribution):
    """A mixture of finite laws, as one table of all their values."""

    _carried = Blend._carried

    @cached
    def _tables(self) -> Tables:
        from distlib.finite.table import Tables

        laws: list[Any] = [law._settled() for law in self.components]
        is_log, columns = any(law._tables.is_log for law in laws), []
        for law, share in zip(laws, self._shares, strict=True):
            table, shape = law._ranked(), (*law._tables.batch, law._ranked().size)
            with in_doubles(share, law._row) as (_, (share, row)):
                scale = Scaled((share + 0 * row)[..., None])
            weights = Scaled(*(x.reshape(shape) for x in table.shares())).times(scale)
            columns += [weights.log() if is_log else weights.value(), table.points.reshape(shape)]
        with in_doubles(*columns) as (xp, compact):
            whole = [
                xp.broadcast_to(x, self.batch_shape + y.shape[-1:])
                for x, y in zip(compact, columns, strict=True)
            ]
            return Tables(
                xp.concatenate(whole[::2], axis=-1),
                xp.concatenate(whole[1::2], axis=-1),
                is_log,
                self._threads,
            )

    @cached
    def _row(self) -> Array:
        tables = self._tables
        return rows_of(self, None if self._is_checked else lambda: tables.on(tables.home).totals[:, 1] > 0)
