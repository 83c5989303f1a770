"""The public members of every law of a vector."""

from __future__ import annotations

import contextlib
import operator
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, SupportsIndex, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from distlib.core.arrays import Array, Shape, Values, broadcast_named, is_on_gpu
from distlib.core.tracing import untraced
from distlib.dispatch.devices import device_of
from distlib.dispatch.domains import PROBABILITY
from distlib.dispatch.kernels import in_doubles
from distlib.dispatch.labels import matched, of_batch
from distlib.flat.chunks import computing_on
from distlib.flat.scaled import Scaled
from distlib.model.distribution import Distribution
from distlib.model.univariate import UnivariateDistribution
from distlib.parameters.parametrized import labelled

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_INSET = 2.0**-53


class MultivariateDistribution(Distribution):
    """A distribution of a vector, or an array of them.

    The vector lies along the last axis: of a sample, of a density's argument, and of `mean` and `variance`.
    The axes before it broadcast against `batch_shape`. One vector takes one position of the generator.
    """

    _carried: ClassVar[tuple[str, ...]] = ()
    _is_host_only = False
    _has_coordinates = True

    @property
    def event_shape(self) -> Shape:
        """The shape of one draw, which has one axis."""
        return (self._length,)

    @untraced
    def density(self, x: ArrayLike) -> Values:
        """Return the density at the vectors `x`; for a discrete law, the mass. Alias: ``pdf``."""
        return cast(Values, Scaled(1.0, self.log_density(x)).value())

    @untraced
    def log_density(self, x: ArrayLike) -> Values:
        """Return the logarithm of `density`, which stays finite where that underflows. Alias: ``logpdf``.

        It is -inf outside the support, and NaN where a coordinate is.
        """
        return _with_repeats(self._settled()._log_density(self._points(x)), self.batch_shape)

    def pdf(self, x: ArrayLike) -> Values:
        """Return `density`."""
        return self.density(x)

    def logpdf(self, x: ArrayLike) -> Values:
        """Return `log_density`."""
        return self.log_density(x)

    @property
    def uniform_size(self) -> int:
        """How many uniforms `from_uniform` turns into one vector."""
        # A fixed sum leaves the last coordinate no freedom.
        return self._length - 1

    @untraced
    def from_uniform(self, u: ArrayLike) -> Values:
        """Return the law's vectors, in float64, for points of the unit cube. Uniform points give the law.

        Parameters
        ----------
        u : array_like
            From 0 to 1, with `uniform_size` coordinates along the last axis. The others broadcast against
            the batch. A face of the cube has no image, so 0 and 1 are moved inside by 2**-53. A point with a
            NaN gives a vector of them.
        """
        law, points = self._settled(), self._operand("u", u, PROBABILITY, event_rank=1)
        if (shape := getattr(points, "shape", ()))[-1:] != (size := law.uniform_size,):
            raise ValueError(f"u must have {size} coordinates along its last axis, got the shape {shape}")
        batch = broadcast_named([("the points of u", shape[:-1]), ("the law", law.batch_shape)])
        arrays = points, *filter(is_on_gpu, law._arrays)
        with computing_on(device_of(arrays) or "cpu", arrays), in_doubles(*arrays[:2]) as (xp, (compact, *_)):
            is_undefined = xp.isnan(compact).any(axis=-1)
            inside = xp.where(compact > 0, xp.minimum(compact, 1 - _INSET), _INSET)
            with law._in_rows() as (own, parameters):
                if not law.validate:
                    is_undefined = is_undefined | ~xp.asarray(law._is_valid(own, *parameters))
            vectors = law._from_uniform(xp.broadcast_to(inside, shape), *map(xp.asarray, parameters))
            vectors = xp.broadcast_to(vectors, batch + law.event_shape)
            return cast(Values, xp.where(is_undefined[..., None], np.nan, vectors))

    @property
    def mean(self) -> Values:
        """Each coordinate's mean: infinite if it diverges, and NaN if it is undefined."""
        return self._summary("_mean", 1)

    @property
    def variance(self) -> Values:
        """Each coordinate's variance: infinite if it diverges, and NaN if it is undefined."""
        return self._summary("_variance", 1)

    @property
    def standard_deviation(self) -> Values:
        """The square root of `variance`."""
        return self._summary("_standard_deviation", 1)

    @property
    def covariance(self) -> Values:
        """The covariance matrix, on the last two axes."""
        return self._summary("_covariance", 2)

    @property
    def entropy(self) -> Values:
        """The mean of ``-log_density``, in nats. NotImplementedError where it has no closed form."""
        return self._summary("_entropy", 0)

    @untraced
    def marginal(self, i: SupportsIndex) -> UnivariateDistribution:
        """Return the law of one coordinate, with the same generator and batch shape.

        Parameters
        ----------
        i : int
            The coordinate. A negative one counts from the end.
        """
        return labelled(self._settled()._marginal(self._coordinate(i, "i")), of_batch(self._labels))

    @untraced
    def kl_divergence(self, other: MultivariateDistribution) -> Values:
        """Return the mean, under this law, of the logarithm of its density over the other's.

        Parameters
        ----------
        other : MultivariateDistribution
            With as many coordinates.

        Raises
        ------
        NotImplementedError
            If the pair has no closed form.
        """
        if not isinstance(other, MultivariateDistribution):
            raise TypeError(f"other must be a multivariate distribution, as this one is, got {other!r}")
        if other._length != self._length:
            raise ValueError(f"other must have {self._length} coordinates, got {other._length}")
        matched(self._labels, other._labels)
        batch = broadcast_named([("other", other.batch_shape), ("the law", self.batch_shape)])
        divergence = self._settled()._divergence(other._settled())
        if divergence is NotImplemented:
            raise NotImplementedError(
                f"the divergence of {self!r} from {other!r} has no closed form. To estimate it, average "
                "law.log_density(x) - other.log_density(x) over x = law.sample(n)"
            )
        return _with_repeats(divergence, batch)

    def plot(
        self,
        coordinates: Sequence[SupportsIndex] | None = None,
        ax: Axes | NDArray[Any] | None = None,
        samples: int | ArrayLike | None = None,
        **style: Any,
    ) -> Any:
        """Plot pairs of coordinates with matplotlib: samples, under the contours of the pair's density.

        Parameters
        ----------
        coordinates : sequence of int, optional
            Two give one panel. Any other number gives a triangle of panels, with the marginals on its
            diagonal. By default the first five, or as many as `ax` has room for.
        ax : matplotlib.axes.Axes, or a square array of them, optional
            By default the current axes for one panel, and a new figure for more.
        samples : int or array_like, optional
            Vectors to show, or how many to draw for that. By default 2,000, which leave the generator alone.
        **style
            Passed to matplotlib's ``scatter``, such as `label` and `color`.

        Returns
        -------
        matplotlib.axes.Axes, or a square array of them
        """
        from distlib.multivariate.plotting import plot

        return plot(self, coordinates, ax, samples, style)

    @property
    def _length(self) -> int:
        """The number of coordinates. It must not compute a Dask array."""
        raise NotImplementedError

    def _log_density(self, x: Array) -> Array:
        """Take an array of any element type and device, whose shape is known to suit."""
        raise NotImplementedError

    def _from_uniform(self, u: Array, *parameters: Any) -> Array:
        """Take doubles inside the cube, and on their device the parameters as `_in_rows` gives them."""
        raise NotImplementedError

    def _marginal(self, i: int) -> UnivariateDistribution:
        raise NotImplementedError

    def _divergence(self, other: Any) -> Array:
        return NotImplemented

    def _pair_log_density(self, i: int, j: int, points: Array) -> Array | None:
        """Return the joint density of two coordinates of one law on the host, if they have one to plot."""
        return None

    # Each summary takes NumPy or CuPy, and the parameters as `_in_rows` gives them.
    _mean: Callable[..., Array]
    _variance: Callable[..., Array]
    _covariance: Callable[..., Array]

    def _standard_deviation(self, xp: Any, *parameters: Array) -> Array:
        return xp.sqrt(self._variance(xp, *parameters))

    def _entropy(self, xp: Any, *parameters: Any) -> Array:
        raise NotImplementedError(
            f"the entropy of {self!r} has no closed form. To estimate it, average -law.log_density(x) over "
            "x = law.sample(n)"
        )

    @untraced
    def _summary(self, formula: str, rank: int) -> Values:
        law = self._settled()
        with law._in_rows() as (xp, parameters):
            value = xp.asarray(getattr(law, formula)(xp, *parameters), dtype=np.float64)
            if not law.validate:
                value = xp.where(law._is_valid(xp, *parameters)[(..., *[None] * rank)], value, np.nan)
            return cast(Values, xp.broadcast_to(value, law.batch_shape + law.event_shape * rank).copy()[()])

    def _is_valid(self, xp: Any, *parameters: Array) -> Array:
        """Return which laws of an unchecked batch would have passed."""
        is_valid = xp.asarray(True)
        for x, name, rank in zip(parameters, self._names, self._event_ranks, strict=True):
            _, low, high, _ = self._domains[name]
            is_valid = is_valid & xp.all((x >= low) & (x <= high), axis=tuple(range(-rank, 0)))
        return is_valid

    @contextlib.contextmanager
    def _in_rows(self, *others: MultivariateDistribution) -> Iterator[tuple[Any, list[Array]]]:
        """Give these laws' parameters as `in_doubles` does, but with their event axes at full length."""
        laws = self, *others
        operands = [x for law in laws for x in law._operands]
        ranks = [rank for law in laws for rank in law._event_ranks]
        # A law's parts may be all that is on a GPU.
        of_parts = [x for law in laws for _, part in law._parts() for x in part._arrays if is_on_gpu(x)]
        with in_doubles(*operands, *of_parts[:1]) as (xp, values):
            rows = [
                xp.broadcast_to(x, x.shape[:-rank] + whole.shape[-rank:]) if rank else x
                for x, whole, rank in zip(values, operands, ranks, strict=False)
            ]
            yield xp, rows

    def _points(self, x: ArrayLike, name: str = "x") -> Array:
        points = self._operand(name, x, event_rank=1)
        if (shape := getattr(points, "shape", ()))[-1:] != self.event_shape:
            raise ValueError(
                f"{name} must have {self._length} coordinates along its last axis, got the shape {shape}"
            )
        broadcast_named([(f"the vectors of {name}", shape[:-1]), ("the law", self.batch_shape)])
        return points

    def _coordinate(self, i: SupportsIndex, name: str) -> int:
        try:
            index = operator.index(i)
        except TypeError:
            raise TypeError(f"{name} must be an integer, got {i!r}") from None
        if not -self._length <= index < self._length:
            raise IndexError(f"{name} must be from {-self._length} to {self._length - 1}, got {index}")
        return index % self._length


class DiscreteMultivariateDistribution(MultivariateDistribution):
    """A distribution of a vector of counts. See `MultivariateDistribution` for its other members."""

    def probability(self, x: ArrayLike) -> Values:
        """Return P(X = x), which is `density`. Alias: ``pmf``."""
        return self.density(x)

    def log_probability(self, x: ArrayLike) -> Values:
        """Return log P(X = x), which is `log_density`. Alias: ``logpmf``."""
        return self.log_density(x)

    def pmf(self, x: ArrayLike) -> Values:
        """Return `probability`."""
        return self.probability(x)

    def logpmf(self, x: ArrayLike) -> Values:
        """Return `log_probability`."""
        return self.log_probability(x)


def _with_repeats(values: Array, batch: Shape) -> Values:
    """Give a result the axes along which the parameters only repeat, and which its formula has left out."""
    if values.shape == batch or (shape := np.broadcast_shapes(values.shape, batch)) == values.shape:
        return cast(Values, values)
    with in_doubles(values) as (xp, (compact,)):
        return cast(Values, xp.broadcast_to(compact, shape).copy())
