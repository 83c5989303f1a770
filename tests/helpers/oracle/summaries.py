"""Each family's raw moments, entropy, mode and divergence, as textbooks give them.

They cancel freely, and need several digits for each decade of a shape.
"""

import functools
import itertools
from collections.abc import Callable
from fractions import Fraction
from typing import NamedTuple

import mpmath as mp

from tests.helpers.oracle import laws


class Summaries(NamedTuple):
    moment: Callable
    """The raw moment of an order from 1 to 4, of X or of any a + b X with b > 0."""
    entropy: Callable
    mode: mp.mpf
    sizes: tuple = (0, 0)
    """The size of the terms of a skewness and a kurtosis that pass through zero."""

    def skewness_and_kurtosis(self):
        first, second, third, fourth = map(self.moment, (1, 2, 3, 4))
        variance = second - first**2
        if not 0 < variance < mp.inf:
            return mp.nan, mp.nan
        skewness = (third - 3 * first * second + 2 * first**3) / variance**1.5
        if mp.isinf(fourth):
            return skewness, mp.inf
        return skewness, (fourth - 4 * first * third + 6 * first**2 * second - 3 * first**4) / variance**2 - 3


def _from_factorial_moments(falling):
    return lambda order: mp.fsum(mp.stirling2(order, j) * falling(j) for j in range(1, order + 1))


def _listed(*moments):
    return lambda order: mp.mpf(moments[order - 1])


def _product(order, factor):
    return mp.fprod(map(factor, range(order)))


def _first_peak(rises, low, high):
    """Return the least count from which the mass does not rise, by bisection in exact arithmetic."""
    low, high = int(low), int(high)
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if rises(middle) else (low, middle)
    return low


def _summed_entropy(law):
    def term(k):
        mass = law.density(mp.mpf(k))
        return -mass * mp.log(mass) if mass else 0

    mean, variance = law.moments()
    if not variance:
        return mp.mpf(0)
    deviation = mp.sqrt(variance)
    if deviation > 4 and law.lower < mean - 14 * deviation and mean + 14 * deviation < law.upper:
        # By Poisson's summation formula, any fine grid gives the sum of a smooth bell.
        return (
            mp.fsum(
                term(mean + j * deviation / 2) for j in range(-28, 60) if mean + j * deviation / 2 < law.upper
            )
            * deviation
            / 2
        )
    low = max(law.lower, mp.floor(mean - 14 * deviation - 40))
    high = min(law.upper, mp.ceil(mean + 14 * deviation + 40 + 50 * variance / mean))
    cut = high + 1 if high < low + 600 else low + 300
    total = mp.fsum(term(low + j) for j in range(int(cut - low)))
    if cut <= high:
        # The rest is an integral, with the midpoint rule's corrections at each end.
        def correction(k):
            a, b, c, d = (term(k + j) for j in (-2, -1, 0, 1))
            return (c - b) / 24 - 17 * (d - 3 * c + 3 * b - a) / 5760

        start, end = mp.log(cut - 0.5), mp.log(high + 0.5)
        inner = (end - mp.mpf(2) ** j for j in range(10, -3, -1))
        cuts = [start, *(t for t in inner if t > start), end]
        nodes = list(zip(*mp.gauss_quadrature(24, "legendre01"), strict=True))
        for left, right in itertools.pairwise(cuts):
            points = ((mp.exp(left + (right - left) * u), weight) for u, weight in nodes)
            total += (right - left) * mp.fsum(weight * k * term(k) for k, weight in points)
        total += correction(cut) - correction(high + 1)
    return total


def _counts(law, falling, rises):
    variance = law.moments()[1]
    return Summaries(
        _from_factorial_moments(falling) if variance else _listed(0, 0, 0, 0),
        lambda: _summed_entropy(law),
        _first_peak(rises, law.lower, min(law.upper, 2**1025)),
        (1e-100, 1 / variance) if variance and law.upper < mp.inf else (0, 0),
    )


def binomial(n, p):
    odds = Fraction(float(p))
    return _counts(
        laws.binomial(n, p),
        lambda order: _product(order, lambda j: (n - j) * p),
        lambda k: (int(n) - k) * odds > (k + 1) * (1 - odds),
    )


def poisson(rate):
    return _counts(laws.poisson(rate), lambda order: rate**order, lambda k: float(rate) > k + 1)


def negative_binomial(r, p):
    shape, failure = Fraction(float(r)), 1 - Fraction(float(p))
    return _counts(
        laws.negative_binomial(r, p),
        lambda order: _product(order, lambda j: (r + j) * (1 - p) / p),
        lambda k: (k + shape) * failure > k + 1,
    )


