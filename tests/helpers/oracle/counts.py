"""The textbook formulas and summaries of the Bernoulli, mixed, logarithmic and zeta laws."""

import functools
import itertools
from fractions import Fraction

import mpmath as mp

from tests.helpers.oracle import laws, summaries
from tests.helpers.oracle.incomplete import beta_tails
from tests.helpers.oracle.laws import DIGITS, Exact
from tests.helpers.oracle.summaries import Summaries, _counts, _from_factorial_moments, _product

MOST_LISTED = 300
"""Up to this many trials, the beta-binomial's tails are plain sums of its masses."""


def _decades(*numbers):
    return int(max((abs(mp.log10(x)) for x in numbers if x), default=0))


def bernoulli(p):
    q = mp.fsub(1, p, exact=True)
    return Exact(int(p == 1), int(p > 0), lambda k: p if k else q, lambda k: (q, p), lambda: (p, p * q))


def bernoulli_summaries(p):
    return summaries.binomial(mp.mpf(1), p)


def _beta_binomial_mass(n, alpha, beta):
    digits = min(mp.mp.dps, 50) + _decades(alpha, beta)
    with mp.workdps(digits):
        shared = mp.loggamma(n + 1) + mp.loggamma(alpha + beta) - mp.loggamma(n + alpha + beta)
        shared -= mp.loggamma(alpha) + mp.loggamma(beta)

    @mp.workdps(digits)
    def mass(k):
        rising = mp.loggamma(k + alpha) + mp.loggamma(n - k + beta)
        return mp.exp(shared + rising - mp.loggamma(k + 1) - mp.loggamma(n - k + 1))

    return mass


def beta_binomial_series(n, alpha, beta, k):
    """Return P(X <= k) by the recurrences of Cook (2005), in integers scaled by 2^160."""
    first, second = Fraction(float(alpha)), Fraction(float(beta))
    one = max(first.denominator, second.denominator)
    left, b, c, d = int(k), int(n - k) * one, int(first * one), int(second * one)
    term, total = 2**160, 0
    while term > 2**20:
        total += term * (b + c + d) // b
        term = term * ((c + d) * left * (b + d) * one) // (((left + 1) * one + b + c + d) * b * (c + one))
        left, b, c = left - 1, b + one, c + one
    start = _beta_binomial_mass(n, alpha, beta)(k) * (n - k) * (k + alpha) / ((n + alpha + beta) * alpha)
    return start * total / 2**160


def beta_binomial(n, alpha, beta):
    def moments():
        total = alpha + beta
        return n * alpha / total, n * alpha * beta * (total + n) / (total**2 * (total + 1))

    if min(alpha, beta) > 1e60 and n > MOST_LISTED:
        with mp.workdps(laws.ALL_DIGITS):
            return laws.binomial(n, alpha / (alpha + beta))._replace(moments=moments)
    mass = _beta_binomial_mass(n, alpha, beta)
    if n > MOST_LISTED:

        def tails(k):
            def side(is_lower):
                arguments = (alpha, beta, k) if is_lower else (beta, alpha, n - 1 - k)
                return beta_binomial_series(n, *arguments)

            is_lower = (k + 1) * beta < (n - k) * alpha
            if (small := side(is_lower)) > 1 - mp.mpf(1e-12):
                is_lower = not is_lower
                small = side(is_lower)
            return (small, 1 - small) if is_lower else (1 - small, small)

        return Exact(0, n, mass, tails, moments)

    with mp.workdps(DIGITS + _decades(alpha, beta)):
        masses = [mp.mpf(1)]
        for k in range(int(n)):
            masses.append(masses[-1] * (n - k) * (alpha + k) / ((k + 1) * (beta + (n - k - 1))))
        total = mp.fsum(masses)
        masses = [x / total for x in masses]
        below, above = (list(itertools.accumulate(x)) for x in (masses, masses[::-1]))
    return Exact(0, n, lambda k: masses[int(k)], lambda k: (below[int(k)], above[int(n - k) - 1]), moments)


@mp.workdps(25)
def _beta_binomial_entropy(n, alpha, beta):
    law = beta_binomial(n, alpha, beta)

    def term(k):
        # Rounded, since mpmath's logarithm is wrong for a longer number that is very near 1/4.
        mass = +law.density(mp.mpf(k))
        return -mass * mp.log(mass)

    if n <= MOST_LISTED:
        return mp.fsum(map(term, range(int(n) + 1)))

    # What a smooth window leaves of each end is summed. By Poisson's formula, the rest is an integral.
    def window(k):
        return mp.erfc((30 - min(k, n - k)) / mp.mpf(3)) / 2

    mean, variance = law.moments()
    near = [12, 21, 30, 39, *(48 * 3**j for j in range(15))]
    bulk = [mean + j * mp.sqrt(variance) for j in (-9, -6, -3, 0, 3, 6, 9, 14, 20, 30)]
    cuts = sorted({mp.mpf(x) for x in (*near, *(n - x for x in near), *bulk) if 12 <= x <= n - 12})
    nodes = list(zip(*mp.gauss_quadrature(16, "legendre01"), strict=True))
    total = mp.fsum((1 - window(k)) * (term(k) + term(n - k)) for k in range(49))
    for left, right in itertools.pairwise(cuts):
        points = ((left + (right - left) * u, weight) for u, weight in nodes)
        total += (right - left) * mp.fsum(weight * window(k) * term(k) for k, weight in points)
    return total


