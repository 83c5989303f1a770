"""Each family's textbook formulas. Precision, not care, is what keeps them from cancelling."""

import functools
import itertools
from collections.abc import Callable
from typing import NamedTuple

import mpmath as mp

from tests.helpers.oracle.incomplete import beta_tails, gamma_tails

DIGITS = 120
# Enough to subtract any two doubles, or two probabilities that differ by 1e-330.
ALL_DIGITS = 750


class Exact(NamedTuple):
    """A law. The functions are for points inside the support."""

    lower: mp.mpf
    upper: mp.mpf
    density: Callable
    tails: Callable
    moments: Callable
    """The mean and the variance."""


def _precisely(function):
    return mp.workdps(ALL_DIGITS)(function)


def _normal_tail(z):
    # mpmath's erfc cannot take an argument past 1e150 or so.
    if abs(z) > 1e40:
        return mp.npdf(z) / z * (1 - 1 / z**2) if z > 0 else mp.mpf(1)
    return mp.ncdf(-z)


def _normal_mass(low, high):
    with mp.workdps(mp.mp.dps - int(mp.log10(min(high - low, 1)))):
        return (
            _normal_tail(-high) - _normal_tail(-low)
            if low + high < 0
            else _normal_tail(low) - _normal_tail(high)
        )


def _from_hazard(hazard):
    return -mp.expm1(-hazard), mp.exp(-hazard)


def _central(first, second):
    return first, second - first**2


def _log_choose(n, k):
    return mp.loggamma(n + 1) - mp.loggamma(k + 1) - mp.loggamma(n - k + 1)


def _on_line(location, scale, density, tails, mean, variance):
    return Exact(
        -mp.inf,
        mp.inf,
        lambda x: density((x - location) / scale) / scale,
        lambda x: tails((x - location) / scale),
        lambda: (location + scale * mean, scale**2 * variance),
    )


def binomial(n, p):
    q = mp.fsub(1, p, exact=True)
    return Exact(
        n * (p == 1),
        n * (p > 0),
        lambda k: mp.exp(_log_choose(n, k)) * p**k * q ** (n - k),
        lambda k: beta_tails(n - k, k + 1, q, p),
        lambda: (n * p, n * p * q),
    )


def poisson(rate):
    return Exact(
        0,
        mp.inf if rate else 0,
        lambda k: mp.exp(-rate - mp.loggamma(k + 1)) * rate**k,
        lambda k: gamma_tails(k + 1, rate)[::-1],
        lambda: (rate, rate),
    )


def geometric(p):
    return negative_binomial(mp.mpf(1), p)._replace(tails=lambda k: _from_hazard(-(k + 1) * mp.log1p(-p)))


def negative_binomial(r, p):
    q = mp.fsub(1, p, exact=True)

    def density(k):
        with mp.workdps(DIGITS + int(mp.log10(k + r + 1) - mp.log10(min(r, 1)))):
            return mp.exp(mp.loggamma(k + r) - mp.loggamma(k + 1) - mp.loggamma(r)) * p**r * q**k

    return Exact(
        0,
        mp.inf if q else 0,
        density,
        lambda k: beta_tails(r, k + 1, p, q),
        lambda: (r * q / p, r * q / p**2),
    )


def hypergeometric(population, successes, draws):
    failures, mean = population - successes, draws * successes / max(population, 1)

    def density(k):
        return mp.exp(
            _log_choose(successes, k) + _log_choose(failures, draws - k) - _log_choose(population, draws)
        )

    def tails(k):
        # In integers scaled by 2^200, which is far quicker than mpmath's arithmetic.
        row, column, rest = int(successes), int(draws), int(failures - draws)
        below = k < mean
        j, term, total = int(k) + (not below), 2**200, 0
        while term > 2**100:
            total += term
            if below:
                term, j = term * j * (rest + j) // ((row - j + 1) * (column - j + 1)), j - 1
            else:
                term, j = term * (row - j) * (column - j) // ((j + 1) * (rest + j + 1)), j + 1
        small = density(k + (not below)) * total / 2**200
        return (small, 1 - small) if below else (1 - small, small)

    variance = mean * failures * (population - draws) / max(population * (population - 1), 1)
    return Exact(max(0, draws - failures), min(successes, draws), density, tails, lambda: (mean, variance))


def uniform_discrete(low, high):
    count = high - low + 1
    return Exact(
        low,
        high,
        lambda k: 1 / count,
        lambda k: ((k - low + 1) / count, (high - k) / count),
        lambda: ((low + high) / 2, (count**2 - 1) / 12),
    )


