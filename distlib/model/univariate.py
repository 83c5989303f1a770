"""The public members of every law of one number."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Protocol, Self, TypeVar, cast, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from distlib.core.arrays import Array, Values, broadcast_shape
from distlib.core.backend import LOG, UPPER
from distlib.core.cached import cached
from distlib.core.tracing import untraced
from distlib.dispatch.devices import device_of
from distlib.dispatch.domains import LOG_PROBABILITY, NOT_NAN, PROBABILITY, require
from distlib.dispatch.intake import as_operand
from distlib.dispatch.kernels import in_doubles
from distlib.dispatch.labels import labels_of, matched, refuse_xarray_on_the_left
from distlib.flat.chunks import computing_on, elementwise
from distlib.flat.losses import Summed
from distlib.model import losses, summaries
from distlib.model.distribution import Distribution
from distlib.model.estimation import Search
from distlib.model.primitives import Primitives
from distlib.model.resolution import resolved
from distlib.model.sampler import Sampler
from distlib.numerics.hazard import hazard
from distlib.parameters.parametrized import labelled, negated
from distlib.random.context import as_generator

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from distlib.fitting import Fit


Kind = TypeVar("Kind", covariant=True)


class _OfKind(Protocol[Kind]):
    """Tells a type checker that a derived law is continuous or discrete as its base is."""

    def _affine(self, **change: ArrayLike) -> Kind: ...
    def _truncated(self, low: ArrayLike, high: ArrayLike) -> UnivariateDistribution: ...
    def _order_statistic(self, rank: ArrayLike, n: ArrayLike) -> UnivariateDistribution: ...


class _WithAtoms(Protocol[Kind]):
    """Tells a type checker that a law with an added atom is discrete if its base is, and otherwise mixed."""

    def _zero_inflated(self, probability: ArrayLike) -> Kind: ...
    def _clipped(self, low: ArrayLike, high: ArrayLike) -> UnivariateDistribution: ...


class UnivariateDistribution(Primitives):
    """A distribution of one number, or an array of them.

    Its functions broadcast their argument against the parameters and return float64: a CuPy array if any
    input is on a GPU, else a NumPy array, or a scalar for scalars. NaN in gives NaN out.
    """

    _search: ClassVar[Search] = Search()

    def density(self, x: ArrayLike) -> Values:
        """Return the density at `x`; for a discrete law, or at an atom, the mass. Alias: ``pdf``."""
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
            The point, or the interval's open lower end. A point has probability zero unless it is an atom,
            as a discrete law's integers are.
        x1 : array_like, optional
            The interval's closed upper end. The result does not cancel in either tail.
        x0 : array_like, optional
            Another name for `x`, as an interval's lower end.

        Raises
        ------
        ValueError
            If ``x > x1``.
        """
        return self._probability(0, x, x1, x0)

    @untraced
    def log_probability(
        self, x: ArrayLike | None = None, x1: ArrayLike | None = None, *, x0: ArrayLike | None = None
    ) -> Values:
        """Return the logarithm of `probability`, accurate where that underflows or is near one."""
        return self._probability(LOG, x, x1, x0)

    @untraced
    def hazard(self, x: ArrayLike) -> Values:
        """Return the density over P(X > x), or for a discrete law or at an atom the mass over P(X >= x).

        It is NaN past the support, and where even the logarithm of the tail overflows.
        """
        self._check_tails()
        points = self._operand("x", x)
        return resolved("hazard", (self,), lambda: elementwise(hazard, self, x=points))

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
        return self._evaluate("Quantile", 0, (self._operand("q", q, PROBABILITY),), ("q",))

    @untraced
    def inverse_survival_probability(self, q: ArrayLike) -> Values:
        """Return the least x in the support with P(X > x) <= q. Alias: ``isf``.

        Parameters
        ----------
        q : array_like
            From 0 to 1, which give the upper and the lower end of the support.
        """
        return self._evaluate("Quantile", UPPER, (self._operand("q", q, PROBABILITY),), ("q",))

    @untraced
    def inverse_log_cumulative_probability(self, log_q: ArrayLike) -> Values:
        """Return the least x in the support with log P(X <= x) >= log_q. Alias: ``ilogcdf``.

        Parameters
        ----------
        log_q : array_like
            At most 0. It may be far below the logarithm of any double.
        """
        return self._evaluate("Quantile", LOG, (self._operand("log_q", log_q, LOG_PROBABILITY),), ("log_q",))

    @untraced
    def inverse_log_survival_probability(self, log_q: ArrayLike) -> Values:
        """Return the least x in the support with log P(X > x) <= log_q. Alias: ``ilogsf``.

        Parameters
        ----------
        log_q : array_like
            At most 0. It may be far below the logarithm of any double.
        """
        return self._evaluate(
            "Quantile", UPPER | LOG, (self._operand("log_q", log_q, LOG_PROBABILITY),), ("log_q",)
        )

    @untraced
    def from_uniform(self, u: ArrayLike) -> Values:
        """Return the quantiles of uniforms: draws that move with the parameters, unlike those of `sample`.

        Parameters
        ----------
        u : array_like
            From 0 to 1, such as Sobol points or numbers that two scenarios share. Each gives one result.
        """
        return self._evaluate("Quantile", 0, (self._operand("u", u, PROBABILITY),), ("u",))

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

    def ilogcdf(self, log_q: ArrayLike) -> Values:
        """Return `inverse_log_cumulative_probability`."""
        return self.inverse_log_cumulative_probability(log_q)

    def ilogsf(self, log_q: ArrayLike) -> Values:
        """Return `inverse_log_survival_probability`."""
        return self.inverse_log_survival_probability(log_q)

    @untraced
    def interval(self, confidence: ArrayLike) -> tuple[Values, Values]:
        """Return the ends of the central interval that holds at least this much probability.

        Parameters
        ----------
        confidence : array_like
            From 0 to 1. Half of the rest is left out on each side.
        """
        level = self._operand("confidence", confidence, PROBABILITY)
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
            Not discrete if this law is continuous, nor the reverse. The result is infinite where it diverges,
            as it does if `other` lacks a part of this law's support, or one of its atoms.
        """
        if isinstance(other, UnivariateDistribution) and (self._is_mixed or other._is_mixed):
            matched(self._labels, other._labels)
            return summaries.integrated(self, "divergence", other=other)
        if not isinstance(other, UnivariateDistribution) or other._is_discrete != self._is_discrete:
            kind = "discrete" if self._is_discrete else "continuous"
            raise TypeError(f"other must be a {kind} distribution, as this one is, got {other!r}")
        matched(self._labels, other._labels)
        return self._divergence_from(other)

    @untraced
    def expect(
        self, f: Callable[[NDArray[np.float64]], ArrayLike], *, points: ArrayLike | None = None
    ) -> Values:
        """Return the mean of ``f(X)``, by adaptive integration or summation.

        Parameters
        ----------
        f : callable
            A vectorised function. It is given arrays whose last axes are the batch, so it may hold arrays
            that broadcast against the parameters. It may have kinks and jumps. Any feature that holds 1e-4
            of the mass is found, and a discrete law sums every count while up to 3e7 of them hold its mass.
        points : array_like, optional
            Places where `f` jumps or bends, for narrower features. They lie along the first axis, and any
            other axes broadcast against the batch.

        Returns
        -------
        array
            Within 1e-9 of the mean of ``abs(f(X))``. It is infinite if it diverges, and NaN if it is
            undefined.

        Warns
        -----
        RuntimeWarning
            If it cannot be resolved, and is therefore NaN.
        """
        return summaries.expect(self, f, summaries.checked_points(f, points))

    @untraced
    def limited_mean(self, limit: ArrayLike) -> Values:
        """Return the mean of ``min(X, limit)``, by a formula or as `expect` would."""
        return losses.limited_mean(self, self._operand("limit", limit, NOT_NAN))

    @untraced
    def expected_shortfall(self, level: ArrayLike) -> Values:
        """Return the mean of the quantile function from `level` to 1, by a formula or as `expect` would.

        Parameters
        ----------
        level : array_like
            From 0 to 1, which give the mean and the upper end of the support.
        """
        return losses.expected_shortfall(self, self._operand("level", level, PROBABILITY))

    @untraced
    def crps(self, y: ArrayLike) -> Values:
        """Return the continuous ranked probability score of this law, as a forecast of `y`. Less is better.

        It is the integral of ``(cdf(x) - (x >= y))**2`` over all x, in the units of the draws.

        Parameters
        ----------
        y : array_like
            The observations. They need not lie in the support.

        Returns
        -------
        array
            Within 1e-9 of itself. It is finite even for a law without a mean, unless a tail falls no faster
            than ``1 / sqrt(abs(x))``.

        Warns
        -----
        RuntimeWarning
            If it cannot be resolved, and is therefore NaN.
        """
        return losses.crps(self, self._operand("y", y, NOT_NAN))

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
    def is_support_connected(self) -> bool | NDArray[np.bool_]:
        """Whether the support has every number between its ends, or for a discrete law every integer."""
        connected: NDArray[np.bool_] = elementwise(summaries.is_connected, self, host_chunk=256, blank=0.0)
        with computing_on(device_of((connected,)) or "cpu"):
            return connected != 0 if self.batch_shape else bool(connected)

    @classmethod
    @untraced
    def fit(
        cls,
        data: ArrayLike,
        *,
        axis: int | str = 0,
        weights: ArrayLike | None = None,
        right_censored: ArrayLike | None = None,
        left_censored: ArrayLike | None = None,
        upper: ArrayLike | None = None,
        truncation: tuple[ArrayLike, ArrayLike] | None = None,
        fixed: Mapping[str, ArrayLike] | None = None,
        exposure: ArrayLike | None = None,
        covariates: Mapping[str, Any] | None = None,
        zero_inflated: bool = False,
        shifted: bool = False,
        rng: Any = None,
        progress: bool = False,
    ) -> Fit[Self]:
        """Fit this family by maximum likelihood, on the device that holds the data.

        Every other array broadcasts against `data`, but one with a value for each observation goes with them
        whatever the `axis`. Dask arrays are fitted chunk by chunk on the workers.

        Parameters
        ----------
        data : array_like
            The observations. A masked one is dropped.
        axis : int or str
            The axis along which they lie, or its name in xarray data. The others are independent fits.
        weights : array_like, optional
            Frequencies. A weight of 0 drops its observation, even a NaN.
        right_censored, left_censored : array_like of bool, optional
            Where it is only known that ``X > data``, or that ``X <= data``.
        upper : array_like, optional
            It is only known that ``data < X <= upper``, or where they are equal that X is that value. It is
            not read where either mask is set.
        truncation : (array_like, array_like), optional
            Only values from the first bound to the second could have been observed.
        fixed : mapping, optional
            Parameters that are known, by name. They may differ by observation. Whole numbers must be given.
        exposure : array_like, optional
            For a Poisson or gamma-Poisson law, a factor on each observation's mean.
        covariates : mapping, optional
            For some parameters, a frame or an array of observations by columns, which all the fits share.
            Such a parameter is an intercept plus the columns times their slopes: through its logarithm if it
            is positive, and its log odds if it is a probability. Those have names like ``"scale.intercept"``
            and ``"scale.age"``, or ``"scale.x0"`` for an array, and may be fixed.
        zero_inflated : bool
            Whether the law has extra zeros, with the parameter ``zero_probability``.
        shifted : bool
            For a family on the positive numbers, whether its support begins at the parameter ``shift``.
        rng : optional
            The fitted law's generator. The fit uses no random numbers, but keeps to its number of threads.
        progress : bool
            Whether to show a bar, which needs tqdm.

        Returns
        -------
        distlib.fitting.Fit

        Raises
        ------
        ValueError
            If an observation is NaN or outside the support, or a single fit has none.

        Warns
        -----
        RuntimeWarning
            If a single fit has no maximum, which makes its numbers NaN. A batch does not warn.
        """
        from distlib.fitting.univariate import fit
        from distlib.likelihood.models import FamilyModel

        return fit(
            FamilyModel(cls),
            data,
            axis=axis,
            weights=weights,
            right_censored=right_censored,
            left_censored=left_censored,
            upper=upper,
            truncation=truncation,
            fixed=fixed,
            exposure=exposure,
            covariates=covariates,
            zero_inflated=zero_inflated,
            shifted=shifted,
            rng=rng,
            progress=progress,
        )

    def sampler(self) -> Callable[[], float]:
        """Return a callable that gives one Python number a call, far sooner than `sample` would.

        It spawns a child of the generator, and hands out that child's draws in order. It can be pickled.

        Raises
        ------
        ValueError
            If this is a batch of laws.
        """
        return Sampler(self)

    def truncate(self: _OfKind[Kind], low: ArrayLike = -np.inf, high: ArrayLike = np.inf) -> Kind:
        """Return the law of X, given that ``low <= X <= high``.

        Parameters
        ----------
        low, high : array_like
            The bounds. There must be mass between them, though it may be far too small for a double.
        """
        return cast(Kind, self._truncated(low, high))

    def clip(
        self: _WithAtoms[Kind], low: ArrayLike | None = -np.inf, high: ArrayLike | None = np.inf
    ) -> Kind:
        """Return the law of ``min(max(X, low), high)``, which has an atom at each bound that X can pass.

        Parameters
        ----------
        low, high : array_like
            The bounds, or None for none. A discrete law stays one if they are whole numbers or infinite.
        """
        return cast(Kind, self._clipped(-np.inf if low is None else low, np.inf if high is None else high))

    def zero_inflated(self: _WithAtoms[Kind], probability: ArrayLike) -> Kind:
        """Return the law that is 0 with this probability, and otherwise a draw from this one."""
        return self._zero_inflated(probability)

    def order_statistic(self: _OfKind[Kind], rank: ArrayLike, n: ArrayLike) -> Kind:
        """Return the law of the `rank`-th least of `n` independent draws.

        Parameters
        ----------
        rank : array_like
            From 1, for the minimum, to `n`.
        n : array_like
            A whole number of at most 2**53.
        """
        return cast(Kind, self._order_statistic(rank, n))

    def compound(self, count: UnivariateDistribution | ArrayLike) -> UnivariateDistribution:
        """Return the law of the sum of a number of independent draws, which is 0 if there are none.

        Parameters
        ----------
        count : DiscreteDistribution or array_like
            The law of that number, or the number itself. It must be at least 0, and pass 2**28 with a
            probability below 1e-13.
        """
        from distlib.derived.compound import compound

        return compound(self, count)

    @overload
    def __add__(self, shift: UnivariateDistribution) -> UnivariateDistribution: ...
    @overload
    def __add__(self: _OfKind[Kind], shift: ArrayLike) -> Kind: ...

    def __add__(self: Any, shift: Any) -> Any:
        """Return the law of ``X + shift``. A law is independent of X, even if it is the same object.

        A discrete law takes only numbers that are whole.
        """
        if isinstance(shift, UnivariateDistribution):
            from distlib.derived.sum import add

            return add(self, shift)
        return NotImplemented if isinstance(shift, Distribution) else _moved(self, shift=shift)

    @overload
    def __sub__(self, shift: UnivariateDistribution) -> UnivariateDistribution: ...
    @overload
    def __sub__(self: _OfKind[Kind], shift: ArrayLike) -> Kind: ...

    def __sub__(self: Any, shift: Any) -> Any:
        """Return the law of ``X - shift``, where that may be an independent law."""
        if isinstance(shift, UnivariateDistribution):
            return self + _moved(shift, scale=-1)
        return (
            NotImplemented
            if isinstance(shift, Distribution)
            else _moved(self, shift=shift, by=negated(shift, "shift"))
        )

    def __rsub__(self: _OfKind[Kind], shift: ArrayLike) -> Kind:
        """Return the law of ``shift - X``."""
        if type(shift) not in (int, float):
            refuse_xarray_on_the_left("-law + array")
        negative: Any = self
        return cast(Kind, -negative + shift)

    def __mul__(self: _OfKind[Kind], scale: ArrayLike) -> Kind:
        """Return the law of ``X * scale``, for a scale other than 0. A discrete law takes 1 and -1."""
        return NotImplemented if isinstance(scale, Distribution) else _moved(self, scale=scale)

    def __truediv__(self: _OfKind[Kind], divisor: ArrayLike) -> Kind:
        """Return the law of ``X / divisor``."""
        return NotImplemented if isinstance(divisor, Distribution) else _moved(self, divisor=divisor)

    def __neg__(self: _OfKind[Kind]) -> Kind:
        """Return the law of ``-X``."""
        return _moved(self, scale=-1)

    def __radd__(self: _OfKind[Kind], shift: ArrayLike) -> Kind:
        """Return the law of ``shift + X``."""
        if type(shift) not in (int, float):
            refuse_xarray_on_the_left("law + array")
        return _moved(self, shift=shift)

    def __rmul__(self: _OfKind[Kind], scale: ArrayLike) -> Kind:
        """Return the law of ``scale * X``."""
        if type(scale) not in (int, float):
            refuse_xarray_on_the_left("law * array")
        return _moved(self, scale=scale)

    def plot(
        self,
        kind: Literal["density", "cumulative", "survival", "hazard", "qq"] = "density",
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
        kind : {"density", "cumulative", "survival", "hazard", "qq"}
            The function to draw. A discrete law's masses are stems, and its tails are steps. So are any
            other law's atoms, on a scale of their own. ``"qq"`` draws the samples against the quantiles.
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

    def __setattr__(self, name: str, value: Any) -> None:
        """Let a subclass that `family` has not frozen set attributes, and forget what followed from them."""
        for known in [x for x in vars(self) if isinstance(getattr(type(self), x, None), cached)]:
            del vars(self)[known]
        object.__setattr__(self, name, as_generator(value) if name == "rng" else value)

    def _affine(self, **change: Any) -> UnivariateDistribution:
        from distlib.derived.affine import ContinuousAffine, DiscreteAffine

        return (DiscreteAffine if self._is_discrete else ContinuousAffine)(self.rng, self, **change)

    def _truncated(self, low: ArrayLike, high: ArrayLike) -> UnivariateDistribution:
        from distlib.derived.truncated import ContinuousTruncated, DiscreteTruncated

        return (DiscreteTruncated if self._is_discrete else ContinuousTruncated)(self.rng, self, low, high)

    def _clipped(self, low: ArrayLike, high: ArrayLike) -> UnivariateDistribution:
        from distlib.derived.clipped import clip

        return clip(self, low, high)

    def _zero_inflated(self, probability: ArrayLike) -> UnivariateDistribution:
        from distlib.derived.mixed_mixture import MixedZeroInflated

        return MixedZeroInflated(self.rng, self, probability)

    def _order_statistic(self, rank: ArrayLike, n: ArrayLike) -> UnivariateDistribution:
        from distlib.derived.order_statistic import ContinuousOrderStatistic, DiscreteOrderStatistic

        kind = DiscreteOrderStatistic if self._is_discrete else ContinuousOrderStatistic
        return kind(self.rng, self, rank, n)

    def _probability(
        self, variant: int, x: ArrayLike | None, x1: ArrayLike | None, x0: ArrayLike | None
    ) -> Values:
        if x0 is not None and x is None and x1 is not None:
            x = x0
        elif x is None or x0 is not None:
            raise TypeError("probability() takes a point, x, or the two ends of an interval, x0 and x1")
        if x1 is None:
            return self._point_probability(x, variant)
        matched(self._labels, labels_of(x, "x0"), labels_of(x1, "x1"))
        ends = as_operand(x, "x0"), as_operand(x1, "x1")
        broadcast_shape(ends, ("x0", "x1"))
        with in_doubles(*ends) as (_, (low, high)):
            require(~(low > high), "x0 must be at most x1", x0=x, x1=x1)
        return self._evaluate("Interval", variant, ends, ("x0", "x1"))

    @untraced
    def _at(self, kind: str, variant: int, x: ArrayLike) -> Values:
        return self._evaluate(kind, variant, (self._operand("x", x),), ("x",))

    def _check_tails(self) -> None:
        """Raise ValueError if the tails of these parameters would take too long."""

    @untraced
    def _summary(self, name: str) -> Values:
        return summaries.generic(self, name)

    def _closed_limited_mean(self, limit: Array) -> Array:
        """Return what the law's `_losses` give, which may be NaN. The next two do likewise."""
        return elementwise(lambda law, x: law._losses(x).limited, self, limit=limit)

    def _closed_shortfall(self, level: Array) -> Array:
        return elementwise(losses.shortfall_from_losses, self, level=level)

    def _closed_crps(self, y: Array) -> Array:
        return losses.crps_from_losses(self, y)

    def _pair_means(self) -> tuple[Summed, Array]:
        """Return half the mean distance between two draws, and the mean of the lesser if that is known."""
        return losses.integrated_half_difference(self), np.nan

    def _divergence_from(self, other: UnivariateDistribution) -> Values:
        return summaries.integrated(self, "divergence", other=other)

    @untraced
    def _end(self, side: int) -> Values:
        return cast(Values, elementwise(lambda law: law._support()[side], self))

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


def _moved(law: _OfKind[Kind], by: Array = None, **change: ArrayLike) -> Kind:
    """Return an affine image of a law, which keeps all labels. Any number `by` replaces the one given."""
    moved: Any = law._affine(**(change if by is None else dict.fromkeys(change, by)))
    return cast(Kind, labelled(moved, cast(Distribution, law)._labels, **change))
