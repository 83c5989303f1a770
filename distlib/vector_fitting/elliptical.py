"""What the fits of laws with a symmetric matrix share: its entries, and intervals for them and for a centre.

Arrays are on the host. `eta` is the inverse of a t law's degrees of freedom, and 0 for the normal law.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from distlib.core.arrays import Array, Shape
from distlib.distributions.f import FDistribution
from distlib.distributions.t import TDistribution
from distlib.fitting.intervals import normal_reach
from distlib.fitting.result import Fit
from distlib.flat.chunks import computing_on
from distlib.multivariate.factor import diagonal_of, factor_of


class MatrixFit(Fit[Any]):
    """A fit with a symmetric matrix among its parameters."""

    def _listed(self, name: str) -> Iterator[Shape]:
        # A correlation's diagonal is no estimate, and one triangle says all.
        return (x for x in super()._listed(name) if name != "correlation" or x[0] < x[1])

    def _wald_ends(self, confidence: float) -> dict[str, tuple[Array, Array]]:
        ends, name = super()._wald_ends(confidence), self.law._matrix_name
        if (matrix := self._estimates.get(name)) is not None:
            # An entry of the diagonal is positive, so its interval is taken on its logarithm.
            step = normal_reach(confidence) * self._errors[name] / matrix
            is_diagonal, (low, high) = np.eye(matrix.shape[-1], dtype=bool), ends[name]
            ends[name] = (
                np.where(is_diagonal, matrix * np.exp(-step), low),
                np.where(is_diagonal, matrix * np.exp(step), high),
            )
        return ends


def root_of(matrix: Array) -> Array:
    """Return the lower triangular factors of matrices along one axis, or NaN for one that is not definite."""
    factor = factor_of(matrix)
    is_sound = (factor.is_singular == 0) & np.isfinite(factor.log_determinant)
    return np.where(is_sound[:, None, None], factor.high, np.nan)


def inverse_of(root: Array) -> Array:
    """Invert such factors, of which some may be NaN."""
    units, own = diagonal_of(root), np.eye(root.shape[1])
    # In upper triangles with a unit diagonal, NumPy's routine swaps no rows and finds none singular.
    plain = (root / units[:, :, None]).swapaxes(1, 2)
    is_sound = np.isfinite(plain).all((1, 2), keepdims=True)
    return (
        np.where(is_sound, np.linalg.inv(np.where(is_sound, plain, own)), np.nan).swapaxes(1, 2)
        / units[:, None]
    )


def squared(root: Array) -> Array:
    """Return the matrices that have these factors, exactly symmetric."""
    products = root @ root.swapaxes(-1, -2)
    return products / 2 + products.swapaxes(-1, -2) / 2


def efficiency(eta: Array, length: int) -> Array:
    """Return how much an observation tells of the centre and of the matrix's shape, beside a normal one."""
    return (1 + length * eta) / (1 + (length + 2) * eta)


def centre_ends(
    centre: Array, matrix: Array, size: Array, freedom: Array, eta: Array, tail: Array
) -> tuple[Array, Array]:
    """Return Student's interval, with `tail` beyond each end. A known matrix has infinite `freedom`."""
    # Under heavy tails, the scale is known as if from fewer observations.
    reach = TDistribution(None, freedom / (1 + eta), validate=False).isf(tail)
    reach = np.asarray(reach / np.sqrt(np.minimum(size, freedom) * efficiency(eta, centre.shape[-1])))
    step = reach[..., None] * np.sqrt(diagonal_of(matrix))
    return centre - step, centre + step


def matrix_ends(matrix: Array, size: Array, freedom: Array, eta: Array, tail: Array) -> tuple[Array, Array]:
    """Return the interval of each entry, which for a normal law's variance is the exact one.

    A covariance is a difference of two variances, those of the standardized coordinates' sum and difference.
    Their intervals are joined as by Ting, Burdick, Graybill, Jeyaratnam and Lu (1990), with a cross term that
    puts an end at zero just where the test of no correlation is on the point of rejecting.
    """
    of_shape = freedom * efficiency(eta, matrix.shape[-1])
    # Heavy tails add the error of a common scale, which is skewed the other way. With few
    # observations for each coordinate, the fit cannot tell which of them are far out, and that error grows.
    of_scale = of_shape * np.maximum(1 - matrix.shape[-1] / size, 1 / 4) ** 2 / np.maximum(eta, 1e-20)
    law = FDistribution(None, of_shape, of_scale, validate=False)
    down, up = 1 - 1 / law.isf(tail), 1 / law.ppf(tail) - 1
    of_test = np.maximum(of_shape - 1, of_shape / 2)
    ratio = FDistribution(None, of_test, of_test, validate=False).isf(tail)
    cross = ((ratio - 1) ** 2 - (down * ratio) ** 2 - up**2) / ratio
    down, up, cross, unbiased = (np.asarray(x)[..., None, None] for x in (down, up, cross, size / freedom))
    scale = np.sqrt(diagonal_of(matrix))
    units = scale[..., None] * scale[..., None, :]
    correlation = np.where(np.eye(matrix.shape[-1], dtype=bool), 1, matrix / units)
    plus, minus = (1 + correlation) / 2, (1 - correlation) / 2
    below, above = (
        np.sqrt(np.maximum((down * a) ** 2 + (up * b) ** 2 + cross * a * b, 0))
        for a, b in ((plus, minus), (minus, plus))
    )
    return (correlation - below) * unbiased * units, (correlation + above) * unbiased * units


def is_rounding(mu: Array, covariance: Array, rounding: float) -> Array:
    """Return where the data's spread in some direction is no more than their rounding would give."""
    with computing_on("cpu"):
        variances, length = diagonal_of(covariance), mu.shape[-1]
        # A total or a share has gathered the errors of a sum, which float16 takes in float32.
        error = np.hypot(rounding, np.sqrt(length / 2) * min(rounding, 2.0**-23))
        noise = (error * mu) ** 2 + error**2 * variances
        # The law's own test of its covariance sees anything less.
        if not (matters := (noise > 2.0**-60 * variances).any(-1)).any():
            return matters
        rest = factor_of(covariance - noise[..., None] * np.eye(length))
        return matters & ((rest.is_singular != 0) | np.isnan(rest.log_determinant))
