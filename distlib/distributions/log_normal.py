"""The log-normal distribution."""

from __future__ import annotations

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from distlib.core.arrays import Array
from distlib.dispatch.domains import FINITE, POSITIVE
from distlib.dispatch.formulas import call_in
from distlib.dispatch.kernels import call
from distlib.distributions.normal import NormalDistribution
from distlib.model.dtypes import FloatRule
from distlib.model.estimation import Estimate
from distlib.model.kernel_family import ContinuousFamily
from distlib.model.points import Points
from distlib.parameters.declaration import Parameter, family, parameter
from distlib.parameters.parametrized import labelled, taken_in
from distlib.random.context import RngLike
from distlib.special.curvatures import Curvature, located
from distlib.special.entropy import NORMAL_ENTROPY


@family
class LogNormalDistribution(ContinuousFamily, law="LogNormal"):
    """The distribution of exp(Y) for a normal Y.

    The density is ``exp(-z**2 / 2) / (x * sigma * sqrt(2 * pi))`` for x > 0, with
    ``z = (log(x) - mu) / sigma``.

    Parameters
    ----------
    mu : array_like, default 0
        The mean of the logarithm.
    sigma : array_like, default 1
        The standard deviation of the logarithm, above 0.
    """

    mu: Parameter = parameter(FINITE, 0)
    sigma: Parameter = parameter(POSITIVE, 1)

    _twin = "LogNormal", lambda law: (law.loc, law.scale)
    _dtypes = FloatRule(scales=("sigma",), typical=("the median, exp(mu),", lambda xp, mu, sigma: xp.exp(mu)))

    @classmethod
    def from_moments(cls, rng: RngLike = None, *, mean: ArrayLike, standard_deviation: ArrayLike) -> Self:
        """Return the log-normal distribution whose draws have these moments.

        Parameters
        ----------
        rng : Generator, NumPy, CuPy or PyTorch generator, seed or None
            As for the constructor.
        mean, standard_deviation : array_like
            Those of the draws themselves, not of their logarithms. Both are above 0.
        """
        moments = {"mean": mean, "standard_deviation": standard_deviation}
        checked = {name: taken_in(name, value, POSITIVE) for name, value in moments.items()}
        # Not NumPy's log, whose last bit differs between processors and would reach the draws.
        law = cls(rng=rng, mu=call("log_normal_mu", **checked), sigma=call("log_normal_sigma", **checked))
        return labelled(law, (), **moments)

    def log(self) -> NormalDistribution:
        """Return the normal law of the logarithm."""
        return labelled(
            NormalDistribution(self.rng, self.mu, self.sigma, validate=self.validate), self._labels
        )

    @staticmethod
    def _mean(xp: Any, mu: Array, sigma: Array) -> Array:
        return call_in(xp, "log_normal_mean", mu=mu, sigma=sigma)

    @staticmethod
    def _standard_deviation(xp: Any, mu: Array, sigma: Array) -> Array:
        return call_in(xp, "log_normal_deviation", mu=mu, sigma=sigma)

    @staticmethod
    def _skewness(xp: Any, mu: Array, sigma: Array) -> Array:
        excess = xp.expm1(sigma * sigma)
        return (excess + 3) * xp.where(sigma < 1e-100, sigma, xp.sqrt(excess))

    @staticmethod
    def _excess_kurtosis(xp: Any, mu: Array, sigma: Array) -> Array:
        excess = xp.expm1(sigma * sigma)
        return excess * (16 + excess * (15 + excess * (6 + excess)))

    @staticmethod
    def _entropy(xp: Any, mu: Array, sigma: Array) -> Array:
        return NORMAL_ENTROPY + (mu + xp.log(sigma))

    @staticmethod
    def _mode(xp: Any, mu: Array, sigma: Array) -> Array:
        return call_in(xp, "log_normal_mode", mu=mu, sigma=sigma)

    @staticmethod
    def _divergence(xp: Any, mu: Array, sigma: Array, other_mu: Array, other_sigma: Array) -> Array:
        return NormalDistribution._divergence(xp, mu, sigma, other_mu, other_sigma)

    @staticmethod
    def _half_difference(xp: Any, mean: Array, mu: Array, sigma: Array) -> Array:
        return call("log_normal_pair_means", mean=mean, sigma=sigma)[0]

    @staticmethod
    def _mean_minimum(xp: Any, mean: Array, mu: Array, sigma: Array) -> Array:
        return call("log_normal_pair_means", mean=mean, sigma=sigma)[1]

    @staticmethod
    def _curvature(xp: Any, member: str, x: Array, mu: Array, sigma: Array) -> Curvature:
        z = (xp.log(x) - mu) / sigma
        first, second = NormalDistribution._standard_slopes(xp, member, z)
        in_log = located(member, z, first, second, sigma)
        in_point = (in_log[0, 0] - first / sigma + float(member == "log_prob")) / x / x
        return in_log | {(0, 0): in_point, (0, 1): in_log[0, 1] / x, (0, 2): in_log[0, 2] / x}

    @staticmethod
    def _estimate(data: Points) -> Estimate:
        return Estimate.exactly(mu=np.log(data.centre) + data.logs.centre, sigma=data.logs.deviation)
