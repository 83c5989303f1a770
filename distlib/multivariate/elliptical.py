"""What the normal law, the t law and the copula share: a matrix, and the standard law that it shapes."""

from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np

from distlib.core.arrays import Array, Shape
from distlib.core.cached import cached
from distlib.core.storage import Storage
from distlib.core.tracing import untraced
from distlib.dispatch.devices import device_of, gpu_named
from distlib.dispatch.domains import require
from distlib.dispatch.intake import to_host
from distlib.dispatch.kernels import call, in_doubles
from distlib.dispatch.rows import sample_rows
from distlib.model.dtypes import FloatRule
from distlib.multivariate import cube
from distlib.multivariate.base import MultivariateDistribution
from distlib.multivariate.factor import Factor, diagonal_of, factor_of
from distlib.parameters.tree import has_lazy_leaves
from distlib.random.context import DrawContext
from distlib.special.entropy import NORMAL_ENTROPY


class MatrixLaw(MultivariateDistribution):
    """A law with a positive semidefinite matrix among its parameters."""

    _matrix_name: ClassVar[str]

    @untraced
    def __attrs_post_init__(self, may_be_traced: bool = True) -> None:
        super().__attrs_post_init__(False)
        if self.validate and (self._is_settled or not has_lazy_leaves(self)):
            _ = self._factor

    def _with_parameters(self, parameters: dict[str, Any]) -> Self:
        # Factoring a matrix that has not changed would cost far more than the draws of a shard.
        own = getattr(self, self._matrix_name)
        is_same = parameters.get(self._matrix_name, own) is own and parameters.get("validate", self.validate)
        kept = {"_factor": self._factor} if is_same and self.validate and "_factor" in vars(self) else {}
        return super()._with_parameters(parameters | kept)

    def _broadcast(self, operands: Sequence[Array]) -> Shape:
        batch = super()._broadcast(operands)
        shape, length = operands[self._names.index(self._matrix_name)].shape, self._length
        if not length:
            raise ValueError(f"{type(self).__name__} must have at least one coordinate")
        if shape[-2:] != (length, length):
            raise ValueError(
                f"{self._matrix_name} must be {length} by {length} on its last two axes, with a row for each "
                f"coordinate, got the shape {shape}"
            )
        return batch

    @cached
    def _factor(self) -> Factor:
        return factor_of(self._matrix(), self._matrix_name if self.validate else "", self._threads)

    def _matrix(self) -> Array:
        return self._operands[self._names.index(self._matrix_name)]

    @cached
    def _invertible_factor(self) -> Factor:
        with in_doubles(self._factor.is_singular) as (_, (is_singular,)):
            rule = f"a density needs a {self._matrix_name} that is not singular"
            require(is_singular == 0, rule, determinant=0)
        return self._factor

    def _is_valid(self, xp: Any, *parameters: Array) -> Array:
        return super()._is_valid(xp, *parameters) & ~xp.isnan(xp.asarray(self._factor.log_determinant))

    def _on(self, device: str | None, name: str, *arrays: Array) -> tuple[Array, ...]:
        """Return parameters, or what follows from them, for a call on a device. A GPU keeps checked ones."""
        if device == "cpu":
            return tuple(map(to_host, arrays))
        if device is None or not self._is_checked:
            return arrays
        return gpu_named(device).uploaded_once(arrays, self._uploads.setdefault(name, {}))


class _SpreadRule(FloatRule):
    """The type must hold each coordinate's location and scale."""

    def check(self, law: Any, storage: Storage) -> None:
        """Name the first coordinate that is out of its range."""
        with law._in_rows() as (xp, (*_, location, matrix)):
            scale, rule = xp.sqrt(diagonal_of(matrix)), f"must be within the range of {storage.name}"
            require(~(abs(location) > storage.greatest), f"{law._names[-2]} {rule}", location=location)
            is_outside = (scale > storage.greatest) | ((scale > 0) & (scale < storage.least_positive))
            require(~is_outside, f"the square root of the diagonal of {law._names[-1]} {rule}", scale=scale)


