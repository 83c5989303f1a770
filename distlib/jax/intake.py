"""Takes in what a law is given. Without ``jax_enable_x64``, JAX itself would wrap or round 64 bits."""

from typing import Any, NamedTuple

import numpy as np

import jax
import jax.numpy as jnp
from distlib.core.arrays import Shape
from distlib.dispatch.domains import require
from distlib.dispatch.intake import as_array


class Doubles(NamedTuple):
    """An argument that no dtype of JAX's holds, as two words for each float64 along a last axis."""

    words: jax.Array

    @property
    def shape(self) -> Shape:
        """That of the numbers."""
        return tuple(self.words.shape[:-1])

    @property
    def dtype(self) -> np.dtype[Any]:
        """That of the numbers."""
        return np.dtype(np.float64)

    def __array__(self, *_: Any, **__: Any) -> Any:
        return np.ascontiguousarray(self.words).view(np.float64)[..., 0]


def as_parameter(value: Any, name: str, is_whole: bool) -> jax.Array:
    """Return a parameter. A real one is of a floating-point type, since an integer would stop jax.grad."""
    value = _taken_in(value, name)
    if is_whole and _is_narrowed(value):
        if (exact := _exactly(value)) is None:
            demand = f"{name} must be a whole number that fits int32 (set jax_enable_x64 for int64)"
            require(_is_held(np.asarray(value), np.int32), demand, **{name: value})
        return exact
    if _is_narrowed(value) and not _is_held(np.asarray(value), np.int32).all():
        value = value.astype(float) if isinstance(value, np.ndarray) else float(value)
    x = jnp.asarray(value)
    return x if is_whole or x.dtype.kind not in "biu" else x * 1.0


def as_argument(value: Any) -> tuple[jax.Array | Doubles, Any]:
    """Return a point or a level with all its digits, and what it adds to the promotion of types."""
    value = _taken_in(value, "value")
    if not _is_narrowed(value):
        return (x := jnp.asarray(value)), x
    exact = _exactly(value)
    x = Doubles(jnp.asarray(np.array(value, float)[..., None].view(np.uint32))) if exact is None else exact
    return x, jax.dtypes.canonicalize_dtype(value.dtype) if isinstance(value, np.ndarray) else float


def _taken_in(value: Any, name: str) -> Any:
    """Return a JAX array, a Python number or a NumPy array."""
    if type(value) in (bool, int, float):
        return value
    if not any(isinstance(x, jax.Array) for x in jax.tree.leaves(value)):
        array = as_array(value, name)
        return np.asarray(array, float if array.dtype.char in "Og" else array.dtype.newbyteorder("="))
    x = jnp.asarray(value)
    if x.dtype.kind == "c":
        raise TypeError(f"{name} must hold real numbers, got {x.dtype} values")
    return x


def _is_narrowed(value: Any) -> bool:
    if isinstance(value, jax.Array):
        return False
    dtype = np.asarray(value).dtype
    return dtype.kind == "O" or bool(jax.dtypes.canonicalize_dtype(dtype) != dtype)


def _exactly(value: Any) -> Any:
    """Return the same numbers in 32 bits, of their own kind if that holds them; or else None."""
    array = np.asarray(value)
    for dtype in (np.float32, np.int32) if array.dtype.kind in "fO" else (np.int32, np.float32):
        if _is_held(array, dtype).all():
            return jnp.asarray(array.astype(dtype))
    return None


def _is_held(array: Any, dtype: Any) -> Any:
    array = array.astype(float)
    with np.errstate(all="ignore"):
        return (array.astype(dtype) == array) | (np.isnan(array) & (dtype is np.float32))