def geometric(p):
    return negative_binomial(mp.mpf(1), p)._replace(
        entropy=lambda: -mp.log(p) - (1 - p) / p * mp.log1p(-p) if p < 1 else 0
    )


def hypergeometric(population, successes, draws):
    return _counts(
        laws.hypergeometric(population, successes, draws),
        lambda order: _product(order, lambda j: (successes - j) * (draws - j) / max(population - j, 1)),
        lambda k: (successes - k) * (draws - k) > (k + 1) * (population - successes - draws + k + 1),
    )


def uniform_discrete(low, high):
    count = high - low + 1
    second, fourth = (count**2 - 1) / 12, (count**2 - 1) * (3 * count**2 - 7) / 240
    return Summaries(_listed(0, second, 0, fourth), lambda: mp.log(count), low)


def zipf(n, exponent):
    @functools.cache
    @mp.workdps(100)
    def total(s):
        """Return the sum of k^-s from 2 to n: term by term, then by Euler and Maclaurin."""

        def rest(a):
            terms = (
                mp.bernoulli(j) / mp.factorial(j) * mp.rf(s, j - 1) / a ** (j - 1) for j in range(2, 24, 2)
            )
            return a**-s * (0.5 + mp.fsum(terms)) + (-mp.log(a) if s == 1 else a ** (1 - s) / (s - 1))

        head = mp.fsum(mp.mpf(k) ** -s for k in range(2, int(min(n + 1, 100))))
        return head + (rest(mp.mpf(100)) - rest(n + 1) if n >= 100 and s < 100 else 0)

    def entropy():
        step = mp.mpf(10) ** -30
        slope = (total(exponent - step) - total(exponent + step)) / (2 * step)
        return mp.log1p(total(exponent)) + exponent * slope / (1 + total(exponent))

    def moment(order):
        # About one, where a steep law has nearly all its mass.
        terms = (mp.binomial(order, j) * (-1) ** j * total(exponent - order + j) for j in range(order + 1))
        return mp.fsum(terms) / (1 + total(exponent))

    return Summaries(moment, entropy, 1, (1, 1))


def normal(mu, sigma):
    return Summaries(_listed(0, 1, 0, 3), lambda: mp.log(2 * mp.pi * mp.e * sigma**2) / 2, mu)


def log_normal(mu, sigma):
    return Summaries(
        lambda order: mp.exp(order**2 * min(sigma, 100) ** 2 / 2),
        lambda: normal(mu, sigma).entropy() + mu,
        mp.exp(max(min(mu - sigma**2, 1000), -1000)),
    )


def gamma(shape, scale):
    return Summaries(
        lambda order: _product(order, lambda j: shape + j),
        lambda: shape + mp.log(scale) + mp.loggamma(shape) + (1 - shape) * mp.digamma(shape),
        max(shape - 1, 0) * scale,
    )


def chi_squared(df):
    return gamma(df / 2, 2)


def exponential(scale):
    return gamma(mp.mpf(1), scale)


def nakagami(shape, omega):
    half = mp.exp(mp.loggamma(shape + 0.5) - mp.loggamma(shape))
    return Summaries(
        _listed(half, shape, half * (shape + 0.5), shape * (shape + 1)),
        lambda: (
            mp.loggamma(shape) + shape + (0.5 - shape) * mp.digamma(shape) + mp.log(omega / shape / 4) / 2
        ),
        mp.sqrt(max(shape - 0.5, 0) * omega / shape),
    )


def _log_beta(a, b):
    return mp.loggamma(a) + mp.loggamma(b) - mp.loggamma(a + b)


def beta(a, b):
    if a > 1 and b > 1:
        mode = (a - 1) / (a + b - 2)
    else:
        mode = 0.5 if a == b == 1 else 0 if a < 1 or a == 1 < b else 1
    return Summaries(
        lambda order: _product(order, lambda j: (a + j) / (a + b + j)),
        lambda: (
            _log_beta(a, b)
            - (a - 1) * mp.digamma(a)
            - (b - 1) * mp.digamma(b)
            + (a + b - 2) * mp.digamma(a + b)
        ),
        mode,
        (1e-50 if a == b else 0, 1 / (a + b + 3)),
    )


