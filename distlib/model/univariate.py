"""The public members of every law of one number."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from distlib.core.arrays import Array, Values, broadcast_shape
from distlib.core.backend import LOG, UPPER
from distlib.core.tracing import untraced
from distlib.dispatch.domains import PROBABILITY, require
from distlib.dispatch.intake import as_operand
from distlib.dispatch.kernels import in_doubles
from distlib.model.distribution import Distribution

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class UnivariateDistribution(Distribution):
    """A distribution of one number, or an array of them.

    Its functions broadcast their argument against the parameters and return float64: a CuPy array if any
    input is on a GPU, else a NumPy array, or a scalar for scalars. NaN in gives NaN out.
    """

    def density(self, x: ArrayLike) -> Values:
        """Return the density at `x`; for a discrete law, the mass. Alias: ``pdf``."""
        return self._at("Density", 0, x)

    def log_density(self, x: ArrayLike) -> Values:
        """Return the logarithm of `density`, which stays finite where that underflows. Alias: ``logpdf``."""
        return self._at("Density", LOG, x)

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
        return self._evaluate("Interval", 0, ends, ("x0", "x1"))

    @untraced
    def log_probability(self, x: ArrayLike) -> Values:
        """Return log P(X = x)."""
        return self._point_probability(x, LOG)

    def cumulative_probability(self, x: ArrayLike) -> Values:
        """Return P(X <= x). Alias: ``cdf``."""
        return self._at("Tail", 0, x)

    def log_cumulative_probability(self, x: ArrayLike) -> Values:
        """Return log P(X <= x), accurate where that underflows or is near one. Alias: ``logcdf``."""
        return self._at("Tail", LOG, x)

    def survival_probability(self, x: ArrayLike) -> Values:
        """Return P(X > x), accurate however small it is. Alias: ``sf``."""
        return self._at("Tail", UPPER, x)

    def log_survival_probability(self, x: ArrayLike) -> Values:
        """Return log P(X > x), accurate where that underflows or is near one. Alias: ``logsf``."""
        return self._at("Tail", UPPER | LOG, x)

    @untraced
    def inverse_cumulative_probability(self, q: ArrayLike) -> Values:
        """Return the least x in the support with P(X <= x) >= q. Alias: ``ppf``.

        Parameters
        ----------
        q : array_like
            From 0 to 1, which give the lower and the upper end of the support.
        """
        return self._evaluate("Quantile", 0, (PROBABILITY.argument("q", q),), ("q",))

    @untraced
    def inverse_survival_probability(self, q: ArrayLike) -> Values:
        """Return the least x in the support with P(X > x) <= q. Alias: ``isf``.

        Parameters
        ----------
        q : array_like
            From 0 to 1, which give the upper and the lower end of the support.
        """
        return self._evaluate("Quantile", UPPER, (PROBABILITY.argument("q", q),), ("q",))

    def pdf(self, x: ArrayLike) -> Values:
        """Return `density`."""
        return self.density(x)

    def logpdf(self, x: ArrayLike) -> Values:
        """Return `log_density`."""
        return self.log_density(x)

    def cdf(self, x: ArrayLike) -> Values:
        """Return `cumulative_probability`."""
        return self.cumulative_probability(x)

    def logcdf(self, x: ArrayLike) -> Values:
        """Return `log_cumulative_probability`."""
        return self.log_cumulative_probability(x)

    def sf(self, x: ArrayLike) -> Values:
        """Return `survival_probability`."""
        return self.survival_probability(x)

    def logsf(self, x: ArrayLike) -> Values:
        """Return `log_survival_probability`."""
        return self.log_survival_probability(x)

    def ppf(self, q: ArrayLike) -> Values:
        """Return `inverse_cumulative_probability`."""
        return self.inverse_cumulative_probability(q)

    def isf(self, q: ArrayLike) -> Values:
        """Return `inverse_survival_probability`."""
        return self.inverse_survival_probability(q)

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
        return self._summary("mean")

    @property
    def variance(self) -> Values:
        """The variance: infinite if it diverges, and NaN if it is undefined."""
        return self._summary("variance")

    @property
    def standard_deviation(self) -> Values:
        """The square root of the variance, finite even where the variance overflows."""
        return self._summary("standard_deviation")

    @property
    def skewness(self) -> Values:
        """The third standardised moment: infinite if it diverges, and NaN if it is undefined."""
        return self._summary("skewness")

    @property
    def excess_kurtosis(self) -> Values:
        """The fourth standardised moment less 3: infinite if it diverges, and NaN if it is undefined."""
        return self._summary("excess_kurtosis")

    @property
    def entropy(self) -> Values:
        """The mean of ``-log_density``, in nats."""
        return self._summary("entropy")

    @property
    def mode(self) -> Values:
        """The least point of greatest density or mass. Where a density has a flat top, its middle."""
        return self._summary("mode")

    @untraced
    def kl_divergence(self, other: UnivariateDistribution) -> Values:
        """Return the mean, under this law, of the logarithm of its density over the other's.

        Parameters
        ----------
        other : UnivariateDistribution
            Continuous if this law is, else discrete. The result is infinite where it diverges, as it does if
            `other` lacks a part of this law's support.
        """
        return self._divergence_from(other)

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

    def plot(
        self,
        kind: Literal["density", "cumulative", "survival", "qq"] = "density",
        ax: Axes | None = None,
        samples: int | ArrayLike | None = None,
        *,
        xscale: Literal["linear", "log"] | None = None,
        yscale: Literal["linear", "log"] | None = None,
        **style: Any,
    ) -> Axes:
        """Plot the law with matplotlib, over the range that holds nearly all of it and every sample.

        Parameters
        ----------
        kind : {"density", "cumulative", "survival", "qq"}
            The function to draw. A discrete law's masses are stems, and its tails are steps. ``"qq"`` draws
            the samples against the law's quantiles.
        ax : matplotlib.axes.Axes, optional
            By default the current axes.
        samples : int or array_like, optional
            Values to show behind the function, or how many to draw for that. NaN is left out.
        xscale, yscale : {"linear", "log"}, optional
            By default those of the axes. Where samples would then squash the body of the law, x turns
            logarithmic beyond it.
        **style
            Passed to matplotlib for the law's line, such as `label` and `color`.

        Returns
        -------
        matplotlib.axes.Axes
        """
        from distlib.model.plotting import plot

        return plot(self, kind, ax, samples, (xscale, yscale), style)

    @property
    def _threads(self) -> int | None:
        return getattr(self.rng, "_threads", None)

    @untraced
    def _at(self, kind: str, variant: int, x: ArrayLike) -> Values:
        return self._evaluate(kind, variant, (as_operand(x, "x"),), ("x",))

    def _evaluate(
        self, kind: str, variant: int, arguments: tuple[Array, ...], names: tuple[str, ...]
    ) -> Values:
        raise NotImplementedError

    def _summary(self, name: str) -> Values:
        raise NotImplementedError

    def _divergence_from(self, other: UnivariateDistribution) -> Values:
        raise NotImplementedError

    def _end(self, side: int) -> Values:
        raise NotImplementedError

    @untraced
    def _is_finite_end(self, side: int) -> bool | NDArray[np.bool_]:
        with in_doubles(self._end(side)) as (_, (end,)):
            finite: NDArray[np.bool_] = abs(end) < np.inf
            return finite if self.batch_shape else bool(finite)

    def _quantile_beside(self, q: Array, lost: Array, side: int) -> Values:
        """Return the quantile at ``q + lost``, where `lost` is under an ulp of q."""
        raise NotImplementedError

    def _point_probability(self, x: ArrayLike, variant: int) -> Values:
        raise NotImplementedError
