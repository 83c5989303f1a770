"""The functions, moments and support that every distribution answers."""

from __future__ import annotations

from collections.abc import Callable
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from distlib._native import Kernel
from distlib.core.arrays import Array, Values, broadcast_shape
from distlib.core.backend import LOG, UPPER
from distlib.core.tracing import untraced
from distlib.cpu.instruction_sets import KERNELS
from distlib.dispatch.devices import device_of
from distlib.dispatch.domains import PROBABILITY, require
from distlib.dispatch.intake import as_operand
from distlib.dispatch.kernels import evaluate, in_doubles
from distlib.model.parameters import Parametrized


class Analytics(Parametrized):
    """The part of `Distribution` that draws nothing."""

    _law: ClassVar[str]
    _kernels: ClassVar[dict[str, Kernel]]
    # Whether each end of the support is finite; None where that depends on the parameters.
    _finite_ends: ClassVar[tuple[bool | None, bool | None]] = (True, False)

    # A family's formulas, as static methods of NumPy or CuPy and the parameters as its float64 values.
    _mean: ClassVar[Callable[..., Array]]
    _standard_deviation: ClassVar[Callable[..., Array]]
    _variance: ClassVar[Callable[..., Array]]

    def __init_subclass__(cls, law: str | None = None) -> None:
        """Bind a family to the kernels of the C++ struct `law`."""
        if law:
            cls._law = law
            cls._kernels = {
                kind: KERNELS[f"{kind}Kernel<{law}>"] for kind in ("Density", "Tail", "Interval", "Quantile")
            }

    @untraced
    def density(self, x: ArrayLike) -> Values:
        """Return the density at `x`; for a discrete law, the mass. Alias: ``pdf``."""
        return self._evaluate("Density", 0, as_operand(x, "x"))

    @untraced
    def log_density(self, x: ArrayLike) -> Values:
        """Return the logarithm of `density`, which stays finite where that underflows. Alias: ``logpdf``."""
        return self._evaluate("Density", LOG, as_operand(x, "x"))

    @untraced
    def probability(
        self, x: ArrayLike | None = None, x1: ArrayLike | None = None, *, x0: ArrayLike | None = None
    ) -> Values:
        """Return P(X = x), or with two arguments P(x < X <= x1).

        Parameters
        ----------
        x : array_like
            The point, or the interval's open lower end. A point has probability zero under a continuous
            law, and between the integers.
        x1 : array_like, optional
            The interval's closed upper end. The result does not cancel in either tail.
        x0 : array_like, optional
            Another name for `x`, as an interval's lower end.

        Raises
        ------
        ValueError
            If ``x > x1``.
        """
        if x0 is not None and x is None and x1 is not None:
            x = x0
        elif x is None or x0 is not None:
            raise TypeError("probability() takes a point, x, or the two ends of an interval, x0 and x1")
        if x1 is None:
            return self._point_probability(x, 0)
        ends = as_operand(x, "x0"), as_operand(x1, "x1")
        broadcast_shape(ends, ("x0", "x1"))
        with in_doubles(*ends) as (_, (low, high)):
            require(~(low > high), "x0 must be at most x1", x0=x, x1=x1)
        self._check_tails()
        return self._run("Interval", 0, ends, ("x0", "x1"))

    @untraced
    def log_probability(self, x: ArrayLike) -> Values:
        """Return log P(X = x)."""
        return self._point_probability(x, LOG)

    @untraced
    def cumulative_probability(self, x: ArrayLike) -> Values:
        """Return P(X <= x). Alias: ``cdf``."""
        return self._evaluate("Tail", 0, as_operand(x, "x"))

    @untraced
    def log_cumulative_probability(self, x: ArrayLike) -> Values:
        """Return log P(X <= x), accurate where that underflows or is near one. Alias: ``logcdf``."""
        return self._evaluate("Tail", LOG, as_operand(x, "x"))

    @untraced
    def survival_probability(self, x: ArrayLike) -> Values:
        """Return P(X > x), accurate however small it is. Alias: ``sf``."""
        return self._evaluate("Tail", UPPER, as_operand(x, "x"))

    @untraced
    def log_survival_probability(self, x: ArrayLike) -> Values:
        """Return log P(X > x), accurate where that underflows or is near one. Alias: ``logsf``."""
        return self._evaluate("Tail", UPPER | LOG, as_operand(x, "x"))

    @untraced
    def inverse_cumulative_probability(self, q: ArrayLike) -> Values:
        """Return the least x in the support with P(X <= x) >= q. Alias: ``ppf``.

        Parameters
        ----------
        q : array_like
            From 0 to 1, which give the lower and the upper end of the support.
        """
        return self._evaluate("Quantile", 0, PROBABILITY.argument("q", q), "q")

    @untraced
    def inverse_survival_probability(self, q: ArrayLike) -> Values:
        """Return the least x in the support with P(X > x) <= q. Alias: ``isf``.

        Parameters
        ----------
        q : array_like
            From 0 to 1, which give the upper and the lower end of the support.
        """
        return self._evaluate("Quantile", UPPER, PROBABILITY.argument("q", q), "q")

    pdf = density
    logpdf = log_density
    cdf = cumulative_probability
    logcdf = log_cumulative_probability
    sf = survival_probability
    logsf = log_survival_probability
    ppf = inverse_cumulative_probability
    isf = inverse_survival_probability

    @untraced
    def interval(self, confidence: ArrayLike) -> tuple[Values, Values]:
        """Return the ends of the central interval that holds at least this much probability.

        Parameters
        ----------
        confidence : array_like
            From 0 to 1. Half of the rest is left out on each side.
        """
        level = PROBABILITY.argument("confidence", confidence)
        with in_doubles(level) as (xp, (value,)):
            tail = xp.broadcast_to((1 - value) / 2, getattr(level, "shape", ()))
            # Rounding takes this from the tail. For a tiny confidence it is all that parts the ends.
            lost = ((1 - 2 * tail) - value) / 2
        return self._quantile_beside(tail, lost, 0), self._quantile_beside(tail, lost, UPPER)

    @property
    def mean(self) -> Values:
        """The mean: infinite if it diverges, and NaN if it is undefined."""
        return self._moment(type(self)._mean)

    @property
    def variance(self) -> Values:
        """The variance: infinite if it diverges, and NaN if it is undefined."""
        if hasattr(self, "_variance"):
            return self._moment(type(self)._variance)
        return self._moment(lambda *arguments: type(self)._standard_deviation(*arguments) ** 2)

    @property
    def standard_deviation(self) -> Values:
        """The square root of the variance, finite even where the variance overflows."""
        if hasattr(self, "_standard_deviation"):
            return self._moment(type(self)._standard_deviation)
        return self._moment(lambda xp, *parameters: xp.sqrt(type(self)._variance(xp, *parameters)))

    @property
    def median(self) -> Values:
        """The least x with P(X <= x) >= 1/2."""
        return self.ppf(0.5)

    @property
    def support_lower_bound(self) -> Values:
        """The lower end of the support."""
        return self._end(0)

    @property
    def support_upper_bound(self) -> Values:
        """The upper end of the support."""
        return self._end(1)

    @property
    def is_support_lower_bound_inclusive(self) -> bool | NDArray[np.bool_]:
        """Whether the support holds its lower end, as it does when that is finite."""
        return self._is_finite_end(0)

    @property
    def is_support_upper_bound_inclusive(self) -> bool | NDArray[np.bool_]:
        """Whether the support holds its upper end, as it does when that is finite."""
        return self._is_finite_end(1)

    @property
    def is_support_connected(self) -> bool:
        """Whether the support has every number between its ends, or for a discrete law every integer."""
        return True

    @property
    def _threads(self) -> int | None:
        return getattr(self.rng, "_threads", None)

    def _evaluate(self, kind: str, variant: int, x: Array, name: str = "x") -> Values:
        if kind != "Density":
            self._check_tails()
        return self._run(kind, variant, (x,), (name,))

    def _run(self, kind: str, variant: int, arguments: tuple[Array, ...], names: tuple[str, ...]) -> Values:
        operands = arguments + self._operands
        if not self._is_on_host or type(arguments[0]) is not float or len(arguments) > 1:
            operands = arguments + self._operands_on(device_of(operands))
        elif not self._batch_shape:
            return np.float64(self._kernels[kind].run_on_scalars(variant, operands))
        return evaluate(self._kernels[kind], variant, operands, names + self._names, self._threads)

    @untraced
    def _end(self, side: int) -> Values:
        return self._run("Quantile", 0, (float(side),), ("q",))

    @untraced
    def _is_finite_end(self, side: int) -> Array:
        if self._finite_ends[side] is not None:
            return self._finite_ends[side]
        with in_doubles(self._end(side)) as (_, (end,)):
            finite = abs(end) < np.inf
            return finite if self.batch_shape else bool(finite)

    def _quantile_beside(self, q: Array, lost: Array, side: int) -> Values:
        """Return the quantile at ``q + lost``, where `lost` is under an ulp of q."""
        raise NotImplementedError

    def _check_tails(self) -> None:
        """Raise ValueError if the tails of these parameters would take too long."""

    def _point_probability(self, x: ArrayLike, variant: int) -> Values:
        raise NotImplementedError

    @untraced
    def _moment(self, formula: Callable[..., Array]) -> Values:
        with self._in_doubles() as (xp, parameters):
            value = xp.broadcast_to(xp.asarray(formula(xp, *parameters), dtype=np.float64), self.batch_shape)
            if not self.validate:
                value = xp.where(xp.isnan(self.support_lower_bound), xp.nan, value)
            return value.copy()[()]