def zipf(n, exponent):
    @functools.cache
    @mp.workdps(DIGITS)
    def power_sum(s, first, last):
        # A steeper law has no other double among its masses.
        s, cut = min(s, 10**6), min(last + 1, first + 100)
        total = mp.fsum(mp.mpf(k) ** -s for k in range(int(first), int(cut)))
        if cut <= last and s < 2 * cut:
            # The asymptotic series of Hurwitz's zeta function (DLMF 25.11.43).
            def zeta(a):
                terms = (
                    mp.bernoulli(j) / mp.factorial(j) * mp.rf(s, j - 1) / a ** (j - 1)
                    for j in range(2, 50, 2)
                )
                return a**-s * (0.5 + mp.fsum(terms)) + (-mp.log(a) if s == 1 else a ** (1 - s) / (s - 1))

            total += zeta(mp.mpf(cut)) - zeta(last + 1)
        return total

    def moments():
        zeroth, first, second = (power_sum(exponent - power, 2, n) for power in range(3))
        shift, square = (first - zeroth) / (1 + zeroth), (second - 2 * first + zeroth) / (1 + zeroth)
        return 1 + shift, square - shift**2

    total = 1 + power_sum(exponent, 2, n)
    return Exact(
        1,
        n,
        lambda k: k**-exponent / total,
        lambda k: ((1 + power_sum(exponent, 2, k)) / total, power_sum(exponent, k + 1, n) / total),
        moments,
    )


def normal(mu, sigma):
    return _on_line(mu, sigma, mp.npdf, lambda z: (_normal_tail(-z), _normal_tail(z)), 0, 1)


def log_normal(mu, sigma):
    logarithm = normal(mu, sigma)
    return Exact(
        0,
        mp.inf,
        lambda x: logarithm.density(mp.log(x)) / x,
        lambda x: logarithm.tails(mp.log(x)),
        lambda: (mp.exp(mu + sigma**2 / 2), mp.expm1(sigma**2) * mp.exp(2 * mu + sigma**2)),
    )


def uniform(low, high):
    return trapezoidal(low, low, high, high)


def gamma(shape, scale):
    return Exact(
        0,
        mp.inf,
        lambda x: mp.exp(shape * mp.log(x / scale) - x / scale - mp.loggamma(shape)) / x,
        lambda x: gamma_tails(shape, x / scale),
        lambda: (shape * scale, shape * scale**2),
    )


def chi_squared(df):
    return gamma(df / 2, mp.mpf(2))


def nakagami(shape, omega):
    square = gamma(shape, omega / shape)
    return Exact(
        0,
        mp.inf,
        lambda x: 2 * x * square.density(x * x),
        lambda x: square.tails(x * x),
        lambda: _central(mp.rf(shape, 0.5) * mp.sqrt(omega / shape), omega),
    )


def _beta_kernel(a, b, x, y):
    return mp.exp(a * mp.log(x) + b * mp.log(y) + mp.loggamma(a + b) - mp.loggamma(a) - mp.loggamma(b))


def beta(alpha, beta):
    total = alpha + beta
    return Exact(
        0,
        1,
        lambda x: _beta_kernel(alpha, beta, x, 1 - x) / (x * (1 - x)),
        lambda x: beta_tails(alpha, beta, x, 1 - x),
        lambda: (alpha / total, alpha * beta / (total**2 * (total + 1))),
    )


def t(df, location=0, scale=1):
    if df == mp.inf:
        return normal(location, scale)

    def tails(x):
        inside, outside = beta_tails(mp.mpf(0.5), df / 2, x * x / (df + x * x), df / (df + x * x))
        return (outside / 2, (1 + inside) / 2)[:: 1 if x < 0 else -1]

    return _on_line(
        location,
        scale,
        lambda x: mp.rf(df / 2, 0.5) / mp.sqrt(mp.pi * df) * (1 + x * x / df) ** (-(df + 1) / 2),
        tails,
        0 if df > 1 else mp.nan,
        df / (df - 2) if df > 2 else mp.inf if df > 1 else mp.nan,
    )


def f(df1, df2):
    def arguments(x):
        return df1 / 2, df2 / 2, df1 * x / (df1 * x + df2), df2 / (df1 * x + df2)

    return Exact(
        0,
        mp.inf,
        lambda x: _beta_kernel(*arguments(x)) / x,
        lambda x: beta_tails(*arguments(x)),
        lambda: (
            df2 / (df2 - 2) if df2 > 2 else mp.inf,
            2 * df2**2 * (df1 + df2 - 2) / (df1 * (df2 - 2) ** 2 * (df2 - 4)) if df2 > 4 else mp.inf,
        ),
    )


def truncated_normal(mu, sigma, low, high):
    @_precisely
    def z(x):
        return (x - mu) / sigma

    def mass(start, end):
        return mp.mpf(1) if start == -mp.inf == -end else _normal_mass(z(start), z(end))

    @mp.workdps(250)
    def moments():
        heights = [(mp.npdf(z(x)), z(x) * mp.npdf(z(x))) if mp.isfinite(x) else (0, 0) for x in (low, high)]
        shift, square = ((a - b) / mass(low, high) for a, b in zip(*heights, strict=True))
        return mu + sigma * shift, sigma**2 * (1 + square - shift**2)

    total = mass(low, high)
    return Exact(
        low,
        high,
        lambda x: mp.npdf(z(x)) / sigma / total,
        lambda x: (mass(low, x) / total, mass(x, high) / total),
        moments,
    )


