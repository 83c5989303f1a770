"""The maps from the unit cube to vectors, for `from_uniform`. Their points lie strictly inside the cube."""

import sys
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from distlib.core.arrays import Array
from distlib.core.storage import FLOAT64
from distlib.dispatch.devices import backend_for, device_of
from distlib.dispatch.domains import SHAPE
from distlib.dispatch.kernels import call
from distlib.distributions.beta import BetaDistribution
from distlib.distributions.binomial import BinomialDistribution
from distlib.distributions.gamma import GammaDistribution
from distlib.distributions.hypergeometric import HypergeometricDistribution
from distlib.distributions.normal import NormalDistribution
from distlib.flat.arrays import clipped, filled, module_of, patched, where
from distlib.flat.chunks import Index, elementwise, in_chunks, moved_to
from distlib.flat.scaled import Tail

# How many coordinates a chunk holds, on the CPU and on a GPU.
_CPU_CHUNK, _GPU_CHUNK = 2**16, 2**25
# Below this, a gamma law's lower tail is a power to the last digit.
_TINY = 1e-100

Split = Callable[[Array, Array, Array, Array], tuple[Array, Array]]
"""Shares out amounts between two halves. It takes those, the weights of each half, and uniforms."""


def through_normals(
    law: Any, u: Array, df: Array, things: Sequence[Any], finish: Callable[..., Any]
) -> Array:
    """Return the vectors of a `MatrixLaw`, whose coordinates are ``finish(z, log_radius, df, *things)``.

    That works on flat values. Each row of z is one coordinate of the factor times standard normals.
    """
    length, shape = law._length, np.broadcast_shapes(u.shape[:-1], law.batch_shape)
    home = device_of((u,)) or "cpu"
    device = "cpu" if law._is_host_only else home
    out = backend_for(device).empty((*shape, length), FLOAT64)
    points, factor = (moved_to(device, x) for x in (u, law._factor.high))
    xp, is_triangular = module_of(out), not law._factor.is_singular.any()

    def work(index: Index, df: Array, *flat: Any) -> None:
        target = out[index]
        levels = xp.moveaxis(xp.broadcast_to(points, (*shape, u.shape[-1]))[index], -1, 0)
        normals = NormalDistribution().ppf(levels[:length])
        matrices = xp.broadcast_to(factor, (*shape, length, length))[index]
        columns, z = xp.moveaxis(matrices, (-1, -2), (0, 1)), xp.zeros(normals.shape)
        # A matrix product would add in an order of its own on each device.
        for j in range(length):
            rows = slice(j if is_triangular else 0, None)
            z[rows] += columns[j, rows] * normals[j]
        log_radius = patched(filled(0.0, df), df <= SHAPE.high, _log_radius, df, levels[-1].reshape(-1))
        for i, x in enumerate(finish(z.reshape(length, -1), log_radius, df, *flat)):
            target[..., i] = x.reshape(target.shape[:-1])

    limit = max(2**10, (_CPU_CHUNK if device == "cpu" else _GPU_CHUNK) // length)
    in_chunks(work, (df, *things), shape, device, law._threads, limit)
    return moved_to(home, out)


def _log_radius(df: Array, u: Array) -> Array:
    """Return the logarithm of the quantile of ``sqrt(df / chi_squared)``."""
    shape, level = df / 2, Tail.of_probability(u, True)
    gamma = GammaDistribution(None, np.maximum(shape, SHAPE.low), 1.0, validate=False).isf(u)
    of_tiny = (level.probability(False, log=True) + call("log_gamma", x=1 + shape)) / shape
    return (
        where(gamma < _TINY, call("log_in_one", x=shape) - of_tiny, call("log_in_one", x=shape / gamma)) / 2
    )


def times_radius(z: Array, log_radius: Array, _df: Array) -> Array:
    """Finish a normal or a t vector. In two factors, the radius overflows no sooner than the vector does."""
    root = np.minimum(call("exp_in_one", x=log_radius / 2), sys.float_info.max)
    return z * root * root


def by_halves(total: Array, weights: Array, u: Array, split: Split) -> Array:
    """Share a total among categories: between two halves, then within each, with a uniform for each split."""
    xp, tree = module_of(u), [weights]
    while (size := tree[-1].shape[-1]) > 1:
        pairs = tree[-1][..., : size - 1 : 2] + tree[-1][..., 1::2]
        tree.append(xp.concatenate([pairs, tree[-1][..., size - size % 2 :]], axis=-1))
    batch = np.broadcast_shapes(np.shape(total), weights.shape[:-1], u.shape[:-1])
    amounts = xp.broadcast_to(xp.asarray(total)[..., None], (*batch, 1))
    for sums in tree[-2::-1]:
        # Each split so far has added one amount.
        size, used = sums.shape[-1], amounts.shape[-1] - 1
        count, lefts, rights = size // 2, np.s_[..., : size - 1 : 2], np.s_[..., 1::2]
        halves = xp.empty((*batch, size))
        # An odd one out keeps its amount.
        halves[..., -1] = amounts[..., -1]
        levels = u[..., used : used + count]
        halves[lefts], halves[rights] = split(amounts[..., :count], sums[lefts], sums[rights], levels)
        amounts = halves
    return amounts


def split_proportion(whole: Array, left: Array, right: Array, u: Array) -> tuple[Array, Array]:
    """Split by a beta law. It finds the smaller share, which the complement of the other would round away."""
    xp = module_of(u)
    shrink = xp.minimum(1.0, SHAPE.high / xp.maximum(left, right))
    left, right = (clipped(x * shrink, SHAPE.low, SHAPE.high) for x in (left, right))
    is_right = u > BetaDistribution(None, left, right, validate=False).cdf(0.5)
    law = BetaDistribution(None, *_exchanged(is_right, left, right), validate=False)
    share = _quantile(law, u, is_right)
    return _exchanged(is_right, whole * share, whole * (1 - share))


def split_trials(trials: Array, left: Array, right: Array, u: Array) -> tuple[Array, Array]:
    """Split by the binomial law of the lighter half, whose probability keeps its digits."""
    xp = module_of(u)
    p = xp.where(left + right == 0, 0.0, xp.minimum(left, right) / (left + right))
    count = _quantile(BinomialDistribution(None, trials, p, validate=False), u, right < left)
    return _exchanged(right < left, count, trials - count)


def split_items(draws: Array, left: Array, right: Array, u: Array) -> tuple[Array, Array]:
    """Split by a hypergeometric law."""
    population = module_of(u).maximum(left + right, 1.0)
    count = HypergeometricDistribution(None, population, left, draws, validate=False).ppf(u)
    return count, draws - count


def _quantile(law: Any, u: Array, is_upper: Array) -> Array:
    def quantile(law: Any, u: Array, is_upper: Array) -> Array:
        return clipped(law._quantile(Tail.of_probability(u, False).mirrored(is_upper > 0)), *law._support())

    return elementwise(quantile, law, u=u, is_upper=is_upper.astype(np.float64))


def _exchanged(wanted: Array, a: Array, b: Array) -> tuple[Array, Array]:
    xp = module_of(wanted)
    return xp.where(wanted, b, a), xp.where(wanted, a, b)
