"""The maximum-likelihood fit of the Dirichlet law."""

from __future__ import annotations

from typing import Any

import numpy as np

from distlib.core.arrays import Array
from distlib.dispatch.domains import SHAPE
from distlib.dispatch.intake import to_host
from distlib.dispatch.kernels import call
from distlib.distributions.chi_squared import ChiSquaredDistribution
from distlib.finite.weighted import rounding_of_sum
from distlib.fitting.calibration import student_cutoff
from distlib.fitting.intervals import Intervals
from distlib.fitting.result import Fit, on_device
from distlib.flat.chunks import computing_on
from distlib.multivariate.dirichlet import DirichletDistribution
from distlib.multivariate.factor import diagonal_of
from distlib.optimization.coordinates import Chart
from distlib.optimization.newton import climb
from distlib.random.context import as_generator
from distlib.vector_fitting.data import mean_along_first, mean_of, vector_data
from distlib.vector_fitting.inference import TOO_FEW, Inference, Region

_MOST_STEPS = 100
# The concentration is about the inverse of the data's spread. Below this, that spread is rounding error.
_LEAST_SPREAD = 2.0**-80


def fit_dirichlet(
    family: type[DirichletDistribution], data: Any, axis: int | str, weights: Any, rng: Any
) -> Fit[Any]:
    """Do the work of `DirichletDistribution.fit`."""
    with vector_data(data, axis, weights) as given:
        xp, length = given.xp, given.x.shape[-1]
        given.require(given.x >= 0, "data must be at least 0", given.x)
        sums = xp.sum(given.x, axis=-1)
        given.require(
            abs(sums - 1) <= rounding_of_sum(data, length), "each vector of data must sum to 1", sums
        )
        x, shares = given.kept(1.0)
        x = x / xp.sum(x, axis=-1, keepdims=True)
        means = mean_of(given, x, shares)
        # The mean logarithm is that of the mean, plus this. Together they would lose a small spread.
        shortfalls = mean_along_first(xp, _log_less_rise(xp, x, means), shares)
        size = to_host(given.size)

        with computing_on("cpu"):
            alpha, converged = _concentrations(to_host(means), to_host(shortfalls))
            own, shared = _inverse_information(np.where(converged[..., None], alpha, np.nan))
            covariance = shared[..., None] * own[..., None, :] + own[..., None] * np.eye(length)
            covariance /= size[..., None, None]
        law = family(as_generator(rng), on_device(alpha, given.device))
        log_likelihood = to_host(mean_along_first(xp, law.log_density(x)[..., None], shares))[..., 0] * size
    fit = Fit(
        law=law,
        estimates={"alpha": alpha},
        errors={"alpha": np.sqrt(diagonal_of(covariance))},
        covariance=covariance,
        log_likelihood=log_likelihood,
        size=size,
        converged=converged,
        domains={"alpha": SHAPE},
        freedom=length,
        device=given.device,
        source=given._replace(inference=_Concentrations(to_host(means), to_host(shortfalls))),
    )
    return given.finished(fit)


