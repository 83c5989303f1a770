"""The generalized gamma distribution."""

import functools
from typing import Any

import numpy as np

from distlib.core.arrays import Array
from distlib.dispatch.domains import FINITE, POSITIVE, Domain
from distlib.dispatch.formulas import call_in
from distlib.dispatch.kernels import call
from distlib.model.dtypes import FloatRule
from distlib.model.estimation import FAR, Estimate, Limit, Search
from distlib.model.kernel_family import ContinuousFamily
from distlib.model.points import Points
from distlib.parameters.declaration import Parameter, family, parameter
from distlib.special.beta import regularized_beta
from distlib.special.entropy import NORMAL_ENTROPY


def _matching_logs(data: Points, q: Array) -> dict[str, Array]:
    """Return the law of this q whose logarithm has the data's mean and variance."""
    shape = 1 / np.maximum(q * q, 1e-20)
    mean = q * (shape * call("digamma_excess", x=shape) - 1)
    sigma = data.given("sigma", data.logs.deviation / np.sqrt(shape * call("trigamma", x=shape)))
    return {"mu": np.log(data.centre) + data.logs.centre - sigma * mean, "sigma": sigma, "q": q}


def _toward_power_law(sign: int, data: Points) -> dict[str, Array]:
    # The logarithm's distance from mu tends to an exponential variable, whose mean is sigma |q|.
    ends = (
        data.greatest if sign > 0 else data.least,
        data.quantile(0.5 + sign * 0.48),
        data.quantile(0.5 + sign * 0.4),
    )
    mu, q = data.given("mu", np.log(ends)), sign * np.array([[FAR], [8.0], [3.0]])
    # Equal points have no maximum, though the last bit of mu would make one.
    mu = np.where(data.least < data.greatest, mu, np.nan)
    return {"mu": mu, "sigma": (mu - np.log(data.centre) - data.logs.centre) / q, "q": q}


def _lesser_share(xp: Any, sigma: Array, q: Array) -> Array:
    """Return the probability that a draw weighted by its size is less than a plain one, or NaN."""
    shape = 1 / (q * q)
    # The sum of the shapes would round their difference away.
    biased = xp.where(abs(sigma * q) >= 1e-4, shape + sigma / q, xp.nan)
    a, b = xp.maximum(shape, biased), xp.minimum(shape, biased)
    return regularized_beta(0.5, *(xp.where((b > 1e-300) & (a < 1e300), x, xp.nan) for x in (a, b)))


@family
class GeneralizedGammaDistribution(ContinuousFamily, law="GeneralizedGamma"):
    """The generalized gamma distribution in Prentice's form, which is smooth through the log-normal.

    It is the law of ``exp(mu + sigma * log(q**2 * G) / q)``, for a gamma variable G of shape ``1 / q**2`` and
    scale one. That is SciPy's ``gengamma(1 / q**2, q / sigma, scale=exp(mu) * abs(q)**(2 * sigma / q))``.
    The parameters are lifelines' ``mu_``, ``exp(ln_sigma_)`` and ``lambda_``.

    Parameters
    ----------
    mu : array_like, default 0
        The mode of the logarithm.
    sigma : array_like, default 1
        The scale of the logarithm: above 0, and at most 1e100.
    q : array_like, default 0
        From -1e50 to 1e50. 0 gives the log-normal, 1 the Weibull, `sigma` the gamma and ``-sigma`` the
        inverse gamma. Below 0, the tail index is ``-1 / (sigma * q)``.
    """

    mu: Parameter = parameter(FINITE, 0)
    sigma: Parameter = parameter(Domain("above 0 and at most 1e100", POSITIVE.low, 1e100), 1)
    q: Parameter = parameter(Domain("from -1e50 to 1e50", -1e50, 1e50), 0)

    _dtypes = FloatRule(scales=("sigma",), typical=("exp(mu)", lambda xp, mu, sigma, q: xp.exp(mu)))
    _search = Search(
        limits=tuple(
            Limit(
                {"q": np.inf, "sigma": 0},
                functools.partial(_toward_power_law, sign),
                is_rival=True,
                support=ends,
                is_logarithmic=True,
            )
            for sign, ends in ((1, (-np.inf, "mu")), (-1, ("mu", np.inf)))
        )
    )

    @staticmethod
    def _mean(xp: Any, mu: Array, sigma: Array, q: Array) -> Array:
        return call_in(xp, "generalized_gamma_moments", mu=mu, sigma=sigma, q=q)[0]

    @staticmethod
    def _standard_deviation(xp: Any, mu: Array, sigma: Array, q: Array) -> Array:
        return call_in(xp, "generalized_gamma_moments", mu=mu, sigma=sigma, q=q)[1]

    @staticmethod
    def _skewness(xp: Any, mu: Array, sigma: Array, q: Array) -> Array:
        return call_in(xp, "generalized_gamma_moments", mu=mu, sigma=sigma, q=q)[2]

    @staticmethod
    def _excess_kurtosis(xp: Any, mu: Array, sigma: Array, q: Array) -> Array:
        return call_in(xp, "generalized_gamma_moments", mu=mu, sigma=sigma, q=q)[3]

    @staticmethod
    def _entropy(xp: Any, mu: Array, sigma: Array, q: Array) -> Array:
        return (
            NORMAL_ENTROPY + (mu + xp.log(sigma)) + call_in(xp, "generalized_gamma_entropy", sigma=sigma, q=q)
        )

    @staticmethod
    def _mode(xp: Any, mu: Array, sigma: Array, q: Array) -> Array:
        return call_in(xp, "generalized_gamma_mode", mu=mu, sigma=sigma, q=q)

    @staticmethod
    def _quick_mean(xp: Any, mu: Array, sigma: Array, q: Array) -> Array:
        # By Stirling's formula, a ratio of gamma functions is a deviance and two errors.
        q = xp.where(abs(q) < 1e-100, 1e-100, q)
        shape, growth = 1 / (q * q), sigma * q
        biased = shape * (1 + growth)
        deviance = call("deviance_by_rise", x=biased, mean=shape, rise=-shape * growth)
        errors = call("stirling_error", n=biased) - call("stirling_error", n=shape)
        mean = xp.exp(mu) * xp.exp(deviance - xp.log1p(growth) / 2 + errors)
        # Beside the pole, one plus the growth has cancelled.
        is_sound = (growth > -0.99) & (abs(mu) < 700) & (deviance < 100)
        return (
            mean
            if is_sound.all()
            else xp.where(is_sound, mean, GeneralizedGammaDistribution._mean(xp, mu, sigma, q))
        )

    @staticmethod
    def _half_difference(xp: Any, mean: Array, mu: Array, sigma: Array, q: Array) -> Array:
        return xp.where(mean == xp.inf, mean, mean * (1 - 2 * _lesser_share(xp, sigma, q)))

    @staticmethod
    def _estimate(data: Points) -> Estimate:
        logs = data.logs
        skewness = logs.mean(lambda y, at, unit: ((y - at) / unit) ** 3, logs.centre, logs.deviation)
        # The logarithm's skewness begins as -q, and tends to 2 in size.
        lean = skewness.clip(-1.8, 1.8)
        q = np.array([-lean / np.sqrt(1 - lean * lean / 4) ** 0.5, 0 * lean + 1, 0 * lean - 1])
        return Estimate(_matching_logs(data, data.given("q", q)))
