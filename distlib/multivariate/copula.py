"""Any marginals, joined by a Gaussian or a t copula."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike

from distlib.core.arrays import Array, Shape
from distlib.core.cached import cached
from distlib.core.storage import FLOAT64, INT64, Storage
from distlib.core.tracing import untraced
from distlib.dispatch.devices import backend_for, device_of
from distlib.dispatch.domains import DEGREES, FINITE, require
from distlib.dispatch.intake import to_host
from distlib.dispatch.kernels import in_doubles
from distlib.dispatch.rows import sample_rows
from distlib.dispatch.warnings import warn
from distlib.flat.arrays import clipped, each, module_of, where
from distlib.flat.chunks import Index, Place, computing_on, elementwise, in_chunks
from distlib.model import user_laws
from distlib.model.dtypes import DtypeRule
from distlib.model.primitives import write_draws
from distlib.model.univariate import UnivariateDistribution
from distlib.multivariate import cube, elliptical
from distlib.multivariate.factor import diagonal_of
from distlib.multivariate.latent import Latent, latent_at, log_joint_density
from distlib.parameters.declaration import REQUIRED, Parameter, family, parameter, part
from distlib.parameters.parametrized import shortly
from distlib.parameters.tree import first_generator, rebuilt
from distlib.random.context import DrawContext, RngLike

if TYPE_CHECKING:
    from distlib.fitting import Fit

# The diagonal of a correlation matrix that was computed in float32 is this near to one.
_DIAGONAL_ERROR = 2.0**-21
# How many latent values a chunk of a sample holds, on the CPU and on a GPU.
_CPU_CHUNK, _GPU_CHUNK = 2**20, 2**25


class _MarginalsRule(DtypeRule):
    """The type must suit every marginal."""

    def __init__(self, marginals: Sequence[UnivariateDistribution]) -> None:
        self._rules = [law._dtypes for law in marginals]
        vars(self)["default"] = INT64 if all(rule.default is INT64 for rule in self._rules) else FLOAT64

    def needs_check(self, storage: Storage) -> bool:
        """Ask each, since any may refuse."""
        return sum(rule.needs_check(storage) for rule in self._rules) > 0

    def check(self, law: Any, storage: Storage) -> None:
        """Name the marginal that the type cannot hold."""
        for i, marginal in enumerate(law.marginals):
            try:
                marginal._storage(storage.name)
            except ValueError as error:
                raise ValueError(f"for marginals[{i}], {error}") from None


@family
class CopulaDistribution(elliptical.MatrixLaw):
    """A vector with given marginals, whose ranks are those of a normal or a t vector.

    Each coordinate is its marginal's quantile at the level of one coordinate of that vector. The level is
    passed as the smaller tail and its logarithm, so no far tail rounds to 0 or 1. The density and the entropy
    need continuous marginals. `covariance` is integrated numerically, to 1e-6 of a correlation.

    Parameters
    ----------
    marginals : sequence of UnivariateDistribution
        Continuous, discrete or both. Their batch shapes broadcast. With no generator of its own, the copula
        takes that of the first which has one.
    correlation : array_like
        That of the normal or t vector, on the last two axes: symmetric and positive semidefinite, with ones
        on the diagonal. Kendall's tau for continuous marginals is ``2 / pi * arcsin(correlation)``.
    df : array_like, default inf
        The degrees of freedom, at least 1e-300. The fewer, the more often extremes come together. Infinity
        gives the Gaussian copula.
    """

    marginals: Sequence[UnivariateDistribution] = part()
    correlation: Parameter = parameter(FINITE, event_rank=2)
    df: Parameter = parameter(DEGREES, math.inf)

    _matrix_name = "correlation"

    @untraced
    def __attrs_post_init__(self, may_be_traced: bool = True) -> None:
        marginals = _checked(self.marginals)
        vars(self).update(marginals=marginals, rng=first_generator(self.rng, marginals))
        super().__attrs_post_init__()

    @classmethod
    @untraced
    def fit(
        cls,
        data: ArrayLike,
        marginals: Sequence[type[UnivariateDistribution] | UnivariateDistribution],
        *,
        axis: int | str = 0,
        weights: ArrayLike | None = None,
        fixed: Mapping[str, ArrayLike] | None = None,
        rng: RngLike = None,
    ) -> "Fit[Self]":
        """Maximise the likelihood of the vectors over the marginals, the correlation and `df` together.

        Parameters
        ----------
        data : array_like
            Vectors along the last axis.
        marginals : sequence of families or laws
            A continuous one for each coordinate. A family is fitted, and a law is taken as known.
        axis : int or str
            That of the observations, or its name in xarray data. The other axes are independent fits.
        weights : array_like, optional
            A frequency for each vector. A weight of 0 or a mask drops a vector, even one of NaN.
        fixed : dict, optional
            Known parameters, for all the fits or for each. ``{"df": np.inf}`` gives the Gaussian copula.
            The others are ``"correlation"`` and the marginals' own, such as ``"marginals[0].mu"``.
        rng : optional
            The fitted law's generator.
        """
        from distlib.vector_fitting.copula import fit_copula

        return fit_copula(cls, data, marginals, axis, weights, fixed, rng)

    def __repr__(self) -> str:
        parameters = f"correlation={shortly(self.correlation)}, df={shortly(self.df)}"
        return f"CopulaDistribution(marginals={list(self.marginals)}, {parameters})"

    @property
    def _length(self) -> int:
        return len(self.marginals)

    @cached
    def _dtypes(self) -> DtypeRule:
        return _MarginalsRule(self.marginals)

    @cached
    def _is_host_only(self) -> bool:
        return any(law._is_host_only for law in self.marginals)

    def _matrix(self) -> Array:
        with in_doubles(given := self._operands[0]) as (xp, (compact,)):
            matrix = xp.broadcast_to(compact, compact.shape[:-2] + given.shape[-2:])
            is_one = abs((diagonal := diagonal_of(matrix)) - 1) <= _DIAGONAL_ERROR
            if self.validate:
                require(is_one, "the diagonal of correlation must be 1", diagonal=diagonal)
            return xp.where(is_one[..., None], matrix, np.nan)

    def _fill(self, out: Array, storage: Storage, context: DrawContext) -> None:
        law, shape = self._settled(), out.shape[:-1]
        device, backend = "cpu" if law._is_host_only else context.device, backend_for(context.device, 1)

        def work(index: Index, df: Array, *marginals: Any) -> None:
            place = Place.of(placement, shape, index, device).substream(0)
            here = DrawContext(device, 1, lambda _: place.placement)
            xp, batch = module_of(df), place.shape
            z, log_radius = xp.empty((law._length, *batch)), xp.empty(batch)
            own = (_broadcast_to(x, shape + x.shape[singular.ndim :])[index] for x in (high, singular))
            vectors = z.transpose(*range(1, z.ndim), 0)
            elliptical.draw(vectors, FLOAT64, here, math.inf, xp.zeros(law._length), *own)
            sample_rows("draw_log_radius", log_radius, FLOAT64, here, df.reshape(batch))
            for i, x in enumerate(
                _coordinates(z.reshape(law._length, -1), log_radius.reshape(-1), df, *marginals)
            ):
                write_draws(
                    backend, out[index][..., i], storage, *place.shaped((x, *marginals[i]._support()))
                )

        # Whatever would refuse the call does so here, before any position is taken.
        write_draws(backend, out[None][:0], storage, 0.0, 0.0, 0.0)
        for marginal in law.marginals:
            marginal._check_tails()
            if marginal._is_host_only:
                user_laws.rehearse(marginal)
        with computing_on(device_of(law._arrays) or "cpu", law._arrays):
            # The draws must not overwrite a parameter before it is read.
            inputs = law._operands[1], *law.marginals
            inputs = inputs if law._is_checked else each(lambda x, _: x.copy(), inputs)
        high, singular = law._on(device, "draws", law._factor.high, law._factor.is_singular)
        placement = context.place(math.prod(shape))
        limit = max(2**12, (_CPU_CHUNK if device == "cpu" else _GPU_CHUNK) // max(16, law._length))
        in_chunks(work, inputs, shape, device, context.threads, limit)

    @property
    def uniform_size(self) -> int:
        """One uniform for each coordinate, and a last one for the radius unless every `df` is infinite."""
        return self._length + bool(np.any(to_host(self._settled()._operands[1]) < np.inf))

    def _from_uniform(self, u: Array, *parameters: Any) -> Array:
        for marginal in self.marginals:
            marginal._check_tails()
        return cube.through_normals(self, u, self._operands[1], self.marginals, _coordinates)

    def _log_density(self, x: Array) -> Array:
        self._refuse_discrete("a density")
        factor = self._invertible_factor
        columns = []
        for i, marginal in enumerate(self.marginals):
            marginal._check_tails()
            columns += elementwise(latent_at, marginal, planes=3, x=x[..., i][()], df=self._operands[1])
        with in_doubles(self._operands[1], self._operands[0], *columns) as (xp, (df, matrix, *columns)):
            batch = np.broadcast_shapes(x.shape[:-1], self.batch_shape)
            t, excess, rest = (_stacked(xp, columns[i::3], batch) for i in range(3))
            # Towards an end of its support, a coordinate takes the density to zero unless it is independent.
            links = xp.sum(xp.broadcast_to(matrix, (*matrix.shape[:-2], *self.event_shape * 2)) != 0, axis=-1)
            is_free = (links == 1) & ((df == np.inf) | (self._length == 1))[..., None]
            is_zero = xp.any((rest == -np.inf) | (xp.isinf(t) & ~is_free), axis=-1)
            joint = log_joint_density(Latent(xp.where(xp.isinf(t), 0.0, t), excess), df, factor)
            total = joint + sum(rest[..., i] for i in range(self._length))
            return xp.where(is_zero & ~xp.isnan(joint), -np.inf, total)[()]

    def _refuse_discrete(self, wanted: str) -> None:
        for i, marginal in enumerate(self.marginals):
            if marginal._is_discrete or marginal._is_mixed:
                raise NotImplementedError(
                    f"{wanted} needs continuous marginals, got {marginal!r} at index {i}"
                )

    def _of_marginals(self, xp: Any, name: str) -> Array:
        values = [getattr(marginal, name) for marginal in self.marginals]
        return _stacked(xp, [xp.asarray(x) for x in values], self.batch_shape)

    def _mean(self, xp: Any, *_: Array) -> Array:
        return self._of_marginals(xp, "mean")

    def _variance(self, xp: Any, *_: Array) -> Array:
        return self._of_marginals(xp, "variance")

    def _standard_deviation(self, xp: Any, *_: Array) -> Array:
        return self._of_marginals(xp, "standard_deviation")

    def _covariance(self, xp: Any, *_: Array) -> Array:
        from distlib.multivariate.copula_covariance import covariances

        on_host = rebuilt(self, lambda value, _: to_host(value))
        matrices, is_unresolved = np.full(self.batch_shape + self.event_shape * 2, np.nan), False
        for index in np.ndindex(self.batch_shape):
            one = on_host._at_index(index) if index else on_host
            if not np.isnan(one._factor.log_determinant) and one.df >= DEGREES.low:
                with computing_on("cpu"):
                    matrices[index], has_gaps = covariances(list(one.marginals), one._matrix(), float(one.df))
                is_unresolved |= has_gaps
        if is_unresolved:
            warn(
                "some covariances could not be resolved, and are NaN: a marginal's tail is too heavy, or the "
                "dependence too nearly perfect",
                RuntimeWarning,
            )
        return matrices

    def _entropy(self, xp: Any, correlation: Array, df: Array) -> Array:
        self._refuse_discrete("the entropy")
        # The poles cancel.
        joint, single = (elliptical.entropy_less_its_pole(xp, df, length) for length in (self._length, 1))
        dependence = (joint - self._length * single) + xp.asarray(self._factor.log_determinant)
        return xp.sum(self._of_marginals(xp, "entropy"), axis=-1) + dependence

    def _marginal(self, i: int) -> UnivariateDistribution:
        def spread(value: Array, rank: int) -> Array:
            shape = getattr(value, "shape", ())
            return _broadcast_to(value, self.batch_shape + shape[len(shape) - rank :])

        is_whole = self.marginals[i].batch_shape == self.batch_shape
        return rebuilt(self.marginals[i], (lambda value, _: value) if is_whole else spread, rng=self.rng)

    def _divergence(self, other: Any) -> Array:
        if not isinstance(other, CopulaDistribution) or self.marginals != other.marginals:
            return NotImplemented
        with self._in_rows(other) as (xp, (_, df, _, other_df)):
            if _has_atoms(self.marginals) or xp.any(xp.minimum(df, other_df) < np.inf):
                return NotImplemented
            # Transforming both laws alike changes no divergence.
            centre = xp.zeros(np.broadcast_shapes(self.batch_shape, other.batch_shape) + self.event_shape)
            return elliptical.normal_divergence(xp, self, other, centre, centre)

    def _pair_log_density(self, i: int, j: int, points: Array) -> Array | None:
        marginals = self.marginals[i], self.marginals[j]
        pair = CopulaDistribution(None, marginals, self.correlation[np.ix_([i, j], [i, j])], self.df)
        has_none = pair._factor.is_singular or _has_atoms(marginals)
        return None if has_none else pair.log_density(points)


def _has_atoms(laws: Sequence[UnivariateDistribution]) -> bool:
    return any(law._is_discrete or law._is_mixed for law in laws)


def _coordinates(z: Array, log_radius: Array, df: Array, *marginals: Any) -> Iterator[Array]:
    """Yield each marginal's quantiles at the levels of a normal or a t vector, as flat values."""
    for row, marginal in zip(z, marginals, strict=True):
        level = Latent.of_product(row, log_radius).tail(df)
        yield where(np.isnan(level.factor), np.nan, clipped(marginal._quantile(level), *marginal._support()))


def _stacked(xp: Any, columns: Sequence[Array], batch: Shape) -> Array:
    return xp.stack([xp.broadcast_to(column, batch) for column in columns], axis=-1)


def _broadcast_to(value: Array, shape: Shape) -> Array:
    return module_of(value).broadcast_to(value, shape)


def _checked(marginals: Any) -> tuple[UnivariateDistribution, ...]:
    if marginals is REQUIRED:
        raise TypeError("CopulaDistribution() is missing its required argument 'marginals'")
    # A batch of laws is a sequence of them, too.
    if not isinstance(marginals, Iterable) or getattr(marginals, "batch_shape", None) == ():
        raise TypeError(f"marginals must be a list of distributions, got {marginals!r}")
    for i, law in enumerate(laws := tuple(marginals)):
        if not isinstance(law, UnivariateDistribution):
            raise TypeError(f"marginals must be univariate distributions, got {law!r} at index {i}")
    return laws