def folded_normal(mu, sigma):
    z = abs(mu) / sigma

    @_precisely
    def ends(x):
        return (-x - abs(mu)) / sigma, (x - abs(mu)) / sigma

    return Exact(
        0,
        mp.inf,
        lambda x: sum(map(mp.npdf, ends(x))) / sigma,
        lambda x: (_normal_mass(*ends(x)), _normal_tail(-ends(x)[0]) + _normal_tail(ends(x)[1])),
        lambda: _central(sigma * (2 * mp.npdf(z) + z * (1 - 2 * _normal_tail(z))), mu**2 + sigma**2),
    )


def levy(location, scale):
    def z(x):
        return mp.sqrt(scale / (x - location))

    return Exact(
        location,
        mp.inf,
        lambda x: mp.npdf(z(x)) * z(x) / (x - location),
        lambda x: (2 * _normal_tail(z(x)), mp.erf(min(z(x), 100) / mp.sqrt(2))),
        lambda: (mp.inf, mp.inf),
    )


def exponential(scale):
    return weibull(mp.mpf(1), scale)


def cauchy(location, scale):
    return _on_line(
        location,
        scale,
        lambda z: 1 / (mp.pi * (1 + z * z)),
        lambda z: (mp.atan2(1, -z) / mp.pi, mp.atan2(1, z) / mp.pi),
        mp.nan,
        mp.nan,
    )


def _capped_exp(x):
    # Past this bound nothing changes within doubles, and mpmath's next exp would not finish.
    return mp.exp(min(x, 1000))


def gumbel(location, scale):
    return _on_line(
        location,
        scale,
        lambda z: mp.exp(-z - _capped_exp(-z)) if z > -1000 else mp.mpf(0),
        lambda z: _from_hazard(_capped_exp(-z))[::-1],
        mp.euler,
        mp.pi**2 / 6,
    )


def laplace(location, scale):
    def tails(z):
        small = mp.exp(-abs(z)) / 2
        return (small, 1 - small) if z < 0 else (1 - small, small)

    return _on_line(location, scale, lambda z: mp.exp(-abs(z)) / 2, tails, 0, 2)


def logistic(location, scale):
    return _on_line(
        location,
        scale,
        lambda z: mp.sigmoid(z) * mp.sigmoid(-z),
        lambda z: (mp.sigmoid(z), mp.sigmoid(-z)),
        0,
        mp.pi**2 / 3,
    )


def log_uniform(low, high):
    span = mp.log(high / low)
    return Exact(
        low,
        high,
        lambda x: 1 / (x * span),
        lambda x: (mp.log(x / low) / span, mp.log(high / x) / span),
        lambda: _central((high - low) / span, (high**2 - low**2) / (2 * span)),
    )


def pareto(scale, shape):
    return Exact(
        scale,
        mp.inf,
        lambda x: shape / x * (scale / x) ** shape,
        lambda x: _from_hazard(shape * mp.log(x / scale)),
        lambda: (
            scale * shape / (shape - 1) if shape > 1 else mp.inf,
            scale**2 * shape / ((shape - 1) ** 2 * (shape - 2)) if shape > 2 else mp.inf,
        ),
    )


def weibull(shape, scale):
    def hazard(x):
        return _capped_exp(shape * mp.log(x / scale))

    return Exact(
        0,
        mp.inf,
        lambda x: shape / x * hazard(x) * mp.exp(-hazard(x)),
        lambda x: _from_hazard(hazard(x)),
        lambda: _central(scale * mp.gamma(1 + 1 / shape), scale**2 * mp.gamma(1 + 2 / shape)),
    )


def triangular(low, mode, high):
    return trapezoidal(low, mode, mode, high)


def trapezoidal(a, b, c, d):
    @_precisely
    def density(x):
        return 2 / (d + c - b - a) * ((x - a) / (b - a) if x < b else (d - x) / (d - c) if x > c else 1)

    @_precisely
    def integral(power, start, end):
        # Simpson's rule is exact on each straight piece.
        cuts = sorted({start, end, *(x for x in (b, c) if start < x < end)})
        return mp.fsum(
            (right - left) / 6 * weight * x**power * density(x)
            for left, right in itertools.pairwise(cuts)
            for weight, x in ((1, left), (4, (left + right) / 2), (1, right))
        )

    moments = _precisely(lambda: _central(integral(1, a, d), integral(2, a, d)))
    return Exact(a, d, density, lambda x: (integral(0, a, x), integral(0, x, d)), moments)