def beta_binomial_summaries(n, alpha, beta):
    a, b, trials = Fraction(float(alpha)), Fraction(float(beta)), int(n)
    if a > 1 and b > 1:
        mode = summaries._first_peak(
            lambda k: (trials - k) * (a + k) > (k + 1) * (b + trials - k - 1), 0, trials
        )
    else:
        mode = trials if a > b else 0
    return Summaries(
        _from_factorial_moments(
            lambda order: _product(order, lambda j: (n - j) * (alpha + j) / (alpha + beta + j))
        ),
        lambda: _beta_binomial_entropy(n, alpha, beta),
        mode,
        (1e-100, 1 / max(n, 1) + 1 / (alpha + beta + 1)),
    )


def gamma_poisson(mu, dispersion):
    if not mu * dispersion:
        return laws.poisson(mu)
    with mp.workdps(DIGITS + _decades(dispersion) + _decades(mu * dispersion)):
        law = laws.negative_binomial(1 / dispersion, 1 / (1 + mu * dispersion))
    return law._replace(moments=lambda: (mu, mu + dispersion * mu**2))


def gamma_poisson_summaries(mu, dispersion):
    peak = Fraction(float(mu)) * (1 - Fraction(float(dispersion)))
    return _counts(
        gamma_poisson(mu, dispersion),
        lambda order: _product(order, lambda j: mu * (1 + j * dispersion)),
        lambda k: peak > k + 1,
    )


def logarithmic(p):
    q, total = mp.fsub(1, p, exact=True), -mp.log1p(-p)

    def tails(k):
        # A negative binomial count of a vanishing shape, given that it is not zero.
        shape = mp.mpf(10) ** -35
        above = beta_tails(shape, k + 1, q, p)[1] / -mp.expm1(-shape * total)
        return 1 - above, above

    @mp.workdps(laws.ALL_DIGITS)
    def moments():
        mean = p / (q * -mp.log1p(-p))
        return mean, mean / q - mean**2

    return Exact(1, mp.inf, lambda k: p**k / (k * total), tails, moments)


def logarithmic_summaries(p):
    return _counts(
        logarithmic(p),
        lambda order: mp.factorial(order - 1) * (p / (1 - p)) ** order / -mp.log1p(-p),
        lambda k: False,
    )


def hurwitz_zeta(s, a):
    """Return the sum term by term, then by its asymptotic series (DLMF 25.11.43), to 50 digits.

    mpmath's own is slow, and has only an absolute accuracy.
    """
    with mp.workdps(70):
        total, k = 0, mp.mpf(a)
        while k < 2 * s + 40:
            total += (term := k**-s)
            k += 1
            if term * k < total * (s - 1) * mp.mpf(10) ** -60 and k > a:
                return total
        rest, derivative = k / (s - 1) + 0.5, s / k
        for j in range(2, 50, 2):
            rest += mp.bernoulli(j) / mp.factorial(j) * derivative
            derivative *= (s + j - 1) * (s + j) / k**2
        return total + k**-s * rest


def _zeta_moment(exponent, order):
    """Return a moment about one, where a steep law has nearly all its mass."""
    if exponent <= order + 1:
        return mp.inf
    terms = (
        mp.binomial(order, j) * (-1) ** j * hurwitz_zeta(exponent - order + j, 2) for j in range(order + 1)
    )
    return mp.fsum(terms) / (1 + hurwitz_zeta(exponent, 2))


def zeta(exponent):
    total = 1 + hurwitz_zeta(exponent, 2)

    def tails(k):
        above = hurwitz_zeta(exponent, k + 1) / total
        return 1 - above, above

    def moments():
        first, second = (_zeta_moment(exponent, order) for order in (1, 2))
        return 1 + first, second - first**2 if exponent > 3 else mp.inf

    return Exact(1, mp.inf, lambda k: k**-exponent / total, tails, moments)


def zeta_summaries(exponent):
    @mp.workdps(30)
    def entropy():
        s = min(exponent, 200)
        return mp.log(mp.zeta(s)) - s * mp.zeta(s, derivative=1) / mp.zeta(s)

    # A steeper law's skewness is past the greatest double.
    return Summaries(functools.partial(_zeta_moment, min(exponent, 3000)), entropy, 1)
