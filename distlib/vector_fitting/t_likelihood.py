"""The standard t density of a vector, as a function of its squared length and of ``eta = 1 / df``.

In eta the normal law is an ordinary point, at 0, where the density still has a slope. Arrays are on the host.
"""

import numpy as np

from distlib.core.arrays import Array
from distlib.dispatch.kernels import call
from distlib.distributions.t import TDistribution

# Below this, a series takes the place of a difference that would lose four digits.
_SMALL = 1e-3


def log_density(squares: Array, eta: Array, length: int) -> Array:
    """Return its logarithm, in so many dimensions."""
    peak = call("elliptical_log_density", x=(0.0, 0.0), df=1 / eta, length=length, volume=0.0)
    return peak - (1 + length * eta) / 2 * np.where(eta > 0, np.log1p(eta * squares) / eta, squares)


def pull(squares: Array, eta: Array, length: int) -> Array:
    """Return -2 times the derivative of that in the squared length, which is a point's weight in a fit."""
    return (1 + length * eta) / (1 + eta * squares)


def slope_in_eta(squares: Array, eta: Array, length: int) -> Array:
    """Return the derivative of `log_density` in eta."""
    u = eta * squares
    series = 1 / 2 - u * (2 / 3 - u * (3 / 4 - u * (4 / 5 - u * 5 / 6)))
    curved = np.where(u < _SMALL, squares * squares * series, (np.log1p(u) - u / (1 + u)) / (eta * eta))
    return _slope_of_peak(eta, length) + (curved - length * squares / (1 + u)) / 2


def _slope_of_peak(eta: Array, length: int) -> Array:
    """Two more dimensions multiply the peak by ``1 + length * eta`` and a constant, so nothing cancels."""
    slope = sum((j / (1 + j * eta) for j in range(length - 2, 0, -2)), 0 * eta)
    if length % 2:
        df = np.minimum(1 / eta, 1e20)
        slope = slope - df * df * TDistribution(None, df, validate=False)._derivatives("log_density", 0.0)[1]
    return slope