class Elliptical(MatrixLaw):
    """A normal or a t law. Its last two parameters are the location and the matrix."""

    _dtypes = _SpreadRule()

    @property
    def _df(self) -> Array:
        raise NotImplementedError

    @property
    def _length(self) -> int:
        return int(getattr(self, self._names[-2]).shape[-1])

    def _fill(self, out: Array, storage: Storage, context: DrawContext) -> None:
        law = self._settled()
        operands = law._df, law._operands[-2], law._factor.high, law._factor.is_singular
        draw(out, storage, context, *law._on(context.device, "draws", *operands))

    @property
    def uniform_size(self) -> int:
        """One uniform for each coordinate, and for a t law a last one for the radius."""
        return self._length + ("df" in self._names)

    def _from_uniform(self, u: Array, *parameters: Any) -> Array:
        return parameters[-2] + cube.through_normals(self, u, self._df, (), cube.times_radius)

    def _log_density(self, x: Array) -> Array:
        operands = self._df, self._operands[-2], *self._invertible_factor
        df, location, *factor = self._on(device_of((x, *operands)), "density", *operands)
        return log_density(x, df, location, Factor(*factor), self._threads)

    def _entropy(self, xp: Any, *parameters: Array) -> Array:
        df = xp.asarray(self._df, dtype=np.float64)
        of_standard = entropy_less_its_pole(xp, df, self._length) + self._length / df
        return of_standard + xp.asarray(self._factor.log_determinant)

    def _location_and_scale(self, i: int) -> tuple[Array, Array]:
        with self._in_rows() as (xp, (*_, location, matrix)):
            variance = matrix[..., i, i]
            if self.validate:
                require(variance > 0, f"coordinate {i} has a law only if its variance is above 0", x=variance)
            return location[..., i], xp.broadcast_to(xp.sqrt(variance), self.batch_shape)

    def _pair_log_density(self, i: int, j: int, points: Array) -> Array | None:
        location, factor = self._operands[-2][[i, j]], factor_of(self._matrix()[np.ix_([i, j], [i, j])])
        return None if factor.is_singular else log_density(points, self._df, location, factor)


def draw(
    out: Array, storage: Storage, context: DrawContext, *df_location_factor_and_singularity: Array
) -> None:
    """Fill an array with vectors."""
    operands = df_location_factor_and_singularity
    sample_rows("draw_elliptical", out, storage, context, *operands, scratch=2 * out.shape[-1] + 1)


def log_density(x: Array, df: Array, location: Array, factor: Factor, threads: int | None = None) -> Array:
    """Return the logarithm of the t density, which for an infinite `df` is the normal."""
    distance = factor.squared_distance(x, location, threads)
    return call(
        "elliptical_log_density", x=distance, df=df, length=x.shape[-1], volume=factor.log_determinant
    )


def entropy_less_its_pole(xp: Any, df: Array, length: int) -> Array:
    """Return the entropy of the t law whose matrix is the identity, less ``length / df``."""
    a, h = xp.minimum(df, 1e300) / 2, length / 2
    peak = call("elliptical_log_density", x=(0.0, 0.0), df=2 * a, length=length, volume=0.0)
    # This is digamma(a + h) - digamma(a), less its pole.
    rise = xp.log1p(h / a) + (call("digamma_excess", x=a + h) - call("digamma_excess", x=a))
    return xp.where(df == np.inf, length * NORMAL_ENTROPY, (a + h) * rise - peak)


def normal_divergence(xp: Any, own: MatrixLaw, other: MatrixLaw, location: Array, centre: Array) -> Array:
    """Return the divergence between normal laws with these laws' matrices, as a sum of positive terms."""
    mine, theirs = (Factor(*map(xp.asarray, law._invertible_factor)) for law in (own, other))
    top, bottom = diagonal_of(mine.high), diagonal_of(theirs.high)
    # The quotient of the factors is triangular. Its diagonal gives deviances, and the rest its squares.
    diagonal = call("deviance_of_products", x=0.5, top=(top, top), bottom=(bottom, bottom))
    columns = xp.swapaxes(mine.high, -1, -2), xp.swapaxes(theirs.high * (top / bottom)[..., None, :], -1, -2)
    each_column = Factor(*(xp.expand_dims(x, theirs.is_singular.ndim) for x in theirs))
    squares, shift = (
        xp.ldexp(size / 2, power.astype(np.int32))
        for size, power in (each_column.squared_distance(*columns), theirs.squared_distance(location, centre))
    )
    return xp.sum(diagonal + squares, axis=-1) + shift