class _Concentrations(Inference):
    """An `Objective` too. It holds all that the likelihood needs of the data, with a row for each fit."""

    def __init__(self, means: Array, shortfalls: Array) -> None:
        self.means, self.shortfalls = (x.reshape(-1, x.shape[-1]) for x in (means, shortfalls))

    def intervals(self, fit: Fit[Any], confidence: float) -> Intervals:
        """Take each as a precision, with the degrees of freedom that its standard error implies.

        That is exact in the limit of large concentrations, where the law is normal and its mean costs one
        observation, and in that of small ones, where each is the rate of an exponential law and none is lost.
        """
        alpha, size, tail = fit._estimates["alpha"], fit._size[..., None], (1 - confidence) / 2
        freedom = 2 * (alpha / fit._errors["alpha"]) ** 2
        lost = 1 - 1 / (alpha * call("trigamma", x=alpha) * alpha)
        law = ChiSquaredDistribution(
            None, np.where(size > 1, freedom * (1 - lost / size), np.nan), validate=False
        )
        ends = alpha * (law.ppf(tail) / freedom), alpha * (law.isf(tail) / freedom)
        return Intervals({"alpha": ends}, "a chi-squared approximation", TOO_FEW)

    def region(self, fit: Fit[Any], confidence: float) -> Region:
        places, alpha = np.ravel(fit._places), fit._entries(fit._estimates)
        own = _Concentrations(self.means[places], self.shortfalls[places])
        chart = Chart.of(SHAPE, alpha, 1.0, squared=False, has_edges=False)
        summit = climb(own, np.arange(places.size), chart, alpha, stay=True)
        return Region(
            own, chart, summit, student_cutoff(confidence, np.ravel(fit._size), 3), lambda _, x: {"alpha": x}
        )

    def room(self, count: int) -> int:
        return max(2**16 // (count * self.means.shape[1]), 1)

    def value(self, indices: Array, values: Array) -> Array:
        at_means = DirichletDistribution(None, values, validate=False).log_density(self.means[indices])
        return at_means + ((values - 1) * self.shortfalls[indices]).sum(1)

    def gradient(self, indices: Array, values: Array, chart: Chart) -> Array:
        return _slopes(self.means[indices], self.shortfalls[indices], values)[0] * chart.slope(values)

    def is_at_pole(self, indices: Array, values: Array) -> Array:
        return np.zeros(indices.size, bool)


def _log_less_rise(xp: Any, x: Array, base: Array) -> Array:
    """Return ``log(x / base) - (x / base - 1)``, which is near minus half the square of the second."""
    rise = (x - base) / base
    return xp.where(rise > -0.5, xp.log1p(rise), xp.log(x) - xp.log(base)) - rise


def _concentrations(means: Array, shortfalls: Array) -> tuple[Array, Array]:
    """Solve the likelihood equations by Newton's method (Minka 2000). Without a solution, give ones."""
    mean_logs = np.log(means) + shortfalls
    lost = (means * np.expm1(shortfalls)).sum(axis=-1, keepdims=True)
    spread = -np.where(lost > -0.5, np.log1p(lost), np.log(np.exp(mean_logs).sum(axis=-1, keepdims=True)))
    has_maximum = (spread[..., 0] > _LEAST_SPREAD) & np.isfinite(mean_logs).all(axis=-1)
    # The start inverts digamma roughly, for the total that Stirling's formula gives.
    wanted = call("digamma", x=(mean_logs.shape[-1] - 1) / (2 * spread)) + mean_logs
    alpha = np.where(wanted > -2.22, np.exp(wanted) + 0.5, -1 / (wanted + np.euler_gamma))
    pending = has_maximum
    for _ in range(_MOST_STEPS):
        (slope, curved), (own, shared) = _slopes(means, shortfalls, alpha), _inverse_information(alpha)
        # Weighed by alpha, the straight terms sum to zero. They are left out, and their rounding with them.
        pull = (alpha * curved - _lag(alpha) * slope).sum(axis=-1, keepdims=True)
        rise = (own * slope + shared * pull) / alpha
        # A step down is taken in the inverse, which stays positive.
        alpha = np.where(pending[..., None], alpha * np.where(rise > 0, 1 + rise, 1 / (1 - rise)), alpha)
        pending = pending & ~(abs(rise) < 1e-9 + 2.0**-48 / np.sqrt(spread)).all(axis=-1)
        if not pending.any():
            break
    converged = has_maximum & ~pending
    return np.where(converged[..., None], alpha, 1.0), np.asarray(converged)


def _slopes(means: Array, shortfalls: Array, alpha: Array) -> tuple[Array, Array]:
    """Return the mean score, and that less its terms that are straight in the means."""
    total = alpha.sum(axis=-1, keepdims=True)
    shares = alpha / total
    curved = shortfalls + _log_less_rise(np, means, shares) + (_less_its_log(total) - _less_its_log(alpha))
    return curved + (means - shares) / shares, curved


def _less_its_log(x: Array) -> Array:
    """Return ``digamma(x) - log(x)``."""
    return call("digamma_excess", x=x) - 1 / x


def _inverse_information(alpha: Array) -> tuple[Array, Array]:
    """Return u and v, for which that of one observation is ``diag(u) + outer(v, u)``."""
    own, total = 1 / call("trigamma", x=alpha), alpha.sum(axis=-1, keepdims=True)
    return own, own / (_lag(alpha).sum(axis=-1, keepdims=True) - _lag(total))


def _lag(x: Array) -> Array:
    """Return ``x - 1 / trigamma(x)``, which tends to a half."""
    return np.where(x > 1e4, 0.5 - (1 + 0.5 / x) / (12 * x), x - 1 / call("trigamma", x=x))