def t(df, location, scale):
    if df == mp.inf:
        return normal(location, scale)
    return Summaries(
        _listed(
            0,
            df / (df - 2) if df > 2 else mp.inf,
            0 if df > 3 else mp.nan,
            3 * df**2 / (df - 2) / (df - 4) if df > 4 else mp.inf,
        ),
        lambda: (
            (df + 1) / 2 * (mp.digamma((df + 1) / 2) - mp.digamma(df / 2))
            + mp.log(df) / 2
            + _log_beta(df / 2, 0.5)
            + mp.log(scale)
        ),
        location,
    )


def f(df1, df2):
    a, b = df1 / 2, df2 / 2
    return Summaries(
        lambda order: _product(order, lambda j: (a + j) / (b - 1 - j)) if b > order else mp.inf,
        lambda: (
            mp.log(b / a)
            + _log_beta(a, b)
            + (1 - a) * mp.digamma(a)
            - (1 + b) * mp.digamma(b)
            + (a + b) * mp.digamma(a + b)
        ),
        max(df1 - 2, 0) / df1 * df2 / (df2 + 2),
    )


def _partial_normal_moments(low, high):
    """Return the integrals of z^k times the normal density, for k from 0 to 4."""
    if low + high < 0:
        return [(-1) ** k * x for k, x in enumerate(_partial_normal_moments(-high, -low))]

    def edge(z, power):
        return z**power * mp.npdf(z) if mp.isfinite(z) else 0

    def tail(z):
        return mp.gammainc(0.5, z * z / 2, regularized=True) / 2 if z > 1e40 else mp.ncdf(-max(z, -1e40))

    moments = [tail(low) - tail(high), edge(low, 0) - edge(high, 0)]
    for k in (2, 3, 4):
        moments.append((k - 1) * moments[k - 2] + edge(low, k - 1) - edge(high, k - 1))
    return moments


def truncated_normal(mu, sigma, low, high):
    a, b = (low - mu) / sigma, (high - mu) / sigma
    moments = _partial_normal_moments(a, b)
    nearer = min(-a, b, 100)
    return Summaries(
        lambda order: moments[order] / moments[0],
        lambda: mp.log(mp.sqrt(2 * mp.pi) * sigma * moments[0]) + moments[2] / moments[0] / 2,
        min(max(mu, low), high),
        (mp.npdf(nearer) * min(nearer, 1) ** 2 if nearer > 0 else 0, mp.npdf(max(nearer, 0))),
    )


def folded_normal(mu, sigma):
    # Past this bound, the fold changes no double.
    z = min(abs(mu) / sigma, 45)
    above, below = _partial_normal_moments(-z, mp.inf), _partial_normal_moments(-mp.inf, -z)

    def moment(order):
        terms = (
            mp.binomial(order, j) * z ** (order - j) * (above[j] + (-1) ** order * below[j])
            for j in range(order + 1)
        )
        return mp.fsum(terms)

    @mp.workdps(20)
    def entropy():
        def term(x):
            height = mp.npdf(x - z) + mp.npdf(x + z)
            return -height * mp.log(height)

        cuts = sorted({0, 1, 3, *(x for x in (z - 5, z, z + 5, z + 11) if x > 3)})
        return mp.log(sigma) + mp.quad(term, cuts, method="gauss-legendre")

    with mp.workdps(60):
        low, high = mp.mpf(0), mp.mpf(1)
        for _ in range(90 if z > 1 else 0):
            middle = (low + high) / 2
            low, high = (middle, high) if mp.tanh(z * z * middle) > middle else (low, middle)
    return Summaries(moment, entropy, abs(mu) * low, (0, mp.npdf(z)))


def levy(location, scale):
    return Summaries(
        lambda _: mp.inf, lambda: (1 + 3 * mp.euler + mp.log(16 * mp.pi * scale**2)) / 2, location + scale / 3
    )


def cauchy(location, scale):
    return Summaries(lambda _: mp.nan, lambda: mp.log(4 * mp.pi * scale), location)


def gumbel(location, scale):
    with mp.workdps(30):
        moments = _listed(0, mp.zeta(2), 2 * mp.zeta(3), 6 * mp.zeta(4) + 3 * mp.zeta(2) ** 2)
    return Summaries(moments, lambda: mp.log(scale) + mp.euler + 1, location)


def laplace(location, scale):
    return Summaries(_listed(0, 2, 0, 24), lambda: mp.log(2 * mp.e * scale), location)


def logistic(location, scale):
    return Summaries(_listed(0, mp.pi**2 / 3, 0, 7 * mp.pi**4 / 15), lambda: mp.log(scale) + 2, location)


