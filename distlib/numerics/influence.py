"""A moment's influence function: how fast it changes as mass is moved to a point from everywhere else."""

from typing import Protocol

from distlib.core.arrays import Array


class _Moments(Protocol):
    @property
    def mean(self) -> Array: ...
    @property
    def variance(self) -> Array: ...
    @property
    def standard_deviation(self) -> Array: ...
    @property
    def skewness(self) -> Array: ...
    @property
    def excess_kurtosis(self) -> Array: ...


def influence(law: _Moments, name: str) -> tuple[Array, Array, tuple[Array, ...]]:
    """Return a centre, a unit, and the function's coefficients as a polynomial in ``(x - centre) / unit``."""
    if name == "mean":
        return law.mean, 1.0, (0.0, 1.0)
    if name == "variance":
        return law.mean, 1.0, (-law.variance, 0.0, 1.0)
    deviation = law.standard_deviation
    if name == "standard_deviation":
        return law.mean, deviation, (-deviation / 2, 0.0, deviation / 2)
    skewness = law.skewness
    if name == "skewness":
        return law.mean, deviation, (skewness / 2, -3.0, -1.5 * skewness, 1.0)
    kurtosis = law.excess_kurtosis + 3
    return law.mean, deviation, (kurtosis, -4 * skewness, -2 * kurtosis, 0.0, 1.0)