def log_uniform(low, high):
    span = mp.log(high / low)
    return Summaries(
        lambda order: (high**order - low**order) / (order * span),
        lambda: mp.log(mp.sqrt(low * high) * span),
        low,
        (0, 1),
    )


def pareto(scale, shape):
    return Summaries(
        lambda order: shape / (shape - order) if shape > order else mp.inf,
        lambda: mp.log(scale / shape) + 1 / shape + 1,
        scale,
    )


def weibull(shape, scale):
    return Summaries(
        lambda order: mp.gamma(1 + order / max(shape, 1e-4)),
        lambda: mp.euler * (1 - 1 / shape) + mp.log(scale / shape) + 1,
        scale * (1 - 1 / shape) ** (1 / shape) if shape > 1 else 0,
        (0.1, 0.1),
    )


def trapezoidal(a, b, c, d):
    height = 2 / (d + c - b - a)

    def moment(order):
        # Twice by parts, which leaves the mean of x^(order + 1) over each ramp.
        def on_ramp(left, right):
            return mp.fsum((left - a) ** j * (right - a) ** (order + 1 - j) for j in range(order + 2))

        return height * (on_ramp(c, d) - on_ramp(a, b)) / ((order + 1) * (order + 2))

    ramps = b - a + d - c
    return Summaries(
        moment, lambda: height * ramps / 4 - mp.log(height), (b + c) / 2, ((ramps / (d - a)) ** 2 / 10, 0)
    )


def triangular(low, mode, high):
    return trapezoidal(low, mode, mode, high)


def uniform(low, high):
    return trapezoidal(low, low, high, high)._replace(moment=_listed(0, mp.mpf(1) / 3, 0, mp.mpf(1) / 5))


@functools.cache
def _digamma_to(digits, x):
    return mp.digamma(x)


def _digamma(x):
    # It is slow at hundreds of digits, and one law is compared with many.
    return _digamma_to(mp.mp.dps, x)


def _x_log_ratio(x, y):
    return 0 if not x else x * mp.log(x / y) if y else mp.inf


def _bernoulli(p, q):
    return _x_log_ratio(p, q) + _x_log_ratio(1 - p, 1 - q)


def _normal(mu, sigma, nu, tau):
    return mp.log(tau / sigma) + (sigma**2 + (mu - nu) ** 2) / (2 * tau**2) - 0.5


def _gamma(a, theta, b, phi):
    return (
        (a - b) * _digamma(a)
        - mp.loggamma(a)
        + mp.loggamma(b)
        + b * mp.log(phi / theta)
        + a * (theta / phi - 1)
    )


def _beta(a, b, c, d):
    slopes = (a - c) * _digamma(a) + (b - d) * _digamma(b) + (c + d - a - b) * _digamma(a + b)
    return _log_beta(c, d) - _log_beta(a, b) + slopes


def _flat(length):
    return lambda a, b, c, d: mp.log(length(c, d) / length(a, b)) if c <= a and b <= d else mp.inf


def _laplace(mu, b, nu, c):
    return mp.log(c / b) + (abs(mu - nu) + b * mp.exp(-min(abs(mu - nu) / b, 10**4))) / c - 1


def _pareto(x, a, y, b):
    return mp.log(a / b) + b * mp.log(x / y) + b / a - 1 if y <= x else mp.inf


DIVERGENCES = {
    "Normal": _normal,
    "LogNormal": _normal,
    "Exponential": lambda scale, other: mp.log(other / scale) + scale / other - 1,
    "Gamma": _gamma,
    "ChiSquared": lambda df, other: _gamma(df / 2, 2, other / 2, 2),
    "Nakagami": lambda a, omega, b, other: _gamma(a, omega / a, b, other / b),
    "Beta": _beta,
    "Uniform": _flat(lambda low, high: high - low),
    "UniformDiscrete": _flat(lambda low, high: high - low + 1),
    "LogUniform": _flat(lambda low, high: mp.log(high / low)),
    "Laplace": _laplace,
    "Cauchy": lambda mu, s, nu, t: mp.log(((s + t) ** 2 + (mu - nu) ** 2) / (4 * s * t)),
    "Pareto": _pareto,
    "Poisson": lambda rate, other: _x_log_ratio(rate, other) + other - rate,
    "Geometric": lambda p, q: _bernoulli(p, q) / p,
    # These two are for laws that share their first parameter.
    "Binomial": lambda n, p, _, q: n * _bernoulli(p, q) if n else 0,
    "NegativeBinomial": lambda r, p, _, q: r * _bernoulli(p, q) / p,
}
